"""Build a link graph, from one pass in float32 over the pairs of rows.

A link is at least the distance between its chunks' means, so where there are principal axes, the means' projections
rule out most pairs of chunks.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, Floats, aligned_empty, middle
from julei._backends.threads import Block, Threads, split
from julei._compile.jit import inline, kernel
from julei._simd.euclidean import squared_distances
from julei._simd.host import COLUMNS, LANES
from julei._simd.memory import load, store
from julei._simd.packed import WIDTH
from julei._simd.padded import item, read, write
from julei._simd.principal import PrincipalAxes
from julei._simd.tiles import new_tile, pack
from julei._simd.vector import bits, broadcast, lowest_bit, maximum, sqrt
from julei.hierarchy.linkages._link_graph import LinkGraph
from julei.hierarchy.linkages._members import Members
from julei.hierarchy.linkages._queue import MergeQueue

_CHUNK_ROWS = 64  # rows at most, which bounds the rounding of a link
_LINKS, _LINKS_PER_ROW = 2**17, 4
_BLOCK_WORK, _BLOCK_CHUNKS, _BLOCKS_AT_ONCE = 30_000_000, 8192, 16
_CHUNKS_AT_ONCE = 192  # whose links stay in the nearest cache
# So many large clusters keep a link vector each and don't search the graph; more where rows are slow to gather.
_LARGE_CLUSTERS, _FEATURES_PER_LARGE = 16, 3
_GOLDEN = (math.sqrt(5) - 1) / 2
_TOP = 40  # the exponent of the greatest coordinate, so that no square overflows


class _RowChunks(NamedTuple):
    """The clusters' chunks, from the smallest. Chunk i is `points[edges[i] : edges[i + 1]]`."""

    points: Array  # float32, as is the next
    weights: Array  # within a chunk
    owners: Array  # each point's chunk
    edges: Array
    heads: Array  # by chunk
    is_complete: bool
    is_squared: bool
    means: Array = np.empty((0, 0), np.float32)  # by chunk, projected; none without principal axes
    max_shift: float = 0.0  # of those, by rounding


class _Links(NamedTuple):
    ends: Array  # (2, link): the two chunks of each
    values: Array


class _LinkScratch(NamedTuple):
    points: Array  # by lane, as is the next
    weights: Array
    tile: Array
    links: Array  # (chunk, lane)
    means: Array  # a tile


def build_graph(members: Members, queue: MergeQueue, threads: Threads) -> LinkGraph:
    """Cut the clusters into chunks, find their lowest links, and lower those by a bound on their rounding."""
    rows, bound, heads = members.rows, members.bound, members.lists.heads
    order, edges = _cut_into_chunks(heads, rows.weights)
    sizes, firsts = np.diff(edges), order[edges[:-1]]
    weights = np.maximum(rows.weights[order], 2.0**-500)  # weighted linkage halves them without end
    sums, masses = np.add.reduceat(weights, edges[:-1]), np.zeros(len(heads))
    masses[firsts] = sums / weights[edges[:-1]]
    if rows.is_complete:  # whose weights are all 1: the masses of a cluster add up to its size
        masses[firsts] *= queue.sizes[heads[firsts]] / np.bincount(heads)[heads[firsts]]

    points, exponent, max_shift = _to_float32(rows.packed, order, threads)
    owners = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    shares = (weights / sums[owners]).astype(np.float32)
    chunks = _RowChunks(points, shares, owners, edges, heads[firsts], rows.is_complete, bound.is_squared)
    if len(members.centers.whole.points):
        chunks = _with_means(chunks, members.centers.whole.principal.axes, max_shift * 2.0**23, threads)
    max_links = min(_LINKS + _LINKS_PER_ROW * len(heads), queue.n_clusters * (queue.n_clusters - 1) // 4)
    links, ceiling = _lowest_links(chunks, max_links, threads)

    # The greatest distance, the mean and the root mean square each move no more than the distances do.
    error = (points.shape[1] + int(sizes[-1]) ** 2 + 16) * 2.0**-23
    bounds, ends = np.append(links.values, np.float64(ceiling)), firsts.astype(np.int32)[links.ends]
    del links
    bounds = (np.sqrt(bounds) if bound.is_squared else bounds) * (1 - error) - 2 * max_shift
    bounds = np.ldexp(np.maximum(bounds, 0), exponent)
    bounds = bound.unit * (bounds * bounds if bound.is_squared else bounds)
    n_large = max(_LARGE_CLUSTERS, points.shape[1] // _FEATURES_PER_LARGE)
    max_size = len(heads) // min(len(members.cache.owners), n_large)
    return LinkGraph.of(float(bounds[-1]), ends, bounds[:-1], masses, points.shape[1], max_size)


def _cut_into_chunks(heads: Array, weights: Floats) -> tuple[Array, Array]:
    """Return the rows chunk by chunk, each with its heaviest first, and the chunks' edges."""
    order = np.lexsort((-weights, heads))
    ranks = np.arange(len(order)) - heads[order].searchsorted(heads[order])
    chunks = np.cumsum(ranks % _CHUNK_ROWS == 0) - 1
    sizes = np.bincount(chunks)
    return order[sizes[chunks].argsort(kind="stable")], np.append(0, np.sort(sizes).cumsum())


def _to_float32(packed: Floats, order: Array, threads: Threads) -> tuple[Array, int, float]:
    """Return some rows in float32 about their middle, their unit's exponent, and a bound on each one's shift."""
    origin = middle(packed[:: 1 + len(packed) // 1000, :, 0])
    extent = np.maximum(packed.max((0, 2)) - origin, origin - packed.min((0, 2))).max()
    exponent = math.frexp(extent)[1] - _TOP
    points = np.empty((len(order), packed.shape[1]), np.float32)

    def fill(block: Block) -> float:
        some = order[slice(*block)]
        exact = points[slice(*block)] = np.ldexp(packed[some // WIDTH, :, some % WIDTH] - origin, -exponent)
        return float(np.square(exact).sum(axis=1).max())

    longest = math.sqrt(max(threads.map(fill, split(len(order), 1 + 2**16 // packed.shape[1]))))
    return points, exponent, longest * 2.0**-23


def _with_means(chunks: _RowChunks, axes: Floats, longest: float, threads: Threads) -> _RowChunks:
    (n_points, n_features), principal = chunks.points.shape, PrincipalAxes(np.zeros(axes.shape[1]), axes)
    shares = chunks.weights / np.add.reduceat(chunks.weights, chunks.edges[:-1])[chunks.owners]
    means = sparse.csr_array((shares, np.arange(n_points), chunks.edges)) @ chunks.points
    max_shift = longest * (principal.error + (2 * _CHUNK_ROWS + n_features) * 2.0**-23)
    return chunks._replace(means=principal.project(means, threads).astype(np.float32), max_shift=max_shift)


def _lowest_links(chunks: _RowChunks, max_links: int, threads: Threads) -> tuple[_Links, float]:
    """Return every link below a ceiling that leaves no more than `max_links`, and seldom far fewer.

    The ceiling falls early: a share s of the pairs may keep √s of the links, which is more than its due. It may always
    keep a quarter, or one tight clump among the first chunks would leave a graph of little else.
    """
    found: list[_Links] = []
    blocks, ceiling, share, n_done, count = _blocks(chunks), math.inf, 0.0, 0, 0
    while batch := list(islice(blocks, min(max(n_done, 1), _BLOCKS_AT_ONCE))):
        found += threads.map(partial(_link_block, chunks, ceiling), batch)
        n_done, count = n_done + len(batch), count + sum(len(links.values) for links in found[-len(batch) :])
        share += sum(later.stop - later.start for _, later in batch) * 2 * LANES / len(chunks.heads) ** 2
        if count > 1.5 * (allowed := math.ceil(max_links * min(max(math.sqrt(share), 0.25), 1))):
            ceiling = _trim(found, allowed)
            count = len(found[0].values)
    if count > max_links:
        ceiling = _trim(found, max_links)
    return _joined(found), ceiling


def _joined(found: list[_Links]) -> _Links:
    return _Links(*(np.concatenate(arrays, axis=-1) for arrays in zip(*found, strict=True)))


def _trim(found: list[_Links], max_links: int) -> float:
    """Keep the links below the highest ceiling that leaves no more than `max_links`, and return it."""
    values = np.concatenate([links.values for links in found])
    values.partition(max_links)
    ceiling = float(values[max_links])
    for at, links in enumerate(found):
        below = np.flatnonzero(links.values < ceiling)
        found[at] = _Links(links.ends.take(below, axis=1), links.values[below])
    found[:] = [_joined(found)]
    return ceiling


def _blocks(chunks: _RowChunks) -> Iterator[tuple[int, Block]]:
    """Yield the first of a vector's worth of chunks, and some of the chunks after that one, in a scattered order."""
    edges = chunks.edges
    for first in sorted(range(0, len(edges) - 2, LANES), key=lambda first: first // LANES * _GOLDEN % 1):
        depth = np.diff(edges[first : first + LANES + 1])[-1]
        n_points, start = 1 + _BLOCK_WORK // (depth * chunks.points.shape[1]), first + 1
        while start < len(edges) - 1:
            stop = int(edges.searchsorted(edges[start] + n_points))
            stop = min(stop, start + _BLOCK_CHUNKS, len(edges) - 1)
            yield first, Block(start, stop)
            start = stop


def _link_block(chunks: _RowChunks, ceiling: float, block: tuple[int, Block]) -> _Links:
    first, later = block
    if (chunks.heads[first : later.stop] == chunks.heads[first]).all():
        return _Links(np.empty((2, 0), np.int32), np.empty(0, np.float32))
    room, tile = LANES * (later.stop - later.start), new_tile(chunks.points.shape[1], np.float32)
    found = _Links(np.empty((2, room), np.int32), np.empty(room, np.float32))
    links = aligned_empty((_CHUNKS_AT_ONCE, LANES), np.float32)
    means = new_tile(chunks.means.shape[1], np.float32)
    scratch = _LinkScratch(np.empty(LANES, np.int64), np.empty(LANES, np.float32), tile, links, means)
    count = _find_links(chunks, first, later, ceiling, scratch, found)
    return _Links(found.ends[:, :count].copy(), found.values[:count].copy())


@kernel
def _find_links(
    chunks: _RowChunks, first: int, others: Block, ceiling: float, scratch: _LinkScratch, found: _Links
) -> int:
    """List the links below a ceiling from a vector's worth of chunks to some others, and count them."""
    count = 0
    if len(chunks.means):
        pack(scratch.means, chunks.means, None, first, None)
    for low in range(others.start, others.stop, len(scratch.links)):
        high = min(low + len(scratch.links), others.stop)
        if _rule_out(chunks, first, low, high, ceiling, scratch) == 0:
            continue
        _measure(chunks, first, low, high, scratch)
        for later in range(low, high):
            lanes = bits(load(scratch.links, (later - low, 0)) < ceiling)
            while lanes:
                chunk, lanes = first + lowest_bit(lanes), lanes & (lanes - 1)
                if chunk < later and chunks.heads[chunk] != chunks.heads[later]:
                    found.ends[0, count], found.ends[1, count] = chunk, later
                    found.values[count], count = scratch.links[later - low, chunk - first], count + 1
    return count


@inline
def _rule_out(
    chunks: _RowChunks, first: int, low: int, high: int, ceiling: float, scratch: _LinkScratch
) -> int:
    """Start the links to each chunk at 0, or at infinity if none is wanted. Return how many chunks are."""
    reach = (math.sqrt(ceiling) if chunks.is_squared else ceiling) + 4 * chunks.max_shift
    heads, n_wanted = load(chunks.heads, first), 0
    for start in range(low, high, COLUMNS):
        near = -1
        if len(chunks.means):
            squares, near = squared_distances(scratch.means, chunks.means, start), 0
            for column in range(COLUMNS):
                is_foreign = heads != item(chunks.heads, min(start + column, high - 1))
                near |= (bits((squares[column] <= reach * reach) & is_foreign) != 0) << column
        for later in range(start, min(start + COLUMNS, high)):
            is_wanted = near >> (later - start) & 1
            store(scratch.links, (later - low, 0), broadcast(np.float32(0 if is_wanted else np.inf), LANES))
            n_wanted += is_wanted
    return n_wanted


@inline
def _measure(chunks: _RowChunks, first: int, low: int, high: int, scratch: _LinkScratch) -> None:
    """Fill in the links from the chunks at `first` to those from `low` to `high`.

    A lane holds one chunk, a point at a time, so that no link is summed across lanes.
    """
    edges, links, last = chunks.edges, scratch.links, min(first + LANES, len(chunks.heads)) - 1
    for depth in range(edges[last + 1] - edges[last]):
        for lane in range(LANES):
            chunk = min(first + lane, last)
            point = scratch.points[lane] = min(edges[chunk] + depth, edges[chunk + 1] - 1)
            scratch.weights[lane] = chunks.weights[point] if point == edges[chunk] + depth else 0
        pack(scratch.tile, chunks.points, scratch.points, 0, None)
        shares, start, stop = load(scratch.weights, 0), edges[low], edges[high]
        while start < stop:
            chunk = item(chunks.owners, start)
            if item(links, (chunk - low, 0)) == np.inf:
                start = edges[chunk + 1]
                continue
            squares = squared_distances(scratch.tile, chunks.points, start)
            for column in range(COLUMNS):
                if start + column < stop:
                    index, square = (item(chunks.owners, start + column) - low, 0), squares[column]
                    if chunks.is_complete:
                        link = maximum(read(links, index, LANES), square)
                    else:
                        term = shares * (square if chunks.is_squared else sqrt(square))
                        link = read(links, index, LANES) + term * item(chunks.weights, start + column)
                    write(links, index, link)
            start += COLUMNS
