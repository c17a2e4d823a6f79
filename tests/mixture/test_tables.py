"""Mixtures of tables whose columns have few values, as `julei cluster --method gmm` fits them."""

import numpy as np
import pandas as pd
import pytest

import julei
from julei._messages import InputError
from julei.analysis.fitting import _mixture
from julei.metrics import adjusted_rand_score
from tests.mixture.cases import TYPES

GROUPS = np.repeat([0, 1, 2], [250, 200, 150])


def numbers(random):
    return pd.DataFrame(random.normal(size=(600, 2)) + 7 * np.eye(3)[GROUPS, :2], columns=["a", "b"])


@pytest.mark.parametrize(("k", "covariance"), [*((3, each) for each in [*TYPES, "auto"]), ("auto", "full")])
def test_unrelated_categories_do_not_take_over(k, covariance, tmp_path):
    random = np.random.default_rng(0)
    table = numbers(random).assign(side=random.choice(["x", "y"], 600), town=random.choice([*"pqrs"], 600))
    found = julei.analyze(table, method="gmm", k=k, covariance=covariance)
    assert adjusted_rand_score(GROUPS, found.labels) > 0.97
    assert found.warnings == []
    julei.save(found, tmp_path / "model")
    np.testing.assert_array_equal(julei.load(tmp_path / "model").predict(table), found.labels)


def test_a_category_that_goes_with_the_groups_is_no_collapse():
    table = numbers(np.random.default_rng(0)).assign(kind=np.array([*"xxy"])[GROUPS])
    found = julei.analyze(table, method="gmm", k=3)
    assert (adjusted_rand_score(GROUPS, found.labels), found.warnings) == (pytest.approx(1, abs=0.02), [])


@pytest.mark.parametrize("seed", range(3))
def test_a_collapse_names_the_cluster_as_printed_and_the_column_and_its_advice_works(seed):
    table = numbers(np.random.default_rng(0))
    table.loc[GROUPS == 2, "b"] = 0.123
    (warning,) = julei.analyze(table, method="gmm", k=3, covariance="full", random_state=seed).warnings
    assert warning.startswith("In cluster 2, the rows share one value of 'b'")
    assert "covariance='tied'" in warning
    assert julei.analyze(table, method="gmm", k=3, covariance="tied").warnings == []


def test_a_cluster_of_too_few_rows_is_named():
    table = numbers(np.random.default_rng(0))
    table.loc[:1] = [[20, 21], [21, 20]]
    warning = julei.analyze(table, method="gmm", k=4, covariance="full", scale="standard").warnings[0]
    assert warning.startswith("In cluster 3, the rows are too few")


def test_a_marker_among_numbers_is_no_collapse():
    random = np.random.default_rng(0)
    table = numbers(random).assign(days=np.where(GROUPS == 2, random.integers(100, 400, 600), -1))
    found = julei.analyze(table, method="gmm", k=3)
    assert (adjusted_rand_score(GROUPS, found.labels), found.warnings) == (pytest.approx(1, abs=0.02), [])


@pytest.mark.parametrize("unit", [1e-130, 1e145])
def test_a_column_with_no_variance_in_float64_is_refused_by_name(unit):
    table = numbers(np.random.default_rng(0)) * [1, unit]
    with pytest.raises(InputError, match=r"'b'.*scale='standard'"):
        julei.analyze(table, method="gmm", k=3, scale="none")
    assert len(set(julei.analyze(table, method="gmm", k=3, scale="standard").labels)) == 3
    assert julei.analyze(table, k=3, scale="none").to_dict()["method"] != "gmm"


def test_the_arrests_have_mclusts_three_components(shared_data):
    found = julei.analyze(shared_data / "jobs/usarrests.csv", method="gmm")
    assert (len(set(found.labels)), found.to_dict()["parameters"]["covariance"]) == (3, "VEI")
    assert (
        len(set(julei.analyze(shared_data / "jobs/usarrests.csv", method="gmm", covariance="full").labels))
        < 4
    )


@pytest.mark.parametrize("max_compared", [50, 2000])
def test_the_covariance_is_chosen_and_named_and_its_name_repeats_the_fit(max_compared, monkeypatch):
    monkeypatch.setattr(_mixture, "_MAX_COMPARED", max_compared)
    table = numbers(np.random.default_rng(0))
    table += np.random.default_rng(1).normal(size=(600, 1)) * 2
    found = julei.analyze(table, method="gmm", k=3)
    assert found.to_dict()["parameters"]["covariance"] == "EEE"
    np.testing.assert_array_equal(
        julei.analyze(table, method="gmm", k=3, covariance="eee").labels, found.labels
    )


@pytest.mark.filterwarnings("ignore:.*are missing")
@pytest.mark.parametrize("max_work", [0, 1e9])
def test_missing_numbers_are_integrated_out_if_that_is_affordable(max_work, monkeypatch, tmp_path):
    monkeypatch.setattr(_mixture, "_MAX_MISSING_WORK", max_work)
    table = numbers(np.random.default_rng(0))
    table["c"] = np.random.default_rng(1).normal(7 * GROUPS)
    table.loc[::4, "a"] = table.loc[1::4, "c"] = np.nan
    julei.save(found := julei.analyze(table, method="gmm", k=3), tmp_path / "model")
    assert found._assigner.model.allow_missing == bool(max_work)
    assert adjusted_rand_score(GROUPS, found.labels) > (0.98 if max_work else 0.6)
    np.testing.assert_array_equal(julei.load(tmp_path / "model").predict(table), found.labels)
