import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from julei.distances import pairwise
from tests.reference import distances as naive
from tests.samples import blobs, tables

X, Y = blobs(37, 5, 3), blobs(18, 5, 3, seed=1)
W = [1, 0, 2.5, 3, 0.1]


@settings(max_examples=40)
@given(
    tables(), st.sampled_from(["euclidean", "sqeuclidean", "manhattan", "chebyshev", "hamming", "jaccard"])
)
def test_has_the_bits_of_the_definition(X, metric):
    assert_array_equal(pairwise(X[:20], X, metric), naive.pairwise(X[:20], X, metric))


@settings(max_examples=30)
@given(tables(), st.sampled_from([0.5, 1, 1.5, 2, 3, 7, np.inf]), st.booleans())
def test_minkowski_follows_the_definition(X, p, is_weighted):
    w = np.arange(1, X.shape[1] + 1) % 3 if is_weighted else None
    expected = naive.pairwise(X[:20], X, "minkowski", p=p, w=w)
    assert_allclose(pairwise(X[:20], X, "minkowski", p=p, w=w), expected, rtol=1e-13)


@pytest.mark.parametrize(
    ("metric", "params"),
    [
        *(
            (name, {})
            for name in ["Euclid", "sqe", "cityblock", "chebychev", "cos", "correlation", "mahalanobis"]
        ),
        *((name, {"w": W}) for name in ["euclidean", "cityblock", "chebyshev", "minkowski"]),
        ("minkowski", {"p": 3.5, "w": W}),
        ("mahalanobis", {"VI": np.cov(X.T)}),
    ],
)
def test_agrees_with_scipy(metric, params):
    assert_allclose(pairwise(X, Y, metric, **params), cdist(X, Y, metric, **params), rtol=1e-11, atol=1e-15)
    within = pairwise(X, metric=metric, **params)
    assert_array_equal(within, within.T)
    assert not within.diagonal().any()


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
@pytest.mark.parametrize("w", [None, W])
def test_agrees_with_scipy_on_booleans(metric, w):
    assert_allclose(pairwise(X > 1, Y > 1, metric, w=w), cdist(X > 1, Y > 1, metric, w=w), rtol=1e-15)


def test_haversine_agrees_with_scikit_learn():
    places = np.random.default_rng(0).uniform(-1, 1, (50, 2)) * [np.pi / 2, np.pi]
    assert_allclose(pairwise(places, metric="haversine"), haversine_distances(places), rtol=1e-14)


def test_simple_angles_are_exact():
    rows = [[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 3, 7], [-5, -5, 0, 0], [1e-300, 1e-300, 0, 0]]
    assert pairwise(rows, metric="cosine")[0].tolist() == [0, 0.5, 1, 2, pytest.approx(0, abs=1e-15)]


@pytest.mark.parametrize("size", [1e3, 1e-5, 1e200, 1e-200])
@pytest.mark.parametrize(("p", "length"), [(100, 4), (100.5, 4), (2, 5), (1, 7)])
def test_powers_neither_overflow_nor_vanish(size, p, length):
    for w in (None, [1, 1]):
        distance = pairwise([[0, 0]], [[3 * size, 4 * size]], "minkowski", p=p, w=w)
        assert_allclose(distance, length * size, rtol=1e-13)


def test_mahalanobis_has_no_origin_and_no_units():
    rounded = np.round(X * 8) / 8
    moved = (rounded + 2.0**30) * [1e-150, 1, 1e150, 2, 3]
    assert_allclose(pairwise(moved, metric="mahalanobis"), pairwise(rounded, metric="mahalanobis"), rtol=1e-5)
    assert_allclose(pairwise(X, metric="mahalanobis", V=np.cov(X.T)), pairwise(X, metric="mahalanobis"))


def test_a_function_is_called_on_every_ordered_pair():
    assert pairwise([[1], [5]], metric=lambda x, y, by: by * x[0] - y[0], by=2).tolist() == [[1, -3], [9, 5]]
    assert pairwise(np.float32([[1e30]]), metric=lambda x, y: x[0] * y[0]) == float(np.float32(1e30)) ** 2


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("n_columns", [40, 400_000])
def test_sparse_rows_are_as_dense_ones(metric, n_columns):
    rows = np.round(blobs(30, 40, 3) / 8)
    wide = sparse.csr_array(rows)
    wide.resize(30, n_columns)
    assert_allclose(pairwise(wide, metric=metric), pairwise(rows, metric=metric), atol=1e-15)
    assert_allclose(
        pairwise(wide[:19], wide[19:], metric), pairwise(rows[:19], rows[19:], metric), atol=1e-15
    )


def test_empty_columns_of_sparse_rows_take_no_memory():
    rows = sparse.eye_array(2, 2**24, format="csr")
    pairwise(rows, metric="manhattan")  # compiling is not counted
    tracemalloc.start()
    distances = pairwise(rows, metric="manhattan")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert distances[0, 1] == 2
    assert peak < 2**20


def test_sparse_rows_with_no_column_in_common_tie_at_a_right_angle():
    rows = sparse.block_diag(list(np.abs(blobs(40, 7, 3))[:, None]), format="csr")
    rows.resize(40, 400_000)
    assert_array_equal(pairwise(rows, metric="cosine"), 1 - np.eye(40))


@pytest.mark.parametrize("as_given", [lambda query: query, lambda query: query.toarray()])
def test_one_query_leaves_many_sparse_rows_sparse(as_given):
    documents = sparse.eye_array(50_000, 1_000_000, format="csr")
    assert_array_equal(pairwise(as_given(documents[[7]]), documents, "cosine")[0], np.arange(50_000) != 7)


@pytest.mark.parametrize(
    ("arguments", "params", "message"),
    [
        (([[1, 2], [0, 0]], None, "jensenshannon"), {}, "Row 1 of X has a negative value or only zeros"),
        ((X, None, "seuclidean"), {"V": W}, "variance"),
        (([[1, 2]], [[1, 2], [3, 3]], "correlation"), {}, "Row 1 of Y is constant"),
        (([[1, 2]], [[np.nan, 2]]), {}, "Y contains NaN in row 0, column 0"),
        (([[1, 2]], [[1, 2, 3]]), {}, "Y has 3 columns"),
        (([[48.9, 2.3]], None, "haversine"), {}, "radians"),
        (([[1.35, 103.8]], None, "haversine"), {}, "longitude 103.8.* radians"),
        (([[0], [1], [1e280]],), {}, "size 1, too far below the greatest"),
        (([[1e280, 0]], [[1e280, 1]]), {}, "Y holds a value of size 1, too far below"),
        ((X * 1e100, None, "manhattan"), {"w": [1e250] * 5}, "overflow"),
        ((X, None, "minkowski"), {"p": 0.001}, "overflow"),
        ((X, None, "hamming"), {"w": [1e308] * 5}, "w must hold"),
        ((pd.DataFrame({"a": [1], "b": [2]}), pd.DataFrame({"b": [2], "a": [1]})), {}, "another order"),
        ((X, None, "haversine"), {}, "two columns"),
        ((X, None, "canbera"), {}, "must be one of"),
        ((X, None, "precomputed"), {}, "nothing to compute"),
        ((X, None, "cosine"), {"p": 3}, "takes no parameters; got 'p'"),
        ((X, None, "minkowski"), {"p": 0}, "p must be"),
        ((X, None, "minkowski"), {"w": [1, -1, 1, 1, 1]}, "w must hold"),
        ((X[:, [0, 1, 1]], None, "mahalanobis"), {}, "singular"),
        ((X, None, "mahalanobis"), {"VI": -np.eye(5)}, "semidefinite"),
        ((X * 1e200, None, "sqeuclidean"), {}, "overflow"),
        ((X * 1e-200, None, "sqeuclidean"), {}, "vanish"),
        ((sparse.eye_array(3000), None, "hamming"), {}, "Sparse rows"),
    ],
)
def test_refusals(arguments, params, message):
    with pytest.raises(ValueError, match=message):
        pairwise(*arguments, **params)


def test_a_matrix_that_cannot_fit_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"32,000\.0 GB"):
        pairwise(np.zeros((2_000_000, 1)))


@pytest.mark.parametrize(
    "rows", [pd.DataFrame({"a": ["x", "y"]}), [["x"], ["y"]], [[1], ["?"]], [[1, np.nan], [2, 3]]]
)
def test_gower_is_suggested_for_text_and_missing_cells(rows):
    with pytest.raises(ValueError, match=r"[^.]\. Or use metric='gower'"):
        pairwise(rows)


@pytest.mark.parametrize("rows", [[[np.inf]], [1, 2], sparse.csr_array([[np.nan]])])
def test_gower_is_not_suggested_for_what_it_would_refuse(rows):
    with pytest.raises(ValueError, match=r"(?s)^(?!.*gower)"):
        pairwise(rows)
