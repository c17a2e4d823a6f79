"""A fit is all or nothing: one that is refused leaves the estimator as it was."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone

import julei
from julei import LVQ, KMeans, TableEncoder
from julei.distances import Gower, MinkovDM
from tests.contract.members import ESTIMATORS

WIDER = pd.DataFrame(np.random.default_rng(0).random((160, 5)), columns=list("abcde"))


def assert_refused_and_unchanged(model, fit, *args, error=ValueError, **kwargs):
    before = dict(vars(model))
    with pytest.raises(error):
        getattr(model, fit)(*args, **kwargs)
    assert vars(model).keys() == before.keys()
    assert [name for name, value in vars(model).items() if value is not before[name]] == []


@pytest.mark.parametrize("member", ESTIMATORS, ids=str)
@pytest.mark.parametrize("is_fitted", [True, False])
def test_a_refused_fit_changes_nothing(member, is_fitted):
    X, y = member.sample()
    model = member.new().fit(X, y) if is_fitted else member.new()
    expected = model.predict(X) if is_fitted else None
    assert_refused_and_unchanged(
        model, "fit", WIDER.mask((0 if member.sets_aside else 0.99) < WIDER, np.inf), y
    )
    if not member.takes_cells:
        assert_refused_and_unchanged(model, "fit", WIDER.assign(note="tall"), y)
    if member.count:
        assert_refused_and_unchanged(model, "fit", WIDER[:2], y[:2])
    if member.takes_weights:
        assert_refused_and_unchanged(model, "fit", WIDER, y, sample_weight=-np.ones(160))
    if member.is_classifier:
        assert_refused_and_unchanged(model, "fit", WIDER, y[1:])
    if is_fitted:
        np.testing.assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize("model", [TableEncoder(), Gower(), MinkovDM()], ids=str)
def test_a_refused_fit_leaves_an_encoder_or_a_metric_unchanged(model):
    model, y = clone(model), np.arange(160) % 2
    model.fit(WIDER[["a", "b"]].assign(kind=np.where(y, "odd", "even")), y)
    assert_refused_and_unchanged(model, "fit", WIDER[:0], y[:0])
    model.categorical = ["kind"]
    assert_refused_and_unchanged(model, "fit", WIDER, y)


def test_a_refused_first_batch_records_no_columns():
    assert_refused_and_unchanged(LVQ(), "partial_fit", WIDER, [0, 1])


def test_an_interrupted_fit_changes_nothing():
    def interrupt(X, k, random_state):
        raise KeyboardInterrupt

    model = KMeans(2).fit([[0], [1], [5]]).set_params(init=interrupt)
    assert_refused_and_unchanged(model, "fit", WIDER, error=KeyboardInterrupt)


def test_every_public_estimator_fits_atomically():
    public = [getattr(home, name) for home in (julei, julei.distances) for name in home.__all__]
    classes = [each for each in public if isinstance(each, type) and issubclass(each, BaseEstimator)]
    assert {each.fit.__code__.co_name for each in classes} == {"fit_or_restore"}
