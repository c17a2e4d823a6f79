"""A guess never silently changes a value, and a model reads new rows as it read the old ones."""

import numpy as np
import pandas as pd
import pytest

from julei import TableEncoder, read_table
from julei.tables.columns._names import names_like

ROWS = np.arange(300)


def lines(header, *columns, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [header, *zip(*columns, strict=True)])


def use(cells, name="x", **options):
    return TableEncoder(**options).fit({name: cells, "other": np.sin(np.arange(len(cells)))}).plan_[name]


@pytest.mark.parametrize(
    ("amounts", "marker"),
    [
        (ROWS % 5 + 1, 999),
        (ROWS % 7 + 1, 99),
        (ROWS % 5 + 1, -9),
        (ROWS % 80 + 18, 999),
        (ROWS % 61 - 20, -9999),
    ],
)
def test_a_code_far_from_the_amounts_is_no_amount(amounts, marker):
    cells = np.where(ROWS % 13, amounts, marker)
    encoded = TableEncoder().fit_transform({"q": cells})
    kept = cells[cells != marker]
    np.testing.assert_allclose(encoded[cells != marker, 0], (kept - kept.mean()) / kept.std())


@pytest.mark.parametrize(
    ("amounts", "value"),
    [(280 + ROWS % 217, 999), (20 + ROWS % 25, 99), (1500 + 7 * ROWS, 9999), (ROWS % 9, -1)],
)
def test_a_value_that_could_be_an_amount_is_one(amounts, value):
    cells = np.where(ROWS % 11, amounts, value)
    encoder = TableEncoder().fit({"price": cells})
    assert encoder.get_feature_names_out().tolist() == ["price"]
    np.testing.assert_allclose(encoder.inverse_transform(encoder.transform({"price": cells}))[:, 0], cells)


@pytest.mark.parametrize("code", ["9", "DK"])
def test_codes_that_the_user_names_are_missing_in_the_fit_and_in_new_rows(save, code):
    answers = np.where(ROWS % 10, ROWS % 7 + 1, 0).astype(str).astype(object)
    answers[::10] = code
    path = save(lines(["q", "age"], answers, ROWS % 50 + 5))
    table = read_table(path, missing={"q": [code]})
    assert (np.isnan(table["q"]) == (ROWS % 10 == 0)).all()
    assert (table.warnings, np.isnan(table["age"]).any()) == ([], False)
    encoder = TableEncoder(["q"], missing=[code]).fit(read_table(path))
    coded, empty, middle = encoder.transform({"q": [code, None, 4]}).ravel()
    assert coded == empty == pytest.approx(middle, abs=0.01)


@pytest.mark.parametrize(
    ("amount", "zero"),
    [(" ${:,.2f} ", " $-   "), (" £{:,.2f} ", " £ -   "), ("{:.2f} €", " -   € "), (" {:,.2f} ", " -   ")],
)
def test_the_accounting_dash_is_zero(read, amount, zero):
    table = read(
        lines(
            ["spend", "y"], [f'"{amount.format(1000 + i) if i % 2 else zero}"' for i in range(20)], ROWS[:20]
        )
    )
    assert (table["spend"][:2].tolist(), table.warnings) == ([0, 1001], [])


def test_a_bare_dash_is_not_known_to_be_zero(read):
    table = read(lines(["x", "y"], ["-", *(ROWS[:20] / 4)], ROWS[:21]))
    assert np.isnan(table["x"][0])
    assert "'-'" in table.warnings[0]


def test_an_accounting_negative_has_its_sign_outside_the_brackets(read):
    assert read('x,y\n" $(1,234.50)",1\n" $ 7.25 ",2\n')["x"].tolist() == [-1234.5, 7.25]


@pytest.mark.parametrize("units", [("${}", "€{}", "¥{}"), ("{}%", "£{}"), ('"$1,00{}.50"', '"£1,00{}.50"')])
def test_currencies_are_never_mixed(read, units):
    cells = [units[i % len(units)].format(i % 10) for i in range(30)]
    table = read(lines(["price", "y"], cells, ROWS[:30]), encoding="utf-8")
    assert table["price"].tolist() == [cell.strip('"') for cell in cells]
    assert "one unit" in table.warnings[0]


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), ("\t", "."), (";", ",")])
def test_a_mark_with_two_plausible_readings_is_the_user_s_to_name(save, separator, mark):
    cells = [cell.replace(".", mark) for cell in ["100", "1.125", "250", "2.375", "500", "7.625"]]
    path = save(lines(["dose", "y"], cells, [1, 5, 2, 9, 4, 7], separator=separator))
    table = read_table(path)
    assert table["dose"][1] == 1.125
    assert "decimal=" in table.warnings[0]
    with pytest.raises(ValueError, match=f"'dose'.*'1{mark}125'.*decimal="):
        TableEncoder().fit(table)
    TableEncoder(["y"]).fit(table)
    for decimal, value in [(mark, 1.125), ("point" if mark == "," else "comma", 1125)]:
        table = read_table(path, decimal=decimal)
        assert (table["dose"][1], table.warnings) == (value, [])
        TableEncoder().fit(table)


@pytest.mark.parametrize(
    "levels", [["AaBb", "AABB", "aabb"], ["AA", "Aa", "aa"], ["AbC", "aBc", "ABC", "abc"]]
)
def test_letter_case_that_means_something_is_kept(read, levels):
    table = read(lines(["type", "y"], levels * 10, ROWS[: 10 * len(levels)] / 2))
    assert table["type"][: len(levels)].tolist() == levels
    encoder = TableEncoder(["type"]).fit(table)
    together = encoder.transform({"type": levels})
    assert len(np.unique(together, axis=0)) == len(levels)
    np.testing.assert_array_equal(encoder.transform({"type": levels[-2:]}), together[-2:])
    ranks = TableEncoder(["type"], ordinal={"type": levels}, scale="none").fit_transform(table)
    assert ranks[: len(levels), 0].tolist() == list(range(len(levels)))
    ordered = pd.DataFrame({"type": pd.Categorical(levels * 2, levels, ordered=True)})
    assert TableEncoder(scale="none").fit_transform(ordered)[: len(levels), 0].tolist() == list(
        range(len(levels))
    )


def test_careless_letter_case_is_not(read):
    assert set(read("x,y\niPhone,1\niphone,2\nIPHONE,3\niPhone,4\n")["x"]) == {"iPhone"}


GAPPY = np.delete(np.arange(7_310_000, 7_310_330), np.arange(5, 330, 11))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("ref", GAPPY),
        ("ref", np.random.default_rng(0).permutation(GAPPY)),
        ("ticket", np.cumsum(1 + ROWS * 7 % 9)),
        ("card", 6_200_000_000 + np.cumsum(1 + ROWS**2 % 9973)),
        *((name, 1000 + ROWS**2) for name in ("会员卡号", "手机号", "rownames", "UID")),
    ],
)
def test_serial_numbers_are_no_measurements(name, cells):
    assert use(cells, name).role == "excluded"


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("area", np.random.default_rng(0).choice(90_000, 300, replace=False)),
        ("dose", 5 * ROWS),
        ("信号", ROWS**2),
    ],
)
def test_distinct_measurements_are_no_serial_numbers(name, cells):
    assert use(cells, name).role == use(np.sort(cells), name).role == "number"


@pytest.mark.parametrize(
    ("fitted", "new"),
    [("CD4+", "CD4-"), ("CD4", "CD4-"), ("growth %", "growth $"), ("Q1.1", "Q11"), ("age<5", "age>5")],
)
def test_a_sign_is_part_of_a_name(fitted, new):
    with pytest.raises(ValueError, match="lack"):
        TableEncoder().fit({fitted: ROWS / 2}).transform({new: [1.5]})


@pytest.mark.parametrize("name", ["body_mass_g", "BodyMass(g)", "body-mass, g", "Body.Mass..g."])
def test_punctuation_between_words_is_not(name):
    assert names_like(["Body Mass (g)", "mass"], name) == ["Body Mass (g)"]


@pytest.mark.parametrize(("decimal", "thousands", "separator"), [(",", ".", ";"), (".", ",", "\t")])
@pytest.mark.parametrize(
    "new", ["income\n52T000\n", "income;z\n52T000;1.5\n", "income\tz\n52T000\t1,5\n700\t2,5\n9\t3,5\n"]
)
def test_a_new_number_is_read_with_the_fitted_decimal_mark(read, decimal, thousands, separator, new):
    incomes = [f"{40 + i % 20}{thousands}{100 + i}" for i in range(50)]
    table = read(
        lines(["income", "age"], incomes, [f"{30 + i % 9}{decimal}5" for i in range(50)], separator=separator)
    )
    encoder = TableEncoder(["income"], scale="none").fit(table)
    text = new.replace("T", thousands)
    assert encoder.transform(read(text.replace("52,000\n", '"52,000"\n'), "new.tsv"))[0, 0] == 52_000


def test_new_rows_with_the_other_decimal_mark_are_not_misread(read):
    encoder = TableEncoder(scale="none").fit({"x": 1 + ROWS / 128})
    text = "x;y\n1,125;1\n2,5;2\n1,25;3\n3,5;4\n"
    with pytest.raises(ValueError, match="'1,125' seems to have another decimal mark"):
        encoder.transform(read(text))
    assert encoder.transform(read(text, decimal="comma"))[0, 0] == 1.125


@pytest.mark.parametrize(("fitted", "other"), [("{} kg", "{} g"), ("${}", "€{}")])
def test_new_rows_are_read_in_the_fitted_unit(fitted, other):
    encoder = TableEncoder(scale="none").fit({"x": [fitted.format(i / 2) for i in range(30)]})
    for others in ([], [str(i) for i in range(30)], ["unknown"]):
        assert encoder.transform({"x": [fitted.format(39), *others]})[0, 0] == 39
    for n_rows in (1, 30):
        with pytest.raises(ValueError, match="was fitted to numbers in"):
            encoder.transform({"x": [other.format(i) for i in range(n_rows)]})


def test_a_word_among_codes_is_a_new_category_whatever_the_other_rows_hold():
    encoder = TableEncoder().fit({"store_id": [None, *range(8)] * 10})
    for others in ([], list(range(8)) * 3):
        assert not encoder.transform({"store_id": ["web", *others]})[0].any()


@pytest.mark.parametrize("cell", ["..", "<0.1"])
def test_a_warning_comes_once_for_all_columns(read, cell):
    columns = [[cell if (i + j) % 7 == 3 else f"{i * j % 53}.5" for i in range(80)] for j in range(1, 31)]
    (warning,) = read(lines([f"series {j}" for j in range(30)], *columns)).warnings
    assert "and 27 more" in warning
    assert f"{sum(each.count(cell) for each in columns)} cell" in warning


@pytest.mark.parametrize(("code", "expected"), [(9999, [np.nan, 9000, 3101]), (9, [9999, 9000, 3101])])
def test_missing_codes_are_sought_after_the_decimal_mark_is_applied(read, code, expected):
    table = read(lines("xy", [1, 2, 4], ["9.999", "9.000", "3.101"]), missing=[code], decimal="comma")
    np.testing.assert_array_equal(table["y"], expected)
