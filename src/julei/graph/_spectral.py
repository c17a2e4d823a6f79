"""The SpectralClustering estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.metrics.pairwise import kernel_metrics
from sklearn.utils.validation import check_is_fitted

from julei._backends.arrays import Array, Floats
from julei._backends.blockwise import blockwise
from julei._backends.checks import (
    check_choice,
    check_count,
    check_enough_rows,
    check_non_negative,
    check_numbers,
    check_rows,
    check_verbose,
)
from julei._backends.fitting import atomic
from julei._backends.seeds import check_seed
from julei._backends.threads import Threads
from julei._messages import InputError, Message, fragment, option, warn
from julei._messages.progress import progress
from julei._saved import expect
from julei._saved.rows import reference_rows
from julei.distances._data import MetricData
from julei.distances._open import named_data
from julei.graph import _spectral_affinity as affinities
from julei.graph._adjacency import check_edges, fingerprints
from julei.graph._spectral_embedding import components_by_size, embed
from julei.graph._spectral_labels import cluster_qr, discretize
from julei.graph._voting import NodeVoters, RowVoters
from julei.hierarchy._cut import numbered
from julei.kmeans import KMeans
from julei.neighbors._closest import closest_rows
from julei.neighbors._graph import neighbor_graph
from julei.neighbors._index import build_index
from julei.neighbors._repeats import first_copies

_PRECOMPUTED = ("precomputed", "precomputed_nearest_neighbors")
_METRICS = {
    "laplacian": "manhattan",
    "cosine": "cosine",
}  # that order rows as a kernel does, if not Euclidean
_TOLERANCE = 1e-7


def _square_matrix(value: Any, sizes: expect.Sizes) -> Any:
    is_matrix = sparse.issparse(value) or isinstance(value, np.ndarray)
    expect.require(
        is_matrix and value.shape == (sizes["n"], sizes["n"]), "a square matrix of the fitted rows"
    )
    return value


class SpectralClustering(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """A given number of clusters of any shape, by a normalised cut of a graph of the rows.

    Use ``affinity="nearest_neighbors"`` for more than a few thousand rows: it takes linear memory and has no scale
    to choose. The other affinities hold five n × n matrices, and are refused if those can't fit.

    If the graph has more connected components than clusters, the largest are the clusters, with a warning. Each
    other component, and each row with no affinity to any other, joins the cluster that is nearest to it, or with
    a precomputed matrix the smallest cluster.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    eigen_solver : {"arpack", "lobpcg", "amg"} or None, default=None
        It is accepted as in scikit-learn, and has no effect: the solver is chosen from the graph.
    n_components : int or None, default=None
        The number of eigenvectors. None is `n_clusters`. "discretize" and "cluster_qr" give a cluster for each.
    random_state : int, RandomState or None, default=None
        Seeds the eigensolver's start, and those of "kmeans" and "discretize".
    n_init : int, default=10
        The number of starts of k-means.
    gamma : float, default=1.0
        The coefficient of the kernels "rbf", "laplacian", "poly", "sigmoid" and "chi2".
    affinity : str or callable, default="rbf"
        "nearest_neighbors" links each row to its nearest by Euclidean distance. "precomputed" takes a dense or
        sparse matrix of affinities, and "precomputed_nearest_neighbors" one of distances. Any other name, or a
        function of two rows, is a kernel of `sklearn.metrics.pairwise_kernels`. No affinity may be negative.
    n_neighbors : int, default=10
        The neighbours of each row in the two affinities that have them, counting the row itself.
    eigen_tol : float or "auto", default="auto"
        The relative residual at which the eigensolver stops. "auto" is 1e-7, and 0 is machine precision.
    assign_labels : {"kmeans", "discretize", "cluster_qr"}, default="kmeans"
        How the eigenvectors become labels. "cluster_qr" has no start and no iterations.
    degree : float, default=3
        The degree of the kernel "poly".
    coef0 : float, default=1
        The constant of the kernels "poly" and "sigmoid".
    kernel_params : dict or None, default=None
        Keyword arguments for an `affinity` that is a function.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.
    verbose : int or bool, default=False
        Whether to show progress on standard error.

    Attributes
    ----------
    labels_ : int32 array of shape (n_samples,)
        Each row's cluster, numbered in order of first row.
    n_clusters_ : int
        The number of clusters.
    affinity_matrix_ : array or sparse matrix of shape (n_samples, n_samples)
        The affinities. In a graph of neighbours, a pair has 1 if each lists the other, and 0.5 if one does.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    Leiden : Clusters of the same kind of graph, without a given number.
    Genie : A given number of clusters of any shape, from the spanning tree.
    HDBSCAN : Clusters of any shape, with noise, and without a given number.

    References
    ----------
    .. [1] J. Shi and J. Malik, "Normalized cuts and image segmentation", IEEE Transactions on Pattern Analysis and
       Machine Intelligence 22(8), 2000.
    .. [2] S. X. Yu and J. Shi, "Multiclass spectral clustering", ICCV, 2003.
    .. [3] A. Damle, V. Minden and L. Ying, "Simple, direct and efficient multi-way spectral clustering",
       Information and Inference 8(1), 2019.

    Examples
    --------
    >>> from julei import SpectralClustering
    >>> rows = [[0], [1], [2], [5], [6], [7]]
    >>> model = SpectralClustering(2, affinity="nearest_neighbors", n_neighbors=4, random_state=0).fit(rows)
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1, 1]
    >>> model.predict([[-1], [9]]).tolist()
    [0, 1]
    """

    _saved = expect.Saved(
        {**expect.CLUSTERS, "affinity_matrix_": _square_matrix},
        {
            "rows": expect.Absentable(reference_rows("n")),
            "fingerprints": expect.Absentable(expect.array("n")),
            "labels": expect.indices("n", "k"),
            "n_neighbors": expect.count(),
        },
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        eigen_solver: str | None = None,
        n_components: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        n_init: int = 10,
        gamma: float = 1.0,
        affinity: Any = "rbf",
        n_neighbors: int = 10,
        eigen_tol: float | str = "auto",
        assign_labels: str = "kmeans",
        degree: float = 3,
        coef0: float = 1,
        kernel_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: int | bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.eigen_solver = eigen_solver
        self.n_components = n_components
        self.random_state = random_state
        self.n_init = n_init
        self.gamma = gamma
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.eigen_tol = eigen_tol
        self.assign_labels = assign_labels
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the graph, embed it and label the rows.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The rows, or their square matrix if the affinity is precomputed.
        y : ignored

        Returns
        -------
        self
        """
        self._check_parameters()
        threads, random = Threads(self.n_jobs), check_seed(self.random_state)
        checked = check_rows(X, threads, estimator=self, accept_sparse=True)
        self._check_shape(checked.X)
        data = None
        if self.affinity not in _PRECOMPUTED:
            metric = "euclidean" if callable(self.affinity) else _METRICS.get(self.affinity, "euclidean")
            data = named_data(checked, metric, {})
        with progress("Spectral clustering", 2, show=self.verbose) as advance:
            self.affinity_matrix_ = self._affinities(checked.X, data, threads)
            advance(1)
            labels = self._cut(affinities.edge_weights(self.affinity_matrix_), data, random, threads)
            advance(1)
        self.labels_, owners = numbered(labels.astype(np.int64), len(labels))
        self.n_clusters_ = len(owners)
        # A kernel has one voter, and precomputed affinities have no such count.
        self._n_voters = int(self.n_neighbors) if self._has_neighbors else int(data is not None)
        if data is None:
            votes = check_edges(self._votes(checked.X), threads, None, reset=True)
            self._voters: RowVoters | NodeVoters = NodeVoters(fingerprints(votes), self.labels_.copy())
        else:
            self._voters = RowVoters(data.take(np.arange(len(data))), self.labels_.copy(), self._n_voters)
        return self

    @blockwise(np.int32)
    def predict(self, X: Any) -> Array:
        """Return the cluster that each row's neighbours vote for. A row equal to a fitted one takes its label.

        With a kernel, the nearest fitted row decides: by Manhattan distance for "laplacian", by angle for "cosine",
        and otherwise by Euclidean distance. With "precomputed", each fitted row's vote weighs its affinity, and a
        row that has none gets -1.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_new, n_features)
            The new rows; if the affinity is precomputed, their affinities or distances to all the fitted rows.

        Returns
        -------
        int32 array of shape (n_new,)
        """
        check_is_fitted(self)
        threads = Threads(self.n_jobs)
        if isinstance(self._voters, RowVoters):
            return self._voters.predict(X, threads, self)
        matrix = check_rows(X, threads, estimator=self, reset=False, accept_sparse=True).X
        return self._voters.predict(self._votes(matrix), threads, None)

    def _votes(self, matrix: Any) -> Any:
        """Return the weights with which the fitted rows vote for the rows of a precomputed matrix."""
        if not self._n_voters:
            return matrix
        return affinities.links(
            affinities.nearest_columns(matrix, self._n_voters), matrix.shape[1], by_rank=True
        )

    def _export_state(self) -> expect.Fields:
        return self._voters.export() | {"n_neighbors": self._n_voters}

    def _restore_state(self, labels: Array, n_neighbors: int, **fields: Any) -> None:
        expect.require(len(fields) == 1, "either rows or fingerprints")
        expect.require(("rows" in fields) <= n_neighbors <= len(labels), "neighbours among the rows")
        self._n_voters = n_neighbors
        if "rows" in fields:
            self._voters = RowVoters(fields["rows"], labels, n_neighbors)
        else:
            expect.require(len(labels) == self.n_features_in_, "a label for each column")
            self._voters = NodeVoters(fields["fingerprints"], labels)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_voters")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.affinity in _PRECOMPUTED
        return tags

    @property
    def _has_neighbors(self) -> bool:
        return self.affinity in ("nearest_neighbors", "precomputed_nearest_neighbors")

    def _check_parameters(self) -> None:
        if not callable(self.affinity):
            check_choice("affinity", self.affinity, ("nearest_neighbors", *_PRECOMPUTED, *kernel_metrics()))
        for name in ("n_clusters", "n_init", *["n_components"] * (self.n_components is not None)):
            check_count(name, getattr(self, name))
        check_count("n_neighbors", self.n_neighbors)
        for name in ("gamma", "degree"):
            check_non_negative(name, getattr(self, name))
        if not (isinstance(self.eigen_tol, str) and self.eigen_tol == "auto"):
            check_non_negative("eigen_tol", self.eigen_tol)
        check_numbers("coef0", self.coef0, ())
        if self.eigen_solver is not None:
            check_choice("eigen_solver", self.eigen_solver, ("arpack", "lobpcg", "amg"))
        check_choice("assign_labels", self.assign_labels, ("kmeans", "discretize", "cluster_qr"))
        if not isinstance(self.kernel_params, Mapping | None):
            raise ValueError(f"kernel_params must be a dict or None; got {self.kernel_params!r}.")
        if self.kernel_params and not callable(self.affinity):
            raise ValueError(
                "kernel_params is for an affinity that is a function. Use gamma, degree and coef0."
            )
        check_verbose(self.verbose)

    def _check_shape(self, X: Any) -> None:
        n_rows = X.shape[0]
        check_enough_rows("n_clusters", self.n_clusters, n_rows)
        check_enough_rows("n_components", self.n_components or 1, n_rows)
        if self.affinity in _PRECOMPUTED and X.shape[1] != n_rows:
            raise ValueError(f"With affinity={self.affinity!r}, X must be square; got the shape {X.shape}.")
        if self._has_neighbors and self.n_neighbors > n_rows:
            text = "{option} exceeds the number of rows, n_samples={n_rows}. Lower it."
            raise InputError(text, option=option("n_neighbors", self.n_neighbors), n_rows=n_rows)
        if not self._has_neighbors and not (self.affinity == "precomputed" and sparse.issparse(X)):
            affinities.require_dense(n_rows)

    def _affinities(self, X: Any, data: MetricData | None, threads: Threads) -> Any:
        if self._has_neighbors:
            if data is None:
                neighbors = affinities.nearest_columns(X, int(self.n_neighbors))
            elif self.n_neighbors == 1:
                neighbors = np.arange(len(data))[:, None]
            else:
                others = neighbor_graph(data, int(self.n_neighbors) - 1, threads).indices
                neighbors = np.column_stack([np.arange(len(data), dtype=np.int32), others])
            links = affinities.links(neighbors, len(neighbors))
            return 0.5 * (links + links.T)
        if data is None:
            return X.astype(np.float64)
        named = {"gamma": float(self.gamma), "degree": self.degree, "coef0": self.coef0}
        params = (self.kernel_params or {}) if callable(self.affinity) else named
        return affinities.kernel_affinities(X, self.affinity, params, threads)

    def _cut(self, weights: Any, data: MetricData | None, random: Any, threads: Threads) -> Array:
        n_vectors = int(self.n_components or self.n_clusters)
        k = int(self.n_clusters) if self.assign_labels == "kmeans" else n_vectors
        components = components_by_size(weights)
        sizes = np.bincount(components)
        # A row on its own is embedded only if the other rows are too few.
        n_embedded = min(k, max(int(np.count_nonzero(sizes > 1)), 1 + int(sizes.cumsum().searchsorted(k))))
        rows, labels = np.flatnonzero(components < n_embedded), components.copy()
        if n_embedded < k or (n_vectors > k and len(sizes) == k):
            members = [np.flatnonzero(components == component) for component in range(n_embedded)]
            tolerance = _TOLERANCE if self.eigen_tol == "auto" else float(self.eigen_tol)
            n_vectors = min(max(n_vectors, n_embedded), len(rows))
            embedding = embed(weights, members, n_vectors, tolerance, random)
            # Equal rows differ in the graph only by how ties were broken, so each takes its first copy's place.
            embedding = embedding[rows if data is None else first_copies(data, threads)[rows]]
            labels[rows] = self._assign(embedding, random)
        if n_embedded < len(sizes):
            text = (
                "The graph falls into {count} unconnected groups, "
                "so {n_rows} {n_rows:row|rows} of the smallest {n_rows:was|were} "
                "added to other clusters.[ {advice}]"
            )
            advice = fragment("More neighbours would connect them.") if self._has_neighbors else None
            warn(
                [
                    Message(
                        "disconnected", text, count=len(sizes), n_rows=len(labels) - len(rows), advice=advice
                    )
                ]
            )
            _attach(labels, components, n_embedded, data, threads)
        return labels

    def _assign(self, embedding: Floats, random: np.random.RandomState) -> Array:
        if self.assign_labels == "cluster_qr":
            return cluster_qr(embedding)
        if self.assign_labels == "discretize":
            return discretize(embedding, random)
        means = KMeans(
            self.n_clusters, n_init=self.n_init, refine=False, random_state=random, n_jobs=self.n_jobs
        )
        return np.asarray(means.fit(embedding / np.abs(embedding).max()).labels_)


def _attach(
    labels: Array, components: Array, n_embedded: int, data: MetricData | None, threads: Threads
) -> None:
    """Give each later component the label of the nearest embedded row, or without rows the rarest label."""
    inside, outside = np.flatnonzero(components < n_embedded), np.flatnonzero(components >= n_embedded)
    if data is None:
        found, counts = np.unique(labels[inside], return_counts=True)
        labels[outside] = found[counts.argmin()]
        return
    distances, nearest = closest_rows(build_index(data.part(inside), threads), data.part(outside), threads)
    order = np.lexsort((distances, components[outside]))
    closest = order[np.unique(components[outside][order], return_index=True)[1]]
    labels[outside] = labels[inside[nearest[closest]]][components[outside] - n_embedded]
