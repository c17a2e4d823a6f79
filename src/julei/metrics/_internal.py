"""Internal indices: how compact and how far apart the clusters are, judged from the rows alone."""

import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.checks import check_choice, check_count
from julei._backends.labels import Labels
from julei._backends.seeds import check_seed
from julei.metrics._compactness import calinski_harabasz, davies_bouldin, dunn
from julei.metrics._matrix_rows import filled
from julei.metrics._silhouette import sample_positions, silhouettes
from julei.summary._clusters import SortedClusters, open_clusters
from julei.summary._statistics import ClusterStatistics


def scorable(clusters: SortedClusters, *, may_be_single_rows: bool = False) -> ClusterStatistics:
    """Check that the number of clusters allows an internal index, and return their statistics."""
    k, n_rows = len(clusters), clusters.n_rows
    if k < 2 or (k == n_rows and not may_be_single_rows):
        noise = ", noise aside" if n_rows < len(clusters.data) else ""
        need = "at least 2 clusters" if k < 2 else "fewer clusters than rows"
        raise ValueError(f"Number of labels is {k} for {n_rows} rows{noise}; this index needs {need}.")
    if {-1, 0} <= set(clusters.ids):
        message = (
            "The rows labelled -1 are being scored as one cluster. If they are noise, pass noise_label=-1; "
            "if they are a cluster, give it another label."
        )
        warnings.warn(message, UserWarning, stacklevel=3)
    return ClusterStatistics(clusters)


def silhouette_samples(
    X: Any,
    labels: Labels,
    *,
    metric: Any = "euclidean",
    noise_label: Hashable = None,
    n_jobs: int | None = None,
    **kwds: Any,
) -> Floats:
    """Return each row's silhouette, (b − a) / max(a, b).

    a is the row's mean distance to the others of its cluster, and b its smallest mean distance to another cluster.

    Parameters
    ----------
    X, labels, metric, noise_label, n_jobs, **kwds
        As for `silhouette_score`.

    Returns
    -------
    array of shape (n_samples,)
        From -1 to 1. A row alone in its cluster has 0, and a row of noise has NaN.

    See Also
    --------
    silhouette_score : The mean of the silhouettes.
    julei.plot.silhouettes : Draw them.

    References
    ----------
    Rousseeuw, P. J. (1987). Silhouettes: a graphical aid to the interpretation and validation of cluster analysis.
    Journal of Computational and Applied Mathematics 20, 53–65.

    Examples
    --------
    >>> from julei import metrics
    >>> metrics.silhouette_samples([[0], [1], [5], [90]], [0, 0, 1, -1], noise_label=-1)
    array([0.8 , 0.75, 0.  ,  nan])
    """
    kwds.pop("working_memory", None)  # scikit-learn's tuning hint
    clusters = open_clusters(filled(X, metric), labels, metric, kwds, noise_label, n_jobs, directed=True)
    values = np.full(len(clusters.data), np.nan)
    values[clusters.order] = silhouettes(scorable(clusters), np.arange(clusters.n_rows))
    return values


def silhouette_score(
    X: Any,
    labels: Labels,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = None,
    random_state: int | np.random.RandomState | None = None,
    noise_label: Hashable = None,
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """Return the mean silhouette of the rows. Higher is better.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n_samples, n_features)
        The rows; or, with `metric="precomputed"`, their distances.
    labels : sequence, array or series of shape (n_samples,)
        Each row's cluster. Labels are any hashable values, and none may be missing. There must be at least two
        clusters and, except for the Dunn index, fewer clusters than rows.
    metric : str, callable, Gower or MinkovDM, default="euclidean"
        Any metric that `julei.distances.pairwise` takes, or "precomputed". It needn't obey the triangle inequality.
        A precomputed matrix must be symmetric, except for the silhouette, which reads it by rows.
    sample_size : int, optional
        Estimate the mean from this many rows, drawn at random. Each is still measured against all rows, so the
        estimate is unbiased and its standard error is at most 1/√`sample_size`.
    random_state : int, RandomState or None, default=None
        The seed of that draw.
    noise_label : hashable, optional
        The rows with this label are left out. A metric that is fitted to the data, such as Mahalanobis or Gower, is
        still fitted to all rows. Without a noise label, scoring -1 as a cluster beside 0 warns.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core. The result doesn't depend on it.
    **kwds
        The metric's parameters.

    Returns
    -------
    float
        From -1 to 1.

    See Also
    --------
    silhouette_samples : Each row's silhouette.
    dbcv_score : An index for clusters of any shape.

    References
    ----------
    Rousseeuw, P. J. (1987). Silhouettes: a graphical aid to the interpretation and validation of cluster analysis.
    Journal of Computational and Applied Mathematics 20, 53–65.

    Examples
    --------
    >>> from julei import metrics
    >>> round(metrics.silhouette_score([[0], [1], [2], [10], [11], [12]], [0, 0, 0, 1, 1, 1]), 4)
    0.8657
    """
    size = None if sample_size is None else check_count("sample_size", sample_size)
    random = check_seed(random_state)
    kwds.pop("working_memory", None)
    X = filled(X, metric)
    statistics = scorable(open_clusters(X, labels, metric, kwds, noise_label, n_jobs, directed=True))
    queries = sample_positions(statistics.clusters, size, random)
    return float(silhouettes(statistics, queries).mean())


def davies_bouldin_score(
    X: Any,
    labels: Labels,
    *,
    metric: Any = "euclidean",
    scatter: str = "centroid",
    noise_label: Hashable = None,
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """Return the mean over clusters i of the greatest (sᵢ + sⱼ) / d(μᵢ, μⱼ). Lower is better.

    Parameters
    ----------
    X, labels, metric, noise_label, n_jobs, **kwds
        As for `silhouette_score`. The metric must have a mean.
    scatter : {"centroid", "pairwise"}, default="centroid"
        A cluster's s is its mean distance to its mean, as in the original paper and scikit-learn; or the mean
        distance between two of its rows, as in Zhou Zhihua's textbook.

    Returns
    -------
    float
        At least 0, and infinite where two means coincide.

    See Also
    --------
    silhouette_score : Has a fixed range, and takes every metric.
    calinski_harabasz_score : Another index that is based on means.

    References
    ----------
    Davies, D. L. and Bouldin, D. W. (1979). A cluster separation measure. IEEE Transactions on Pattern Analysis and
    Machine Intelligence 1, 224–227.

    Examples
    --------
    >>> from julei import metrics
    >>> X, labels = [[0], [2], [10], [12]], [0, 0, 1, 1]
    >>> metrics.davies_bouldin_score(X, labels), metrics.davies_bouldin_score(X, labels, scatter="pairwise")
    (0.2, 0.4)
    """
    check_choice("scatter", scatter, ("centroid", "pairwise"))
    statistics = scorable(open_clusters(X, labels, metric, kwds, noise_label, n_jobs))
    statistics.require_mean("The Davies–Bouldin index")
    distances = statistics.distances_to_means if scatter == "centroid" else statistics.own_distances
    return davies_bouldin(statistics, statistics.average(distances))


def dunn_score(
    X: Any,
    labels: Labels,
    *,
    metric: Any = "euclidean",
    noise_label: Hashable = None,
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """Return the smallest distance between two clusters, divided by the largest diameter. Higher is better.

    Parameters
    ----------
    X, labels, metric, noise_label, n_jobs, **kwds
        As for `silhouette_score`.

    Returns
    -------
    float
        0 where two clusters touch. Infinite where they don't and every diameter is 0.

    See Also
    --------
    silhouette_score : Has a fixed range, and takes every metric.
    julei.describe : The diameters, and the distances between clusters.

    References
    ----------
    Dunn, J. C. (1974). Well-separated clusters and optimal fuzzy partitions. Journal of Cybernetics 4, 95–104.

    Examples
    --------
    >>> from julei import metrics
    >>> metrics.dunn_score([[0], [1], [2], [10], [11], [12]], [0, 0, 0, 1, 1, 1])
    4.0
    """
    clusters = open_clusters(X, labels, metric, kwds, noise_label, n_jobs)
    return dunn(scorable(clusters, may_be_single_rows=True))


def calinski_harabasz_score(
    X: Any,
    labels: Labels,
    *,
    metric: Any = "euclidean",
    noise_label: Hashable = None,
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """Return the variance between the clusters, divided by the variance within them. Higher is better.

    That is (B / (k − 1)) / (W / (n − k)). W sums the squared distance from each row to its cluster's mean, and B
    that from each row's cluster's mean to the mean of all rows.

    Parameters
    ----------
    X, labels, metric, noise_label, n_jobs, **kwds
        As for `silhouette_score`. The metric must have a mean.

    Returns
    -------
    float
        0 where all means coincide. Infinite where they don't and every row is at its mean.

    See Also
    --------
    silhouette_score : Has a fixed range, and takes every metric.
    davies_bouldin_score : Another index that is based on means.

    References
    ----------
    Caliński, T. and Harabasz, J. (1974). A dendrite method for cluster analysis. Communications in Statistics 3,
    1–27.

    Examples
    --------
    >>> from julei import metrics
    >>> metrics.calinski_harabasz_score([[0], [1], [2], [10], [11], [12]], [0, 0, 0, 1, 1, 1])
    150.0
    """
    statistics = scorable(open_clusters(X, labels, metric, kwds, noise_label, n_jobs))
    statistics.require_mean("The Calinski–Harabasz index")
    return calinski_harabasz(statistics)
