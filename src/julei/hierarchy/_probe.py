"""A search of an atlas for the lower nodes whose centres are near one cluster's, roughly the nearest first."""

from typing import NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats, aligned_empty
from julei._engine.jit import inline
from julei._engine.memory import load_lanes, store
from julei._engine.stacks import WIDTH, row_feature
from julei._engine.vector import bits, broadcast, fma, least, lowest_bit, maximum, select, total
from julei.distances._norms import reduced_distances
from julei.hierarchy._atlas import SIDES, Atlas, difference_below, measure_pivots
from julei.hierarchy._forest import NOBODY

_MOST_DEPTH = 64
_DEPTH, _TILE, _STOP, _PIVOT, _N_MET = range(5)


class Probe(NamedTuple):
    """One thread's search."""

    point: Floats  # one row, laid out like a box
    pending: Array  # boxes
    state: Array
    squares: Floats  # to the current tile's centres; infinite for those already given or not wanted
    to_pivots: Floats

    @classmethod
    def of(cls, atlas: Atlas) -> "Probe":
        point, squares = np.zeros((1, atlas.boxes.shape[1])), aligned_empty((WIDTH,), np.float64)
        pending, state = np.empty(_MOST_DEPTH, np.int64), np.zeros(_N_MET + 1, np.int64)
        return cls(point, pending, state, squares, np.empty(len(atlas.pivots) * WIDTH))


class Reach(NamedTuple):
    """A search wants the centres with `squared distance + slope * penalty <= limit`. Both are finite."""

    limit: float
    slope: float


@inline
def begin(atlas: Atlas, probe: Probe, slot: int) -> None:
    n_features, n_lowest, state = atlas.stack.shape[1], len(atlas.boxes) // 2, probe.state
    for feature in range(n_features):
        x = row_feature(atlas.stack, slot, feature)
        probe.point[0, feature], probe.point[0, n_features + feature] = x, -x
    probe.point[0, -SIDES] = atlas.nodes[slot]
    store(probe.squares, 0, broadcast(np.inf, WIDTH))
    measure_pivots(atlas, slot, probe.to_pivots)
    pivot = 0
    for other in range(len(atlas.margins)):
        pivot = other if probe.to_pivots[other] < probe.to_pivots[pivot] else pivot
    home, height = n_lowest + (slot >> lowest_bit(atlas.span * WIDTH)), lowest_bit(n_lowest)
    for level in range(height):
        probe.pending[level] = (home >> (height - 1 - level)) ^ 1
    probe.pending[height] = home
    state[_DEPTH], state[_TILE], state[_STOP], state[_PIVOT], state[_N_MET] = height + 1, 0, 0, pivot, 0


@inline
def work_done(atlas: Atlas, probe: Probe) -> float:
    return 500.0 + float(probe.state[_N_MET] + len(atlas.pivots)) * (40 + 5 * atlas.stack.shape[1])  # type: ignore[no-any-return]


@inline
def next_slot(atlas: Atlas, probe: Probe, reach: Reach) -> int:
    """Return another slot within reach, or NOBODY. The reach may narrow between calls."""
    tile, squares = probe.state[_TILE], load_lanes(probe.squares, 0, WIDTH)
    while True:
        bounds = squares + load_lanes(atlas.penalties, tile * WIDTH, WIDTH) * reach.slope
        within = bounds <= reach.limit
        if bits(within):
            lane = lowest_bit(bits(bounds == least(select(within, bounds, np.inf))))
            store(probe.squares, 0, squares)
            probe.squares[np.uint64(lane)], probe.state[_TILE] = np.inf, tile
            return tile * WIDTH + lane  # type: ignore[no-any-return]
        tile = _next_tile(atlas, probe, reach, tile + 1)
        if tile == NOBODY:
            return NOBODY
        probe.state[_N_MET] += 1
        is_lower = load_lanes(atlas.nodes, tile * WIDTH, WIDTH) < probe.point[0, -SIDES]
        squares = select(is_lower, reduced_distances(atlas.norm, atlas.stack, tile, probe.point, 0), np.inf)


@inline
def _next_tile(atlas: Atlas, probe: Probe, reach: Reach, tile: int) -> int:
    """Go on from a tile of the current box."""
    while True:
        if tile >= probe.state[_STOP]:
            lowest = _next_box(atlas, probe, reach)
            if lowest == NOBODY:
                return NOBODY
            tile = lowest * atlas.span
            probe.state[_STOP] = min(tile + atlas.span, len(atlas.stack))
        if len(atlas.pivots) == 0:
            return tile
        a, b = np.uint64(probe.state[_PIVOT]), np.uint64(atlas.groups[np.uint64(tile)])
        margin = difference_below(probe.to_pivots[b], probe.to_pivots[a]) + atlas.margins[a, np.uint64(tile)]
        gap = maximum(margin * atlas.slopes[a, b], 0.0)
        if gap * gap + probe.point[0, 1 - SIDES] * reach.slope <= reach.limit:
            return tile
        tile += 1


@inline
def _next_box(atlas: Atlas, probe: Probe, reach: Reach) -> int:
    """Return the next of the lowest boxes that is within reach, and leave its penalty in the point."""
    boxes, depth, end = atlas.boxes, probe.state[_DEPTH], np.uint64(atlas.boxes.shape[1] - SIDES)
    while depth:
        depth -= 1
        box = np.uint64(probe.pending[np.uint64(depth)])
        sums, penalty = broadcast(0.0, SIDES), boxes[box, end + np.uint64(1)]
        for first in range(0, boxes.shape[1] - SIDES, SIDES):
            gaps = load_lanes(boxes, (box, first), SIDES) - load_lanes(probe.point, (0, first), SIDES)
            gaps = maximum(gaps, 0.0)
            sums = fma(gaps, gaps, sums)
        if (boxes[box, end] < probe.point[0, end]) & (total(sums) + penalty * reach.slope <= reach.limit):
            if np.int64(box) >= len(boxes) // 2:
                probe.state[_DEPTH], probe.point[0, 1 - SIDES] = depth, penalty
                return np.int64(box) - len(boxes) // 2  # type: ignore[return-value]
            nearer = 2 * np.int64(box) + (probe.point[0, atlas.axes[box]] > atlas.cuts[box])
            probe.pending[np.uint64(depth)], probe.pending[np.uint64(depth + 1)] = nearer ^ 1, nearer
            depth += 2
    return NOBODY
