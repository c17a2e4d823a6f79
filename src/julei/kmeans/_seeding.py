"""Choose starting centres by greedy k-means++."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.random import RandomState

from julei._backends.arrays import Array, Floats
from julei._backends.fitting import first_lowest
from julei._backends.threads import Block, Threads
from julei._compile.jit import kernel
from julei._messages.progress import Advance
from julei._simd.host import SUM_LANES
from julei._simd.memory import load_lanes
from julei._simd.vector import broadcast, fma, minimum, total, widen

_SPAN = 512  # rows that share a subtotal of the potential, so that a draw needn't pass over all rows
_CACHED_ROWS = 32 * _SPAN  # whose distances are still in the cache when they are tallied
_TALLY_LANES = 2 * SUM_LANES
_MAX_POOL = 64
_MIN_POOLED_VALUES = 2**20  # fewer stay in the cache


class SeedRows(Protocol):
    """What seeding asks of the rows. `RowMatrix` explains each."""

    shape: tuple[int, int]
    precision: np.dtype[Any]
    row_size: float

    def take(self, indices: Array) -> Floats: ...
    def distances_to(
        self, points: Floats, dtype: np.dtype[Any]
    ) -> Callable[[int, int, Array, int], None]: ...


class CandidatePool:
    """Candidates that are drawn for several steps at once, so that wide rows are read fewer times.

    A candidate stays only while its distance from the chosen rows is above a random share of what it was when it was
    drawn. That is rejection sampling, so those that are left are as if drawn just now.
    """

    def __init__(self, rows: Array, closest: Array, n_at_once: int, random: RandomState) -> None:
        later = rows[n_at_once:]
        self.rows, self._waiting, self._thresholds = rows, np.arange(len(rows)), np.zeros(len(rows))
        self._thresholds[n_at_once:] = random.random_sample(len(later)) * closest[later]

    @property
    def is_new(self) -> bool:
        return len(self._waiting) == len(self.rows)

    def take(self, count: int) -> Array:
        """Return the next candidates' indices in `rows`."""
        taken, self._waiting = self._waiting[:count], self._waiting[count:]
        return taken

    def thin(self, closest: Array) -> int:
        """Drop the candidates that a chosen row has come too near, and return how many are left."""
        self._waiting = self._waiting[closest[self.rows[self._waiting]] > self._thresholds[self._waiting]]
        return len(self._waiting)


def greedy_kmeans_plus_plus(
    rows: SeedRows,
    weights: Floats,
    k: int,
    random: RandomState,
    threads: Threads,
    advance: Advance,
    pools: bool = False,
) -> Floats:
    """Return the k rows that `seed_indices` chooses."""
    return rows.take(seed_indices(rows, weights, k, random, threads, advance, pools))


def seed_indices(
    rows: SeedRows,
    weights: Floats,
    k: int,
    random: RandomState,
    threads: Threads,
    advance: Advance,
    pools: bool = False,
    n_candidates: int | None = None,
) -> Array:
    """Choose k rows by the greedy k-means++ of Arthur and Vassilvitskii (2007).

    Each step draws a few candidates in proportion to weight × squared distance from the nearest row chosen so
    far, and keeps the one that leaves the lesser potential, which is the sum of those products.
    """
    n_rows, n_trials = len(weights), n_candidates or 2 + int(math.log(k))
    distances = np.empty((_pool_size(rows, k, n_trials, pools), n_rows), rows.precision)
    closest = np.full(n_rows, np.inf, rows.precision)
    potentials = np.empty((n_trials, -(-n_rows // _SPAN)))

    def try_out(trials: Array, new_pool: Array | None) -> int:
        fill = None if new_pool is None else rows.distances_to(rows.take(new_pool), rows.precision)

        def try_block(block: Block) -> None:
            for start in range(block.start, block.stop, _CACHED_ROWS):
                stop = min(start + _CACHED_ROWS, block.stop)
                if fill:
                    fill(start, stop, distances, 0)
                _tally(Block(start, stop), closest, weights, distances, trials, potentials)

        work = 8 + (0 if new_pool is None else rows.row_size * (1 + len(new_pool) // 16))
        threads.map(try_block, threads.blocks(n_rows, work, _SPAN))
        return first_lowest(potentials[: len(trials)].sum(axis=1))

    cumulative = np.cumsum(weights)
    first = cumulative.searchsorted(random.random_sample(1) * cumulative[-1], side="right")
    pool, chosen = CandidatePool(first, closest, n_trials, random), np.empty(k, np.intp)
    for step in range(k):
        new_rows = pool.rows if pool.is_new else None
        trials = pool.take(n_trials)
        winner = try_out(trials, new_rows)
        chosen[step] = pool.rows[trials[winner]]
        threads.map(partial(_lower, closest, distances[trials[winner]]), threads.blocks(n_rows, 10, _SPAN))
        if pool.thin(closest) < n_trials:
            # The first steps take most of the potential away, and with it most of a pool.
            size = min(len(distances), n_trials * max(min(step, k - 1 - step), 1))
            # Where no potential is left, the candidates repeat a chosen row; Lloyd's algorithm refills or drops it.
            drawn = np.full(size, chosen[0])
            _draw(closest, weights, potentials[winner], random.random_sample(size), drawn)
            pool = CandidatePool(drawn, closest, n_trials, random)
        advance(1)
    return chosen


def _lower(closest: Array, distances: Array, block: Block) -> None:
    np.minimum(closest[slice(*block)], distances[slice(*block)], out=closest[slice(*block)])


def _pool_size(rows: SeedRows, k: int, n_trials: int, pools: bool) -> int:
    """Return the number of candidates in a pool: at most half a row's values, and at most k."""
    size = min(int(rows.row_size / 2), k, _MAX_POOL)
    pays = pools or rows.shape[0] * rows.row_size >= _MIN_POOLED_VALUES
    return size if pays and size >= 2 * n_trials else n_trials


@kernel
def _tally(
    block: Block, closest: Array, weights: Floats, distances: Array, trials: Array, potentials: Floats
) -> None:
    """For each trial, sum the lesser of its distances and `closest` by weight over each span."""
    start, stop = block
    for first in range(start, stop, _SPAN):
        for trial in range(len(trials)):
            sums, candidate = broadcast(0.0, _TALLY_LANES), trials[trial]
            for row in range(first, first + _SPAN if first + _SPAN < stop else stop, _TALLY_LANES):
                tried = load_lanes(distances, (candidate, row), _TALLY_LANES)
                lesser = minimum(tried, load_lanes(closest, row, _TALLY_LANES))
                sums = fma(widen(lesser), load_lanes(weights, row, _TALLY_LANES), sums)
            potentials[trial, first // _SPAN] = total(sums)


@kernel
def _draw(closest: Array, weights: Floats, potentials: Floats, shares: Floats, drawn: Array) -> None:
    """Find the row at each share of the potential. Rounding never yields a row that has none."""
    whole = 0.0
    for span in range(len(potentials)):
        whole += potentials[span]
    for draw in range(len(drawn)):
        left, span = shares[draw] * whole, 0
        while span + 1 < len(potentials) and left >= potentials[span]:
            left -= potentials[span]
            span += 1
        row = span * _SPAN
        while row < len(closest) and left >= 0:
            potential = weights[row] * closest[row]
            if potential > 0:
                drawn[draw] = row
            left -= potential
            row += 1
