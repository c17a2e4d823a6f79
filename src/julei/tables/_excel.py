"""Read one sheet of a workbook."""

import csv
import io
from dataclasses import replace
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from julei._messages import Message, quote, quote_some
from julei.tables._csv import split_cells
from julei.tables._errors import InputError, too_wide, unreadable
from julei.tables._frames import write_cell
from julei.tables._names import names_like
from julei.tables._sheet import MAX_COLUMNS, Sheet

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_workbook(path: Path, sheet: str | int | None) -> Sheet:
    """Return the cells of a sheet, given by its name or its number from 1; by default, of the largest."""
    warnings: list[Message] = []
    try:
        with CalamineWorkbook.from_path(path) as book:
            page = _largest(book, warnings) if sheet is None else book.get_sheet_by_name(_find(book, sheet))
            if page.width > MAX_COLUMNS:
                raise too_wide(MAX_COLUMNS)
            rows: list[list[Any]] = page.to_python()
    except OSError as error:
        raise unreadable(path, error) from error
    except CalamineError as error:
        raise InputError(
            f"{str(path)!r} is not an {path.suffix} workbook, or it is damaged or has a password; "
            "open it in a spreadsheet and save it again."
        ) from error
    if not rows:
        raise InputError(f"The sheet {quote(page.name)} is empty.")
    # As text, the cells meet the rules for titles, units and totals that those of a CSV file do.
    file = io.StringIO()
    writer = csv.writer(file, delimiter="\t", lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerows(map(write_cell, row) for row in rows)
    text = file.getvalue()
    stored = {i for row in rows for i, cell in enumerate(row) if isinstance(cell, float) and cell % 1}
    return replace(
        split_cells(text.encode(), "\t", not text.isascii(), warnings), stored_numbers=frozenset(stored)
    )


def _find(book: CalamineWorkbook, sheet: str | int) -> str:
    names = book.sheet_names
    if isinstance(sheet, str) and len(alike := names_like(names, sheet)) == 1:
        return alike[0]
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(
        f"The workbook has no sheet {quote(str(sheet))}; give one of {quote_some(names, 10)}, or its number from 1."
    )


def _largest(book: CalamineWorkbook, warnings: list[Message]) -> CalamineSheet:
    pages = [
        book.get_sheet_by_name(each.name)
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    if not pages:
        raise InputError("The workbook shows no sheet of cells; name a hidden one with --sheet.")
    largest = max(pages, key=lambda page: page.height * page.width)
    if others := [page.name for page in pages if page is not largest and page.height]:
        warnings.append(
            Message(
                "other_sheets",
                "The largest sheet, {sheet!r}, was read; {--sheet} reads another[: {cells!r}].",
                sheet=largest.name,
                cells=others,
            )
        )
    return largest
