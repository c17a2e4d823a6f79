"""The KMedoids estimator."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from julei._backends.arrays import Array, Floats
from julei._backends.blockwise import blockwise
from julei._backends.checks import (
    check_choice,
    check_count,
    check_verbose,
    scaled_weights,
    unpack_sparse_columns,
)
from julei._backends.fitting import FewDistinctRowsWarning, atomic, best_run
from julei._backends.seeds import check_seed
from julei._backends.threads import Block, Threads, split
from julei._messages import Message, warn
from julei._messages.progress import progress
from julei._saved import expect
from julei._saved.rows import reference_rows, split_data
from julei.distances._data import MetricData
from julei.distances._mixin import MetricMixin, table_rows
from julei.distances._numbered import FunctionData, MatrixData, SparseData
from julei.distances._open import open_data
from julei.distances._pairwise import distance_matrix
from julei.kmedoids._distinct import Distinct, distinct_rows
from julei.kmedoids._pam import faster_pam, seed
from julei.kmedoids._rows import MedoidRows

_BLOCK_DISTANCES = 2**16


class KMedoids(MetricMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """k-medoids clustering under any metric, in linear memory.

    Each cluster is represented by one of its rows, the medoid. The cost is the sum of the distances from each row to
    its nearest medoid, and a fit ends when no swap of a medoid for another row lowers it. Use k-medoids where rows
    have no mean, as with categories, or where outliers would pull a mean away. Its time grows with the square of the
    number of distinct rows.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    metric : str, callable, Gower or MinkovDM, default="euclidean"
        Any metric of `julei.distances.pairwise`, or "precomputed". It must be symmetric, but needn't obey the
        triangle inequality. "gower" suits mixed columns.
    metric_params : dict or None, default=None
        The metric's parameters, such as ``{"p": 3}`` for "minkowski".
    init : "k-medoids++" or array of shape (n_clusters,), default="k-medoids++"
        The starting medoids. "k-medoids++" draws each row in proportion to its distance from the rows drawn before
        it. An array gives the medoids' row indices.
    n_init : "auto" or int, default="auto"
        The number of starts, of which the best is kept. "auto" is 10 up to 400 distinct rows, and falls to 1 above
        2,000. With an array as `init`, there is one start.
    max_iter : int, default=100
        The maximum number of iterations, each of which tries every row as a medoid. A fit that reaches it warns.
    verbose : int or bool, default=0
        Whether to show progress on standard error.
    random_state : int, RandomState or None, default=None
        The seed. One seed gives the same bits at any number of threads.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core. A metric that is a function is called on one thread.

    Attributes
    ----------
    medoid_indices_ : int array of shape (n_clusters,)
        The medoids' row indices in X. There are fewer, with a warning, only if X has fewer distinct rows.
    cluster_centers_ : array or frame of shape (n_clusters, n_features), or None
        The medoids, as a float64 array. Under Gower and MinkovDM, the medoids of a dense X have X's own type. With a
        precomputed metric this is None.
    labels_ : int32 array of shape (n_samples,)
        Each row's nearest medoid, the lowest on a tie.
    n_clusters_ : int
        The number of medoids.
    inertia_ : float
        The cost: the weighted sum of distances to the nearest medoid.
    n_iter_ : int
        The number of iterations in the best start.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    julei.KMeans : Much faster, where rows have a mean.
    julei.select_k : Choose the number of clusters.

    References
    ----------
    Kaufman, L. and Rousseeuw, P. J. (1990). Finding Groups in Data: An Introduction to Cluster Analysis. Wiley.

    Schubert, E. and Rousseeuw, P. J. (2021). Fast and eager k-medoids clustering: O(k) runtime improvement of the
    PAM, CLARA, and CLARANS algorithms. Information Systems 101, 101804.

    Examples
    --------
    >>> from julei import KMedoids
    >>> model = KMedoids(2, random_state=0).fit([[0], [1], [2], [10], [11], [17]])
    >>> model.medoid_indices_.tolist(), model.inertia_
    ([1, 4], 9.0)
    >>> model.predict([[3], [9]]).tolist()
    [0, 1]
    """

    _saved = expect.Saved(
        {
            **expect.CLUSTERS,
            "medoid_indices_": expect.indices("k", below="n"),
            "cluster_centers_": expect.anything,
            "inertia_": expect.number(),
            "n_iter_": expect.count(),
        },
        {"reference": reference_rows("k")},
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: Any = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        init: Any = "k-medoids++",
        n_init: int | str = "auto",
        max_iter: int = 100,
        verbose: int | bool = 0,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the medoids.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The rows; if the metric is "precomputed", their square matrix of distances.
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            A weight of 3 counts as three copies. A row of weight 0 gets a label, but is never a medoid.

        Returns
        -------
        self
        """
        k = self._check_parameters()
        threads, random = Threads(self.n_jobs), check_seed(self.random_state)
        data = open_data(X, self.metric, self._metric_params(), threads, estimator=self)
        weights, weight_exponent = scaled_weights(sample_weight, len(data))
        if k > (n_present := np.count_nonzero(weights)):
            raise ValueError(
                f"n_clusters={k} exceeds the rows of positive weight, n_samples={n_present}. Ask for fewer."
            )
        distinct = distinct_rows(data, weights)
        rows = MedoidRows(data, distinct.firsts, distinct.weights, threads)
        given, show = self._given_start(distinct), partial(progress, show=self.verbose)
        starts = (seed(rows, given, k, random) for _ in range(self._count_starts(len(rows))))
        runs = (faster_pam(rows, start, self.max_iter, show) for start in starts)
        best = best_run(runs, lambda run: run.cost)

        indices = distinct.firsts[np.sort(best.medoids)]
        labels, distances = _assign(data, data.part(indices), threads)
        # Once the cost is 0, a medoid at distance 0 from an earlier one may have no rows.
        if not (is_used := np.bincount(labels, weights, len(indices)) > 0).all():
            indices = indices[is_used]
            labels, distances = _assign(data, data.part(indices), threads)
        if not best.has_converged:
            text = "A swap may still lower the cost after max_iter={n:d} iterations. Raise it."
            warn(ConvergenceWarning(Message("not_converged", text, n=int(self.max_iter))))
        if len(indices) < k:
            warn(FewDistinctRowsWarning(len(indices), k))
        self.medoid_indices_ = indices
        self.cluster_centers_ = _as_given(X, data, indices)
        self.labels_: Array = labels
        self.n_clusters_ = len(indices)
        self.inertia_ = _cost(distances, weights, weight_exponent)
        self.n_iter_ = best.n_iter
        self._medoids = data.take(indices)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    @blockwise(np.int32)
    def predict(self, X: Any) -> Array:
        """Return each row's nearest medoid, the lowest on a tie.

        If the metric is "precomputed", X holds each new row's distances to all the fitted rows.
        """
        return _assign(*self._open_queries(X))[0]

    @blockwise(np.float64, lambda model: model.n_clusters_)
    def transform(self, X: Any) -> Floats:
        """Return each row's distance to each medoid: shape (n_samples, n_clusters_)."""
        return distance_matrix(*self._open_queries(X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the cost of X about the fitted medoids, so that higher is better."""
        _, distances = _assign(*self._open_queries(X))
        return -_cost(distances, *scaled_weights(sample_weight, len(distances)))

    def _export_state(self) -> expect.Fields:
        return {"reference": split_data(self._medoids)}

    def _restore_state(self, reference: MetricData) -> None:
        self._medoids = reference

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_medoids")

    @property
    def _reference_data(self) -> MetricData:
        return self._medoids

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def _check_parameters(self) -> int:
        """Check what can be checked without X, and return the number of clusters."""
        check_count("max_iter", self.max_iter)
        if not (isinstance(self.n_init, str) and self.n_init == "auto"):
            check_count("n_init", self.n_init)
        check_verbose(self.verbose)
        return check_count("n_clusters", self.n_clusters)

    def _given_start(self, distinct: Distinct) -> Array:
        """Return the distinct rows that `init` names. Copies of one row count once, and seeding adds the rest."""
        if isinstance(self.init, str):
            check_choice("init", self.init, ("k-medoids++",))
            return np.empty(0, np.int64)
        given, n_rows = np.asarray(self.init), len(distinct.numbers)
        if (
            given.shape != (self.n_clusters,)
            or given.dtype.kind not in "iu"
            or len(np.unique(given[(given >= 0) & (given < n_rows)])) < len(given)
        ):
            raise ValueError(
                f"init must be 'k-medoids++' or {self.n_clusters} different row indices from 0 to {n_rows - 1}; "
                f"got {self.init!r}."
            )
        if (numbers := distinct.numbers[given]).min() < 0:
            raise ValueError(f"init names row {given[numbers.argmin()]}, whose weight is 0. Choose another.")
        return np.unique(numbers)

    def _count_starts(self, n_rows: int) -> int:
        if isinstance(self.n_init, str):
            return min(max(4000 // n_rows, 1), 10) if isinstance(self.init, str) else 1
        if self.n_init > 1 and not isinstance(self.init, str):
            message = f"init gives the starting medoids, so there is one start, not n_init={self.n_init}."
            warn(RuntimeWarning(message))
            return 1
        return int(self.n_init)

    def _open_queries(self, X: Any) -> tuple[MetricData, MetricData, Threads]:
        check_is_fitted(self)
        threads = Threads(self.n_jobs)
        return self._medoids.meet(X, threads, self), self._medoids, threads


def _assign(data: MetricData, medoids: MetricData, threads: Threads) -> tuple[Array, Floats]:
    """Return each row's nearest medoid and its distance, as `transform` measures it."""
    labels, nearest, distance_kernel = (
        np.empty(len(data), np.int32),
        np.empty(len(data)),
        data.distance_kernel,
    )

    def assign(block: Block) -> None:
        part = slice(*block)
        distances = distance_matrix(data.part(part), medoids, Threads(1), distance_kernel)
        labels[part] = distances.argmin(axis=1)
        nearest[part] = distances[np.arange(len(distances)), labels[part]]

    size = 16 + _BLOCK_DISTANCES // max(len(medoids), data.n_coordinates)
    data.threads(threads).map(assign, split(len(data), size))
    return labels, nearest


def _cost(distances: Floats, weights: Floats, weight_exponent: int) -> float:
    with np.errstate(over="ignore"):
        return float(np.ldexp((weights * distances).sum(), weight_exponent))


def _as_given(X: Any, data: MetricData, indices: Array) -> Any:
    """Return those rows of X in the form that `cluster_centers_` has."""
    if isinstance(data, MatrixData):
        return None
    if isinstance(data, SparseData):
        X = unpack_sparse_columns(X, accept_sparse=True)
    if sparse.issparse(X):
        return sparse.csr_array(X)[indices].toarray().astype(np.float64, copy=False)
    if data.table is None:
        return (data.source if isinstance(data, FunctionData) else data.rows)[indices].astype(np.float64)
    return table_rows(X, indices)
