"""A column of weights, against the table in which each row is repeated that often."""

import numpy as np
import pandas as pd
import pytest

import julei
from julei.metrics import adjusted_rand_score


@pytest.fixture(scope="module")
def survey():
    random, group = np.random.default_rng(0), np.repeat([0, 1, 2], [50, 30, 20])
    table = pd.DataFrame(8 * np.eye(3)[group, :2] + random.normal(size=(100, 2)), columns=["x", "y"])
    table["town"] = np.array(list("abc"))[(group + (random.random(100) < 0.2)) % 3]
    table["age"] = (random.integers(20, 40, 100) + 10.0 * group).clip(max=55)
    table.loc[::9, "age"] = np.nan
    return table.assign(w=random.integers(1, 4, 100) + 6 * (group == 2))


def repeated(table):
    return table.loc[table.index.repeat(table.w)].drop(columns="w")


@pytest.mark.parametrize("method", ["kmeans", "kmedoids", "gmm", "latent", "kprototypes"])
def test_a_weight_of_three_is_three_rows(survey, method):
    options = {"method": method, "k": 3, "describe": ["town", "age"]}
    weighted, copies = (
        julei.analyze(survey, weight="w", **options),
        julei.analyze(repeated(survey), **options),
    )
    assert weighted.labels.repeat(survey.w).tolist() == copies.labels.tolist()
    assert weighted.labels[-1] == 0  # the fewest rows, and the most weight
    ours, theirs = weighted.to_dict(), copies.to_dict()
    assert (ours["weights"], ours["sizes"]) == ([*theirs["sizes"], 0], [20, 50, 30])
    for found in (ours, theirs):
        found["profile"] |= {name: each["profile"] for name, each in found["described"].items()}
    for key in ("means", "medians", "overall_mean", "overall_median", "overall_std"):
        for name in ("x", "age"):
            assert ours["profile"][name][key] == pytest.approx(theirs["profile"][name][key])
    assert ours["profile"]["town"] == theirs["profile"]["town"]
    assert (ours["rules"], ours["suggested_names"]) == (theirs["rules"], theirs["suggested_names"])
    for name, each in ours["described"].items():
        assert each["effect_size"] == pytest.approx(theirs["described"][name]["effect_size"])
        assert each["p_value"] is each["test"] is None
    for key in ("values", "overall", "contrasts"):
        assert getattr(weighted._figures.profiles, key) == pytest.approx(
            getattr(copies._figures.profiles, key)
        )


def test_weights_move_the_centres():
    table = pd.DataFrame({"x": np.arange(40) + 0.5, "w": [30] * 10 + [1] * 30})
    found = julei.analyze(table, weight="w", method="kmeans", k=2, scale="standard").labels
    assert (
        found.repeat(table.w).tolist()
        == julei.analyze(repeated(table), method="kmeans", k=2, scale="standard").labels.tolist()
    )
    assert np.count_nonzero(found == 0) < 18


def test_the_automatic_choice_weighs_the_rows_in_any_unit():
    """Two columns each part the rows in two. The one whose rows weigh little is no reason to split."""
    random = np.random.default_rng(1)
    a, b = np.arange(160) % 2, np.arange(160) >= 80
    table = {"x": np.where(b, 0, 8 * a - 4), "y": np.where(b, 8 * a - 4, 0)}
    table = {name: cells + random.normal(size=160) / 2 for name, cells in table.items()}
    for heavy in (b, ~b):
        weights = np.where(heavy, 20.0, 1)
        found = julei.analyze(table | {"w": weights}, weight="w", k=2, scale="none")
        assert adjusted_rand_score(a[heavy], found.labels[heavy]) == 1
    shares = julei.analyze(table | {"w": weights / 4096}, weight="w", k=2, scale="none")
    assert shares.labels.tolist() == found.labels.tolist()


def test_a_row_without_weight_changes_nothing_and_gets_its_cluster(survey, tmp_path):
    extra = pd.DataFrame({"x": [9, 0], "y": [0, 8], "w": [0, np.nan]})
    table, options = pd.concat([extra, survey[["x", "y", "w"]]]), {"method": "gmm", "k": 3, "weight": "w"}
    found, without = julei.analyze(table, **options), julei.analyze(table[2:], **options)
    assert found.to_dict()["profile"] == without.to_dict()["profile"]
    assert "2 rows have a weight of 0 or none" in " ".join(found.warnings)
    julei.save(found, tmp_path / "model.julei")
    loaded = julei.load(tmp_path / "model.julei")
    assert found.labels.tolist() == loaded.predict(table[["x", "y"]]).tolist()
    assert loaded.to_dict()["weights"] == found.to_dict()["weights"]
    found.to_excel(tmp_path / "rows.xlsx")
    assert julei.read_table(tmp_path / "rows.xlsx", sheet=1)["cluster"].tolist() == found.labels.tolist()


def test_a_method_without_weights_says_so_and_reports_weighted_shares(survey):
    found = julei.analyze(survey, weight="w", method="agglomerative", k=3, columns=["x", "y"])
    assert "each row counts once in its fit" in " ".join(found.warnings)
    share = f"{survey.w[80:].sum() / survey.w.sum():.0%}"
    assert f" 20     {survey.w[80:].sum()}    {share}" in str(found)
    assert f"20 rows · {share}" in found._repr_html_()


@pytest.mark.parametrize(
    ("weights", "options", "cause"),
    [
        ([1, -9, 2, 1], {}, "'w' is -9 in data row 2"),
        ([1, 2, np.inf, 1], {}, "in data row 3"),
        ([0, 0, 0, None], {}, "No row has a weight above 0"),
        (list("abab"), {}, "holds text"),
        ([1, 2, 2, 1], {"columns": ["x", "w"]}, "held out by weight"),
        ([1, 2, 2, 1], {"steps": True}, "each row counts once"),
    ],
)
def test_refusals(weights, options, cause):
    with pytest.raises(ValueError, match=cause):
        julei.analyze({"x": [1.5, 2, 8, 9], "w": weights}, weight="w", method="kmeans", k=2, **options)
