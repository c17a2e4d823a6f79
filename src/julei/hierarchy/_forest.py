"""The clusters so far, and a heap of their distances to their neighbours.

Nodes are numbered as SciPy numbers them: first the rows, then one for each merge. A cluster is known by its *head*,
one of its rows. Each cluster answers only for the pairs that it forms with lower nodes, so a cluster that keeps
growing is nobody's neighbour, and its growth sets off no search but its own.
"""

from typing import NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats, aligned_empty
from julei._engine.jit import inline
from julei._engine.memory import load_lanes
from julei._engine.stacks import WIDTH
from julei._engine.vector import bits, least, lowest_bit

METHODS = ("complete", "average", "weighted", "ward", "centroid", "median")
COMPLETE, AVERAGE, WEIGHTED, WARD, CENTROID, MEDIAN = range(6)

NOBODY = -1
PAUSE = -2  # in place of a neighbour: the search needs work that the driver should share among threads
GONE = 2**31 - 1  # the node of a row that is no head
_CHILDREN = 8  # of an entry of the heap: one cache line


class Forest(NamedTuple):
    heads: Array  # of each node
    nodes: Array  # by head, as are the next two
    sizes: Floats
    neighbors: Array  # the nearest lower node, which may have merged since; NOBODY before a search
    keys: Floats  # the heap: at most the distance from each entry to any lower node
    entries: Array  # nodes, some of them merged
    pairs: Array  # the heads of each merge; the first heads the union
    heights: Floats
    n_merged: Array  # one number

    @classmethod
    def of(cls, sizes: Floats) -> "Forest":
        n = len(sizes)
        keys = aligned_empty((n + 2 * _CHILDREN,), np.float64)[_CHILDREN - 1 :]
        keys[:n], keys[n:] = 0, np.inf
        heads, nodes, entries = (np.arange(count, dtype=np.int32) for count in (2 * n - 1, n, n))
        neighbors, pairs = np.full(n, NOBODY, np.int32), np.empty((n - 1, 2), np.int32)
        return cls(heads, nodes, sizes, neighbors, keys, entries, pairs, np.empty(n - 1), np.zeros(1, int))

    @property
    def n_clusters(self) -> int:
        return len(self.nodes) - int(self.n_merged[0])

    def order_heap(self) -> None:
        """Make a heap of keys that were written by row."""
        self.entries[:] = self.keys[: len(self.entries)].argsort(kind="stable")
        self.keys[: len(self.entries)] = self.keys[self.entries]


Nearest = tuple[int, float, float]  # a head, NOBODY or PAUSE; its distance; roughly the cycles spent


@inline
def stands(forest: Forest, node: int) -> bool:
    return node != NOBODY and forest.nodes[np.uint64(forest.heads[np.uint64(node)])] == node


@inline
def shares(forest: Forest, method: int, a: int, b: int) -> tuple[float, float]:
    """What each of two clusters counts for in their union."""
    if method == WEIGHTED or method == MEDIAN:
        return 0.5, 0.5
    size = forest.sizes[a] + forest.sizes[b]
    return forest.sizes[a] / size, forest.sizes[b] / size


@inline
def nearest_lower(forest: Forest, a: int, distances: Floats) -> tuple[int, float]:
    """Return the head of the nearest node below a's, given a distance for each head, and that distance."""
    nearest, best, node = NOBODY, np.inf, forest.nodes[a]
    stop = min(node, len(forest.nodes))
    for first in range(0, stop, WIDTH):
        is_nearer = load_lanes(distances, first, WIDTH) < best
        lanes = bits(is_nearer & (load_lanes(forest.nodes, first, WIDTH) < node))
        while lanes:
            head, lanes = first + lowest_bit(lanes), lanes & (lanes - 1)
            if head < stop and distances[head] < best:
                nearest, best = head, distances[head]
    return nearest, best


@inline
def record(forest: Forest, a: int, b: int) -> None:
    """Merge b into a at the heap's least key, and give that entry to the union."""
    step = forest.n_merged[0]
    forest.pairs[step, 0], forest.pairs[step, 1], forest.heights[step] = a, b, forest.keys[0]
    node = len(forest.nodes) + step
    forest.heads[node], forest.nodes[a], forest.nodes[b], forest.entries[0] = a, node, GONE, node
    forest.sizes[a] += forest.sizes[b]
    forest.neighbors[a], forest.n_merged[0] = NOBODY, step + 1


@inline
def sink(forest: Forest, key: float) -> None:
    """Give the first entry a new key. It stays ahead of equal ones, so ties don't cause searches in vain."""
    keys, entries = forest.keys, forest.entries
    entry, place = entries[0], np.uint64(0)
    while np.int64(place) * _CHILDREN + 1 < len(entries):
        first = np.int64(place) * _CHILDREN + 1
        children = load_lanes(keys, first, _CHILDREN)
        lowest = least(children)
        if lowest >= key:
            break
        child = np.uint64(first + lowest_bit(bits(children == lowest)))
        keys[place], entries[place], place = lowest, entries[child], child
    keys[place], entries[place] = key, entry
