"""A k-d tree whose leaves are the tiles of the packed rows.

Node 1 is the root, node v has the children 2v and 2v + 1, and tile t is node `n_leaves + t`. The number of leaves
is a power of two, so the last nodes of each level may be empty. A row's index in the tiles is its *position*.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block, Threads
from julei._compile.jit import inline, kernel
from julei._simd.packed import WIDTH, pack_rows, row_feature, tile_feature
from julei._simd.vector import (
    Lanes,
    absolute,
    bits,
    broadcast,
    lowest_bit,
    max_lane,
    maximum,
    min_lane,
    minimum,
    select,
    total,
)

MIXED = -1  # the label of a node whose rows have several
_CACHED_VECTORS = 2**13
_SAMPLED_TILES = 32
_NO_AXIS = -1


class RoundedTree(NamedTuple):
    """A tree's rows and boxes in float32, about other axes. They bound squared distances at twice the speed."""

    tiles: Array
    boxes: Array
    leaf_boxes: Array
    # A squared distance here, less the blur and times the shrink, is below that of the rows.
    blur: np.float32
    shrink: np.float32


_NO_TILES = np.empty((0, 0, WIDTH), np.float32)
_NOT_ROUNDED = RoundedTree(_NO_TILES, _NO_TILES, _NO_TILES, np.float32(0), np.float32(1))


class KdTree(NamedTuple):
    packed: Floats
    order: Array  # the row at each position; then n, for "no row"
    groups: Array  # of each tile's first row. Splits keep each group together
    axes: Array  # of each inner node's split
    cuts: Floats  # the lowest value on the right, of the group that is split; infinite if none is
    boxes: Floats  # (node, feature, low or high); only the nodes below its length have one
    leaf_boxes: Floats  # if tiles have boxes, these again, packed: (sixteen tiles, feature and side, tile)
    firsts: Array  # each node's lowest row, or n
    labels: Array  # int32: the one that all of a node's rows have, or MIXED
    rounded: RoundedTree = _NOT_ROUNDED


class _SplitKey(NamedTuple):
    """What a split sorts by: one feature, or that feature only among the rows that have one value of another."""

    axis: int
    tied_axis: int
    tied_value: float


def plain_tree(packed: Floats, order: Array, edges: Array) -> KdTree:
    """Return a tree that leaves the rows as they are and has no boxes. Group g starts at position `edges[g]`."""
    n_leaves, n_features = 1 << (len(packed) - 1).bit_length(), packed.shape[1]
    groups = np.searchsorted(edges, np.arange(len(packed)) * WIDTH, side="right") - 1
    order, axes, cuts = np.append(order, len(order)), np.zeros(n_leaves, np.int64), np.full(n_leaves, np.inf)
    boxes, leaf_boxes = np.empty((0, n_features, 2)), np.empty((0, 2 * n_features, WIDTH))
    firsts, labels = np.empty(2 * n_leaves, np.int64), np.full(2 * n_leaves, MIXED, np.int32)
    _fill_firsts(order, firsts)
    return KdTree(packed, order, groups, axes, cuts, boxes, leaf_boxes, firsts, labels)


def kd_tree(
    packed: Floats, order: Array, edges: Array, box_tiles: int, threads: Threads, unsplit_tiles: int = 1
) -> KdTree:
    """Reorder packed rows in place, and return their tree.

    Nodes of at least `box_tiles` get boxes, and those of more than `unsplit_tiles` are split; both are powers of two.
    """
    tree = plain_tree(packed, order, edges)
    n_features, n_leaves, last = packed.shape[1], len(tree.axes), (len(order) - 1) % WIDTH
    spans = np.column_stack([-(-edges[:-1] // WIDTH), np.append(edges[1:-1] // WIDTH, len(packed))])
    packed[-1, :, last + 1 :] = np.nan  # which is never below a cut, so it stays
    tiles = n_leaves  # of a node
    while tiles > unsplit_tiles:
        levels = (tiles // unsplit_tiles).bit_length() - 1 if tiles * n_features <= _CACHED_VECTORS else 1
        nodes = range(n_leaves // tiles, (n_leaves + len(packed) - 1) // tiles + 1)
        threads.map(partial(_split_levels, tree, spans, tiles, levels), nodes)
        tiles >>= levels
    packed[-1, :, last:] = packed[-1, :, last, None]
    _fill_firsts(tree.order, tree.firsts)

    n_lowest = max(1, n_leaves // box_tiles)
    boxes = np.empty((2 * n_lowest, n_features, 2))
    boxes[0] = 0  # of no node

    def fill(block: Block) -> None:
        _fill_lowest_boxes(packed, n_leaves // n_lowest, block.start, block.stop, boxes[n_lowest:])

    threads.map(fill, threads.blocks(n_lowest, packed.size / n_lowest))
    _reduce_upward(boxes[:, :, 0], np.minimum)
    _reduce_upward(boxes[:, :, 1], np.maximum)
    if n_lowest == n_leaves > WIDTH:
        tree = tree._replace(leaf_boxes=pack_rows(boxes[n_leaves:].reshape(n_leaves, -1), threads))
    return tree._replace(boxes=boxes)


def with_labels(tree: KdTree, labels: Array) -> KdTree:
    """Return the tree with int32 labels, one for each position and none negative, for traversals to skip."""
    tree = tree._replace(labels=np.empty_like(tree.labels))
    _fill_labels(labels, tree.labels)
    return tree


@kernel
def _split_levels(tree: KdTree, spans: Array, tiles: int, levels: int, root: int) -> None:
    """Split `levels` levels of the tree, down from a node that has `tiles` tiles.

    A group's span is the range of tiles that hold no other group's rows.
    """
    for level in range(levels):
        size = tiles >> level
        for node in range(root << level, (root + 1) << level):
            first = node * size - len(tree.axes)
            middle = first + size // 2
            if middle < len(tree.packed):
                group = tree.groups[middle]
                start, stop = max(first, spans[group, 0]), min(first + size, spans[group, 1])
                if start < middle < stop:
                    _split(tree, node, start, middle, stop)


@inline
def _split(tree: KdTree, node: int, start: int, middle: int, stop: int) -> None:
    """Split some tiles on their most spread feature, and the rows that tie at the cut on the next most spread.

    Otherwise both halves would cover all of those rows' region. Equal rows are left in order, and searches go left
    first.
    """
    axis = second = 0
    widest, next_widest, step = 0.0, 0.0, 1 + (stop - start - 1) // _SAMPLED_TILES
    while step and widest == 0:
        for feature in range(tree.packed.shape[1]):
            spread = _spread(tree.packed, feature, start, min(stop, len(tree.packed) - 1), step)
            if spread > widest:
                axis, widest, second, next_widest = feature, spread, axis, widest
            elif spread > next_widest:
                second, next_widest = feature, spread
        step = 1 if step > 1 else 0  # the sampled rows may all be equal
    key, cut, is_tied = _SplitKey(axis, _NO_AXIS, 0.0), 0.0, False
    while True:
        low, high = _extent(tree.packed, key.axis, start, stop)
        if key.tied_axis == _NO_AXIS and not low < high:
            return
        cut, is_tied = _find_cut(tree.packed, key, start, middle, stop, low, high)
        if key.tied_axis != _NO_AXIS:
            break
        tree.axes[node], tree.cuts[node] = axis, cut
        if not is_tied or next_widest == 0:
            break
        key = _SplitKey(second, axis, cut)
    for or_equal in range(1 + is_tied):
        _exchange(tree.packed, tree.order, key, start, middle, stop, cut, or_equal)


@inline
def _keys(packed: Floats, tile: int, key: _SplitKey) -> Lanes:
    values = tile_feature(packed, tile, key.axis)
    if key.tied_axis == _NO_AXIS:
        return values
    firsts = tile_feature(packed, tile, key.tied_axis)
    return select(firsts < key.tied_value, -np.inf, select(firsts == key.tied_value, values, np.inf))


@inline
def _spread(packed: Floats, feature: int, start: int, stop: int, step: int) -> float:
    """Return a feature's absolute deviations from its mean, summed over some tiles. Its range would follow outliers."""
    origin, sums, count = packed[start, feature, 0], broadcast(0.0, WIDTH), 0
    for tile in range(start, stop, step):
        sums, count = sums + (tile_feature(packed, tile, feature) - origin), count + WIDTH
    mean, sums = origin + total(sums) / count, broadcast(0.0, WIDTH)
    for tile in range(start, stop, step):
        sums += absolute(tile_feature(packed, tile, feature) - mean)
    return total(sums)  # type: ignore[no-any-return]


@inline
def _extent(packed: Floats, feature: int, start: int, stop: int) -> tuple[float, float]:
    """Return the minimum and maximum of a feature in some tiles."""
    low, high = broadcast(np.inf, WIDTH), broadcast(-np.inf, WIDTH)
    for tile in range(start, stop):
        values = tile_feature(packed, tile, feature)
        low, high = minimum(values, low), maximum(values, high)
    return min_lane(low), max_lane(high)


@inline
def _find_cut(
    packed: Floats, key: _SplitKey, start: int, middle: int, stop: int, low: float, high: float
) -> tuple[float, bool]:
    """Return the value that sorting would put first in the middle tile, and whether some before it would be equal.

    Each pass counts the values below a guess, which moves nothing and has no branch. Guesses interpolate; in case
    the values are very uneven, every second one soon halves the interval instead.
    """
    rank, below, through, passes = (middle - start) * WIDTH, 0.0, float((stop - start) * WIDTH), 0
    while low < high and below < rank:
        share = 0.5 if passes > 6 and passes & 1 else (rank - below) / (through - below)
        guess = low + share * (high - low)
        guess = guess if low < guess < high else high
        counts, under, over = broadcast(0.0, WIDTH), broadcast(low, WIDTH), broadcast(high, WIDTH)
        for tile in range(start, stop):
            values = _keys(packed, tile, key)
            is_below = values < guess
            counts += select(is_below, broadcast(1.0, WIDTH), 0.0)
            under = maximum(select(is_below, values, low), under)
            over = minimum(select(is_below, high, values), over)
        count, passes = total(counts), passes + 1
        if count <= rank:
            low, below = min_lane(over), count
        else:
            high, through = max_lane(under), count
    return low, below < rank


@inline
def _exchange(
    packed: Floats,
    order: Array,
    key: _SplitKey,
    start: int,
    middle: int,
    stop: int,
    cut: float,
    or_equal: int,
) -> None:
    """Swap rows on the left that are not below the cut with rows on the right that are, while both last."""
    left, right, lefts, rights = start - 1, middle - 1, 0, 0
    while True:
        while lefts == 0 and left + 1 < middle:
            left += 1
            lefts = _below(_keys(packed, left, key), cut, or_equal) ^ (2**WIDTH - 1)
        while rights == 0 and right + 1 < stop:
            right += 1
            rights = _below(_keys(packed, right, key), cut, or_equal)
        if lefts == 0 or rights == 0:
            return
        a, b = np.uint64(left), np.uint64(right)
        while lefts != 0 and rights != 0:
            i, j = np.uint64(lowest_bit(lefts)), np.uint64(lowest_bit(rights))
            lefts, rights = lefts & (lefts - 1), rights & (rights - 1)
            for feature in range(np.uint64(packed.shape[1])):
                packed[a, feature, i], packed[b, feature, j] = packed[b, feature, j], packed[a, feature, i]
            i, j = a * np.uint64(WIDTH) + i, b * np.uint64(WIDTH) + j
            order[i], order[j] = order[j], order[i]


@inline
def _below(values: Lanes, cut: float, or_equal: int) -> int:
    return int(bits(values <= cut) if or_equal else bits(values < cut))


@kernel
def _fill_lowest_boxes(packed: Floats, tiles: int, start: int, stop: int, boxes: Floats) -> None:
    for box in range(start, stop):
        for feature in range(packed.shape[1]):
            extent = _extent(packed, feature, box * tiles, min((box + 1) * tiles, len(packed)))
            boxes[box, feature, 0], boxes[box, feature, 1] = extent


def _reduce_upward(nodes: Array, combine: np.ufunc) -> None:
    """Fill the inner nodes of a tree from their children."""
    size = len(nodes) // 2
    while size > 1:
        combine(nodes[size : 2 * size : 2], nodes[size + 1 : 2 * size : 2], out=nodes[size // 2 : size])
        size //= 2


def _fill_firsts(order: Array, firsts: Array) -> None:
    lowest = np.minimum.reduceat(order, np.arange(0, len(order) - 1, WIDTH))
    firsts[:] = order[-1]
    firsts[len(firsts) // 2 :][: len(lowest)] = lowest
    _reduce_upward(firsts, np.minimum)


@kernel
def _fill_labels(labels: Array, nodes: Array) -> None:
    """Give each node the label of its rows, or MIXED. Empty leaves take the last row's, so that they mix nothing."""
    n_rows, n_leaves = len(labels), len(nodes) // 2
    for tile in range(n_leaves):
        label, differences = labels[min(tile * WIDTH, n_rows - 1)], 0
        for position in range(tile * WIDTH, min((tile + 1) * WIDTH, n_rows)):
            differences |= labels[np.uint64(position)] ^ label
        nodes[n_leaves + tile] = MIXED if differences else label
    for node in range(n_leaves - 1, 0, -1):
        nodes[node] = nodes[2 * node] if nodes[2 * node] == nodes[2 * node + 1] else MIXED


@kernel
def fill_homes(tree: KdTree, rows: Floats, groups: Array, start: int, stop: int, homes: Array) -> None:
    """Find each packed new row's home: the tile that it would belong to, given its group."""
    for row in range(start, stop):
        node, tile, half = 1, 0, len(tree.axes) // 2
        while half:
            goes_right = False
            if tile + half < len(tree.packed):
                group, value = tree.groups[tile + half], row_feature(rows, row, tree.axes[node])
                goes_right = (groups[row] > group) | ((groups[row] == group) & (value > tree.cuts[node]))
            node, tile, half = 2 * node + goes_right, tile + half * goes_right, half // 2
        homes[row] = tile
