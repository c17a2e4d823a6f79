"""Read one sheet of a workbook."""

import csv
import io
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from julei._messages import InputError, Message, quote_some
from julei.tables.columns._frames import write_cell
from julei.tables.columns._names import names_like
from julei.tables.read._csv import split_cells
from julei.tables.read._raw_table import MAX_SQL_COLUMNS, RawTable
from julei.tables.read.formats._workbook import MAX_EMPTY_AREA, Grid, Workbook, open_workbook

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_MAX_SPARSITY = 100  # cells of a table for each filled one


def read_workbook(path: Path, sheet: str | int | None) -> RawTable:
    """Return the cells of a sheet, given by its name or its number from 1; by default, of the largest."""
    warnings: list[Message] = []
    with open_workbook(path) as book:
        name, grid = _largest(book, warnings) if sheet is None else _find(book, sheet)
    _fill_merged(grid)
    rows = _crop(name, grid)
    # As text, the cells meet the rules for titles, units and totals that those of a CSV file do.
    file = io.StringIO()
    writer = csv.writer(file, delimiter="\t", lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerows(map(write_cell, row) for row in rows)
    text = file.getvalue()
    stored = {i for row in rows for i, cell in enumerate(row) if isinstance(cell, float) and cell % 1}
    raw = split_cells(text.encode(), "\t", not text.isascii(), warnings)
    return replace(raw, stored_numbers=frozenset(stored))


def _find(book: Workbook, sheet: str | int) -> tuple[str, Grid]:
    names = book.names
    if isinstance(sheet, str) and len(alike := names_like(names, sheet)) == 1:
        return alike[0], book.read(alike[0])
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return (name := names[int(sheet) - 1]), book.read(name)
    text = "The workbook has no sheet {sheet!r}; give one of {names}, or its number from 1."
    raise InputError(text, sheet=str(sheet), names=quote_some(names, 10))


def _largest(book: Workbook, warnings: list[Message]) -> tuple[str, Grid]:
    """Return the sheet with the most filled cells."""
    if not book.visible:
        raise InputError("The workbook shows no sheet of cells; name a hidden one with {--sheet}.")
    sizes: dict[str, int] = {}
    for name in book.visible:
        grid = book.read(name)
        size = sum(len(columns) for _, columns in _filled(grid))
        if size > max(sizes.values(), default=-1):
            largest = name, grid
        sizes[name] = size
    if others := [name for name, size in sizes.items() if size and name != largest[0]]:
        text = "The largest sheet, {sheet!r}, was read; {--sheet} reads another[: {cells!r}]."
        warnings.append(Message("other_sheets", text, sheet=largest[0], cells=others))
    return largest


def _filled(grid: Grid) -> Iterator[tuple[int, list[int]]]:
    """Yield each row that holds more than spaces, and the columns where it does."""
    for number, row in grid.rows.items():
        if columns := [i for i, cell in row.items() if not (isinstance(cell, str) and cell.isspace())]:
            yield number, columns


def _fill_merged(grid: Grid) -> None:
    """Copy a cell that is merged downwards to each row beside it. A tall title or remark has no rows beside it."""
    numbers = sorted(number for number, _ in _filled(grid)) if grid.merged else []
    for (top, left), (bottom, _) in grid.merged:
        if left in grid.rows.get(top, {}):
            for number in numbers[bisect_right(numbers, top) : bisect_right(numbers, bottom)]:
                grid.rows[number][left] = grid.rows[top][left]


def _crop(name: str, grid: Grid) -> list[list[Any]]:
    """Return the rows of the smallest rectangle that holds all filled cells."""
    spans = {number: (min(columns), max(columns), len(columns)) for number, columns in _filled(grid)}
    if not spans:
        raise InputError("The sheet {name!r} is empty.", name=name)
    firsts, lasts, counts = zip(*spans.values(), strict=True)
    numbers, columns = range(min(spans), max(spans) + 1), range(min(firsts), max(lasts) + 1)
    area, is_wide = len(numbers) * len(columns), len(columns) > MAX_SQL_COLUMNS
    if area > _MAX_SPARSITY * sum(counts) and (area > MAX_EMPTY_AREA or is_wide):
        from openpyxl.utils import get_column_letter

        row, last = max(zip(spans, lasts, strict=True), key=lambda cell: (cell[0] + 1) * (cell[1] + 1))
        text = "The cell {cell} of the sheet {name!r} lies far from the table; delete it."
        raise InputError(text, cell=f"{get_column_letter(last + 1)}{row + 1}", name=name)
    return [[row.get(index, "") for index in columns] for row in (grid.rows.get(n, {}) for n in numbers)]
