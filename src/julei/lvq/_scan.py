"""Find the nearest prototype of one row at a time, while the prototypes move between rows.

Each prototype has a lane in float32 tiles, so a row is compared with many at once. These estimates are only a
prefilter: if more than one candidate is left, float64 distances decide. An estimate of NaN rules a prototype out.

One pass over the tiles serves a batch of COLUMNS rows. Moving a prototype updates its estimates for the batch.
"""

import math
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty, middle, round_up
from julei._compile.jit import inline
from julei._simd.euclidean import squared_distances
from julei._simd.host import COLUMNS, LANES
from julei._simd.memory import load, load_lanes, store
from julei._simd.vector import bits, broadcast, fma, lane_of, lowest_bit, min_lane, minimum

# Rounding a row x and a prototype to float32 moves their distance D by at most 2⁻²³|x| + 2⁻²⁴D, with x about the
# origin. So a prototype as near as the best estimate's is estimated within 2⁻²²|x| of it, but for relative
# errors; and (D + 2⁻²²|x|)² is at most (1 + 2⁻¹³)D² + 2⁻³⁰|x|².
_RELATIVE_SLACK, _ROW_SLACK, _UNDERFLOW = 2.0**-12, 2.0**-29, 2.0**-100


class Codebook(NamedTuple):
    """Labelled prototypes and their float32 tiles. The rows compared with them must be well within float32's range."""

    prototypes: Floats
    classes: Array  # int32
    tiles: Array  # [tile, feature, lane] about the origin; NaN past the last prototype
    origin: Floats
    max_ratio: float  # the most that relative errors can inflate the ratio of two estimates

    @classmethod
    def of(cls, prototypes: Floats, classes: Array) -> "Codebook":
        k, n_features = prototypes.shape
        origin = middle(prototypes)
        padded = np.full((round_up(k, LANES), n_features), np.nan)
        padded[:k] = prototypes - origin
        tiles = aligned_empty((len(padded) // LANES, n_features, LANES), np.float32)
        with np.errstate(over="ignore"):
            tiles[:] = padded.reshape(-1, LANES, n_features).transpose(0, 2, 1)
        max_ratio = (1 + _RELATIVE_SLACK) * math.exp((n_features + 8) * 2.0**-22)
        return cls(np.array(prototypes, order="C"), classes.astype(np.int32), tiles, origin, max_ratio)

    @property
    def row_work(self) -> float:
        """Roughly the cycles that one row takes."""
        return float(100 + self.tiles.size / 16 + 8 * len(self.origin))

    def new_batch(self) -> "Batch":
        """Return the work arrays for a batch of rows. Each thread needs its own."""
        rows = np.empty((COLUMNS, len(self.origin)), np.float32)
        estimates = aligned_empty((COLUMNS + 1, len(self.tiles) * LANES), np.float32)
        return Batch(rows, rows.T.copy(), np.empty(COLUMNS), estimates[:COLUMNS], estimates[COLUMNS])


class Batch(NamedTuple):
    """The work arrays for COLUMNS rows. Row i of X has the slot i % COLUMNS."""

    rows: Array  # float32, about the origin
    columns: Array  # the same, transposed
    slacks: Floats
    estimates: Array  # [slot, prototype] of the squared distance
    spare: Array  # as long as one row's estimates


@inline
def estimate(book: Codebook, X: Floats, first: int, batch: Batch) -> None:
    """Fill the batch with the rows from `first` on. Slots past the last row repeat it."""
    for slot in range(COLUMNS):
        row, square = np.uint64(first + slot if first + slot < len(X) else len(X) - 1), 0.0
        for feature in range(X.shape[1]):
            value = X[row, feature] - book.origin[feature]
            batch.rows[slot, feature] = batch.columns[feature, slot] = value
            square += value * value
        batch.slacks[slot] = square * _ROW_SLACK + _UNDERFLOW
    for tile in range(len(book.tiles)):
        sums = squared_distances(book.tiles[tile], batch.rows, 0)
        for slot in range(COLUMNS):
            store(batch.estimates, (slot, tile * LANES), sums[slot])


@inline
def nearest(book: Codebook, X: Floats, row: int, estimates: Array, slack: float) -> int:
    """Return the nearest prototype of those not ruled out, the lowest on a tie; or -1 if there is none."""
    lows = broadcast(np.float32(np.inf), LANES)
    for first in range(0, len(estimates), LANES):
        lows = minimum(load(estimates, first), lows)
    limit = (min_lane(lows) + slack) * book.max_ratio
    found, n_candidates = -1, 0
    for first in range(0, len(estimates), LANES):
        candidates = bits(load(estimates, first) <= limit)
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
    """Return the squared distance as the definition rounds it: in float64, with the features in order."""
    total = 0.0
    for feature in range(X.shape[1]):
        difference = X[row, feature] - prototypes[np.uint64(j), feature]
        total += difference * difference
    return total


@inline
def move(book: Codebook, j: int, X: Floats, row: int, rate: float, batch: Batch) -> None:
    """p ← p + rate × (x − p), in the tiles and the batch's estimates too."""
    at, tile, lane = np.uint64(j), np.uint64(j // LANES), np.uint64(j % LANES)
    sums = broadcast(np.float32(0), COLUMNS)
    for feature in range(X.shape[1]):
        value = book.prototypes[at, feature] + rate * (X[row, feature] - book.prototypes[at, feature])
        book.prototypes[at, feature] = value
        book.tiles[tile, feature, lane] = rounded = np.float32(value - book.origin[feature])
        difference = load_lanes(batch.columns, (feature, 0), COLUMNS) - rounded
        sums = fma(difference, difference, sums)
    for slot in range(COLUMNS):
        batch.estimates[slot, at] = lane_of(sums, slot)
