"""Merging the closest pair again and again, however clusters are held.

A cluster searches for its neighbour again only when its key comes first (Müllner 2011, "Modern hierarchical,
agglomerative clustering algorithms"). That needs no reducibility, so it serves centroid and median linkage too.
"""

from typing import Any

import numpy as np

from julei._engine.jit import by_type, kernel
from julei.hierarchy._centers import Centers, join_centers, nearest_center
from julei.hierarchy._forest import NOBODY, PAUSE, Forest, record, sink, stands
from julei.hierarchy._members import Members, join_members, nearest_by_members
from julei.hierarchy._table import Table, join_in_table, nearest_in_table

Clusters = Centers | Members | Table

_MOST_WORK = 100_000_000  # cycles of a call after which Ctrl-C is still prompt

_SEARCHES: dict[type, Any] = {Centers: nearest_center, Members: nearest_by_members, Table: nearest_in_table}
_JOINS: dict[type, Any] = {Centers: join_centers, Members: join_members, Table: join_in_table}
_nearest, _join = by_type(_SEARCHES), by_type(_JOINS)


@kernel
def merge_some(clusters: Clusters, forest: Forest, n_left: int) -> None:
    """Merge for a short while, and at most until so many clusters are left."""
    work = 0.0
    while len(forest.nodes) - forest.n_merged[0] > n_left and work < _MOST_WORK:
        node, key = forest.entries[0], np.inf
        if stands(forest, node):
            a = np.int64(forest.heads[node])
            if stands(forest, forest.neighbors[a]):
                b = np.int64(forest.heads[forest.neighbors[a]])
                a, b = (a, b) if forest.sizes[a] >= forest.sizes[b] else (b, a)
                _join(clusters, forest, a, b)
                record(forest, a, b)
            b, key, search_work = _nearest(clusters, forest, a)
            if b == PAUSE:
                return
            forest.neighbors[a] = NOBODY if b == NOBODY else forest.nodes[b]
            work += search_work
        sink(forest, key)
