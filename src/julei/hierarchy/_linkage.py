"""The whole tree of merges, by any of the seven linkages."""

from typing import Any

import numpy as np
from scipy.cluster.hierarchy import optimal_leaf_ordering
from scipy.spatial.distance import squareform

from julei._backends.arrays import Floats
from julei._backends.checks import check_choice
from julei._backends.threads import Threads
from julei._messages.progress import Advance, unreported
from julei.distances._catalog import canonical_name, refuse_unknown
from julei.distances._data import MetricData
from julei.distances._open import condensed_data, open_data
from julei.distances._pairwise import distance_matrix
from julei.hierarchy._dendrogram import linkage_matrix
from julei.hierarchy.linkages._agglomerate import agglomerate
from julei.neighbors._spanning import spanning_tree

METHODS = ("single", "complete", "average", "weighted", "ward", "centroid", "median")


def linkage(
    X: Any,
    method: str = "single",
    metric: Any = "euclidean",
    optimal_ordering: bool = False,
    *,
    n_jobs: int | None = None,
    **kwds: Any,
) -> Floats:
    """Merge the two closest clusters until one is left, and return the merges as SciPy does.

    Parameters
    ----------
    X : array, frame or sparse matrix
        The rows; or a condensed matrix of distances, which has one dimension; or, with `metric="precomputed"`, a
        square one.
    method : {"single", "complete", "average", "weighted", "ward", "centroid", "median"}, default="single"
        The distance between two clusters: the minimum ("single"), maximum ("complete") or mean ("average") over
        their pairs of rows; the mean of the distances from one cluster's two halves ("weighted"); the root of twice
        the growth in the sum of squares ("ward"); or the distance between their means ("centroid"), or between
        centres that lie midway between those of each cluster's two halves ("median"). The last three need a
        Euclidean metric, which may be weighted or Mahalanobis, and assume that a matrix holds such distances.
    metric : str, callable, Gower or MinkovDM, default="euclidean"
        Any that `julei.distances.pairwise` takes, or "precomputed".
    optimal_ordering : bool, default=False
        Whether to swap the sides of merges so that neighbouring leaves are as close as can be, by SciPy's
        `optimal_leaf_ordering`. That holds all distances, and is slow beyond a few thousand rows.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.
    **kwds
        The metric's parameters.

    Returns
    -------
    array of shape (n_samples - 1, 4)
        Row i holds the two clusters that make cluster n_samples + i, their distance, and its number of rows. The
        clusters below n_samples are the rows themselves.

    See Also
    --------
    cut : Turn the tree into labels.
    julei.AgglomerativeClustering : Build and cut the tree in one estimator.

    Notes
    -----
    Where several pairs are equally close, any one may merge first, so the tree may differ from SciPy's and depend
    on the order of the rows. It doesn't depend on the number of threads. Under centroid and median linkage, a merge
    may be lower than an earlier one.

    Ward, centroid and median linkage refuse a sparse matrix of over 1,000 rows and about 4 million cells that is
    mostly zeros, since their centres are dense. Pass ``X.toarray()``.

    References
    ----------
    .. [1] D. Müllner, "Modern hierarchical, agglomerative clustering algorithms", arXiv:1109.2378, 2011.
    .. [2] G. N. Lance and W. T. Williams, "A general theory of classificatory sorting strategies: 1. Hierarchical
       systems", The Computer Journal 9(4), 1967.
    .. [3] J. H. Ward, "Hierarchical grouping to optimize an objective function", Journal of the American
       Statistical Association 58(301), 1963.

    Examples
    --------
    >>> from julei import hierarchy
    >>> hierarchy.linkage([[0], [1], [5], [7]], "complete")
    array([[0., 1., 1., 2.],
           [2., 3., 2., 2.],
           [4., 5., 7., 4.]])
    """
    check_choice("method", method, METHODS)
    check_choice("optimal_ordering", optimal_ordering, (False, True))
    threads = Threads(n_jobs)
    data = _open(X, metric, kwds, threads)
    if not optimal_ordering or len(data) < 2:
        return linkage_of(data, method, threads)
    distances = squareform(distance_matrix(data, data, threads), checks=False)
    return np.asarray(optimal_leaf_ordering(linkage_of(data, method, threads), distances))


def _open(X: Any, metric: Any, kwds: dict[str, Any], threads: Threads) -> MetricData:
    if np.ndim(X) != 1:
        return open_data(X, metric, kwds, threads)
    if isinstance(metric, str):  # which, as in SciPy, can only say how the distances were made
        canonical_name(metric)
    refuse_unknown("precomputed", kwds, [])
    return condensed_data(X, threads)


def linkage_of(data: MetricData, method: str, threads: Threads, advance: Advance = unreported) -> Floats:
    if method != "single":
        return linkage_matrix(*agglomerate(data, method, threads, advance))
    tree = spanning_tree(data, threads)
    advance(len(tree.weights))
    return linkage_matrix(np.column_stack([tree.i, tree.j]), tree.weights)
