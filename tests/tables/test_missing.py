"""Missing numbers are estimated from the other columns, and ratings keep their order."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm
from threadpoolctl import threadpool_limits

import julei
from julei import TableEncoder, analyze
from julei.metrics import adjusted_rand_score
from julei.storage._mixed import check_encoding
from julei.tables.encode._imputer import fit_imputer
from tests.storage import samples
from tests.storage.stored import FOLDER

CENTERS = np.array([[10, 10, 10], [18, 26, 18], [26, 18, 26]])  # which are not on a line


def groups(k=3, n_rows=600):
    labels = np.arange(n_rows) % 3 % k
    return CENTERS[labels] + np.random.default_rng(0).normal(size=(n_rows, 3)), labels


def punched(X, share):
    return np.where(np.random.default_rng(1).random(X.shape) < share, np.nan, X)


def filled(X, new=None):
    return TableEncoder(scale="none").fit(X).transform(X if new is None else new)


def named(X):
    return {f"x{index}": column for index, column in enumerate(X.T)}


@pytest.mark.parametrize(("k", "share"), [(2, 0.2), (3, 0.1)])
def test_the_rows_that_lack_a_number_make_no_cluster(k, share):
    X, labels = groups(k)
    X[:, 0] = punched(X[:, 0], share)
    assert adjusted_rand_score(labels, analyze(named(X), method="hdbscan", min_cluster_size=10).labels) > 0.99


def test_the_automatic_choice_finds_no_cluster_of_filled_rows():
    X, labels = groups(2)
    X[:, 0] = punched(X[:, 0], 0.2)
    assert adjusted_rand_score(labels, analyze(named(X)).labels) == 1


@pytest.mark.parametrize("n_rows", [30, 600, 5000])
def test_a_missing_number_is_near_the_mean_of_its_group(n_rows):
    X, labels = groups(n_rows=n_rows)
    holed = punched(X, 0.15)
    is_missing, found = np.isnan(holed), filled(holed)
    np.testing.assert_array_equal(found[~is_missing], X[~is_missing])
    assert np.abs(found - CENTERS[labels])[is_missing & (is_missing.sum(axis=1) == 1)[:, None]].max() < 2


def test_a_row_whose_group_is_open_is_not_put_between_the_groups():
    X = np.random.default_rng(0).normal(size=(800, 2))
    X[::2, 0] += 10
    holed = punched(X, [0.2, 0])
    estimates = filled(holed)[np.isnan(holed)]
    assert np.minimum(np.abs(estimates), np.abs(estimates - 10)).max() < 1.5


def test_the_amount_of_a_marked_row_is_estimated_too():
    X, labels = groups()
    X[::5, 0] = -1
    amounts, flags = TableEncoder().fit_transform(named(X)).T[:2]
    means = np.array([amounts[(labels == label) & (flags == 0)].mean() for label in range(3)])
    np.testing.assert_allclose(amounts[::5], means[labels[::5]], atol=0.1)
    assert flags[::5].all()


def test_categories_tell_the_group_too():
    X, labels = groups()
    table = {"x": X[:, 0], "kind": np.array(list("abc"))[labels]}
    estimates = filled(table, {"x": [None] * 3, "kind": list("abc")})[:, 0]
    np.testing.assert_allclose(estimates, CENTERS[:, 0], atol=0.5)


def test_a_saved_model_estimates_a_column_that_was_complete(tmp_path):
    X, _ = groups()
    result = analyze(named(X), method="kmeans", k=3)
    julei.save(result, tmp_path / "model.julei")
    X[:, :2] = np.nan
    with pytest.warns(UserWarning, match="missing"):
        np.testing.assert_array_equal(julei.load(tmp_path / "model.julei").predict(named(X)), result.labels)


def test_a_row_is_estimated_alone_as_among_others():
    X = punched(np.random.default_rng(0).normal(size=(300, 4)) @ np.arange(28.0).reshape(4, 7), 0.3)
    encoder = TableEncoder().fit(X)
    alone = [encoder.transform(row[None])[0] for row in X[:40]]
    np.testing.assert_array_equal(alone, encoder.transform(X)[:40])


def test_the_estimates_are_those_of_the_definition():
    random = np.random.default_rng(0)
    X = punched(random.normal(size=(300, 1)) + random.normal(size=(300, 3)) / 3, 0.3)
    imputer, found = fit_imputer(X), X.copy()
    imputer.fill(found, np.isnan(X))
    means, spreads = np.array(imputer.means), np.array(imputer.spreads)
    overlaps = np.linalg.norm((means[:, None] - means) / spreads, axis=2) <= 3
    assert np.eye(len(means)).sum() < overlaps.sum() < overlaps.size
    for row, estimated in zip(X, found, strict=True):
        shares = softmax(np.log(imputer.weights) + np.nansum(norm.logpdf(row, means, spreads), axis=1))
        mean = np.average(means, axis=0, weights=shares * overlaps[(overlaps @ shares).round(12).argmax()])
        np.testing.assert_allclose(estimated, np.where(np.isnan(row), mean, row), atol=1e-9)


@pytest.mark.parametrize("n_rows", [9, 600])
def test_a_far_row_is_not_kept(n_rows):
    X, _ = groups(n_rows=n_rows)
    X[0] = [1000, -2000, 3000]
    assert np.abs(np.array(fit_imputer(X).means) / X[0]).max() < 0.4


@pytest.mark.parametrize("sizes", [[10, 11, 13], [-10, -100, -1000]])
def test_the_nearest_of_three_far_rows_is_not_kept(sizes):
    X, _ = groups()
    X[:3] *= np.array(sizes)[:, None]
    means = np.array(fit_imputer(X).means)
    assert np.abs(means).max() > 100
    assert not np.isclose(means[:, None], X[:3], rtol=0.01).all(axis=2).any()


@pytest.mark.parametrize(("n_far", "size"), [(3, 10), (10, 1000), (30, 1e200)])
def test_some_far_rows_do_not_hide_the_groups(n_far, size):
    X, labels = groups()
    X[:n_far] *= size * np.linspace(1, 2, n_far)[:, None]
    X[40::7, 0] = np.nan
    assert np.abs(filled(X) - CENTERS[labels])[40::7, 0].max() < 2


def test_small_far_groups_have_their_own_estimates():
    X, _ = groups()
    X[:60:3] += 500
    X[60:120:3] += 1500
    X[[0, 60], 0] = np.nan
    np.testing.assert_allclose(filled(X)[[0, 60], 0], [510, 1510], atol=2)


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_the_estimates_follow_the_unit(unit):
    X = punched(groups()[0], [0.2, 0.2, 0])
    np.testing.assert_allclose(filled(X * [unit, 1, 1]) / [unit, 1, 1], filled(X), rtol=1e-9)


def test_a_column_that_few_rows_have_is_estimated():
    X, _ = groups(n_rows=20_000)
    X[:-2, 0] = np.nan
    estimates = filled(X)[:, 0]
    assert X[-2:, 0].min() - 1e-9 <= estimates.min() <= estimates.max() <= X[-2:, 0].max() + 1e-9


def test_an_imputer_that_does_not_fit_its_encoding_is_refused():
    encoder = TableEncoder().fit(groups()[0])
    encoder._encoding = replace(encoder._encoding, imputer=fit_imputer(groups()[0][:, :2]))
    with pytest.raises(ValueError, match="a mean for each column"):
        check_encoding(encoder._encoding, {})


@pytest.mark.parametrize(("low", "high", "options"), [(1, 5, {}), (0, 3, {"method": "kmeans", "k": 2})])
def test_groups_in_ratings_are_found_beside_unrelated_numbers(low, high, options):
    random, labels = np.random.default_rng(0), np.arange(200) % 2
    answers = low + (high - low) * (0.2 + 0.6 * labels[:, None] + 0.2 * random.normal(size=(200, 6)))
    table = named(answers.round().clip(low, high))
    table |= {"age": random.integers(18, 70, 200), "income": random.normal(50, 10, 200)}
    assert adjusted_rand_score(labels, analyze(table, **options).labels) > 0.9


def test_codes_can_be_named_as_categories():
    table = {"Region": [1, 2, 3] * 4, "x": np.sin(range(12))}
    assert (
        TableEncoder()
        .fit(table)
        .plan_["Region"]
        .reason.startswith("integers with 3 values, taken as ordered")
    )
    names = TableEncoder(categorical="Region").fit(table).get_feature_names_out()
    assert names.tolist() == ["Region=1", "Region=2", "Region=3", "x"]


@pytest.mark.parametrize("answers", [[1, 2, 9], [1, 2, 3, 4, 9]])
def test_a_nine_among_few_answers_gets_a_warning(answers):
    result = analyze({"q": np.resize(answers, 30), "x": np.sin(range(30))}, method="kmeans", k=2)
    assert any("the amounts include '9'" in warning for warning in result.warnings)


def test_the_estimates_do_not_depend_on_the_number_of_threads():
    random, found = np.random.default_rng(0), []
    X = punched(random.normal(size=(4000, 30)) + np.tile(3 * random.normal(size=(20, 30)), (200, 1)), 0.1)
    for n_threads in (1, 2):
        with threadpool_limits(n_threads):
            found.append(filled(X))
    np.testing.assert_array_equal(*found)


def test_a_model_of_format_1_still_takes_the_median():
    encoder, heights = julei.load(FOLDER / "1" / "TableEncoder-table.julei"), samples.columns()["height"]
    rows = {name: cells[:2] for name, cells in samples.columns().items()}
    first, second = encoder.transform(rows | {"height": [None, np.nanmedian(heights)]})["height"]
    assert first == second
