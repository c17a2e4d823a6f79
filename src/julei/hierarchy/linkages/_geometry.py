"""How a metric relates to Euclidean distance: whether it is that, or is bounded below by a multiple of it."""

import math

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei._simd.packed import WIDTH
from julei.distances._data import MetricData
from julei.distances._numbered import MatrixData, SparseData
from julei.distances.kernels._columnwise import CHEBYSHEV, MINKOWSKI, Columnwise
from julei.distances.kernels._euclidean import ROOT, SQUARE, Euclidean
from julei.hierarchy.linkages._centroids import Centroids, WholeCentroids
from julei.hierarchy.linkages._members import Bound
from julei.hierarchy.linkages._queue import COMPLETE, WARD
from julei.neighbors._groups import find_centers
from julei.neighbors._projected import project_data

MIN_WIDE_FEATURES = 9
_SURVIVOR_COST = 8  # of measuring one centroid, over that of one in a tile


def is_euclidean(data: MetricData) -> bool:
    """Return whether the distances are Euclidean. Those of a precomputed matrix are assumed to be."""
    distance_kernel = (data.dense_metric if isinstance(data, SparseData) else data.metric).distance_kernel
    if isinstance(distance_kernel, Columnwise):
        return distance_kernel.kind == MINKOWSKI and distance_kernel.p == 2
    if isinstance(distance_kernel, Euclidean):
        return distance_kernel.correction == ROOT
    return isinstance(data, MatrixData)


def centroids_of(
    data: MetricData, method: int, rows: Array, sizes: Floats, threads: Threads
) -> tuple[Centroids, Array, float]:
    """Return some rows as centroids, each head's index among those rows, and the length of the centroids' unit."""
    distance_kernel = data.distance_kernel
    if isinstance(distance_kernel, Euclidean) and (found := _projected(data, method, rows, sizes, threads)):
        return *found, distance_kernel.scale
    packed = data.packed(threads, rows)
    pivots = np.empty((0, packed.shape[1]))
    if isinstance(distance_kernel, Euclidean):
        unit = distance_kernel.scale
        if packed.shape[1] >= MIN_WIDE_FEATURES:
            pivots = find_centers(data, threads)
    else:
        assert isinstance(distance_kernel, Columnwise)
        if method >= WARD:  # multiplying by a weight rounds, so centre each column first
            for feature, weight in enumerate(distance_kernel.weights):
                packed[:, feature] -= np.median(packed[:, feature])
                packed[:, feature] *= math.sqrt(weight)
        exponent = math.frexp(max(packed.max(), -packed.min()))[1] - 400
        np.ldexp(packed, -max(exponent, -1000), out=packed)
        unit = math.ldexp(1, max(exponent, -1000))
    return *Centroids.of(method, packed, sizes, pivots, threads), unit


def _projected(
    data: MetricData, method: int, rows: Array, sizes: Floats, threads: Threads
) -> tuple[Centroids, Array] | None:
    """Return centroids whose tree holds their projections on principal axes, or None if those don't pay."""
    if not MIN_WIDE_FEATURES <= data.n_coordinates <= len(rows) / 4:
        return None
    if (found := project_data(data, _SURVIVOR_COST, threads)) is None:
        return None
    packed = found.data.packed(threads, rows)
    pivots = np.empty((0, packed.shape[1]))
    centers, order = Centroids.of(method, packed, sizes, pivots, threads)
    # No centroid is farther from the origin than the farthest row, so none has more rounding in its projection.
    whole = WholeCentroids(data.coordinates(threads, rows[order]), found.principal, found.max_shift**2)
    return centers.projecting(whole), order


def has_bound(data: MetricData) -> bool:
    """Return whether the distance between two means is at most the mean distance, as under any vector norm."""
    return data.fits_boxes and (isinstance(data.distance_kernel, Euclidean) or data.metric.obeys_triangle)


def centroid_bound(data: MetricData, method: int, unit: float) -> Bound:
    """Return the lower bound that two clusters' centroids give on their linkage.

    The maximum squared distance is at least the mean one, which is that between the centroids plus both
    penalties.
    """
    distance_kernel, slope = data.distance_kernel, float(method == COMPLETE)
    if isinstance(distance_kernel, Euclidean):
        if method == COMPLETE or distance_kernel.correction == SQUARE:
            return Bound(1.0 if method == COMPLETE else unit, True, 1.0)
        return Bound(unit, False, 0.0)  # an arc is no shorter than its chord
    assert isinstance(distance_kernel, Columnwise)
    power = 0.0 if distance_kernel.kind == CHEBYSHEV else 1 / distance_kernel.p
    weights = distance_kernel.weights
    factor = float(weights.min()) ** power * len(weights) ** min(0.0, power - 0.5)
    return Bound(unit * factor if unit * factor > 2.0**-1020 else 0.0, False, slope)


def no_centers(method: int, threads: Threads) -> Centroids:
    """Return a placeholder for a metric under which centroids bound nothing."""
    return Centroids.of(method, np.zeros((1, 1, WIDTH)), np.ones(1), np.empty((0, 1)), threads)[0]
