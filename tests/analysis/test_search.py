import json
from dataclasses import replace

import numpy as np
import pytest

from julei import GaussianMixture, analyze
from julei._catalog import METHODS
from julei.analysis.selection import _families, _sample
from julei.metrics import adjusted_rand_score
from tests.analysis import shapes


def limit_medoids(monkeypatch, n_rows):
    method = METHODS["kmedoids"]
    monkeypatch.setitem(
        METHODS, "kmedoids", replace(method, automatic=method.automatic._replace(max_rows=n_rows))
    )


def run(X, **options):
    return analyze(X, **{"scale": "none"} | options)


def candidates(analysis):
    return analysis.to_dict()["search"]["candidates"]


@pytest.mark.parametrize("k", ["auto", "given"])
@pytest.mark.parametrize(
    ("shape", "method"),
    [(shapes.triangle, "kmeans"), (shapes.rings, "genie"), (shapes.tee, "gmm")],
)
def test_the_method_suits_the_shape(shape, method, k):
    X, truth = shape()
    analysis = run(X, k="auto" if k == "auto" else int(truth.max() + 1))
    result, listed = analysis.to_dict(), candidates(analysis)
    assert adjusted_rand_score(truth, analysis.labels) > 0.93
    assert result["method"] == method
    assert all(listed[0][key] == result[key] for key in ("method", "parameters", "n_clusters"))
    assert [each["score"] for each in listed] == sorted((each["score"] for each in listed), reverse=True)
    assert {each["method"] for each in listed} >= {"kmeans", "gmm", "genie"}
    assert k == "auto" or {each["n_clusters"] for each in listed} == {truth.max() + 1}


def test_a_k_between_the_steps_of_the_grid_is_found():
    X, truth = shapes.groups(8 * np.indices((4, 4)).reshape(2, -1).T, 30)
    analysis = run(X, method="kmeans")
    assert adjusted_rand_score(truth, analysis.labels) > 0.99
    assert {15, 16, 17} <= {each["n_clusters"] for each in candidates(analysis)}
    assert not analysis.warnings


def test_k_at_the_edge_is_said():
    X, _ = shapes.groups(60 * np.indices((4, 3)).reshape(2, -1).T, 12)
    assert any("12, is the largest that was tried" in warning for warning in run(X, method="kmeans").warnings)


def test_a_mixture_is_chosen_by_bic():
    X, _ = shapes.triangle()
    best = candidates(run(X, method="gmm", covariance="tied"))[0]
    bic = GaussianMixture(3, covariance_type="tied", random_state=0).fit(X).bic(X)
    assert (best["n_clusters"], best["score"]) == (3, pytest.approx(-bic / len(X)))


@pytest.mark.parametrize(
    "options",
    [
        {"method": "genie", "gini_threshold": 0.2},
        {"method": "agglomerative", "linkage": "single"},
        {"metric": "cosine"},
        {"metric": "gower", "scale": "auto"},
    ],
)
def test_k_is_chosen_under_the_given_settings(options):
    X, truth = shapes.groups(12 * np.eye(3), 40)
    analysis = run(X, **options)
    result = analysis.to_dict()
    assert adjusted_rand_score(truth, analysis.labels) == 1
    assert (
        options.items() - {("scale", "auto")}
        <= {(key, str(result[key])) for key in result} | result["parameters"].items()
    )


def test_categories_make_no_clusters_of_their_own():
    X, truth = shapes.triangle()
    coins = np.array(["heads", "tails"])[np.random.default_rng(1).integers(2, size=(2, len(X)))]
    analysis = analyze(
        {"x": X[:, 0], "y": X[:, 1], "first": coins[0], "second": coins[1], "z": X.sum(axis=1)}
    )
    assert adjusted_rand_score(truth, analysis.labels) > 0.95
    assert {each["method"] for each in candidates(analysis)} == {"kmeans"}


@pytest.mark.parametrize("affords_tree", [True, False])
def test_a_large_table_is_searched_on_a_sample_that_the_seed_fixes(monkeypatch, affords_tree):
    monkeypatch.setattr(_sample, "_MAX_ROWS", 150)
    monkeypatch.setattr(_families, "_MAX_NARROW_ROWS", 1000 * affords_tree)
    X, truth = shapes.triangle(200)
    first, again, other = (run(X, random_state=seed) for seed in (1, 1, 2))
    assert first.to_dict()["search"]["sample_size"] == 150
    assert adjusted_rand_score(truth, first.labels) > 0.98
    assert ("genie" in {each["method"] for each in candidates(first)}) == affords_tree
    assert first.to_dict() == again.to_dict()
    assert candidates(first) != candidates(other)


@pytest.mark.parametrize(
    ("values", "sizes"),
    [
        ([0.5, 9.5], [2]),
        ([0.5, 1.5, 9.5], [2, 1]),
        ([0.5, 1.5, 2.5, 20.5, 21.5, 22.5], [3, 3]),
        ([0.5] * 40 + [9.5] * 30, [40, 30]),
    ],
)
def test_few_distinct_rows(values, sizes):
    result = run({"x": values}).to_dict()
    assert result["sizes"] == sizes
    json.dumps(result, allow_nan=False)


def test_penguins_are_three_species_whatever_the_seed(shared_data):
    for seed in range(4):
        analysis = analyze(shared_data / "tables" / "penguins_raw.csv", truth="Species", random_state=seed)
        assert analysis.to_dict()["external"]["adjusted_rand"] > 0.9


def test_values_that_no_mixture_takes_are_left_to_the_other_methods():
    X, _ = shapes.triangle()
    analysis = run(X * 1e145)
    assert analysis.labels.tolist() == run(X).labels.tolist()
    assert "gmm" not in {each["method"] for each in candidates(analysis)}


@pytest.mark.parametrize("k", ["auto", 2])
def test_a_long_fit_of_medoids_starts_only_by_name(monkeypatch, k):
    limit_medoids(monkeypatch, 39)
    table = {"x": shapes.groups([[0], [20]], 20)[0][:, 0], "kind": ["a"] * 20 + ["b"] * 20}
    with pytest.raises(ValueError, match=r"every pair of rows.* on 40. .* give method='kmedoids';"):
        run(table, metric="manhattan", k=k)
    assert run(table, metric="manhattan", k=k, method="kmedoids").labels.max() == 1
    assert (
        run(table | {"x": table["x"].round()}, metric="manhattan", k=2).labels.max() == 1
    )  # few distinct rows


def test_a_long_fit_of_medoids_is_refused_after_a_search_that_a_tree_could_have_won(monkeypatch):
    limit_medoids(monkeypatch, 100)
    assert run(shapes.rings()[0], metric="manhattan", k=2).to_dict()["method"] == "genie"
    with pytest.raises(ValueError, match="every pair of rows"):
        run(shapes.groups([[0, 0], [30, 0]])[0], metric="manhattan", k=2)


def test_the_only_number_that_was_tried_is_at_no_edge():
    assert not any("largest" in warning for warning in run([[1, 2], [3, 5], [9, 9.5]]).warnings)
