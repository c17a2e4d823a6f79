"""The commands, and the exit status of each outcome."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence

import typer

from julei.cli._cluster import cluster
from julei.cli._evaluate import evaluate
from julei.cli._lvq import lvq
from julei.cli._output import say
from julei.cli._predict import predict
from julei.cli._warmup import warmup

_MISTAKE = 2
_INTERRUPTED = 130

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
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack the letters of a column's name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = typer.main.get_command(app).main(
            list(arguments) or ["--help"], "julei", standalone_mode=False
        )
    except typer.TyperException as mistake:
        say(f"error: {' '.join(mistake.format_message().splitlines())}")
        return _MISTAKE
    except RuntimeError as error:
        if str(error) != "Query interrupted":  # what DuckDB makes of Ctrl-C
            raise
        return _INTERRUPTED
    return int(status or 0)
