"""The Euclidean space that k-means works in, and the way back to the caller's units."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from julei._engine.arrays import Array, Floats, frozen
from julei._engine.checks import Checked
from julei._engine.threads import split
from julei.kmeans._dense import DenseRows
from julei.kmeans._rows import Rows
from julei.kmeans._sparse import SparseRows

# Data whose greatest value lies outside this range is scaled by a power of two, which changes no digit, so that
# squares neither overflow nor vanish in float32.
_LEAST_EXPONENT, _MOST_EXPONENT = -12, 48


class Space(NamedTuple):
    """Rows scaled by 2 ** -exponent, or to unit length under the cosine metric."""

    rows: Rows
    on_sphere: bool
    exponent: int
    dtype: np.dtype[Any]  # of the caller's rows

    def enter(self, points: Floats) -> Floats:
        return np.ldexp(points, -self.exponent, order="C")

    def leave(self, points: Floats) -> Floats:
        return np.ldexp(points, self.exponent)

    def distances(self, squared: Floats) -> Floats:
        """Return the metric's distances, from squared distances in this space."""
        return squared / 2 if self.on_sphere else np.ldexp(np.sqrt(squared), self.exponent)

    def inertia(self, error: float, weight_exponent: int) -> float:
        """Return the metric's objective, from a weighted sum of squared distances in this space."""
        with np.errstate(over="ignore"):
            return float(
                np.ldexp(error / 2 if self.on_sphere else error, 2 * self.exponent + weight_exponent)
            )


def embed(checked: Checked, metric: str, centers: Floats | None) -> Space:
    """Return the space for some rows, and for any centres that they will meet."""
    X, exponent = checked.X, 0
    if sparse.issparse(X):
        X = _with_values(X, X.data.astype(np.float64, copy=False))
    if metric == "cosine":
        X = unit_rows(X, "X")
    else:
        _, size = math.frexp(max(checked.magnitude, 0 if centers is None else np.abs(centers).max()))
        if not _LEAST_EXPONENT <= size <= _MOST_EXPONENT:
            exponent = size - _MOST_EXPONENT
            X = _with_values(X, np.ldexp(X.data, -exponent)) if sparse.issparse(X) else np.ldexp(X, -exponent)
    rows = SparseRows(X) if sparse.issparse(X) else DenseRows(frozen(X))
    return Space(rows, metric == "cosine", exponent, checked.X.dtype)


def unit_rows(X: Any, name: str) -> Any:
    """Return the rows at length 1, in float64. Each is first scaled so that its squares are safe to sum."""
    if sparse.issparse(X):
        sizes = np.diff(X.indptr)
        exponents = _exponents(abs(X).max(axis=1).toarray().ravel(), name, 0)
        scaled = _with_values(X, np.ldexp(X.data, -np.repeat(exponents, sizes)))
        return _with_values(X, scaled.data / np.repeat(np.sqrt(scaled.power(2).sum(axis=1)), sizes))
    unit = np.empty(X.shape)
    for start, stop in split(len(X), 1 + 2**16 // X.shape[1]):
        part = X[start:stop].astype(np.float64)
        np.ldexp(part, -_exponents(np.abs(part).max(axis=1), name, start)[:, None], out=part)
        np.divide(part, np.sqrt(np.einsum("ij,ij->i", part, part))[:, None], out=unit[start:stop])
    return unit


def _exponents(magnitudes: Floats, name: str, first_row: int) -> Array:
    if not magnitudes.all():
        raise ValueError(
            f"Row {first_row + magnitudes.argmin()} of {name} is all zeros, so it has no direction for "
            "metric='cosine'. Drop such rows, or use metric='euclidean'."
        )
    return np.asarray(np.frexp(magnitudes)[1])


def _with_values(X: Any, values: Floats) -> Any:
    return sparse.csr_array((values, X.indices, X.indptr), shape=X.shape)
