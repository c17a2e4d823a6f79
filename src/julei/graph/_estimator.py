"""The Leiden estimator."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from julei._backends.arrays import Array
from julei._backends.blockwise import blockwise
from julei._backends.checks import (
    check_choice,
    check_count,
    check_enough_rows,
    check_non_negative,
    check_verbose,
)
from julei._backends.fitting import FewDistinctRowsWarning, atomic
from julei._backends.seeds import check_seed
from julei._backends.threads import Threads
from julei._messages import warn
from julei._messages.progress import Advance, progress
from julei._saved import expect
from julei._saved.rows import reference_rows
from julei.distances._catalog import refuse_unknown
from julei.distances._data import MetricData
from julei.distances._mixin import MetricMixin
from julei.distances._open import open_data
from julei.graph._adjacency import check_edges, fingerprints, rank_weights, undirected
from julei.graph._leiden import Optimizer
from julei.graph._levels import Communities, best_level, level_of_count, levels
from julei.graph._voting import NodeVoters, RowVoters
from julei.graph._weighted import Graph, matrix_modularity, singletons
from julei.hierarchy._cut import cut_into
from julei.hierarchy._dendrogram import linkage_matrix
from julei.neighbors._graph import NeighborGraph, neighbor_graph
from julei.neighbors._repeats import first_copies
from julei.neighbors._spanning import spanning_tree

_MAX_EXACT_ROWS = 20_000  # under exact="auto"


class Leiden(MetricMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Communities in the graph of each row's nearest neighbours, or in a graph that you give.

    Use it for wide rows, such as embeddings, images and gene counts, when the number of clusters is unknown. It seeks
    the partition of the highest modularity, and every cluster is connected. Equal rows are one node of the graph.

    Parameters
    ----------
    resolution : float or "auto", default="auto"
        Higher gives more and smaller clusters, and 1 is the usual modularity. "auto" tries resolutions from 64 down,
        and keeps the level with the greatest product of silhouette (on a sample) and usual modularity. A given graph
        has no silhouette, so there "auto" is 1.
    n_clusters : int or None, default=None
        Find exactly this many clusters, in place of a `resolution`. If the rows' graph has more connected components,
        these are joined by single linkage of their first rows; a given graph that has more is refused.
    n_neighbors : int, default=15
        Each row is linked to this many nearest rows, or to all others if they are fewer. An edge weighs more the
        higher each of its rows ranks among the other's neighbours.
    metric : str, callable, Gower or MinkovDM, default="euclidean"
        Any metric of `julei.distances.pairwise`, "precomputed" for a dense matrix of distances, or "adjacency" for a
        symmetric matrix of weights, sparse or dense, in which 0 is no edge.
    metric_params : dict or None, default=None
        The metric's parameters, such as ``{"p": 3}`` for "minkowski".
    exact : bool or "auto", default="auto"
        Whether the neighbours must be exact; see `julei.neighbors.knn`. "auto" is True up to 20,000 distinct rows.
    random_state : int, RandomState or None, default=None
        The seed of the order of the nodes, the refinement and the sample.
    verbose : int or bool, default=0
        Whether to show progress on standard error.
    n_jobs : int or None, default=None
        The number of threads, which never changes the result. None is every usable core.

    Attributes
    ----------
    labels_ : int32 array of shape (n_samples,)
        Each row's cluster, numbered in order of first row. A node without edges is a cluster of its own.
    n_clusters_ : int
        The number of clusters.
    resolution_ : float
        The resolution that was used.
    modularity_ : float
        The modularity of the clusters at that resolution.
    approximate_ : bool
        Whether the neighbours were searched approximately.
    recall_ : float
        The share of the true neighbours that were found: 1.0, or after an approximate search an estimate.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    HDBSCAN : Finds clusters by density, and leaves noise out.
    julei.neighbors.knn : The neighbours alone.

    Notes
    -----
    An edge weighs one over the geometric mean of the ranks that its rows have among each other's neighbours, where a
    rank beyond `n_neighbors` counts as twice that number. In choosing the resolution, a silhouette below 0.05 counts as
    0.05. A cluster is disconnected only where components were joined to meet `n_clusters`.

    References
    ----------
    Traag, Waltman and van Eck (2019). From Louvain to Leiden: guaranteeing well-connected communities. Scientific
    Reports 9, 5233.

    Examples
    --------
    >>> from julei import Leiden
    >>> model = Leiden(n_neighbors=3, random_state=0).fit([[0], [1], [2], [10], [11], [12]])
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1, 1]
    >>> model.predict([[3], [9]]).tolist()
    [0, 1]
    >>> path = [[0, 5, 0, 0], [5, 0, 1, 0], [0, 1, 0, 5], [0, 0, 5, 0]]
    >>> Leiden(metric="adjacency", random_state=0).fit_predict(path).tolist()
    [0, 0, 1, 1]
    """

    _saved = expect.Saved(
        {
            **expect.CLUSTERS,
            "resolution_": expect.number(0),
            "modularity_": expect.number(),
            "approximate_": expect.one_of(False, True),
            "recall_": expect.number(0, 1),
        },
        {
            "rows": expect.Absentable(reference_rows("m")),
            "fingerprints": expect.Absentable(expect.array("m")),
            "labels": expect.indices("m", "k"),
            "n_neighbors": expect.Absentable(expect.count("", 1)),
        },
    )

    def __init__(
        self,
        resolution: float | str = "auto",
        *,
        n_clusters: int | None = None,
        n_neighbors: int = 15,
        metric: Any = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        exact: bool | str = "auto",
        random_state: Any = None,
        verbose: int | bool = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.resolution = resolution
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.metric_params = metric_params
        self.exact = exact
        self.random_state = random_state
        self.verbose = verbose
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the graph and find its communities.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The rows; or their square matrix of distances ("precomputed") or of weights ("adjacency").
        y : ignored

        Returns
        -------
        self
        """
        self._check_parameters()
        optimizer = self._optimizer()
        with progress("Leiden", 2, show=self.verbose) as advance:
            (self._fit_graph if self._is_adjacency else self._fit_rows)(X, optimizer, advance)
            advance(1)
        self.n_clusters_ = int(self.labels_.max()) + 1
        return self

    @blockwise(np.int32)
    def predict(self, X: Any) -> Array:
        """Return the cluster that each row's nearest fitted rows vote for, each with one over its distance.

        A fitted row gets its own label. With "precomputed", X holds each new row's distances to all the fitted rows.
        With "adjacency" it holds the weights of its edges to them, which are the votes; without any it gets -1.
        """
        check_is_fitted(self)
        return self._voters.predict(X, Threads(self.n_jobs), self)

    def _fit_graph(self, X: Any, optimizer: Optimizer, advance: Advance) -> None:
        refuse_unknown("adjacency", self._metric_params(), [])
        edges = check_edges(X, optimizer.threads, self, reset=True)
        matrix = undirected(edges)
        check_enough_rows("n_clusters", self.n_clusters or 1, matrix.shape[0])
        advance(1)
        self.labels_ = self._cluster(matrix, None, optimizer)
        self.approximate_, self.recall_ = False, 1.0
        self._voters: RowVoters | NodeVoters = NodeVoters(fingerprints(edges), self.labels_.copy())

    def _fit_rows(self, X: Any, optimizer: Optimizer, advance: Advance) -> None:
        threads = optimizer.threads
        data = open_data(X, self.metric, self._metric_params(), threads, estimator=self)
        check_enough_rows("n_clusters", self.n_clusters or 1, len(data))
        firsts, nodes = np.unique(first_copies(data, threads), return_inverse=True)
        if len(firsts) < (self.n_clusters or 1):
            warn(FewDistinctRowsWarning(len(firsts), self.n_clusters))
        distinct = data if len(firsts) == len(data) else data.part(firsts)
        matrix = self._link(distinct, threads)
        advance(1)
        labels = self._cluster(matrix, distinct, optimizer)
        del matrix, distinct
        self.labels_ = labels[nodes]
        self._voters = RowVoters(data.take(firsts), labels, min(int(self.n_neighbors), len(firsts)))

    def _scan(self, X: Any, resolution: float, max_clusters: int) -> Iterator[Communities]:
        """Yield the rows' clusters at each level from a resolution down, for a search that judges them itself."""
        optimizer = self._optimizer()
        data = open_data(X, self.metric, self._metric_params(), optimizer.threads)
        firsts, nodes = np.unique(first_copies(data, optimizer.threads), return_inverse=True)
        graph = Graph.of(self._link(data.part(firsts), optimizer.threads))
        for level in levels(graph, optimizer, resolution):
            if 1 < level.clusters.n_nodes <= max_clusters:
                labels = optimizer.iterate(graph, level.labels, level.resolution)
                yield Communities(level.resolution, labels[nodes])

    def _optimizer(self) -> Optimizer:
        seed = check_seed(self.random_state).randint(2**32, size=4, dtype=np.uint32)
        return Optimizer(np.random.default_rng(seed), Threads(self.n_jobs))

    def _link(self, data: MetricData, threads: Threads) -> Any:
        """Return the weights of the rows' graph, and record how its neighbours were found."""
        exact = len(data) <= _MAX_EXACT_ROWS if self.exact == "auto" else bool(self.exact)
        if k := min(int(self.n_neighbors), len(data) - 1):
            found = neighbor_graph(data, k, threads, exact=exact)
        else:
            found = NeighborGraph(np.empty((1, 0), np.int32), np.empty((1, 0)))
        self.approximate_, self.recall_, neighbors = not found.is_exact, float(found.recall), found.indices
        del found
        return rank_weights(neighbors)

    def _cluster(self, matrix: Any, data: MetricData | None, optimizer: Optimizer) -> Array:
        """Return the nodes' labels, and record their resolution and modularity."""
        graph = Graph.of(matrix)
        if self.n_clusters is not None:
            count = min(int(self.n_clusters), graph.n_nodes)
            found = level_of_count(graph, count, optimizer)
            if found.labels.max() >= count:
                found = Communities(0.0, _join_components(found.labels, count, data, optimizer.threads))
        elif self.resolution == "auto" and data is not None:
            found = best_level(graph, data, optimizer)
        else:
            resolution = 1.0 if self.resolution == "auto" else float(self.resolution)
            found = Communities(resolution, optimizer.optimize(graph, singletons(graph.n_nodes), resolution))
        self.resolution_ = found.resolution
        self.modularity_ = matrix_modularity(matrix, graph, found.labels, found.resolution, optimizer.threads)
        return found.labels.astype(np.int32)

    def _check_parameters(self) -> None:
        if isinstance(self.resolution, str):
            if self.resolution != "auto":
                raise ValueError(
                    f"resolution must be 'auto' or a number of at least 0; got {self.resolution!r}."
                )
        else:
            check_non_negative("resolution", self.resolution)
        if self.n_clusters is not None:
            check_count("n_clusters", self.n_clusters)
            if self.resolution != "auto":
                raise ValueError("Give resolution or n_clusters, but not both: each decides the other.")
        check_count("n_neighbors", self.n_neighbors)
        check_choice("exact", self.exact, ("auto", True, False))
        check_verbose(self.verbose)

    @property
    def _is_adjacency(self) -> bool:
        return isinstance(self.metric, str) and self.metric.lower() == "adjacency"

    @property
    def _reference_data(self) -> MetricData | None:
        return self._voters.data if isinstance(self._voters, RowVoters) else None

    def _export_state(self) -> expect.Fields:
        return self._voters.export()

    def _restore_state(self, labels: Array, **fields: Any) -> None:
        if fields.keys() == {"fingerprints"}:
            expect.require(len(labels) == self.n_features_in_, "a label for each node")
            self._voters = NodeVoters(fields["fingerprints"], labels)
        else:
            expect.require(fields.keys() == {"rows", "n_neighbors"}, "either rows or fingerprints")
            expect.require(fields["n_neighbors"] <= len(labels), "more rows")
            self._voters = RowVoters(fields["rows"], labels, fields["n_neighbors"])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_voters")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self._is_adjacency:
            tags.input_tags.pairwise = tags.input_tags.positive_only = True
        return tags


def _join_components(labels: Array, count: int, data: MetricData | None, threads: Threads) -> Array:
    """Join connected components into that many clusters, by single linkage of their first rows."""
    if data is None:
        raise ValueError(
            f"The graph has {labels.max() + 1:,} connected components, so it can't be cut into n_clusters={count} "
            "connected clusters. Ask for more, or pass the components that matter."
        )
    tree = spanning_tree(data.part(np.unique(labels, return_index=True)[1]), threads)
    merges = linkage_matrix(np.column_stack([tree.i, tree.j]), tree.weights)
    return np.asarray(cut_into(merges, count)[labels], labels.dtype)
