from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import linkage

from julei import HDBSCAN
from julei._backends.threads import Threads
from julei.distances._open import open_data
from julei.distances.kernels._dispatch import correct
from julei.neighbors import _boruvka, _graph, _spanning
from julei.neighbors._edges import Edges, in_order
from julei.neighbors._index import build_index
from julei.neighbors._shortlists import unpruned_share
from julei.neighbors._spanning import index_for_tree, spanning_tree, tree_by_index
from julei.neighbors.wide import _search
from tests.neighbors.cases import THREADS, datasets, indexes, reduced_matrix
from tests.reference import neighbors as naive
from tests.samples import awkward, blobs, col


def check_tree(data, min_samples):
    D = reduced_matrix(data)
    cores = np.sort(D, axis=1)[:, min_samples - 1]
    reachability = naive.mutual_reachability(D, cores)
    weights = correct(data.distance_kernel, reachability)
    expected = sorted((weights[pair], *pair) for pair in naive.spanning_tree(reachability))
    scanned, *others = indexes(data)
    for index, threads in [(scanned, Threads(8)), *((index, THREADS) for index in [scanned, *others])]:
        tree = tree_by_index(index.data, index, threads, min_samples, None)
        assert list(zip(tree.weights, tree.i, tree.j, strict=True)) == expected
        assert_array_equal(tree.core_distances, correct(data.distance_kernel, cores))


@settings(max_examples=200)
@given(datasets(), st.sampled_from([1, 1, 2, 3, 10, 60]))
def test_the_tree_is_prims_edge_for_edge(data, min_samples):
    check_tree(data, min(min_samples, len(data)))


@pytest.mark.parametrize("kind", ["blobs", "ties", "duplicates"])
def test_core_distances_beyond_the_lists_budget(kind, monkeypatch):
    monkeypatch.setattr(_boruvka, "_LISTED_BUDGET", 0)
    check_tree(open_data(awkward(kind, 300, 3), "euclidean", None, THREADS), 20)


@pytest.mark.parametrize("kind", ["plain", "blobs", "ties"])
@pytest.mark.parametrize("min_samples", [None, 1, 5, 20])
def test_the_search_for_wide_rows_gives_the_same_tree(kind, min_samples, monkeypatch):
    data = open_data(awkward(kind, 1100, 40), "euclidean", None, THREADS)
    options = {"min_samples": min_samples} if min_samples else {"core_distances": np.arange(1100.0) % 13}
    expected = spanning_tree(data, THREADS, **options)
    monkeypatch.setattr(_graph, "_MIN_WIDE_ROWS", 0)
    monkeypatch.setattr(_search, "_MAX_CONTENDERS", 1)
    monkeypatch.setattr(_spanning, "beats_index", lambda *_: True)
    monkeypatch.setattr(_spanning, "shortlists", None)
    monkeypatch.setattr(_spanning, "find_exits", None)
    for column, wanted in zip(spanning_tree(data, THREADS, **options), expected, strict=True):
        assert_array_equal(column, wanted)


@pytest.mark.parametrize("kind", ["plain", "duplicates"])
@pytest.mark.parametrize("alpha", [1, 1.5])
def test_rows_that_an_index_cant_prune_get_none(kind, alpha, monkeypatch):
    X = awkward(kind, 8000, 40)
    expected = HDBSCAN(alpha=alpha).fit(X)
    monkeypatch.setattr(_spanning, "beats_index", lambda *_: True)
    assert index_for_tree(open_data(blobs(8000, 40, 10, spread=50), "euclidean", None, THREADS), THREADS)
    monkeypatch.setattr(_spanning, "_MIN_UNPRUNED", 0)
    assert index_for_tree(open_data(X, "euclidean", None, THREADS), THREADS) is None
    model = HDBSCAN(alpha=alpha).fit(X)
    assert_array_equal(model.linkage_matrix_, expected.linkage_matrix_)
    assert_array_equal(model.predict(X[:99] + 0.1), expected.predict(X[:99] + 0.1))


def test_a_sample_tells_whether_the_prefilter_prunes():
    apart, together = (
        unpruned_share(
            build_index(open_data(blobs(4000, 20, 10, spread=spread), "euclidean", None, THREADS), THREADS), 5
        )
        for spread in (50, 0)
    )
    assert apart < 0.2 < 0.9 < together < 1.1


@settings(max_examples=60)
@given(datasets(min_rows=2))
def test_given_core_distances(data):
    D = correct(data.distance_kernel, reduced_matrix(data))
    cores = D.mean(axis=1) * np.random.default_rng(0).choice([0, 0.1, 0.5], len(D))
    reachability = naive.mutual_reachability(D, cores)
    tree = spanning_tree(data, THREADS, core_distances=cores)
    assert_array_equal(tree.weights, reachability[tree.i, tree.j])
    assert_allclose(
        tree.weights, [reachability[pair] for pair in naive.spanning_tree(reachability)], rtol=1e-15
    )


@pytest.mark.parametrize("n_features", [2, 20])
def test_heights_are_scipys_at_any_thread_count(n_features):
    X = blobs(3000, n_features, 12)
    data = open_data(X, "euclidean", None, THREADS)
    assert_allclose(spanning_tree(data, THREADS).weights, linkage(X, "single")[:, 2], rtol=1e-14)
    one, many = (spanning_tree(data, Threads(count), min_samples=5) for count in (1, 4))
    for first, second in zip(one, many, strict=True):
        assert_array_equal(first, second)


@pytest.mark.parametrize("n_features", [2, 10])
def test_duplicates_hang_from_their_lowest_row(n_features):
    points = blobs(3, n_features, 3)
    labels = np.random.default_rng(0).integers(3, size=60_000)
    tree = spanning_tree(open_data(points[labels], "euclidean", None, THREADS), THREADS, min_samples=4)
    lowest = np.unique(labels, return_index=True)[1]
    assert_array_equal(tree.i, lowest[labels[tree.i]])
    assert_array_equal(np.flatnonzero(tree.weights), [len(labels) - 3, len(labels) - 2])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "hamming"])
@pytest.mark.parametrize(("n_features", "n_levels"), [(1, 90), (3, 5), (7, 2)])
@pytest.mark.parametrize("min_samples", [1, 2, 4, 12])
def test_copies_on_a_lattice_keep_the_order_of_ties(metric, n_features, n_levels, min_samples):
    X = np.random.default_rng(0).integers(1, n_levels + 1, (200, n_features))
    with patch.object(_spanning, "_find_edges", wraps=_spanning._find_edges) as search:
        check_tree(open_data(X, metric, None, THREADS), min_samples)
    assert len(search.call_args.args[0]) <= len(np.unique(X, axis=0))


def test_copies_with_other_core_distances_stay_apart():
    random = np.random.default_rng(0)
    data = open_data(random.integers(4, size=(200, 2)), "manhattan", None, THREADS)
    cores = random.choice([0.0, 1, 2], 200)
    reachability = naive.mutual_reachability(reduced_matrix(data), cores)
    tree = spanning_tree(data, THREADS, core_distances=cores)
    assert sorted(zip(tree.i, tree.j, strict=True)) == sorted(naive.spanning_tree(reachability))


@pytest.mark.parametrize(("n_features", "n_levels"), [(3, 5), (2, 100), (10, 2)])
def test_only_distinct_rows_search(n_features, n_levels):
    X = np.random.default_rng(0).integers(n_levels, size=(30_000, n_features))
    with patch.object(_spanning, "find_exits", wraps=_spanning.find_exits) as search:
        spanning_tree(open_data(X, "euclidean", None, THREADS), THREADS, min_samples=5)
    assert {len(call.args[0]) for call in search.call_args_list} == {len(np.unique(X, axis=0))}


def test_ever_wider_gaps_make_a_chain():
    tree = spanning_tree(open_data(np.arange(20_000.0)[:, None] ** 2, "euclidean", None, THREADS), THREADS)
    assert_array_equal(tree.weights, 2 * tree.i + 1)
    assert_array_equal(tree.j, np.arange(1, 20_000))


def test_a_function_is_called_about_once_for_each_pair():
    X, calls = blobs(100, 2, 3), []

    def distance(x, y):
        calls.append(None)
        return np.abs(x - y).sum()

    tree = spanning_tree(open_data(X, distance, None, THREADS), Threads(8))
    assert_array_equal(tree.weights, linkage(X, "single", "cityblock")[:, 2])
    assert len(calls) < 0.6 * len(X) ** 2


@pytest.mark.parametrize("n_values", [1, 7, 60, 1000])
@pytest.mark.parametrize("step", [1.0, 2.0**-45, 2.0**-52])
def test_edges_are_sorted_as_by_lexsort(n_values, step):
    random = np.random.default_rng(0)
    weights = 1 + step * random.integers(n_values, size=2000)
    weights[:6] = 0, -0.0, 0, 5e-324, np.inf, np.inf
    edges = Edges(*np.divmod(random.permutation(2000), 40), weights)
    order = np.lexsort((edges.j, edges.i, weights))
    assert_array_equal(in_order(edges, Threads()), [column[order] for column in edges])


def test_huge_values():
    tree = spanning_tree(open_data(1e200 * col(0, 1, 5, 6), "euclidean", None, THREADS), THREADS)
    assert_allclose(tree.weights, [1e200, 1e200, 4e200], rtol=1e-15)


@pytest.mark.parametrize("min_samples", [0, 5])
def test_min_samples_out_of_range(min_samples):
    with pytest.raises(ValueError, match="from 1 to the 4 rows"):
        spanning_tree(
            open_data(col(0, 1, 5, 6), "euclidean", None, THREADS), THREADS, min_samples=min_samples
        )
