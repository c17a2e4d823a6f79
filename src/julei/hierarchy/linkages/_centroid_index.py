"""A k-d tree of the clusters' centroids, updated at each merge.

Each centroid has a *slot* in an array of packed tiles. A union takes the slot of one of its two clusters, and the
other slot turns to NaN until `rebuild` closes the gaps. In many columns the centroids are also grouped around
pivots, and the plane between two pivots bounds distances, as it does in `neighbors._prefilter`.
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

SIDES = 4  # a box's values are read this many at a time
SLACK, TINY = 2.0**-30, 2.0**-1000  # above the relative error of a sum of squares, and its underflow
_EUCLIDEAN = Euclidean()
_WIDE_SPAN = 8


class CentroidIndex(NamedTuple):
    """Box 1 is the root, box v has the children 2v and 2v + 1, and the lowest boxes hold `span` tiles each."""

    packed: Floats
    nodes: Floats  # by slot, as are the next two
    penalties: Floats  # the term of a linkage's lower bound that depends on the cluster alone
    heads: Array
    slots: Array  # by head
    # Each box holds minima: of each x, of each -x, then zeros, and in its last SIDES values of node and penalty.
    boxes: Floats
    span: int
    axes: Array  # of each inner box's split
    cuts: Floats
    pivots: Floats  # packed; empty if there are few columns
    groups: Array  # each tile's pivot b
    margins: Floats  # (a, tile): at most the minimum of |y - a|² - |y - b|²
    slopes: Floats  # (a, b): at most 1 / 2|a - b|


def build_tree(packed: Floats, count: int, pivots: Floats, threads: Threads) -> tuple[CentroidIndex, Array]:
    """Reorder `count` packed centroids in place. Return their index, for `fill_index`, and each slot's source."""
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
    heads, slots = (np.arange(count, dtype=np.int32) for _ in range(2))
    margins, slopes = np.full((len(pivots), len(packed)), np.inf), (1 - SLACK) / (2 * np.sqrt(squares + TINY))
    planes = pack_rows(pivots, threads), groups[tree.groups], margins, slopes
    index = CentroidIndex(packed, nodes, penalties, heads, slots, boxes, span, tree.axes, tree.cuts, *planes)
    return index, tree.order[:-1]


def fill_index(index: CentroidIndex, nodes: Array, penalties: Floats, threads: Threads) -> None:
    """Give each slot its node and penalty, and compute the boxes and the margins."""
    index.nodes[: len(nodes)], index.penalties[: len(nodes)] = nodes, penalties
    n_lowest = len(index.boxes) // 2

    def fit(block: Block) -> None:
        _fit_lowest(index, block.start, block.stop, np.empty(len(index.pivots) * WIDTH))

    work = index.span * index.packed.shape[1] * (20 + 4 * index.margins.shape[0])
    threads.map(fit, threads.blocks(n_lowest, work))
    while n_lowest > 1:
        children, n_lowest = index.boxes[n_lowest : 2 * n_lowest], n_lowest // 2
        np.minimum(children[::2], children[1::2], out=index.boxes[n_lowest : 2 * n_lowest])


def rebuild(old: CentroidIndex, threads: Threads) -> CentroidIndex:
    """Return an index of the centroids that are left, in the memory of the old one."""
    live = np.flatnonzero(~np.isnan(old.nodes))
    pivots = old.pivots.transpose(0, 2, 1).reshape(-1, old.packed.shape[1])[: len(old.margins)].copy()
    index, order = build_tree(_take(old.packed, live), len(live), pivots, threads)
    sources = live[order]
    old.slots[old.heads[sources]] = index.slots
    index = index._replace(heads=old.heads[sources], slots=old.slots)
    fill_index(index, old.nodes[sources], old.penalties[sources], threads)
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
    """Fill in the squared distance from a slot's centroid to each pivot."""
    for tile in range(len(index.pivots)):
        store(squares, tile * WIDTH, reduced_distances(_EUCLIDEAN, index.pivots, tile, index.packed, slot))


@inline
def difference_below(first: float, second: float) -> float:
    """Return a lower bound on the difference of two rounded sums of squares."""
    return first * (1 - SLACK) - second * (1 + SLACK) - TINY


@inline
def _lower_margins(index: CentroidIndex, slot: int, squares: Floats) -> None:
    measure_pivots(index, slot, squares)
    tile = slot // WIDTH
    for a in range(len(index.margins)):
        margin = difference_below(squares[a], squares[index.groups[tile]])
        index.margins[a, tile] = minimum(margin, index.margins[a, tile])


@inline
def update_index(index: CentroidIndex, moved: int, emptied: int, squares: Floats) -> None:
    """Empty one slot, and refit the boxes above it and above another that has a new centroid, node and penalty."""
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
