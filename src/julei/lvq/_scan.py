"""The nearest prototype of one row, where the prototypes may have moved since the last row.

Each prototype has a lane of a float32 sketch, so a row meets many at once. The sketch only filters: if it leaves
more than one candidate, the float64 definition chooses among them. An estimate of NaN rules a prototype out.
"""

import math
from typing import NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats, aligned_empty, round_up
from julei._engine.jit import inline
from julei._engine.memory import load_lanes, store
from julei._engine.vector import bits, broadcast, fma, least, lowest_bit, minimum

WIDTH = 32  # prototypes in a tile: several independent sums, which still fit in AVX2's registers

# Rounding a row x and a prototype to float32 moves their distance D by at most 2⁻²³|x| + 2⁻²⁴D, with x about the
# origin. So a prototype as near as the best estimate's is estimated within 2⁻²²|x| of it, but for relative
# errors; and (D + 2⁻²²|x|)² is at most (1 + 2⁻¹³)D² + 2⁻³⁰|x|².
_RELATIVE_SLACK, _ROW_SLACK, _UNDERFLOW = 2.0**-12, 2.0**-29, 2.0**-100


def middle(points: Floats) -> Floats:
    """Return an origin amid some points, which a few far ones don't move."""
    return np.array(np.partition(points, len(points) // 2, axis=0)[len(points) // 2])


class Codebook(NamedTuple):
    """Labelled prototypes with their sketch. The rows that meet them must be far from overflowing float32."""

    prototypes: Floats
    classes: Array  # int32
    sketch: Array  # [tile, feature, lane] about the origin; NaN past the last prototype
    origin: Floats
    stretch: float  # the most that relative errors make of the ratio between two estimates

    @classmethod
    def of(cls, prototypes: Floats, classes: Array) -> "Codebook":
        k, n_features = prototypes.shape
        origin = middle(prototypes)
        padded = np.full((round_up(k, WIDTH), n_features), np.nan)
        padded[:k] = prototypes - origin
        sketch = aligned_empty((len(padded) // WIDTH, n_features, WIDTH), np.float32)
        with np.errstate(over="ignore"):
            sketch[:] = padded.reshape(-1, WIDTH, n_features).transpose(0, 2, 1)
        stretch = (1 + _RELATIVE_SLACK) * math.exp((n_features + 8) * 2.0**-22)
        return cls(np.array(prototypes, order="C"), classes.astype(np.int32), sketch, origin, stretch)

    @property
    def row_work(self) -> float:
        """Roughly the cycles that one row takes."""
        return float(100 + self.sketch.size / 16 + 8 * len(self.origin))

    def new_scratch(self) -> "Scratch":
        """Return room for the work on one row. Each thread needs its own."""
        estimates, spare = aligned_empty((2, len(self.sketch) * WIDTH), np.float32)
        return Scratch(np.empty(len(self.origin), np.float32), estimates, spare)


class Scratch(NamedTuple):
    row: Array
    estimates: Array
    spare: Array


@inline
def estimate(book: Codebook, X: Floats, row: int, scratch: Scratch) -> float:
    """Estimate the squared distance to each prototype, and return the slack that `nearest` needs."""
    norm = 0.0
    for feature in range(X.shape[1]):
        value = X[row, feature] - book.origin[feature]
        scratch.row[feature] = value
        norm += value * value
    for tile in range(len(book.sketch)):
        sums = broadcast(np.float32(0), WIDTH)
        for feature in range(X.shape[1]):
            difference = scratch.row[feature] - load_lanes(book.sketch, (tile, feature, 0), WIDTH)
            sums = fma(difference, difference, sums)
        store(scratch.estimates, tile * WIDTH, sums)
    return norm * _ROW_SLACK + _UNDERFLOW


@inline
def nearest(book: Codebook, X: Floats, row: int, estimates: Array, slack: float) -> int:
    """Return the nearest prototype of those not ruled out, the lowest on a tie; or -1 if there is none."""
    lows = broadcast(np.float32(np.inf), WIDTH)
    for first in range(0, len(estimates), WIDTH):
        lows = minimum(load_lanes(estimates, first, WIDTH), lows)
    limit = (least(lows) + slack) * book.stretch
    found, n_candidates = -1, 0
    for first in range(0, len(estimates), WIDTH):
        candidates = bits(load_lanes(estimates, first, WIDTH) <= limit)
        found = first + lowest_bit(candidates) if candidates else found
        n_candidates += (candidates != 0) + (candidates & (candidates - 1) != 0)
    if n_candidates > 1:
        best = np.inf
        for j in range(len(book.prototypes)):
            if estimates[j] <= limit:
                distance = defined_distance(X, row, book.prototypes, j)
                if distance < best:
                    found, best = j, distance
    return found


@inline
def defined_distance(X: Floats, row: int, prototypes: Floats, j: int) -> float:
    """The squared distance as the definition rounds it: in float64, with the features in order."""
    total = 0.0
    for feature in range(X.shape[1]):
        difference = X[row, feature] - prototypes[np.uint64(j), feature]
        total += difference * difference
    return total


@inline
def move(book: Codebook, j: int, X: Floats, row: int, rate: float) -> None:
    """p ← p + rate × (x − p), in the sketch too."""
    at, tile, lane = np.uint64(j), np.uint64(j // WIDTH), np.uint64(j % WIDTH)
    for feature in range(X.shape[1]):
        value = book.prototypes[at, feature] + rate * (X[row, feature] - book.prototypes[at, feature])
        book.prototypes[at, feature] = value
        book.sketch[tile, feature, lane] = value - book.origin[feature]
