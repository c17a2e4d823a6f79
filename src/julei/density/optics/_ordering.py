"""The order of OPTICS: always visit the row of the lowest reachability, and offer its distances to the others.

The waiting rows are the leaves of a tournament in the shape of `TiledTree`. Its minima give the next row, and its
maxima let a visit skip each node whose rows are all as reachable already as this row could make them.
"""

from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei._compile.jit import by_type, inline, kernel
from julei._messages.progress import Advance
from julei._simd.packed import WIDTH, row_feature
from julei._simd.padded import get_lanes, set_lanes
from julei._simd.vector import bits, broadcast, lowest_bit, max_lane, maximum, min_lane, select
from julei.density._graph import DistanceGraph
from julei.density._tiled_tree import TiledTree, node_stack
from julei.distances.kernels._dispatch import corrected, tile_distances
from julei.neighbors._boxes import LeafBoxes, box_bounds
from julei.neighbors._index import Index, boxed_index

_VISITED = -1.0  # the maximum of a node that has no waiting row
_BELOW_ROUNDING = 1 - 2.0**-40  # an arcsine is not quite monotone


class OpticsGraph(NamedTuple):
    """What `compute_optics_graph` returns. All but the first are by row."""

    ordering: Array
    core_distances: Floats
    reachability: Floats
    predecessor: Array


class _Tournament(NamedTuple):
    """The reachabilities of the waiting rows, by node. The row at a position is node `base + position`."""

    maxima: Floats
    minima: Floats
    winners: Floats  # the lowest row that has the minimum; infinite if none waits
    base: int
    predecessors: Floats  # by position
    positions: Array  # by row

    @classmethod
    def of(cls, order: Array, unreached: float) -> "_Tournament":
        base = WIDTH << ((len(order) - 1) // WIDTH).bit_length()
        winners, start = np.full(2 * base, np.inf), base
        winners[base : base + len(order)] = order
        while start >= WIDTH:
            below, start = winners[start : 2 * start], start // WIDTH
            winners[start : 2 * start] = below.reshape(-1, WIDTH).min(axis=1)
        is_waiting, positions = winners < np.inf, np.empty(len(order), np.int64)
        positions[order] = np.arange(len(order))
        maxima, minima = np.where(is_waiting, unreached, _VISITED), np.where(is_waiting, unreached, np.inf)
        return cls(maxima, minima, winners, base, np.full(base, -1.0), positions)


class _TreeSearch(NamedTuple):
    tree: TiledTree
    rows: Floats  # three tiles, as in `Traversal`
    pending: Array


def order_rows(
    index: Index, cores: Floats, max_eps: float, threads: Threads, advance: Advance
) -> OpticsGraph:
    if index.has_prefilter or index.principal is not None:  # only a `Traversal` can read those
        index = boxed_index(index.data, threads)
    search = _TreeSearch(
        TiledTree.of(index, threads), np.zeros((3, *index.tree.packed.shape[1:])), node_stack()
    )
    return _order(search, index.order, cores, max_eps, len(index) * index.data.pair_work, advance)


def order_graph(graph: DistanceGraph, cores: Floats, max_eps: float, advance: Advance) -> OpticsGraph:
    row_work = 300 + 100 * len(graph.distances) / graph.n_rows
    return _order(graph, np.arange(graph.n_rows), cores, max_eps, row_work, advance)


def _order(
    distances: Any, order: Array, cores: Floats, max_eps: float, row_work: float, advance: Advance
) -> OpticsGraph:
    n_rows, cores = len(order), np.where(cores <= max_eps, cores, np.inf)
    found = OpticsGraph(np.empty(n_rows, np.intp), cores, np.empty(n_rows), np.empty(n_rows, np.intp))
    # A row starts just above `max_eps`, so that no greater distance is an improvement.
    waiting = _Tournament.of(order, float(np.nextafter(max_eps, np.inf)))
    for start, stop in Threads(1).blocks(n_rows, row_work):
        _visit(distances, waiting, found, start, stop)
        advance(stop - start)
    found.reachability[found.predecessor < 0] = np.inf
    return found


@kernel
def _visit(distances: Any, waiting: _Tournament, found: OpticsGraph, start: int, stop: int) -> None:
    for step in range(start, stop):
        reachability, winner = _lowest(waiting, 0)
        row = int(winner)
        position = waiting.positions[row]
        found.ordering[step], found.reachability[row] = row, reachability
        found.predecessor[row] = int(waiting.predecessors[position])
        node = waiting.base + position
        waiting.maxima[node], waiting.minima[node], waiting.winners[node] = _VISITED, np.inf, np.inf
        _replay(waiting, node // WIDTH)
        if found.core_distances[row] < np.inf:
            _offer(distances, waiting, row, found.core_distances[row])


@inline
def _lowest(waiting: _Tournament, node: int) -> tuple[float, float]:
    minima = get_lanes(waiting.minima, node * WIDTH)
    lowest = min_lane(minima)
    return lowest, min_lane(select(minima == lowest, get_lanes(waiting.winners, node * WIDTH), np.inf))


@inline
def _replay(waiting: _Tournament, node: int) -> None:
    """Bring a node up to date, and its ancestors as far as they change."""
    while node:
        (lowest, winner), highest = _lowest(waiting, node), max_lane(get_lanes(waiting.maxima, node * WIDTH))
        if (lowest, winner, highest) == (waiting.minima[node], waiting.winners[node], waiting.maxima[node]):
            break
        waiting.minima[node], waiting.winners[node], waiting.maxima[node] = lowest, winner, highest
        node //= WIDTH


def _offer_in_tree(search: Any, waiting: _Tournament, row: int, core: float) -> None:
    (distance_kernel, packed, boxes, n_leaves), rows, pending = search
    position = waiting.positions[row]
    for feature in range(packed.shape[1]):
        rows[0, feature, 0] = row_feature(packed, position, feature)
    pending[0], depth = 0, 1
    while depth:
        depth -= 1
        node = pending[depth]
        first = node * WIDTH
        if node >= n_leaves:
            offers = maximum(tile_distances(distance_kernel, packed, node - n_leaves, packed, position), core)
            is_better = offers < get_lanes(waiting.maxima, first)
            if bits(is_better):
                set_lanes(waiting.maxima, first, select(is_better, offers, get_lanes(waiting.maxima, first)))
                set_lanes(waiting.minima, first, select(is_better, offers, get_lanes(waiting.minima, first)))
                earlier = get_lanes(waiting.predecessors, first - waiting.base)
                set_lanes(waiting.predecessors, first - waiting.base, select(is_better, float(row), earlier))
                _replay(waiting, node)
            continue
        bounds = broadcast(0.0, WIDTH)
        if len(boxes):
            bounds = corrected(distance_kernel, box_bounds(distance_kernel, LeafBoxes(boxes, node, 0), rows))
        children = bits(maximum(bounds * _BELOW_ROUNDING, core) < get_lanes(waiting.maxima, first))
        while children:
            pending[depth], children, depth = (
                first + lowest_bit(children),
                children & (children - 1),
                depth + 1,
            )


def _offer_in_graph(graph: Any, waiting: _Tournament, row: int, core: float) -> None:
    for entry in range(graph.starts[row], graph.starts[row + 1]):
        other, offer = graph.columns[entry], max(graph.distances[entry], core)
        node = waiting.base + other
        if offer < waiting.maxima[node]:
            waiting.maxima[node], waiting.minima[node], waiting.predecessors[other] = offer, offer, row
            _replay(waiting, node // WIDTH)


_offer: Any = by_type({_TreeSearch: _offer_in_tree, DistanceGraph: _offer_in_graph})
