"""The whole command, from a large file of mixed columns to its report."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.model import Limits, Reading

RUN = """
from benchmarks.rows.memory import status
from julei.cli import main
assert main() == 0
print(status("VmHWM"))
"""
_N_GROUPS, _BLOCK = 5, 50_000


def _cells(rng, centers, rows):
    """Return twenty columns of text, by name."""
    n, groups = len(rows), rng.integers(_N_GROUPS, size=len(rows))
    numbers = (centers[groups] + rng.standard_normal((n, centers.shape[1]))).T
    columns = {"customer_id": np.char.mod("C%08d", rows)}
    columns["joined"] = (np.datetime64("2015-01-01") + rng.integers(3650, size=n)).astype(str)
    for index, values in enumerate(numbers[:9]):
        is_missing = rng.random(n) < 0.01 * (index % 3)
        columns[f"measure_{index}"] = np.where(is_missing, "", np.char.mod("%.3f", 50 + 10 * values))
    for index, values in enumerate(numbers[9:]):
        columns[f"spend_{index}"] = np.char.mod("%.2f", np.exp(5 + values / 2))
    for n_levels in (2, 4, 8, 20):
        levels = np.where(rng.random(n) < 0.6, groups % n_levels, rng.integers(n_levels, size=n))
        columns[f"kind_{n_levels}"] = np.char.mod("kind %d", levels)
    columns["note"] = np.char.mod('"called, about order %d"', rng.integers(10**7, size=n))
    return columns


def write_table(path, n_rows):
    rng = np.random.default_rng(0)
    centers = 2 * rng.standard_normal((_N_GROUPS, 13))
    with path.open("w") as file:
        for start in range(0, n_rows, _BLOCK):
            columns = _cells(rng, centers, np.arange(start, min(start + _BLOCK, n_rows)))
            if not start:
                file.write(",".join(columns) + "\n")
            lines = zip(*(cells.tolist() for cells in columns.values()), strict=True)
            file.writelines(",".join(line) + "\n" for line in lines)


def _report(path):
    """Return the seconds, and the peak in MB."""
    command = [sys.executable, "-c", RUN, "cluster", path, "--report", path.with_suffix(".html")]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, int(done.stdout.split()[-1]) / 1e6


def file_to_report(settings):
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for n_rows in (int(100_000 * settings.scale), int(1_000_000 * settings.scale)):
            write_table(path, n_rows)
            seconds, peak = min(_report(path) for _ in range(2))  # the first may compile
            yield Reading(f"{n_rows:,} rows × 20 columns: time", seconds, 45, "s")
            yield Reading(f"{n_rows:,} rows × 20 columns: peak", peak, 2000, "MB")


def write_wide_table(path, n_rows, n_columns):
    """Write the levels of genes in five kinds of sample, which differ in a few of them."""
    rng = np.random.default_rng(0)
    centers = 8 + 2 * rng.standard_normal((_N_GROUPS, n_columns)) * (
        rng.random((_N_GROUPS, n_columns)) < 0.03
    )
    with path.open("w") as file:
        file.write(",".join(["sample", *(f"g{gene}" for gene in range(n_columns))]) + "\n")
        for row in range(n_rows):
            levels = centers[row % _N_GROUPS] + rng.standard_normal(n_columns)
            file.write(",".join([f"s{row}", *map("{:.3f}".format, levels.tolist())]) + "\n")


def wide_to_report(settings):
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for n_rows, n_columns, limit in [(64, 6_830, 15), (500, 50_000, 120)]:
            write_wide_table(path, n_rows, n_columns := int(n_columns * settings.scale))
            seconds, peak = min(_report(path) for _ in range(2))
            yield Reading(f"{n_rows:,} rows × {n_columns:,} columns: time", seconds, limit, "s")
            yield Reading(f"{n_rows:,} rows × {n_columns:,} columns: peak", peak, 2000, "MB")


ROWS = [
    Limits("file-to-report", "`julei cluster --report` on a large CSV file", file_to_report),
    Limits("wide-to-report", "the same on a CSV file of thousands of columns", wide_to_report),
]
