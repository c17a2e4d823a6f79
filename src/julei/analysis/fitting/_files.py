"""The files that an analysis reads and writes."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

from julei._messages import InputError, option
from julei.analysis.fitting._stages import is_long, stage
from julei.tables import Table, as_table
from julei.tables.read._files import MODEL, REPORT, TABLE, check_writable, draft_of
from julei.tables.read._folders import check_outputs, find_parts, has_parts
from julei.tables.read._source import Source, open_table
from julei.tables.read._transpose import transposed

_FORMATS = {"out": TABLE, "report": REPORT, "save": MODEL}


@dataclass(frozen=True)
class Input:
    """A file, and how to read it."""

    path: Path
    sheet: str | int | None = None
    encoding: str | None = None
    transpose: bool = False

    @contextmanager
    def open(self, as_text: Iterable[str], verbose: bool) -> Iterator[Source]:
        with ExitStack() as stack:
            with stage("Reading", verbose and is_long(self.path)):
                source = stack.enter_context(
                    open_table(
                        self.path,
                        sheet=self.sheet,
                        encoding=self.encoding,
                        as_text=as_text,
                        transpose=self.transpose,
                    )
                )
            yield source

    def check_outputs(self, **paths: Path | None) -> None:
        """Refuse, before any long work, what couldn't be written. The keywords are the options' names."""
        given = {name: path for name, path in paths.items() if path is not None}
        for name, path in given.items():
            check_writable(path, _FORMATS[name], self.path)
        for first, second in combinations(given, 2):
            if os.path.realpath(given[first]) == os.path.realpath(given[second]):
                text = "{first} and {second} name the same file; give each its own."
                raise InputError(text, first=option(first), second=option(second))

    def check_parts(self, scheduler: str | None, out: Path | None, **paths: Path | None) -> None:
        """Check the outputs of a command that, with a scheduler, reads many files and writes to the folder `out`."""
        if scheduler is not None and self.transpose:
            raise InputError("{--transpose} needs the whole table in memory, so leave out {--scheduler}.")
        if scheduler is not None:
            check_outputs(self.path, out, [path for path in paths.values() if path is not None])
            self.check_outputs(**paths)
        elif has_parts(self.path):
            find_parts(self.path)  # which refuses one without files
            text = (
                "{path} is a folder or a pattern; to cluster its files as one table, add {--scheduler:local}, or a Dask"
                " scheduler's address."
            )
            raise InputError(text, path=self.path)
        else:
            self.check_outputs(out=out, **paths)


def table_of(data: Any, as_text: Iterable[str], verbose: bool = False, transpose: bool = False) -> Table:
    """Return the table of a path, an `Input`, or anything in memory."""
    if isinstance(data, str | os.PathLike):
        data = Input(Path(data), transpose=transpose)
    if not isinstance(data, Input):
        return as_table(transposed(data) if transpose else data, as_text=as_text)
    with data.open(as_text, verbose) as source:
        return source.table


def write_page(page: str, path: Path) -> None:
    with draft_of(path, REPORT) as draft:
        draft.write_text(page, encoding="utf-8")
