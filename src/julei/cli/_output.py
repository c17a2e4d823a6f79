"""Results go to standard output, and everything else to standard error."""

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from julei.report import Summary, format_summary, printable


def say(message: str) -> None:
    print(f"julei: {printable(message)}", file=sys.stderr, flush=True)


def show(summary: Summary, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(summary.to_dict(), indent=2, allow_nan=False), flush=True)
    else:
        print(format_summary(summary, shutil.get_terminal_size((120, 24)).columns), flush=True)
    for warning in summary.warnings:
        say(f"warning: {warning}")


@contextmanager
def working() -> Iterator[None]:
    """Explain the wait of a first run, and turn a mistake in the input into one of usage."""
    from julei._engine.notice import on_first_compile
    from julei.tables import InputError

    try:
        with on_first_compile(lambda: say("compiling for this processor, which happens only once")):
            yield
    except InputError as mistake:
        raise typer.TyperException(str(mistake)) from mistake
    except MemoryError as error:
        raise typer.TyperException(
            f"Too little memory; use fewer rows or columns. {error}".strip()
        ) from error
