"""Which lines of a file are rows of the table, and that all of them come out again."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pytest

import julei
from julei.tables.read import _csv
from julei.tables.read._byte_ranges import cut_text
from julei.tables.read._source import open_table

X = np.random.default_rng(0).normal(50, 3, size=(60, 3)).round(2)
PEOPLE = [f"p{i}," + ",".join(f"{x:.2f}" for x in row) for i, row in enumerate(X)]
STATISTICS = {
    "sum": X.sum(0),
    "mean": X.mean(0),
    "sd": X.std(0, ddof=1),
    "variance": X.var(0),
    "error": X.std(0, ddof=1) / 60**0.5,
    "median": np.median(X, 0),
    "min": X.min(0),
    "max": X.max(0),
    "count": [60] * 3,
}


def line(label, numbers):
    return f"{label}," + ",".join(f"{x:.2f}" for x in numbers)


def text_of(*lines, header="name,x,y,z"):
    return "\n".join([header, *lines]) + "\n"


def content(table):
    return {name: [cell if cell == cell else None for cell in table[name].tolist()] for name in table}


def parsed(text):
    return list(csv.reader(io.StringIO(text, newline="")))


@pytest.fixture
def write(save, tmp_path):
    """Return a function from a file's content to that of its `--out`, where a row's cluster is its index."""

    def write(text):
        with open_table(save(text)) as source:
            source.write(tmp_path / "out.csv", {"cluster": np.arange(len(source.table))})
        return (tmp_path / "out.csv").read_bytes().decode("utf-8-sig")

    return write


@pytest.fixture
def assert_skips(read, write):
    """Return a check that lines are no rows of the table, keep their places in `--out`, and stay so in a copy."""

    def check(lines, kept, header="name,x,y,z"):
        clean = content(read(text_of(*kept, header=header)))
        assert len(next(iter(clean.values()))) == len(kept)
        assert content(read(text_of(*lines, header=header))) == clean
        out = write(text_of(*lines, header=header))
        rows, width = parsed(out)[1:], header.count(",") + 1
        assert [row[:-1] for row in rows] == [[*cells, *[""] * width][:width] for cells in csv.reader(lines)]
        assert [row[-1] for row in rows if row[-1]] == list(map(str, range(len(kept))))
        assert [each for each, row in zip(lines, rows, strict=True) if row[-1]] == kept
        assert content(read(out)) == clean | {"cluster": list(range(len(kept)))}

    return check


@pytest.mark.parametrize("other", ["", "  ", ",,,", "name,x,y,z"])
@pytest.mark.parametrize("places", [[0], [1, 1, 30], [59]])
def test_a_line_that_is_no_row_keeps_its_place(assert_skips, other, places):
    lines = list(PEOPLE)
    for place in places:
        lines.insert(place + (other.startswith("name") and not place), other)
    assert_skips(lines, PEOPLE)


def test_headings_and_footnotes_keep_their_places(assert_skips):
    kept = [f"{i % 3},{i % 7}.5,{i % 4}" for i in range(30)]
    notes = [f"Note {i}: see above" for i in range(12)]
    assert_skips([*kept[:9], "Second wave,,", *kept[9:], "", *notes], kept, "a,b,c")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_blank_line_within_a_cell_is_no_row(write, end):
    out = write(end.join(["x,note", '1,"a\n\nb"', "", '2,5" tall', "", "", "3,c", "", ",", ""]))
    blank = ["", "", ""]
    assert parsed(out)[1:] == [
        ["1", "a\n\nb", "0"],
        blank,
        ["2", '5" tall', "1"],
        blank,
        blank,
        ["3", "c", "2"],
    ]


def test_a_blank_line_in_one_column_keeps_its_place(write):
    assert write("x\n1\n\n5\n") == "x,cluster\n1,0\n,\n5,1\n"


@pytest.mark.parametrize(
    "extra",
    [
        [
            "Your name,How was the food?,Will you return?,Your age",
            '"{""id"":1}","{""id"":2}","{""id"":3}",{4}',
        ],
        [",mg/L,mg/L,1/s"],
        [",,kg,"],
        ['who,"How long,\nin all?",mass,time'],
        ["Ann,absent,absent,absent"],
        ["Ann,absent,sick,away", "Bob,ill,late,excused"],
        ["text,length,mass,time", "", ",cm,kg,s", "free,ruler,scale,clock"],
    ],
)
def test_rows_of_words_under_the_header_are_skipped_but_come_out(assert_skips, extra):
    assert_skips([*extra, *PEOPLE], PEOPLE)


@pytest.mark.parametrize("first", ["s,<0.1,<0.5,<2", "s,> 90,≤ 4,NA", "s,5 kg,7 cm,2 s", "s,refused,,"])
def test_a_first_row_without_plain_numbers_is_data(read, first):
    assert read(text_of(first, *PEOPLE))["name"][0] == "s"


@pytest.mark.parametrize(
    "labels",
    [
        {"mean": "Mean", "sd": "SD"},
        {"sd": "SD"},
        {"mean": "Mittelwert", "sd": "Streuung"},
        {"mean": ""},
        {"min": "Min", "max": "Max"},
        {"count": "n", "mean": "M", "error": "SEM"},
        {"min": "最小", "max": "最大", "mean": "均值", "median": "中位数"},
        dict(zip(STATISTICS, "abcdefghi", strict=True)),
    ],
    ids=lambda labels: " ".join(labels),
)
def test_statistics_at_the_end_are_known_in_any_order_and_language(assert_skips, labels):
    assert_skips([*PEOPLE, "", *(line(label, STATISTICS[name]) for name, label in labels.items())], PEOPLE)


@pytest.mark.parametrize("label", ["Max", "SD", "N", "Total", "Population total"])
def test_a_row_that_only_has_the_name_of_a_statistic_stays(read, label):
    last = line(label, [48.13, 52.9, 50.77])
    assert read(text_of(*PEOPLE, last))["name"][-1] == label
    assert read(text_of(*PEOPLE, last, "Sum,3040,3060,3050"))["name"][-1] == label


@pytest.mark.parametrize("label", ["World", ""])
def test_a_sum_on_top_is_left_out(assert_skips, label):
    assert_skips([line(label, X.sum(0)), *PEOPLE], PEOPLE)
    assert_skips([line(label, [X[:, 0].sum(), 49.7, 51.2]), *PEOPLE], PEOPLE)


@pytest.mark.parametrize("label", ["", "Subtotal"])
@pytest.mark.parametrize("is_above", [False, True])
def test_subtotals_are_left_out(assert_skips, label, is_above):
    lines = []
    for start, stop in [(0, 2), (2, 20), (20, 21), (21, 45), (45, 60)]:
        total = [line(label, X[start:stop].sum(0))]
        lines += total + PEOPLE[start:stop] if is_above else PEOPLE[start:stop] + total
    grand = [line("All", X.sum(0))]
    assert_skips(grand + lines if is_above else lines + grand, PEOPLE)


@pytest.mark.parametrize("labels", [['"Population, total"'], ["Cases total", "Deaths total"]])
def test_a_label_that_every_row_has_marks_no_subtotal(read, labels):
    lines = [f"{labels[i % len(labels)]},{person}" for i, person in enumerate(PEOPLE)]
    table = read(text_of(*lines, header="series,name,x,y,z"))
    assert (len(table), table.warnings) == (60, [])


@pytest.mark.parametrize("seed", range(10))
def test_no_row_is_a_summary_by_chance(read, seed):
    random = np.random.default_rng(seed)
    shape = random.choice([8, 30, 200]), random.choice([2, 3, 20])
    ratings = random.integers(1, 6, shape)
    ratings[-1] = 3
    sizes = -np.sort(-(random.pareto(0.7, shape) * 100).round(), axis=0)
    for values in (ratings, sizes, random.poisson(0.4, shape), random.normal(size=shape).round(1)):
        header = ",".join(f"x{i}" for i in range(shape[1]))
        assert len(read(text_of(*(",".join(map(str, row)) for row in values), header=header))) == shape[0]


@pytest.mark.parametrize(
    "text",
    [
        "temperature,+/-,@home\n" + "".join(f"{i - 9}.5 °C,{i},-{'ab'[i % 2]}\n" for i in range(20)),
        "=x,y\n-inf,=1+1\n2,'quoted\n3,'-5\n4,'=typed\n5,''=twice\n",
    ],
    ids=["units", "formulas"],
)
def test_escaped_cells_read_back_as_they_were(read, write, text):
    table, out = content(read(text.encode("utf-8-sig"))), write(text.encode("utf-8-sig"))
    assert content(read(out.encode("utf-8-sig"))) == table | {"cluster": list(range(text.count("\n") - 1))}
    assert [row[:-1] for row in parsed(write(out.encode("utf-8-sig")))] == parsed(out)


@pytest.mark.parametrize(
    "cell", ["word " * 40_000, '"' + 'a, ""b""\n' * 25_000 + '"'], ids=["plain", "quoted"]
)
@pytest.mark.parametrize("row", [0, 4, 499])
def test_a_long_cell_is_read_in_any_row(read, cell, row):
    lines = [f"{i * 7 % 11}.5,{cell if i == row else 'short'}" for i in range(600)]
    table = read(text_of(*lines, header="x,note"))
    assert (table.shape, csv.field_size_limit()) == ((600, 2), 131_072)
    assert len(table["note"][row]) > 170_000


def test_the_first_rows_are_split_as_the_csv_module_does():
    random = np.random.default_rng(0)
    cells = ["", " ", "a", " a ", '"a,b"', ' "a\n\nb"', '"a""b"', '""', '5" tall', '"a" b', "é"]
    text = "\n".join(",".join(random.choice(cells, random.integers(1, 5))) for _ in range(500))
    expected = [row for row in csv.reader(io.StringIO(text), skipinitialspace=True) if "".join(row).strip()]
    assert [record.cells for record in _csv._records(text.encode(), ",")] == expected


def test_a_quoted_file_is_cut_only_between_rows(save):
    rows = [f'{i},"a\n""b"",\n",5" tall\n'.encode() for i in range(9000)]
    byte_ranges = list(cut_text(save(b"".join(rows)), 50_000))
    assert len(byte_ranges) > 3
    assert {byte_range.stop for byte_range in byte_ranges} <= set(np.cumsum(list(map(len, rows))).tolist())


def test_no_pattern_has_a_possessive_repeat():
    """Python 3.11.0 to 3.11.4 get them wrong."""
    possessive = re.compile(r"[])][*+?]\+|[\d,d]\}\+")
    files = Path(julei.__file__).parent.rglob("*.py")
    assert [path.name for path in files if possessive.search(path.read_text("utf-8"))] == []
