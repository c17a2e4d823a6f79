"""The M step, and what keeps it from degenerating: a conjugate prior, and the variance of rounding."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.fitting import COST_TOLERANCE
from julei.mixture._factors import MIN_VARIANCE
from julei.mixture._model import CovarianceType, diagonals
from julei.mixture.latent._model import Classes, ClassSums, ColumnKinds
from julei.mixture.latent._ordinal import fit_ordered
from julei.mixture.latent._sample import CellSampling

_MIN_MASS = 2.0**-900  # below it, a class's sums have lost their digits to underflow
_MIN_VARIANCE_SHARE = 2.0**-100  # of the column's variance, for a fit with no regularisation at all
# A normal distribution that is rounded to steps of h has a share h / (3.716 × MAD) of its rows at the commonest value.
_STEP_PER_SHARE = 3.716


def median_and_step(values: Floats, weights: Floats) -> tuple[float, float]:
    """Return a column's weighted median, and the width of the interval that one of its values stands for.

    The width follows from the share of the rows at the commonest value, and from the median absolute deviation
    (MAD) of the rows that aren't at the median. It is the step of rounded numbers and of counts, the typical amount in
    a column of mostly zeros, and next to nothing where no value repeats.
    """
    is_present = ~np.isnan(values)
    distinct, indices = np.unique(values[is_present], return_inverse=True)
    if len(distinct) < 2:
        return float(distinct.sum()), 0.0
    masses = np.bincount(indices, weights[is_present]).astype(np.float64)
    middle = _median_index(masses)
    deviations, others = np.delete(np.abs(distinct - distinct[middle]), middle), np.delete(masses, middle)
    order = deviations.argsort(kind="stable")
    spread = deviations[order[_median_index(others[order])]]
    return float(distinct[middle]), float(spread * min(1, _STEP_PER_SHARE * masses.max() / masses.sum()))


def _median_index(masses: Floats) -> int:
    """Return the lower of two middles, however the sums were rounded."""
    cumulative = masses.cumsum()
    return int(np.searchsorted(cumulative, cumulative[-1] * (0.5 - COST_TOLERANCE)))


def moments_of(sums: ClassSums, origins: Floats) -> tuple[Floats, Floats]:
    """Return each class's means and covariances. Where it has no number, it stays at its origin with no spread."""
    present = np.where(sums.present > _MIN_MASS, sums.present, np.inf)
    steps = sums.steps / present
    if sums.products.ndim == 2:
        return origins + steps, np.maximum(sums.products / present - steps * steps, 0)
    return origins + steps, sums.products / present[:, None] - steps[:, :, None] * steps[:, None]


def shares_of(counts: Floats, kinds: ColumnKinds, default: Floats | float) -> Floats:
    """Return the counts as shares of their category, or a default where a class has none of its levels."""
    totals = kinds.column_totals(counts)
    return np.where(totals > _MIN_MASS, counts / np.maximum(totals, _MIN_MASS), default)


def fit_table(
    sample: CellSampling, rows: Floats, weights: Floats, kinds: ColumnKinds
) -> tuple[Classes, Floats]:
    """Return the likeliest single class of a sample, and each number's variance of rounding among some of its rows."""
    medians, steps = np.reshape([median_and_step(rows[:, i], weights) for i in kinds.numbers], (-1, 2)).T
    # With no variances and no probabilities, no cell counts, and so no likelihood can overflow.
    blank = Classes(np.ones(1), medians[None], np.zeros((1, len(medians))), np.zeros((kinds.n_levels, 1)))
    sums = sample.sums(blank)
    means, variances = moments_of(sums, blank.means)
    table = Classes(blank.weights, means, variances, shares_of(sums.counts, kinds, 0))
    # With the variance h² / 2π, an interval of width h has a probability of at most 1. A column may vary only in
    # rows that weren't drawn, and then its whole variance stands in.
    return table, np.where(steps > 0, np.square(steps) / (2 * np.pi), variances[0])


class Prior(NamedTuple):
    """Each class gets imaginary rows, with the table's shares of the levels and a typical class's variances."""

    kinds: ColumnKinds
    covariance: CovarianceType
    table: Classes  # the likeliest single class, with variances
    mass: float  # of the imaginary rows in each class
    reg_covar: Floats

    def classes(self, sums: ClassSums, last: Classes) -> Classes:
        """Return the most probable classes, given the sums that were taken under the last ones: the M step."""
        masses = sums.masses + self.mass
        means, covariances = moments_of(sums, last.means)
        if means.size:
            covariances = self._covariances(covariances, sums.present)
        else:
            covariances = np.empty(self.covariance.inner_shape(*means.shape))
        return Classes(masses / masses.sum(), means, covariances, self._probabilities(sums.counts, last))

    def _probabilities(self, counts: Floats, last: Classes) -> Floats:
        kinds, shares = self.kinds, self.table.probabilities
        counts = counts + self.mass * shares
        is_ordered = kinds.is_ordered.repeat(np.diff(kinds.bounds))[:, None]
        probabilities = np.where(is_ordered, last.probabilities, shares_of(counts, kinds, shares))
        fit_ordered(counts, kinds.bounds, kinds.is_ordered, probabilities, np.empty(counts.shape[1]))
        return probabilities

    def _covariances(self, own: Floats, present: Floats) -> Floats:
        """Shrink towards the geometric mean of the classes' variances, which gaps and outliers don't inflate.

        A matrix gets as many times the imaginary rows as it has columns.
        """
        varies = self.table.has_variance
        least = _MIN_VARIANCE_SHARE * self.table.covariances[0] + 2 * MIN_VARIANCE
        floors = np.maximum(self.reg_covar, least) * varies
        present = np.maximum(present, _MIN_MASS)
        shares = present / present.sum(axis=0)
        if self.covariance.has_matrices and own.ndim == 2:  # a start
            own = own[:, :, None] * np.eye(own.shape[1])
        if self.covariance.is_pooled:
            own = np.einsum("ki,kij->ij", shares, own)[None]
            present, shares = present.sum(axis=0, keepdims=True), np.ones((1, 1))
        diagonals(own)[:] = np.maximum(diagonals(own), 0)
        variances = np.where(varies, diagonals(own) + floors, 1)
        typical = np.maximum(np.exp((shares * np.log(variances)).sum(axis=0)) - floors, 0) * varies
        mass = self.mass * (varies.sum() if own.ndim == 3 else 1)
        trust = present / (present + mass)
        scales = trust[:, :, None] * np.outer(varies, varies) if own.ndim == 3 else trust * varies
        covariances: Floats = own * scales
        diagonals(covariances)[:] += (1 - trust) * typical + floors
        return covariances
