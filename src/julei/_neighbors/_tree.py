"""A k-d tree whose leaves are the tiles of a stack.

Node 1 is the root, node v has the children 2v and 2v + 1, and tile t is node `n_leaves + t`. The number of leaves
is a power of two, so the last nodes of each level may be empty. A row's place in the stack is its *position*.
"""

from typing import NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats
from julei._engine.jit import inline, kernel
from julei._engine.stacks import WIDTH, row_feature, tile_feature
from julei._engine.threads import Block, Threads
from julei._engine.vector import broadcast, greatest, least, maximum, minimum

MIXED = -1  # the label of a node whose rows have several
_CACHED_VALUES = 2**16


class Tree(NamedTuple):
    stack: Floats
    order: Array  # the row at each position; then n, for "no row"
    groups: Array  # of each tile's first row. Splits keep each group together
    axes: Array  # of each inner node's split
    cuts: Floats  # the least value of the split group's rows on the right
    boxes: Floats  # (node, feature, low or high); only the nodes that it reaches have one
    firsts: Array  # each node's lowest row, or n
    labels: Array  # int32: the one that all of a node's rows have, or MIXED


def plain_tree(stack: Floats, order: Array, edges: Array) -> Tree:
    """Return a tree that leaves the rows as they are and has no boxes. Group g starts at position `edges[g]`."""
    n_leaves = 1 << (len(stack) - 1).bit_length()
    tree = Tree(
        stack,
        np.append(order, len(order)),
        np.searchsorted(edges, np.arange(len(stack)) * WIDTH, side="right") - 1,
        np.zeros(n_leaves, np.int64),
        np.full(n_leaves, np.inf),
        np.empty((0, stack.shape[1], 2)),
        np.empty(2 * n_leaves, np.int64),
        np.full(2 * n_leaves, MIXED, np.int32),
    )
    _fill_firsts(tree.order, tree.firsts)
    return tree


def kd_tree(stack: Floats, order: Array, edges: Array, box_tiles: int, threads: Threads) -> Tree:
    """Reorder a stack in place, and return its tree. Nodes of at least `box_tiles`, a power of two, get boxes."""
    tree = plain_tree(stack, order, edges)
    n_rows, n_features, n_leaves = len(order), stack.shape[1], len(tree.axes)
    room = _Room(edges, np.empty(n_rows), np.empty(n_rows, np.uint32))
    width = 1  # of a level
    while width < n_leaves:
        rows = n_leaves // width * WIDTH
        levels = (n_leaves // width).bit_length() - 1 if rows * n_features <= _CACHED_VALUES else 1
        nodes = range(width, width + -(-n_rows // rows))
        threads.map(lambda node: _split_levels(tree, room, node, rows, levels), nodes)  # noqa: B023
        width <<= levels
    last = (n_rows - 1) % WIDTH
    stack[-1, :, last:] = stack[-1, :, last, None]
    _fill_firsts(tree.order, tree.firsts)

    n_lowest = max(1, n_leaves // box_tiles)
    boxes = np.empty((2 * n_lowest, n_features, 2))

    def fill(block: Block) -> None:
        _fill_lowest_boxes(stack, n_leaves // n_lowest, block.start, block.stop, boxes[n_lowest:])

    threads.map(fill, threads.blocks(n_lowest, stack.size / n_lowest))
    _merge_boxes(boxes)
    return tree._replace(boxes=boxes)


def with_labels(tree: Tree, labels: Array) -> Tree:
    """Return the tree with int32 labels, one for each position and none negative, for walks to skip."""
    tree = tree._replace(labels=np.empty_like(tree.labels))
    _fill_labels(labels, tree.labels)
    return tree


class _Room(NamedTuple):
    edges: Array
    values: Floats  # scratch for each position
    places: Array


@kernel
def _split_levels(tree: Tree, room: _Room, root: int, rows: int, levels: int) -> None:
    """Split some levels, from a node down that has room for so many rows."""
    n_rows, offset = len(room.values), len(tree.axes) * WIDTH
    for level in range(levels):
        size = rows >> level
        for node in range(root << level, (root + 1) << level):
            start = node * size - offset
            middle = start + size // 2
            if middle < n_rows:
                group = tree.groups[middle // WIDTH]
                begin, end = max(start, room.edges[group]), min(start + size, room.edges[group + 1])
                axis = tree.axes[node] = _widest(tree.stack, begin, end)
                tree.cuts[node] = _place(tree.stack, axis, room, begin, middle, end)
                _move(tree.stack, tree.order, room, begin, end)


@inline
def _extent(stack: Floats, feature: int, start: int, stop: int) -> tuple[float, float]:
    """The least and the greatest value in some tiles."""
    low, high = broadcast(np.inf, WIDTH), broadcast(-np.inf, WIDTH)
    for tile in range(start, stop):
        values = tile_feature(stack, tile, feature)
        low, high = minimum(low, values), maximum(high, values)
    return least(low), greatest(high)


@inline
def _widest(stack: Floats, start: int, stop: int) -> int:
    """The feature that varies most, over the whole tiles among some positions."""
    axis, widest = 0, 0.0
    for feature in range(stack.shape[1]):
        low, high = _extent(stack, feature, (start + WIDTH - 1) // WIDTH, stop // WIDTH)
        if high - low > widest:
            axis, widest = feature, high - low
    return axis


@inline
def _place(stack: Floats, axis: int, room: _Room, start: int, middle: int, stop: int) -> float:
    """Give each row a place on its side of the middle, and return the cut. Equal rows stay in order."""
    for i in range(start, stop):
        room.values[np.uint64(i)] = row_feature(stack, i, axis)
    cut, first_equal = _select(room.values, start, middle, stop)
    left, right, equals_left = start, middle, middle - first_equal
    for i in range(start, stop):
        value = row_feature(stack, i, axis)
        equals_left -= value == cut
        goes_left = (value < cut) | ((value == cut) & (equals_left >= 0))
        room.places[np.uint64(i)] = right + ((left - right) & -np.int64(goes_left))
        left, right = left + goes_left, right + 1 - goes_left
    return cut


@inline
def _select(values: Floats, start: int, middle: int, stop: int) -> tuple[float, int]:
    """The value that sorting would put in the middle, and the first place that it would have (quickselect)."""
    while True:
        quarter = (stop - start) // 4
        a, b, c = values[start + quarter], values[start + 2 * quarter], values[stop - 1 - quarter]
        pivot = maximum(minimum(a, b), minimum(maximum(a, b), c))
        edge = _partition(values, start, stop, pivot, False)
        if edge == start:
            edge = _partition(values, start, stop, pivot, True)
            if middle < edge:
                return pivot, start
        start, stop = (start, edge) if middle < edge else (edge, stop)


@inline
def _partition(values: Floats, start: int, stop: int, pivot: float, or_equal: bool) -> int:
    """Move the values below the pivot to the front, without a branch, and return where they end."""
    for i in range(start, stop):
        value = values[np.uint64(i)]
        values[np.uint64(i)] = values[np.uint64(start)]
        values[np.uint64(start)] = value
        start += value <= pivot if or_equal else value < pivot
    return start


@inline
def _move(stack: Floats, order: Array, room: _Room, start: int, stop: int) -> None:
    for feature in range(stack.shape[1]):
        for i in range(start, stop):
            room.values[room.places[np.uint64(i)]] = row_feature(stack, i, feature)
        for i in range(start, stop):
            stack[np.uint64(i // WIDTH), np.uint64(feature), i % WIDTH] = room.values[np.uint64(i)]
    for i in range(start, stop):
        room.values[room.places[np.uint64(i)]] = order[np.uint64(i)]
    for i in range(start, stop):
        order[np.uint64(i)] = room.values[np.uint64(i)]


@kernel
def _fill_lowest_boxes(stack: Floats, tiles: int, start: int, stop: int, boxes: Floats) -> None:
    for box in range(start, stop):
        for feature in range(stack.shape[1]):
            extent = _extent(stack, feature, box * tiles, min((box + 1) * tiles, len(stack)))
            boxes[box, feature, 0], boxes[box, feature, 1] = extent


@kernel
def _merge_boxes(boxes: Floats) -> None:
    for node in range(len(boxes) // 2 - 1, 0, -1):
        for feature in range(boxes.shape[1]):
            boxes[node, feature, 0] = minimum(boxes[2 * node, feature, 0], boxes[2 * node + 1, feature, 0])
            boxes[node, feature, 1] = maximum(boxes[2 * node, feature, 1], boxes[2 * node + 1, feature, 1])


@kernel
def _fill_firsts(order: Array, firsts: Array) -> None:
    n_rows, n_leaves = len(order) - 1, len(firsts) // 2
    for tile in range(n_leaves):
        first = n_rows
        for position in range(tile * WIDTH, min((tile + 1) * WIDTH, n_rows)):
            first = min(first, order[np.uint64(position)])
        firsts[n_leaves + tile] = first
    for node in range(n_leaves - 1, 0, -1):
        firsts[node] = min(firsts[2 * node], firsts[2 * node + 1])


@kernel
def _fill_labels(labels: Array, nodes: Array) -> None:
    """Empty nodes take the last row's label, so that they mix no node above them."""
    n_rows, n_leaves = len(labels), len(nodes) // 2
    for tile in range(n_leaves):
        label, differences = labels[min(tile * WIDTH, n_rows - 1)], 0
        for position in range(tile * WIDTH, min((tile + 1) * WIDTH, n_rows)):
            differences |= labels[np.uint64(position)] ^ label
        nodes[n_leaves + tile] = MIXED if differences else label
    for node in range(n_leaves - 1, 0, -1):
        nodes[node] = nodes[2 * node] if nodes[2 * node] == nodes[2 * node + 1] else MIXED


@kernel
def fill_homes(tree: Tree, rows: Floats, groups: Array, start: int, stop: int, homes: Array) -> None:
    """Find the tile that each row of another stack would belong to, given its group."""
    for row in range(start, stop):
        node, tile, half = 1, 0, len(tree.axes) // 2
        while half:
            goes_right = False
            if tile + half < len(tree.stack):
                group, value = tree.groups[tile + half], row_feature(rows, row, tree.axes[node])
                goes_right = (groups[row] > group) | ((groups[row] == group) & (value > tree.cuts[node]))
            node, tile, half = 2 * node + goes_right, tile + half * goes_right, half // 2
        homes[row] = tile
