"""Turn a table's columns into rows. Its header becomes the column `name`, and its first column the header."""

import csv
import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from julei._messages import Message
from julei.tables._errors import check_width
from julei.tables.columns._frames import cell_list, split_any, write_cell
from julei.tables.columns._names import column_names, numbered_names
from julei.tables.columns._spelling import decimal_marks, fold, is_missing
from julei.tables.columns._table import Table
from julei.tables.read._csv import split_cells
from julei.tables.read._raw_table import RawTable

NAME = "name"

_ABOUT_SKIPPED = ("header_rows", "remarks", "repeated_header")


def _are_names(cells: Sequence[str]) -> bool:
    """Return whether cells are mostly words, or are integers that all differ, as years and ids do."""
    present = [cell.strip() for cell in cells if not is_missing(fold(cell))]
    if 2 * sum(not decimal_marks(cell) for cell in present) > len(present):
        return True
    return len(set(present)) == len(cells) and all(cell.isdecimal() for cell in present)


def transposed_cells(raw: RawTable) -> RawTable:
    """Return a file's cells transposed, and close the raw table. A row of words, such as classes, is a column too."""
    check_width(raw.n_rows, has_row_names=False)
    warnings = [each for each in raw.warnings if each.code not in _ABOUT_SKIPPED]
    raw = replace(raw, n_rows=raw.n_rows + len(raw.skipped), skipped=raw.skipped[:0])
    file = io.TextIOWrapper(text := io.BytesIO(), "utf-8", newline="", write_through=True)
    writer = csv.writer(file, delimiter=raw.delimiter, lineterminator="\n")
    with raw.database:
        first, names = raw.column(0), column_names(raw.header, warnings)
        has_names = _are_names(first) and (raw.has_header or not all(map(decimal_marks, first)))
        if has_names and all(map(decimal_marks, first)):
            wording = "The numbers in the first column are taken as names, and not as a row of data."
            warnings.append(Message("numbers_as_names", wording))
        writer.writerow([NAME] * raw.has_header + (first if has_names else numbered_names(len(first))))
        for index in range(has_names, len(names)):
            writer.writerow([names[index]] * raw.has_header + raw.column(index))
    turned = split_cells(text.getvalue(), raw.delimiter, raw.needs_bom, warnings, starts_with_header=True)
    stored = range(len(turned.header) if raw.stored_numbers else 0)
    return replace(turned, has_header=has_names, stored_numbers=frozenset(stored))


def transposed(data: Any) -> Any:
    """Return a table in memory transposed. Its index, or else its first column of words, names the new columns."""
    header, columns = split_any(data.to_dict() if isinstance(data, Table) else data)
    check_width(len(columns[0]), has_row_names=False)
    has_header = header != list(range(len(header))) and getattr(data, "_has_names", True)
    cells = [np.asarray(each.to_numpy() if hasattr(each, "to_numpy") else each) for each in columns]
    names = list(map(write_cell, data.index)) if hasattr(data, "iloc") else []
    if not names or data.index.equals(type(data)(index=range(len(data))).index):
        names = []
        for index, column in enumerate(cells):
            may_name = column.dtype.kind in "OUST" or (has_header and not index and column.dtype.kind in "iu")
            texts = list(map(write_cell, cell_list(columns[index]))) if may_name else []
            if texts and len(cells) > 1 and _are_names(texts) and (has_header or not texts[0].isdecimal()):
                names = texts
                del cells[index], header[index]
                break
    matrix = np.array(cells, None if all(each.dtype.kind in "iuf" for each in cells) else object)
    if not (names or has_header):
        return matrix
    first = {NAME: np.array(column_names(list(map(str, header)), []), object)} if has_header else {}
    names = column_names([*first, *(names or numbered_names(matrix.shape[1]))], [])
    return dict(zip(names, [*first.values(), *matrix.T], strict=True))
