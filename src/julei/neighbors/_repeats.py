"""Finding equal rows, which linkages and spanning trees join without a search."""

import math

import numpy as np

from julei._backends.arrays import Array
from julei._backends.threads import Block, Threads, split
from julei.distances._data import MetricData


def first_copies_if_many(data: MetricData, threads: Threads) -> Array | None:
    """Return `first_copies` if a quarter of the rows are copies. A sample then expects 64 equal pairs, or more."""
    size = min(len(data), 16 * math.isqrt(len(data)))
    sample = data.part(np.random.default_rng(0).choice(len(data), size, replace=False))
    if _count_copies(first_copies(sample, threads)) < size**2 / len(data) / 8:
        return None
    firsts = first_copies(data, threads)
    return firsts if _count_copies(firsts) >= len(data) / 4 else None


def _count_copies(firsts: Array) -> int:
    return int(np.count_nonzero(firsts != np.arange(len(firsts))))


def first_copies(data: MetricData, threads: Threads) -> Array:
    """Return, for each row, the first with the same coordinates. Where two hashes collide, it may be the row itself."""
    n_rows, block_size = len(data), 1 + 2**17 // data.n_coordinates
    factors = np.random.default_rng(0).integers(2**63, size=data.n_coordinates, dtype=np.uint64) * 2 + 1

    def patterns(rows: Array) -> Array:
        return (data.metric.embedding(data.rows.take(rows, axis=0)) + 0.0).view(np.uint64)  # no -0

    def hashes_of(block: Block) -> Array:
        values = patterns(np.arange(*block))
        return np.asarray((values ^ values >> 37) @ factors)

    hashes = np.concatenate(threads.map(hashes_of, split(n_rows, block_size)))
    if np.diff(np.sort(hashes)).all():
        return np.arange(n_rows)
    _, firsts, kinds = np.unique(hashes, return_index=True, return_inverse=True)

    def confirmed(block: Block) -> Array:
        rows = np.arange(*block)
        copies = firsts[kinds[rows]]
        return np.where((patterns(rows) == patterns(copies)).all(axis=1), copies, rows)

    return np.concatenate(threads.map(confirmed, split(n_rows, block_size)))
