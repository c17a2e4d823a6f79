"""The distinct rows that k-medoids clusters, packed for the distance kernels."""

from functools import partial

import numpy as np

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.threads import Block, Threads
from julei._simd.packed import WIDTH
from julei.distances._data import MetricData
from julei.distances._embeddings import Chosen, Embedding, Scaled
from julei.distances._numbered import FunctionData, MatrixData, SparseData, numbers, without_coordinates
from julei.distances.kernels._dispatch import DistanceKernel, fill_distances
from julei.distances.kernels._euclidean import SQUARE, Euclidean
from julei.distances.kernels._lookup import UPPER

_MAX_TABULATED = 2048  # rows, whose distances take 34 MB


class MedoidRows:
    """The rows of `data` that `order` lists, and their weights."""

    def __init__(self, data: MetricData, order: Array, weights: Floats, threads: Threads) -> None:
        if isinstance(data, FunctionData | SparseData) and len(order) <= _MAX_TABULATED:
            data, order = _tabulated(data, order, threads), np.arange(len(order))
        self.distance_kernel, self.pair_work = data.distance_kernel, data.pair_work
        self.packed, self.weights, self.threads = data.packed(threads, order), weights, data.threads(threads)
        self.matrix = data.source if isinstance(data, MatrixData) else None
        # The distances' roots of this degree obey the triangle inequality; 0 if none is known to.
        is_squared = isinstance(self.distance_kernel, Euclidean) and self.distance_kernel.correction == SQUARE
        self.triangle_power = 2 if is_squared else int(data.metric.obeys_triangle)
        embedding = data.metric.embedding
        is_as_given = type(embedding) in (Embedding, Chosen, Scaled)
        self.dtype = data.rows.dtype if is_as_given else self.packed.dtype  # holds the coordinates exactly
        self._blocks = threads.blocks(len(self.packed), WIDTH * self.pair_work)

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Array | int) -> Floats:
        return self.packed[rows // WIDTH, :, rows % WIDTH]

    def distances_from(self, row: int) -> Floats:
        out = np.empty(len(self))
        self.threads.map(partial(_measure, self.distance_kernel, self.packed, row, out), self._blocks)
        return out


def _tabulated(data: MetricData, order: Array, threads: Threads) -> MatrixData:
    """Return the matrix of distances, for a metric that is far slower to compute than to look up."""
    n, distance_kernel, packed = len(order), data.distance_kernel, data.packed(threads, order)
    D = np.empty((n, n))
    fill = partial(_measure, distance_kernel, packed)
    data.threads(threads).map(lambda i: fill(i, D[i], Block(i // WIDTH, len(packed))), range(n))
    for i in range(n):
        D[i, :i] = D[:i, i]
    metric = without_coordinates("precomputed")
    return MatrixData(metric, numbers(0, n), source=frozen(D), kind=UPPER, width=n)


def _measure(distance_kernel: DistanceKernel, packed: Floats, row: int, out: Floats, tiles: Block) -> None:
    """Fill in the distances from one row to a range of the packed tiles."""
    alone = packed[row // WIDTH, :, row % WIDTH].reshape(1, -1, 1).copy()
    fill_distances(distance_kernel, packed[slice(*tiles)], alone, 0, 1, out[None, tiles.start * WIDTH :])
