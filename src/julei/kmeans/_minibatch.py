"""Mini-batch k-means (Sculley, 2010): each centre is the running mean of all rows that it has been given."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from julei._backends.arrays import Floats
from julei._backends.fitting import is_lower
from julei._backends.threads import Block, Threads
from julei._messages.progress import Advance
from julei.kmeans._lloyd import fill_or_drop_empty
from julei.kmeans._partition import Partition
from julei.kmeans._points import Points
from julei.kmeans._sums import Sums, fill_means

_MAX_MEAN_COPIES = 100  # Heavier rows are drawn by their weights, but don't make a pass any longer.
_REASSIGN_INTERVAL = 10  # rows for each cluster, between two looks for starved centres


class _BatchThreads(Threads):
    """Gives each thread one block of a short task. A batch is over too soon to repay more calls."""

    def blocks(self, n_rows: int, row_work: float, multiple: int = 1) -> list[Block]:
        return Threads(self.count).even_blocks(n_rows, row_work, multiple)


class Urn:
    """Weighted rows to draw from, with replacement. A row of weight 3 is drawn exactly as three copies would be."""

    def __init__(self, points: Points, weight_exponent: int) -> None:
        cumulative, n_present = np.cumsum(points.weights), np.count_nonzero(points.weights)
        with np.errstate(over="ignore"):
            total = np.ldexp(cumulative[-1], weight_exponent)
        self.n_copies = round(float(np.clip(total, n_present, _MAX_MEAN_COPIES * n_present)))
        self._scaling, self._threads = points.scaling, _BatchThreads(points.threads.count)
        self._shares, self._is_even = cumulative / cumulative[-1], np.ptp(points.weights) == 0

    def at(self, shares: Floats) -> Points:
        """Return the rows at some shares of the total weight, which are in [0, 1). Each then weighs 1."""
        if self._is_even:  # which spares a search that mostly misses the cache
            indices = (shares * len(self._shares)).astype(np.intp)
        else:
            indices = self._shares.searchsorted(shares, side="right")
        scaling = self._scaling._replace(rows=self._scaling.rows.subset(indices, self._threads))
        return Points(scaling, np.ones(len(shares)), self._threads, pools_seeds=True)

    def sample(self, size: int, random: RandomState | None) -> Points:
        """Return `size` random copies, or without a random state the first `size`."""
        copies = np.arange(size) if random is None else random.randint(self.n_copies, size=size)
        return self.at((copies + 0.5) / self.n_copies)


class RunningMeans(NamedTuple):
    """All that one step leaves for the next."""

    centers: Floats
    masses: Floats  # the weight that each centre has been given so far
    n_unchecked: int = 0  # rows since the last look for starved centres


@dataclass(frozen=True)
class MiniBatch:
    """Draw a batch, give its rows to their nearest centres, update those centres' means, and repeat."""

    reassignment_ratio: float
    tolerance: float = 0  # on the sum of the centres' squared steps
    max_no_improvement: int | None = None

    def run(
        self, urn: Urn, centers: Floats, size: int, max_steps: int, random: RandomState, advance: Advance
    ) -> tuple[RunningMeans, int, float]:
        """Return the last state, the number of steps, and the smoothed error of an average row."""
        state = RunningMeans(centers, np.zeros(len(centers)))
        rate, smoothed, lowest, n_stale = min(2 * size / (urn.n_copies + 1), 1), 0.0, np.inf, 0
        for n_steps in range(1, max_steps + 1):
            previous = state.centers
            state, error = self.step(state, urn.at(random.random_sample(size)), 0, random)
            advance(1)
            # The first error is that of the start, and is left out of the average.
            smoothed = error / size if n_steps <= 2 else smoothed * (1 - rate) + error / size * rate
            if n_steps == 1:
                continue
            lowest, n_stale = (smoothed, 0) if is_lower(smoothed, lowest) else (lowest, n_stale + 1)
            if self.max_no_improvement is not None and n_stale >= self.max_no_improvement:
                break
            if self.tolerance and np.square(state.centers - previous).sum() <= self.tolerance:
                break
        return state, n_steps, smoothed

    def step(
        self, state: RunningMeans, batch: Points, weight_exponent: int, random: RandomState
    ) -> tuple[RunningMeans, float]:
        """Return the state after a batch, and the batch's error about the centres before it."""
        partition = batch.partition().assign(state.centers)
        sums, centers = partition.sums(), state.centers.copy()
        masses = state.masses + np.ldexp(sums.weights, weight_exponent)
        hit = np.flatnonzero(sums.counts)
        means = _means(sums.take(hit), centers.shape[1])
        # As a correction of the batch's mean, a centre's first step loses no digits to a far start.
        moved = centers[hit]
        moved -= means
        moved *= (state.masses[hit] / masses[hit])[:, None]
        centers[hit] = np.add(moved, means, out=moved)
        n_unchecked = state.n_unchecked + int(sums.counts.sum())
        if n_unchecked >= _REASSIGN_INTERVAL * len(centers) or not state.masses.all():
            self._reassign(centers, masses, batch, random)
            n_unchecked = 0
        return RunningMeans(centers, masses, n_unchecked), partition.errors().sum()

    def _reassign(self, centers: Floats, masses: Floats, batch: Points, random: RandomState) -> None:
        """Move the centres that have had little weight to random rows, of which they take at most half."""
        present = np.flatnonzero(batch.weights)
        is_starved = masses < min(self.reassignment_ratio, 1) * masses.max()
        is_starved[np.argsort(masses, kind="stable")[len(present) // 2 :]] = False
        if is_starved.any():
            drawn = random.choice(len(present), np.count_nonzero(is_starved), replace=False)
            centers[is_starved] = batch.scaling.rows.take(present[drawn])
            masses[is_starved] = masses[~is_starved].min()  # so that they aren't moved again at once


def fill_empty_clusters(state: RunningMeans, partition: Partition) -> RunningMeans:
    """Move each centre that is nearest to no row onto a far row, or drop it if the rows have no more distinct ones.

    The partition must be assigned to the centres, and is left assigned to the new ones.
    """
    centers, masses, n_unchecked = state
    for _ in range(len(centers)):  # Each repeat fills at least one cluster for good.
        is_empty = np.bincount(partition.labels, partition.weights, len(centers)) == 0
        if not is_empty.any():
            break
        n_before = len(centers)
        centers, sums = fill_or_drop_empty(partition, centers, partition.sums())
        empty = np.flatnonzero(is_empty)
        dropped = empty[len(empty) - (n_before - len(centers)) :]
        masses, is_moved = np.delete(masses, dropped), np.delete(is_empty, dropped)
        centers[is_moved] = _means(sums.take(is_moved), centers.shape[1])
        masses[is_moved] = masses[~is_moved].min()
        partition.assign(centers)
    return RunningMeans(centers, masses, n_unchecked)


def error_of_means(partition: Partition) -> float:
    """Return the error about the clusters' own means. It judges a start better than the error about its centres."""
    sums = partition.sums()
    hit = np.flatnonzero(sums.counts)
    steps = _means(sums.take(hit), partition.centers.shape[1]) - partition.centers[hit]
    return float(partition.errors().sum() - (sums.weights[hit] * np.square(steps).sum(axis=1)).sum())


def _means(sums: Sums, n_features: int) -> Floats:
    means = np.empty((len(sums.counts), n_features))
    fill_means(sums, means)
    return means
