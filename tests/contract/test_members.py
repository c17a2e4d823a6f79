"""Nothing public escapes the contract."""

import pytest

import julei
from julei._catalog import CATALOG, METRICS
from tests.contract.members import ESTIMATORS, INDICES, MEMBERS, TRANSFORMERS
from tests.reference import distances


def test_every_public_estimator_is_a_member():
    public = (getattr(home, name) for home in (julei, julei.hdbscan) for name in home.__all__)
    estimators = {kind for kind in public if hasattr(kind, "fit") and hasattr(kind, "predict")}
    assert estimators == {member.public for member in ESTIMATORS}


def test_every_method_of_the_catalog_is_a_member_and_so_has_an_oracle():
    assert {julei.hdbscan.HDBSCAN, *(method.load() for method in CATALOG)} == {
        member.public for member in ESTIMATORS + TRANSFORMERS
    }


@pytest.mark.parametrize("name", [name for name in METRICS if not METRICS[name].is_precomputed])
def test_every_metric_of_the_catalog_has_an_oracle(name):
    assert callable(distances.METRICS.get(name) or getattr(distances, name))


def test_every_public_index_is_a_member():
    """The others are a module, and what is no single score. tests/metrics/test_tables.py has those."""
    others = {"cluster", "contingency_matrix", "homogeneity_completeness_v_measure", "pair_confusion_matrix"}
    assert set(julei.metrics.__all__) - others == {member.name for member in INDICES}


def test_entries_are_distinct():
    assert len(set(map(str, MEMBERS))) == len(MEMBERS)


@pytest.mark.parametrize("member", ESTIMATORS, ids=str)
def test_an_entry_is_set_up_to_find_the_groups(member):
    """All noise, or one cluster, would keep most promises without meaning to."""
    X, y = member.sample()
    assert julei.metrics.adjusted_rand_score(y, member.run(X, y)["predict"]) > 0.8
