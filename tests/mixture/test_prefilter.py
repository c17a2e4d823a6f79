"""The integer prefilter never rules out a component that counts."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from julei import GaussianMixture
from julei._backends.arrays import frozen
from julei.mixture import _rules
from julei.mixture._gaussians import Gaussians
from julei.mixture._posteriors import Posteriors
from julei.mixture._prefilter import ComponentFilter, fill_margins
from tests.mixture.cases import assert_close, quiet_fit, start
from tests.reference import mixture
from tests.samples import AWKWARD, awkward, blobs


def margins_and_log_odds(model, X, cutoff):
    fitted, (k, d) = model._mixture(), model.means_.shape
    found = Posteriors.empty(len(X), k, d)
    fill_margins(frozen(X), ComponentFilter.of(fitted, Gaussians.of(fitted).peaks, np.full(k, cutoff)), found)
    joint = mixture.log_joint(X, model.weights_, model.means_, model.precisions_cholesky_)
    return found.odds[:, : len(X)].T, joint - joint.max(axis=1, keepdims=True)


@settings(max_examples=100)
@given(
    kind=st.sampled_from(AWKWARD),
    d=st.sampled_from([2, 15, 16, 17, 18, 33]),
    correlation=st.sampled_from([0, 1, 100]),
    unit=st.sampled_from([1e-80, 1, 1e80]),
    seed=st.integers(0, 999),
)
def test_a_margin_is_never_less_than_the_truth(kind, d, correlation, unit, seed):
    X = awkward(kind, 300, d, seed)
    X = unit * (X + correlation * X[:, :1])
    model = quiet_fit(GaussianMixture(4, max_iter=2, random_state=0), X)
    beyond_the_box = X[0] + (X[1:40] - X[0]) * np.geomspace(2, 1e20, 39)[:, None]
    margins, log_odds = margins_and_log_odds(model, np.concatenate([X, beyond_the_box]), 1e-17)
    assert (margins >= log_odds - np.log(1e-17))[:, model.weights_ > 0].all()


def test_margins_are_tight_on_ordinary_rows():
    X = 1.7e9 + blobs(2000, 32, 4, spread=2)
    margins, log_odds = margins_and_log_odds(GaussianMixture(4, random_state=0).fit(X), X, 1)
    assert (margins < 0.95 * log_odds + 3).all()


@pytest.mark.parametrize(
    ("covariance_type", "d", "spread"), [("full", 17, 2), ("full", 40, 1.3), ("tied", 16, 300)]
)
def test_filtered_iterations_follow_the_definition(covariance_type, d, spread, monkeypatch):
    monkeypatch.setattr(_rules, "_MIN_ROWS", 0)
    monkeypatch.setattr(_rules, "_MIN_WORK", 0)
    X = blobs(2501, d, 8, spread=spread)
    X[-1] *= 3
    weights = np.arange(len(X)) % 3 + 1.0 * (np.arange(len(X)) < 8)
    means = GaussianMixture(8, max_iter=0, random_state=0).fit(X[:-1]).means_
    model = GaussianMixture(**start([*means, X[0]], covariance_type), reg_covar=0.1, tol=0, max_iter=3)
    with mock.patch.object(_rules, "expect_filtered", wraps=_rules.expect_filtered) as filtered:
        quiet_fit(model, X, sample_weight=weights)
    assert filtered.call_count >= 3
    assert_close(model, mixture.fit(X, model, np.full(d, 0.1), weights), 1e-11)
