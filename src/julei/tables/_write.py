"""Write a sheet back with each row's cluster."""

import csv
import io
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
from numpy.typing import NDArray

from julei.tables._errors import InputError, quote
from julei.tables._labels import LEFT_OUT
from julei.tables._names import unused_name
from julei.tables._sheet import Sheet
from julei.tables._spelling import NUMBER, fold

_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".parquet", ".json", ".npy", ".html", ".gz", ".zip"}

# A spreadsheet runs a cell that starts with one of these signs, unless an apostrophe comes first.
_AS_TEXT = rf"""
    CREATE OR REPLACE MACRO as_text(cell) AS CASE
        WHEN NOT regexp_matches(cell, '^\s*(?:=|[-+@].)', 's') THEN nullif(cell, '')
        WHEN regexp_full_match(cell, $re${"|".join(NUMBER.values())}$re$) THEN cell
        ELSE '''' || cell END"""


def check_destination(path: Path, source: Path) -> None:
    """Refuse a path that can't be written, or only at the cost of the input, before any long work."""
    try:
        obstacle = _find_obstacle(path, source)
    except OSError as error:
        obstacle = error.strerror
    if obstacle:
        raise InputError(f"Can't write {str(path)!r}: {obstacle}.")


def _find_obstacle(path: Path, source: Path) -> str | None:
    if path.suffix.lower() in _OTHER_FORMATS:
        return "--out writes CSV, so give it the extension .csv or .tsv"
    if path.exists() and not path.is_file():
        return "it is a folder or a device, and --out needs a file's name"
    if path.exists() and source.exists() and path.samefile(source):
        return "that would overwrite the input, so give --out another name"
    folder = Path(os.path.realpath(path)).parent
    if not folder.is_dir():
        return "its folder does not exist"
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        return "it or its folder is read-only"
    return None


def write_clusters(sheet: Sheet, labels: NDArray[np.intp], path: Path) -> list[str]:
    """Write a sheet's rows and their labels, whole or not at all, and return any warnings.

    A row whose label is `LEFT_OUT` gets an empty cell.
    """
    name = unused_name("cluster", {fold(cell) for cell in sheet.header})
    target = Path(os.path.realpath(path))
    delimiter = {".tsv": "\t", ".csv": sheet.delimiter.replace("\t", ",")}.get(
        path.suffix.lower(), sheet.delimiter
    )
    sheet.database.execute(_AS_TEXT)
    try:
        with TemporaryDirectory(dir=target.parent, prefix=".julei-") as folder:
            rows, draft = Path(folder, "rows"), Path(folder, "draft")
            _write_rows(sheet, labels, rows, delimiter)
            with draft.open("wb") as file, rows.open("rb") as body:
                file.write(_header_line(sheet, name, delimiter))
                shutil.copyfileobj(body, file)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except (OSError, duckdb.IOException) as error:
        cause = getattr(error, "strerror", None) or str(error).rpartition(": ")[2]
        raise InputError(f"Can't write {str(path)!r}: {cause}.") from error
    if name == "cluster":
        return []
    return [f"The input has a column named 'cluster', so the new one is {quote(name)}."]


def _header_line(sheet: Sheet, name: str, delimiter: str) -> bytes:
    cells = sheet.database.execute(
        "SELECT as_text(cell) FROM unnest(?) AS t(cell)", [sheet.header]
    ).fetchall()
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter).writerow([*(cell for (cell,) in cells), name])
    return (line.getvalue().removesuffix("\r\n") + "\n").encode("utf-8-sig" if sheet.needs_bom else "utf-8")


def _write_rows(sheet: Sheet, labels: NDArray[np.intp], path: Path, delimiter: str) -> None:
    """Write the rows in order. Footnotes, past the last label, get an empty one."""
    sheet.database.register("labels", {"label": labels})
    indices = range(len(sheet.header))
    # One call of the macro serves all columns: each call compiles its patterns.
    texts = f"[as_text(cell) FOR cell IN [{', '.join(f'c{index}' for index in indices)}]]"
    labelled = f"SELECT {texts} AS texts, label FROM cells POSITIONAL JOIN labels"
    cells = ", ".join(f"texts[{index + 1}]" for index in indices)
    rows = sheet.database.sql(f"SELECT {cells}, nullif(label, {LEFT_OUT}) FROM ({labelled})")
    rows.write_csv(str(path), sep=delimiter, header=False)
