"""Lower bounds on a row's mean distance to a cluster, from the cluster's moments.

Under any norm, the mean distance is at least r, the distance to the centroid. Under the Euclidean norm, let Z be
the squared distance to a row of the cluster and m = E[Z] = r² + variance. Then

    √m − E[√Z] = E[(Z − m)² / (√Z + √m)²] / 2√m ≤ Var[Z] / (2√m (√m + the minimum distance)²),

and Z's standard deviation is at most 2r × the cluster's along its longest axis + that of the squared radii. In
many dimensions this is far tighter than r. An arc is no shorter than its chord, so the bounds hold on a globe.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.threads import split
from julei._compile.jit import inline
from julei._simd.packed import WIDTH
from julei._simd.vector import Lanes, bits, broadcast, maximum, sqrt
from julei.distances.kernels._dispatch import DistanceKernel, reduced_distances
from julei.distances.kernels._euclidean import Euclidean
from julei.summary._diameters import is_normed
from julei.summary._means import lengths, scatter_about, uncorrected
from julei.summary._statistics import ClusterStatistics

_BATCH_CELLS = 2**18  # of the scatter matrices held at once
_MIN_FEATURES = 4


class ClusterMoments(NamedTuple):
    """Each cluster's moments, in uncorrected distances. The arrays are empty if the metric is not a norm."""

    is_euclidean: bool
    scale: float  # an uncorrected distance times this is at most the metric's distance
    centroids: Floats
    centroid_errors: Floats  # how far rounding has moved the centroid
    variances: Floats  # the mean squared radius
    square_stds: Floats  # the standard deviation of the squared radii
    spreads: Floats  # at least the standard deviation along any axis
    max_radii: Floats  # the distance from the centroid to the farthest row


def moments_of(statistics: ClusterStatistics, n_queries: int) -> ClusterMoments:
    clusters, distance_kernel = statistics.clusters, statistics.clusters.data.distance_kernel
    none = np.empty(0)
    if not is_normed(clusters.data.metric):
        return ClusterMoments(False, 1.0, np.empty((0, 1)), none, none, none, none, none)
    centroids = statistics.centroids
    errors = lengths(uncorrected(distance_kernel), centroids.remainders)
    if not isinstance(distance_kernel, Euclidean):
        return ClusterMoments(False, 1.0, centroids.rounded, errors, none, none, none, none)

    max_radii, squares = clusters.reduce(np.maximum, statistics.radii), statistics.radii**2
    variances = statistics.average(squares)
    units = np.where(variances > 0, variances, 1)  # fourth powers would overflow
    square_stds = variances * np.sqrt(statistics.average((squares / units[clusters.labels] - 1) ** 2))
    spreads = np.sqrt(variances)
    _narrow(spreads, statistics, n_queries)
    scale = distance_kernel.scale
    return ClusterMoments(True, scale, centroids.rounded, errors, variances, square_stds, spreads, max_radii)


def _narrow(spreads: Floats, statistics: ClusterStatistics, n_queries: int) -> None:
    """Tighten each spread to that along the longest axis, where this is cheap beside summing the distances."""
    clusters, d = statistics.clusters, statistics.clusters.data.n_coordinates
    cycles = d * d * (clusters.sizes / 4 + d / 2 + 150) + 10_000
    chosen = np.flatnonzero((d >= _MIN_FEATURES) & (10 * cycles < clusters.sizes * (n_queries * d / 4)))
    for block in split(len(chosen), 1 + _BATCH_CELLS // d**2):
        batch = chosen[slice(*block)]
        positions = np.arange(clusters.starts[batch[0]], clusters.starts[batch[-1] + 1])
        some = clusters.only(positions[np.isin(clusters.labels[positions], batch)])
        matrices = scatter_about(some, statistics.centroids.part(batch))
        spreads[batch] = np.sqrt(np.linalg.eigvalsh(matrices, "L")[:, -1] / some.sizes)


@inline
def lower_bounds(
    distance_kernel: DistanceKernel, moments: ClusterMoments, tile: Floats, cluster: int, limits: Lanes
) -> Lanes:
    """Bound a tile's mean distances to a cluster, uncorrected. Stop early if no lane is below its limit."""
    if len(moments.centroid_errors) == 0:
        return broadcast(0.0, WIDTH)
    reduced = reduced_distances(distance_kernel, tile, 0, moments.centroids, cluster)
    error = moments.centroid_errors[cluster]
    if not moments.is_euclidean:
        return maximum(reduced - error, 0.0)
    if bits(reduced < (limits + error) * (limits + error)) == 0:
        return limits
    r, root = sqrt(reduced), sqrt(reduced + moments.variances[cluster])
    deviation = r * (2 * moments.spreads[cluster]) + moments.square_stds[cluster]
    ratio = deviation / (root + maximum(r - moments.max_radii[cluster], 0.0))
    return maximum(maximum(root - ratio * ratio / (root + root), r) - error, 0.0)  # 0 / 0 leaves r
