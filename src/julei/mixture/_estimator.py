"""The GaussianMixture estimator."""

import math
from typing import Any, Self

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.checks import check_choice
from julei._backends.fitting import atomic, best_run
from julei._backends.seeds import check_seed
from julei._backends.threads import Threads
from julei._messages import warn
from julei._messages.progress import progress, unreported
from julei._saved import expect
from julei.distances._matrix import warn_if_distances
from julei.mixture._base import SAVED_ATTRIBUTES, BaseMixture, FiniteMixture, pick_scores
from julei.mixture._checks import check_range, check_size, check_start
from julei.mixture._choice import candidates, degenerate, repaired
from julei.mixture._em import EM, EmSolution, Start
from julei.mixture._model import COVARIANCE_TYPES, MODELS, CovarianceType
from julei.mixture._regularization import CollapseWarning, Regularizer
from julei.mixture._sample import Sampling, sample_of
from julei.mixture._starts import Starter
from julei.mixture.missing._hot_deck import filled_sample

_KINDS = COVARIANCE_TYPES | MODELS


class GaussianMixture(BaseMixture, FiniteMixture):
    """A mixture of Gaussians, fitted by expectation–maximisation (EM), in any unit and at any origin.

    Use it for elliptical or overlapping clusters, or when each row's probabilities matter.

    Parameters
    ----------
    n_components : int, default=1
        The number of Gaussians. `bic` and `icl` help to choose it.
    covariance_type : {"full", "tied", "diag", "spherical", "auto"} or a code, default="full"
        Each component has a covariance matrix, or all share one, or each has a variance for each column, or one
        variance. A code of mclust's says whether the components' volumes, shapes and orientations are equal (E),
        variable (V) or the identity (I): "EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV",
        "VEV", "EVV" or "VVV". "auto" fits all 14, and keeps the one of lowest `bic` that is not degenerate.
    allow_missing : bool, default=False
        Whether NaN is a missing cell, and not an error. Such cells are integrated out, in fitting and predicting.
    tol : float, default=1e-3
        A run stops when an iteration changes the log-likelihood of an average row by less than this. EM is slow
        where groups overlap, so use 1e-6 or less, with a greater `max_iter`, to compare close fits. With missing
        cells, the run that is kept goes on to a hundredth of this, as far as `max_iter` allows.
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
    covariance_type_ : str
        The code that "auto" chose, or else `covariance_type`.
    weights_ : float64 array of shape (n_components,)
        Each component's share of the rows.
    means_ : float64 array of shape (n_components, n_features)
        Each component's mean.
    covariances_ : float64 array
        For k components and d columns, of shape (k, d, d) if full, (d, d) if tied, (k, d) if diagonal and (k,) if
        spherical. "EEE" is tied, codes that end in "II" are spherical, others that end in "I" diagonal, and the
        rest full.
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
    BayesianGaussianMixture : Empties the components that it doesn't need.
    KMeans : Round clusters without probabilities, and faster.

    Notes
    -----
    From the same start, the log-likelihoods are those of mclust 6.0. The exception is "VVE", where mclust leaves the
    volumes out of its estimate of the axes, so that julei's M step is likelier. With missing cells, the start fills
    each from the nearest row that has it.

    ``reg_covar="auto"`` takes each column's median variance within the starting clusters, so that neither gaps nor
    outliers raise it. Where that is zero, it takes the variance across the clusters, then the smallest value of another
    column, and then 1.

    A component can collapse in three ways:

    - One with no variance but `reg_covar` in some direction stays so. There is no warning if the whole table is flat in
      that direction, or if `reg_covar` is well above a ten-thousandth of the column's variance.
    - One that is singular even with `reg_covar` also gets the "auto" amount, and a billionth of its own variances.
    - One that loses all its rows keeps its mean, with weight 0, so there are always `n_components`.

    A component is degenerate if it collapsed, or has under 4 rows for variances of its own, or under 2(d + 1) for a
    matrix in d columns. ``covariance_type="auto"`` passes over a fit with such a component. `select_k` scores it with
    the other components' mean covariance, so that an outlier can still have a component.

    Values above 10¹⁴⁰, and a non-zero column that is all below 10⁻¹²⁰, are refused, since their variances could leave
    float64.

    References
    ----------
    .. [1] A. P. Dempster, N. M. Laird and D. B. Rubin, "Maximum likelihood from incomplete data via the EM
       algorithm", Journal of the Royal Statistical Society B 39(1), 1977.
    .. [2] C. Biernacki, G. Celeux and G. Govaert, "Assessing a mixture model for clustering with the integrated
       completed likelihood", IEEE Transactions on Pattern Analysis and Machine Intelligence 22(7), 2000.
    .. [3] G. Celeux and G. Govaert, "Gaussian parsimonious clustering models", Pattern Recognition 28(5), 1995.
    .. [4] Z. Ghahramani and M. I. Jordan, "Supervised learning from incomplete data via an EM approach", Advances
       in Neural Information Processing Systems 6, 1994.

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
    _saved = expect.Saved({**SAVED_ATTRIBUTES, "covariance_type_": expect.one_of(*_KINDS)})

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        allow_missing: bool = False,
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
        self.allow_missing = allow_missing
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
            Weight 0 is an absent row, and weight 3 is three copies. In choosing the covariance, weights that
            average below 1, such as shares, count as if they averaged 1.

        Returns
        -------
        self
        """
        self._check_arguments()
        threads, random = Threads(self.n_jobs), check_seed(self.random_state)
        goes_on = self.warm_start and self.__sklearn_is_fitted__()
        data, has_missing = self._open(X, sample_weight, threads, reset=not goes_on)
        warn_if_distances(data.checked, threads, "use KMedoids(metric='precomputed')")
        check_range(data)
        k, d = int(self.n_components), data.checked.X.shape[1]
        samples = {each: sample_of(data, k, each, threads, has_missing=has_missing) for each in (False, True)}
        with np.errstate(over="ignore"):
            n_rows = max(float(np.ldexp(samples[False].total_weight, data.exponent)), data.n_present)
        kinds = candidates(k, d, n_rows) if self.covariance_type == "auto" and not goes_on else [self._kind()]
        widest = kinds[-1]
        check_size(data, widest, k, threads)

        given = check_start(self.weights_init, self.means_init, self.precisions_init, widest, k, d)
        reg_covars = {kind: self._reg_covar(kind, d, goes_on=goes_on) for kind in kinds}
        previous = -math.inf
        if goes_on:
            given, previous = self._last_fit(d)._asdict(), getattr(self, "lower_bound_", previous)
        starter = Starter(samples[widest.has_matrices], data, given, random)
        if has_missing:
            filled = filled_sample(data, k, random, threads)
            starter = Starter(sample_of(filled, k, widest.has_matrices, threads), filled, given, random)

        def run(start: Start) -> EmSolution:
            sample = samples[start.regularizer.kind.has_matrices]
            with progress("EM", None, show=self.verbose) as advance:
                return EM(self.max_iter, self.tol).run(sample, start, previous, advance)

        def cost(solution: EmSolution) -> float:
            """Return minus the log-likelihood of an average row, or among several types half its share of BIC."""
            if len(kinds) == 1:
                return -solution.likelihood
            if degenerate(solution.mixture, solution.regularizer, n_rows).any():
                return math.inf
            kind = solution.regularizer.kind
            sample = samples[kind.has_matrices]
            score = sample.total(solution.mixture, pick_scores) / sample.total_weight
            return kind.n_parameters(k, d) * math.log(n_rows) / (2 * n_rows) - score

        solutions = map(run, starter.starts(self.init_params, self.n_init, reg_covars, self.tol))
        _, best = best_run(((cost(each), each) for each in solutions), lambda pair: pair[0], unit=1)
        if has_missing and best.has_converged:
            best = self._settled(best, samples[best.regularizer.kind.has_matrices])
        kind, self.reg_covar_ = best.regularizer.kind, best.regularizer.reg_covar
        self.covariance_type_ = kind.code if self.covariance_type == "auto" else self.covariance_type
        self._keep(best.mixture, kind, samples[kind.has_matrices])
        self._record(best.likelihoods, best.has_converged)
        if self.max_iter and len(collapsed := np.flatnonzero(best.regularizer.collapsed(best.mixture))):
            warn(CollapseWarning(collapsed))
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = bool(self.allow_missing)
        return tags

    def _settled(self, solution: EmSolution, sample: Sampling) -> EmSolution:
        """Go on from a solution. The means of a column with many holes still move when the likelihood hardly does."""
        em = EM(self.max_iter - len(solution.likelihoods), self.tol / 100)
        more = em.run(sample, Start(solution.mixture, solution.regularizer), solution.likelihood, unreported)
        return solution._replace(mixture=more.mixture, likelihoods=solution.likelihoods + more.likelihoods)

    def _check_arguments(self) -> None:
        super()._check_arguments()
        check_choice("covariance_type", self.covariance_type, [*_KINDS, "auto"])
        check_choice("allow_missing", self.allow_missing, (True, False))
        if self.covariance_type == "auto" and self.precisions_init is not None:
            raise ValueError(
                "precisions_init has the shape of one covariance_type, so name that type, not 'auto'."
            )

    def _kind(self) -> CovarianceType:
        name = self.covariance_type_ if self.covariance_type == "auto" else self.covariance_type
        check_choice("covariance_type", name, _KINDS)
        return _KINDS[name]

    def _n_parameters(self) -> int:
        return self._kind().n_parameters(*np.shape(self.means_))

    def _comparable_bic(self, X: Any, sample_weight: Any = None) -> float:
        """Return the BIC with any degenerate components repaired, or infinity if all are degenerate."""
        sample, mixture, _ = self._open_new(X, sample_weight)
        regularizer, n_rows = Regularizer(self._kind(), self.reg_covar_, sample.threads), sample.total_weight
        if (is_degenerate := degenerate(mixture, regularizer, n_rows)).all():
            return math.inf
        likelihood = sample.total(repaired(mixture, is_degenerate), pick_scores)
        return float(-2 * likelihood + math.log(n_rows) * self._n_parameters())
