"""The weighted moments that one iteration of EM sums.

They are summed about an origin near each component's mean, so that little cancels when they become covariances.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Floats, round_up
from julei._simd.gram import gram_shape
from julei._simd.host import LANES
from julei.mixture._model import ComponentStatistics

_MIN_MASS = 2.0**-900  # below it, a component's sums have lost their digits to underflow


class MomentOrigins(NamedTuple):
    """Where each component's sums are taken from, and which rows they leave out."""

    origins: Floats  # padded to whole vectors
    cutoffs: Floats  # the greatest odds that are left out

    @classmethod
    def of(cls, origins: Floats, cutoffs: Floats) -> "MomentOrigins":
        padded = np.zeros((len(origins), round_up(origins.shape[1], LANES)))
        padded[:, : origins.shape[1]] = origins
        return cls(padded, cutoffs)


class Moments(NamedTuple):
    """Padded sums of the rows' powers, by weight × responsibility. Those of disjoint rows add up."""

    masses: Floats
    sums: Floats
    products: Floats  # a lower triangle for each component, or a single row of squares

    @classmethod
    def zeros(cls, k: int, n_features: int, has_matrices: bool) -> "Moments":
        width = round_up(n_features, LANES)
        shape = gram_shape(n_features) if has_matrices else (1, width)
        return cls(np.zeros(k), np.zeros((k, width)), np.zeros((k, *shape)))

    def clear(self) -> None:
        for array in self:
            array.fill(0)

    def add(self, other: "Moments") -> None:
        for own, more in zip(self, other, strict=True):
            own += more

    def trimmed(self, n_features: int) -> "Moments":
        """Return the sums without the padding, which depends on the processor."""
        height = max(n_features, 2)  # a single row would stand for squares
        return Moments(self.masses, self.sums[:, :n_features], self.products[:, :height, :n_features])

    def clusters(self, origins: Floats) -> ComponentStatistics:
        """Return the means and covariances. An empty component stays at its origin, with no spread."""
        d, is_held = origins.shape[1], self.masses > _MIN_MASS
        masses = np.where(is_held, self.masses, np.inf)[:, None]
        steps = self.sums[:, :d] / masses
        if self.products.shape[1] == 1:
            covariances = self.products[:, 0, :d] / masses - steps * steps
        else:
            lower = self.products[:, :d, :d]
            covariances = np.where(np.tri(d, dtype=bool), lower, lower.transpose(0, 2, 1))
            covariances /= masses[:, None]
            covariances -= steps[:, :, None] * steps[:, None]
        return ComponentStatistics(is_held * self.masses / self.masses.sum(), origins + steps, covariances)
