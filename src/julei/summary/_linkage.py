"""The distances between every two clusters."""

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.budget import require_memory
from julei.summary._means import map_tables
from julei.summary._reductions import GREATEST, LEAST, NEUTRALS, SUM, UFUNCS, fold_tables
from julei.summary._statistics import ClusterStatistics

_FOLDS = {"single": LEAST, "complete": GREATEST, "average": SUM}
KINDS = (*_FOLDS, "centroid")


def linkage_table(statistics: ClusterStatistics, kind: str) -> Floats:
    clusters, k = statistics.clusters, len(statistics.clusters)
    require_memory(
        8 * k * k, f"The linkage between {k:,} × {k:,} clusters", "Describe fewer clusters at a time."
    )
    if kind == "centroid":
        statistics.require_mean("Centroid linkage")
        table = np.empty((k, k))
        map_tables(clusters, statistics.means, k, statistics.means.part, table.__setitem__)
        return table

    fold = _FOLDS[kind]
    ufunc, table = UFUNCS[fold], np.full((k, k), NEUTRALS[fold])
    for queries, folds in fold_tables(clusters, fold, np.arange(clusters.n_rows), "later"):
        own, starts = np.unique(clusters.codes[queries], return_index=True)
        table[own] = ufunc(table[own], ufunc.reduceat(folds, starts, axis=1).T)
    for c in range(k):
        if kind == "average":
            table[c, c:] /= clusters.sizes[c] * clusters.sizes[c:]
        table[c, c] = 0
        table[c:, c] = table[c, c:]
    return table
