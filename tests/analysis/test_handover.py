"""Profiles, names, rules and members, against what a spreadsheet or a peer gives."""

import pickle
import zipfile
from functools import reduce

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_samples

from julei import TableEncoder, analyze, load, save
from julei._messages.numerals import format_share
from julei.analysis.diagnostics import _members
from julei.analysis.diagnostics._features import sample_features
from julei.analysis.diagnostics._profile import Categories, NumberProfiler
from julei.analysis.diagnostics._rules import find_rules
from julei.tables import as_table, plan_columns
from julei.tables.columns._levels import UNSEEN


def customers(n=120):
    random, group = np.random.default_rng(0), np.arange(n) % 6 // 2
    return pd.DataFrame(
        {
            "who": [f"person {row}" for row in range(n)],
            "spend": (np.array([200, 1000, 1800])[group] + random.normal(0, 130, n)).clip(1).round(2),
            "age": np.array([30, 60, 32])[group] + random.integers(-9, 10, n),
            "plan": np.where(random.random(n) < np.array([0.1, 0.1, 0.9])[group], "gold", "basic"),
            "replied": (random.random(n) < np.array([0.2, 0.4, 0.8])[group]).astype(int),
            "calls": np.where(np.arange(n) % 7, random.poisson(3, n), np.nan),
        }
    )


TABLE = customers()
OPTIONS = {"method": "kmeans", "k": 3, "row_names": "who", "describe": ["replied", "calls"]}


@pytest.fixture(scope="module")
def result():
    return analyze(TABLE, details=True, **OPTIONS)


def meets(rule, table):
    def holds(condition):
        cells = table[condition["column"]]
        if condition["level"] is not None:
            return (cells.astype(str) == condition["level"]) != condition["is_negated"]
        low, high = condition["minimum"], condition["maximum"]
        return cells.between(-np.inf if low is None else low, np.inf if high is None else high)

    return reduce(np.logical_and, map(holds, rule["conditions"])).to_numpy()


def test_named_and_described_columns_change_no_cluster(result):
    plain = analyze(TABLE[["spend", "age", "plan"]], method="kmeans", k=3)
    assert (plain.labels == result.labels).all()
    assert plain.members is None
    assert list(result.profile) == ["spend", "age", "plan"]


def test_profiles_are_those_of_a_pivot_table(result):
    summary, groups = result.to_dict(), TABLE.groupby(result.labels)
    for name, profile in [
        ("spend", summary["profile"]["spend"]),
        ("calls", summary["described"]["calls"]["profile"]),
    ]:
        for key, statistic in {
            "counts": "count",
            "means": "mean",
            "medians": "median",
            "stds": "std",
        }.items():
            assert profile[key] == pytest.approx(groups[name].agg(statistic).tolist())
        assert profile["total_shares"] == pytest.approx((groups[name].sum() / TABLE[name].sum()).tolist())
    plan = summary["profile"]["plan"]
    assert plan["counts"] == pd.crosstab(result.labels, TABLE["plan"])[plan["levels"]].to_numpy().tolist()


def test_a_column_with_negative_values_has_no_shares_and_a_constant_cluster_no_spread():
    profile = analyze({"x": [-1e9] * 3 + [1e9, 1e9 + 1]}, method="kmeans", k=2).to_dict()["profile"]["x"]
    assert profile["total_shares"] is None
    assert profile["stds"] == pytest.approx([0, 0.5**0.5], abs=1e-6)


def test_the_tallies_of_chunks_add_up_to_the_tables():
    values, labels, profiler = TABLE["calls"].to_numpy(), np.arange(120) // 50, NumberProfiler(4.0, 0.7)
    parts = [profiler.tally(values[rows], labels[rows], 3) for rows in (slice(70), slice(70, None))]
    assert profiler.add(*parts) == pytest.approx(profiler.tally(values, labels, 3))


def test_a_value_that_the_sample_lacked_is_not_counted_as_missing():
    profiler = Categories(["a"])
    profile = profiler.profile(profiler.tally(np.array([0, 0, -1, UNSEEN]), np.zeros(4, int), 1))
    assert (profile.levels, profile.counts, profile.shares) == (["a", None], [[2, 1]], [0.5])


def test_only_described_columns_are_tested(result):
    described = result.to_dict()["described"]
    assert described.keys() == {"replied", "calls"}
    table = pd.crosstab(result.labels, TABLE["replied"])
    test = stats.chi2_contingency(table)
    assert described["replied"]["p_value"] == pytest.approx(test.pvalue)
    assert described["replied"]["effect_size"] == pytest.approx((test.statistic / 120) ** 0.5)
    calls = [each.dropna() for _, each in TABLE["calls"].groupby(result.labels)]
    within = sum(each.var(ddof=0) * len(each) for each in calls)
    assert described["calls"]["effect_size"] == pytest.approx(1 - within / TABLE["calls"].var(ddof=0) / 102)
    assert described["calls"]["p_value"] == pytest.approx(stats.kruskal(*calls).pvalue)
    shares = map(format_share, TABLE["replied"].groupby(result.labels).mean())
    assert f"replied = 1 {' '.join(shares)}" in " ".join(repr(result).split())


def test_too_few_rows_get_no_p_value_and_one_value_no_effect():
    table = {"x": [1, 2, 3, 50, 51, 52], "kind": list("aaabbb"), "cost": [1, 2, 3, 4, 5, 9], "same": [7] * 6}
    described = analyze(table, method="kmeans", k=2, describe=["kind", "cost", "same"]).to_dict()["described"]
    assert [each["p_value"] for each in described.values()] == [None] * 3
    assert (described["kind"]["effect_size"], described["same"]["effect_size"]) == (1, None)


def test_a_rare_value_gets_a_p_value_from_shuffled_tables():
    table = {"x": [*range(10), *range(50, 60)], "kind": list("a" * 9 + "b" + "a" * 5 + "b" * 5)}
    found = analyze(table, method="kmeans", k=2, describe=["kind"])
    exact = stats.fisher_exact([[9, 1], [5, 5]]).pvalue
    assert found.to_dict()["described"]["kind"]["p_value"] == pytest.approx(exact, abs=0.025)
    assert "no more than it might by chance" in " ".join(repr(found).split())


def test_described_codes_are_counted_and_not_averaged():
    table = TABLE.assign(sex=TABLE["replied"] + 1, shop=np.arange(120) % 5, stars=np.arange(120) % 5)
    found = analyze(table, method="kmeans", k=3, describe=["sex", "shop", "stars"], categorical=["shop"])
    measures = {name: each["measure"] for name, each in found.to_dict()["described"].items()}
    assert measures == {"sex": "cramers_v", "shop": "cramers_v", "stars": "eta_squared"}


def test_the_truth_has_a_cross_table_unless_it_would_list_single_rows():
    found = analyze(TABLE, method="kmeans", k=3, truth="plan")
    truth = found.to_dict()["truth_profile"]
    assert truth["counts"] == pd.crosstab(found.labels, TABLE["plan"])[truth["levels"]].to_numpy().tolist()
    assert analyze(TABLE, method="kmeans", k=3, truth="who").to_dict()["truth_profile"] is None


@pytest.mark.parametrize("n_rows", [120, 4200])  # the second is searched on a sample
def test_a_rule_is_scored_on_the_files_own_values(n_rows):
    table = customers(n_rows).drop(columns=["who", "replied"])
    table.loc[::9, "spend"] = np.nan
    found = analyze(table, method="kmeans", k=3)
    for cluster, rule in enumerate(found.to_dict()["rules"]):
        taken, member = meets(rule, table), found.labels == cluster
        assert len(rule["conditions"]) <= 3
        assert rule["accuracy"] == np.mean(taken == member) > 0.85
        assert (rule["recall"], rule["precision"]) == (taken[member].mean(), member[taken].mean())


@pytest.mark.parametrize(
    ("unit", "low", "high"), [(1, "20", "40"), (1e-3, "0.02", "0.04"), (1e4, "200,000", "400,000")]
)
def test_rules_have_round_thresholds_and_names_follow_the_values(unit, low, high):
    x = np.concatenate([np.linspace(1.3, 18.7, 30), np.linspace(23.1, 37.9, 29), np.linspace(42.2, 57.3, 28)])
    found = analyze({"x": x * unit}, method="agglomerative", linkage="single", k=3)
    assert found.rules == [f"x ≤ {low}", f"x from {low} to {high}", f"x ≥ {high}"]
    assert found.cluster_names == ["low x", "medium x", "high x"]


def test_suggested_names_all_differ():
    names = analyze({"x": np.arange(9).repeat(4) + 0.5}, method="kmeans", k=9).cluster_names
    assert len(set(names)) == 9
    assert {"very low x", "very high x"} < set(names)


def test_names_keep_the_columns_order_and_skip_a_column_that_repeats_another():
    noise = np.random.default_rng(0).normal(0, 0.05, (2, 80))
    a, b = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], [23, 21, 19, 17], axis=1) + noise
    found = analyze({"a": a, "twice a": 2 * a, "b": b}, method="kmeans", k=4)
    assert found.cluster_names == ["low a, low b", "low a, high b", "high a, low b", "high a, high b"]


def test_a_series_is_named_by_runs_of_its_columns():
    curves = np.repeat([[9] * 8, [0] * 8, [5, 5, 5, 5, 5, 20, 20, 20]], [32, 30, 8], axis=0)
    curves = curves + np.random.default_rng(0).normal(0, 0.3, curves.shape)
    table = {str(1960 + year): cells for year, cells in enumerate(curves.T)}
    found = analyze(table, method="kmeans", k=3)
    assert found.cluster_names == ["high throughout", "low throughout", "high from 1965 to 1967"]
    assert all(rule.startswith("column 196") for rule in found.rules)


def test_a_rule_drops_a_condition_that_later_ones_make_needless():
    a, b = np.indices((10, 10)).reshape(2, -1)
    plans = plan_columns(as_table({"sum": a + b + 0.5, "a": a + 0.5, "b": b + 0.5}))
    labels = ((a >= 5) & (b >= 5)).astype(np.intp)  # which the sum, of all single columns, tells best
    rule = find_rules(sample_features(plans, labels, 0, None), labels, None)[1]
    assert ({condition.column for condition in rule.conditions}, rule.accuracy) == ({"a", "b"}, 1)


def test_one_cluster_has_no_rule_and_no_borderline_row():
    found = analyze(TABLE, method="kmeans", k=1, row_names="who", details=True)
    assert (found.cluster_names, found.rules) == (["cluster 0"], [None])
    assert found.to_dict()["members"][0]["borderline"] == []
    assert np.isnan(found.details["silhouette"]).all()


def test_details_and_members_follow_their_definitions(result):
    X, labels = TableEncoder().fit_transform(TABLE[["spend", "age", "plan"]]), result.labels
    centers = np.array([X[labels == cluster].mean(axis=0) for cluster in range(3)])
    distances, silhouettes = np.linalg.norm(X - centers[labels], axis=1), silhouette_samples(X, labels)
    means = np.array([cdist(X, X[labels == cluster]).mean(axis=1) for cluster in range(3)]).T
    nearest = np.where(labels[:, None] == np.arange(3), np.inf, means).argmin(axis=1)
    assert result.details["distance_to_center"] == pytest.approx(distances)
    assert result.details["silhouette"] == pytest.approx(silhouettes)
    assert (result.details["next_cluster"] == nearest).all()
    for cluster, members in enumerate(result.to_dict()["members"]):
        rows = np.flatnonzero(labels == cluster)
        assert members["names"] == TABLE["who"][rows[distances[rows].argsort()]].tolist()
        assert members["typical"] == members["names"][:3]
        weakest = [row for row in rows[silhouettes[rows].argsort()[:3]] if silhouettes[row] < 0.2]
        assert members["borderline"] == TABLE["who"][weakest].tolist()


def test_without_means_the_centre_is_the_medoid_and_noise_has_no_details():
    table = {"x": [0, 1, 3, 50, 52, 53, 100, None], "name": [*"abc", None, *"efgh"]}
    found = analyze(
        table,
        method="dbscan",
        eps=0.05,
        min_samples=2,
        metric="gower",
        row_names="name",
        details=True,
        scale="none",
    )
    wanted = [0.01, 0, 0.02, 0.02, 0, 0.01, np.nan, np.nan]
    assert found.details["distance_to_center"] == pytest.approx(wanted, nan_ok=True)
    assert found.details["next_cluster"].tolist() == [1, 1, 1, 0, 0, 0, -2, -2]
    assert (found.members, found.to_dict()["noise_members"]) == ([["b", "a", "c"], ["e", "f", "#4"]], ["g"])


def test_a_large_table_has_estimated_details_and_says_so(result, monkeypatch):
    for name, value in {"MAX_EXACT_ROWS": 100, "SAMPLE_SIZE": 90, "_MIN_SAMPLED": 1}.items():
        monkeypatch.setattr(_members, name, value)
    found = analyze(TABLE, details=True, **OPTIONS)
    assert 0 < np.abs(found.details["silhouette"] - result.details["silhouette"]).max() < 0.1
    assert "estimated from a sample" in found.warnings[-1]


def test_names_reach_the_saved_model_and_labels_stay_numbers(result, tmp_path):
    save(renamed := result.rename({1: "Loyal"}), tmp_path / "model")
    names = [result.cluster_names[0], "Loyal", result.cluster_names[2]]
    for each in (renamed, load(tmp_path / "model")):
        assert each.cluster_names == names != result.cluster_names
        assert (each.predict(TABLE) == result.labels).all()
        assert each.predict(TABLE, names=True).tolist() == [names[label] for label in result.labels]
        assert "Loyal" in repr(each)
    assert result.rename(["a", "b", "c"]).to_dict()["cluster_names"] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ({3: "x"}, "no cluster 3"),
        ({"0": "x"}, "no cluster '0'"),
        ("abc", "a list of 3"),
        ([], "a list of 3"),
        ({0: " "}, "blank"),
        ({0: "a", 1: "a"}, "both be named"),
    ],
)
def test_wrong_names_are_refused(result, names, cause):
    with pytest.raises(ValueError, match=cause):
        result.rename(names)


def test_row_names_are_saved_only_on_request(result, tmp_path):
    for analysis, is_kept in [(result, False), (analyze(TABLE, keep_rows=True, **OPTIONS), True)]:
        save(analysis, path := tmp_path / "model")
        with zipfile.ZipFile(path) as archive:
            assert any(b"person" in archive.read(name) for name in archive.namelist()) == is_kept
        assert load(path).members == (result.members if is_kept else None)


def test_a_pickle_holds_no_unused_column():
    assert b"person" not in pickle.dumps(analyze(TABLE, method="kmeans", k=2))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"describe": ["who"]}, "has 120 different values"),
        ({"describe": ["plan"], "truth": "plan"}, "both name 'plan'"),
        ({"describe": ["age"], "columns": ["age"]}, "held out by describe="),
        ({"row_names": "whom"}, "did you mean 'who'"),
        ({"cluster_names": ["a", "b"]}, "2 names for 3 clusters"),
        ({"cluster_names": "a,b,c"}, "must be a list"),
    ],
)
def test_options_that_cannot_be_met_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        analyze(TABLE, method="kmeans", k=3, **options)
