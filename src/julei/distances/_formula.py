"""The textbook formulas of the metrics on a sphere.

Their embedding rounds, so two rows at a right angle may be 1 ± 2⁻⁵² apart. `pairwise`, and any comparison with a
threshold that is that close, use these instead.
"""

import math
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._compile.jit import inline, kernel
from julei._simd.host import SUM_LANES
from julei._simd.memory import load_lanes
from julei._simd.vector import broadcast, maximum, minimum, sqrt, total
from julei.distances._embeddings import Directions, OnSphere


class Formula(NamedTuple):
    """Rows as the formula reads them."""

    is_haversine: bool
    rows: Floats
    factors: Floats  # the cosine of each row's latitude, or its squared length

    @classmethod
    def of(cls, embedding: OnSphere, rows: Array) -> "Formula":
        if not isinstance(embedding, Directions):
            return cls(True, rows.astype(np.float64), np.cos(rows[:, 0], dtype=np.float64))
        formula = cls(False, embedding.tame(rows), np.empty(len(rows)))
        _fill_squared_lengths(formula)
        return formula


def embedding_error(embedding: OnSphere, n_features: int, reduced: float) -> float:
    """Bound the gap between an embedded squared chord and the one that the formula's distance stands for."""
    if isinstance(embedding, Directions):
        return (n_features + 16) * 2.0**-50
    chord_error = 2.0**-47
    return chord_error * (2 * math.sqrt(min(reduced, 4)) + chord_error)


@inline
def formula_distance(first: Formula, i: int, second: Formula, j: int) -> float:
    factor = first.factors[i] * second.factors[j]
    if not first.is_haversine:
        return minimum(maximum(1 - _dot(first, i, second, j) / sqrt(factor), 0.0), 2.0)  # type: ignore[no-any-return]
    north = math.sin((first.rows[i, 0] - second.rows[j, 0]) / 2)
    east = math.sin((first.rows[i, 1] - second.rows[j, 1]) / 2)
    return 2 * math.asin(sqrt(minimum(maximum(north * north + factor * east * east, 0.0), 1.0)))


@inline
def _dot(first: Formula, i: int, second: Formula, j: int) -> float:
    sums = broadcast(0.0, SUM_LANES)
    for feature in range(0, first.rows.shape[1], SUM_LANES):
        sums += load_lanes(first.rows, (i, feature), SUM_LANES) * load_lanes(
            second.rows, (j, feature), SUM_LANES
        )
    return total(sums)  # type: ignore[no-any-return]


@kernel
def _fill_squared_lengths(formula: Formula) -> None:
    for i in range(len(formula.rows)):
        formula.factors[i] = _dot(formula, i, formula, i)


@kernel
def fill_by_formula(first: Formula, second: Formula, start: int, stop: int, out: Floats) -> None:
    cached = 1 + 2**15 // first.rows.shape[1]  # rows
    for begin in range(0, len(second.rows), cached):
        for i in range(start, stop):
            for j in range(begin, begin + cached if begin + cached < len(second.rows) else len(second.rows)):
                out[i, j] = formula_distance(first, i, second, j)
