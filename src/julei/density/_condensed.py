"""HDBSCAN's condensed tree: what becomes of the rows as the level, a mutual reachability distance, falls.

All edges of one weight break together, so a split may have any number of parts, and no tie has an order. If two or
more parts have `min_cluster_size` rows, they are new clusters; if one has, the cluster lives on in it; the rows of
the other parts leave. Campello, Moulavi, Zimek and Sander (2015), algorithm 2.
"""

import math
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._compile.jit import kernel

ROOT = 0
_STAYING = -1.0  # the exit of a node that is still a cluster, or part of its split


class CondensedClusters(NamedTuple):
    """Every cluster of the hierarchy. Each comes after its parent, and the root is its own."""

    parents: Array
    sizes: Array  # at birth
    births: Floats  # a cluster exists below this level, and down to its death
    deaths: Floats
    stabilities: Floats  # in a unit of their own; infinite where equal rows make a cluster at level 0


class CondensedTree(NamedTuple):
    clusters: CondensedClusters
    homes: Array  # each row's last cluster
    exits: Floats  # the level at which it leaves


def condense(Z: Floats, min_cluster_size: int) -> CondensedTree:
    """Condense a linkage matrix of at least one merge, whose heights ascend."""
    n_rows = len(Z) + 1
    min_size = min(min_cluster_size, n_rows + 1)
    room = 1 + 2 * (n_rows // min_size)
    clusters = CondensedClusters(np.empty(room, np.int32), np.empty(room, np.int64), *np.empty((3, room)))
    nodes = CondensedTree(clusters, np.empty(2 * n_rows - 1, np.int32), np.empty(2 * n_rows - 1))
    branches = np.empty(len(Z), np.uint8)
    _count_branches(Z, min_size, branches)
    count = _descend(Z, min_size, _middle_level(Z[:, 2]), branches, nodes)
    clusters = CondensedClusters(*(column[:count] for column in clusters))
    return CondensedTree(clusters, nodes.homes[:n_rows], nodes.exits[:n_rows])


def _middle_level(heights: Floats) -> float:
    """Return a power of two u such that u / height, and any sum of those, stays within float64 at positive heights."""
    lowest = heights[np.argmax(heights > 0)]
    return math.ldexp(0.5, (math.frexp(lowest)[1] + math.frexp(heights[-1])[1]) // 2)


@kernel
def _count_branches(Z: Floats, min_size: int, branches: Array) -> None:
    """Count, up to two, the large parts that a merge and those tied with it below have joined."""
    n_rows = len(Z) + 1
    for step in range(len(Z)):
        count = 0
        if Z[step, 3] >= min_size:
            for side in range(2):
                if Z[step, side] >= n_rows:
                    child = np.uint64(Z[step, side] - n_rows)
                    count += branches[child] if Z[child, 2] == Z[step, 2] else Z[child, 3] >= min_size
        branches[step] = min(count, 2)


@kernel
def _descend(Z: Floats, min_size: int, unit: float, branches: Array, nodes: CondensedTree) -> int:
    """Give every node of the linkage its home and exit, and return the number of clusters."""
    clusters, homes, exits = nodes
    parents, sizes, births, deaths, stabilities = clusters
    n_rows, count = len(Z) + 1, 1
    homes[-1], exits[-1] = ROOT, _STAYING
    parents[ROOT], sizes[ROOT], stabilities[ROOT] = ROOT, n_rows, 0
    births[ROOT] = deaths[ROOT] = np.inf
    for step in range(len(Z) - 1, -1, -1):
        home, left_at, level = homes[n_rows + step], exits[n_rows + step], Z[step, 2]
        if left_at == _STAYING and level < deaths[home]:  # once a level, so the sum has one order
            stabilities[home] += Z[step, 3] * (unit / level - unit / deaths[home])
            deaths[home] = level
        for side in range(2):
            node = np.uint64(Z[step, side])
            homes[node], exits[node] = home, left_at
            if left_at != _STAYING:
                continue
            child = np.int64(node) - n_rows
            if child < 0 or Z[child, 3] < min_size:
                exits[node] = level
            elif Z[child, 2] == level:
                branches[child] = branches[step]
            elif branches[step] > 1:
                parents[count], sizes[count], stabilities[count] = home, Z[child, 3], 0
                births[count] = deaths[count] = level
                homes[node] = count
                count += 1
    return count
