"""Loads and stores of one value for each row of a stack's tile, where all of them are known to be in the array.

Unlike those of `memory` they don't test for the end, which counts in a loop of a few instructions.
"""

from collections.abc import Sequence
from typing import Any

from numba import types

from julei._engine.memory import _locate
from julei._engine.stacks import WIDTH
from julei._engine.vector import Code, Typed, Vector, coerce, intrinsic


@intrinsic
def get_lanes(_: Any, array: Any, index: Any) -> Typed:
    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        source, position = _locate(context, builder, signature, values)
        return source.load_whole(position, WIDTH)

    return Vector(array.dtype, WIDTH)(array, index), generate


@intrinsic
def set_lanes(_: Any, array: Any, index: Any, value: Any) -> Typed:
    """The value is a vector, or a scalar for every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        target, position = _locate(context, builder, signature, values)
        target.store_whole(position, coerce(context, builder, values[2], value, Vector(array.dtype, WIDTH)))
        return context.get_dummy_value()

    return types.none(array, index, value), generate
