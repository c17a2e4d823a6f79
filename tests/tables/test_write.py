import csv
import os

import numpy as np
import pytest

from julei.tables import InputError, check_destination, write_clusters


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.csv"


def write(sheet, out):
    return write_clusters(sheet, np.arange(sheet.n_rows), out)


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_cells_stay_as_they_were(load, out):
    text = 'id,x,note\r\n007,1.50,"a, ""b""\r\nc"\r\n0E0,NA, é \r\n#1,,5" tall\r\n'
    write(load(text), out)
    assert rows(out) == [
        ["id", "x", "note", "cluster"],
        ["007", "1.50", 'a, "b"\r\nc', "0"],
        ["0E0", "NA", " é ", "1"],
        ["#1", "", '5" tall', "2"],
    ]


def test_rows_stay_in_order_across_duckdb_row_groups(load, out):
    write(load("x\n" + "".join(f"{row}\n" for row in range(300_000))), out)
    written = np.loadtxt(out, delimiter=",", skiprows=1)
    np.testing.assert_array_equal(written, np.arange(300_000).repeat(2).reshape(-1, 2))


def test_the_dialect_and_footnotes_are_kept(load, out):
    write(load("name;x\na;-1,5\nb;2,5\nTotal;1\n".encode("utf-8-sig")), out)
    assert out.read_bytes() == "name;x;cluster\na;-1,5;0\nb;2,5;1\nTotal;1;\n".encode("utf-8-sig")


def test_a_tsv_name_gives_tabs(load, tmp_path):
    write(load("x,y\n1,2\n"), tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_text() == "x\ty\tcluster\n1\t2\t0\n"


def test_formulas_become_text_and_numbers_stay_numbers(load, out):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\t=A1"]
    harmless = ["-5", "-1.5e-3", "+2", "-5%", "-", "a=b"]
    write(load("=name,y\n" + "".join(f"{cell},1\n" for cell in formulas + harmless)), out)
    assert [row[0] for row in rows(out)] == [f"'{cell}" for cell in ["=name", *formulas]] + harmless


def test_an_existing_cluster_column_is_kept(load, out):
    (warning,) = write(load("x,Cluster\n1,a\n"), out)
    assert rows(out) == [["x", "Cluster", "cluster_2"], ["1", "a", "0"]]
    assert "cluster_2" in warning


def test_a_failed_write_leaves_the_old_file_and_nothing_else(load, out, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    out.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(InputError, match="No space left"):
        write(load("x\n1\n"), out)
    assert out.read_text() == "old"
    assert sorted(path.name for path in out.parent.iterdir()) == ["out.csv", "table.csv"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("in.csv", "overwrite the input"),
        ("link.csv", "overwrite the input"),
        (".", "folder"),
        ("absent/out.csv", "does not exist"),
        ("out.xlsx", "writes CSV"),
        ("x" * 300, "too long"),
    ],
)
def test_bad_destinations(tmp_path, name, message):
    source = tmp_path / "in.csv"
    source.touch()
    (tmp_path / "link.csv").symlink_to(source)
    with pytest.raises(InputError, match=message):
        check_destination(tmp_path / name, source)
