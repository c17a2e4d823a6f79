"""What KMedoids promises beyond the contract of all estimators."""

import pickle
import tracemalloc

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from julei import KMedoids
from tests.contract.compare import attributes, bits
from tests.samples import awkward, blobs, col

B = col(0, 1, 2, 10, 11, 12)


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1.7e9, 1), (0, 1e-200), (0, 1e200)])
def test_two_groups_at_any_origin_and_unit(offset, unit):
    X = offset + unit * B
    model = KMedoids(2, random_state=0).fit(X)
    assert (model.medoid_indices_.tolist(), model.labels_.tolist()) == ([1, 4], [0, 0, 0, 1, 1, 1])
    assert model.inertia_ == -model.score(X) == pytest.approx(4 * unit, rel=1e-14, abs=0)
    np.testing.assert_array_equal(model.cluster_centers_, X[[1, 4]])
    np.testing.assert_allclose(model.transform(X), unit * np.abs(B - [1, 11]))


def test_a_tie_goes_to_the_lowest_medoid():
    assert KMedoids(2, random_state=0).fit(B).predict(col(6)).tolist() == [0]
    at_right_angles = KMedoids(2, metric="cosine").fit([[0, 1, 1, 0], [3, 0, 0, 0]])
    assert at_right_angles.predict([[0, 0, 0, 7], [0, 1, -1, 3]]).tolist() == [0, 0]


@pytest.mark.parametrize("init", ["k-medoids++", np.arange(5)])
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_fewer_distinct_rows_than_clusters(init, metric):
    X = np.tile(col(5, 7, 9), (20, 1))
    with pytest.warns(ConvergenceWarning, match="only 3 distinct rows"):
        model = KMedoids(5, metric=metric, init=init).fit(cdist(X, X) if metric == "precomputed" else X)
    assert (model.n_clusters_, model.inertia_, model.n_iter_) == (3, 0, 1)
    assert model.medoid_indices_[model.labels_].tolist() == [0, 1, 2] * 20


def test_rows_of_one_direction_are_not_distinct_under_cosine():
    with pytest.warns(ConvergenceWarning, match="only 2 distinct rows"):
        model = KMedoids(3, metric="cosine", init=[0, 1, 2]).fit([[1, 2], [2, 4], [5, 0], [3, 6]])
    assert model.labels_.tolist() == [0, 0, 1, 0]


def test_copies_in_a_given_start_are_made_up_for():
    model = KMedoids(3, init=[0, 1, 2], random_state=0).fit(col(0, 0, 0, 5, 9))
    assert model.medoid_indices_.tolist() == [0, 3, 4]


def test_a_given_start_that_no_swap_improves_is_kept():
    X = blobs(300, 3, 9)
    first = KMedoids(5, random_state=0).fit(X)
    again = KMedoids(5, init=first.medoid_indices_[::-1].tolist()).fit(X)
    assert (again.n_iter_, again.medoid_indices_.tolist()) == (1, first.medoid_indices_.tolist())


@pytest.mark.parametrize("init", ["build", [0], [0, 0], [0, 6], [-1, 2], [0.0, 3.0], B[:2], None, [0, 5]])
def test_a_bad_start_is_refused(init):
    with pytest.raises(ValueError, match="init"):
        KMedoids(2, init=init).fit(B, sample_weight=[1, 1, 1, 1, 1, 0])


def test_more_starts_find_a_lower_cost_but_a_given_start_is_one():
    X = awkward("plain", 150, 3)
    one, many = (KMedoids(12, n_init=count, random_state=0).fit(X) for count in (1, 20))
    assert many.inertia_ < one.inertia_
    with pytest.warns(RuntimeWarning, match="one start"):
        KMedoids(2, init=[0, 1], n_init=3).fit(X)


def test_a_function_is_called_about_once_a_pair():
    calls = []
    KMedoids(3, metric=lambda x, y: calls.append(None) or abs(x - y).sum()).fit(blobs(160, 2, 3))
    assert len(calls) < 0.7 * 160**2


def test_stopping_short_of_an_optimum_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model = KMedoids(2, init=[0, 2], max_iter=1).fit(B)
    assert model.n_iter_ == 1


def test_a_row_of_no_weight_is_no_medoid_but_has_a_label():
    model = KMedoids(1).fit([[1, 0], [-1, 0], [0, 1], [0, -1], [0, 0]], sample_weight=[1.1, 1, 1, 1, 0])
    assert (model.medoid_indices_.tolist(), model.labels_.tolist()) == ([0], [0] * 5)


@pytest.mark.parametrize("metric", ["manhattan", "precomputed"])
def test_weights_and_copies_take_the_same_path(metric):
    X = awkward("plain", 200, 3)
    weights = np.random.default_rng(0).choice([0, 1, 3], len(X))
    copies = np.arange(len(X)).repeat(weights)
    both = [cdist(rows, rows) if metric == "precomputed" else rows for rows in (X, X[copies])]
    weighted = KMedoids(12, metric=metric, random_state=0).fit(both[0], sample_weight=weights)
    repeated = KMedoids(12, metric=metric, random_state=0).fit(both[1])
    np.testing.assert_array_equal(weighted.medoid_indices_, copies[repeated.medoid_indices_])


def test_the_order_of_the_rows_does_not_matter():
    X = awkward("ties", 300, 4)
    forward, backward = (KMedoids(9, random_state=0).fit(rows) for rows in (X, X[::-1]))
    np.testing.assert_array_equal(forward.cluster_centers_, backward.cluster_centers_)


def test_a_matrix_predicts_from_new_rows_to_fitted_ones_and_is_not_kept():
    X, new = blobs(100, 2, 4), blobs(7, 2, 4, seed=1)
    model = KMedoids(4, metric="precomputed", random_state=0).fit(cdist(X, X))
    expected = cdist(new, X[model.medoid_indices_])
    np.testing.assert_array_equal(model.transform(cdist(new, X)), expected)
    np.testing.assert_array_equal(model.predict(cdist(new, X)), expected.argmin(axis=1))
    assert model.cluster_centers_ is None
    assert len(pickle.dumps(model)) < 5000
    with pytest.raises(ValueError, match="100"):
        model.predict(expected)


@pytest.mark.parametrize("form", [list, lambda rows: np.array(rows, object), pl.DataFrame])
def test_gower_gives_the_medoids_as_they_were_written(form):
    rows = [[1, "a"], [2, "a"], [3, "a"], [9, "b"]]
    table = pl.DataFrame(rows, orient="row") if form is pl.DataFrame else form(rows)
    centers = KMedoids(2, metric="gower", random_state=0).fit(table).cluster_centers_
    assert [list(row) for row in (centers.rows() if form is pl.DataFrame else centers)] == [rows[1], rows[3]]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "precomputed"])
def test_any_number_of_threads_gives_the_same_bits(metric):
    X = np.random.default_rng(0).random((1500, 5))
    X = cdist(X, X) if metric == "precomputed" else X
    one, three = (KMedoids(9, metric=metric, random_state=1, n_jobs=count).fit(X) for count in (1, 3))
    assert bits(attributes(one)) == bits(attributes(three))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learns_checks_with_a_matrix():
    results = check_estimator(KMedoids(3, metric="precomputed"), on_fail=None, on_skip=None)
    failed = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    # These two pass rows in place of a matrix, whatever the tags say.
    assert failed.keys() <= {"check_clustering", "check_estimators_nan_inf"}, failed


@pytest.mark.parametrize("metric", ["euclidean", "gower", lambda x, y: abs(x - y).sum()])
def test_the_medoids_of_sparse_rows_are_dense(metric):
    model = KMedoids(2, metric=metric, random_state=0).fit(sparse.coo_array(B))
    np.testing.assert_array_equal(model.cluster_centers_, [[1], [11]])


def test_only_equal_lines_of_a_matrix_are_one_row():
    D = np.array([[0, -0.0, 0, 5], [0, 0, 0, 5], [0, 0, 0, 1], [5, 5, 1, 0]])
    model = KMedoids(1, metric="precomputed", init=[1]).fit(D)
    assert (model.medoid_indices_.tolist(), model.inertia_) == ([2], 1)
    assert KMedoids(2, metric="precomputed", init=[1, 3]).fit(D).medoid_indices_.tolist() == [0, 3]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_float32_rows_are_held_at_three_times_their_size(metric):
    X = blobs(1200, 1500, 4).astype(np.float32)
    model = KMedoids(4, metric=metric, random_state=0, n_init=1, n_jobs=1)
    expected = model.fit(X[:200].astype(float)).inertia_
    assert model.fit(X[:200]).inertia_ == expected  # and compiling is not counted
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3.6 * X.nbytes
