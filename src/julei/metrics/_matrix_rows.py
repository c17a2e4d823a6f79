"""A silhouette's mean distances, from a square matrix. Tiles would read it by columns, and miss the cache."""

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block
from julei._compile.jit import kernel
from julei.summary._clusters import SortedClusters


def mean_distances_by_rows(clusters: SortedClusters, matrix: Floats, queries: Array) -> Floats:
    """Return two rows: each query's mean distance to the rest of its cluster, and to the nearest other cluster."""
    rows, own, starts = clusters.order[queries], clusters.labels[queries], clusters.starts
    means = np.empty((len(queries), 2))

    def fill(block: Block) -> None:
        part = slice(*block)
        _fill_means(matrix, clusters.order, starts, rows[part], own[part], means[part])

    clusters.threads.map(fill, clusters.threads.blocks(len(queries), 4 * clusters.n_rows))
    return means.T


@kernel
def _fill_means(matrix: Floats, order: Array, starts: Array, rows: Array, own: Array, out: Floats) -> None:
    for query in range(len(rows)):
        row, nearest = np.uint64(rows[query]), np.inf
        for cluster in range(len(starts) - 1):
            total, size = 0.0, starts[cluster + 1] - starts[cluster]
            for position in range(np.uint64(starts[cluster]), np.uint64(starts[cluster + 1])):
                column = np.uint64(order[position])
                if column != row:
                    total += max(matrix[row, column], 0.0)  # an entry that rounded below 0 counts as 0
            if cluster == own[query]:
                out[query, 0] = total / max(size - 1, 1)
            else:
                nearest = min(nearest, total / size)
        out[query, 1] = nearest
