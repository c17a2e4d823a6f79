"""The BayesianGaussianMixture estimator."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.checks import check_choice, check_numbers
from julei._backends.fitting import atomic, best_run
from julei._backends.seeds import check_seed
from julei._backends.threads import Threads
from julei._messages.numerals import as_float
from julei._messages.progress import progress
from julei._saved import expect
from julei.distances._matrix import warn_if_distances
from julei.mixture._base import SAVED_ATTRIBUTES, BaseMixture
from julei.mixture._checks import check_range, check_size, check_spreads, invert
from julei.mixture._em import EM
from julei.mixture._model import ComponentStatistics, Mixture
from julei.mixture._regularization import Regularizer, auto_reg_covar
from julei.mixture._sample import sample_of
from julei.mixture._starts import Starter
from julei.mixture.bayesian._variational import Hyperparameters, Priors, Variational, VariationalSteps

_WEIGHT_PRIORS = ("dirichlet_process", "dirichlet_distribution")


class BayesianGaussianMixture(BaseMixture):
    """A mixture of Gaussians with priors, fitted by variational inference, which empties needless components.

    Use it when only an upper limit on the number of groups is known, or when groups have few rows for their columns.

    Parameters
    ----------
    n_components : int, default=1
        The largest number of Gaussians. Those that the rows don't need end with a weight near 0.
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        As for `GaussianMixture`.
    tol : float, default=1e-3
        A run stops when an iteration changes `lower_bound_`, a sum over all rows, by less than this.
    reg_covar : "auto", float or array of shape (n_features,), default="auto"
        What is added to the variances of each component's rows, as for `GaussianMixture`.
    max_iter : int, default=100
        The most iterations in one run. A warning says if they weren't enough. With 0, the result is the start.
    n_init : int, default=1
        The number of starts, of which the result with the highest lower bound is kept.
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}, default="kmeans"
        The kind of start, as for `GaussianMixture`.
    weight_concentration_prior_type : {"dirichlet_process", "dirichlet_distribution"}, default="dirichlet_process"
        Whether each weight is a share of what the earlier components left, or all have the same prior.
    weight_concentration_prior : float, optional
        A lower value favours fewer components. The default is 1 / `n_components`.
    mean_precision_prior : float, optional
        The number of rows that `mean_prior` counts for. The default is 1.
    mean_prior : array of shape (n_features,), optional
        Where the means are drawn towards. The default is the mean of X.
    degrees_of_freedom_prior : float, optional
        Those of the Wishart prior on the precisions, which must be above `n_features` − 1. The default is `n_features`.
    covariance_prior : float or array, optional
        What is added to each component's sums of squares: a matrix, or a variance for each column if diagonal, or one
        number if spherical. The default is the covariance of X.
    random_state : int, RandomState or None, default=None
        The seed of the starts and of `sample`. One seed gives the same bits at any number of threads.
    warm_start : bool, default=False
        Whether a fit goes on from the last one, with its regularisation, instead of from a new start.
    verbose : int or bool, default=0
        Whether to show progress on standard error.
    verbose_interval : int, default=10
        Has no effect: the progress bar shows every iteration.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    weights_ : float64 array of shape (n_components,)
        Each component's expected weight.
    means_ : float64 array of shape (n_components, n_features)
        Each component's expected mean.
    covariances_ : float64 array
        The inverses of `precisions_`, shaped as for `GaussianMixture`.
    precisions_ : float64 array shaped like `covariances_`
        The expected precisions.
    precisions_cholesky_ : float64 array shaped like `covariances_`
        Upper triangles U for which U Uᵀ is the precision, or the square roots of diagonal precisions.
    weight_concentration_ : array of shape (n_components,), or a pair of them
        The parameters of the weights' posterior: a Dirichlet distribution, or for a process a beta for each share.
    mean_precision_ : float64 array of shape (n_components,)
        The number of rows that each mean rests on, with the prior's.
    degrees_of_freedom_ : float64 array of shape (n_components,), or a float if tied
        Those of each precision's posterior.
    weight_concentration_prior_, mean_precision_prior_, degrees_of_freedom_prior_ : float
        The priors that were used.
    mean_prior_, covariance_prior_ : float64 array
        The priors that were used.
    reg_covar_ : float64 array of shape (n_features,)
        What was added to each column's variances.
    labels_ : int32 array of shape (n_samples,)
        Each row's most probable component, the lowest on a tie. It is a Dask array if X was on Dask.
    n_clusters_ : int
        The number of components. Some may be the most probable for no row.
    converged_ : bool
        Whether the run that was kept met `tol`.
    n_iter_ : int
        Its number of iterations.
    lower_bounds_ : list of float
        The lower bound on the logarithm of the evidence after each of those, less a constant.
    lower_bound_ : float
        The last of them.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    GaussianMixture : Maximum likelihood, with more types of covariance, and missing cells.

    References
    ----------
    .. [1] C. M. Bishop, "Pattern Recognition and Machine Learning", Springer, 2006, section 10.2.
    .. [2] D. M. Blei and M. I. Jordan, "Variational inference for Dirichlet process mixtures", Bayesian Analysis
       1(1), 2006.

    Examples
    --------
    >>> import numpy as np
    >>> from julei import BayesianGaussianMixture
    >>> X = np.random.default_rng(0).normal(size=(200, 2)) + np.repeat([[0], [8]], 100, axis=0)
    >>> model = BayesianGaussianMixture(5, random_state=0).fit(X)
    >>> np.sort(model.weights_).round(1).tolist()
    [0.0, 0.0, 0.0, 0.5, 0.5]
    """

    reg_covar_: Floats
    _saved = expect.Saved(
        {
            **SAVED_ATTRIBUTES,
            "weight_concentration_": expect.typed(np.ndarray | tuple),
            "mean_precision_": expect.floats("k"),
            "degrees_of_freedom_": expect.typed(np.ndarray | float),
            "weight_concentration_prior_": expect.number(0),
            "mean_precision_prior_": expect.number(0),
            "mean_prior_": expect.floats("d"),
            "degrees_of_freedom_prior_": expect.number(0),
            "covariance_prior_": expect.typed(np.ndarray | float),
        }
    )

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: Any = "auto",
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weight_concentration_prior_type: str = "dirichlet_process",
        weight_concentration_prior: float | None = None,
        mean_precision_prior: float | None = None,
        mean_prior: Any = None,
        degrees_of_freedom_prior: float | None = None,
        covariance_prior: Any = None,
        random_state: int | np.random.RandomState | None = None,
        warm_start: bool = False,
        verbose: int | bool = 0,
        verbose_interval: int = 10,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weight_concentration_prior_type = weight_concentration_prior_type
        self.weight_concentration_prior = weight_concentration_prior
        self.mean_precision_prior = mean_precision_prior
        self.mean_prior = mean_prior
        self.degrees_of_freedom_prior = degrees_of_freedom_prior
        self.covariance_prior = covariance_prior
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the posterior. A `ConvergenceWarning` tells of too few iterations.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The rows. A Dask array or frame is fitted where it is: see docs/dask.md.
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            Weight 0 is an absent row, and weight 3 is three copies, also against the priors.

        Returns
        -------
        self
        """
        self._check_arguments()
        check_choice("weight_concentration_prior_type", self.weight_concentration_prior_type, _WEIGHT_PRIORS)
        kind, threads, random = self._kind(), Threads(self.n_jobs), check_seed(self.random_state)
        goes_on = self.warm_start and self.__sklearn_is_fitted__()
        data, _ = self._open(X, sample_weight, threads, reset=not goes_on)
        warn_if_distances(data.checked, threads, "use KMedoids(metric='precomputed')")
        check_range(data)
        k, d = int(self.n_components), data.checked.X.shape[1]
        check_size(data, kind, k, threads)
        sample = sample_of(data, k, kind.has_matrices, threads)
        n_rows = float(np.ldexp(sample.total_weight, data.exponent))

        starter = Starter(sample, data, {}, random)
        whole = starter._replace(sample=sample_of(data, 1, kind.has_matrices, threads)).at_random(0)
        priors, reg_covar = self._priors(whole, n_rows), self._reg_covar(kind, d, goes_on=goes_on)
        if reg_covar is None and (goes_on or self.init_params != "kmeans"):
            reg_covar = auto_reg_covar(starter.rough_clusters(), kind)
        previous = getattr(self, "lower_bound_", -math.inf) if goes_on else -math.inf

        def runs() -> Iterator[tuple[Variational, list[float], bool]]:
            nonlocal reg_covar
            for number in range(1 if goes_on else self.n_init):
                if not goes_on:
                    clusters = starter.clusters(self.init_params, refines=number == 0)
                reg_covar = auto_reg_covar(clusters, kind) if reg_covar is None else reg_covar
                steps = VariationalSteps(
                    sample, n_rows, priors, reg_covar, Regularizer(kind, np.zeros(d), threads)
                )
                start = (
                    Variational(self._last_fit(d), self._hyperparameters(k, d))
                    if goes_on
                    else steps.posterior(clusters)
                )
                with progress("Variational EM", None, show=self.verbose) as advance:
                    run = EM(self.max_iter, self.tol).iterate(steps.step, start, previous, advance)
                yield run

        best, bounds, has_converged = best_run(runs(), lambda run: -run[1][-1] if run[1] else 0, unit=n_rows)
        self._keep(best.mixture._replace(weights=best.hyperparameters.weights()), kind, sample)
        concentration, self.mean_precision_, self.degrees_of_freedom_ = best.hyperparameters
        self.weight_concentration_ = tuple(concentration) if priors.is_process else concentration
        self.weight_concentration_prior_, self.degrees_of_freedom_prior_ = (
            priors.concentration,
            priors.degrees_of_freedom,
        )
        self.mean_precision_prior_, self.mean_prior_ = priors.mean_precision, priors.mean
        self.covariance_prior_, self.reg_covar_ = priors.covariance, np.asarray(reg_covar)
        self._record(bounds, has_converged)
        return self

    def _priors(self, whole: ComponentStatistics, n_rows: float) -> Priors:
        """Return the priors, with defaults from the statistics of all rows."""
        kind, mean = self._kind(), whole.means[0]
        d, shape = len(mean), kind.inner_shape(1, len(mean))[1:] if kind.code != "VII" else ()
        if self.covariance_prior is None:
            covariance = kind.pool(whole.covariances, whole.shares) * (
                n_rows / (n_rows - 1) if n_rows >= 2 else 1
            )
        else:
            covariance = check_numbers("covariance_prior", self.covariance_prior, shape)
            covariance = check_spreads(
                "covariance_prior", covariance.reshape(kind.public_shape(1, d)), kind, 1, d
            )
            invert("covariance_prior", covariance)
        return Priors(
            self.weight_concentration_prior_type == "dirichlet_process",
            self._prior("weight_concentration_prior", 1 / self.n_components),
            self._prior("mean_precision_prior", 1),
            mean if self.mean_prior is None else check_numbers("mean_prior", self.mean_prior, (d,)),
            self._prior("degrees_of_freedom_prior", d, above=d - 1),
            covariance.reshape(shape)[()],
        )

    def _prior(self, name: str, default: float, above: int = 0) -> float:
        value = default if getattr(self, name) is None else getattr(self, name)
        if not above < as_float(value) < math.inf:
            raise ValueError(f"{name} must be a finite number above {above}; got {value!r}.")
        return float(value)

    def _hyperparameters(self, k: int, d: int) -> Hyperparameters:
        is_process, is_tied = (
            self.weight_concentration_prior_type == "dirichlet_process",
            self._kind().code == "EEE",
        )
        fields = (
            ("weight_concentration_", (2, k) if is_process else (k,), 0),
            ("mean_precision_", (k,), 0),
            ("degrees_of_freedom_", () if is_tied else (k,), d - 1),
        )
        values = []
        for name, shape, above in fields:
            values.append(check_numbers(name, getattr(self, name), shape))
            if values[-1].min() <= above:
                raise ValueError(f"{name} must be above {above}.")
        return Hyperparameters(values[0], values[1], values[2][()])

    def _mixture(self, shape: tuple[int, int] | None = None) -> Mixture:
        mixture = super()._mixture(shape)
        k, d = mixture.means.shape
        return mixture._replace(log_weights=self._hyperparameters(k, d).log_weights(d))
