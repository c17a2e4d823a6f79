"""Regularisation: what is added to the variances, so that no component can shrink to a point."""

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei.mixture._constraints import Constraint
from julei.mixture._factors import MIN_VARIANCE, factorize
from julei.mixture._model import ComponentStatistics, CovarianceType, Mixture, diagonals

_AUTO_SHARE = 1e-6  # of a column's variance within clusters
_RIDGE = 1e-9  # of a singular covariance's own diagonal: well above the rounding of its sums
_INNER_SHARE = 0.1  # of EM's tolerance, for an M step that iterates
_MAX_SLIGHT = 1e-4  # of a column's whole variance: a variance that rests on more is no collapse


class CollapseWarning(ConvergenceWarning):  # type: ignore[misc]
    """Some components shrank onto rows that are too few or too alike."""

    def __init__(self, components: Array) -> None:
        super().__init__(components)
        self.components = components

    def __str__(self) -> str:
        return (
            f"Component{'s' * (len(self.components) > 1)} {', '.join(map(str, self.components))} collapsed onto "
            "rows that are too few or too alike for a covariance, so the likelihood depends on the regularisation. "
            "Use fewer components, a simpler covariance_type or a greater reg_covar."
        )


def auto_reg_covar(clusters: ComponentStatistics, kind: CovarianceType) -> Floats:
    """Return reg_covar="auto" for each column, from its variance in the median row's cluster.

    A mean would let one cluster of wild outliers set the value for all. Clusters in which the column is constant
    don't count. If it is constant in each, its variance across them stands in; if throughout, the smallest of the
    other columns'. Only where all rows are equal is there no unit to be had.
    """
    variances, shares = diagonals(clusters.covariances), clusters.shares
    offsets = clusters.means - clusters.means[shares.argmax()]
    across = np.einsum("k,kd->d", shares, np.square(offsets - np.einsum("k,kd->d", shares, offsets)))
    if not kind.has_matrices and kind.is_pooled:
        variances, across = variances.mean(axis=1, keepdims=True), across.mean(keepdims=True)
    tiny, columns = 2 * MIN_VARIANCE / _AUTO_SHARE, np.arange(variances.shape[1])
    order = variances.argsort(axis=0)
    ranked = variances[order, columns]
    cumulative = np.cumsum(shares[order] * (ranked > tiny), axis=0)
    within = ranked[(cumulative >= cumulative[-1] / 2).argmax(axis=0), columns]
    scales = np.where(within > tiny, within, across)
    varies = scales > tiny
    scales[~varies] = scales[varies].min() if varies.any() else 1
    return np.full(clusters.means.shape[1], _AUTO_SHARE * scales)


class Regularizer:
    """The M step of one run of EM, which makes a mixture from the components' statistics.

    A covariance that is singular in spite of reg_covar gets more. It does so for the rest of the run, and by an
    amount that doesn't grow back, or it would collapse and recover by turns.
    """

    def __init__(
        self, kind: CovarianceType, reg_covar: Floats, threads: Threads, tolerance: float = 0
    ) -> None:
        self.kind, self.reg_covar, self._threads = kind, reg_covar, threads
        self._constraint = Constraint(kind.code, tolerance * _INNER_SHARE)
        self._was_singular: Array = np.zeros(1, bool)
        self._rescue = np.full_like(reg_covar, np.inf)

    def variances(self, clusters: ComponentStatistics) -> Floats:
        """Return the diagonals of the covariances, as far as they are known without factorising."""
        own = self.kind.pool(diagonals(clusters.covariances), clusters.shares)
        return own + self._added(own)

    def mixture(self, clusters: ComponentStatistics) -> Mixture:
        """Return the likeliest mixture for some clusters: the M step."""
        pooled = self.kind.pool(clusters.covariances, clusters.shares)
        while True:
            if self._was_singular.any():
                self._rescue = np.minimum(self._rescue, auto_reg_covar(clusters, self.kind))
            covariances = pooled.copy()
            diagonals(covariances)[:] += self._added(diagonals(pooled))
            factors, is_singular = factorize(covariances, self._threads)
            if not is_singular.any():
                mixture = Mixture(clusters.shares, clusters.means, covariances, factors)
                return self._constrained(mixture) if self.kind.is_constrained else mixture
            if (is_singular & self._was_singular).any():  # its sums are all rounding: keep only their size
                pooled, sizes = pooled.copy(), np.abs(diagonals(pooled)[is_singular])
                pooled[is_singular] = 0
                diagonals(pooled)[is_singular] = sizes
            self._was_singular = self._was_singular | is_singular

    def collapsed(self, mixture: Mixture) -> Array:
        """Return a mask of the components that are empty, were singular, or rest on a slight reg_covar.

        A direction in which all the rows together are flat, such as a constant column, doesn't count.
        """
        overall = _overall_covariance(mixture)
        reg_covar = np.minimum(self.reg_covar[: len(overall)], _MAX_SLIGHT * diagonals(overall[None])[0])
        squares = np.square(mixture.factors)
        # The trace of precision × reg_covar counts the directions in which reg_covar is all the variance.
        n_flat = ((squares.sum(axis=2) if squares.ndim == 3 else squares) * reg_covar).sum(axis=1)
        if n_flat.max() > 0.5:
            n_flat -= _n_flat_overall(overall, reg_covar)
        return np.asarray((n_flat > 0.5) | self._was_singular | (mixture.weights == 0))

    def _constrained(self, mixture: Mixture) -> Mixture:
        """Apply the type's constraint, unless the result would be singular to rounding."""
        covariances = self._constraint(mixture.covariances, mixture.weights)
        factors, is_singular = factorize(covariances, self._threads)
        return mixture if is_singular.any() else mixture._replace(covariances=covariances, factors=factors)

    def _added(self, variances: Floats) -> Floats:
        reg_covar, rescue = self.reg_covar[: variances.shape[1]], self._rescue[: variances.shape[1]]
        if not self._was_singular.any():
            return reg_covar
        return reg_covar + np.where(self._was_singular[:, None], rescue + _RIDGE * np.abs(variances), 0)


def _overall_covariance(mixture: Mixture) -> Floats:
    """Return the covariance of the whole mixture, in the form of a component's."""
    weights, offsets = mixture.weights, mixture.means - mixture.means[mixture.weights.argmax()]
    offsets -= weights @ offsets
    within = np.einsum("k,k...->...", weights, mixture.covariances)
    if within.ndim == 1:
        across = weights @ np.square(offsets)
        return np.asarray(within + (across if len(within) > 1 else across.mean()))
    return np.asarray(within + offsets.T * weights @ offsets)


def _n_flat_overall(overall: Floats, reg_covar: Floats) -> float:
    if overall.ndim == 1:
        return float((reg_covar / overall).sum())
    spreads = np.sqrt(overall.diagonal())
    variances, axes = np.linalg.eigh(overall / np.outer(spreads, spreads))
    held = reg_covar / overall.diagonal() @ np.square(axes)
    return float(np.where(variances > _RIDGE**1.5, held / np.maximum(variances, _RIDGE**1.5), 1).sum())
