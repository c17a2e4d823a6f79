"""The k-d tree read four levels at a time, for searches that go one query after another.

The nodes 16v to 16v + 15 lie four levels below node v, so they make tile v of any packed array of nodes, and one
vector tests them all. A search starts at node 0: its tile holds the top level, beside nodes that are left empty.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei._simd.packed import WIDTH, pack_rows
from julei.distances.kernels._dispatch import DistanceKernel
from julei.neighbors._index import Index

_MAX_LEVELS = 8


class TiledTree(NamedTuple):
    distance_kernel: DistanceKernel
    packed: Floats
    boxes: Floats  # (sixteen nodes, feature and side, node); empty if the metric has none
    n_leaves: int  # tile t of the rows is node `n_leaves + t`

    @classmethod
    def of(cls, index: Index, threads: Threads) -> "TiledTree":
        """Return the tree of an index that has neither a prefilter nor principal axes."""
        tree, n_leaves = index.tree, len(index.tree.axes)
        boxes = np.empty((0, 2 * tree.packed.shape[1], WIDTH))
        if len(tree.boxes):
            nodes = np.concatenate([tree.boxes, np.empty((WIDTH, *tree.boxes.shape[1:]))])
            top = 1 << (n_leaves.bit_length() - 1) % 4
            nodes[:top] = nodes[2 * top : WIDTH] = np.inf, -np.inf
            boxes = pack_rows(nodes.reshape(len(nodes), -1), threads)
        return cls(index.data.distance_kernel, tree.packed, boxes, n_leaves)


def node_stack() -> Array:
    """Return room for the nodes that a search has yet to visit."""
    return np.empty(_MAX_LEVELS * WIDTH, np.int64)
