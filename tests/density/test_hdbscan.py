"""HDBSCAN against its definition, against scikit-learn, and on the cases that others get wrong."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.cluster.hierarchy import cophenet, is_valid_linkage
from scipy.spatial.distance import cdist, squareform
from sklearn import cluster

from julei import HDBSCAN, distances
from tests.contract.compare import assert_agree, attributes, partition
from tests.reference import hdbscan as reference
from tests.samples import awkward, blobs, col, tables


@st.composite
def problems(draw):
    X = draw(tables(features=(1, 2, 3, 9)).filter(lambda X: len(X) > 1)).astype(float)
    D = distances.pairwise(X)
    model = HDBSCAN(
        draw(st.integers(2, 8)),
        min_samples=min(draw(st.integers(1, 6)), len(X)),
        cluster_selection_method=draw(st.sampled_from(["eom", "leaf"])),
        cluster_selection_epsilon=np.quantile(D, draw(st.sampled_from([0, 0, 0.1, 0.3])), method="lower"),
        max_cluster_size=draw(st.sampled_from([None, None, 6, 20])),
        allow_single_cluster=draw(st.booleans()),
        alpha=draw(st.sampled_from([1.0, 1.0, 0.5, 2.0])),
    )
    return X, D, model


@settings(max_examples=300)
@given(problems(), st.booleans())
def test_the_fit_is_the_definitions_and_predict_repeats_it(problem, assign_noise):
    X, D, model = problem
    model.set_params(assign_noise=assign_noise).fit(X)
    assert_agree(attributes(model), reference.fit(D, model))
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@given(problems(), st.integers(0, 99))
def test_the_order_of_the_rows_changes_nothing(problem, seed):
    X, _, model = problem
    expected, order = attributes(model.fit(X)), np.random.default_rng(seed).permutation(len(X))
    model.fit(X[order])
    assert model.labels_.tolist() == partition(expected["labels_"][order])
    np.testing.assert_array_equal(model.probabilities_, expected["probabilities_"][order])
    np.testing.assert_array_equal(model.outlier_scores_, expected["outlier_scores_"][order])


@given(problems(), st.floats(0, 1), st.integers(1, 5))
def test_the_linkage_and_its_cuts_are_those_of_mutual_reachability(problem, share, min_size):
    X, D, model = problem
    reachability = reference.mutual_reachability(D, model.min_samples, model.alpha)
    Z = model.fit(X).linkage_matrix_
    assert is_valid_linkage(Z)
    np.testing.assert_array_equal(cophenet(Z), squareform(reference.bottlenecks(reachability), checks=False))
    level, expected = np.quantile(Z[:, 2], share, method="lower"), np.full(len(X), -1)
    for label, rows in enumerate(reference.components(reachability < level)):
        expected[rows] = label if len(rows) >= min_size else -1
    assert model.dbscan_clustering(level, min_size).tolist() == partition(expected)


@pytest.mark.parametrize("min_samples", [1, 2])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster_selection_method": "leaf"},
        {"max_cluster_size": 40},
        {"allow_single_cluster": True},
        {"metric": "manhattan"},
        {"metric": "minkowski", "metric_params": {"p": 3}},
        {"alpha": 0.7},
    ],
    ids=str,
)
def test_without_equal_edges_everything_is_scikit_learns(options, min_samples):
    options = options | {"min_samples": min_samples, "store_centers": "both", "copy": True}
    for X in (blobs(400, 2, 6), blobs(300, 5, 4, spread=2), blobs(200, 2, 1)):
        ours, theirs = HDBSCAN(8, **options).fit(X), cluster.HDBSCAN(8, **options).fit(X)
        assert len(np.unique(ours.linkage_matrix_[:, 2])) == len(X) - 1
        assert_agree(attributes(ours), {"labels_": theirs.labels_, "probabilities_": theirs.probabilities_})
        same = theirs.labels_[[np.argmax(ours.labels_ == label) for label in range(ours.n_clusters_)]]
        assert_agree(
            attributes(ours), {"centroids_": theirs.centroids_[same], "medoids_": theirs.medoids_[same]}
        )
        assert ours.dbscan_clustering(0.6, 4).tolist() == partition(theirs.dbscan_clustering(0.6, 4))


@pytest.mark.parametrize("alpha", [1.0, 1.3])
@pytest.mark.parametrize("n_features", [2, 12])
def test_with_equal_edges_only_the_rows_at_a_split_differ_from_scikit_learns(n_features, alpha):
    X = blobs(1500, n_features, 6, spread=4)
    ours = HDBSCAN(40, min_samples=10, alpha=alpha).fit(X)
    theirs = cluster.HDBSCAN(40, min_samples=10, alpha=alpha, copy=True).fit(X)
    heights = ours.linkage_matrix_[:, 2]
    np.testing.assert_allclose(heights, theirs._single_linkage_tree_["value"], rtol=1e-12)
    kept = ours.labels_ >= 0
    assert partition(ours.labels_[kept]) == partition(theirs.labels_[kept])
    assert np.count_nonzero(theirs.labels_[~kept] >= 0) <= 2 * ours.n_clusters_


def test_a_row_midway_is_noise_in_either_order():
    X = col(0, 1, 2, 5, 8, 9, 10)
    for rows in (X, X[::-1]):
        assert HDBSCAN(3, min_samples=1).fit_predict(rows).tolist() == [0, 0, 0, -1, 1, 1, 1]


@pytest.mark.parametrize("method", ["eom", "leaf"])
def test_epsilon_undoes_the_splits_below_it(method):
    X = np.add.outer([0, 3, 20, 23, 200, 203], np.arange(5) / 10).reshape(-1, 1)
    model = HDBSCAN(4, cluster_selection_method=method)
    np.testing.assert_array_equal(model.fit_predict(X), np.arange(30) // 5)
    np.testing.assert_array_equal(
        model.set_params(cluster_selection_epsilon=5).fit_predict(X), np.arange(30) // 10
    )


def test_a_hierarchy_as_deep_as_it_has_clusters_needs_no_recursion():
    X = np.add.outer(3 * np.arange(1, 20_001.0) ** 2, [0, 1]).reshape(-1, 1)
    model = HDBSCAN(2, cluster_selection_method="leaf")
    np.testing.assert_array_equal(model.fit_predict(X), np.arange(len(X)) // 2)
    assert model.set_params(cluster_selection_epsilon=1e12).fit(X).n_clusters_ == 2


@pytest.mark.parametrize("unit", [2.0**-1060, 2.0**-100, 1, 2.0**900])
def test_equal_rows_have_infinite_density_in_any_unit(unit):
    X = unit * col(0, 0, 0, 1, 20, 21, 22, 24)
    model = HDBSCAN(3, min_samples=1, metric="manhattan").fit(X)
    assert model.labels_.tolist() == [0, 0, 0, 0, 1, 1, 1, 1]
    assert model.outlier_scores_.tolist() == [0, 0, 0, 1, 0, 0, 0, 0.5]
    assert model.probabilities_.tolist() == [1, 1, 1, 0, 1, 1, 1, 0.5]


@pytest.mark.parametrize("method", ["eom", "leaf"])
def test_rows_that_are_all_equal_are_one_cluster_only_if_that_is_allowed(method):
    X, model = (
        np.ones((40, 2)),
        HDBSCAN(cluster_selection_method=method, assign_noise=True, store_centers="both"),
    )
    assert (set(model.fit_predict(X)), model.medoids_.shape, model.centroids_.shape) == ({-1}, (0, 2), (0, 2))
    assert model.predict(X[:1]).tolist() == [-1]
    assert set(model.set_params(allow_single_cluster=True).fit_predict(X)) == {0}
    assert (set(model.probabilities_), set(model.outlier_scores_)) == ({1}, {0})


@pytest.mark.parametrize("assign_noise", [False, True])
def test_a_new_row_joins_its_nearest_row_if_it_is_dense_enough(assign_noise):
    X, new = blobs(300, 2, 4), np.random.default_rng(1).uniform(-15, 15, (2000, 2))
    plain = HDBSCAN(15, min_samples=5).fit(X).labels_
    levels, D = reference.bottlenecks(reference.mutual_reachability(cdist(X, X), 5)), cdist(new, X)
    births = np.array([levels[plain == label][:, plain != label].min() for label in range(plain.max() + 1)])
    expected = plain[D.argmin(axis=1)]
    expected[np.sort(D, axis=1)[:, 4] >= births[expected]] = -1
    assert set(expected) == set(plain) | {-1}
    if assign_noise:
        expected = plain[plain >= 0][D[:, plain >= 0].argmin(axis=1)]
    model = HDBSCAN(15, min_samples=5, assign_noise=assign_noise).fit(X)
    assert partition(model.predict(new)) == partition(expected)


def city_block(x, y):
    return np.abs(x - y).sum()


@pytest.mark.parametrize("assign_noise", [False, True])
@pytest.mark.parametrize("metric", ["cosine", "haversine", "sqeuclidean", "chebyshev", "gower", city_block])
def test_a_metric_gives_what_its_matrix_gives(metric, assign_noise):
    X, new = np.split(blobs(150, 2, 4) / 30, [120])
    metric = distances.Gower().fit(X) if metric == "gower" else metric
    model = HDBSCAN(metric=metric, assign_noise=assign_noise).fit(X)
    D = distances.pairwise(X, metric=metric)
    given = HDBSCAN(metric="precomputed", assign_noise=assign_noise).fit(D)
    np.testing.assert_array_equal(D, distances.pairwise(X, metric=metric))
    np.testing.assert_array_equal(model.labels_, given.labels_)
    np.testing.assert_allclose(model.probabilities_, given.probabilities_, rtol=1e-6)
    expected = given.predict(distances.pairwise(new, X, metric=metric))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(new), expected)


def test_a_table_of_mixed_columns():
    table = pd.DataFrame({"size": np.arange(24.0) ** 0.5, "kind": ["a", "b", "c"] * 8})
    model = HDBSCAN(metric="gower").fit(table)
    np.testing.assert_array_equal(model.labels_, np.arange(24) % 3)
    np.testing.assert_array_equal(model.predict(table), model.labels_)


def test_wide_sparse_rows_give_what_dense_ones_give():
    X = awkward("blobs", 100, 3)
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((100, 50_000))])
    dense, model = (HDBSCAN(10, store_centers="both", assign_noise=True).fit(rows) for rows in (X, wide))
    np.testing.assert_array_equal(model.predict(wide), dense.labels_)
    np.testing.assert_array_equal(model.medoids_[:, :3], dense.medoids_)
    np.testing.assert_allclose(model.centroids_[:, :3], dense.centroids_)


def test_centres_of_clusters_that_span_many_blocks_and_only_when_asked_for():
    X = np.concatenate([blobs(700, 2, 1), 50 + blobs(600, 2, 1)])
    model = HDBSCAN(100, store_centers="medoid").fit(X)
    for label, medoid in enumerate(model.medoids_):
        rows, weights = X[model.labels_ == label], model.probabilities_[model.labels_ == label]
        np.testing.assert_array_equal(medoid, rows[(cdist(rows, rows) @ weights).argmin()])
    assert (model.n_clusters_, hasattr(model, "centroids_")) == (2, False)
    assert not hasattr(model.set_params(store_centers="centroid").fit(X), "medoids_")


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"min_cluster_size": 1}, col(0, 1, 2), "min_cluster_size must .* at least 2"),
        ({}, col(0, 1, 2), "min_cluster_size=5 exceeds"),
        ({"min_samples": 4}, col(0, 1, 2), "min_samples=4 exceeds"),
        ({"min_samples": 1}, col(0), "at least 2 rows"),
        ({"alpha": 0}, col(0, 1, 2), "alpha must be above 0"),
        ({"alpha": 1e-320, "min_samples": 2}, col(0, 1, 2), "alpha=.* overflow"),
        ({"metric": "precomputed", "store_centers": "medoid"}, 1 - np.eye(6), "store_centers"),
        ({"metric": "gower", "store_centers": "centroid"}, col(*range(6)), "store_centers"),
    ],
)
def test_refusals(options, X, message):
    with pytest.raises(ValueError, match=message):
        HDBSCAN(**options).fit(X)
