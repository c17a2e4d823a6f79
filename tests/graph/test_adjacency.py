"""Leiden on a graph that the user gives."""

import json

import numpy as np
import pytest
from scipy import sparse
from sklearn.utils import get_tags

import julei
from tests.frozen.leiden import GRAPHS, RESULTS, from_edges, lfr
from tests.reference import leiden

FROZEN = json.loads(RESULTS.read_text())
KARATE = from_edges(FROZEN["karate club"], 34).toarray()


def fit(weights, **options):
    return julei.Leiden(**{"metric": "adjacency", "random_state": 0} | options).fit(weights)


@pytest.mark.parametrize("seed", range(10))
def test_the_karate_club_gets_its_best_modularity(seed):
    model = fit(KARATE, random_state=seed)
    assert (round(model.modularity_, 4), model.n_clusters_, model.resolution_) == (0.4198, 4, 1)


@pytest.mark.parametrize("name", GRAPHS)
def test_the_modularity_is_within_half_a_percent_of_igraphs(name):
    assert fit(GRAPHS[name]()).modularity_ > 0.995 * FROZEN["modularity"][name]


@pytest.mark.parametrize("resolution", [0, 0.2, 1, 7, 1e6])
@pytest.mark.parametrize("density", [0.003, 0.02])
def test_clusters_are_connected_and_the_modularity_is_theirs(resolution, density):
    random = np.random.default_rng(0)
    weights = random.lognormal(0, 3, (300, 300)) * (random.random((300, 300)) < density)
    weights += weights.T
    model = fit(weights, resolution=resolution)
    assert leiden.n_pieces(weights, model.labels_) == model.n_clusters_
    assert model.modularity_ == pytest.approx(leiden.modularity(weights, model.labels_, resolution), 1e-12)
    has_edges = weights.any(axis=1)
    np.testing.assert_array_equal(model.predict(weights)[has_edges], model.labels_[has_edges])


def test_threads_change_no_bit():
    weights = lfr(50_000, 0.4)
    one, three = fit(weights, n_jobs=1), fit(weights, n_jobs=3)
    assert (one.labels_.tolist(), one.modularity_) == (three.labels_.tolist(), three.modularity_)


@pytest.mark.parametrize("n_clusters", range(1, 35))
def test_any_number_of_clusters_is_met_with_connected_ones(n_clusters):
    model = fit(KARATE, n_clusters=n_clusters)
    assert model.n_clusters_ == leiden.n_pieces(KARATE, model.labels_) == n_clusters


@pytest.mark.parametrize(
    "form",
    [
        sparse.coo_matrix,
        sparse.csc_array,
        np.ndarray.tolist,
        lambda weights: weights.astype(bool),
        lambda weights: weights * 1e308,
        lambda weights: weights * 1e-310,
        lambda weights: (weights * 1e-40).astype(np.float32),
        lambda weights: weights + 1e-12 * np.triu(weights),
        lambda weights: sparse.coo_array(
            (weights.ravel(), np.divmod(np.arange(34 * 34), 34))
        ),  # stores zeros
    ],
)
def test_the_form_and_unit_of_the_weights_change_nothing(form):
    np.testing.assert_array_equal(fit(form(KARATE)).labels_, fit(KARATE).labels_)


@pytest.mark.parametrize("weight", [1e-9, 1e-60])
def test_even_the_lightest_edge_joins_its_ends_in_the_end(weight):
    weights = np.kron(np.eye(3), np.ones((4, 4)))
    weights[0, 4] = weights[4, 0] = weight
    for options in ({"n_clusters": 2}, {"resolution": 0}):
        assert fit(weights, **options).labels_.tolist() == [0] * 8 + [1] * 4


@pytest.mark.parametrize(("heavy", "light"), [(1, 1e-200), (1, 1e-320), (1e300, 1e-300)])
@pytest.mark.parametrize("n_clusters", range(1, 6))
def test_even_the_lightest_edge_is_cut_in_the_end(heavy, light, n_clusters):
    weights = np.diag([heavy, light, light, light], 1)
    assert fit(weights + weights.T, n_clusters=n_clusters).n_clusters_ == n_clusters


def test_a_new_node_without_edges_joins_no_fitted_node_that_has_none():
    model = fit(sparse.block_diag([1 - np.eye(3), np.zeros((2, 2))]))
    assert model.predict([[0, 0, 0, 0, 0], [0, 0, 0, 0, 1], [0, 1, 1, 0, 0]]).tolist() == [-1, 2, 0]


def test_nodes_without_edges_are_clusters_of_their_own():
    model = fit(np.zeros((3, 3)))
    assert (model.labels_.tolist(), model.modularity_) == ([0, 1, 2], 0)


def test_a_new_node_goes_by_its_heaviest_edges(tmp_path):
    julei.save(model := fit(KARATE), tmp_path / "model")
    new = np.zeros((3, 34))
    new[0, [0, 1, 33]], new[1, [0, 1, 33]] = [1, 1, 1.5], [1, 1, 2.5]
    expected = [model.labels_[0], model.labels_[33], -1, *model.labels_]
    assert julei.load(tmp_path / "model").predict(np.concatenate([new, KARATE])).tolist() == expected
    assert get_tags(model).input_tags.pairwise


@pytest.mark.parametrize(
    ("weights", "options", "message"),
    [
        ([[0, 1, 1], [1, 0, 1]], {}, r"square matrix of weights; it has shape \(2, 3\)"),
        ([[0, 1], [0, 0]], {}, r"X\[0, 1\] is 1.0 and X\[1, 0\] is 0.0.*X \+ X.T"),
        ([[9e9, 0, 0], [0, 0, 1], [0, 2, 0]], {}, r"X\[1, 2\] is 1.0 and X\[2, 1\] is 2.0"),
        ([[0, 0], [-1, 0]], {}, "row 1, column 0 is -1.0"),
        ([[0, np.nan], [np.nan, 0]], {}, "NaN in row 0, column 1"),
        (np.eye(3), {"n_clusters": 2}, "3 connected components"),
        (np.eye(3), {"n_clusters": 4}, "n_clusters=4 is more than"),
        (np.eye(3), {"metric_params": {"p": 2}}, "adjacency"),
    ],
)
def test_what_is_no_undirected_graph_is_refused(weights, options, message):
    with pytest.raises(ValueError, match=message):
        fit(weights, **options)


@pytest.mark.parametrize("estimator", [julei.Leiden, julei.KMedoids])
def test_sparse_distances_are_refused_without_the_advice_to_make_them_dense(estimator):
    with pytest.raises(TypeError, match="missing pair at distance 0"):
        estimator(metric="precomputed").fit(julei.neighbors.knn(KARATE[:, :9], 5).to_sparse())
