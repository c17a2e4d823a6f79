"""Dot products and squared Euclidean distances on tiles."""

from typing import Any

from julei._backends.arrays import Array, Floats
from julei._compile.jit import inline, kernel
from julei._simd.host import COLUMNS, LANES, SUM_LANES
from julei._simd.memory import load_lanes, store
from julei._simd.tiles import pack, prefetch_row, register_tile
from julei._simd.vector import Lanes, Typed, broadcast, fma, intrinsic, total, widen


@intrinsic
def add_square(_: Any, sum_: Any, value: Any) -> Typed:
    """Add a square to a sum. Only float32, which estimates, fuses the two; float64 is the definition."""
    formula = _add_square_fused if sum_.dtype.bitwidth == 32 else _add_square_plain
    signature = sum_(sum_, value)
    return signature, lambda context, builder, *call: context.compile_internal(builder, formula, *call)


def _add_square_fused(sum_: Lanes, value: Lanes) -> Lanes:
    return fma(value, value, sum_)


def _add_square_plain(sum_: Lanes, value: Lanes) -> Lanes:
    return sum_ + value * value


def _add_product(sum_: Lanes, x: Lanes, y: Lanes) -> Lanes:
    return fma(x, y, sum_)


def _add_squared_difference(sum_: Lanes, x: Lanes, y: Lanes) -> Lanes:
    difference = x - y
    return add_square(sum_, difference)


dot_products = register_tile(_add_product)
squared_distances = register_tile(_add_squared_difference)


@kernel
def fill_squared_distances(X: Array, points: Array, tile: Array, out: Array, offset: int) -> None:
    """Set `out[j, offset + i]` to the squared distance from `points[j]` to `X[i]`, in the tile's precision.

    X is a whole number of tiles, or reaches the end of `out`.
    """
    for first in range(0, len(X), tile.shape[1]):
        pack(tile, X, None, first, None)
        if X.shape[1] > LANES:  # shorter rows are packed in the order of memory, and arrive by themselves
            for row in range(first + tile.shape[1], first + 2 * tile.shape[1]):
                if row < len(X):
                    prefetch_row(X, row)
        for j in range(0, len(points), COLUMNS):
            distances = squared_distances(tile, points, j)
            for column in range(COLUMNS):
                if j + column < len(points):
                    store(out, (j + column, offset + first), distances[column])


@inline
def squared_distance(X: Array, row: int, points: Floats, point: int) -> float:
    """Return one squared distance in float64. It sums across lanes, so it may round unlike the definition."""
    sums = broadcast(0.0, SUM_LANES)
    for feature in range(0, X.shape[1], SUM_LANES):
        x = widen(load_lanes(X, (row, feature), SUM_LANES))
        difference = x - load_lanes(points, (point, feature), SUM_LANES)
        sums += difference * difference
    return total(sums)  # type: ignore[no-any-return]


@kernel
def fill_paired_distances(X: Array, points: Floats, partners: Array, out: Floats) -> None:
    """Set `out[i]` to the squared distance from `X[i]` to `points[partners[i]]`."""
    for i in range(len(X)):
        out[i] = squared_distance(X, i, points, partners[i])
