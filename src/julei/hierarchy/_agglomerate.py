"""Complete, average, weighted, Ward, centroid and median linkage, in linear memory."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats
from julei._engine.budget import require_memory
from julei._engine.progress import Advance
from julei._engine.threads import Threads
from julei._neighbors._repeats import first_copies
from julei.distances._euclidean import Euclidean
from julei.distances._norms import correct
from julei.distances._numbered import MatrixSpace, SparseSpace
from julei.distances._space import Space
from julei.hierarchy._atlas import redraw
from julei.hierarchy._centers import Centers, find_first_neighbors
from julei.hierarchy._forest import CENTROID, COMPLETE, GONE, METHODS, NOBODY, WARD, Forest
from julei.hierarchy._geometry import (
    LEAST_WIDE_FEATURES,
    bound_of,
    has_bound,
    is_euclidean,
    no_centers,
    place_rows,
)
from julei.hierarchy._greedy import Clusters, merge_some
from julei.hierarchy._members import Bound, Members
from julei.hierarchy._survey import Survey
from julei.hierarchy._sweep import Rows, link_all
from julei.hierarchy._table import Table

_MOST_TABLED = 1000  # clusters, in few columns. Their matrix, or the lines that come before it, take 8 MB
_SPARE_LINES = 4  # however long they are
_LISTED = 6  # neighbours of a cluster, where a search costs about as much for these as for one
_MOST_ROWS = GONE // 2


class Merges(NamedTuple):
    """In the order of merging."""

    pairs: Array  # any one row of each of the two clusters
    heights: Floats


class _Groups(NamedTuple):
    """Clusters, as runs of distinct rows."""

    rows: Array
    weights: Floats  # of each row within its cluster
    edges: Array
    sizes: Floats  # of each cluster, with the copies of its rows

    @classmethod
    def apart(cls, rows: Array, sizes: Floats) -> "_Groups":
        return cls(rows, np.ones(len(rows)), np.arange(len(rows) + 1), sizes)


def agglomerate(space: Space, method: str, threads: Threads, advance: Advance) -> Merges:
    """Merge the two closest clusters until one is left. `advance` hears of each merge."""
    code, threads = METHODS.index(method), space.threads(threads)
    _check(space, code)
    firsts = first_copies(space, threads)
    copies = np.flatnonzero(firsts != np.arange(len(space)))
    stages = [Merges(np.stack([firsts[copies], copies], axis=1), np.zeros(len(copies)))]
    advance(len(copies))
    counts = np.bincount(firsts)
    rows = np.flatnonzero(counts)
    sizes, job = counts[rows].astype(np.float64), _Job(space, code, threads, advance)
    del firsts, counts

    if code >= WARD and space.fits_boxes:
        stages.append(job.by_centers(rows, sizes))
    elif len(rows) <= job.n_tabled or isinstance(space, MatrixSpace):
        # Backwards, the part below the diagonal is read along the lines of a condensed matrix.
        stages.append(job.by_table(_Groups.apart(rows[::-1], sizes[::-1].copy())))
    else:
        merges, groups = job.by_members(rows, sizes)
        stages += [merges, job.by_table(groups)]
    pairs, heights = (np.concatenate(parts) for parts in zip(*stages, strict=True))
    if code == COMPLETE:
        heights = correct(space.norm, heights)
    return Merges(pairs, np.maximum.accumulate(heights) if code < CENTROID else heights)  # despite rounding


def _check(space: Space, method: int) -> None:
    name, n_rows = METHODS[method].capitalize(), len(space)
    if n_rows > _MOST_ROWS:
        raise ValueError(f"{name} linkage takes at most {_MOST_ROWS:,} rows; got {n_rows:,}. Use a sample.")
    if method >= WARD and not is_euclidean(space):
        raise ValueError(
            f"{name} linkage measures between the centres of clusters, so it needs Euclidean distances, and the "
            f"metric is {space.metric.name}. Use metric='euclidean', or complete, average or single linkage."
        )
    if method >= WARD and isinstance(space, SparseSpace) and n_rows > _MOST_TABLED:
        raise ValueError(
            f"{name} linkage takes at most {_MOST_TABLED:,} wide sparse rows, as their centres are dense. "
            "Make the rows dense with toarray(), or use complete, average or single linkage."
        )
    if isinstance(space, MatrixSpace):
        require_memory(
            8 * n_rows**2, f"{name} linkage of this matrix", "Pass the rows and their metric instead."
        )


@dataclass(frozen=True)
class _Job:
    """The three ways to hold clusters. Complete linkage's heights are left as reduced distances."""

    space: Space
    method: int
    threads: Threads
    advance: Advance

    def by_centers(self, rows: Array, sizes: Floats) -> Merges:
        centers, order, unit = place_rows(self.space, self.method, rows, sizes, self.threads)
        rows, forest = rows[order], Forest.of(sizes[order], self._n_neighbors)
        find_first_neighbors(centers, forest, self.threads)
        forest.order_heap()
        while forest.n_clusters > 1:
            self._merge(centers, forest, forest.n_clusters // 2 if forest.n_clusters > 500 else 1)
            centers = self._redrawn(centers, forest)
        return Merges(rows[forest.pairs], np.sqrt(forest.heights) * unit)

    def by_members(self, rows: Array, sizes: Floats) -> tuple[Merges, _Groups]:
        """Merge until a table can take over."""
        space, threads = self.space, self.threads
        if has_bound(space):
            centers, order, unit = place_rows(space, self.method, rows, sizes, threads)
            rows, sizes, bound = rows[order], sizes[order], bound_of(space, self.method, unit)
        else:
            centers, bound = no_centers(self.method, threads), Bound(0.0, False, 0.0)
        forest, n = Forest.of(sizes, self._n_neighbors), len(rows)
        if isinstance(space.norm, Euclidean):  # so the nearest centre is the nearest row
            find_first_neighbors(centers, forest, threads)
            if self.method != COMPLETE:
                found = forest.neighbors != NOBODY
                forest.distances[found] = correct(space.norm, forest.distances[found])
            forest.order_heap()
        n_lines = _SPARE_LINES + _MOST_TABLED**2 // n
        members = Members.of(self._measured(rows, np.ones(n)), centers, bound, n_lines)
        survey = Survey(threads, n) if isinstance(space.norm, Euclidean) and self._n_neighbors > 1 else None
        while forest.n_clusters > self.n_tabled:
            members = self._merge_members(members, forest, max(forest.n_clusters // 2, self.n_tabled), survey)
            if bound.unit and forest.n_clusters > self.n_tabled:
                members = members._replace(centers=self._redrawn(members.centers, forest))

        heads, done = members.lists.heads, slice(n - forest.n_clusters)
        order = np.lexsort((heads, forest.sizes[heads]))  # the larger cluster of a pair is swept faster
        edges = np.flatnonzero(np.diff(heads[order], prepend=-1, append=-1))
        groups = _Groups(
            rows[order], members.rows.weights[order], edges, forest.sizes[heads[order[edges[:-1]]]]
        )
        return Merges(rows[forest.pairs[done]], forest.heights[done]), groups

    def by_table(self, groups: _Groups) -> Merges:
        distances = link_all(self._measured(groups.rows, groups.weights), groups.edges, self.threads)
        if self.method >= WARD:
            exponent = math.frexp(distances.max())[1] - 450
            for row, line in enumerate(distances):
                line[:row] = np.ldexp(line[:row], -exponent) ** 2
        forest = Forest.of(groups.sizes, _LISTED)
        self._merge(Table.of(self.method, distances), forest, 1)
        heights = np.ldexp(np.sqrt(forest.heights), exponent) if self.method >= WARD else forest.heights
        return Merges(groups.rows[groups.edges[forest.pairs]], heights)

    @property
    def n_tabled(self) -> int:
        """In many columns the last searches are the dearest, and the table takes the memory that graphs had."""
        is_wide = isinstance(self.space.norm, Euclidean) and self.space.n_coordinates >= LEAST_WIDE_FEATURES
        return 3 * _MOST_TABLED // 2 if is_wide else _MOST_TABLED

    @property
    def _n_neighbors(self) -> int:
        return 1 if has_bound(self.space) and self.space.n_coordinates <= 4 else _LISTED

    def _measured(self, rows: Array, weights: Floats) -> Rows:
        stack = self.space.stack(self.threads, rows)
        return Rows(self.space.norm, stack, weights, self.method == COMPLETE, float(self.space.pair_work))

    def _redrawn(self, centers: Centers, forest: Forest) -> Centers:
        return (
            centers._replace(atlas=redraw(centers.atlas, self.threads)) if forest.n_clusters > 1 else centers
        )

    def _merge(self, clusters: Clusters, forest: Forest, n_left: int) -> None:
        while (before := forest.n_clusters) > n_left:
            merge_some(clusters, forest, n_left)
            self.advance(before - forest.n_clusters)

    def _merge_members(self, members: Members, forest: Forest, n_left: int, survey: Survey | None) -> Members:
        while (before := forest.n_clusters) > n_left:
            work, swept = merge_some(members, forest, n_left), members.finish_sweep(self.threads)
            if survey is not None and forest.n_clusters > self.n_tabled:
                members = members._replace(graph=survey.update(members, forest, work, swept))
            self.advance(before - forest.n_clusters)
        return members
