"""Read a workbook with calamine, which is fast, or with openpyxl where calamine would lose zeros or fill memory."""

import datetime
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from julei._messages import InputError
from julei.tables._errors import unreadable

MAX_EMPTY_AREA = 10**6  # cells

_PADDED = r'0(?:(?:\\?[- ]|"[- ]")*0)+'  # number formats such as 00000 and 000\-00\-0000
_DIMENSION = re.compile(rb'dimension ref="(?:\w+:)?([A-Z]{1,3})(\d+)"')


class Grid(NamedTuple):
    """One sheet. Rows and columns count from 0 at A1."""

    rows: dict[int, dict[int, Any]]  # the cells that aren't empty
    merged: list[tuple[tuple[int, int], tuple[int, int]]]  # the first and last cell of each range


class Workbook(NamedTuple):
    names: list[str]
    visible: list[str]  # the sheets of cells that aren't hidden
    read: Callable[[str], Grid]


@contextmanager
def open_workbook(path: Path) -> Iterator[Workbook]:
    try:
        with CalamineWorkbook.from_path(path) as book, path.open("rb") as file:
            visible = [
                each.name
                for each in book.sheets_metadata
                if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
            ]
            read: Callable[[str], Grid] = partial(_read_dense, book, path.suffix.lower() != ".ods")
            if path.suffix.lower() in (".xlsx", ".xlsm") and not _suits_calamine(path):
                read = _sparse_reader(file, read)
            yield Workbook(book.sheet_names, visible, read)
    except OSError as error:
        raise unreadable(path, error) from error
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        if "limit exceeded" in str(error):
            text = "A sheet of {path} spans too many cells; delete any stray cell far from the table, or save as .xlsx."
            raise InputError(text, path=path) from error
        text = "{path} is not an {suffix} workbook, or it is damaged or has a password; open it and save it again."
        raise InputError(text, path=path, suffix=path.suffix) from error


def _suits_calamine(path: Path) -> bool:
    """Return whether calamine will do: it knows no number formats, and holds every empty cell up to the last."""
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.filename.endswith("styles.xml"):
                styles = archive.read(member).decode(errors="replace")
                codes = re.findall(r'formatCode="([^"]*)"', styles)
                if any(re.fullmatch(_PADDED, code.replace("&quot;", '"')) for code in codes):
                    return False
            elif re.search(r"worksheets/[^/]+\.xml$", member.filename):
                with archive.open(member) as file:
                    corner = _DIMENSION.search(file.read(4096))
                if corner is None:
                    return False
                width = sum((letter - 64) * 26**power for power, letter in enumerate(corner[1][::-1]))
                if width * int(corner[2]) > max(member.file_size, MAX_EMPTY_AREA):
                    return False
    return True


def _read_dense(book: CalamineWorkbook, has_merges: bool, name: str) -> Grid:
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)  # calamine reads none from .ods
    top, left = sheet.start or (0, 0)
    rows = {
        number: {index: cell for index, cell in enumerate(row, left) if cell != ""}
        for number, row in enumerate(sheet.to_python(), top)
    }
    merged = sheet.merged_cell_ranges if has_merges else []
    return Grid({number: row for number, row in rows.items() if row}, merged)


def _sparse_reader(file: BinaryIO, read_dense: Callable[[str], Grid]) -> Callable[[str], Grid]:
    """openpyxl refuses, with errors of any class, some files that spreadsheets open. Those are left to calamine."""
    import openpyxl

    load = cache(lambda: openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False))

    def read(name: str) -> Grid:
        try:
            with warnings.catch_warnings(action="ignore"):  # of the features that it couldn't save
                return _read_sparse(load(), name)
        except MemoryError:
            raise
        except Exception:
            return read_dense(name)

    return read


def _read_sparse(book: Any, name: str) -> Grid:
    """openpyxl's public readers make every empty cell too, or give no merged ranges, so this uses their parser."""
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.utils.escape import unescape
    from openpyxl.worksheet._reader import WorkSheetParser

    sheet = book[name]

    @cache
    def padding(style: int) -> str | None:
        code = ReadOnlyCell(sheet, 1, 1, None, style_id=style or 0).number_format
        return re.sub(r'["\\]', "", code) if re.fullmatch(_PADDED, code) else None

    def shown(cell: dict[str, Any]) -> Any:
        value = cell["value"]
        if isinstance(value, str):
            return "" if cell["data_type"] == "e" else unescape(value)
        if isinstance(value, datetime.datetime) and value.time() == datetime.time():
            return value.date()
        if cell["data_type"] == "n" and (code := padding(cell["style_id"])) and value >= 0 and not value % 1:
            return _pad(int(value), code)
        return value

    rows = {}
    with sheet._get_source() as source:
        formats = book._date_formats, book._timedelta_formats
        parser = WorkSheetParser(source, sheet._shared_strings, True, book.epoch, *formats)
        for number, cells in parser.parse():
            shown_cells = ((cell["column"] - 1, shown(cell)) for cell in cells if cell["value"] is not None)
            if row := {index: cell for index, cell in shown_cells if cell != ""}:
                rows[number - 1] = row
    ranges = parser.merged_cells.mergeCell if parser.merged_cells else []
    return Grid(rows, [((r.min_row - 1, r.min_col - 1), (r.max_row - 1, r.max_col - 1)) for r in ranges])


def _pad(number: int, code: str) -> str:
    """Return a number with a digit for each 0 of a format. Any more digits go in front."""
    digits = str(number).zfill(count := code.count("0"))
    return digits[:-count] + code.replace("0", "{}").format(*digits[-count:])
