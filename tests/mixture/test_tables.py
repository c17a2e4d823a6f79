"""Mixtures of tables whose columns have few values, as `julei cluster --method gmm` fits them."""

import numpy as np
import pandas as pd
import pytest

import julei
from julei._messages import InputError
from julei.metrics import adjusted_rand_score
from tests.mixture.cases import TYPES

GROUPS = np.repeat([0, 1, 2], [250, 200, 150])


def numbers(random):
    return pd.DataFrame(random.normal(size=(600, 2)) + 7 * np.eye(3)[GROUPS, :2], columns=["a", "b"])


@pytest.mark.parametrize(("k", "covariance"), [*((3, each) for each in TYPES), ("auto", "full")])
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
    (warning,) = julei.analyze(table, method="gmm", k=3, random_state=seed).warnings
    assert warning.startswith("In cluster 2, the rows share one value of 'b'")
    assert "covariance='tied'" in warning
    assert julei.analyze(table, method="gmm", k=3, covariance="tied").warnings == []


def test_a_cluster_of_too_few_rows_is_named():
    table = numbers(np.random.default_rng(0))
    table.loc[:1] = [[20, 21], [21, 20]]
    warning = julei.analyze(table, method="gmm", k=4, scale="standard").warnings[0]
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
