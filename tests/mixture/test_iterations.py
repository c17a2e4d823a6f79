"""The fused pass against the definition."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from julei import GaussianMixture
from julei.mixture import _sample
from tests.mixture.cases import TYPES, assert_close, each_type, quiet_fit, start, variances
from tests.reference import mixture
from tests.samples import TILE_EDGES, blobs, col


@settings(max_examples=200)
@given(
    covariance_type=st.sampled_from(TYPES),
    n_rows=st.sampled_from([*TILE_EDGES[2:], 500]),
    d=st.sampled_from([1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 32, 33, 65]),
    k=st.integers(1, 7),
    spread=st.sampled_from([0.1, 1, 10, 1000]),  # so that every row has a say in a component, or few have
    is_weighted=st.booleans(),
    seed=st.integers(0, 999),
)
def test_iterations_follow_the_definition(covariance_type, n_rows, d, k, spread, is_weighted, seed):
    random = np.random.default_rng(seed)
    X = spread * random.normal(size=(k, d))[np.arange(n_rows) % k] + random.normal(size=(n_rows, d))
    weights = random.choice([0, 0.3, 1, 7], n_rows) + (np.arange(n_rows) < k) if is_weighted else None
    model = GaussianMixture(**start(X[:k], covariance_type, 2), reg_covar=0.1, tol=0, max_iter=2)
    quiet_fit(model, X, sample_weight=weights)
    assert_close(model, mixture.fit(X, model, np.full(d, 0.1), weights), 1e-10)
    roots = mixture.as_matrices(model.precisions_cholesky_, covariance_type, k, d)
    joint = mixture.log_joint(X, model.weights_, model.means_, roots)
    scores = np.logaddexp.reduce(joint, axis=1)
    np.testing.assert_allclose(model.score_samples(X), scores, 1e-11, 1e-11)
    np.testing.assert_allclose(model.predict_proba(X), np.exp(joint - scores[:, None]), 1e-9, 1e-290)
    np.testing.assert_array_equal(model.labels_, joint.argmax(axis=1))


@each_type
def test_many_spans_blocks_and_waves_add_up_alike_on_any_threads(covariance_type, monkeypatch):
    for name, value in {"_SPAN_VALUES": 500, "_MIN_WORK": 1, "_HELD_BYTES": 1}.items():
        monkeypatch.setattr(_sample, name, value)
    X = blobs(3001, 10, 5, spread=2).astype(np.float32)
    options = start(X[:5], covariance_type) | {"reg_covar": 0, "max_iter": 3}
    one, three = (quiet_fit(GaussianMixture(**options, n_jobs=count), X) for count in (1, 3))
    assert_close(one, mixture.fit(X, one, np.zeros(10)), 1e-11)
    assert_close(three, {"covariances_": one.covariances_, "lower_bounds_": one.lower_bounds_}, 0)


@each_type
@pytest.mark.parametrize("init_params", ["kmeans", "k-means++", "random", "random_from_data"])
def test_the_likelihood_never_falls(covariance_type, init_params):
    X = blobs(600, 3, 5, spread=1.5)
    options = {"covariance_type": covariance_type, "init_params": init_params, "random_state": 0}
    model = quiet_fit(GaussianMixture(4, **options, reg_covar=0, tol=0, max_iter=60), X)
    likelihoods = [*model.lower_bounds_, model.score(X)]
    assert np.diff(likelihoods).min() > -1e-14
    assert likelihoods[-1] > likelihoods[0]


@each_type
def test_a_far_start_costs_no_digits(covariance_type):
    X = blobs(200, 2, 1)
    model = GaussianMixture(**start([[1e40, -1e40]], covariance_type), reg_covar=0, max_iter=1)
    expected = mixture.maximize(X, np.ones((200, 1)), covariance_type, np.zeros(2))
    assert_close(quiet_fit(model, X), {"means_": expected[1], "covariances_": expected[2]}, 1e-12)


@each_type
def test_a_component_that_is_negligible_for_every_row_still_moves(covariance_type):
    X = blobs(200, 2, 1, spread=0)
    model = GaussianMixture(**start([[0, 0], [20, 0]], covariance_type), reg_covar=1e-3, max_iter=1)
    expected = mixture.fit(X, model, np.full(2, 1e-3))
    assert 0 < expected["weights_"][1] < 1e-50
    np.testing.assert_allclose(quiet_fit(model, X).weights_, expected["weights_"], rtol=1e-10)
    assert_close(model, expected, 1e-10)


@each_type
def test_a_tie_goes_to_the_lowest_component(covariance_type):
    model = GaussianMixture(**start(col(9, 1, -1, 1), covariance_type), max_iter=0).fit(col(0, 1, -1, 9))
    assert model.labels_.tolist() == [1, 1, 2, 0]


@each_type
def test_a_row_of_weight_zero_is_absent_however_far(covariance_type):
    X = 1e-30 * blobs(100, 2, 2)
    plain = GaussianMixture(**start(X[:2], covariance_type, 1e-60)).fit(X)
    weighted = GaussianMixture(**start(X[:2], covariance_type, 1e-60))
    weighted.fit([*X, [1e100, -1e100]], sample_weight=[1] * 100 + [0])
    np.testing.assert_allclose(variances(weighted), variances(plain), rtol=1e-12)
    np.testing.assert_array_equal(weighted.labels_[:-1], plain.labels_)


@pytest.mark.parametrize("covariance_type", ["full", "diag"])
def test_rows_of_negligible_odds_count_where_their_squares_are_large(covariance_type):
    means = np.outer([0, 9], np.eye(16)[0])
    X = means[[0] * 300 + [1] * 100] + 0.1 * np.random.default_rng(0).normal(size=(400, 16))
    X[:300, 1] *= 1e4
    model = GaussianMixture(**start(means, covariance_type), reg_covar=0, max_iter=1)
    expected = mixture.fit(X, model, np.zeros(16))["covariances_"][1]
    expected = expected.diagonal() if covariance_type == "full" else expected
    np.testing.assert_allclose(variances(quiet_fit(model, X))[1], expected, rtol=1e-11)


@each_type
def test_each_column_may_have_its_own_regularisation(covariance_type):
    X, reg_covar = blobs(200, 3, 2), np.array([0.5, 0, 0.01])
    model = quiet_fit(
        GaussianMixture(**start(X[:2], covariance_type), reg_covar=reg_covar, tol=0, max_iter=3), X
    )
    assert_close(model, mixture.fit(X, model, reg_covar), 1e-11)
