"""Merge the clusters that do least and split those with great errors, judging by their sums alone.

A fit keeps some spare centres for this. A split that gains little is then the next to be merged, so nothing has to
predict what a split will gain.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from julei._backends.arrays import Array, Floats, frozen, middle
from julei._backends.threads import Block, Threads, split
from julei._simd.euclidean import fill_squared_distances
from julei._simd.host import LANES
from julei._simd.tiles import new_tile
from julei.kmeans._partition import Partition
from julei.kmeans._points import draw_evenly

_OFFSET = 0.01  # of a new centre from the one that it splits, in that cluster's root-mean-square radius
_CHANCE = 4  # A lone row this many mean errors from a cluster may be one of its members.
_MAX_DISTANCES = 2**17  # that one thread holds at a time


class ClusterSummary(NamedTuple):
    means: Floats
    errors: Floats  # about the means
    weights: Floats
    counts: Array

    @classmethod
    def of(cls, partition: Partition, row_errors: Floats, means: Floats) -> "ClusterSummary":
        """Summarise a partition's clusters, in arrays that may be changed."""
        sums, shifts = partition.sums(), means - partition.centers
        errors = partition.by_cluster(row_errors) - sums.weights * np.einsum("ij,ij->i", shifts, shifts)
        return cls(means.copy(), np.maximum(errors, 0), sums.weights.copy(), sums.counts.copy())

    def without(self, clusters: Array) -> "ClusterSummary":
        return ClusterSummary(*(np.delete(values, clusters, axis=0) for values in self))


def beside(centers: Floats, errors: Floats, weights: Floats, random: RandomState) -> Floats:
    """Return a point close to each of some centres, so that the two will share its cluster."""
    spread: Floats = np.sqrt(errors / np.where(weights > 0, weights, 1) / centers.shape[1])
    return centers + random.standard_normal(centers.shape) * (_OFFSET * spread[:, None])


def draw_splits(clusters: ClusterSummary, count: int, power: int, random: RandomState) -> Floats:
    """Return new centres beside those of clusters that are drawn in proportion to a power of their errors."""
    means, errors, weights, _ = clusters
    drawn = draw_evenly((errors / (errors.max() or 1)) ** power, count, random)
    return beside(means[drawn], errors[drawn], weights[drawn], random)


def draw_outposts(partition: Partition, row_errors: Floats, count: int, random: RandomState) -> Floats:
    """Return new centres halfway to some of the rows that are farthest from theirs. These find small groups."""
    squares = np.square(row_errors / (row_errors.max() or 1))
    drawn = draw_evenly(squares * squares * partition.weights, count, random)
    return (partition.rows.take(drawn) + partition.centers[partition.labels[drawn]]) / 2


def merge_cheapest(clusters: ClusterSummary, count: int, threads: Threads, *, frees_idle: bool) -> Array:
    """Merge up to `count` clusters into their nearest. Return those whose centres are now free.

    The cost of a merge is Ward's. In many dimensions a centre of a few rows stays on them and never wins another, so
    what chance gives such a cluster is taken off its cost. If it `frees_idle`, all that then cost nothing are merged.
    """
    means, errors, weights, counts = clusters
    weights[counts == 0] = 0  # whatever rounding has left
    neighbors = _nearest_others(means, threads)
    steps, together = means - means[neighbors], weights + weights[neighbors]
    ward = (
        np.einsum("ij,ij->i", steps, steps)
        * weights
        * (weights[neighbors] / np.where(together > 0, together, 1))
    )
    costs = ward - _CHANCE * (errors / np.maximum(counts, 1))[neighbors] / np.maximum(counts, 1)
    freed: dict[int, int] = {}
    grown, n_seen, max_cost = set(), 0, 0.0
    order = np.argsort(costs, kind="stable")
    for source, target, cost in zip(
        order.tolist(), neighbors[order].tolist(), costs[order].tolist(), strict=True
    ):
        # Only half of the cheap merges are sure to be between nearest neighbours, so the others must look like them.
        if 2 * n_seen < count:
            max_cost = 2 * max(cost, 0)
        elif (n_seen >= count or cost > max_cost) and not (frees_idle and cost <= 0):
            break
        n_seen += freed.get(target) != source  # Mutual neighbours are one merge.
        if source not in grown and target not in freed:
            freed[source] = target
            grown.add(target)
    for source, target in freed.items():
        weights[target] += weights[source]
        means[target] += (means[source] - means[target]) * (weights[source] / (weights[target] or 1))
        errors[target] += errors[source] + ward[source]
        counts[target] += counts[source]
        errors[source] = 0
    return np.array(list(freed), np.intp)


def _nearest_others(centers: Floats, threads: Threads) -> Array:
    """Return the centre nearest to each, by float32."""
    k, nearest = len(centers), np.empty(len(centers), np.intp)
    shifted = (centers - middle(centers[:: 1 + k // 64])).astype(np.float32)

    def fill(block: Block) -> None:
        distances, tile = (
            np.empty((block.stop - block.start, k), np.float32),
            new_tile(shifted.shape[1], np.float32),
        )
        fill_squared_distances(frozen(shifted), shifted[slice(*block)], tile, distances, 0)
        np.fill_diagonal(distances[:, block.start :], np.inf)
        nearest[slice(*block)] = distances.argmin(axis=1)

    threads.map(fill, split(k, max(_MAX_DISTANCES // k, LANES)))
    return nearest
