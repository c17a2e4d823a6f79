"""Edges between rows. They are ordered by weight, then by their lower row, then by their higher."""

from typing import NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats


class Edges(NamedTuple):
    i: Array
    j: Array
    weights: Floats

    @classmethod
    def empty(cls, count: int) -> "Edges":
        return cls(np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count))


def in_order(edges: Edges) -> Edges:
    """Sort a tree's edges as `np.lexsort` would, which is many times slower."""
    order = edges.weights.argsort()
    weights = edges.weights[order]
    is_new = np.ones(len(order) + 1, bool)
    is_new[1:-1] = weights[1:] != weights[:-1]
    tied = np.flatnonzero(~(is_new[:-1] & is_new[1:]))
    equals, runs = order[tied], is_new[tied].cumsum()
    by_ends = (edges.i[equals] << 32 | edges.j[equals]).argsort()
    by_runs = np.sort(runs[by_ends] << 32 | np.arange(len(tied))) & (2**32 - 1)
    order[tied] = equals[by_ends[by_runs]]
    return Edges(edges.i[order], edges.j[order], weights)
