import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from julei._backends.threads import Threads
from julei.distances._open import open_data
from julei.distances.kernels._dispatch import correct
from julei.neighbors._foreign import closest_foreign_pair
from julei.neighbors._index import build_index, projected_index, rotated_index, scanned_index
from julei.neighbors._nearest import core_distances, nearest_neighbors
from julei.neighbors._projected import project_data
from julei.neighbors._spanning import tree_by_index
from tests.neighbors.cases import THREADS, datasets, indexes, reduced_matrix
from tests.reference import neighbors as naive
from tests.samples import AWKWARD, awkward, blobs, correlated


def check_neighbors(index, k, new=None):
    reduced, rows = naive.nearest(reduced_matrix(index.data, new), k)
    found = nearest_neighbors(index, k, THREADS, new)
    assert_array_equal(found.rows, rows)
    assert_array_equal(found.distances, correct(index.data.metric.distance_kernel, reduced))
    assert_array_equal(core_distances(index, k, THREADS, new), found.distances[:, -1])


@settings(max_examples=150)
@given(datasets(n_new=21), st.sampled_from([1, 2, 5, 17, 128, 129, 200]))
def test_neighbors_are_the_definitions(case, k):
    data, new = case
    for index in indexes(data):
        check_neighbors(index, min(k, len(data)))
        check_neighbors(index, min(k, len(data)), new)


@settings(max_examples=150)
@given(datasets(min_rows=2), st.sampled_from(["alternate", "halves", "lone", "distinct"]))
def test_closest_foreign_pair_is_the_definitions(data, kind):
    rows = np.arange(len(data))
    labels = {
        "alternate": rows % 3 - 1,
        "halves": data.rows[:, 0].argsort().argsort() * 2 // len(rows),
        "lone": (rows == len(rows) - 1) * 2**32,
        "distinct": rows,
    }[kind]
    reduced, i, j = naive.closest_foreign_pair(reduced_matrix(data), labels)
    assert closest_foreign_pair(data, labels, THREADS) == (correct(data.distance_kernel, reduced), i, j)


@pytest.mark.parametrize("kind", AWKWARD)
def test_many_wide_rows_are_prefiltered_exactly(kind):
    X = awkward(kind, 1100, 12)
    data = open_data(X, "euclidean", None, THREADS)
    index, labels = build_index(data, THREADS), X[:, 0].argsort().argsort() // 300
    assert len(index.prefilter.centers)
    check_neighbors(index, 4)
    assert (
        closest_foreign_pair(data, labels, THREADS)[1:]
        == naive.closest_foreign_pair(reduced_matrix(data), labels)[1:]
    )


@pytest.mark.parametrize("scale", [1e-300, 1e-40, 1e-25, 1e25, 1e280])
def test_the_unit_is_no_matter(scale):
    X = blobs(300, 9, 4)
    for index in indexes(open_data(X * scale, "euclidean", None, THREADS)):
        assert_array_equal(
            nearest_neighbors(index, 3, THREADS).rows, NearestNeighbors().fit(X).kneighbors(X, 3)[1]
        )


@pytest.mark.parametrize("factor", [1e-200, 1e-160, 1e-30, 1e8, 1e30, 1e100])
def test_rows_of_very_different_sizes(factor):
    X = blobs(300, 9, 4)
    for rows in (X, np.concatenate([X, X[:100] * factor])):
        data = open_data(rows, "euclidean", None, THREADS)
        for index in indexes(data):
            check_neighbors(index, 3)
            check_neighbors(index, 3, data.meet(X[:40] * factor, THREADS))


def test_near_ties_are_settled_exactly():
    random = np.random.default_rng(0)
    X = np.eye(200) * (1 + 1e-13 * random.random(200))
    for index in indexes(open_data(X, "euclidean", None, THREADS)):
        check_neighbors(index, 5)


def test_a_large_tree_agrees_with_scikit_learn_at_any_thread_count():
    X = blobs(40_000, 2, 10)
    distances, rows = NearestNeighbors().fit(X).kneighbors(X, 4)
    for threads in map(Threads, (1, 3)):
        index = pickle.loads(pickle.dumps(build_index(open_data(X, "euclidean", None, threads), threads)))
        found = nearest_neighbors(index, 4, threads)
        assert_array_equal(found.rows, rows)
        assert_allclose(found.distances, distances, rtol=1e-14)


def test_functions_and_wide_sparse_rows_are_scanned():
    X = awkward("ties", 40, 3)
    data = open_data(X[:30], lambda x, y: np.sum((x - y) ** 4), None, THREADS)
    found = nearest_neighbors(build_index(data, THREADS), 3, THREADS, data.meet(X[30:], THREADS))
    assert_array_equal(found, naive.nearest(((X[30:, None] - X[:30]) ** 4).sum(axis=2), 3))
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((40, 2**18))], format="csr")
    found = nearest_neighbors(build_index(open_data(wide, "manhattan", None, THREADS), THREADS), 3, THREADS)
    assert_array_equal(found, naive.nearest(np.abs(X[:, None] - X).sum(axis=2), 3))


def test_a_directed_matrix_is_read_from_the_query():
    D = np.random.default_rng(0).random((40, 40)) * (1 - np.eye(40))
    index = build_index(open_data(D, "precomputed", None, THREADS, directed=True), THREADS)
    assert_array_equal(nearest_neighbors(index, 3, THREADS), naive.nearest(D, 3))


def test_refusals():
    data = open_data(blobs(5, 2, 2), "euclidean", None, THREADS)
    for search in (nearest_neighbors, core_distances):
        for k in (0, 6):
            with pytest.raises(ValueError, match="from 1 to the 5 rows"):
                search(build_index(data, THREADS), k, THREADS)
    with pytest.raises(ValueError, match="one label"):
        closest_foreign_pair(data, np.zeros(5, int), THREADS)


def test_a_few_far_values_dont_decide_the_split():
    X = np.random.default_rng(0).normal(size=(5000, 2)) * [0.01, 1]
    X[:5, 0] = 30
    assert build_index(open_data(X, "euclidean", None, THREADS), THREADS).tree.axes[1] == 1


def test_rows_that_tie_at_a_cut_are_split_on_the_next_feature():
    X = np.column_stack([np.arange(255) % 3 * 10, np.random.default_rng(0).random(255)])
    order = build_index(open_data(X, "euclidean", None, THREADS), THREADS).order
    assert set(order[:128]) == set(np.lexsort(X.T[::-1])[:128])


def test_rows_are_split_where_those_sampled_are_all_equal():
    X = np.zeros((5000, 2))
    X[16:20, 1] = 1
    tree = build_index(open_data(X, "euclidean", None, THREADS), THREADS).tree
    assert (tree.axes[1], tree.cuts[1]) == (1, 0)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("noise", "offset"), [(0.05, 0), (0, 0), (0.05, 1e7)])
def test_an_index_of_projections_finds_the_same_neighbours(metric, noise, offset):
    X = correlated(700, 37, noise) + offset
    X[:60] = X[60:80].repeat(3, axis=0)
    X[100:150] = X[200] + 1e-7 * X[100:150]  # nearer to each other than the projections' rounding
    X[-5:] *= 10.0 ** np.array([1, 3, 9, 30, 60])[:, None]
    data = open_data(X[:600], metric, None, THREADS)
    plain, index = (
        scanned_index(data, THREADS),
        projected_index(data, project_data(data, 1, THREADS), THREADS),
    )
    for new in (None, data.meet(X[150:], THREADS)):
        assert_array_equal(*(nearest_neighbors(either, 7, THREADS, new) for either in (index, plain)))
    assert_array_equal(
        *(tree_by_index(either.data, either, THREADS, 4, None)[2] for either in (index, plain))
    )


@pytest.mark.parametrize(
    ("metric", "kind", "scale"),
    [
        *(("euclidean", kind, 1) for kind in ("plain", "ties", "offset", "far groups", "uneven columns")),
        *(("euclidean", "correlated", scale) for scale in (1, 1e-15, 1e15)),
        ("cosine", "correlated", 1),
    ],
)
def test_a_rotated_index_finds_the_same_neighbours(metric, kind, scale, monkeypatch):
    monkeypatch.setattr("julei.neighbors._index._MIN_SHARPNESS", 0)
    X = scale * (correlated(800, 7) if kind == "correlated" else awkward(kind, 800, 7))
    X[:3] = X[3]
    X[100:150] = X[200] + 1e-9 * X[100:150]  # nearer to each other than the rounding
    X[-5:] *= 10.0 ** np.array([1, 3, 9, 30, 60])[:, None]
    data = open_data(X[:701], metric, None, THREADS)
    plain, index = scanned_index(data, THREADS), rotated_index(data, THREADS)
    for new in (None, data.meet(X[140:], THREADS)):
        for search in (nearest_neighbors, core_distances):
            assert_array_equal(*(search(either, 7, THREADS, new) for either in (index, plain)))
    for min_samples in (1, 4):
        assert_array_equal(
            *(tree_by_index(either.data, either, THREADS, min_samples, None)[:3] for either in (index, plain))
        )


def test_rows_are_not_rotated_where_rounding_would_hide_their_distances():
    def index_of(X):
        return rotated_index(open_data(X, "euclidean", None, THREADS), THREADS)

    assert np.abs(index_of(correlated(2000, 6)).principal.axes).max() < 1
    assert_array_equal(index_of(awkward("plain", 2000, 6)).principal.axes, np.eye(6))
    for kind in ("far groups", "duplicates", "outliers"):
        assert index_of(awkward(kind, 2000, 6)) is None
    assert index_of(1e30 * correlated(2000, 6)) is None


def test_many_correlated_rows_are_projected_unless_one_is_far_out():
    X = correlated(10_000, 40, 0.001)
    assert build_index(open_data(X, "euclidean", None, THREADS), THREADS).principal is not None
    X[7] = 1e6
    assert build_index(open_data(X, "euclidean", None, THREADS), THREADS).principal is None
