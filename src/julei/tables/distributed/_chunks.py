"""A chunk of a table is as much of one file as a worker reads at a time."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from julei._messages import InputError, Message
from julei.tables._errors import too_wide, types_differ
from julei.tables.columns._columns import Certainty, Column, NumberColumn
from julei.tables.columns._names import column_names
from julei.tables.read._byte_ranges import ByteRange, cut_text
from julei.tables.read._csv import read_csv
from julei.tables.read._failures import system_failures
from julei.tables.read._files import ARFF, JSON, PARQUET, STATISTICAL, text_suffix
from julei.tables.read._parse import parse_raw_table, parse_rows
from julei.tables.read._raw_table import MAX_SQL_COLUMNS, RawTable
from julei.tables.read._source import Source
from julei.tables.read._typed import parse_typed, read_parquet
from julei.tables.read.formats._excel import SUFFIXES

CHUNK_BYTES = 2**24  # of text. A chunk of Parquet has a quarter as many cells.


@dataclass(frozen=True)
class TableChunk:
    """Where a chunk's rows are, and how to read them as the other chunks are read."""

    name: str  # of the file, as the user gave it
    path: Path  # absolute, since a worker has a folder of its own
    encoding: str | None
    decimal: str | None  # the mark that the user gave
    keys: Mapping[str, str | None]  # more columns, of one value each
    rows: range | None = None  # of Parquet, or else
    byte_range: ByteRange | None = None  # of text

    # The scan of all chunks fills in the other fields.
    n_rows: int = 0
    skipped: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))  # as in a `RawTable`
    rows_above: int = 0  # in its file, skipped or not
    marks: Mapping[str, str] = field(default_factory=dict)  # decimal, where cells here don't show it
    types: Mapping[str, str] = field(default_factory=dict)  # the table's columns, in order
    fields: Mapping[str, Any] = field(default_factory=dict)  # in Arrow, if all are Parquet and agree

    @property
    def is_typed(self) -> bool:
        return self.path.suffix.lower() in PARQUET

    def cut(self, size: int) -> list["TableChunk"]:
        """Return the chunks of a whole file."""
        if self.path.suffix.lower() in (*SUFFIXES, *STATISTICAL, ".npy") or text_suffix(self.path) in (
            *JSON,
            ARFF,
        ):
            raise InputError(
                "{--scheduler} reads Parquet and CSV, and {name!r} is neither.", name=Path(self.name)
            )
        try:
            if not self.path.stat().st_size:
                return []
            if not self.is_typed:
                return [replace(self, byte_range=byte_range) for byte_range in cut_text(self.path, size)]
        except OSError as error:
            text = "A worker can't read {path} ({strerror}); each needs the files under the same path."
            raise InputError(text, path=self.path, strerror=error.strerror) from error
        from julei.tables.read._parquet import read_footer

        file = read_footer(self.path)
        n_rows, step = len(file.rows), max(size // 4 // max(len(file.header), 1), 1)
        return [
            replace(self, rows=range(start, start + step) if n_rows > step else None, rows_above=start)
            for start in range(0, n_rows, step)
        ]

    @contextmanager
    def open(self, as_text: Collection[str]) -> Iterator[Source]:
        """Read the chunk as a file is read. A mistake that is found within the block is said to be in this file."""
        try:
            with system_failures(), (raw := self._read()).database:
                raw = self._conform(_with_keys(raw, self.keys))
                if self.is_typed:
                    table = parse_typed(raw, as_text)
                elif self.n_rows or (self.byte_range and not self.byte_range.is_last):
                    table = parse_rows(raw, as_text)
                else:
                    table, raw = parse_raw_table(raw, as_text)
                table = table._with(list(map(self._with_mark, table._columns)), table._warnings)
                yield Source(self.path, table, lambda: raw)
        except InputError as mistake:
            mistake.message = self.located(mistake.message)
            raise

    def _read(self) -> RawTable:
        if self.is_typed:
            return read_parquet(self.path, self.rows)
        raw = read_csv(self.path, encoding=self.encoding, byte_range=self.byte_range)
        if len(raw.header) > MAX_SQL_COLUMNS:
            raise too_wide(MAX_SQL_COLUMNS)
        return raw

    def _with_mark(self, column: Column) -> Column:
        if not isinstance(column, NumberColumn) or column.name not in self.marks:
            return column
        shown = column.format.decimal if column.certainty == Certainty.SHOWN else self.marks[column.name]
        return column.with_decimal(self.decimal or shown)

    def located(self, message: Message) -> Message:
        """Return a message about the chunk as one about its file."""
        lines_above = self.byte_range.lines_skipped if self.byte_range else 0
        message = message.renumbered(lambda row: row + self.rows_above, lines_above)
        return message if "path" in message.facts else message.with_facts(files=[self.name])

    def _conform(self, raw: RawTable) -> RawTable:
        """Return the raw table with the table's order and types of columns."""
        if not self.types:
            return raw
        indices = {name: index for index, name in enumerate(column_names(raw.header, []))}
        n_lines = raw.n_rows + len(raw.skipped)
        if n_lines != self.n_rows + len(self.skipped) or not indices.keys() >= self.types.keys():
            raise InputError("The file has changed since it was first read.")
        cells, database = raw.database.table("cells"), raw.database
        if list(zip(indices, map(str, cells.types), strict=True)) != list(self.types.items()):
            columns = [
                duckdb.ColumnExpression(f"c{indices[name]}").cast(database.sqltype(kind)).alias(f"c{index}")
                for index, (name, kind) in enumerate(self.types.items())
            ]
            try:
                cells.select(*columns).create("conformed")
            except duckdb.Error as error:
                raise types_differ(error) from error
            database.execute("DROP TABLE cells; ALTER TABLE conformed RENAME TO cells")
        original = raw.original and replace(raw.original, fields=self.fields)
        header = list(self.types)
        return replace(raw, header=header, n_rows=self.n_rows, skipped=self.skipped, original=original)


def _with_keys(raw: RawTable, keys: Mapping[str, str | None]) -> RawTable:
    header = list(raw.header)
    for name, value in keys.items():
        if name not in header:
            raw.database.execute(f"ALTER TABLE cells ADD COLUMN c{len(header)} VARCHAR")
            raw.database.execute(f"UPDATE cells SET c{len(header)} = ?", [value])
            header.append(name)
    return replace(raw, header=header)
