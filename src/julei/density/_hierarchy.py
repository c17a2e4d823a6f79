"""HDBSCAN's single linkage under mutual reachability, and how new rows join the clusters cut from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei.density._approximate import approximate_tree, kruskal
from julei.density._graph import DistanceGraph, check_matrix
from julei.distances._data import MetricData
from julei.distances._numbered import MatrixData, numbers, without_coordinates
from julei.distances.kernels._lookup import SQUARE
from julei.hierarchy._cut import NOISE
from julei.hierarchy._dendrogram import linkage_matrix
from julei.neighbors._closest import closest_rows
from julei.neighbors._edges import Edges
from julei.neighbors._graph import NeighborGraph
from julei.neighbors._index import Index, build_index
from julei.neighbors._nearest import core_distances
from julei.neighbors._spanning import tree_by_index


def reachability_linkage(
    data: MetricData, index: Index | None, min_samples: int, alpha: float, threads: Threads
) -> Floats:
    """Return the linkage in which two rows are max(core distance, core distance, distance / alpha) apart."""
    return linkage_matrix(*reachability_tree(data, index, min_samples, alpha, threads))


def reachability_tree(
    data: MetricData, index: Index | None, min_samples: int, alpha: float, threads: Threads
) -> tuple[Array, Floats]:
    """Return that linkage's spanning tree: the two rows of each edge, and the ascending weights."""
    with np.errstate(over="ignore"):
        cores = None
        if alpha != 1:
            index = index or build_index(data, threads)
            cores = alpha * core_distances(index, min_samples, threads)
        i, j, weights, _ = tree_by_index(data, index, threads, min_samples if cores is None else 1, cores)
        return _tree(i, j, weights / alpha, alpha)


def approximate_linkage(
    data: MetricData, graph: NeighborGraph, min_samples: int, alpha: float, threads: Threads
) -> Floats:
    """Return that linkage as far as a graph shows it, which has at least `min_samples - 1` neighbours a row."""
    with np.errstate(over="ignore"):
        cores = alpha * graph.distances[:, min_samples - 2] if min_samples > 1 else np.zeros(len(data))
        i, j, weights = approximate_tree(data, graph, cores, threads)
        return _linkage(i, j, weights / alpha, alpha)


def graph_linkage(graph: DistanceGraph, min_samples: int, alpha: float, threads: Threads) -> Floats:
    """Return that linkage from a sparse matrix of distances. An entry in either direction links two rows."""
    return linkage_matrix(*graph_tree(graph, min_samples, alpha, threads))


def graph_tree(
    graph: DistanceGraph, min_samples: int, alpha: float, threads: Threads
) -> tuple[Array, Floats]:
    cores = graph_core_distances(graph, min_samples)
    if np.isinf(cores).any():
        raise ValueError(
            f"Row {cores.argmax()} of the sparse matrix has distances to fewer than {min_samples - 1} other rows. "
            "Store more neighbours, or lower min_samples."
        )
    i, j = _entry_rows(graph), graph.columns.astype(np.int64)
    with np.errstate(over="ignore"):
        weights = np.maximum(graph.distances, alpha * np.maximum(cores[i], cores[j]))
        i, j, weights = kruskal(Edges(i, j, weights), np.arange(graph.n_rows, dtype=np.int32), threads)
        if (n_components := graph.n_rows - len(i)) > 1:
            raise ValueError(
                f"The sparse matrix is a disconnected graph, with no distance between its {n_components} components. "
                "Store more neighbours, or pass the rows and their metric, which takes linear memory."
            )
        return _tree(i, j, weights / alpha, alpha)


def graph_core_distances(graph: DistanceGraph, min_samples: int) -> Floats:
    """Return a sparse matrix's core distances, infinite for a row of too few entries. A row always counts itself."""
    if min_samples == 1:
        return np.zeros(graph.n_rows)
    others = np.where(graph.columns == _entry_rows(graph), np.inf, graph.distances)
    return _ranked_entries(graph._replace(distances=others), min_samples - 1)[0]


def graph_columns(graph: DistanceGraph) -> MatrixData:
    """Return the rows of a square matrix as a model keeps them, by their numbers alone."""
    blank, rows = without_coordinates("precomputed"), numbers(0, graph.n_rows)
    return MatrixData(blank, rows, source=None, kind=SQUARE, width=graph.n_rows)


def _entry_rows(graph: DistanceGraph) -> Array:
    return np.arange(graph.n_rows).repeat(np.diff(graph.starts))


def _ranked_entries(graph: DistanceGraph, k: int) -> tuple[Floats, Array]:
    """Return the distance and column of each row's k-th nearest entry, or infinity and 0 if it has fewer."""
    distances, columns = np.full(graph.n_rows, np.inf), np.zeros(graph.n_rows, np.intp)
    order, values = np.argsort(lengths := np.diff(graph.starts)), graph.distances.clip(0)
    for rows in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):  # of one length each
        if lengths[rows[0]] >= k:
            entries = graph.starts[rows, None] + np.arange(lengths[rows[0]])
            chosen = entries[:, 0] + values[entries].argsort(axis=1, kind="stable")[:, k - 1]
            distances[rows], columns[rows] = values[chosen], graph.columns[chosen]
    return distances, columns


def _linkage(i: Array, j: Array, heights: Floats, alpha: float) -> Floats:
    return linkage_matrix(*_tree(i, j, heights, alpha))


def _tree(i: Array, j: Array, heights: Floats, alpha: float) -> tuple[Array, Floats]:
    if heights[-1] == np.inf:
        raise ValueError(f"alpha={alpha} makes the distances overflow. Use a value nearer to 1.")
    return np.stack([i, j], axis=1), heights


@dataclass(frozen=True)
class ClusteredRows:
    """The fitted rows that `predict` searches. A new row takes its nearest one's label, if it is dense enough."""

    data: MetricData
    labels: Array
    max_levels: Floats | None  # the highest level of a member of each cluster; None if any will do
    min_samples: int = 1
    alpha: float = 1.0
    built: Index | None = None  # the index, if the fit has made it

    @cached_property
    def index(self) -> Index:
        return build_index(self.data, Threads(None)) if self.built is None else self.built

    def predict(self, X: Any, threads: Threads, estimator: Any) -> Array:
        if not (isinstance(self.data, MatrixData) and sparse.issparse(X)):
            return self.label(self.data.meet(X, threads, estimator), threads)
        return self.label_graph(check_matrix(X, threads, estimator, fitting=False))

    def label(self, new: MetricData, threads: Threads) -> Array:
        def cores(rows: Array) -> Floats:
            return core_distances(self.index, self.min_samples, threads, new.part(rows))

        distances, rows = closest_rows(self.index, new, threads)
        return self._dense_enough(self.labels[rows], distances, cores)

    def label_graph(self, D: Any) -> Array:
        """Label rows by their distances to all the fitted rows, in CSR form. One with no entry is noise."""
        graph = DistanceGraph.of(D[:, self.data.rows[:, 0].astype(np.intp)].sorted_indices())
        distances, rows = _ranked_entries(graph, 1)
        labels = np.where(distances < np.inf, self.labels[rows], NOISE)
        return self._dense_enough(
            labels, distances, lambda rows: _ranked_entries(graph, self.min_samples)[0][rows]
        )

    def _dense_enough(self, labels: Array, distances: Floats, cores: Callable[[Array], Floats]) -> Array:
        """Make noise of the rows that are too sparse for their clusters. `cores` gives some rows' core distances."""
        if self.max_levels is not None and len(asking := np.flatnonzero(labels != NOISE)):
            radii = cores(asking) if self.min_samples > 1 else distances[asking]
            with np.errstate(over="ignore"):  # rounded as in the fit
                levels = np.maximum(self.alpha * radii, distances[asking]) / self.alpha
            labels[asking[levels > self.max_levels[labels[asking]]]] = NOISE
        return labels
