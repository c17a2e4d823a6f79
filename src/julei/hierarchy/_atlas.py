"""A k-d tree of the clusters' centres that follows them as they merge.

A centre has a *slot* in a stack. A union takes over one of its parts' slots and the other turns to NaN; `redraw`
closes the gaps. Wide centres are also grouped about pivots, and the plane between two pivots bounds distances as
it does in `_neighbors._sieve`.
"""

from typing import NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats, aligned_empty, round_up
from julei._engine.jit import inline, kernel
from julei._engine.memory import load_lanes, store
from julei._engine.stacks import WIDTH, stack_rows, tile_feature
from julei._engine.threads import Block, Threads, split
from julei._engine.vector import bits, broadcast, least, lowest_bit, minimum
from julei._neighbors._groups import nearest_centers, sort_by_group
from julei._neighbors._tree import kd_tree
from julei.distances._euclidean import Euclidean
from julei.distances._norms import reduced_distances

SIDES = 4  # of a box that are read at a time
SLACK, TINY = 2.0**-30, 2.0**-1000  # above the relative error of a sum of squares, and its underflow
_WIDE_SPAN = 8


class Atlas(NamedTuple):
    """Box 1 is the root, box v has the children 2v and 2v + 1, and the lowest boxes hold `span` tiles each."""

    norm: Euclidean
    stack: Floats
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


def draw(stack: Floats, count: int, pivots: Floats, threads: Threads) -> tuple[Atlas, Array]:
    """Reorder a stack of so many centres in place. Return the atlas, which wants filling, and each slot's source."""
    order, edges, groups, span = np.arange(count), np.array([0, count]), np.zeros(1, np.int64), 1
    if len(pivots):
        nearest = nearest_centers(stack, pivots, threads)[:count]
        order, edges = sort_by_group(nearest)
        stack, groups = _take(stack, order), nearest[order[edges[:-1]]].astype(np.int64)
        span = min(_WIDE_SPAN, 1 << (len(stack) - 1).bit_length())
    tree = kd_tree(stack, order, edges, 2**31, threads)
    stack[-1, :, 1 + (count - 1) % WIDTH :] = np.nan
    nodes, penalties = aligned_empty((2, len(stack) * WIDTH), np.float64)
    nodes[count:] = penalties[count:] = np.nan
    boxes = aligned_empty((2 * len(tree.axes) // span, round_up(2 * stack.shape[1], SIDES) + SIDES), float)
    boxes.fill(0)
    squares = np.array([np.square(pivots - pivot).sum(axis=1) for pivot in pivots]).reshape(2 * [len(pivots)])
    atlas = Atlas(
        Euclidean(),
        stack,
        nodes,
        penalties,
        np.arange(count, dtype=np.int32),
        np.arange(count, dtype=np.int32),
        boxes,
        span,
        tree.axes,
        tree.cuts,
        stack_rows(pivots, threads),
        groups[tree.groups],
        np.full((len(pivots), len(stack)), np.inf),
        (1 - SLACK) / (2 * np.sqrt(squares + TINY)),
    )
    return atlas, tree.order[:-1]


def fill(atlas: Atlas, nodes: Array, penalties: Floats, threads: Threads) -> None:
    atlas.nodes[: len(nodes)], atlas.penalties[: len(nodes)] = nodes, penalties
    n_lowest = len(atlas.boxes) // 2

    def fit(block: Block) -> None:
        _fit_lowest(atlas, block.start, block.stop, np.empty(len(atlas.pivots) * WIDTH))

    work = atlas.span * atlas.stack.shape[1] * (20 + 4 * atlas.margins.shape[0])
    threads.map(fit, threads.blocks(n_lowest, work))
    while n_lowest > 1:
        children, n_lowest = atlas.boxes[n_lowest : 2 * n_lowest], n_lowest // 2
        np.minimum(children[::2], children[1::2], out=atlas.boxes[n_lowest : 2 * n_lowest])


def redraw(old: Atlas, threads: Threads) -> Atlas:
    """Return an atlas of the centres that are left, in the memory of the old one."""
    kept = np.flatnonzero(~np.isnan(old.nodes))
    pivots = old.pivots.transpose(0, 2, 1).reshape(-1, old.stack.shape[1])[: len(old.margins)].copy()
    atlas, order = draw(_take(old.stack, kept), len(kept), pivots, threads)
    sources = kept[order]
    old.slots[old.heads[sources]] = atlas.slots
    atlas = atlas._replace(heads=old.heads[sources], slots=old.slots)
    fill(atlas, old.nodes[sources], old.penalties[sources], threads)
    return atlas


def _take(stack: Floats, slots: Array) -> Floats:
    """Move some slots to the front, a few features at a time."""
    slots = np.pad(slots, (0, -len(slots) % WIDTH), "edge").reshape(-1, 1, WIDTH)
    starts = slots // WIDTH * stack[0].size + slots % WIDTH
    for start, stop in split(stack.shape[1], 1 + 2**17 // slots.size):
        stack[: len(slots), start:stop] = stack.take(starts + WIDTH * np.arange(start, stop)[:, None])
    return stack[: len(slots)]


@kernel
def _fit_lowest(atlas: Atlas, start: int, stop: int, squares: Floats) -> None:
    for box in range(start, stop):
        _fit(atlas, box)
    if len(atlas.pivots):
        for slot in range(start * atlas.span * WIDTH, min(stop * atlas.span * WIDTH, len(atlas.heads))):
            _lower_margins(atlas, slot, squares)


@inline
def _fit(atlas: Atlas, lowest: int) -> None:
    """Shrink or stretch one of the lowest boxes to its centres. `minimum` passes over NaN."""
    box, n_features = len(atlas.boxes) // 2 + lowest, atlas.stack.shape[1]
    start, stop = lowest * atlas.span, min((lowest + 1) * atlas.span, len(atlas.stack))
    for feature in range(n_features):
        low = high = broadcast(np.inf, WIDTH)
        for tile in range(start, stop):
            values = tile_feature(atlas.stack, tile, feature)
            low, high = minimum(values, low), minimum(0.0 - values, high)
        atlas.boxes[box, feature], atlas.boxes[box, n_features + feature] = least(low), least(high)
    node = penalty = broadcast(np.inf, WIDTH)
    for tile in range(start, stop):
        node = minimum(load_lanes(atlas.nodes, tile * WIDTH, WIDTH), node)
        penalty = minimum(load_lanes(atlas.penalties, tile * WIDTH, WIDTH), penalty)
    atlas.boxes[box, -SIDES], atlas.boxes[box, 1 - SIDES] = least(node), least(penalty)


@inline
def measure_pivots(atlas: Atlas, slot: int, squares: Floats) -> None:
    for tile in range(len(atlas.pivots)):
        store(squares, tile * WIDTH, reduced_distances(atlas.norm, atlas.pivots, tile, atlas.stack, slot))


@inline
def difference_below(first: float, second: float) -> float:
    return first * (1 - SLACK) - second * (1 + SLACK) - TINY


@inline
def _lower_margins(atlas: Atlas, slot: int, squares: Floats) -> None:
    measure_pivots(atlas, slot, squares)
    tile = slot // WIDTH
    for a in range(len(atlas.margins)):
        margin = difference_below(squares[a], squares[atlas.groups[tile]])
        atlas.margins[a, tile] = minimum(margin, atlas.margins[a, tile])


@inline
def follow(atlas: Atlas, moved: int, emptied: int, squares: Floats) -> None:
    """Empty one slot, and take in that another has a new centre, node and penalty."""
    atlas.nodes[emptied] = atlas.penalties[emptied] = np.nan
    for feature in range(atlas.stack.shape[1]):
        atlas.stack[emptied // WIDTH, feature, emptied % WIDTH] = np.nan
    if len(atlas.pivots):
        _lower_margins(atlas, moved, squares)
    shift = lowest_bit(atlas.span * WIDTH)
    for side in range(1 if moved >> shift == emptied >> shift else 2):
        lowest = (emptied if side else moved) >> shift
        _fit(atlas, lowest)
        box, changed = len(atlas.boxes) // 2 + lowest, 1
        while changed and box > 1:
            box, changed = box // 2, 0
            for first in range(0, atlas.boxes.shape[1], SIDES):
                left = load_lanes(atlas.boxes, (2 * box, first), SIDES)
                sides = minimum(left, load_lanes(atlas.boxes, (2 * box + 1, first), SIDES))
                changed |= bits(sides != load_lanes(atlas.boxes, (box, first), SIDES))
                store(atlas.boxes, (box, first), sides)
