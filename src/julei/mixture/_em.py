"""Expectation–maximisation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from julei._backends.arrays import Floats
from julei._messages.progress import Advance
from julei.mixture._model import ComponentStatistics, Mixture, diagonals
from julei.mixture._regularization import Regularizer
from julei.mixture._rules import Rule
from julei.mixture._sample import Sampling

Model = TypeVar("Model")

_LOG_ROOT_2PI = np.log(2 * np.pi) / 2
_ROUNDING = 2.0**-53
_MAX_LOSS = 2.0**10  # the factor by which a pass may magnify rounding errors before it is repeated
_MAX_PASSES = 20  # each brings an origin about 16 digits nearer to its mean


class Start(NamedTuple):
    mixture: Mixture
    regularizer: Regularizer  # which makes the M steps of this run


class EmSolution(NamedTuple):
    mixture: Mixture
    likelihoods: list[float]  # the rows' mean score as each iteration began
    has_converged: bool
    regularizer: Regularizer

    @property
    def likelihood(self) -> float:
        return self.likelihoods[-1] if self.likelihoods else -np.inf


@dataclass(frozen=True)
class EM:
    """Share each row among the components by their densities, fit each component to its share, and repeat."""

    max_iter: int
    tolerance: float  # on the change in the rows' mean score

    def run(self, sample: Sampling, start: Start, previous: float, advance: Advance) -> EmSolution:
        """Iterate from a start. The first iteration's likelihood is compared with `previous`."""
        regularizer = start.regularizer

        def step(mixture: Mixture) -> tuple[Mixture, float]:
            clusters, likelihood = e_step(sample, mixture, regularizer.variances)
            return regularizer.mixture(clusters), likelihood

        return EmSolution(*self.iterate(step, start.mixture, previous, advance), regularizer)

    def iterate(
        self, step: Callable[[Model], tuple[Model, float]], model: Model, previous: float, advance: Advance
    ) -> tuple[Model, list[float], bool]:
        """Repeat the E and M steps of any model. `step` returns the next model, and the likelihood of the given one.

        Return the last model, the likelihoods, and whether they converged.
        """
        likelihoods: list[float] = []
        has_converged = False
        while len(likelihoods) < self.max_iter and not has_converged:
            model, likelihood = step(model)
            has_converged, previous = abs(likelihood - previous) < self.tolerance, likelihood
            likelihoods.append(likelihood)
            advance(1)
        return model, likelihoods, has_converged


def e_step(
    sample: Sampling, mixture: Mixture, next_variances: Callable[[ComponentStatistics], Floats]
) -> tuple[ComponentStatistics, float]:
    """Return the statistics of each component's share of the rows, and the mean log-likelihood.

    The pass sums about the old means, and leaves out responsibilities that together are a rounding error of the
    old weights. Both are harmless unless a component moves or shrinks by a great factor, or the rows that it
    leaves out are so far from it that their squares count, beside the variances that the M step will make.
    """
    moments, total = sample.moments(mixture, mixture.means, _ROUNDING * mixture.weights)
    clusters, likelihood = moments.clusters(mixture.means), total / sample.total_weight
    # A row that is only just left out has a density near its score times the cutoff. So half its squared radius is
    # about the depth of its score below the component's peak; here, the mean row's, for each column.
    d = mixture.means.shape[1]
    depths = np.log(diagonals(mixture.factors)).mean(axis=1, keepdims=True) - _LOG_ROOT_2PI - likelihood / d
    with np.errstate(over="ignore"):
        old = diagonals(mixture.covariances) / _MAX_LOSS * np.maximum(2 * depths, 1)
    old = np.maximum(np.square(clusters.means - mixture.means) / _MAX_LOSS, old)
    has_shrunk = (mixture.weights > _MAX_LOSS * clusters.shares).any()
    if has_shrunk or (old > next_variances(clusters)).any():
        clusters = measure(sample, mixture, clusters.means)
    return clusters, likelihood


def measure(sample: Sampling, rule: Rule, origins: Floats) -> ComponentStatistics:
    """Return the components' statistics with no row left out, summed about origins that are within their spread."""
    for _ in range(_MAX_PASSES):
        clusters = sample.moments(rule, origins, np.zeros(len(origins)))[0].clusters(origins)
        variances = np.maximum(diagonals(clusters.covariances), 0)
        if (np.square(clusters.means - origins) <= _MAX_LOSS * variances).all():
            break
        origins = clusters.means
    return clusters
