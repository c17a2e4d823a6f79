"""A silhouette's mean distances, from a square matrix. Tiles would read it by columns, and miss the cache."""

from typing import Any

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, Floats
from julei._backends.checks import check_rows
from julei._backends.threads import Block, Threads
from julei._compile.jit import kernel
from julei.distances._data import dense
from julei.distances._matrix import _rounding
from julei.summary._clusters import SortedClusters


def filled(X: Any, metric: Any) -> Any:
    """Return a sparse matrix of distances as a dense one, if the pairs that it leaves out are really at 0.

    They are if the two rows have the same distances to all others. A graph of neighbours leaves out far pairs.
    """
    if not (sparse.issparse(X) and isinstance(metric, str) and metric.lower() == "precomputed"):
        return X
    matrix = dense(check_rows(X, Threads(1), accept_sparse=True))
    D = matrix.X
    if D.shape[0] == D.shape[1]:
        firsts = (D == 0).argmax(axis=1)
        gaps = np.abs(D - D[firsts]).max(axis=1)
        if gaps.max() > _rounding(matrix):
            row = int(gaps.argmax())
            raise ValueError(
                f"The sparse matrix X has no distance between the rows {row} and {firsts[row]}, and the silhouette "
                "needs every pair's. Pass the rows, or the dense distances of all pairs."
            )
    return D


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
