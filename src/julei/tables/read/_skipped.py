"""Find the lines below a header that are no rows of the table: empty ones, repeated headers and remarks."""

from dataclasses import replace
from typing import Any

import numpy as np

from julei._messages import Message
from julei.tables._errors import NoRowsError
from julei.tables.columns._spelling import decimal_marks
from julei.tables.read._layout import filled, is_remark
from julei.tables.read._raw_table import RawTable

_MAX_REMARKS = 1000  # amid the data, and again at its end
_IS_FILLED = r"regexp_matches(concat({}), '[^\s\p{{Z}}\x00\x1a]')"


def skip_lines(sheet: RawTable, *, is_last: bool) -> RawTable:
    """Return the sheet with such lines skipped. `is_last` says whether the file ends with it."""
    names = [f"c{index}" for index in range(len(sheet.header))]
    others = _IS_FILLED.format(", ".join(names[1:] or ["''"]))
    query = f"SELECT rowid, {_IS_FILLED.format('c0')} AS is_filled FROM cells WHERE NOT {others}"
    rows, is_filled = sheet.database.execute(query).fetchnumpy().values()
    sheet = sheet.without(rows[~is_filled])
    if sheet.has_header:
        sheet = _skip_repeated_headers(sheet)
    if not sheet.n_rows:
        raise NoRowsError("The file has a header but no rows of data.")
    if len(names) > 1 and 0 < np.count_nonzero(is_filled) <= _MAX_REMARKS:
        sheet = _skip_headings(sheet, others)
    if is_last:
        sheet = _skip_footnotes(_trim(sheet, rows[~is_filled]))
    return sheet.without([], *_short_rows(sheet))


def _rows_where(sheet: RawTable, condition: str, *cells: str) -> Any:
    return sheet.database.execute(f"SELECT rowid FROM cells WHERE {condition}", cells).fetchnumpy()["rowid"]


def _trim(sheet: RawTable, empty: Any) -> RawTable:
    """The table ends with its last line that isn't empty."""
    n_lines = sheet.n_rows + len(sheet.skipped)
    end = n_lines - np.count_nonzero(empty == np.arange(n_lines - len(empty), n_lines))
    sheet.database.execute(f"DELETE FROM cells WHERE rowid >= {end}")
    return replace(sheet, skipped=sheet.skipped[sheet.skipped < end])


def _skip_repeated_headers(sheet: RawTable) -> RawTable:
    """Files that were joined end to end have a header for each. In `--out`, it lacks the names of the new columns."""
    names = {index: cell.strip() for index, cell in enumerate(sheet.header) if cell.strip()}
    if len(names) < 2 or all(map(decimal_marks, names.values())):
        return sheet
    cells = [f"trim(coalesce(c{index}, ''), ' ' || chr(65279))" for index in names]
    same = " AND ".join(
        f"{cell} = ?" if place < 2 else f"{cell} IN (?, '')" for place, cell in enumerate(cells)
    )
    first = min(names)  # a quick test of one column comes first
    rows = _rows_where(sheet, f"contains(c{first}, ?) AND {same}", names[first], *names.values())
    text = "Skipped {count} row(s) that repeat the header."
    return sheet.without(rows, Message("repeated_header", text, count=len(rows))) if len(rows) else sheet


def _skip_headings(sheet: RawTable, has_others: str) -> RawTable:
    """Skip the remarks in a first column whose values repeat. In a column of names, they may be names."""
    query = f"SELECT 2 * count(DISTINCT c0) <= count(*) FROM cells WHERE {has_others}"
    if not sheet.database.execute(query).fetchall()[0][0]:
        return sheet
    query = f"""
        SELECT rowid, * FROM cells ANTI JOIN (SELECT c0 FROM cells WHERE {has_others}) USING (c0)
        WHERE {_IS_FILLED.format("c0")} ORDER BY rowid"""
    remarks = {
        row: cells[0].strip() for row, *cells in sheet.database.execute(query).fetchall() if is_remark(cells)
    }
    return _without_remarks(sheet, remarks)


def _skip_footnotes(sheet: RawTable) -> RawTable:
    remarks: dict[int, str] = {}
    for row in sheet.rows[:0:-1][:_MAX_REMARKS].tolist():
        if not is_remark(cells := sheet.row(row)):
            break
        index, text = next((index, cell) for index, cell in enumerate(cells) if filled([cell or ""]))
        if sheet.count(index, text) > 1:  # a label that others have is a category
            break
        remarks[row] = text.strip()
    return _without_remarks(sheet, dict(reversed(remarks.items())))


def _without_remarks(sheet: RawTable, remarks: dict[int, str]) -> RawTable:
    if not 0 < len(remarks) < sheet.n_rows:
        return sheet
    text = "{count} row(s) hold only a remark, so they are not clustered[: {cells!r}]."
    return sheet.without(
        list(remarks), Message("remarks", text, count=len(remarks), cells=list(remarks.values()))
    )


def _short_rows(sheet: RawTable) -> list[Message]:
    last_named = max(index for index, name in enumerate(sheet.header) if name.strip())
    rows = np.setdiff1d(_rows_where(sheet, f"c{last_named} IS NULL"), sheet.skipped)
    text = "{count} row(s) have fewer cells than the header, first data row {row}; their last cells count as missing."
    return [Message("short_rows", text, count=len(rows), row=int(rows[0]) + 1)] if len(rows) else []
