"""Calling a Python function from a kernel."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from numba import types
from numba.core import cgutils

from julei._backends.arrays import Array
from julei._simd.vector import Code, Typed, intrinsic


def handle_of(function: Callable[[int, int], float]) -> Array:
    """Return an array that holds the function's address and keeps it alive. Never copy or pickle it."""
    return np.ndarray(1, np.int64, buffer=cast(Any, ctypes.py_object(function)))


@intrinsic
def call_python(_: Any, address: Any, a: Any, b: Any) -> Typed:
    """`function(a, b)`, under the GIL. It must return a float; what it raises, the kernel raises."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        arguments = [python.long_from_ssize_t(value) for value in values[1:]]
        result = python.call_function_objargs(builder.inttoptr(values[0], python.pyobj), arguments)
        for argument in arguments:
            python.decref(argument)
        with builder.if_then(cgutils.is_null(builder, result), likely=False):
            python.gil_release(lock)
            context.call_conv.return_exc(builder)
        number = python.float_as_double(result)
        python.decref(result)
        python.gil_release(lock)
        return number

    return types.float64(types.int64, types.intp, types.intp), generate
