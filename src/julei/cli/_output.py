"""Results go to standard output, and everything else to standard error."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

import typer

from julei._messages import Message, Style, sentences


class _Result(Protocol):
    @property
    def warnings(self) -> list[Message]: ...

    def to_dict(self, style: Style) -> dict[str, Any]: ...


Result = TypeVar("Result", bound=_Result)


def say(message: str) -> None:
    from julei.report import printable

    print(f"julei: {printable(message)}", file=sys.stderr, flush=True)


def show(result: Result, describe: Callable[[Result, int], str], *, as_json: bool) -> None:
    """Print a result and its warnings. `describe` also takes the terminal's width."""
    if as_json:
        print(json.dumps(result.to_dict("command"), indent=2, allow_nan=False), flush=True)
    else:
        print(describe(result, shutil.get_terminal_size((120, 24)).columns), flush=True)
    for warning in sentences(result.warnings, "command"):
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
