"""The linear map Ω of a learned metric |Ω(x − p)|², whose relevance is ΩᵀΩ.

Products are taken by a kernel and not by BLAS, whose rounding depends on its threads and on a row's neighbours.
"""

import math

import numpy as np

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.threads import Block, Threads, split
from julei._compile.jit import kernel
from julei._simd.euclidean import dot_products
from julei._simd.host import COLUMNS
from julei._simd.memory import store
from julei._simd.tiles import new_tile, pack
from julei.kmeans._rows import RowMatrix

Factor = Floats  # a matrix; or a vector, for its diagonal; or empty, for the identity
NO_FACTOR: Factor = np.empty(0)

_BLOCK_VALUES = 2**15


def project(rows: Floats, factor: Factor) -> Floats:
    if factor.ndim == 2:
        return _products(rows, factor)
    return rows * factor if factor.size else rows


def projected_rows(rows: RowMatrix, origin: Floats, factor: Factor, threads: Threads) -> Floats:
    """Subtract a central origin from the rows and project them, so that a large offset loses no precision."""
    result = np.empty(rows.shape)

    def fill(block: Block) -> None:
        result[block.start : block.stop] = project(rows.take(np.arange(*block)) - origin, factor)

    threads.map(fill, split(rows.shape[0], 64 + _BLOCK_VALUES // rows.shape[1]))
    return frozen(result)


def pull_back(gradient: Floats, factor: Factor) -> Floats:
    """Return the cost's gradient for some rows, given its gradient for their projections."""
    return project(gradient, factor.T)


def factor_gradient(gradient: Floats, rows: Floats, factor: Factor) -> Floats:
    """Return the cost's gradient for the factor, given its gradient for the projections of the rows."""
    if factor.ndim == 2:
        return _products(gradient.T, rows.T)
    return np.asarray(np.einsum("ij,ij->j", gradient, rows)) if factor.size else factor


def normalized(factor: Factor) -> Factor:
    """Scale the factor so that its relevance has a trace of 1. The order of distances doesn't change."""
    size = math.sqrt(np.square(factor).sum())
    return (factor if factor.ndim == 2 else np.abs(factor)) / size


def relevance_of(factor: Factor) -> Floats:
    """Return ΩᵀΩ, or its diagonal."""
    return _products(factor.T, factor.T) if factor.ndim == 2 else factor**2


def _products(A: Floats, B: Floats) -> Floats:
    """Return A Bᵀ."""
    out = np.empty((len(A), len(B)))
    _fill_products(frozen(A), frozen(B), new_tile(B.shape[1], np.float64), out)
    return out


@kernel
def _fill_products(A: Floats, B: Floats, tile: Array, out: Floats) -> None:
    for first in range(0, len(B), tile.shape[1]):
        pack(tile, B, None, first, None)
        for i in range(0, len(A), COLUMNS):
            products = dot_products(tile, A, i)
            for offset in range(COLUMNS):
                if i + offset < len(A):
                    store(out, (i + offset, first), products[offset])
