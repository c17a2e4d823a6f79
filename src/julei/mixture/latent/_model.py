"""The kinds of column, the parameters of latent classes, and the sums that an iteration of EM finds."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei.mixture._model import CovarianceType


class ColumnKinds(NamedTuple):
    """Which of a table's columns hold what. The levels of all its categories are numbered in one sequence."""

    numbers: Array  # the positions of the columns of numbers
    categories: Array  # and of the others
    bounds: Array  # where each category's levels start in the sequence, and then where it ends
    is_ordered: Array  # for each category

    @property
    def n_levels(self) -> int:
        return int(self.bounds[-1])

    def by_column(self, values: Array) -> list[Array]:
        """Cut an array with a row for each level into one for each category."""
        return [values[start:stop] for start, stop in pairwise(self.bounds.tolist())]

    def column_totals(self, values: Floats) -> Floats:
        """Return, for each level, the sum of the rows of all its category's levels."""
        sizes = np.diff(self.bounds)
        return np.add.reduceat(values, self.bounds[:-1][sizes > 0]).repeat(sizes[sizes > 0], axis=0)


class Classes(NamedTuple):
    """A latent class model. A number with no variance, or a level with no probability, counts as a missing cell."""

    weights: Floats
    means: Floats
    covariances: Floats  # as a `Mixture` holds them: (k, d), (1, d, d) or (k, d, d)
    probabilities: Floats  # [level, class]

    def n_parameters(self, kinds: ColumnKinds, covariance: CovarianceType) -> int:
        """Return the number of free parameters. An ordered category has its levels' shares and k − 1 shifts."""
        k = len(self.weights)
        sizes = np.array([levels.any(axis=1).sum() for levels in kinds.by_column(self.probabilities)])
        counts = np.where(kinds.is_ordered, sizes - 1 + k - 1, (sizes - 1) * k)
        return covariance.n_parameters(k, int(self.has_variance.sum())) + int(counts[sizes > 1].sum())

    @property
    def has_variance(self) -> Array:
        first = self.covariances[0]
        return np.asarray((first if first.ndim == 1 else first.diagonal()) > 0)


class ClassSums(NamedTuple):
    """Sums of the rows' masses, which are weight × responsibility. Those of disjoint rows add up."""

    likelihood: float
    masses: Floats  # [class]
    counts: Floats  # [level, class]
    present: Floats  # [class, number]: the mass of the rows that the next two are summed over
    steps: Floats  # [class, number]: the numbers less the class's mean
    products: Floats  # their squares, or [class, number, number]

    def plus(self, other: "ClassSums") -> "ClassSums":
        return ClassSums._make(own + more for own, more in zip(self, other, strict=True))  # type: ignore[operator]
