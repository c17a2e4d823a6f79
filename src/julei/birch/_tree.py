"""The tree of clustering features of Zhang, Ramakrishnan and Livny (1996).

An entry keeps its rows' squared distances from their mean, where the paper has their squared norms, which cancel far
from the origin. Node 0 is the root. On every tie the first entry wins.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, Floats, frozen, round_up
from julei._backends.budget import require_memory
from julei._backends.threads import split
from julei._compile.jit import inline, kernel
from julei._messages.progress import Advance
from julei._simd.host import SUM_LANES
from julei._simd.memory import load_lanes, store
from julei._simd.vector import bits, broadcast, lowest_bit, min_lane, minimum

_LEAF = -1  # the child of an entry that is a subcluster
_BLOCK_WORK = 2**24  # rows × entries of a node × columns, between two chances for Ctrl-C


class FeatureTree(NamedTuple):
    """The entries of all nodes, one node after another."""

    lengths: Array  # the number of each node's entries
    children: Array
    counts: Array
    sums: Floats
    scatters: Floats  # of a subcluster: the sum of its rows' squared distances from their mean

    @classmethod
    def empty(cls, n_features: int) -> "FeatureTree":
        none = np.empty(0, np.int64)
        return cls(np.zeros(1, np.int64), none, none, np.empty((0, n_features)), np.empty(0))

    def subclusters(self) -> tuple[Floats, Array, Floats]:
        """Return the centres, sizes and radii of the leaves' entries."""
        is_leaf = self.children == _LEAF
        counts = self.counts[is_leaf]
        return self.sums[is_leaf] / counts[:, None], counts, np.sqrt(self.scatters[is_leaf] / counts)

    def with_rows(self, X: Any, threshold: float, branching_factor: int, advance: Advance) -> "FeatureTree":
        """Return the tree that has also taken these rows, in their order."""
        n_rows, n_features = X.shape
        limit = min(branching_factor, len(self.counts) + n_rows)
        width = round_up(max(limit, int(self.lengths.max())) + 1, SUM_LANES)
        nodes, n_nodes = _Slots.of(self, width), len(self.lengths)
        for start, stop in split(n_rows, 1 + _BLOCK_WORK // (width * n_features)):
            block = X[start:stop].toarray() if sparse.issparse(X) else X[start:stop]
            rows = frozen(block.astype(np.float64, copy=False))
            while len(rows):
                scratch = np.empty((len(nodes.lengths), 2), np.int64), np.empty((3, width))
                n_done, n_nodes = _insert(nodes, n_nodes, rows, threshold * threshold, limit, *scratch)
                if len(rows := rows[n_done:]):
                    nodes = nodes.doubled()
            advance(stop - start)
        return nodes.packed(n_nodes)


class _Slots(NamedTuple):
    """A tree while it grows: each node has a row of slots, with room for one entry too many."""

    lengths: Array
    successors: Array  # a list of all nodes from the root, in which a new node follows the one that it left
    children: Array
    counts: Array
    sums: Floats  # [node, slot, feature]
    scatters: Floats
    centers: Floats  # [node, feature, slot]

    @classmethod
    def zeros(cls, n_nodes: int, width: int, n_features: int) -> "_Slots":
        purpose = f"A tree of {n_nodes:,} nodes, each for {width:,} dense centres of {n_features:,} columns,"
        advice = "Raise threshold, lower branching_factor, or use fewer columns."
        require_memory(12 * n_nodes * width * (2 * n_features + 3), purpose, advice)
        integers = (np.zeros(shape, np.int64) for shape in 2 * [n_nodes] + 2 * [(n_nodes, width)])
        shapes = (n_nodes, width, n_features), (n_nodes, width), (n_nodes, n_features, width)
        return cls._make([*integers, *map(np.zeros, shapes)])

    @classmethod
    def of(cls, tree: FeatureTree, width: int) -> "_Slots":
        n_nodes = len(tree.lengths)
        nodes = cls.zeros(n_nodes + 2, width, tree.sums.shape[1])
        nodes.lengths[:n_nodes], nodes.successors[:n_nodes] = tree.lengths, np.arange(1, n_nodes + 1)
        used = np.arange(width) < nodes.lengths[:, None]
        for name in FeatureTree._fields[1:]:
            getattr(nodes, name)[used] = getattr(tree, name)
        nodes.centers.transpose(0, 2, 1)[used] = tree.sums / tree.counts[:, None]
        return nodes

    def doubled(self) -> "_Slots":
        n_nodes, width, n_features = self.sums.shape
        larger = self.zeros(2 * n_nodes, width, n_features)
        for old, new in zip(self, larger, strict=True):
            new[:n_nodes] = old
        return larger

    def packed(self, n_nodes: int) -> FeatureTree:
        """Return the tree, with its nodes numbered along `successors`."""
        order = np.zeros(n_nodes, np.int64)
        for position in range(1, n_nodes):
            order[position] = self.successors[order[position - 1]]
        positions, slots = np.nonzero(np.arange(self.counts.shape[1]) < self.lengths[order, None])
        used = order[positions], slots
        children = np.where(self.children[used] == _LEAF, _LEAF, order.argsort()[self.children[used]])
        return FeatureTree(
            self.lengths[order], children, self.counts[used], self.sums[used], self.scatters[used]
        )


@kernel
def _insert(
    nodes: _Slots, n_nodes: int, X: Floats, max_variance: float, limit: int, path: Array, squared: Floats
) -> tuple[int, int]:
    """Insert rows while there is room for the nodes that they may split. Return the numbers of rows and of nodes."""
    for row in range(len(X)):
        node = depth = slot = 0
        while nodes.lengths[node]:
            slot = _measure(nodes, node, X[row], squared[0])
            if nodes.children[node, slot] == _LEAF:
                break
            path[depth, 0], path[depth, 1] = node, slot
            node, depth = nodes.children[node, slot], depth + 1
        if n_nodes + depth + 2 > len(nodes.lengths):
            return row, n_nodes
        count = nodes.counts[node, slot]
        scatter = nodes.scatters[node, slot] + squared[0, slot] * count / (count + 1)
        if count == 0 or scatter / (count + 1) > max_variance:
            slot, scatter = _append(nodes, node, _LEAF), 0.0
        nodes.scatters[node, slot] = scatter
        _add(nodes, node, slot, X[row], 1)
        for level in range(depth):
            _add(nodes, path[level, 0], path[level, 1], X[row], 1)
        while nodes.lengths[node] > limit and depth >= 0:
            depth -= 1
            first, second = node, n_nodes
            if depth < 0:  # The root keeps its number, and gets two new children.
                first, second = n_nodes, n_nodes + 1
                nodes.successors[first], nodes.successors[0] = nodes.successors[0], first
            nodes.successors[second], nodes.successors[first] = nodes.successors[first], second
            _split(nodes, node, first, second, squared)
            n_nodes = second + 1
            node, slot = (0, _append(nodes, 0, first)) if depth < 0 else (path[depth, 0], path[depth, 1])
            _summarize(nodes, node, slot)
            _summarize(nodes, node, _append(nodes, node, second))
    return len(X), n_nodes


@inline
def _measure(nodes: _Slots, node: int, point: Floats, squared: Floats) -> int:
    """Fill in the squared distances from a point to a node's entries, and return the nearest."""
    length, lowest = nodes.lengths[node], broadcast(np.inf, SUM_LANES)
    for first in range(0, length, SUM_LANES):
        sums = broadcast(0.0, SUM_LANES)
        for feature in range(len(point)):
            differences = load_lanes(nodes.centers, (node, feature, first), SUM_LANES) - point[feature]
            sums += differences * differences
        store(squared, first, sums)
    for slot in range(length, -(-length // SUM_LANES) * SUM_LANES):
        squared[slot] = np.inf
    for first in range(0, length, SUM_LANES):
        lowest = minimum(load_lanes(squared, first, SUM_LANES), lowest)
    for first in range(0, length, SUM_LANES):
        found = bits(load_lanes(squared, first, SUM_LANES) == min_lane(lowest))
        if found:
            return first + lowest_bit(found)  # type: ignore[no-any-return]
    return 0


@inline
def _append(nodes: _Slots, node: int, child: int) -> int:
    slot: int = nodes.lengths[node]
    nodes.lengths[node] += 1
    nodes.children[node, slot], nodes.counts[node, slot], nodes.scatters[node, slot] = child, 0, 0.0
    return slot


@inline
def _add(nodes: _Slots, node: int, slot: int, sums: Floats, count: int) -> None:
    """Add some rows to an entry. One of count 0 is empty, whatever sums were left in its slot."""
    before = nodes.counts[node, slot]
    nodes.counts[node, slot] = before + count
    for feature in range(len(sums)):
        total = sums[feature] + (nodes.sums[node, slot, feature] if before else 0.0)
        nodes.sums[node, slot, feature], nodes.centers[node, feature, slot] = total, total / (before + count)


@inline
def _summarize(nodes: _Slots, node: int, slot: int) -> None:
    """Make an entry the sum of its child's."""
    child, nodes.counts[node, slot] = nodes.children[node, slot], 0
    for each in range(nodes.lengths[child]):
        _add(nodes, node, slot, nodes.sums[child, each], nodes.counts[child, each])


@inline
def _split(nodes: _Slots, node: int, first: int, second: int, squared: Floats) -> None:
    """Share a node's entries between the two that are farthest apart. `first` may be the node itself."""
    length, farthest, seed, other = nodes.lengths[node], 0.0, 0, 1
    for slot in range(length):
        _measure(nodes, node, nodes.centers[node, :, slot], squared[0])
        for later in range(slot + 1, length):
            if squared[0, later] > farthest:
                farthest, seed, other = squared[0, later], slot, later
    for side in range(2):
        _measure(nodes, node, nodes.centers[node, :, other if side else seed], squared[1 + side])
    nodes.lengths[node] = 0
    for slot in range(length):
        target = first if slot == seed or squared[1, slot] < squared[2, slot] else second
        count, scatter = nodes.counts[node, slot], nodes.scatters[node, slot]
        place = _append(nodes, target, nodes.children[node, slot])
        nodes.scatters[target, place] = scatter
        _add(nodes, target, place, nodes.sums[node, slot], count)
