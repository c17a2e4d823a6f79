"""Tell Ctrl-C and a lack of memory from a file's faults."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from julei._messages import InputError, phrase


@contextmanager
def system_failures() -> Iterator[None]:
    """Make Ctrl-C raise `KeyboardInterrupt` within the block, and a lack of memory `MemoryError`.

    DuckDB has errors of its own for both, and a reader may have taken one of those for a damaged file.
    """
    try:
        yield
    except Exception as error:
        cause = error.__cause__ if isinstance(error, InputError) else error
        is_interrupt = isinstance(cause, RuntimeError) and str(cause) == "Query interrupted"
        if is_interrupt or isinstance(cause, duckdb.InterruptException):
            raise KeyboardInterrupt from None
        if isinstance(cause, duckdb.OutOfMemoryException) or getattr(cause, "errno", None) == errno.ENOMEM:
            raise MemoryError(phrase("The file's cells don't fit.")) from cause
        raise
