"""The one compile policy.

Kernels are serial, release the GIL and compile on first use. They have no fast-math flags, so scalar
arithmetic is IEEE 754 as written; a fused multiply-add is asked for by name. They have no reference counting
either: a kernel allocates nothing and returns no array, and its caller passes what it should fill.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from julei._engine.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True, "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep its machine code on disk."""
    dispatcher = numba.njit(function, nogil=True, **OPTIONS)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call. Python must not: it has no entry point for it."""
    return cast(Function, numba.njit(function, forceinline=True, no_cpython_wrapper=True, **OPTIONS))
