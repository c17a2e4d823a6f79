"""Accesses to arrays that are padded to whole vectors. Unlike those of `memory` they don't test for the end."""

from collections.abc import Sequence
from typing import Any

from numba import types

from julei._engine.memory import _locate
from julei._engine.vector import Code, Typed, Vector, intrinsic


@intrinsic
def read(_: Any, array: Any, index: Any, lanes: Any) -> Typed:
    """The vector of a constant number of lanes that starts at an index."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        source, position = _locate(context, builder, signature, values)
        return source.load_whole(position, lanes.literal_value)

    return Vector(array.dtype, lanes.literal_value)(array, index, lanes), generate


@intrinsic
def write(_: Any, array: Any, index: Any, vector: Any) -> Typed:
    """Write a vector of the array's type from an index on."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        target, position = _locate(context, builder, signature, values)
        target.store_whole(position, values[2])
        return context.get_dummy_value()

    return types.none(array, index, Vector(array.dtype, vector.lanes)), generate


@intrinsic
def item(_: Any, array: Any, index: Any) -> Typed:
    """`array[index]`, without the test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        source, position = _locate(context, builder, signature, values)
        return builder.load(source.pointer(position))

    return array.dtype(array, index), generate
