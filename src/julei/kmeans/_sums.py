"""Each cluster's running sum, kept in twice float64's precision.

Only rows that change cluster are added and subtracted. In plain float64 the rounding errors of that traffic
would pile up, and data far from zero would lose its digits; with the errors kept beside the sums (Knuth's
two-sum), a mean is the correctly rounded one whatever way its rows came.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, round_up
from julei._compile.jit import inline, kernel
from julei._simd.host import SUM_LANES
from julei._simd.memory import load_lanes, store
from julei._simd.padded import read, write
from julei._simd.vector import Lanes, absolute, bits, broadcast, cancelling_fma, max_lane, maximum

# Sums that have shrunk by this factor are counted afresh: what left them may have swamped what stayed.
_COLLAPSE = 2.0**-24


class Sums(NamedTuple):
    """Each cluster's sum, weight and count. Those of disjoint rows add up.

    `high + low` is a cluster's weighted sum of rows, padded to whole vectors, then its weight in the last
    column.
    """

    high: Floats
    low: Floats
    counts: Array  # of rows with positive weight

    @classmethod
    def zeros(cls, k: int, n_features: int) -> "Sums":
        shape = (k, round_up(n_features, SUM_LANES) + SUM_LANES)
        return cls(np.zeros(shape), np.zeros(shape), np.zeros(k, np.int64))

    @property
    def weights(self) -> Floats:
        return self.high[:, -1]

    def take(self, clusters: Array) -> "Sums":
        return Sums(*(array[clusters] for array in self))

    def plus(self, other: "Sums") -> "Sums":
        total = Sums(self.high.copy(), self.low + other.low, self.counts + other.counts)
        _add_exactly(total, other.high)
        return total


@inline
def two_sum(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    """Return a + b, rounded, and its exact rounding error."""
    rounded = a + b
    b_rounded = rounded - a
    return rounded, (a - (rounded - b_rounded)) + (b - b_rounded)


@kernel
def _add_exactly(sums: Sums, values: Floats) -> None:
    for j in range(len(values)):
        for column in range(0, values.shape[1], SUM_LANES):
            at = (j, column)
            high, error = two_sum(load_lanes(sums.high, at, SUM_LANES), load_lanes(values, at, SUM_LANES))
            store(sums.high, at, high)
            store(sums.low, at, load_lanes(sums.low, at, SUM_LANES) + error)


@inline
def add_value(sums: Sums, cluster: int, column: int, weight: float, value: float) -> None:
    product = weight * value
    sums.high[cluster, column], error = two_sum(sums.high[cluster, column], product)
    sums.low[cluster, column] += error + cancelling_fma(weight, value, -product)


@inline
def add_weight(sums: Sums, cluster: int, weight: float) -> None:
    """Count a row in, or out if the weight is negative."""
    add_value(sums, cluster, sums.high.shape[1] - 1, weight, 1.0)
    sums.counts[cluster] += 1 if weight > 0 else -1


@inline
def add_vector(sums: Sums, cluster: int, column: int, weight: float, values: Lanes) -> None:
    at, product = (cluster, column), values * weight
    high, error = two_sum(read(sums.high, at, SUM_LANES), product)
    write(sums.high, at, high)
    if abs(weight) != 1:
        error += cancelling_fma(values, weight, 0.0 - product)
    if bits(error != 0):  # Sums of float32 rows are mostly exact, and then half as much memory is read.
        write(sums.low, at, read(sums.low, at, SUM_LANES) + error)


@kernel
def fill_means(sums: Sums, means: Floats) -> None:
    """Divide each sum by its weight, correcting the quotient by its remainder. An empty cluster has no mean."""
    last = sums.high.shape[1] - 1
    for j in range(len(means)):
        weight, weight_error = two_sum(sums.high[j, last], sums.low[j, last])
        for column in range(0, means.shape[1], SUM_LANES):
            at = (j, column)
            high, low = two_sum(load_lanes(sums.high, at, SUM_LANES), load_lanes(sums.low, at, SUM_LANES))
            quotient = high / weight
            remainder = cancelling_fma(quotient, -weight, high) + (low - quotient * weight_error)
            store(means, at, quotient + remainder / weight)


@kernel
def has_collapsed(sums: Sums, peaks: Floats) -> bool:
    """Return whether a sum or weight has fallen far below its peak. `peaks` (k × 2) is brought up to date."""
    last = sums.high.shape[1] - 1
    collapsed = False
    for j in range(len(peaks)):
        sizes = broadcast(0.0, SUM_LANES)
        for column in range(0, last + 1 - SUM_LANES, SUM_LANES):
            sizes = maximum(sizes, absolute(load_lanes(sums.high, (j, column), SUM_LANES)))
        size, weight = max_lane(sizes), sums.high[j, last]
        peaks[j, 0], peaks[j, 1] = maximum(peaks[j, 0], size), maximum(peaks[j, 1], weight)
        collapsed |= (size < _COLLAPSE * peaks[j, 0]) | (weight < _COLLAPSE * peaks[j, 1])
    return collapsed


@kernel
def add_by_cluster(values: Floats, weights: Floats, labels: Array, totals: Floats) -> None:
    for row in range(len(values)):
        totals[np.uint32(labels[row])] += values[row] * weights[row]
