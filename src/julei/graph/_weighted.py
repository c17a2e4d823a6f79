"""An undirected graph with weights, as the kernels read it, and the modularity of its partitions."""

from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block, Threads
from julei._compile.jit import inline, kernel
from julei._simd.host import SUM_LANES
from julei._simd.memory import gather, load_lanes, prefetch
from julei._simd.padded import read
from julei._simd.vector import broadcast, select, total, widen

Node = np.uint32  # for nodes and labels; Numba tests each signed index for being negative
MAX_EDGES = 2**20  # that one call of a kernel visits, so that Ctrl-C never waits long
AHEAD = 8  # A kernel that visits nodes out of order fetches their edges this many nodes early.
_LANE_NUMBERS = np.arange(SUM_LANES, dtype=np.int32)
_MIN_WEIGHT = float(np.finfo(np.float32).tiny)  # a lighter edge counts as this share of all weights


class Graph(NamedTuple):
    """Compressed rows, in which each edge is listed at both of its ends.

    A loop is within a cluster under every partition, so it counts only in its node's degree and is not listed.
    Weights are float32, which halves the memory that each pass reads. All sums are float64.
    """

    starts: Array  # uint64: the edges of node v are from starts[v] to starts[v + 1]
    targets: Array
    weights: Array  # above 0
    degrees: Floats  # which add up to 1

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """Return the graph of a symmetric CSR matrix, whose stored weights are positive and have a finite sum."""
        degrees = matrix @ np.ones(matrix.shape[1])
        whole = degrees.sum() or 1.0
        if (loops := matrix.diagonal()).any():
            matrix = matrix - sparse.diags_array(loops)
        weights = np.empty(matrix.nnz, np.float32)
        np.divide(matrix.data, whole, out=weights, dtype=np.float64, casting="same_kind")
        np.maximum(weights, _MIN_WEIGHT, out=weights)
        # A degree is at least its edges' weights, or no finite resolution would part two nodes of the lightest edge.
        degrees = np.maximum(degrees / whole, _MIN_WEIGHT * np.diff(matrix.indptr))
        return cls(*_structure(matrix), weights, degrees)

    @property
    def n_nodes(self) -> int:
        return len(self.degrees)

    def to_sparse(self) -> Any:
        columns, starts = self.targets.view(np.int32), self.starts.view(np.int64)
        return sparse.csr_array((self.weights, columns, starts), (self.n_nodes, self.n_nodes))

    def blocks(self) -> list[Block]:
        """Cut the nodes into blocks of about `MAX_EDGES` edges."""
        return cut(self.starts, MAX_EDGES)


def cut(starts: Array, size: int) -> list[Block]:
    """Cut items into blocks of about a size, given the running total of their sizes, from 0."""
    marks = np.searchsorted(starts, np.arange(size, int(starts[-1]), size).astype(starts.dtype))
    bounds = sorted({0, *map(int, marks), len(starts) - 1})
    return [Block(*pair) for pair in pairwise(bounds)]


def singletons(n_nodes: int) -> Array:
    return np.arange(n_nodes, dtype=Node)


def cluster_degrees(graph: Graph, labels: Array, min_count: int = 0) -> Floats:
    return np.asarray(np.bincount(labels, graph.degrees, min_count), np.float64)


def renumbered(labels: Array) -> tuple[Array, int]:
    """Return labels that are below their length without gaps, in order of their first nodes, and their count."""
    result = np.empty(len(labels), Node)
    return result, _renumber(labels, np.zeros(len(labels), Node), result)


@kernel
def _renumber(labels: Array, numbers: Array, result: Array) -> int:
    count = 0
    for node in range(len(labels)):
        if numbers[labels[node]] == 0:
            count += 1
            numbers[labels[node]] = count
        result[node] = numbers[labels[node]] - 1
    return count


def grouped(nodes: Array, labels: Array, count: int) -> tuple[Array, Array]:
    """Sort all nodes by label, keeping their order otherwise. Also return where each label starts."""
    starts, result = np.zeros(count + 1, np.int64), np.empty_like(nodes)
    np.cumsum(np.bincount(labels, minlength=count), out=starts[1:])
    _distribute(nodes, labels, starts.copy(), result)
    return result, starts


@kernel
def _distribute(nodes: Array, labels: Array, cursors: Array, result: Array) -> None:
    for node in nodes:
        result[cursors[labels[node]]] = node
        cursors[labels[node]] += 1


@inline
def fetch_edges(graph: Graph, node: Any) -> None:
    first = np.int64(graph.starts[node])
    for edge in (first, first + 16):  # a cache line holds sixteen
        if edge < len(graph.targets):
            prefetch(graph.targets, edge)
            prefetch(graph.weights, edge)


def edge_sums(graph: Graph, labels: Array, threads: Threads) -> Floats:
    """Return the weight of each node's edges in two columns: to other clusters, and to its own."""
    sums = np.empty((graph.n_nodes, 2))
    threads.map(lambda block: _sum_edges(graph, labels, block.start, block.stop, sums), graph.blocks())
    return sums


@kernel
def _sum_edges(graph: Graph, labels: Array, start: int, stop: int, sums: Floats) -> None:
    for node in range(start, stop):
        outer = inner = broadcast(0.0, SUM_LANES)
        edge, last = np.int64(graph.starts[node]), np.int64(graph.starts[node + 1])
        while edge < last:
            weights = widen(load_lanes(graph.weights, edge, SUM_LANES))
            weights = select(read(_LANE_NUMBERS, 0, SUM_LANES) < last - edge, weights, 0.0)
            is_own = gather(labels, load_lanes(graph.targets, edge, SUM_LANES)) == labels[node]
            outer, inner = outer + select(is_own, 0.0, weights), inner + select(is_own, weights, 0.0)
            edge += SUM_LANES
        sums[node, 0], sums[node, 1] = total(outer), total(inner)


def modularity(graph: Graph, labels: Array, resolution: float, threads: Threads) -> float:
    """Return the share of the weight that is within clusters, less `resolution` times the share that chance gives."""
    totals = cluster_degrees(graph, labels)
    inner = totals.sum() - edge_sums(graph, labels, threads)[:, 0].sum()
    return float(inner - resolution * np.square(totals).sum())


def matrix_modularity(matrix: Any, graph: Graph, labels: Array, resolution: float, threads: Threads) -> float:
    """Return the modularity from the weights of the matrix that a graph was made of, which are not rounded."""
    given = Graph(*_structure(matrix), matrix.data, graph.degrees)
    outer, inner = edge_sums(given, labels, threads).sum(axis=0)
    return float(inner / (inner + outer or 1) - resolution * np.square(cluster_degrees(graph, labels)).sum())


def _structure(matrix: Any) -> tuple[Array, Array]:
    return matrix.indptr.astype(np.uint64), matrix.indices.astype(np.int32, copy=False).view(Node)
