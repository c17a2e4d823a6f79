"""Keep small matrix products on the caller's thread.

After a product on several threads, those of OpenBLAS spin for about a tenth of a second, on the cores that ours need.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


@cache
def _lock(process: int) -> threading.Lock:
    """A forked process gets its own. Without it, two callers could restore each other's limit of one."""
    return threading.Lock()


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    with _lock(os.getpid()), _libraries().limit(limits=1):
        yield
