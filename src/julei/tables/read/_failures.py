"""Tell Ctrl-C and a lack of memory from a file's faults."""

import errno
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

import duckdb

from julei._messages import InputError

P = ParamSpec("P")
T = TypeVar("T")


def file_opener(function: Callable[P, Iterator[T]]) -> Callable[P, AbstractContextManager[T]]:
    """`contextmanager`, for a function that opens a file in DuckDB.

    Within it and its block, Ctrl-C raises `KeyboardInterrupt` and a lack of memory `MemoryError`, though DuckDB has
    errors of its own for them, and though a reader has taken one of those for damage.
    """

    @contextmanager
    @wraps(function)
    def opener(*args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        try:
            with contextmanager(function)(*args, **kwargs) as opened:
                yield opened
        except Exception as error:
            cause = error.__cause__ if isinstance(error, InputError) else error
            if _is_interrupt(cause):
                raise KeyboardInterrupt from None
            if _lacks_memory(cause):
                raise MemoryError("The file's cells don't fit.") from cause
            raise

    return opener


def _is_interrupt(error: BaseException | None) -> bool:
    return isinstance(error, duckdb.InterruptException) or (
        isinstance(error, RuntimeError) and str(error) == "Query interrupted"
    )


def _lacks_memory(error: BaseException | None) -> bool:
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    return isinstance(error, duckdb.OutOfMemoryException)
