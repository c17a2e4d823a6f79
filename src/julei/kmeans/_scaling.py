"""Scale rows for k-means, and bring its results back to the caller's units."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.checks import Checked
from julei._backends.threads import split
from julei._messages import InputError
from julei.distances._embeddings import Directions, Globe, with_values
from julei.kmeans._dense import DenseRows
from julei.kmeans._rows import RowMatrix
from julei.kmeans._sparse import SparseRows

# Data whose greatest value lies outside this range is scaled by a power of two, which changes no digit, so that
# squares neither overflow nor vanish in float32.
_MIN_EXPONENT, _MAX_EXPONENT = -12, 48
_MIN_VALUE = 2.0**-450  # after scaling: the square of its last digit is still a normal float64


class RowScaling(NamedTuple):
    """Rows scaled by 2 ** -exponent, or to unit length under the cosine metric, or as places on the unit sphere."""

    rows: RowMatrix
    on_sphere: bool
    exponent: int
    dtype: np.dtype[Any]  # of the caller's rows
    used: Array  # a mask of the caller's columns; the rest are zero throughout
    on_globe: bool = False  # The caller's rows are latitudes and longitudes.

    def enter(self, points: Floats) -> Floats:
        """Return points in the caller's units as scaled ones."""
        if self.on_globe:
            return Globe()(points)
        return np.ascontiguousarray(np.ldexp(points.compress(self.used, axis=1), -self.exponent))

    def leave(self, points: Floats) -> Floats:
        """Return scaled points in the caller's units."""
        if self.on_globe:
            return Globe().restore(points)
        result = np.zeros((len(points), len(self.used)))
        result[:, self.used] = np.ldexp(points, self.exponent)
        return result

    def distances(self, squared: Floats) -> Floats:
        """Return the metric's distances, from squared distances between scaled rows."""
        if self.on_globe:
            return np.asarray(2 * np.arcsin(np.minimum(np.sqrt(squared) / 2, 1)))
        return squared / 2 if self.on_sphere else np.ldexp(np.sqrt(squared), self.exponent)

    def inertia(self, error: float, weight_exponent: int) -> float:
        """Return the metric's objective, from a weighted sum of squared distances between scaled rows."""
        error = error / 2 if self.on_sphere and not self.on_globe else error
        with np.errstate(over="ignore"):
            return float(np.ldexp(error, 2 * self.exponent + weight_exponent))


def embed(checked: Checked, metric: str, centers: Floats | None) -> RowScaling:
    """Scale some rows, by a factor that also suits any centres that they will be compared with."""
    X, exponent = checked.X, 0
    if metric == "haversine":
        X = X.toarray() if sparse.issparse(X) and X.shape[1] == 2 else X
        Globe().check(Checked(X, checked.magnitude), "X")
        return RowScaling(DenseRows(frozen(Globe()(X))), True, 0, X.dtype, np.ones(2, bool), on_globe=True)
    if sparse.issparse(X):
        X = with_values(X, X.data.astype(np.float64, copy=False))
    if metric == "cosine":
        X = directions(checked, "X")
    else:
        _, size = math.frexp(max(checked.magnitude, 0 if centers is None else np.abs(centers).max()))
        if not _MIN_EXPONENT <= size <= _MAX_EXPONENT:
            exponent = size - _MAX_EXPONENT
            if exponent > 0:
                X = X.astype(np.float64, copy=False)  # in float32, the smallest values would lose digits
                _refuse_vanishing_values(X, math.ldexp(_MIN_VALUE, exponent))
            X = with_values(X, np.ldexp(X.data, -exponent)) if sparse.issparse(X) else np.ldexp(X, -exponent)
    used = _used_columns(X, centers) if sparse.issparse(X) else np.ones(X.shape[1], bool)
    rows = SparseRows(X[:, used]) if sparse.issparse(X) else DenseRows(frozen(X))
    return RowScaling(rows, metric == "cosine", exponent, checked.X.dtype, used)


def directions(rows: Checked, name: str) -> Any:
    """Return the rows at length 1, in float64."""
    X, embedding = rows.X, Directions()
    embedding.check(rows, name)
    if sparse.issparse(X):
        return embedding(X)
    unit = np.empty(X.shape)
    for start, stop in split(len(X), 1 + 2**16 // X.shape[1]):
        unit[start:stop] = embedding(X[start:stop])
    return unit


def _refuse_vanishing_values(X: Any, min_value: float) -> None:
    """Refuse rows that differ only in values which scaling down, for the sake of far greater ones, would lose."""
    values = X.data if sparse.issparse(X) else X
    vanishing = (values != 0) & (np.abs(values) < min_value)
    if not vanishing.any():
        return
    if sparse.issparse(X):
        row = X.indptr.searchsorted(vanishing.argmax(), side="right") - 1
    elif len(np.unique(np.where(vanishing, 0, X), axis=0)) < len(np.unique(X, axis=0)):
        row = vanishing.any(axis=1).argmax()
    else:
        return
    text = (
        "Row {row:d} of X holds a value over 1e149 times smaller than the greatest in X or the centres, so "
        "their squares have no common scale. Drop the extreme rows or columns, or take logarithms."
    )
    raise InputError(text, row=int(row))


def _used_columns(X: Any, centers: Floats | None) -> Array:
    """Return a mask of the columns where a sparse row or a centre isn't zero. Hashed text leaves most unused."""
    used = np.zeros(X.shape[1], bool)
    if centers is not None:
        used |= centers.reshape(-1, X.shape[1]).any(axis=0)
    used[X.indices] = used[0] = True
    return np.asarray(used)
