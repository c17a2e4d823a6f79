"""Merging the closest pair again and again, however clusters are held.

A cluster searches for its neighbour again only when its key comes first (Müllner 2011, "Modern hierarchical,
agglomerative clustering algorithms"). That needs no reducibility, so it serves centroid and median linkage too.
"""

from typing import Any

import numpy as np

from julei._engine.jit import by_type, kernel
from julei.hierarchy._centers import Centers, join_centers, search_centers
from julei.hierarchy._forest import PAUSE, Forest, forget_neighbors, record, sink, stands
from julei.hierarchy._members import Members, join_members, search_members
from julei.hierarchy._table import Table, join_in_table, search_table

Clusters = Centers | Members | Table

_MOST_WORK = 100_000_000  # cycles of a call after which Ctrl-C is still prompt

_SEARCHES: dict[type, Any] = {Centers: search_centers, Members: search_members, Table: search_table}
_JOINS: dict[type, Any] = {Centers: join_centers, Members: join_members, Table: join_in_table}
_search, _join = by_type(_SEARCHES), by_type(_JOINS)


@kernel
def merge_some(clusters: Clusters, forest: Forest, n_left: int) -> float:
    """Merge for a short while, and at most until so many clusters are left. Return roughly the cycles taken."""
    work = 0.0
    while len(forest.nodes) - forest.n_merged[0] > n_left and work < _MOST_WORK:
        node = forest.entries[0]
        if not stands(forest, node):
            sink(forest, np.inf)
            continue
        a, rank = np.int64(forest.heads[node]), 0
        while rank < forest.neighbors.shape[1] and not stands(forest, forest.neighbors[a, rank]):
            rank += 1
        if rank < forest.neighbors.shape[1]:
            if forest.distances[a, rank] > forest.keys[0]:
                sink(forest, forest.distances[a, rank])
                continue
            b = np.int64(forest.heads[forest.neighbors[a, rank]])
            a, b = (a, b) if forest.sizes[a] >= forest.sizes[b] else (b, a)
            _join(clusters, forest, a, b)
            record(forest, a, b)  # type: ignore[arg-type]
        forget_neighbors(forest, a)  # type: ignore[arg-type]
        search_work = _search(clusters, forest, a)
        if search_work == PAUSE:
            break
        work += search_work
        sink(forest, forest.distances[a, 0])
    return work
