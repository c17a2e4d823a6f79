"""Refusing what can't fit in memory before it is allocated."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_OWN_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def require_memory(n_bytes: int, purpose: str, advice: str) -> None:
    """Raise MemoryError, with the size, if `purpose` needs more memory than this process may have."""
    if n_bytes > 2**26 and n_bytes > (limit := total_memory()):
        owner = "machine" if limit == psutil.virtual_memory().total else "container"
        raise MemoryError(
            f"{purpose} needs {n_bytes / 10**9:,.1f} GB, and this {owner} has {limit / 1e9:,.1f} GB. {advice}"
        )


def total_memory() -> int:
    """Return the machine's memory in bytes, or a container's limit if that is lower."""
    return min([int(psutil.virtual_memory().total), *_cgroup_limits()])


def available_memory() -> int:
    """Return the bytes that are free on the machine and within a container's limit."""
    return int(min(psutil.virtual_memory().available, total_memory() - psutil.Process().memory_info().rss))


def _cgroup_limits() -> Iterator[int]:
    """Yield the memory limits of this process's control groups and of their ancestors, which psutil ignores.

    A container may mount its own group as the root, so a group's folder needn't exist.
    """
    for line in _OWN_CGROUPS.read_bytes().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controllers, name = os.fsdecode(line).split(":", 2)
        if not controllers:  # version 2
            root, file = _CGROUPS, "memory.max"
        elif "memory" in controllers.split(","):
            root, file = _CGROUPS / controllers, "memory.limit_in_bytes"
        else:
            continue
        group = PurePosixPath(name.lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # "max" is no limit
                yield int((root / folder / file).read_bytes())
