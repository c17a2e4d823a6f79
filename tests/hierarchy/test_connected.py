"""Merges along a graph, and the other things that scikit-learn's and SciPy's users expect of a tree."""

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy as scipys
from scipy.spatial.distance import cdist, pdist
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.metrics.pairwise import manhattan_distances
from sklearn.neighbors import kneighbors_graph

import julei
from julei import AgglomerativeClustering, hierarchy
from julei.hierarchy._linkage import METHODS
from julei.metrics import adjusted_rand_score
from tests.reference.linkage import connected_linkage

X = np.random.default_rng(0).normal(size=(120, 3))
GRID = grid_to_graph(10, 12)


@pytest.mark.parametrize("method", ["single", "complete", "ward", "centroid"])
def test_follows_the_definition(method):
    graph = grid_to_graph(4, 6).toarray()
    model = AgglomerativeClustering(linkage=method, connectivity=graph).fit(X[:24])
    assert_allclose(model.linkage_matrix_, connected_linkage(X[:24], graph, method))


@pytest.mark.parametrize("method", METHODS)
def test_a_complete_graph_constrains_nothing(method):
    model = AgglomerativeClustering(linkage=method, connectivity=np.ones((40, 40))).fit(X[:40])
    assert_allclose(model.linkage_matrix_, scipys.linkage(X[:40], method))


@pytest.mark.filterwarnings("ignore:the number of connected components")
@pytest.mark.parametrize("method", ["single", "complete", "average", "ward"])
def test_a_graph_in_pieces_gives_scikit_learns_tree(method):
    options = {"linkage": method, "connectivity": kneighbors_graph(X, 1), "distance_threshold": 1.0}
    theirs = sklearn.cluster.AgglomerativeClustering(None, **options).fit(X)
    with pytest.warns(UserWarning, match=f"in {theirs.n_connected_components_} pieces"):
        ours = AgglomerativeClustering(None, **options).fit(X)
    assert_array_equal(ours.children_, np.sort(theirs.children_))
    assert_allclose(ours.distances_, theirs.distances_)
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_tree_has_no_unit(unit):
    model = AgglomerativeClustering(connectivity=lambda _: GRID)
    assert_allclose(model.fit(X * unit).distances_ / unit, model.fit(X).distances_)


@pytest.mark.parametrize("method", ["single", "average", "ward"])
def test_equal_rows_merge_only_along_edges(method):
    chain = grid_to_graph(1, 6)
    labels = AgglomerativeClustering(3, linkage=method, connectivity=chain).fit_predict(
        np.c_[[0, 0, 9, 9, 0, 0]]
    )
    assert labels.tolist() == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("n_rows", [1, 2])
def test_the_fewest_rows(n_rows):
    model = AgglomerativeClustering(1, connectivity=np.ones((n_rows, n_rows))).fit(X[:n_rows])
    assert (model.labels_.tolist(), len(model.children_)) == ([0] * n_rows, n_rows - 1)


def test_a_model_with_a_graph_is_saved(tmp_path):
    model = AgglomerativeClustering(4, connectivity=GRID).fit(X)
    julei.save(model, tmp_path / "model.julei")
    loaded = julei.load(tmp_path / "model.julei")
    assert_array_equal(loaded.linkage_matrix_, model.linkage_matrix_)
    assert_array_equal(loaded.fit(X).labels_, model.labels_)


@pytest.mark.parametrize("graph", [None, GRID])
@pytest.mark.parametrize(
    "metric", [manhattan_distances, lambda X: cdist(X, X, "cityblock"), lambda x, y: abs(x - y).sum()]
)
def test_a_function_takes_all_rows_or_two(metric, graph):
    rows = X if graph is not None else X[:30]
    ours, named = (
        AgglomerativeClustering(4, metric=each, linkage="average", connectivity=graph).fit(rows)
        for each in (metric, "manhattan")
    )
    assert_allclose(ours.linkage_matrix_, named.linkage_matrix_)
    assert_array_equal(ours.predict(X[-9:] + 0.5), named.predict(X[-9:] + 0.5))


def test_the_function_forms_are_scikit_learns():
    for name in ("ward_tree", "linkage_tree"):
        for options in ({}, {"connectivity": GRID}, {"connectivity": GRID, "n_clusters": 7}):
            ours, theirs = (
                getattr(home, name)(X, return_distance=True, **options)
                for home in (julei.cluster, sklearn.cluster)
            )
            assert_array_equal(ours[0], np.sort(theirs[0]))
            assert ours[1:3] == theirs[1:3]
            assert_array_equal(ours[3], theirs[3])
            assert_allclose(ours[4], theirs[4])


@pytest.mark.parametrize("given", [X[:30], pdist(X[:30])], ids=["rows", "condensed"])
def test_optimal_ordering_and_the_shorthands_are_scipys(given):
    assert_allclose(*(home.linkage(given, "average", optimal_ordering=True) for home in (hierarchy, scipys)))
    assert_allclose(*(home.linkage(given, "average", "cosine") for home in (hierarchy, scipys)), atol=1e-14)
    for method in METHODS:
        assert_allclose(getattr(hierarchy, method)(given), getattr(scipys, method)(given))


def test_fclusterdata_is_scipys():
    assert_array_equal(*(home.fclusterdata(X, 4, "maxclust", method="ward") for home in (hierarchy, scipys)))
