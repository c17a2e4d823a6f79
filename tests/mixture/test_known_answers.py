"""Published results, and scikit-learn's."""

import json

import numpy as np
import pytest
import sklearn.mixture

from julei import GaussianMixture
from tests.mixture.cases import PARAMETERS, assert_close, each_type, quiet_fit, start
from tests.samples import blobs


def test_the_textbook_iterations(shared_data):
    expected = json.loads((shared_data / "textbook/expected.json").read_bytes())["gmm"]
    table = shared_data / "textbook/watermelon_4.0.csv"
    X = np.loadtxt(table, delimiter=",", skiprows=1, encoding="utf-8")[:, 1:]
    given = start(X[np.array(expected["init_ids"]) - 1], "full", variance=0.1)

    def after(rounds):
        return quiet_fit(GaussianMixture(**given, reg_covar=0, tol=0, max_iter=rounds), X)

    np.testing.assert_allclose(after(0).predict_proba(X), expected["initial_posteriors"], rtol=1e-13)
    for name in PARAMETERS:
        assert getattr(after(1), name).round(3).tolist() == expected["printed"][name[:-1]]
    for rounds, state in expected["after_round"].items():
        model = after(int(rounds))
        assert_close(model, {name: state[name[:-1]] for name in PARAMETERS}, 1e-10)
        assert len(X) * model.score(X) == pytest.approx(state["log_likelihood"], rel=1e-10)
        assert [(np.flatnonzero(model.labels_ == j) + 1).tolist() for j in range(3)] == state["clusters"]


@pytest.mark.parametrize("seed", range(3))
def test_old_faithful_reaches_the_published_likelihood(shared_data, seed):
    X = np.loadtxt(shared_data / "tables/old_faithful.csv", delimiter=",", skiprows=1, usecols=(0, 1))
    model = GaussianMixture(3, covariance_type="tied", tol=1e-8, max_iter=3000, random_state=seed).fit(X)
    assert -1126.33 <= len(X) * model.score(X) < -1126.31


@each_type
@pytest.mark.parametrize(("shape", "tol"), [((900, 1, 3), 0), ((1500, 5, 4), 1e-4), ((1200, 19, 3), 0)])
def test_the_same_start_follows_scikit_learn(covariance_type, shape, tol):
    X, new = np.split(blobs(*shape, spread=1.5), [-100])
    options = start(X[: shape[2]], covariance_type) | {"reg_covar": 1e-5, "tol": tol, "max_iter": 25}
    ours = quiet_fit(GaussianMixture(**options), X)
    theirs = quiet_fit(sklearn.mixture.GaussianMixture(**options), X)
    names = (*PARAMETERS, "precisions_", "precisions_cholesky_", "lower_bounds_", "lower_bound_")
    assert_close(ours, {name: getattr(theirs, name) for name in names}, 1e-8)
    assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, theirs.converged_)
    np.testing.assert_array_equal(ours.labels_, theirs.predict(X))
    for method in ("predict", "predict_proba", "score_samples", "score", "aic", "bic"):
        np.testing.assert_allclose(getattr(ours, method)(new), getattr(theirs, method)(new), 1e-8, 1e-290)
