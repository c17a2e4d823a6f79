"""Complete rows to start from, where some cells are missing.

A constant in the missing cells would give k-means a cluster of the filled rows, and the complete rows alone may lack
a whole group. So each cell is taken from the nearest row that has it.
"""

from functools import partial
from operator import add

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.dataset import Chunk, Dataset, MemoryDataset
from julei._backends.threads import Threads
from julei._messages import InputError

_MAX_ROWS, _MAX_DONORS = 10_000, 500
_ROWS_EACH = 50  # that the sample has for each component, if that is more
_BATCH = 256  # rows whose distances from the donors are held at once


def has_missing(data: Dataset) -> bool:
    return data.reduce(_has_missing, max)


def filled_sample(data: Dataset, k: int, random: np.random.RandomState, threads: Threads) -> Dataset:
    """Return a sample of the rows, in this process, with no cell missing."""
    from sklearn.impute import KNNImputer

    share = max(_MAX_ROWS, _ROWS_EACH * k) / data.n_present
    parts = data.reduce(partial(_draw, share, random.randint(2**31 - 1)), add)
    X, weights = map(np.concatenate, zip(*parts, strict=True))
    is_present = ~np.isnan(X)
    if not is_present.any(axis=0).all():
        text = "Column {index:d} of X is missing in every row. Drop it."
        raise InputError(text, index=int(is_present.any(axis=0).argmin()))
    origin = np.nanmedian(X, axis=0)  # The imputer's distances lose digits far from 0.
    donors = np.union1d(random.permutation(len(X))[:_MAX_DONORS], is_present.argmax(axis=0))
    imputer = KNNImputer(n_neighbors=1).set_output(transform="default").fit(X[donors] - origin)
    for start in range(0, len(X), _BATCH):
        rows = X[start : start + _BATCH]
        np.copyto(rows, imputer.transform(rows - origin) + origin, where=np.isnan(rows))
    return MemoryDataset(X, weights, threads)


def _has_missing(chunk: Chunk) -> bool:
    return bool(np.isnan(chunk.X.min()))


def _draw(share: float, seed: int, chunk: Chunk) -> list[tuple[Floats, Floats]]:
    """Return some rows with their weights. Among them is one that has each column, if the chunk has such a row."""
    counts = chunk.weights > 0
    is_drawn = np.random.default_rng([seed, chunk.start]).random(len(counts)) < share
    is_drawn[(counts[:, None] & ~np.isnan(chunk.X)).argmax(axis=0)] = True
    return [(chunk.X[is_drawn & counts].astype(np.float64), chunk.weights[is_drawn & counts])]
