"""The indices that compare the clusters' scatter with the distances between them."""

import math

import numpy as np

from julei._backends.arrays import Array, Floats
from julei.neighbors._foreign import closest_foreign_pair
from julei.summary._clusters import SortedClusters
from julei.summary._means import as_means, lengths, map_tables, pooled
from julei.summary._reductions import MAX, MIN, reduction_tables
from julei.summary._statistics import ClusterStatistics


def davies_bouldin(statistics: ClusterStatistics, scatters: Floats) -> float:
    """Davies and Bouldin (1979), for any measure of each cluster's scatter."""
    means, worst = statistics.means, np.empty(len(scatters))

    def take_worst(part: slice, distances: Floats) -> None:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            ratios = (scatters[part, None] + scatters) / distances
        np.fill_diagonal(ratios[:, part], 0)
        worst[part] = ratios.max(axis=1)

    map_tables(statistics.clusters, means, len(scatters), means.part, take_worst)
    # NaN also means that two means coincide.
    return float(worst.mean()) if np.isfinite(worst).all() else math.inf


def calinski_harabasz(statistics: ClusterStatistics) -> float:
    """Caliński and Harabasz (1974)."""
    clusters, means, within = statistics.clusters, statistics.means, statistics.distances_to_means
    centroid = pooled(statistics.centroids, clusters.sizes)
    center = as_means(clusters.data.metric, centroid, lambda _: "all rows")
    shifts = (means.rounded - center.rounded) + (means.remainders - center.remainders)
    between = lengths(clusters.data.distance_kernel, shifts)
    if not (between.any() and within.any()):
        return _ratio(float(between.max()), float(within.max()))
    # Each sum of squares is taken in units of its greatest term, so that neither overflows.
    units = float(between.max()) / float(within.max())
    squares = (clusters.sizes * (between / between.max()) ** 2).sum() / ((within / within.max()) ** 2).sum()
    return float(squares) * (clusters.n_rows - len(clusters)) / (len(clusters) - 1) * units * units


def dunn(statistics: ClusterStatistics) -> float:
    """Dunn (1974)."""
    return _ratio(_separation(statistics.clusters), float(statistics.diameters(only_greatest=True).max()))


def sampled_dunn(clusters: SortedClusters, queries: Array) -> float:
    """Return the Dunn index of the pairs that include a query. It is an upper bound on the index of all pairs."""
    separation, diameter = math.inf, 0.0
    for asked, nearest in reduction_tables(clusters, MIN, queries, "all"):
        nearest[clusters.labels[asked], np.arange(len(asked))] = np.inf
        separation = min(separation, float(nearest.min()))
    for asked, farthest in reduction_tables(clusters, MAX, queries, "own"):
        diameter = max(diameter, float(farthest[clusters.labels[asked], np.arange(len(asked))].max()))
    return _ratio(separation, diameter)


def _separation(clusters: SortedClusters) -> float:
    rows = np.sort(clusters.order)
    labels = np.empty(len(clusters.data), np.int64)
    labels[clusters.order] = clusters.labels
    data = clusters.data.part(rows) if len(rows) < len(labels) else clusters.data
    return float(closest_foreign_pair(data, labels[rows], clusters.threads)[0])


def _ratio(apart: float, wide: float) -> float:
    return apart / wide if wide else math.inf if apart else 0.0
