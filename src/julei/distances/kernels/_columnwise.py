"""The distance kernels, other than the plain Euclidean, that add up a weighted term for each column."""

from typing import NamedTuple

from julei._backends.arrays import Floats
from julei._compile.jit import inline
from julei._simd.packed import WIDTH, row_feature, tile_feature
from julei._simd.vector import Lanes, absolute, bits, broadcast, lane_of, maximum, select, sqrt, with_lane

MANHATTAN, CHEBYSHEV, MINKOWSKI, GOWER, JACCARD = range(5)

_MAX_SQUARED_POWER = 64  # squaring doubles the relative error each time


class Columnwise(NamedTuple):
    """Reduced distances are the metric's own."""

    kind: int
    weights: Floats  # positive
    ranges: Floats  # GOWER divides by them; 0 marks a category, where any difference counts 1. NaN cells are absent
    p: float = 1.0


def columnwise_distances(
    distance_kernel: Columnwise, packed: Floats, tile: int, rows: Floats, row: int
) -> Lanes:
    if distance_kernel.kind == MINKOWSKI:
        return _minkowski(distance_kernel, packed, tile, rows, row)
    if distance_kernel.kind == CHEBYSHEV:
        return _chebyshev(packed, tile, rows, row)
    zero = sums = weights = broadcast(0.0, WIDTH)
    for feature in range(packed.shape[1]):
        x, y, weight = (
            tile_feature(packed, tile, feature),
            row_feature(rows, row, feature),
            distance_kernel.weights[feature],
        )
        gap = absolute(x - y)
        if distance_kernel.kind == MANHATTAN:
            sums += gap * weight
            continue
        if distance_kernel.ranges[feature] > 0:
            sums += select(gap > 0.0, gap / distance_kernel.ranges[feature] * weight, zero)
        else:
            sums += select(gap > 0.0, weight, zero)
        # Jaccard's columns hold 0 or 1, and count where either row has a 1.
        weights += select(x + y > 0.0 if distance_kernel.kind == JACCARD else gap == gap, weight, zero)
    return sums if distance_kernel.kind == MANHATTAN else select(weights > 0.0, sums / weights, zero)


@inline
def _chebyshev(packed: Floats, tile: int, rows: Floats, row: int) -> Lanes:
    largest = broadcast(0.0, WIDTH)
    for feature in range(packed.shape[1]):
        largest = maximum(
            largest, absolute(tile_feature(packed, tile, feature) - row_feature(rows, row, feature))
        )
    return largest


@inline
def _minkowski(distance_kernel: Columnwise, packed: Floats, tile: int, rows: Floats, row: int) -> Lanes:
    """Where the powers overflow or vanish, a second pass measures in units of the greatest difference."""
    unit = distances = broadcast(1.0, WIDTH)
    for _ in range(2):
        sums = broadcast(0.0, WIDTH)
        for feature in range(packed.shape[1]):
            gap = absolute(tile_feature(packed, tile, feature) - row_feature(rows, row, feature))
            sums += _power(gap / unit, distance_kernel.p) * distance_kernel.weights[feature]
        distances = _power(sums, 1 / distance_kernel.p) * unit
        is_lost = (sums < 2.0**-900) | (sums > 2.0**1000)
        if bits(is_lost) == 0:
            break
        largest = _chebyshev(packed, tile, rows, row)
        unit = select(is_lost & (largest > 0.0), largest, unit)
    return distances


@inline
def _power(x: Lanes, p: float) -> Lanes:
    if p == 0.5:
        return sqrt(x)
    result, whole = broadcast(1.0, WIDTH), int(p) if p <= _MAX_SQUARED_POWER else 0
    if whole != p:
        for lane in range(WIDTH):
            result = with_lane(result, lane, lane_of(x, lane) ** p)
        return result
    while whole:
        if whole & 1:
            result *= x
        x, whole = x * x, whole >> 1
    return result
