"""Diameters. Two rows are at most the sum of their radii apart, so only outer rows can beat a known distance."""

import numpy as np

from julei._backends.arrays import Floats
from julei.distances._metric import Metric
from julei.distances.kernels._euclidean import Euclidean
from julei.summary._clusters import SortedClusters
from julei.summary._means import ExactPoints, radii_about, uncorrected
from julei.summary._reductions import MAX
from julei.summary._within import reduce_within

_SLACK = 1 - 2.0**-30  # more than the rounding of any radius or distance


def is_normed(metric: Metric) -> bool:
    """Return whether the uncorrected distances between coordinates come from a norm, which allows bounds."""
    return metric.has_mean and (metric.obeys_triangle or isinstance(metric.distance_kernel, Euclidean))


def pruned_diameters(clusters: SortedClusters, radii: Floats, *, only_greatest: bool = False) -> Floats:
    """Return the diameters, given uncorrected radii about any centres.

    With `only_greatest`, only the largest diameter is exact, and the others may be too low.
    """
    longest = _long_distances(clusters, radii)
    if only_greatest:
        longest[:] = longest.max()
    # The radius that a row's partner needs. The longest known pair passes this test, so it is measured again.
    needed = _SLACK * longest[clusters.labels] - radii
    outer = np.flatnonzero(clusters.reduce(np.maximum, radii)[clusters.labels] > needed)
    diameters = np.zeros(len(clusters))
    if len(outer):
        outer = outer[np.lexsort((-radii[outer], clusters.labels[outer]))]
        labels, candidates = clusters.labels[outer], clusters.only(outer)
        # Complex numbers are ordered by their real parts first.
        stops = np.searchsorted(labels - 1j * radii[outer], labels - 1j * needed[outer])
        farthest = reduce_within(candidates, MAX, stops)
        diameters[labels[candidates.starts[:-1]]] = candidates.reduce(np.maximum, farthest)
    return diameters


def _long_distances(clusters: SortedClusters, radii: Floats) -> Floats:
    """Return a long distance in each cluster: from its outermost row to the farthest, and on from there."""
    distances, distance_kernel = radii, uncorrected(clusters.data.distance_kernel)
    for _ in range(2):
        ends = clusters.first_where(distances == clusters.reduce(np.maximum, distances)[clusters.labels])
        distances = radii_about(clusters, ExactPoints.exactly(clusters.coordinates(ends)), distance_kernel)
    return clusters.reduce(np.maximum, distances)
