"""Merge equal rows into one row of greater weight, so that a weight of 3 and three copies give the same fit."""

import hashlib
from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei.distances._data import MetricData
from julei.distances._numbered import FunctionData, MatrixData, SparseData


class Distinct(NamedTuple):
    """The distinct rows of positive weight. Dense ones are sorted, so that the order of X doesn't matter."""

    firsts: Array  # the index in X of each distinct row's first copy
    weights: Floats
    numbers: Array  # for each row of X, the distinct row that it equals; -1 if it has no weight


def distinct_rows(data: MetricData, weights: Floats) -> Distinct:
    present = np.flatnonzero(weights)
    if isinstance(data, MatrixData):
        keys = _matrix_keys(data.source)[present]
    elif isinstance(data, SparseData):
        keys = _sparse_keys(data.source)[present]
    else:
        keys = _ranks(data.source if isinstance(data, FunctionData) else data.rows)[present]
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    numbers = np.full(len(weights), -1)
    numbers[present] = inverse
    return Distinct(present[firsts], np.asarray(np.bincount(inverse, weights[present]), np.float64), numbers)


def _ranks(rows: Array) -> Array:
    """Number the rows in lexicographic order, giving equal rows one number. Missing cells equal each other."""
    ranks = np.zeros(len(rows), np.int64)
    for column in rows.T:
        values, positions = np.unique(column, return_inverse=True)
        ranks = (
            np.unique(ranks * len(values) + positions, return_inverse=True)[1] if ranks.any() else positions
        )
        if ranks.max() == len(rows) - 1:
            break
    return ranks


def _matrix_keys(matrix: Any) -> Array:
    """Return each row's first copy. Without the triangle inequality, distance 0 doesn't make a copy."""
    keys = np.arange(len(matrix))
    seen: dict[bytes, int] = {}
    for i, row in enumerate(matrix):
        if np.count_nonzero(row <= max(row[i], 0)) > 1:  # some other row is at distance 0
            keys[i] = seen.setdefault(hashlib.sha256(row + 0.0).digest(), i)  # -0 + 0 is 0
    return keys


def _sparse_keys(X: Any) -> Array:
    seen: dict[bytes, int] = {}
    spans = map(slice, X.indptr[:-1], X.indptr[1:])
    return np.array([seen.setdefault(X.indices[p].tobytes() + X.data[p].tobytes(), len(seen)) for p in spans])
