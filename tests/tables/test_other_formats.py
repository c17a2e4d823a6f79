"""ARFF, JSON, lined-up columns and R's write.table, each against the clean CSV."""

import csv
import gzip
import json

import numpy as np
import pytest

from julei import read_table
from julei.tables.read._source import open_table
from julei.tables.read.formats import _cells, _json

HEADER = ["town", "x", "y"]
ROWS = [[["Köln", "New York", "Rome"][i % 3], f"{i % 9}.125", f"{i * i}"] for i in range(30)]
RECORDS = [{"town": town, "x": float(x), "y": int(y)} for town, x, y in ROWS]
ARFF = "% A remark\n@RELATION 'a b'\n\n@attribute town{Köln, 'New York',Rome}\n@ATTRIBUTE\t'x'\tinteger\n"
ARFF += "@attribute y REAL [0, 900]\n@data\n"


def lines(template, rows=ROWS):
    return "".join(template.format(*row) + "\n" for row in rows)


def sparse(town, x, y):
    return "{" + f"0 '{town}', " * (town != "Köln") + f"1 {x}" + f", 2 {y}" * (y != "0") + "}\n"


FILES = {
    "dense.arff": ARFF + lines("'{}', {},{}") + "%\n",
    "sparse.arff.gz": ARFF + "".join(sparse(*row) for row in ROWS),
    "records.json": json.dumps(RECORDS, indent=2),
    "wrapped.JSON": json.dumps({"count": 30, "results": RECORDS, "errors": []}),
    "lines.jsonl": "\ufeff" + "\r\n\r\n".join(json.dumps(each, ensure_ascii=False) for each in RECORDS),
    "lines.ndjson.gz": "\n".join(map(json.dumps, RECORDS)),
    "spaces.txt": lines("{:<10}{:>8}{:>6}", [HEADER, *ROWS]),
    "tabs.txt": lines("{}\t{}\t{}", [HEADER, *ROWS]).replace("Rome", "Rome\t"),
    "mixed.txt": lines('"{}" \t{} {}', [HEADER, *ROWS]).replace("5 1", "5\t\t1"),
}


def write(folder, name, text):
    (path := folder / name).write_bytes(gzip.compress(text.encode()) if ".gz" in name else text.encode())
    return path


def cells(table):
    return {name: [None if cell != cell else cell for cell in table[name].tolist()] for name in table}


@pytest.mark.parametrize("name", FILES)
def test_a_format_is_read_and_written_as_the_clean_csv(tmp_path, name):
    clean = read_table(write(tmp_path, "clean.csv", lines("{},{},{}", [HEADER, *ROWS])))
    with open_table(write(tmp_path, name, FILES[name])) as source:
        assert cells(source.table) == cells(clean)
        source.write(tmp_path / "out.csv", {"cluster": np.arange(30)})
    written = list(csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert written == [[*HEADER, "cluster"], *([*row, str(i)] for i, row in enumerate(ROWS))]


@pytest.mark.parametrize(
    "text",
    [
        '"x" "y"\n' + "".join(f'"{i + 1}" {x} {y}\n' for i, (_, x, y) in enumerate(ROWS)),
        "x y\n" + "".join(f"{i + 1} {x} {y}\n" for i, (_, x, y) in enumerate(ROWS)),
        "x,y\n" + "".join(f"plot{i},{x},{y}\n" for i, (_, x, y) in enumerate(ROWS)),
    ],
)
def test_rs_row_names_have_no_cell_in_the_header(tmp_path, text):
    table = read_table(write(tmp_path, "r.txt", text))
    assert table.columns == ["Unnamed: 0", "x", "y"]
    assert table["y"].tolist() == [i * i for i in range(30)]


@pytest.mark.parametrize("row", ["name{0},{0},5", "{0},{0},5", "Smith{0}, John,5"])
def test_a_comma_within_a_cell_makes_no_row_names(tmp_path, row):
    with pytest.raises(ValueError, match="more cells than the header"):
        read_table(write(tmp_path, "r.csv", "name,x\n" + "".join(f"{row.format(i)}\n" for i in range(1, 30))))


@pytest.mark.parametrize("separator", " \t,")
def test_a_backslash_escapes_a_quote_only_where_nothing_else_fits(tmp_path, separator):
    def read(texts, escape):
        rows = [(f'"{text.replace(chr(34), escape)}"', str(row)) for row, text in enumerate(texts)]
        text = "".join(separator.join(row) + "\r\n" for row in [('"said"', '"x"'), *rows])
        return read_table(write(tmp_path, "r.txt", text))["said"].tolist()

    quoted = ['say "hi", twice', 'a 5" nail', '"so"', r"C:\data", "plain"]
    assert read(quoted, '\\"') == quoted
    backslashes = ["C:\\data\\", r'{"a": "\"b\""}', "D:\\", "plain"]
    assert read(backslashes, '""') == backslashes


def test_two_tabs_are_an_empty_cell_unless_all_lines_agree(tmp_path):
    regular = "a\tb\tc\n" + "1\t2\t3\n" * 300
    assert cells(read_table(write(tmp_path, "t.tsv", regular + "4\t\t6\n")))["b"][-1] is None
    assert read_table(write(tmp_path, "t.tsv", regular + "4\t\t5\t6\n"))["b"][-1] == 5
    with pytest.raises(ValueError, match="Line 303 has more cells"):
        read_table(write(tmp_path, "t.tsv", regular + "4\t\t6\n4\t\t5\t6\n"))


def test_records_may_nest_differ_and_be_empty(tmp_path):
    text = (
        '{"a": {"b": 1.5, "c": true}}\n{}\n{"tags": ["é", 2], "a": {"b": null}, "id": 12345678901234567891}'
    )
    with open_table(write(tmp_path, "t.jsonl", text)) as source:
        source.write(tmp_path / "out.csv", {})
    written = 'a.b,a.c,tags,id\n1.5,true,,\n,,,\n,,"[""é"", 2]",12345678901234567891\n'
    assert (tmp_path / "out.csv").read_text("utf-8") == written


def test_arffs_nominal_numbers_are_categories(tmp_path):
    text = "@relation r\n@attribute k {1,2,3}\n@attribute d date 'yyyy-MM'\n@attribute x numeric\n@data\n"
    table = read_table(write(tmp_path, "t.arff", text + "1,2024-01,?\n3,?,2\n"))
    assert cells(table) == {"k": ["1", "3"], "d": ["2024-01", None], "x": [None, 2]}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.arff", FILES["dense.arff"][:-9], "Line 37 doesn't hold one value for each of the 3"),
        ("t.arff", ARFF + "{0 Rome, 7 1}", "Line 8 doesn't hold"),
        ("t.arff", ARFF.replace("Rome}", "a," * 50) + "a,1,2", "Line 4 is not an @attribute"),
        ("t.arff", "x,y\n1,2\n", "not in the format ARFF"),
        ("t.arff", ARFF, "no rows"),
        ("t.json", FILES["records.json"][:100], "not valid JSON at line 9"),
        ("t.jsonl", '{"a": 1}\n{"a": }\n', "at line 2, character 7"),
        ("t.json", "[" * 100_000, "damaged"),
        ("t.json", '[{"a": "\\ud800"}]', "damaged"),
        ("t.json", '[{"a": 1, "a": 2}]', "'a' twice"),
        ("t.json", '{"a": {"0": 1, "1": 2}}', "an object for each row"),
        ("t.json", "[[1, 2]]", "an object for each row"),
        ("t.json", "", "no rows"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_file_is_refused(tmp_path, name, text, cause):
    with pytest.raises(ValueError, match=cause):
        read_table(write(tmp_path, name, text))


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(_cells, "MAX_OBJECTS", 89)
    for name in ("dense.arff", "records.json"):
        with pytest.raises(ValueError, match=r"30 rows of 3 columns.*limit of 89"):
            read_table(write(tmp_path, name, FILES[name]))
    monkeypatch.setattr(_json, "MAX_OBJECT_BYTES", 1000)
    with pytest.raises(ValueError, match="larger than the limit"):
        read_table(write(tmp_path, "t.jsonl.gz", FILES["lines.jsonl"]))
