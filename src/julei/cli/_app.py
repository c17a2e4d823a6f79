"""The commands, and the exit status of each outcome."""

import atexit
import gc
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import typer

from julei._messages import in_language, phrase
from julei.cli._cluster import cluster
from julei.cli._evaluate import evaluate
from julei.cli._lvq import lvq
from julei.cli._output import describe_failure, drop_unwritten_output, prepare_streams, say
from julei.cli._predict import predict
from julei.cli._warmup import warmup

_MISTAKE = 2
_SIGNALLED = 128  # plus the signal's number

app = typer.Typer(add_completion=False, rich_markup_mode=None)
app.command()(cluster)
app.command()(evaluate)
app.command()(lvq)
app.command()(predict)
app.command()(warmup)


@app.callback()
def _julei() -> None:
    """Cluster a table, and say how good the clusters are."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return its exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
        # Imports make a million lasting objects, and searching those for garbage takes a sixth of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        atexit.register(drop_unwritten_output)
    prepare_streams()
    with in_language("en"):  # until --lang is read
        return _run(arguments)


def _run(arguments: Sequence[str]) -> int:
    with _stop_signals() as received:
        try:
            status = typer.main.get_command(app).main(
                list(arguments) or ["--help"], "julei", standalone_mode=False
            )
        except typer.TyperException as mistake:
            return _fail(" ".join(_describe_mistake(mistake).splitlines()))
        except OSError as error:
            return _fail(describe_failure(error))
    if status == _SIGNALLED + signal.SIGINT:  # what Typer makes of KeyboardInterrupt
        number = received[0] if received else signal.SIGINT
        return _fail(
            phrase("Stopped by {signal}.", signal=number.name if received else "Ctrl-C"), _SIGNALLED + number
        )
    return int(status or 0)


def _describe_mistake(mistake: typer.TyperException) -> str:
    if type(mistake) is typer.BadParameter and (
        option := mistake.param_hint or (mistake.param and mistake.param.get_error_hint())
    ):
        return phrase("Invalid value for {option}: {cause}", option=option, cause=mistake.message)
    return mistake.format_message()


def _fail(sentence: str, status: int = _MISTAKE) -> int:
    say(phrase("error: {sentence}", sentence=sentence))
    return status


@contextmanager
def _stop_signals() -> Iterator[list[signal.Signals]]:
    """Take a request to end as Ctrl-C, so that drafts are removed on the way out. Yield a list of those that come."""
    received: list[signal.Signals] = []

    def stop(number: int, _: object) -> None:
        received.append(signal.Signals(number))
        if not isinstance(sys.exception(), KeyboardInterrupt):  # or a second one would cut the cleaning short
            raise KeyboardInterrupt

    with ExitStack() as stack:
        for number in signal.Signals if threading.current_thread() is threading.main_thread() else ():
            if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) is signal.SIG_DFL:
                stack.callback(signal.signal, number, signal.signal(number, stop))
        yield received
