"""The peak memory of the races' workloads."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.model import Limits, Reading
from benchmarks.rows import external, kmeans
from benchmarks.timing import alone

RACES = [race for race in (*kmeans.ROWS, *external.ROWS) if race.name != "K7"]  # its sets have fixed sizes


def _status(field):
    """Return a size in bytes. Unlike `getrusage`'s, this peak is not inherited from the parent process."""
    return 1024 * int(re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[1])


def _arrays(problem):
    if isinstance(problem, tuple | list):
        return [array for part in problem for array in _arrays(part)]
    return [problem] if isinstance(problem, np.ndarray) else []


def peak(race, kind, scale):
    """Return the growth from holding the input alone, so that importing julei and its libraries counts."""
    problem = race.make(kind, scale)
    before = _status("VmRSS")
    race.ours.prepare(problem)()
    arrays = _arrays(problem)
    limit = 3 * sum(array.nbytes for array in arrays) + 200 * len(arrays[0]) + 256e6
    what = f"{race.name}, {kind}, {len(arrays[0]):,} rows: peak above the input"
    return Reading(what, (_status("VmHWM") - before) / 1e6, round(limit / 1e6), "MB")


def peaks(times, settings):
    for race in RACES:
        for kind in settings.kinds:
            yield alone(peak, race, kind, times * settings.scale)


ROWS = [
    Limits("memory", "peak memory of K1 to K6 and V4", partial(peaks, 1)),
    Limits("memory-10x", "the same with ten times the rows", partial(peaks, 10)),
]
