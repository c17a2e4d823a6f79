"""Missing cells, which `allow_missing=True` integrates out."""

from functools import partial

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from julei import GaussianMixture
from julei.metrics import adjusted_rand_score
from tests.mixture.cases import assert_close, each_type, frozen, quiet_fit, start
from tests.reference.mixture import as_matrices, step_with_missing

MCLUST = frozen("mclust")
HOLES = np.array(MCLUST["holes"], float)
new = partial(GaussianMixture, allow_missing=True, random_state=0)


@each_type
@pytest.mark.parametrize(("k", "d"), [(1, 1), (3, 2), (4, 5), (9, 17)])
def test_a_step_is_the_naive_one(covariance_type, k, d):
    random = np.random.default_rng(0)
    X = 1e5 + random.normal(size=(70, d)) @ random.normal(size=(d, d))
    model = new(**start(X[:k], covariance_type, 5 * d), reg_covar=0.5, max_iter=1, warm_start=True)
    quiet_fit(model, X)
    X[random.random(X.shape) < 0.3], X[0], counts = np.nan, np.nan, random.choice([0, 1, 3], len(X))
    matrices = as_matrices(model.covariances_, covariance_type, k, d)
    joint, weights, means, full = step_with_missing(X, counts, model.weights_, model.means_, matrices)
    np.testing.assert_allclose(model.score_samples(X), logsumexp(joint, axis=1), 1e-10, 1e-12)
    np.testing.assert_allclose(model.predict_proba(X), softmax(joint, axis=1), 0, 1e-10)
    np.testing.assert_array_equal(model.predict(X), joint.argmax(axis=1))

    full += 0.5 * np.eye(d)
    diagonal, tied = np.einsum("kii->ki", full), np.einsum("k,kij->ij", weights, full)
    covariances = {"full": full, "tied": tied, "diag": diagonal, "spherical": diagonal.mean(axis=1)}
    expected = {"weights_": weights, "means_": means, "covariances_": covariances[covariance_type]}
    expected["lower_bound_"] = np.average(logsumexp(joint, axis=1), weights=counts)
    assert_close(quiet_fit(model, X, sample_weight=counts), expected, 1e-10)


def test_one_gaussian_is_lavaans():
    model = new(reg_covar=0, tol=1e-13).fit(HOLES)
    assert len(HOLES) * model.score(HOLES) == pytest.approx(MCLUST["holes_likelihood"], abs=1e-7)
    assert_close(
        model, {"means_": [MCLUST["holes_mean"]], "covariances_": [MCLUST["holes_covariance"]]}, 1e-5
    )


def test_a_diagonal_mixture_is_stepmixs():
    model = new(**start(MCLUST["means"], "diag"), reg_covar=0, tol=1e-13, max_iter=999).fit(HOLES)
    expected = frozen("stepmix_gaussians")
    assert model.score(HOLES) == pytest.approx(expected["score"], abs=1e-9)
    assert_close(model, {"means_": expected["means"]}, 1e-5)


@pytest.mark.parametrize("covariance_type", ["full", "auto"])
@pytest.mark.parametrize("correlation", [0.8, -0.7])
def test_means_have_no_bias_where_another_column_decides_what_is_missing(covariance_type, correlation):
    random, groups = np.random.default_rng(0), np.arange(8000) % 2
    means = np.array([[0.0, 0], [7, 3]])
    noise = random.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], len(groups))
    X = means[groups] + noise
    X[random.random(len(X)) < np.where(np.cos((X[:, 0] - 1.75) * 2 * np.pi / 7) > 0, 0.9, 0.05), 1] = np.nan
    assert abs(np.nanmean(X[groups == 0, 1])) > 0.4  # which is the bias of the present cells
    model = new(2, covariance_type=covariance_type).fit(X)
    np.testing.assert_allclose(model.means_[model.means_[:, 0].argsort()], means, atol=0.06)


@pytest.mark.parametrize("init_params", ["kmeans", "k-means++"])
def test_a_group_that_always_lacks_a_column_is_found_and_holes_make_no_group(init_params):
    random, groups = np.random.default_rng(0), np.arange(900) % 3
    X = random.normal(size=(900, 4)) + np.array([[0, 0, 0, 0], [9, 0, 30, 0], [0, 9, 0, 0]])[groups]
    X[groups == 2, 3] = X[random.random(900) < 0.3, 2] = np.nan
    assert adjusted_rand_score(groups, new(3, init_params=init_params).fit_predict(X)) == 1


def test_threads_precision_and_a_permission_that_is_not_needed_change_no_bit():
    X = np.tile(HOLES, (200, 1)).astype(np.float32)
    assert new(3, n_jobs=1).fit(X).means_.tobytes() == new(3, n_jobs=3).fit(X.astype(float)).means_.tobytes()
    assert new(3).fit(MCLUST["X"]).lower_bounds_ == new(3, allow_missing=False).fit(MCLUST["X"]).lower_bounds_


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[0, np.nan], [1, np.nan]], "Column 1 of X is missing in every row"),
        ([[np.nan, 1], [1, np.inf]], "infinity in row 1, column 1"),
        ([[np.nan, 1], [1e150, 2]], "in row 1, column 0"),
        ([[np.nan, 1], [1e-150, 2]], "Column 0 of X has only values below"),
    ],
)
def test_refusals_name_the_place(rows, message):
    with pytest.raises(ValueError, match=message):
        new().fit(rows)


def test_a_new_row_whose_distances_overflow_is_refused():
    with pytest.raises(ValueError, match="Row 1 of X is so far"):
        new(2).fit(HOLES).predict([[0, 0, 0, 0], [1e300, np.nan, -1e300, 0]])
