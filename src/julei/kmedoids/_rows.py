"""The rows that are clustered."""

import numpy as np

from julei._engine.arrays import Array, Floats, frozen
from julei._engine.stacks import WIDTH
from julei._engine.threads import Threads
from julei.distances._embeddings import Chosen, Embedding, Scaled
from julei.distances._euclidean import SQUARE, Euclidean
from julei.distances._lookup import UPPER
from julei.distances._norms import Norm, fill_distances
from julei.distances._numbered import FunctionSpace, MatrixSpace, SparseSpace, numbers, without_coordinates
from julei.distances._space import Space

_MOST_TABULATED = 2048  # rows, whose distances take 34 MB


class Rows:
    """Some rows of a space, and their weights."""

    def __init__(self, space: Space, order: Array, weights: Floats, threads: Threads) -> None:
        if isinstance(space, FunctionSpace | SparseSpace) and len(order) <= _MOST_TABULATED:
            space, order = _tabulated(space, order, threads), np.arange(len(order))
        self.norm, self.pair_work = space.norm, space.pair_work
        self.stack, self.weights, self.threads = space.stack(threads, order), weights, space.threads(threads)
        self.matrix = space.source if isinstance(space, MatrixSpace) else None
        # The distances' roots of this degree obey the triangle inequality; 0 if none is known to.
        is_squared = isinstance(self.norm, Euclidean) and self.norm.correction == SQUARE
        self.triangle_power = 2 if is_squared else int(space.metric.obeys_triangle)
        embedding = space.metric.embedding
        is_as_given = type(embedding) in (Embedding, Chosen, Scaled)
        self.dtype = space.rows.dtype if is_as_given else self.stack.dtype  # holds the coordinates exactly
        self._blocks = threads.blocks(len(self.stack), WIDTH * self.pair_work)

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Array) -> Floats:
        return self.stack[rows // WIDTH, :, rows % WIDTH]

    def distances_from(self, row: int) -> Floats:
        out = np.empty(len(self))
        self.threads.map(lambda tiles: _measure(self.norm, self.stack, row, *tiles, out), self._blocks)
        return out


def _tabulated(space: Space, order: Array, threads: Threads) -> MatrixSpace:
    """Measure each pair once, for the metrics that are far slower than memory."""
    n, norm, stack = len(order), space.norm, space.stack(threads, order)
    D = np.empty((n, n))
    space.threads(threads).map(lambda i: _measure(norm, stack, i, i // WIDTH, len(stack), D[i]), range(n))
    for i in range(n):
        D[i, :i] = D[:i, i]
    return MatrixSpace(
        without_coordinates("precomputed"), numbers(0, n), source=frozen(D), kind=UPPER, width=n
    )


def _measure(norm: Norm, stack: Floats, row: int, start: int, stop: int, out: Floats) -> None:
    """Fill in the distances from one row to some of the stack's tiles."""
    alone = stack[row // WIDTH, :, row % WIDTH].reshape(1, -1, 1).copy()
    fill_distances(norm, stack[start:stop], alone, 0, 1, out[None, start * WIDTH :])
