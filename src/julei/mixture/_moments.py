"""The sums that the M step needs.

They are taken about an origin near each component's mean, so that little cancels when they become covariances.
Most rows have no say in most components: each component lists the rows that do, and sums only those.
"""

from typing import NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats, aligned_empty, round_up
from julei._engine.gram import add_gram, gram_shape
from julei._engine.host import LANES
from julei._engine.jit import inline, kernel
from julei._engine.memory import load_lanes
from julei._engine.padded import item, read, write
from julei._engine.vector import bits, broadcast, fma, sqrt, total
from julei.kmeans._bounds import append_rows
from julei.mixture._densities import Posteriors
from julei.mixture._model import Clusters

_BATCH = 64  # rows whose products are summed in registers
_LEAST_MASS = 2.0**-900  # below it, a component's sums have lost their digits to underflow


class Frame(NamedTuple):
    """Where each component's sums are taken from, and which rows they leave out."""

    origins: Floats  # padded to whole vectors
    cutoffs: Floats  # the greatest odds that are left out

    @classmethod
    def of(cls, origins: Floats, cutoffs: Floats) -> "Frame":
        padded = np.zeros((len(origins), round_up(origins.shape[1], LANES)))
        padded[:, : origins.shape[1]] = origins
        return cls(padded, cutoffs)


class Moments(NamedTuple):
    """The small statistics of a round, padded. Those of disjoint rows add up."""

    masses: Floats
    sums: Floats
    products: Floats  # a lower triangle for each component, or a single row of squares

    @classmethod
    def zeros(cls, k: int, n_features: int, has_matrices: bool) -> "Moments":
        width = round_up(n_features, LANES)
        shape = gram_shape(n_features) if has_matrices else (1, width)
        return cls(np.zeros(k), np.zeros((k, width)), np.zeros((k, *shape)))

    def add(self, other: "Moments") -> None:
        for own, more in zip(self, other, strict=True):
            own += more

    def clusters(self, origins: Floats) -> Clusters:
        """Return the means and covariances. An empty component stays at its origin, with no spread."""
        d, is_held = origins.shape[1], self.masses > _LEAST_MASS
        masses = np.where(is_held, self.masses, np.inf)[:, None]
        steps = self.sums[:, :d] / masses
        if self.products.shape[1] == 1:
            covariances = self.products[:, 0, :d] / masses - steps * steps
        else:
            lower = self.products[:, :d, :d]
            covariances = np.where(np.tri(d, dtype=bool), lower, lower.transpose(0, 2, 1))
            covariances /= masses[:, None]
            covariances -= steps[:, :, None] * steps[:, None]
        return Clusters(is_held * self.masses / self.masses.sum(), origins + steps, covariances)


class Shortlist(NamedTuple):
    """Room for the rows that have a say in one component."""

    rows: Array
    weights: Floats  # row's weight × responsibility
    batch: Floats  # rows less the origin, times the roots of those weights

    @classmethod
    def empty(cls, n_rows: int, n_features: int) -> "Shortlist":
        length = round_up(n_rows, LANES) + LANES
        batch = aligned_empty((_BATCH, round_up(n_features, LANES) + 8), np.float64)
        return cls(np.empty(length, np.uint32), np.empty(length), batch)


@kernel
def accumulate(
    X: Floats, weights: Floats, posteriors: Posteriors, frame: Frame, moments: Moments, listed: Shortlist
) -> None:
    """Add a span of rows to the moments. The confidences are used up."""
    odds, scales = posteriors.odds, posteriors.confidences
    for row in range(0, len(X), LANES):
        write(scales, row, read(scales, row, LANES) * load_lanes(weights, row, LANES))
    for j in range(len(odds)):
        count, masses = 0, broadcast(0.0, LANES)
        for row in range(0, len(X), LANES):
            say = read(odds, (j, row), LANES) * read(scales, row, LANES)
            has_say = say > read(scales, row, LANES) * item(frame.cutoffs, j)
            count = append_rows(listed.rows, count, row, bits(has_say))
            masses += say
        moments.masses[j] += total(masses)
        for position in range(count):
            row = item(listed.rows, position)
            listed.weights[np.uint64(position)] = item(odds, (j, row)) * item(scales, row)
        if moments.products.shape[1] == 1:
            _add_squares(X, listed, count, frame.origins, moments, j)
        else:
            _add_products(X, listed, count, frame.origins, moments, j)


@inline
def _add_squares(X: Floats, listed: Shortlist, count: int, origins: Floats, moments: Moments, j: int) -> None:
    for feature in range(0, X.shape[1], LANES):
        origin = read(origins, (j, feature), LANES)
        sums = squares = broadcast(0.0, LANES)
        for position in range(count):
            step = load_lanes(X, (item(listed.rows, position), feature), LANES) - origin
            weighted = step * item(listed.weights, position)
            sums += weighted
            squares = fma(weighted, step, squares)
        write(moments.sums, (j, feature), read(moments.sums, (j, feature), LANES) + sums)
        write(moments.products, (j, 0, feature), read(moments.products, (j, 0, feature), LANES) + squares)


@inline
def _add_products(
    X: Floats, listed: Shortlist, count: int, origins: Floats, moments: Moments, j: int
) -> None:
    roots = listed.weights
    for position in range(0, count, LANES):
        write(roots, position, sqrt(read(roots, position, LANES)))
    for first in range(0, count, _BATCH):
        size = _BATCH if first + _BATCH < count else count - first
        for feature in range(0, X.shape[1], LANES):
            origin, sums = read(origins, (j, feature), LANES), broadcast(0.0, LANES)
            for place in range(size):
                root = item(roots, first + place)
                step = (load_lanes(X, (item(listed.rows, first + place), feature), LANES) - origin) * root
                write(listed.batch, (place, feature), step)
                sums = fma(step, root, sums)
            write(moments.sums, (j, feature), read(moments.sums, (j, feature), LANES) + sums)
        add_gram(listed.batch, size, moments.products, j)
