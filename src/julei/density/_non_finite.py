"""Rows with NaN or infinity, which HDBSCAN sets aside under scikit-learn's labels, and infinite distances."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.checks import unpack_sparse_columns
from julei._backends.dask_input import is_dask
from julei._messages import InputError
from julei.distances._data import MetricData
from julei.distances._numbered import MatrixData

INFINITE, MISSING = -2, -3
_FAR = 2.0**53  # times the longest distance gives a density that is lost in the rounding of any other


class FiniteRows(NamedTuple):
    X: Any  # the finite rows
    data: MetricData | None  # None if there is none
    marks: Array | None = None  # int32 for each given row: 0, INFINITE or MISSING; None if all are finite

    def among_all(self, values: Any, infinite: float = INFINITE, missing: float = MISSING) -> Array:
        """Return a value for each given row, from those of the finite ones."""
        if self.marks is None:
            return np.asarray(values)
        result = np.where(self.marks == MISSING, missing, infinite).astype(values.dtype)
        result[self.marks == 0] = values
        return result

    def whole_linkage(self, Z: Floats) -> Floats:
        """Return the finite rows' linkage, renumbered, with the others joining it one by one at infinity."""
        if self.marks is None:
            return Z
        n_rows, others = len(self.marks), np.flatnonzero(self.marks)
        nodes = np.append(np.flatnonzero(self.marks == 0), n_rows + np.arange(len(Z)))
        steps = np.arange(len(Z), n_rows - 1)
        last = np.column_stack([others, n_rows + steps - 1, np.full(len(steps), np.inf), steps + 2])
        return np.concatenate([np.column_stack([nodes[Z[:, :2].astype(np.intp)], Z[:, 2:]]), last])


def open_finite(
    X: Any, open_rows: Callable[[Any, Any], MetricData], estimator: Any, *, reset: bool
) -> FiniteRows:
    """Open rows of numbers by `open_rows(X, estimator)`. Only if it refuses them are they searched for NaN."""
    try:
        return FiniteRows(X, open_rows(X, estimator))
    except ValueError:
        if (rows := _as_numbers(X)) is None or not (marks := _marks(rows)).any():
            raise
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    rows = rows[finite := np.flatnonzero(marks == 0)]
    try:
        return FiniteRows(rows, open_rows(rows, None) if len(finite) else None, marks)
    except InputError as error:
        error.message = error.message.renumbered(finite.item)
        raise


def open_distances(X: Any, open_rows: Callable[[Any, Any], MetricData], estimator: Any) -> FiniteRows:
    """Open a dense matrix of distances. Infinity, for two rows with no link, becomes a distance beyond all others.

    A diagonal on which each row is nearer to itself than to any other counts as 0.
    """
    try:
        return FiniteRows(X, open_rows(X, estimator))
    except ValueError:
        D = _as_numbers(X)
        if not (isinstance(D, np.ndarray) and (np.isposinf(D).any() or _has_least_on_diagonal(D))):
            raise
    validate_data(estimator, X, skip_check_array=True)
    if _has_least_on_diagonal(D):
        np.fill_diagonal(D := D.copy(), 0)
    is_unlinked = np.isposinf(D)
    is_square = D.shape[0] == D.shape[1]
    if is_square and (is_wrong := is_unlinked & (~is_unlinked.T | np.eye(len(D), dtype=bool))).any():
        row, column = np.argwhere(is_wrong)[0]
        raise ValueError(
            f"The precomputed matrix has infinity in row {row}, column {column}, but it must be symmetric, with 0 on "
            "its diagonal."
        )
    # The checks allow for rounding at the scale of the largest entry, so they see 0 in place of infinity.
    data = open_rows(np.where(is_unlinked, 0, D), None)
    assert isinstance(data, MatrixData)
    D = frozen(np.where(is_unlinked, np.float64(D[~is_unlinked].max() or 1) * _FAR, D))
    return FiniteRows(D, replace(data, source=D))


def _has_least_on_diagonal(D: Array) -> bool:
    if not (1 < D.shape[0] == D.shape[1] and D.diagonal().min() >= 0 and D.diagonal().any()):
        return False
    return bool(np.count_nonzero(D.diagonal()[:, None] < D) == D.size - len(D))


def _as_numbers(X: Any) -> Any:
    if is_dask(X):
        return None
    try:
        X = X.astype(np.float64).filled(np.nan) if np.ma.is_masked(X) else X
        X = unpack_sparse_columns(X, accept_sparse=True)
        if sparse.issparse(X) and hasattr(X, "check_format"):
            X.copy().check_format(full_check=True)
        return check_array(X, "csr", dtype=[np.float64, np.float32], ensure_all_finite=False)
    except (TypeError, ValueError, OverflowError):
        return None


def _marks(rows: Any) -> Array:
    marks = np.zeros(rows.shape[0], np.int32)
    for mark, test in ((INFINITE, np.isinf), (MISSING, np.isnan)):
        if sparse.issparse(rows):
            marks[rows.indptr.searchsorted(np.flatnonzero(test(rows.data)), "right") - 1] = mark
        else:
            marks[test(rows).any(axis=1)] = mark
    return marks
