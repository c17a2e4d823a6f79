"""HDBSCAN on a sparse matrix of distances, and on rows with NaN or infinity."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.cluster.hierarchy import is_valid_linkage
from sklearn import cluster
from sklearn.datasets import make_blobs

from julei import HDBSCAN
from julei import hdbscan as package
from julei.distances import pairwise
from tests.contract.compare import assert_agree, attributes
from tests.reference import hdbscan
from tests.storage.compare import assert_same, reloaded

X = make_blobs(90, centers=[[0, 0], [3, 0], [0, 3]], cluster_std=0.5, random_state=0)[0].round(1)
D = pairwise(X)
MARKS = {0: -3, 7: -2, 40: -3, 93: -2}
FINITE = np.delete(np.arange(94), list(MARKS))
HOLED = np.empty((94, 2))
HOLED[FINITE], HOLED[list(MARKS)] = X, [[np.nan, 1], [0, np.inf], [-np.inf, np.nan], [np.inf, -np.inf]]


def stored(is_stored):
    return sparse.csr_array((D[is_stored], is_stored.nonzero()), D.shape)


@pytest.mark.parametrize("options", [{}, {"min_samples": 1}, {"alpha": 2}, {"assign_noise": True}], ids=str)
@pytest.mark.parametrize("has_diagonal", [True, False])
def test_a_sparse_matrix_that_has_the_trees_edges_gives_the_dense_result(options, has_diagonal):
    model = HDBSCAN(metric="precomputed", **options).fit(stored((D < 3) & (has_diagonal | (np.eye(90) == 0))))
    assert_agree(attributes(model), hdbscan.fit(D, model))
    new = pairwise(np.concatenate([X + 0.13, X]), X)
    near = sparse.csr_array((new[new < 3], (new < 3).nonzero()), new.shape)
    np.testing.assert_array_equal(model.predict(near), model.predict(new))
    np.testing.assert_array_equal(model.predict(near)[90:], model.labels_)
    assert model.predict(sparse.csr_array((1, 90))).tolist() == [-1]


def test_an_entry_in_one_direction_links_two_rows():
    is_near = np.sort(D)[:, [35]] >= D
    model = HDBSCAN(metric="precomputed").fit(stored(is_near))
    assert (is_near != is_near.T).any()
    assert_agree(attributes(model), hdbscan.fit(np.where(is_near | is_near.T, D, 1e9), model))


def test_a_graph_that_has_no_tree_is_refused():
    with pytest.raises(ValueError, match="fewer than 4 other rows"):
        HDBSCAN(metric="precomputed").fit(stored(D < 0.3))
    with pytest.raises(ValueError, match=r"disconnected.* 2 components"):
        HDBSCAN(metric="precomputed").fit(sparse.block_diag([stored(D < 3)] * 2))


@pytest.mark.parametrize(
    "form", [np.asarray, sparse.csc_array, lambda rows: pd.DataFrame(rows, columns=["a", "b"])]
)
@pytest.mark.parametrize("options", [{"store_centers": "both"}, {"assign_noise": True, "metric": "l1"}])
def test_rows_with_nan_or_infinity_change_no_other(form, options, tmp_path):
    model, clean = (HDBSCAN(**options).fit(form(rows)) for rows in (HOLED, X))
    for name, value in attributes(clean).items():
        if name != "linkage_matrix_":
            found = getattr(model, name)
            np.testing.assert_equal(found[FINITE] if np.shape(value) == (90,) else found, value, err_msg=name)
    np.testing.assert_array_equal(model.probabilities_[list(MARKS)], [np.nan, 0, np.nan, 0])
    assert is_valid_linkage(model.linkage_matrix_)
    for labels in (model.labels_, model.dbscan_clustering(0.5), model.dbscan_clustering(0.5, 1)):
        assert labels[list(MARKS)].tolist() == list(MARKS.values())
    np.testing.assert_array_equal(model.dbscan_clustering(0.5)[FINITE], clean.dbscan_clustering(0.5))
    np.testing.assert_array_equal(model.predict(form(HOLED)), model.labels_)
    assert model.predict(form(HOLED[:1])).tolist() == [-3]
    assert_same(reloaded(model, tmp_path), model)


def test_the_marks_are_scikit_learns():
    theirs = cluster.HDBSCAN(copy=True).fit_predict(HOLED[:-1])
    np.testing.assert_array_equal(HDBSCAN().fit_predict(HOLED[:-1]).clip(max=-1), theirs.clip(max=-1))


def test_a_masked_cell_is_missing():
    assert HDBSCAN().fit_predict(np.ma.masked_invalid(HOLED))[list(MARKS)].tolist() == [-3] * 4


def test_what_is_still_refused():
    with pytest.raises(ValueError, match=r"without NaN.*n_samples=0"):
        HDBSCAN().fit(np.full((9, 2), np.nan))
    with pytest.raises(ValueError, match="NaN in row 0"):
        HDBSCAN(metric="precomputed").fit(np.where(D > 1, np.nan, D))
    with pytest.raises(ValueError, match="expecting 2 features"):
        HDBSCAN().fit(X).predict([[np.nan, 1, 1]])


@pytest.mark.parametrize("model", [HDBSCAN, package.HDBSCAN])
def test_a_refusal_counts_the_rows_that_were_set_aside(model):
    places = HOLED / 10
    fitted = model(metric="haversine").fit(places)
    places[50, 0] = 2
    for method in (model(metric="haversine").fit, fitted.predict):
        with pytest.raises(ValueError, match="Row 50 of X has the latitude 2"):
            method(places)
    shares = np.abs(HOLED)
    shares[50, 0] = -1
    with pytest.raises(ValueError, match="Row 50 of X has a negative value"):
        model(metric="jensenshannon").fit(shares)


@pytest.mark.parametrize("options", [{}, {"min_samples": 1}, {"alpha": 2}, {"assign_noise": True}], ids=str)
def test_infinite_distances_that_the_tree_does_not_need_change_nothing(options):
    model = HDBSCAN(metric="precomputed", **options).fit(np.where(D < 3, D, np.inf))
    assert_agree(attributes(model), hdbscan.fit(D, model))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("model", [HDBSCAN, package.HDBSCAN])
def test_groups_with_no_link_are_clusters_and_a_row_with_none_is_noise(model, dtype, tmp_path):
    groups = np.append(np.repeat([0, 1], 8), 2)
    apart = np.where(groups[:, None] == groups, 1 - np.eye(17), np.inf).astype(dtype)
    fitted = model(metric="precomputed").fit(apart)
    assert fitted.labels_.tolist() == [0] * 8 + [1] * 8 + [-1]
    np.testing.assert_allclose(fitted.outlier_scores_, groups == 2)
    assert np.isinf(apart).sum() == 160
    assert_same(reloaded(fitted, tmp_path), fitted)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_diagonal_below_all_other_distances_counts_as_zero(dtype):
    is_other = ~np.eye(len(D), dtype=bool)
    matrix = np.where(is_other, D + 0.6, 0.5).astype(dtype)
    found, plain = (HDBSCAN(5, metric="precomputed").fit(each) for each in (matrix, matrix * is_other))
    np.testing.assert_array_equal(found.linkage_matrix_, plain.linkage_matrix_)
    np.testing.assert_array_equal(found.predict(matrix), found.labels_)
    assert (matrix.diagonal() == 0.5).all()
    for similarities in (np.exp(-D), np.ones_like(D)):
        with pytest.raises(ValueError, match="on its diagonal"):
            HDBSCAN(metric="precomputed").fit(similarities)


@pytest.mark.parametrize(
    ("cell", "value", "message"),
    [
        ((3, 3), np.inf, "infinity in row 3, column 3"),
        ((3, 3), 1, "1 on its diagonal, in row 3"),
        (tuple(np.argwhere(D >= 3)[0]), 1, "infinity in row .* must be symmetric"),
        (tuple(np.argwhere((D > 0) & (D < 1))[0]), 2, "not symmetric"),
        ((3, 3), np.nan, "NaN in row 3"),
        ((3, 3), -np.inf, "infinity in row 3"),
    ],
)
def test_a_matrix_with_infinity_is_still_checked(cell, value, message):
    matrix = np.where(D < 3, D, np.inf)
    matrix[cell] = value
    with pytest.raises(ValueError, match=message):
        HDBSCAN(metric="precomputed").fit(matrix)
