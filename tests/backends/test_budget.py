"""The budget is the lowest of the machine's memory and the limits of this process's control groups."""

from types import SimpleNamespace

import psutil
import pytest

from julei._backends import budget

GB = 10**9
V1 = "5:cpu,cpuacct:/other\n4:memory:/docker/abc\n0::/\n"
NO_V1_LIMIT = 9223372036854771712


@pytest.fixture
def host(tmp_path, monkeypatch):
    def set_up(groups, limits):
        if groups is not None:
            (tmp_path / "cgroup").write_text(groups)
        for name, limit in limits.items():
            (path := tmp_path / "mount" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{limit}\n")

    monkeypatch.setattr(budget, "_OWN_CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(budget, "_CGROUPS", tmp_path / "mount")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GB, available=60 * GB))
    return set_up


@pytest.mark.parametrize(
    ("groups", "limits", "expected"),
    [
        ("0::/\n", {"memory.max": 2 * GB}, 2),
        ("0::/jobs/7/step\n", {"jobs/7/step/memory.max": "max", "jobs/7/memory.max": 3 * GB}, 3),
        ("0::/jobs/7\n", {"jobs/7/memory.max": 5 * GB, "jobs/8/memory.max": GB}, 5),
        ("0::/\n", {"memory.max": "max"}, 64),
        ("0::/\n", {"memory.max": 100 * GB}, 64),
        (V1, {"memory/memory.limit_in_bytes": 2 * GB}, 2),
        (V1, {"memory/memory.limit_in_bytes": NO_V1_LIMIT, "memory/docker/abc/memory.limit_in_bytes": GB}, 1),
        (V1, {"memory/memory.limit_in_bytes": NO_V1_LIMIT, "memory/other/memory.limit_in_bytes": GB}, 64),
        (None, {}, 64),
    ],
)
def test_the_lowest_limit_is_the_budget(host, groups, limits, expected):
    host(groups, limits)
    assert budget.total_memory() == expected * GB
    assert budget.available_memory() < expected * GB
    budget.require_memory(expected * GB, "This", "Ask for less.")
    owner = "machine" if expected == 64 else "container"
    with pytest.raises(MemoryError, match=f"this {owner} has {expected}.0 GB"):
        budget.require_memory(expected * GB + 1, "This", "Ask for less.")
