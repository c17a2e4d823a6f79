"""Exact neighbour lists, and the scan that completes them.

Integer products bound each squared distance from below; `_simd/quantized.py` has the bound. Only a pair whose bound
is within the last neighbour of one of its rows is measured, in float64 and with the bits of every other search.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._compile.jit import kernel
from julei._simd.host import COLUMNS, LANES
from julei._simd.memory import load
from julei._simd.tiles import prefetch_row
from julei._simd.vector import bits, fma, lowest_bit, maximum, sqrt
from julei.neighbors.wide._cells import (
    RESIDUAL,
    SQUARE,
    InvertedFile,
    QuantizedRows,
    tile_estimates,
    tile_products,
)

_BATCH = 2**14  # pairs
_TINY = 2.0**-100  # above float32's underflow


class ExactLists(NamedTuple):
    """Each row's nearest rows so far, itself among them, by rising squared distance and then by row."""

    squares: Floats
    rows: Array  # int32

    @classmethod
    def empty(cls, n_rows: int, k: int) -> "ExactLists":
        return cls(np.full((n_rows, k), np.inf), np.full((n_rows, k), -1, np.int32))

    def add(self, rows: Array, others: Array, squares: Floats) -> None:
        """Offer each of some rows another, at a squared distance."""
        _add(self, rows, others, squares)

    def limits(self, rows: Array, scale: float) -> Array:
        """Return at least the squared distance of some rows' last neighbours, in the unit of the estimates."""
        return np.asarray(self.squares[rows, -1] * scale * scale * (1 + 2.0**-20) + _TINY, np.float32)


def measure_pairs(coordinates: Array, rows: Array, others: Array) -> Floats:
    """Return the squared distances of some pairs of int32 rows."""
    squares = np.empty(len(rows))
    _measure(coordinates, rows, others, squares, np.empty((4, coordinates.shape[1])))
    return squares


def contending_pairs(
    rows: QuantizedRows,
    queries: Array,
    limits: Array,
    cells: InvertedFile,
    tile_limits: Array,
    first_tile: int,
) -> Iterator[tuple[Array, Array]]:
    """Yield, in batches, the pairs of a query and a row from some tile on that may be within the limit of either."""
    some = rows.take(queries)
    # This share of the two squared lengths covers every rounding in float32.
    slack = np.float32((rows.codes.shape[1] + 16) * 2.0**-20)
    lengths = np.sqrt(some.terms[:, SQUARE]) * (1 + slack)
    errors = -np.column_stack([2 * some.terms[:, RESIDUAL], 2 * (lengths + some.terms[:, RESIDUAL])]) * (
        1 + slack
    )
    pairs, tile = np.empty((2, _BATCH + LANES * len(queries)), np.int32), first_tile
    while tile < len(cells.rows):
        tile, count = _scan(some, errors, slack, limits, cells, tile_limits, tile, pairs)
        order = np.argsort(pairs[0, :count].astype(np.uint16), kind="stable")
        yield queries[pairs[0, order]], pairs[1, order]


@kernel
def _scan(
    queries: QuantizedRows,
    errors: Array,
    slack: np.float32,
    limits: Array,
    cells: InvertedFile,
    tile_limits: Array,
    tile: int,
    pairs: Array,
) -> tuple[int, int]:
    """List pairs until a batch is full, and return the next tile and their number."""
    count, last = 0, len(limits) - 1
    while tile < len(cells.rows) and count < _BATCH:
        squares, residuals = load(cells.terms, (tile, SQUARE, 0)), load(cells.terms, (tile, RESIDUAL, 0))
        lengths, rounding, own_limits = sqrt(squares), squares * slack, load(tile_limits, (tile, 0))
        for first in range(0, len(limits), COLUMNS):
            products = tile_products(cells.codes[tile], queries.codes, first)
            for column in range(COLUMNS):
                query = np.uint64(min(first + column, last))
                bounds = tile_estimates(cells, tile, products[column], queries.terms, query) - rounding
                bounds = fma(lengths, errors[query, 0], fma(residuals, errors[query, 1], bounds))
                # An empty lane's bound is NaN, which is within no limit.
                hits = bits(
                    bounds - slack * queries.terms[query, SQUARE] <= maximum(own_limits, limits[query])
                )
                while hits and first + column <= last:
                    pairs[0, count], pairs[1, count] = query, cells.rows[tile, lowest_bit(hits)]
                    count, hits = count + 1, hits & (hits - 1)
        tile += 1
    return tile, count


@kernel
def _measure(coordinates: Array, rows: Array, others: Array, squares: Floats, terms: Floats) -> None:
    """Each sum takes the features in order, so four pairs are added up at once to hide the additions' latency."""
    last = len(rows) - 1
    for p in range(0, len(rows), 4):
        for slot in range(4):
            prefetch_row(coordinates, others[min(p + slot + 4, last)])
            row, other = np.uint64(rows[min(p + slot, last)]), np.uint64(others[min(p + slot, last)])
            for feature in range(coordinates.shape[1]):
                difference = np.float64(coordinates[other, feature]) - np.float64(coordinates[row, feature])
                terms[slot, feature] = difference * difference
        first = second = third = fourth = 0.0
        for feature in range(coordinates.shape[1]):
            first, second = first + terms[0, feature], second + terms[1, feature]
            third, fourth = third + terms[2, feature], fourth + terms[3, feature]
        squares[p], squares[min(p + 1, last)] = first, second
        squares[min(p + 2, last)], squares[min(p + 3, last)] = third, fourth


@kernel
def _add(lists: ExactLists, rows: Array, others: Array, squares: Floats) -> None:
    k = lists.rows.shape[1]
    for pair in range(len(rows)):
        row, other, square, slot = np.uint64(rows[pair]), others[pair], squares[pair], k
        while slot > 0 and (square, other) <= (lists.squares[row, slot - 1], lists.rows[row, slot - 1]):
            slot -= 1
        if slot < k and lists.rows[row, slot] != other:
            for later in range(k - 1, slot, -1):
                lists.squares[row, later] = lists.squares[row, later - 1]
                lists.rows[row, later] = lists.rows[row, later - 1]
            lists.squares[row, slot], lists.rows[row, slot] = square, other
