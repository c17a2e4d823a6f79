"""The norm of rows that have no coordinates. Each row's one feature is its number, and pairs are looked up."""

from typing import NamedTuple

from julei._engine.arrays import Array, Floats
from julei._engine.callback import call_python
from julei._engine.jit import inline
from julei._engine.stacks import WIDTH, row_feature
from julei._engine.vector import Lanes, broadcast, minimum, sqrt, with_lane

# SQUARE reads matrix[row, lane]. UPPER reads above the diagonal, so that a matrix which is symmetric only to
# rounding gives each pair one distance. NEW holds a line for each new row; these are numbered from `width` on.
SQUARE, UPPER, CONDENSED, NEW, FUNCTION, SPARSE_SUM, SPARSE_SQUARES, SPARSE_ROOT, SPARSE_COSINE = range(9)


class Lookup(NamedTuple):
    """Reduced distances are the metric's own. A row is at 0 from itself."""

    kind: int
    values: Floats  # a flat matrix, or a CSR matrix's data
    width: int  # the matrix's columns
    starts: Array  # int64: the CSR matrix's row pointers, or the function's handle
    columns: Array  # int32: the CSR matrix's indices
    scale: float = 1.0


def looked_up_distances(norm: Lookup, stack: Floats, tile: int, rows: Floats, row: int) -> Lanes:
    distances, a = broadcast(0.0, WIDTH), int(row_feature(rows, row, 0))
    for lane in range(WIDTH):
        b = int(row_feature(stack, tile * WIDTH + lane, 0))
        if a != b:
            distance = _look_up(norm, a, b)
            distances = with_lane(distances, lane, distance if distance > 0 else 0.0)
    return distances


@inline
def _look_up(norm: Lookup, a: int, b: int) -> float:
    low, high = (a, b) if a < b else (b, a)
    if norm.kind == FUNCTION:
        return call_python(norm.starts[0], low, high)  # type: ignore[no-any-return]
    if norm.kind > FUNCTION:
        return _between_sparse_rows(norm, a, b) * norm.scale
    if norm.kind == SQUARE:
        position = a * norm.width + b
    elif norm.kind == UPPER:
        position = low * norm.width + high
    elif norm.kind == CONDENSED:
        position = low * norm.width - (low + 1) * (low + 2) // 2 + high
    else:
        position = (high - norm.width) * norm.width + low
    return norm.values[position]  # type: ignore[no-any-return]


@inline
def _between_sparse_rows(norm: Lookup, a: int, b: int) -> float:
    i, j = norm.starts[a], norm.starts[b]
    total = x_squares = y_squares = 0.0
    while i < norm.starts[a + 1] or j < norm.starts[b + 1]:
        first = norm.columns[i] if i < norm.starts[a + 1] else norm.width
        second = norm.columns[j] if j < norm.starts[b + 1] else norm.width
        x, y = norm.values[i] if first <= second else 0.0, norm.values[j] if second <= first else 0.0
        if norm.kind == SPARSE_COSINE:  # by its formula, so that rows with no column in common tie at 1
            total, x_squares, y_squares = total + x * y, x_squares + x * x, y_squares + y * y
        else:
            total += abs(x - y) if norm.kind == SPARSE_SUM else (x - y) * (x - y)
        i, j = i + (first <= second), j + (second <= first)
    if norm.kind == SPARSE_COSINE:
        return minimum(1 - total / sqrt(x_squares * y_squares), 2.0)  # type: ignore[no-any-return]
    return sqrt(total) if norm.kind == SPARSE_ROOT else total
