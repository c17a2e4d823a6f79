"""The Genie estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from julei._backends.checks import check_non_negative
from julei._backends.fitting import atomic
from julei._backends.threads import Threads
from julei._messages import InputError
from julei._messages.progress import progress
from julei._saved import expect
from julei.hierarchy._base import TREE, HierarchyEstimator
from julei.hierarchy._cut import check_n_clusters, cut_into
from julei.hierarchy._dendrogram import linkage_matrix
from julei.hierarchy._gini import genie_order
from julei.neighbors._spanning import spanning_tree


class Genie(HierarchyEstimator):
    """Single linkage that keeps the clusters' sizes even, so that outliers don't use up the clusters.

    While the Gini index of the sizes is above a threshold, a merge must involve a smallest cluster. The index of k
    sizes is Σ |a - b| over their pairs, divided by (k - 1) n. `predict` gives a new row the cluster of its nearest
    fitted row, so the model keeps a copy of the rows.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    gini_threshold : float, default=0.3
        From 0 to 1. Lower gives more even sizes, and 1 is single linkage. Use 0.1 for clusters of about one size,
        and 0.5 to 0.7 for small clusters beside large ones.
    metric : str, callable, Gower or MinkovDM, default="euclidean"
        Any metric of `julei.distances.pairwise`, or "precomputed".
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
        The whole tree, in SciPy's form. A merge's height is the least distance between any two clusters just before
        it, so heights never fall but often tie: cut it by `n_clusters`. A forced merge may span more than its height.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    AgglomerativeClustering : The classic linkages.
    HDBSCAN : Sets outliers aside as noise, where Genie joins them to their nearest cluster.

    References
    ----------
    .. [1] M. Gagolewski, M. Bartoszuk and A. Cena, "Genie: A new, fast, and outlier-resistant hierarchical
       clustering algorithm", Information Sciences 363, 2016.

    Examples
    --------
    >>> from julei import Genie
    >>> X = [[0], [1], [2], [5], [6], [7], [20]]
    >>> Genie(2, gini_threshold=0.2).fit_predict(X).tolist()
    [0, 0, 0, 1, 1, 1, 1]
    >>> Genie(2, gini_threshold=1).fit_predict(X).tolist()
    [0, 0, 0, 0, 0, 0, 1]
    """

    _saved = expect.Saved(TREE, HierarchyEstimator._saved.state)

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        gini_threshold: float = 0.3,
        metric: Any = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        verbose: int | bool = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.gini_threshold = gini_threshold
        self.metric = metric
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
        if (gini_threshold := check_non_negative("gini_threshold", self.gini_threshold)) > 1:
            raise InputError("{--gini-threshold} must be from 0 to 1; got {value}.", value=gini_threshold)
        threads = Threads(self.n_jobs)
        data = self._open(X, threads)
        k = check_n_clusters(self.n_clusters, len(data))
        with progress("Merges", len(data) - 1, show=self.verbose) as advance:
            tree = spanning_tree(data, threads)
            pairs = np.column_stack([tree.i, tree.j])
            order = genie_order(pairs, gini_threshold, advance)
        lightest_left = np.minimum.accumulate(tree.weights[order[::-1]])[::-1]
        self.linkage_matrix_ = linkage_matrix(pairs.take(order, axis=0), lightest_left)
        self._set_labels(data, cut_into(self.linkage_matrix_, k))
        return self
