"""Drawing a graph of the lowest links, from all pairs of rows in float32; and deciding when that pays."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats, aligned_empty
from julei._engine.euclidean import squared_distances
from julei._engine.host import COLUMNS, LANES
from julei._engine.jit import kernel
from julei._engine.memory import load, store
from julei._engine.stacks import WIDTH
from julei._engine.threads import Block, Threads, split
from julei._engine.tiles import new_tile, pack
from julei._engine.vector import maximum, sqrt
from julei.hierarchy._forest import Forest
from julei.hierarchy._graph import Graph
from julei.hierarchy._members import Members

_PIECE = 64  # rows at most, which bounds the rounding of a link
_LINKS, _LINKS_A_ROW = 2**17, 4
_BLOCK_WORK, _BLOCK_PIECES, _BLOCKS_AT_ONCE = 30_000_000, 8192, 16
_TOP = 40  # the exponent of the greatest coordinate, so that no square overflows


@dataclass
class Survey:
    """Switches searches between centres and graphs. It counts work and not time, so that runs are alike."""

    threads: Threads
    n_clusters: int  # when `spent` was last 0
    spent: float = 0.0
    patience: float = 0.5  # graphs' worth of work over which searches by centres are judged

    def update(self, members: Members, forest: Forest, work: float) -> Graph:
        """Take the work of some searches, and return the graph for the next."""
        graph, (_, n_features, _) = members.graph, members.rows.stack.shape
        self.spent += work
        price = len(forest.nodes) ** 2 * (8 + n_features) / 32
        has_graph, has_expired = graph.ceiling >= 0, 0 <= graph.ceiling <= forest.keys[0]
        if self.spent <= self.patience * price and not has_expired:
            return graph
        merged = 1 - forest.n_clusters / self.n_clusters
        self.n_clusters, self.spent = forest.n_clusters, 0.0
        if has_graph and merged < 0.02:  # as among ties, or where float32 can't tell the rows apart
            self.patience *= 4
            return Graph.none()
        is_due = has_expired if has_graph else merged < self.patience / 2
        return draw(members, forest, self.threads) if is_due else graph


class _Pieces(NamedTuple):
    """Parts of clusters, from the smallest. Piece i is the points from `edges[i]` to the next edge."""

    points: Array  # float32, as is the next
    weights: Array  # within a piece
    owners: Array  # each point's piece
    edges: Array
    heads: Array  # by piece
    is_complete: bool
    is_squared: bool


class _Links(NamedTuple):
    ends: Array  # two lines of pieces
    values: Array


def draw(members: Members, forest: Forest, threads: Threads) -> Graph:
    rows, bound, heads = members.rows, members.bound, members.lists.heads
    order, edges = _cut(heads, rows.weights)
    sizes, firsts = np.diff(edges), order[edges[:-1]]
    weights = np.maximum(rows.weights[order], 2.0**-500)  # weighted linkage halves them without end
    sums, masses = np.add.reduceat(weights, edges[:-1]), np.zeros(len(heads))
    masses[firsts] = sums / weights[edges[:-1]]
    if rows.is_complete:  # whose weights are all 1: the masses of a cluster add up to its size
        masses[firsts] *= forest.sizes[heads[firsts]] / np.bincount(heads)[heads[firsts]]

    points, exponent, blur = _round(rows.stack, order, threads)
    owners = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    shares = (weights / sums[owners]).astype(np.float32)
    pieces = _Pieces(points, shares, owners, edges, heads[firsts], rows.is_complete, bound.is_squared)
    most = min(_LINKS + _LINKS_A_ROW * len(heads), forest.n_clusters * (forest.n_clusters - 1) // 4)
    links, ceiling = _lowest_links(pieces, most, threads)

    # The greatest distance, the mean and the root mean square each move no more than the distances do.
    values = np.append(links.values, ceiling).astype(np.float64)
    error = (points.shape[1] + int(sizes[-1]) ** 2 + 16) * 2.0**-23
    lengths = (np.sqrt(values) if bound.is_squared else values) * (1 - error) - 2 * blur
    lengths = np.ldexp(np.maximum(lengths, 0), exponent)
    bounds = bound.unit * (lengths * lengths if bound.is_squared else lengths)
    ends = firsts.astype(np.int32)[links.ends]
    return Graph.of(float(bounds[-1]), ends, bounds[:-1], masses, points.shape[1])


def _cut(heads: Array, weights: Floats) -> tuple[Array, Array]:
    """Return the rows piece by piece, each with its heaviest first, and the pieces' edges."""
    order = np.lexsort((-weights, heads))
    places = np.arange(len(order)) - heads[order].searchsorted(heads[order])
    pieces = np.cumsum(places % _PIECE == 0) - 1
    sizes = np.bincount(pieces)
    return order[sizes[pieces].argsort(kind="stable")], np.append(0, np.sort(sizes).cumsum())


def _round(stack: Floats, order: Array, threads: Threads) -> tuple[Array, int, float]:
    """Return some rows in float32 about their middle, their unit's exponent, and the most that one has moved."""
    origin = np.median(stack[:: 1 + len(stack) // 1000, :, 0], axis=0)
    exponent = math.frexp(np.maximum(stack.max((0, 2)) - origin, origin - stack.min((0, 2))).max())[1] - _TOP
    points = np.empty((len(order), stack.shape[1]), np.float32)

    def fill(block: Block) -> float:
        some = order[slice(*block)]
        exact = points[slice(*block)] = np.ldexp(stack[some // WIDTH, :, some % WIDTH] - origin, -exponent)
        return float(np.square(exact).sum(axis=1).max())

    longest = math.sqrt(max(threads.map(fill, split(len(order), 1 + 2**16 // stack.shape[1]))))
    return points, exponent, longest * 2.0**-23


def _lowest_links(pieces: _Pieces, most: int, threads: Threads) -> tuple[_Links, float]:
    """Return every link below a ceiling, the highest that leaves no more than so many."""
    found: list[_Links] = []
    blocks, ceiling = _blocks(pieces), math.inf
    while True:
        batch = list(islice(blocks, _BLOCKS_AT_ONCE if ceiling < math.inf else 2))
        found += threads.map(partial(_link_block, pieces, ceiling), batch)
        if sum(len(links.values) for links in found) > (2 * most if batch else most):
            ends, values = (np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True))
            ceiling = float(np.partition(values, most)[most])
            found = [_Links(ends[:, values < ceiling], values[values < ceiling])]
        if not batch:
            return _Links(*(np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True))), ceiling


def _blocks(pieces: _Pieces) -> Iterator[tuple[int, Block]]:
    """Yield the first of a vector's worth of pieces, and some of the pieces after that one."""
    edges = pieces.edges
    for first in range(0, len(edges) - 2, LANES):
        depth = np.diff(edges[first : first + LANES + 1])[-1]
        n_points, start = 1 + _BLOCK_WORK // (depth * pieces.points.shape[1]), first + 1
        while start < len(edges) - 1:
            stop = min(
                int(edges.searchsorted(edges[start] + n_points)), start + _BLOCK_PIECES, len(edges) - 1
            )
            yield first, Block(start, stop)
            start = stop


def _link_block(pieces: _Pieces, ceiling: float, block: tuple[int, Block]) -> _Links:
    """A lane holds one piece, a point at a time, so that no link is summed across lanes."""
    first, later = block
    lanes = np.minimum(np.arange(first, first + LANES), len(pieces.edges) - 2)
    starts, stops = pieces.edges[lanes], pieces.edges[lanes + 1]
    points = starts + np.arange(stops[-1] - starts[-1])[:, None]
    repeated = np.minimum(points, stops - 1)
    weights = pieces.weights[repeated] * (points < stops)
    links = aligned_empty((later.stop - later.start, LANES), np.float32)
    links.fill(0)
    tile = new_tile(pieces.points.shape[1], np.float32)
    _measure(pieces, repeated.reshape(-1), weights, later.start, tile, links)
    places = np.flatnonzero(links < ceiling)
    ends = np.stack([first + places % LANES, later.start + places // LANES]).astype(np.int32)
    is_link = (ends[0] < ends[1]) & np.not_equal(*pieces.heads.take(ends, mode="clip"))
    return _Links(ends[:, is_link], links.reshape(-1)[places[is_link]])


@kernel
def _measure(pieces: _Pieces, points: Array, weights: Array, start: int, tile: Array, links: Array) -> None:
    stop = pieces.edges[start + len(links)]
    for depth in range(len(weights)):
        pack(tile, pieces.points, points, depth * LANES, None)
        shares = load(weights, (depth, 0))
        for first in range(pieces.edges[start], stop, COLUMNS):
            squares = squared_distances(tile, pieces.points, first)
            for column in range(COLUMNS):
                point = first + column
                if point < stop:
                    place, square = (pieces.owners[np.uint64(point)] - start, 0), squares[column]
                    if pieces.is_complete:
                        store(links, place, maximum(load(links, place), square))
                    else:
                        term = shares * (square if pieces.is_squared else sqrt(square))
                        store(links, place, load(links, place) + term * pieces.weights[np.uint64(point)])
