"""DBSCAN's third pass, and its `predict`: the cluster of a row, from the core rows within `eps` of it."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block, Threads
from julei._compile.jit import kernel
from julei._simd.memory import load_lanes
from julei._simd.packed import WIDTH
from julei._simd.vector import bits, lane_of, lowest_bit, minimum
from julei.distances._formula import formula_distance
from julei.neighbors._index import Index
from julei.neighbors._radius import Radius, within
from julei.neighbors._traversal import Queries, Traversal, begin, measure, next_tile

NOISE = -1
NO_CLUSTER = 2**31 - 1  # labels in a tree can't be negative


class CoreClusters(NamedTuple):
    """The clusters of an index's core rows."""

    cores: Array  # uint16 for each tile, with a bit for each core row
    labels: Array  # int32 by position. Other rows copy a core row of their tile, or have NO_CLUSTER


def attach(
    index: Index, cores: CoreClusters, queries: Queries, radius: Radius, ranks: Array | None, threads: Threads
) -> Array:
    """Return each query's label: the lowest within the radius or, given `ranks` to break ties, the nearest."""
    labels = np.full(len(queries.members), NO_CLUSTER, np.int32)
    is_contested = np.zeros(len(labels), bool)

    def lowest(traversal: Traversal, block: Block) -> None:
        _lowest(traversal, radius, cores, labels[slice(*block)], is_contested[slice(*block)])

    if len(labels):
        index.labelled(cores.labels).map(lowest, queries, threads)
    if ranks is not None and is_contested.any():
        some = queries._replace(members=queries.members[is_contested], homes=queries.homes[is_contested])
        settled = labels[is_contested]

        def nearest(traversal: Traversal, block: Block) -> None:
            _nearest(traversal, radius, cores, ranks, np.empty(WIDTH), settled[slice(*block)])

        index.map(nearest, some, threads)
        labels[is_contested] = settled
    labels[labels == NO_CLUSTER] = NOISE
    return labels


@kernel
def _lowest(
    traversal: Traversal, radius: Radius, clusters: CoreClusters, labels: Array, is_contested: Array
) -> None:
    """Find each query's lowest label within the radius, and whether there is more than one.

    A lane skips the cluster that it met last, and until it meets one, the tiles that have no core row.
    """
    for first in range(0, len(labels), WIDTH):
        for lane in range(begin(traversal, first, radius.limit, False)):
            traversal.labels[lane] = NO_CLUSTER
        while True:
            tile, lanes = next_tile(traversal)
            if lanes == 0:
                break
            cores, theirs = np.int64(clusters.cores[tile]), load_lanes(clusters.labels, tile * WIDTH, WIDTH)
            while lanes and cores:
                lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
                hits, query = within(traversal, radius, first, lane, tile) & cores, np.uint64(first + lane)
                while hits:
                    label = lane_of(theirs, lowest_bit(hits))
                    hits &= bits(theirs != label)
                    is_contested[query] |= (labels[query] != NO_CLUSTER) & (labels[query] != label)
                    labels[query], traversal.labels[lane] = min(labels[query], label), label


@kernel
def _nearest(
    traversal: Traversal, radius: Radius, clusters: CoreClusters, ranks: Array, best: Floats, labels: Array
) -> None:
    """Find the label of each query's nearest core row. Every query has one within the radius.

    On a sphere, the metric's formula orders the rows whose reduced distances are within rounding of each other.
    """
    has_formula = len(radius.indexed.factors) > 0
    tolerance = radius.limit - radius.sure if has_formula else 0.0
    for first in range(0, len(labels), WIDTH):
        for lane in range(begin(traversal, first, radius.limit, False)):
            best[lane] = np.inf
        while True:
            tile, lanes = next_tile(traversal)
            if lanes == 0:
                break
            while lanes:
                lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
                reduced, query = measure(traversal, lane, tile), first + lane
                hits = bits(reduced <= traversal.limits[lane]) & np.int64(clusters.cores[tile])
                while hits:
                    hit, hits = lowest_bit(hits), hits & (hits - 1)
                    distance, position = lane_of(reduced, hit), tile * WIDTH + hit
                    traversal.limits[lane] = minimum(traversal.limits[lane], distance + tolerance)
                    if has_formula:
                        member = traversal.queries.members[query]
                        distance = formula_distance(radius.queries, member, radius.indexed, position)
                    label = clusters.labels[position]
                    wins_tie = distance == best[lane] and ranks[label] < ranks[labels[query]]
                    if distance < best[lane] or wins_tie:
                        best[lane], labels[query] = distance, label
