"""Escaping local optima by breathing k-means (Fritzke, 2020)."""

from dataclasses import replace

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.fitting import is_lower
from julei._messages.progress import Advance
from julei.kmeans._lloyd import Lloyd
from julei.kmeans._partition import Partitioning

_MIN_DEPTH = 5
_OFFSET = 0.01  # of a new centre from the one that it splits, in that cluster's root-mean-square radius
_MIN_GAIN = 0.01  # of an average cluster's error: what an iteration or a breath must gain to be worth another
# The most breaths, and the factor on the depth after a breath that gains too little.
_THOROUGH, _BRISK = (200, 0.8), (30, 0.35)
_MAX_THOROUGH_WORK = 2e6  # cycles in one search of all rows


def refine(
    partition: Partitioning, centers: Floats, lloyd: Lloyd, random: np.random.RandomState, advance: Advance
) -> tuple[Floats, float]:
    """Return centres and their error, which is no greater, and leave the partition assigned to them.

    A breath adds centres where the error is greatest and then removes as many of the min_error useful, with a few
    iterations of Lloyd's algorithm after each. Breaths get shallower when they gain little.
    """
    k, errors = len(centers), partition.errors()
    best, min_error = centers, errors.sum()
    max_breaths, decay = _THOROUGH if partition.search_work() <= _MAX_THOROUGH_WORK else _BRISK
    depth = min(k, max(_MIN_DEPTH, k // 8))
    for _ in range(max_breaths):
        if depth == 0 or min_error == 0:
            break
        brief = replace(lloyd, min_gain=_MIN_GAIN * min_error / k)
        centers = _split_worst(partition, centers, errors, depth, random)
        centers = brief.run(partition, centers, advance).centers
        stays = _most_useful(centers, partition.utilities(), k)
        partition.keep(stays)
        centers = brief.run(partition, centers[stays], advance).centers
        errors = partition.errors()
        if min_error - errors.sum() < brief.min_gain:
            depth = int(depth * decay)
        if is_lower(errors.sum(), min_error):
            best, min_error = centers, errors.sum()
    return lloyd.run(partition, best, advance).centers, partition.errors().sum()


def _split_worst(
    partition: Partitioning, centers: Floats, errors: Floats, count: int, random: np.random.RandomState
) -> Floats:
    worst = np.argsort(-errors, kind="stable")[:count]
    weights = partition.sums().weights[worst]
    spread = np.sqrt(errors[worst] / np.where(weights > 0, weights, 1) / centers.shape[1])
    offsets = random.standard_normal((count, centers.shape[1])) * (_OFFSET * spread[:, None])
    return np.concatenate([centers, centers[worst] + offsets])


def _most_useful(centers: Floats, utilities: Floats, k: int) -> Array:
    """Return a mask of k centres.

    Two close centres each look useless only while the other stays, so removing one protects its neighbour.
    """
    stays = np.ones(len(centers), bool)
    for _ in range(len(centers) - k):
        removed = np.where(stays, utilities, np.inf).argmin()
        stays[removed] = False
        steps = centers - centers[removed]
        neighbor = np.where(stays, np.einsum("ij,ij->i", steps, steps), np.inf).argmin()
        utilities[neighbor] = np.finfo(float).max
    return stays
