"""EM against StepMix's frozen results, and against the naive version."""

import json

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from julei import LatentClass
from tests.frozen import stepmix
from tests.reference import latent

pytestmark = pytest.mark.filterwarnings("ignore:EM did not converge")
FROZEN = json.loads(stepmix.RESULTS.read_text())["fits"]
FIELDS = ("weights", "means", "covariances", "probabilities")


@pytest.mark.parametrize("name", stepmix.CASES)
def test_the_same_start_gives_stepmixs_likelihoods(name):
    X, weights, start = stepmix.problem(*stepmix.CASES[name])
    model = LatentClass(3, categorical=list(start["probabilities"]), covariance_type=stepmix.CASES[name][3])
    model.set_params(init=start, prior=0, reg_covar=0, tol=0, max_iter=stepmix.N_ITER).fit(X, None, weights)
    np.testing.assert_allclose(model.lower_bounds_, FROZEN[name]["likelihoods"], rtol=1e-11)
    np.testing.assert_allclose(model.weights_, FROZEN[name]["weights"], rtol=1e-9)
    assert model.bic(X, weights) == pytest.approx(FROZEN[name]["bic"], rel=1e-11)


@pytest.mark.parametrize("covariance_type", ["diag", "tied", "full"])
@pytest.mark.parametrize(
    ("k", "missing", "prior"), [(1, 0.2, 1), (3, 0, 0), (8, 0.3, 2), (9, 0, 1), (9, 0.1, 1)]
)
def test_an_iteration_follows_its_definition(covariance_type, k, missing, prior):
    X, _, _ = stepmix.problem(3, 4, missing, covariance_type)
    X[0] = np.nan if missing else X[0]
    model = LatentClass(k, categorical=[3, 5], ordinal=[4, 6], covariance_type=covariance_type, prior=prior)
    model.set_params(max_iter=2, n_init=1, random_state=0).fit(X)
    start = {field: getattr(model, f"{field}_") for field in FIELDS}
    joint = latent.log_joint(X, start, covariance_type)
    np.testing.assert_allclose(model.score_samples(X), logsumexp(joint, axis=1), rtol=1e-12, atol=1e-14)
    np.testing.assert_allclose(model.predict_proba(X), softmax(joint, axis=1), atol=1e-12)
    np.testing.assert_array_equal(model.labels_, joint.argmax(axis=1))
    assert model.icl(X) == pytest.approx(model.bic(X) - 2 * np.log(softmax(joint, axis=1).max(axis=1)).sum())

    settings = {"ordinal": [4, 6], "prior": prior, "reg_covar": model.reg_covar_}
    expected, likelihood = latent.iteration(X, start, covariance_type, **settings)
    model.set_params(init=start, max_iter=1).fit(X)
    assert model.lower_bound_ == pytest.approx(likelihood, rel=1e-13)
    for field in FIELDS[:3]:
        np.testing.assert_allclose(getattr(model, f"{field}_"), expected[field], rtol=1e-9, atol=1e-12)
    for column, probabilities in expected["probabilities"].items():
        np.testing.assert_allclose(
            model.probabilities_[column], probabilities, atol=1e-5 if column % 2 == 0 else 1e-13
        )


@pytest.mark.parametrize("covariance_type", ["diag", "tied", "full"])
def test_without_a_prior_the_likelihood_never_falls(covariance_type):
    X, _, _ = stepmix.problem(3, 4, 0.2, covariance_type)
    model = LatentClass(3, ordinal=[3, 4, 5, 6], covariance_type=covariance_type, prior=0, reg_covar=0)
    steps = np.diff(model.set_params(n_init=1, tol=0, max_iter=60, random_state=0).fit(X).lower_bounds_)
    assert steps.min() > -1e-13


@pytest.mark.parametrize("covariance_type", ["diag", "full"])
def test_many_blocks_sum_as_one_at_any_number_of_threads(covariance_type):
    X, _, start = stepmix.problem(3, 4, 0.1, covariance_type)
    model = LatentClass(3, categorical=[3, 4, 5, 6], covariance_type=covariance_type, init=start, max_iter=2)
    expected = model.fit(X, sample_weight=np.full(len(X), 100)).means_
    one, three = (model.set_params(n_jobs=n_jobs).fit(np.tile(X, (100, 1))).means_ for n_jobs in (1, 3))
    np.testing.assert_array_equal(one, three)
    np.testing.assert_allclose(one, expected, rtol=1e-4)  # the variance of rounding is a sample's
