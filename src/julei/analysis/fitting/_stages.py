"""Progress bars for the stages of an analysis that are long enough to need one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.cells import set_cell_size

from julei._messages import phrase
from julei._messages.progress import Advance, progress
from julei.tables import Table

_LONG_ROWS = 20_000
_LONG_BYTES = 5_000_000


def is_long(work: Table | Path) -> bool:
    if isinstance(work, Table):
        return len(work) >= _LONG_ROWS
    return work.is_file() and work.stat().st_size >= _LONG_BYTES


@contextmanager
def stage(template: str, show: bool) -> Iterator[Advance]:
    """Yield a function that counts steps, whose number isn't known. The stage's end is the last."""
    with progress(set_cell_size(phrase(template), 18), None, show=show) as advance:
        yield advance
        advance(1)
