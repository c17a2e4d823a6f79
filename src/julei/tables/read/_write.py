"""Write a raw table back with new columns."""

import csv
import gzip
import io
import shutil
from collections.abc import Iterable, Iterator, Mapping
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
from julei.tables.read._raw_table import RawTable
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
    lengths = raw.database.execute("SELECT max(length(COLUMNS(*)::VARCHAR)) FROM cells").fetchall()[0]
    check_size(n_rows, n_columns, max(filter(None, lengths), default=0))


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
    rows = _join(raw, [np.asarray(cells) for cells in columns.values()])
    with draft_of(path, TABLE) as draft:
        try:
            if path.suffix.lower() in PARQUET:
                from julei.tables.read._parquet import write_parquet

                write_parquet(rows, header, raw.original, draft)
            elif is_workbook(path):
                first = Worksheet(phrase("Rows"), _sheet_rows(raw, table, rows, header), has_filter=True)
                write_workbook([first, *sheets], draft)
            else:
                _write_text(raw, rows, header, draft, path)
        except duckdb.IOException as error:
            raise OSError(str(error).rpartition(": ")[2].partition('"')[0]) from error
    return notes


def _join(raw: RawTable, columns: list[NDArray[Any]]) -> duckdb.DuckDBPyRelation:
    """Return the rows in order, with the new cells. Skipped rows get empty ones."""
    added, selected = {}, ["cells.*"]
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
    return raw.database.sql(f"SELECT {', '.join(selected)} FROM cells POSITIONAL JOIN added")


def _with_gaps(cells: NDArray[Any], raw: RawTable) -> NDArray[Any]:
    gap = np.array({"f": np.nan, "i": LEFT_OUT, "u": LEFT_OUT}.get(cells.dtype.kind))
    every = np.full(raw.n_rows + len(raw.skipped), gap, np.result_type(cells, gap))
    every[raw.rows] = cells
    return every


def _sheet_rows(
    raw: RawTable, table: Table, rows: duckdb.DuckDBPyRelation, header: list[str]
) -> Iterator[list[Cell]]:
    yield list(header)
    found = (numbers_to_write(table._by_name.get(name)) for name in column_names(raw.header, []))
    numbers = {index: _with_gaps(values, raw) for index, values in enumerate(found) if values is not None}
    query = "SELECT avg(regexp_full_match(nullif(COLUMNS(*)::VARCHAR, ''), ?)::INTEGER) > 0.5 FROM cells"
    dates = np.flatnonzero(raw.database.execute(query, [ISO_MOMENT]).fetchall()[0]).tolist()
    selected = [name + "::VARCHAR" * (index < len(raw.header)) for index, name in enumerate(rows.columns)]
    result, start = raw.database.execute(rows.select(", ".join(selected)).sql_query()), 0
    while batch := list(map(list, result.fetchmany(1 + _BATCH_CELLS // len(header)))):
        for index, values in numbers.items():
            for row, number in zip(batch, values[start : start + len(batch)].tolist(), strict=True):
                row[index] = typed_cell(row[index], number)
        for index in dates:
            for row in batch:
                row[index] = dated_cell(row[index])
        start += len(batch)
        yield from batch


def _write_text(
    raw: RawTable, rows: duckdb.DuckDBPyRelation, header: list[str], draft: Path, path: Path
) -> None:
    delimiters = {".tsv": "\t", ".tab": "\t", ".csv": raw.delimiter.replace("\t", ",")}
    delimiter = delimiters.get(Path(path.name.lower().removesuffix(".gz")).suffix, raw.delimiter)
    raw.database.execute(AS_TEXT)
    cells = [f"{name}::VARCHAR" for name in rows.columns]
    if delimiter == ";":  # a spreadsheet that splits at semicolons reads 0,5 as a number, and 0.5 as text
        for index in range(len(raw.header), len(header)):
            if rows.types[index].id in ("float", "double") and raw.has_decimal_commas():
                cells[index] = f"replace({cells[index]}, '.', ',')"
    # One call of the macro serves all columns: each call compiles its patterns.
    texts = rows.select(f"[as_text(cell) FOR cell IN [{', '.join(cells)}]] AS texts")
    body = draft.with_name("rows")
    texts = texts.select(", ".join(f"texts[{index + 1}]" for index in range(len(cells))))
    texts.write_csv(str(body), sep=delimiter, header=False)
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
