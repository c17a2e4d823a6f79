"""The Birch estimator."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from julei._backends.arrays import Array
from julei._backends.blockwise import blockwise, float_type
from julei._backends.checks import (
    check_choice,
    check_count,
    check_enough_rows,
    check_non_negative,
    check_verbose,
)
from julei._backends.dataset import MemoryDataset
from julei._backends.fitting import atomic
from julei._backends.threads import Threads
from julei._messages import warn
from julei._messages.progress import progress
from julei._saved import expect
from julei.birch._nodes import CFNode, link_nodes
from julei.birch._tree import FeatureTree
from julei.hierarchy import AgglomerativeClustering
from julei.kmeans._base import center_distances, nearest_centers
from julei.kmeans._points import points_of

_MAX_VALUE = 1e140  # Its square, and that of its inverse, are normal floats with room for sums.


class Birch(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Summarise the rows as small subclusters in one pass, and cluster those.

    Use it on a stream of rows, or to shrink a long table of few columns. The result depends on the rows' order.

    Parameters
    ----------
    threshold : float, default=0.5
        The greatest radius of a subcluster: the root of its rows' mean squared distance from their mean.
    branching_factor : int, default=50
        The most entries in a node of the tree.
    n_clusters : int, clusterer or None, default=3
        How to cluster the subclusters' centres: into this many by Ward's linkage, by a copy of this estimator, or not
        at all.
    compute_labels : bool, default=True
        Whether to label the rows at the end. If not, there is no `labels_`.
    verbose : int or bool, default=0
        Whether to show progress on standard error.
    n_jobs : int or None, default=None
        The number of threads, of which one builds the tree. None is every usable core.

    Attributes
    ----------
    subcluster_centers_ : float64 array of shape (n_subclusters, n_features)
        The mean of the rows that each subcluster took.
    subcluster_sizes_ : int array of shape (n_subclusters,)
        The number of those rows.
    subcluster_radii_ : float64 array of shape (n_subclusters,)
        Their radius.
    subcluster_labels_ : int32 array of shape (n_subclusters,)
        Each subcluster's cluster.
    labels_ : int32 array of shape (n_samples,)
        The cluster of each row's nearest subcluster. After `partial_fit`, the rows are the last batch.
    n_clusters_ : int
        The number of the subclusters' clusters. It may count one that is no row's nearest.
    root_, dummy_leaf_ : node
        The root of a copy of the tree, and a node before its first leaf. A node has `subclusters_`, `centroids_`,
        `is_leaf`, `prev_leaf_` and `next_leaf_`. An entry has `n_samples_`, `linear_sum_`, `centroid_`, `radius` and
        `child_`.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    MiniBatchKMeans : Takes a stream of rows, for a fixed number of centres.

    References
    ----------
    .. [1] T. Zhang, R. Ramakrishnan and M. Livny, "BIRCH: an efficient data clustering method for very large
       databases", SIGMOD, 1996.

    Examples
    --------
    >>> from julei import Birch
    >>> model = Birch(1, n_clusters=2).fit([[0], [1], [4], [20], [21]])
    >>> model.subcluster_centers_.ravel().tolist(), model.labels_.tolist()
    ([0.5, 4.0, 20.5], [0, 0, 0, 1, 1])
    """

    _saved = expect.Saved(
        {
            **expect.DASK_CLUSTERS,  # in which the labels may be absent
            "subcluster_centers_": expect.floats("sd"),
            "subcluster_sizes_": expect.array("s"),
            "subcluster_radii_": expect.floats("s"),
            "subcluster_labels_": expect.indices("s", "k", -1),
        },
        {
            "lengths": expect.array("v"),
            "children": expect.indices("e", "v", -1),
            "counts": expect.array("e"),
            "sums": expect.floats("ed"),
            "scatters": expect.floats("e"),
        },
    )

    def __init__(
        self,
        threshold: float = 0.5,
        *,
        branching_factor: int = 50,
        n_clusters: Any = 3,
        compute_labels: bool = True,
        verbose: int | bool = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.threshold = threshold
        self.branching_factor = branching_factor
        self.n_clusters = n_clusters
        self.compute_labels = compute_labels
        self.verbose = verbose
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Build a new tree, and cluster its subclusters.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The rows.
        y : ignored

        Returns
        -------
        self
        """
        k, data = self._check_parameters(), self._open(X, reset=True)
        check_enough_rows("n_clusters", k, data.n_present)
        return self._learn(FeatureTree.empty(self.n_features_in_), data, k)

    @atomic
    def partial_fit(self, X: Any = None, y: Any = None) -> Self:
        """Add rows to the tree, and cluster its subclusters again. A saved and loaded model goes on as this one would.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features), optional
            The rows. Without any, only the subclusters are clustered, as after a change of `n_clusters`.
        y : ignored

        Returns
        -------
        self
        """
        k, is_first = self._check_parameters(), not self.__sklearn_is_fitted__()
        if X is None:
            check_is_fitted(self)
            self._cluster_subclusters(k)
            return self
        data = self._open(X, reset=is_first)
        return self._learn(FeatureTree.empty(self.n_features_in_) if is_first else self._tree, data, k)

    def fit_predict(self, X: Any, y: Any = None) -> Any:
        """Fit, and return each row's cluster."""
        return self.fit(X).labels_ if self.compute_labels else self.fit(X).predict(X)

    @blockwise(np.int32)
    def predict(self, X: Any) -> Any:
        """Return the cluster of each row's nearest subcluster, which is the first on a tie."""
        check_is_fitted(self)
        return self._label(self._open(X, reset=False))

    def transform(self, X: Any) -> Array:
        """Return each row's distance to each subcluster: shape (n_samples, n_subclusters), float32 if X is."""
        return self._transform(X)

    @property
    def root_(self) -> CFNode:
        return self._nodes[0]

    @property
    def dummy_leaf_(self) -> CFNode:
        return self._nodes[1]

    @cached_property
    def _nodes(self) -> tuple[CFNode, CFNode]:
        check_is_fitted(self)
        return link_nodes(self._tree)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the nodes out, since pickle would follow the chain of leaves by recursion."""
        return {name: value for name, value in super().__getstate__().items() if name != "_nodes"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_tree")

    @property
    def _n_features_out(self) -> int:
        return len(self.subcluster_centers_)

    def _check_parameters(self) -> int:
        """Return the number of clusters that is asked for, or 0."""
        if check_non_negative("threshold", self.threshold) < 1 / _MAX_VALUE:
            raise ValueError(
                f"threshold must be at least {1 / _MAX_VALUE:g}. Raise it, or rescale X with it."
            )
        check_count("branching_factor", self.branching_factor, minimum=2)
        check_choice("compute_labels", self.compute_labels, (True, False))
        check_verbose(self.verbose)
        is_count = self.n_clusters is not None and not hasattr(self.n_clusters, "fit_predict")
        return check_count("n_clusters", self.n_clusters) if is_count else 0

    def _open(self, X: Any, *, reset: bool) -> MemoryDataset:
        return MemoryDataset(X, None, Threads(self.n_jobs), estimator=self, reset=reset, accept_sparse=True)

    def _learn(self, tree: FeatureTree, data: MemoryDataset, k: int) -> Self:
        if data.checked.magnitude > _MAX_VALUE:
            raise ValueError(f"X has a value beyond {_MAX_VALUE:g}, whose square may overflow. Rescale it.")
        with progress("Rows", data.n_present, show=self.verbose) as advance:
            self._tree = tree.with_rows(data.X, float(self.threshold), int(self.branching_factor), advance)
        self.__dict__.pop("_nodes", None)
        self.subcluster_centers_, self.subcluster_sizes_, self.subcluster_radii_ = self._tree.subclusters()
        self._cluster_subclusters(k)
        if self.compute_labels:
            self.labels_ = self._label(data)
        return self

    def _cluster_subclusters(self, k: int) -> None:
        centers = self.subcluster_centers_
        if k > len(centers):
            message = f"There are only {len(centers)} subclusters for n_clusters={k}. Lower the threshold."
            warn(ConvergenceWarning(message))
        if self.n_clusters is None or k >= len(centers):
            labels = np.arange(len(centers))
        else:
            model = AgglomerativeClustering(k, n_jobs=self.n_jobs) if k else clone(self.n_clusters)
            labels = model.fit_predict(centers)
        self.subcluster_labels_, self.n_clusters_ = np.asarray(labels, np.int32), int(np.max(labels)) + 1
        self.__dict__.pop("labels_", None)  # which were those of other clusters

    def _label(self, data: MemoryDataset) -> Any:
        return self.subcluster_labels_[nearest_centers(data, self.subcluster_centers_, Threads(self.n_jobs))]

    @blockwise(float_type, lambda model: len(model.subcluster_centers_))
    def _transform(self, X: Any) -> Array:
        check_is_fitted(self)
        data, threads = self._open(X, reset=False), Threads(self.n_jobs)
        points = points_of(data, "euclidean", self.subcluster_centers_, threads)
        return center_distances(points.scaling, points.scaling.enter(self.subcluster_centers_), threads)

    def _export_state(self) -> expect.Fields:
        return self._tree._asdict()

    def _restore_state(self, **fields: Array) -> None:
        tree = FeatureTree(**fields)
        for numbers in (tree.lengths, tree.counts):
            is_valid = (
                numbers.dtype.kind == "i" and len(numbers) and 0 < numbers.min() <= numbers.max() < 2**53
            )
            expect.require(is_valid, "positive lengths and counts")
        expect.require(sum(tree.lengths.tolist()) == len(tree.counts), "lengths that add up to the entries")
        linked = np.sort(tree.children[tree.children >= 0])
        expect.require(np.array_equal(linked, np.arange(1, len(tree.lengths))), "one parent for each node")
        expect.require(len(self.subcluster_centers_), "a subcluster")
        self._tree = tree
