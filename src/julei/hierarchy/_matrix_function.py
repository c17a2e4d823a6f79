"""scikit-learn's form of a callable metric for a tree: a function of all the rows, which returns their matrix."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from julei._backends.arrays import Array
from julei._backends.budget import require_memory
from julei._backends.checks import check_rows
from julei._backends.threads import Threads
from julei.distances._data import MetricData, dense
from julei.distances._numbered import MatrixData
from julei.distances._open import open_data


@dataclass(frozen=True, kw_only=True)
class MatrixFunctionData(MatrixData):
    """A matrix of distances with the rows and the function that made it, by which new rows are measured."""

    points: Array
    function: Callable[[Array], Any]

    def meet(self, X: Any, threads: Threads, estimator: Any = None, name: str = "X") -> Self:
        new = dense(check_rows(X, threads, estimator=estimator, reset=False, accept_sparse=True)).X
        matrix = _matrix_of(np.concatenate([self.points, new]), self.function)
        return super().meet(matrix[self.width :, : self.width], threads)


def takes_all_rows(metric: Any, params: Mapping[str, Any]) -> bool:
    """Return whether a metric is a function that needs only one named argument, where one of two rows needs two."""
    try:
        signature = inspect.signature(metric)
        first = next(iter(signature.bind(None, **params).arguments))
    except (TypeError, ValueError):
        return False
    return (
        not isinstance(metric, type) and signature.parameters[first].kind != inspect.Parameter.VAR_POSITIONAL
    )


def open_by_function(
    X: Any, metric: Any, params: Mapping[str, Any], threads: Threads, estimator: Any
) -> MetricData:
    points = dense(check_rows(X, threads, estimator=estimator, accept_sparse=True)).X.copy()
    function = partial(metric, **params)
    data = open_data(_matrix_of(points.copy(), function), "precomputed", None, threads)
    return MatrixFunctionData(**vars(data), points=points, function=function)


def _matrix_of(points: Array, function: Callable[[Array], Any]) -> Array:
    n = len(points)
    require_memory(
        8 * n * n, f"A matrix of {n:,} × {n:,} distances", "Name the metric, which needs no matrix."
    )
    matrix = np.asarray(function(points))
    if matrix.shape != (n, n):
        raise ValueError(
            f"metric takes one argument, so it must return the {n} × {n} distances of all the rows; it gave the "
            f"shape {matrix.shape}. A function of two rows must require both."
        )
    return matrix
