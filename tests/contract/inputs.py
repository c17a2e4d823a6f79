"""What members are run on. Shared arrays are read-only."""

from functools import lru_cache

import numpy as np

from tests.samples import AWKWARD, awkward


def _shared(*arrays):
    for array in arrays:
        array.flags.writeable = False
    return arrays


@lru_cache(4)
def blobs(n_rows, n_groups):
    """Return rows and their groups, which the first rows go through in turn.

    Four groups lie apart in direction too. Values are multiples of 2⁻²⁰, so adding 2³² to them is exact.
    """
    random = np.random.default_rng(0)
    corners = np.array([[4, 1, 1], [1, 4, 1], [1, 1, 4], [-3, -3, -2]])
    centers = corners if n_groups == 4 else random.uniform(-8, 8, (n_groups, 3))
    y = np.arange(n_rows) % n_groups
    X = centers[y] + 0.2 * random.normal(size=(n_rows, 3))
    return _shared(np.round(X * 2**20) / 2**20, y)


@lru_cache(4)
def labellings(n_rows, n_groups):
    random = np.random.default_rng(0)
    true, other = random.integers(n_groups, size=(2, n_rows))
    return _shared(true, np.where(random.random(n_rows) < 0.7, true, other))


def awkward_tables():
    """Yield ties, duplicates, offsets and outliers, in both precisions. Every row has a direction."""
    for kind in AWKWARD:
        for dtype, n_rows, n_features in [(np.float64, 130, 3), (np.float32, 65, 9)]:
            X = awkward(kind, n_rows, n_features).astype(dtype)
            X = X[X.any(axis=1)]
            yield X, np.arange(len(X)) % 4


def awkward_labellings():
    true, pred = labellings(12, 3)
    for other in (pred, np.zeros(12, int), np.arange(12), np.arange(12) % 2 - 1):
        yield true, other
        yield other, true
