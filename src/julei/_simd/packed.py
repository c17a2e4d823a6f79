"""Packed rows: all rows as float64 tiles, transposed once for methods that read each row many times.

Row i is `packed[i // WIDTH, :, i % WIDTH]`. Lanes past the last row repeat it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from julei._backends.arrays import Floats, aligned_empty, round_up
from julei._backends.threads import Block, Threads, split
from julei._simd.memory import ArrayCode
from julei._simd.vector import Code, Typed, Vector, intrinsic

WIDTH = 16  # on every host, so that all hosts round sums across lanes alike
_CACHED_VALUES = 2**15
_int = cgutils.intp_t


def build_packed(shape: tuple[int, int], fetch: Callable[[Block], Floats], threads: Threads) -> Floats:
    """Pack the rows that `fetch` gives a block at a time."""
    n_rows, n_features = shape
    packed = aligned_empty((-(-n_rows // WIDTH), n_features, WIDTH), np.float64)

    def fill(block: Block) -> None:
        rows = fetch(block)
        if missing := -len(rows) % WIDTH:
            rows = np.concatenate([rows, np.repeat(rows[-1:], missing, axis=0)])
        tiles = rows.reshape(-1, WIDTH, n_features).transpose(0, 2, 1)
        packed[block.start // WIDTH :][: len(tiles)] = tiles

    threads.map(fill, split(n_rows, round_up(1 + _CACHED_VALUES // n_features, WIDTH)))
    return packed


def pack_rows(rows: Floats, threads: Threads) -> Floats:
    return build_packed((len(rows), rows.shape[1]), lambda block: rows[block.start : block.stop], threads)


@intrinsic
def tile_feature(_: Any, packed: Any, tile: Any, feature: Any) -> Typed:
    """One feature of a tile's rows, as a vector."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        return ArrayCode(context, builder, packed, values[0]).load_whole([*values[1:], _int(0)], WIDTH)

    return Vector(packed.dtype, WIDTH)(packed, types.intp, types.intp), generate


@intrinsic
def row_feature(_: Any, rows: Any, row: Any, feature: Any) -> Typed:
    """One feature of one row, from packed rows or from a plain two-dimensional array."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        index = values[1:]
        if rows.ndim == 3:
            index = [builder.udiv(index[0], _int(WIDTH)), index[1], builder.urem(index[0], _int(WIDTH))]
        return builder.load(ArrayCode(context, builder, rows, values[0]).pointer(index))

    return rows.dtype(rows, types.intp, types.intp), generate
