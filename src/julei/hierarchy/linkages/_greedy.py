"""Merging the closest pair again and again, however clusters are held.

A cluster searches for its neighbour again only when its key comes first (Müllner 2011, "Modern hierarchical,
agglomerative clustering algorithms"). That needs no reducibility, so it serves centroid and median linkage too.
"""

from typing import Any

import numpy as np

from julei._compile.jit import by_type, kernel
from julei.hierarchy.linkages._centroids import Centroids, join_centers, search_centers
from julei.hierarchy.linkages._lance_williams import LinkageMatrix, join_in_table, search_table
from julei.hierarchy.linkages._members import Members, join_members, search_members
from julei.hierarchy.linkages._merge_queue import PAUSE, MergeQueue, forget_neighbors, record, sink, stands

Clusters = Centroids | Members | LinkageMatrix

_MAX_WORK = 100_000_000  # cycles of a call after which Ctrl-C is still prompt

_SEARCHES: dict[type, Any] = {Centroids: search_centers, Members: search_members, LinkageMatrix: search_table}
_JOINS: dict[type, Any] = {Centroids: join_centers, Members: join_members, LinkageMatrix: join_in_table}
_search, _join = by_type(_SEARCHES), by_type(_JOINS)


@kernel
def merge_some(clusters: Clusters, queue: MergeQueue, n_left: int) -> float:
    """Merge for a short while, and at most until so many clusters are left. Return roughly the cycles taken."""
    work = 0.0
    while len(queue.nodes) - queue.n_merged[0] > n_left and work < _MAX_WORK:
        node = queue.entries[0]
        if not stands(queue, node):
            sink(queue, np.inf)
            continue
        a, rank = np.int64(queue.heads[node]), 0
        while rank < queue.neighbors.shape[1] and not stands(queue, queue.neighbors[a, rank]):
            rank += 1
        if rank < queue.neighbors.shape[1]:
            if queue.distances[a, rank] > queue.keys[0]:
                sink(queue, queue.distances[a, rank])
                continue
            b = np.int64(queue.heads[queue.neighbors[a, rank]])
            a, b = (a, b) if queue.sizes[a] >= queue.sizes[b] else (b, a)
            _join(clusters, queue, a, b)
            record(queue, a, b)  # type: ignore[arg-type]
        forget_neighbors(queue, a)  # type: ignore[arg-type]
        search_work = _search(clusters, queue, a)
        if search_work == PAUSE:
            break
        work += search_work
        sink(queue, queue.distances[a, 0])
    return work
