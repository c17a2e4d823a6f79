"""Scaled and weighted rows, and what a fit asks of them before it has centres."""

from typing import NamedTuple, Protocol

import numpy as np

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.dataset import Dataset, Implementations, MemoryDataset
from julei._backends.threads import Threads
from julei._compile.jit import kernel
from julei._messages.progress import Advance
from julei.kmeans._partition import Partition, Partitioning
from julei.kmeans._scaling import RowScaling, embed
from julei.kmeans._seeding import greedy_kmeans_plus_plus
from julei.kmeans._sums import add_by_cluster, fill_means


class PointSet(Protocol):
    """What k-means asks of a backend."""

    @property
    def scaling(self) -> RowScaling: ...
    def partition(self) -> Partitioning: ...
    def random_rows(self, k: int, random: np.random.RandomState) -> Floats: ...
    def spread_rows(self, k: int, random: np.random.RandomState, advance: Advance) -> Floats: ...


class Points(NamedTuple):
    """The `PointSet` of rows in this process."""

    scaling: RowScaling
    weights: Floats
    threads: Threads
    pools_seeds: bool = False  # Seeding draws candidates for several steps at once, however few the rows.

    def partition(self) -> Partition:
        return Partition(self.scaling.rows, self.weights, self.threads)

    def sample(self, size: int, random: np.random.RandomState, rates: Floats | None = None) -> "Points":
        """Draw rows with replacement, in proportion to `rates`, or else to their weights.

        The sample's weights make its error an unbiased estimate of the whole.
        """
        rates = self.weights if rates is None else rates
        drawn, step = draw_evenly(rates, size, random), rates.sum() / size
        firsts = np.flatnonzero(np.diff(drawn, prepend=-1))
        indices, counts = drawn[firsts], np.diff(firsts, append=size)
        scaling = self.scaling._replace(rows=self.scaling.rows.subset(indices, self.threads))
        return Points(scaling, counts * (self.weights[indices] / rates[indices] * step), self.threads)

    def random_rows(self, k: int, random: np.random.RandomState) -> Floats:
        """Draw k different rows, by weight."""
        shares = self.weights / self.weights.sum()
        return self.scaling.rows.take(random.choice(len(shares), k, replace=False, p=shares))

    def spread_rows(self, k: int, random: np.random.RandomState, advance: Advance) -> Floats:
        rows, weights = self.scaling.rows, self.weights
        return greedy_kmeans_plus_plus(rows, weights, k, random, self.threads, advance, self.pools_seeds)


def merge_copies(points: PointSet, k: int) -> tuple[PointSet, Array | None]:
    """Return the points with equal rows merged and each row's index in them, or as they are if that doesn't pay."""
    if not isinstance(points, Points) or (copies := points.scaling.rows.copies(points.threads)) is None:
        return points, None
    weights = np.zeros(len(copies.firsts))
    add_by_cluster(np.ones(len(copies.numbers)), points.weights, copies.numbers, weights)
    if np.count_nonzero(weights) < k:  # A random start draws k rows.
        return points, None
    scaling = points.scaling._replace(rows=points.scaling.rows.subset(copies.firsts, points.threads))
    return Points(scaling, weights, points.threads), copies.numbers


def draw_evenly(rates: Floats, size: int, random: np.random.RandomState) -> Array:
    """Draw one index, by the rates, from each of `size` stretches that have equal sums of them. The indices ascend."""
    # However the sum was rounded, the running one reaches this total.
    whole, drawn = rates.sum() * (1 - len(rates) * 2.0**-52), np.empty(size, np.intp)
    _find_sums(
        frozen(rates), (np.arange(1, size + 1) - random.random_sample(size)) / max(size, 1) * whole, drawn
    )
    return drawn


@kernel
def _find_sums(rates: Floats, targets: Floats, indices: Array) -> None:
    """Find the first index at which the running sum of the rates reaches each of some ascending targets."""
    index, running = 0, rates[0]
    for position in range(len(targets)):
        while running < targets[position] and index + 1 < len(rates):
            index += 1
            running += rates[np.uint64(index)]
        indices[position] = index


def absolute_tolerance(tol: float, points: PointSet, n_features: int) -> float:
    """Return `tol` times the mean of the columns' weighted variances."""
    if not tol:
        return 0
    partition = points.partition().assign(points.scaling.rows.take(np.zeros(1, int)))
    sums, mean = partition.sums(), np.empty((1, points.scaling.rows.shape[1]))
    fill_means(sums, mean)
    return float(tol * partition.assign(mean).errors()[0] / sums.weights[0] / n_features)


def _in_memory(data: MemoryDataset, metric: str, centers: Floats | None, threads: Threads) -> Points:
    return Points(embed(data.checked, metric, centers), data.weights, threads)


_POINTS = Implementations[PointSet](threads=_in_memory, dask="julei.kmeans._dask:DaskPoints")


def points_of(data: Dataset, metric: str, centers: Floats | None, threads: Threads) -> PointSet:
    """Return a dataset's rows, on one scale with any centres that they will be compared with."""
    return _POINTS[data.backend](data, metric, centers, threads)
