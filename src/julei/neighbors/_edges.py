"""Edges between rows. They are ordered by weight, then by their lower row, then by their higher."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block, Threads
from julei._compile.jit import kernel

_MAX_INSERTION_RUN = 32


class Edges(NamedTuple):
    i: Array
    j: Array
    weights: Floats

    @classmethod
    def empty(cls, count: int) -> "Edges":
        return cls(np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count))


def in_order(edges: Edges, threads: Threads) -> Edges:
    """Sort a tree's edges as `np.lexsort` would, which is many times slower.

    Weights are not negative, so their bits are in order. NumPy sorts integers in vectors, so each key is a weight's
    32 leading bits and then the edge's index. The *runs* of edges that agree in those bits are sorted afterwards.
    """
    keys = edges.weights.view(np.uint64) >> 31 << 32  # without the sign of -0.0
    keys |= np.arange(len(keys), dtype=np.uint64)
    keys.sort()
    order = (keys & (2**32 - 1)).view(np.int64)
    edges = _take(edges, order, threads)
    unsorted = order[: _sort_short_runs(keys, edges, order)]
    by_ends = unsorted[(edges.i[unsorted] << 32 | edges.j[unsorted]).argsort()]
    ranks = np.sort(edges.weights[unsorted]).searchsorted(edges.weights[by_ends])
    order = by_ends[np.sort(ranks << 32 | np.arange(len(unsorted))) & (2**32 - 1)]
    for column in edges:
        column[unsorted] = column[order]
    return edges


def _take(edges: Edges, order: Array, threads: Threads) -> Edges:
    taken = Edges(*map(np.empty_like, edges))

    def fill(block: Block) -> None:
        span = slice(*block)
        for column, out in zip(edges, taken, strict=True):
            column.take(order[span], out=out[span], mode="clip")  # the default mode buffers `out`

    threads.map(fill, threads.blocks(len(order), 12))
    return taken


@kernel
def _sort_short_runs(keys: Array, edges: Edges, others: Array) -> int:
    """Sort the short runs by insertion. List the indices in the longer runs, and return how many they are."""
    (i, j, weights), start, count = edges, 0, 0
    for stop in range(1, len(keys) + 1):
        if stop < len(keys) and keys[stop] ^ keys[start] < np.uint64(2**32):
            continue
        for at in range(start, stop):
            if stop - start > _MAX_INSERTION_RUN:
                others[count], count = at, count + 1
                continue
            hole, edge = at, (weights[at], i[at], j[at])
            while hole > start and edge < (weights[hole - 1], i[hole - 1], j[hole - 1]):
                weights[hole], i[hole], j[hole] = weights[hole - 1], i[hole - 1], j[hole - 1]
                hole -= 1
            weights[hole], i[hole], j[hole] = edge
        start = stop
    return count
