"""Disjoint sets that several threads may join at once, without locks.

`parents[i] <= i`, so a set's root is its lowest member, whatever the order of the joins.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types

from julei._backends.arrays import Array
from julei._compile.jit import inline
from julei._simd.memory import ArrayCode
from julei._simd.vector import Code, Typed, intrinsic


@intrinsic
def _exchange(_: Any, array: Any, index: Any, old: Any, new: Any) -> Typed:
    """Replace an element if it is still `old`, in one step. Return what it was."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        pointer = ArrayCode(context, builder, array, values[0]).pointer([values[1]])
        return builder.extract_value(builder.cmpxchg(pointer, values[2], values[3], "seq_cst"), 0)

    return array.dtype(array, types.intp, array.dtype, array.dtype), generate


@inline
def find(parents: Array, member: Any) -> Any:
    """Return the root, and halve the path. That never writes to a root, so it can't undo another thread's join."""
    while True:
        parent = np.int64(parents[np.uint64(member)])
        above = np.int64(parents[np.uint64(parent)])
        if above == parent:
            return parent
        parents[np.uint64(member)] = above
        member = above


@inline
def join(parents: Array, a: Any, b: Any) -> bool:
    """Join the sets of two members, and return whether they were apart."""
    while True:
        a, b = find(parents, a), find(parents, b)
        if a == b:
            return False
        low, high = min(a, b), max(a, b)
        a, b = low, np.int64(_exchange(parents, high, high, low))
        if b == high:
            return True
