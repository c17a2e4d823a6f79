"""The assignment of rows to centres, which is all that the drivers know of the rows.

A partition owns everything that has one entry for each row. The drivers send it centres and get back statistics with
one entry for each cluster, which add up over disjoint rows. `Partition` maps its kernels over blocks on threads, and
a `DaskPartition` has one `Partition` for each of Dask's blocks.
"""

import math
from functools import reduce
from typing import Any, Protocol, Self

import numpy as np

from julei._backends.arrays import Array, Floats, round_up
from julei._backends.threads import Block, Threads, split
from julei._simd.host import LANES
from julei.kmeans._rows import RowMatrix, row_work
from julei.kmeans._sums import Sums, add_by_cluster, has_collapsed
from julei.kmeans.searches._bounds import loosen, measure_motion, new_bounds, relist
from julei.kmeans.searches._box_search import BoxSearch
from julei.kmeans.searches._groups import GroupSearch

# A search of fewer cycles than these doesn't repay setting up its bounds, or its filter.
_MIN_PRUNED_WORK, _MIN_FILTERED_WORK = 120_000, 20_000
_MIN_BOXED_ROW_WORK = 35  # cycles; one search of fewer doesn't repay sorting the rows
_MAX_SUM_BLOCKS = 64
_SUM_BLOCK_MULTIPLE = 64  # a multiple of LANES on every host


class Partitioning(Protocol):
    """What the drivers ask of a partition, wherever its rows are."""

    @property
    def labels(self) -> Any: ...
    def assign(self, centers: Floats) -> Self: ...
    def sums(self) -> Sums: ...
    def errors(self) -> Floats: ...
    def utilities(self) -> Floats: ...
    def refill(self, empty: Array) -> int: ...
    def keep(self, stays: Array) -> None: ...
    def search_work(self) -> float: ...


class Partition:
    """Rows, each assigned to its nearest centre."""

    _sums: Sums
    _peaks: Floats

    def __init__(self, rows: RowMatrix, weights: Floats, threads: Threads) -> None:
        n_rows = rows.shape[0]
        self.rows, self.weights, self._threads = rows, weights, threads
        self._centers: Floats = np.empty((0, rows.shape[1]))
        self._bounds, self._is_mover = new_bounds(n_rows), np.empty(0, bool)
        self._threatened, self._open = np.empty((2, round_up(n_rows, LANES)), np.uint32)
        self._assigned: Floats | None = None  # the centres, while the labels are theirs
        self._n_searched = n_rows  # rows that needed a search in the last iteration
        self._box_search: BoxSearch | None = None  # which then takes the place of the bounds
        self._group_search: GroupSearch | None = None  # which takes that of the lower bounds
        self._may_box = True
        self._summed = np.empty(n_rows, np.int32)  # the cluster whose sum holds each row, or -1
        self._forget_sums()

    @property
    def labels(self) -> Array:
        return self._bounds.labels

    @property
    def centers(self) -> Floats:
        return self._centers

    def assign(self, centers: Floats) -> Self:
        """Give each row its nearest centre.

        Centre j is taken to be where the last call's centre j went, and any further centres to be new. The
        array must not change afterwards.
        """
        if centers is self._assigned:
            return self
        previous, self._centers = self._centers, centers
        self._assigned = centers
        if is_first := not 0 < len(previous) <= len(centers):
            self._forget_sums()
        self._prepare_rows()
        if self._may_box and (not is_first or self._row_work() >= _MIN_BOXED_ROW_WORK):
            self._try_boxes()
        if self._box_search and not self._box_search.pays:
            self._box_search, is_first = None, True
        wide = None if self._box_search else self.rows.wide(len(centers))
        if wide is None:
            self._group_search = None
        if self._box_search:
            self._is_mover = np.zeros(len(centers), bool)
            self._settle(self._box_search.run(centers, self._open, self._threads))
        elif wide:
            self._group_search = self._group_search or GroupSearch(self._bounds)
            self._is_mover, previous = np.zeros(len(centers), bool), centers[:0] if is_first else previous
            self._settle(self._group_search.run(wide, previous, centers, self._open, self._threads))
        elif len(centers) == 1:
            self._is_mover, self.labels[:] = np.zeros(1, bool), 0
            self._bounds.upper[:], self._bounds.to_movers[:], self._bounds.to_rest[:] = np.inf, 0, 0
        elif is_first or self.search_work() < _MIN_PRUNED_WORK:
            self._search_all()
        else:
            self._follow(previous)
        return self

    def sums(self) -> Sums:
        """Return each cluster's sum, weight and count."""
        if n_new := len(self._centers) - len(self._peaks):
            new = Sums.zeros(n_new, self.rows.shape[1])
            self._sums = Sums(*map(np.concatenate, zip(self._sums, new, strict=True)))
            self._peaks = np.concatenate([self._peaks, np.zeros((n_new, 2))])
        self._transfer()
        if has_collapsed(self._sums, self._peaks):
            self._forget_sums()
            return self.sums()
        return self._sums

    def row_errors(self) -> Floats:
        """Return each row's squared distance to its centre."""
        return self.rows.errors(self._centers, self.labels, self._threads)

    def errors(self) -> Floats:
        """Return each cluster's weighted sum of squared distances to its centre."""
        return self.by_cluster(self.row_errors())

    def utilities(self) -> Floats:
        """Return about how much the error would grow if each centre's rows went to their second nearest."""
        self._search_all()
        return self.by_cluster(np.square(self._bounds.to_rest, dtype=float) - np.square(self._bounds.upper))

    def refill(self, empty: Array) -> int:
        """Move the rows farthest from their centres into empty clusters, and return how many were filled.

        Equal rows go together, as one row of their total weight would, and no cluster gives up its last.
        """
        present = self.weights > 0
        counts = np.bincount(self.labels[present], minlength=len(self._centers))
        errors = np.where(present, self.row_errors(), -1)
        n_filled = 0
        while n_filled < len(empty) and errors[farthest := errors.argmax()] >= 0:
            donor = self.labels[farthest]
            is_tied = (errors == errors[farthest]) & (self.labels == donor)
            twins = self._equal_to_first(np.flatnonzero(is_tied))
            errors[twins] = -1
            if len(twins) < counts[donor]:
                counts[donor] -= len(twins)
                self.labels[twins] = empty[n_filled]
                self._reopen(twins)
                n_filled += 1
        return n_filled

    def keep(self, stays: Array) -> None:
        """Drop the centres outside a mask and renumber the rest. Their rows wait for the next `assign`."""
        self._transfer()
        numbers = np.where(stays, np.cumsum(stays) - 1, -1).astype(np.int32)
        self._summed = numbers.take(self.labels)
        np.maximum(self._summed, 0, out=self.labels)
        self._reopen(self._summed < 0)
        if self._group_search:
            self._group_search.renumber(numbers)
        self._centers, self._is_mover = self._centers[stays], self._is_mover[stays]
        self._sums, self._peaks = self._sums.take(stays), self._peaks[stays]

    def search_work(self) -> float:
        """Return roughly the cycles that comparing every row with every centre takes."""
        return len(self.labels) * self._row_work()

    def _row_work(self) -> float:
        return row_work(self.rows.row_size, len(self._centers))

    def _prepare_rows(self) -> None:
        self.rows.prepare(len(self._centers), self._threads)

    def _try_boxes(self) -> None:
        if boxed := self.rows.boxed(len(self._centers), self._threads):
            self._box_search, self._may_box = BoxSearch(boxed, self.labels), False

    def _reopen(self, rows: Array) -> None:
        """Force a new search of these rows, since neither lower bound covers the centre that they have left."""
        self._assigned = None
        if self._box_search:
            self._box_search.forget()
            return
        if self._group_search:
            self._group_search.reopen(rows)
        bounds = self._bounds
        bounds.upper[rows], bounds.to_movers[rows], bounds.to_rest[rows] = np.inf, 0, 0

    def _search_all(self) -> None:
        self._is_mover = np.zeros(len(self._centers), bool)
        if self.search_work() < _MIN_FILTERED_WORK:
            self.rows.exact_search(self._centers)(np.arange(len(self.labels), dtype=np.uint32), self._bounds)
            return
        search = self.rows.search(self._centers)

        def search_block(block: Block) -> Array:
            rows = self._open[block.start : block.stop]
            rows[:] = np.arange(block.start, block.stop, dtype=np.uint32)
            return rows[: search(rows, self._bounds)]

        self._n_searched = len(self.labels)
        blocks = self._threads.blocks(len(self.labels), self._row_work(), LANES)
        self._settle(self._threads.map(search_block, blocks))

    def _follow(self, previous: Floats) -> None:
        """Loosen the bounds by the centres' steps, and search only the rows whose bounds then cross."""
        n_rows, bounds = len(self.labels), self._bounds
        motion, self._is_mover = measure_motion(previous, self._centers, self._is_mover, bounds)
        movers = self._is_mover.nonzero()[0]
        search = self.rows.search(self._centers)
        search_movers = self.rows.search(self._centers, movers) if len(movers) else None
        shortcut = self.rows.shortcut(self._centers)

        def search_block(block: Block) -> tuple[int, Array]:
            span = slice(block.start, round_up(block.stop, LANES))
            threatened, rows = self._threatened[span], self._open[span]
            n_threatened, n_open = loosen(bounds, block.start, block.stop, motion, threatened, rows)
            n_searched = n_open
            if shortcut:
                left = [
                    listed[: shortcut(listed, bounds)]
                    for listed in (threatened[:n_threatened], rows[:n_open])
                ]
                n_threatened, n_open = relist(bounds, np.concatenate(left), threatened, rows)
            if n_threatened and search_movers:
                n_taken = search_movers(threatened[:n_threatened], bounds)
                rows[n_open : n_open + n_taken] = threatened[:n_taken]
                n_open += n_taken
            return n_searched, rows[: search(rows[:n_open], bounds)]

        work = 4 + self._row_work() * max(self._n_searched / n_rows, 1 / 8)
        results = self._threads.map(search_block, self._threads.blocks(n_rows, work, LANES))
        self._n_searched = sum(n_open for n_open, _ in results)
        self._settle([undecided for _, undecided in results])

    def _settle(self, undecided: list[Array]) -> None:
        """Label the rows that the filter left undecided, by the float64 definition."""
        rows = np.concatenate(undecided)
        if len(rows):
            search = self.rows.exact_search(self._centers)
            blocks = self._threads.blocks(len(rows), 200 + 4 * self._row_work(), LANES)
            self._threads.map(lambda block: search(rows[block.start : block.stop], self._bounds), blocks)

    def _forget_sums(self) -> None:
        self._summed.fill(-1)
        self._sums = Sums.zeros(len(self._centers), self.rows.shape[1])
        self._peaks = np.zeros((len(self._centers), 2))

    def _transfer(self) -> None:
        """Bring the sums up to date with the labels."""

        def transfer_block(block: Block) -> Sums:
            sums = Sums.zeros(*self._centers.shape) if block.start else self._sums
            self.rows.transfer(block.start, block.stop, self.weights, self._summed, self.labels, sums)
            return sums

        # Every block but the first has sums of its own. Adding those is serial, so blocks grow as the work's root.
        n_rows = len(self.labels)
        step = 1 + n_rows // 1000
        n_moved = step * np.count_nonzero(self._summed[::step] != self.labels[::step])
        work = n_rows + n_moved * (3 * self.rows.row_size + 60)
        count = min(2 * math.isqrt(int(work / (4e5 + 40 * self._sums.high.size))) or 1, _MAX_SUM_BLOCKS)
        blocks = split(n_rows, round_up(-(-n_rows // count), _SUM_BLOCK_MULTIPLE))
        self._sums = reduce(Sums.plus, self._threads.map(transfer_block, blocks))

    def by_cluster(self, values: Floats) -> Floats:
        """Return each cluster's weighted sum of its rows' values."""
        totals = np.zeros(len(self._centers))
        add_by_cluster(values, self.weights, self.labels, totals)
        return totals

    def _equal_to_first(self, indices: Array) -> Array:
        first = self.rows.take(indices[:1])
        batches = (indices[slice(*block)] for block in split(len(indices), 1 + 2**20 // first.size))
        return np.concatenate([listed[(self.rows.take(listed) == first).all(axis=1)] for listed in batches])
