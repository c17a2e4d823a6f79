"""Every row's nearest neighbours, against a full matrix of distances."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.neighbors import NearestNeighbors, kneighbors_graph

from julei._simd.byte_products import HAS_BYTE_PRODUCTS
from julei.distances import pairwise
from julei.distances._open import open_data
from julei.distances.kernels._dispatch import correct
from julei.neighbors import _graph, knn
from julei.neighbors._graph import neighbor_graph
from julei.neighbors.wide import _cells, _exact, _search
from julei.neighbors.wide._codes import QuantizedTiles, Quantizer
from tests.neighbors.cases import THREADS, datasets, reduced_matrix
from tests.reference.neighbors import nearest_others
from tests.samples import AWKWARD, awkward, blobs


def correlated(n_rows, n_features, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(n_rows, 20)) @ random.normal(size=(20, n_features))


def of_uneven_lengths(n_rows, n_features):
    random = np.random.default_rng(0)
    return random.normal(size=(n_rows, n_features)) * random.lognormal(0, 0.5, (n_rows, 1))


def assert_naive(graph, data, k):
    reduced, rows = nearest_others(reduced_matrix(data), k)
    np.testing.assert_array_equal(graph.indices, rows)
    np.testing.assert_array_equal(graph.distances, correct(data.distance_kernel, reduced))
    assert (graph.recall, graph.is_exact) == (1, True)


@pytest.fixture
def always_wide(monkeypatch):
    """Search all Euclidean rows by integers, however few, narrow or alike they are."""
    monkeypatch.setattr(_graph, "is_wide", lambda data, k, exact: True)
    monkeypatch.setattr(_search, "_MAX_CONTENDERS", 1)
    monkeypatch.setattr(_search, "_MAX_BYTE_CONTENDERS", 1)
    monkeypatch.setattr(_search, "_QUERIES", 100)


@given(datasets(min_rows=2), st.integers(1, 20))
def test_neighbours_are_the_naive_ones_under_every_metric(data, k):
    k = min(k, len(data) - 1)
    assert_naive(neighbor_graph(data, k, THREADS), data, k)


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize(
    ("n_rows", "n_features", "k"), [(33, 1, 1), (417, 5, 15), (640, 33, 30), (300, 131, 4)]
)
@pytest.mark.usefixtures("always_wide")
def test_the_integer_scan_finds_the_naive_neighbours(kind, n_rows, n_features, k):
    data = open_data(awkward(kind, n_rows, n_features, k), "euclidean", None, THREADS)
    assert_naive(neighbor_graph(data, k, THREADS), data, k)


@pytest.mark.usefixtures("always_wide")
def test_a_row_is_in_its_own_list_whatever_the_integers_estimate(monkeypatch):
    monkeypatch.setattr(_cells, "_CELL_ROWS", 4)
    X = blobs(600, 74, 6, spread=1000)
    lists = _search.WideSearch(X, 26, THREADS).exact()
    np.testing.assert_array_equal(lists.rows[:, 0], np.arange(len(X)))


@pytest.mark.parametrize("metric", ["cosine", "correlation", "sqeuclidean", "mahalanobis"])
@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
@pytest.mark.usefixtures("always_wide")
def test_the_integer_scan_takes_any_euclidean_embedding_and_unit(metric, unit):
    X = np.random.default_rng(0).standard_t(1, (500, 40)) * unit
    data = open_data(X, metric, None, THREADS)
    assert_naive(neighbor_graph(data, 7, THREADS), data, 7)


@settings(max_examples=25)
@given(st.sampled_from(AWKWARD), st.integers(0, 99))
def test_approximate_lists_are_well_formed_on_awkward_rows(kind, seed):
    data = open_data(awkward(kind, 500, 17, seed), "euclidean", None, THREADS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_graph, "_MIN_WIDE_ROWS", 0)
        patch.setattr(_search, "_MAX_CONTENDERS", 1)
        graph = neighbor_graph(data, 10, THREADS, exact=False)
    D = correct(data.distance_kernel, reduced_matrix(data))
    np.testing.assert_array_equal(graph.distances, np.take_along_axis(D, graph.indices, 1))
    assert (np.diff(graph.distances) >= 0).all()
    assert all(len({row, *others}) == 11 for row, others in enumerate(graph.indices.tolist()))
    assert graph.indices.min() >= 0


def test_a_row_gets_the_nearest_of_those_that_share_a_cell_with_it(monkeypatch):
    monkeypatch.setattr(_cells, "_PART_ROWS", 32)
    random, X = np.random.default_rng(0), correlated(300, 24)
    rows = Quantizer.of(X, THREADS).quantize(X, THREADS)
    joined = np.column_stack([np.zeros(300, int), 1 + random.integers(12, size=300)])  # The first is crowded.
    numbers, cells = _cells.cut_crowded(joined, random.permutation(300), 120)
    assert max(map(len, cells)) == 100
    assert all((numbers[members] == cell).any(axis=1).all() for cell, members in enumerate(cells))
    tiles = QuantizedTiles.of(rows, np.arange(300), THREADS)
    ranked = _cells.nearest_keys(rows, np.arange(300), tiles, 300, THREADS).astype(np.int32)
    D = pairwise(X)
    assert np.abs(np.take_along_axis(D, ranked, 1) - np.sort(D)).max() < 0.01 * D.mean()
    D[~(numbers[:, None, :, None] == numbers[None, :, None, :]).any(axis=(2, 3))] = np.inf
    found = _cells.search_cells(rows, cells, 10, THREADS).astype(np.int32)
    np.testing.assert_allclose(np.take_along_axis(D, found, 1), np.sort(D)[:, :10], rtol=0.02)
    assert all(len(set(row)) == 10 for row in found.tolist())


def test_many_wide_rows_have_scikit_learns_neighbours_and_few_pairs_are_measured(monkeypatch):
    X, counts, measure = correlated(6000, 70), [], _exact._measure
    monkeypatch.setattr(_exact, "_measure", lambda *given: (counts.append(len(given[1])), measure(*given)))
    graph = knn(X)
    distances, indices = NearestNeighbors(n_neighbors=15).fit(X).kneighbors()
    np.testing.assert_array_equal(graph.indices, indices)
    np.testing.assert_allclose(graph.distances, distances)
    assert 15 * len(X) < sum(counts) < 100 * len(X)


@pytest.mark.parametrize(
    "X",
    [correlated(8000, 64), np.random.default_rng(0).random((8000, 24)), of_uneven_lengths(12_000, 64)],
    ids=["flat", "full", "uneven"],
)
def test_the_recall_is_high_and_is_as_reported(X):
    graph, truth = knn(X, exact=False), knn(X)
    assert not graph.is_exact
    assert graph.recall == pytest.approx((graph.distances <= truth.distances[:, -1:]).mean(), abs=0.02)
    assert graph.recall > 0.85


@pytest.mark.parametrize("exact", [True, False])
def test_ties_and_equal_rows_are_settled_alike_on_any_threads(exact):
    X = np.rint(correlated(3000, 40) / 4)[np.arange(6000) % 2500]
    first, *others = (knn(X, exact=exact, n_jobs=n_jobs) for n_jobs in (1, 2, 5))
    assert first.is_exact == exact
    for other in others:
        np.testing.assert_array_equal(other.indices, first.indices)
        assert other.recall == first.recall


@pytest.mark.skipif(not HAS_BYTE_PRODUCTS, reason="needs AVX2 without AVX-512")
def test_groups_that_are_too_tight_for_bytes_are_searched_in_16_bits():
    X = 8 * correlated(5, 64)[np.arange(1500) % 5] + correlated(1500, 64, seed=1)
    search = _search.WideSearch(X, 4, THREADS)
    assert search.pays
    assert not search._quantizer.as_bytes
    np.testing.assert_array_equal(search.exact().rows[:, 1:], nearest_others(pairwise(X), 3)[1])


@pytest.mark.parametrize("spread", [0, 1e-6])
def test_rows_that_integers_cannot_tell_apart_get_an_exact_search(spread):
    X = correlated(5, 40)[np.arange(5000) % 5] + spread * correlated(5000, 40)
    graph = knn(X, 3, exact=False)
    assert graph.is_exact
    assert (graph.indices % 5 == np.arange(5000)[:, None] % 5).all()


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "manhattan"])
def test_wide_sparse_rows(metric):
    X = sparse.random(300, 20_000, 0.01, "csr", random_state=0)
    distances, indices = nearest_others(pairwise(X.toarray(), metric=metric), 5)
    for exact in (True, False):
        graph = knn(X, 5, metric=metric, exact=exact)
        np.testing.assert_array_equal(graph.indices, indices)
        np.testing.assert_allclose(graph.distances, distances)


def test_a_mixed_table():
    table = pd.DataFrame({"x": np.sin(np.arange(60)), "kind": list("abc") * 20})
    np.testing.assert_array_equal(
        knn(table, 4, metric="gower").indices, nearest_others(pairwise(table, metric="gower"), 4)[1]
    )


def test_the_sparse_matrix_is_scikit_learns_and_keeps_zeros():
    X = correlated(50, 3)
    np.testing.assert_allclose(
        knn(X, 4).to_sparse().toarray(), kneighbors_graph(X, 4, mode="distance").toarray()
    )
    assert knn([[0], [0], [1]], 1).to_sparse().nnz == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_neighbors": 4}, "n_neighbors is 4"),
        ({"n_neighbors": 0}, "n_neighbors"),
        ({"exact": "no"}, "exact"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        knn(np.eye(4, 2), **{"n_neighbors": 1} | options)
