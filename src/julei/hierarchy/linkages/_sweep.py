"""Measure from all of a cluster's rows to many other rows, which is a *sweep*, and combine that into linkages.

Complete linkage takes the maximum reduced distance. The others take a mean of the metric's own distances, with
weights that add up to 1 in each cluster.

Means of wide Euclidean rows use dot products about one of the members, which is exact for whole numbers. A result is
accepted if it exceeds 1/32 of the tile row's squared distance to that member, since the terms that cancelled are then
below 80 times the result.
"""

from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty, round_up
from julei._backends.threads import Block, Threads, split
from julei._compile.jit import by_type, inline, kernel
from julei._simd.memory import load_lanes, store
from julei._simd.packed import WIDTH, row_feature, tile_feature
from julei._simd.packed_tiles import ROWS, by_differences, by_products
from julei._simd.padded import get_lanes, item, set_lanes
from julei._simd.vector import Lanes, bits, broadcast, fma, maximum
from julei.distances.kernels._columnwise import Columnwise
from julei.distances.kernels._dispatch import DistanceKernel, corrected, reduced_distances
from julei.distances.kernels._euclidean import Euclidean
from julei.distances.kernels._lookup import Lookup
from julei.distances.kernels._ratio import Ratio

_BLOCK_WORK = 60_000_000  # cycles
_BLOCKS_AT_ONCE = 128
_CACHED_VALUES = 2**14  # of members, which stay in the L2 cache while a tile is in L1
_GROUP = 4  # members: a multiple of ROWS on every host
_MIN_BATCHED_FEATURES = 5
_MIN_PRODUCT_FEATURES, _MIN_PRODUCT_MEMBERS = 16, 8


class ClusterRows(NamedTuple):
    distance_kernel: DistanceKernel
    packed: Floats
    weights: Floats
    is_complete: bool
    pair_work: float


class SweepScratch(NamedTuple):
    """One thread's room for a batch of members."""

    points: Floats  # their rows; less the first, where products are used
    squares: Floats  # of those
    tile: Floats  # less the first member
    distances: Floats  # (member, lane)
    links: Floats  # by lane

    @classmethod
    def of(cls, rows: ClusterRows) -> "SweepScratch":
        n_features = rows.packed.shape[1]
        count = round_up(min(1 + _CACHED_VALUES // n_features, 256), _GROUP)
        vectors = (
            aligned_empty(shape, float) for shape in ((1, n_features, WIDTH), (count, WIDTH), (WIDTH,))
        )
        return cls(np.empty((count, n_features)), np.empty(count), *vectors)


def _add_in_twos(
    distance_kernel: Any, rows: ClusterRows, members: Array, packed: Floats, tile: int, links: Lanes
) -> tuple[Lanes, int]:
    """Add members to mean links two at a time, for twice the speed. Fused squares may be summed but not compared."""
    for at in range(0, len(members) - 1, 2):
        i, j = members[at], members[at + 1]
        first = second = broadcast(0.0, WIDTH)
        for feature in range(rows.packed.shape[1]):
            x = tile_feature(packed, tile, feature)
            from_i = x - row_feature(rows.packed, i, feature)
            from_j = x - row_feature(rows.packed, j, feature)
            first, second = fma(from_i, from_i, first), fma(from_j, from_j, second)
        links = fma(corrected(distance_kernel, first), item(rows.weights, i), links)
        links = fma(corrected(distance_kernel, second), item(rows.weights, j), links)
    return links, len(members) // 2 * 2


def _add_none(
    distance_kernel: Any, rows: ClusterRows, members: Array, packed: Floats, tile: int, links: Lanes
) -> tuple[Lanes, int]:
    return links, np.int64(0)  # type: ignore[return-value]


_add_pairs: Any = by_type(
    {Euclidean: _add_in_twos, Columnwise: _add_none, Lookup: _add_none, Ratio: _add_none}
)


@inline
def sweep_tile(
    rows: ClusterRows, members: Array, packed: Floats, tile: int, links: Lanes, enough: float
) -> tuple[Lanes, int]:
    """Add some members to the links to a tile's rows. Return the links, and how many members were measured.

    Complete linkage stops early once every link is at least `enough`.
    """
    done = 0
    if not rows.is_complete:
        links, done = _add_pairs(rows.distance_kernel, rows, members, packed, tile, links)
    for at in range(done, len(members)):
        member = members[at]
        reduced = reduced_distances(rows.distance_kernel, packed, tile, rows.packed, member)
        if rows.is_complete:
            links = maximum(links, reduced)
            if bits(links < enough) == 0:
                return links, at + 1
        else:
            links = fma(corrected(rows.distance_kernel, reduced), item(rows.weights, member), links)
    return links, len(members)


@inline
def _uses_products(rows: ClusterRows, count: int) -> bool:
    return (rows.packed.shape[1] >= _MIN_PRODUCT_FEATURES) & (count >= _MIN_PRODUCT_MEMBERS)  # type: ignore[no-any-return]


@inline
def _copy_members(rows: ClusterRows, members: Array, scratch: SweepScratch) -> int:
    """Copy the members that register tiles will measure, and return how many they are."""
    count = 0 if rows.is_complete else len(members) // _GROUP * _GROUP
    for at in range(count):
        square = 0.0
        for feature in range(rows.packed.shape[1]):
            x = row_feature(rows.packed, members[at], feature)
            if _uses_products(rows, count):
                x -= row_feature(rows.packed, members[0], feature)
            scratch.points[at, feature], square = x, square + x * x
        scratch.squares[at] = square
    return count


def _measure_euclidean(
    distance_kernel: Any, rows: ClusterRows, members: Array, scratch: SweepScratch, tile: int
) -> int:
    """Fill in the distances from the copied members to a tile, and return how many members they are."""
    uses_products, lengths = _uses_products(rows, len(members)), broadcast(0.0, WIDTH)
    if uses_products:
        for feature in range(rows.packed.shape[1]):
            x = tile_feature(rows.packed, tile, feature) - row_feature(rows.packed, members[0], feature)
            set_lanes(scratch.tile, (0, feature, 0), x)
            lengths = fma(x, x, lengths)
    for at in range(0, len(members), ROWS):
        if uses_products:
            squares = by_products(scratch.tile, 0, scratch.points, at, lengths, scratch.squares)
        else:
            squares = by_differences(rows.packed, tile, scratch.points, at)
        for i in range(ROWS):
            reduced = squares[i]
            if uses_products and bits(reduced > lengths * (1 / 32)) != 2**WIDTH - 1:
                reduced = reduced_distances(distance_kernel, rows.packed, tile, rows.packed, members[at + i])
            set_lanes(scratch.distances, (at + i, 0), corrected(distance_kernel, reduced))
    return len(members)


def _measure_none(
    distance_kernel: Any, rows: ClusterRows, members: Array, scratch: SweepScratch, tile: int
) -> int:
    return np.int64(0)  # type: ignore[return-value]


_measure: Any = by_type(
    {Euclidean: _measure_euclidean, Columnwise: _measure_none, Lookup: _measure_none, Ratio: _measure_none}
)


@inline
def _add_members(rows: ClusterRows, members: Array, measured: Floats, tile: int, links: Lanes) -> Lanes:
    """Add members to the links to a tile's rows, given the distances of the first of them."""
    for at in range(len(measured)):
        links = fma(get_lanes(measured, (at, 0)), item(rows.weights, members[at]), links)
    return sweep_tile(rows, members[len(measured) :], rows.packed, tile, links, np.inf)[0]


@kernel
def sweep(rows: ClusterRows, members: Array, tiles: Array, scratch: SweepScratch, vector: Floats) -> None:
    """Add some members to a vector of links, one for each row, over some tiles."""
    for first in range(0, len(members), len(scratch.points)):
        some = members[first : first + len(scratch.points)]
        copied = some[: _copy_members(rows, some, scratch)]
        for tile in tiles:
            measured = scratch.distances[: _measure(rows.distance_kernel, rows, copied, scratch, tile)]
            links = load_lanes(vector, tile * WIDTH, WIDTH)
            store(vector, tile * WIDTH, _add_members(rows, some, measured, tile, links))


def link_all(rows: ClusterRows, edges: Array, vectors: Floats, threads: Threads) -> Floats:
    """Return a matrix with the linkages below its diagonal. Cluster i is the rows from `edges[i]` to the next edge.

    The last clusters have their links to every row in `vectors`, and are not measured again.
    """
    count, n_rows = len(edges) - 1, int(edges[-1 - len(vectors)])
    distances, numbers = np.zeros((count, count)), np.arange(n_rows, dtype=np.int32)
    combine = np.maximum if rows.is_complete else np.add
    owners = np.repeat(np.arange(count, dtype=np.int32), np.diff(edges))

    def link(block: Block) -> tuple[int, Floats]:
        """A block's first cluster may have begun in another, so its row is returned and not written."""
        shared, members = np.zeros(count), numbers[slice(*block)]
        if rows.packed.shape[1] < _MIN_BATCHED_FEATURES:
            vector = aligned_empty((len(rows.packed) * WIDTH,), float)
            _link_narrow_block(rows, edges, owners, members, vector, shared, distances)
        else:
            _link_block(rows, edges, owners, members, SweepScratch.of(rows), shared, distances)
        return owners[block.start], shared

    for cluster, links in enumerate(vectors, count - len(vectors)):
        distances[cluster, :cluster] = combine.reduceat(links * rows.weights, edges[:-1])[:cluster]
    blocks = split(n_rows, round_up(1 + int(_BLOCK_WORK / (1 + n_rows * (2 + rows.pair_work))), _GROUP))
    for some in split(len(blocks), _BLOCKS_AT_ONCE):
        for cluster, shared in threads.map(link, blocks[slice(*some)]):
            combine(distances[cluster, :cluster], shared[:cluster], out=distances[cluster, :cluster])
    return distances


@kernel
def _link_block(
    rows: ClusterRows,
    edges: Array,
    owners: Array,
    members: Array,
    scratch: SweepScratch,
    shared: Floats,
    D: Floats,
) -> None:
    """Add some consecutive members to their clusters' rows of D. The first cluster's row is `shared`.

    If all clusters are single rows, their distances have the bits of the definition, which decide near ties.
    """
    for first in range(0, len(members), len(scratch.points)):
        some = members[first : first + len(scratch.points)]
        copied = some[: _copy_members(rows, some, scratch) if len(D) < len(owners) else 0]
        for tile in range(-(-edges[owners[some[-1]]] // WIDTH)):
            measured = scratch.distances[: _measure(rows.distance_kernel, rows, copied, scratch, tile)]
            for cluster in range(owners[some[0]], owners[some[-1]] + 1):
                start, stop = max(edges[cluster] - some[0], 0), edges[cluster + 1] - some[0]
                links = _add_members(
                    rows, some[start:stop], measured[start:stop], tile, broadcast(0.0, WIDTH)
                )
                set_lanes(scratch.links, 0, links)
                out = shared if cluster == owners[members[0]] else D[cluster]
                _add_tile(rows, edges, scratch.links, tile, owners[tile * WIDTH], out[:cluster])


@kernel
def _link_narrow_block(
    rows: ClusterRows, edges: Array, owners: Array, members: Array, vector: Floats, shared: Floats, D: Floats
) -> None:
    """Do the same for one cluster after another. Narrow rows stay in the cache, so batches would only add work."""
    for cluster in range(owners[members[0]], owners[members[-1]] + 1):
        own = members[max(edges[cluster] - members[0], 0) : edges[cluster + 1] - members[0]]
        for tile in range(-(-edges[cluster] // WIDTH)):
            links, _ = sweep_tile(rows, own, rows.packed, tile, broadcast(0.0, WIDTH), np.inf)
            store(vector, tile * WIDTH, links)
        out = shared if cluster == owners[members[0]] else D[cluster]
        for other in range(cluster):
            link = 0.0
            for row in range(np.uint64(edges[other]), np.uint64(edges[other + 1])):
                link = add_row(rows, link, vector, row)
            out[other] = link


@inline
def _add_tile(rows: ClusterRows, edges: Array, links: Floats, tile: int, other: int, out: Floats) -> None:
    """Add the links to a tile's rows, the first of which is in cluster `other`, to the linkages with their clusters."""
    row, end = tile * WIDTH, min((tile + 1) * WIDTH, item(edges, len(out)))
    while row < end:
        link, stop = item(out, other), min(item(edges, other + 1), end)
        while row < stop:
            link, row = add_link(rows, link, item(links, row % WIDTH), row), row + 1
        out[np.uint64(other)], other = link, other + 1


@inline
def add_link(rows: ClusterRows, link: float, value: float, row: int) -> float:
    """Add the link to one row of another cluster to the linkage with it."""
    return maximum(link, value) if rows.is_complete else link + value * item(rows.weights, row)  # type: ignore[no-any-return]


@inline
def add_row(rows: ClusterRows, link: float, vector: Floats, row: int) -> float:
    return add_link(rows, link, item(vector, row), row)
