"""Tables of many columns, and series."""

import numpy as np
import pandas as pd
import pytest

from julei import TableEncoder, analyze
from julei.analysis.diagnostics import _telling
from julei.analysis.selection._density import typical_steps
from julei.tables import NumberColumn
from julei.tables.encode._series import find_series

MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun"]


@pytest.fixture(scope="module")
def genes():
    """Three groups, which differ in every fiftieth column. Some cells are missing."""
    random = np.random.default_rng(0)
    X = random.normal(size=(45, 400))
    X[:, ::50] += 9 * random.normal(size=(3, 8))[np.arange(45) % 3]
    X[random.random(X.shape) < 0.02] = np.nan
    return pd.DataFrame(X).add_prefix("g")


def test_every_column_of_a_wide_table_has_its_profile(genes):
    found = analyze(genes, k=3, method="kmeans")
    profile, groups = found.to_dict()["profile"], genes.groupby(found.labels)
    for key, expected in [("means", groups.mean()), ("medians", groups.median()), ("stds", groups.std())]:
        np.testing.assert_allclose([profile[name][key] for name in genes], expected.T, atol=1e-12)
    np.testing.assert_allclose([profile[name]["overall_std"] for name in genes], genes.std(ddof=0))
    assert "curves" not in found.figure_names


def test_the_telling_columns_give_the_names_and_rules_that_all_do(genes, monkeypatch):
    few = analyze(genes, k=3, method="kmeans")
    monkeypatch.setattr(_telling, "N_TELLING", 400)
    every = analyze(genes, k=3, method="kmeans")
    assert (few.cluster_names, few.rules) == (every.cluster_names, every.rules)
    assert few._figures.heat_map.columns == every._figures.heat_map.columns
    assert few._figures.heat_map.n_columns == 400


def test_typical_steps_are_the_median_gaps():
    columns = np.array([[0, 0, 1, 4, np.nan, 6], [2, 2, 2, 2, 2, 2], [5, 1, 0, 3, 9, 9]])
    assert typical_steps(columns).tolist() == [2, 0, 2]


@pytest.mark.parametrize(
    ("names", "are_times"),
    [
        (MONTHS, True),
        ([f"gdp_{year}" for year in range(2020, 1990, -5)], True),
        ([f"1/{day}/20" for day in range(22, 28)], True),
        ([f"{hour}:00" for hour in range(8, 14)], True),
        ([f"week {week}" for week in range(6)], True),
        ([f"Q{item}" for item in range(6)], False),
        (MONTHS[:5], False),
    ],
)
def test_names_of_times_make_a_series(names, are_times):
    random = np.random.default_rng(0)
    columns = [NumberColumn(name, random.normal(size=50)) for name in names]
    assert list(find_series([NumberColumn("size", np.arange(50.0)), *columns])) == [columns] * are_times


def test_other_numbered_columns_are_a_series_only_if_they_are_smooth():
    noise = np.random.default_rng(0).normal(size=(40, 200))
    for values, count in [(5 * noise[0] + noise, 0), ((3 * noise[0] + noise.cumsum(axis=0)), 1)]:
        assert (
            len(list(find_series(NumberColumn(f"{400 + i} nm", each) for i, each in enumerate(values))))
            == count
        )


@pytest.mark.parametrize("is_skewed", [False, True])
def test_a_series_is_scaled_as_one(is_skewed):
    logarithms = np.random.default_rng(0).normal(size=(80, 6)) * [0.1, 0.2, 0.5, 1, 2, 3]
    table = pd.DataFrame(np.exp(logarithms) if is_skewed else logarithms, columns=MONTHS)
    encoded = TableEncoder().fit_transform(table.assign(size=np.arange(80) * 1.5))
    np.testing.assert_allclose(encoded[:, :6], (logarithms - logarithms.mean()) / logarithms.std())
    assert encoded[:, 6].std() == pytest.approx(1)
    np.testing.assert_allclose(TableEncoder(scale="standard").fit_transform(table).std(axis=0), 1)


def test_a_series_beside_other_columns_is_drawn():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 7)), columns=["size", *MONTHS])
    found = analyze(table, k=2, method="kmeans")
    assert found.to_dict()["series"] == MONTHS
    np.testing.assert_allclose(
        found.figure("curves").axes[0].lines[0].get_ydata(), table[MONTHS][found.labels == 0].mean()
    )
