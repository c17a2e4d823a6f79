"""The estimator around `linkage` and `cut`, and the rule of `predict`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn import cluster
from sklearn.base import clone

from julei import AgglomerativeClustering, Genie, ThresholdClustering, hierarchy
from julei.hierarchy._linkage import METHODS
from tests.reference.trees import by_first_rows
from tests.samples import blobs, col

X, NEW = np.split(blobs(200, 3, 6), [150])


@pytest.mark.parametrize(
    ("linkage", "metric"),
    [("ward", "l2"), ("single", "l1"), ("complete", "euclidean"), ("average", "cosine")],
)
def test_it_is_scikit_learns(linkage, metric):
    options = {"linkage": linkage, "metric": metric, "compute_distances": True}
    heights = cluster.AgglomerativeClustering(**options).fit(X).distances_
    for size in ({"n_clusters": 7}, {"n_clusters": None, "distance_threshold": heights[-9:-7].mean()}):
        ours = AgglomerativeClustering(**size, **options).fit(X)
        theirs = cluster.AgglomerativeClustering(**size, **options).fit(X)
        np.testing.assert_array_equal(ours.labels_, by_first_rows(theirs.labels_))
        np.testing.assert_array_equal(ours.children_, np.sort(theirs.children_, axis=1))
        np.testing.assert_allclose(ours.distances_, theirs.distances_, rtol=1e-9)
        for name in ("n_clusters_", "n_leaves_", "n_connected_components_"):
            assert getattr(ours, name) == getattr(theirs, name)


@pytest.mark.parametrize("linkage", METHODS)
def test_it_keeps_the_tree_and_predicts_by_the_nearest_row(linkage):
    model = AgglomerativeClustering(9, linkage=linkage).fit(X)
    np.testing.assert_array_equal(model.linkage_matrix_, hierarchy.linkage(X, linkage))
    np.testing.assert_array_equal(model.labels_, hierarchy.cut(model.linkage_matrix_, n_clusters=9))
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    np.testing.assert_array_equal(model.predict(NEW), model.labels_[cdist(NEW, X).argmin(axis=1)])


@pytest.mark.parametrize(
    ("options", "form"),
    [
        ({"metric": "minkowski", "metric_params": {"p": 1}}, np.asarray),
        ({"metric": "precomputed"}, lambda rows: cdist(rows, X, "cityblock")),
        ({"metric": lambda x, y: np.abs(x - y).sum()}, np.asarray),
        ({"metric": "gower", "metric_params": {"weights": np.ptp(X, axis=0)}}, pd.DataFrame),
        ({"metric": "manhattan"}, lambda rows: sparse.hstack([rows, sparse.csr_array((len(rows), 10**5))])),
    ],
    ids=["minkowski", "precomputed", "callable", "gower", "wide sparse"],
)
def test_every_kind_of_metric_predicts(options, form):
    labels = AgglomerativeClustering(9, linkage="single", metric="manhattan").fit_predict(X)
    model = AgglomerativeClustering(9, linkage="single", **options).fit(form(X))
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_array_equal(model.predict(form(NEW)), labels[cdist(NEW, X, "cityblock").argmin(axis=1)])


@pytest.mark.parametrize("model", [AgglomerativeClustering(9), Genie(9), ThresholdClustering(3)], ids=repr)
def test_a_condensed_matrix_stands_for_its_rows(model):
    labels, predicted = model.fit_predict(pd.DataFrame(X, columns=[*"abc"])), clone(model).fit(X).predict(NEW)
    model.set_params(metric="precomputed").fit(pdist(X))
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_array_equal(model.predict(cdist(NEW, X)), predicted)
    assert (model.n_features_in_, hasattr(model, "feature_names_in_")) == (len(X), False)


def test_a_tie_goes_to_the_first_row_also_after_pickling():
    model = AgglomerativeClustering(2).fit(col(4, 0))
    assert model.predict(col(2, 1)).tolist() == [0, 1]
    assert pickle.loads(pickle.dumps(model)).predict(col(2, 1)).tolist() == [0, 1]
    assert model.fit(col(0, 4)).predict(col(2, 1)).tolist() == [0, 0]


@pytest.mark.parametrize(("threshold", "expected"), [(0, 4), (1, 3), (2, 2), (2.0001, 1)])
def test_the_distance_threshold_is_strict(threshold, expected):
    model = AgglomerativeClustering(None, linkage="single", distance_threshold=threshold)
    assert model.fit(col(0, 0, 1, 3)).n_clusters_ == expected


def test_a_threshold_keeps_no_merge_above_one_that_it_drops():
    triangle = [[0, 0], [1, 0], [0.5, 0.9]]
    model = AgglomerativeClustering(None, linkage="centroid", distance_threshold=0.95).fit(triangle)
    assert (model.distances_.tolist(), model.n_clusters_) == (pytest.approx([1, 0.9]), 3)


@pytest.mark.parametrize("linkage", METHODS)
def test_equal_rows_are_still_cut_into_as_many_as_asked(linkage):
    for k in range(1, 7):
        assert len(set(AgglomerativeClustering(k, linkage=linkage).fit_predict(col(1, 1, 1, 2, 2, 2)))) == k


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"connectivity": np.eye(3)}, "connectivity has shape"),
        ({"connectivity": np.eye(len(X)), "metric": "cosine"}, "Euclidean"),
        ({"metric": lambda X: X, "linkage": "average"}, "takes one argument"),
        ({"n_clusters": None}, "exactly one"),
        ({"distance_threshold": 1}, "exactly one"),
        ({"n_clusters": None, "distance_threshold": -1}, "distance_threshold"),
        ({"metric": "manhattan"}, "Euclidean"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        AgglomerativeClustering(**options).fit(X)
