"""Aggregation: the third phase of the Leiden algorithm, which makes one node of each cluster."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block, Threads
from julei._compile.jit import kernel
from julei.graph._weighted import (
    AHEAD,
    MAX_EDGES,
    Graph,
    Node,
    cluster_degrees,
    cut,
    fetch_edges,
    grouped,
    singletons,
)


class _ClusterMembers(NamedTuple):
    labels: Array
    nodes: Array  # sorted by label
    starts: Array


def aggregate(graph: Graph, labels: Array, count: int, threads: Threads) -> Graph:
    """Return the graph of the clusters. A partition of it has the modularity that it has on the whole graph."""
    members = _ClusterMembers(labels, *grouped(singletons(graph.n_nodes), labels, count))
    max_starts, starts = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.uint64)
    max_starts[1:] = np.bincount(labels, np.diff(graph.starts)).cumsum()

    def gather(block: Block) -> tuple[Array, Array]:
        size = min(max_starts[block.stop] - max_starts[block.start], (block.stop - block.start) * count) + 1
        targets, weights = np.empty(size, Node), np.empty(size, np.float32)
        size = _gather(graph, members, *block, np.zeros(count), starts[1:], targets, weights)
        return targets[:size], weights[:size]

    targets, weights = zip(*threads.map(gather, cut(max_starts, max(MAX_EDGES // 4, count))), strict=True)
    degrees = cluster_degrees(graph, labels)
    return Graph(starts.cumsum(), np.concatenate(targets), np.concatenate(weights), degrees)


@kernel
def _gather(
    graph: Graph,
    members: _ClusterMembers,
    start: int,
    stop: int,
    links: Floats,
    counts: Array,
    targets: Array,
    weights: Array,
) -> int:
    """List the edges of some clusters, and count them for each. Return the number of all."""
    end = np.uint64(0)
    for cluster in range(start, stop):
        first = end
        links[cluster] = 1  # so that the loop is never listed
        for position in range(members.starts[cluster], members.starts[cluster + 1]):
            fetch_edges(graph, members.nodes[min(position + AHEAD, len(members.nodes) - 1)])
            node = members.nodes[position]
            for edge in range(graph.starts[node], graph.starts[node + 1]):
                other = members.labels[graph.targets[edge]]
                targets[end] = other
                end += np.uint64(links[other] == 0)
                links[other] += graph.weights[edge]
        for edge in range(first, end):
            weights[edge], links[targets[edge]] = links[targets[edge]], 0
        links[cluster], counts[cluster] = 0, end - first
    return int(end)
