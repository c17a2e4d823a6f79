"""The DBSCAN estimator."""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from julei._backends.arrays import Array, Floats
from julei._backends.blockwise import blockwise
from julei._backends.checks import (
    check_choice,
    check_count,
    check_verbose,
    check_weights,
    unpack_sparse_columns,
)
from julei._backends.dataset import Implementations, backend_of
from julei._backends.fitting import atomic
from julei._backends.threads import Threads
from julei._messages import InputError, warn
from julei._messages.numerals import as_float
from julei._messages.progress import Advance, progress
from julei._saved import expect
from julei._saved.rows import reference_rows, split_data, split_matrix
from julei.density._borders import NOISE
from julei.density._cores import summable
from julei.density._graph import CoreColumns, DistanceGraph, check_matrix, graph_dbscan, graph_k_distances
from julei.density._knee import k_distances, knee
from julei.density._searches import CoreRows, DbscanResult, DensityRule
from julei.density._searches import dbscan as search_dbscan
from julei.distances._catalog import canonical_name, check_power, refuse_unknown
from julei.distances._data import MetricData
from julei.distances._mixin import MetricMixin, table_rows
from julei.distances._numbered import FunctionData, MatrixData, SparseData
from julei.distances._open import open_data
from julei.neighbors._index import build_index

if TYPE_CHECKING:
    from julei.density._dask_dbscan import DaskCores

_NO_KNEE = (
    "{--eps:auto} needs a row with {k} neighbours, itself included, and there is none among "
    "n_samples={n_rows}. Lower {--min-samples}, or give {--eps}."
)
_POWERS = {"manhattan": 1, "chebyshev": math.inf}


class DBSCAN(MetricMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Clusters of any shape, as the dense regions of the data: exact, and in linear memory at any `eps`.

    A *core* row has at least `min_samples` rows within `eps`, itself and the boundary included. Core rows within
    `eps` of each other share a cluster. Any other row within `eps` of a core row is on a cluster's *border*, and
    the rest are noise.

    Parameters
    ----------
    eps : float or "auto", default=0.5
        The radius of a neighbourhood, in the metric's unit: under "haversine", kilometres over the Earth's radius.
        Raise it if too much is noise, and lower it if clusters merge. "auto" takes the knee of the rows' sorted
        distances to their `min_samples`-th neighbours.
    min_samples : int, default=5
        The number of rows, or their weight, that makes a neighbourhood dense. Twice the number of columns is a
        common start. Raise it for large or noisy data, or many duplicates. At 1, nothing is noise.
    metric : str, callable, Gower or MinkovDM, default="euclidean"
        Any metric of `julei.distances.pairwise`, or "precomputed".
    metric_params : dict or None, default=None
        The metric's parameters, such as ``{"w": weights}``.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        It is accepted as in scikit-learn, and has no effect.
    leaf_size : int, default=30
        It is accepted as in scikit-learn, and has no effect.
    p : float or None, default=None
        The power of the "minkowski" metric. None is 2.
    border : {"first", "nearest"}, default="first"
        The cluster of a border row that several reach: the one with the lowest label, as in scikit-learn, or that
        of the nearest core row, which doesn't depend on the order of the rows. There, a tie goes to the cluster with
        the lowest core row, comparing values from the first column on, or sums of distances in a precomputed matrix.
    verbose : int or bool, default=0
        Whether to show progress on standard error.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    labels_ : int array of shape (n_samples,)
        Each row's cluster, or -1 for noise. Clusters are numbered in the order of their first core rows.
    n_clusters_ : int
        The number of clusters.
    eps_ : float
        The radius that was used.
    core_sample_indices_ : int array of shape (n_core_samples,)
        The core rows, ascending.
    components_ : array, sparse matrix or frame of shape (n_core_samples, n_features)
        A copy of those rows of X.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    HDBSCAN : For clusters of different densities, with no radius to choose.
    ThresholdClustering : Clusters that are sure to meet a limit on their distances.

    Notes
    -----
    On Dask, a sample divides the rows into spatial partitions, and each worker also gets the halo of rows within twice
    `eps` of its partition. The fit is refused if the sample shows that:

    - no cut takes a tenth of the rows off both sides, unless there are at most 1,000 rows or two thirds are in one
      block;
    - a partition with its halo has over 2²¹ rows, and over 4 times those of the longest block; or
    - all partitions with their halos have over 2²¹ rows, and over 8 times those of the table.

    With ``eps="auto"``, the curve of sorted distances is scaled to the unit square, and the knee is its point
    farthest below the diagonal. The curve's height is capped at 100 times its median, and distances of 0 are left
    out; if all are 0, so is `eps_`. With ``min_samples=1`` the curve is that of 2.

    A precomputed matrix needn't be symmetric: row i lists the candidates for i's neighbours. Under "first",
    clusters then grow along those lists. Under "nearest", an entry in either direction joins two core rows.
    `predict` may then differ from `labels_`. In a sparse matrix, a stored 0 is a duplicate.

    References
    ----------
    .. [1] M. Ester, H.-P. Kriegel, J. Sander and X. Xu, "A density-based algorithm for discovering clusters in
       large spatial databases with noise", KDD, 1996.

    Examples
    --------
    >>> from julei import DBSCAN
    >>> model = DBSCAN(1.5, min_samples=2).fit([[0], [1], [2], [10], [11], [30]])
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1, -1]
    >>> model.predict([[3], [6], [9]]).tolist()
    [0, -1, 1]
    """

    _cores: "CoreRows | CoreColumns | DaskCores"

    _saved = expect.Saved(
        {
            **expect.CLUSTERS,
            "eps_": expect.number(0),
            "core_sample_indices_": expect.indices("m", below="n"),
            "components_": expect.anything,
        },
        {
            "reference": reference_rows("m", may_be_none=True),
            "labels": expect.indices("m", below="k"),
            "ranks": expect.or_none(expect.indices("k", below="k")),
        },
    )

    def __init__(
        self,
        eps: float | str = 0.5,
        *,
        min_samples: int = 5,
        metric: Any = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        border: str = "first",
        verbose: int | bool = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.border = border
        self.verbose = verbose
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The rows; if the metric is "precomputed", their square matrix of distances. If that is sparse, only
            its stored entries can be neighbours. With a Dask array or frame, the attributes that have an entry
            for each row or core row are Dask arrays.
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            Weight 3 is three copies. Weight 0 is an absent row, which is labelled as `predict` would.

        Returns
        -------
        self
        """
        self._check_parameters()
        with progress("DBSCAN", 4, show=self.verbose) as advance:
            _FITS[backend_of(X)](self, X, sample_weight, advance)
        self.eps_ = self._cores.eps
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Any) -> Array:
        """Label new rows as if they were border rows: by the core rows within `eps_`, or -1 if there is none.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_new, n_features)
            The new rows; if the metric is "precomputed", their distances to all the fitted rows, dense or sparse.

        Returns
        -------
        int array of shape (n_new,)
            Each row's cluster, or -1 for noise.
        """
        check_is_fitted(self)
        if isinstance(self._cores, CoreRows | CoreColumns):
            return self._predict(X)
        return self._cores.predict(X, Threads(self.n_jobs), self)

    @blockwise(np.intp)
    def _predict(self, X: Any) -> Array:
        return self._cores.predict(X, Threads(self.n_jobs), self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _export_state(self) -> expect.Fields:
        cores = self._cores
        if isinstance(cores, CoreRows):
            return {"reference": split_data(cores.data), "labels": cores.labels, "ranks": cores.ranks}
        assert isinstance(cores, CoreColumns)
        rows = np.flatnonzero(cores.labels != NOISE)
        return {"reference": split_matrix(rows), "labels": cores.labels[rows], "ranks": cores.ranks}

    def _restore_state(self, reference: MetricData, labels: Array, ranks: Array | None) -> None:
        eps, ranks = float(self.eps_), None if ranks is None else ranks.astype(np.int64)
        if isinstance(reference, MatrixData):
            by_column = np.full(reference.width, NOISE, np.int32)
            by_column[reference.rows[:, 0].astype(np.intp)] = labels
            self._cores = CoreColumns(by_column, eps, ranks)
        else:
            self._cores = CoreRows(reference, labels.astype(np.int32), eps, ranks)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_cores")

    @property
    def _reference_data(self) -> MetricData | None:
        return self._cores.data if isinstance(self._cores, CoreRows) else None

    def _fit_in_memory(self, X: Any, sample_weight: Any, advance: Advance) -> None:
        fit = self._fit_matrix if self._is_precomputed else self._fit_rows
        found = fit(X, sample_weight, Threads(self.n_jobs), advance)
        self.labels_ = found.labels.astype(np.intp)
        self.n_clusters_ = int(found.labels.max()) + 1
        self.core_sample_indices_ = found.core_rows

    def _fit_rows(self, X: Any, sample_weight: Any, threads: Threads, advance: Advance) -> DbscanResult:
        data = open_data(X, self.metric, self._metric_params(), threads, estimator=self)
        weights = None if sample_weight is None else check_weights(sample_weight, len(data))
        index = build_index(data, threads)
        rule = self._rule(weights, len(data), lambda masses, k: k_distances(index, masses, k, threads))
        advance(1)
        found = search_dbscan(index, summable(weights, rule.min_samples), rule, threads, advance)
        cores = data.take(found.core_rows)
        self.components_ = _as_given(X, cores, found.core_rows)
        self._cores = CoreRows(cores, found.labels.take(found.core_rows), rule.eps, found.ranks)
        return found

    def _fit_matrix(self, X: Any, sample_weight: Any, threads: Threads, advance: Advance) -> DbscanResult:
        refuse_unknown("precomputed", self._metric_params(), [])
        D = check_matrix(X, threads, self, fitting=True)
        graph = DistanceGraph.of(D)
        weights = None if sample_weight is None else check_weights(sample_weight, graph.n_rows)
        rule = self._rule(weights, graph.n_rows, lambda masses, k: graph_k_distances(graph, masses, k))
        advance(1)
        found = graph_dbscan(graph, summable(weights, rule.min_samples), rule, threads, advance)
        labels = np.full(graph.n_rows, NOISE, np.int32)
        labels[found.core_rows] = found.labels[found.core_rows]
        self.components_ = D[found.core_rows]
        self._cores = CoreColumns(labels, rule.eps, found.ranks)
        return found

    def _gathered(self) -> Self:
        """Return the model that one machine would have fitted. If this one is on Dask, that fetches its rows."""
        if isinstance(self._cores, CoreRows | CoreColumns):
            return self
        return self._cores.gather(self)

    def _rule(
        self, weights: Floats | None, n_rows: int, radii: Callable[[Floats | None, int], Floats]
    ) -> DensityRule:
        """Return the rule, with `eps` resolved if it is "auto". `radii(weights, k)` gives the k-distances."""
        eps, k = self.eps, max(2, int(self.min_samples))  # a row's first neighbour is itself
        if isinstance(eps, str):
            masses = summable(weights, k)
            distances = radii(masses, k) if (n_rows if masses is None else masses.sum()) >= k else None
            if distances is None or np.isinf(distances).all():
                raise InputError(_NO_KNEE, k=k, n_rows=n_rows)
            eps = knee(distances, weights)
        return DensityRule(float(eps), int(self.min_samples), self.border == "nearest")

    def _metric_params(self) -> Mapping[str, Any]:
        return with_power(self.metric, super()._metric_params(), self.p)

    def _check_parameters(self) -> None:
        eps = self.eps
        if not (eps == "auto" if isinstance(eps, str) else 0 < as_float(eps) < math.inf):
            raise ValueError(f"eps must be a finite number above 0, or 'auto'; got {eps!r}.")
        check_count("min_samples", self.min_samples)
        check_count("leaf_size", self.leaf_size)
        check_choice("algorithm", self.algorithm, ("auto", "ball_tree", "kd_tree", "brute"))
        check_choice("border", self.border, ("first", "nearest"))
        check_verbose(self.verbose)


_FITS = Implementations[None](threads=DBSCAN._fit_in_memory, dask="julei.density._dask_dbscan:fit_dbscan")


def dbscan(
    X: Any,
    eps: float | str = 0.5,
    *,
    min_samples: int = 5,
    metric: Any = "minkowski",
    metric_params: Mapping[str, Any] | None = None,
    algorithm: str = "auto",
    leaf_size: int = 30,
    p: float | None = 2,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> tuple[Array, Array]:
    """Fit `DBSCAN`, and return its core rows and labels.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n_samples, n_features)
        The rows, or their precomputed distances.
    eps, min_samples, metric, metric_params, algorithm, leaf_size, p, sample_weight, n_jobs
        As for `DBSCAN` and its `fit`.

    Returns
    -------
    core_samples : int array of shape (n_core_samples,)
        The core rows, ascending.
    labels : int array of shape (n_samples,)
        Each row's cluster, or -1 for noise.

    See Also
    --------
    DBSCAN : Also labels new rows.

    Examples
    --------
    >>> from julei.cluster import dbscan
    >>> dbscan([[0], [1], [2], [10], [11], [30]], 1.5, min_samples=2)[1].tolist()
    [0, 0, 0, 1, 1, -1]
    """
    model = DBSCAN(eps, min_samples=min_samples, metric=metric, metric_params=metric_params, n_jobs=n_jobs)
    model.set_params(algorithm=algorithm, leaf_size=leaf_size, p=None if as_float(p) == 2 else p)
    model.fit(X, sample_weight=sample_weight)
    return model.core_sample_indices_, model.labels_


def with_power(
    metric: Any, params: Mapping[str, Any], p: float | None, default: float | None = None
) -> Mapping[str, Any]:
    """Return a metric's parameters with the argument `p` among them, if it has a meaning there."""
    if p is None or (p := check_power(p)) == default:
        return params
    name = canonical_name(metric) if isinstance(metric, str) else ""
    if name == "minkowski":
        if as_float(params.get("p", p)) != p:
            warn(SyntaxWarning(f"metric_params has p={params['p']}, which is used in place of p={p:g}."))
        return {"p": p, **params}
    if p not in (2, _POWERS.get(name)):
        raise ValueError(f"p={p:g} has no meaning under metric={metric!r}. Use metric='minkowski'.")
    return params


def _as_given(X: Any, cores: MetricData, rows: Array) -> Any:
    """Return the core rows for users to read. Dense numbers are not copied a second time."""
    if isinstance(cores, SparseData):
        X = unpack_sparse_columns(X, accept_sparse=True)
    if sparse.issparse(X):
        return X.tocsr()[rows]
    if cores.table is None:
        return cores.source if isinstance(cores, FunctionData) else cores.rows
    return table_rows(X, rows)
