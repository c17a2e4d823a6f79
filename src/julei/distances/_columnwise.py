"""The norms, other than the plain Euclidean, that add up a weighted term for each column."""

from typing import NamedTuple

from julei._engine.arrays import Floats
from julei._engine.jit import inline
from julei._engine.stacks import WIDTH, row_feature, tile_feature
from julei._engine.vector import Lanes, absolute, bits, broadcast, lane_of, maximum, select, sqrt, with_lane

MANHATTAN, CHEBYSHEV, MINKOWSKI, GOWER, JACCARD = range(5)

_MOST_SQUARED_POWER = 64  # squaring doubles the relative error each time


class Columnwise(NamedTuple):
    """Reduced distances are the metric's own."""

    kind: int
    weights: Floats  # positive
    ranges: Floats  # GOWER divides by them; 0 marks a category, where any difference counts 1. NaN cells are absent
    p: float = 1.0


def columnwise_distances(norm: Columnwise, stack: Floats, tile: int, rows: Floats, row: int) -> Lanes:
    if norm.kind == MINKOWSKI:
        return _minkowski(norm, stack, tile, rows, row)
    if norm.kind == CHEBYSHEV:
        return _chebyshev(stack, tile, rows, row)
    zero = sums = weights = broadcast(0.0, WIDTH)
    for feature in range(stack.shape[1]):
        x, y, weight = (
            tile_feature(stack, tile, feature),
            row_feature(rows, row, feature),
            norm.weights[feature],
        )
        gap = absolute(x - y)
        if norm.kind == MANHATTAN:
            sums += gap * weight
            continue
        if norm.ranges[feature] > 0:
            sums += select(gap > 0.0, gap / norm.ranges[feature] * weight, zero)
        else:
            sums += select(gap > 0.0, weight, zero)
        # Jaccard's columns hold 0 or 1, and count where either row has a 1.
        weights += select(x + y > 0.0 if norm.kind == JACCARD else gap == gap, weight, zero)
    return sums if norm.kind == MANHATTAN else select(weights > 0.0, sums / weights, zero)


@inline
def _chebyshev(stack: Floats, tile: int, rows: Floats, row: int) -> Lanes:
    largest = broadcast(0.0, WIDTH)
    for feature in range(stack.shape[1]):
        largest = maximum(
            largest, absolute(tile_feature(stack, tile, feature) - row_feature(rows, row, feature))
        )
    return largest


@inline
def _minkowski(norm: Columnwise, stack: Floats, tile: int, rows: Floats, row: int) -> Lanes:
    """Where the powers overflow or vanish, a second pass measures in units of the greatest difference."""
    unit = distances = broadcast(1.0, WIDTH)
    for _ in range(2):
        sums = broadcast(0.0, WIDTH)
        for feature in range(stack.shape[1]):
            gap = absolute(tile_feature(stack, tile, feature) - row_feature(rows, row, feature))
            sums += _power(gap / unit, norm.p) * norm.weights[feature]
        distances = _power(sums, 1 / norm.p) * unit
        is_lost = (sums < 2.0**-900) | (sums > 2.0**1000)
        if bits(is_lost) == 0:
            break
        largest = _chebyshev(stack, tile, rows, row)
        unit = select(is_lost & (largest > 0.0), largest, unit)
    return distances


@inline
def _power(x: Lanes, p: float) -> Lanes:
    if p == 0.5:
        return sqrt(x)
    result, whole = broadcast(1.0, WIDTH), int(p) if p <= _MOST_SQUARED_POWER else 0
    if whole != p:
        for lane in range(WIDTH):
            result = with_lane(result, lane, lane_of(x, lane) ** p)
        return result
    while whole:
        if whole & 1:
            result *= x
        x, whole = x * x, whole >> 1
    return result
