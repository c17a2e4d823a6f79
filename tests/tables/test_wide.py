"""Tables of thousands of columns, and transposed ones."""

import csv
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from julei import analyze, load, read_table
from julei import save as save_model
from julei.cli import main
from julei.tables.read._raw_table import MAX_SQL_COLUMNS
from julei.tables.read._source import open_table

MESSY = [
    ["name", "x", "price", "kind"],
    *([f'"plot, {row}"', f" {row}.5", f'"1,{row}00.25"', "ab"[row % 2]] for row in range(7)),
    [],
    ["name", "x", "price", "kind"],
    ["'=sum", "NA", "(12)", '"two\nlines, ""quoted"""'],
    ["short", "3.25"],
    ["A remark at the end"],
]
GENES = "gene,s1,s2,s3,s4\ntissue,liver,liver,lung,lung\n"
GENES += "TP53,1.50,1.25,9.5,9.75\nMYC,2.5,NA,0.25,0.5\nEGFR,3.5,3.25,7,8\n"


def padded(lines, n_more):
    """Return the lines as text. Those of full length get more columns of numbers."""
    names, numbers = [f"g{index}" for index in range(n_more)], np.arange(n_more)
    full = (
        line + (names if line[0] == "name" else list(map(str, numbers + row * row % 7 / 4)))
        if len(line) == 4
        else line
        for row, line in enumerate(lines)
    )
    return "A title\n" + "".join(",".join(line) + "\n" for line in full)


def written(path, out):
    with open_table(path) as source:
        source.write(out, {"cluster": np.arange(len(source.table))})
    if out.suffix == ".csv":
        return source.table, list(csv.reader(io.StringIO(out.read_text())))
    frame = pd.read_parquet(out) if out.suffix == ".parquet" else pd.read_excel(out, engine="openpyxl")
    return source.table, [list(frame), *frame.astype(object).fillna("").to_numpy().tolist()]


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_a_wide_file_is_read_and_written_as_a_narrow_one_is(save, tmp_path, suffix):
    narrow, lines = written(save(padded(MESSY, 20)), tmp_path / f"narrow{suffix}")
    wide, wide_lines = written(save(padded(MESSY, MAX_SQL_COLUMNS)), tmp_path / f"wide{suffix}")
    assert wide.shape == (9, MAX_SQL_COLUMNS + 4)
    assert wide.warnings == narrow.warnings
    for name in narrow:
        np.testing.assert_array_equal(wide[name], narrow[name])
    assert [[*line[:24], line[-1]] for line in wide_lines] == lines


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1," * 2002 + "1", "Line 3 has more cells"),
        ('1,"2', "Line 3 has a stray"),
        ('"1"2,3', "Line 3 has a stray"),
    ],
)
def test_a_damaged_wide_file_is_refused(read, line, cause):
    with pytest.raises(ValueError, match=cause):
        read(",".join(f"g{index}" for index in range(2001)) + "\n" + "1," * 2000 + f"1\n{line}\n")


@pytest.mark.parametrize("suffix", [".parquet", ".npy"])
def test_wide_typed_files_keep_their_values_and_types(tmp_path, suffix):
    X = np.random.default_rng(0).normal(size=(3, MAX_SQL_COLUMNS + 1)).astype(np.float32)
    path, out = tmp_path / f"wide{suffix}", tmp_path / "out.parquet"
    if suffix == ".npy":
        np.save(path, X)
    else:
        parquet.write_table(pa.table({f"g{index}": column for index, column in enumerate(X.T)}), path)
    table, _ = written(path, out)
    np.testing.assert_array_equal(list(table.to_dict().values()), X.T)
    np.testing.assert_array_equal(pd.read_parquet(out).iloc[:, :-1].to_numpy(), X, strict=True)
    np.testing.assert_array_equal(list(read_table(path, transpose=True).to_dict().values())[-3:], X)


def test_the_limit_leaves_room_for_row_names(read):
    with pytest.raises(ValueError, match="limit of 50,000 columns"):
        read("x," * 50_000 + "x\n" + "1," * 50_000 + "1\n")
    with pytest.raises(ValueError, match="limit of 50,000 columns"):
        read("gene,a,b\n" + "g,1,2\n" * 50_001, transpose=True)
    with pytest.raises(ValueError, match="Line 2 has a stray"):  # and so it is past the limit's check
        read("x," * 50_000 + "x\n" + "a," * 50_000 + '"1\n')


@pytest.mark.parametrize("text", [GENES, GENES.replace(",", ";").replace(".", ",")])
def test_a_transposed_file_has_its_rows_as_columns(read, text):
    table = read(text, transpose=True)
    assert (table.columns, table.warnings) == (["name", "tissue", "TP53", "MYC", "EGFR"], [])
    assert table["name"].tolist() == ["s1", "s2", "s3", "s4"]
    assert table["tissue"].tolist() == ["liver", "liver", "lung", "lung"]
    np.testing.assert_array_equal(table["MYC"], [2.5, np.nan, 0.25, 0.5])


@pytest.mark.parametrize(
    ("text", "columns", "last"),
    [
        ("id,a,b\n7157,1.5,2.5\n4609,3.5,4.5\n", ["name", "7157", "4609"], [3.5, 4.5]),
        ("a,b\n1.5,2.5\n3.5,4.5\n", ["name", "column1", "column2"], [3.5, 4.5]),
        ("1,2\n3,4\n", ["column1", "column2"], [3, 4]),
        ("x,1.5,2.5\ny,3.5,4.5\n", ["x", "y"], [3.5, 4.5]),
    ],
)
def test_only_a_first_column_of_names_becomes_the_header(read, text, columns, last):
    table = read(text, transpose=True)
    assert (table.columns, table[columns[-1]].tolist()) == (columns, last)


def test_a_transposed_model_predicts_new_columns(save, tmp_path):
    model, out = tmp_path / "model.julei", tmp_path / "out.csv"
    options = ["-k", "2", "--method", "kmeans", "--truth", "tissue", "--out", str(out), "--save", str(model)]
    assert main(["cluster", str(save(GENES)), "--transpose", *options]) == 0
    assert out.read_text().splitlines()[:2] == [
        "name,tissue,TP53,MYC,EGFR,cluster",
        "s1,liver,1.50,2.5,3.5,0",
    ]
    with pytest.warns(UserWarning, match="missing"):
        assert load(model).predict(out, transpose=False).tolist() == [0, 0, 1, 1]
    new = save("gene,s5\nEGFR,7.5\nTP53,9\nMYC,0.5\n", "new.csv")
    assert main(["predict", str(model), str(new), "--out", str(out)]) == 0
    assert out.read_text() == "name,EGFR,TP53,MYC,cluster\ns5,7.5,9,0.5,1\n"


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.set_index("gene"),
        pl.from_pandas,
        lambda frame: frame.iloc[:, 1:].to_numpy(),
    ],
)
def test_a_table_in_memory_is_transposed(tmp_path, convert):
    genes = pd.DataFrame(
        {"gene": ["TP53", "MYC"], "a": [1, 2.0], "b": [1.5, 2.5], "c": [9, 7.0], "d": [9.5, 7.5]}
    )
    found = analyze(convert(genes), transpose=True, k=2, method="kmeans")
    assert list(found.profile.values()) == [[1.25, 9.25], [2.25, 7.25]]
    assert list(found.profile) in (["TP53", "MYC"], ["column1", "column2"])
    save_model(found, tmp_path / "model.julei")
    assert load(tmp_path / "model.julei").predict(convert(genes[["gene", "d", "a"]])).tolist() == [1, 0]
