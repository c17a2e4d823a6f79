"""Write a raw table back with new columns.

The separator is the input's, except that a .tsv name gives tabs and a .csv name turns tabs into commas. Spaces and
workbooks count as tabs. Text is UTF-8, with a byte order mark if the input had one or had letters in another character
set.
"""

import csv
import gzip
import io
import shutil
from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import ArrayLike, NDArray

from julei._messages import Message, phrase
from julei.tables.columns._frames import write_cell
from julei.tables.columns._labels import LEFT_OUT
from julei.tables.columns._names import column_names, unused_name
from julei.tables.columns._spelling import fold
from julei.tables.columns._table import Table
from julei.tables.read._escape import AS_TEXT
from julei.tables.read._files import PARQUET, TABLE, draft_of, is_workbook
from julei.tables.read._raw_table import MAX_SQL_COLUMNS, RawTable
from julei.tables.read._xlsx import (
    ISO_MOMENT,
    Cell,
    Worksheet,
    check_size,
    dated_cell,
    numbers_to_write,
    typed_cell,
    write_workbook,
)

_BATCH_CELLS = 200_000
_MAX_ADDED = 6  # columns


def check_room(raw: RawTable) -> None:
    """Refuse rows that a workbook can't hold."""
    n_rows, n_columns = raw.n_rows + len(raw.skipped), len(raw.header) + _MAX_ADDED
    check_size(n_rows, n_columns, max(map(len, raw.header)))
    check_size(n_rows, n_columns, raw.longest_cell())


def write_rows(
    raw: RawTable,
    table: Table,
    columns: Mapping[str, ArrayLike],
    path: Path,
    sheets: Iterable[Worksheet] = (),
) -> list[Message]:
    """Write a raw table's rows and some new columns, whole or not at all, and return any notes.

    A workbook takes its numbers from `table`, which was read from those rows, and has the other sheets after them.
    """
    header, notes = list(raw.header), []
    for wanted in columns:
        header.append(unused_name(wanted, {*header, *map(fold, header)}))
        if header[-1] != wanted:
            text = "The input has a column named {wanted!r}, so the new one is {name!r}."
            notes.append(Message("renamed_output", text, wanted=wanted, name=header[-1]))
    added = [np.asarray(cells) for cells in columns.values()]
    rows: _Rows = _WideRows(raw, added) if len(raw.header) > MAX_SQL_COLUMNS else _SqlRows(raw, added)
    with draft_of(path, TABLE) as draft:
        try:
            if path.suffix.lower() in PARQUET:
                from julei.tables.read._parquet import write_parquet

                write_parquet(rows.columns, header, raw.original, draft)
            elif is_workbook(path):
                first = Worksheet(phrase("Rows"), _sheet_rows(raw, table, rows, header), has_filter=True)
                write_workbook([first, *sheets], draft)
            else:
                _write_text(raw, rows, header, draft, path)
        except duckdb.IOException as error:
            raise OSError(str(error).rpartition(": ")[2].partition('"')[0]) from error
    return notes


class _SqlRows:
    """A raw table's lines, with the new cells."""

    def __init__(self, raw: RawTable, added: list[NDArray[Any]]) -> None:
        self._raw, self._rows = raw, _join(raw, added, "cells")

    def columns(self, indices: list[int]) -> list[Any]:
        """Return some columns as Arrow's arrays."""
        names = self._rows.columns
        return list(self._rows.select(*(names[index] for index in indices)).to_arrow_table().columns)

    def batches(self) -> Iterator[list[list[Any]]]:
        """Yield some lines at a time. Only the new cells may be other than text."""
        raw, names = self._raw, self._rows.columns
        selected = [name + "::VARCHAR" * (index < len(raw.header)) for index, name in enumerate(names)]
        result = raw.database.execute(self._rows.select(", ".join(selected)).sql_query())
        while batch := list(map(list, result.fetchmany(1 + _BATCH_CELLS // len(names)))):
            yield batch

    def write(self, path: Path, delimiter: str, has_commas: bool) -> None:
        """Write the lines as delimited text. `has_commas` says whether new numbers get a decimal comma."""
        texts = _as_texts(self._rows, len(self._raw.header) if has_commas else None)
        texts.write_csv(str(path), sep=delimiter, header=False)


class _WideRows:
    """The same for a `WideTable`."""

    def __init__(self, raw: RawTable, added: list[NDArray[Any]]) -> None:
        from julei.tables.read._wide import WideTable

        assert isinstance(raw, WideTable)
        self._raw, self._added = raw, _join(raw, added, None) if added else None

    def columns(self, indices: list[int]) -> list[Any]:
        own = self._raw.to_arrow() if indices[0] < len(self._raw.header) else [None] * len(self._raw.header)
        every = own + ([] if self._added is None else self._added.to_arrow_table().columns)
        return [every[index] for index in indices]

    def batches(self) -> Iterator[list[list[Any]]]:
        added = repeat(()) if self._added is None else self._added.fetchall()
        for row, new in zip(range(len(self._raw.lines)), added, strict=False):
            yield [[*self._raw.row(row), *new]]

    def write(self, path: Path, delimiter: str, has_commas: bool) -> None:
        raw, rows = self._raw, np.arange(len(self._raw.lines))
        new = (
            [()] * len(rows)
            if self._added is None
            else _as_texts(self._added, 0 if has_commas else None).fetchall()
        )
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
            for some in raw.batches(rows):
                (cells,) = (
                    raw.database.execute("SELECT coalesce(as_text(c0), '') FROM cells").fetchnumpy().values()
                )
                lines = np.reshape(cells, (-1, len(raw.header))).tolist()
                writer.writerows([*line, *more] for line, more in zip(lines, new[some], strict=True))


_Rows = _SqlRows | _WideRows


def _as_texts(rows: duckdb.DuckDBPyRelation, commas_from: int | None) -> duckdb.DuckDBPyRelation:
    """Return the cells as text that is no formula. Numbers get a decimal comma from one column on."""
    cells = [f"{name}::VARCHAR" for name in rows.columns]
    for index in range(len(cells) if commas_from is None else commas_from, len(cells)):
        if rows.types[index].id in ("float", "double"):
            cells[index] = f"replace({cells[index]}, '.', ',')"
    # One call of the macro serves all columns: each call compiles its patterns.
    texts = rows.select(f"[as_text(cell) FOR cell IN [{', '.join(cells)}]] AS texts")
    return texts.select(", ".join(f"texts[{index + 1}]" for index in range(len(cells))))


def _join(raw: RawTable, columns: list[NDArray[Any]], cells_table: str | None) -> duckdb.DuckDBPyRelation:
    """Return the new cells in order, after those of a table if one is named. Skipped rows get empty ones."""
    added, selected = {}, [f"{cells_table}.*"] if cells_table else []
    for index, cells in enumerate(columns):
        if cells.shape != (raw.n_rows,):
            raise ValueError(f"A new column needs a cell for each of {raw.n_rows} rows; got {cells.shape}.")
        name = f"new{index}"
        if len(raw.skipped):
            cells = _with_gaps(cells, raw)
        if cells.dtype.kind in "iuf":
            added[name] = np.ascontiguousarray(cells)  # DuckDB reads NaN as NULL
            selected.append(f"nullif({name}, {LEFT_OUT}) AS {name}" if cells.dtype.kind == "i" else name)
        else:
            added[name] = np.array(list(map(write_cell, cells.tolist())), object)
            selected.append(f"nullif({name}::VARCHAR, '') AS {name}")
    if not added:
        return raw.database.sql("FROM cells")
    raw.database.register("added", added)
    tables = f"{cells_table} POSITIONAL JOIN added" if cells_table else "added"
    return raw.database.sql(f"SELECT {', '.join(selected)} FROM {tables}")


def _with_gaps(cells: NDArray[Any], raw: RawTable) -> NDArray[Any]:
    gap = np.array({"f": np.nan, "i": LEFT_OUT, "u": LEFT_OUT}.get(cells.dtype.kind))
    every = np.full(raw.n_rows + len(raw.skipped), gap, np.result_type(cells, gap))
    every[raw.rows] = cells
    return every


def _sheet_rows(raw: RawTable, table: Table, rows: _Rows, header: list[str]) -> Iterator[list[Cell]]:
    yield list(header)
    found = (numbers_to_write(table._by_name.get(name)) for name in column_names(raw.header, []))
    numbers = {index: _with_gaps(values, raw) for index, values in enumerate(found) if values is not None}
    dates, start = raw.columns_like(ISO_MOMENT), 0
    for batch in rows.batches():
        for index, values in numbers.items():
            for row, number in zip(batch, values[start : start + len(batch)].tolist(), strict=True):
                row[index] = typed_cell(row[index], number)
        for index in dates:
            for row in batch:
                row[index] = dated_cell(row[index])
        start += len(batch)
        yield from batch


def _write_text(raw: RawTable, rows: _Rows, header: list[str], draft: Path, path: Path) -> None:
    delimiters = {".tsv": "\t", ".tab": "\t", ".csv": raw.delimiter.replace("\t", ",")}
    delimiter = delimiters.get(Path(path.name.lower().removesuffix(".gz")).suffix, raw.delimiter)
    raw.database.execute(AS_TEXT)
    body = draft.with_name("rows")
    # A spreadsheet that splits at semicolons reads 0,5 as a number, and 0.5 as text.
    rows.write(body, delimiter, delimiter == ";" and raw.has_decimal_commas())
    is_zipped = path.suffix.lower() == ".gz"
    with (
        draft.open("wb") as plain,
        body.open("rb") as lines,
        # Without a name, gunzip calls the content after the file.
        gzip.GzipFile("", "wb", 4, plain, mtime=0) if is_zipped else plain as file,
    ):
        file.write(_header_line(raw, header, delimiter))
        shutil.copyfileobj(lines, file)


def _header_line(raw: RawTable, header: list[str], delimiter: str) -> bytes:
    cells = raw.database.execute("SELECT as_text(cell) FROM unnest(?) AS t(cell)", [header]).fetchall()
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter).writerow(cell for (cell,) in cells)
    return (line.getvalue().removesuffix("\r\n") + "\n").encode("utf-8-sig" if raw.needs_bom else "utf-8")
