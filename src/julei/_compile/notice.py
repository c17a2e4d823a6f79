"""Tell a waiting user that kernels are being compiled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event


class _FirstCompile(event.Listener):  # type: ignore[misc]
    def __init__(self, notify: Callable[[], None]) -> None:
        self._waiting = [notify]

    def on_start(self, _: object) -> None:
        if self._waiting:  # Numba compiles under a lock, so no two threads are here at once
            self._waiting.pop()()

    def on_end(self, _: object) -> None:
        """Numba requires this method; the end of a compilation is of no interest."""


@contextmanager
def on_first_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once, before anything is compiled in the block. Loading from the cache doesn't count."""
    with event.install_listener("numba:compile", _FirstCompile(notify)):
        yield
