"""Write a sheet back with new columns."""

import csv
import gzip
import io
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import ArrayLike, NDArray

from julei._messages import Message
from julei.tables.columns._frames import write_cell
from julei.tables.columns._labels import LEFT_OUT
from julei.tables.columns._names import unused_name
from julei.tables.columns._spelling import fold
from julei.tables.read._escape import AS_TEXT
from julei.tables.read._files import PARQUET, TABLE, draft_of
from julei.tables.read._raw_table import RawTable


def _text_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def write_sheet(sheet: RawTable, columns: Mapping[str, ArrayLike], path: Path) -> list[Message]:
    """Write a sheet's rows and some new columns, whole or not at all, and return any notes."""
    header, notes = list(sheet.header), []
    for wanted in columns:
        header.append(unused_name(wanted, {*header, *map(fold, header)}))
        if header[-1] != wanted:
            notes.append(
                Message(
                    "renamed_output",
                    "The input has a column named {wanted!r}, so the new one is {name!r}.",
                    wanted=wanted,
                    name=header[-1],
                )
            )
    rows = _join(sheet, [np.asarray(cells) for cells in columns.values()])
    with draft_of(path, TABLE) as draft:
        try:
            if path.suffix.lower() in PARQUET:
                from julei.tables.read._parquet import write_parquet

                write_parquet(rows, header, sheet.original, draft)
            else:
                _write_text(sheet, rows, header, draft, path)
        except duckdb.IOException as error:
            raise OSError(str(error).rpartition(": ")[2].partition('"')[0]) from error
    return notes


def _join(sheet: RawTable, columns: list[NDArray[Any]]) -> duckdb.DuckDBPyRelation:
    """Return the rows in order, with the new cells. Skipped rows get empty ones."""
    added, selected = {}, ["cells.*"]
    for index, cells in enumerate(columns):
        if cells.shape != (sheet.n_rows,):
            raise ValueError(f"A new column needs a cell for each of {sheet.n_rows} rows; got {cells.shape}.")
        name = f"new{index}"
        if len(sheet.skipped):
            cells = _with_gaps(cells, sheet)
        if cells.dtype.kind in "iuf":
            added[name] = np.ascontiguousarray(cells)  # DuckDB reads NaN as NULL
            selected.append(f"nullif({name}, {LEFT_OUT}) AS {name}" if cells.dtype.kind == "i" else name)
        else:
            added[name] = np.array(list(map(write_cell, cells.tolist())), object)
            selected.append(f"nullif({name}::VARCHAR, '') AS {name}")
    if not added:
        return sheet.database.sql("FROM cells")
    sheet.database.register("added", added)
    return sheet.database.sql(f"SELECT {', '.join(selected)} FROM cells POSITIONAL JOIN added")


def _with_gaps(cells: NDArray[Any], sheet: RawTable) -> NDArray[Any]:
    gap = np.array({"f": np.nan, "i": LEFT_OUT, "u": LEFT_OUT}.get(cells.dtype.kind))
    every = np.full(sheet.n_rows + len(sheet.skipped), gap, np.result_type(cells, gap))
    every[sheet.rows] = cells
    return every


def _write_text(
    sheet: RawTable, rows: duckdb.DuckDBPyRelation, header: list[str], draft: Path, path: Path
) -> None:
    delimiters = {".tsv": "\t", ".tab": "\t", ".csv": sheet.delimiter.replace("\t", ",")}
    delimiter = delimiters.get(_text_suffix(path), sheet.delimiter)
    sheet.database.execute(AS_TEXT)
    cells = [f"{name}::VARCHAR" for name in rows.columns]
    if delimiter == ";":  # a spreadsheet that splits at semicolons reads 0,5 as a number, and 0.5 as text
        for index in range(len(sheet.header), len(header)):
            if rows.types[index].id in ("float", "double") and sheet.has_decimal_commas():
                cells[index] = f"replace({cells[index]}, '.', ',')"
    # One call of the macro serves all columns: each call compiles its patterns.
    texts = rows.select(f"[as_text(cell) FOR cell IN [{', '.join(cells)}]] AS texts")
    body = draft.with_name("rows")
    texts.select(", ".join(f"texts[{index + 1}]" for index in range(len(cells)))).write_csv(
        str(body), sep=delimiter, header=False
    )
    is_zipped = path.suffix.lower() == ".gz"
    with (
        draft.open("wb") as raw,
        body.open("rb") as lines,
        # Without a name, gunzip calls the content after the file.
        gzip.GzipFile("", "wb", 4, raw, mtime=0) if is_zipped else raw as file,
    ):
        file.write(_header_line(sheet, header, delimiter))
        shutil.copyfileobj(lines, file)


def _header_line(sheet: RawTable, header: list[str], delimiter: str) -> bytes:
    cells = sheet.database.execute("SELECT as_text(cell) FROM unnest(?) AS t(cell)", [header]).fetchall()
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter).writerow(cell for (cell,) in cells)
    return (line.getvalue().removesuffix("\r\n") + "\n").encode("utf-8-sig" if sheet.needs_bom else "utf-8")
