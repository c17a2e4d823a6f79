"""The data that rows run on. Arrays are filled in blocks, so making one takes little more than its size."""

import csv
from pathlib import Path

import numpy as np

from benchmarks.model import SkipError

SETS = Path(__file__).parents[2] / "shared" / "data" / "bench"
_BLOCK_VALUES = 1 << 18


def blocks(array: np.ndarray) -> list[np.ndarray]:
    return np.array_split(array, 1 + array.size // _BLOCK_VALUES)


def blob_centers(rng: np.random.Generator, d: int, k: int) -> np.ndarray:
    return rng.standard_normal((k, d)) * (4 * k ** (1 / d) if d <= 4 else 4 / np.sqrt(d / 4))


def points(kind: str, n: int, d: int, k: int, dtype: type = np.float64, seed: int = 0) -> np.ndarray:
    """Return n rows: unit normal noise around k random centres, or uniform in the unit cube."""
    rng = np.random.default_rng(seed)
    centers = blob_centers(rng, d, k)
    X = np.empty((n, d), dtype)
    for block in blocks(X):
        if kind == "blobs":
            block[:] = centers[rng.integers(k, size=len(block))] + rng.standard_normal(block.shape)
        else:
            block[:] = rng.random(block.shape)
    return X


def published(table: str) -> list[tuple[np.ndarray, dict[str, str]]]:
    """Return each set that a table of published figures names, with its line of the table."""
    if not SETS.is_dir():
        raise SkipError("the published sets are not in ../shared/data/bench")
    lines = csv.DictReader((SETS / table).read_text().splitlines())
    return [(np.loadtxt(SETS / "sipu" / f"{line['dataset']}.data.gz"), line) for line in lines]
