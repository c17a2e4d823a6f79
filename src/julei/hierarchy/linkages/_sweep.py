"""Measure from all of a cluster's rows to many other rows, which is a *sweep*, and combine that into linkages.

Complete linkage takes the maximum reduced distance. The others take a mean of the metric's own distances, with
weights that add up to 1 in each cluster.
"""

from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, round_up
from julei._backends.threads import Block, Threads, split
from julei._compile.jit import by_type, inline, kernel
from julei._simd.memory import load_lanes, store
from julei._simd.packed import WIDTH, row_feature, tile_feature
from julei._simd.packed_tiles import ROWS, by_differences
from julei._simd.padded import item
from julei._simd.vector import Lanes, bits, broadcast, fma, maximum
from julei.distances.kernels._columnwise import Columnwise
from julei.distances.kernels._dispatch import DistanceKernel, corrected, reduced_distances
from julei.distances.kernels._euclidean import Euclidean
from julei.distances.kernels._lookup import Lookup

_BLOCK_WORK = 60_000_000  # cycles
_BLOCKS_AT_ONCE = 128
_CACHED_VALUES = 2**14  # of members, which stay in the L2 cache while a tile is in L1
_GROUP = 4  # members: a multiple of ROWS on every host


class ClusterRows(NamedTuple):
    distance_kernel: DistanceKernel
    packed: Floats
    weights: Floats
    is_complete: bool
    pair_work: float

    def new_points(self) -> Floats:
        """Return the scratch of one thread's sweeps."""
        n_features = self.packed.shape[1]
        return np.empty((round_up(min(1 + _CACHED_VALUES // n_features, 256), _GROUP), n_features))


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


def _add_in_groups(
    distance_kernel: Any, rows: ClusterRows, members: Array, points: Floats, tile: int, links: Lanes
) -> tuple[Lanes, int]:
    """Do the same a register tile at a time, given a copy of the members' rows."""
    count = len(members) // _GROUP * _GROUP
    for at in range(0, count, ROWS):
        squares = by_differences(rows.packed, tile, points, at)
        for i in range(ROWS):
            links = fma(corrected(distance_kernel, squares[i]), item(rows.weights, members[at + i]), links)
    return links, count


def _add_none(
    distance_kernel: Any, rows: ClusterRows, members: Array, packed: Floats, tile: int, links: Lanes
) -> tuple[Lanes, int]:
    return links, np.int64(0)  # type: ignore[return-value]


_add_pairs: Any = by_type({Euclidean: _add_in_twos, Columnwise: _add_none, Lookup: _add_none})
_add_groups: Any = by_type({Euclidean: _add_in_groups, Columnwise: _add_none, Lookup: _add_none})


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


@kernel
def sweep(rows: ClusterRows, members: Array, tiles: Array, points: Floats, vector: Floats) -> None:
    """Add some members to a vector of links, one for each row, over some tiles."""
    for first in range(0, len(members), len(points)):
        some = members[first : first + len(points)]
        for at in range(len(some)):
            for feature in range(points.shape[1]):
                points[at, feature] = row_feature(rows.packed, some[at], feature)
        for tile in tiles:
            links, done = load_lanes(vector, tile * WIDTH, WIDTH), 0
            if not rows.is_complete:
                links, done = _add_groups(rows.distance_kernel, rows, some, points, tile, links)
            store(vector, tile * WIDTH, sweep_tile(rows, some[done:], rows.packed, tile, links, np.inf)[0])


def link_all(rows: ClusterRows, edges: Array, vectors: Floats, threads: Threads) -> Floats:
    """Return a matrix with the linkages below its diagonal. Cluster i is the rows from `edges[i]` to the next edge.

    The last clusters have their links to every row in `vectors`, and are not measured again.
    """
    count, n_rows = len(edges) - 1, int(edges[-1 - len(vectors)])
    distances, numbers = np.zeros((count, count)), np.arange(n_rows, dtype=np.int32)
    combine = np.maximum if rows.is_complete else np.add

    def link(block: Block) -> tuple[int, Floats]:
        """A block's first cluster may have begun in another, so its row is returned and not written."""
        first = int(edges.searchsorted(block.start, "right")) - 1
        shared, vector = np.zeros(count), np.empty(len(rows.packed) * WIDTH)
        _link_block(
            rows, edges, first, numbers[slice(*block)], tiles, rows.new_points(), vector, shared, distances
        )
        return first, shared

    for cluster, links in enumerate(vectors, count - len(vectors)):
        distances[cluster, :cluster] = combine.reduceat(links * rows.weights, edges[:-1])[:cluster]
    tiles = np.arange(len(rows.packed), dtype=np.int32)
    blocks = split(n_rows, round_up(1 + int(_BLOCK_WORK / (1 + n_rows * (2 + rows.pair_work))), _GROUP))
    for some in split(len(blocks), _BLOCKS_AT_ONCE):
        for cluster, shared in threads.map(link, blocks[slice(*some)]):
            combine(distances[cluster, :cluster], shared[:cluster], out=distances[cluster, :cluster])
    return distances


@kernel
def _link_block(
    rows: ClusterRows,
    edges: Array,
    first: int,
    members: Array,
    tiles: Array,
    points: Floats,
    vector: Floats,
    shared: Floats,
    D: Floats,
) -> None:
    """Fill the rows of D for the clusters of some consecutive members. The first cluster's goes to `shared`."""
    cluster, start = first, members[0]
    while edges[cluster] <= members[-1]:
        for row in range(edges[cluster]):
            vector[row] = 0.0
        own = members[max(edges[cluster] - start, 0) : edges[cluster + 1] - start]
        sweep(rows, own, tiles[: -(-edges[cluster] // WIDTH)], points, vector)
        out = shared if cluster == first else D[cluster]
        for other in range(cluster):
            link = 0.0
            for row in range(np.uint64(edges[other]), np.uint64(edges[other + 1])):
                link = add_row(rows, link, vector, row)
            out[other] = link
        cluster += 1


@inline
def add_link(rows: ClusterRows, link: float, value: float, row: int) -> float:
    """Add the link to one row of another cluster to the linkage with it."""
    return maximum(link, value) if rows.is_complete else link + value * item(rows.weights, row)  # type: ignore[no-any-return]


@inline
def add_row(rows: ClusterRows, link: float, vector: Floats, row: int) -> float:
    return add_link(rows, link, item(vector, row), row)
