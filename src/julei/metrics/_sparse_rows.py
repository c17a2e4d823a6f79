"""A silhouette's mean distances among wide sparse rows. Dot products skip the columns that a pair doesn't share."""

from typing import Any

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block, split
from julei.distances._embeddings import Directions
from julei.distances._numbered import SparseData
from julei.distances.kernels._euclidean import ROOT, Euclidean
from julei.summary._clusters import SortedClusters

_TABLE_CELLS = 2**17
_MAX_PRODUCTS = 2**24  # in one task
_MIN_SHARE = 2.0**-6  # of a pair's squared lengths; a squared distance below it is taken from differences


def mean_distances_by_products(
    clusters: SortedClusters, data: SparseData, distance_kernel: Euclidean, queries: Array
) -> Floats:
    """Return two rows: each query's mean distance to the rest of its cluster, and to the nearest other cluster."""
    X = _coordinates(data, clusters.order)
    columns, squares, means = X.T.tocsr(), (X * X).sum(axis=1), np.empty((2, len(queries)))

    def fill(block: Block) -> None:
        asked = queries[part := slice(*block)]
        table = _squared_distances(X, columns, squares, asked)
        table = np.sqrt(table, out=table) if distance_kernel.correction == ROOT else table
        sums = np.add.reduceat(table, clusters.starts[:-1], axis=1) * distance_kernel.scale
        own = clusters.labels[asked]
        means[0, part] = sums[np.arange(len(own)), own] / np.maximum(clusters.sizes[own] - 1, 1)
        sums[np.arange(len(own)), own] = np.inf
        means[1, part] = (sums / clusters.sizes).min(axis=1)

    products = 1 + np.square(np.diff(columns.indptr), dtype=float).sum() / clusters.n_rows  # for each query
    size = 1 + int(min(_TABLE_CELLS / clusters.n_rows, _MAX_PRODUCTS / products))
    clusters.threads.map(fill, split(len(queries), size))
    return means


def _coordinates(data: SparseData, order: Array) -> Any:
    """Return some rows without the columns that none of them uses."""
    X, embedding = data.source[order], data.dense_metric.embedding
    if isinstance(embedding, Directions):  # The rows of zeros get an axis of their own.
        is_zero = sparse.csr_array((abs(X).sum(axis=1) == 0)[:, None])
        X = sparse.hstack([embedding(X), is_zero], format="csr")
    used, indices = np.unique(X.indices, return_inverse=True)
    return sparse.csr_array((X.data, indices.astype(X.indices.dtype), X.indptr), (len(order), len(used) + 1))


def _squared_distances(X: Any, columns: Any, squares: Floats, asked: Array) -> Floats:
    terms = squares[asked, None] + squares
    table: Floats = terms - 2 * (X[asked] @ columns).toarray()
    is_lost = table < _MIN_SHARE * terms
    table[np.arange(len(asked)), asked] = is_lost[np.arange(len(asked)), asked] = 0
    askers, others = np.divmod(np.flatnonzero(is_lost), len(squares))
    for block in split(len(askers), 1 + _TABLE_CELLS * len(squares) // (1 + X.nnz)):
        part = slice(*block)
        gaps = X[asked[askers[part]]] - X[others[part]]
        table[askers[part], others[part]] = (gaps * gaps).sum(axis=1)
    return table
