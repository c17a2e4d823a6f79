"""The file of current results: one entry for each row and kind of data, with the machine that measured it."""

import json
import math
import os
import platform
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from benchmarks.rows import ROWS

FILE = Path(__file__).with_name("results.json")
Results = dict[str, dict[str, Any]]
_HEADLINE = ("RK", "RF", "RQ", "RN", "RL", "RH", "RD", "RA")


def machine(packages: Iterable[str | None]) -> dict[str, Any]:
    from llvmlite.binding import get_host_cpu_name

    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    model = {key.strip(): value.strip() for key, _, value in lines}.get("model name", platform.machine())
    names = (
        "julei",
        "numba",
        "numpy",
        "scikit-learn",
        *(package.partition(">=")[0] for package in packages if package),
    )
    return {
        "processor": f"{model} ({get_host_cpu_name()}), {len(os.sched_getaffinity(0))} cores",
        "versions": {"Python": platform.python_version()} | {name: version(name) for name in names},
    }


def fastest_peer(race: dict[str, Any]) -> str:
    return min((name for name in race["seconds"] if name != "julei"), key=race["seconds"].get)


def times(ratio: float) -> str:
    """Round down, so that no ratio seems to reach what it misses."""
    return f"{math.floor(10 * ratio) / 10:.1f}×"


def races_of(results: Results) -> list[dict[str, Any]]:
    return [entry for entry in results.values() if "ratio" in entry]


def headline_of(races: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the races that lead the README and the performance page."""
    return [race for family in _HEADLINE for race in races if race["row"].startswith(family)]


def load() -> Results:
    return json.loads(FILE.read_text(encoding="utf-8"))


def replace(key: str, entry: dict[str, Any]) -> Results:
    """Record an entry in place of its old one, and return all the results, in the order of the rows."""
    entries = sorted((load() | {key: entry}).items())
    results = {key: entry for row in ROWS for key, entry in entries if entry["row"] == row.name}
    draft = FILE.with_suffix(".draft")  # so that a run which is cut off leaves a whole file
    draft.write_text(json.dumps(results, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    draft.replace(FILE)
    return results
