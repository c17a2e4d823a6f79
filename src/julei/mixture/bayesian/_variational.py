"""Variational inference for a Gaussian mixture with conjugate priors (Bishop, 2006, section 10.2).

It is EM in which the E step takes each component's expected log-density under the posterior, and the M step adds
the priors to the components' statistics.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaln, digamma, gammaln

from julei._backends.arrays import Floats
from julei.mixture._em import e_step
from julei.mixture._gaussians import peaks_of
from julei.mixture._model import ComponentStatistics, Mixture, diagonals, precisions_of
from julei.mixture._regularization import Regularizer
from julei.mixture._sample import Sampling


class Priors(NamedTuple):
    is_process: bool  # The weights break a stick, and are not drawn from a finite Dirichlet distribution.
    concentration: float
    mean_precision: float
    mean: Floats
    degrees_of_freedom: float
    covariance: Floats  # a matrix, variances, or one variance


class Hyperparameters(NamedTuple):
    """The posterior's parameters, other than the means and covariances."""

    concentration: Floats  # (2, k) for the beta distributions of a process's breaks, or else (k,)
    mean_precision: Floats
    degrees_of_freedom: Any  # one for each component, or one number if the covariance is tied

    def weights(self) -> Floats:
        """Return the expected weights."""
        weights = self.concentration
        if weights.ndim == 2:
            taken, left = weights / weights.sum(axis=0)
            weights = taken * np.append(1, left[:-1].cumprod())
        return np.asarray(weights / weights.sum())

    def log_weights(self, d: int) -> Floats:
        """Return what turns the log-densities of the mean Gaussians into the expected log of weight × density."""
        expected = digamma(self.concentration) - digamma(self.concentration.sum(axis=0))
        if expected.ndim == 2:
            expected = expected[0] + np.append(0, expected[1, :-1].cumsum())
        freedom = self.degrees_of_freedom
        log_determinants = digamma(_halves(freedom, d)).sum(axis=-1) - d * np.log(freedom / 2)
        return np.asarray(expected + (log_determinants - d / self.mean_precision) / 2)

    def bound_terms(self, factors: Floats, d: int) -> float:
        """Return the lower bound less the responsibilities' entropy and a constant: the posterior's normalisers."""
        concentration, freedom = self.concentration, self.degrees_of_freedom
        if concentration.ndim == 2:
            of_weights = betaln(*concentration).sum()
        else:
            of_weights = gammaln(concentration).sum() - gammaln(concentration.sum())
        log_scales = d * (np.log(diagonals(factors)).mean(axis=1) - np.log(freedom / 2) / 2)
        of_precisions = freedom * log_scales + gammaln(_halves(freedom, d)).sum(axis=-1)
        return float(of_weights + (of_precisions - d / 2 * np.log(self.mean_precision)).sum())


def _halves(degrees_of_freedom: Any, d: int) -> Floats:
    return np.asarray(np.subtract.outer(degrees_of_freedom, np.arange(d)) / 2)


class Variational(NamedTuple):
    mixture: Mixture  # whose weights are the components' shares of the rows
    hyperparameters: Hyperparameters


@dataclass(frozen=True)
class VariationalSteps:
    """The steps of one run."""

    sample: Sampling
    n_rows: float  # that the weights stand for
    priors: Priors
    reg_covar: Floats
    regularizer: Regularizer  # which adds nothing, unless a covariance is singular

    def step(self, current: Variational) -> tuple[Variational, float]:
        """Return the next posterior, and its lower bound."""
        clusters, score = e_step(self.sample, current.mixture, self._variances)
        entropy = self.n_rows * (score - _mean_log_joint(current.mixture, clusters))
        new = self.posterior(clusters)
        return new, entropy + new.hyperparameters.bound_terms(new.mixture.factors, len(self.priors.mean))

    def posterior(self, clusters: ComponentStatistics) -> Variational:
        """Do the M step."""
        expected, hyperparameters = self._update(clusters)
        log_weights = hyperparameters.log_weights(len(self.priors.mean))
        return Variational(
            self.regularizer.mixture(expected)._replace(log_weights=log_weights), hyperparameters
        )

    def _variances(self, clusters: ComponentStatistics) -> Floats:
        return self.regularizer.variances(self._update(clusters)[0])

    def _update(self, clusters: ComponentStatistics) -> tuple[ComponentStatistics, Hyperparameters]:
        priors, kind, counts = self.priors, self.regularizer.kind, self.n_rows * clusters.shares
        concentration = priors.concentration + counts
        if priors.is_process:
            later = np.append(counts[:0:-1].cumsum()[::-1], 0)
            concentration = np.array([1 + counts, priors.concentration + later])
        mean_precision, offsets = priors.mean_precision + counts, clusters.means - priors.mean
        pulls = (priors.mean_precision / mean_precision)[:, None] * offsets
        scatters = clusters.covariances + _products(pulls, offsets, kind.has_matrices)
        diagonals(scatters)[:] += self.reg_covar
        scatters, freedom = (scatters.T * counts).T, priors.degrees_of_freedom + counts
        if kind.has_matrices and kind.is_pooled:
            scatters[:], freedom = scatters.mean(axis=0), freedom.mean()
        covariances = np.ascontiguousarray(((priors.covariance + scatters).T / freedom).T)
        expected = ComponentStatistics(clusters.shares, clusters.means - pulls, covariances)
        return expected, Hyperparameters(concentration, mean_precision, freedom)


def _products(first: Floats, second: Floats, has_matrices: bool) -> Floats:
    return first[:, :, None] * second[:, None] if has_matrices else first * second


def _mean_log_joint(mixture: Mixture, clusters: ComponentStatistics) -> float:
    """Return the mean over the rows, and by responsibility over the components, of the log of weight × density."""
    offsets, is_held = clusters.means - mixture.means, clusters.shares > 0
    scatters = clusters.covariances + _products(offsets, offsets, mixture.factors.ndim == 3)
    squared_radii = (scatters * precisions_of(mixture.factors)).reshape(len(offsets), -1).sum(axis=1)
    return math.fsum(clusters.shares[is_held] * (peaks_of(mixture) - squared_radii / 2)[is_held])
