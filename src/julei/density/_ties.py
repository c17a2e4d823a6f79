"""Which cluster gets a border row that is equally near to several, whatever the order of the rows."""

import numpy as np

from julei._backends.arrays import Array
from julei.distances._data import MetricData
from julei.distances._numbered import FunctionData, SparseData


def row_keys(data: MetricData) -> Array:
    """Return sort keys for each row, which depend on its values and not on its index."""
    if not isinstance(data, SparseData):
        return data.source if isinstance(data, FunctionData) else data.rows
    X = data.source
    rows = zip(np.split(X.indices, X.indptr[1:-1]), np.split(X.data, X.indptr[1:-1]), strict=True)
    entries = [(columns.tolist(), values.tolist()) for columns, values in rows]
    return np.argsort(sorted(range(len(entries)), key=entries.__getitem__))[:, None]


def rank_clusters(keys: Array, rows: Array, labels: Array) -> Array:
    """Rank clusters by their lowest core rows: by the first key, then by the second, and so on. NaN is last."""
    return np.argsort(np.lexsort(min_rows(keys, rows, labels).T[::-1]))


def min_rows(keys: Array, rows: Array, labels: Array) -> Array:
    """Return the keys of each cluster's lowest row, in lexicographic order."""
    n_clusters = labels.max(initial=-1) + 1
    lowest = np.full((keys.shape[1], n_clusters), np.inf)
    for column, minima in enumerate(lowest):
        values = np.fmin(keys[rows, column], np.inf, dtype=np.float64)
        np.minimum.at(minima, labels, values)
        is_lowest = values == minima[labels]
        rows, labels = rows[is_lowest], labels[is_lowest]
    return lowest.T
