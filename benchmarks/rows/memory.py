"""The peak memory of the races' workloads."""

import re
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.model import Limits, Reading
from benchmarks.rows import external, kmeans
from benchmarks.timing import alone

RACES = [race for race in (*kmeans.ROWS, *external.ROWS) if race.name != "K7"]  # its sets have fixed sizes
SLOW = [race for race in RACES if race.name.startswith(("K5", "K6"))]
QUICK = [race for race in RACES if race not in SLOW]


def status(field):
    """Return a size in bytes. Unlike `getrusage`'s, this peak is not inherited from the parent process."""
    return 1024 * int(re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[1])


def _arrays(problem):
    if isinstance(problem, tuple | list):
        return [array for part in problem for array in _arrays(part)]
    return [problem] if isinstance(problem, np.ndarray) else []


def _run_once(race, kind, scale):
    """Return the seconds and the peak. This counts from holding the input alone, so importing julei is in it."""
    problem = race.make(kind, scale)
    before = status("VmRSS")
    run, start = race.ours.prepare(problem), time.perf_counter()
    run()
    seconds, arrays = time.perf_counter() - start, _arrays(problem)
    limit = 3 * sum(array.nbytes for array in arrays) + 200 * len(arrays[0]) + 256e6
    what = f"{race.name}, {kind}, {len(arrays[0]):,} rows: peak above the input"
    return seconds, Reading(what, (status("VmHWM") - before) / 1e6, round(limit / 1e6), "MB")


def peaks(races, times, settings):
    for race in races:
        for kind in settings.kinds:
            yield alone(_run_once, race, kind, times * settings.scale)[1]


def large_runs(races, max_seconds, settings):
    """Yield the time and the peak of one run of each race's workload."""
    for race in races:
        alone(_run_once, race, "blobs", 0.03)  # compiles
        for kind in settings.kinds:
            seconds, peak = alone(_run_once, race, kind, settings.scale)
            yield Reading(peak.what.replace("peak above the input", "time"), seconds, max_seconds, "s")
            yield peak


ROWS = [
    Limits("memory", "peak memory of K1 to K6 and V4", partial(peaks, RACES, 1)),
    Limits("memory-10x", "the same with ten times the rows: K1 to K4 and V4", partial(peaks, QUICK, 10)),
    Limits("memory-10x-slow", "K5 and K6, which take about ten minutes", partial(peaks, SLOW, 10)),
]
