"""Starting centres."""

import math

import numpy as np

from julei._engine.arrays import Array, Floats
from julei._engine.host import SUM_LANES
from julei._engine.jit import kernel
from julei._engine.memory import load_lanes, store
from julei._engine.progress import Advance
from julei._engine.threads import Block, Threads
from julei._engine.vector import broadcast, fma, minimum, total, widen
from julei.kmeans._rows import Rows

_SPAN = 512  # rows that share a subtotal of the potential, so that a draw needn't pass over all rows
_CACHED_ROWS = 16 * _SPAN  # whose distances are still in the cache when they are tallied
_TALLY_LANES = 2 * SUM_LANES


def random_rows(rows: Rows, weights: Floats, k: int, random: np.random.RandomState) -> Floats:
    """Draw k different rows, by weight."""
    return rows.take(random.choice(len(weights), k, replace=False, p=weights / weights.sum()))


def greedy_kmeans_plus_plus(
    rows: Rows, weights: Floats, k: int, random: np.random.RandomState, threads: Threads, advance: Advance
) -> Floats:
    """Choose k rows by the greedy k-means++ of Arthur and Vassilvitskii (2007).

    Each step draws a few candidates in proportion to weight × squared distance from the nearest row chosen so
    far, and keeps the one that leaves the least potential, which is the sum of those products.
    """
    n_rows, n_trials = len(weights), 2 + int(math.log(k))
    # Two sets of trials take turns: the winner in one holds the distances that the other must improve on.
    distances, spare = np.empty((2, n_trials, n_rows), rows.precision)
    potentials = np.empty((n_trials, -(-n_rows // _SPAN)))
    blocks = threads.blocks(n_rows, 8 + rows.row_size, _SPAN)

    def try_out(candidates: Array, closest: Array, out: Array) -> int:
        fill = rows.distances_to(rows.take(candidates), rows.precision)
        trials, subtotals = out[: len(candidates)], potentials[: len(candidates)]

        def try_block(block: Block) -> None:
            for start in range(block.start, block.stop, _CACHED_ROWS):
                stop = min(start + _CACHED_ROWS, block.stop)
                fill(start, stop, trials, 0)
                _tally(start, stop, closest, weights, trials, subtotals)

        threads.map(try_block, blocks)
        return int(subtotals.sum(axis=1).argmin())

    closest = np.full(n_rows, np.inf, rows.precision)
    cumulative = np.cumsum(weights)
    candidates = cumulative.searchsorted(random.random_sample(1) * cumulative[-1], side="right")
    chosen = np.empty(k, np.intp)
    for step in range(k):
        winner = try_out(candidates, closest, distances)
        chosen[step], closest = candidates[winner], distances[winner]
        distances, spare = spare, distances
        # Where no potential is left, the candidates repeat a chosen row; Lloyd's algorithm refills or drops it.
        candidates = np.full(n_trials, chosen[0])
        _draw(closest, weights, potentials[winner], random.random_sample(n_trials), candidates)
        advance(1)
    return rows.take(chosen)


@kernel
def _tally(start: int, stop: int, closest: Array, weights: Floats, trials: Array, potentials: Floats) -> None:
    """Lower each trial's distances to `closest`, and sum them by weight over each span."""
    for first in range(start, stop, _SPAN):
        for trial in range(len(trials)):
            sums = broadcast(0.0, _TALLY_LANES)
            for row in range(first, first + _SPAN if first + _SPAN < stop else stop, _TALLY_LANES):
                least = minimum(
                    load_lanes(trials, (trial, row), _TALLY_LANES), load_lanes(closest, row, _TALLY_LANES)
                )
                store(trials, (trial, row), least)
                sums = fma(widen(least), load_lanes(weights, row, _TALLY_LANES), sums)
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
