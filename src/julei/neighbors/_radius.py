"""Searches within a radius, its boundary included, as the metric's own formula decides it."""

from typing import NamedTuple

import numpy as np

from julei._compile.jit import inline
from julei._simd.packed import WIDTH
from julei._simd.vector import bits, lowest_bit
from julei.distances._data import MetricData
from julei.distances._formula import Formula, formula_distance
from julei.neighbors._index import Index
from julei.neighbors._traversal import Traversal, measure

_NO_FORMULA = Formula(False, np.empty((0, 0)), np.empty(0))


class Radius(NamedTuple):
    distance: float
    sure: float  # a pair at this reduced distance or below is within
    limit: float  # a pair above this one is not; a traversal begins with it
    indexed: Formula  # by position
    queries: Formula  # by member

    @classmethod
    def of(cls, index: Index, distance: float, new: MetricData | None = None) -> "Radius":
        """Return a radius about indexed rows, or about those that `data.meet` gave."""
        indexed = index.data.formula(index.order) or _NO_FORMULA
        queries = indexed if new is None else new.formula() or _NO_FORMULA
        return cls(float(distance), *index.data.band(distance), indexed, queries)


@inline
def within(traversal: Traversal, radius: Radius, first: int, lane: int, tile: int) -> int:
    """Return a bit for each of a tile's rows within the radius of a lane's query. `first` is as for `begin`."""
    distances = measure(traversal, lane, tile)
    hits: int = bits(distances <= radius.limit)
    undecided = hits & bits(distances > radius.sure)
    while undecided:
        hit, undecided = lowest_bit(undecided), undecided & (undecided - 1)
        member = traversal.queries.members[first + lane]
        if formula_distance(radius.queries, member, radius.indexed, tile * WIDTH + hit) > radius.distance:
            hits ^= 1 << hit
    return hits
