"""The matrices of affinities that spectral clustering cuts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_kernels

from julei._backends.arrays import Array, Floats
from julei._backends.budget import require_memory
from julei._backends.threads import Threads, split
from julei._messages import Message, warn
from julei.distances import pairwise

_BLOCK_SIZE = 2**20  # entries of a dense matrix
_EXPONENTS = {"rbf": "sqeuclidean", "laplacian": "manhattan"}  # each kernel is exp(-gamma * that distance)


def require_dense(n_rows: int) -> None:
    """Refuse a dense affinity that can't be held with its weights, their normalised copy and its factor."""
    advice = "Use affinity='nearest_neighbors', which takes linear memory."
    require_memory(5 * 8 * n_rows**2, f"A dense affinity of {n_rows:,} rows", advice)


def kernel_affinities(rows: Any, kernel: Any, params: Mapping[str, Any], threads: Threads) -> Floats:
    if not (isinstance(kernel, str) and kernel in _EXPONENTS):
        rows = rows.astype(np.float64)
        return np.asarray(pairwise_kernels(rows, metric=kernel, filter_params=True, **params))
    matrix = pairwise(rows, metric=_EXPONENTS[kernel], n_jobs=threads.count)

    def exponentiate(block: Floats) -> None:
        with np.errstate(over="ignore", under="ignore"):
            np.exp(-params["gamma"] * block, out=block)

    threads.map(exponentiate, _row_blocks(matrix))
    return matrix


def links(neighbors: Array, n_columns: int, *, by_rank: bool = False) -> Any:
    """Return a CSR matrix with a weight for each of each row's neighbours: 1, or else one over its rank."""
    n_rows, k = neighbors.shape
    weights = np.tile(1 / np.arange(1, k + 1) if by_rank else np.ones(k), n_rows)
    starts = np.arange(n_rows + 1) * k
    return sparse.csr_matrix((weights, neighbors.ravel(), starts), (n_rows, n_columns)).sorted_indices()


def nearest_columns(distances: Any, k: int) -> Array:
    """Return the columns of each row's k lowest distances, the first on a tie. Sparse rows have only those stored."""
    refuse_negative(distances, "A distance")
    if not sparse.issparse(distances):
        return np.vstack([block.argsort(kind="stable")[:, :k].copy() for block in _row_blocks(distances)])
    counts = np.diff(distances.indptr)
    if counts.min() < k:
        raise ValueError(
            f"Row {counts.argmin()} of X holds {counts.min()} distances, and n_neighbors is {k}. "
            "Store more neighbours, or lower n_neighbors."
        )
    order = np.lexsort((distances.data, np.arange(len(counts)).repeat(counts)))
    return np.asarray(distances.indices[order[distances.indptr[:-1, None] + np.arange(k)]])


def refuse_negative(matrix: Any, subject: str) -> None:
    if not (matrix.min() >= 0 and matrix.max() < np.inf):
        flat = matrix.argmax() if matrix.min() >= 0 else matrix.argmin()
        row, column = divmod(int(flat), matrix.shape[1])
        raise ValueError(
            f"{subject} must be finite and not negative, but that of rows {row} and {column} is "
            f"{matrix[row, column]:g}. Use affinity='rbf' or 'nearest_neighbors' on the rows themselves."
        )


def edge_weights(affinities: Any) -> Any:
    """Return the affinities as a graph: symmetric, at most 1, with no loops and no stored zeros."""
    refuse_negative(affinities, "An affinity")
    if sparse.issparse(affinities):
        weights = sparse.csr_array(affinities - sparse.diags_array(affinities.diagonal(), dtype=np.float64))
    else:
        weights = affinities.astype(np.float64)
        np.fill_diagonal(weights, 0)
    values = weights.data if sparse.issparse(weights) else weights
    values /= values.max(initial=0) or 1
    if abs(weights - weights.T).max() > 1e-6:
        warn(
            [
                Message(
                    "asymmetric", "The affinities are not symmetric, so each pair takes the mean of its two."
                )
            ]
        )
    weights = weights + weights.T
    values = weights.data if sparse.issparse(weights) else weights
    values[values < np.finfo(np.float64).tiny] = 0  # subnormal numbers have few digits, and are slow
    values /= 2
    if sparse.issparse(weights):
        weights.eliminate_zeros()
    return weights


def _row_blocks(matrix: Array) -> list[Array]:
    return [matrix[slice(*block)] for block in split(len(matrix), 1 + _BLOCK_SIZE // matrix.shape[1])]
