"""A spanning tree under mutual reachability, from an approximate graph of neighbours.

A missed neighbour can only raise a core distance or a merge, so no height is below the exact tree's.
"""

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block, Threads, split
from julei._compile.jit import kernel
from julei._simd.packed import WIDTH
from julei.distances._data import MetricData
from julei.distances.kernels._dispatch import correct, reduced_limits
from julei.hierarchy._dendrogram import STEPS_PER_CALL
from julei.neighbors._edges import Edges, in_order
from julei.neighbors._foreign import UNKNOWN, Exits, find_exits
from julei.neighbors._graph import NeighborGraph, wide_graph
from julei.neighbors._index import Index, build_index
from julei.neighbors._union_find import find, join

_MIN_PRODUCTS = 2**35  # for all pairs, which the exact tree takes about a second over
_MIN_NEIGHBORS = 15
_MIN_SEARCHES, _SEARCHED_SHARE = 1024, 1 / 64  # of the rows, in each attempt to join components
_MAX_ATTEMPTS = 3


def approximate_graph(data: MetricData, min_samples: int, threads: Threads) -> NeighborGraph | None:
    """Return a graph that reaches each row's core distance, or None where the exact tree is about as fast."""
    if len(data) ** 2 * data.n_coordinates < _MIN_PRODUCTS:
        return None
    return wide_graph(data, max(min_samples - 1, _MIN_NEIGHBORS), threads, exact=False)


def approximate_tree(data: MetricData, graph: NeighborGraph, cores: Floats, threads: Threads) -> Edges:
    """Return the edges in order: the graph's minimum spanning forest, and the links between its components."""
    n_rows, k = graph.indices.shape
    weights = np.maximum(np.maximum(graph.distances, cores[:, None]), cores[graph.indices]).ravel()
    edges = Edges(np.arange(n_rows).repeat(k), graph.indices.ravel().astype(np.int64), weights)
    parents = np.arange(n_rows, dtype=np.int32)
    found = [kruskal(edges, parents, threads)]
    index = build_index(data, threads) if len(found[0].i) < n_rows - 1 else None
    while index is not None and sum(len(part.i) for part in found) < n_rows - 1:
        _flatten(parents)
        found.append(kruskal(_lightest_links(index, parents, cores, threads), parents, threads))
    return in_order(Edges(*map(np.concatenate, zip(*found, strict=True))), threads)


def kruskal(edges: Edges, parents: Array, threads: Threads) -> Edges:
    """Return the edges that join two sets, taken in order, and join the sets."""
    edges, is_used = in_order(edges, threads), np.empty(len(edges.i), bool)
    for start, stop in split(len(is_used), STEPS_PER_CALL):
        _join_ends(edges.i[start:stop], edges.j[start:stop], parents, is_used[start:stop])
    return Edges(*(column[is_used] for column in edges))


def _lightest_links(index: Index, roots: Array, cores: Floats, threads: Threads) -> Edges:
    """Return one light edge from each component but the largest: an iteration of Borůvka's algorithm.

    Each search is exact, and so is the edge of a component that is small enough for all its rows to search. A larger
    one sends the rows of its lowest core distances, and then those that are nearest to the row which these found.
    """
    _, labels, sizes = np.unique(roots[index.order], return_inverse=True, return_counts=True)
    data, labels, largest = index.data, labels.astype(np.int32), sizes.argmax()
    reduced_cores = reduced_limits(data.distance_kernel, cores[index.order])
    quota = _quota(np.delete(sizes, largest), max(_MIN_SEARCHES, _SEARCHED_SHARE * len(index)))
    exits = Exits.unknown(labels, reduced_cores, len(sizes))
    outside = waiting = np.flatnonzero(labels != largest)
    bounds, targets = reduced_cores[waiting], np.zeros(len(sizes), np.int64)
    for _ in range(_MAX_ATTEMPTS):
        order = np.lexsort((bounds, labels[waiting]))
        ranks = np.arange(len(order)) - labels[waiting[order]].searchsorted(labels[waiting[order]])
        find_exits(index, exits, np.sort(waiting[order[ranks < quota]]), threads)
        best = _lightest_of_each(labels, outside[exits.partners[outside] != UNKNOWN], exits.weights)
        targets[labels[best]] = index.order[exits.partners[best]]
        waiting = waiting[order[ranks >= quota]]
        if not len(waiting := waiting[reduced_cores[waiting] < exits.ceilings[labels[waiting]]]):
            break
        bounds = _squared_distances(data, index.order[waiting], targets[labels[waiting]], threads)
    i, j = index.order[best].astype(np.int64), targets[labels[best]]
    weights = correct(data.distance_kernel, exits.weights[best])
    return Edges(i, j, np.maximum(weights, np.maximum(cores[i], cores[j])))


def _quota(sizes: Array, budget: float) -> int:
    """Return how many rows of each component may search: the small components leave their share to the others."""
    sizes = np.sort(sizes)
    shares = (budget - (sizes.cumsum() - sizes)) / np.arange(len(sizes), 0, -1)
    return max(WIDTH, int(shares.max()))


def _squared_distances(data: MetricData, i: Array, j: Array, threads: Threads) -> Floats:
    def measure(block: Block) -> Floats:
        first, second = (data.metric.embedding(data.rows[ends[slice(*block)]]) for ends in (i, j))
        return np.asarray(np.square(first - second).sum(axis=1))

    return np.concatenate(threads.map(measure, split(len(i), 1 + 2**15 // data.n_coordinates)))


def _lightest_of_each(labels: Array, members: Array, weights: Floats) -> Array:
    """Return the member of the lowest weight for each label, and the first on a tie."""
    members = members[np.lexsort((weights[members], labels[members]))]
    return np.asarray(members[np.unique(labels[members], return_index=True)[1]])


@kernel
def _join_ends(i: Array, j: Array, parents: Array, is_used: Array) -> None:
    for edge in range(len(i)):
        is_used[edge] = join(parents, i[edge], j[edge])


@kernel
def _flatten(parents: Array) -> None:
    for row in range(len(parents)):
        parents[row] = find(parents, row)
