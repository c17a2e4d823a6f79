"""DBSCAN's known answers, hard cases and refusals."""

import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from julei import DBSCAN
from julei.distances import pairwise
from julei.metrics import adjusted_rand_score
from tests.contract.compare import partition
from tests.reference import dbscan as reference
from tests.samples import blobs, col


@pytest.mark.parametrize(
    ("border", "seeds", "answer"),
    [
        ("first", [], "clusters_seeds_in_id_order_same_as_sklearn"),
        ("first", [8, 3, 29, 24], "clusters"),  # the book starts its clusters from these
        ("nearest", [], "clusters_border_to_nearest_core"),
    ],
)
def test_the_textbooks_watermelons(shared_data, border, seeds, answer):
    expected = json.loads((shared_data / "textbook" / "expected.json").read_bytes())["dbscan"]
    X = np.loadtxt(
        shared_data / "textbook" / "watermelon_4.0.csv", delimiter=",", skiprows=1, encoding="utf-8"
    )
    ids = np.array(list(dict.fromkeys([*seeds, *range(1, 31)])))
    model = DBSCAN(0.11, min_samples=5, border=border).fit(X[ids - 1, 1:])
    assert sorted(ids[model.core_sample_indices_]) == expected["core_ids"]
    assert sorted(ids[model.labels_ == -1]) == expected["noise"]
    assert sorted(sorted(ids[model.labels_ == c]) for c in range(model.n_clusters_)) == sorted(
        expected[answer]
    )


def test_airports_make_nineteen_hot_spots(shared_data):
    places = np.radians(pd.read_csv(shared_data / "tables" / "airports.csv")[["latitude", "longitude"]])
    assert DBSCAN(50 / 6371.0088, min_samples=10, metric="haversine").fit(places).n_clusters_ == 19


def test_a_cluster_may_cross_the_date_line():
    places = np.radians([[10, 179.9], [10, -179.9], [10, 180], [10, 0]])
    assert DBSCAN(20 / 6371, min_samples=3, metric="haversine").fit_predict(places).tolist() == [0, 0, 0, -1]


def test_rows_far_from_zero():
    assert DBSCAN(1.5, min_samples=2).fit_predict(1.7e9 + col(0, 1, 2, 10, 11, 12)).tolist() == [
        0,
        0,
        0,
        1,
        1,
        1,
    ]


@pytest.mark.parametrize("step", [1, -1])
def test_a_border_row_goes_with_its_nearest_core_row_in_either_order(step):
    X = col(-1, -0.9, -0.8, 0, 1, 1.9, 2.7, 2.8, 2.9)[::step]
    labels = DBSCAN(1, min_samples=4, border="nearest").fit_predict(X)[::step]
    assert partition(labels) == [0, 0, 0, 0, 1, 1, 1, 1, 1]


def as_wide_sparse(X):
    return sparse.hstack([sparse.csr_array(X), sparse.csr_array((len(X), 2**20))], format="csr")


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("metric", "form"),
    [
        ("euclidean", np.array),
        ("euclidean", as_wide_sparse),
        (lambda x, y: abs(x - y)[0], np.array),
        ("precomputed", pairwise),
    ],
)
def test_a_tie_between_clusters_goes_one_way_in_either_order(metric, form, step):
    X = form(col(1, 1, 2, 3, 5, 7, 8, 9, 9.5)[::step])
    model = DBSCAN(2, min_samples=4, metric=metric, border="nearest").fit(X)
    assert partition(model.labels_[::step]) == [0, 0, 0, 0, 0, 1, 1, 1, 1]
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("border", ["first", "nearest"])
@pytest.mark.parametrize("case", ["eps above the diameter", "duplicates"])
def test_huge_neighbourhoods_take_linear_memory(case, border):
    X = np.random.default_rng(0).random((200_000, 2))
    model = DBSCAN(2 if case != "duplicates" else 1e-9, border=border)
    if case == "duplicates":
        X[20_000:] = X[np.arange(180_000) % 3]
    model.fit(X[::400]).predict(X[:9])  # compiling is not counted
    tracemalloc.start()
    try:
        labels = model.fit_predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 3 * X.nbytes + 200 * len(X)
    assert np.bincount(labels + 1).tolist() == (
        [19_997, *[60_001] * 3] if case == "duplicates" else [0, 200_000]
    )
    assert_array_equal(model.predict(X), labels)


def test_a_row_of_weight_zero_bridges_nothing_but_gets_a_label():
    model = DBSCAN(1, min_samples=2).fit(col(0, 1, 2, 3, 4, 9), sample_weight=[1, 1, 0, 1, 1, 0])
    assert model.labels_.tolist() == [0, 0, 0, 1, 1, -1]
    assert model.core_sample_indices_.tolist() == [0, 1, 3, 4]


@pytest.mark.parametrize("count", [3, 7, 10, 49])
def test_fractions_that_add_up_to_min_samples_reach_it(count):
    model = DBSCAN(min_samples=1)
    assert model.fit(np.zeros((count, 1)), sample_weight=1 / count).n_clusters_ == 1
    assert model.fit(np.zeros((count, 1)), sample_weight=(1 - 1e-9) / count).n_clusters_ == 0


def test_with_no_core_row_everything_is_noise():
    model = DBSCAN(border="nearest").fit(col(0, 0.1, 5))
    assert (model.labels_.tolist(), model.n_clusters_, model.components_.shape) == ([-1] * 3, 0, (0, 1))
    assert model.predict(col(0)).tolist() == [-1]


def test_a_mixed_table_under_gower():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"size": random.normal(size=90), "kind": random.choice(list("abc"), 90)})
    table.loc[::11, "size"] = np.nan
    model = DBSCAN(0.02, min_samples=7, metric="gower", border="nearest").fit(table)
    cores = reference.core_labels(pairwise(table, metric="gower"), 0.02, 7)
    assert_array_equal(model.labels_[cores >= 0], cores[cores >= 0])
    assert model.components_.equals(table[cores >= 0])
    assert_array_equal(model.predict(table), model.labels_)


def test_a_pickle_leaves_out_the_index_that_predict_built():
    X = blobs(500, 2, 3)
    model = DBSCAN().fit(X)
    size, expected = len(pickle.dumps(model)), model.predict(X + 0.1)
    assert len(pickle.dumps(model)) == size
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X + 0.1), expected)


@pytest.mark.parametrize(("factor", "offset"), [(1, 0), (1e-200, 0), (1e200, 0), (1, 1.7e9)])
@pytest.mark.parametrize("wild", [0, 1e12])
def test_auto_finds_blobs_in_noise_in_any_unit_and_despite_a_wild_row(factor, offset, wild):
    random = np.random.default_rng(0)
    truth = np.arange(900) % 3
    groups = np.array([[0, 0], [15, 0], [0, 15]])[truth] + random.normal(size=(900, 2))
    X = np.concatenate([groups, random.uniform(-40, 40, (100, 2)), [[wild, 0]]])
    model = DBSCAN("auto", min_samples=8).fit(factor * X + offset)
    assert model.eps_ == pytest.approx(factor * DBSCAN("auto", min_samples=8).fit(X).eps_, 1e-5, 0)
    assert adjusted_rand_score(truth, model.labels_[:900]) > 0.98
    assert (model.labels_[900:] == -1).mean() > 0.8


def test_auto_on_equal_rows_is_zero():
    model = DBSCAN("auto").fit(np.ones((9, 2)))
    assert (model.eps_, model.n_clusters_) == (0, 1)


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        *[({"eps": eps}, col(0, 1), "eps must") for eps in (0, -1, np.inf, np.nan, True, None)],
        ({"min_samples": 0}, col(0, 1), "min_samples"),
        ({"eps": "auto"}, col(0, 1), "5 neighbours.*n_samples=2"),
        ({"eps": "auto", "metric": "precomputed"}, sparse.csr_array((9, 9)), "5 neighbours"),
        ({"p": 1}, col(0, 1), "p=1 has no meaning"),
        ({"metric": "correlation"}, [[1, 2], [0, 0]], "Row 1 of X is constant"),
        ({"metric": "precomputed"}, np.ones((3, 2)), "square"),
        ({"metric": "precomputed"}, sparse.csr_array(np.ones((3, 2))), "square"),
        ({"metric": "precomputed"}, sparse.csr_array([[0, 1], [-1, 0]]), "row 1, column 0"),
        ({"metric": "precomputed", "metric_params": {"w": 1}}, np.zeros((2, 2)), "no parameters"),
    ],
)
def test_refusals(options, X, message):
    with pytest.raises(ValueError, match=message):
        DBSCAN(**options).fit(X)
