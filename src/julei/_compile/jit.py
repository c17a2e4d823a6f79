"""The one compile policy.

Kernels are serial, release the GIL and compile on first use. They have no fast-math flags, so scalar
arithmetic is IEEE 754 as written; a fused multiply-add is asked for by name. They have no reference counting
either: a kernel allocates nothing and returns no array, and its caller passes what it should fill.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar, cast

from numba import types
from numba.core.registry import CPUDispatcher

from julei._compile.cache import KernelCache
from julei._compile.linking import Pipeline

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True, "_nrt": False}


class _Dispatcher(CPUDispatcher):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        super().__init__(function, {}, {"nopython": True, **_OPTIONS, **options}, Pipeline)

    def __reduce__(self) -> str:
        """Pickle by name, as for any function, so that another process takes its own from the cache."""
        return str(self.py_func.__qualname__)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Numba would compile a version for each constant argument, and for a counter's first value."""
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)


class _Choice(_Dispatcher):
    def __init__(self, versions: Mapping[type, Any]) -> None:
        super().__init__(_refuse)
        self._versions = {kind: _inlined(version) for kind, version in versions.items()}

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        return self._versions[arguments[0].instance_class].get_call_template(arguments, keywords)

    def get_overload(self, arguments: Any) -> Any:
        return self._versions[arguments[0].instance_class].get_overload(arguments)


def _refuse(*arguments: Any) -> None:
    raise TypeError("only kernels can call this function")


@cache
def _inlined(function: Callable[..., Any]) -> _Dispatcher:
    return _Dispatcher(function, forceinline=True, no_cpython_wrapper=True)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep its machine code on disk."""
    dispatcher = _Dispatcher(function, nogil=True)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call. Python must not: it has no entry point for it.

    Its arguments are never constants to Numba, so none can be a vector's number of lanes.
    """
    return cast(Function, _inlined(function))


def by_type(versions: Mapping[type, Function]) -> Function:
    """Return a function for kernels that is the version for its first argument, a named tuple.

    The choice is made while compiling, so a kernel holds only the version that it was called with. The versions
    are plain functions.
    """
    return cast(Function, _Choice(versions))
