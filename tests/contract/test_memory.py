"""Linear memory: nothing of n × n or n × k, and what can't fit is refused before it is allocated."""

import math
import tracemalloc
from types import SimpleNamespace

import psutil
import pytest

from tests.contract.kinds import MANY_GROUPS, heavy_bits
from tests.contract.members import ESTIMATORS, MEMBERS

SMALL_MACHINE = 10**8  # bytes


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("member", [m for m in MEMBERS if m.budget < math.inf], ids=str)
def test_memory_is_linear_in_the_rows(member):
    heavy_bits(member)  # compiling is not counted
    X, _ = member.sample(member.large, MANY_GROUPS)
    limit = 3 * X.nbytes + 200 * len(X) + member.budget
    assert peak_bytes(member.heavy) < limit
    if member.lengths:  # every row is now every other's neighbour
        assert peak_bytes(lambda: member.heavy(**member.scaled(1000))) < limit


def great_requests():
    """Yield the calls whose result is n × k, and the fits that are exempt from linear memory."""
    for member in ESTIMATORS:
        if member.budget == math.inf:
            yield pytest.param(member, "fit", id=f"{member}.fit")
        for method in ("transform", "predict_proba", "decision_function"):
            if (member.count or member.is_classifier) and hasattr(member.subject, method):
                yield pytest.param(member, method, id=f"{member}.{method}")


@pytest.mark.parametrize(("member", "method"), list(great_requests()))
def test_what_cannot_fit_is_refused_first_with_its_size(member, method, monkeypatch):
    model = member.new(**{member.count: MANY_GROUPS} if member.count else {})
    call = getattr(model.fit(*member.sample(10 * MANY_GROUPS, MANY_GROUPS)), method)
    X, _ = member.sample(100_000, MANY_GROUPS)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=SMALL_MACHINE))

    def refused():
        with pytest.raises(MemoryError, match=r"needs [\d,.]+ GB"):
            call(X)

    assert peak_bytes(refused) < SMALL_MACHINE / 4
