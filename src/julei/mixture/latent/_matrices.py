"""The E step where the numbers have covariance matrices. It is the Gaussian mixture's, told what the categories add."""

import numpy as np

from julei._backends.arrays import Floats, frozen
from julei._backends.threads import Threads
from julei.mixture._accumulate import MomentScratch, accumulate
from julei.mixture._factors import factorize
from julei.mixture._model import Mixture
from julei.mixture._moments import MomentOrigins, Moments
from julei.mixture._posteriors import Posteriors
from julei.mixture._rules import Span, by_present_cells, labelling
from julei.mixture.latent._model import Classes
from julei.mixture.missing._kernels import GaussiansByLane

_SHRINKAGES = (1e-9, 1e-5, 1)  # of the correlations in a matrix that is singular to rounding, until it isn't


def mixture_of(classes: Classes, threads: Threads) -> Mixture:
    """Return the Gaussians of the numbers that vary. Their weights are 1, as the offsets bring the classes'."""
    varies = classes.has_variance
    covariances = classes.covariances.compress(varies, axis=1).compress(varies, axis=2)
    factors, is_singular = factorize(covariances, threads)
    for shrinkage in _SHRINKAGES:
        if is_singular.any():
            covariances[is_singular] *= np.where(np.eye(varies.sum()), 1, 1 - shrinkage)
            factors, is_singular = factorize(covariances, threads)
    return Mixture(
        np.ones(len(classes.weights)), classes.means.compress(varies, axis=1), covariances, factors
    )


class MatrixPass:
    """One thread's pass over spans of rows, and the moments that it has summed."""

    def __init__(
        self, classes: Classes, mixture: Mixture, n_rows: int, *, has_missing: bool, sums: bool
    ) -> None:
        (k, d), means = mixture.means.shape, mixture.means
        self._varies = classes.has_variance
        found = Posteriors.empty(n_rows, k, d)
        self._found = found._replace(offsets=np.zeros_like(found.odds))
        self._moments = Moments.zeros(k, d, True) if sums else None
        self._by_lane = GaussiansByLane.of(mixture, means) if has_missing else None
        self._share, self._origins = labelling(mixture), MomentOrigins.of(means, np.zeros(k))
        self._scratch = MomentScratch.empty(n_rows, d, True)

    def expect(self, span: Span, odds: Floats, confidences: Floats, scores: Floats) -> None:
        """Do as `normalize` does, once the numbers' logarithms are added to those in `odds[row, class]`."""
        found, n_rows, k = self._found, len(odds), len(self._found.odds)
        span = span._replace(X=frozen(span.X.compress(self._varies, axis=1)))
        found.offsets[:, :n_rows] = odds[:, :k].T
        if self._by_lane is None:
            self._share(span, found)
        else:
            by_present_cells(self._by_lane, span, found, self._moments)
        odds[:, :k], odds[:, k:] = found.odds[:, :n_rows].T, 0
        confidences[:n_rows], scores[:n_rows] = found.confidences[:n_rows], found.scores[:n_rows]
        if self._by_lane is None and self._moments is not None:
            accumulate(span.X, span.weights, found, self._origins, self._moments, self._scratch)

    def moments(self) -> tuple[Floats, Floats, Floats]:
        """Return the last three fields of `ClassSums`, for all numbers."""
        assert self._moments is not None
        (masses, sums, products), columns = self._moments, np.flatnonzero(self._varies)
        k, d, used = len(masses), len(self._varies), len(columns)
        steps, squares, lower = np.zeros((k, d)), np.zeros((k, d, d)), products[:, :used, :used]
        steps[:, columns] = sums[:, :used]
        squares[:, columns[:, None], columns] = np.where(
            np.tri(used, dtype=bool), lower, lower.transpose(0, 2, 1)
        )
        return masses[:, None].repeat(d, axis=1), steps, squares
