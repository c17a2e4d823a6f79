"""HDBSCAN on an approximate graph of neighbours."""

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree

from julei import HDBSCAN, analyze, load, save
from julei._backends.threads import Threads
from julei.density import _approximate
from julei.density._approximate import approximate_tree
from julei.distances._open import open_data
from julei.metrics import adjusted_rand_score
from julei.neighbors import knn
from tests.contract.compare import attributes, bits
from tests.reference import distances


def blobs(n_rows, n_columns, n_groups, spread=1.5):
    random = np.random.default_rng(0)
    centers = spread * random.normal(size=(n_groups, n_columns))
    return centers[random.integers(n_groups, size=n_rows)] + random.normal(size=(n_rows, n_columns))


WIDE = blobs(5000, 40, 8)


@pytest.fixture
def no_minimum(monkeypatch):
    monkeypatch.setattr(_approximate, "_MIN_PRODUCTS", 0)


def test_a_table_that_is_quick_to_search_exactly_is_searched_exactly():
    assert not HDBSCAN(25, exact=False).fit(WIDE).approximate_


@pytest.mark.parametrize(("n_groups", "spread"), [(1, 1), (5, 9), (30, 30)])
def test_the_tree_is_the_graphs_forest_with_the_lowest_links_between_its_components(n_groups, spread):
    X, threads = blobs(600, 12, n_groups, spread), Threads(2)
    graph = knn(X, 6)
    cores = graph.distances[:, 3]
    tree = approximate_tree(open_data(X, "euclidean", None, threads), graph, cores, threads)
    reachability = np.maximum(distances.pairwise(X), np.maximum.outer(cores, cores))
    is_edge = (graph.to_sparse() + graph.to_sparse().T).toarray() > 0
    expected = minimum_spanning_tree(reachability + 1000 * ~is_edge).nonzero()
    np.testing.assert_allclose(tree.weights, np.sort(reachability[expected]), 1e-12)
    np.testing.assert_allclose(tree.weights, reachability[tree.i, tree.j], 1e-12)


@pytest.mark.parametrize(
    "options", [{}, {"min_samples": 1}, {"min_samples": 30}, {"alpha": 1.3}, {"metric": "cosine"}], ids=str
)
def test_the_heights_are_just_above_the_exact_ones_and_the_clusters_agree(options, no_minimum):
    options = {"min_cluster_size": 25, "min_samples": 5} | options
    exact, model = (HDBSCAN(exact=flag, **options).fit(WIDE) for flag in (True, False))
    assert (exact.approximate_, exact.recall_, model.approximate_) == (False, 1, True)
    assert 0.85 < model.recall_ <= 1
    ratios = model.linkage_matrix_[:, 2] / exact.linkage_matrix_[:, 2]
    assert 1 - 1e-12 < ratios.min() <= ratios.max() < 1.1
    assert adjusted_rand_score(exact.labels_, model.labels_) > 0.98
    np.testing.assert_array_equal(model.predict(WIDE), model.labels_)


@pytest.mark.parametrize(
    ("X", "metric"), [(WIDE[:500], "euclidean"), (WIDE[:, :3], "euclidean"), (WIDE, "manhattan")]
)
def test_where_the_exact_search_is_used_the_result_is_the_exact_one(X, metric, no_minimum):
    exact, model = (HDBSCAN(25, metric=metric, exact=flag).fit(X) for flag in (True, False))
    assert bits(attributes(model)) == bits(attributes(exact))


def test_threads_change_no_bit_and_a_saved_model_still_says_that_it_is_approximate(tmp_path, no_minimum):
    X = np.vstack([WIDE, WIDE[:20].repeat(8, axis=0)])
    models = [HDBSCAN(25, min_samples=5, exact=False, n_jobs=n_jobs).fit(X) for n_jobs in (1, 3)]
    save(models[0], tmp_path / "model")
    assert bits(attributes(load(tmp_path / "model"))) == bits(attributes(models[1]))
    assert models[1].approximate_


def test_an_analysis_says_so_only_if_it_is_approximate(no_minimum):
    found = analyze(WIDE, method="hdbscan", min_cluster_size=25, approximate=True)
    assert found.to_dict()["parameters"]["approximate"]
    assert "approximate" in found.to_html()
    short = analyze(WIDE[:400], method="hdbscan", approximate=True)
    assert not short.to_dict()["parameters"].get("approximate")
