"""What Euclidean geometry says of a metric: whether it is one, or bounds it from below."""

import math

import numpy as np

from julei._engine.arrays import Array, Floats
from julei._engine.stacks import WIDTH
from julei._engine.threads import Threads
from julei._neighbors._groups import find_centers
from julei.distances._columnwise import CHEBYSHEV, MINKOWSKI, Columnwise
from julei.distances._euclidean import ROOT, SQUARE, Euclidean
from julei.distances._numbered import MatrixSpace, SparseSpace
from julei.distances._space import Space
from julei.hierarchy._centers import Centers
from julei.hierarchy._forest import COMPLETE, WARD
from julei.hierarchy._members import Bound

LEAST_WIDE_FEATURES = 9


def is_euclidean(space: Space) -> bool:
    """A matrix is taken to be."""
    norm = (space.dense_metric if isinstance(space, SparseSpace) else space.metric).norm
    if isinstance(norm, Columnwise):
        return norm.kind == MINKOWSKI and norm.p == 2
    return norm.correction == ROOT if isinstance(norm, Euclidean) else isinstance(space, MatrixSpace)


def place_rows(
    space: Space, method: int, rows: Array, sizes: Floats, threads: Threads
) -> tuple[Centers, Array, float]:
    """Return some rows as centres, the place among them of each head, and the length of the centres' unit."""
    stack, norm = space.stack(threads, rows), space.norm
    pivots = np.empty((0, stack.shape[1]))
    if isinstance(norm, Euclidean):
        unit = norm.scale
        if stack.shape[1] >= LEAST_WIDE_FEATURES:
            pivots = find_centers(space, threads)
    else:
        assert isinstance(norm, Columnwise)
        if method >= WARD:  # weights round, so they multiply differences
            for feature, weight in enumerate(norm.weights):
                stack[:, feature] -= np.median(stack[:, feature])
                stack[:, feature] *= math.sqrt(weight)
        exponent = math.frexp(max(stack.max(), -stack.min()))[1] - 400
        np.ldexp(stack, -max(exponent, -1000), out=stack)
        unit = math.ldexp(1, max(exponent, -1000))
    return *Centers.of(method, stack, sizes, pivots, threads), unit


def has_bound(space: Space) -> bool:
    """Whether the distance between means bounds the mean distance: true of any norm, by convexity."""
    return space.fits_boxes and (isinstance(space.norm, Euclidean) or space.metric.obeys_triangle)


def bound_of(space: Space, method: int, unit: float) -> Bound:
    """The greatest squared distance is at least the mean one, which is the centres' plus both spreads."""
    norm, slope = space.norm, float(method == COMPLETE)
    if isinstance(norm, Euclidean):
        if method == COMPLETE or norm.correction == SQUARE:
            return Bound(1.0 if method == COMPLETE else unit, True, 1.0)
        return Bound(unit, False, 0.0)  # an arc is no shorter than its chord
    assert isinstance(norm, Columnwise)
    power = 0.0 if norm.kind == CHEBYSHEV else 1 / norm.p
    factor = float(norm.weights.min()) ** power * len(norm.weights) ** min(0.0, power - 0.5)
    return Bound(unit * factor if unit * factor > 2.0**-1020 else 0.0, False, slope)


def no_centers(method: int, threads: Threads) -> Centers:
    return Centers.of(method, np.zeros((1, 1, WIDTH)), np.ones(1), np.empty((0, 1)), threads)[0]
