"""From covariances to the factors of their inverses."""

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block, Threads
from julei._compile.jit import kernel
from julei._simd.host import LANES
from julei._simd.padded import item, read, write
from julei._simd.vector import fma, sqrt

MIN_VARIANCE = 1e-290  # whose inverse is still well within float64
_MIN_PIVOT = 2.0**-43  # of a column's variance: less than this, left by the earlier columns, is rounding


def factorize(covariances: Floats, threads: Threads) -> tuple[Floats, Array]:
    """Return the factors, and a mask of the covariances that are singular to rounding and so have none."""
    if covariances.ndim == 2:
        has_vanished = np.asarray((covariances <= MIN_VARIANCE).any(axis=1))
        return np.maximum(covariances, MIN_VARIANCE) ** -0.5, has_vanished
    k, d, _ = covariances.shape
    factors, is_singular = np.empty((k, d, d)), np.empty(k, bool)

    def factorize_block(block: Block) -> None:
        for j in range(*block):
            pair = np.zeros((d, 2 * d + LANES))
            pair[:, :d] = covariances[j]
            is_singular[j] = not _eliminate(pair)
            factors[j] = pair[:, d : 2 * d].T

    threads.map(factorize_block, threads.blocks(k, d**3 / 8))
    return factors, is_singular


@kernel
def _eliminate(pair: Floats) -> bool:
    """Turn [C | 0] into [Lᵀ | L⁻¹], where C = L Lᵀ, by Cholesky's row operations. Return whether C allows it.

    Entries below the diagonal of Lᵀ are left as they were. LAPACK would do this on threads of its own.
    """
    d = len(pair)
    for row in range(d):
        pair[row, d + row] = 1.0
        variance = item(pair, (row, row))
        for column in range(row, d + row + 1, LANES):
            rest = read(pair, (row, column), LANES)
            for earlier in range(row):
                rest = fma(read(pair, (earlier, column), LANES), -item(pair, (earlier, row)), rest)
            write(pair, (row, column), rest)
        pivot = item(pair, (row, row))
        if not (pivot > _MIN_PIVOT * variance and pivot > MIN_VARIANCE):
            return False
        for column in range(row, d + row + 1, LANES):
            write(pair, (row, column), read(pair, (row, column), LANES) / sqrt(pivot))
    return True
