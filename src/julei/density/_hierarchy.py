"""HDBSCAN's single linkage under mutual reachability, and how new rows join the clusters cut from it."""

from dataclasses import dataclass

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei.distances._data import MetricData
from julei.hierarchy._cut import NOISE
from julei.hierarchy._dendrogram import linkage_matrix
from julei.neighbors._closest import closest_rows
from julei.neighbors._index import Index
from julei.neighbors._nearest import core_distances
from julei.neighbors._spanning import tree_of_index


def reachability_linkage(index: Index, min_samples: int, alpha: float, threads: Threads) -> Floats:
    """Return the linkage in which two rows are max(core distance, core distance, distance / alpha) apart."""
    cores = None
    with np.errstate(over="ignore"):
        if alpha != 1:
            cores = alpha * core_distances(index, min_samples, threads)
        tree = tree_of_index(index, threads, min_samples if cores is None else 1, cores)
        heights = tree.weights / alpha
    if heights[-1] == np.inf:
        raise ValueError(f"alpha={alpha} makes the distances overflow. Use a value nearer to 1.")
    return linkage_matrix(np.stack([tree.i, tree.j], axis=1), heights)


@dataclass(frozen=True)
class ClusteredRows:
    """The fitted rows that `predict` searches. A new row takes its nearest one's label, if it is dense enough."""

    index: Index
    labels: Array
    max_levels: Floats | None  # the highest level of a member of each cluster; None if any will do
    min_samples: int
    alpha: float

    def label(self, new: MetricData, threads: Threads) -> Array:
        distances, rows = closest_rows(self.index, new, threads)
        labels: Array = self.labels[rows]
        if self.max_levels is not None and len(asking := np.flatnonzero(labels != NOISE)):
            cores = core_distances(self.index, self.min_samples, threads, new.part(asking))
            with np.errstate(over="ignore"):  # rounded as in the fit
                levels = np.maximum(self.alpha * cores, distances[asking]) / self.alpha
            labels[asking[levels > self.max_levels[labels[asking]]]] = NOISE
        return labels
