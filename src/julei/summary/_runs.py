"""The distances from a tile to a run of rows, for sums: several rows at a time, and right to rounding.

Wide Euclidean rows go by dot products. A result stands if it is above 1/32 of the tile row's squared length, since
the terms that cancelled are then below 80 times itself. Otherwise that stretch of the run goes by differences.
"""

from typing import Any, NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats
from julei._engine.jit import by_type, inline
from julei._engine.stack_tiles import by_differences, by_products
from julei._engine.stacks import WIDTH, tile_feature
from julei._engine.vector import Lanes, bits, broadcast, fma
from julei.distances._columnwise import Columnwise
from julei.distances._euclidean import Euclidean
from julei.distances._lookup import Lookup
from julei.distances._norms import Norm, reduced_distances

_LEAST_FEATURES = 8  # below this the square roots take the time
_LEAST_RUN = 8
_STRETCH = 64  # rows


class Rows(NamedTuple):
    """What a kernel needs of the clusters."""

    norm: Norm
    stack: Floats
    starts: Array
    squares: Floats  # the squared length in each lane of the stack; empty where products aren't used


def squares_for(norm: Norm, stack: Floats) -> Floats:
    if isinstance(norm, Euclidean) and stack.shape[1] >= _LEAST_FEATURES:
        return np.asarray(np.einsum("tfl,tfl->tl", stack, stack).reshape(-1))
    return np.empty(0)


@inline
def start_run(rows: Rows, tiles: Floats, tile: int, start: int, stop: int) -> tuple[Lanes, int]:
    """Return the tile's squared lengths, and the first row at which to try products."""
    squares = broadcast(0.0, WIDTH)
    if len(rows.squares) == 0 or stop - start < _LEAST_RUN:
        return squares, stop
    for feature in range(tiles.shape[1]):
        x = tile_feature(tiles, tile, feature)
        squares = fma(x, x, squares)
    return squares, start


def _several(norm: Norm, rows: Rows, tiles: Floats, tile: int, squares: Lanes, row: int, retry: int) -> Any:
    if row >= retry:
        reduced = by_products(tiles, tile, rows.stack, row, squares, rows.squares)
        floors = squares * (1 / 32)
        stands = reduced[0] > floors
        for i in range(1, len(reduced)):
            stands = stands & (reduced[i] > floors)
        if bits(stands) == 2**WIDTH - 1:
            return reduced, retry
        retry = row + _STRETCH
    return by_differences(tiles, tile, rows.stack, row), retry


def _one(norm: Norm, rows: Rows, tiles: Floats, tile: int, squares: Lanes, row: int, retry: int) -> Any:
    return (reduced_distances(norm, tiles, tile, rows.stack, row),), retry


# Gives a tuple of reduced distances, to one or more rows from `row` on; and when to try products next.
next_distances: Any = by_type({Euclidean: _several, Columnwise: _one, Lookup: _one})
