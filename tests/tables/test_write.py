import csv
import os

import numpy as np
import pytest

from julei._messages import InputError
from julei.tables.read._files import TABLE, check_writable
from julei.tables.read._source import open_table


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.csv"


def write(path, out):
    with open_table(path) as source:
        return source.write(out, {"cluster": np.arange(len(source.table))})


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_cells_stay_as_they_were(save, out):
    text = 'id,x,note\r\n007,1.50,"a, ""b""\r\nc"\r\n0E0,NA, é \r\n#1,,5" tall\r\n'
    write(save(text), out)
    assert rows(out) == [
        ["id", "x", "note", "cluster"],
        ["007", "1.50", 'a, "b"\r\nc', "0"],
        ["0E0", "NA", " é ", "1"],
        ["#1", "", '5" tall', "2"],
    ]


def test_rows_stay_in_order_across_duckdb_row_groups(save, out):
    write(save("x\n" + "".join(f"{row}\n" for row in range(300_000))), out)
    written = np.loadtxt(out, delimiter=",", skiprows=1)
    np.testing.assert_array_equal(written, np.arange(300_000).repeat(2).reshape(-1, 2))


def test_the_dialect_and_footnotes_are_kept(save, out):
    write(save("name;x\na;-1,5\nb;2,5\nTotal;1\n".encode("utf-8-sig")), out)
    assert out.read_bytes() == "name;x;cluster\na;-1,5;0\nb;2,5;1\nTotal;1;\n".encode("utf-8-sig")


def test_an_unlabelled_row_of_sums_is_kept_without_a_cluster(save, out):
    write(save("x,y\n" + "1,2\n" * 6 + "6,12\n"), out)
    assert rows(out)[-2:] == [["1", "2", "5"], ["6", "12", ""]]


def test_a_tsv_name_gives_tabs(save, tmp_path):
    write(save("x,y\n1,2\n"), tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_text() == "x\ty\tcluster\n1\t2\t0\n"


def test_formulas_become_text_and_numbers_stay_numbers(save, out):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\t=A1"]
    harmless = ["-5", "-1.5e-3", "+2", "-5%", "-", "a=b"]
    write(save("=name,y\n" + "".join(f"{cell},1\n" for cell in formulas + harmless)), out)
    assert [row[0] for row in rows(out)] == [f"'{cell}" for cell in ["=name", *formulas]] + harmless


def test_an_existing_cluster_column_is_kept(save, out):
    (warning,) = write(save("x,Cluster\n1,a\n"), out)
    assert rows(out) == [["x", "Cluster", "cluster_2"], ["1", "a", "0"]]
    assert warning.facts["name"] == "cluster_2"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(save, out, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    out.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(InputError, match="No space left"):
        write(save("x\n1\n"), out)
    assert out.read_text() == "old"
    assert sorted(path.name for path in out.parent.iterdir()) == ["out.csv", "table.csv"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("in.csv", "overwrite the input"),
        ("link.csv", "overwrite the input"),
        (".", "folder"),
        ("absent/out.csv", "does not exist"),
        ("out.xls", "written as CSV"),
        ("x" * 300, "too long"),
    ],
)
def test_bad_destinations(tmp_path, name, message):
    source = tmp_path / "in.csv"
    source.touch()
    (tmp_path / "link.csv").symlink_to(source)
    with pytest.raises(InputError, match=message):
        check_writable(tmp_path / name, TABLE, source)
