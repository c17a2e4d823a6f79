"""The AgglomerativeClustering estimator."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from julei._backends.checks import check_choice, check_non_negative, check_verbose
from julei._backends.fitting import atomic
from julei._backends.hints import check_memory
from julei._backends.threads import Threads
from julei._messages.progress import progress
from julei._saved import expect
from julei.hierarchy._base import TREE, HierarchyEstimator
from julei.hierarchy._connected import connected_linkage
from julei.hierarchy._cut import check_n_clusters, cut_at, cut_into
from julei.hierarchy._linkage import METHODS, linkage_of
from julei.hierarchy._matrix_function import open_by_function, takes_all_rows


class AgglomerativeClustering(HierarchyEstimator):
    """Merge the two closest clusters again and again, and cut the tree of merges.

    `predict` gives a new row the cluster of its nearest fitted row, so the model keeps a copy of the rows.

    Parameters
    ----------
    n_clusters : int or None, default=2
        The number of clusters. It must be None if `distance_threshold` is given.
    metric : str, callable, Gower or MinkovDM, default="euclidean"
        Any metric of `julei.distances.pairwise`, or "precomputed". A function that can be called with one argument
        gets all the rows, as in scikit-learn, and returns their square matrix of distances.
    memory : str, path, joblib.Memory or None, default=None
        It has no effect: `julei.hierarchy.cut` cuts `linkage_matrix_` again without a new fit.
    connectivity : array or sparse matrix of shape (n_samples, n_samples), callable or None, default=None
        A graph of the rows, or a function that makes one from X. Only clusters that an edge joins may merge. If the
        graph is in pieces, each two are joined by their closest rows, with a warning.
    compute_full_tree : "auto" or bool, default="auto"
        It has no effect, since the whole tree is always built.
    linkage : {"ward", "single", "complete", "average", "weighted", "centroid", "median"}, default="ward"
        The distance between two clusters. Ward, centroid and median linkage need Euclidean distances.
    distance_threshold : float or None, default=None
        Clusters at this distance or above are not merged. It needs ``n_clusters=None``.
    compute_distances : bool, default=False
        It has no effect, since `distances_` is always set.
    metric_params : dict or None, default=None
        The metric's parameters, such as ``{"p": 3}`` for "minkowski".
    verbose : int or bool, default=0
        Whether to show progress on standard error.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    labels_ : int32 array of shape (n_samples,)
        Each row's cluster. Clusters are numbered in order of their first rows.
    n_clusters_ : int
        The number of clusters.
    linkage_matrix_ : array of shape (n_samples - 1, 4)
        The whole tree, as `julei.hierarchy.linkage` returns it.
    children_ : int array of shape (n_samples - 1, 2)
        The two clusters of each merge: the first two columns of `linkage_matrix_`.
    distances_ : array of shape (n_samples - 1,)
        The height of each merge: its third column.
    n_leaves_ : int
        The number of rows.
    n_connected_components_ : int
        The number of pieces of `connectivity`, or 1 without it.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    julei.hierarchy.linkage : The tree alone, with the definition of each linkage.
    julei.hierarchy.cut : Cut `linkage_matrix_` again, without a new fit.
    Genie : Single linkage that resists outliers.
    ThresholdClustering : Clusters that are sure to meet a limit on their distances.

    References
    ----------
    .. [1] D. Müllner, "Modern hierarchical, agglomerative clustering algorithms", arXiv:1109.2378, 2011.
    .. [2] J. H. Ward, "Hierarchical grouping to optimize an objective function", Journal of the American
       Statistical Association 58(301), 1963.

    Examples
    --------
    >>> from julei import AgglomerativeClustering
    >>> model = AgglomerativeClustering(2, linkage="average").fit([[0], [1], [5], [7]])
    >>> model.labels_.tolist(), model.distances_.tolist()
    ([0, 0, 1, 1], [1.0, 2.0, 5.5])
    >>> model.predict([[2], [4]]).tolist()
    [0, 1]
    """

    _saved = expect.Saved(
        {
            **TREE,
            "children_": expect.array("zw"),
            "distances_": expect.floats("z", finite=False),
            "n_leaves_": expect.count("n"),
            "n_connected_components_": expect.count(),
        },
        HierarchyEstimator._saved.state,
    )

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: Any = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: str | bool = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
        metric_params: Mapping[str, Any] | None = None,
        verbose: int | bool = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.metric_params = metric_params
        self.verbose = verbose
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the tree of merges, and cut it.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The rows; if the metric is "precomputed", their square or condensed matrix of distances.
        y : ignored

        Returns
        -------
        self
        """
        self._check_parameters()
        threads = Threads(self.n_jobs)
        if takes_all_rows(self.metric, self._metric_params()):
            check_verbose(self.verbose)
            data = open_by_function(X, self.metric, self._metric_params(), threads, self)
        else:
            data = self._open(X, threads)
        k = 1 if self.n_clusters is None else check_n_clusters(self.n_clusters, len(data))
        with progress("Merges", len(data) - 1, show=self.verbose) as advance:
            if self.connectivity is None:
                Z, n_pieces = linkage_of(data, self.linkage, threads, advance), 1
            else:
                graph = self.connectivity(X) if callable(self.connectivity) else self.connectivity
                Z, n_pieces = connected_linkage(data, graph, self.linkage, threads, advance)
        self.linkage_matrix_ = Z
        self.children_, self.distances_ = Z[:, :2].astype(np.intp), Z[:, 2].copy()
        self.n_leaves_, self.n_connected_components_ = len(data), n_pieces
        if self.distance_threshold is None:
            self._set_labels(data, cut_into(Z, k))
        elif self.connectivity is not None:
            # Heights may fall. As in scikit-learn, the last merges are undone, one for each that is too high.
            self._set_labels(data, cut_into(Z, 1 + int((Z[:, 2] >= self.distance_threshold).sum())))
        else:
            self._set_labels(data, cut_at(Z, math.nextafter(self.distance_threshold, -1)))
        return self

    def _check_parameters(self) -> None:
        check_choice("linkage", self.linkage, METHODS)
        check_choice("compute_full_tree", self.compute_full_tree, ("auto", True, False))
        check_choice("compute_distances", self.compute_distances, (True, False))
        check_memory(self.memory)
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError("Give exactly one of n_clusters and distance_threshold; set the other to None.")
        if self.distance_threshold is not None:
            check_non_negative("distance_threshold", self.distance_threshold)
