"""Checked rows with their weights, here or on Dask."""

from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.checks import Checked, check_rows, scaled_weights
from julei._backends.dask_input import is_dask
from julei._backends.dask_rows import DaskRows
from julei._backends.threads import Threads


class Weighted(NamedTuple):
    """Rows in this process. `DaskRows` has the same attributes, but for the weights."""

    checked: Checked
    weights: Floats
    exponent: int  # of the power of two that the weights were divided by

    @property
    def X(self) -> Any:
        return self.checked.X

    @property
    def n_present(self) -> int:
        return int(np.count_nonzero(self.weights))


def check_weighted(
    X: Any, sample_weight: Any, threads: Threads, estimator: Any, *, reset: bool, accept_sparse: bool = False
) -> Weighted | DaskRows:
    if is_dask(X):
        return DaskRows(X, sample_weight, estimator, reset=reset)
    checked = check_rows(X, threads, estimator=estimator, reset=reset, accept_sparse=accept_sparse)
    return Weighted(checked, *scaled_weights(sample_weight, checked.X.shape[0]))
