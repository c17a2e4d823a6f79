"""Accesses to arrays that are padded to whole vectors.

Unlike those of `memory` they don't test for the end, which matters in a loop of a few instructions.
"""

from collections.abc import Sequence
from typing import Any

from numba import types

from julei._simd.host import COLUMNS
from julei._simd.memory import ArrayCode, _locate
from julei._simd.packed import WIDTH
from julei._simd.tiles import column_indices
from julei._simd.vector import Code, Typed, Vector, coerce, intrinsic


def _reading(lanes: int, array: Any, *others: Any) -> Typed:
    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        source, position = _locate(context, builder, signature, values)
        return source.load_whole(position, lanes)

    return Vector(array.dtype, lanes)(array, *others), generate


def _writing(lanes: int, array: Any, index: Any, value: Any) -> Typed:
    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        target, position = _locate(context, builder, signature, values)
        target.store_whole(position, coerce(context, builder, values[2], value, Vector(array.dtype, lanes)))
        return context.get_dummy_value()

    return types.none(array, index, value), generate


@intrinsic
def read(_: Any, array: Any, index: Any, lanes: Any) -> Typed:
    """The vector of a constant number of lanes that starts at an index."""
    return _reading(lanes.literal_value, array, index, lanes)


@intrinsic
def write(_: Any, array: Any, index: Any, vector: Any) -> Typed:
    """Write a vector from an index on."""
    return _writing(vector.lanes, array, index, vector)


@intrinsic
def get_lanes(_: Any, array: Any, index: Any) -> Typed:
    """Read one value for each row of a packed tile."""
    return _reading(WIDTH, array, index)


@intrinsic
def set_lanes(_: Any, array: Any, index: Any, value: Any) -> Typed:
    """Write one value for each row of a packed tile, from a vector or a scalar."""
    return _writing(WIDTH, array, index, value)


@intrinsic
def item(_: Any, array: Any, index: Any) -> Typed:
    """`array[index]`, without the test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        source, position = _locate(context, builder, signature, values)
        return builder.load(source.pointer(position))

    return array.dtype(array, index), generate


@intrinsic
def items(_: Any, array: Any, chosen: Any) -> Typed:
    """A tuple of COLUMNS items of a one-dimensional array: those from an index on, or those at a tuple of indices."""
    result = types.UniTuple(array.dtype, COLUMNS)

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        source = ArrayCode(context, builder, array, values[0])
        indices = column_indices(context, builder, chosen, values[1])
        return context.make_tuple(builder, result, [builder.load(source.pointer([i])) for i in indices])

    return result(array, chosen), generate
