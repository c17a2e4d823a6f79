"""DBSCAN against its definition and against scikit-learn."""

from unittest import mock

import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

from julei import DBSCAN
from julei.density import _components, _cores, _dbscan, _graph
from julei.distances import pairwise
from tests.contract.compare import partition
from tests.neighbors.cases import METRICS, broken_triangles, fitting, fitting_builders
from tests.reference import dbscan as reference
from tests.samples import AWKWARD, TILE_EDGES, awkward, blobs, correlated

BORDERS = ["first", "nearest"]
N_NEW = 20


def on_the_boundary(D, place):
    """Return an eps that some pair is at exactly: near the first rows' distance to the neighbour in some place."""
    distances = np.sort(D[:9], axis=1)[:, min(place, D.shape[1] - 1)]
    return float(np.sort(distances)[len(distances) // 2]) or 1e-3


@settings(max_examples=250)
@given(
    st.data(),
    st.sampled_from(METRICS),
    st.sampled_from(AWKWARD),
    st.sampled_from(BORDERS),
    st.integers(0, 999),
)
def test_fit_and_predict_follow_the_definition_on_every_index(data, named, kind, border, seed):
    (metric, params), random = named, np.random.default_rng(seed)
    n_rows = data.draw(st.sampled_from([*TILE_EDGES, 257, 300, 530]))
    X = fitting(awkward(kind, n_rows + N_NEW, data.draw(st.sampled_from([1, 2, 3, 5, 17])), seed), metric)
    if metric == "precomputed":
        X = D = broken_triangles(X, X[:n_rows])
    else:
        D = pairwise(X, X[:n_rows], metric=metric, **params)
    eps, min_samples = on_the_boundary(D, random.choice([1, 3, 8, 40])), int(random.choice([1, 2, 4, 9, 30]))
    weights = random.choice([0, 0.25, 1, 3], n_rows) if seed % 3 == 0 else None
    if weights is not None:
        weights[0] = 1
    cores = reference.core_labels(D[:n_rows], eps, min_samples, weights)
    keys = X[:n_rows]
    if metric == "precomputed":
        keys = np.array([[row.sum(), np.sqrt(row).sum()] for row in np.sort(keys, axis=1)[:, 1:]])
    expected = reference.attach(D, eps, cores, border, keys)

    for choice in range(3):

        def build(metric_data, threads, choice=choice):
            builders = fitting_builders(metric_data)
            return builders[choice % len(builders)](metric_data, threads)

        with (
            mock.patch.object(_dbscan, "build_index", build),
            mock.patch.object(_cores, "_MIN_CHUNK", 64 if seed % 2 else n_rows),
        ):
            model = DBSCAN(eps, min_samples=min_samples, metric=metric, metric_params=params, border=border)
            model.fit(X[:n_rows], sample_weight=weights)
        assert_array_equal(model.core_sample_indices_, np.flatnonzero(cores >= 0))
        assert_array_equal(model.labels_, expected[:n_rows])
    assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((20_000, 2), {"eps": 0.1}),
        ((6000, 5), {"eps": 0.9, "min_samples": 10}),
        ((3000, 16), {"eps": 3.6, "min_samples": 10}),
        ((3000, 64), {"eps": 9.0, "min_samples": 3}),
        ((3000, 3), {"eps": 0.7, "metric": "manhattan"}),
        ((3000, 3), {"eps": 0.3, "metric": "chebyshev"}),
        ((2000, 3), {"eps": 0.5, "metric": "minkowski", "p": 3}),
        ((2000, 3), {"eps": 0.5, "metric": "minkowski", "metric_params": {"w": [1, 2, 3]}, "p": 2}),
        ((3000, 12), {"eps": 0.008, "metric": "cosine"}),
        ((2000, 6), {"eps": 0.002, "metric": "correlation"}),
        (
            (2000, 2),
            {"eps": 0.2, "metric": "mahalanobis", "metric_params": {"VI": np.array([[2, 1], [1, 2.0]])}},
        ),
        ((150, 2), {"eps": 1.0, "metric": lambda x, y: np.abs(x - y).sum(), "min_samples": 3}),
    ],
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_labels_are_scikit_learns_number_for_number(shape, options, is_weighted):
    X = blobs(*shape, 8)
    weights = np.random.default_rng(0).choice([0.5, 1, 2], len(X)) if is_weighted else None
    ours, theirs = (
        home(**options).fit(X, sample_weight=weights) for home in (DBSCAN, sklearn.cluster.DBSCAN)
    )
    assert ours.n_clusters_ > 1
    assert 0 < (ours.labels_ == -1).sum() < len(X) - len(ours.core_sample_indices_)
    for name in ("labels_", "core_sample_indices_", "components_"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name))


@pytest.mark.parametrize("n_features", [2, 12])
def test_threads_that_join_at_once_and_give_up_early_find_the_same_clusters(n_features, monkeypatch):
    X = np.random.default_rng(0).random((30_000 if n_features == 2 else 5000, n_features))
    options = {"eps": 0.007 if n_features == 2 else 0.52, "min_samples": 3}  # near percolation
    expected = sklearn.cluster.DBSCAN(**options).fit_predict(X)
    monkeypatch.setattr(_components, "_FIRST_PATIENCE", 1)
    monkeypatch.setattr(_cores, "_MIN_CHUNK", 1)
    assert_array_equal(DBSCAN(**options, n_jobs=5).fit_predict(X), expected)


@pytest.mark.parametrize("n_features", [2, 12])
@pytest.mark.parametrize("sizes", [(2400, 50, 50), (1250, 1250), (900, 800, 800)])
def test_components_of_any_shares_are_joined_or_left_apart(n_features, sizes):
    random = np.random.default_rng(0)
    X = random.random((sum(sizes), n_features))
    eps = on_the_boundary(pairwise(X[:9], X[: sizes[0]]), 8)
    X[:, 0] += np.repeat(np.arange(len(sizes)) ** 2, sizes) * (1 + eps / 2)  # the second is within reach
    expected = sklearn.cluster.DBSCAN(eps * 1.001).fit_predict(X)
    for n_jobs in (1, 4):
        assert_array_equal(DBSCAN(eps * 1.001, n_jobs=n_jobs).fit_predict(X), expected)


def directed_graphs():
    X = blobs(400, 2, 4)
    lopsided = pairwise(X) * np.random.default_rng(0).uniform(0.5, 2, (400, 400))
    return {
        "radius": radius_neighbors_graph(X, 0.6, mode="distance"),
        "duplicates, as stored zeros": radius_neighbors_graph(np.round(X), 0.6, mode="distance"),
        "k nearest": kneighbors_graph(X, 4, mode="distance"),
        "with a diagonal": kneighbors_graph(X, 6, mode="distance", include_self=True).tocoo(),
        "empty": sparse.csr_array((400, 400)),
        "dense": lopsided,
    }


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.EfficiencyWarning")
@pytest.mark.parametrize("name", directed_graphs())
def test_a_precomputed_graph_gives_scikit_learns_labels_and_is_unchanged(name):
    D = directed_graphs()[name]
    stored = vars(D).get("data") if sparse.issparse(D) else D
    before = stored.copy()
    options = {"eps": 0.4, "min_samples": 4, "metric": "precomputed"}
    ours, theirs = DBSCAN(**options).fit(D), sklearn.cluster.DBSCAN(**options).fit(D.copy())
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.core_sample_indices_, theirs.core_sample_indices_)
    assert ours.components_.shape == theirs.components_.shape
    assert_array_equal(stored, before)


@pytest.mark.parametrize("name", ["k nearest", "dense"])
def test_the_nearest_rule_joins_core_rows_that_are_listed_in_either_direction(name):
    D = directed_graphs()[name]
    full = np.where(D.toarray() > 0, D.toarray(), np.inf) if sparse.issparse(D) else D
    model = DBSCAN(0.4, min_samples=4, metric="precomputed", border="nearest").fit(D)
    assert_array_equal(model.labels_, reference.dbscan(full, 0.4, 4, border="nearest")[0])


@pytest.mark.parametrize("border", BORDERS)
def test_a_sparse_graph_of_all_neighbours_stands_for_the_rows(border):
    X = blobs(500, 2, 4)
    D = pairwise(X, X[:400])
    graph = sparse.csr_array(np.where(D <= 0.5, D, 0))
    model = DBSCAN(0.4, metric="precomputed", border=border).fit(graph[:400])
    expected = DBSCAN(0.4, border=border).fit(X[:400])
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.predict(graph[400:]), expected.predict(X[400:]))


def test_a_flood_goes_on_where_a_call_left_it():
    D = pairwise(blobs(200, 2, 3))
    with mock.patch.object(_graph, "_ENTRIES_PER_CALL", 1):
        labels = DBSCAN(0.5, metric="precomputed").fit_predict(D)
    assert_array_equal(labels, reference.dbscan(D, 0.5, 5)[0])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("seed", range(4))
def test_the_nearest_rule_ignores_the_order_of_rows_even_on_a_lattice(metric, seed):
    random = np.random.default_rng(seed)
    X = random.integers(1, 25, (450, 2)).astype(float)
    weights, order = random.choice([0.1, 0.7, 1.3], len(X)), random.permutation(len(X))
    model = DBSCAN(1e-4 if metric == "cosine" else 1, min_samples=4, metric=metric, border="nearest")
    labels = model.fit_predict(X, sample_weight=weights)
    assert partition(model.fit_predict(X[order], sample_weight=weights[order])) == partition(labels[order])


@given(
    st.sampled_from(AWKWARD), st.sampled_from([9, 65, 300]), st.sampled_from([1, 2, 5]), st.integers(0, 999)
)
@settings(max_examples=40)
def test_auto_is_the_knee_for_rows_matrices_and_weights(kind, n_rows, min_samples, seed):
    X, weights = awkward(kind, n_rows, 2, seed), np.random.default_rng(seed).choice([0, 1, 1, 3], n_rows)
    weights[:2] = 3
    D, model = pairwise(X), DBSCAN("auto", min_samples=min_samples)
    by_matrix = DBSCAN("auto", min_samples=min_samples, metric="precomputed")
    assert (
        model.fit(X).eps_ == by_matrix.fit(D).eps_ == pytest.approx(reference.knee(D, min_samples), 1e-7, 0)
    )
    assert_array_equal(model.labels_, reference.dbscan(D, model.eps_, min_samples)[0])
    expected = model.fit(X.repeat(weights, axis=0)).eps_
    assert (
        model.fit(X, sample_weight=weights).eps_ == by_matrix.fit(D, sample_weight=weights).eps_ == expected
    )


def test_a_rotated_index_changes_nothing(monkeypatch):
    X = correlated(900, 6)
    plain = DBSCAN(0.6).fit(X[:700])
    expected = plain.predict(X)
    monkeypatch.setattr("julei.neighbors._index._MIN_ROTATED_ROWS", 1)
    rotated = DBSCAN(0.6).fit(X[:700])
    assert plain.n_clusters_ > 1
    np.testing.assert_array_equal(rotated.labels_, plain.labels_)
    np.testing.assert_array_equal(rotated.predict(X), expected)
