"""Latent classes on tables as users have them."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax

import julei
from julei import LatentClass
from julei.metrics import adjusted_rand_score

SIZES = ["small", "medium", "large"]


def customers(n_rows=600, seed=0):
    random = np.random.default_rng(seed)
    groups = random.integers(3, size=n_rows)
    blurred = np.where(random.random(n_rows) < 0.15, random.integers(3, size=n_rows), groups)
    columns = {
        "age": 30 + 15 * groups + random.normal(0, 4, n_rows),
        "spend": 100 * (groups == 1) + random.normal(0, 30, n_rows),
        "region": np.array(["north", "East", "west"])[blurred],
        "size": np.array(SIZES)[np.digitize(groups + random.normal(0, 0.35, n_rows), [0.5, 1.5])],
    }
    return pd.DataFrame(columns), groups


def by_bic(X, counts=range(1, 6), **settings):
    return min(
        (LatentClass(k, random_state=0, **settings).fit(X) for k in counts), key=lambda model: model.bic(X)
    )


@pytest.mark.parametrize("covariance_type", ["diag", "tied", "full"])
def test_bic_finds_the_groups_in_a_frame_with_holes(covariance_type):
    table, groups = customers()
    table = table.mask(np.random.default_rng(1).random(table.shape) < 0.1)
    model = by_bic(table, ordinal={"size": SIZES}, covariance_type=covariance_type)
    assert adjusted_rand_score(groups, model.labels_) > 0.88
    assert (model.numbers_, model.levels_) == ([0, 1], {"region": ["East", "north", "west"], "size": SIZES})
    np.testing.assert_allclose(np.sort(model.means_[:, 0]), [30, 45, 60], atol=1)


def test_any_form_of_a_table_gives_the_same_fit():
    table, _ = customers(100)
    table.loc[3, "region"] = None
    expected = LatentClass(3, ordinal={"size": SIZES}, random_state=0).fit(table).lower_bounds_
    typed = table.astype({"region": "category", "size": pd.CategoricalDtype(SIZES, ordered=True)})
    coded = table.assign(
        region=table.region.map({"East": 2, "north": 10, "west": 11}), size=typed["size"].cat.codes
    )
    forms = [
        (typed, {}),
        (pl.from_pandas(table).cast({"size": pl.Enum(SIZES)}), {}),
        (table.fillna("?").to_numpy().tolist(), {"ordinal": {3: SIZES}}),
        (coded.to_numpy(), {"categorical": [2], "ordinal": [3]}),
        (coded, {"categorical": "region", "ordinal": "size"}),
    ]
    for X, settings in forms:
        assert LatentClass(3, random_state=0, **settings).fit(X).lower_bounds_ == expected


@pytest.mark.parametrize("covariance_type", ["diag", "tied", "full"])
def test_each_column_has_its_own_origin_and_unit(covariance_type):
    table, _ = customers(200)
    table = table.assign(age=table.age.round(), spend=table.spend.clip(0).mask(table.index % 7 == 0))
    model = LatentClass(4, covariance_type=covariance_type, random_state=0)
    expected = model.fit(table).predict_proba(table)
    moved = table.assign(age=table.age + 1e9, spend=table.spend * 1e-40)
    np.testing.assert_allclose(model.fit(moved).predict_proba(moved), expected, atol=1e-4)


def test_a_level_that_the_fit_did_not_see_is_missing():
    table, _ = customers(100)
    table.loc[0, "region"] = "absent"
    model = LatentClass(3, ordinal={"size": [*SIZES, "huge"]}, random_state=0)
    model.fit(table, sample_weight=table.index > 0)
    expected = model.predict_proba(table.assign(region=None, size=None))
    for region, size in [("south", "giant"), ("absent", "huge")]:
        np.testing.assert_array_equal(model.predict_proba(table.assign(region=region, size=size)), expected)
    empty = pd.DataFrame(None, [0], table.columns)
    np.testing.assert_allclose(model.predict_proba(empty), [model.weights_])


@pytest.mark.parametrize("covariance_type", ["diag", "tied", "full"])
def test_constant_and_empty_columns_change_nothing(covariance_type):
    table, _ = customers(100)
    model = LatentClass(3, covariance_type=covariance_type, n_init=1, random_state=0)
    expected = model.fit(table).bic(table)
    wider = table.assign(year=2020.1, shop="one", blank=np.nan)[["year", *table, "shop", "blank"]]
    assert model.fit(wider).bic(wider.assign(year=1999)) == pytest.approx(expected, rel=1e-12)
    assert model.means_[:, 0].tolist() == [2020.1] * 3


@pytest.mark.parametrize("covariance_type", ["diag", "tied", "full"])
@pytest.mark.parametrize(
    "X", [[[1.0]] * 3, [["a"], ["a"], ["b"]], [[None]] * 3, [[1, None], [None, 2], [3, 5]]]
)
@pytest.mark.parametrize("settings", [{}, {"prior": 0, "reg_covar": 0}])
@pytest.mark.filterwarnings("ignore:EM did not converge")
def test_as_many_classes_as_rows(X, covariance_type, settings):
    model = LatentClass(3, covariance_type=covariance_type, random_state=0, max_iter=50, **settings).fit(X)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert np.isfinite(model.bic(X))


def test_ratings_use_their_order():
    random = np.random.default_rng(0)
    groups = random.integers(2, size=2000)
    shares = softmax(np.array([0, 1, 0.2, 1, 0]) + np.outer([-0.5, 0.5], np.arange(5)), axis=1)
    X = 1 + (random.random((2000, 6, 1)) > shares.cumsum(axis=1)[groups, None]).sum(axis=2)
    ordered, unordered = (
        LatentClass(2, **{name: range(6)}, random_state=0).fit(X) for name in ("ordinal", "categorical")
    )
    assert (ordered.aic(X) + 4000 * ordered.score(X)) / 2 == pytest.approx(1 + 6 * (4 + 1))
    assert ordered.bic(X) < unordered.bic(X)
    for found in ordered.probabilities_.values():
        np.testing.assert_allclose(found[np.argsort(found[:, 4])], shares, atol=0.04)
        np.testing.assert_allclose(np.diff(np.log(found[0] / found[1]), 2), 0, atol=1e-9)


NUISANCES = {
    "counts": lambda random, n: random.poisson(0.4, n),
    "flags": lambda random, n: random.random(n) < 0.3,
    "rounded": lambda random, n: 5 * random.normal(0, 0.6, n).round(),
    "mostly zeros": lambda random, n: np.where(random.random(n) < 0.6, 0, random.gamma(4, 20, n).round(2)),
    "capped": lambda random, n: np.minimum(random.normal(0, 1, n), 0.5),
}


@pytest.mark.parametrize("covariance_type", ["diag", "tied", "full"])
@pytest.mark.parametrize("nuisance", NUISANCES)
def test_a_column_of_repeated_values_does_not_take_over(nuisance, covariance_type):
    random = np.random.default_rng(0)
    groups = random.integers(2, size=500)
    X = np.column_stack(
        [3 * groups[:, None] + random.normal(size=(500, 3)), NUISANCES[nuisance](random, 500)]
    )
    model = LatentClass(2, covariance_type=covariance_type, random_state=0).fit(X)
    assert adjusted_rand_score(groups, model.labels_) > 0.95


@pytest.mark.parametrize("nuisance", ["counts", "flags", "rounded"])
def test_whole_steps_are_no_clusters(nuisance):
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=300), NUISANCES[nuisance](random, 300)])
    model = by_bic(X)
    step = np.diff(np.unique(X[:, 1])).min()
    assert step / np.sqrt(2 * np.pi * model.covariances_[:, 1].min()) <= 1 + 1e-12  # a value's probability
    assert model.reg_covar_[0] < 1e-4


def test_a_column_that_varies_only_outside_the_sample_does_not_take_over():
    groups = np.arange(50_000) % 2
    X = np.column_stack([8 * groups + np.random.default_rng(0).normal(size=50_000), np.zeros(50_000)])
    X[1, 1] = 1
    model = LatentClass(2, n_init=1, random_state=0).fit(X)
    assert model.reg_covar_[1] == pytest.approx(X[:, 1].var())
    assert adjusted_rand_score(groups, model.labels_) > 0.99


def test_far_groups_and_an_outlier_leave_the_variances_alone():
    X = np.random.default_rng(0).normal(size=(1001, 1)) + 30 * (np.arange(1001) % 2)[:, None]
    X[-1] = 1e12
    model = LatentClass(3, random_state=0).fit(X)
    np.testing.assert_allclose(model.covariances_[model.weights_ > 0.4], [[1], [1]], atol=0.15)


@pytest.mark.parametrize("covariance_type", ["tied", "full"])
def test_means_are_unbiased_where_another_column_decides_what_is_missing(covariance_type):
    random = np.random.default_rng(0)
    X = random.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 4000)
    X[X[:, 0] > 0.3, 1] = np.nan
    assert np.nanmean(X[:, 1]) < -0.4
    np.testing.assert_allclose(LatentClass(covariance_type=covariance_type).fit(X).means_, 0, atol=0.06)


def test_the_starts_get_past_a_column_that_splits_the_rows_cleanly():
    table = pd.read_csv(Path(__file__).parents[3] / "examples" / "penguins.csv").drop(columns="year")
    species = table.pop("species")
    model = LatentClass(3, covariance_type="tied", n_init=32, random_state=0).fit(table)
    assert adjusted_rand_score(species, model.labels_) > 0.95


def test_weights_that_are_shares_are_not_swamped_by_the_prior():
    table, _ = customers(100)
    plain, shares = (LatentClass(3, random_state=0).fit(table, None, weights) for weights in (None, 0.01))
    np.testing.assert_allclose(shares.probabilities_["region"], plain.probabilities_["region"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ordinal": ["size"]}, "'size' holds text, so give its order"),
        ({"ordinal": {"size": SIZES[:2]}}, "'large', which has no rank"),
        ({"ordinal": ["age"], "categorical": [0]}, "'age' is in both"),
        ({"categorical": ["colour"]}, "'colour', which the table lacks"),
        (
            {"init": {"weights": [1], "means": [[0, 0]], "covariances": [[1, 1]]}},
            r"\['probabilities'\]\['region'\]",
        ),
        ({"init": {"weights": [1], "means": [[0, 0]], "covariances": [[1, -1]]}}, "covariances.*positive"),
        ({"covariance_type": "spherical"}, "covariance_type"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(ValueError, match=message):
        LatentClass(**settings).fit(customers(30)[0])


def test_an_analysis_chooses_k_by_bic_and_predicts_when_saved(tmp_path):
    table, groups = customers(150)
    table = table.mask(np.random.default_rng(1).random(table.shape) < 0.05)
    analysis = julei.analyze(table, method="latent", ordinal={"size": SIZES})
    assert adjusted_rand_score(groups, analysis.labels) > 0.9
    julei.save(analysis, tmp_path / "model.julei")
    with pytest.warns(UserWarning, match="missing"):
        np.testing.assert_array_equal(julei.load(tmp_path / "model.julei").predict(table), analysis.labels)
