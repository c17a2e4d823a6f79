"""An embedding turns users' rows into the float64 coordinates that a distance kernel measures.

A row's coordinates depend on that row alone, bit for bit, so nothing here calls BLAS.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, Floats
from julei._backends.checks import Checked
from julei._messages import InputError, fragment

MAX_EXPONENT = 960  # of a distance, so that a sum of distances is finite
_MIN_VALUE = 2.0**-459  # after scaling: the square of its last digit is still a normal float64
_MAX_LONGITUDE = 4 * math.pi  # beyond two turns it is surely in degrees


@dataclass(frozen=True)
class Embedding:
    """The rows as they are."""

    def check(self, rows: Checked, name: str) -> None:
        """Refuse rows that have no coordinates."""
        refuse_above(rows, MAX_EXPONENT, name)

    def __call__(self, rows: Array) -> Floats:
        return rows.astype(np.float64, copy=False)


def refuse_above(rows: Checked, exponent: int, name: str) -> None:
    if math.frexp(rows.magnitude)[1] > exponent:
        raise ValueError(
            f"{name} holds a value of size {rows.magnitude:.3g}, and distances overflow above "
            f"{2.0**exponent:.0e}. Scale the data down."
        )


@dataclass(frozen=True)
class Scaled(Embedding):
    """The rows over a power of two, which changes no digit, so that squares neither overflow nor vanish."""

    exponent: int

    def check(self, rows: Checked, name: str) -> None:
        refuse_above(rows, min(MAX_EXPONENT, 480 + self.exponent), name)
        if self.exponent > 0:
            sizes = np.abs(rows.X.data if sparse.issparse(rows.X) else rows.X)
            smallest = float(sizes.min(where=sizes > 0, initial=np.inf))
            if smallest < math.ldexp(_MIN_VALUE, self.exponent):
                raise ValueError(
                    f"{name} holds a value of size {smallest:.3g}, too far below the greatest for their squares to "
                    "have a common scale. Drop the extreme rows, take logarithms, or use metric='manhattan'."
                )

    def __call__(self, rows: Array) -> Floats:
        rows = rows.astype(np.float64, copy=False)
        return np.ldexp(rows, -self.exponent) if self.exponent else rows


@dataclass(frozen=True)
class Chosen(Embedding):
    """Some of the columns; if `as_presence`, 1 for every value but 0."""

    columns: Array
    as_presence: bool = False

    def __call__(self, rows: Array) -> Floats:
        chosen = rows.take(self.columns, axis=1)
        return (chosen != 0 if self.as_presence else chosen).astype(np.float64, copy=False)


@dataclass(frozen=True)
class Proportions(Embedding):
    """Each row over its sum."""

    def check(self, rows: Checked, name: str) -> None:
        super().check(rows, name)
        usable = (rows.X.min(axis=1) >= 0) & rows.X.any(axis=1)
        if not usable.all():
            text = (
                "Row {row:d} of {name} has a negative value or only zeros, so it is no distribution for "
                "metric='jensenshannon'. Drop such rows, or use another metric."
            )
            raise InputError(text, row=int(usable.argmin()), name=name)

    def __call__(self, rows: Array) -> Floats:
        rows = rows.astype(np.float64, copy=False)
        return np.asarray(rows / rows.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Whitened(Embedding):
    """A linear map of the rows about an origin amid them."""

    origin: Floats
    axes: Floats  # one a row

    def check(self, rows: Checked, name: str) -> None:
        super().check(rows, name)
        radius = np.maximum(rows.X.max(axis=0) - self.origin, self.origin - rows.X.min(axis=0))
        if (np.frexp(radius)[1] + np.frexp(np.abs(self.axes).max(axis=0))[1] > 460).any():
            raise ValueError(f"The Mahalanobis distances of {name} overflow. Check the units of V or VI.")

    def __call__(self, rows: Array) -> Floats:
        return np.asarray(np.einsum("ij,kj->ik", rows - self.origin, self.axes))


@dataclass(frozen=True)
class OnSphere(Embedding):
    """An embedding whose rows have length 1, so that a mean is normalised too."""

    def restore(self, directions: Floats) -> Floats:
        """Return points of the sphere as users write them."""
        return directions


@dataclass(frozen=True)
class Directions(OnSphere):
    """The rows at length 1; if `centered`, less their own means.

    If it `takes_zeros`, dense rows get a further coordinate, which is 1 for a row of zeros and otherwise 0. So such
    rows are at a right angle to all others. Sparse rows of zeros stay as they are.
    """

    centered: bool = False
    takes_zeros: bool = False

    def check(self, rows: Checked, name: str) -> None:
        X = rows.X
        if self.takes_zeros:
            return
        if self.centered:
            fault, usable = fragment("is constant, so it has no correlation"), X.max(axis=1) > X.min(axis=1)
        else:
            fault = fragment("is all zeros, so it has no direction for metric='cosine'")
            usable = np.diff((X != 0).indptr) > 0 if sparse.issparse(X) else X.any(axis=1)
        if not usable.all():
            text = "Row {row:d} of {name} {fault}. Drop such rows, or use metric='euclidean'."
            raise InputError(text, row=int(usable.argmin()), name=name, fault=fault)

    def __call__(self, rows: Any) -> Any:
        if sparse.issparse(rows):
            return _sparse_directions(rows)
        rows = self.tame(rows) if self.centered else rows
        (n_rows, n_features), peaks = rows.shape, np.abs(rows).max(axis=1, keepdims=True)
        directions = np.empty((n_rows, n_features + self.takes_zeros))
        directions[:, :n_features], directions[:, n_features:] = rows, peaks == 0
        directions /= peaks + (peaks == 0)  # now proportional rows are equal
        directions /= np.sqrt(np.einsum("ij,ij->i", directions, directions))[:, None]
        return directions

    def tame(self, rows: Any) -> Any:
        """Return the rows near length 1 by powers of two, and centred if need be."""
        if sparse.issparse(rows):
            exponents = np.frexp(_by_row(np.maximum, np.abs(rows.data), rows))[1]
            return with_values(rows, np.ldexp(rows.data, -exponents, dtype=np.float64))
        tamed = np.ldexp(rows, -np.frexp(np.abs(rows).max(axis=1, keepdims=True))[1], dtype=np.float64)
        if self.takes_zeros:
            return np.column_stack([tamed, ~tamed.any(axis=1)])
        if self.centered:
            for _ in range(2):  # the second pass takes off the rounding of a large mean
                tamed -= tamed.mean(axis=1, keepdims=True)
        return tamed


def _sparse_directions(X: Any) -> Any:
    values = X.data.astype(np.float64)
    np.divide(values, _by_row(np.maximum, np.abs(values), X), out=values, where=values != 0)
    np.divide(values, np.sqrt(_by_row(np.add, values * values, X)), out=values, where=values != 0)
    return with_values(X, values)


def _by_row(operation: np.ufunc, values: Array, X: Any) -> Array:
    """Reduce the values of each row of a CSR matrix, and repeat the result for each value."""
    counts = np.diff(X.indptr)
    return np.repeat(operation.reduceat(values, X.indptr[:-1][counts > 0]), counts[counts > 0])


def with_values(X: Any, values: Array) -> Any:
    return sparse.csr_array((values, X.indices, X.indptr), shape=X.shape)


@dataclass(frozen=True)
class Globe(OnSphere):
    """Latitude and longitude, in radians, as points of the unit sphere."""

    def check(self, rows: Checked, name: str) -> None:
        if rows.X.shape[1] != 2:
            text = "metric='haversine' needs two columns, latitude and longitude; {name} has {count}."
            raise InputError(text, name=name, count=rows.X.shape[1])
        beyond = np.abs(rows.X) > np.array([math.pi / 2, _MAX_LONGITUDE], np.float32)  # which rounds both up
        if beyond.any():
            row, column = divmod(int(beyond.argmax()), 2)
            angle, fault = [
                (fragment("latitude"), fragment("past a pole")),
                (fragment("longitude"), fragment("over two turns")),
            ][column]
            text = (
                "Row {row:d} of {name} has the {angle} {value:g}, which is {fault}. "
                "metric='haversine' takes latitude and then longitude, in radians: see numpy.radians."
            )
            value = float(rows.X[row, column])
            raise InputError(text, row=row, name=name, angle=angle, value=value, fault=fault)

    def __call__(self, rows: Array) -> Floats:
        latitude, longitude = np.array(rows.T, np.float64, order="C")
        radius = np.cos(latitude)
        return np.stack([radius * np.cos(longitude), radius * np.sin(longitude), np.sin(latitude)], axis=1)

    def restore(self, directions: Floats) -> Floats:
        x, y, z = directions.T
        return np.stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)], axis=1)
