"""The centres of HDBSCAN's clusters, in which each row weighs its probability. Noise is left out."""

from typing import Any

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block, Threads, split
from julei.distances._data import MetricData
from julei.distances._pairwise import distance_matrix

_BLOCK_DISTANCES, _BLOCK_ROWS = 2**17, 256


def as_array(rows: Any) -> Floats:
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, np.float64)


def memberships(labels: Array, probabilities: Floats) -> Any:
    """Return a CSR matrix with a row for each cluster, which holds its rows' probabilities."""
    rows = np.flatnonzero(labels >= 0)
    return sparse.csr_array((probabilities[rows], (labels[rows], rows)), (labels.max() + 1, len(labels)))


def centroids(X: Any, weights: Any) -> Floats:
    return np.asarray(as_array(weights @ X) / weights.sum(axis=1)[:, None])


def medoids(data: MetricData, weights: Any, threads: Threads) -> Array:
    """Return each cluster's row with the smallest weighted sum of distances to the others; the lowest on a tie."""
    found = np.empty(weights.shape[0], np.int64)
    for cluster in range(len(found)):
        entries = slice(*weights.indptr[cluster : cluster + 2])
        rows = weights.indices[entries]
        found[cluster] = rows[_weighted_sums(data, rows, weights.data[entries], threads).argmin()]
    return found


def _weighted_sums(data: MetricData, rows: Array, weights: Floats, threads: Threads) -> Floats:
    def add_up(block: Block) -> Floats:
        sums, own = np.zeros(block.stop - block.start), data.part(rows[slice(*block)])
        for others in split(len(rows), _BLOCK_DISTANCES // _BLOCK_ROWS):
            distances = distance_matrix(own, data.part(rows[slice(*others)]), Threads(1), distance_kernel)
            sums += np.einsum("ij,j->i", distances, weights[slice(*others)])
        return sums

    distance_kernel = data.distance_kernel
    return np.concatenate(data.threads(threads).map(add_up, split(len(rows), _BLOCK_ROWS)))
