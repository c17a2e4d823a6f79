"""The driver of the linkages: merge equal rows, choose how to represent clusters, and merge the rest."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.budget import require_memory
from julei._backends.threads import Threads
from julei._messages import InputError
from julei._messages.progress import Advance
from julei.distances._data import MetricData
from julei.distances._numbered import MatrixData, SparseData
from julei.distances.kernels._dispatch import correct
from julei.distances.kernels._euclidean import Euclidean
from julei.hierarchy.linkages import _geometry
from julei.hierarchy.linkages._centroid_index import rebuild
from julei.hierarchy.linkages._centroids import Centroids, find_first_neighbors
from julei.hierarchy.linkages._greedy import Clusters, merge_some
from julei.hierarchy.linkages._lance_williams import LinkageMatrix
from julei.hierarchy.linkages._members import Bound, Members
from julei.hierarchy.linkages._queue import CENTROID, COMPLETE, MAX_ROWS, METHODS, NOBODY, WARD, MergeQueue
from julei.hierarchy.linkages._strategy import LinkStrategy
from julei.hierarchy.linkages._sweep import ClusterRows, link_all
from julei.neighbors._repeats import first_copies

_MATRIX_SIZE = 1000  # clusters, in few columns. Their matrix, or the link vectors before it, take 8 MB
_MAX_GROWTH = 4  # of that number in many columns, so that the matrix takes at most 128 MB
_SPARE_VECTORS = 4  # however long they are
_N_NEIGHBORS = 6  # listed for each cluster, where a search for so many costs about as much as for one


class Merges(NamedTuple):
    """The merges, in the order in which they were made."""

    pairs: Array  # any one row of each of the two clusters
    heights: Floats


class _RowGroups(NamedTuple):
    """Clusters as runs of distinct rows. Cluster i is `rows[edges[i] : edges[i + 1]]`."""

    rows: Array
    weights: Floats  # of each row within its cluster
    edges: Array
    sizes: Floats  # of each cluster, with the copies of its rows
    vectors: Floats  # the links from each of the last few clusters to these rows

    @classmethod
    def singletons(cls, rows: Array, sizes: Floats) -> "_RowGroups":
        return cls(rows, np.ones(len(rows)), np.arange(len(rows) + 1), sizes, np.empty((0, len(rows))))


def agglomerate(data: MetricData, name: str, threads: Threads, advance: Advance) -> Merges:
    """Merge the two closest clusters until one is left. `advance` is called with each count of merges done."""
    method, threads = METHODS.index(name), data.threads(threads)
    _check(data, method)
    # Equal rows merge first, at height 0. Each distinct row then starts as a cluster of its copies.
    firsts = first_copies(data, threads)
    copies = np.flatnonzero(firsts != np.arange(len(data)))
    stages = [Merges(np.stack([firsts[copies], copies], axis=1), np.zeros(len(copies)))]
    advance(len(copies))
    counts = np.bincount(firsts)
    rows = np.flatnonzero(counts)
    sizes, job = counts[rows].astype(np.float64), _Agglomeration(data, method, threads, advance)
    del firsts, counts

    if method >= WARD and data.fits_boxes:
        stages.append(job.by_centers(rows, sizes))
    elif len(rows) <= job.matrix_size or isinstance(data, MatrixData):
        # With the rows reversed, the lower triangle is read from a condensed matrix in the order of memory.
        stages.append(job.by_matrix(_RowGroups.singletons(rows[::-1], sizes[::-1].copy())))
    else:
        merges, groups = job.by_members(rows, sizes)
        stages += [merges, job.by_matrix(groups)]
    pairs, heights = (np.concatenate(arrays) for arrays in zip(*stages, strict=True))
    if method == COMPLETE:
        heights = correct(data.distance_kernel, heights)
    # Only centroid and median linkage have inversions. In the others, a fall in height could only be rounding.
    return Merges(pairs, np.maximum.accumulate(heights) if method < CENTROID else heights)


def require_euclidean(data: MetricData, method: int) -> None:
    if method >= WARD and not _geometry.is_euclidean(data):
        raise InputError(
            "{name} linkage measures between the centres of clusters, so it needs Euclidean distances, and the "
            "metric is {metric}. Use {--metric:euclidean}, or complete, average or single linkage.",
            name=METHODS[method].capitalize(),
            metric=data.metric.name,
        )


def _check(data: MetricData, method: int) -> None:
    name, n_rows = METHODS[method].capitalize(), len(data)
    if n_rows > MAX_ROWS:
        raise ValueError(f"{name} linkage takes at most {MAX_ROWS:,} rows; got {n_rows:,}. Use a sample.")
    require_euclidean(data, method)
    if method >= WARD and isinstance(data, SparseData) and n_rows > _MATRIX_SIZE:
        raise ValueError(
            f"{name} linkage takes at most {_MATRIX_SIZE:,} wide sparse rows, as their centres are dense. "
            "Make the rows dense with toarray(), or use complete, average or single linkage."
        )
    if isinstance(data, MatrixData):
        advice = "Pass the rows and their metric instead."
        require_memory(8 * n_rows**2, f"{name} linkage of this matrix", advice)


@dataclass(frozen=True)
class _Agglomeration:
    """One run, with a method for each representation. Complete linkage's heights stay reduced distances."""

    data: MetricData
    method: int
    threads: Threads
    advance: Advance

    def by_centers(self, rows: Array, sizes: Floats) -> Merges:
        """Merge clusters as centroids. Their k-d tree is rebuilt each time half of them are gone."""
        centers, order, unit = _geometry.centroids_of(self.data, self.method, rows, sizes, self.threads)
        rows, queue = rows[order], MergeQueue.of(sizes[order], self._n_neighbors)
        find_first_neighbors(centers, queue, self.threads)
        queue.order_heap()
        while queue.n_clusters > 1:
            self._merge(centers, queue, queue.n_clusters // 2 if queue.n_clusters > 500 else 1)
            centers = self._rebuilt(centers, queue)
        return Merges(rows[queue.pairs], np.sqrt(queue.heights) * unit)

    def by_members(self, rows: Array, sizes: Floats) -> tuple[Merges, _RowGroups]:
        """Merge clusters as lists of rows, until a matrix can take over. Return also the clusters that are left."""
        data, threads = self.data, self.threads
        if _geometry.has_bound(data):
            centers, order, unit = _geometry.centroids_of(data, self.method, rows, sizes, threads)
            rows, sizes, bound = rows[order], sizes[order], _geometry.centroid_bound(data, self.method, unit)
        else:
            centers, bound = _geometry.no_centers(self.method, threads), Bound(0.0, False, 0.0)
        queue, n = MergeQueue.of(sizes, self._n_neighbors), len(rows)
        if self._is_euclidean_kernel:  # so the nearest centre is the nearest row
            find_first_neighbors(centers, queue, threads)
            if self.method != COMPLETE:
                found = queue.neighbors >= 0
                queue.distances[found] = correct(data.distance_kernel, queue.distances[found])
            queue.order_heap()
        n_vectors = _SPARE_VECTORS + _MATRIX_SIZE**2 // n
        members = Members.of(self._cluster_rows(rows, np.ones(n)), centers, bound, n_vectors)
        strategy = LinkStrategy(threads, n) if self._is_euclidean_kernel and self._n_neighbors > 1 else None
        while queue.n_clusters > self.matrix_size:
            n_left = max(queue.n_clusters // 2, self.matrix_size)
            members = self._merge_members(members, queue, n_left, strategy)
            if bound.unit and queue.n_clusters > self.matrix_size:
                members = members._replace(centers=self._rebuilt(members.centers, queue))

        heads, done = members.lists.heads, slice(n - queue.n_clusters)
        members.complete_vectors(threads)
        held = members.cache.held[heads]
        order = np.lexsort((heads, queue.sizes[heads], held))  # the larger cluster of a pair is swept faster
        edges = np.flatnonzero(np.diff(heads[order], prepend=-1, append=-1))
        sizes = queue.sizes[heads[order[edges[:-1]]]]
        vectors = members.cache.links[np.ix_(np.unique(held[held != NOBODY]), order)]
        groups = _RowGroups(rows[order], members.rows.weights[order], edges, sizes, vectors)
        return Merges(rows[queue.pairs[done]], queue.heights[done]), groups

    def by_matrix(self, groups: _RowGroups) -> Merges:
        """Measure the linkage of every pair of clusters, and merge them by the Lance-Williams formulas."""
        distances = link_all(
            self._cluster_rows(groups.rows, groups.weights), groups.edges, groups.vectors, self.threads
        )
        if self.method >= WARD:  # the formulas take squares, in a unit in which none overflows
            exponent = math.frexp(distances.max())[1] - 450
            for i, row in enumerate(distances):
                row[:i] = np.ldexp(row[:i], -exponent) ** 2
        queue = MergeQueue.of(groups.sizes, _N_NEIGHBORS)
        self._merge(LinkageMatrix.of(self.method, distances), queue, 1)
        heights = np.ldexp(np.sqrt(queue.heights), exponent) if self.method >= WARD else queue.heights
        return Merges(groups.rows[groups.edges[queue.pairs]], heights)

    @property
    def matrix_size(self) -> int:
        """The number of clusters at which the matrix takes over.

        It is higher in many columns, where searches and link graphs cost more and the matrix's merges don't.
        """
        is_wide = self._is_euclidean_kernel and self.data.n_coordinates >= _geometry.MIN_WIDE_FEATURES
        growth = min(max(math.sqrt(self.data.n_coordinates / 12), 1.5), _MAX_GROWTH) if is_wide else 1
        return int(growth * _MATRIX_SIZE)

    @property
    def _is_euclidean_kernel(self) -> bool:
        return isinstance(self.data.distance_kernel, Euclidean)

    @property
    def _n_neighbors(self) -> int:
        return 1 if _geometry.has_bound(self.data) and self.data.n_coordinates <= 4 else _N_NEIGHBORS

    def _cluster_rows(self, rows: Array, weights: Floats) -> ClusterRows:
        data, is_complete = self.data, self.method == COMPLETE
        packed = data.packed(self.threads, rows)
        return ClusterRows(data.distance_kernel, packed, weights, is_complete, float(data.pair_work))

    def _rebuilt(self, centers: Centroids, queue: MergeQueue) -> Centroids:
        return centers._replace(tree=rebuild(centers.tree, self.threads)) if queue.n_clusters > 1 else centers

    def _merge(self, clusters: Clusters, queue: MergeQueue, n_left: int) -> None:
        while (before := queue.n_clusters) > n_left:
            merge_some(clusters, queue, n_left)
            self.advance(before - queue.n_clusters)

    def _merge_members(
        self, members: Members, queue: MergeQueue, n_left: int, strategy: LinkStrategy | None
    ) -> Members:
        while (before := queue.n_clusters) > n_left:
            work, swept = merge_some(members, queue, n_left), members.finish_sweep(self.threads)
            if strategy is not None and queue.n_clusters > self.matrix_size:
                members = members._replace(graph=strategy.update(members, queue, work, swept))
            self.advance(before - queue.n_clusters)
        return members
