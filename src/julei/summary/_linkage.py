"""The distances between every two clusters."""

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.budget import require_memory
from julei.summary._means import map_tables
from julei.summary._reductions import MAX, MIN, NEUTRALS, SUM, UFUNCS, reduction_tables
from julei.summary._statistics import ClusterStatistics

_REDUCTIONS = {"single": MIN, "complete": MAX, "average": SUM}
KINDS = (*_REDUCTIONS, "centroid")


def linkage_table(statistics: ClusterStatistics, kind: str) -> Floats:
    clusters, k = statistics.clusters, len(statistics.clusters)
    require_memory(8 * k * k, f"The linkage between {k:,} × {k:,} clusters", "Describe fewer at a time.")
    if kind == "centroid":
        statistics.require_mean("Centroid linkage")
        table = np.empty((k, k))
        map_tables(clusters, statistics.means, k, statistics.means.part, table.__setitem__)
        return table

    op = _REDUCTIONS[kind]
    ufunc, table = UFUNCS[op], np.full((k, k), NEUTRALS[op])
    for queries, results in reduction_tables(clusters, op, np.arange(clusters.n_rows), "later"):
        own, starts = np.unique(clusters.labels[queries], return_index=True)
        table[own] = ufunc(table[own], ufunc.reduceat(results, starts, axis=1).T)
    for c in range(k):
        if kind == "average":
            table[c, c:] /= clusters.sizes[c] * clusters.sizes[c:]
        table[c, c] = 0
        table[c:, c] = table[c, c:]
    return table
