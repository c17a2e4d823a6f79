"""The KMeans estimator."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from julei._backends.arrays import Array, Floats
from julei._backends.blockwise import blockwise, float_type
from julei._backends.budget import require_memory
from julei._backends.checks import (
    Checked,
    check_choice,
    check_count,
    check_non_negative,
    check_rows,
    check_verbose,
)
from julei._backends.dataset import open_dataset
from julei._backends.fitting import FewDistinctRowsWarning, atomic, best_run
from julei._backends.seeds import check_seed
from julei._backends.threads import Block, Threads
from julei._messages import warn
from julei._messages.progress import progress
from julei._saved import expect
from julei._simd.host import LANES
from julei.distances._matrix import warn_if_distances
from julei.kmeans._lloyd import Lloyd
from julei.kmeans._partition import Partition
from julei.kmeans._points import Points, points_of
from julei.kmeans._refine import refine
from julei.kmeans._restarts import KMeansRun, restart, run_from
from julei.kmeans._scaling import RowScaling, directions, embed

_CENTER_COPIES = 12  # arrays of the centres' size that a fit holds at its peak


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Exact k-means that escapes poor local optima.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"k-means++", "random"}, array of shape (n_clusters, n_features) or callable, default="k-means++"
        The starting centres: greedy k-means++, rows drawn at random, the given centres, or those that
        ``init(X, n_clusters, random_state=...)`` returns.
    n_init : "auto" or int, default="auto"
        The number of starts, of which the best is kept and then refined. "auto" is 10 for random and callable
        starts, and otherwise 1; a refined k-means++ fit of up to 20 clusters tries up to 9 more, on a sample.
    max_iter : int, default=300
        The most rounds in one run of Lloyd's algorithm.
    tol : float, default=1e-4
        A run stops when the centres' squared steps add up to at most `tol` times the mean variance of a column.
    verbose : int or bool, default=0
        Whether to show progress on standard error.
    random_state : int, RandomState or None, default=None
        The seed. One seed gives the same bits at any number of threads.
    copy_x : bool, default=True
        Has no effect: X is never modified.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Has no effect: both give the same result, and pruning follows the data.
    refine : "auto" or bool, default="auto"
        Whether to escape local optima by adding and removing centres. "auto" does unless `init` is an array.
    metric : {"euclidean", "cosine"}, default="euclidean"
        Under "cosine", rows and centres are directions (spherical k-means).
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    cluster_centers_ : float64 array of shape (n_clusters, n_features)
        The centres. There are fewer, with a warning, only if X has fewer distinct rows.
    labels_ : int32 array of shape (n_samples,)
        Each row's nearest centre, the lowest on a tie. A lazy Dask array if X was on Dask.
    n_clusters_ : int
        The number of centres.
    inertia_ : float
        The weighted sum of squared distances to the nearest centre; under "cosine", of cosine distances.
    n_iter_ : int
        The rounds of Lloyd's algorithm from the best start, refinement aside.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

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
        {"metric": expect.one_of("euclidean", "cosine")},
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
        n_starts = self._check_parameters()
        threads, random = Threads(self.n_jobs), check_seed(self.random_state)
        data = open_dataset(X, sample_weight, threads, estimator=self, reset=True, accept_sparse=True)
        warn_if_distances(data.checked, threads, "use KMedoids(metric='precomputed')")
        self._check_size(data.n_present, data.checked.X)
        given = None if isinstance(self.init, str) else self._given_starts(data.X, n_starts, random)
        points = points_of(data, self.metric, given, threads)
        scaling, k = points.scaling, int(self.n_clusters)

        def start(number: int) -> Floats:
            if given is not None:
                return scaling.enter(given[number])
            if self.init == "random":
                return points.random_rows(k, random)
            with progress("Seeding", k, show=self.verbose) as advance:
                return points.spread_rows(k, random, advance)

        def run(centers: Floats) -> KMeansRun:
            with progress("Lloyd's algorithm", None, show=self.verbose) as advance:
                return run_from(centers, points, lloyd, advance)

        tolerance = self.tol and self.tol * points.total_variance() / self.n_features_in_
        lloyd = Lloyd(self.max_iter, tolerance, scaling.on_sphere)
        best = best_run(map(run, map(start, range(n_starts))), lambda run: run.error)
        if 1 < len(best.centers) == k and (
            not self._has_fixed_start() if self.refine == "auto" else self.refine
        ):
            with progress("Refining", None, show=self.verbose) as advance:
                if self.n_init == "auto" and given is None and n_starts == 1 and isinstance(points, Points):
                    best = restart(best, points, lloyd, random, advance)
                centers, error = refine(best.partition, best.centers, lloyd, random, advance)
            best = best._replace(error=error, centers=centers)
        error, centers, n_iter, partition = best

        if len(centers) < k:
            warn(FewDistinctRowsWarning(len(centers), k))
        elif not partition.sums().counts.all():
            message = f"A cluster is empty after max_iter={self.max_iter} rounds. Allow more."
            warn(ConvergenceWarning(message))
        self.cluster_centers_ = scaling.leave(centers)
        self.labels_: Array = partition.labels
        self.n_clusters_ = len(centers)
        self.inertia_ = scaling.inertia(error, data.exponent)
        self.n_iter_ = n_iter
        self._fitted_metric = self.metric
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Fit, and return `transform(X)`."""
        return self.fit(X, sample_weight=sample_weight)._transform(X)

    @blockwise(np.int32)
    def predict(self, X: Any) -> Array:
        """Return each row's nearest centre, the lowest on a tie."""
        scaling, centers, threads = self._meet(X)
        partition = Partition(scaling.rows, np.ones(scaling.rows.shape[0]), threads)
        partition.assign(centers)
        return partition.labels

    def transform(self, X: Any) -> Array:
        """Return each row's distance to each centre: shape (n_samples, n_clusters_), float32 if X is."""
        return self._transform(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the inertia of X about the fitted centres, so that higher is better."""
        check_is_fitted(self)
        threads = Threads(self.n_jobs)
        data = open_dataset(X, sample_weight, threads, estimator=self, reset=False, accept_sparse=True)
        metric, centers = self._fitted_centers(data.checked)
        points = points_of(data, metric, centers, threads)
        partition = points.partition()
        partition.assign(points.scaling.enter(centers))
        return -points.scaling.inertia(partition.errors().sum(), data.exponent)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _export_state(self) -> expect.Fields:
        return {"metric": getattr(self, "_fitted_metric", self.metric)}

    def _restore_state(self, metric: str) -> None:
        self._fitted_metric = metric

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _has_fixed_start(self) -> bool:
        return not isinstance(self.init, str) and not callable(self.init)

    def _check_parameters(self) -> int:
        """Check what can be checked without X, and return the number of starts."""
        check_count("n_clusters", self.n_clusters)
        check_count("max_iter", self.max_iter)
        check_non_negative("tol", self.tol)
        check_verbose(self.verbose)
        check_choice("copy_x", self.copy_x, (True, False))
        check_choice("algorithm", self.algorithm, ("lloyd", "elkan"))
        check_choice("refine", self.refine, ("auto", True, False))
        check_choice("metric", self.metric, ("euclidean", "cosine"))
        if isinstance(self.init, str):
            check_choice("init", self.init, ("k-means++", "random"))
        if isinstance(self.n_init, str) and self.n_init == "auto":
            return 1 if self._has_fixed_start() or self.init == "k-means++" else 10
        n_starts = check_count("n_init", self.n_init)
        if n_starts > 1 and self._has_fixed_start():
            message = f"init gives the starting centres, so there is one start, not n_init={n_starts}."
            warn(RuntimeWarning(message))
            return 1
        return n_starts

    def _check_size(self, n_rows: int, X: Any) -> None:
        k, n_features = int(self.n_clusters), X.shape[1]
        if k > n_rows:
            raise ValueError(
                f"n_clusters={k} is more than the rows of positive weight, n_samples={n_rows}. "
                "Ask for fewer clusters."
            )
        purpose = f"Fitting {k:,} dense centres of {n_features:,} columns"
        n_used = min(n_features, X.nnz) if sparse.issparse(X) else n_features
        require_memory(
            8 * k * max(n_features, _CENTER_COPIES * n_used), purpose, "Use fewer clusters or columns."
        )

    def _given_starts(self, X: Any, n_starts: int, random: np.random.RandomState) -> Floats:
        """Return the starts that `init` holds or makes, as an array of shape (n_starts, k, n_features)."""
        starts, shape = [], (self.n_clusters, self.n_features_in_)
        for _ in range(n_starts):
            made = self.init(X, self.n_clusters, random_state=random) if callable(self.init) else self.init
            try:
                centers = np.array(made.toarray() if sparse.issparse(made) else made, dtype=np.float64)
            except (TypeError, ValueError) as error:
                raise ValueError(f"init must give an array of numbers: {error}.") from None
            if centers.shape != shape:
                raise ValueError(
                    f"init has shape {centers.shape}; it must be (n_clusters, n_features), {shape}."
                )
            if not np.isfinite(centers).all():
                raise ValueError("init contains NaN or infinity; give finite centres.")
            if self.metric == "cosine":
                centers = directions(Checked(centers, np.abs(centers).max()), "init")
            starts.append(centers)
        return np.array(starts)

    def _meet(self, X: Any) -> tuple[RowScaling, Floats, Threads]:
        """Check new rows, and return them with the fitted centres in one space."""
        check_is_fitted(self)
        threads = Threads(self.n_jobs)
        checked = check_rows(X, threads, estimator=self, reset=False, accept_sparse=True)
        metric, centers = self._fitted_centers(checked)
        scaling = embed(checked, metric, centers)
        return scaling, scaling.enter(centers), threads

    def _fitted_centers(self, checked: Checked) -> tuple[str, Floats]:
        """Return the metric and the centres that some new rows will meet."""
        centers = np.asarray(self.cluster_centers_, dtype=np.float64)  # which users do replace
        if centers.shape[1:] != checked.X.shape[1:] or not len(centers) or not np.isfinite(centers).all():
            raise ValueError(
                f"cluster_centers_ must be finite, with {checked.X.shape[1]} columns. Fit again."
            )
        metric = getattr(self, "_fitted_metric", self.metric)
        if metric == "cosine" and not np.allclose(np.linalg.norm(centers, axis=1), 1, rtol=1e-13, atol=0):
            centers = directions(Checked(centers, np.abs(centers).max()), "cluster_centers_")
        return metric, centers

    @blockwise(float_type, lambda model: len(model.cluster_centers_))
    def _transform(self, X: Any) -> Array:
        scaling, centers, threads = self._meet(X)
        n_rows, k = scaling.rows.shape[0], len(centers)
        purpose = f"The distances from {n_rows:,} rows to {k:,} centres"
        require_memory(n_rows * k * scaling.dtype.itemsize, purpose, "Transform the rows in parts.")
        result = np.empty((n_rows, k), scaling.dtype)
        fill = scaling.rows.distances_to(centers, np.dtype(np.float64))
        step = LANES * (1 + 2**11 // k)  # rows whose distances are transposed within the cache

        def fill_block(block: Block) -> None:
            for start in range(block.start, block.stop, step):
                stop = min(start + step, block.stop)
                squared = np.empty((k, stop - start))
                fill(start, stop, squared, start)
                result[start:stop] = scaling.distances(squared).T

        threads.map(fill_block, threads.blocks(n_rows, k * (8 + scaling.rows.row_size / 4), LANES))
        return result
