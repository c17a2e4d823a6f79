"""The KMeans estimator."""

from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.random import RandomState

from julei._backends.arrays import Array, Floats
from julei._backends.checks import check_choice, check_count, check_non_negative, check_verbose
from julei._backends.dataset import backend_of, open_dataset
from julei._backends.fitting import FewDistinctRowsWarning, MaxIterWarning, atomic, best_run
from julei._backends.seeds import check_seed
from julei._backends.threads import Threads
from julei._messages import warn
from julei._messages.progress import progress
from julei._saved import expect
from julei.kmeans._base import BaseKMeans
from julei.kmeans._lloyd import Lloyd
from julei.kmeans._points import Points, PointSet, absolute_tolerance, merge_copies
from julei.kmeans._refine import KMeansRun, count_starts, refine, restart, run_from
from julei.kmeans._stages import StagedFit, staging_pays
from julei.kmeans._zero_rows import NO_ZERO_ROWS, set_aside
from julei.kmeans.bounded._driver import BoundedSolution, bounds_for, fit_bounded
from julei.kmeans.bounded._sizes import SizeBounds


class KMeans(BaseKMeans):
    """Exact k-means that escapes poor local optima.

    Use it for compact, roughly round clusters of numbers, when you know about how many you want.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. `select_k` can choose it.
    init : {"k-means++", "random"}, array of shape (n_clusters, n_features) or callable, default="k-means++"
        The starting centres: greedy k-means++, rows drawn at random, the given centres, or those that
        ``init(X, n_clusters, random_state=...)`` returns.
    n_init : "auto" or int, default="auto"
        The number of starts, of which the best is kept and then refined. "auto" is 10 for random and callable
        starts, and otherwise 1; a refined k-means++ fit of up to 20 clusters tries up to 9 more, on a sample. A
        large fit compares its starts on a sample, and "auto" is then as for k-means++.
    max_iter : int, default=300
        The most iterations in one run of Lloyd's algorithm.
    tol : float, default=1e-4
        A run stops when the centres' squared steps add up to at most `tol` times the mean variance of a column.
        A large fit at the default effort stops when an iteration gains less than `tol` of the inertia. With 0, both
        run until no centre moves.
    verbose : int or bool, default=0
        Whether to show progress on standard error.
    random_state : int, RandomState or None, default=None
        The seed. One seed gives the same bits at any number of threads.
    copy_x : bool, default=True
        Has no effect: X is never modified.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Has no effect: both give the same result, and pruning follows the data.
    refine : "auto" or bool, default="auto"
        Whether to escape local optima by adding and removing centres. "auto" does unless `init` is an array or
        `max_iter` is 1. False is plain Lloyd, and True also refines a given start.
    effort : {"quick", "default", "best"}, default="default"
        How hard a large fit searches. "quick" trains on samples alone, from random rows, and its inertia is a few
        percent higher. "default" starts on samples and ends on all rows. "best" also starts on all rows, and refines
        there. Labels and inertia are exact for the centres at each. Small fits, fits from given centres and those
        with `refine=False` are the same at every effort. Dask input gets "best", and "quick" is refused.
    size_min, size_max : float or None, default=None
        Bounds on each cluster's number of rows, or on its total `sample_weight`. They need dense rows in memory.
        `labels_` keep them, while `predict` gives the nearest centre. Bounds that can't be met are refused.
    metric : {"euclidean", "cosine", "haversine"}, default="euclidean"
        Under "cosine", rows and centres are directions (spherical k-means), which suits text and embeddings. Under
        "haversine" they are latitudes and longitudes, in radians.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    cluster_centers_ : float64 array of shape (n_clusters, n_features)
        The centres. There are fewer, with a warning, only if X has fewer distinct rows.
    labels_ : int32 array of shape (n_samples,)
        Each row's nearest centre, the lowest on a tie, unless sizes are bounded. It is a Dask array, not yet
        computed, if X was on Dask.
    n_clusters_ : int
        The number of centres.
    inertia_ : float
        The weighted sum of squared distances to the rows' centres; under "cosine", of cosine distances, and under
        "haversine", of squared chords of the unit sphere.
    n_iter_ : int
        The iterations of Lloyd's algorithm on all rows from the best start, refinement aside.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    MiniBatchKMeans : Takes a stream of rows.
    KMedoids : Centres that are rows, under any metric.
    GaussianMixture : Elliptical clusters, with probabilities.
    select_k : Choose the number of clusters.

    References
    ----------
    .. [1] S. Lloyd, "Least squares quantization in PCM", IEEE Transactions on Information Theory 28(2), 1982.
    .. [2] D. Arthur and S. Vassilvitskii, "k-means++: the advantages of careful seeding", SODA, 2007.
    .. [3] G. Hamerly, "Making k-means even faster", SIAM International Conference on Data Mining, 2010.
    .. [4] B. Fritzke, "The breathing k-means algorithm", arXiv:2006.15666, 2020.
    .. [5] P. Bradley, K. Bennett and A. Demiriz, "Constrained k-means clustering", Microsoft Research, 2000.

    Examples
    --------
    >>> from julei import KMeans
    >>> model = KMeans(2, random_state=0).fit([[0], [1], [2], [10], [11], [12]])
    >>> sorted(model.cluster_centers_.ravel().tolist()), model.inertia_
    ([1.0, 11.0], 4.0)
    >>> bool(model.predict([[9]])[0] == model.labels_[-1])
    True
    """

    _saved = expect.Saved(
        {
            **expect.DASK_CLUSTERS,
            "cluster_centers_": expect.floats("kd"),
            "inertia_": expect.number(),
            "n_iter_": expect.count(),
        },
        {"metric": expect.one_of("euclidean", "cosine", "haversine")},
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int | bool = 0,
        random_state: int | np.random.RandomState | None = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        refine: bool | str = "auto",
        effort: str = "default",
        size_min: float | None = None,
        size_max: float | None = None,
        metric: str = "euclidean",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.refine = refine
        self.effort = effort
        self.size_min = size_min
        self.size_max = size_max
        self.metric = metric
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centres.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The rows. A Dask array or frame is fitted where it is: see docs/dask.md.
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            Weight 0 is an absent row, and weight 3 is three copies.

        Returns
        -------
        self
        """
        self._check_parameters()
        if self.effort == "quick" and backend_of(X) != "threads":
            raise ValueError(
                "effort='quick' needs the rows in memory. Fit a sample of them, or lower max_iter."
            )
        n_starts, random = self._count_starts(10), check_seed(self.random_state)
        data = open_dataset(X, sample_weight, Threads(self.n_jobs), estimator=self, accept_sparse=True)
        is_bounded = self.size_min is not None or self.size_max is not None  # Then a row of zeros is refused.
        zeros = NO_ZERO_ROWS if is_bounded else set_aside(data, self.metric)
        points, given = self._prepare(data, n_starts, random)
        k = int(self.n_clusters)
        bounds = bounds_for(data, k, self.size_min, self.size_max)
        is_worth_refining = not self._has_fixed_start() and self.max_iter > 1
        refines = is_worth_refining if self.refine == "auto" else bool(self.refine)
        if bounds is not None and isinstance(points, Points):
            error, centers, n_iter, labels = self._fit_bounded(
                points, bounds, given, n_starts, refines, random
            )
        else:
            is_large = staging_pays(points, k)  # Few distinct rows don't make a quick fit a thorough one.
            points, numbers = merge_copies(points, k)
            error, centers, n_iter, partition = self._fit_freely(
                points, given, n_starts, refines, random, is_large
            )
            if len(centers) < k:
                warn(FewDistinctRowsWarning(len(centers), k))
            elif n_iter == self.max_iter and not partition.sums().counts.all():
                warn(
                    MaxIterWarning(
                        f"A cluster is empty after max_iter={self.max_iter} iterations. Allow more."
                    )
                )
            scaling = points.scaling
            if scaling.on_globe:  # Angles round the centres, and `predict` must break ties alike.
                partition.assign(scaling.enter(scaling.leave(centers)))
            labels = partition.labels if numbers is None else partition.labels.take(numbers)
        self.cluster_centers_ = points.scaling.leave(centers)
        self.labels_: Array = zeros.filled(labels, 0)
        self.n_clusters_ = len(centers)
        self.inertia_ = points.scaling.inertia(error, data.exponent) + zeros.inertia
        self.n_iter_ = n_iter
        self._fitted_metric = self.metric
        return self

    def _fit_freely(
        self,
        points: PointSet,
        given: Floats | None,
        n_starts: int,
        refines: bool,
        random: RandomState,
        is_large: bool,
    ) -> KMeansRun:
        runs = []
        if refines and given is None and isinstance(points, Points) and is_large:
            runs.append(self._fit_in_stages(points, n_starts, random))
        if not runs or self.effort == "best":
            runs = [self._fit_on_all_rows(points, given, n_starts, runs, refines, random)]
        return runs[0]

    def _fit_bounded(
        self,
        points: Points,
        bounds: SizeBounds,
        given: Floats | None,
        n_starts: int,
        refines: bool,
        random: RandomState,
    ) -> BoundedSolution:
        """A refined fit starts from the one without bounds, which is the answer if it happens to keep them."""
        k = int(self.n_clusters)
        if refines:
            is_large = staging_pays(points, k)
            error, centers, n_iter, partition = self._fit_freely(
                points, given, n_starts, refines, random, is_large
            )
            if bounds.are_kept(partition.labels, points.weights, k):
                return BoundedSolution(error, centers, n_iter, partition.labels)
            starts = [centers]
        else:
            starts = [self._start(points, given, number, random) for number in range(n_starts)]
        tolerance = absolute_tolerance(self.tol, points, self.n_features_in_)
        lloyd = Lloyd(self.max_iter, tolerance, points.scaling.on_sphere)
        with progress("Iterating", None, show=self.verbose) as advance:
            return fit_bounded(points, k, bounds, starts, lloyd, random if refines else None, advance)

    def _fit_in_stages(self, points: Points, n_starts: int, random: RandomState) -> KMeansRun:
        k = int(self.n_clusters)
        n_starts = count_starts(k, len(points.weights)) if self.n_init == "auto" else n_starts
        with progress("Iterating", None, show=self.verbose) as advance:
            fit = StagedFit(points, k, n_starts, int(self.max_iter), random, advance)
            return fit.quick() if self.effort == "quick" else fit.default(self.init, self.tol)

    def _fit_on_all_rows(
        self,
        points: PointSet,
        given: Floats | None,
        n_starts: int,
        rivals: list[KMeansRun],
        refines: bool,
        random: RandomState,
    ) -> KMeansRun:
        """Run Lloyd's algorithm from each start, and refine the best of those runs and the rivals."""
        tolerance = absolute_tolerance(self.tol, points, self.n_features_in_)
        lloyd = Lloyd(self.max_iter, tolerance, points.scaling.on_sphere)

        def run(number: int) -> KMeansRun:
            centers = self._start(points, given, number, random)
            with progress("Lloyd's algorithm", None, show=self.verbose) as advance:
                return run_from(centers, points, lloyd, advance)

        best = best_run(map(run, range(n_starts)), attrgetter("error"))
        if not (refines and 1 < len(best.centers) == self.n_clusters):
            return best
        with progress("Refining", None, show=self.verbose) as advance:
            if self.n_init == "auto" and given is None and n_starts == 1 and isinstance(points, Points):
                best = restart(best, points, lloyd, random, advance)
            best = best_run([best, *rivals], attrgetter("error"))
            centers, error = refine(best.partition, best.centers, lloyd, random, advance)
        return best._replace(error=error, centers=centers)

    def _check_parameters(self) -> None:
        check_count("max_iter", self.max_iter)
        check_non_negative("tol", self.tol)
        check_verbose(self.verbose)
        check_choice("copy_x", self.copy_x, (True, False))
        check_choice("algorithm", self.algorithm, ("lloyd", "elkan"))
        check_choice("refine", self.refine, ("auto", True, False))
        check_choice("effort", self.effort, ("quick", "default", "best"))
        check_choice("metric", self.metric, ("euclidean", "cosine", "haversine"))
        for name in ("size_min", "size_max"):
            if getattr(self, name) is not None:
                check_non_negative(name, getattr(self, name))

    def _export_state(self) -> expect.Fields:
        return {"metric": getattr(self, "_fitted_metric", self.metric)}

    def _restore_state(self, metric: str) -> None:
        self._fitted_metric = metric
