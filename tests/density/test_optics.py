"""OPTICS against its definition and against scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.exceptions import DataConversionWarning
from sklearn.neighbors import kneighbors_graph

from julei import DBSCAN, OPTICS
from julei.cluster import cluster_optics_dbscan, cluster_optics_xi, compute_optics_graph
from julei.distances import pairwise
from tests.contract.compare import assert_agree, attributes, partition
from tests.reference.optics import optics
from tests.samples import AWKWARD, awkward, correlated

X, _ = make_blobs(300, centers=5, cluster_std=[0.2, 0.4, 0.6, 1, 1.5], random_state=1)


def assert_defined(model, D):
    expected = optics(D, model.min_samples, model.max_eps)
    np.testing.assert_equal({name: getattr(model, name) for name in expected}, expected)


def plot_of(model, *names):
    return {name: getattr(model, f"{name}_") for name in ("reachability", "ordering", *names)}


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize(
    ("n_rows", "n_features"), [(16, 1), (17, 2), (256, 3), (257, 2), (530, 2), (1100, 9)]
)
def test_the_order_is_the_definitions(kind, n_rows, n_features):
    D = pairwise(rows := awkward(kind, n_rows, n_features))
    for max_eps in (np.inf, np.median(np.sort(D)[:, 5])):
        assert_defined(OPTICS(4, max_eps=max_eps).fit(rows), D)


def test_three_levels_of_nodes():
    rows = np.random.default_rng(0).integers(90, size=(4200, 2))
    assert_defined(OPTICS(3).fit(rows), pairwise(rows))


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev", "cosine", "haversine", "gower"])
def test_other_metrics(metric):
    assert_agree(attributes(OPTICS(metric=metric).fit(X / 20)), optics(pairwise(X / 20, metric=metric), 5))


def test_a_matrix_need_not_be_symmetric():
    D = np.random.default_rng(0).integers(1, 30, (70, 70)) * (1 - np.eye(70))
    assert_defined(OPTICS(metric="precomputed").fit(D), D)


@pytest.mark.parametrize("max_eps", [np.inf, 0.6])
def test_only_a_sparse_matrixs_entries_are_neighbours(max_eps):
    D = pairwise(np.concatenate([X, X[:20]]))
    is_stored = (D <= 1) & (np.random.default_rng(0).random(D.shape) < 0.8)
    graph = sparse.csr_array((D[is_stored], is_stored.nonzero()), D.shape)  # with some zeros
    model = OPTICS(max_eps=max_eps, metric="precomputed").fit(graph)
    assert_defined(model, np.where(is_stored | np.eye(len(D), dtype=bool), D, np.inf))
    assert np.isinf(model.core_distances_).any()
    new = pairwise(X + 0.01, np.concatenate([X, X[:20]]))
    np.testing.assert_array_equal(model.predict(sparse.csr_array(new * (new < 1))), model.predict(new))
    assert model.predict(sparse.csr_array((1, len(D)))).tolist() == [-1]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.EfficiencyWarning")
@pytest.mark.parametrize("metric", ["minkowski", "precomputed"])
def test_the_attributes_are_scikit_learns(metric):
    rows = kneighbors_graph(X[:150], 12, mode="distance") if metric == "precomputed" else X[:150]
    theirs = cluster.OPTICS(metric=metric).fit(rows)
    assert_agree(attributes(ours := OPTICS(metric=metric).fit(rows)), attributes(theirs))
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_array_equal(compute_optics_graph(rows, metric=metric)[3], theirs.predecessor_)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # scikit-learn divides by 0
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("corrects", [True, False])
def test_the_valleys_before_the_plots_end_are_scikit_learns(seed, corrects):
    rows = np.concatenate([X.round(seed % 3), np.full((9, 2), 99)])  # the plot ends level
    plot = plot_of(OPTICS(2 + seed, max_eps=[np.inf, 1][seed % 2]).fit(rows), "predecessor")
    for xi in (0, 0.02, 0.1, 0.4):
        rule = {"min_samples": 2 + seed, "xi": xi, "predecessor_correction": corrects}
        np.testing.assert_equal(cluster_optics_xi(**plot, **rule), cluster.cluster_optics_xi(**plot, **rule))


@pytest.mark.parametrize("centers", [[[0, 0]], [[0, 0], [9, 9]], [[0, 0], [9, 9], [0, 9]]])
@pytest.mark.parametrize("outliers", [[[500, 500]], [[200, 200], [900, 900]], [[500, 500], [500, 500]]])
def test_far_outliers_that_are_visited_last_are_noise(centers, outliers):
    rows, groups = make_blobs(
        40 * len(centers), centers=centers, cluster_std=0.3, shuffle=False, random_state=0
    )
    model = OPTICS(10, min_cluster_size=30, xi=0.3).fit(np.concatenate([rows, outliers]))
    assert model.ordering_[-len(outliers) :].min() == len(rows)
    assert partition(model.labels_) == partition([*groups, *[-1] * len(outliers)])
    assert model.predict([[0, 0], [500, 501], [4, -4]]).tolist() == [0, -1, -1]


def test_the_last_row_after_equal_rows_is_judged_by_the_wall():
    rows = [[0], [0], [0], [9], [9], [9]]
    assert [OPTICS(3).fit_predict([*rows, [last]])[-1] for last in (10, 99)] == [1, -1]


@pytest.mark.parametrize("eps", [0.2, 0.7, 1e9])
def test_a_cut_has_dbscans_clusters_of_core_rows(eps):
    model, dense = OPTICS(cluster_method="dbscan", eps=eps).fit(X), DBSCAN(eps).fit(X)
    cores = dense.core_sample_indices_
    assert partition(model.labels_[cores]) == partition(dense.labels_[cores])
    expected = cluster.cluster_optics_dbscan(**plot_of(model, "core_distances"), eps=eps)
    np.testing.assert_array_equal(model.labels_, expected)
    np.testing.assert_array_equal(model.predict(X), expected)


def test_a_cut_at_infinity_is_one_cluster_and_leaves_no_hierarchy():
    model = OPTICS().fit(X).set_params(cluster_method="dbscan").fit(X)
    assert set(model.labels_) == {0}
    assert not hasattr(model, "cluster_hierarchy_")


def test_a_metric_of_sets_warns_that_it_reads_numbers_as_booleans():
    counts = np.random.default_rng(0).poisson(1, (30, 6))
    with pytest.warns(DataConversionWarning, match="every number but 0"):
        found = OPTICS(metric="dice").fit(counts)
    np.testing.assert_array_equal(found.reachability_, OPTICS(metric="dice").fit(counts > 0).reachability_)


def test_counts_may_be_shares():
    np.testing.assert_array_equal(
        OPTICS(0.02, min_cluster_size=0.1).fit_predict(X), OPTICS(6, min_cluster_size=30).fit_predict(X)
    )


def test_a_radius_that_reaches_nothing_warns():
    with pytest.warns(UserWarning, match="larger max_eps"):
        assert OPTICS(max_eps=1e-9).fit(X).n_clusters_ == 0


@pytest.mark.parametrize(
    "options",
    [{"min_samples": 1}, {"min_samples": 301}, {"min_cluster_size": 2.5}, {"xi": 2}, {"max_eps": -1}],
    ids=str,
)
def test_bad_parameters_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        OPTICS(**options).fit(X)


def test_eps_is_within_max_eps():
    with pytest.raises(ValueError, match="exceeds max_eps"):
        OPTICS(max_eps=1, eps=2, cluster_method="dbscan").fit(X)


@pytest.mark.parametrize(
    ("name", "value"),
    [("ordering", [0, 0, 1]), ("ordering", []), ("reachability", [1, np.nan, 1]), ("reachability", [1, 1])],
)
def test_a_damaged_plot_is_refused(name, value):
    plot = {"reachability": [np.inf, 1, 1], "ordering": [0, 1, 2]}
    with pytest.raises(ValueError, match=name):
        cluster_optics_dbscan(**plot | {name: value}, core_distances=[1, 1, 1], eps=1)
    with pytest.raises(ValueError, match="predecessor"):
        cluster_optics_xi(**plot, predecessor=[-1, 0, 3], min_samples=2)


def test_a_rotated_index_changes_nothing(monkeypatch):
    X = correlated(600, 6)
    plain = OPTICS().fit(X)
    monkeypatch.setattr("julei.neighbors._index._MIN_ROTATED_ROWS", 1)
    rotated = OPTICS().fit(X)
    np.testing.assert_array_equal(rotated.ordering_, plain.ordering_)
    np.testing.assert_array_equal(rotated.reachability_, plain.reachability_)
