"""The data that rows run on. Arrays are filled in blocks, so making one takes little more than its size."""

import csv
from pathlib import Path

import numpy as np

from benchmarks.model import SkipError

SETS = Path(__file__).parents[2] / "shared" / "data" / "bench"
LETTERS = SETS.parent / "tables" / "letter.csv"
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


def _present(path: Path) -> Path:
    if not path.is_file():
        raise SkipError(f"{path} is absent")
    return path


def published_set(name: str) -> np.ndarray:
    return np.loadtxt(_present(SETS / "sipu" / f"{name}.data.gz"))


def published(table: str) -> list[tuple[np.ndarray, dict[str, str]]]:
    """Return each set that a table of published figures names, with its line of the table."""
    lines = csv.DictReader(_present(SETS / table).read_text().splitlines())
    return [(published_set(line["dataset"]), line) for line in lines]


def mushrooms(scale: float = 1) -> np.ndarray:
    """Return UCI Mushroom: 8,124 × 23 letters, with "?" for a missing cell."""
    path = _present(LETTERS.with_name("mushrooms.csv"))
    return np.loadtxt(path, str, delimiter=",", skiprows=1, max_rows=int(8124 * scale))


def letters(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the first n rows of UCI Letter Recognition, which are whole numbers from 0 to 15, and their classes."""
    cells = np.loadtxt(_present(LETTERS), str, delimiter=",", skiprows=1, max_rows=n)
    return cells[:, 1:].astype(float), np.unique(cells[:, 0], return_inverse=True)[1]
