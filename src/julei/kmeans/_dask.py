"""k-means on Dask: a `Partition` for each block, the sum of their statistics, and starts drawn in a few passes.

A row's label depends on the centres alone, so the client holds nothing else. A block's partition, with its
bounds and running sums, is cached for the next iteration; if it has gone, a new one gives the same answer.
"""

from collections.abc import Callable
from functools import cached_property, partial
from operator import add, attrgetter, methodcaller
from typing import Any, NamedTuple, Self

import numpy as np

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.checks import Checked
from julei._backends.dask_dataset import DaskDataset
from julei._backends.dask_graphs import Keyed
from julei._backends.dataset import Chunk, Combine, Result, Task
from julei._backends.threads import Threads
from julei._messages.progress import Advance
from julei.kmeans._dense import DenseRows
from julei.kmeans._partition import Partition
from julei.kmeans._rows import RowMatrix, row_work
from julei.kmeans._scaling import embed
from julei.kmeans._seeding import greedy_kmeans_plus_plus
from julei.kmeans._sums import Sums
from julei.kmeans.searches._box_search import MAX_BOXED_FEATURES
from julei.kmeans.searches._groups import row_bytes

_ROW_BYTES = 36  # that a partition holds, besides what the searches of narrow and of wide rows hold

_N_PASSES, _OVERSAMPLING = 4, 2  # k-means|| draws so many times, and so many rows for each cluster.


class BlockScaling(NamedTuple):
    """Scales every block in the same way."""

    metric: str
    magnitude: float

    def rows(self, chunk: Chunk) -> RowMatrix:
        return embed(Checked(chunk.X, self.magnitude), self.metric, None).rows


class BlockPartition(Partition):
    """The partition of one block. It can miss iterations, and holds no rows between them."""

    def __init__(self, rows: RowMatrix, weights: Floats, start: int = 0) -> None:
        super().__init__(rows, weights, Threads(1))
        self.start, self._ids = start, np.empty(0, int)

    def resume(self, rows: RowMatrix, centers: Floats, ids: Array) -> None:
        """Catch up with the present centres. Their `ids` ascend, and tell which of them this block has seen."""
        self.rows, stays = rows, np.isin(self._ids, ids)
        if not stays.any():
            self._centers = self._centers[:0]
        elif not stays.all():
            self.sums()
            self.keep(stays)
        if not stays.all() or not np.array_equal(centers, self._centers):
            self.assign(centers)
        self._ids = ids

    def _prepare_rows(self) -> None:
        """Do nothing, since the rows are new at each visit."""

    def rest(self) -> None:
        del self.rows

    def totals(self, wants_errors: bool) -> "_BlockTotals":
        sums = Sums(*map(np.copy, self.sums()))  # the partition's own will change
        return _BlockTotals(sums, self.errors() if wants_errors else None)

    def outliers(self, count: int) -> Floats:
        """Return, in the rows' order, `count` of each cluster's farthest distinct rows."""
        errors, present, chosen = self.row_errors(), np.flatnonzero(self.weights), []
        ranked = present[np.lexsort((-errors[present], self.labels[present]))]
        for members in np.split(ranked, 1 + np.flatnonzero(np.diff(self.labels[ranked]))):
            for _ in range(count):
                if len(members):
                    chosen.append(members[0])
                    twins = self._equal_to_first(members[errors[members] == errors[members[0]]])
                    members = members[~np.isin(members, twins)]
        return self.rows.take(np.sort(np.array(chosen, np.intp)))

    def sums_after(self, moved: Floats, sources: Array, targets: Array) -> Sums:
        """Return the sums as they would be with all copies of some rows in other clusters."""
        labels, sums = self.labels.copy(), Sums.zeros(*self._centers.shape)
        for row, source, target in zip(moved, sources, targets, strict=True):
            members = np.flatnonzero(labels == source)
            labels[members[(self.rows.take(members) == row).all(axis=1)]] = target
        self.rows.transfer(0, len(labels), self.weights, np.full_like(labels, -1), labels, sums)
        return sums


BlockTask = Callable[[BlockPartition], Result]


class _BlockTotals(NamedTuple):
    sums: Sums
    errors: Floats | None

    def plus(self, other: "_BlockTotals") -> "_BlockTotals":
        errors = None if self.errors is None or other.errors is None else self.errors + other.errors
        return _BlockTotals(self.sums.plus(other.sums), errors)


class DaskPartition:
    """Implements `Partitioning`. Nothing is computed until a statistic is asked for."""

    def __init__(self, data: DaskDataset, scaling: BlockScaling) -> None:
        self._data, self._block_scaling = data, scaling
        self._centers: Floats = np.empty((0, 0))
        self._ids, self._n_ids = np.empty(0, int), 0
        self._totals: _BlockTotals | None = None

    @property
    def labels(self) -> Any:
        return self._data.map(self._visitor(attrgetter("labels")))

    def assign(self, centers: Floats) -> Self:
        old = self._ids if len(self._ids) <= len(centers) else self._ids[:0]
        self._ids = np.concatenate([old, self._n_ids + np.arange(len(centers) - len(old))])
        self._n_ids += len(centers) - len(old)
        self._centers, self._totals = centers, None
        return self

    def sums(self) -> Sums:
        if self._totals is None:  # where rows must be read, their errors cost little now, and may save a pass
            self._totals = self.sum(methodcaller("totals", self._caches is None), _BlockTotals.plus)
        return self._totals.sums

    def errors(self) -> Floats:
        while self._totals is None or self._totals.errors is None:
            self._totals = self.sum(methodcaller("totals", True), _BlockTotals.plus)
        return self._totals.errors

    def utilities(self) -> Floats:
        return self.sum(BlockPartition.utilities, add)

    def refill(self, empty: Array) -> int:
        """Refill from each cluster's farthest rows, one more than it could give up, as from the whole table."""
        count, centers = len(empty) + 1, self._centers
        rows = self.sum(methodcaller("outliers", count), partial(_merge_outliers, centers, count))
        few = _partition_of(rows, centers)
        sources = few.labels.copy()
        n_filled = few.refill(empty)
        moved = few.labels != sources
        task = methodcaller("sums_after", rows[moved], sources[moved], few.labels[moved])
        self._totals = _BlockTotals(self.sum(task, Sums.plus), None)
        return n_filled

    def keep(self, stays: Array) -> None:
        """Drop centres. The cached sums still hold if the dropped clusters are empty."""
        self._centers, self._ids, totals = self._centers[stays], self._ids[stays], self._totals
        self._totals = None
        if totals and not totals.sums.counts[~stays].any():
            self._totals = _BlockTotals(totals.sums.take(stays), None)

    def search_work(self) -> float:
        return self._data.n_rows * row_work(self._centers.shape[1], len(self._centers))

    def sum(self, task: BlockTask[Result], plus: Combine[Result]) -> Result:
        """Return the sum of a task's results on the blocks' partitions."""
        return self._data.reduce(self._visitor(task), plus, self._caches)

    @cached_property
    def _caches(self) -> Keyed | None:
        k, n_features = self._centers.shape
        searching = 4 * (n_features + 2) if n_features <= MAX_BOXED_FEATURES else row_bytes(k, n_features)
        return self._data.caches(_ROW_BYTES + searching)

    def _visitor(self, task: BlockTask[Result]) -> Task[Result]:
        return partial(_visit, task, self._block_scaling, self._centers, self._ids)


def _visit(
    task: BlockTask[Result], scaling: BlockScaling, centers: Floats, ids: Array, chunk: Chunk
) -> Result:
    rows, cache = scaling.rows(chunk), chunk.beside
    partition = (cache and cache.take()) or BlockPartition(rows, chunk.weights, chunk.start)
    partition.resume(rows, centers, ids)
    result = task(partition)
    if cache:
        partition.rest()
        cache.put(partition)
    return result


def _partition_of(rows: Floats, centers: Floats) -> BlockPartition:
    return BlockPartition(DenseRows(frozen(rows)), np.ones(len(rows))).assign(centers.copy())


def _merge_outliers(centers: Floats, count: int, first: Floats, second: Floats) -> Floats:
    rows = np.concatenate([first, second])
    return _partition_of(rows, centers).outliers(count) if len(rows) else rows


class DaskPoints:
    """Implements `PointSet`. Its `scaling` suits all rows, but holds only the first."""

    def __init__(self, data: DaskDataset, metric: str, centers: Floats | None, threads: Threads) -> None:
        self.scaling, self._data, self._threads = embed(data.checked, metric, centers), data, threads
        magnitude = max(data.checked.magnitude, 0 if centers is None else np.abs(centers).max())
        self._block_scaling = BlockScaling(metric, magnitude)

    def partition(self) -> DaskPartition:
        return DaskPartition(self._data, self._block_scaling)

    def random_rows(self, k: int, random: np.random.RandomState) -> Floats:
        """Draw k different rows, by weight."""
        lottery = _Lottery(k, random.randint(2**31 - 1))
        return self._data.reduce(partial(lottery.by_weight, self._block_scaling), lottery.merge).rows

    def spread_rows(self, k: int, random: np.random.RandomState, advance: Advance) -> Floats:
        """Choose k rows by the k-means|| of Bahmani and others (2012).

        Each pass draws many candidates at once, by weight × squared distance from those so far. Greedy
        k-means++ then chooses among them, each standing for the rows nearest to it.
        """
        partition, candidates = self.partition(), self.random_rows(_OVERSAMPLING * k, random)
        for _ in range(_N_PASSES):
            partition.assign(candidates)
            lottery = _Lottery(_OVERSAMPLING * k, random.randint(2**31 - 1))
            candidates = np.concatenate([candidates, partition.sum(lottery.by_error, lottery.merge).rows])
        rows, weights = DenseRows(frozen(candidates)), partition.assign(candidates).sums().weights.copy()
        return greedy_kmeans_plus_plus(rows, weights, k, random, self._threads, advance)


class _Drawn(NamedTuple):
    times: Floats
    rows: Floats


class _Lottery(NamedTuple):
    """A draw without replacement that needs no total (Efraimidis and Spirakis, 2006).

    Each row waits for an exponential time, at its rate, and the earliest win. Row i takes the i-th number of one
    random stream, so the draw doesn't depend on the blocks.
    """

    size: int
    seed: int

    def by_weight(self, scaling: BlockScaling, chunk: Chunk) -> _Drawn:
        return self._draw(scaling.rows(chunk), chunk.start, chunk.weights)

    def by_error(self, partition: BlockPartition) -> _Drawn:
        return self._draw(partition.rows, partition.start, partition.weights * partition.row_errors())

    def merge(self, first: _Drawn, second: _Drawn) -> _Drawn:
        times, rows = map(np.concatenate, zip(first, second, strict=True))
        earliest = np.argsort(times, kind="stable")[: self.size]
        return _Drawn(times[earliest], rows[earliest])

    def _draw(self, rows: RowMatrix, start: int, rates: Floats) -> _Drawn:
        """Return the logarithms of a block's earliest times, which can't overflow, and their rows."""
        shares = np.random.Generator(np.random.PCG64(self.seed).advance(start)).random(len(rates))
        present = np.flatnonzero(rates)
        with np.errstate(divide="ignore"):
            times = np.log(-np.log(shares[present])) - np.log(rates[present])
        earliest = times.argpartition(min(self.size, len(times) - 1))[: self.size]
        earliest = earliest[times[earliest].argsort()]
        return _Drawn(times[earliest], rows.take(present[earliest]))
