"""Find the lines below a header that are no rows of the table: empty ones, repeated headers and remarks."""

from typing import Any

import numpy as np

from julei._messages import Message
from julei.tables._errors import NoRowsError
from julei.tables.columns._spelling import decimal_marks
from julei.tables.read._layout import filled, is_remark
from julei.tables.read._raw_table import RawTable

_MAX_REMARKS = 1000  # amid the data, and again at its end


def skip_lines(raw: RawTable, *, is_last: bool) -> RawTable:
    """Return the raw table with such lines skipped. `is_last` says whether the file ends with it."""
    rows, is_filled = raw.lone_cells()
    raw = raw.without(rows[~is_filled])
    if raw.has_header:
        raw = _skip_repeated_headers(raw)
    if not raw.n_rows:
        raise NoRowsError("The file has a header but no rows of data.")
    if len(raw.header) > 1 and 0 < np.count_nonzero(is_filled) <= _MAX_REMARKS:
        raw = _skip_headings(raw)
    if is_last:
        raw = _skip_footnotes(_trim(raw, rows[~is_filled]))
    return raw.without([], *_short_rows(raw))


def _trim(raw: RawTable, empty: Any) -> RawTable:
    """Delete the empty lines at the end of a file."""
    n_lines = raw.n_rows + len(raw.skipped)
    end = n_lines - np.count_nonzero(empty == np.arange(n_lines - len(empty), n_lines))
    return raw.cut_at(int(end))


def _skip_repeated_headers(raw: RawTable) -> RawTable:
    """Skip the headers of files that were joined end to end. In `--out`, they lack the new columns' names."""
    names = {index: cell.strip() for index, cell in enumerate(raw.header) if cell.strip()}
    if len(names) < 2 or all(map(decimal_marks, names.values())):
        return raw
    rows = raw.rows_like(names)
    text = "Skipped {count} {count:row that repeats|rows that repeat} the header."
    return raw.without(rows, Message("repeated_header", text, count=len(rows))) if len(rows) else raw


def _skip_headings(raw: RawTable) -> RawTable:
    """Skip the remarks in a first column whose values repeat. In a column of names, they may be names."""
    rows = ((row, raw.row(row)) for row in raw.headings())
    return _without_remarks(raw, {row: cells[0].strip() for row, cells in rows if is_remark(cells)})


def _skip_footnotes(raw: RawTable) -> RawTable:
    remarks: dict[int, str] = {}
    for row in raw.rows[:0:-1][:_MAX_REMARKS].tolist():
        if not is_remark(cells := raw.row(row)):
            break
        index, text = next((index, cell) for index, cell in enumerate(cells) if filled([cell or ""]))
        if raw.count(index, text) > 1:  # a label that others have is a category
            break
        remarks[row] = text.strip()
    return _without_remarks(raw, dict(reversed(remarks.items())))


def _without_remarks(raw: RawTable, remarks: dict[int, str]) -> RawTable:
    if not 0 < len(remarks) < raw.n_rows:
        return raw
    text = "{count} {count:row holds|rows hold} only a remark, so {count:it is|they are} not clustered[: {cells!r}]."
    warning = Message("remarks", text, count=len(remarks), cells=list(remarks.values()))
    return raw.without(list(remarks), warning)


def _short_rows(raw: RawTable) -> list[Message]:
    last_named = max(index for index, name in enumerate(raw.header) if name.strip())
    rows = np.setdiff1d(raw.rows_lacking(last_named), raw.skipped)
    text = (
        "{count} {count:row has|rows have} fewer cells than the header, first data row {row}; "
        "{count:its|their} last cells count as missing."
    )
    return [Message("short_rows", text, count=len(rows), row=int(rows[0]) + 1)] if len(rows) else []
