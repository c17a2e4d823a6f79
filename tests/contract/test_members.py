"""Nothing public escapes the contract."""

import pytest

import julei
from tests.contract.members import ESTIMATORS, INDICES, MEMBERS


def test_every_public_estimator_is_a_member():
    public = (getattr(julei, name) for name in julei.__all__)
    estimators = {kind for kind in public if hasattr(kind, "fit") and hasattr(kind, "predict")}
    assert estimators == {member.public for member in ESTIMATORS}


def test_every_public_index_is_a_member():
    assert set(julei.metrics.__all__) == {member.name for member in INDICES}


def test_entries_are_distinct():
    assert len(set(map(str, MEMBERS))) == len(MEMBERS)


@pytest.mark.parametrize("member", ESTIMATORS, ids=str)
def test_an_entry_is_set_up_to_find_the_groups(member):
    """All noise, or one cluster, would keep most promises without meaning to."""
    X, y = member.sample()
    assert julei.metrics.adjusted_rand_score(y, member.run(X, y)["predict"]) > 0.8
