"""Starts, restarts, warm starts, and what a fitted mixture tells."""

import copy

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from julei import GaussianMixture
from tests.contract.compare import attributes, bits
from tests.mixture.cases import PARAMETERS, assert_close, each_type, quiet_fit, start
from tests.reference import mixture
from tests.samples import blobs

X = blobs(600, 2, 4, spread=3)


def test_restarts_keep_the_likeliest_run():
    options = {"init_params": "random_from_data", "reg_covar": 1e-6, "max_iter": 5}
    one_at_a_time = GaussianMixture(4, **options, random_state=np.random.RandomState(3))
    likelihoods = [quiet_fit(one_at_a_time, X).lower_bound_ for _ in range(6)]
    model = quiet_fit(GaussianMixture(4, **options, n_init=6, random_state=3), X)
    assert model.lower_bound_ == max(likelihoods) > max(likelihoods[0], likelihoods[-1])


def test_restarts_from_kmeans_differ_and_include_the_single_start():
    rows = np.random.default_rng(0).random((300, 2))
    gains = [
        np.diff(
            [GaussianMixture(7, n_init=count, random_state=seed).fit(rows).lower_bound_ for count in (1, 4)]
        )
        for seed in range(3)
    ]
    assert min(gains) >= 0
    assert max(gains) > 0


@each_type
def test_warm_starts_go_on_where_the_last_fit_ended(covariance_type):
    options = {"covariance_type": covariance_type, "tol": 0, "random_state": 0}
    whole = quiet_fit(GaussianMixture(3, **options, max_iter=6), X)
    model = GaussianMixture(3, **options, max_iter=2, warm_start=True)
    for _ in range(3):
        quiet_fit(model, X)
    assert_close(model, {name: getattr(whole, name) for name in (*PARAMETERS, "reg_covar_")}, 0)
    assert model.lower_bounds_ == whole.lower_bounds_[4:]


def test_a_warm_start_remembers_the_last_likelihood():
    model = GaussianMixture(3, warm_start=True, random_state=0).fit(X)
    assert model.fit(X).n_iter_ == 1


@pytest.mark.parametrize("change", [{"n_components": 4}, {"covariance_type": "diag"}])
def test_a_warm_start_refuses_another_shape_and_loses_nothing(change):
    model = GaussianMixture(3, warm_start=True, random_state=0).fit(X)
    before = bits(attributes(model))
    with pytest.raises(ValueError, match="warm_start"):
        model.set_params(**change).fit(X)
    assert bits(attributes(model)) == before


def test_given_means_get_the_weights_and_covariances_of_their_own_rows():
    rows = np.random.default_rng(0).normal(size=(400, 1)) * np.repeat([[1], [3]], [300, 100], axis=0)
    rows[300:] += 50
    for means, order in [([[0], [50]], 1), ([[50], [0]], -1)]:
        model = GaussianMixture(2, means_init=means, max_iter=0).fit(rows)
        assert (model.means_.tolist(), model.weights_[::order].tolist()) == (means, [0.75, 0.25])
        np.testing.assert_allclose(
            model.covariances_.ravel()[::order], [rows[:300].var(), rows[300:].var()], 1e-5
        )


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("weights_init", [0.5, 0.6], "add up to 1"),
        ("weights_init", [1.5, -0.5], "at least 0"),
        ("means_init", [[0, 0]], r"shape \(1, 2\).*\(2, 2\)"),
        ("means_init", [[0, 0], [0, np.nan]], "NaN"),
        ("means_init", [[0, 0], [0, 1e200]], "Rescale"),
        ("precisions_init", [[[1, 0.5], [0, 1]]] * 2, "symmetric"),
        ("precisions_init", [[[1, 2], [2, 1]]] * 2, "positive definite"),
        ("precisions_init", [[[1, 0], [0, 0]]] * 2, "positive definite"),
        ("reg_covar", -1, "at least 0"),
    ],
)
def test_a_bad_start_is_refused_by_name(name, value, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        GaussianMixture(2, **{name: value}).fit(X)


def test_too_few_iterations_are_reported():
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        assert not GaussianMixture(3, max_iter=1, random_state=0).fit(X).converged_


def test_covariances_that_cannot_fit_are_refused():
    with pytest.raises(MemoryError, match=r"needs [\d,.]+ GB.*diag"):
        GaussianMixture(2).fit(np.eye(2, 10**6))


@each_type
def test_a_model_is_its_public_attributes(covariance_type):
    model = GaussianMixture(3, covariance_type=covariance_type, warm_start=True, random_state=0).fit(X)
    rebuilt = clone(model)
    vars(rebuilt).update(copy.deepcopy(attributes(model)))
    assert vars(rebuilt).keys() == vars(model).keys()
    np.testing.assert_array_equal(rebuilt.predict_proba(X), model.predict_proba(X))
    np.testing.assert_equal(rebuilt.sample(9), model.sample(9))
    assert bits(attributes(rebuilt.fit(X[:300]))) == bits(attributes(model.fit(X[:300])))


@each_type
def test_samples_have_the_fitted_moments(covariance_type):
    model = GaussianMixture(3, covariance_type=covariance_type, random_state=0).fit(X @ [[1, 1], [0, 2]])
    rows, labels = model.sample(60_000)
    moments = mixture.maximize(rows, np.eye(3)[labels], covariance_type, np.zeros(2))
    assert_close(model, dict(zip(PARAMETERS, moments, strict=True)), 0.03)


def test_icl_charges_bic_for_uncertain_labels():
    model = GaussianMixture(4, random_state=0).fit(X)
    penalty = -2 * np.log(model.predict_proba(X).max(axis=1)).sum()
    assert penalty > 1
    assert model.icl(X) == pytest.approx(model.bic(X) + penalty, rel=1e-13)


@pytest.mark.parametrize("criterion", ["score", "aic", "bic", "icl"])
def test_a_weight_in_a_criterion_is_a_number_of_copies(criterion):
    judge = getattr(GaussianMixture(**start(X[:3], "full")).fit(X), criterion)
    weights = np.arange(len(X)) % 4
    assert judge(X, sample_weight=weights) == pytest.approx(judge(X.repeat(weights, axis=0)), rel=1e-13)
    assert judge([*X, [1e300, 0]], sample_weight=[*weights, 0]) == pytest.approx(
        judge(X, sample_weight=weights)
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learns_checks_with_several_components():
    results = check_estimator(GaussianMixture(2, covariance_type="tied"), on_fail=None, on_skip=None)
    failed = [result["check_name"] for result in results if result["status"] == "failed"]
    assert failed == ["check_sample_weight_equivalence_on_dense_data"]
