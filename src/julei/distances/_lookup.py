"""The norm of rows that have no coordinates. Each row's one feature is its number, and pairs are looked up."""

from typing import NamedTuple

from julei._engine.arrays import Array, Floats
from julei._engine.callback import call_python
from julei._engine.jit import inline
from julei._engine.stacks import WIDTH, row_feature
from julei._engine.vector import Lanes, broadcast, sqrt, with_lane

# SQUARE reads matrix[row, lane]. UPPER reads above the diagonal, so that a matrix which is symmetric only to
# rounding gives each pair one distance. NEW holds a line for each new row; these are numbered from `width` on.
SQUARE, UPPER, CONDENSED, NEW, FUNCTION, SPARSE_SUM, SPARSE_SQUARES, SPARSE_ROOT = range(8)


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
    i, j, total = norm.starts[a], norm.starts[b], 0.0
    while i < norm.starts[a + 1] or j < norm.starts[b + 1]:
        first = norm.columns[i] if i < norm.starts[a + 1] else norm.width
        second = norm.columns[j] if j < norm.starts[b + 1] else norm.width
        gap = (norm.values[i] if first <= second else 0.0) - (norm.values[j] if second <= first else 0.0)
        total += abs(gap) if norm.kind == SPARSE_SUM else gap * gap
        i, j = i + (first <= second), j + (second <= first)
    return sqrt(total) if norm.kind == SPARSE_ROOT else total  # type: ignore[no-any-return]
