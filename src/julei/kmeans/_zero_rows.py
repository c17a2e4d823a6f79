"""Rows of zeros under the cosine metric, as from empty documents.

Such a row is at distance 1 from every centre. So it moves none, and takes the lowest as on any tie.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, frozen
from julei._backends.dataset import Dataset, MemoryDataset


class ZeroRows(NamedTuple):
    rows: Array
    inertia: float  # their total weight, in the caller's units

    def filled(self, results: Any, value: int) -> Any:
        """Put a value in these rows' places, and return the array."""
        if len(self.rows):
            results[self.rows] = value
        return results


NO_ZERO_ROWS = ZeroRows(np.empty(0, np.intp), 0.0)


def set_aside(data: Dataset, metric: str) -> ZeroRows:
    """Give a dataset's rows of zeros some direction and no weight, and return them. X itself is not modified."""
    if metric != "cosine" or not isinstance(data, MemoryDataset):
        return NO_ZERO_ROWS
    X = data.checked.X
    rows = np.flatnonzero((np.diff((X != 0).indptr) if sparse.issparse(X) else X.any(axis=1)) == 0)
    if not len(rows):
        return NO_ZERO_ROWS
    found = ZeroRows(rows, float(np.ldexp(data.weights[rows].sum(), data.exponent)))
    X = X + sparse.csr_array((np.ones(len(rows), X.dtype), (rows, np.zeros_like(rows))), X.shape)
    data.checked = data.checked._replace(X=X if sparse.issparse(X) else frozen(X))
    data.weights[rows] = 0
    data.n_present = int(np.count_nonzero(data.weights))
    return found
