"""One table in each format of file and each kind of frame."""

import datetime
import gzip

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from julei import read_table
from julei._messages import InputError
from julei.tables import as_table
from julei.tables.read._source import open_table

CELLS = {"size": [1.234, None, -3.567], "mass": [1200, 950, 14000], "colour": ["red", None, "Red "]}
FRAME = pd.DataFrame(CELLS)
EXPECTED = FRAME.assign(colour=["red", None, "red"], mass=[1200.0, 950, 14000])


def assert_expected(table):
    pd.testing.assert_frame_equal(table.to_pandas(), EXPECTED)


@pytest.fixture
def workbook(tmp_path):
    """Return a function from each sheet's rows to the path of a workbook."""

    def workbook(**sheets):
        book = openpyxl.Workbook(write_only=True)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.csv.gz", lambda path: FRAME.to_csv(path, index=False)),
        ("t.TSV", lambda path: FRAME.to_csv(path, index=False, sep="\t", encoding="utf-32")),
        ("t.xlsx", lambda path: FRAME.to_excel(path, index=False, startrow=2, startcol=1)),
        ("t[1].parquet", FRAME.to_parquet),
    ],
)
def test_every_format_gives_the_same_table(tmp_path, name, write):
    write(tmp_path / name)
    assert_expected(read_table(tmp_path / name))


@pytest.mark.parametrize(
    "data",
    [
        CELLS,
        FRAME,
        FRAME.convert_dtypes(),
        FRAME.astype({"colour": "category"}),
        FRAME.astype(object),
        FRAME.to_dict("records"),
        FRAME.to_records(index=False),
        pl.DataFrame(CELLS),
        pa.table(CELLS),
    ],
    ids=lambda data: type(data).__name__,
)
def test_every_kind_of_frame_gives_the_same_table(data):
    assert_expected(as_table(data))


def test_a_table_becomes_polars_with_nulls():
    assert as_table(CELLS).to_polars().row(1) == (None, 950, None)


def test_a_sheet_has_the_rules_of_a_file(workbook):
    rows = [["Fruit"], [], list(CELLS), *zip(*CELLS.values(), strict=True), [], ["Total", 16150]]
    assert_expected(read_table(workbook(fruit=rows)))


def test_the_largest_sheet_is_read_unless_another_is_named(workbook):
    path = workbook(Notes=[["a"], [1]], Data=[["x", "y"], [1, 2], [3, 4]], Blank=[])
    table = read_table(path)
    assert table.columns == ["x", "y"]
    assert "sheet= reads another: 'Notes'" in table.warnings[0]
    assert [read_table(path, sheet=sheet).columns for sheet in ("notes", 1, "1")] == [["a"]] * 3
    for sheet, message in [("Other", "give one of 'Notes', 'Data'"), (0, "from 1"), ("Blank", "is empty")]:
        with pytest.raises(InputError, match=message):
            read_table(path, sheet=sheet)


def test_a_sheet_s_dates_truth_values_and_numbers_typed_as_text(workbook):
    rows = [["day", "ok", "price"], [datetime.date(2020, 1, 2), True, "$1,200.50"], [None, False, 7]]
    table = read_table(workbook(a=rows))
    assert [table[name].tolist() for name in table] == [["2020-01-02", None], ["True", "False"], [1200.5, 7]]


@pytest.mark.parametrize(
    "array", [np.eye(3), np.eye(3, dtype=">f2"), np.eye(3, dtype=np.uint8), np.arange(3)]
)
def test_an_array_is_read_and_written(tmp_path, array):
    np.save(tmp_path / "t.npy", array)
    with open_table(tmp_path / "t.npy") as source:
        source.write(tmp_path / "out.csv", {"cluster": [5, 6, 7]})
    np.testing.assert_array_equal(source.table.to_pandas(), array.reshape(3, -1))
    np.testing.assert_array_equal(pd.read_csv(tmp_path / "out.csv"), np.c_[array, [5, 6, 7]])


@pytest.mark.parametrize(
    ("array", "message"),
    [(np.array([{}]), "Python objects are not read"), (np.ones((2, 2, 2)), "two dimensions")],
)
def test_arrays_that_are_no_table(tmp_path, array, message):
    np.save(tmp_path / "t.npy", array)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "t.npy")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("t.xlsx", {}, "not an .xlsx workbook"),
        ("t.xls", {}, "not an .xls workbook"),
        ("t.parquet", {}, "not a Parquet file"),
        ("t.npy", {}, "not a .npy file"),
        ("t.csv.gz", {}, "Not a gzipped file"),
        ("t.csv", {"sheet": 1}, "is for workbooks"),
        ("t.xlsx", {"encoding": "gbk"}, "is for files of text"),
        ("t.csv", {"encoding": "hex"}, "Unknown encoding"),
    ],
)
def test_text_under_another_format_s_name(read, name, options, message):
    with pytest.raises(InputError, match=message):
        read("x,y\n1,2\n3,4\n", name, **options)


def test_a_gzipped_file_that_was_cut_short(read):
    with pytest.raises(InputError, match="ended before"):
        read(gzip.compress(b"x\n1\n2\n")[:-4], "t.csv.gz")


def test_parquet_keeps_its_types_when_written(tmp_path):
    frame = pl.DataFrame({**CELLS, "day": [datetime.date(2020, 1, 2)] * 3})
    frame.write_parquet(tmp_path / "t.parquet")
    with open_table(tmp_path / "t.parquet") as source:
        source.write(tmp_path / "out.parquet", {"cluster": [0, -1, -2]})
    assert pl.read_parquet(tmp_path / "out.parquet").equals(
        frame.with_columns(cluster=pl.Series([0, -1, None]))
    )


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_formulas_from_any_format_stay_text(tmp_path, workbook, name):
    cells = {"@name": ["+A1", "-2+3"], "x": [-1.5, 2.5]}
    pd.DataFrame(cells).to_parquet(tmp_path / "t.parquet")
    workbook(a=[list(cells), *zip(*cells.values(), strict=True)]).rename(tmp_path / "t.xlsx")
    with open_table(tmp_path / name) as source:
        source.write(tmp_path / "out.csv.gz", {"=class": ["=B1", "b"]})
    written = gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode()
    assert written.splitlines() == ["'@name,x,'=class", "'+A1,-1.5,'=B1", "'-2+3,2.5,b"]


@pytest.mark.parametrize(
    ("dtype", "shape"), [("u1", (700_000, 784)), ("?", (600_000_000,)), ("u1,u1,u1", (200_000_000,))]
)
def test_an_array_past_the_limit_is_refused_from_its_header(tmp_path, dtype, shape):
    np.lib.format.open_memmap(tmp_path / "t.npy", "w+", dtype, shape)  # a sparse file
    with pytest.raises(InputError, match="more than the limit of 500,000,000 cells"):
        read_table(tmp_path / "t.npy")
