"""The live clusters, and a heap of their distances to their nearest neighbours.

*Nodes* are numbered as SciPy numbers them: first the rows, then one for each merge. Arrays are indexed by a
cluster's *head*, which is one of its rows. Each cluster tracks only its distances to lower nodes, so a cluster
that keeps growing is nobody's neighbour, and its growth sets off no search but its own. The lower nodes only get
fewer, so a list of the nearest stays valid until all on it have merged.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty
from julei._compile.jit import inline
from julei._simd.memory import load_lanes
from julei._simd.packed import WIDTH
from julei._simd.vector import bits, lowest_bit, min_lane

METHODS = ("complete", "average", "weighted", "ward", "centroid", "median")
COMPLETE, AVERAGE, WEIGHTED, WARD, CENTROID, MEDIAN = range(6)

NOBODY = -1
PAUSE = -1.0  # a search returns roughly the cycles that it took, or this if it must be called again
MERGED = 2**31 - 1  # stands in `nodes` for a row that no longer heads a cluster
MAX_ROWS = MERGED // 2  # so that nodes fit in int32
_CHILDREN = 8  # of an entry of the heap: one cache line


class MergeQueue(NamedTuple):
    heads: Array  # of each node
    nodes: Array  # by head, as are the next three
    sizes: Floats
    neighbors: Array  # the nearest few lower nodes in order, which may have merged since; then NOBODY
    distances: Floats  # to those
    keys: Floats  # the heap: at most the distance from each entry to any lower node
    entries: Array  # nodes, some of them merged
    pairs: Array  # the heads of each merge; the first heads the union
    heights: Floats
    n_merged: Array  # one number

    @classmethod
    def of(cls, sizes: Floats, n_neighbors: int) -> "MergeQueue":
        n = len(sizes)
        keys = aligned_empty((n + 2 * _CHILDREN,), np.float64)[_CHILDREN - 1 :]
        keys[:n], keys[n:] = 0, np.inf
        heads, nodes, entries = (np.arange(count, dtype=np.int32) for count in (2 * n - 1, n, n))
        neighbors, distances = np.full((n, n_neighbors), NOBODY, np.int32), np.zeros((n, n_neighbors))
        pairs, heights = np.empty((n - 1, 2), np.int32), np.empty(n - 1)
        return cls(heads, nodes, sizes, neighbors, distances, keys, entries, pairs, heights, np.zeros(1, int))

    @property
    def n_clusters(self) -> int:
        return len(self.nodes) - int(self.n_merged[0])

    def order_heap(self) -> None:
        """Give the heap the keys of a first search by every row."""
        self.entries[:] = self.distances[:, 0].argsort(kind="stable")
        self.keys[: len(self.entries)] = self.distances[self.entries, 0]


@inline
def is_live(queue: MergeQueue, node: int) -> bool:
    """Return whether a node is a cluster that has not merged yet."""
    return node != NOBODY and queue.nodes[np.uint64(queue.heads[np.uint64(node)])] == node


@inline
def shares(queue: MergeQueue, method: int, a: int, b: int) -> tuple[float, float]:
    """Return the weight of each of two clusters in their union. The two add up to 1."""
    if (method == WEIGHTED) | (method == MEDIAN):
        return 0.5, 0.5
    size = queue.sizes[a] + queue.sizes[b]
    return queue.sizes[a] / size, queue.sizes[b] / size


@inline
def clear_neighbors(queue: MergeQueue, a: int) -> None:
    for rank in range(queue.neighbors.shape[1]):
        queue.neighbors[np.uint64(a), rank], queue.distances[np.uint64(a), rank] = NOBODY, np.inf


@inline
def add_neighbor(queue: MergeQueue, a: int, b: int, distance: float) -> float:
    """Put b among a's neighbours in place of the farthest, and return the distance that the next must beat."""
    neighbors, distances = queue.neighbors[a], queue.distances[a]
    rank = len(neighbors) - 1
    while rank and distance < distances[rank - 1]:
        neighbors[rank], distances[rank] = neighbors[rank - 1], distances[rank - 1]
        rank -= 1
    neighbors[rank], distances[rank] = queue.nodes[b], distance
    return distances[-1]  # type: ignore[no-any-return]


@inline
def add_nearest(queue: MergeQueue, a: int, distances: Floats) -> None:
    """Find a's neighbours, given a distance for each head of a lower node."""
    limit, node = np.inf, queue.nodes[a]
    stop = min(node, len(queue.nodes))
    for first in range(0, stop, WIDTH):
        is_nearer = load_lanes(distances, first, WIDTH) < limit
        lanes = bits(is_nearer & (load_lanes(queue.nodes, first, WIDTH) < node))
        while lanes:
            b, lanes = first + lowest_bit(lanes), lanes & (lanes - 1)
            if b < stop and distances[b] < limit:
                limit = add_neighbor(queue, a, b, distances[b])


@inline
def record(queue: MergeQueue, a: int, b: int) -> None:
    """Merge b into a at the heap's first key, and give that entry to the union."""
    step = queue.n_merged[0]
    queue.pairs[step, 0], queue.pairs[step, 1], queue.heights[step] = a, b, queue.keys[0]
    node = len(queue.nodes) + step
    queue.heads[node], queue.nodes[a], queue.nodes[b], queue.entries[0] = a, node, MERGED, node
    queue.sizes[a] += queue.sizes[b]
    queue.n_merged[0] = step + 1


@inline
def sift_down(queue: MergeQueue, key: float) -> None:
    """Give the first entry a new key. It stays ahead of equal ones, so ties don't cause searches in vain."""
    keys, entries = queue.keys, queue.entries
    entry, at = entries[0], np.uint64(0)
    while np.int64(at) * _CHILDREN + 1 < len(entries):
        first = np.int64(at) * _CHILDREN + 1
        children = load_lanes(keys, first, _CHILDREN)
        lowest = min_lane(children)
        if lowest >= key:
            break
        child = np.uint64(first + lowest_bit(bits(children == lowest)))
        keys[at], entries[at], at = lowest, entries[child], child
    keys[at], entries[at] = key, entry
