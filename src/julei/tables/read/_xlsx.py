"""Write a workbook. Each cell is written as the type that it has, so that text never becomes a formula or a link."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len

from julei._messages import InputError
from julei.tables.columns._columns import Certainty, Column, NumberColumn

MAX_ROWS = 1_048_576  # Excel's limits
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767  # of UTF-16

_MEASURED_ROWS = 200  # for the columns' widths
_MAX_WIDTH = 60
_BARE_NUMBER = re.compile(r"\s*-?(?!0\d)[\d.,' \u00a0\u202f]+(?:e[-+]?\d+)?\s*", re.IGNORECASE)
_LONG_INTEGER = re.compile(r"\s*-?\d{16,}\s*")  # whose last digits a spreadsheet would lose

# A date, a time or both, as the readers spell those of a typed file. Excel has no time zones, and counts milliseconds.
_CLOCK = r"\d\d:\d\d:\d\d(?:\.\d{1,3}0*)?"
ISO_MOMENT = rf"[12]\d{{3}}-[01]\d-[0-3]\d(?:[ T]{_CLOCK})?|{_CLOCK}"
_DAY_ZERO = datetime(1899, 12, 30)
_FIRST_DAY = datetime(1900, 3, 1)  # before which spreadsheets count days differently


class Formatted(NamedTuple):
    """A number, with the code by which a spreadsheet shows it."""

    value: float
    code: str


Cell = str | float | Formatted | None


class Worksheet(NamedTuple):
    name: str
    rows: Iterable[Sequence[Cell]]  # the first is the header
    n_frozen: int = 0  # columns that stay in view
    has_filter: bool = False


def check_size(n_rows: int, n_columns: int, max_length: int) -> None:
    """Refuse a table that a sheet can't hold whole, given its rows below the header and its longest cell."""
    if n_rows >= MAX_ROWS:
        text = "A workbook holds {limit} rows, and these are {n}; write CSV or Parquet."
        raise InputError(text, limit=MAX_ROWS - 1, n=n_rows)
    if n_columns > MAX_COLUMNS:
        text = "A workbook holds {limit} columns, and these are {n}; write CSV or Parquet."
        raise InputError(text, limit=MAX_COLUMNS, n=n_columns)
    if max_length > MAX_CHARACTERS:
        text = "An Excel cell holds {limit} characters, and one has {n}; write CSV or Parquet."
        raise InputError(text, limit=MAX_CHARACTERS, n=max_length)


def numbers_to_write(column: Column | None) -> NDArray[np.float64] | None:
    """Return a column's numbers, with NaN for those whose decimal mark isn't known; or None if it is text."""
    if not isinstance(column, NumberColumn):
        return None
    if column.ambiguous is None or column.certainty != Certainty.UNDECIDED:
        return column.values
    return np.where(column.ambiguous, np.nan, column.values)


def typed_cell(text: str | None, number: float) -> Cell:
    """Return a cell as its number, unless that would lose something, such as a unit or a leading zero."""
    if text and math.isfinite(number) and _BARE_NUMBER.fullmatch(text) and not _LONG_INTEGER.fullmatch(text):
        return number
    return text


def dated_cell(text: str | None) -> Cell:
    """Return a cell as a spreadsheet's date or time, shown as it was written, if it is one in ISO 8601."""
    if not text or not re.fullmatch(ISO_MOMENT, text):
        return text
    has_day = "-" in text
    try:
        moment = datetime.fromisoformat(text if has_day else f"{_DAY_ZERO.date()} {text}")
    except ValueError:
        return text
    if has_day and moment < _FIRST_DAY:
        return text
    code = "yyyy-mm-dd " * has_day + "hh:mm:ss" * (":" in text) + ".000" * bool(moment.microsecond)
    return Formatted((moment - _DAY_ZERO) / timedelta(days=1), code.strip())


def write_workbook(sheets: Iterable[Worksheet], path: Path) -> None:
    """Write the sheets a row at a time. The path's folder also takes the working files."""
    import xlsxwriter

    book = xlsxwriter.Workbook(
        str(path), {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    )
    try:
        with book:
            for sheet in sheets:
                _write_sheet(book, sheet)
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from error


def _write_sheet(book: Any, sheet: Worksheet) -> None:
    page, widths, formats = book.add_worksheet(sheet.name), dict[int, int](), dict[str, Any]()
    style, row = book.add_format({"bold": True, "bottom": 1}), 0
    for row, cells in enumerate(sheet.rows):
        for column, cell in _filled(cells):
            if isinstance(cell, str):
                if page.write_string(row, column, cell, None if row else style):
                    check_size(row, column + 1, len(cell.encode("utf-16-le")) // 2)
            elif isinstance(cell, Formatted):
                formats[cell.code] = formats.get(cell.code) or book.add_format({"num_format": cell.code})
                page.write_number(row, column, cell.value, formats[cell.code])
            else:
                page.write_number(row, column, cell)
            if row < _MEASURED_ROWS:
                widths[column] = max(widths.get(column, 9), _width(cell))
    for column, width in widths.items():
        page.set_column(column, column, min(width, _MAX_WIDTH) + 2 + 2 * sheet.has_filter)
    page.freeze_panes(1, sheet.n_frozen)
    page.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    if sheet.has_filter:
        page.autofilter(0, 0, row, max(widths))


def _width(cell: str | float | Formatted) -> int:
    """Return the room that a cell needs. A formatted number that lacks it is shown as ###."""
    if isinstance(cell, Formatted):
        return max(len(cell.code), len(f"{cell.value:,.2f}"))
    return cell_len(cell[:_MAX_WIDTH]) if isinstance(cell, str) else 0


def _filled(cells: Sequence[Cell]) -> Iterator[tuple[int, str | float | Formatted]]:
    for column, cell in enumerate(cells):
        number = cell.value if isinstance(cell, Formatted) else cell
        if isinstance(number, float) and math.isinf(number):
            yield column, str(number)
        elif cell is not None and cell != "" and number == number:
            yield column, cell
