"""Partitions from fine to coarse, and the choice of one: by a score, or by its number of clusters."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from julei._backends.arrays import Array
from julei._backends.fitting import best_run
from julei._backends.threads import Threads
from julei.distances._data import MetricData
from julei.distances._pairwise import distance_matrix
from julei.graph._aggregation import aggregate
from julei.graph._leiden import Optimizer
from julei.graph._weighted import Graph, modularity, renumbered, singletons

_MAX_RESOLUTION, _STEP = 64.0, math.sqrt(2)
_N_SCORED, _N_SAMPLED = 1024, 4096  # silhouettes are those of so many rows, among so many
_MIN_SILHOUETTE = 0.05  # A lower one tells nothing, so it counts as this, and the modularity decides.


class ResolutionLevel(NamedTuple):
    resolution: float
    labels: Array
    clusters: Graph  # with a node for each


class Communities(NamedTuple):
    resolution: float
    labels: Array


def levels(graph: Graph, optimizer: Optimizer, resolution: float) -> Iterator[ResolutionLevel]:
    """Yield ever coarser partitions as the resolution falls, down to the connected components.

    Each is found on the graph of the last one's clusters, so all of them cost little more than the first. A level's
    resolution is amid those at which it lasts, since at either end its clusters are about to split or merge.
    """
    merged = labels = optimizer.iterate(graph, singletons(graph.n_nodes), resolution)
    while len((graph := aggregate(graph, merged, int(merged.max()) + 1, optimizer.threads)).targets):
        first, merged = resolution, singletons(graph.n_nodes)
        while merged.max() + 1 == graph.n_nodes:
            resolution /= _STEP
            merged = optimizer.iterate(graph, merged, resolution)
        yield ResolutionLevel(math.sqrt(first * resolution * _STEP), labels, graph)
        labels = merged[labels]
    yield ResolutionLevel(resolution / _STEP**4, labels, graph)  # the components last down to 0


def best_level(graph: Graph, data: MetricData, optimizer: Optimizer) -> Communities:
    """Improve and return the level with the greatest product of silhouette and modularity.

    The silhouette alone favours many tight scraps, or a few outliers against the rest. The modularity, at resolution
    1, is low for both; alone it favours a number of clusters that grows with the rows, whatever their shape.
    """
    sample = _SilhouetteSample(data, optimizer.random, optimizer.threads)

    def cost(level: ResolutionLevel) -> float:
        if (count := level.clusters.n_nodes) == 1:
            return 1.0  # which any other level beats
        quality = modularity(level.clusters, singletons(count), 1.0, optimizer.threads)
        return -max(quality, 0.0) * max(sample.silhouette(level.labels), _MIN_SILHOUETTE)

    scored = ((cost(level), level) for level in levels(graph, optimizer, _MAX_RESOLUTION))
    resolution, labels, _ = best_run(scored, lambda pair: pair[0], unit=1)[1]
    return Communities(resolution, optimizer.optimize(graph, labels, resolution))


class _SilhouetteSample:
    """The distances within a sample of the rows, measured once for the silhouettes of ever coarser levels."""

    def __init__(self, data: MetricData, random: np.random.Generator, threads: Threads) -> None:
        self.rows = random.choice(len(data), min(len(data), _N_SAMPLED), replace=False)
        # The sums of distances from each cluster of the last level to each scored row, and a row of each cluster.
        self._sums = distance_matrix(data.part(self.rows), data.part(self.rows[:_N_SCORED]), threads)
        self._firsts = np.arange(len(self.rows))

    def silhouette(self, labels: Array) -> float:
        _, firsts, labels, sizes = np.unique_all(labels[self.rows])
        if len(sizes) == 1:
            return 0.0
        n_parts = len(self._firsts)
        parts = sparse.csr_array((np.ones(n_parts), (labels[self._firsts], np.arange(n_parts))))
        self._sums, self._firsts = parts @ self._sums, firsts
        means = self._sums / sizes[:, None]
        own = labels[:_N_SCORED], np.arange(means.shape[1])
        size = sizes[own[0]]
        inner = means[own] * (size / np.maximum(size - 1, 1))
        means[own] = np.inf
        outer = means.min(axis=0)
        larger = np.maximum(inner, outer)
        is_defined = (size > 1) & (larger > 0)
        return float(((outer - inner)[is_defined] / larger[is_defined]).sum() / len(size))


def level_of_count(graph: Graph, n_clusters: int, optimizer: Optimizer) -> Communities:
    """Return a partition into that many clusters, or into the connected components if they are more."""
    resolution = max(_MAX_RESOLUTION, float(n_clusters))
    enough: list[ResolutionLevel] = []  # the three coarsest levels that have enough clusters
    while not enough:
        for level in levels(graph, optimizer, resolution):
            if level.clusters.n_nodes < n_clusters:
                break
            enough = [*enough[-2:], level]
        resolution *= _MAX_RESOLUTION
    for resolution, labels, _ in reversed(enough):  # the coarsest that still has enough once it is improved
        if (labels := optimizer.optimize(graph, labels, resolution)).max() + 1 >= n_clusters:
            break
    else:
        resolution, labels, _ = enough[-1]
    return Communities(resolution, _merged(graph, labels, n_clusters, optimizer.threads))


def _merged(graph: Graph, labels: Array, n_clusters: int, threads: Threads) -> Array:
    """Join the linked clusters that a falling resolution would join first, until that many are left."""
    graph = aggregate(graph, labels, int(labels.max()) + 1, threads)
    while graph.n_nodes > n_clusters and len(graph.targets):
        edges = sparse.triu(graph.to_sparse())
        chance = graph.degrees[edges.row] * graph.degrees[edges.col] / edges.data
        first = np.argsort(chance, kind="stable")[: 1 + (graph.n_nodes - n_clusters) // 8]
        joins = sparse.coo_array((edges.data[first], (edges.row[first], edges.col[first])), edges.shape)
        merged, count = renumbered(connected_components(joins, directed=False)[1].astype(labels.dtype))
        graph, labels = aggregate(graph, merged, count, threads), merged[labels]
    return labels
