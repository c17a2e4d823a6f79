"""Bounds that spare most rows the search for their nearest centre.

After Hamerly (2010), each row has an upper bound on the distance to its own centre and a lower bound on the
distance to all others. When centres move, both loosen by the triangle inequality, and a row needs a search
only if they cross. One fast centre would loosen every lower bound, so each round sets the fastest apart as
the *movers*: a row that only they threaten is compared with them alone.

Bounds are float32 and always rounded outwards.
"""

from typing import NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats
from julei._engine.host import LANES
from julei._engine.jit import inline, kernel
from julei._engine.memory import gather, load, store
from julei._engine.vector import bits, lowest_bit, maximum, minimum, select, sqrt

UP, DOWN = 1 + 2.0**-21, 1 - 2.0**-21  # factors that outweigh a few float32 roundings
UNDERFLOW = 2.0**-100  # exceeds all that underflow can take from a float32 squared distance
_SLACK = 2.0**-50  # its square root

_SEARCH_OVERHEAD = 48  # the cost of fetching and recording a row, counted in comparisons with a centre
_CLEARANCE_FEATURES = 32  # in more dimensions, centres are no farther from each other than from their rows


class Bounds(NamedTuple):
    """One entry a row."""

    labels: Array  # int32
    upper: Array
    lower: Array


class Motion(NamedTuple):
    """How far the centres moved in one round."""

    drift: Array  # of each centre
    clearance: Array  # of each centre: a lower bound on its distance to the movers, itself aside
    fast: float  # the greatest drift
    slow: float  # the greatest drift outside the movers


def new_bounds(n_rows: int) -> Bounds:
    return Bounds(np.empty(n_rows, np.int32), *np.empty((2, n_rows), np.float32))


def measure_motion(previous: Floats, centers: Floats, n_rows: int) -> tuple[Motion, Array]:
    """Return the motion between two rounds, and the movers. Centres that are new have moved infinitely far."""
    k, n_features = centers.shape
    steps = centers[: len(previous)] - previous
    drift = np.full(k, np.inf, np.float32)
    drift[: len(previous)] = np.sqrt(np.einsum("ij,ij->i", steps, steps)) * UP + _SLACK
    order = np.argsort(-drift, kind="stable")
    movers = order[: _count_movers(drift, order, k - len(previous))]
    clearance = np.zeros(k, np.float32)
    if n_features <= _CLEARANCE_FEATURES and k * len(movers) <= n_rows:
        _fill_clearance(centers, movers, clearance)
    return Motion(drift, clearance, float(drift[order[0]]), float(drift[order[len(movers)]])), movers


@kernel
def _count_movers(drift: Array, order: Array, n_new: int) -> int:
    """Return how many of the fastest centres to set apart; the new ones always are.

    The share of rows whose bounds cross is taken as proportional to the drift. The slow centres' drift costs
    those rows a search of all centres, and the movers' excess over it a search of the movers.
    """
    k = len(drift)
    fast = drift[order[n_new]]
    best, least = n_new, np.inf
    for count in range(n_new, k // 2 + 1):
        slow = drift[order[count]]
        cost = slow * (k + _SEARCH_OVERHEAD) + (fast - slow) * (count + _SEARCH_OVERHEAD)
        if cost < least:
            best, least = count, cost
    return best


@kernel
def _fill_clearance(centers: Floats, movers: Array, clearance: Array) -> None:
    for j in range(len(centers)):
        least = np.inf
        for position in range(len(movers)):
            mover = movers[position]
            squared = 0.0
            for feature in range(centers.shape[1]):
                difference = centers[j, feature] - centers[mover, feature]
                squared += difference * difference
            if mover != j:
                least = minimum(least, squared)
        clearance[j] = sqrt(least) * DOWN - _SLACK


@inline
def append_rows(rows: Array, count: int, first: int, chosen: int) -> int:
    """Append `first + b` to `rows[:count]` for each set bit b of `chosen`, and return the new count."""
    while chosen:
        rows[np.uint64(count)] = first + lowest_bit(chosen)
        count += 1
        chosen &= chosen - 1
    return count


@kernel
def loosen(
    bounds: Bounds, start: int, stop: int, motion: Motion, threatened: Array, open_rows: Array
) -> tuple[int, int]:
    """Loosen a block's bounds, list the rows whose bounds cross, and return the two lists' lengths.

    Only movers can take a `threatened` row, and its lower bound leaves them out until they are searched. Any
    centre can take one of the `open_rows`. The block starts and ends at a multiple of LANES, or at the end.
    """
    n_threatened = n_open = 0
    for first in range(start, stop, LANES):
        labels = load(bounds.labels, first)
        upper = (load(bounds.upper, first) + gather(motion.drift, labels)) * UP
        lower = load(bounds.lower, first)
        to_rest = (lower - motion.slow) * DOWN
        to_movers = maximum(lower - motion.fast, gather(motion.clearance, labels) - upper) * DOWN
        only_movers = (upper < to_rest) & (upper >= to_movers)
        store(bounds.upper, first, upper)
        store(bounds.lower, first, select(only_movers, to_rest, minimum(to_movers, to_rest)))
        present = (1 << (LANES if first + LANES <= stop else stop - first)) - 1
        n_threatened = append_rows(threatened, n_threatened, first, bits(only_movers) & present)
        n_open = append_rows(open_rows, n_open, first, ~bits(upper < to_rest) & present)
    return n_threatened, n_open


@inline
def above(squared: float) -> float:
    """An upper bound on a distance, from one on its square. Takes vectors too."""
    return sqrt(squared + UNDERFLOW) * UP  # type: ignore[no-any-return]


@inline
def below(squared: float) -> float:
    """A lower bound on a distance, from one on its square. Takes vectors too."""
    return sqrt(maximum(squared - UNDERFLOW, 0.0)) * DOWN  # type: ignore[no-any-return]


@inline
def record_movers(bounds: Bounds, row: int, nearest: int, upper: float, floor: float, lower: float) -> bool:
    """Take in a search of the movers, and return whether the row is now sure to keep its centre.

    The nearest mover is between `floor` and `upper` away, and the other movers at least `lower`.
    """
    is_own = nearest == bounds.labels[row]
    bounds.upper[row] = minimum(bounds.upper[row], upper if is_own else np.inf)
    bounds.lower[row] = minimum(bounds.lower[row], lower if is_own else floor)
    return bounds.upper[row] < bounds.lower[row]  # type: ignore[no-any-return]
