import datetime as dt
import json
import pickle
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import squareform
from sklearn.base import BaseEstimator, clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import julei
from julei._backends.threads import Threads
from julei.distances import Gower, MinkovDM, pairwise
from julei.distances._open import open_data
from julei.distances._pairwise import distance_matrix
from tests.distances.mixed import mixed_rows
from tests.reference import distances as naive
from tests.samples import TILE_EDGES, col

DAISY = json.loads((Path(__file__).parents[1] / "frozen" / "daisy.json").read_text())["cases"]
PEOPLE = {"age": [20, 30, 60, None], "eyes": ["grey", "grey", None, "blue"], "fit": [True, None, False, True]}
EXPECTED = squareform([0.125, 1, 0.5, 0.75, 1, 1])
THREADS = Threads(2)


def gower(X, Y=None, **params):
    return pairwise(X, Y, "gower", **params)


class Method(BaseEstimator):
    def __init__(self, metric):
        self.metric = metric


@settings(max_examples=60)
@given(st.sampled_from(TILE_EDGES[:11]), st.integers(0, 999), st.sampled_from([0, 0.05, 0.3]), st.booleans())
def test_follows_the_definition(n_rows, seed, gaps, is_weighted):
    fitted, X, Y = (mixed_rows(n, seed + n, gaps) for n in (5, n_rows + 6, n_rows))
    weights = [1, 0.5, 0, 3, 2, 1] if is_weighted else None
    metric = Gower(weights=weights, categorical=[5]).fit(fitted)
    expected = naive.gower(X, Y, fitted, {3, 4, 5}, weights)
    if np.isnan(expected).any():
        with pytest.raises(ValueError, match="no Gower distance"):
            pairwise(X, Y, metric)
    else:
        assert_allclose(pairwise(X, Y, metric), expected, rtol=1e-14)


@pytest.mark.parametrize("name", DAISY)
def test_agrees_with_daisy(name, table):
    case = DAISY[name]
    ordinal = {list(case["columns"]).index(column): levels for column, levels in case["ordinal"].items()}
    found = gower(table(case["columns"]), weights=case["weights"], ordinal=ordinal)
    assert_allclose(squareform(found), case["condensed"], rtol=1e-13)


def test_every_kind_of_table_is_read_alike(table):
    assert_array_equal(gower(table(PEOPLE)), EXPECTED)
    assert_array_equal(pairwise(table(PEOPLE), metric=Gower().fit(pd.DataFrame(PEOPLE))), EXPECTED)


@pytest.mark.parametrize(
    "X",
    [
        np.array([[0], [10], [20]]),
        np.array([[0], [100], [200]], np.uint8),
        np.array([[-100], [0], [100]], np.int8),
        1.7e9 + col(0, 10, 20),
        1e-300 * col(0, 2, 4),
        2.0**900 * col(-1, 0, 1),
        sparse.csr_array(col(0, 1, 2)),
        [[Decimal("0.5")], [1], [np.float32(1.5)]],
        np.array([["2020-01-01"], ["2020-01-03"], ["2020-01-05"]], "M8[ns]"),
    ],
)
def test_numbers_count_by_their_range(X):
    assert gower(X)[0].tolist() == [0, 0.5, 1]


def test_text_columns(frame):
    assert gower(frame({"a": ["x", "y", "x"], "b": ["1", "2", "3"]}))[0].tolist() == [0, 1, 0.5]
    assert gower(np.array([["x", "p"], ["x", "q"]]))[0, 1] == 0.5


@pytest.mark.parametrize(
    "X",
    [
        [[0, 0], [1, np.nan], [2, 4]],
        [[0, 0], [1, pd.NA], [2, 4]],
        np.array([[0, 0], [1, np.nan], [2, 4]], np.float32),
        np.ma.masked_equal([[0, 0], [1, -99], [2, 4]], -99),
        pl.DataFrame({"a": [0, 1, 2], "b": [0.0, np.nan, 4.0]}),
        pa.table({"a": [0, 1, 2], "b": pa.array(["p", None, "q"]).dictionary_encode()}),
        pd.DataFrame({"a": [0, 1, 2], "b": pd.to_datetime(["2020", None, "2021"]), "c": None}),
    ],
)
def test_a_missing_cell_leaves_its_column_out(X):
    assert gower(X)[1].tolist() == [0.5, 0, 0.5]


@pytest.mark.parametrize(
    "start",
    [dt.date(2020, 1, 1), dt.datetime(2020, 1, 1, 9), dt.datetime(2020, 1, 1, tzinfo=dt.UTC), dt.timedelta()],
)
def test_times_are_numbers(start, table):
    times = {"when": [start + dt.timedelta(days) for days in (0, 1, 4)]}
    fitted = Gower().fit(pl.DataFrame(times))
    assert pairwise(table(times), pl.DataFrame(times), fitted)[0].tolist() == [0, 0.25, 1]


@pytest.mark.parametrize(
    "cells", [["0", "?", "1", "4"], ["0.5", "NA", "1.5", "4.5"], ["$0", "", "$1,000.00", "$4,000.00"]]
)
def test_columns_are_typed_as_the_encoder_types_them(cells, table):
    X = table({"x": cells, "one": [1] * 4})
    assert (2 * gower(X)[0]).tolist() == [0, 0, 0.25, 1]
    assert next(iter(julei.TableEncoder().fit(X).plan_.values())).role == "number"


def test_numbers_beside_text_are_numbers():
    assert gower([[0, "a"], ["?", "a"], [1, "a"], [4, "b"]])[0].tolist() == [0, 0, 0.125, 1]
    assert gower(np.array([[0, "a"], [1, "a"], [4, "b"]]))[0].tolist() == [0, 0.125, 1]
    with pytest.warns(UserWarning, match="counts as missing: 'lost'"):
        assert gower([[cell, 1] for cell in [*range(6), "lost"]])[0, -2:].tolist() == [0.5, 0]


def test_spellings_of_a_category_are_one_unless_they_are_listed():
    assert gower([["Red"], ["red "], ["blue"]])[0].tolist() == [0, 0, 1]
    assert gower([["NA"], ["a"], ["A"]], ordinal={0: ["NA", "a", "A"]})[0].tolist() == [0, 0.5, 1]


def test_a_saved_metric_keeps_the_decimal_mark(tmp_path):
    julei.save(Gower().fit([["0,5"], ["1,5"], ["2,5"]]), tmp_path / "gower.julei")
    assert pairwise([["1,250"]], [["2,250"]], julei.load(tmp_path / "gower.julei")).tolist() == [[0.5]]


@pytest.mark.subprocess
def test_the_metrics_load_no_database():
    code = "import sys, julei.distances as d; d.Gower().fit([[1, 'a']]); assert 'duckdb' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


SIZES, LEVELS = ["S", "XL", "M", None], ["XS", "S", "M", "L", "XL"]


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"size": pd.Categorical(SIZES, LEVELS, ordered=True), "one": 1}),
        pd.DataFrame({"size": pd.cut([1.5, 4.5, 2.5, np.nan], range(6)), "one": 1}),
        pl.DataFrame({"size": pl.Series(SIZES, dtype=pl.Enum(LEVELS)), "one": 1}),
        pa.table(
            {"size": pa.DictionaryArray.from_arrays([1, 4, 2, None], LEVELS, ordered=True), "one": [1] * 4}
        ),
    ],
)
def test_an_ordered_type_counts_by_rank(X):
    assert_allclose(2 * gower(X)[0], [0, 1, 1 / 3, 0])
    assert (2 * gower(X, categorical="size")[0]).tolist() == [0, 1, 1, 0]


def test_an_unordered_type_has_no_rank():
    for X in (
        pd.DataFrame({"a": pd.Categorical([1, 2, 9])}),
        pl.DataFrame({"a": list("abc")}, {"a": pl.Categorical}),
    ):
        assert gower(X)[0].tolist() == [0, 1, 1]


@pytest.mark.parametrize("categorical", ["id", ["id"], [1], [-1], np.array([1]), [False, True]])
def test_numbers_as_categories_keep_every_digit(categorical, frame):
    X = frame({"x": [0, 0, 0], "id": [2**60, 2**60 + 1, 2**60]})
    assert gower(X, categorical=categorical)[0].tolist() == [0, 0.5, 0]


def test_a_number_names_a_column_before_it_places_one():
    assert gower(pd.DataFrame({1: [0, 1, 2], 0: [0, 0, 0]}), categorical=[1])[0, 1] == 0.5


@pytest.mark.parametrize(
    "weights", [[3, 1, 0], {"a": 3, "notes": 0}, pd.Series({"notes": 0, "b": 1e280, "a": 3e280})]
)
def test_weights(weights):
    X = pd.DataFrame({"a": [0, 1], "b": ["x", "x"], "notes": [["never"], ["read"]]})
    assert gower(X, weights=weights)[0, 1] == pytest.approx(0.75)


def test_ranges_are_fixed_at_fit():
    fitted = Gower().fit(col(0, 10))
    assert pairwise(col(0), col(5, 30), fitted).tolist() == [[0.5, 3]]
    assert gower(col(0), col(15, 30)).tolist() == [[0.5, 1]]


def test_unseen_categories_equal_only_themselves():
    fitted = Gower().fit([["a"], ["b"]])
    assert pairwise([["c"], ["d"]], [["d"], ["a"], ["e"]], fitted).tolist() == [[1, 1, 1], [0, 1, 1]]
    model = open_data([["c"], ["d"], ["a"]], fitted, None, THREADS).take(np.arange(3))
    met = pickle.loads(pickle.dumps(model)).meet([["e"], ["d"]], THREADS)
    assert distance_matrix(met, model, THREADS).tolist() == [[1, 1, 1], [1, 0, 1]]


def test_columns_are_matched_by_name(frame):
    backwards = frame(dict(reversed(PEOPLE.items())))
    assert_array_equal(gower(frame(PEOPLE), backwards), EXPECTED)
    assert_array_equal(pairwise(backwards, metric=Gower().fit(frame(PEOPLE))), EXPECTED)


def test_an_estimator_records_the_columns(table):
    method = Method("gower")
    data = open_data(table(PEOPLE), "gower", {"weights": [1, 1, 1]}, THREADS, estimator=method)
    assert method.n_features_in_ == 3
    assert_array_equal(distance_matrix(data.meet(table(PEOPLE), THREADS, method), data, THREADS), EXPECTED)
    assert not data.metric.has_mean
    assert not data.metric.obeys_triangle


@parametrize_with_checks([Gower(), MinkovDM()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_fit_survives_clone_and_pickle():
    method = Method(Gower().fit(col(0, 10)))
    for copy in clone(method), pickle.loads(pickle.dumps(method)):
        assert copy.metric is not method.metric
        assert pairwise(col(0, 1), metric=copy.metric)[0, 1] == 0.1


def test_the_callers_metric_is_neither_changed_nor_followed():
    metric = Gower()
    pairwise(col(0, 1), metric=metric)
    assert not hasattr(metric, "n_features_in_")
    data = open_data(col(0, 1), metric.fit(col(0, 10)), None, THREADS)
    metric.fit([["a"]])
    assert distance_matrix(data.meet(col(5), THREADS), data, THREADS).tolist() == [[0.5, 0.4]]


def test_new_parameters_are_not_ignored_by_an_old_fit():
    method = clone(Method(Gower().fit([[0, 0], [1, 1]]))).set_params(metric__weights=[3, 1])
    assert pairwise([[0, 0], [1, 0]], metric=method.metric)[0, 1] == 0.75


def test_a_pair_with_no_column_in_common_is_found_among_many():
    X = np.ones((200_000, 9))
    X[np.arange(len(X)), np.arange(len(X)) % 9] = np.nan
    X[150_000], X[170_003] = [1] * 4 + [np.nan] * 5, [np.nan] * 3 + [1] * 6
    assert len(open_data(X, "gower", None, THREADS)) == len(X)
    X[170_003, 3] = np.nan
    with pytest.raises(ValueError, match="Row 150000 of X and row 170003 of X have no column in common"):
        open_data(X, "gower", None, THREADS)


AB = pd.DataFrame({"a": [1, 2], "b": ["x", "y"]})


@pytest.mark.parametrize(
    ("tables", "params", "message"),
    [
        (([[1, 2], [1, None]], [[None, 2]]), {}, "Row 1 of X and row 0 of Y have no column in common"),
        (([[1, 2], [None, 3]],), {"weights": [1, 0]}, "Row 1 of X has no value"),
        ((AB, AB.assign(a=["p", "q"])), {}, "'a' must hold numbers, but has only 'p', 'q'"),
        ((col(np.nan, 1, np.inf),), {}, "row 2, column 0 of X is inf"),
        ((col(-1e308, 1e308),), {}, "overflow"),
        ((np.array([[1j]]),), {}, "Complex"),
        ((pd.DataFrame({"a": ["1,234", "2.5", "3,5"]}),), {}, "decimal mark or a thousands separator"),
        (([1, 2, 3],), {}, r"shape \(3,\)"),
        (([[1, 2], [3]],), {}, "equally long rows"),
        ((AB[:0],), {}, "Found 0 sample"),
        ((AB, AB[["a"]]), {}, "Y must have .* lacks 'b'"),
        ((AB, AB.assign(c=1)), {}, "also has 'c'"),
        ((AB, [[1]]), {}, "Y has 1 features"),
        ((AB,), {"categorical": ["c"]}, "categorical names the column 'c'.* 'a', 'b'"),
        ((AB,), {"categorical": [True]}, "categorical names the column True"),
        ((AB.to_numpy(),), {"weights": {"a": 1}}, "use 0 to 1"),
        ((AB,), {"weights": [1, -1]}, "weights must hold"),
        ((AB,), {"weights": [0, 0]}, "weights must hold"),
        ((AB,), {"ordinal": ["b"]}, "ordinal must be a dict"),
        ((AB,), {"ordinal": {"b": {"x", "y"}}}, "in order"),
        ((AB,), {"ordinal": {"b": ["x", "y", "x"]}}, "once"),
        ((AB,), {"ordinal": {"b": ["x", "z"]}}, "Row 1, column 'b' of X holds 'y', which has no rank"),
        ((AB,), {"ordinal": {"b": ["x", "y"]}, "categorical": [1]}, "'b' is in both"),
        ((AB,), {"w": [1, 1]}, "takes only categorical, ordinal, weights; got 'w'"),
    ],
)
def test_refusals(tables, params, message):
    with pytest.raises(ValueError, match=message):
        gower(*tables, **params)


def test_refusals_of_instances():
    with pytest.raises(ValueError, match="beyond its fitted range"):
        pairwise(col(0, 1e100), metric=Gower().fit(col(0, 1e-300)))
    with pytest.raises(ValueError, match="takes no parameters"):
        pairwise(AB, metric=Gower(), weights=[1, 1])
    with pytest.raises(ValueError, match="pass an instance"):
        pairwise(AB, metric=Gower)


def test_empty_text_that_is_a_level_is_not_missing():
    """A metric of format 1 may have that level, and so may a list in `ordinal`."""
    metric = Gower(ordinal={"size": ["", "S", "L"]}).fit(
        pd.DataFrame({"size": ["", "S", "L"], "x": [0.0, 1, 2]})
    )
    new = pd.DataFrame({"size": pd.Series(["", None, "L"], dtype=object), "x": [0.0, 0, 0]})
    assert pairwise(new, metric=metric)[2].tolist() == [0.5, 0, 0]


@pytest.mark.parametrize("value", [1, 2.5, True])
def test_a_value_and_its_text_stay_apart_where_both_are_levels(value):
    """A metric of format 1 may have both, and so may a list in `ordinal`."""
    table = pd.DataFrame({"code": pd.Series([value, "a", str(value)], dtype=object)})
    assert pairwise(table, metric=Gower(ordinal={"code": table["code"].tolist()}))[0].tolist() == [0, 0.5, 1]
