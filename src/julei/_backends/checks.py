"""Checks of users' input. A kernel sees nothing that hasn't passed through here."""

import math
import sys
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.budget import require_memory
from julei._backends.dask_input import refuse_dask
from julei._backends.threads import Block, Threads, split
from julei._messages import InputError, fragment
from julei._messages.numerals import as_float

_MAX_ROWS = 2**31 - 1  # kernels number rows and sparse columns in 32 bits
_SCAN_SIZE = 2**17  # numbers that are still in the cache when their minimum follows their maximum


class Checked(NamedTuple):
    """Rows that are finite, but for any missing cells that were allowed, and the greatest absolute value among them."""

    X: Any  # float32 or float64: a frozen array, or a CSR array with sorted, distinct columns
    magnitude: float


def check_rows(
    X: Any,
    threads: Threads,
    *,
    estimator: Any = None,
    reset: bool = True,
    accept_sparse: bool = False,
    allow_missing: bool = False,
    name: str = "X",
) -> Checked:
    """Check a table of numbers. With an estimator, also record its columns (`reset`) or compare them."""
    refuse_dask(X, name, estimator)
    given = X
    X = unpack_sparse_columns(X, accept_sparse=accept_sparse)
    if sparse.issparse(X) and accept_sparse:
        X = _own_csr(X)
    rules = {"dtype": [np.float64, np.float32], "accept_sparse": accept_sparse, "ensure_all_finite": False}
    try:
        if np.ma.is_masked(X):
            X = X.astype(np.float64).filled(np.nan)
        if estimator is None:
            X = check_array(X, **rules)
        elif sparse.issparse(X):  # which has lost a frame's names
            X = check_array(X, estimator=estimator, input_name="X", **rules)
            validate_data(estimator, given, reset=reset, skip_check_array=True)
        else:
            X = validate_data(estimator, X, reset=reset, **rules)
    except (TypeError, ValueError):
        _refuse_other_than_numbers(X, name)
        raise
    except OverflowError:
        raise ValueError(f"{name} contains a number that is too large for float64. Rescale it.") from None
    if max(X.shape) > _MAX_ROWS:
        raise ValueError(f"{name} has shape {X.shape}; the limit is {_MAX_ROWS:,} rows or columns.")
    X = X if sparse.issparse(X) else frozen(X)
    values = X.data if sparse.issparse(X) else X.reshape(-1)

    def magnitude_of(block: Block) -> Any:
        return np.maximum(values[slice(*block)].max(), -values[slice(*block)].min())

    magnitude = float(np.max(threads.map(magnitude_of, split(len(values), _SCAN_SIZE)), initial=0))
    if allow_missing and math.isnan(magnitude):
        magnitude = float(max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)))
    if not math.isfinite(magnitude):
        columns = column_names(given) or getattr(estimator, "feature_names_in_", None)
        raise _not_finite(X, name, columns, allow_missing)
    return Checked(X, magnitude)


def unpack_sparse_columns(X: Any, *, accept_sparse: bool = False) -> Any:
    """Return a pandas frame that has sparse columns as a sparse matrix if it can be one, or else as a dense frame."""
    if not is_pandas_dataframe(X):
        return X
    pd = sys.modules["pandas"]
    is_sparse = [isinstance(dtype, pd.SparseDtype) for dtype in X.dtypes]
    if not any(is_sparse):
        return X
    columns = [column.array for _, column in X.items()]
    if accept_sparse and all(is_sparse) and all(_omits_zeros(column.dtype) for column in columns):
        values = np.concatenate([column.sp_values for column in columns])
        rows = np.concatenate([column.sp_index.indices for column in columns])
        starts = np.cumsum([0, *(column.npoints for column in columns)])
        return sparse.csc_array((values, rows, starts), shape=X.shape).tocsr()
    require_memory(8 * X.size, "Making these sparse columns dense", "Use fewer rows or columns at a time.")
    dense = (np.asarray(column) if flag else column for column, flag in zip(columns, is_sparse, strict=True))
    return pd.DataFrame(dict(enumerate(dense)), X.index).set_axis(X.columns, axis=1)


def _omits_zeros(dtype: Any) -> bool:
    omitted = dtype.fill_value
    return dtype.subtype.kind in "biuf" and isinstance(omitted, Real | np.bool_) and not omitted


def column_names(X: Any) -> list[str] | None:
    names = list(getattr(X, "column_names", getattr(X, "columns", ())))  # Arrow's `columns` are its data
    return names if names and all(isinstance(name, str) for name in names) else None


def _refuse_other_than_numbers(X: Any, name: str) -> None:
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    for column, kind in frame.schema.items() if isinstance(frame, nw.DataFrame) else ():
        if not kind.is_numeric() and kind != nw.Boolean:
            raise ValueError(
                f"Column {column!r} of {name} holds {type(kind).__name__} values, not numbers. "
                "Drop it, or encode it as numbers."
            ) from None


def _own_csr(X: Any) -> Any:
    """Copy a sparse matrix, since checking its indices and summing its duplicates both work in place."""
    X = X.copy()
    if hasattr(X, "check_format"):
        X.check_format(full_check=True)
    X = sparse.csr_array(X)
    X.sum_duplicates()
    return X


def _not_finite(X: Any, name: str, columns: Array | list[str] | None, allow_missing: bool) -> InputError:
    values = X.data if sparse.issparse(X) else X.reshape(-1)
    position = int(np.argmax(np.isinf(values) if allow_missing else ~np.isfinite(values)))
    if sparse.issparse(X):
        row, column = int(np.searchsorted(X.indptr, position, side="right")) - 1, int(X.indices[position])
    else:
        row, column = divmod(position, X.shape[1])
    found = "NaN" if np.isnan(values[position]) else fragment("infinity")
    title = str(column) if columns is None else repr(columns[column])
    text = "{name} contains {found} in row {row:d}, column {title}. Drop such rows, or fill in their values."
    return InputError(text, name=name, found=found, row=row, title=title)


def check_weights(sample_weight: Any, n_rows: int, *, may_be_zeros: bool = False) -> Floats:
    """Return one finite, non-negative float64 weight a row, in an array of our own. None means ones."""
    if sample_weight is None:
        return np.ones(n_rows)
    refuse_dask(sample_weight, "sample_weight")
    try:
        weights = np.array(sample_weight, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"sample_weight must hold one number for each row: {error}.") from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}; give one weight for each of {n_rows} rows."
        )
    valid = np.isfinite(weights) & (weights >= 0)
    if not valid.all():
        row = int(np.argmin(valid))
        text = "sample_weight is {weight} in row {row:d}; make it finite and not negative."
        raise InputError(text, weight=str(weights[row]), row=row)
    if not (may_be_zeros or weights.any()):
        raise ValueError("sample_weight is zero in every row; give at least one row a positive weight.")
    return weights


def scaled_weights(sample_weight: Any, n_rows: int) -> tuple[Floats, int]:
    """Return the weights over a power of two that brings the greatest near 1, and that power's exponent."""
    weights = check_weights(sample_weight, n_rows)
    if sample_weight is None:
        return weights, 0
    _, exponent = math.frexp(weights.max())
    return np.ldexp(weights, -exponent), exponent


def check_numbers(name: str, value: Any, shape: tuple[int, ...]) -> Floats:
    """Return a parameter's finite numbers, which must have a given shape, in an array of our own."""
    try:
        numbers = np.array(value, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}.") from None
    if numbers.shape != shape:
        raise ValueError(f"{name} has shape {numbers.shape}; for these parameters and X it must be {shape}.")
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} contains NaN or infinity; give finite numbers.")
    return numbers


def check_enough_rows(name: str, k: int, n_rows: int) -> None:
    """Refuse more clusters than there are rows. `name` is the parameter, such as n_clusters."""
    if k > n_rows:
        fault = f"{name}={k} is more than the rows of positive weight, n_samples={n_rows}"
        raise ValueError(f"{fault}. Ask for fewer {name.removeprefix('n_')}.")


def check_count(name: str, value: Any, minimum: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}; got {value!r}.")
    if as_float(value) == math.inf:  # counts are later multiplied by shares and rates
        raise ValueError(f"{name} is too large for float64; give a smaller number.")
    return int(value)


def check_verbose(verbose: Any) -> None:
    if not isinstance(verbose, bool | np.bool_):
        check_count("verbose", verbose, minimum=0)


def check_non_negative(name: str, value: Any) -> float:
    if not 0 <= as_float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number of at least 0; got {value!r}.")
    return float(value)


def check_choice(name: str, value: Any, choices: Collection[str | bool]) -> None:
    if not isinstance(value, str | bool | np.bool_) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
