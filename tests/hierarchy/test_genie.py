import genieclust
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy as scipy_hierarchy
from scipy.spatial.distance import cdist

from julei import Genie, distances, hierarchy, metrics
from julei.hierarchy import _gini
from tests.reference import trees
from tests.samples import blobs, tables


@given(tables(features=(1, 2, 9)), st.sampled_from([0, 0.1, 0.25, 0.3, 0.5, 0.7]), st.booleans())
def test_every_merge_is_the_definitions(X, gini_threshold, is_precomputed):
    D = distances.pairwise(X, metric="sqeuclidean")
    model = Genie(1, gini_threshold=gini_threshold, metric="precomputed" if is_precomputed else "sqeuclidean")
    Z = model.fit(D if is_precomputed else X).linkage_matrix_
    for step, labels in enumerate(trees.genie(D, gini_threshold)):
        np.testing.assert_array_equal(hierarchy.cut(Z, n_clusters=len(X) - step), labels)
        if step < len(Z):
            assert Z[step, 2] == D[labels[:, None] != labels].min()


def test_merging_in_several_calls_changes_nothing(monkeypatch):
    X = blobs(300, 2, 5)
    expected = Genie().fit(X).linkage_matrix_
    monkeypatch.setattr(_gini, "STEPS_PER_CALL", 7)
    np.testing.assert_array_equal(Genie().fit(X).linkage_matrix_, expected)
    assert scipy_hierarchy.is_valid_linkage(expected)
    assert scipy_hierarchy.is_monotonic(expected)


def test_a_threshold_of_one_is_single_linkage():
    X = blobs(300, 2, 5)
    np.testing.assert_allclose(Genie(gini_threshold=1).fit(X).linkage_matrix_, scipy_hierarchy.linkage(X))


def test_outliers_get_no_cluster_of_their_own():
    random, truth = np.random.default_rng(0), np.arange(300) % 3
    X = np.concatenate([10 * truth[:, None] + random.normal(size=(300, 2)), 200 * random.normal(size=(5, 2))])
    model, new = Genie(3).fit(X), 30 * random.normal(size=(50, 2))
    assert metrics.adjusted_rand_score(truth, model.labels_[:300]) == 1
    np.testing.assert_array_equal(model.predict(new), model.labels_[cdist(new, X).argmin(axis=1)])


def test_a_long_chain_of_forced_merges():
    """Each row's nearest is the one before, so forcing changes nothing."""
    labels = Genie(4, gini_threshold=0.1).fit_predict(np.arange(100_000.0)[:, None] ** 2)
    assert np.bincount(labels).tolist() == [99_997, 1, 1, 1]


@pytest.mark.parametrize("gini_threshold", [-0.1, 1.1, np.nan])
def test_a_threshold_outside_the_unit_interval_is_refused(gini_threshold):
    with pytest.raises(ValueError, match="gini_threshold"):
        Genie(gini_threshold=gini_threshold).fit(blobs(9, 2, 2))


def test_partitions_are_genieclusts_on_the_published_sets(shared_data):
    paths = sorted(shared_data.glob("bench/*/*.data.gz"))
    assert paths
    for path in paths:
        X, k = np.loadtxt(path), int(np.loadtxt(str(path).replace(".data", ".labels0")).max())
        for gini_threshold in (0.1, 0.3, 0.5):
            expected = genieclust.Genie(k, gini_threshold=gini_threshold).fit_predict(X)
            labels = Genie(k, gini_threshold=gini_threshold).fit_predict(X)
            np.testing.assert_array_equal(labels, trees.by_first_rows(expected), f"{path} {gini_threshold}")
