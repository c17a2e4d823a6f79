"""Clusters as lines of a matrix, joined by the formulas of Lance and Williams.

A pair's distance is in the line of its higher node, so a merge writes one line and no column. For Ward, centroid
and median linkage the distances are squared.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._simd.vector import maximum
from julei.hierarchy.linkages._merge_queue import COMPLETE, WARD, MergeQueue, admit_nearest, shares


class LinkageMatrix(NamedTuple):
    method: int
    distances: Floats  # at first, only those below the diagonal
    standing: Array  # the heads, in order of node

    @classmethod
    def of(cls, method: int, distances: Floats) -> "LinkageMatrix":
        return cls(method, distances, np.arange(len(distances), dtype=np.int32))


def search_table(clusters: LinkageMatrix, queue: MergeQueue, a: int) -> float:
    admit_nearest(queue, a, clusters.distances[a])
    return 20.0 * len(queue.nodes)


def join_in_table(clusters: LinkageMatrix, queue: MergeQueue, a: int, b: int) -> None:
    D, standing, count = clusters.distances, clusters.standing, 0
    p, q = shares(queue, clusters.method, a, b)
    size_a, size_b, node_a, node_b = queue.sizes[a], queue.sizes[b], queue.nodes[a], queue.nodes[b]
    i, j, height = np.uint64(a), np.uint64(b), queue.keys[0]
    for place in range(len(queue.nodes) - queue.n_merged[0]):
        k = np.uint64(standing[place])
        if (k == i) | (k == j):
            continue
        node = queue.nodes[k]
        to_a, to_b = D[i, k] if node < node_a else D[k, i], D[j, k] if node < node_b else D[k, j]
        if clusters.method == COMPLETE:
            D[i, k] = maximum(to_a, to_b)
        elif clusters.method < WARD:
            D[i, k] = to_a + q * (to_b - to_a)
        elif clusters.method == WARD:
            size = queue.sizes[k]
            D[i, k] = ((size_a + size) * to_a + (size_b + size) * to_b - size * height) / (
                size_a + size_b + size
            )
        else:
            D[i, k] = p * to_a + q * to_b - p * q * height
        standing[np.uint64(count)], count = k, count + 1
    standing[count] = a
