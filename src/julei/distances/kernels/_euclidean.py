"""The Euclidean distance kernel, and the corrections that make other metrics of it."""

import math
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Floats
from julei._compile.jit import inline
from julei._simd.packed import WIDTH, row_feature, tile_feature
from julei._simd.vector import Lanes, broadcast, fma, like, minimum, select, sqrt

ROOT, SQUARE, ARC = range(3)

# Taylor's series of arcsin(x) / x in x², last term first. At x = 1/2 the terms left out add less than 2⁻⁵⁷.
_ARCSINE = np.array([math.comb(2 * n, n) / (4**n * (2 * n + 1)) for n in reversed(range(25))])


class Euclidean(NamedTuple):
    """Reduced distances are sums of squares. Their roots obey the triangle inequality, whatever the metric."""

    correction: int = ROOT  # ARC is the angle at which a chord of the unit sphere is seen
    scale: float = 1.0  # of the corrected distance


def squared_tile_distances(
    distance_kernel: Euclidean, packed: Floats, tile: int, rows: Floats, row: int
) -> Lanes:
    difference = tile_feature(packed, tile, 0) - row_feature(rows, row, 0)
    sums = difference * difference
    for feature in range(1, packed.shape[1]):
        difference = tile_feature(packed, tile, feature) - row_feature(rows, row, feature)
        sums += difference * difference
    return sums


def euclidean_correction(distance_kernel: Euclidean, reduced: Lanes) -> Lanes:
    if distance_kernel.correction == SQUARE:
        return reduced * distance_kernel.scale
    if distance_kernel.correction == ROOT:
        return sqrt(reduced) * distance_kernel.scale
    return _arcsine(minimum(sqrt(reduced) * 0.5, 1.0)) * 2.0


@inline
def _arcsine(x: Lanes) -> Lanes:
    """For x from 0 to 1. Above 1/2, arcsin x = π/2 - 2 arcsin √((1 - x) / 2)."""
    is_small = x <= 0.5
    small = select(is_small, x, sqrt((1.0 - x) * 0.5))
    series = broadcast(0.0, WIDTH)
    for term in range(len(_ARCSINE)):
        series = fma(series, small * small, like(_ARCSINE[term], x))
    return select(is_small, series * small, math.pi / 2 - series * small * 2.0)
