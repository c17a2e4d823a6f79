"""Complete, average, weighted, Ward, centroid and median linkage, in linear memory."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.budget import require_memory
from julei._backends.threads import Threads
from julei._messages.progress import Advance
from julei.distances._data import MetricData
from julei.distances._numbered import MatrixData, SparseData
from julei.distances.kernels._dispatch import correct
from julei.distances.kernels._euclidean import Euclidean
from julei.hierarchy.linkages._centroid_index import redraw
from julei.hierarchy.linkages._centroids import Centroids, find_first_neighbors
from julei.hierarchy.linkages._geometry import (
    MIN_WIDE_FEATURES,
    bound_of,
    encode_rows,
    has_bound,
    is_euclidean,
    no_centers,
)
from julei.hierarchy.linkages._greedy import Clusters, merge_some
from julei.hierarchy.linkages._lance_williams import LinkageMatrix
from julei.hierarchy.linkages._members import Bound, Members
from julei.hierarchy.linkages._merge_queue import CENTROID, COMPLETE, GONE, METHODS, NOBODY, WARD, MergeQueue
from julei.hierarchy.linkages._strategy import LinkStrategy
from julei.hierarchy.linkages._sweep import ClusterRows, link_all
from julei.neighbors._repeats import first_copies

_MAX_TABLED = 1000  # clusters, in few columns. Their matrix, or the lines that come before it, take 8 MB
_SPARE_LINES = 4  # however long they are
_LISTED = 6  # neighbours of a cluster, where a search costs about as much for these as for one
_MAX_ROWS = GONE // 2


class Merges(NamedTuple):
    """In the order of merging."""

    pairs: Array  # any one row of each of the two clusters
    heights: Floats


class _MergedGroups(NamedTuple):
    """Clusters, as runs of distinct rows."""

    rows: Array
    weights: Floats  # of each row within its cluster
    edges: Array
    sizes: Floats  # of each cluster, with the copies of its rows

    @classmethod
    def apart(cls, rows: Array, sizes: Floats) -> "_MergedGroups":
        return cls(rows, np.ones(len(rows)), np.arange(len(rows) + 1), sizes)


def agglomerate(data: MetricData, method: str, threads: Threads, advance: Advance) -> Merges:
    """Merge the two closest clusters until one is left. `advance` hears of each merge."""
    code, threads = METHODS.index(method), data.threads(threads)
    _check(data, code)
    firsts = first_copies(data, threads)
    copies = np.flatnonzero(firsts != np.arange(len(data)))
    stages = [Merges(np.stack([firsts[copies], copies], axis=1), np.zeros(len(copies)))]
    advance(len(copies))
    counts = np.bincount(firsts)
    rows = np.flatnonzero(counts)
    sizes, job = counts[rows].astype(np.float64), _Job(data, code, threads, advance)
    del firsts, counts

    if code >= WARD and data.fits_boxes:
        stages.append(job.by_centers(rows, sizes))
    elif len(rows) <= job.n_tabled or isinstance(data, MatrixData):
        # Backwards, the part below the diagonal is read along the lines of a condensed matrix.
        stages.append(job.by_table(_MergedGroups.apart(rows[::-1], sizes[::-1].copy())))
    else:
        merges, groups = job.by_members(rows, sizes)
        stages += [merges, job.by_table(groups)]
    pairs, heights = (np.concatenate(parts) for parts in zip(*stages, strict=True))
    if code == COMPLETE:
        heights = correct(data.distance_kernel, heights)
    return Merges(pairs, np.maximum.accumulate(heights) if code < CENTROID else heights)  # despite rounding


def _check(data: MetricData, method: int) -> None:
    name, n_rows = METHODS[method].capitalize(), len(data)
    if n_rows > _MAX_ROWS:
        raise ValueError(f"{name} linkage takes at most {_MAX_ROWS:,} rows; got {n_rows:,}. Use a sample.")
    if method >= WARD and not is_euclidean(data):
        raise ValueError(
            f"{name} linkage measures between the centres of clusters, so it needs Euclidean distances, and the "
            f"metric is {data.metric.name}. Use metric='euclidean', or complete, average or single linkage."
        )
    if method >= WARD and isinstance(data, SparseData) and n_rows > _MAX_TABLED:
        raise ValueError(
            f"{name} linkage takes at most {_MAX_TABLED:,} wide sparse rows, as their centres are dense. "
            "Make the rows dense with toarray(), or use complete, average or single linkage."
        )
    if isinstance(data, MatrixData):
        require_memory(
            8 * n_rows**2, f"{name} linkage of this matrix", "Pass the rows and their metric instead."
        )


@dataclass(frozen=True)
class _Job:
    """The three ways to hold clusters. Complete linkage's heights are left as reduced distances."""

    data: MetricData
    method: int
    threads: Threads
    advance: Advance

    def by_centers(self, rows: Array, sizes: Floats) -> Merges:
        centers, order, unit = encode_rows(self.data, self.method, rows, sizes, self.threads)
        rows, queue = rows[order], MergeQueue.of(sizes[order], self._n_neighbors)
        find_first_neighbors(centers, queue, self.threads)
        queue.order_heap()
        while queue.n_clusters > 1:
            self._merge(centers, queue, queue.n_clusters // 2 if queue.n_clusters > 500 else 1)
            centers = self._redrawn(centers, queue)
        return Merges(rows[queue.pairs], np.sqrt(queue.heights) * unit)

    def by_members(self, rows: Array, sizes: Floats) -> tuple[Merges, _MergedGroups]:
        """Merge until a table can take over."""
        data, threads = self.data, self.threads
        if has_bound(data):
            centers, order, unit = encode_rows(data, self.method, rows, sizes, threads)
            rows, sizes, bound = rows[order], sizes[order], bound_of(data, self.method, unit)
        else:
            centers, bound = no_centers(self.method, threads), Bound(0.0, False, 0.0)
        queue, n = MergeQueue.of(sizes, self._n_neighbors), len(rows)
        if isinstance(data.distance_kernel, Euclidean):  # so the nearest centre is the nearest row
            find_first_neighbors(centers, queue, threads)
            if self.method != COMPLETE:
                found = queue.neighbors != NOBODY
                queue.distances[found] = correct(data.distance_kernel, queue.distances[found])
            queue.order_heap()
        n_lines = _SPARE_LINES + _MAX_TABLED**2 // n
        members = Members.of(self._measured(rows, np.ones(n)), centers, bound, n_lines)
        survey = (
            LinkStrategy(threads, n)
            if isinstance(data.distance_kernel, Euclidean) and self._n_neighbors > 1
            else None
        )
        while queue.n_clusters > self.n_tabled:
            members = self._merge_members(members, queue, max(queue.n_clusters // 2, self.n_tabled), survey)
            if bound.unit and queue.n_clusters > self.n_tabled:
                members = members._replace(centers=self._redrawn(members.centers, queue))

        heads, done = members.lists.heads, slice(n - queue.n_clusters)
        order = np.lexsort((heads, queue.sizes[heads]))  # the larger cluster of a pair is swept faster
        edges = np.flatnonzero(np.diff(heads[order], prepend=-1, append=-1))
        groups = _MergedGroups(
            rows[order], members.rows.weights[order], edges, queue.sizes[heads[order[edges[:-1]]]]
        )
        return Merges(rows[queue.pairs[done]], queue.heights[done]), groups

    def by_table(self, groups: _MergedGroups) -> Merges:
        distances = link_all(self._measured(groups.rows, groups.weights), groups.edges, self.threads)
        if self.method >= WARD:
            exponent = math.frexp(distances.max())[1] - 450
            for row, line in enumerate(distances):
                line[:row] = np.ldexp(line[:row], -exponent) ** 2
        queue = MergeQueue.of(groups.sizes, _LISTED)
        self._merge(LinkageMatrix.of(self.method, distances), queue, 1)
        heights = np.ldexp(np.sqrt(queue.heights), exponent) if self.method >= WARD else queue.heights
        return Merges(groups.rows[groups.edges[queue.pairs]], heights)

    @property
    def n_tabled(self) -> int:
        """In many columns the last searches are the dearest, and the table takes the memory that graphs had."""
        is_wide = (
            isinstance(self.data.distance_kernel, Euclidean) and self.data.n_coordinates >= MIN_WIDE_FEATURES
        )
        return 3 * _MAX_TABLED // 2 if is_wide else _MAX_TABLED

    @property
    def _n_neighbors(self) -> int:
        return 1 if has_bound(self.data) and self.data.n_coordinates <= 4 else _LISTED

    def _measured(self, rows: Array, weights: Floats) -> ClusterRows:
        packed = self.data.packed(self.threads, rows)
        return ClusterRows(
            self.data.distance_kernel, packed, weights, self.method == COMPLETE, float(self.data.pair_work)
        )

    def _redrawn(self, centers: Centroids, queue: MergeQueue) -> Centroids:
        return centers._replace(tree=redraw(centers.tree, self.threads)) if queue.n_clusters > 1 else centers

    def _merge(self, clusters: Clusters, queue: MergeQueue, n_left: int) -> None:
        while (before := queue.n_clusters) > n_left:
            merge_some(clusters, queue, n_left)
            self.advance(before - queue.n_clusters)

    def _merge_members(
        self, members: Members, queue: MergeQueue, n_left: int, survey: LinkStrategy | None
    ) -> Members:
        while (before := queue.n_clusters) > n_left:
            work, swept = merge_some(members, queue, n_left), members.finish_sweep(self.threads)
            if survey is not None and queue.n_clusters > self.n_tabled:
                members = members._replace(graph=survey.update(members, queue, work, swept))
            self.advance(before - queue.n_clusters)
        return members
