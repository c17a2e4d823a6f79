"""Print results to standard output, and everything else to standard error."""

import io
import json
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import typer

from julei._messages import InputError, Message, Style, phrase, sentences

if TYPE_CHECKING:
    from julei.report import AnalysisSummary


class _Result(Protocol):
    @property
    def warnings(self) -> list[Message]: ...

    def to_dict(self, style: Style) -> dict[str, Any]: ...


Result = TypeVar("Result", bound=_Result)


def prepare_streams() -> None:
    """Write UTF-8 to a pipe or a file, whatever Windows' code page is, and escape what a terminal can't show."""
    if sys.stderr is None:  # closed, and `print` would then write to standard output
        sys.stderr = io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def say(message: str) -> None:
    from julei.report import printable

    with suppress(OSError):  # there is nowhere left to report that
        print(f"julei: {printable(message)}", file=sys.stderr, flush=True)


def write(result: str) -> None:
    try:
        if sys.stdout is None:
            raise OSError(phrase("it is closed"))
        print(result, flush=True)
    except OSError as error:
        raise typer.TyperException(
            phrase("Can't write to standard output: {cause}", cause=describe_failure(error))
        ) from error


def describe_failure(error: OSError) -> str:
    return f"{error.strerror or error}{f': {str(error.filename)!r}' if error.filename else ''}."


def drop_unwritten_output() -> None:
    """Close a stream that can't be flushed, since Python would try again as it exits, and print that failure."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                stream.close()


def show(result: Result, describe: Callable[[Result, int], str], *, as_json: bool) -> None:
    """Print a result and its warnings. `describe` also takes the terminal's width."""
    if as_json:
        write(json.dumps(result.to_dict("command"), indent=2, allow_nan=False))
    else:
        write(describe(result, shutil.get_terminal_size((120, 24)).columns))
    warn(result.warnings)


def show_summary(summary: "AnalysisSummary", *, as_json: bool) -> None:
    from julei.report import format_summary, warnings_beside_verdict

    shown = summary if as_json else replace(summary, warnings=warnings_beside_verdict(summary))
    show(shown, format_summary, as_json=as_json)


def warn(messages: list[Message]) -> None:
    for warning in sentences(messages, "command"):
        say(phrase("warning: {sentence}", sentence=warning))


@contextmanager
def working() -> Iterator[None]:
    """Explain the wait of a first run, and turn a mistake in the input into one of usage."""
    from julei._compile.notice import on_first_compile

    notice = phrase("compiling for this processor, which happens only once")  # for any thread to give
    try:
        with on_first_compile(lambda: say(notice)):
            yield
    except InputError as mistake:
        raise typer.TyperException(mistake.message.render("command")) from mistake
    except MemoryError as error:
        text = phrase("Too little memory; use fewer rows or columns. {cause}", cause=error)
        raise typer.TyperException(text.strip()) from error
