"""The map from a table's encoded rows to the coordinates in which the automatic choice clusters them."""

from dataclasses import dataclass

import numpy as np

from julei._backends.arrays import Array, Floats


@dataclass(frozen=True, eq=False)
class Projection:
    """Rows are held within bounds, and then mapped linearly. Saved models hold these fields for good."""

    low: Floats  # for each encoded column, as are the next three
    high: Floats
    exponents: Floats  # where it is not 0, x becomes exp(exponent × x), which undoes a logarithm
    origin: Floats
    axes: Floats  # a row for each encoded column, and a column for each coordinate

    def bounded(self, matrix: Array) -> Floats:
        """Return the rows as they are before the linear map."""
        X = np.clip(matrix, self.low, self.high, dtype=np.float64)
        logged = np.flatnonzero(self.exponents)
        X[:, logged] = np.exp(X[:, logged] * self.exponents[logged])
        return np.asarray(X)

    def centered(self, matrix: Array) -> Floats:
        X = self.bounded(matrix)
        X -= self.origin
        return X

    def apply(self, matrix: Array) -> Floats:
        return np.asarray(self.centered(matrix) @ self.axes)
