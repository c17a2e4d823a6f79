"""Searches for the nearest row that has another label."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei._compile.jit import kernel
from julei._simd.memory import load_lanes
from julei._simd.packed import WIDTH
from julei._simd.vector import bits, lane_of, lowest_bit, maximum
from julei.distances._data import MetricData
from julei.distances.kernels._dispatch import correct
from julei.neighbors._index import Index, build_index
from julei.neighbors._traversal import Traversal, begin, is_rounded, measure, next_tile, rows_in_reach

UNKNOWN = -1


class Pair(NamedTuple):
    distance: float
    i: int
    j: int


class Exits(NamedTuple):
    """Each position's lightest edge to a row of another label, or else a lower bound on that edge's weight.

    On a tie the edge goes to the lowest row.
    """

    labels: Array  # int32
    cores: Floats  # an edge weighs the greatest of its reduced distance and its two rows' core distances
    weights: Floats
    partners: Array  # int32 positions, or UNKNOWN where the weight is only a lower bound

    # The weight of some edge from each label, or a single one for all labels; no heavier edge is looked for.
    # Threads race to lower them. That changes which heavier edges are known, and never which is the lightest.
    ceilings: Floats

    @classmethod
    def unknown(cls, labels: Array, cores: Floats, n_ceilings: int) -> "Exits":
        partners = np.full(len(labels), UNKNOWN, np.int32)
        return cls(labels, cores, cores.copy(), partners, np.full(n_ceilings, np.inf))


def closest_foreign_pair(data: MetricData, labels: Array, threads: Threads) -> Pair:
    """Return the closest rows i < j whose labels differ; on a tie the lowest i, then the lowest j."""
    low, high = int(labels.min()), int(labels.max())
    if low == high:
        raise ValueError("All rows have one label, so no pair has two.")
    if low < 0 or high >= 2**31:
        labels = np.unique(labels, return_inverse=True)[1]
    index = build_index(data, threads)
    exits = Exits.unknown(labels.astype(np.int32)[index.order], np.zeros(len(data)), 1)
    find_exits(index, exits, None, threads, onward=True)
    known = np.flatnonzero(exits.partners != UNKNOWN)
    weight = exits.weights[known].min()
    known = known[exits.weights[known] == weight]
    ends = index.order[known], index.order[exits.partners[known]]
    i, j = divmod(int((np.minimum(*ends) * len(data) + np.maximum(*ends)).min()), len(data))
    return Pair(float(correct(data.distance_kernel, weight)), i, j)


def find_exits(
    index: Index, exits: Exits, positions: Array | None, threads: Threads, *, onward: bool = False
) -> None:
    """Fill in the exits of some positions whose partners are unknown, or of all positions."""
    labelled = index.labelled(exits.labels)
    labelled.map(lambda traversal, _: _find_exits(traversal, exits, onward), index.own(positions), threads)


@kernel
def _find_exits(traversal: Traversal, exits: Exits, onward: bool) -> None:
    members, order = traversal.queries.members, traversal.tree.order
    limits, ties = traversal.limits, traversal.ties
    last_ceiling = len(exits.ceilings) - 1
    for first in range(0, len(members), WIDTH):
        count = begin(traversal, first, np.inf, onward)
        for lane in range(count):
            traversal.labels[lane] = exits.labels[members[first + lane]]
            limits[lane] = exits.ceilings[min(traversal.labels[lane], last_ceiling)]
        while True:
            tile, lanes = next_tile(traversal)
            if lanes == 0:
                break
            labels = load_lanes(exits.labels, tile * WIDTH, WIDTH)
            waiting = lanes if is_rounded(traversal) else 0
            while waiting:
                lane, waiting = lowest_bit(waiting), waiting & (waiting - 1)
                foreign = rows_in_reach(traversal, lane, tile) & bits(labels != traversal.labels[lane])
                lanes ^= (foreign == 0) << lane
            if lanes == 0:
                continue
            cores = load_lanes(exits.cores, tile * WIDTH, WIDTH)
            while lanes:
                lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
                query, label = members[first + lane], traversal.labels[lane]
                shared = min(label, last_ceiling)
                ceiling = exits.ceilings[shared]
                if ceiling < limits[lane]:
                    limits[lane], ties[lane], exits.partners[query] = ceiling, len(order) - 1, UNKNOWN
                weights = maximum(maximum(cores, exits.cores[query]), measure(traversal, lane, tile))
                hits = bits(weights <= limits[lane]) & bits(labels != label)
                while hits:
                    hit, hits = lowest_bit(hits), hits & (hits - 1)
                    weight, position = lane_of(weights, hit), tile * WIDTH + hit
                    if weight < limits[lane] or (weight == limits[lane] and order[position] < ties[lane]):
                        limits[lane], ties[lane], exits.partners[query] = weight, order[position], position
                if limits[lane] < ceiling:
                    exits.ceilings[shared] = limits[lane]
        for lane in range(count):
            query = members[first + lane]
            exits.weights[query] = maximum(exits.weights[query], limits[lane])
