"""The HDBSCAN estimator."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from julei._backends.arrays import Array
from julei._backends.blockwise import blockwise
from julei._backends.checks import check_choice, check_count, check_non_negative, check_rows, check_verbose
from julei._backends.fitting import atomic
from julei._backends.threads import Threads
from julei._messages import InputError, option
from julei._messages.progress import progress
from julei._saved import expect
from julei._saved.rows import reference_rows, split_data
from julei.density import _centers
from julei.density._approximate import approximate_graph
from julei.density._condensed import condense
from julei.density._graph import DistanceGraph, check_matrix
from julei.density._hierarchy import (
    ClusteredRows,
    approximate_linkage,
    graph_columns,
    graph_linkage,
    reachability_linkage,
)
from julei.density._non_finite import MISSING, FiniteRows, open_distances, open_finite
from julei.density._selection import SelectedClusters, SelectionRule, select
from julei.distances._catalog import refuse_unknown
from julei.distances._data import MetricData
from julei.distances._metric import TableMetric
from julei.distances._mixin import MetricMixin
from julei.distances._numbered import MatrixData
from julei.distances._open import open_data
from julei.hierarchy._base import TREE
from julei.hierarchy._cut import NOISE, cut_at, numbered
from julei.neighbors._index import build_index
from julei.neighbors._spanning import index_for_tree


class HDBSCAN(MetricMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Clusters of any shape and of different densities, and the noise between them; exact, in linear memory.

    Edges of equal weight break together, so the partition doesn't depend on the order of the rows.

    Parameters
    ----------
    min_cluster_size : int, default=5
        The smallest group that counts as a cluster; at least 2. Raise it first if there are too many clusters.
    min_samples : int or None, default=None
        A row's core distance is that to its `min_samples`-th neighbour, counting itself. More gives a smoother
        density and more noise, and takes longer. None is `min_cluster_size`; if that is large, use 5 to 20.
    cluster_selection_epsilon : float, default=0.0
        Clusters that split apart below this distance stay one.
    max_cluster_size : int or None, default=None
        "eom" takes the descendants of a larger cluster, or leaves it as noise if it has none.
        `cluster_selection_epsilon` may still give a larger one.
    metric : str, callable, Gower or MinkovDM, default="euclidean"
        Any metric of `julei.distances.pairwise`, or "precomputed" for a matrix of distances.
    metric_params : dict or None, default=None
        The metric's parameters, such as ``{"p": 3}`` for "minkowski".
    alpha : float, default=1.0
        Divides the distances between rows, but not the core distances, as in robust single linkage.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}, default="auto"
        It is accepted as in scikit-learn, and has no effect: the search is chosen from the data.
    leaf_size : int, default=40
        It is accepted as in scikit-learn, and has no effect.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.
    cluster_selection_method : {"eom", "leaf"}, default="eom"
        Keep the clusters that persist most (excess of mass), or the finest ones.
    allow_single_cluster : bool, default=False
        Whether the root of the hierarchy may be the one cluster. It holds the rows that stay until it splits or
        vanishes, or down to `cluster_selection_epsilon`.
    store_centers : {"centroid", "medoid", "both"} or None, default=None
        Which of `centroids_` and `medoids_` to compute, for rows of numbers. Medoids measure every pair in a cluster.
    copy : bool, default=True
        X is never modified, whatever this says.
    assign_noise : bool, default=False
        Give each row of noise the label of the nearest row in a cluster, the lowest on a tie. Its probability stays 0.
    exact : bool, default=True
        With False, the core distances and the tree of many wide rows come from an approximate graph of neighbours;
        see `julei.neighbors.knn`. Where an exact search is about as fast, the result is still the exact one.
    verbose : int or bool, default=0
        Whether to show progress on standard error.

    Attributes
    ----------
    labels_ : int32 array of shape (n_samples,)
        Each row's cluster, numbered in order of first row; -1 is noise. A row of numbers that has NaN is left out
        with the label -3 and NaN as its scores, and one that has infinity with -2.
    n_clusters_ : int
        The number of clusters.
    probabilities_ : array of shape (n_samples,)
        A row's density over that at which its cluster splits or vanishes, at most 1; 0 for noise. It is a
        strength of membership, and is not calibrated.
    outlier_scores_ : array of shape (n_samples,)
        GLOSH, from 0 to 1: how far a row's density is below the peak of the last cluster that held it.
    linkage_matrix_ : array of shape (n_samples - 1, 4)
        Single linkage under mutual reachability, in SciPy's form.
    approximate_ : bool
        Whether the tree came from an approximate graph. No merge is then lower than the exact one.
    recall_ : float
        The share of the true neighbours that were found: 1.0, or after an approximate search an estimate.
    centroids_, medoids_ : arrays of shape (n_clusters_, n_features)
        Weighted by `probabilities_`. Present as `store_centers` asks.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    DBSCAN : The clusters at one level of density.
    Genie : Clusters of any shape, without noise.
    julei.metrics.dbcv_score : Compare settings without reference classes.

    References
    ----------
    .. [1] R. J. G. B. Campello, D. Moulavi and J. Sander, "Density-based clustering based on hierarchical density
       estimates", PAKDD, 2013.
    .. [2] R. J. G. B. Campello, D. Moulavi, A. Zimek and J. Sander, "Hierarchical density estimates for data
       clustering, visualization, and outlier detection", ACM Transactions on Knowledge Discovery from Data 10(1),
       2015.
    .. [3] C. Malzer and M. Baum, "A hybrid approach to hierarchical density-based cluster selection", IEEE MFI,
       2020.

    Examples
    --------
    >>> from julei import HDBSCAN
    >>> model = HDBSCAN(3, min_samples=1).fit([[0], [1], [2], [5], [8], [9], [10]])
    >>> model.labels_.tolist()
    [0, 0, 0, -1, 1, 1, 1]
    >>> model.predict([[1.5], [11], [40]]).tolist()
    [0, 1, -1]
    """

    _saved = expect.Saved(
        {
            **TREE,
            "labels_": expect.indices("n", "k", MISSING),
            "probabilities_": expect.floats("n", finite=False),
            "outlier_scores_": expect.floats("n", finite=False),
            "approximate_": expect.one_of(False, True),
            "recall_": expect.number(0, 1),
            "centroids_": expect.Absentable(expect.floats("kd", finite=False)),
            "medoids_": expect.Absentable(expect.floats("kd")),
        },
        {
            "reference": reference_rows("m"),
            "labels": expect.indices("m", "k", NOISE),
            "max_levels": expect.or_none(expect.floats("k", finite=False)),
            "min_samples": expect.count("", 1),
            "alpha": expect.number(5e-324),
        },
    )

    def __init__(
        self,
        min_cluster_size: int = 5,
        *,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: Any = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool = True,
        assign_noise: bool = False,
        exact: bool = True,
        verbose: int | bool = 0,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.alpha = alpha
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy
        self.assign_noise = assign_noise
        self.exact = exact
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the hierarchy and choose the clusters.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The rows; if the metric is "precomputed", their square matrix of distances. If that is dense, it must
            be symmetric, and each row must be nearest to itself. Infinity counts as 2**53 times the longest other
            distance. If it is sparse, its stored entries are the only links, and must connect all the rows.
        y : ignored

        Returns
        -------
        self
        """
        self._check_parameters()
        threads, alpha = Threads(self.n_jobs), float(self.alpha)
        finite, index, graph = self._open(X, threads), None, None
        X, data = finite.X, finite.data
        min_samples = self._min_samples_among(0 if data is None else len(data))
        assert data is not None
        is_graph = self._is_precomputed and sparse.issparse(X)
        with progress("HDBSCAN", 3, show=self.verbose) as advance:
            if not (self.exact or is_graph):
                graph = approximate_graph(data, min_samples, threads)
            advance(1)
            if is_graph:
                Z = graph_linkage(DistanceGraph.of(X), min_samples, alpha, threads)
            elif graph is None:
                index = index_for_tree(data, threads)
                Z = reachability_linkage(data, index, min_samples, alpha, threads)
            else:
                Z = approximate_linkage(data, graph, min_samples, alpha, threads)
            advance(1)
            found = select(condense(Z, int(self.min_cluster_size)), self._rule(len(data)))
            labels = found.labels.copy()
            if self.assign_noise and len(found.max_levels):
                rows, noise = np.flatnonzero(labels != NOISE), np.flatnonzero(labels == NOISE)
                reference = data.take(rows)
                index = build_index(reference, threads)
                members = ClusteredRows(reference, labels[rows], None, min_samples, alpha, index)
                if len(noise) and is_graph:
                    labels[noise] = members.label_graph(X[noise])
                elif len(noise):
                    labels[noise] = members.label(reference.meet(X, threads).part(noise), threads)
            else:
                reference = data.take(np.arange(len(data)))
                index = None if index is None else replace(index, data=reference)  # and not the caller's rows
                members = ClusteredRows(reference, found.labels, found.max_levels, min_samples, alpha, index)
            self._store_centers(X, data, found, threads)
            advance(1)
        self.labels_ = finite.among_all(labels)
        self.n_clusters_ = len(found.max_levels)
        self.probabilities_ = finite.among_all(found.probabilities, 0, np.nan)
        self.outlier_scores_ = finite.among_all(found.outlier_scores, 1, np.nan)
        self.linkage_matrix_ = finite.whole_linkage(Z)
        self.approximate_, self.recall_ = graph is not None, 1.0 if graph is None else graph.recall
        self._members = members
        return self

    @blockwise(np.int32)
    def predict(self, X: Any) -> Array:
        """Return the label of each row's nearest fitted row, or -1 if it is too sparse for that cluster.

        A row is dense enough if its core distance among the fitted rows is below the level at which the cluster
        appears. After a fit with `assign_noise`, every row gets the label of the nearest row in a cluster.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_new, n_features)
            The new rows; if the metric is "precomputed", their distances to all the fitted rows.

        Returns
        -------
        int array of shape (n_new,)
            Each row's cluster, or a negative label as in `labels_`.
        """
        check_is_fitted(self)
        threads, members = Threads(self.n_jobs), self._members
        if isinstance(members.data, MatrixData) or members.data.table is not None:
            return members.predict(X, threads, self)
        finite = open_finite(
            X, lambda rows, model: members.data.meet(rows, threads, model), self, reset=False
        )
        return finite.among_all(
            members.labels[:0] if finite.data is None else members.label(finite.data, threads)
        )

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Array:
        """Return the labels of DBSCAN without border rows, by cutting the fitted hierarchy.

        Parameters
        ----------
        cut_distance : float
            Rows are joined where their mutual reachability distance is below this.
        min_cluster_size : int, default=5
            Smaller groups are noise.

        Returns
        -------
        int32 array of shape (n_samples,)
        """
        check_is_fitted(self)
        labels = dense_groups(self.linkage_matrix_, cut_distance, min_cluster_size, self.labels_ >= NOISE)
        return np.where(self.labels_ < NOISE, self.labels_, labels)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, not self._is_precomputed
        return tags

    def _export_state(self) -> expect.Fields:
        members = self._members
        fields = {name: getattr(members, name) for name in ("labels", "min_samples", "alpha")}
        return {"reference": split_data(members.data), "max_levels": members.max_levels, **fields}

    def _restore_state(self, reference: MetricData, max_levels: Array | None, **fields: Any) -> None:
        expect.require(len(reference) >= (1 if max_levels is None else fields["min_samples"]), "more rows")
        self._members = ClusteredRows(reference, max_levels=max_levels, **fields)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_members")

    @property
    def _reference_data(self) -> MetricData:
        return self._members.data

    def _check_parameters(self) -> None:
        check_count("min_cluster_size", self.min_cluster_size, minimum=2)
        for name in ("min_samples", "max_cluster_size"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        check_non_negative("cluster_selection_epsilon", self.cluster_selection_epsilon)
        if check_non_negative("alpha", self.alpha) == 0:
            raise ValueError("alpha must be above 0; got 0.")
        check_choice("algorithm", self.algorithm, ("auto", "brute", "kd_tree", "ball_tree"))
        check_count("leaf_size", self.leaf_size)
        check_choice("cluster_selection_method", self.cluster_selection_method, ("eom", "leaf"))
        check_choice("allow_single_cluster", self.allow_single_cluster, (False, True))
        if self.store_centers is not None:
            check_choice("store_centers", self.store_centers, ("centroid", "medoid", "both"))
        check_choice("copy", self.copy, (False, True, "warn"))  # the last is scikit-learn's default
        check_choice("assign_noise", self.assign_noise, (False, True))
        check_choice("exact", self.exact, (False, True))
        check_verbose(self.verbose)

    def _open(self, X: Any, threads: Threads) -> FiniteRows:
        def open_rows(rows: Any, estimator: Any) -> MetricData:
            return open_data(rows, self.metric, self._metric_params(), threads, estimator=estimator)

        if self._takes_numbers:
            return open_finite(X, open_rows, self, reset=True)
        if self.store_centers:
            raise ValueError(
                f"store_centers needs rows of numbers, which metric={self.metric!r} doesn't take. "
                "Leave it out, and use julei.describe(X, labels, metric=...).medoids."
            )
        if not self._is_precomputed:
            return FiniteRows(X, open_rows(X, self))
        if not sparse.issparse(X):
            return open_distances(X, open_rows, self)
        refuse_unknown("precomputed", self._metric_params(), [])
        D = check_matrix(X, threads, self, fitting=True)
        return FiniteRows(D, graph_columns(DistanceGraph.of(D)))

    @property
    def _takes_numbers(self) -> bool:
        """Whether X holds rows of numbers, and not distances or a table whose metric reads missing cells."""
        name = self.metric.lower() if isinstance(self.metric, str) else None
        return name not in ("precomputed", "gower") and not isinstance(self.metric, TableMetric)

    def _min_samples_among(self, n_rows: int) -> int:
        name = "min_cluster_size" if self.min_samples is None else "min_samples"
        if n_rows < 2:
            raise ValueError(
                f"HDBSCAN needs at least 2 rows without NaN or infinity; got n_samples={n_rows}."
            )
        if (count := int(getattr(self, name))) > n_rows:
            text = "{option} exceeds the number of rows, n_samples={n_rows}. Lower it."
            raise InputError(text, option=option(name, count), n_rows=n_rows)
        return count

    def _rule(self, n_rows: int) -> SelectionRule:
        return SelectionRule(
            leaves=self.cluster_selection_method == "leaf",
            epsilon=float(self.cluster_selection_epsilon),
            max_rows=min(int(self.max_cluster_size or n_rows), n_rows),
            may_be_root=bool(self.allow_single_cluster and n_rows >= self.min_cluster_size),
        )

    def _store_centers(self, X: Any, data: MetricData, found: SelectedClusters, threads: Threads) -> None:
        for name in ("centroids_", "medoids_"):  # of an earlier fit
            self.__dict__.pop(name, None)
        if self.store_centers is None:
            return
        rows = check_rows(X, threads, accept_sparse=True).X
        weights = _centers.memberships(found.labels, found.probabilities)
        if self.store_centers != "medoid":
            self.centroids_ = _centers.centroids(rows, weights)
        if self.store_centers != "centroid":
            self.medoids_ = _centers.as_array(rows[_centers.medoids(data, weights, threads)])


def dense_groups(
    Z: Array, cut_distance: float, min_cluster_size: int, is_finite: Array | bool = True
) -> Array:
    """Label the groups that are joined below a distance. Smaller ones are noise."""
    level = check_non_negative("cut_distance", cut_distance)
    labels = cut_at(np.asarray(Z, np.float64), np.nextafter(level, -1))
    is_large = np.bincount(labels) >= check_count("min_cluster_size", min_cluster_size)
    return numbered(np.where(is_large[labels] & is_finite, labels, np.int64(NOISE)), len(is_large))[0]
