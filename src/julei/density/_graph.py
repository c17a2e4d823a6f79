"""DBSCAN on precomputed distances. Row i lists the candidates for i's neighbours: all, or a sparse row's entries.

The matrix needn't be symmetric, as a graph of the k nearest neighbours is not.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.checks import check_rows
from julei._backends.threads import Block, Threads
from julei._compile.jit import inline, kernel
from julei._messages.progress import Advance
from julei._simd.vector import maximum
from julei.density._borders import NOISE
from julei.density._searches import DbscanResult, DensityRule
from julei.density._ties import rank_clusters
from julei.distances._matrix import check_entries, check_square
from julei.neighbors._union_find import join

_ENTRIES_PER_CALL = 2**26
_NO_RANKS = np.empty(0, np.int64)


class DistanceGraph(NamedTuple):
    starts: Array  # int64: where each row's entries begin
    columns: Array  # int32; none for a dense matrix
    distances: Floats

    @classmethod
    def of(cls, D: Any) -> "DistanceGraph":
        if sparse.issparse(D):
            starts, columns, values = D.indptr, D.indices, D.data
        else:
            starts, columns, values = np.arange(len(D) + 1) * D.shape[1], np.empty(0), D.reshape(-1)
        distances = frozen(np.asarray(values, float))
        return cls(starts.astype(np.int64), columns.astype(np.int32, copy=False), distances)

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1

    def blocks(self, threads: Threads) -> list[Block]:
        return threads.blocks(self.n_rows, 10 + 4 * len(self.distances) / self.n_rows)

    def others(self, row: int) -> tuple[Floats, Array]:
        """Return a row's distances and their columns, without the diagonal. Those that rounded below 0 are 0."""
        entries = slice(*self.starts[row : row + 2])
        columns = self.columns[entries] if len(self.columns) else np.arange(entries.stop - entries.start)
        return self.distances[entries][columns != row].clip(0), columns[columns != row]

    def remoteness(self, row: int) -> tuple[float, float]:
        """Return the sums of a row's distances and of their roots, with the same bits in any order of the rows."""
        distances = np.sort(self.others(row)[0])
        return distances.sum(), np.sqrt(distances).sum()


def check_matrix(X: Any, threads: Threads, estimator: Any, *, fitting: bool) -> Any:
    """Return a checked matrix: the caller's own if it is dense, and else a copy in CSR form."""
    is_graph = sparse.issparse(X)  # a frame's zeros are distances, even if its columns are sparse
    matrix = check_rows(X, threads, estimator=estimator, reset=fitting, accept_sparse=is_graph)
    D = matrix.X
    if fitting and (D.shape[0] != D.shape[1] or not sparse.issparse(D)):
        check_square(matrix, threads, directed=True)
    else:
        check_entries(matrix)
    return D


def graph_k_distances(graph: DistanceGraph, weights: Floats | None, k: int) -> Floats:
    """Return each row's k-distance, as `k_distances` does. It is infinite if a row's entries weigh too little."""
    weights = np.ones(graph.n_rows) if weights is None else weights
    radii = np.full(graph.n_rows, np.inf)
    for row in range(graph.n_rows):
        distances, columns = graph.others(row)
        order = distances.argsort()
        rank = np.append(weights[row], weights[columns[order]]).cumsum().searchsorted(k)
        if rank <= len(order):
            radii[row] = distances[order[rank - 1]] if rank else 0
    return radii


def graph_dbscan(
    graph: DistanceGraph, weights: Floats | None, rule: DensityRule, threads: Threads, advance: Advance
) -> DbscanResult:
    n_rows, blocks = graph.n_rows, graph.blocks(threads)
    masses, is_core = np.ones(n_rows) if weights is None else weights, np.empty(n_rows, bool)
    enough = float(rule.min_samples)
    threads.map(lambda block: _mark(graph, masses, rule.eps, enough, is_core, *block), blocks)
    core_rows = np.flatnonzero(is_core)
    advance(1)

    labels, parents = np.full(n_rows, NOISE, np.int32), np.arange(n_rows, dtype=np.int32)
    flood = _Flood(is_core, labels, parents, np.empty(n_rows, np.int64), np.zeros(3, np.int64))
    while _spread(graph, rule.eps, flood, _ENTRIES_PER_CALL):
        pass
    advance(1)

    ranks = None
    if rule.to_nearest:  # an entry in either direction joins two core rows
        while (parents != (above := parents[parents])).any():
            parents = above
        numbers = np.unique(parents[labels[core_rows]], return_inverse=True)[1]
        remoteness = np.array([graph.remoteness(row) for row in core_rows.tolist()]).reshape(-1, 2)
        ranks = rank_clusters(remoteness, np.arange(len(core_rows)), numbers)
        cores = np.full(n_rows, NOISE, np.int32)
        cores[core_rows] = numbers
        labels = np.where(is_core, cores, CoreColumns(cores, rule.eps, ranks).attach(graph, threads))
    advance(1)
    return DbscanResult(labels, core_rows, ranks)


@dataclass
class CoreColumns:
    """The labels of the core rows, by column of a precomputed matrix, which `predict` needs."""

    labels: Array  # int32 for each fitted row; NOISE for all but core rows
    eps: float
    ranks: Array | None

    def predict(self, X: Any, threads: Threads, estimator: Any) -> Array:
        return self.attach(DistanceGraph.of(check_matrix(X, threads, estimator, fitting=False)), threads)

    def attach(self, graph: DistanceGraph, threads: Threads) -> Array:
        found, ranks = np.empty(graph.n_rows, np.intp), _NO_RANKS if self.ranks is None else self.ranks
        blocks = graph.blocks(threads)
        threads.map(lambda block: _attach(graph, self.labels, self.eps, ranks, found, *block), blocks)
        return found


class _Flood(NamedTuple):
    is_core: Array
    labels: Array
    parents: Array  # joins the clusters that an entry links in only one direction
    stack: Array  # the core rows whose neighbours are yet to be labelled
    progress: Array  # the stack's size, the next row to start a cluster from, and the number of clusters


@inline
def _column(graph: DistanceGraph, row: int, entry: int) -> int:
    return graph.columns[entry] if len(graph.columns) else entry - graph.starts[row]  # type: ignore[no-any-return]


@kernel
def _mark(
    graph: DistanceGraph, weights: Floats, eps: float, enough: float, is_core: Array, start: int, stop: int
) -> None:
    for row in range(start, stop):
        total = weights[row]
        for entry in range(graph.starts[row], graph.starts[row + 1]):
            if graph.distances[np.uint64(entry)] <= eps and _column(graph, row, entry) != row:
                total += weights[_column(graph, row, entry)]
                if total >= enough:
                    break
        is_core[row] = total >= enough and weights[row] > 0


@kernel
def _spread(graph: DistanceGraph, eps: float, flood: _Flood, max_work: int) -> bool:
    """Grow one cluster after another, for a while. Return whether any work is left."""
    is_core, labels, parents, stack, progress = flood
    size, seed, n_clusters, work = progress[0], progress[1], progress[2], 0
    while work < max_work:
        if size == 0:
            while seed < len(labels) and (labels[seed] != NOISE or not is_core[seed]):
                seed += 1
            if seed == len(labels):
                return False
            labels[seed], stack[0], size, n_clusters = n_clusters, seed, 1, n_clusters + 1
        size -= 1
        row, label = stack[size], n_clusters - 1
        for entry in range(graph.starts[row], graph.starts[row + 1]):
            if graph.distances[np.uint64(entry)] <= eps:
                other = _column(graph, row, entry)
                if labels[other] == NOISE:
                    labels[other], stack[size] = label, other
                    size += is_core[other]
                elif labels[other] != label and is_core[other]:
                    join(parents, label, np.int64(labels[other]))
        work += graph.starts[row + 1] - graph.starts[row]
    progress[0], progress[1], progress[2] = size, seed, n_clusters
    return True


@kernel
def _attach(
    graph: DistanceGraph, labels: Array, eps: float, ranks: Array, found: Array, start: int, stop: int
) -> None:
    """Label rows by their nearest core row within `eps`. Without ranks, the lowest label within `eps` wins."""
    for row in range(start, stop):
        nearest, best, found[row] = np.inf, len(labels), NOISE
        for entry in range(graph.starts[row], graph.starts[row + 1]):
            distance = graph.distances[np.uint64(entry)]
            if distance <= eps and labels[_column(graph, row, entry)] != NOISE:
                label = labels[_column(graph, row, entry)]
                distance = maximum(distance, 0.0) if len(ranks) else 0.0
                rank = ranks[label] if len(ranks) else label
                if distance < nearest or (distance == nearest and rank < best):
                    nearest, best, found[row] = distance, rank, label
