"""The distance kernel of the rarer metrics, which divide by the rows' own values or counts.

It is a kind of its own, so that it is compiled only where one of them is asked for.
"""

import math
from typing import NamedTuple

from julei._backends.arrays import Floats
from julei._compile.jit import inline
from julei._simd.packed import WIDTH, row_feature, tile_feature
from julei._simd.vector import (
    Lanes,
    absolute,
    bits,
    broadcast,
    lane_of,
    lowest_bit,
    maximum,
    select,
    sqrt,
    with_lane,
)

# From DICE on, the columns hold 0 or 1.
BRAY_CURTIS, CANBERRA, JENSEN_SHANNON, DICE, ROGERS_TANIMOTO, RUSSELL_RAO, SOKAL_SNEATH, YULE = range(8)

_MAX_SERIES = 2.0**-4  # up to which seven terms of the divergence's series have all its digits


class Ratio(NamedTuple):
    """Reduced distances are the metric's own. Equal rows are at 0, and so 0 / 0 is 0."""

    kind: int
    weights: Floats  # positive


def ratio_distances(distance_kernel: Ratio, packed: Floats, tile: int, rows: Floats, row: int) -> Lanes:
    if distance_kernel.kind >= DICE:
        return _between_sets(distance_kernel, packed, tile, rows, row)
    sums = sizes = broadcast(0.0, WIDTH)
    for feature in range(packed.shape[1]):
        x, y = tile_feature(packed, tile, feature), row_feature(rows, row, feature)
        gap, size, weight = absolute(x - y), absolute(x) + abs(y), distance_kernel.weights[feature]
        if distance_kernel.kind == BRAY_CURTIS:
            sums += gap * weight
            sizes += size * weight
        elif distance_kernel.kind == CANBERRA:
            sums += _divided(gap, size) * weight
        else:
            sums += _divergences(_divided(gap, size)) * size
    if distance_kernel.kind == BRAY_CURTIS:
        return _divided(sums, sizes)
    return sums if distance_kernel.kind == CANBERRA else sqrt(maximum(sums, 0.0)) * 0.5


@inline
def _between_sets(distance_kernel: Ratio, packed: Floats, tile: int, rows: Floats, row: int) -> Lanes:
    both = first = second = neither = broadcast(0.0, WIDTH)
    for feature in range(packed.shape[1]):
        x, weight = tile_feature(packed, tile, feature), distance_kernel.weights[feature]
        if row_feature(rows, row, feature) > 0:
            both += x * weight
            second += (1.0 - x) * weight
        else:
            first += x * weight
            neither += (1.0 - x) * weight
    unequal, equal = first + second, both + neither
    if distance_kernel.kind == DICE:
        return _divided(unequal, unequal + both * 2.0)
    if distance_kernel.kind == ROGERS_TANIMOTO:
        return _divided(unequal, unequal + equal * 0.5)
    if distance_kernel.kind == SOKAL_SNEATH:
        return _divided(unequal, unequal + both * 0.5)
    if distance_kernel.kind == RUSSELL_RAO:
        return select(unequal > 0.0, (unequal + neither) / (unequal + equal), unequal)
    return _divided(first * second, first * second + both * neither) * 2.0


@inline
def _divided(part: Lanes, whole: Lanes) -> Lanes:
    return select(part > 0.0, part / whole, part)


@inline
def _divergences(t: Lanes) -> Lanes:
    """(1 + t) log(1 + t) + (1 − t) log(1 − t), for t from 0 to 1. For small t the terms cancel, so it is a series."""
    series = broadcast(0.0, WIDTH)
    for n in range(7, 0, -1):
        series = (series + 1 / (n * (2 * n - 1))) * (t * t)
    result = select(t < 1.0, series, 2 * math.log(2.0))
    lanes = bits((t > _MAX_SERIES) & (t < 1.0))
    while lanes:
        lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
        above, below = 1 + lane_of(t, lane), 1 - lane_of(t, lane)
        result = with_lane(result, lane, above * math.log(above) + below * math.log(below))
    return result
