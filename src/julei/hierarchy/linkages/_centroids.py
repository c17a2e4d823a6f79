"""Clusters as centroids: all that Ward, centroid and median linkage need, and a lower bound for the others.

Distances are squared. The k-d tree holds each centroid rounded to float64, and only selects candidates. The
rounding errors are stored too, so that two centroids far from the origin have all the digits of their difference.
Where a few principal axes bound distances well, the tree holds only the centroids' projections on them.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block, Threads
from julei._compile.jit import inline, kernel
from julei._simd.host import SUM_LANES
from julei._simd.memory import load_lanes
from julei._simd.packed import WIDTH, row_feature
from julei._simd.principal import PrincipalAxes
from julei._simd.vector import broadcast, fma, maximum, minimum, sqrt, total, widen
from julei.hierarchy.linkages._centroid_index import TINY, CentroidIndex, build_tree, fill_index, update_index
from julei.hierarchy.linkages._centroid_search import CentroidQuery, SearchRadius, begin, next_slot, work_done
from julei.hierarchy.linkages._queue import (
    COMPLETE,
    NOBODY,
    WARD,
    MergeQueue,
    add_neighbor,
    clear_neighbors,
    shares,
)

# Rounded centres are off by e in all, and (r + e)² ≤ (1 + ε) r² + (1 + 1/ε) e². A second ε covers other rounding.
_EPSILON = 2.0**-12
_MAX_SQUARE = 2.0**1020


class WholeCentroids(NamedTuple):
    """The centroids with all their features, if the tree holds their projections."""

    points: Floats  # (head, feature); empty if the tree holds them
    principal: PrincipalAxes
    max_error: float  # the greatest squared distance from a projection to its rounding


_IN_TREE = WholeCentroids(np.empty((0, 0)), PrincipalAxes(np.empty(0), np.empty((0, 0))), 0.0)


class Centroids(NamedTuple):
    """The clusters' centroids.

    Each has a *penalty* in the tree: -1 / size for Ward linkage, and otherwise the mean squared distance of its
    rows from the centroid.
    """

    method: int
    tree: CentroidIndex
    query: CentroidQuery
    residues: Array  # float32 (head, feature): what rounding took from a coordinate, as a fraction of it
    max_error: (
        Floats  # one number: the greatest squared distance from a centre in the tree to its exact value
    )
    whole: WholeCentroids = _IN_TREE

    @classmethod
    def of(
        cls, method: int, packed: Floats, sizes: Floats, pivots: Floats, threads: Threads
    ) -> tuple["Centroids", Array]:
        """Make a cluster of each packed row, in the rows' own memory. Return also each head's source row."""
        index, order = build_tree(packed, len(sizes), pivots, threads)
        penalties = -1 / sizes[order] if method == WARD else np.zeros(len(sizes))
        fill_index(index, index.heads, penalties, threads)
        residues = np.zeros((len(sizes), packed.shape[1]), np.float32)
        return cls(method, index, CentroidQuery.of(index), residues, np.zeros(1)), order

    def projecting(self, whole: WholeCentroids) -> "Centroids":
        """Return centroids that were made of projections, with the rows that these stand for."""
        residues = np.zeros(whole.points.shape, np.float32)
        return self._replace(residues=residues, max_error=np.full(1, whole.max_error), whole=whole)


def find_first_neighbors(centers: Centroids, queue: MergeQueue, threads: Threads) -> None:
    """Find every row's nearest lower-numbered rows, on all threads, before the first merge."""

    def find(block: Block) -> None:
        _find_first(centers._replace(query=CentroidQuery.of(centers.tree)), queue, block.start, block.stop)

    n_rows, n_features = centers.residues.shape
    n_met = min(n_rows, 64 << min(n_features, 32))
    threads.map(find, threads.blocks(n_rows, 500 + n_met * n_features / 8))


@kernel
def _find_first(centers: Centroids, queue: MergeQueue, start: int, stop: int) -> None:
    for row in range(start, stop):
        clear_neighbors(queue, row)
        _search(centers, queue, row)


@inline
def radius_for(centers: Centroids, slot: int, square: float, slope: float) -> SearchRadius:
    """Return a radius that holds every centroid with `squared distance + slope * (both penalties) <= square`."""
    allowance = centers.max_error[0] * (4 + 4 / _EPSILON) + TINY
    limit = minimum(square, _MAX_SQUARE) * (1 + 2 * _EPSILON) - slope * centers.tree.penalties[slot]
    return SearchRadius(limit + allowance, slope)


@inline
def is_within(centers: Centroids, a: int, slot: int, radius: SearchRadius) -> bool:
    """Return whether a slot that a search from cluster a gave is within the radius by all features too."""
    points, b, sums = centers.whole.points, centers.tree.heads[slot], broadcast(0.0, WIDTH)
    for first in range(0, points.shape[1], WIDTH):
        gaps = load_lanes(points, (b, first), WIDTH) - load_lanes(points, (a, first), WIDTH)
        sums = fma(gaps, gaps, sums)
    return len(points) == 0 or total(sums) + centers.tree.penalties[slot] * radius.slope <= radius.limit


@inline
def _coordinate(centers: Centroids, head: np.uint64, feature: np.uint64) -> float:
    if len(centers.whole.points):
        return centers.whole.points[head, feature]  # type: ignore[no-any-return]
    return row_feature(centers.tree.packed, centers.tree.slots[head], feature)  # type: ignore[no-any-return]


@inline
def _gap(centers: Centroids, a: int, b: int, feature: int) -> float:
    """Return one coordinate of b's centroid less that of a's, with the rounding errors put back."""
    i, j, side = np.uint64(a), np.uint64(b), np.uint64(feature)
    x, y = _coordinate(centers, i, side), _coordinate(centers, j, side)
    return (y - x) + (y * centers.residues[j, side] - x * centers.residues[i, side])  # type: ignore[no-any-return]


@inline
def _squared_distance(centers: Centroids, a: int, b: int) -> float:
    """Complete linkage compares this with other distances between rows, so it takes the features in order."""
    points, residues, square = centers.whole.points, centers.residues, 0.0
    if len(points) == 0 or centers.method == COMPLETE:
        for feature in range(residues.shape[1]):
            gap = _gap(centers, a, b, feature)
            square += gap * gap
        return square
    sums = broadcast(0.0, SUM_LANES)
    for first in range(0, residues.shape[1], SUM_LANES):
        x, y = load_lanes(points, (a, first), SUM_LANES), load_lanes(points, (b, first), SUM_LANES)
        x_error = x * widen(load_lanes(residues, (a, first), SUM_LANES))
        gaps = (y - x) + (y * widen(load_lanes(residues, (b, first), SUM_LANES)) - x_error)
        sums += gaps * gaps
    return total(sums)  # type: ignore[no-any-return]


@inline
def _project_center(whole: WholeCentroids, head: int, packed: Floats, slot: int) -> None:
    """Put a centroid's projection in its slot of the tree."""
    (origin, axes), rest = whole.principal, 0.0
    for axis in range(len(axes) + 1):
        sums = broadcast(0.0, SUM_LANES)
        for first in range(0, len(origin), SUM_LANES):
            x = load_lanes(whole.points, (head, first), SUM_LANES) - load_lanes(origin, first, SUM_LANES)
            sums = fma(x, load_lanes(axes, (axis, first), SUM_LANES) if axis < len(axes) else x, sums)
        value = total(sums) if axis < len(axes) else sqrt(maximum(total(sums) - rest, 0.0))
        packed[slot // WIDTH, axis, slot % WIDTH], rest = value, rest + value * value


def search_centers(clusters: Centroids, queue: MergeQueue, a: int) -> float:
    """List the nearest lower nodes of cluster a in the queue, and return roughly the cycles taken."""
    index, slot = clusters.tree, clusters.tree.slots[a]
    limit, radius = np.inf, SearchRadius(_MAX_SQUARE, 0.0)
    begin(index, clusters.query, slot)
    while True:
        other = next_slot(index, clusters.query, radius)
        if other == NOBODY:
            break
        if not is_within(clusters, a, other, radius):
            continue
        b = index.heads[other]
        square = _squared_distance(clusters, a, b)
        if clusters.method == WARD:  # 2 |A| |B| / (|A| + |B|)
            square *= -2 / (index.penalties[slot] + index.penalties[other])
        if square < limit:
            limit = add_neighbor(queue, a, b, square)
            if clusters.method != WARD:
                radius = radius_for(clusters, slot, limit, 0.0)
            elif limit < np.inf:
                radius = radius_for(clusters, slot, 0.0, limit * (0.5 + _EPSILON))
    return work_done(index, clusters.query)


def join_centers(clusters: Centroids, queue: MergeQueue, a: int, b: int) -> None:
    """Move a's centroid to that of its union with b, and remove b's from the tree."""
    index, whole = clusters.tree, clusters.whole
    slot, other = index.slots[a], index.slots[b]
    p, q = shares(queue, clusters.method, a, b)
    square = error = 0.0
    for feature in range(clusters.residues.shape[1]):
        x, gap = _coordinate(clusters, np.uint64(a), np.uint64(feature)), _gap(clusters, a, b, feature)
        step = x * clusters.residues[a, feature] + q * gap
        rounded = x + step
        taken = rounded - x
        residue = (x - (rounded - taken)) + (step - taken)  # exactly: Knuth's two-sum
        if len(whole.points):
            whole.points[a, feature] = rounded
        else:
            index.packed[slot // WIDTH, feature, slot % WIDTH] = rounded
        clusters.residues[a, feature] = residue / rounded if rounded else 0.0
        square, error = square + gap * gap, error + residue * residue
    if len(whole.points):
        _project_center(whole, a, index.packed, slot)
        error = 2 * (error + whole.max_error)
    clusters.max_error[0] = maximum(clusters.max_error[0], error)
    if clusters.method == WARD:
        index.penalties[slot] = -1 / (queue.sizes[a] + queue.sizes[b])
    else:
        index.penalties[slot] = p * index.penalties[slot] + q * index.penalties[other] + p * q * square
    index.nodes[slot] = len(queue.nodes) + queue.n_merged[0]
    update_index(index, slot, other, clusters.query.to_pivots)


_search = inline(search_centers)
