"""Reproducible: one seed gives the same bits at any number of threads."""

from unittest import mock

import numpy as np
import pytest

from julei._backends import threads
from tests.contract.compare import attributes, bits
from tests.contract.kinds import heavy_bits
from tests.contract.members import ESTIMATORS, MEMBERS


@pytest.mark.parametrize("member", MEMBERS, ids=str)
@pytest.mark.parametrize("count", [1, 5])
def test_any_number_of_threads_gives_the_same_bits(member, count, monkeypatch):
    expected = heavy_bits(member)
    # Without `n_jobs`, the machine decides. With it, the machine must not.
    monkeypatch.setattr(threads, "_usable_cores", lambda: 3 if "n_jobs" in member.signature else count)
    with mock.patch.object(threads._pool, "submit", wraps=threads._pool.submit) as submit:
        assert bits(member.heavy(n_jobs=count)) == expected
    n_helpers = max((call.args[1] for call in submit.call_args_list), default=0)
    assert n_helpers < count
    assert n_helpers or count == 1 or member.serial, "No work was shared: raise `large`, or set `serial`."


@pytest.mark.parametrize("member", [m for m in ESTIMATORS if "random_state" in m.signature], ids=str)
def test_a_seed_is_a_number_or_a_random_state(member):
    X, y = member.sample(160, 20)
    by_number, by_state = (member.run(X, y, random_state=seed) for seed in (7, np.random.RandomState(7)))
    assert bits(by_number) == bits(by_state)


@pytest.mark.parametrize("member", ESTIMATORS, ids=str)
def test_an_earlier_fit_leaves_no_trace(member):
    X, y = member.sample()
    model = member.new().fit(3 * X[:90, :2], y[:90]).fit(X, y)
    assert bits(attributes(model)) == bits(attributes(member.new().fit(X, y)))
