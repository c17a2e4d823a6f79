"""Lloyd's algorithm with an assignment step that keeps the bounds, and the search for a good start."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, cmp_to_key
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState
from scipy import sparse

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.budget import require_memory
from julei._backends.dataset import Dataset, MemoryDataset
from julei._backends.fitting import best_run, is_lower
from julei._messages.progress import Advance
from julei.kmeans._dense import DenseRows
from julei.kmeans._lloyd import Lloyd
from julei.kmeans._points import Points, draw_evenly
from julei.kmeans._sums import Sums
from julei.kmeans.bounded._flow import add_shares
from julei.kmeans.bounded._rounding import Rounding
from julei.kmeans.bounded._sizes import SizeBounds, whole_amounts
from julei.kmeans.bounded._transport import Flow, Transport

_SAMPLE_ROWS, _MIN_SAMPLE_ROWS = 25, 500  # for each cluster, and in all
_STRATA = 4  # for each cluster
_GROWTH = 4  # from one sample to the next, which so many times fewer runs reach
_N_RELOCATIONS, _N_FINALISTS = 32, 8
_RELOCATION_WORK = 2**19  # over k². With many clusters, moving one costs much and gains little.
_MIN_GAIN = 3e-3  # of the error: what an iteration of a trial must gain to be worth another
_EDGE_BYTES = 24


class BoundedRun(NamedTuple):
    error: float  # in the unit of the amounts
    centers: Floats
    n_iter: int
    flow: Flow


class BoundedSolution(NamedTuple):
    error: float
    centers: Floats
    n_iter: int
    labels: Array


@dataclass(frozen=True)
class BoundedLloyd:
    """Rows of positive weights, and bounds that have room for them in k clusters."""

    X: Floats
    weights: Floats
    bounds: SizeBounds
    k: int
    lloyd: Lloyd
    advance: Advance

    @cached_property
    def transport(self) -> Transport:
        amounts, unit = whole_amounts(self.weights)
        low, high = self.bounds.attainable(self.weights).times(1 / unit)
        even = int(amounts.sum()) / self.k  # which rounding the amounts may have put just out of bounds
        low, high = min(math.ceil(low), math.floor(even)), max(math.floor(high), math.ceil(even))
        return Transport(self.X, amounts, np.full(self.k, max(low, 1)), np.full(self.k, high))

    def run(self, centers: Floats, prices: Floats | None = None, min_gain: float = 0) -> BoundedRun:
        """Iterate until the centres stop, or the error falls by less than a share. The flow is optimal for them."""
        prices = np.zeros(self.k) if prices is None else prices
        n_iter, shift, last_error = 0, math.inf, math.inf
        while True:
            flow, sums = self.transport.solve(centers, prices), Sums.zeros(*centers.shape)
            error = add_shares(self.X, centers, flow.shares, sums)
            if n_iter == self.lloyd.max_iter or shift <= self.lloyd.tolerance:
                break
            if error >= (1 - min_gain) * last_error:
                break
            means = self.lloyd.means(sums, centers)
            shift = np.square(means - centers).sum()
            centers, prices, last_error, n_iter = means, flow.prices, error, n_iter + 1
            self.advance(1)
        return BoundedRun(error, centers, n_iter, flow)

    def search(self, starts: list[Floats], random: RandomState) -> BoundedRun:
        """Return the winner of a race, in which ever fewer runs carry their centres and prices to ever more rows.

        Random rows are one more start, since equal sizes want the centres as dense as the rows. Each further run on
        the first sample moves one centre of the best so far to a random row.
        """
        size = max(_SAMPLE_ROWS * self.k, _MIN_SAMPLE_ROWS)
        sample = self._sample(size, random)
        drawn = sample.X[draw_evenly(sample.weights, self.k, random)]
        runs = [sample.run(start, None, _MIN_GAIN) for start in [*starts, drawn]]
        for _ in range(min(_N_RELOCATIONS, _RELOCATION_WORK // self.k**2)):
            runs = _leaders([*runs, sample._relocated(_leaders(runs, 1)[0], random)], _N_FINALISTS)
        while sample is not self:
            sample = self._sample(size := size * _GROWTH, random)
            runs = [sample.run(run.centers, run.flow.prices, _MIN_GAIN) for run in runs]
            runs = _leaders(runs, -(-len(runs) // _GROWTH))
        return self.run(runs[0].centers, runs[0].flow.prices)

    def whole_rows(self, run: BoundedRun) -> tuple[Array, Floats]:
        """Return labels that keep the bounds, and their centres. Only rows of unequal weights have to be rounded."""
        (rows, clusters, amounts), prices = run.flow
        if self.transport.amounts.max() == 1:
            labels = np.empty(len(self.X), np.int32)
            labels[rows[amounts > 0]] = clusters[amounts > 0]
            return labels, run.centers
        bounds, sums = self.bounds.attainable(self.weights), Sums.zeros(*run.centers.shape)
        labels = Rounding(self.transport, run.centers, self.weights, bounds).labels(prices)
        DenseRows(frozen(self.X)).transfer(
            0, len(labels), self.weights, np.full_like(labels, -1), labels, sums
        )
        return labels, self.lloyd.means(sums, run.centers)

    def _relocated(self, run: BoundedRun, random: RandomState) -> BoundedRun:
        """Run again with one centre at a random row. Of two draws, a centre at a lower price goes to a higher one."""
        centers, prices, shares = run.centers.copy(), run.flow.prices.copy(), run.flow.shares
        drawn, targets = random.randint(self.k, size=2), draw_evenly(shares.amounts, 2, random)
        moved, target = drawn[prices[drawn].argmin()], targets[prices[shares.clusters[targets]].argmax()]
        centers[moved], prices[moved] = self.X[shares.rows[target]], prices[shares.clusters[target]]
        return self.run(centers, prices, _MIN_GAIN)

    def _sample(self, size: int, random: RandomState) -> "BoundedLloyd":
        """Return rows that are drawn by weight and then count alike, or all rows if they are hardly more."""
        if 2 * size > len(self.X):
            return self
        X, weights = self.X[draw_evenly(self.weights, size, random)], np.ones(size)
        return replace(self, X=X, weights=weights, bounds=self.bounds.times(size / self.weights.sum()))


def _leaders(runs: list[BoundedRun], count: int) -> list[BoundedRun]:
    """Return the runs of the lowest errors, in order. Those that differ only by rounding keep theirs."""

    def compare(one: BoundedRun, other: BoundedRun) -> int:
        return is_lower(other.error, one.error) - is_lower(one.error, other.error)

    return sorted(runs, key=cmp_to_key(compare))[:count]


def bounds_for(data: Dataset, k: int, size_min: float | None, size_max: float | None) -> SizeBounds | None:
    """Check an estimator's bounds, if it has any, and return them on the scale of the dataset's weights."""
    if size_min is None and size_max is None:
        return None
    if not isinstance(data, MemoryDataset) or sparse.issparse(data.X):
        raise ValueError("size_min and size_max need dense rows in memory. Convert X to a NumPy array.")
    bounds, weights = SizeBounds.of(size_min, size_max), np.ldexp(data.weights, data.exponent)
    bounds.check(weights[weights > 0], range(k, k + 1), ("size_min", "size_max"))
    with np.errstate(over="ignore"):
        return SizeBounds(*np.ldexp(bounds, -data.exponent).tolist())


def fit_bounded(
    points: Points,
    k: int,
    bounds: SizeBounds,
    starts: list[Floats],
    lloyd: Lloyd,
    random: RandomState | None,
    advance: Advance,
) -> BoundedSolution:
    """Return the best run from some starts, or with a random state the result of a search that begins with them.

    A row of weight 0 gets its nearest centre.
    """
    present = np.flatnonzero(points.weights)
    starts = [np.resize(start, (k, start.shape[1])) for start in starts]  # Equal rows may have given fewer.
    require_memory(_EDGE_BYTES * k * k, f"Bounding the sizes of {k:,} clusters", "Use fewer clusters.")
    rows = points.scaling.rows
    # With near rows together, a sample has each region's true share, which bounds are sensitive to.
    if random:
        strata = points.partition().assign(rows.take(draw_evenly(points.weights, _STRATA * k, random))).labels
        present = present[np.argsort(strata[present], kind="stable")]
    bounded = BoundedLloyd(rows.take(present), points.weights[present], bounds, k, lloyd, advance)
    best = (
        bounded.search(starts, random) if random else best_run(map(bounded.run, starts), attrgetter("error"))
    )
    found, centers = bounded.whole_rows(best)
    labels = points.partition().assign(centers).labels
    labels[present] = found
    error = (rows.errors(centers, labels, points.threads) * points.weights).sum()
    return BoundedSolution(float(error), centers, best.n_iter, labels)
