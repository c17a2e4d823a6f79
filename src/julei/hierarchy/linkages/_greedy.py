"""The loop of every linkage: merge the closest pair of clusters, however clusters are represented.

This is the generic algorithm of Müllner (2011), "Modern hierarchical, agglomerative clustering algorithms". A key
in the heap is only a lower bound, and a cluster searches for its neighbours again only when its key comes first.
That needs no reducibility, so it serves centroid and median linkage too.
"""

from typing import Any

import numpy as np

from julei._compile.jit import by_type, kernel
from julei.hierarchy.linkages._centroids import Centroids, join_centers, search_centers
from julei.hierarchy.linkages._lance_williams import LinkageMatrix, join_in_matrix, search_matrix
from julei.hierarchy.linkages._members import Members, join_members, search_members
from julei.hierarchy.linkages._queue import PAUSE, MergeQueue, clear_neighbors, is_live, record, sift_down

Clusters = Centroids | Members | LinkageMatrix

_MAX_WORK = 100_000_000  # cycles of a call after which Ctrl-C is still prompt

_search: Any = by_type({Centroids: search_centers, Members: search_members, LinkageMatrix: search_matrix})  # type: ignore[type-var]
_join: Any = by_type({Centroids: join_centers, Members: join_members, LinkageMatrix: join_in_matrix})  # type: ignore[type-var]


@kernel
def merge_some(clusters: Clusters, queue: MergeQueue, n_left: int) -> float:
    """Merge for a short while, and at most until `n_left` clusters are left. Return roughly the cycles taken."""
    work = 0.0
    while len(queue.nodes) - queue.n_merged[0] > n_left and work < _MAX_WORK:
        node = queue.entries[0]
        if not is_live(queue, node):  # it has merged, so drop its entry
            sift_down(queue, np.inf)
            continue
        a, rank = np.int64(queue.heads[node]), 0
        while rank < queue.neighbors.shape[1] and not is_live(queue, queue.neighbors[a, rank]):
            rank += 1
        if rank < queue.neighbors.shape[1]:  # the nearest live neighbour is known
            if queue.distances[a, rank] > queue.keys[0]:  # the key was out of date
                sift_down(queue, queue.distances[a, rank])
                continue
            b = np.int64(queue.heads[queue.neighbors[a, rank]])
            a, b = (a, b) if queue.sizes[a] >= queue.sizes[b] else (b, a)
            _join(clusters, queue, a, b)
            record(queue, a, b)  # type: ignore[arg-type]
        # Cluster a is either the new union, or one whose listed neighbours have all merged.
        clear_neighbors(queue, a)  # type: ignore[arg-type]
        search_work = _search(clusters, queue, a)
        if search_work == PAUSE:
            break
        work += search_work
        sift_down(queue, queue.distances[a, 0])
    return work
