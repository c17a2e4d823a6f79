"""Drawing a graph of the lowest links, from all pairs of rows in float32; and deciding when that pays."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty, middle
from julei._backends.threads import Block, Threads, split
from julei._compile.jit import inline, kernel
from julei._simd.euclidean import squared_distances
from julei._simd.host import COLUMNS, LANES
from julei._simd.memory import load, store
from julei._simd.packed import WIDTH
from julei._simd.padded import item, read, write
from julei._simd.tiles import new_tile, pack
from julei._simd.vector import bits, broadcast, lowest_bit, maximum, sqrt
from julei.hierarchy.linkages._link_graph import LinkGraph
from julei.hierarchy.linkages._members import Members
from julei.hierarchy.linkages._merge_queue import MergeQueue

_PIECE = 64  # rows at most, which bounds the rounding of a link
_LINKS, _LINKS_A_ROW = 2**17, 4
_BLOCK_WORK, _BLOCK_PIECES, _BLOCKS_AT_ONCE = 30_000_000, 8192, 16
_PIECES_AT_ONCE = 192  # whose links stay in the nearest cache
_MAX_LARGE_CLUSTERS = 16  # that keep a line each, and don't search the graph
_SERIAL = 3  # the weight of work on searches by centres, which miss the cache and which threads don't share
_GOLDEN = (math.sqrt(5) - 1) / 2
_TOP = 40  # the exponent of the greatest coordinate, so that no square overflows


@dataclass
class LinkStrategy:
    """Switches searches between centres and graphs. It counts work and not time, so that runs are alike."""

    threads: Threads
    n_clusters: int  # when `spent` was last 0
    n_drawn: int = 0  # the clusters when the graph was drawn
    spent: float = 0.0
    patience: float = 0.5  # graphs' worth of work over which searches by centres are judged

    def update(self, members: Members, queue: MergeQueue, work: float, swept: float) -> LinkGraph:
        """Take the work of some searches and of their long sweep, and return the graph for the next.

        The sweep doesn't count against a graph: a large cluster needs its line with or without one.
        """
        graph, (_, n_features, _) = members.graph, members.rows.packed.shape
        price = len(queue.nodes) ** 2 * (8 + n_features) / 32
        has_graph, has_expired = graph.ceiling >= 0, 0 <= graph.ceiling <= queue.keys[0]
        self.spent += work if has_graph else _SERIAL * (work + swept)
        if self.spent <= self.patience * price and not has_expired:
            return graph
        merged = 1 - queue.n_clusters / (self.n_drawn if has_expired else self.n_clusters)
        self.n_clusters, self.spent = queue.n_clusters, 0.0
        if has_graph and merged < 0.02:  # as among ties, or where float32 can't tell the rows apart
            self.patience *= 4
            return LinkGraph.none()
        if not (has_expired if has_graph else merged < self.patience / 2):
            return graph
        self.n_drawn = queue.n_clusters
        return draw(members, queue, self.threads)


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


class _LinkScratch(NamedTuple):
    points: Array  # by lane, as is the next
    weights: Array
    tile: Array
    links: Array  # (piece, lane)


def draw(members: Members, queue: MergeQueue, threads: Threads) -> LinkGraph:
    rows, bound, heads = members.rows, members.bound, members.lists.heads
    order, edges = _cut(heads, rows.weights)
    sizes, firsts = np.diff(edges), order[edges[:-1]]
    weights = np.maximum(rows.weights[order], 2.0**-500)  # weighted linkage halves them without end
    sums, masses = np.add.reduceat(weights, edges[:-1]), np.zeros(len(heads))
    masses[firsts] = sums / weights[edges[:-1]]
    if rows.is_complete:  # whose weights are all 1: the masses of a cluster add up to its size
        masses[firsts] *= queue.sizes[heads[firsts]] / np.bincount(heads)[heads[firsts]]

    points, exponent, blur = _round(rows.packed, order, threads)
    owners = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    shares = (weights / sums[owners]).astype(np.float32)
    pieces = _Pieces(points, shares, owners, edges, heads[firsts], rows.is_complete, bound.is_squared)
    most = min(_LINKS + _LINKS_A_ROW * len(heads), queue.n_clusters * (queue.n_clusters - 1) // 4)
    links, ceiling = _lowest_links(pieces, most, threads)

    # The greatest distance, the mean and the root mean square each move no more than the distances do.
    error = (points.shape[1] + int(sizes[-1]) ** 2 + 16) * 2.0**-23
    bounds, ends = np.append(links.values, np.float64(ceiling)), firsts.astype(np.int32)[links.ends]
    del links
    bounds = (np.sqrt(bounds) if bound.is_squared else bounds) * (1 - error) - 2 * blur
    bounds = np.ldexp(np.maximum(bounds, 0), exponent)
    bounds = bound.unit * (bounds * bounds if bound.is_squared else bounds)
    max_size = len(heads) // min(len(members.lines.owners), _MAX_LARGE_CLUSTERS)
    return LinkGraph.of(float(bounds[-1]), ends, bounds[:-1], masses, points.shape[1], max_size)


def _cut(heads: Array, weights: Floats) -> tuple[Array, Array]:
    """Return the rows piece by piece, each with its heaviest first, and the pieces' edges."""
    order = np.lexsort((-weights, heads))
    places = np.arange(len(order)) - heads[order].searchsorted(heads[order])
    pieces = np.cumsum(places % _PIECE == 0) - 1
    sizes = np.bincount(pieces)
    return order[sizes[pieces].argsort(kind="stable")], np.append(0, np.sort(sizes).cumsum())


def _round(packed: Floats, order: Array, threads: Threads) -> tuple[Array, int, float]:
    """Return some rows in float32 about their middle, their unit's exponent, and the most that one has moved."""
    origin = middle(packed[:: 1 + len(packed) // 1000, :, 0])
    exponent = (
        math.frexp(np.maximum(packed.max((0, 2)) - origin, origin - packed.min((0, 2))).max())[1] - _TOP
    )
    points = np.empty((len(order), packed.shape[1]), np.float32)

    def fill(block: Block) -> float:
        some = order[slice(*block)]
        exact = points[slice(*block)] = np.ldexp(packed[some // WIDTH, :, some % WIDTH] - origin, -exponent)
        return float(np.square(exact).sum(axis=1).max())

    longest = math.sqrt(max(threads.map(fill, split(len(order), 1 + 2**16 // packed.shape[1]))))
    return points, exponent, longest * 2.0**-23


def _lowest_links(pieces: _Pieces, most: int, threads: Threads) -> tuple[_Links, float]:
    """Return every link below a ceiling that leaves no more than so many, and seldom far fewer.

    The ceiling falls early: a share s of the pairs may keep √s of the links, which is more than its due. It may always
    keep a quarter, or one tight clump among the first pieces would leave a graph of little else.
    """
    found: list[_Links] = []
    blocks, ceiling, share, n_done, count = _blocks(pieces), math.inf, 0.0, 0, 0
    while batch := list(islice(blocks, min(max(n_done, 1), _BLOCKS_AT_ONCE))):
        found += threads.map(partial(_link_block, pieces, ceiling), batch)
        n_done, count = n_done + len(batch), count + sum(len(links.values) for links in found[-len(batch) :])
        share += sum(later.stop - later.start for _, later in batch) * 2 * LANES / len(pieces.heads) ** 2
        if count > 1.5 * (allowed := math.ceil(most * min(max(math.sqrt(share), 0.25), 1))):
            ceiling = _trim(found, allowed)
            count = len(found[0].values)
    if count > most:
        ceiling = _trim(found, most)
    return _joined(found), ceiling


def _joined(found: list[_Links]) -> _Links:
    return _Links(*(np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True)))


def _trim(found: list[_Links], most: int) -> float:
    """Keep the links below the highest ceiling that leaves no more than so many, and return it."""
    values = np.concatenate([links.values for links in found])
    values.partition(most)
    ceiling = float(values[most])
    for place, links in enumerate(found):
        kept = np.flatnonzero(links.values < ceiling)
        found[place] = _Links(links.ends.take(kept, axis=1), links.values[kept])
    found[:] = [_joined(found)]
    return ceiling


def _blocks(pieces: _Pieces) -> Iterator[tuple[int, Block]]:
    """Yield the first of a vector's worth of pieces, and some of the pieces after that one, in a scattered order."""
    edges = pieces.edges
    for first in sorted(range(0, len(edges) - 2, LANES), key=lambda first: first // LANES * _GOLDEN % 1):
        depth = np.diff(edges[first : first + LANES + 1])[-1]
        n_points, start = 1 + _BLOCK_WORK // (depth * pieces.points.shape[1]), first + 1
        while start < len(edges) - 1:
            stop = min(
                int(edges.searchsorted(edges[start] + n_points)), start + _BLOCK_PIECES, len(edges) - 1
            )
            yield first, Block(start, stop)
            start = stop


def _link_block(pieces: _Pieces, ceiling: float, block: tuple[int, Block]) -> _Links:
    first, later = block
    if (pieces.heads[first : later.stop] == pieces.heads[first]).all():
        return _Links(np.empty((2, 0), np.int32), np.empty(0, np.float32))
    room, tile = LANES * (later.stop - later.start), new_tile(pieces.points.shape[1], np.float32)
    found = _Links(np.empty((2, room), np.int32), np.empty(room, np.float32))
    links = aligned_empty((_PIECES_AT_ONCE, LANES), np.float32)
    scratch = _LinkScratch(np.empty(LANES, np.int64), np.empty(LANES, np.float32), tile, links)
    count = _find_links(pieces, first, later.start, later.stop, ceiling, scratch, found)
    return _Links(found.ends[:, :count].copy(), found.values[:count].copy())


@kernel
def _find_links(
    pieces: _Pieces, first: int, start: int, stop: int, ceiling: float, scratch: _LinkScratch, found: _Links
) -> int:
    """List the links below a ceiling from a vector's worth of pieces to some others, and count them."""
    count = 0
    for low in range(start, stop, len(scratch.links)):
        high = min(low + len(scratch.links), stop)
        _measure(pieces, first, low, high, scratch)
        for later in range(low, high):
            lanes = bits(load(scratch.links, (later - low, 0)) < ceiling)
            while lanes:
                piece, lanes = first + lowest_bit(lanes), lanes & (lanes - 1)
                if piece < later and pieces.heads[piece] != pieces.heads[later]:
                    found.ends[0, count], found.ends[1, count] = piece, later
                    found.values[count], count = scratch.links[later - low, piece - first], count + 1
    return count


@inline
def _measure(pieces: _Pieces, first: int, low: int, high: int, scratch: _LinkScratch) -> None:
    """A lane holds one piece, a point at a time, so that no link is summed across lanes."""
    edges, links, last = pieces.edges, scratch.links, min(first + LANES, len(pieces.heads)) - 1
    for place in range(high - low):
        store(links, (place, 0), broadcast(np.float32(0), LANES))
    for depth in range(edges[last + 1] - edges[last]):
        for lane in range(LANES):
            piece = min(first + lane, last)
            point = scratch.points[lane] = min(edges[piece] + depth, edges[piece + 1] - 1)
            scratch.weights[lane] = pieces.weights[point] if point == edges[piece] + depth else 0
        pack(scratch.tile, pieces.points, scratch.points, 0, None)
        shares, stop = load(scratch.weights, 0), edges[high]
        for start in range(edges[low], stop, COLUMNS):
            squares = squared_distances(scratch.tile, pieces.points, start)
            for column in range(COLUMNS):
                if start + column < stop:
                    index, square = (item(pieces.owners, start + column) - low, 0), squares[column]
                    if pieces.is_complete:
                        link = maximum(read(links, index, LANES), square)
                    else:
                        term = shares * (square if pieces.is_squared else sqrt(square))
                        link = read(links, index, LANES) + term * item(pieces.weights, start + column)
                    write(links, index, link)
