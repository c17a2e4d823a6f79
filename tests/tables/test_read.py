from itertools import product

import numpy as np
import pytest

from julei._messages import InputError
from julei.tables import plan_columns
from julei.tables.columns import _categories
from julei.tables.columns._spelling import read_number
from julei.tables.read import _csv, _decode, _parse
from julei.tables.read._source import read_table

CLEAN = "size,mass,colour\n1.5,1200,red\n2.25,950,blue\n-3.5,14000,red\n"
CONTENT = {"size": [1.5, 2.25, -3.5], "mass": [1200, 950, 14000], "colour": ["red", "blue", "red"]}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def content(table):
    return {name: [cell if cell == cell else None for cell in table[name].tolist()] for name in table}


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaced": CLEAN.replace(",", ", "),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200").replace("14000", "14.000"),
    "thousands commas": CLEAN.replace("1200", '"1,200"').replace("14000", '"14,000"'),
    "thousands spaces": EUROPEAN.replace("14000", "14\u202f000"),
    "money": CLEAN.replace("1200", '"$1,200.00"').replace("950", "$950").replace("-3.5", "(3.5)"),
    "rupees": CLEAN.replace("14000", "₹14000").encode("utf-8-sig"),
    "minus sign": CLEAN.replace("-", "−"),
    "full width": CLEAN.replace("-3.5", "－３．５"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("blue\n", "blue\n\n  \n,,\n") + ",,\n\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "separator after data": CLEAN.replace("red\n", "red,\n"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
}
SAME_WITH_WARNING = {
    "title": ("Fruit\n\n" + CLEAN, "above the table"),
    "padded title": ("Fruit,,\n,,\n" + CLEAN, "above the table"),
    "title and decimal commas": ("Fruit\n" + EUROPEAN, "above the table"),
    "comments": ("# Exported: May 1, 2020\n# By: me\n" + EUROPEAN, "above the table"),
    "separator line": ("sep=;\n" + EUROPEAN, "above the table"),
    "spaces": (CLEAN.replace(",", " "), "spaces"),
    "aligned": ("# Fruit, by me\n  " + CLEAN.replace(",", "   ").replace("\n", " \n  "), "spaces"),
    "spaces and decimal commas": (EUROPEAN.replace(";", " "), "spaces"),
    "groups": ("Body,Body,Look\n" + CLEAN, "above the table"),
    "units": (CLEAN.replace("colour\n", "colour\ncm,g,\n"), "units"),
    "remark": (CLEAN + "Source: the market\n", "remark"),
    "averages": (CLEAN + "Total,16150,\nAverage,5383,\n", "total"),
    "details": ("Author,me\nYear,2020\n\n" + CLEAN, "2 rows above the table"),
    "joined files": (CLEAN.replace("blue\n", "blue\n\ufeffsize,mass,colour\n"), "repeats the header"),
    "totals": (CLEAN + "Total,16150,\n", "total"),
}


@pytest.mark.parametrize("name", SAME)
def test_another_way_of_saving_gives_the_same_table(read, name):
    table = read(SAME[name])
    assert content(table) == CONTENT
    assert table.warnings == []


@pytest.mark.parametrize("name", SAME_WITH_WARNING)
def test_rows_around_the_data_are_skipped_aloud(read, name):
    text, warning = SAME_WITH_WARNING[name]
    table = read(text)
    assert content(table) == CONTENT
    assert warning in table.warnings[0]


@pytest.mark.parametrize("header", ["a;b\n", "a, cm;b, cm\n", ""])
def test_decimal_commas_that_outnumber_the_semicolons(read, header):
    assert list(content(read(header + "1,5;2,5\n3,5;4,5\n")).values()) == [[1.5, 3.5], [2.5, 4.5]]


def test_semicolons_inside_the_cells_of_a_comma_file(read):
    assert content(read("x,tags\n1,a;b;c\n2,a;b;d\n")) == {"x": [1, 2], "tags": ["a;b;c", "a;b;d"]}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.partition("\n")[2],
        "a,x\nb,y\na,x\n",
        "a,x,rare\nb,y,q\na,x,q\n",
        "1\n5\n7\n",
        "NA,4\n1,2\n3,5\n",
    ],
)
def test_no_row_is_lost_where_there_is_no_header(read, text):
    table = read(text)
    assert (len(table), table.columns[0]) == (3, "column1")
    assert "looks like data" in table.warnings[0]


@pytest.mark.parametrize("header", ["0,1,2", "2019,2020,2021", "2019,x,2021"])
def test_numbers_as_column_names(read, header):
    assert list(content(read(f"{header}\n1.5,2,7\n3,4,1\n"))) == header.split(",")


def test_blank_and_repeated_names(read):
    assert list(content(read(",x,x,x_2\n1,2,3,4\n5,6,7,8\n"))) == ["Unnamed: 0", "x", "x_3", "x_2"]
    assert list(content(read("x,,y\n1,2,3\n5,6,7\n"))) == ["x", "column2", "y"]


def test_unnamed_row_labels_are_an_id_even_with_gaps(read):
    labels, _ = plan_columns(read(",x\n" + "".join(f"{i * i},{i}.5\n" for i in range(9))))
    assert labels.reason.render("command").startswith("an id")


def test_spaces_within_a_cell_separate_nothing(read):
    assert content(read('"body mass" kind\n1 "a  b"\n2 c\n')) == {"body mass": [1, 2], "kind": ["a  b", "c"]}
    assert content(read("mass\n1 200\n14 000\n")) == {"mass": [1200, 14000]}
    assert content(read("body mass\n1\n2\n")) == {"body mass": [1, 2]}


@pytest.mark.parametrize(("text", "value"), [('x,y\n"1,234",1\n7,2\n', 1234), ("x;y\n1,234;1\n7;2\n", 1.234)])
def test_an_ambiguous_mark_is_named(read, text, value):
    table = read(text)
    assert content(table)["x"] == [value, 7]
    assert "'1,234'" in table.warnings[0]


@pytest.mark.parametrize(("delimiter", "mark"), [(";", "."), ("\t", ",")])
def test_whole_hundreds_show_that_a_mark_groups_thousands(read, delimiter, mark):
    x, y = [1787, 950, -4789, 147, 12_305, 360], [1, 2, 3, 4, 5, 1100]
    lines = (f"{a:,}{delimiter}{b:,}\n".replace(",", mark) for a, b in zip(x, y, strict=True))
    table = read(f"x{delimiter}y\n" + "".join(lines))
    assert (content(table), table.warnings) == ({"x": x, "y": y}, [])


def test_a_few_whole_numbers_among_fractions_show_nothing(read):
    cells = [1.125, 1.375, 2.625, 0, 1, 2, -999]
    assert content(read("x\n" + "".join(f"{cell}\n" for cell in cells)))["x"] == cells


def test_cells_far_down_show_the_decimal_mark(read):
    table = read("x;y\n" + "1,234;1\n" * 500 + "1,234,567;1\n" * 3)
    assert (content(table)["x"][499:501], table.warnings) == ([1234, 1_234_567], [])


def test_one_stray_comma_decides_nothing_silently(read):
    assert "'1.234'" in read('x,y\n1.234,1\n2.345,"1,5"\n3.456,2\n').warnings[0]


def test_the_fast_spellings_are_read_as_the_others_are(save):
    signs, wholes = ["", "-", "+", " ", "$", "-£", "("], ["0", "1", "1234", "012"]
    groups = ["", ",234", ".234", " 234", "\u202f234", ",234,567", ".234.567", ",23"]
    ends = ["", ".5", ",5", ".567", ",567", ",5e3", ",5 €", ".5%", ".", " "]
    cells = list(map("".join, product(signs, wholes, groups, ends)))
    raw = _csv.read_csv(save("x;y\n" + "".join(f'"{cell}";1\n' for cell in cells)))
    (found, _), _ = _parse.read_numbers(raw)
    expected = [read_number(cell) or (np.nan, 0, False, 0) for cell in cells]
    np.testing.assert_array_equal(np.transpose(found), expected)


def test_columns_are_the_same_in_any_batches(read, monkeypatch):
    monkeypatch.setattr(_parse, "_BATCH_CELLS", 3)
    assert content(read(CLEAN + "Total,16150,\n")) == CONTENT


def test_missing_values(read):
    markers = ["", "NA", "n/a", "NaN", "NULL", "?", "#N/A", "#DIV/0!", "\\N", "<NA>"]
    table = read("x,y,z\n1,None,0\n2,unknown,0\n" + "".join(f"{cell},{cell},0\n" for cell in markers))
    assert content(table)["x"] == [1, 2, *[None] * 10]
    assert content(table)["y"] == ["None", "unknown", *[None] * 10]


def test_words_among_numbers_are_named(read):
    table = read("x,y\n" + "".join(f"{i}.5,{i % 3}\n" for i in range(9)) + "<5,many\n")
    assert content(table)["x"][-2:] == [8.5, None]
    assert content(table)["y"][-2:] == ["2", "many"]
    assert "'<5'" in table.warnings[0]
    assert "'many'" in table.warnings[1]


def test_underscores_make_no_number(read):
    assert content(read("x,y\n2019_1,1\n2019_2,2\n"))["x"] == ["2019_1", "2019_2"]


def test_spellings_of_one_category_are_one(read):
    cells = ["Café", "CAFÉ", " Café ", "Cafe\u0301", "Ｃafé", "Café.", "Café"]
    assert content(read("x,y\n" + "".join(f"{cell},1\n" for cell in cells)))["x"] == ["Café"] * 7


def test_letters_that_differ_only_by_case_are_merged_aloud(read):
    assert "count as one" in read("x,y\nMb,1\nMB,2\nmb,3\n").warnings[0]


def test_a_short_row_is_padded_aloud(read):
    table = read("x,y,z\n1,2,3\n4,5\n6,7,8\n")
    assert content(table)["z"] == [3, None, 8]
    assert "data row 2" in table.warnings[0]


def test_a_legacy_encoding(read):
    text = "色泽,根蒂,密度\n" + "青绿,蜷缩,0.697\n乌黑,稍蜷,0.774\n浅白,硬挺,0.556\n" * 6
    assert content(read(text.encode("gbk"))) == content(read(text))
    assert list(content(read("größe,y\n1,2\n".encode("cp1252"), encoding="cp1252"))) == ["größe", "y"]


def test_names_are_neither_globs_nor_sql(read, tmp_path):
    (tmp_path / "a1.csv").write_text("other\n9\n")
    name = "x'); DROP TABLE cells; --"
    assert content(read(f'"{name}",y\n1,2\n', "a[0-9].csv")) == {name: [1], "y": [2]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("\n,,\n", "empty"),
        ("x,y\n", "no rows"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "Line 3 has more cells"),
        ("Title\n\nx,y\n1,2\n3,4\n6,7,8\n", "Line 6 has more cells"),
        ('x,y\n1,a\n2,"b\n3,c\n', "Line 3 has a quote that is never closed"),
        ('x,y\n1,a\n2,"b" c\n3,c\n', "Line 3 has a stray"),
        ("Fruit, 2020\nx;y\n1;2\n3;4\n", "first line"),
        ("x kind\n1 a b\n2 c\n", "Only spaces separate the cells.*from 2 to 3"),
        ('[{"x": 1, "y": 2}, {"x": 3, "y": 4}]', "is JSON"),
        ("<html><table><tr><td>1</td></tr></table></html>", "HTML"),
        ('"x,y,z"\n"1,2,3"\n"4,5,6"\n', "Each line is one cell"),
        ("x,y\n1,5,a\n2,5,b\n", "Line 2 has more cells"),
        (bytes(range(256)) * 4, "not text"),
        ("x," * 50_001 + "x\n1\n", "limit of 50,000 columns"),
        ("x," * 100_000 + "x\n1\n", "limit of 50,000 columns"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "binary",
)
def test_refusals_name_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("encoding", "message"), [("ascii", "is not in ascii"), ("klingon", "Unknown encoding")]
)
def test_a_wrong_encoding(read, encoding, message):
    with pytest.raises(InputError, match=message):
        read("é\n1\n", encoding=encoding)


def test_a_file_that_is_absent_or_too_large(read, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="No such file"):
        read_table(tmp_path / "absent.csv")
    monkeypatch.setattr(_decode, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read(CLEAN)


def test_a_few_digits_are_not_taken_for_utf16(read):
    assert read("x\n1.5\n1.5\n2.5\n")["x"].tolist() == [1.5, 1.5, 2.5]


@pytest.mark.parametrize("unit", [" kg", "°", "公斤", " m/s2"])
def test_numbers_typed_with_one_unit_are_numbers(read, unit):
    lines = "".join(f"{i},5{unit};{i}{'ABC'[i % 3]}\n" for i in range(20))
    table = read(f"mass;code\n{lines};1A\n", encoding="utf-8")
    assert content(table)["mass"] == [*np.arange(20) + 0.5, None]
    assert content(table)["code"][:2] == ["0A", "1B"]
    assert table.warnings == [f"The cells of 'mass' are read as numbers, in the unit {unit.strip()!r}."]


def test_two_units_are_never_mixed(read):
    table = read("mass,y\n" + "".join(f"{i}.5 kg,1\n" for i in range(9)) + "950 g,1\n")
    assert content(table)["mass"][-1] == "950 g"
    assert "one unit" in table.warnings[0]


@pytest.mark.parametrize("spelling", ["{}-Jan-20", "{}Jan2020", "{}:00", "202{}-01"])
def test_the_end_of_a_date_is_no_unit(read, spelling):
    cells = [spelling.format(day) for day in range(1, 9)]
    assert content(read("x,y\n" + "".join(f"{cell},1\n" for cell in cells)))["x"] == cells


def test_a_mark_after_another_separator_is_the_decimal_one(read):
    table = read("x\ty\n1 234,567\t1'234.567\n")
    assert (content(table), table.warnings) == ({"x": [1234.567], "y": [1234.567]}, [])


@pytest.mark.parametrize("marks", [".,", ",."])
def test_a_minus_may_come_last_unless_it_stands_for_no_cents(read, marks):
    cells = ["1,234.5-", "0.25-", "7-", "3%-", "1e-2-", "4.5−", "12.-", "1,200.-", "2.5"]
    table = read("x;y\n" + "".join(f"{cell};1\n" for cell in cells).translate(str.maketrans(".,", marks)))
    assert (content(table)["x"], table.warnings) == ([-1234.5, -0.25, -7, -3, -0.01, -4.5, 12, 1200, 2.5], [])


def test_open_ended_bands_are_no_negative_numbers(read):
    table = read("age,debt\n20-,20-\n30-,30-\n40-,5\n")
    assert content(table) == {"age": ["20-", "30-", "40-"], "debt": [-20, -30, 5]}


def test_lakhs_and_currency_codes(read):
    assert content(read('x,y\n"1,23,456",1\n"12,34,567.5",2\n'))["x"] == [123_456, 1_234_567.5]
    table = read("x,y\n" + "".join(f"EUR {i}.5,Batch {i}\n" for i in range(8)))
    assert (table["x"][1], table["y"][1]) == (1.5, "Batch 1")


@pytest.mark.parametrize("text", ['"x","y"\n"a",1,2\n"b",3,4\n', "x\ty\na\t1\t2\nb\t3\t4\n"])
def test_row_names_as_r_writes_them(read, text):
    assert content(read(text)) == {"Unnamed: 0": ["a", "b"], "x": [1, 3], "y": [2, 4]}


def test_a_long_preamble(read):
    table = read("".join(f"# note {i}, and more\n" for i in range(70)) + "x,y,z\n" + "1,2,3\n" * 100)
    assert (table.columns, len(table)) == (["x", "y", "z"], 100)


SALES = "shop,units,price\n" + "".join(f"{'ab'[i % 2]},{i * i},{i}.25\n" for i in range(1, 8))


@pytest.mark.parametrize("last", ["Gesamt,140,29.75", ",140,", "Tous,140,4.25"])
def test_sums_are_known_under_any_label(read, last):
    table = read(SALES + last)
    assert content(table) == content(read(SALES))
    assert "holds totals" in table.warnings[0]


@pytest.mark.parametrize("text", [SALES + "a,150,31", "x\n1\n2\n3\n6\n", "x\n" + "1\n-1\n" * 5 + "1\n1\n"])
def test_a_last_row_that_is_no_total_stays(read, text):
    assert len(read(text)) == len(text.split()) - 1


def test_a_last_label_that_other_rows_have_is_a_category(read):
    table = read("grade,x\nAverage,1\nGood,2\nAverage,7\n")
    assert (len(table), table.warnings) == (3, [])


def test_subtotals_are_pointed_out(read):
    assert "'a Total'" in read("shop,x\na,1\na,2\na Total,3\nb,5\n").warnings[0]


def test_a_long_column_of_ids_keeps_its_letter_case(read, monkeypatch):
    monkeypatch.setattr(_categories, "MAX_MERGED", 3)
    table = read("x,y\naB3,1\nNA,2\nAb3,3\n aB3 ,4\n,5\n")
    assert content(table)["x"] == ["aB3", None, "Ab3", "aB3", None]
    assert table.find("x", "").n_distinct == 2
