"""Further starts for few clusters, where refinement has too few moves to leave a local optimum."""

from operator import attrgetter
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.fitting import best_run
from julei._messages.progress import Advance, unreported
from julei.kmeans._lloyd import Lloyd
from julei.kmeans._partition import Partitioning
from julei.kmeans._points import Points, PointSet

_MAX_STARTS, _MAX_SEEDED_CENTERS = 10, 40
_FEW_ROWS = 200  # Fewer rows get half the starts, since Python's overhead is then most of a fit.
_SAMPLE_SIZE = 5000
_MIN_SAMPLE_GAIN = 1e-3  # of the error: what a start must gain on the sample to be worth a run on all rows


class KMeansRun(NamedTuple):
    error: float
    centers: Floats
    n_iter: int
    partition: Partitioning


def run_from(centers: Floats, points: PointSet, lloyd: Lloyd, advance: Advance) -> KMeansRun:
    partition = points.partition()
    centers, n_iter = lloyd.run(partition, centers, advance)
    return KMeansRun(partition.errors().sum(), centers, n_iter, partition)


def restart(
    first: KMeansRun, points: Points, lloyd: Lloyd, random: np.random.RandomState, advance: Advance
) -> KMeansRun:
    """Return the best of a run and some k-means++ starts, which are compared on a sample if the rows are many."""
    k, n_rows = len(first.centers), int(np.count_nonzero(points.weights))
    n_starts = min(_MAX_SEEDED_CENTERS // (2 * k if n_rows < _FEW_ROWS else k), _MAX_STARTS)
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
