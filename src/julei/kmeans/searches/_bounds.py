"""Bounds that spare most rows the search for their nearest centre.

After Hamerly (2010), each row has an upper bound on the distance to its own centre and a lower bound on the
distance to all others. When centres move, both loosen by the triangle inequality, and a row needs a search
only if they cross. One fast centre would loosen every lower bound, so each iteration sets the fastest apart as
the *movers*. They have a lower bound of their own, and a row that only they threaten is compared with them alone.

Bounds are float32 and always rounded outwards.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._compile.jit import inline, kernel
from julei._simd.host import LANES
from julei._simd.lists import append_lanes, count_below
from julei._simd.memory import gather, load, store
from julei._simd.vector import maximum, minimum, sqrt

UP, DOWN = 1 + 2.0**-21, 1 - 2.0**-21  # factors that outweigh a few float32 roundings
UNDERFLOW = 2.0**-100  # exceeds all that underflow can take from a float32 squared distance
SLACK = 2.0**-50  # its square root

_SEARCH_OVERHEAD = 32  # the cost of fetching and recording a row, counted in comparisons with a centre
_CLEARANCE_FEATURES = 32  # in more dimensions, centres are no farther from each other than from their rows
_SAMPLED_GAPS = 64


class Bounds(NamedTuple):
    """Each row's label and bounds. The two lower bounds leave the row's own centre out."""

    labels: Array  # int32
    upper: Array
    to_movers: Array
    to_rest: Array


class Motion(NamedTuple):
    """How far the centres moved in one iteration."""

    drift: Array  # of each centre
    clearance: Array  # of each centre: a lower bound on its distance to the movers, itself aside
    greatest: Array  # drift among the centres that [were movers, are movers]; minus infinity for none


def new_bounds(n_rows: int) -> Bounds:
    return Bounds(np.empty(n_rows, np.int32), *np.empty((3, n_rows), np.float32))


def measure_drift(previous: Floats, centers: Floats) -> Array:
    """Return how far each centre moved between two iterations. New centres have moved infinitely far."""
    steps, drift = centers[: len(previous)] - previous, np.full(len(centers), np.inf, np.float32)
    drift[: len(previous)] = np.sqrt(np.einsum("ij,ij->i", steps, steps)) * UP + SLACK
    return drift


def measure_motion(
    previous: Floats, centers: Floats, was_mover: Array, bounds: Bounds
) -> tuple[Motion, Array]:
    """Return the motion between two iterations, and a mask of the movers."""
    (k, n_features), drift = centers.shape, measure_drift(previous, centers)
    motion = Motion(drift, np.zeros(k, np.float32), np.empty((2, 2), np.float32))
    is_mover, order = np.empty(k, bool), np.argsort(-drift, kind="stable")
    count = _choose_movers(motion, order, bounds, was_mover, is_mover)
    if n_features <= _CLEARANCE_FEATURES and k * count <= len(bounds.labels):
        _fill_clearance(centers, order[:count], motion.clearance)
    return motion, is_mover


@kernel
def _choose_movers(motion: Motion, order: Array, bounds: Bounds, was_mover: Array, is_mover: Array) -> int:
    """Mark the fastest centres, among them all new ones, fill in `motion.greatest`, and return their number.

    A drift is taken to cross the bounds of a share drift / (drift + gap) of the rows, where the gap is a typical
    one between them. The rest's drift costs those rows a search of all centres, and the movers' excess over it a
    search of the movers.
    """
    drift, k, n_new = motion.drift, len(order), len(order) - len(was_mover)
    gap, n_rows = 0.0, len(bounds.labels)
    for sample in range(_SAMPLED_GAPS):
        row = sample * n_rows // _SAMPLED_GAPS
        gap += maximum(minimum(bounds.to_movers[row], bounds.to_rest[row]) - bounds.upper[row], 0.0)
    gap /= _SAMPLED_GAPS

    crossed = drift[order[n_new]] / (drift[order[n_new]] + gap)
    best, min_cost = n_new, np.inf
    for count in range(n_new, k):
        opened = drift[order[count]] / (drift[order[count]] + gap)
        cost = opened * (k + _SEARCH_OVERHEAD) + (crossed - opened) * (count + _SEARCH_OVERHEAD)
        if cost < min_cost:
            best, min_cost = count, cost

    greatest = motion.greatest
    greatest[0, 0] = greatest[0, 1] = greatest[1, 0] = greatest[1, 1] = -np.inf
    for position in range(k):
        j = order[position]
        is_mover[j] = position < best
        group = int(j < len(was_mover) and was_mover[j]), int(position < best)
        greatest[group] = maximum(drift[j], greatest[group])
    return best


@kernel
def _fill_clearance(centers: Floats, movers: Array, clearance: Array) -> None:
    for j in range(len(centers)):
        nearest = np.inf
        for position in range(len(movers)):
            mover = movers[position]
            squared = 0.0
            for feature in range(centers.shape[1]):
                difference = centers[j, feature] - centers[mover, feature]
                squared += difference * difference
            if mover != j:
                nearest = minimum(nearest, squared)
        clearance[j] = sqrt(nearest) * DOWN - SLACK


@kernel
def loosen(
    bounds: Bounds, start: int, stop: int, motion: Motion, threatened: Array, open_rows: Array
) -> tuple[int, int]:
    """Loosen a block's bounds, list the rows whose bounds cross, and return the two lists' lengths.

    Only movers can take a `threatened` row, and any centre can take one of the `open_rows`. The block starts and
    ends at a multiple of LANES, or at the end, and the lists have room for whole vectors.
    """
    resting, joining = motion.greatest[0, 0], motion.greatest[0, 1]
    leaving, moving = motion.greatest[1, 0], motion.greatest[1, 1]
    n_threatened = n_open = 0
    for first in range(start, stop, LANES):
        labels = load(bounds.labels, first)
        upper = (load(bounds.upper, first) + gather(motion.drift, labels)) * UP
        were_movers, were_rest = load(bounds.to_movers, first), load(bounds.to_rest, first)
        to_rest = minimum(were_movers - leaving, were_rest - resting) * DOWN
        to_movers = minimum(were_movers - moving, were_rest - joining)
        # New centres can make the first NaN, and then the second holds.
        to_movers = maximum(to_movers, gather(motion.clearance, labels) - upper) * DOWN
        store(bounds.upper, first, upper)
        store(bounds.to_movers, first, to_movers)
        store(bounds.to_rest, first, to_rest)
        n_threatened = append_lanes(threatened, n_threatened, first, (upper < to_rest) & (upper >= to_movers))
        n_open = append_lanes(open_rows, n_open, first, upper >= to_rest)
    return n_threatened, count_below(open_rows, n_open, stop)  # lanes past the end have bounds of zero


def relist(bounds: Bounds, crossed: Array, threatened: Array, open_rows: Array) -> tuple[int, int]:
    """List rows whose bounds cross as `loosen` does, and return the two lists' lengths."""
    is_open = bounds.upper[crossed] >= bounds.to_rest[crossed]
    n_open = int(np.count_nonzero(is_open))
    threatened[: len(crossed) - n_open], open_rows[:n_open] = crossed[~is_open], crossed[is_open]
    return len(crossed) - n_open, n_open


@inline
def above(squared: float) -> float:
    """Return an upper bound on a distance, given one on its square. It takes vectors too."""
    return sqrt(squared + UNDERFLOW) * UP  # type: ignore[no-any-return]


@inline
def below(squared: float) -> float:
    """Return a lower bound on a distance, given one on its square. It takes vectors too."""
    return sqrt(maximum(squared - UNDERFLOW, 0.0)) * DOWN  # type: ignore[no-any-return]


@inline
def record(bounds: Bounds, row: int, nearest: int | np.int32, upper: float, lower: float) -> None:
    """Record the result of a search of all centres."""
    bounds.labels[row], bounds.upper[row] = nearest, upper
    bounds.to_movers[row] = bounds.to_rest[row] = lower


@inline
def record_movers(bounds: Bounds, row: int, nearest: int, upper: float, low: float, lower: float) -> bool:
    """Record the result of a search of the movers, and return whether the row is now sure to keep its centre.

    The nearest mover is between `low` and `upper` away, and the other movers at least `lower`.
    """
    is_own = nearest == bounds.labels[row]
    bounds.upper[row] = minimum(bounds.upper[row], upper if is_own else np.inf)
    bounds.to_movers[row] = lower if is_own else low
    return bounds.upper[row] < bounds.to_movers[row]  # type: ignore[no-any-return]
