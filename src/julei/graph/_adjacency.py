"""Symmetric matrices of weights: from each row's neighbours, or from the user."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array
from julei._backends.checks import check_rows
from julei._backends.threads import Threads
from julei._messages import InputError

_ROUNDING = 2.0**-20  # the relative difference that two weights of one edge may have


def rank_weights(neighbors: Array) -> Any:
    """Weigh each pair by one over the geometric mean of the ranks that each row has among the other's k neighbours.

    A row that is not among them counts as rank 2k. The weights are scaled by 2k. Ranks have no unit and follow the
    local density, and their product weakens the one-sided edges that lead from outliers and to hubs.
    """
    n_rows, k = neighbors.shape
    ranks = np.arange(1, k + 1, dtype=np.min_scalar_type((k + 1) ** 2 - 1))
    starts = np.arange(n_rows + 1, dtype=sparse.get_index_dtype(maxval=2 * n_rows * k)) * k
    directed = sparse.csr_array((np.tile(ranks, n_rows), neighbors.ravel(), starts), (n_rows, n_rows))
    matrix = directed + directed.T * (k + 1)  # both ranks as the digits of one small integer, with 0 for none
    counted = np.append(2.0 * k, ranks)
    matrix.data = (
        (2 * k / np.sqrt(np.outer(counted, counted).clip(1))).astype(np.float32).ravel()[matrix.data]
    )
    return matrix


def check_edges(X: Any, threads: Threads, estimator: Any, *, reset: bool) -> Any:
    """Return a user's weights as a float64 CSR matrix of our own, which stores only those above 0."""
    checked = check_rows(X, threads, estimator=estimator, reset=reset, accept_sparse=True)
    matrix = sparse.csr_array(checked.X, dtype=np.float64)
    if (lowest := matrix.data.min(initial=1)) < 0:
        row, column = _cell(matrix, int(matrix.data.argmin()))
        text = "Negative values in data: the weight in row {row:d}, column {column:d} is {weight}. Make it 0."
        raise InputError(text, row=row, column=column, weight=str(lowest))
    if lowest == 0:
        matrix.eliminate_zeros()
    return matrix


def undirected(matrix: Any) -> Any:
    """Refuse checked weights that are no undirected graph. Return them exactly symmetric, with the greatest near 1."""
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"With metric='adjacency', X must be a square matrix of weights; it has shape {matrix.shape}. "
            "For a list of edges, pass scipy.sparse.coo_array((weights, (sources, targets))) plus its transpose."
        )
    mirror = matrix.T.tocsr()
    if not all(np.array_equal(getattr(matrix, n), getattr(mirror, n)) for n in ("indptr", "indices", "data")):
        larger = matrix.maximum(mirror)
        excess = abs(matrix - mirror) - _ROUNDING * larger
        if excess.max() > 0:
            row, column = _cell(excess, int(np.argmax(excess.data > 0)))
            raise ValueError(
                f"With metric='adjacency', X must be symmetric, but X[{row}, {column}] is {matrix[row, column]} and "
                f"X[{column}, {row}] is {matrix[column, row]}. To ignore the edges' directions, pass X + X.T."
            )
        matrix = larger
    _, exponent = math.frexp(matrix.data.max(initial=0))
    return sparse.csr_array((np.ldexp(matrix.data, -exponent), matrix.indices, matrix.indptr), matrix.shape)


def fingerprints(matrix: Any) -> Array:
    """Return a 64-bit hash of each row of checked weights. Saved models hold these, so the formula can't change."""
    factors = np.random.RandomState(0).randint(2**63, size=matrix.shape[1], dtype=np.uint64) * 2 + 1
    bits = matrix.data.view(np.uint64)
    mixed = sparse.csr_array((bits ^ bits >> 37, matrix.indices, matrix.indptr), matrix.shape)
    return np.asarray(mixed @ factors).view(np.int64)


def _cell(matrix: Any, position: int) -> tuple[int, int]:
    return int(np.searchsorted(matrix.indptr, position, side="right")) - 1, int(matrix.indices[position])
