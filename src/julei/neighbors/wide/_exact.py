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
from julei._simd.memory import prefetch
from julei._simd.padded import item, read
from julei._simd.vector import bits, fma, lowest_bit, maximum
from julei.neighbors.wide._codes import (
    LENGTH,
    RESIDUAL,
    SCALE,
    SQUARE,
    QuantizedRows,
    QuantizedTiles,
    tile_products,
    unbiased,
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
        with np.errstate(over="ignore"):
            return np.asarray(self.squares[rows, -1] * scale * scale * (1 + 2.0**-20) + _TINY, np.float32)


def measure_pairs(coordinates: Array, rows: Array, others: Array) -> Floats:
    """Return the squared distances of some pairs of int32 rows."""
    squares = np.empty(len(rows))
    _measure(coordinates, rows, others, squares, np.empty((4, coordinates.shape[1])))
    return squares


class Wanted(NamedTuple):
    """What each query, or each lane of the tiles, looks for: the rows of other labels within a limit."""

    limits: Array  # float32, in the unit of the estimates
    labels: Array  # int32

    @classmethod
    def nothing(cls, labels: Array) -> "Wanted":
        return cls(np.full(labels.shape, -np.inf, np.float32), labels)


def contending_pairs(
    rows: QuantizedRows,
    queries: Array,
    wanted: Wanted,
    tiles: QuantizedTiles,
    tiles_wanted: Wanted,
    first_tile: int,
) -> Iterator[tuple[Array, Array]]:
    """Yield, in batches, the pairs of a query and a row from some tile on that either may want."""
    some = rows.take(queries)
    # This share of the two squared lengths covers every rounding in float32.
    slack = np.float32((rows.codes.shape[1] + 16) * 2.0**-20)
    scales, offsets, squares, residuals = some.terms.T
    errors = np.array([residuals, np.sqrt(squares) * (1 + slack) + residuals]) * (-2 * (1 + slack))
    terms = np.column_stack([-2 * scales, offsets, squares * (1 - slack), *errors])
    pairs, tile = np.empty((2, _BATCH + LANES * len(queries)), np.int32), first_tile
    while tile < len(tiles.rows):
        tile, count = _scan(some.codes, terms, slack, wanted, tiles, tiles_wanted, tile, pairs)
        order = np.argsort(pairs[0, :count].astype(np.uint16), kind="stable")
        yield queries[pairs[0, order]], pairs[1, order]


@kernel
def _scan(
    codes: Array,
    terms: Array,
    slack: np.float32,
    wanted: Wanted,
    tiles: QuantizedTiles,
    tiles_wanted: Wanted,
    tile: int,
    pairs: Array,
) -> tuple[int, int]:
    """List pairs until a batch is full, and return the next tile and their number.

    A query's terms are -2 times its scale, its offset, its square, and the errors for each length and each residual.
    """
    limits, count, last = wanted.limits, 0, len(codes) - 1
    while tile < len(tiles.rows) and count < _BATCH:
        for first in range(0, len(limits), COLUMNS):
            products = tile_products(tiles.codes[np.uint64(tile)], codes, first)
            scales, squares = (
                read(tiles.terms, (tile, SCALE, 0), LANES),
                read(tiles.terms, (tile, SQUARE, 0), LANES),
            )
            residuals, own_limits = (
                read(tiles.terms, (tile, RESIDUAL, 0), LANES),
                read(tiles_wanted.limits, (tile, 0), LANES),
            )
            lengths, squares = read(tiles.terms, (tile, LENGTH, 0), LANES), squares * (np.float32(1) - slack)
            for column in range(COLUMNS):
                query = np.uint64(min(first + column, last))
                bounds = fma(
                    lengths, terms[query, 3], fma(residuals, terms[query, 4], squares + terms[query, 2])
                )
                bounds = fma(unbiased(products[column], terms[query, 1]) * scales, terms[query, 0], bounds)
                # An empty lane's bound is NaN, which is within no limit.
                hits = bits(bounds <= maximum(own_limits, item(limits, query)))
                if hits:
                    hits &= bits(read(tiles_wanted.labels, (tile, 0), LANES) != item(wanted.labels, query))
                while hits and first + column <= last:
                    pairs[0, count], pairs[1, count] = query, tiles.rows[tile, lowest_bit(hits)]
                    count, hits = count + 1, hits & (hits - 1)
        tile += 1
    return tile, count


@kernel
def _measure(coordinates: Array, rows: Array, others: Array, squares: Floats, terms: Floats) -> None:
    """Each sum takes the features in order, so four pairs are added up at once to hide the additions' latency."""
    last, line = len(rows) - 1, 64 // coordinates.itemsize
    for p in range(0, len(rows), 4):
        for slot in range(4):
            row, other = np.uint64(rows[min(p + slot, last)]), np.uint64(others[min(p + slot, last)])
            for feature in range(coordinates.shape[1]):
                difference = np.float64(coordinates[other, feature]) - np.float64(coordinates[row, feature])
                terms[slot, feature] = difference * difference
        first = second = third = fourth = 0.0
        for start in range(0, coordinates.shape[1], line):
            for slot in range(4):
                prefetch(coordinates, (item(others, min(p + slot + 4, last)), start))
            for feature in range(np.uint64(start), np.uint64(min(start + line, coordinates.shape[1]))):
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
