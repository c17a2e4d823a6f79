"""Escaping local optima by breathing k-means (Fritzke, 2020)."""

import numpy as np

from julei._engine.arrays import Array, Floats
from julei._engine.progress import Advance
from julei.kmeans._lloyd import Lloyd
from julei.kmeans._partition import Partition

_DEPTH = 5
_LEAST_GAIN = 1e-4
_OFFSET = 0.01  # of a new centre from the one that it splits, in that cluster's root-mean-square radius


def refine(
    partition: Partition, centers: Floats, lloyd: Lloyd, random: np.random.RandomState, advance: Advance
) -> tuple[Floats, float]:
    """Return centres and their error, which is no greater, and leave the partition assigned to them.

    A breath adds centres where the error is greatest and then removes as many of the least useful, with Lloyd's
    algorithm after each. Breaths get shallower when they gain nothing.
    """
    k, errors = len(centers), partition.errors()
    best, least = centers, errors.sum()
    depth = min(_DEPTH, k)
    while depth and least > 0:
        centers = lloyd.run(
            partition, _split_worst(partition, centers, errors, depth, random), advance
        ).centers
        kept = _most_useful(centers, partition.utilities(), k)
        partition.keep(kept)
        centers = lloyd.run(partition, centers[kept], advance).centers
        errors = partition.errors()
        if errors.sum() >= least * (1 - _LEAST_GAIN):
            depth -= 1
        if errors.sum() < least:
            best, least = centers, errors.sum()
    partition.assign(best)
    return best, least


def _split_worst(
    partition: Partition, centers: Floats, errors: Floats, count: int, random: np.random.RandomState
) -> Floats:
    worst = np.argsort(-errors, kind="stable")[:count]
    weights = partition.sums().high[worst, -1]
    spread = np.sqrt(errors[worst] / np.where(weights > 0, weights, 1) / centers.shape[1])
    offsets = random.standard_normal((count, centers.shape[1])) * (_OFFSET * spread[:, None])
    return np.concatenate([centers, centers[worst] + offsets])


def _most_useful(centers: Floats, utilities: Floats, k: int) -> Array:
    """Return a mask of k centres.

    Two close centres each look useless only while the other stays, so removing one protects its neighbour.
    """
    kept = np.ones(len(centers), bool)
    for _ in range(len(centers) - k):
        removed = np.where(kept, utilities, np.inf).argmin()
        kept[removed] = False
        steps = centers - centers[removed]
        neighbor = np.where(kept, np.einsum("ij,ij->i", steps, steps), np.inf).argmin()
        utilities[neighbor] = np.finfo(float).max
    return kept
