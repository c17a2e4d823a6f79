"""Prim's algorithm, for metrics under which nothing can be pruned. It is serial, but measures each pair only once."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei._compile.jit import inline, kernel
from julei._simd.packed import WIDTH
from julei._simd.padded import get_lanes
from julei._simd.vector import bits, broadcast, lane_of, lowest_bit, maximum, min_lane, minimum
from julei.distances.kernels._dispatch import DistanceKernel, reduced_distances
from julei.neighbors._edges import Edges
from julei.neighbors._index import Index


class _Frontier(NamedTuple):
    """The rows outside the tree come first, and then the one that joined it last."""

    packed: Floats
    rows: Array
    cores: Floats
    weights: Floats  # of the lightest edge to the tree; NaN for a row that is in it
    partners: Array


def prim(index: Index, cores: Floats) -> Edges:
    n_rows, room = len(index), len(index.tree.packed) * WIDTH
    cores, weights = np.resize(cores, room), np.where(np.arange(room) < n_rows - 1, np.inf, np.nan)
    packed, partners = index.tree.packed.copy(), np.full(n_rows, n_rows)
    frontier = _Frontier(packed, index.order.copy(), cores, weights, partners)
    edges, distance_kernel = Edges.empty(n_rows - 1), index.data.distance_kernel
    for steps in Threads(1).blocks(n_rows - 1, n_rows * index.data.pair_work):
        _grow(distance_kernel, frontier, edges, steps.start, steps.stop)
    return edges


@kernel
def _grow(distance_kernel: DistanceKernel, frontier: _Frontier, edges: Edges, start: int, stop: int) -> None:
    packed, rows, cores, weights, partners = frontier
    for step in range(start, stop):
        newest = len(rows) - 1 - step
        lightest = broadcast(np.inf, WIDTH)
        for first in range(0, newest, WIDTH):
            distances = reduced_distances(distance_kernel, packed, first // WIDTH, packed, newest)
            offers = maximum(maximum(distances, cores[newest]), get_lanes(cores, first))
            held = get_lanes(weights, first)
            lightest = minimum(minimum(offers, held), lightest)
            hits = bits(offers <= held)
            while hits:
                hit, hits = lowest_bit(hits), hits & (hits - 1)
                if lane_of(offers, hit) < weights[first + hit] or rows[newest] < partners[first + hit]:
                    weights[first + hit], partners[first + hit] = lane_of(offers, hit), rows[newest]
        edges.weights[step] = min_lane(lightest)
        at, edges.i[step], edges.j[step] = _first_edge(frontier, newest, edges.weights[step])
        _move_into_tree(frontier, at, newest - 1)


@inline
def _first_edge(frontier: _Frontier, n_outside: int, weight: float) -> tuple[int, int, int]:
    """Return the frontier index and the two rows of the edge of that weight with the lowest rows."""
    chosen, ends = 0, (len(frontier.rows), 0)
    for first in range(0, n_outside, WIDTH):
        hits = bits(get_lanes(frontier.weights, first) == weight)
        while hits:
            at, hits = first + lowest_bit(hits), hits & (hits - 1)
            a, b = frontier.rows[at], frontier.partners[at]
            if (min(a, b), max(a, b)) < ends:
                chosen, ends = at, (min(a, b), max(a, b))
    return chosen, ends[0], ends[1]


@inline
def _move_into_tree(frontier: _Frontier, at: int, last: int) -> None:
    """Swap a row with the last one outside the tree, and mark it as inside."""
    packed, rows, cores, weights, partners = frontier
    for feature in range(packed.shape[1]):
        a, b = (at // WIDTH, feature, at % WIDTH), (last // WIDTH, feature, last % WIDTH)
        packed[a], packed[b] = packed[b], packed[a]
    rows[at], rows[last] = rows[last], rows[at]
    cores[at], cores[last] = cores[last], cores[at]
    weights[at], partners[at], weights[last] = weights[last], partners[last], np.nan
