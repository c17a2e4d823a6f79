"""The fit ends where no swap helps, and the prefilter hides none that does."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from julei import KMedoids
from julei._backends.threads import Threads
from julei.distances import Gower, MinkovDM, pairwise
from julei.distances._open import open_data
from julei.kmedoids._medoids import Medoids
from julei.kmedoids._prefilter import estimate_swaps
from julei.kmedoids._rows import MedoidRows
from julei.kmedoids._terms import Float32Rows, Float64Rows, Terms, float32_frame
from tests.reference import distances, kmedoids
from tests.samples import AWKWARD, awkward, blobs, tables

FROZEN = Path(__file__).parents[1] / "frozen"
SCIPY_NAMES = {"manhattan": "cityblock"}


def matrix(X, metric="euclidean"):
    return cdist(X.astype(float), X.astype(float), SCIPY_NAMES.get(metric, metric))


def fit(X, k, weights=None, **options):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X has only", ConvergenceWarning)
        return KMedoids(k, **{"random_state": 0, "n_init": 1} | options).fit(X, sample_weight=weights)


def assert_swap_optimum(model, D, weights=None):
    weights, medoids = np.ones(len(D)) if weights is None else weights, model.medoid_indices_
    cost = kmedoids.cost(D, medoids, weights)
    assert model.inertia_ == pytest.approx(cost, rel=1e-11, abs=0)
    assert kmedoids.min_cost_within_a_swap(D, medoids, weights) >= cost * (1 - 1e-11)
    assert weights[medoids].all()
    assert len(set(medoids)) == model.n_clusters_ == len(set(model.labels_))
    assert model.n_clusters_ == model.n_clusters or cost == 0
    np.testing.assert_allclose(D[np.arange(len(D)), medoids[model.labels_]], D[:, medoids].min(axis=1), 1e-11)


@st.composite
def problems(draw):
    X = draw(tables())
    random = np.random.default_rng(draw(st.integers(0, 99)))
    choices = draw(st.sampled_from([[1.0], [0.0, 1, 3], [1e-9, 0.3, 7], [1e-30, 1, 1e30]]))
    weights = np.append(1.0, random.choice(choices, len(X) - 1))
    return X, min(draw(st.sampled_from([1, 2, 3, 5, 16, 17, 40])), np.count_nonzero(weights)), weights


@settings(max_examples=300)
@given(problems(), st.sampled_from(["euclidean", "sqeuclidean", "manhattan", "chebyshev", "hamming"]))
def test_no_swap_helps(problem, metric):
    X, k, weights = problem
    model = fit(X, k, weights, metric=metric)
    assert_swap_optimum(model, matrix(X, metric), weights)
    np.testing.assert_array_equal(model.labels_, model.transform(X).argmin(axis=1))


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize(("metric", "n_features"), [("euclidean", 2), ("sqeuclidean", 9), ("manhattan", 3)])
def test_no_swap_helps_after_sampling_and_skipping(kind, metric, n_features):
    X = awkward(kind, 1100, n_features)
    assert_swap_optimum(fit(X, 7, metric=metric), matrix(X, metric))


@pytest.mark.parametrize(
    ("metric", "params"),
    [
        ("minkowski", {"p": 3, "w": [1, 0, 2, 5]}),
        ("minkowski", {"p": 0.5}),
        ("euclidean", {"w": [1, 2, 3, 4]}),
        ("cosine", {}),
        ("correlation", {}),
        ("mahalanobis", {"VI": np.eye(4) + 0.5}),
        ("haversine", {}),
        ("jaccard", {}),
    ],
)
@pytest.mark.parametrize("k", [1, 4, 20])
def test_no_swap_helps_under_other_metrics(metric, params, k):
    X = blobs(90, 4, 5)
    X = {"haversine": np.sin(X[:, :2]) * [1.5, 3], "jaccard": blobs(90, 12, 5, spread=1) > 0}.get(metric, X)
    model = fit(X, k, metric=metric, metric_params=params)
    assert_swap_optimum(model, distances.pairwise(X, None, metric, **params))


@given(
    st.integers(0, 999), st.sampled_from([2, 15, 33, 70]), st.sampled_from([2, 4, 1000]), st.integers(1, 9)
)
def test_no_swap_helps_where_nothing_obeys_the_triangle_inequality(seed, n_rows, n_values, k):
    random = np.random.default_rng(seed)
    upper = np.triu(random.integers(n_values, size=(n_rows, n_rows)) ** 3.0, 1)
    copies = np.append(np.arange(n_rows), random.integers(n_rows, size=5))
    D = (upper + upper.T)[np.ix_(copies, copies)]
    weights = random.integers(1, 4, len(D)).astype(float)
    assert_swap_optimum(fit(D, min(k, n_rows), weights, metric="precomputed"), D, weights)


@pytest.fixture(params=["tabulated", "measured each time"])
def _either_way(request, monkeypatch):
    if request.param != "tabulated":
        monkeypatch.setattr("julei.kmedoids._rows._MAX_TABULATED", 0)


@pytest.mark.usefixtures("_either_way")
def test_no_swap_helps_under_a_function():
    def power_of_gap(x, y, power):
        return abs(x[0] - y[0]) ** power

    X = np.round(blobs(60, 1, 4), 1)
    model = fit(X, 4, metric=power_of_gap, metric_params={"power": 3})
    assert_swap_optimum(model, np.abs(X - X.T) ** 3)
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    np.testing.assert_array_equal(model.cluster_centers_, X[model.medoid_indices_])


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_no_swap_helps_among_wide_sparse_rows(metric):
    narrow = np.abs(awkward("mostly zeros", 80, 30))[np.arange(100) % 80]
    X = sparse.hstack([sparse.csr_array(narrow), sparse.csr_array((100, 10**5))], format="coo")
    model = fit(X, 5, metric=metric)
    D = matrix(narrow, metric)
    assert_swap_optimum(model, np.where(D < 1e-15, 0, D))
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    np.testing.assert_array_equal(model.cluster_centers_[:, :30], narrow[model.medoid_indices_])


@pytest.mark.parametrize("name", ["gower", "Gower", "MinkovDM"])
def test_no_swap_helps_in_a_mixed_table(name):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"size": random.integers(9, size=120), "color": random.choice(list("rgb"), 120)})
    if name == "MinkovDM":
        metric = MinkovDM().fit(table, random.integers(2, size=120))
    else:
        table["age"] = random.choice([1.0, 2.5, 7.0, np.nan], 120)
        metric = Gower(weights=[1, 2, 3]) if name == "Gower" else name
    model = fit(table, 5, metric=metric)
    assert_swap_optimum(model, pairwise(table, metric=metric))
    np.testing.assert_array_equal(model.predict(table[7:20]), model.labels_[7:20])
    pd.testing.assert_frame_equal(model.cluster_centers_, table.iloc[model.medoid_indices_])


def medoids_of(X, indices, weights, metric="euclidean"):
    threads = Threads(1)
    rows = MedoidRows(
        open_data(X, metric, None, threads), np.arange(len(X)), weights / weights.max(), threads
    )
    return Medoids(rows, np.asarray(indices))


@settings(max_examples=200)
@given(
    st.sampled_from(AWKWARD),
    st.sampled_from([(17, 1), (130, 2), (400, 2), (400, 17), (65, 300)]),
    st.sampled_from(["euclidean", "sqeuclidean", "manhattan"]),
    st.sampled_from([1, 2, 5, 17]),
    st.integers(0, 99),
)
def test_the_prefilter_never_understates_a_swap_that_helps(kind, shape, metric, k, seed):
    X, random = awkward(kind, *shape, seed), np.random.default_rng(seed)
    D = matrix(X, metric)
    medoids = medoids_of(X, random.choice(len(X), k, replace=False), random.uniform(0.1, 1, len(X)), metric)
    for candidate in range(seed % 10):
        if candidate not in medoids.indices:
            medoids.try_swap(candidate)
    np.testing.assert_allclose(medoids.nearest.near, D[:, medoids.indices].min(axis=1), 1e-13)
    cost = kmedoids.cost(D, medoids.indices, medoids.rows.weights)
    expected = kmedoids.swap_costs(D, medoids.indices, medoids.rows.weights).min(axis=0) - cost
    helps = expected < -1e-12 * cost
    for frame, slack in [(None, 1e-12), (float32_frame(medoids.rows), 2e-3)]:
        errors = (
            estimate_swaps(medoids, np.arange(len(X)), frame, lambda steps: None)[helps] - expected[helps]
        )
        assert ((-slack * cost <= errors) & (errors <= 1e-12 * cost)).all()


@pytest.mark.parametrize(
    ("kind", "precision"), [("plain", Float32Rows), ("offset", Float32Rows), ("far groups", Float64Rows)]
)
def test_float32_serves_only_where_it_can_tell_rows_apart(kind, precision):
    medoids = medoids_of(awkward(kind, 200, 3), np.arange(20), np.ones(200))
    assert isinstance(Terms(medoids, np.arange(200), float32_frame(medoids.rows)).members, precision)


@pytest.mark.parametrize("k", [1, 2])
def test_far_rows_do_not_slow_the_others(k):
    X = np.random.default_rng(0).normal(size=(600, 3))
    X[:5] *= 1e9
    assert fit(X, k, metric="sqeuclidean").n_iter_ <= 3


def test_a_gain_too_small_for_float32_is_taken():
    X = np.arange(200.0)[:, None]
    weights = np.append(np.ones(199), 1 + 1e-9)
    assert fit(X, 1, weights, init=[99]).medoid_indices_.tolist() == [100]
    assert fit(X, 1, weights[::-1], init=[100]).medoid_indices_.tolist() == [99]


def test_the_cost_is_within_one_percent_of_r():
    rows = pd.read_csv(FROZEN / "pam_rows.csv", index_col="set")
    cases = pd.read_csv(FROZEN / "pam_costs.csv")
    cases["ours"] = [
        fit(rows.loc[c.set], c.k, metric=c.metric, n_init="auto").inertia_ for c in cases.itertuples()
    ]
    assert len(cases) == 48
    assert cases.query("ours > 1.01 * cost").to_dict("records") == []
    assert cases.query("k == 1 and abs(ours / cost - 1) > 1e-12").to_dict("records") == []
