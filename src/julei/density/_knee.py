"""`eps="auto"`: the knee of the sorted distances at which rows become core rows."""

from collections.abc import Callable

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads, split
from julei.distances.kernels._dispatch import correct
from julei.neighbors._index import Index
from julei.neighbors._nearest import core_distances, nearest_lists

_MAX_MEDIANS = 100  # the curve's height, so that a few wild rows don't flatten it
_MARGIN = 1 + 2.0**-26  # keeps together the distances that only rounding tells from the knee's
_MAX_LISTED = 2**18  # neighbours at a time


def knee(distances: Floats, weights: Floats | None) -> float:
    """Return the distance that lies farthest below the diagonal, once the curve is scaled to the unit square.

    Rows at 0 are core rows at any `eps`, and those at infinity at none, so the curve has neither.
    """
    counted = (distances > 0) & (distances < np.inf) & (True if weights is None else weights > 0)
    if not counted.any():
        return 0.0
    if weights is None:
        curve, masses = np.sort(distances[counted]), np.arange(1.0, counted.sum() + 1)
    else:
        order = np.flatnonzero(counted)[np.lexsort((weights[counted], distances[counted]))]
        curve, masses = distances[order], np.cumsum(np.ldexp(weights[order], -np.frexp(weights.max())[1]))
    shares = masses / masses[-1]
    height = min(curve[-1], _MAX_MEDIANS * curve[shares.searchsorted(0.5)])
    return float(curve[np.argmax(shares - np.minimum(curve, 2 * height) / height)] * _MARGIN)


def k_distances(index: Index, weights: Floats | None, k: int, threads: Threads) -> Floats:
    """Return the smallest radius within which each row has the weight k, itself included. The total is at least k."""
    if weights is None:
        return core_distances(index, k, threads)
    by_position = weights[index.order]

    def nearest(positions: Array, count: int) -> tuple[Floats, Floats]:
        lists = nearest_lists(index, index.own(positions), count, threads)
        return lists.reduced[:, ::-1], by_position[lists.positions[:, ::-1]]

    return index.by_row(correct(index.data.distance_kernel, _widen(nearest, by_position, k)))


def _widen(nearest: Callable[[Array, int], tuple[Floats, Floats]], weights: Floats, k: int) -> Floats:
    """List twice as many neighbours each time, for the rows whose lists are still too light."""
    radii = np.zeros(len(weights))
    pending, count = np.flatnonzero(weights), min(k, len(weights))
    while len(pending):
        light = []
        for block in split(len(pending), 1 + _MAX_LISTED // count):
            rows = pending[slice(*block)]
            distances, theirs = nearest(rows, count)
            is_enough = theirs.cumsum(axis=1) >= k
            radii[rows] = distances[np.arange(len(rows)), is_enough.argmax(axis=1)]
            light.append(rows[~is_enough[:, -1]])
        pending, count = np.concatenate(light), min(2 * count, len(weights))
    return radii
