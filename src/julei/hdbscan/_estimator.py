"""HDBSCAN with the hdbscan package's arguments and attributes."""

from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from julei._backends.arrays import Array, Floats
from julei._backends.blockwise import blockwise
from julei._backends.checks import check_choice, check_count, check_non_negative, check_verbose
from julei._backends.fitting import atomic
from julei._backends.threads import Threads
from julei._messages.progress import progress
from julei._saved import expect
from julei._saved.rows import reference_rows, split_data
from julei.density import _centers
from julei.density._condensed import ROOT
from julei.density._graph import DistanceGraph, check_matrix
from julei.density._hierarchy import graph_columns, graph_tree, reachability_tree
from julei.density._non_finite import FiniteRows, open_distances, open_finite
from julei.distances._catalog import canonical_name
from julei.distances._data import MetricData
from julei.distances._metric import TableMetric
from julei.distances._mixin import MetricMixin
from julei.distances._numbered import FunctionData, MatrixData, SparseData
from julei.distances._open import open_data
from julei.hdbscan._fitted import FittedHierarchy, NewRows, among_all
from julei.hdbscan.plots import CondensedTree, MinimumSpanningTree, SingleLinkageTree
from julei.hierarchy._cut import NOISE
from julei.hierarchy._dendrogram import linkage_matrix
from julei.neighbors._spanning import index_for_tree

_ALGORITHMS = ("best", "generic", "prims_kdtree", "prims_balltree", "boruvka_kdtree", "boruvka_balltree")
_FLAGS = (
    *("approx_min_span_tree", "gen_min_span_tree", "allow_single_cluster", "prediction_data"),
    *("branch_detection_data", "match_reference_implementation"),
)


class HDBSCAN(MetricMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """HDBSCAN as the hdbscan package has it, where `min_samples` doesn't count the row itself.

    The tree is always exact, edges of equal weight break together, and every model predicts.

    Parameters
    ----------
    min_cluster_size : int, default=5
        The smallest group that counts as a cluster; at least 2.
    min_samples : int or None, default=None
        A row's core distance is that to its `min_samples`-th other row. None is `min_cluster_size`.
    cluster_selection_epsilon : float, default=0.0
        Clusters that split apart below this distance stay one.
    cluster_selection_persistence : float, default=0.0
        A branch whose peak density is less than this above that of its split is no cluster of its own.
    max_cluster_size : int, default=0
        "eom" takes the descendants of a larger cluster. 0 is no limit.
    metric : str, callable, Gower or MinkovDM, default="euclidean"
        Any metric of `julei.distances.pairwise`, or "precomputed" for a matrix of distances.
    alpha : float, default=1.0
        Divides the distances between rows, but not the core distances.
    p : float or None, default=None
        The power of "minkowski".
    algorithm, leaf_size, memory, approx_min_span_tree, gen_min_span_tree
        They are accepted, and have no effect.
    core_dist_n_jobs : int or None, default=None
        The number of threads. None is every usable core.
    cluster_selection_method : {"eom", "leaf"}, default="eom"
        Keep the clusters that persist most (excess of mass), or the finest ones.
    allow_single_cluster : bool, default=False
        Whether the root of the hierarchy may be the one cluster.
    prediction_data, branch_detection_data
        They are accepted, and have no effect.
    match_reference_implementation : bool, default=False
        Count the row itself in `min_samples`, and add 1 to `min_cluster_size`.
    cluster_selection_epsilon_max : float, default=inf
        "eom" takes the descendants of a cluster that appears above this distance.
    V, VI, w : array or None, default=None
        The metric's parameters of those names.
    n_jobs : int or None, default=None
        julei's name for `core_dist_n_jobs`, which it overrides.
    verbose : int or bool, default=0
        Whether to show progress on standard error.

    Attributes
    ----------
    labels_ : int32 array of shape (n_samples,)
        Each row's cluster, numbered in order of first row. Noise is -1, and so is a row with NaN or infinity.
    n_clusters_ : int
        The number of clusters.
    probabilities_, outlier_scores_ : arrays of shape (n_samples,)
        As in `julei.HDBSCAN`.
    cluster_persistence_ : array of shape (n_clusters_,)
        A cluster's stability for each of its rows, over the highest finite density; from 0 to 1.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    julei.HDBSCAN : The same method with scikit-learn's arguments.
    approximate_predict : Labels and probabilities for new rows.
    all_points_membership_vectors : Soft memberships.

    References
    ----------
    .. [1] L. McInnes, J. Healy and S. Astels, "hdbscan: Hierarchical density based clustering", Journal of Open
       Source Software 2(11), 2017.

    Examples
    --------
    >>> from julei import hdbscan
    >>> model = hdbscan.HDBSCAN(3, min_samples=1).fit([[0], [1], [2], [5], [8], [9], [10]])
    >>> model.labels_.tolist(), model.cluster_persistence_.round(2).tolist()
    ([0, 0, 0, -1, 1, 1, 1], [0.67, 0.67])
    """

    _saved = expect.Saved(
        {
            **expect.CLUSTERS,
            "probabilities_": expect.floats("n"),
            "outlier_scores_": expect.floats("n"),
            "cluster_persistence_": expect.floats("k"),
        },
        {
            "reference": reference_rows("m"),
            "rows": expect.indices("m", "n"),
            "edges": expect.indices("zw", "m"),
            "heights": expect.floats("z"),
            "min_samples": expect.count("", 1),
            "min_cluster_size": expect.count("", 2),
            "alpha": expect.number(5e-324),
            "leaves": expect.one_of(False, True),
            "epsilon": expect.number(0),
            "max_epsilon": expect.number(0),
            "persistence": expect.number(0),
            "max_rows": expect.count("", 1),
            "may_be_root": expect.one_of(False, True),
        },
    )

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        cluster_selection_persistence: float = 0.0,
        max_cluster_size: int | None = 0,
        metric: Any = "euclidean",
        alpha: float = 1.0,
        p: float | None = None,
        algorithm: str = "best",
        leaf_size: int = 40,
        memory: Any = None,
        approx_min_span_tree: bool = True,
        gen_min_span_tree: bool = False,
        core_dist_n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        prediction_data: bool = False,
        branch_detection_data: bool = False,
        match_reference_implementation: bool = False,
        cluster_selection_epsilon_max: float = np.inf,
        *,
        V: Any = None,
        VI: Any = None,
        w: Any = None,
        n_jobs: int | None = None,
        verbose: int | bool = 0,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.cluster_selection_persistence = cluster_selection_persistence
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.alpha = alpha
        self.p = p
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.memory = memory
        self.approx_min_span_tree = approx_min_span_tree
        self.gen_min_span_tree = gen_min_span_tree
        self.core_dist_n_jobs = core_dist_n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.prediction_data = prediction_data
        self.branch_detection_data = branch_detection_data
        self.match_reference_implementation = match_reference_implementation
        self.cluster_selection_epsilon_max = cluster_selection_epsilon_max
        self.V = V
        self.VI = VI
        self.w = w
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the hierarchy and choose the clusters.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The rows; if the metric is "precomputed", their square matrix of distances, as for `julei.HDBSCAN`.
        y : ignored

        Returns
        -------
        self
        """
        self._check_parameters()
        threads, alpha = self._threads(), float(self.alpha)
        finite = self._open(X, threads)
        data, is_finite = finite.data, _is_finite(finite)
        if data is None or len(data) < 2:
            raise ValueError(f"HDBSCAN needs at least 2 finite rows; got n_samples={is_finite.sum()}.")
        is_reference = bool(self.match_reference_implementation)
        n_others = max(1, int(self.min_samples or self.min_cluster_size) - is_reference)
        min_samples, min_cluster_size = (
            min(n_others + 1, len(data)),
            int(self.min_cluster_size) + is_reference,
        )
        reference, index = data.take(np.arange(len(data))), None
        with progress("HDBSCAN", 1, show=self.verbose) as advance:
            if self._is_precomputed and sparse.issparse(finite.X):
                edges, heights = graph_tree(DistanceGraph.of(finite.X), min_samples, alpha, threads)
            else:
                index = index_for_tree(data, threads)
                edges, heights = reachability_tree(data, index, min_samples, alpha, threads)
            advance(1)
        self._fitted = fitted = FittedHierarchy(
            reference=reference,
            rows=np.flatnonzero(is_finite),
            edges=edges,
            heights=heights,
            min_samples=min_samples,
            min_cluster_size=min_cluster_size,
            alpha=alpha,
            leaves=self.cluster_selection_method == "leaf",
            epsilon=float(self.cluster_selection_epsilon),
            max_epsilon=float(self.cluster_selection_epsilon_max),
            persistence=float(self.cluster_selection_persistence),
            max_rows=min(int(self.max_cluster_size or len(data)), len(data)),
            may_be_root=bool(self.allow_single_cluster and len(data) >= min_cluster_size),
            built=None if index is None else replace(index, data=reference),  # and not the caller's rows
        )
        self.labels_ = among_all(fitted.selected.labels, is_finite, NOISE)
        self.n_clusters_ = len(fitted.selected.clusters)
        self.probabilities_ = among_all(fitted.selected.probabilities, is_finite, 0)
        self.outlier_scores_ = among_all(fitted.selected.outlier_scores, is_finite, 1)
        self.cluster_persistence_ = fitted.cluster_persistence()
        return self

    @blockwise(np.int32)
    def predict(self, X: Any) -> Array:
        """Return the labels of `approximate_predict`."""
        new = self._meet(X)
        return among_all(self._fitted.labels(new.joins), new.is_finite, NOISE)

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Array:
        """Return the labels of DBSCAN without border rows, as `SingleLinkageTree.get_clusters` does."""
        return self.single_linkage_tree_.get_clusters(cut_distance, min_cluster_size)

    def generate_prediction_data(self) -> None:
        """Check that the model is fitted, which is all that prediction needs."""
        check_is_fitted(self)

    def weighted_cluster_centroid(self, cluster_id: int) -> Floats:
        """Return the mean of a cluster's rows, weighted by `probabilities_`."""
        weights = self._weights(cluster_id)
        return np.asarray(_centers.centroids(self._numbers(), weights)[0])

    def weighted_cluster_medoid(self, cluster_id: int) -> Floats:
        """Return the cluster's row with the least sum of distances to the others, weighted by `probabilities_`."""
        weights, rows = self._weights(cluster_id), self._numbers()
        return _centers.as_array(rows[_centers.medoids(self._fitted.reference, weights, self._threads())])[0]  # type: ignore[no-any-return]

    @property
    def condensed_tree_(self) -> CondensedTree:
        """The `CondensedTree`."""
        fitted = self._checked()
        (clusters, homes, exits), is_finite = fitted.tree, self._is_finite()
        homes, exits = among_all(homes, is_finite, ROOT), among_all(exits, is_finite, np.inf)
        return CondensedTree(clusters, homes, exits, fitted.selected.clusters)

    @property
    def single_linkage_tree_(self) -> SingleLinkageTree:
        """The `SingleLinkageTree`. Rows that are not finite join last, at infinity."""
        fitted = self._checked()
        missing = np.flatnonzero(~self._is_finite())
        edges = [fitted.rows[fitted.edges], np.column_stack([missing, np.full_like(missing, fitted.rows[0])])]
        heights = np.append(fitted.heights, np.full(len(missing), np.inf))
        return SingleLinkageTree(linkage_matrix(np.concatenate(edges), heights))

    @property
    def minimum_spanning_tree_(self) -> MinimumSpanningTree:
        """The `MinimumSpanningTree`."""
        fitted = self._checked()
        return MinimumSpanningTree(fitted.rows, fitted.edges, fitted.heights, _numbers(fitted.reference))

    @property
    def exemplars_(self) -> list[Floats]:
        """Each cluster's most persistent rows: those that stay until one of its leaves vanishes."""
        rows = self._numbers(AttributeError)
        return [_centers.as_array(rows[own]) for own in self._fitted.exemplars]

    @property
    def relative_validity_(self) -> float:
        """A quick estimate of DBCV from the spanning tree, to compare settings on the same rows.

        One row of noise between two clusters can change it much, so `validity_index` is the steadier guide.
        """
        return float(np.append(self._checked().validities(), 0)[self.labels_].mean())

    def _checked(self) -> FittedHierarchy:
        check_is_fitted(self)
        return self._fitted

    def _is_finite(self) -> Array:
        return np.bincount(self._fitted.rows, minlength=len(self.labels_)) > 0

    def _threads(self) -> Threads:
        return Threads(self.core_dist_n_jobs if self.n_jobs is None else self.n_jobs)

    def _meet(self, X: Any) -> NewRows:
        fitted, threads = self._checked(), self._threads()
        data = fitted.reference
        if isinstance(data, MatrixData) or data.table is not None:
            finite = FiniteRows(X, data.meet(X, threads, self))
        else:
            finite = open_finite(X, lambda rows, model: data.meet(rows, threads, model), self, reset=False)
        new = data.part(slice(0)) if finite.data is None else finite.data
        return NewRows(new, fitted.join(new, threads), _is_finite(finite))

    def _numbers(self, error: type[Exception] = ValueError) -> Array:
        if (rows := _numbers(self._checked().reference)) is None:
            raise error(
                "Exemplars, centroids and medoids need a model that was fitted to dense rows of numbers."
            )
        return rows

    def _weights(self, cluster_id: int) -> Any:
        found = self._checked().selected
        if check_count("cluster_id", cluster_id, minimum=0) >= self.n_clusters_:
            raise ValueError(f"cluster_id must be below n_clusters_={self.n_clusters_}; got {cluster_id}.")
        return _centers.memberships(np.where(found.labels == cluster_id, 0, NOISE), found.probabilities)

    def _open(self, X: Any, threads: Threads) -> FiniteRows:
        name = canonical_name(self.metric) if isinstance(self.metric, str) else None
        given = {"p": self.p if name == "minkowski" else None, "V": self.V, "VI": self.VI, "w": self.w}
        params = {key: value for key, value in given.items() if value is not None}

        def open_rows(rows: Any, estimator: Any) -> MetricData:
            return open_data(rows, self.metric, params, threads, estimator=estimator)

        if name == "precomputed" and sparse.issparse(X):
            D = check_matrix(X, threads, self, fitting=True)
            return FiniteRows(D, graph_columns(DistanceGraph.of(D)))
        if name == "precomputed":
            return open_distances(X, open_rows, self)
        if name == "gower" or isinstance(self.metric, TableMetric):
            return FiniteRows(X, open_rows(X, self))
        return open_finite(X, open_rows, self, reset=True)

    def _check_parameters(self) -> None:
        check_count("min_cluster_size", self.min_cluster_size, minimum=2)
        for name, minimum in (("min_samples", 1), ("max_cluster_size", 0), ("leaf_size", 1)):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), minimum=minimum)
        epsilon = check_non_negative("cluster_selection_epsilon", self.cluster_selection_epsilon)
        check_non_negative("cluster_selection_persistence", self.cluster_selection_persistence)
        for name, least in (
            ("cluster_selection_epsilon_max", epsilon),
            ("p", 0),
            ("core_dist_n_jobs", -np.inf),
        ):
            value = getattr(self, name)
            if not (isinstance(value, Real) and float(value) >= least) and (
                value is not None or "max" in name
            ):
                raise ValueError(f"{name} must be a number from {least}; got {value!r}.")
        if check_non_negative("alpha", self.alpha) == 0:
            raise ValueError("alpha must be above 0; got 0.")
        check_choice("algorithm", self.algorithm, _ALGORITHMS)
        check_choice("cluster_selection_method", self.cluster_selection_method, ("eom", "leaf"))
        for name in _FLAGS:
            check_choice(name, getattr(self, name), (False, True))
        check_verbose(self.verbose)

    def _export_state(self) -> expect.Fields:
        state = {name: getattr(self._fitted, name) for name in self._saved.state}
        return state | {"reference": split_data(self._fitted.reference)}

    def _restore_state(self, **state: Any) -> None:
        state["heights"] = state["heights"].astype(np.float64)
        self._fitted = fitted = FittedHierarchy(**state)
        n_rows, edges, heights = len(fitted.rows), fitted.edges, fitted.heights
        expect.require(max(2, fitted.min_samples, fitted.max_rows) <= n_rows, "more rows")
        expect.require((np.diff(fitted.rows) > 0).all(), "ascending rows")
        expect.require(edges.shape == (n_rows - 1, 2), "an edge for each merge")
        graph = sparse.coo_array((np.ones(len(edges)), tuple(edges.T)), (n_rows, n_rows))
        expect.require(connected_components(graph, directed=False)[0] == 1, "edges that join all rows")
        expect.require((np.diff(heights, prepend=0) >= 0).all(), "ascending heights")
        expect.require(np.array_equal(fitted.selected.labels, self.labels_[fitted.rows]), "the labels' tree")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, not self._is_precomputed
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")


def _is_finite(finite: FiniteRows) -> Array:
    return np.ones(len(finite.data or ()), bool) if finite.marks is None else np.equal(finite.marks, 0)


def _numbers(data: MetricData) -> Array | None:
    """Return the rows as they were given, if they were dense numbers."""
    if isinstance(data, MatrixData | SparseData) or data.table is not None:
        return None
    return data.source if isinstance(data, FunctionData) else data.rows


def hdbscan(
    X: Any, min_cluster_size: int = 5, min_samples: int | None = None, alpha: float = 1.0, **options: Any
) -> tuple[Array, Floats, Floats, Array, Floats, Floats | None]:
    """Fit `HDBSCAN`, and return its results as arrays.

    Parameters
    ----------
    X, min_cluster_size, min_samples, alpha, **options
        As for `HDBSCAN`. With `p`, the metric defaults to "minkowski".

    Returns
    -------
    labels, probabilities, cluster_persistence, condensed_tree, single_linkage_tree, min_spanning_tree : arrays
        The last is None without `gen_min_span_tree=True`.

    See Also
    --------
    julei.hdbscan.HDBSCAN : The estimator, which also predicts.

    Examples
    --------
    >>> from julei.hdbscan import hdbscan
    >>> hdbscan([[0], [1], [2], [5], [8], [9], [10]], 3, 1)[0].tolist()
    [0, 0, 0, -1, 1, 1, 1]
    """
    options.setdefault("metric", "minkowski" if "p" in options else "euclidean")
    model = HDBSCAN(min_cluster_size, min_samples, alpha=alpha, **options).fit(X)
    spanning = model.minimum_spanning_tree_.to_numpy() if model.gen_min_span_tree else None
    trees = model.condensed_tree_.to_numpy(), model.single_linkage_tree_.to_numpy(), spanning
    return model.labels_, model.probabilities_, model.cluster_persistence_, *trees
