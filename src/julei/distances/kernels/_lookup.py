"""The distance kernel of rows without coordinates. Each row's one feature is its number, and pairs are looked up."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._compile.jit import inline
from julei._simd.callback import call_python
from julei._simd.packed import WIDTH, row_feature
from julei._simd.vector import Lanes, broadcast, minimum, sqrt, with_lane

# SQUARE reads matrix[row, lane]. UPPER reads above the diagonal, so that a matrix which is symmetric only to
# rounding gives each pair one distance. NEW holds the distances of each new row; these are numbered from `width` on.
SQUARE, UPPER, CONDENSED, NEW, FUNCTION, SPARSE_SUM, SPARSE_SQUARES, SPARSE_ROOT, SPARSE_COSINE = range(9)

_ONE_IF = np.array([0.0, 1.0])
_Sums = tuple[float, float, float]


class Lookup(NamedTuple):
    """Reduced distances are the metric's own. A row is at 0 from itself."""

    kind: int
    values: Floats  # a flat matrix, or a CSR matrix's data
    width: int  # the matrix's columns
    starts: Array  # int64: the CSR matrix's row pointers, or the function's handle
    columns: Array  # int32: the CSR matrix's indices
    scale: float = 1.0


def looked_up_distances(distance_kernel: Lookup, packed: Floats, tile: int, rows: Floats, row: int) -> Lanes:
    distances, a = broadcast(0.0, WIDTH), int(row_feature(rows, row, 0))
    for lane in range(WIDTH):
        b = int(row_feature(packed, tile * WIDTH + lane, 0))
        if a != b:
            distance = _look_up(distance_kernel, a, b)
            distances = with_lane(distances, lane, distance if distance > 0 else 0.0)
    return distances


@inline
def _look_up(distance_kernel: Lookup, a: int, b: int) -> float:
    low, high = (a, b) if a < b else (b, a)
    if distance_kernel.kind == FUNCTION:
        return call_python(distance_kernel.starts[0], low, high)  # type: ignore[no-any-return]
    if distance_kernel.kind > FUNCTION:
        return _between_sparse_rows(distance_kernel, a, b) * distance_kernel.scale
    if distance_kernel.kind == SQUARE:
        position = a * distance_kernel.width + b
    elif distance_kernel.kind == UPPER:
        position = low * distance_kernel.width + high
    elif distance_kernel.kind == CONDENSED:
        position = low * distance_kernel.width - (low + 1) * (low + 2) // 2 + high
    else:
        position = (high - distance_kernel.width) * distance_kernel.width + low
    return distance_kernel.values[position]  # type: ignore[no-any-return]


@inline
def _between_sparse_rows(distance_kernel: Lookup, a: int, b: int) -> float:
    """Merge two rows by column. Which goes next can't be predicted, so nothing branches on it."""
    i, j, sums = np.uint64(distance_kernel.starts[a]), np.uint64(distance_kernel.starts[b]), (0.0, 0.0, 0.0)
    i_stop, j_stop = np.uint64(distance_kernel.starts[a + 1]), np.uint64(distance_kernel.starts[b + 1])
    while i < i_stop and j < j_stop:
        has_x, has_y = (
            distance_kernel.columns[i] <= distance_kernel.columns[j],
            distance_kernel.columns[j] <= distance_kernel.columns[i],
        )
        sums = _with_column(
            distance_kernel.kind,
            sums,
            distance_kernel.values[i] * _ONE_IF[np.uint64(has_x)],
            distance_kernel.values[j] * _ONE_IF[np.uint64(has_y)],
        )
        i, j = i + np.uint64(has_x), j + np.uint64(has_y)
    for rest in range(i, i_stop):
        sums = _with_column(distance_kernel.kind, sums, distance_kernel.values[rest], 0.0)
    for rest in range(j, j_stop):
        sums = _with_column(distance_kernel.kind, sums, 0.0, distance_kernel.values[rest])
    total, x_squares, y_squares = sums
    if distance_kernel.kind == SPARSE_COSINE:
        if x_squares == 0 or y_squares == 0:  # a row of zeros is at a right angle to all but its like
            return 1.0 if x_squares + y_squares else 0.0
        # The textbook formula makes rows with no column in common tie at 1.
        return minimum(1 - total / sqrt(x_squares * y_squares), 2.0)  # type: ignore[no-any-return]
    return sqrt(total) if distance_kernel.kind == SPARSE_ROOT else total


@inline
def _with_column(kind: int, sums: _Sums, x: float, y: float) -> _Sums:
    total, x_squares, y_squares = sums
    if kind == SPARSE_COSINE:
        return total + x * y, x_squares + x * x, y_squares + y * y
    return total + (abs(x - y) if kind == SPARSE_SUM else (x - y) * (x - y)), 0.0, 0.0
