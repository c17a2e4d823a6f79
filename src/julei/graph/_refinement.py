"""Refinement: the second phase of the Leiden algorithm, which splits each cluster into connected subclusters."""

from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block, Threads, split
from julei._compile.jit import inline, kernel
from julei.graph._weighted import (
    AHEAD,
    MAX_EDGES,
    Graph,
    Node,
    cluster_degrees,
    cut,
    edge_sums,
    fetch_edges,
    grouped,
    singletons,
)

_RANDOMNESS = 0.01  # the paper's theta, in units of the mean weight of an edge


class _Subclusters(NamedTuple):
    """Each has the number of its first node, so threads that refine different clusters share no entry."""

    labels: Array
    totals: Floats  # each one's degree
    borders: Floats  # the weight from each to the rest of its cluster
    is_alone: Array
    links: Floats  # the weight from the visited node to each; all 0 between visits


class _MovedClusters(NamedTuple):
    labels: Array
    totals: Floats


def refine(
    graph: Graph,
    labels: Array,
    resolution: float,
    order: Array,
    random: np.random.Generator,
    threads: Threads,
) -> Array:
    """Start from single nodes, and let each that is still alone join a neighbouring subcluster of its own cluster.

    Both must be well connected to the rest of that cluster. Of those that don't lower the modularity, one is drawn
    with a probability in proportion to exp(gain / theta).
    """
    n_nodes = graph.n_nodes
    clusters = _MovedClusters(labels, cluster_degrees(graph, labels))
    order, starts = grouped(order, labels, len(clusters.totals))
    borders = edge_sums(graph, labels, threads)[:, 1].copy()
    found = _Subclusters(
        singletons(n_nodes), graph.degrees.copy(), borders, np.ones(n_nodes, np.uint8), np.zeros(n_nodes)
    )
    draws, n_edges = random.random(n_nodes), max(len(graph.targets), 1)
    size = 1 + n_nodes * MAX_EDGES // (4 * n_edges)

    def refine_clusters(block: Block) -> None:
        nodes = order[starts[block.start] : starts[block.stop]]
        linked, gains = np.empty(len(nodes) + 1, Node), np.empty(len(nodes))
        for start, stop in split(len(nodes), size):
            theta = _RANDOMNESS / n_edges
            _merge(graph, clusters, found, nodes[start:stop], resolution, theta, draws, linked, gains)

    threads.map(refine_clusters, cut(starts, size))
    return found.labels


@kernel
def _merge(
    graph: Graph,
    clusters: _MovedClusters,
    found: _Subclusters,
    nodes: Array,
    resolution: float,
    theta: float,
    draws: Floats,
    linked: Array,
    gains: Floats,
) -> None:
    labels, totals, borders, is_alone, links = found
    for position in range(len(nodes)):
        fetch_edges(graph, nodes[min(position + AHEAD, len(nodes) - 1)])
        node = nodes[position]
        cluster, degree = clusters.labels[node], graph.degrees[node]
        whole = clusters.totals[cluster]
        if not is_alone[node] or borders[node] < resolution * degree * (whole - degree):
            continue

        n_linked = np.uint64(0)
        # The edges to other clusters are added here, which spares a branch, and it is never listed.
        links[node] = 1
        for edge in range(graph.starts[node], graph.starts[node + 1]):
            neighbor = graph.targets[edge]
            other = labels[neighbor]
            other = other if clusters.labels[neighbor] == cluster else node
            linked[n_linked] = other
            n_linked += np.uint64(links[other] == 0)
            links[other] += graph.weights[edge]
        links[node] = 0

        best_gain = -1.0
        for slot in range(n_linked):
            total = totals[linked[slot]]
            is_well_connected = borders[linked[slot]] >= resolution * total * (whole - total)
            gain = links[linked[slot]] - resolution * degree * total
            gains[slot] = gain if is_well_connected & (gain >= 0) else -np.inf
            best_gain = max(best_gain, gains[slot])
        if best_gain >= 0:
            chosen = linked[_draw(gains, n_linked, best_gain, theta, draws[node])]
            labels[node], is_alone[chosen] = chosen, 0
            totals[chosen] += degree
            borders[chosen] += borders[node] - 2 * links[chosen]
        for slot in range(n_linked):
            links[linked[slot]] = 0


@inline
def _draw(gains: Floats, count: Any, best_gain: float, theta: float, draw: float) -> int:
    """Return a slot, given a uniform draw below 1. The gains become the running total of the odds.

    exp(x) is taken as (1 + x / 16) ** 16, which is quicker and has the same bits on every machine.
    """
    total, scale = 0.0, 1 / (16 * theta)
    for slot in range(count):
        total += max(0.0, 1 + (gains[slot] - best_gain) * scale) ** 16
        gains[slot] = total
    chosen = 0
    for slot in range(count):
        chosen += gains[slot] <= draw * total
    return chosen
