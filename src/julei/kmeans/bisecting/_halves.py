"""Some dense rows, each assigned to the nearer of two centres. It does a `Partition`'s job with far less to set up.

A row can't change sides before the centres' steps add up to the gap between its two distances, so it waits until then.
"""

from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from julei._backends.arrays import Array, Floats, round_up
from julei._backends.threads import Threads, split
from julei._compile.jit import inline, kernel
from julei._simd.euclidean import add_square, squared_distance
from julei._simd.host import LANES, SUM_LANES
from julei._simd.lists import append_lanes
from julei._simd.memory import load, load_lanes, store
from julei._simd.tiles import prefetch_row
from julei._simd.vector import Lanes, absolute, broadcast, lane_of, sqrt, totals, widen
from julei.kmeans._dense import _add_row
from julei.kmeans._sums import Sums, has_collapsed

_BLOCK_VALUES, _MIN_BLOCK_ROWS = 2**18, 1024
_BATCH, _FETCHED_AHEAD = 256, 12
_STAYS = 2**31  # in a list of moves, each of which is 2 × member + new side
_NO_SIDE = 2  # the label of a row that is in neither sum
_SHRINK, _UNDERFLOW = 1 - 2.0**-20, 2.0**-120  # These cover rounding to float32.


class EmptyHalfError(Exception):
    """One centre has no row. A `Partition` knows how to go on."""


class _HalvesBlock(NamedTuple):
    rows: Array
    labels: Array
    due: (
        Array  # the centres' travel at which to measure each row again, padded with infinity to whole vectors
    )
    sums: Sums
    listed: Array  # room for a batch of rows that are due
    measures: Floats  # and for two numbers about each


class Halves:
    """The listed rows of X, which must have positive weights."""

    _centers: Floats | None
    _travel: float  # the sum of both centres' steps so far
    _blocks: list[_HalvesBlock]

    def __init__(self, X: Array, weights: Floats, rows: Array, threads: Threads) -> None:
        self._X, self._weights, self._rows, self._threads = X, weights, rows.astype(np.uint32), threads
        self.labels = np.empty(len(rows), np.uint8)
        self._forget()

    def assign(self, centers: Floats) -> Self:
        if self._centers is not None:
            self._travel += float(np.sqrt(np.square(centers - self._centers).sum(axis=1)).sum())
        self._centers, X, weights, travel = centers, self._X, self._weights, self._travel
        self._threads.map(lambda block: _reassign(X, weights, centers, travel, block), self._blocks)
        return self

    def sums(self) -> Sums:
        sums = reduce(Sums.plus, (block.sums for block in self._blocks))
        if not sums.counts.all():
            raise EmptyHalfError
        if has_collapsed(sums, self._peaks) and (centers := self._centers) is not None:
            self._forget()
            return self.assign(centers).sums()
        return sums

    def errors(self) -> Floats:
        X, weights, centers = self._X, self._weights, np.asarray(self._centers)
        return np.sum(self._threads.map(lambda block: _errors(X, weights, centers, block), self._blocks), 0)  # type: ignore[no-any-return]

    def _forget(self) -> None:
        self._centers = None
        self._travel, self._peaks, n_features = 0.0, np.zeros((2, 2)), self._X.shape[1]
        self.labels.fill(_NO_SIDE)
        self._blocks = []
        for start, stop in split(len(self._rows), max(_BLOCK_VALUES // n_features, _MIN_BLOCK_ROWS)):
            due = np.zeros(round_up(stop - start, LANES), np.float32)
            due[stop - start :] = np.inf
            scratch = Sums.zeros(2, n_features), np.empty(_BATCH, np.uint32), np.zeros((2, _BATCH))
            self._blocks.append(_HalvesBlock(self._rows[start:stop], self.labels[start:stop], due, *scratch))


@kernel
def _reassign(X: Array, weights: Floats, centers: Floats, travel: float, block: _HalvesBlock) -> None:
    """Give each row that is due its nearer centre, the first on a tie, and bring the sums up to date.

    Each step has a loop of its own over a batch, so that the processor can overlap many rows.
    """
    rows, labels, due, sums, listed, measures = block
    rounding, start = (X.shape[1] + 8) * 2.0**-50, 0
    while start < len(due):
        n_listed = n_moved = 0
        while start < len(due) and n_listed + LANES <= len(listed):
            n_listed = append_lanes(listed, n_listed, start, load(due, start) <= travel)
            start += LANES
        for position in range(n_listed):
            if position + _FETCHED_AHEAD < n_listed:
                prefetch_row(X, rows[listed[np.uint64(position + _FETCHED_AHEAD)]])
            both = _squared_distances(X, rows[listed[position]], centers)
            measures[0, position], measures[1, position] = lane_of(both, 0), lane_of(both, 1)
        for position in range(0, n_listed, SUM_LANES):
            first = sqrt(load_lanes(measures, (0, position), SUM_LANES))
            second = sqrt(load_lanes(measures, (1, position), SUM_LANES))
            store(measures, (0, position), first - second)
            store(
                measures, (1, position), absolute(first - second) - rounding * (first + second) - _UNDERFLOW
            )
        for position in range(n_listed):
            member, excess, gap = listed[position], measures[0, position], measures[1, position]
            due[member] = (travel + gap) * _SHRINK
            side = np.uint32((excess if gap > 0 else _exact_excess(X, rows[member], centers)) > 0)
            listed[position] = 2 * member + side if labels[member] != side else _STAYS
        for position in range(n_listed):
            move = listed[position]
            listed[np.uint64(n_moved)] = move
            n_moved += move != _STAYS
        for position in range(n_moved):
            member, side = listed[position] // 2, listed[position] % 2
            _add_row(X, rows[member], weights[rows[member]], sums, np.uint32(side))
            if labels[member] != _NO_SIDE:
                _add_row(X, rows[member], -weights[rows[member]], sums, np.uint32(1 - side))
            labels[member] = side


@inline
def _squared_distances(X: Array, row: int, centers: Floats) -> Lanes:
    first = second = broadcast(0.0, SUM_LANES)
    for feature in range(0, X.shape[1], SUM_LANES):
        x = widen(load_lanes(X, (row, feature), SUM_LANES))
        first = add_square(first, x - load_lanes(centers, (0, feature), SUM_LANES))
        second = add_square(second, x - load_lanes(centers, (1, feature), SUM_LANES))
    return totals(first, second)


@inline
def _exact_excess(X: Array, row: int, centers: Floats) -> float:
    """Return the first squared distance less the second, by the definition, which sums the features in their order."""
    first = second = 0.0
    for feature in range(X.shape[1]):
        a, b = X[row, feature] - centers[0, feature], X[row, feature] - centers[1, feature]
        first, second = first + a * a, second + b * b
    return first - second


@kernel
def _errors(X: Array, weights: Floats, centers: Floats, block: _HalvesBlock) -> tuple[float, float]:
    first = second = 0.0
    for member in range(len(block.rows)):
        if member + _FETCHED_AHEAD < len(block.rows):
            prefetch_row(X, block.rows[member + _FETCHED_AHEAD])
        row, side = block.rows[member], block.labels[member]
        error = weights[row] * squared_distance(X, row, centers, side)
        first, second = first + error * (1.0 - side), second + error * side
    return first, second
