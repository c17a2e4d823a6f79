"""The OPTICS estimator."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted

from julei._backends.arrays import Array, Floats
from julei._backends.blockwise import blockwise
from julei._backends.checks import check_choice, check_count, check_verbose
from julei._backends.fitting import atomic
from julei._backends.hints import check_memory
from julei._backends.threads import Threads
from julei._messages import warn
from julei._messages.progress import progress
from julei._saved import expect
from julei._saved.rows import reference_rows, split_data
from julei.density._dbscan import with_power
from julei.density._graph import DistanceGraph, check_matrix
from julei.density._hierarchy import ClusteredRows, graph_columns, graph_core_distances
from julei.density.optics._extraction import (
    check_radius,
    cluster_optics_dbscan,
    cluster_optics_xi,
    count_of_rows,
    xi_rule,
)
from julei.density.optics._ordering import OpticsGraph, order_graph, order_rows
from julei.distances._catalog import refuse_unknown
from julei.distances._data import MetricData
from julei.distances._embeddings import Chosen
from julei.distances._mixin import MetricMixin
from julei.distances._open import open_data
from julei.hierarchy._cut import NOISE
from julei.neighbors._index import Index, build_index
from julei.neighbors._nearest import core_distances


class OPTICS(MetricMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Order the rows so that each dense region is a valley in the plot of their reachabilities; exact.

    A row's *core distance* is that to its `min_samples`-th neighbour. Its *reachability* is the least, over the
    rows visited before it, of their distance to it or, if greater, their core distance. The row of the lowest
    reachability is visited next, and the lowest row on a tie.

    Parameters
    ----------
    min_samples : int or float, default=5
        The rows of a dense neighbourhood, counting its own: at least 2, or a share of the rows up to 1.0.
    max_eps : float, default=inf
        Rows that are farther apart than this are not neighbours.
    metric : str, callable, Gower or MinkovDM, default="minkowski"
        Any metric of `julei.distances.pairwise`, or "precomputed". With the default `p`, this one is Euclidean.
    p : float, default=2
        The power of the "minkowski" metric.
    metric_params : dict or None, default=None
        The metric's parameters, such as ``{"w": weights}``.
    cluster_method : {"xi", "dbscan"}, default="xi"
        Take the innermost valleys with steep walls, or cut the plot at `eps`.
    eps : float or None, default=None
        The radius for "dbscan". None is `max_eps`.
    xi : float, default=0.05
        The share by which the reachability changes from one row to the next in a steep wall. Raise it, or
        `min_cluster_size`, if the clusters are many and small.
    predecessor_correction : bool, default=True
        Whether to drop a cluster's last rows if they were reached from outside it.
    min_cluster_size : int, float or None, default=None
        The fewest rows of a cluster under "xi", or their share. None is `min_samples`.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        It is accepted as in scikit-learn, and has no effect.
    leaf_size : int, default=30
        It is accepted as in scikit-learn, and has no effect.
    memory : str, path, joblib.Memory or None, default=None
        Nothing is cached. `julei.cluster.cluster_optics_xi` finds other clusters without a new fit.
    n_jobs : int or None, default=None
        The number of threads, for the core distances. None is every usable core.
    verbose : int or bool, default=0
        Whether to show progress on standard error.

    Attributes
    ----------
    labels_ : int array of shape (n_samples,)
        Each row's cluster, or -1 for noise. Clusters are numbered along the ordering.
    n_clusters_ : int
        The number of clusters.
    ordering_ : int array of shape (n_samples,)
        The rows in the order of their visits. The plot is ``reachability_[ordering_]``.
    reachability_, core_distances_ : arrays of shape (n_samples,)
        By row; infinite where there is none within `max_eps`.
    predecessor_ : int array of shape (n_samples,)
        The row from which each was reached, or -1.
    cluster_hierarchy_ : int array of shape (n_nested_clusters, 2)
        Under "xi", each valley's first and last index in `ordering_`. A valley comes before those that contain it.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    HDBSCAN : Chooses among the nested clusters itself, whatever the order of the rows.
    DBSCAN : The clusters at one level of density.

    Notes
    -----
    The last rows of the plot have no row after them to show how far out they are. A valley there stops before
    the first row of its rise whose reachability is over three times that of all its earlier rows.

    References
    ----------
    .. [1] M. Ankerst, M. M. Breunig, H.-P. Kriegel and J. Sander, "OPTICS: ordering points to identify the
       clustering structure", SIGMOD, 1999.
    .. [2] E. Schubert and M. Gertz, "Improving the cluster structure extracted from OPTICS plots", LWDA, 2018.

    Examples
    --------
    >>> from julei import OPTICS
    >>> model = OPTICS(2).fit([[0], [1], [2], [10], [11], [12], [90]])
    >>> model.reachability_.tolist()
    [inf, 1.0, 1.0, 8.0, 1.0, 1.0, 78.0]
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1, 1, -1]
    """

    _saved = expect.Saved(
        {
            **expect.CLUSTERS,
            "ordering_": expect.indices("n", below="n"),
            "reachability_": expect.floats("n", finite=False),
            "core_distances_": expect.floats("n", finite=False),
            "predecessor_": expect.indices("n", "n", -1),
            "cluster_hierarchy_": expect.Absentable(expect.indices("hw", below="n")),
        },
        {"reference": reference_rows("n"), "max_levels": expect.floats("k", finite=False)},
    )

    def __init__(
        self,
        min_samples: float = 5,
        *,
        max_eps: float = math.inf,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: Mapping[str, Any] | None = None,
        cluster_method: str = "xi",
        eps: float | None = None,
        xi: float = 0.05,
        predecessor_correction: bool = True,
        min_cluster_size: float | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        memory: Any = None,
        n_jobs: int | None = None,
        verbose: int | bool = 0,
    ) -> None:
        self.min_samples = min_samples
        self.max_eps = max_eps
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.cluster_method = cluster_method
        self.eps = eps
        self.xi = xi
        self.predecessor_correction = predecessor_correction
        self.min_cluster_size = min_cluster_size
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.memory = memory
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Order the rows and find the clusters.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The rows; if the metric is "precomputed", their square matrix of distances. If that is sparse, only
            its stored entries can be neighbours.
        y : ignored

        Returns
        -------
        self
        """
        found, data, index = self._order(X)
        self.ordering_, self.core_distances_, self.reachability_, self.predecessor_ = found
        max_levels = self._extract()
        self.n_clusters_ = len(max_levels)
        reference = data.take(np.arange(len(data)))
        index = None if index is None else replace(index, data=reference)  # and not the caller's rows
        self._members = ClusteredRows(reference, self.labels_.copy(), max_levels, built=index)
        return self

    @blockwise(np.intp)
    def predict(self, X: Any) -> Array:
        """Return the label of each row's nearest fitted row, or -1 if that is too far.

        The limit is the greatest reachability within that cluster, or under "dbscan" `eps`.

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
        return self._members.predict(X, Threads(self.n_jobs), self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _export_state(self) -> expect.Fields:
        return {"reference": split_data(self._members.data), "max_levels": self._members.max_levels}

    def _restore_state(self, reference: MetricData, max_levels: Floats) -> None:
        self._members = ClusteredRows(reference, self.labels_.astype(np.intp), max_levels)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_members")

    def _order(self, X: Any) -> tuple[OpticsGraph, MetricData, Index | None]:
        self._check_parameters()
        threads, max_eps, graph, index = Threads(self.n_jobs), float(self.max_eps), None, None
        params = with_power(self.metric, self._metric_params(), self.p, default=2)
        if self._is_precomputed and sparse.issparse(X):
            refuse_unknown("precomputed", params, [])
            graph = DistanceGraph.of(check_matrix(X, threads, self, fitting=True))
            data: MetricData = graph_columns(graph)
        else:
            data = open_data(X, self.metric, params, threads, estimator=self, directed=True)
            takes_sets = isinstance(data.metric.embedding, Chosen) and data.metric.embedding.as_presence
            if takes_sets and not _holds_booleans(X):
                text = f"metric={self.metric!r} reads every number but 0 as True. Pass booleans to avoid this warning."
                warn(DataConversionWarning(text))
        k = count_of_rows("min_samples", self.min_samples, len(data))
        xi_rule(k, self.min_cluster_size, self.xi, self.predecessor_correction, len(data))  # refuse early
        with progress("OPTICS", len(data), show=self.verbose) as advance:
            if graph is None:
                index = build_index(data, threads)
                found = order_rows(index, core_distances(index, k, threads), max_eps, threads, advance)
            else:
                found = order_graph(graph, graph_core_distances(graph, k), max_eps, advance)
        if np.isinf(found.reachability).all():
            warn(UserWarning("All reachability values are inf. Set a larger max_eps, or every row is noise."))
        return found, data, index

    def _extract(self) -> Floats:
        """Set the labels, and return how far from each cluster's rows a new one may be."""
        plot: dict[str, Any] = {"reachability": self.reachability_, "ordering": self.ordering_}
        if self.cluster_method == "dbscan":
            eps = float(self.max_eps if self.eps is None else self.eps)
            self.labels_ = cluster_optics_dbscan(core_distances=self.core_distances_, eps=eps, **plot)
            self.__dict__.pop("cluster_hierarchy_", None)  # of an earlier fit
            return np.full(self.labels_.max() + 1, eps)
        names = ("min_samples", "min_cluster_size", "xi", "predecessor_correction")
        rule = {name: getattr(self, name) for name in names}
        self.labels_, self.cluster_hierarchy_ = cluster_optics_xi(
            predecessor=self.predecessor_, **plot, **rule
        )
        labels, max_levels = self.labels_[self.ordering_], np.zeros(self.labels_.max() + 1)
        inner = self.ordering_[1:][(labels[1:] == labels[:-1]) & (labels[1:] != NOISE)]
        np.maximum.at(max_levels, self.labels_[inner], self.reachability_[inner])
        return max_levels

    def _check_parameters(self) -> None:
        max_eps = check_radius("max_eps", self.max_eps)
        check_choice("cluster_method", self.cluster_method, ("xi", "dbscan"))
        if (
            self.eps is not None
            and check_radius("eps", self.eps) > max_eps
            and self.cluster_method == "dbscan"
        ):
            raise ValueError(f"eps={self.eps} exceeds max_eps={self.max_eps}. Lower eps, or raise max_eps.")
        check_choice("algorithm", self.algorithm, ("auto", "ball_tree", "kd_tree", "brute"))
        check_count("leaf_size", self.leaf_size)
        check_memory(self.memory)
        check_verbose(self.verbose)


def compute_optics_graph(
    X: Any,
    *,
    min_samples: float = 5,
    max_eps: float = math.inf,
    metric: Any = "minkowski",
    p: float | None = 2,
    metric_params: Mapping[str, Any] | None = None,
    algorithm: str = "auto",
    leaf_size: int = 30,
    n_jobs: int | None = None,
) -> tuple[Array, Floats, Floats, Array]:
    """Order the rows as `OPTICS` does, without finding clusters.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n_samples, n_features)
        The rows, or their precomputed distances.
    min_samples, max_eps, metric, p, metric_params, algorithm, leaf_size, n_jobs
        As for `OPTICS`.

    Returns
    -------
    ordering, core_distances, reachability, predecessor : arrays of shape (n_samples,)
        The model's attributes of these names.

    See Also
    --------
    cluster_optics_xi, cluster_optics_dbscan : Find clusters in the result.

    Examples
    --------
    >>> from julei.cluster import compute_optics_graph
    >>> compute_optics_graph([[0], [9], [1], [7]], min_samples=2)[0].tolist()
    [0, 2, 3, 1]
    """
    model = OPTICS(min_samples, max_eps=max_eps, metric=metric, p=p, metric_params=metric_params)
    model.set_params(algorithm=algorithm, leaf_size=leaf_size, n_jobs=n_jobs)
    return model._order(X)[0]


def _holds_booleans(X: Any) -> bool:
    """A frame's booleans may arrive as objects, so this looks at a cell."""
    cell = X.dtype.type() if sparse.issparse(X) else np.asarray(X).flat[0]
    return isinstance(cell, bool | np.bool_)
