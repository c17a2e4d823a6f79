"""A k-d tree of the clusters' centres that follows them as they merge.

A centre has a *slot* in a stack. A union takes over one of its parts' slots and the other turns to NaN; `redraw`
closes the gaps. Wide centres are also grouped about pivots, and the plane between two pivots bounds distances as
it does in `neighbors._sieve`.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty, round_up
from julei._backends.threads import Block, Threads, split
from julei._compile.jit import inline, kernel
from julei._simd.memory import load_lanes, store
from julei._simd.packed import WIDTH, pack_rows, tile_feature
from julei._simd.vector import bits, broadcast, lowest_bit, min_lane, minimum
from julei.distances.kernels._dispatch import reduced_distances
from julei.distances.kernels._euclidean import Euclidean
from julei.neighbors._groups import nearest_centers, sort_by_group
from julei.neighbors._kd_tree import kd_tree

SIDES = 4  # of a box that are read at a time
SLACK, TINY = 2.0**-30, 2.0**-1000  # above the relative error of a sum of squares, and its underflow
_WIDE_SPAN = 8


class CentroidIndex(NamedTuple):
    """Box 1 is the root, box v has the children 2v and 2v + 1, and the lowest boxes hold `span` tiles each."""

    distance_kernel: Euclidean
    packed: Floats
    nodes: Floats  # by slot, as are the next two
    penalties: Floats  # the part of a linkage's lower bound that depends on the cluster alone
    heads: Array
    slots: Array  # by head
    boxes: (
        Floats  # the least of each x, of each -x, zeros, and from SIDES before the end, of node and penalty
    )
    span: int
    axes: Array  # of each inner box's split
    cuts: Floats
    pivots: Floats  # a stack, empty for narrow centres
    groups: Array  # each tile's pivot b
    margins: Floats  # (a, tile): at most the least |y - a|² - |y - b|²
    slopes: Floats  # (a, b): at most 1 / 2|a - b|


def draw(packed: Floats, count: int, pivots: Floats, threads: Threads) -> tuple[CentroidIndex, Array]:
    """Reorder a stack of so many centres in place. Return the atlas, which wants filling, and each slot's source."""
    order, edges, groups, span = np.arange(count), np.array([0, count]), np.zeros(1, np.int64), 1
    if len(pivots):
        nearest = nearest_centers(packed, pivots, threads)[:count]
        order, edges = sort_by_group(nearest)
        packed, groups = _take(packed, order), nearest[order[edges[:-1]]].astype(np.int64)
        span = min(_WIDE_SPAN, 1 << (len(packed) - 1).bit_length())
    tree = kd_tree(packed, order, edges, 2**31, threads)
    packed[-1, :, 1 + (count - 1) % WIDTH :] = np.nan
    nodes, penalties = aligned_empty((2, len(packed) * WIDTH), np.float64)
    nodes[count:] = penalties[count:] = np.nan
    boxes = aligned_empty((2 * len(tree.axes) // span, round_up(2 * packed.shape[1], SIDES) + SIDES), float)
    boxes.fill(0)
    squares = np.array([np.square(pivots - pivot).sum(axis=1) for pivot in pivots]).reshape(2 * [len(pivots)])
    index = CentroidIndex(
        Euclidean(),
        packed,
        nodes,
        penalties,
        np.arange(count, dtype=np.int32),
        np.arange(count, dtype=np.int32),
        boxes,
        span,
        tree.axes,
        tree.cuts,
        pack_rows(pivots, threads),
        groups[tree.groups],
        np.full((len(pivots), len(packed)), np.inf),
        (1 - SLACK) / (2 * np.sqrt(squares + TINY)),
    )
    return index, tree.order[:-1]


def fill(index: CentroidIndex, nodes: Array, penalties: Floats, threads: Threads) -> None:
    index.nodes[: len(nodes)], index.penalties[: len(nodes)] = nodes, penalties
    n_lowest = len(index.boxes) // 2

    def fit(block: Block) -> None:
        _fit_lowest(index, block.start, block.stop, np.empty(len(index.pivots) * WIDTH))

    work = index.span * index.packed.shape[1] * (20 + 4 * index.margins.shape[0])
    threads.map(fit, threads.blocks(n_lowest, work))
    while n_lowest > 1:
        children, n_lowest = index.boxes[n_lowest : 2 * n_lowest], n_lowest // 2
        np.minimum(children[::2], children[1::2], out=index.boxes[n_lowest : 2 * n_lowest])


def redraw(old: CentroidIndex, threads: Threads) -> CentroidIndex:
    """Return an atlas of the centres that are left, in the memory of the old one."""
    kept = np.flatnonzero(~np.isnan(old.nodes))
    pivots = old.pivots.transpose(0, 2, 1).reshape(-1, old.packed.shape[1])[: len(old.margins)].copy()
    index, order = draw(_take(old.packed, kept), len(kept), pivots, threads)
    sources = kept[order]
    old.slots[old.heads[sources]] = index.slots
    index = index._replace(heads=old.heads[sources], slots=old.slots)
    fill(index, old.nodes[sources], old.penalties[sources], threads)
    return index


def _take(packed: Floats, slots: Array) -> Floats:
    """Move some slots to the front, a few features at a time."""
    slots = np.pad(slots, (0, -len(slots) % WIDTH), "edge").reshape(-1, 1, WIDTH)
    starts = slots // WIDTH * packed[0].size + slots % WIDTH
    for start, stop in split(packed.shape[1], 1 + 2**17 // slots.size):
        packed[: len(slots), start:stop] = packed.take(starts + WIDTH * np.arange(start, stop)[:, None])
    return packed[: len(slots)]


@kernel
def _fit_lowest(index: CentroidIndex, start: int, stop: int, squares: Floats) -> None:
    for box in range(start, stop):
        _fit(index, box)
    if len(index.pivots):
        for slot in range(start * index.span * WIDTH, min(stop * index.span * WIDTH, len(index.heads))):
            _lower_margins(index, slot, squares)


@inline
def _fit(index: CentroidIndex, lowest: int) -> None:
    """Shrink or stretch one of the lowest boxes to its centres. `minimum` passes over NaN."""
    box, n_features = len(index.boxes) // 2 + lowest, index.packed.shape[1]
    start, stop = lowest * index.span, min((lowest + 1) * index.span, len(index.packed))
    for feature in range(n_features):
        low = high = broadcast(np.inf, WIDTH)
        for tile in range(start, stop):
            values = tile_feature(index.packed, tile, feature)
            low, high = minimum(values, low), minimum(0.0 - values, high)
        index.boxes[box, feature], index.boxes[box, n_features + feature] = min_lane(low), min_lane(high)
    node = penalty = broadcast(np.inf, WIDTH)
    for tile in range(start, stop):
        node = minimum(load_lanes(index.nodes, tile * WIDTH, WIDTH), node)
        penalty = minimum(load_lanes(index.penalties, tile * WIDTH, WIDTH), penalty)
    index.boxes[box, -SIDES], index.boxes[box, 1 - SIDES] = min_lane(node), min_lane(penalty)


@inline
def measure_pivots(index: CentroidIndex, slot: int, squares: Floats) -> None:
    for tile in range(len(index.pivots)):
        store(
            squares,
            tile * WIDTH,
            reduced_distances(index.distance_kernel, index.pivots, tile, index.packed, slot),
        )


@inline
def difference_below(first: float, second: float) -> float:
    return first * (1 - SLACK) - second * (1 + SLACK) - TINY


@inline
def _lower_margins(index: CentroidIndex, slot: int, squares: Floats) -> None:
    measure_pivots(index, slot, squares)
    tile = slot // WIDTH
    for a in range(len(index.margins)):
        margin = difference_below(squares[a], squares[index.groups[tile]])
        index.margins[a, tile] = minimum(margin, index.margins[a, tile])


@inline
def follow(index: CentroidIndex, moved: int, emptied: int, squares: Floats) -> None:
    """Empty one slot, and take in that another has a new centre, node and penalty."""
    index.nodes[emptied] = index.penalties[emptied] = np.nan
    for feature in range(index.packed.shape[1]):
        index.packed[emptied // WIDTH, feature, emptied % WIDTH] = np.nan
    if len(index.pivots):
        _lower_margins(index, moved, squares)
    shift = lowest_bit(index.span * WIDTH)
    for side in range(1 if moved >> shift == emptied >> shift else 2):
        lowest = (emptied if side else moved) >> shift
        _fit(index, lowest)
        box, changed = len(index.boxes) // 2 + lowest, 1
        while changed and box > 1:
            box, changed = box // 2, 0
            for first in range(0, index.boxes.shape[1], SIDES):
                left = load_lanes(index.boxes, (2 * box, first), SIDES)
                sides = minimum(left, load_lanes(index.boxes, (2 * box + 1, first), SIDES))
                changed |= bits(sides != load_lanes(index.boxes, (box, first), SIDES))
                store(index.boxes, (box, first), sides)
