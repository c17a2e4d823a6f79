"""The MiniBatchKMeans estimator."""

from typing import Any, Self, cast

import numpy as np
from numpy.random import RandomState

from julei._backends.arrays import Floats
from julei._backends.checks import check_choice, check_count, check_non_negative, check_verbose
from julei._backends.dask_input import refuse_dask
from julei._backends.dataset import Dataset, open_dataset
from julei._backends.fitting import FewDistinctRowsWarning, atomic, best_run
from julei._backends.seeds import check_seed
from julei._backends.threads import Threads
from julei._messages import warn
from julei._messages.progress import progress
from julei._saved import expect
from julei.kmeans._base import BaseKMeans
from julei.kmeans._minibatch import MiniBatch, RunningMeans, Urn, error_of_means, fill_empty_clusters
from julei.kmeans._partition import Partition
from julei.kmeans._points import Points, absolute_tolerance


class MiniBatchKMeans(BaseKMeans):
    """k-means that learns from small random batches, or from a stream of rows.

    Use it where the rows come a few at a time, or are too many to label. Its inertia is usually a few percent
    higher. The centres come from samples, but labels and inertia are exact for those centres.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"k-means++", "random"}, array of shape (n_clusters, n_features) or callable, default="k-means++"
        The starting centres: greedy k-means++ or random rows, both from a sample of `init_size` rows; the given
        centres; or those that ``init(X, n_clusters, random_state=...)`` returns.
    max_iter : int, default=100
        The most passes over the rows. A pass is as many batches as add up to X.
    batch_size : int, default=1024
        The rows in a batch, which are drawn by weight and with replacement.
    verbose : int or bool, default=0
        Whether to show progress on standard error.
    compute_labels : bool, default=True
        Whether to label all rows at the end. If not, there is no `labels_`, and `inertia_` is an estimate.
    random_state : int, RandomState or None, default=None
        The seed. One seed gives the same bits at any number of threads.
    tol : float, default=0.0
        The fit stops when the centres' squared steps add up to at most `tol` times the mean variance of a column.
        With 0, it never stops for that reason.
    max_no_improvement : int or None, default=10
        The fit stops after this many batches without a new low in their smoothed inertia. With None, it doesn't.
    init_size : int or None, default=None
        The rows that starts are drawn from and compared on. None is three batches, or if that is fewer than
        `n_clusters`, three rows for each cluster.
    n_init : "auto" or int, default="auto"
        The number of starts, of which only the best is run. "auto" is 3 for random and callable starts, otherwise 1.
    reassignment_ratio : float, default=0.01
        A centre that has had less than this share of the busiest centre's weight moves to a random row. Use 0 to
        keep very small clusters.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    cluster_centers_ : float64 array of shape (n_clusters, n_features)
        The centres. There are fewer, with a warning, only if X has fewer distinct rows.
    labels_ : int32 array of shape (n_samples,)
        Each row's nearest centre, the lowest on a tie. After `partial_fit`, the rows are the last batch.
    n_clusters_ : int
        The number of centres.
    inertia_ : float
        The weighted sum of those rows' squared distances to their nearest centres.
    n_iter_ : int
        The number of passes that `fit` began.
    n_steps_ : int
        The number of batches so far.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    KMeans : Finds a lower inertia, and has a quick effort.

    References
    ----------
    .. [1] D. Sculley, "Web-scale k-means clustering", International Conference on World Wide Web, 2010.

    Examples
    --------
    >>> from julei import MiniBatchKMeans
    >>> model = MiniBatchKMeans(2, random_state=0)
    >>> for batch in ([[0], [10]], [[1], [11]], [[2], [12]]):
    ...     model = model.partial_fit(batch)
    >>> sorted(model.cluster_centers_.ravel().tolist()), model.n_steps_
    ([1.0, 11.0], 3)
    """

    _saved = expect.Saved(
        {
            **expect.DASK_CLUSTERS,  # in which the labels may be absent
            "cluster_centers_": expect.floats("kd"),
            "inertia_": expect.Absentable(expect.number()),
            "n_iter_": expect.Absentable(expect.count()),
            "n_steps_": expect.count(),
        },
        {"masses": expect.floats("k"), "n_unchecked": expect.count(), "seed": expect.count()},
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int | bool = 0,
        compute_labels: bool = True,
        random_state: int | RandomState | None = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centres, from random batches of X.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The rows.
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            Weight 0 is an absent row, and weight 3 is three copies. A pass is as long as the total weight, but from
            1 to 100 times the number of rows that are present.

        Returns
        -------
        self
        """
        self._check_call(X)
        random = check_seed(self.random_state)
        data, points, urn, centers = self._begin(X, sample_weight, random)
        size, tolerance = (
            min(self.batch_size, urn.n_copies),
            absolute_tolerance(self.tol, points, data.X.shape[1]),
        )
        driver = MiniBatch(self.reassignment_ratio, tolerance, self.max_no_improvement)
        with progress("Mini-batches", None, show=self.verbose) as advance:
            max_steps = int(self.max_iter) * urn.n_copies // int(size)
            state, self.n_steps_, mean_error = driver.run(urn, centers, size, max_steps, random, advance)
        self.n_iter_, self._seed = -(-self.n_steps_ * int(size) // urn.n_copies), random.randint(2**31 - 1)
        if not self.compute_labels:
            self._keep(state, points, data, None)
            self.inertia_ = points.scaling.inertia(mean_error * points.weights.sum(), data.exponent)
            return self
        partition = points.partition().assign(state.centers)
        self._keep(fill_empty_clusters(state, partition), points, data, partition)
        if self.n_clusters_ < self.n_clusters:
            warn(FewDistinctRowsWarning(self.n_clusters_, self.n_clusters))
        return self

    @atomic
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Update the centres with one batch, which is all of X. A saved and loaded model goes on as this one would.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The rows. The first batch gives the start, so it needs at least `n_clusters` of them.
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            Weight 0 is an absent row, and weight 3 counts three times in its centre's mean.

        Returns
        -------
        self
        """
        self._check_call(X)
        if self.__sklearn_is_fitted__():
            data, _ = self._open_new(X, sample_weight)
            opened, centers = self._on_one_scale(data)
            points, state = cast("Points", opened), RunningMeans(centers, self._masses, self._n_unchecked)
            if len(centers) != len(self._masses):
                raise ValueError(f"cluster_centers_ must keep its {len(self._masses)} rows. Fit again.")
        else:
            random = check_seed(self.random_state)
            data, points, _, centers = self._begin(X, sample_weight, random)
            state, self.n_steps_ = RunningMeans(centers, np.zeros(len(centers))), 0
            self._seed = random.randint(2**31 - 1)
        with np.errstate(over="ignore"):
            if np.isinf(state.masses.sum() + np.ldexp(points.weights.sum(), data.exponent)):
                raise ValueError("The sum of sample_weight over all batches overflows. Rescale the weights.")
        random = RandomState(np.random.PCG64([self._seed, self.n_steps_]))
        state, _ = MiniBatch(self.reassignment_ratio).step(state, points, data.exponent, random)
        self._keep(
            state, points, data, points.partition().assign(state.centers) if self.compute_labels else None
        )
        self.n_steps_ += 1
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return each row's nearest centre. The arguments are those of `fit`."""
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if self.compute_labels else self.predict(X)

    def _check_call(self, X: Any) -> None:
        refuse_dask(X, "X", self)
        check_count("max_iter", self.max_iter)
        check_count("batch_size", self.batch_size)
        check_verbose(self.verbose)
        check_choice("compute_labels", self.compute_labels, (True, False))
        check_non_negative("tol", self.tol)
        check_non_negative("reassignment_ratio", self.reassignment_ratio)
        if self.max_no_improvement is not None:
            check_count("max_no_improvement", self.max_no_improvement, minimum=0)
        if self.init_size is not None:
            check_count("init_size", self.init_size)

    def _begin(self, X: Any, sample_weight: Any, random: RandomState) -> tuple[Dataset, Points, Urn, Floats]:
        """Check the first rows, and return them with the best start. The draws are made in scikit-learn's order."""
        n_starts = self._count_starts(3)
        data = open_dataset(X, sample_weight, Threads(self.n_jobs), estimator=self, accept_sparse=True)
        prepared, given = self._prepare(data, n_starts, random)
        points = cast("Points", prepared)
        points.scaling.rows.prepare(int(self.n_clusters), points.threads)
        urn = Urn(points, data.exponent)
        size = self.init_size or 3 * min(self.batch_size, urn.n_copies)
        if size < self.n_clusters and self.init_size:
            warn(
                RuntimeWarning(
                    f"init_size={size} is below n_clusters, so three rows for each cluster are used."
                )
            )
        size = min(size if size >= self.n_clusters else 3 * self.n_clusters, urn.n_copies)
        held_out = urn.sample(size, random)
        samples = (urn.sample(size, random if size < urn.n_copies else None) for _ in range(n_starts))
        starts = (self._start(sample, given, number, random) for number, sample in enumerate(samples))
        return (
            data,
            points,
            urn,
            best_run(starts, lambda start: error_of_means(held_out.partition().assign(start))),
        )

    def _keep(self, state: RunningMeans, points: Points, data: Dataset, partition: Partition | None) -> None:
        self.cluster_centers_, self.n_clusters_ = points.scaling.leave(state.centers), len(state.centers)
        self._masses, self._n_unchecked = state.masses, state.n_unchecked
        if partition is None:
            for name in ("labels_", "inertia_"):  # which an earlier fit may have left
                self.__dict__.pop(name, None)
        else:
            self.labels_ = partition.labels
            self.inertia_ = points.scaling.inertia(partition.errors().sum(), data.exponent)

    def _export_state(self) -> expect.Fields:
        return {"masses": self._masses, "n_unchecked": self._n_unchecked, "seed": self._seed}

    def _restore_state(self, masses: Floats, n_unchecked: int, seed: int) -> None:
        expect.require((masses >= 0).all(), "masses of at least 0")
        self._masses, self._n_unchecked, self._seed = masses, n_unchecked, seed
