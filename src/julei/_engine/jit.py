"""The one compile policy.

Kernels are serial, release the GIL and compile on first use. They have no fast-math flags, so scalar
arithmetic is IEEE 754 as written; a fused multiply-add is asked for by name. They have no reference counting
either: a kernel allocates nothing and returns no array, and its caller passes what it should fill.
"""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, TypeVar, cast

import numba
from numba import extending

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


def by_type(versions: Mapping[type, Function]) -> Function:
    """Return a function for kernels that is the version for its first argument, a named tuple.

    The choice is made while compiling, so a kernel holds only the version that it was called with. The versions
    are plain functions whose parameters have the same names.
    """
    model = next(iter(versions.values()))

    def function(*arguments: Any) -> Any:
        raise TypeError("only kernels can call this function")

    @wraps(model)
    def choose(*arguments: Any) -> Function:
        return versions[arguments[0].instance_class]

    extending.overload(function, jit_options={"forceinline": True, **OPTIONS}, strict=False)(choose)
    return cast(Function, function)
