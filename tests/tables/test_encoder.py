import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import julei
from julei import TableEncoder

CELLS = {
    "id": list(range(8)),
    "mass": [1.5, 2.5, None, 4.5, 1.5, 3.5, 2.5, 8.5],
    "colour": ["red", "blue", "red", None, "Red", "blue", "blue", "red"],
    "size": ["S", "L", "M", "S", "L", "M", "S", "S"],
}
FRAME = pd.DataFrame(CELLS)
SIZES = ["S", "M", "L"]
NAMES = ["mass", "colour=blue", "colour=red", "colour=", "size=L", "size=M", "size=S"]


def standardise(values):
    return (values - np.mean(values)) / np.std(values)


def by_definition():
    """Return the encoded rows. So few are one group, whose mean the missing mass takes."""
    colours = FRAME.colour.str.lower().fillna("z")
    mass = standardise(FRAME.mass).fillna(0)
    return np.c_[mass, pd.get_dummies(colours) * 0.5, pd.get_dummies(FRAME["size"]) * 0.5]


@parametrize_with_checks([TableEncoder()])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table, lambda _: FRAME.to_numpy()])
def test_every_kind_of_table_is_encoded_by_the_definition(make):
    np.testing.assert_allclose(TableEncoder().fit_transform(make(CELLS)), by_definition(), atol=1e-12)


def test_the_plan_and_the_names():
    encoder = TableEncoder(ignore="id").fit(FRAME)
    assert encoder.plan_["id"] == ("excluded", "named in ignore=")
    assert encoder.plan_["mass"] == ("number", "standardised; 1 missing, estimated from the other columns")
    assert encoder.feature_names_in_.tolist() == list(CELLS)
    assert encoder.get_feature_names_out().tolist() == NAMES
    assert TableEncoder().fit(FRAME.to_numpy()).get_feature_names_out()[1] == "x2=blue"


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_new_rows_in_another_order_with_unseen_categories(make):
    encoder = pickle.loads(pickle.dumps(TableEncoder().fit(FRAME)))
    rows = make({"Size": ["s", "XL"], "other": [1, 2], "colour": ["green", "BLUE"], "mass": [1.5, None]})
    mass = by_definition()[:, 0]
    expected = [[mass[0], 0, 0, 0, 0, 0, 0.5], [mass[2], 0.5, 0, 0, 0, 0, 0]]
    np.testing.assert_allclose(encoder.transform(rows), expected, atol=1e-12)


def test_a_row_alone_is_encoded_as_among_all():
    codes = {"zip": ["007", "7", "a", "007"] * 2, "kids": ["1", "2", "more", "1"] * 2}
    frame = FRAME.assign(**codes, length=[f"{i}.5 mm" for i in range(8)])
    encoder = TableEncoder(ordinal={"kids": [1, 2, "more"]})
    together = encoder.fit_transform(frame)
    assert encoder.plan_["length"].role == "number"
    np.testing.assert_array_equal([encoder.transform(frame[i : i + 1])[0] for i in range(8)], together)


def test_codes_match_however_a_program_wrote_them():
    encoder = TableEncoder(categorical=["x"]).fit({"x": ["1.0", "2.0", "10.0"]})
    for cells in ([1, 2, 10], ["1", "2", "10"], [1.0, 2.0, 10.0]):
        np.testing.assert_array_equal(encoder.transform({"x": cells}) * 2, np.eye(3)[[0, 2, 1]])


@pytest.mark.parametrize(
    ("table", "ordinal"),
    [
        (FRAME, {"size": SIZES}),
        (FRAME, {3: SIZES}),
        (FRAME.astype({"size": pd.CategoricalDtype(SIZES, ordered=True)}), None),
        (pl.DataFrame(CELLS).cast({"size": pl.Enum(SIZES)}), None),
        (pa.table(FRAME.astype({"size": pd.CategoricalDtype(SIZES, ordered=True)})), None),
    ],
)
def test_ordered_levels_are_scaled_ranks(table, ordinal):
    encoded = TableEncoder(["size"], ordinal=ordinal).fit_transform(table)
    np.testing.assert_allclose(encoded[:, 0], standardise(np.array([SIZES.index(s) for s in CELLS["size"]])))


def test_an_array_of_numbers_is_all_measurements():
    X = np.c_[np.arange(20), np.arange(20) % 3]
    np.testing.assert_allclose(TableEncoder().fit_transform(X), StandardScaler().fit_transform(X))
    assert TableEncoder(categorical=[1]).fit_transform(X).shape == (20, 4)


def test_centres_go_back_to_the_table_s_terms():
    encoder = TableEncoder(ordinal={"size": SIZES}).fit(FRAME)
    rows = encoder.inverse_transform(encoder.transform(FRAME)[[1, 3]])
    assert rows.tolist() == [[None, pytest.approx(2.5), "blue", "L"], [None, pytest.approx(4.5), None, "S"]]


def test_pipelines_searches_and_frames_out():
    frame = pd.concat([FRAME.drop(columns="id")] * 4)
    pipeline = make_pipeline(TableEncoder(ordinal={"size": SIZES}), KNeighborsClassifier(1))
    search = GridSearchCV(pipeline, {"tableencoder__scale": ["auto", "robust"]}, cv=2)
    assert search.fit(frame, frame["size"] == "S").best_score_ == 1
    out = clone(TableEncoder()).set_output(transform="pandas").fit_transform(frame)
    assert (out.columns.tolist(), out.index.tolist()) == (NAMES, frame.index.tolist())
    nested = make_column_transformer((TableEncoder(), ["colour"])).fit(frame)
    assert nested.get_feature_names_out()[0] == "tableencoder__colour=blue"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["mas"]}, "columns= names 'mas'.*did you mean 'mass'"),
        ({"columns": []}, "names no column"),
        ({"ignore": [9]}, "position 9"),
        ({"ignore": [True, False]}, "no mask"),
        ({"scale": "minmax"}, "scale= takes auto"),
        ({"ordinal": ["size"]}, "must be a dict"),
        ({"ordinal": {"size": {"S", "M", "L"}}}, "in order"),
        ({"ordinal": {"size": ["S", "M"]}}, "holds 'L'"),
        ({"ordinal": {"size": SIZES}, "categorical": ["size"]}, "in both"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(ValueError, match=message):
        TableEncoder(**options).fit(FRAME)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (FRAME.drop(columns="mass"), "lack 'mass'"),
        (FRAME.assign(mass=FRAME["size"]), "'mass' must hold numbers"),
        (FRAME.assign(mass=np.inf), "infinite in data row 1"),
        (np.ones((2, 3)), "has 3 features"),
        (pl.DataFrame(CELLS).lazy(), "lazy"),
        (np.ones((2, 50_001)), "limit of 50,000 columns"),
    ],
)
def test_wrong_rows(rows, message):
    with pytest.raises(ValueError, match=message):
        TableEncoder().fit(FRAME).transform(rows)


def test_integers_that_numpy_lacks_are_numbers():
    frame = pl.DataFrame({"x": pl.Series([1, None, 2**100], dtype=pl.Int128)})
    assert TableEncoder(scale="none").fit_transform(frame).ravel().tolist() == [1, 2.0**99, 2.0**100]


def test_a_reason_spells_its_option_as_python_does():
    plan = TableEncoder(ignore="a", categorical="b").fit({"a": [1, 2], "b": [3, 4]}).plan_
    assert [use.reason for use in plan.values()] == [
        "named in ignore=",
        "named in categorical=, with 2 values",
    ]


def test_a_saved_encoder_holds_the_weight_of_its_categories(tmp_path, monkeypatch):
    table = {"colour": ["red", "blue"] * 10, "days": [-999, -999, *range(3, 39, 2)]}
    expected = 4 * TableEncoder(["colour", "days"]).fit_transform(table)[:, [0, 1, 3]]
    with monkeypatch.context() as patch:
        patch.setattr("julei.tables.encode._fit.CATEGORY_WEIGHT", 2.0)
        julei.save(TableEncoder(["colour", "days"]).fit(table), tmp_path / "encoder.julei")
    assert np.array_equal(julei.load(tmp_path / "encoder.julei").transform(table)[:, [0, 1, 3]], expected)
