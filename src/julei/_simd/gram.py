"""Sums of the products of a table's columns, as a register tile."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from julei._backends.arrays import Floats, round_up
from julei._compile.jit import inline
from julei._simd.host import COLUMNS, VECTOR_BYTES
from julei._simd.memory import ArrayCode
from julei._simd.vector import Code, Typed, emit_fma, intrinsic, splat

WIDTH = VECTOR_BYTES // 8  # of a tile: twice its COLUMNS


def gram_shape(n_columns: int) -> tuple[int, int]:
    return round_up(n_columns, COLUMNS), round_up(n_columns, WIDTH)


@inline
def add_gram(table: Floats, n_rows: int, grams: Floats, which: int) -> None:
    """Add AᵀA to the lower triangle of `grams[which]`, where A is `table[:n_rows]`, padded at least as far.

    Each sum meets the rows in order. Some entries above the diagonal change too.
    """
    for left in range(0, grams.shape[2], WIDTH):
        _add_tile(table, n_rows, grams, which, left, left, COLUMNS)  # its other half is above the diagonal
        for top in range(left + COLUMNS, grams.shape[1], COLUMNS):
            _add_tile(table, n_rows, grams, which, top, left, WIDTH)


@intrinsic
def _add_tile(
    _: Any, table: Any, n_rows: Any, grams: Any, which: Any, top: Any, left: Any, lanes: Any
) -> Typed:
    width = lanes.literal_value

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        source = ArrayCode(context, builder, table, values[0])
        target = ArrayCode(context, builder, grams, values[2])
        matrix, first, across = values[3:6]
        down = [builder.add(first, cgutils.intp_t(offset)) for offset in range(COLUMNS)]
        vector = ir.VectorType(ir.DoubleType(), width)
        sums = [cgutils.alloca_once_value(builder, ir.Constant(vector, None)) for _ in down]
        with cgutils.for_range(builder, values[1]) as loop:
            x = source.load_whole([loop.index, across], width)
            for column, slot in zip(down, sums, strict=True):
                y = splat(builder, builder.load(source.pointer([loop.index, column])), width)
                builder.store(emit_fma(builder, x, y, builder.load(slot)), slot)
        for column, slot in zip(down, sums, strict=True):
            at = [matrix, column, across]
            target.store_whole(at, builder.fadd(target.load_whole(at, width), builder.load(slot)))
        return context.get_dummy_value()

    return types.none(table, types.intp, grams, types.intp, types.intp, types.intp, lanes), generate
