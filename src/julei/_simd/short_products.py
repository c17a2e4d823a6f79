"""Exact dot products of 16-bit integers, two to a lane, for the rows of a packed tile."""

from collections.abc import Sequence
from typing import Any

from numba import types
from numba.core import cgutils

from julei._simd.host import COLUMNS
from julei._simd.memory import ArrayCode
from julei._simd.packed import WIDTH
from julei._simd.quantized import multiply_add_halves
from julei._simd.vector import Code, Lanes, Typed, Vector, call_llvm, constants, intrinsic, splat, suffix

_int = cgutils.intp_t


@intrinsic
def pack_shorts(_: Any, low: Any, high: Any) -> Typed:
    """Two vectors of floats, rounded to the nearest integers, as the halves of one of int32. They must fit."""
    words = Vector(types.int32, low.lanes)

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        rounded = (call_llvm(builder, f"llvm.rint.{suffix(x.type)}", x.type, [x]) for x in values)
        bottom, top = (builder.fptosi(x, context.get_value_type(words)) for x in rounded)
        bottom = builder.and_(bottom, constants([0xFFFF] * words.lanes))
        return builder.or_(bottom, builder.shl(top, constants([16] * words.lanes)))

    return words(low, high), generate


@intrinsic
def short_products(_: Any, packed: Any, tile: Any, points: Any, chosen: Any) -> Typed:
    """The dot products of a tile of packed rows with some rows of the one tile in `points`, kept in registers.

    It gives a vector for each of the lowest COLUMNS bits of `chosen`; when these run out, for the last row.
    """
    vector = Vector(types.int32, WIDTH)
    result = types.UniTuple(vector, COLUMNS)

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        rows, others = (ArrayCode(context, builder, signature.args[i], values[i]) for i in (0, 2))
        lanes, left = [], values[3]
        for _ in range(COLUMNS):
            lanes.append(builder.cttz(builder.or_(left, _int(1 << (WIDTH - 1))), cgutils.true_bit))
            left = builder.and_(left, builder.sub(left, _int(1)))
        sums = [cgutils.alloca_once_value(builder, constants([0] * WIDTH)) for _ in lanes]
        with cgutils.for_range(builder, rows.shape[1]) as loop:
            x = rows.load_whole([values[1], loop.index, _int(0)], WIDTH)
            for lane, slot in zip(lanes, sums, strict=True):
                y = splat(builder, builder.load(others.pointer([_int(0), loop.index, lane])), WIDTH)
                operands = [builder.load(slot), x, y]
                added = context.compile_internal(builder, _add_products, vector(*[vector] * 3), operands)
                builder.store(added, slot)
        return context.make_tuple(builder, result, [builder.load(slot) for slot in sums])

    return result(packed, types.intp, points, types.intp), generate


def _add_products(sum_: Lanes, x: Lanes, y: Lanes) -> Lanes:
    return multiply_add_halves(sum_, x, y)
