"""The textbooks' examples, published objectives, and inputs that other libraries get wrong."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from julei import KMeans
from tests.samples import col

B = col(0, 1, 2, 10, 11, 12)


@pytest.mark.parametrize(
    ("example", "table"),
    [
        ("kmeans_x6_x12_x24", "watermelon_4.0"),
        ("kmeans_x6_x12_x27", "watermelon_4.0"),
        ("lihang_14_2", "lihang_14_2"),
    ],
)
def test_textbook_iterations(shared_data, example, table):
    expected = json.loads((shared_data / "textbook/expected.json").read_bytes())[example]
    X = np.loadtxt(shared_data / f"textbook/{table}.csv", delimiter=",", skiprows=1, encoding="utf-8")[:, 1:]
    start = X[np.array(expected["init_ids"]) - 1]
    k = len(start)
    model = KMeans(k, init=start).fit(start)
    np.testing.assert_allclose(model.transform(X[:1])[0], expected["distances_from_x1"], rtol=1e-14)
    for number, round_ in enumerate(expected["rounds"], 1):
        labels = model.predict(X)
        assert [(np.flatnonzero(labels == j) + 1).tolist() for j in range(k)] == round_["clusters"]
        model = KMeans(k, init=start, max_iter=number, tol=0).fit(X)
        np.testing.assert_allclose(model.cluster_centers_, round_["means"], rtol=1e-14)
    model = KMeans(k, init=start).fit(X)
    assert model.n_iter_ == expected["n_rounds_including_unchanged_last"]
    assert model.inertia_ == pytest.approx(expected["final"]["sse"], 1e-13)


def test_default_fit_reaches_the_reference_objectives(shared_data):
    for row in csv.DictReader((shared_data / "bench/kmeans_reference_sse.csv").read_text().splitlines()):
        X = np.loadtxt(shared_data / f"bench/sipu/{row['dataset']}.data.gz")
        assert KMeans(int(row["k"]), random_state=0).fit(X).inertia_ <= 1.005 * float(row["sse_after_lloyd"])


def test_refinement_leaves_a_local_optimum_only_when_asked():
    X = np.array([[0, 2], [0, 0], [1, 0], [5, 0], [5, 2]])
    assert KMeans(2, init=X[:2]).fit(X).inertia_ == 26.5
    assert KMeans(2, init=X[:2], refine=True, random_state=0).fit(X).inertia_ == pytest.approx(16 / 3)


@pytest.mark.parametrize("offset", [1e5, 1e7])
def test_float32_far_from_zero(offset):
    X = (offset + B).astype(np.float32)
    model = KMeans(2, random_state=0).fit(X)
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert sorted(model.cluster_centers_.ravel() - offset) == [1, 11]
    assert model.inertia_ == 4


@pytest.mark.parametrize("init", ["k-means++", "random", col(0, 0, 9, 9, 50)])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("copies", [3, 20_001])
def test_fewer_distinct_rows_than_clusters(init, layout, copies):
    X = np.tile(col(0.1, 0.7, 5.3), (copies, 1))
    with pytest.warns(ConvergenceWarning, match="only 3 distinct rows"):
        model = KMeans(5, init=init, random_state=0).fit(layout(X))
    assert (model.inertia_, model.n_clusters_) == (0, 3)
    assert model.n_iter_ <= 2
    np.testing.assert_array_equal(model.cluster_centers_[model.labels_], X)
    assert model.transform(X).shape == (len(X), 3)


@pytest.mark.parametrize("seed", range(20))
def test_a_grid_of_blobs_gets_one_centre_each(seed):
    grid = 8.0 * np.indices((6, 6)).reshape(2, -1).T
    X = grid.repeat(20, axis=0) + np.random.default_rng(0).normal(size=(720, 2))
    centers = KMeans(36, random_state=seed).fit(X).cluster_centers_
    assert sorted((8 * np.round(centers / 8)).tolist()) == grid.tolist()


def test_every_blob_is_found_in_many_dimensions():
    random = np.random.default_rng(0)
    truth = np.arange(12_000) % 100
    X = random.normal(size=(100, 64))[truth] * 1.2 + random.normal(size=(12_000, 64))
    plain, refined = (KMeans(100, random_state=0, refine=refine).fit(X) for refine in (False, "auto"))
    assert len(set(plain.labels_[:100])) < 100 == len(set(refined.labels_[:100]))


def test_an_empty_cluster_takes_the_farthest_row():
    model = KMeans(3, init=col(1, 11, 500), max_iter=1).fit(np.concatenate([B, col(16)]))
    assert model.cluster_centers_.ravel().tolist() == [1, 11, 16]


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_an_empty_document_is_at_1_from_every_centre_and_moves_none(layout):
    X, start = np.array([[0, 0], [5, 1], [0, 0], [1, 4], [0, 2], [3, 0.0]]), [[0, 1], [1, 0]]
    weights, has_words = np.arange(1, 7), X.any(axis=1)
    model = KMeans(2, metric="cosine", init=start).fit(layout(X), sample_weight=weights)
    plain = KMeans(2, metric="cosine", init=start).fit(layout(X[has_words]), sample_weight=weights[has_words])
    np.testing.assert_allclose(model.cluster_centers_, plain.cluster_centers_)
    assert model.labels_.tolist() == plain.predict(layout(X)).tolist() == [0, 1, 0, 0, 0, 1]
    assert [model.inertia_, -plain.score(layout(X), sample_weight=weights)] == pytest.approx(
        [plain.inertia_ + 4] * 2
    )
    assert plain.transform(layout(X[:1])).tolist() == [[1, 1]]
    with pytest.raises(ValueError, match="more than the rows of positive weight"):
        KMeans(2, metric="cosine").fit(layout(X[:3]))


def test_a_zero_row_under_cosine_is_named_where_sizes_are_bounded():
    X = np.ones((70_000, 2))
    X[69_000] = 0
    with pytest.raises(ValueError, match="Row 69000 of X is all zeros"):
        KMeans(2, metric="cosine", size_min=2).fit(X)


@pytest.mark.parametrize(
    ("scale", "dtype"), [(1e200, float), (1e-200, float), (1e-310, float), (1e37, "f"), (1e-37, "f")]
)
def test_extreme_magnitudes(scale, dtype):
    X = (scale * B).astype(dtype)
    model = KMeans(2, random_state=0).fit(X)
    np.testing.assert_allclose(sorted(model.cluster_centers_.ravel()), [scale, 11 * scale], rtol=1e-6)
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    np.testing.assert_allclose(model.transform(X[:1]).min(), scale, rtol=1e-6)


@pytest.mark.parametrize(
    ("table", "k"), [("tables/mushrooms.csv", 2), ("real/mushrooms.csv.gz", 2), ("real/solarflare.csv.gz", 3)]
)
def test_the_default_finds_the_optimum_of_ten_starts_on_one_hot_rows(shared_data, table, k):
    X = pd.get_dummies(pd.read_csv(shared_data / table, dtype=str), dtype=float).to_numpy()
    optimum = KMeans(k, n_init=10, refine=False, random_state=0).fit(X).inertia_
    assert max(KMeans(k, random_state=seed).fit(X).inertia_ for seed in range(10)) <= 1.001 * optimum


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("copies", [10, 1000])
def test_the_default_splits_one_hot_rows_by_their_heaviest_factor(layout, copies):
    """Three independent factors fill 12, 11 and 10 pairs of columns, and each makes a local optimum."""
    factors = np.indices((2, 2, 2)).reshape(3, -1).T.repeat(copies, axis=0)
    X = np.hstack([factors, 1 - factors]).repeat([12, 11, 10] * 2, axis=1).astype(float)
    inertias = [KMeans(2, random_state=seed).fit(layout(X)).inertia_ for seed in range(10)]
    assert inertias == pytest.approx([len(X) * (11 + 10) / 2] * 10)
