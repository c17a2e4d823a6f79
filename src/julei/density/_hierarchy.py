"""HDBSCAN's single linkage under mutual reachability, and how new rows join the clusters cut from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei.density._approximate import approximate_tree
from julei.distances._data import MetricData
from julei.hierarchy._cut import NOISE
from julei.hierarchy._dendrogram import linkage_matrix
from julei.neighbors._closest import closest_rows
from julei.neighbors._graph import NeighborGraph
from julei.neighbors._index import Index, build_index
from julei.neighbors._nearest import core_distances
from julei.neighbors._spanning import tree_of_index


def reachability_linkage(index: Index, min_samples: int, alpha: float, threads: Threads) -> Floats:
    """Return the linkage in which two rows are max(core distance, core distance, distance / alpha) apart."""
    with np.errstate(over="ignore"):
        cores = None if alpha == 1 else alpha * core_distances(index, min_samples, threads)
        i, j, weights, _ = tree_of_index(index, threads, min_samples if cores is None else 1, cores)
        return _linkage(i, j, weights / alpha, alpha)


def approximate_linkage(
    data: MetricData, graph: NeighborGraph, min_samples: int, alpha: float, threads: Threads
) -> Floats:
    """Return that linkage as far as a graph shows it, which has at least `min_samples - 1` neighbours a row."""
    with np.errstate(over="ignore"):
        cores = alpha * graph.distances[:, min_samples - 2] if min_samples > 1 else np.zeros(len(data))
        i, j, weights = approximate_tree(data, graph, cores, threads)
        return _linkage(i, j, weights / alpha, alpha)


def _linkage(i: Array, j: Array, heights: Floats, alpha: float) -> Floats:
    if heights[-1] == np.inf:
        raise ValueError(f"alpha={alpha} makes the distances overflow. Use a value nearer to 1.")
    return linkage_matrix(np.stack([i, j], axis=1), heights)


@dataclass(frozen=True)
class ClusteredRows:
    """The fitted rows that `predict` searches. A new row takes its nearest one's label, if it is dense enough."""

    data: MetricData
    labels: Array
    max_levels: Floats | None  # the highest level of a member of each cluster; None if any will do
    min_samples: int
    alpha: float
    built: Index | None = None  # the index, if the fit has made it

    @cached_property
    def index(self) -> Index:
        return build_index(self.data, Threads(None)) if self.built is None else self.built

    def label(self, new: MetricData, threads: Threads) -> Array:
        distances, rows = closest_rows(self.index, new, threads)
        labels: Array = self.labels[rows]
        if self.max_levels is not None and len(asking := np.flatnonzero(labels != NOISE)):
            cores = core_distances(self.index, self.min_samples, threads, new.part(asking))
            with np.errstate(over="ignore"):  # rounded as in the fit
                levels = np.maximum(self.alpha * cores, distances[asking]) / self.alpha
            labels[asking[levels > self.max_levels[labels[asking]]]] = NOISE
        return labels
