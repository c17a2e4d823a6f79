"""KModes and KPrototypes, against their definition and the kmodes package."""

import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import julei
from julei import KModes, KPrototypes
from julei._backends.fitting import FewDistinctRowsWarning
from julei.metrics import adjusted_rand_score
from tests.contract.compare import assert_agree, attributes
from tests.frozen import kmodes_package
from tests.reference import kprototypes

STARTS = ["Cao", "huang", "k-means++", "random"]
FROZEN = json.loads(kmodes_package.RESULTS.read_text())["results"]


def survey(n_rows=120):
    """Return the columns of three groups, with a tenth of the cells missing, and the groups."""
    random, groups = np.random.default_rng(0), np.arange(n_rows) % 3
    columns = {
        "travel": np.array(["bus", "car", "bike"])[groups],
        "age": 30 + 20 * groups + random.normal(size=n_rows),
        "home": np.array(["flat", "house", "boat"])[groups],
        "pets": np.array(["cat", "dog", "fish"])[groups],
        "visits": 10.0 * groups + random.normal(size=n_rows),
    }
    return {
        name: [None if random.random() < 0.1 else cell for cell in cells.tolist()]
        for name, cells in columns.items()
    }, groups


@pytest.mark.parametrize(("n_numbers", "n_categories"), [(0, 1), (0, 6), (1, 0), (9, 0), (2, 3), (17, 2)])
@pytest.mark.parametrize("n_rows", [7, 15, 16, 17, 70])
@pytest.mark.parametrize("missing", [0, 0.4])
def test_a_fit_follows_the_definition(n_numbers, n_categories, n_rows, missing):
    random = np.random.default_rng(n_rows)
    X = random.integers(3, size=(n_rows, n_numbers + n_categories)).astype(float)  # with many ties and copies
    X[:, :n_numbers] += 1e9
    X[1:][random.random(X[1:].shape) < missing] = np.nan
    weights = np.append(np.ones(5), random.choice([0, 0.5, 3], n_rows - 5))
    start, categorical = X[random.integers(5, size=5)], list(range(n_numbers, X.shape[1]))
    for max_iter in (0, 1, 100):
        model = KPrototypes(5, init=start, gamma=0.75, categorical=categorical, max_iter=max_iter)
        with warnings.catch_warnings(action="ignore", category=FewDistinctRowsWarning):
            model.fit(X, sample_weight=weights)
        expected = kprototypes.fit(X, start, n_numbers, 0.75, weights, max_iter)
        assert_agree(attributes(model), expected)
        np.testing.assert_array_equal(model.cluster_centroids_, expected["cluster_centroids_"])
        np.testing.assert_array_equal(model.predict(X), expected["labels_"])


def test_plain_groups_give_what_the_kmodes_package_gives():
    """That package moves its prototypes after every row, so on harder tables it takes another path."""
    for name, ours in kmodes_package.results(KModes, KPrototypes, 0.1).items():
        theirs = FROZEN["0.1"][name]
        assert ours["cost"] == pytest.approx(theirs["cost"], 1e-12)
        np.testing.assert_allclose(sorted(ours["centroids"]), sorted(theirs["centroids"]), 1e-12)
        if name.endswith(("given", "Cao")):
            assert ours["labels"] == theirs["labels"]


@pytest.mark.parametrize("noise", kmodes_package.NOISES)
def test_costs_are_measured_as_by_the_kmodes_package_and_are_as_low(noise):
    X, theirs = kmodes_package.table(noise)[0], FROZEN[str(noise)]
    for name, model, rows in [
        ("modes", KModes(4, random_state=0), X[:, kmodes_package.CATEGORICAL]),
        ("prototypes", KPrototypes(4, categorical=kmodes_package.CATEGORICAL, random_state=0), X),
    ]:
        assert model.fit(rows).cost_ <= 1.002 * theirs[name]["cost"]
        model.set_params(init=theirs[name]["centroids"], max_iter=0).fit(rows)
        assert model.cost_ == pytest.approx(theirs[name]["cost"], 1e-12)
        assert "".join(map(str, model.labels_)) == theirs[name]["labels"]


@pytest.mark.parametrize("init", STARTS)
@pytest.mark.parametrize("estimator", [KModes, KPrototypes])
def test_any_start_copes_with_few_distinct_rows_and_missing_cells(estimator, init):
    X = [[0.1, "a", None]] * 200 + [[0.7, "a", None], [None, None, None], [0.1, "b", None]]
    model = estimator(3, init=init, n_init=1, random_state=0).fit(X, sample_weight=np.linspace(0.1, 1, 203))
    assert (model.cost_, model.labels_[-2], len(set(model.labels_))) == (0, -1, 4)
    assert model.cluster_centroids_[:, 2].tolist() == [None] * 3
    for k in (4, 203):
        with pytest.warns(FewDistinctRowsWarning, match="only 3"):
            assert model.set_params(n_clusters=k).fit(X).n_clusters_ == 3


@pytest.mark.parametrize("init", STARTS)
def test_groups_are_found_through_missing_cells_in_any_unit(init):
    columns, groups = survey()
    frame = pd.DataFrame(columns)
    model = KPrototypes(3, init=init, random_state=0).fit(frame)
    assert adjusted_rand_score(groups, model.labels_) == 1
    moved = KPrototypes(3, init=init, random_state=0).fit(
        frame.assign(age=frame.age / 1e9 + 1, visits=frame.visits / 1e9)
    )
    np.testing.assert_array_equal(moved.labels_, model.labels_)
    assert moved.gamma_ == pytest.approx(model.gamma_ / 1e18, rel=1e-6, abs=0)
    assert model.gamma_ == pytest.approx(frame[["age", "visits"]].var(ddof=0).mean() / 2)


@pytest.mark.parametrize(
    "form",
    [
        pl.DataFrame,
        pa.table,
        lambda columns: pd.DataFrame(columns).astype({"travel": "category", "home": object}),
        lambda columns: np.array(list(columns.values()), object).T,
        lambda columns: (
            np.array([["?" if x is None else str(x) for x in cells] for cells in columns.values()]).T
        ),
        lambda columns: list(zip(*columns.values(), strict=True)),
    ],
    ids=["Polars", "Arrow", "category", "objects", "strings", "rows"],
)
def test_every_form_of_table_gives_the_same_prototypes(form):
    columns, groups = survey()
    model = KPrototypes(3, random_state=0).fit(form(columns))
    assert model.centroid_columns_.tolist() == [1, 4, 0, 2, 3]
    for group, rows in pd.DataFrame(columns).groupby(groups):
        wanted = [rows.age.mean(), rows.visits.mean(), *rows[["travel", "home", "pets"]].mode().iloc[0]]
        assert model.cluster_centroids_[model.labels_[group]].tolist() == pytest.approx(wanted)


def test_modes_are_cells_as_the_table_has_them():
    assert KModes(1).fit(np.array([[10, 2], [10, 3], [9, 3]])).cluster_centroids_.dtype.kind == "i"
    model = KModes(1).fit([["red", True, 7], ["Red", True, 7], ["Red", False, 8], ["blue", True, 9]])
    assert repr(model.cluster_centroids_.tolist()) == "[['Red', True, 7]]"


def test_a_new_category_is_like_no_mode():
    model = KModes(2, init=[["a", "x"], ["b", "y"]]).fit([["a", "x"], ["b", "y"]])
    assert model.predict([["c", "y"], ["A", "z"], ["c", "z"], [None, None]]).tolist() == [1, 0, 0, -1]


def test_given_prototypes_come_in_three_forms():
    frame = pd.DataFrame(survey()[0])
    model = KPrototypes(3, random_state=0).fit(frame)
    centroids = model.cluster_centroids_
    named = pd.DataFrame(centroids, columns=frame.columns[model.centroid_columns_]).iloc[:, ::-1]
    for init in (centroids, named, [centroids[:, :2].astype(float), centroids[:, 2:]]):
        assert KPrototypes(3, init=init, max_iter=0).fit(frame).cost_ == model.cost_


def test_codes_are_categories_where_they_are_named():
    X = [[0.0, 1], [0.1, 2], [0.0, 2], [0.1, 90]]
    by_argument = KPrototypes(2, gamma=1e-3, random_state=0).fit(X, categorical=1)
    assert adjusted_rand_score(by_argument.predict(X, categorical=[1]), [0, 1, 0, 1]) == 1
    by_parameter = KPrototypes(2, gamma=1e-3, categorical=[1], random_state=0).fit(X)
    assert_agree(attributes(by_parameter), attributes(by_argument))
    with pytest.raises(ValueError, match="categorical names the column 0"):
        by_argument.predict(X, categorical=[0])


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"cat_dissim": np.not_equal}, [[1, "a"]], "cat_dissim must be None"),
        ({"num_dissim": np.subtract}, [[1, "a"]], "num_dissim must be None"),
        ({"gamma": 1e300}, [[1, "a"]], "gamma must be at most"),
        ({"init": [[1, "b"]]}, [[1, "a"]], "init has 'b' for the column 1"),
        ({"init": [[1, "a", 2]]}, [[1, "a"]], "init must have 1 rows.* 2 columns"),
        ({"init": len}, [[1, "a"]], "init must name a start"),
        ({"categorical": [0]}, [[1], [-np.inf]], "no category: row 1, column 0"),
        ({"gamma": 0}, [["a"]], "only numbers count"),
        ({}, [[None, "?"]], "Every cell of X is missing"),
    ],
)
def test_refusals_name_their_cause(options, X, message):
    with pytest.raises(ValueError, match=message):
        KPrototypes(1, **options).fit(X)


@pytest.mark.parametrize("names", [None, ["travel", "home", "pets"], ["age", "visits"]])
def test_an_analysis_takes_any_mix_of_columns_and_is_saved(names, tmp_path):
    columns, groups = survey()
    frame = pd.DataFrame(columns)[names or list(columns)].dropna(how="all")
    analysis = julei.analyze(frame, method="kprototypes", k=3)
    assert adjusted_rand_score(groups[frame.index], analysis.labels) == 1
    assert str(analysis).count("missing, left out of the fit") == frame.shape[1]
    julei.save(analysis, tmp_path / "model.julei")
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        np.testing.assert_array_equal(julei.load(tmp_path / "model.julei").predict(frame), analysis.labels)
