"""A progress bar on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], None]


def unreported(steps: int) -> None:
    """Do nothing. This is the `Advance` of work that has no progress bar."""


@contextmanager
def progress(title: str, total: int | None, *, show: bool | int) -> Iterator[Advance]:
    """Yield a function to call with each number of steps done. `total` is None where it isn't known."""
    if not show:
        yield unreported
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.TextColumn(title), bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, redirect_stdout=False, redirect_stderr=False) as bar:
        task = bar.add_task(title, total=total)
        yield lambda steps: bar.advance(task, steps)
        bar.update(task, total=bar.tasks[0].completed)
