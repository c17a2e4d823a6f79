import json

import numpy as np
import pytest

from julei import GaussianMixture, analyze
from julei.analysis.selection import _sample
from julei.metrics import adjusted_rand_score
from tests.analysis import shapes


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


def test_a_large_table_is_searched_on_a_sample_that_the_seed_fixes(monkeypatch):
    monkeypatch.setattr(_sample, "_MAX_ROWS", 150)
    X, truth = shapes.triangle(200)
    first, again, other = (run(X, random_state=seed) for seed in (1, 1, 2))
    assert first.to_dict()["search"]["sample_size"] == 150
    assert adjusted_rand_score(truth, first.labels) > 0.98
    assert first.to_dict() == again.to_dict()
    assert candidates(first) != candidates(other)


@pytest.mark.parametrize(
    ("values", "sizes"),
    [
        ([0.5, 9.5], [2]),
        ([0.5, 1.5, 9.5], [3]),
        ([0.5, 1.5, 2.5, 20.5, 21.5, 22.5], [3, 3]),
        ([0.5] * 40 + [9.5] * 30, [40, 30]),
    ],
)
def test_few_distinct_rows(values, sizes):
    result = run({"x": values}).to_dict()
    assert result["sizes"] == sizes
    json.dumps(result, allow_nan=False)


def test_the_species_of_penguins_are_a_level(shared_data):
    analysis = analyze(shared_data / "tables" / "penguins_raw.csv", truth="Species")
    assert max(level.to_dict()["external"]["adjusted_rand"] for level in analysis.levels) > 0.9


def test_values_that_no_mixture_takes_are_left_to_the_other_methods():
    X, _ = shapes.triangle()
    analysis = run(X * 1e145)
    assert analysis.labels.tolist() == run(X).labels.tolist()
    assert "gmm" not in {each["method"] for each in candidates(analysis)}


def test_the_only_number_that_was_tried_is_at_no_edge():
    assert not any("largest" in warning for warning in run([[1, 2], [3, 5], [9, 9.5]]).warnings)
