"""Workbooks, and the columns that names and details add to any output."""

import csv
from datetime import date, datetime, time
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

import julei
from julei.analysis import _analyze
from julei.tables.read import _xlsx

X = [1.5, 2, 3, 4, 50, 51, 52, 53.25]
AWKWARD = [
    "=1+1",
    "{=SUM(A1)}",
    "http://example.com",
    "<r><t>a</t></r>",
    "_x0041_",
    "a\x01b\nc",
    " -x ",
    "1-2",
]
KMEANS = ("--method", "kmeans", "-k", 2)


def sheets(path):
    with CalamineWorkbook.from_path(path) as book:
        return {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in book.sheet_names
        }


def columns(rows):
    return {name: cells for name, *cells in zip(*rows, strict=True)}


def test_text_stays_text_and_numbers_are_numbers(command, tmp_path):
    table = {
        "=x": X,
        "name": AWKWARD,
        "zip": [f"0{row}123" for row in range(8)],
        "card": [str(10**18 + row) for row in range(8)],
        "price": [f"${row}.50" for row in range(8)],
        "kind": ["@a", "+b"] * 4,
    }
    pd.DataFrame(table).to_csv(path := tmp_path / "table.csv", index=False)
    options = "--columns", "=x", "--row-names", "name", "--describe", "kind", "--cluster-names", "=A1,-B"
    out = tmp_path / "out.xlsx"
    assert command("cluster", path, *KMEANS, *options, "--out", out)[0] == 0
    found = sheets(out)
    assert list(found) == ["Rows", "Clusters", "Profiles", "Differences", "Settings"]
    assert columns(found["Rows"]) == table | {
        "cluster": [0] * 4 + [1] * 4,
        "cluster_name": ["=A1"] * 4 + ["-B"] * 4,
    }
    assert ["=x", "mean", 2.625, 51.5625, np.mean(X)] in found["Profiles"]
    assert [
        "=x",
        "standard deviation",
        *map(pytest.approx, (np.std(x, ddof=1) for x in (X[:4], X[4:], X))),
    ] in found["Profiles"]
    assert ["kind", "share with @a", 0.5, 0.5, 0.5] in found["Profiles"]
    cells = [cell for sheet in openpyxl.load_workbook(out) for row in sheet.rows for cell in row]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert not any(cell.hyperlink for cell in cells)


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".csv", "frame"])
def test_dates_stay_dates(command, tmp_path, suffix):
    dates = {
        "day": [date(2024, 2, 22 + row) for row in range(7)] + [None],
        "moment": [datetime(1999, 12, 31, 23, 59, row, 250_000) for row in range(8)],
        "clock": [time(row, 30) for row in range(8)],
    }
    texts = {
        "unclear": ["04-09-2012"] * 8,
        "code": ["2024-01-02", *"abcdefg"],
        "no day": ["1850-01-01", "2023-02-30"] * 4,
    }
    frame, path, out = pd.DataFrame({"x": X} | dates | texts), tmp_path / f"in{suffix}", tmp_path / "out.xlsx"
    if suffix == "frame":
        julei.analyze(frame, method="kmeans", k=2, columns=["x"]).to_excel(out)
    else:
        write = {".xlsx": frame.to_excel, ".parquet": frame.to_parquet, ".csv": frame.to_csv}[suffix]
        write(path, index=False)
        assert command("cluster", path, *KMEANS, "--columns", "x", "--out", out)[0] == 0
    found = columns(sheets(out)["Rows"])
    assert {name: [cell or None for cell in found[name]] for name in dates | texts} == dates | texts
    assert openpyxl.load_workbook(out)["Rows"].column_dimensions["C"].width > len("1999-12-31 23:59:00.250")


def test_every_row_keeps_its_place_and_its_missing_code(command, table, tmp_path):
    path = table("n;x\na;1,5\nb;2\n;\nc;99\nd;1.050,5\ne;1.051,5\n")
    out = tmp_path / "out.xlsx"
    assert command("cluster", path, *KMEANS, "--missing", 99, "--out", out)[0] == 0
    found = columns(sheets(out)["Rows"])
    assert (found["x"], found["cluster"]) == ([1.5, 2, "", 99, 1050.5, 1051.5], [0, 0, "", "", 1, 1])


def test_python_writes_the_commands_rows_from_a_file_or_a_frame(command, table, tmp_path):
    path = table(x=X, id=[2**60 + row for row in range(8)], note=["NA", "a", "A", ""] * 2)
    options = "--method", "gmm", "-k", 2, "--columns", "x", "--cluster-names", "a,b", "--details"
    assert command("cluster", path, *options, "--out", tmp_path / "wanted.xlsx")[0] == 0
    wanted = sheets(tmp_path / "wanted.xlsx")
    assert wanted["Rows"][0][3:] == [
        "cluster",
        "cluster_name",
        "probability",
        "distance_to_center",
        "silhouette",
        "next_cluster",
    ]
    for data in (path, pd.read_csv(path, keep_default_na=False)):
        result = julei.analyze(data, method="gmm", k=2, columns=["x"], details=True).rename(["a", "b"])
        result.to_excel(tmp_path / "found.xlsx")
        assert sheets(tmp_path / "found.xlsx") | {"Settings": []} == wanted | {"Settings": []}


def test_a_table_that_has_changed_is_not_written_with_the_old_clusters(tmp_path):
    result = julei.analyze(frame := pd.DataFrame({"x": X}), method="kmeans", k=2)
    with pytest.raises(ValueError, match=r"extension \.xlsx"):
        result.to_excel(tmp_path / "out.csv")
    frame["x"] = X[::-1]
    with pytest.raises(ValueError, match="has changed"):
        result.to_excel(tmp_path / "out.xlsx")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[1].glob("storage/stored/*/Analysis*.julei")), ids=str
)
def test_a_saved_analysis_prints_and_writes_its_profiles(path, tmp_path):
    analysis = julei.load(path)
    named = analysis.rename({0: "First"})
    assert "First" in repr(named)
    named.to_excel(tmp_path / "out.xlsx")
    found = sheets(tmp_path / "out.xlsx")
    assert list(found)[:2] == ["Clusters", "Profiles"]
    assert found["Clusters"][1][:3] == [0, "First", analysis.to_dict()["sizes"][0]]


@pytest.mark.parametrize(
    ("cell", "limit", "cause"),
    [("a" * 32_768, 100, "32,767 characters"), ("a", 8, "holds 7 rows")],
    ids=["cell", "rows"],
)
def test_excels_limits_are_refused_before_the_fit(refusal, table, tmp_path, monkeypatch, cell, limit, cause):
    monkeypatch.setattr(_xlsx, "MAX_ROWS", limit)
    monkeypatch.setattr(_analyze, "cluster_table", None)
    assert cause in refusal("cluster", table(x=X, note=[cell, *"bcdefgh"]), "--out", tmp_path / "out.xlsx")
    assert not (tmp_path / "out.xlsx").exists()


def test_predict_writes_the_names_beside_the_numbers(command, table, tmp_path):
    model, options = tmp_path / "model", ("--method", "dbscan", "--eps", 0.2, "--min-samples", 2)
    assert (
        command("cluster", table(x=X), *options, "--cluster-names", '"Low, so far",High', "--save", model)[0]
        == 0
    )
    new = table(x=[52, 25, "", 2], note="abcd")
    assert "cluster 1 (High)" in command("predict", model, new, "--out", tmp_path / "out.xlsx")[1]
    found = columns(sheets(tmp_path / "out.xlsx")["Rows"])
    assert (found["cluster"], found["cluster_name"]) == ([1, -1, "", 0], ["High", "noise", "", "Low, so far"])
    command("predict", model, new, "--out", tmp_path / "out.csv")
    assert [
        row["cluster_name"] for row in csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    ] == found["cluster_name"]


@pytest.mark.parametrize(
    "option", [("--row-names", "x"), ("--describe", "x"), ("--details", "--out", "parts")]
)
def test_options_that_need_all_rows_are_refused_on_dask(refusal, table, option):
    assert f"{option[0]} needs all rows" in refusal("cluster", table(x=X), "--scheduler", "local", *option)


def test_details_need_an_output(refusal, table):
    assert "--out" in refusal("cluster", table(x=X), "--details")
