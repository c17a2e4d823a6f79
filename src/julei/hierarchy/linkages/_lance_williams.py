"""Clusters as rows of a distance matrix, merged by the formulas of Lance and Williams (1967).

A pair's distance is in the row of its higher node, so a merge writes one row and no column. For Ward, centroid
and median linkage the distances are squared.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._simd.vector import maximum
from julei.hierarchy.linkages._queue import COMPLETE, WARD, MergeQueue, add_nearest, shares


class LinkageMatrix(NamedTuple):
    method: int
    distances: Floats  # at first, only those below the diagonal
    live: Array  # the heads, in order of node

    @classmethod
    def of(cls, method: int, distances: Floats) -> "LinkageMatrix":
        return cls(method, distances, np.arange(len(distances), dtype=np.int32))


def search_matrix(clusters: LinkageMatrix, queue: MergeQueue, a: int) -> float:
    """List the nearest lower nodes of cluster a in the queue, and return roughly the cycles taken."""
    add_nearest(queue, a, clusters.distances[a])
    return 20.0 * len(queue.nodes)


def join_in_matrix(clusters: LinkageMatrix, queue: MergeQueue, a: int, b: int) -> None:
    """Overwrite a's row with the distances from the union of a and b to every other live cluster."""
    D, live, count = clusters.distances, clusters.live, 0
    p, q = shares(queue, clusters.method, a, b)
    size_a, size_b, node_a, node_b = queue.sizes[a], queue.sizes[b], queue.nodes[a], queue.nodes[b]
    i, j, height = np.uint64(a), np.uint64(b), queue.keys[0]
    for at in range(len(queue.nodes) - queue.n_merged[0]):
        k = np.uint64(live[at])
        if (k == i) | (k == j):
            continue
        node = queue.nodes[k]
        to_a, to_b = D[i, k] if node < node_a else D[k, i], D[j, k] if node < node_b else D[k, j]
        if clusters.method == COMPLETE:
            D[i, k] = maximum(to_a, to_b)
        elif clusters.method < WARD:  # average and weighted
            D[i, k] = to_a + q * (to_b - to_a)
        elif clusters.method == WARD:
            size = queue.sizes[k]
            weighted = (size_a + size) * to_a + (size_b + size) * to_b - size * height
            D[i, k] = weighted / (size_a + size_b + size)
        else:  # centroid and median
            D[i, k] = p * to_a + q * to_b - p * q * height
        live[np.uint64(count)], count = k, count + 1
    live[count] = a
