"""Search the k-d tree of centroids for lower-numbered clusters near a given one, roughly nearest first."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty
from julei._compile.jit import inline
from julei._simd.memory import load_lanes, store
from julei._simd.packed import WIDTH, row_feature
from julei._simd.vector import bits, broadcast, fma, lowest_bit, maximum, min_lane, select, total
from julei.distances.kernels._dispatch import reduced_distances
from julei.distances.kernels._euclidean import Euclidean
from julei.hierarchy.linkages._centroid_index import SIDES, CentroidIndex, difference_below, measure_pivots
from julei.hierarchy.linkages._queue import NOBODY

_EUCLIDEAN = Euclidean()
_MAX_DEPTH = 64
_DEPTH, _TILE, _STOP, _PIVOT, _N_MET = range(5)


class CentroidQuery(NamedTuple):
    """The state of one thread's search."""

    point: Floats  # one row, laid out like a box
    pending: Array  # a stack of the boxes still to visit
    state: Array  # indexed by _DEPTH and the constants beside it
    squares: Floats  # to the current tile's centres; infinite for those already given or not wanted
    to_pivots: Floats

    @classmethod
    def of(cls, index: CentroidIndex) -> "CentroidQuery":
        point, squares = np.zeros((1, index.boxes.shape[1])), aligned_empty((WIDTH,), np.float64)
        pending, state = np.empty(_MAX_DEPTH, np.int64), np.zeros(_N_MET + 1, np.int64)
        return cls(point, pending, state, squares, np.empty(len(index.pivots) * WIDTH))


class SearchRadius(NamedTuple):
    """A search wants the centres with `squared distance + slope * penalty <= limit`. Both are finite."""

    limit: float
    slope: float


@inline
def begin(index: CentroidIndex, query: CentroidQuery, slot: int) -> None:
    """Start a search from a slot's centroid: its own box first, then the sibling of each box above that."""
    n_features, n_lowest, state = index.packed.shape[1], len(index.boxes) // 2, query.state
    for feature in range(n_features):
        x = row_feature(index.packed, slot, feature)
        query.point[0, feature], query.point[0, n_features + feature] = x, -x
    query.point[0, -SIDES] = index.nodes[slot]
    store(query.squares, 0, broadcast(np.inf, WIDTH))
    measure_pivots(index, slot, query.to_pivots)
    pivot = 0
    for other in range(len(index.margins)):
        pivot = other if query.to_pivots[other] < query.to_pivots[pivot] else pivot
    home, height = n_lowest + (slot >> lowest_bit(index.span * WIDTH)), lowest_bit(n_lowest)
    for level in range(height):
        query.pending[level] = (home >> (height - 1 - level)) ^ 1
    query.pending[height] = home
    state[_DEPTH], state[_TILE], state[_STOP], state[_PIVOT], state[_N_MET] = height + 1, 0, 0, pivot, 0


@inline
def work_done(index: CentroidIndex, query: CentroidQuery) -> float:
    """Return roughly the cycles that the search has taken."""
    return 500.0 + float(query.state[_N_MET] + len(index.pivots)) * (40 + 5 * index.packed.shape[1])  # type: ignore[no-any-return]


@inline
def next_slot(index: CentroidIndex, query: CentroidQuery, radius: SearchRadius) -> int:
    """Return another slot within the radius, or NOBODY. The radius may shrink between calls."""
    tile, squares = query.state[_TILE], load_lanes(query.squares, 0, WIDTH)
    while True:
        bounds = squares + load_lanes(index.penalties, tile * WIDTH, WIDTH) * radius.slope
        within = bounds <= radius.limit
        if bits(within):
            lane = lowest_bit(bits(bounds == min_lane(select(within, bounds, np.inf))))
            store(query.squares, 0, squares)
            query.squares[np.uint64(lane)], query.state[_TILE] = np.inf, tile
            return tile * WIDTH + lane  # type: ignore[no-any-return]
        tile = _next_tile(index, query, radius, tile + 1)
        if tile == NOBODY:
            return NOBODY
        query.state[_N_MET] += 1
        is_lower = load_lanes(index.nodes, tile * WIDTH, WIDTH) < query.point[0, -SIDES]
        squares = select(is_lower, reduced_distances(_EUCLIDEAN, index.packed, tile, query.point, 0), np.inf)


@inline
def _next_tile(index: CentroidIndex, query: CentroidQuery, radius: SearchRadius, tile: int) -> int:
    """Return the first tile, from this one of the current box on, that the pivots don't rule out; or NOBODY."""
    while True:
        if tile >= query.state[_STOP]:
            lowest = _next_box(index, query, radius)
            if lowest == NOBODY:
                return NOBODY
            tile = lowest * index.span
            query.state[_STOP] = min(tile + index.span, len(index.packed))
        if len(index.pivots) == 0:
            return tile
        a, b = np.uint64(query.state[_PIVOT]), np.uint64(index.groups[np.uint64(tile)])
        margin = difference_below(query.to_pivots[b], query.to_pivots[a]) + index.margins[a, np.uint64(tile)]
        gap = maximum(margin * index.slopes[a, b], 0.0)
        if gap * gap + query.point[0, 1 - SIDES] * radius.slope <= radius.limit:
            return tile
        tile += 1


@inline
def _next_box(index: CentroidIndex, query: CentroidQuery, radius: SearchRadius) -> int:
    """Return the next of the lowest boxes that is within the radius, and leave its penalty in the point."""
    boxes, depth, end = index.boxes, query.state[_DEPTH], np.uint64(index.boxes.shape[1] - SIDES)
    while depth:
        depth -= 1
        box = np.uint64(query.pending[np.uint64(depth)])
        sums, penalty = broadcast(0.0, SIDES), boxes[box, end + np.uint64(1)]
        for first in range(0, boxes.shape[1] - SIDES, SIDES):
            gaps = load_lanes(boxes, (box, first), SIDES) - load_lanes(query.point, (0, first), SIDES)
            gaps = maximum(gaps, 0.0)
            sums = fma(gaps, gaps, sums)
        if (boxes[box, end] < query.point[0, end]) & (total(sums) + penalty * radius.slope <= radius.limit):
            if np.int64(box) >= len(boxes) // 2:
                query.state[_DEPTH], query.point[0, 1 - SIDES] = depth, penalty
                return np.int64(box) - len(boxes) // 2  # type: ignore[return-value]
            nearer = 2 * np.int64(box) + (query.point[0, index.axes[box]] > index.cuts[box])
            query.pending[np.uint64(depth)], query.pending[np.uint64(depth + 1)] = nearer ^ 1, nearer
            depth += 2
    return NOBODY
