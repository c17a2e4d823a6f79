"""Listing the lanes of a mask, with no branch to mispredict."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from julei._backends.arrays import Array
from julei._compile.jit import inline
from julei._simd.memory import ArrayCode
from julei._simd.vector import Code, Typed, constants, intrinsic, splat

_GROUP = 8  # lanes that one look-up lists


def _set_bits(byte: int) -> list[int]:
    return sorted(range(_GROUP), key=lambda bit: not byte >> bit & 1)


@intrinsic
def append_lanes(_: Any, listed: Any, count: Any, first: Any, mask: Any) -> Typed:
    """Append `first + lane` for each set lane to `listed[:count]`, of 32-bit integers, and return the new count.

    The list needs room for every lane, set or not.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        target, length = ArrayCode(context, builder, listed, values[0]), values[1]
        entries = [
            ir.Constant(ir.VectorType(ir.IntType(8), _GROUP), _set_bits(byte)) for byte in range(2**_GROUP)
        ]
        table = cgutils.global_constant(builder, "set_bits", ir.Constant.literal_array(entries))
        start = splat(builder, builder.trunc(values[2], cgutils.int32_t), _GROUP)
        for lane in range(0, mask.lanes, _GROUP):
            group = builder.shuffle_vector(values[3], values[3], constants(range(lane, lane + _GROUP)))
            byte = builder.zext(builder.bitcast(group, ir.IntType(_GROUP)), cgutils.intp_t)
            offsets = builder.zext(builder.load(builder.gep(table, [cgutils.intp_t(0), byte])), start.type)
            target.store_whole([length], builder.add(offsets, builder.add(start, constants([lane] * _GROUP))))
            length = builder.add(length, builder.ctpop(byte))
        return length

    return types.intp(listed, types.intp, types.intp, mask), generate


@inline
def count_below(listed: Array, count: int, stop: int) -> int:
    """Return a list's length without the lanes that lay past the end of the rows."""
    while count and listed[count - 1] >= stop:
        count -= 1
    return count
