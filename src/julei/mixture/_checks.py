"""Checks of a mixture's parameters, given or fitted, and of the range of its rows."""

from typing import Any

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.budget import require_memory
from julei._backends.checks import check_enough_rows, check_non_negative, check_numbers
from julei._backends.dataset import Chunk, Dataset
from julei._backends.threads import Threads
from julei._messages import InputError
from julei.mixture._model import CovarianceType, diagonals

# Between these, the variances of a column and their inverses are within float64.
MIN_SIZE, MAX_SIZE = 1e-120, 1e140
# A fit holds so many arrays of the covariances' size at its peak, and one more for each thread.
_COVARIANCE_COPIES = 8
_GLANCE = 64  # rows that show most columns to be large enough


def check_range(data: Dataset) -> None:
    """Refuse values whose variances could overflow or vanish. Ordinary rows need no pass for this."""
    X = data.checked.X
    may_vanish = float(np.fmax.reduce(np.abs(X[:: 1 + len(X) // _GLANCE]), initial=0).min()) < MIN_SIZE
    if may_vanish or data.checked.magnitude > MAX_SIZE:
        sizes = data.reduce(_column_sizes, lambda first, second: np.maximum(first, second))
        if (is_small := (sizes > 0) & (sizes < MIN_SIZE)).any():
            fault = f"Column {is_small.argmax()} of X has only values below {MIN_SIZE:g}"
            raise ValueError(f"{fault}, whose variance may vanish. Rescale it.")


def _column_sizes(chunk: Chunk) -> Floats:
    """Return each column's greatest absolute value, or refuse the row of one that is too large."""
    X = chunk.X
    sizes: Floats = np.maximum(np.fmax.reduce(X, initial=0), -np.fmin.reduce(X, initial=0), dtype=np.float64)
    if sizes.max() > MAX_SIZE:
        row, column = divmod(int(np.nanargmax(np.abs(X))), X.shape[1])
        text = (
            "X holds {value} in row {row:d}, column {index:d}, and a variance of values above {limit} may "
            "overflow. Rescale the column, or drop the row."
        )
        raise InputError(text, value=X[row, column], row=row, index=column, limit=MAX_SIZE)
    return sizes


def check_size(data: Dataset, kind: CovarianceType, k: int, threads: Threads) -> None:
    check_enough_rows("n_components", k, data.n_present)
    d = data.checked.X.shape[1]
    size = k * d * (d if kind.has_matrices else 1) * (_COVARIANCE_COPIES + threads.count)
    purpose = f"Fitting {k:,} covariances of {d:,} columns"
    require_memory(8 * size, purpose, "Use covariance_type='diag', or fewer components or columns.")


def check_reg_covar(reg_covar: Any, kind: CovarianceType, d: int) -> Floats | None:
    """Return what is added to each column's variances, or None for "auto"."""
    if isinstance(reg_covar, str) and reg_covar == "auto":
        return None
    if np.iterable(reg_covar) and not isinstance(reg_covar, str):
        reg_covar = check_numbers("reg_covar", reg_covar, (d,))
        check_non_negative("Each entry of reg_covar", float(reg_covar.min(initial=0)))
        is_spherical = kind.is_pooled and not kind.has_matrices
        return np.full(d, (reg_covar / d).sum()) if is_spherical else reg_covar
    check_non_negative("reg_covar, unless 'auto' or an array,", reg_covar)
    return np.full(d, float(reg_covar))


def check_shares(name: str, value: Any, k: int) -> Floats:
    weights = check_numbers(name, value, (k,))
    if weights.min() < 0 or abs(weights.sum() - 1) > 1e-6:  # float32's rounding passes
        raise ValueError(f"{name} must be at least 0 and add up to 1; got {weights}.")
    return weights


def check_spreads(name: str, value: Any, kind: CovarianceType, k: int, d: int) -> Floats:
    """Return covariances, precisions or their factors in the inner form."""
    spreads = check_numbers(name, value, kind.public_shape(k, d)).reshape(kind.inner_shape(k, d))
    if diagonals(spreads).min() <= 0:
        raise ValueError(f"{name} must be positive{' definite' if kind.has_matrices else ''}.")
    return spreads


def check_start(
    weights: Any, means: Any, precisions: Any, kind: CovarianceType, k: int, d: int
) -> dict[str, Floats]:
    """Return the fields of a starting `Mixture` that the caller gave."""
    given = {}
    if weights is not None:
        given["weights"] = check_shares("weights_init", weights, k)
    if means is not None:
        given["means"] = check_numbers("means_init", means, (k, d))
        if np.abs(given["means"]).max() > MAX_SIZE:
            raise ValueError(f"means_init has values above {MAX_SIZE:g}. Rescale it, and X with it.")
    if precisions is not None:
        precisions = check_spreads("precisions_init", precisions, kind, k, d)
        given["covariances"], given["factors"] = invert("precisions_init", precisions)
    return given


def invert(name: str, precisions: Floats) -> tuple[Floats, Floats]:
    """Return the covariances and the factors, or refuse what is not symmetric and positive definite."""
    if precisions.ndim == 2:
        return 1 / precisions, np.sqrt(precisions)
    roots = np.sqrt(diagonals(precisions))
    if (np.abs(precisions - precisions.transpose(0, 2, 1)) > 1e-5 * roots[:, :, None] * roots[:, None]).any():
        raise ValueError(f"{name} must be symmetric.")
    try:
        # With the columns in reverse order, Cholesky's lower triangle is the upper one.
        factors = np.linalg.cholesky(precisions[:, ::-1, ::-1])[:, ::-1, ::-1]
    except np.linalg.LinAlgError:
        raise ValueError(f"{name} must be positive definite.") from None
    inverses = np.linalg.inv(factors)
    return inverses.transpose(0, 2, 1) @ inverses, np.ascontiguousarray(factors)
