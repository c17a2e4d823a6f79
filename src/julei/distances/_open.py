"""Check a user's `X`, `metric` and parameters, and join them as `MetricData`."""

import math
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from julei._backends.arrays import frozen
from julei._backends.checks import Checked, check_rows
from julei._backends.dask_input import refuse_dask
from julei._backends.threads import Threads
from julei.distances._catalog import FITTED_TO_ROWS, canonical_name, named_metric, refuse_unknown
from julei.distances._data import MetricData, dense, encoded
from julei.distances._gower import Gower
from julei.distances._matrix import check_entries, check_square, warn_if_distances
from julei.distances._metric import TableMetric
from julei.distances._numbered import FunctionData, MatrixData, SparseData, numbers, without_coordinates
from julei.distances.kernels import _lookup

_MAX_DENSIFIED = 2**22  # cells of a sparse matrix that may be made dense whatever its density
_SPARSE_METRICS = ("euclidean", "sqeuclidean", "manhattan", "cosine")


def open_data(
    X: Any,
    metric: Any,
    params: Mapping[str, Any] | None,
    threads: Threads,
    *,
    estimator: Any = None,
    directed: bool = False,
) -> MetricData:
    """Check rows and fit a metric to them.

    With an estimator, record the columns on it. If `directed`, a precomputed matrix needn't be symmetric.
    """
    refuse_dask(X, "X", estimator)
    params = params or {}
    if (table := table_metric(metric, params, X)) is not None:
        if estimator is not None:
            validate_data(estimator, X, skip_check_array=True)
        checked = encoded(table, X, "X")
        table._check_pairs(checked.X, checked.X)
        warn_if_distances(checked, threads)
        return table_data(table, checked)
    if not callable(metric) and canonical_name(metric) == "precomputed":
        refuse_unknown("precomputed", params, [])
        if sparse.issparse(X):  # scikit-learn's error would advise toarray()
            raise TypeError(
                "A sparse matrix of distances is not taken here, and toarray() would put each missing pair at "
                "distance 0. Pass the rows, or the dense distances of all pairs."
            )
        return _matrix_data(check_rows(X, threads, estimator=estimator), threads, directed)
    checked = numeric_rows(X, threads, estimator)
    warn_if_distances(checked, threads)
    if callable(metric):
        source, function = frozen(dense(checked).X.astype(np.float64, copy=False)), partial(metric, **params)
        rows = numbers(0, len(source))
        return FunctionData(without_coordinates("callable"), rows, source=source, function=function)
    return named_data(checked, canonical_name(metric), params)


def numeric_rows(X: Any, threads: Threads, estimator: Any = None, name: str = "X") -> Checked:
    """Check rows for a metric of numbers. A refusal suggests Gower's distance if that could read them."""
    try:
        return check_rows(X, threads, estimator=estimator, accept_sparse=True, name=name)
    except ValueError as refusal:
        if sparse.issparse(X) or not _suits_gower(X):
            raise
        sentence = str(refusal).removesuffix(".")
        raise ValueError(f"{sentence}. Or use metric='gower', which reads text and missing cells.") from None


def _suits_gower(X: Any) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            Gower().fit(X)
    except ValueError:
        return False
    return True


def table_metric(metric: Any, params: Mapping[str, Any], *tables: Any) -> TableMetric | None:
    """Return the fitted metric of mixed columns that `metric` stands for, if it stands for one."""
    if isinstance(metric, TableMetric):
        refuse_unknown(type(metric).__name__, params, [])
        return metric._fitted_to(*tables)
    if isinstance(metric, type) and issubclass(metric, TableMetric):
        raise ValueError(f"metric is the class {metric.__name__}; pass an instance, {metric.__name__}().")
    if not callable(metric) and canonical_name(metric) == "gower":
        refuse_unknown("gower", params, list(Gower().get_params()))
        return Gower(**params)._fitted_to(*tables)
    return None


def table_data(table: TableMetric, rows: Checked, name: str = "X") -> MetricData:
    metric = table._metric(rows.magnitude)
    metric.embedding.check(rows, name)
    return MetricData(metric, rows.X, table)


def named_data(rows: Checked, name: str, params: Mapping[str, Any]) -> MetricData:
    if stays_sparse(rows.X):
        return sparse_data(rows, name, params)
    rows = dense(rows)
    metric = named_metric(name, rows, params)
    metric.embedding.check(rows, "X")
    return MetricData(metric, rows.X)


def stays_sparse(X: Any) -> bool:
    return bool(sparse.issparse(X) and math.prod(X.shape) > max(_MAX_DENSIFIED, 2 * X.nnz))


def sparse_data(rows: Checked, name: str, params: Mapping[str, Any]) -> SparseData:
    if name not in FITTED_TO_ROWS and params.get("w") is None:
        one_column = rows._replace(X=np.empty((0, 1)))  # or there would be a weight for each of very many
        metric = named_metric(name, one_column, params)
        if metric.name in _SPARSE_METRICS:
            return SparseData.of(metric, rows)
    raise ValueError(
        f"Sparse rows of this size take only the unweighted metrics {', '.join(_SPARSE_METRICS)}. "
        "Use one of those, or make the rows dense with toarray()."
    )


def condensed_data(distances: Any, threads: Threads) -> MatrixData:
    """Return the rows behind a condensed matrix, as `scipy.spatial.distance.pdist` gives it."""
    refuse_dask(distances, "X")
    checked = check_rows(np.asarray(distances)[None], threads)
    n_pairs = checked.X.shape[1]
    n_rows = (1 + math.isqrt(1 + 8 * n_pairs)) // 2
    if n_rows * (n_rows - 1) // 2 != n_pairs:
        raise ValueError(
            f"A condensed matrix has n(n - 1)/2 entries, and no n gives {n_pairs}. "
            "Pass one column of values as X[:, None]."
        )
    check_entries(checked)
    return _over_matrix(checked, _lookup.CONDENSED, n_rows, is_symmetric=True)


def _matrix_data(matrix: Checked, threads: Threads, directed: bool) -> MatrixData:
    exactly = check_square(matrix, threads, directed=directed)
    kind = _lookup.SQUARE if exactly or directed else _lookup.UPPER
    return _over_matrix(matrix, kind, len(matrix.X), is_symmetric=exactly or not directed)


def _over_matrix(matrix: Checked, kind: int, n_rows: int, *, is_symmetric: bool) -> MatrixData:
    source = frozen(matrix.X.astype(np.float64, copy=False))
    metric, rows = without_coordinates("precomputed"), numbers(0, n_rows)
    return MatrixData(metric, rows, source=source, kind=kind, width=n_rows, is_symmetric=is_symmetric)
