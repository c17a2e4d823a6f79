"""Workbooks as people format them."""

import datetime
import tracemalloc
import zipfile

import openpyxl
import pytest

from julei import read_table
from julei._messages import InputError
from julei.tables.read._source import open_table
from julei.tables.read.formats import _workbook

ROWS = [["zip", "x"], *([2100 + 1000 * row, row + 0.5] for row in range(60))]


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    return book


@pytest.fixture
def saved(book, tmp_path):
    """Return a function that saves the workbook and returns its path."""
    return lambda: book.save(tmp_path / "book.xlsx") or tmp_path / "book.xlsx"


@pytest.fixture(params=["calamine", "openpyxl"])
def either_reader(request, monkeypatch):
    monkeypatch.setattr(_workbook, "_suits_calamine", lambda path: request.param == "calamine")


def written(path):
    with open_table(path) as source:
        source.write(path.with_suffix(".csv"), {})
    return path.with_suffix(".csv").read_text("utf-8-sig").splitlines()


@pytest.mark.parametrize(
    ("code", "value", "shown"),
    [
        ("00000", 2100, "02100"),
        ("000", 7, "007"),
        ("000", 12345, "12345"),
        (r"00000\-0000", 21001234, "02100-1234"),
        ('000"-"00"-"0000', 1234567, "001-23-4567"),
        ("00000", 2.5, "2.5"),  # no digit is lost to a format
        ("0.00", 2.125, "2.125"),
    ],
)
def test_leading_zeros_are_written_as_shown(book, saved, code, value, shown):
    book.active["A3"], book.active["A3"].number_format = value, code
    assert written(saved())[1:4] == ["2100,0.5", f"{shown},1.5", "4100,2.5"]


@pytest.mark.usefixtures("either_reader")
@pytest.mark.parametrize(("top", "left"), [(0, 0), (3, 2)])
def test_a_merged_category_is_filled_down(book, saved, top, left):
    sheet = book.active
    sheet.move_range("A1:B61", top, left)
    sheet.cell(top + 1, left + 3, "region")
    for first, last, name in [(2, 31, "north"), (32, 60, "south")]:
        sheet.cell(top + first, left + 3, name)
        sheet.merge_cells(None, top + first, left + 3, top + last, left + 3)
    assert read_table(saved())["region"].tolist() == ["north"] * 30 + ["south"] * 29 + [None]


@pytest.mark.usefixtures("either_reader")
def test_a_tall_title_is_not_repeated(book, saved):
    sheet = book.active
    sheet.move_range("A1:B61", 3)
    sheet["C4"], sheet["A1"] = "note", "Sales by town"
    sheet.merge_cells("A1:C3")
    table = read_table(saved())
    assert (len(table), table.columns[0]) == (60, "zip")
    assert "1 row" in table.warnings[0]


@pytest.mark.parametrize("corner", ["Z500", "XFD1048576"])
def test_a_sheet_with_a_far_corner_is_not_the_largest(book, saved, corner):
    notes = book.create_sheet("Notes", 0)
    notes["A1"], notes[corner] = "Notes", "end"
    assert read_table(saved()).shape == (60, 2)


@pytest.mark.parametrize("cell", ["Z1048576", "XFD10000", "XFD1", "F90"])
def test_a_stray_space_changes_nothing(book, saved, cell):
    expected = written(saved())
    book.active[cell] = " "
    tracemalloc.start()
    try:
        assert written(saved()) == expected
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("cell", ["Z1048576", "XFD10000", "XFD1", "A1000000"])
def test_a_far_stray_cell_is_named(book, saved, cell):
    book.active[cell] = "x"
    with pytest.raises(InputError, match=f"The cell {cell} of the sheet 'Sheet' lies far"):
        read_table(saved())


def test_both_readers_give_the_same_cells(book, saved, monkeypatch):
    day, sheet = datetime.datetime(2020, 1, 2), book.active
    cells = [day, day.replace(hour=5), datetime.time(1, 2), datetime.timedelta(hours=30), True, 1e20, 2**53]
    for row, cell in enumerate([*cells, 0, -0.1, "a_x000D_b", " é ", "#DIV/0!", "=1+1", "007"], start=2):
        sheet.cell(row, 2, cell)
    path = saved()
    assert _workbook._suits_calamine(path)
    fast = written(path)
    monkeypatch.setattr(_workbook, "_suits_calamine", lambda path: False)
    assert written(path) == fast


@pytest.mark.usefixtures("either_reader")
def test_styles_that_openpyxl_refuses(saved, tmp_path):
    with zipfile.ZipFile(saved()) as old, zipfile.ZipFile(tmp_path / "odd.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"gray125", b"plaid"))
    assert read_table(tmp_path / "odd.xlsx").shape == (60, 2)
