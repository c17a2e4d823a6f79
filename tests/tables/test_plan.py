import numpy as np
import pytest

from julei._messages import InputError
from julei.tables import NumberColumn, Table, TextColumn, date_warnings, fit_encoding, plan_columns
from julei.tables.encode import _encoding

N = 60
ROWS = np.arange(N)
SPREAD = np.sin(ROWS)
SKEWED = np.exp(np.linspace(0, 3, N) ** 2)


def column(name, cells):
    if not isinstance(cells[0], str):
        return NumberColumn(name, np.resize(np.array(cells, dtype=float), N))
    levels = sorted(set(cells) - {""})
    codes = np.array([levels.index(cell) if cell else -1 for cell in cells], dtype=np.int32)
    return TextColumn(name, np.resize(codes, N), levels)


def table_of(cells, name="x"):
    return Table([column(name, cells), column("other", SPREAD)], [])


def plan(cells, name="x", **options):
    return plan_columns(table_of(cells, name), **options)


def encode(cells, scale="auto"):
    table = table_of(cells)
    return fit_encoding(table, plan_columns(table, scale=scale), scale=scale).apply(table)


@pytest.mark.parametrize(
    ("name", "cells", "role", "reason"),
    [
        ("x", SPREAD, "number", "standardised"),
        ("x", SKEWED, "number", "skewed"),
        ("x", SKEWED - 2, "number", "standardised"),
        ("area", ROWS**2, "number", "standardised"),
        ("number of visits", ROWS * 3 % 41, "number", "standardised"),
        ("humid", ROWS * 3, "number", "standardised"),
        ("NO", SPREAD, "number", "standardised"),
        ("x", [0.5, 1.5], "number", "standardised"),
        ("x", [1, 2, 3, 4, 5, 6], "number", "integers with 6 values, taken as ordered"),
        ("x", [1, 2, 3, 4, 5], "number", "integers with 5 values, taken as ordered"),
        ("x", [0, 1], "category", "integers"),
        ("store_id", [1, 2, 3], "category", "codes"),
        ("x", ["a", "b", ""], "category", "text with 2 values; 20 missing"),
        ("x", ["may", "oct"], "category", "text"),
        ("x", [7], "excluded", "constant"),
        ("x", ["a"], "excluded", "constant"),
        ("x", [np.nan], "excluded", "empty"),
        ("x", [1.5, 2.5, np.nan, np.nan, np.nan], "excluded", "60% missing"),
        ("x", ROWS[::-1] + 100, "excluded", "an id"),
        ("customerID", ROWS // 2 * 7, "excluded", "an id"),
        ("x", [f"note {row}" for row in ROWS], "excluded", "text with 60 distinct"),
        ("x", [20200131, 20211201], "excluded", "dates"),
        ("created_at", 1_600_000_000 + ROWS**2, "excluded", "dates"),
        ("sales to date", 20_000 + ROWS**2, "number", "standardised"),
        ("lines of code", ROWS**2, "number", "standardised"),
        ("uric acid", ROWS**2, "number", "standardised"),
        ("atomic number", ROWS % 9, "number", "integers"),
        ("store_id", ROWS % 9, "category", "codes"),
        ("userid", ROWS**2, "excluded", "an id"),
        ("__index_level_0__", ROWS**2, "excluded", "an id"),
        ("Order Date", 45000 + ROWS % 9, "excluded", "dates"),
    ],
)
def test_column_rules(name, cells, role, reason):
    first = plan(cells, name)[0]
    assert first.role == role
    assert first.reason.render("command").startswith(reason)


@pytest.mark.parametrize(
    "spelling",
    [
        "2020-01-0{}",
        "{}/1/2020",
        "0{}.01.20",
        "{}-Jan-20",
        "January {}, 2020",
        "Mon, {} Jan 2020 10:00",
        "2020-01-0{}T10:00:00+02:00",
        "2020年1月{}日",
    ],
)
def test_dates_in_any_spelling(spelling):
    assert plan([spelling.format(day) for day in (1, 2, 3)])[0].reason.render("command") == "dates"


def test_options_override_the_rules():
    assert [each.role for each in plan(ROWS, columns=["x"])] == ["number", "excluded"]
    assert [each.role for each in plan(SPREAD, ignore=["x"])] == ["excluded", "number"]
    assert [each.role for each in plan(ROWS, "Body Mass", truth="body_mass")] == ["truth", "number"]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (SPREAD, {"truth": "othre"}, "truth= names 'othre'.*did you mean 'other'"),
        (SPREAD, {"ignore": ["zzz"]}, "there are 'x', 'other'"),
        (SPREAD, {"columns": ["x"], "truth": "x"}, "held out"),
        ([np.nan], {"truth": "x"}, "no values"),
        ([1], {"ignore": ["other"]}, "No column is left.*constant"),
        ([1, 2, np.inf], {}, "infinite in data row 3"),
        ([str(row) for row in range(1001)], {"columns": ["x"]}, "limit of 1,000"),
    ],
)
def test_refusals(cells, options, message):
    with pytest.raises(InputError, match=message):
        plan(cells, **options)


def test_the_known_numbers_alone_set_the_scale():
    known = np.array([0.5, 1.5, 9.5])
    np.testing.assert_allclose(encode([*known, np.nan])[:3, 0], (known - known.mean()) / known.std())


def test_zero_and_one_weigh_what_no_and_yes_do():
    np.testing.assert_array_equal(encode([0, 0, 0, 1]), encode(["no", "no", "no", "yes"]))


@pytest.mark.parametrize("cells", [["b", "", "a"], [7, np.nan, 3]])
def test_categories_are_one_hot_with_a_level_for_missing(cells):
    assert encode(cells)[:3, :-1].tolist() == [[0, 0.5, 0], [0, 0, 0.5], [0.5, 0, 0]]


@pytest.mark.parametrize("unit", [1e-300, 1e-3, 1e300])
@pytest.mark.parametrize("cells", [SPREAD, SKEWED, SKEWED - 1], ids=["plain", "skewed", "skewed from zero"])
def test_the_encoding_has_no_unit(cells, unit):
    np.testing.assert_allclose(encode(cells * unit), encode(cells), atol=1e-9)


def test_the_encoding_has_no_origin():
    np.testing.assert_allclose(encode(SPREAD + 1e9), encode(SPREAD), atol=1e-5)


def test_too_large_a_matrix_is_refused(monkeypatch):
    monkeypatch.setattr(_encoding, "MAX_VALUES", 2 * N)
    with pytest.raises(InputError, match="60 rows of 3 encoded columns"):
        encode(["a", "b"])


def test_many_codes_are_left_out_however_often_they_repeat():
    rows = np.arange(1000.0)
    table = Table([NumberColumn("zip", rows % 60), NumberColumn("x", np.sin(rows))], [])
    assert plan_columns(table)[0].reason.render("command").startswith("an id")


def test_numbers_that_may_be_dates_are_used_aloud():
    (warning,) = date_warnings(plan(43_831 + 5 * ROWS, "seen"))
    assert "'seen' are used as measurements" in warning.render("command")
    assert date_warnings(plan(20_000 + 500 * ROWS)) == []


def test_a_marker_is_no_amount():
    cells = np.where(ROWS % 2, -1, ROWS + 10)
    assert "-1 in 30 rows is taken to mean none" in plan(cells)[0].reason.render("command")
    amounts, marks = encode(cells)[:, :2].T
    present = cells[::2]
    np.testing.assert_allclose(amounts[::2], (present - present.mean()) / present.std())
    np.testing.assert_allclose(marks, (cells == -1) * np.sqrt(0.5))
    assert "none" not in plan(ROWS % 20 - 1)[0].reason.render("command")


def test_each_scale_by_its_definition():
    lower, median, upper = np.percentile(SKEWED, [25, 50, 75])
    logs = np.log(SKEWED)
    expected = {
        "auto": (logs - logs.mean()) / logs.std(),
        "standard": (SKEWED - SKEWED.mean()) / SKEWED.std(),
        "robust": (SKEWED - median) / (upper - lower),
        "none": SKEWED,
    }
    for scale, values in expected.items():
        np.testing.assert_allclose(encode(SKEWED, scale)[:, 0], values, atol=1e-12)
