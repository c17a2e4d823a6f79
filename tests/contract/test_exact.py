"""Exact: every decision is the plain float64 definition's. No origin, no unit: and it depends on neither."""

import numpy as np
import pytest

from tests.contract.compare import assert_agree, attributes, outcome, unless_refused
from tests.contract.members import ESTIMATORS, INDICES, MEMBERS, ON_TABLES, TRANSFORMERS

WITH_AN_ORIGIN = ("cosine", "correlation", "haversine", "jaccard")
# The power of the data's unit that a distance has, where it isn't 1. None: scaling changes the geometry.
DEGREES = dict.fromkeys(["cosine", "correlation", "mahalanobis", "hamming", "jaccard", "gower"], 0)
DEGREES |= {"sqeuclidean": 2, "haversine": None}


@pytest.mark.parametrize("member", ESTIMATORS + TRANSFORMERS, ids=str)
def test_estimators_follow_their_definition(member):
    for X, y in [member.sample(), *member.hard_samples()]:
        model = member.started(X, y).fit(X, y)
        assert_agree(attributes(model), member.oracle(model, X, y))


@pytest.mark.parametrize("member", INDICES, ids=str)
def test_indices_follow_their_definition(member):
    for X, y in [member.sample(), *member.hard_samples()]:
        assert_agree(member.run(X, y), {"score": member.oracle(X.astype(float), y, **member.options)})


@pytest.mark.parametrize("member", ESTIMATORS, ids=str)
@pytest.mark.parametrize(("offset", "factor", "last"), [(1000, 1, 1000), (0, 1e-25, 3e38)])
def test_float32_rows_are_fitted_in_float64(member, offset, factor, last):
    X, y = member.sample()
    narrow = (offset + factor * X).astype(np.float32)
    narrow[-1] = last
    model = member.started(narrow, y)
    assert_agree(attributes(model.fit(narrow, y)), attributes(model.fit(narrow.astype(float), y)))


@pytest.mark.parametrize("member", [m for m in MEMBERS if m.metric not in WITH_AN_ORIGIN], ids=str)
@pytest.mark.parametrize("offset", [1.7e9, -1e5])
def test_a_shift_changes_nothing(member, offset):
    X, y = member.sample()
    assert_agree(member.run(X + offset, y), outcome(member.run(X, y)))


def run_scaled(member, factor):
    X, y = member.sample()
    return member.run(factor * X, y, **member.scaled(factor ** DEGREES.get(member.metric, 1)))


@pytest.mark.parametrize("member", [m for m in MEMBERS if DEGREES.get(m.metric, 1) is not None], ids=str)
@pytest.mark.parametrize("factor", [1e-30, 1e-5, 1e6, 1e30])
def test_a_change_of_unit_changes_nothing(member, factor):
    assert_agree(run_scaled(member, factor), outcome(run_scaled(member, 1)))


@pytest.mark.parametrize("member", [m for m in ON_TABLES if DEGREES.get(m.metric, 1) in (0, 1)], ids=str)
@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_values_whose_squares_leave_float64_are_right_or_refused(member, factor):
    expected = outcome(run_scaled(member, 1))
    with unless_refused("scale"):
        assert_agree(run_scaled(member, factor), expected)


@pytest.mark.parametrize("member", ESTIMATORS, ids=str)
@pytest.mark.parametrize("far", [1e140, 1e160, 1e300])
def test_one_huge_row_leaves_the_others_right_or_is_refused(member, far):
    X, y = member.sample()
    model = member.new().fit(X, y)
    with unless_refused("scale"):
        np.testing.assert_array_equal(model.predict(np.concatenate([X, far * X[:1]]))[:-1], model.predict(X))
