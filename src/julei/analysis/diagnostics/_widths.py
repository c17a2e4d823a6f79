"""Each cluster's medoid, diameter and average distance: exact, or from a sample of its rows against all."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei.summary import Summary
from julei.summary._clusters import SortedClusters, open_clusters
from julei.summary._reductions import MAX, SUM
from julei.summary._within import reduce_within
from julei.tables import NOISE

_MIN_SAMPLED = 64  # rows of each cluster


class Widths(NamedTuple):
    medoids: Array
    diameters: Floats
    average_distances: Floats
    is_exact: bool


def measure_widths(matrix: Floats, labels: Array, metric: Any, sample_size: int | None, seed: int) -> Widths:
    clusters = open_clusters(matrix, labels, metric, {}, NOISE, None)
    if sample_size is not None:
        counts = np.maximum(clusters.sizes * sample_size // clusters.n_rows, _MIN_SAMPLED)
        if (counts < clusters.sizes).any():
            return _estimate(clusters, counts, np.random.default_rng(seed))
    exact = Summary(clusters, None)
    return Widths(exact.medoids, exact.diameters, exact.average_distances, is_exact=True)


def _estimate(clusters: SortedClusters, counts: Array, random: np.random.Generator) -> Widths:
    """Shuffle each cluster, and pair only its first `counts` rows with the rows after them."""
    labels, draws = clusters.labels, random.random(len(clusters.data))[clusters.order]
    clusters = replace(clusters, order=clusters.order[np.lexsort((draws, labels))])
    is_sampled = np.arange(clusters.n_rows) - clusters.starts[labels] < counts[labels]
    stops = np.where(is_sampled, clusters.starts[1:][labels], 0)
    sample = clusters.only(np.flatnonzero(is_sampled))
    own = (reduce_within(clusters, SUM, stops) / np.maximum(clusters.sizes - 1, 1)[labels])[is_sampled]
    return Widths(
        medoids=sample.order[sample.first_where(own == sample.reduce(np.minimum, own)[sample.labels])],
        diameters=clusters.reduce(np.maximum, reduce_within(clusters, MAX, stops)),
        average_distances=sample.reduce(np.add, own) / sample.sizes,
        is_exact=False,
    )
