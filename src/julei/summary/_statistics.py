"""The statistics that `describe` and the internal indices share. Each is computed once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from julei._backends.arrays import Array, Floats
from julei.distances.kernels._euclidean import SQUARE, Euclidean
from julei.summary._clusters import SortedClusters
from julei.summary._diameters import is_normed, pruned_diameters
from julei.summary._means import ExactPoints, NoMeanError, as_means, centroids_of, radii_about, uncorrected
from julei.summary._reductions import MAX, SUM, sums_to
from julei.summary._within import reduce_within


@dataclass(frozen=True)
class ClusterStatistics:
    """Arrays have an entry for each cluster or for each position, in the embedding's coordinates."""

    clusters: SortedClusters

    def require_mean(self, purpose: str) -> None:
        metric = self.clusters.data.metric
        if not metric.has_mean:
            raise NoMeanError(
                f"{purpose} needs the clusters' means, and the {metric.name} metric has none: it measures only "
                "between the given rows. Medoids, diameters, the silhouette and the Dunn index need no mean."
            )

    @property
    def is_squared(self) -> bool:
        """Whether a mean distance to a cluster is the distance to its centroid plus its variance."""
        distance_kernel = self.clusters.data.metric.distance_kernel
        return isinstance(distance_kernel, Euclidean) and distance_kernel.correction == SQUARE

    @cached_property
    def centroids(self) -> ExactPoints:
        return centroids_of(self.clusters)

    @cached_property
    def means(self) -> ExactPoints:
        clusters = self.clusters
        return as_means(clusters.data.metric, self.centroids, lambda c: f"cluster {clusters.ids[c]}")

    @cached_property
    def radii(self) -> Floats:
        """Each position's uncorrected distance to its centroid."""
        return radii_about(self.clusters, self.centroids, uncorrected(self.clusters.data.distance_kernel))

    @cached_property
    def distances_to_means(self) -> Floats:
        return radii_about(self.clusters, self.means, self.clusters.data.distance_kernel)

    @cached_property
    def variances(self) -> Floats:
        """Where the metric `is_squared`, the mean distances to the centroids."""
        return self.average(self._distances_to_centroids)

    @cached_property
    def _distances_to_centroids(self) -> Floats:
        return radii_about(self.clusters, self.centroids, self.clusters.data.distance_kernel)

    @cached_property
    def own_distances(self) -> Floats:
        """Each position's mean distance to the others of its cluster; 0 where there is none."""
        if self.is_squared:
            labels, sizes = self.clusters.labels, self.clusters.sizes
            sums = sizes[labels] * (self._distances_to_centroids + self.variances[labels])
        else:
            sums = reduce_within(self.clusters, SUM)
        return sums / self._n_others[self.clusters.labels]

    def own_distances_of(self, positions: Array) -> Floats:
        """Return `own_distances` for some positions, without computing it for the others."""
        if self.is_squared or len(positions) == self.clusters.n_rows:
            return self.own_distances[positions]
        labels = self.clusters.labels[positions]
        return sums_to(self.clusters, positions, labels) / self._n_others[labels]

    @property
    def _n_others(self) -> Floats:
        return np.maximum(self.clusters.sizes - 1.0, 1.0)

    def diameters(self, *, only_greatest: bool = False) -> Floats:
        if is_normed(self.clusters.data.metric):
            return pruned_diameters(self.clusters, self.radii, only_greatest=only_greatest)
        return self.clusters.reduce(np.maximum, reduce_within(self.clusters, MAX))

    def average(self, values: Floats) -> Floats:
        """Return each cluster's mean of a value for each position."""
        return np.asarray(self.clusters.reduce(np.add, values) / self.clusters.sizes)
