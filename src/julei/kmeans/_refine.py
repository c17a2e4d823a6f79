"""Escape local optima by breathing k-means (Fritzke, 2020), and by further starts where the clusters are few."""

from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from julei._backends.arrays import Array, Floats
from julei._backends.fitting import best_run, is_lower
from julei._messages.progress import Advance, unreported
from julei.kmeans._lloyd import Lloyd
from julei.kmeans._partition import Partitioning
from julei.kmeans._points import Points, PointSet
from julei.kmeans._relocation import beside

_MIN_DEPTH = 5
_MIN_GAIN = 0.01  # of an average cluster's error: what an iteration or a breath must gain to be worth another
# The most breaths, and the factor on the depth after a breath that gains too little.
_THOROUGH, _BRISK = (200, 0.8), (30, 0.35)
_MAX_THOROUGH_WORK = 2e6  # cycles in one search of all rows

_MAX_STARTS, _MAX_SEEDED_CENTERS = 10, 40
_FEW_ROWS = 200  # Fewer rows get half the starts, since Python's overhead is then most of a fit.
_SAMPLE_SIZE = 5000
_MIN_SAMPLE_GAIN = 1e-3  # of the error: what a start must gain on the sample to be worth a run on all rows


def refine(
    partition: Partitioning, centers: Floats, lloyd: Lloyd, random: RandomState, advance: Advance
) -> tuple[Floats, float]:
    """Return centres and their error, which is no greater, and leave the partition assigned to them.

    A breath adds centres where the error is greatest and then removes as many of the least useful, with a few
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
    partition: Partitioning, centers: Floats, errors: Floats, count: int, random: RandomState
) -> Floats:
    worst = np.argsort(-errors, kind="stable")[:count]
    new = beside(centers[worst], errors[worst], partition.sums().weights[worst], random)
    return np.concatenate([centers, new])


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


class KMeansRun(NamedTuple):
    error: float
    centers: Floats
    n_iter: int
    partition: Partitioning


def run_from(centers: Floats, points: PointSet, lloyd: Lloyd, advance: Advance) -> KMeansRun:
    partition = points.partition()
    centers, n_iter = lloyd.run(partition, centers, advance)
    return KMeansRun(partition.errors().sum(), centers, n_iter, partition)


def count_starts(k: int, n_rows: int) -> int:
    """Return how many starts are worth trying. Few clusters have optima that no breath leads out of."""
    return max(min(_MAX_SEEDED_CENTERS // (2 * k if n_rows < _FEW_ROWS else k), _MAX_STARTS), 1)


def restart(
    first: KMeansRun, points: Points, lloyd: Lloyd, random: RandomState, advance: Advance
) -> KMeansRun:
    """Return the best of a run and some k-means++ starts, which are compared on a sample if the rows are many."""
    k, n_rows = len(first.centers), int(np.count_nonzero(points.weights))
    n_starts = count_starts(k, n_rows)
    if n_starts < 2:
        return first
    is_sampled = n_rows > _SAMPLE_SIZE
    sample = points.sample(_SAMPLE_SIZE, random) if is_sampled else points
    starts = (sample.spread_rows(k, random, unreported) for _ in range(n_starts - 1))
    rival = best_run((run_from(start, sample, lloyd, advance) for start in starts), attrgetter("error"))
    if is_sampled:
        bar = (1 - _MIN_SAMPLE_GAIN) * run_from(first.centers, sample, lloyd, advance).error
        if len(rival.centers) < k or rival.error >= bar:
            return first
        rival = run_from(rival.centers, points, lloyd, advance)
    return best_run([first, rival], attrgetter("error"))
