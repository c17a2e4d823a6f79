"""What the mixtures share: their checks, and all that follows from a fitted mixture."""

import math
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted

from julei._backends.arrays import Array, Floats
from julei._backends.blockwise import blockwise
from julei._backends.budget import require_memory
from julei._backends.checks import check_choice, check_count, check_non_negative, check_numbers, check_verbose
from julei._backends.dataset import Dataset, open_dataset
from julei._backends.fitting import MaxIterWarning
from julei._backends.seeds import check_seed
from julei._backends.threads import Threads
from julei._messages import Message, warn
from julei._saved import expect
from julei.mixture._checks import check_reg_covar, check_shares, check_spreads
from julei.mixture._model import COVARIANCE_TYPES, CovarianceType, Mixture, draw, precisions_of
from julei.mixture._posteriors import Posteriors
from julei.mixture._sample import Pick, Sampling, sample_of
from julei.mixture._starts import METHODS
from julei.mixture.missing._hot_deck import has_missing

SAVED_ATTRIBUTES: expect.Checks = {  # of every mixture of Gaussians
    **expect.DASK_CLUSTERS,
    "weights_": expect.floats("k"),
    "means_": expect.floats("kd"),
    **dict.fromkeys(("covariances_", "precisions_", "precisions_cholesky_"), expect.typed(np.ndarray)),
    "reg_covar_": expect.floats("d"),
    "converged_": expect.typed(bool),
    "n_iter_": expect.count(),
    "lower_bounds_": expect.typed(list[float]),
    "lower_bound_": expect.typed(float),
}


class MixtureDensity(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """What follows from any fitted mixture: labels, probabilities and scores."""

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return `labels_`. The arguments are those of `fit`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    @blockwise(np.int32)
    def predict(self, X: Any) -> Any:
        """Return each row's most probable component, the lowest on a tie."""
        sample, mixture, _ = self._open_new(X)
        return sample.labels(mixture)

    @blockwise(np.float64, lambda model: len(model.means_))
    def predict_proba(self, X: Any) -> Any:
        """Return the probability that each row came from each component: shape (n_samples, n_components)."""
        sample, mixture, _ = self._open_new(X)
        n_rows, k = len(sample.X), sample.k
        purpose = f"The probabilities of {n_rows:,} rows in {k:,} components"
        require_memory(8 * n_rows * k, purpose, "Ask for the rows a few at a time.")
        return sample.fill(np.empty((n_rows, k)), mixture, _responsibilities)

    @blockwise(np.float64)
    def score_samples(self, X: Any) -> Any:
        """Return the logarithm of the mixture's density at each row."""
        sample, mixture, _ = self._open_new(X)
        return sample.fill(np.empty(len(sample.X)), mixture, pick_scores)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mean of `score_samples`: the log-likelihood of a row, so that higher is better."""
        return self._mean(X, sample_weight, pick_scores)[0]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "means_")

    def _open_new(self, X: Any, sample_weight: Any = None) -> tuple[Any, Any, Dataset]:
        """Check new rows, and return their sample, the fitted model as that sample takes it, and their dataset."""
        raise NotImplementedError

    def _record(self, likelihoods: list[float], has_converged: bool) -> None:
        """Set the attributes that describe the run of EM that was kept."""
        self.converged_, self.n_iter_ = bool(has_converged), len(likelihoods)
        self.lower_bounds_, self.lower_bound_ = likelihoods, likelihoods[-1] if likelihoods else -np.inf
        if self.max_iter and not has_converged:
            text = "EM did not converge in max_iter={n:d} iterations. Allow more, or raise tol."
            warn(MaxIterWarning(Message("not_converged", text, n=int(self.max_iter))))

    def _mean(self, X: Any, sample_weight: Any, pick: Pick) -> tuple[float, float]:
        """Return the weighted mean of a value, and the number of rows that the weights stand for."""
        sample, mixture, data = self._open_new(X, sample_weight)
        weight = sample.total_weight
        return sample.total(mixture, pick) / weight, float(np.ldexp(weight, data.exponent))


class FiniteMixture(MixtureDensity):
    """A mixture whose parameters are estimated and can be counted, so that it has information criteria."""

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """Return Akaike's criterion, −2 log-likelihood + 2 p for p free parameters. Lower is better."""
        score, n_rows = self._mean(X, sample_weight, pick_scores)
        return -2 * n_rows * score + 2 * self._n_parameters()

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """Return the Bayesian criterion, −2 log-likelihood + p log n for n rows. Lower is better."""
        score, n_rows = self._mean(X, sample_weight, pick_scores)
        return -2 * n_rows * score + math.log(n_rows) * self._n_parameters()

    def icl(self, X: Any, sample_weight: Any = None) -> float:
        """Return the integrated completed likelihood, which also charges for overlap. Lower is better.

        It is `bic` less twice the sum, over the rows, of the logarithm of their label's probability.
        """
        score, n_rows = self._mean(X, sample_weight, _labelled_scores)
        return -2 * n_rows * score + math.log(n_rows) * self._n_parameters()

    def _n_parameters(self) -> int:
        raise NotImplementedError

    def _comparable_bic(self, X: Any, sample_weight: Any = None) -> float:
        """Return the criterion by which to choose the number of components, given the fitted rows."""
        return self.bic(X, sample_weight)


class BaseMixture(MixtureDensity):
    """A mixture of Gaussians. It predicts from its public attributes alone, since users do replace them."""

    def sample(self, n_samples: int = 1) -> tuple[Floats, Array]:
        """Draw rows from the mixture, by `random_state`. Return them and their components, in order of those."""
        mixture, n_rows = self._mixture(), check_count("n_samples, the number of rows to draw,", n_samples)
        k, d = mixture.means.shape
        require_memory(8 * n_rows * (3 * d + 1), f"Drawing {n_rows:,} rows", "Draw them a few at a time.")
        random = check_seed(self.random_state)
        counts = random.multinomial(n_rows, mixture.weights / mixture.weights.sum())
        return draw(mixture, counts.tolist(), random), np.arange(k).repeat(counts)

    def _check_arguments(self) -> None:
        """Subclasses of scikit-learn's mixtures define `_check_parameters(X)`, so this has another name."""
        for name in ("n_components", "n_init", "verbose_interval"):
            check_count(name, getattr(self, name))
        check_count("max_iter", self.max_iter, minimum=0)
        check_non_negative("tol", self.tol)
        check_choice("init_params", self.init_params, METHODS)
        check_choice("warm_start", self.warm_start, (True, False))
        check_verbose(self.verbose)

    def _open(self, X: Any, sample_weight: Any, threads: Threads, *, reset: bool) -> tuple[Dataset, bool]:
        """Check some rows, and return them with whether they have missing cells."""
        allows = self.__sklearn_tags__().input_tags.allow_nan
        data = open_dataset(X, sample_weight, threads, estimator=self, reset=reset, allow_missing=allows)
        return data, allows and has_missing(data)

    def _keep(self, mixture: Mixture, kind: CovarianceType, sample: Sampling) -> None:
        """Set the attributes that hold a fitted mixture."""
        shape = kind.public_shape(*mixture.means.shape)
        self.labels_, self.n_clusters_ = sample.labels(mixture), sample.k
        self.weights_, self.means_ = mixture.weights, mixture.means
        self.covariances_ = mixture.covariances.reshape(shape)
        self.precisions_ = precisions_of(mixture.factors).reshape(shape)
        self.precisions_cholesky_ = mixture.factors.reshape(shape)

    def _kind(self) -> CovarianceType:
        check_choice("covariance_type", self.covariance_type, COVARIANCE_TYPES)
        return COVARIANCE_TYPES[self.covariance_type]

    def _last_fit(self, d: int) -> Mixture:
        try:
            return self._mixture((int(self.n_components), d))
        except ValueError as error:
            raise ValueError(f"warm_start can't go on from the last fit: {error}") from None

    def _reg_covar(self, kind: CovarianceType, d: int, *, goes_on: bool) -> Floats | None:
        """Return what is added to each column's variances, or None if the start must tell."""
        reg_covar = check_reg_covar(self.reg_covar, kind, d)
        if reg_covar is None and goes_on and hasattr(self, "reg_covar_"):
            return check_numbers("reg_covar_", self.reg_covar_, (d,))
        return reg_covar

    def _mixture(self, shape: tuple[int, int] | None = None) -> Mixture:
        """Return the fitted mixture, which must have the given numbers of components and columns."""
        check_is_fitted(self)
        k, d = shape or np.shape(self.means_)
        return Mixture(
            check_shares("weights_", self.weights_, k),
            check_numbers("means_", self.means_, (k, d)),
            check_spreads("covariances_", self.covariances_, self._kind(), k, d),
            check_spreads("precisions_cholesky_", self.precisions_cholesky_, self._kind(), k, d),
        )

    def _open_new(self, X: Any, sample_weight: Any = None) -> tuple[Any, Mixture, Dataset]:
        """Check new rows, and return their sample with the fitted mixture. Under `blockwise`, it is a `Sample`."""
        check_is_fitted(self)
        threads, k = Threads(self.n_jobs), len(self.means_)
        data, is_incomplete = self._open(X, sample_weight, threads, reset=False)
        mixture = self._mixture((k, data.checked.X.shape[1]))
        return (
            sample_of(data, k, self._kind().has_matrices, threads, has_missing=is_incomplete),
            mixture,
            data,
        )


def _responsibilities(found: Posteriors, n_rows: int) -> Floats:
    return (found.odds[:, :n_rows] * found.confidences[:n_rows]).T


def pick_scores(found: Posteriors, n_rows: int) -> Floats:
    return found.scores[:n_rows]


def _labelled_scores(found: Posteriors, n_rows: int) -> Floats:
    return found.scores[:n_rows] + np.log(found.confidences[:n_rows])
