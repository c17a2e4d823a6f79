"""Rows of numbers and categories, and the two steps of k-prototypes on them.

A row's distance from a prototype is the sum of the squared differences of their numbers, plus gamma for each category
in which they differ. A missing cell adds nothing. A prototype is a float64 row: its means, and then its modes' codes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, round_up
from julei._backends.threads import Block, Threads
from julei._compile.jit import inline, kernel
from julei._simd.host import SUM_LANES
from julei._simd.memory import load_lanes, store
from julei._simd.packed import WIDTH, tile_feature
from julei._simd.vector import Lanes, broadcast, cancelling_fma, select, widen
from julei.kmeans._sums import two_sum


class MixedCells(NamedTuple):
    numbers: Floats  # NaN is missing
    codes: Array  # int32; 0 is missing, and a column's categories count from 1


class MixedTiles(NamedTuple):
    """`MixedCells` in the layout of packed rows."""

    numbers: Floats
    codes: Array
    n_categories: Floats  # that each row has
    gamma: float


class MixedRows:
    """Weighted rows with missing cells. A row that has no cell at all weighs nothing."""

    precision: np.dtype[Any] = np.dtype(np.float64)

    def __init__(self, cells: MixedCells, gamma: float, weights: Floats, threads: Threads) -> None:
        self.cells, self.threads = cells, threads
        self.n_numbers = cells.numbers.shape[1]
        self.shape = len(weights), self.n_numbers + cells.codes.shape[1]
        self.row_size = float(self.shape[1])
        codes = _tiles(cells.codes)
        n_categories = (codes > 0).sum(axis=1, dtype=np.int32).reshape(-1)[: len(weights)].astype(float)
        self.is_empty = (n_categories == 0) & np.isnan(cells.numbers).all(axis=1)
        self.weights = np.where(self.is_empty, 0, weights)
        self._tiles = MixedTiles(_tiles(cells.numbers), codes, n_categories, gamma)
        # A tally has one slot for each column's missing cells, and then one for each of its categories.
        self._slots = np.append(0, np.cumsum(cells.codes.max(axis=0) + 1))
        # The whole table's prototype. It stands in wherever a row or a cluster has no value in a column.
        self._typical = np.append(np.full(self.n_numbers, np.nan), np.ones(cells.codes.shape[1]))
        one_cluster = np.zeros(len(weights), np.int32)
        self._typical = self.update(self._typical[None], one_cluster, np.ones(1, bool))[0]

    def as_prototypes(self, cells: MixedCells) -> Floats:
        """Return rows as prototypes, with the whole table's mean or mode for each missing cell."""
        rows = np.concatenate([cells.numbers, np.where(cells.codes, cells.codes, np.nan)], axis=1)
        return np.where(np.isnan(rows), self._typical, rows)

    def take(self, indices: Array) -> Floats:
        return self.as_prototypes(MixedCells(self.cells.numbers[indices], self.cells.codes[indices]))

    def distances_to(self, points: Floats, dtype: np.dtype[Any]) -> Callable[[int, int, Array, int], None]:
        """Return `fill(start, stop, out, base)`, which puts distances in `out[point, row - base]`."""
        cells = self._split(points)
        return lambda start, stop, out, base: _measure(self._tiles, Block(start, stop), cells, out, base)

    def distances(self, prototype: Floats) -> Floats:
        return self.assign(prototype[None])[1]

    def assign(self, prototypes: Floats) -> tuple[Array, Floats]:
        """Return each row's nearest prototype, the lowest on a tie, and its distance from it."""
        n_rows, cells = self.shape[0], self._split(prototypes)
        labels, distances = np.empty((2, n_rows))
        blocks = self.threads.blocks(n_rows, len(prototypes) * (1 + self.row_size / 8), WIDTH)
        self.threads.map(lambda block: _assign(self._tiles, block, cells, labels, distances), blocks)
        return labels.astype(np.int32), distances

    def update(self, prototypes: Floats, labels: Array, is_stale: Array) -> Floats:
        """Return the prototypes, with the stale ones made anew from their rows. Of equal modes the lowest wins."""
        order = labels.astype(np.min_scalar_type(len(prototypes))).argsort(kind="stable")
        starts = np.append(0, np.bincount(labels, minlength=len(prototypes)).cumsum())
        updated, stale = np.where(is_stale[:, None], self._typical, prototypes), np.flatnonzero(is_stale)

        def update_block(block: Block) -> None:
            tally = np.empty(self._slots[-1])
            for j in stale[block.start : block.stop]:
                rows, prototype = order[starts[j] : starts[j + 1]], updated[j]
                _fill_means(self.cells.numbers, self.weights, rows, prototype[: self.n_numbers])
                _fill_modes(
                    self.cells.codes, self.weights, rows, self._slots, tally, prototype[self.n_numbers :]
                )

        work = len(labels) / len(prototypes) * (4 + self.row_size) + self._slots[-1]
        self.threads.map(update_block, self.threads.blocks(len(stale), work))
        return updated

    def _split(self, prototypes: Floats) -> MixedCells:
        return MixedCells(
            prototypes[:, : self.n_numbers].copy(), prototypes[:, self.n_numbers :].astype(np.int32, "C")
        )


def _tiles(rows: Array) -> Array:
    n_tiles = round_up(len(rows), WIDTH) // WIDTH
    padded = np.zeros((n_tiles * WIDTH, rows.shape[1]), rows.dtype)
    padded[: len(rows)] = rows
    return np.ascontiguousarray(padded.reshape(n_tiles, WIDTH, rows.shape[1]).transpose(0, 2, 1))


@inline
def _distances(tiles: MixedTiles, row: int, prototypes: MixedCells, j: int) -> Lanes:
    """Return the distances from the tile that starts at a row to one prototype."""
    squares, matches = broadcast(0.0, WIDTH), broadcast(np.float32(0), WIDTH)
    for column in range(prototypes.numbers.shape[1]):
        gap = tile_feature(tiles.numbers, row // WIDTH, column) - prototypes.numbers[j, column]
        squares = select(gap == gap, squares + gap * gap, squares)
    for column in range(prototypes.codes.shape[1]):
        is_equal = tile_feature(tiles.codes, row // WIDTH, column) == prototypes.codes[j, column]
        matches = select(is_equal, matches + 1.0, matches)
    return squares + (load_lanes(tiles.n_categories, row, WIDTH) - widen(matches)) * tiles.gamma


@kernel
def _measure(tiles: MixedTiles, block: Block, prototypes: MixedCells, out: Floats, base: int) -> None:
    for row in range(block.start, block.stop, WIDTH):
        for j in range(len(prototypes.codes)):
            store(out, (j, row - base), _distances(tiles, row, prototypes, j))


@kernel
def _assign(
    tiles: MixedTiles, block: Block, prototypes: MixedCells, labels: Floats, distances: Floats
) -> None:
    for row in range(block.start, block.stop, WIDTH):
        nearest, closest = broadcast(0.0, WIDTH), broadcast(np.inf, WIDTH)
        for j in range(len(prototypes.codes)):
            found = _distances(tiles, row, prototypes, j)
            nearest = select(found < closest, float(j), nearest)
            closest = select(found < closest, found, closest)
        store(labels, row, nearest)
        store(distances, row, closest)


@kernel
def _fill_means(numbers: Floats, weights: Floats, rows: Array, means: Floats) -> None:
    """Average each column that the rows have values in. Rounding errors are kept, so equal values give that value."""
    for column in range(0, len(means), SUM_LANES):
        zero = high = low = weight = weight_low = broadcast(0.0, SUM_LANES)
        for row in rows:
            values = load_lanes(numbers, (row, column), SUM_LANES)
            shares = select(values == values, weights[row], zero)
            values = select(values == values, values, zero)
            high, error = two_sum(high, shares * values)
            low += error + cancelling_fma(shares, values, 0.0 - shares * values)
            weight, error = two_sum(weight, shares)
            weight_low += error
        quotient = high / weight
        remainder = cancelling_fma(quotient, 0.0 - weight, high) + (low - quotient * weight_low)
        found = quotient + remainder / weight
        store(means, column, select(weight > 0.0, found, load_lanes(means, column, SUM_LANES)))


@kernel
def _fill_modes(
    codes: Array, weights: Floats, rows: Array, slots: Array, tally: Floats, modes: Floats
) -> None:
    """Find the heaviest category of each column that the rows have values in."""
    for slot in range(len(tally)):
        tally[slot] = 0
    for row in rows:
        weight = weights[row]
        for column in range(len(modes)):
            tally[np.uint64(slots[column] + codes[np.uint64(row), column])] += weight
    for column in range(len(modes)):
        heaviest = 0.0
        for slot in range(slots[column] + 1, slots[column + 1]):
            if tally[slot] > heaviest:
                heaviest, modes[column] = tally[slot], slot - slots[column]
