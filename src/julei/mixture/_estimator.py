"""The GaussianMixture estimator."""

import math
from typing import Any, Self

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.checks import check_choice, check_count, check_non_negative, check_numbers, check_verbose
from julei._backends.dataset import open_dataset
from julei._backends.fitting import atomic
from julei._backends.seeds import check_seed
from julei._backends.threads import Threads
from julei._messages import warn
from julei._saved import expect
from julei.distances._matrix import warn_if_distances
from julei.mixture._base import BaseMixture
from julei.mixture._checks import check_range, check_reg_covar, check_size, check_start
from julei.mixture._model import precisions_of
from julei.mixture._regularization import CollapseWarning
from julei.mixture._sample import sample_of
from julei.mixture._starts import METHODS, Starter

_SPREADS = ("covariances_", "precisions_", "precisions_cholesky_")


class GaussianMixture(BaseMixture):
    """A mixture of Gaussians, fitted by expectation–maximisation (EM), in any unit and at any origin.

    Use it for elliptical or overlapping clusters, or when each row's probabilities matter.

    Parameters
    ----------
    n_components : int, default=1
        The number of Gaussians. `bic` and `icl` help to choose it.
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        Each component has a covariance matrix, or all share one, or each has a variance for each column, or one
        variance.
    tol : float, default=1e-3
        A run stops when an iteration changes the log-likelihood of an average row by less than this. EM is slow
        where groups overlap, so use 1e-6 or less, with a greater `max_iter`, to compare close fits.
    reg_covar : "auto", float or array of shape (n_features,), default="auto"
        What is added to each variance. "auto" is a millionth of each column's variance within the starting
        clusters. A number, or one for each column, is in the squared unit of X; "spherical" takes their mean.
    max_iter : int, default=100
        The most iterations in one run. A warning says if they weren't enough. With 0, the result is the start.
    n_init : int, default=1
        The number of starts, of which the likeliest result is kept.
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}, default="kmeans"
        Start from the clusters of k-means, from rows that k-means++ chooses, from random responsibilities, or
        from random rows. k-means is refined for the first start and plain for the rest, so that they differ.
    weights_init : array of shape (n_components,), optional
        Starting weights, which add up to 1.
    means_init : array of shape (n_components, n_features), optional
        Starting means. k-means starts from them too.
    precisions_init : array shaped like `covariances_`, optional
        The inverses of the starting covariances. With weights and means too, nothing is drawn.
    random_state : int, RandomState or None, default=None
        The seed of the starts and of `sample`. One seed gives the same bits at any number of threads.
    warm_start : bool, default=False
        Whether a fit goes on from the last one, with its regularisation, instead of from a new start.
        The rows may be others.
    verbose : int or bool, default=0
        Whether to show progress on standard error.
    verbose_interval : int, default=10
        Has no effect: the progress bar shows every iteration.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    weights_ : float64 array of shape (n_components,)
        Each component's share of the rows.
    means_ : float64 array of shape (n_components, n_features)
        Each component's mean.
    covariances_ : float64 array
        For k components and d columns, of shape (k, d, d) if full, (d, d) if tied, (k, d) if diagonal and (k,) if
        spherical.
    precisions_ : float64 array shaped like `covariances_`
        Their inverses.
    precisions_cholesky_ : float64 array shaped like `covariances_`
        Upper triangles U for which U Uᵀ is the precision, or the square roots of diagonal precisions.
    reg_covar_ : float64 array of shape (n_features,)
        What was added to each column's variances.
    labels_ : int32 array of shape (n_samples,)
        Each row's most probable component, the lowest on a tie. It is a Dask array if X was on Dask.
    n_clusters_ : int
        The number of components. One may be the most probable for no row.
    converged_ : bool
        Whether the run that was kept met `tol`.
    n_iter_ : int
        Its number of iterations.
    lower_bounds_ : list of float
        The log-likelihood of an average row as each of those began.
    lower_bound_ : float
        The last of them.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    KMeans : Round clusters without probabilities, and faster.

    References
    ----------
    .. [1] A. P. Dempster, N. M. Laird and D. B. Rubin, "Maximum likelihood from incomplete data via the EM
       algorithm", Journal of the Royal Statistical Society B 39(1), 1977.
    .. [2] C. Biernacki, G. Celeux and G. Govaert, "Assessing a mixture model for clustering with the integrated
       completed likelihood", IEEE Transactions on Pattern Analysis and Machine Intelligence 22(7), 2000.

    Examples
    --------
    >>> from julei import GaussianMixture
    >>> model = GaussianMixture(2, random_state=0).fit([[0], [1], [2], [10], [11], [12]])
    >>> sorted(model.means_.ravel().round(6).tolist()), model.weights_.round(6).tolist()
    ([1.0, 11.0], [0.5, 0.5])
    >>> model.predict_proba([[6]]).round(6).tolist()
    [[0.5, 0.5]]
    """

    reg_covar_: Floats
    _saved = expect.Saved(
        {
            **expect.DASK_CLUSTERS,
            "weights_": expect.floats("k"),
            "means_": expect.floats("kd"),
            **dict.fromkeys(_SPREADS, expect.typed(np.ndarray)),
            "reg_covar_": expect.floats("d"),
            "converged_": expect.typed(bool),
            "n_iter_": expect.count(),
            "lower_bounds_": expect.typed(list[float]),
            "lower_bound_": expect.typed(float),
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
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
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
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the components. A `ConvergenceWarning` tells of one that collapsed, or of too few iterations.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The rows. A Dask array or frame is fitted where it is: see docs/dask.md.
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            Weight 0 is an absent row, and weight 3 is three copies.

        Returns
        -------
        self
        """
        self._check_parameters()
        kind, threads, random = self._kind(), Threads(self.n_jobs), check_seed(self.random_state)
        goes_on = self.warm_start and self.__sklearn_is_fitted__()
        data = open_dataset(X, sample_weight, threads, estimator=self, reset=not goes_on)
        warn_if_distances(data.checked, threads, "use KMedoids(metric='precomputed')")
        check_range(data)
        k, d = int(self.n_components), data.checked.X.shape[1]
        check_size(data, kind, k, threads)
        sample = sample_of(data, k, kind.has_matrices, threads)

        given = check_start(self.weights_init, self.means_init, self.precisions_init, kind, k, d)
        reg_covar = check_reg_covar(self.reg_covar, kind, d)
        previous = -math.inf
        if goes_on:
            given, previous = self._last_fit(d), getattr(self, "lower_bound_", previous)
            if reg_covar is None and hasattr(self, "reg_covar_"):
                reg_covar = check_numbers("reg_covar_", self.reg_covar_, (d,))

        starts = Starter(sample, data, kind, given, random).starts(self.init_params, self.n_init, reg_covar)
        mixture, _, _, regularizer = self._fit_from(sample, starts, previous)
        shape = kind.public_shape(k, d)
        self.weights_, self.means_, self.reg_covar_ = mixture.weights, mixture.means, regularizer.reg_covar
        self.covariances_ = mixture.covariances.reshape(shape)
        self.precisions_ = precisions_of(mixture.factors).reshape(shape)
        self.precisions_cholesky_ = mixture.factors.reshape(shape)
        if self.max_iter and len(collapsed := np.flatnonzero(regularizer.collapsed(mixture))):
            warn(CollapseWarning(collapsed))
        return self

    def _check_parameters(self) -> None:
        for name in ("n_components", "n_init", "verbose_interval"):
            check_count(name, getattr(self, name))
        check_count("max_iter", self.max_iter, minimum=0)
        check_non_negative("tol", self.tol)
        check_choice("init_params", self.init_params, METHODS)
        check_choice("warm_start", self.warm_start, (True, False))
        check_verbose(self.verbose)

    def _last_fit(self, d: int) -> dict[str, Floats]:
        try:
            return self._mixture((int(self.n_components), d))._asdict()
        except ValueError as error:
            raise ValueError(f"warm_start can't go on from the last fit: {error}") from None
