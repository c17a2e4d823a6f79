"""GLVQ's cost and its gradient (Sato and Yamada, 1995), as a map over blocks of rows and an ordered sum.

A row at the squared distances `own` from the nearest prototype of its class and `other` from the nearest of
another has the margin μ = (own − other) / (own + other), and costs 1 / (1 + exp(−_STEEPNESS × μ)). Distances are
Euclidean after a linear map, so the kernel needn't know the relevance: the chain rule carries its gradient back.
"""

import math
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.threads import Block, Threads, split
from julei._compile.jit import kernel
from julei._simd.euclidean import squared_distance
from julei._simd.host import COLUMNS, LANES, SUM_LANES
from julei._simd.memory import load, load_lanes, store
from julei._simd.vector import select
from julei.lvq._factor import Factor, factor_gradient, project, pull_back
from julei.lvq._scan import Batch, Codebook, estimate, nearest

_STEEPNESS = 10.0
_CHUNK_WORK, _CHUNK_VALUES = 2_000_000, 2**15  # cycles that are worth a call; values that fit in the cache
_MIN_CHUNK, _MAX_BLOCKS = 64, 32


class CostGradient(NamedTuple):
    """A cost, and its gradient."""

    cost: float
    prototypes: Floats
    factor: Floats  # empty if there is none

    def plus(self, other: "CostGradient") -> "CostGradient":
        return CostGradient(*map(add, self, other))


def mean_cost(
    X: Floats, classes: Array, prototypes: Floats, labels: Array, factor: Factor, threads: Threads
) -> CostGradient:
    book = Codebook.of(project(prototypes, factor), labels)
    row_work = book.row_work + factor.size / 4
    chunk = max(_MIN_CHUNK, min(int(_CHUNK_WORK / row_work), _CHUNK_VALUES // X.shape[1]))

    def measure(block: Block) -> CostGradient:
        cost, by_point, by_factor = 0.0, np.zeros(prototypes.shape), np.zeros(factor.shape)
        batch = book.new_batch()
        for start in range(block.start, block.stop, chunk):
            part = slice(start, min(start + chunk, block.stop))
            rows = frozen(project(X[part], factor))
            by_row = np.zeros(rows.shape)
            cost += _add_gradient(book, rows, classes[part], by_row, by_point, batch)
            by_factor += factor_gradient(by_row, X[part], factor)
        return CostGradient(cost, by_point, by_factor)

    # A block's sums are kept until all are done, so they must be no larger than its rows.
    size = max(chunk, -(-len(X) // _MAX_BLOCKS), (prototypes.size + factor.size) // X.shape[1])
    cost, by_point, by_factor = reduce(CostGradient.plus, threads.map(measure, split(len(X), size)))
    by_factor = by_factor + factor_gradient(by_point, prototypes, factor)
    return CostGradient(cost / len(X), pull_back(by_point, factor) / len(X), by_factor / len(X))


@kernel
def _add_gradient(
    book: Codebook, X: Floats, classes: Array, by_row: Floats, by_point: Floats, batch: Batch
) -> float:
    """Return the rows' cost. Write its gradient for the rows to `by_row`, and add the prototypes' to `by_point`."""
    cost = 0.0
    for row in range(len(X)):
        slot = row % COLUMNS
        if slot == 0:
            estimate(book, X, row, batch)
        same_class, other_class = batch.estimates[slot], batch.spare
        for first in range(0, len(same_class), LANES):
            estimates, is_own = load(same_class, first), load(book.classes, first) == classes[row]
            store(same_class, first, select(is_own, estimates, np.nan))
            store(other_class, first, select(is_own, np.nan, estimates))
        right = nearest(book, X, row, same_class, batch.slacks[slot])
        wrong = nearest(book, X, row, other_class, batch.slacks[slot])
        if right < 0 or wrong < 0:  # a trial step has overflowed
            return math.inf
        own = squared_distance(X, row, book.prototypes, right)
        other = squared_distance(X, row, book.prototypes, wrong)
        scale = 1 / (own + other) if own + other > 1e-300 else 0.0  # a row on both prototypes has no gradient
        loss = 1 / (1 + math.exp(-_STEEPNESS * (own - other) * scale))
        cost += loss
        slope = 4 * _STEEPNESS * loss * (1 - loss) * scale
        pull, push = slope * (other * scale), slope * (own * scale)
        for feature in range(0, X.shape[1], SUM_LANES):
            x = load_lanes(X, (row, feature), SUM_LANES)
            inward = (load_lanes(book.prototypes, (right, feature), SUM_LANES) - x) * pull
            outward = (x - load_lanes(book.prototypes, (wrong, feature), SUM_LANES)) * push
            store(by_point, (right, feature), load_lanes(by_point, (right, feature), SUM_LANES) + inward)
            store(by_point, (wrong, feature), load_lanes(by_point, (wrong, feature), SUM_LANES) + outward)
            store(by_row, (row, feature), (inward + outward) * -1.0)
    return cost
