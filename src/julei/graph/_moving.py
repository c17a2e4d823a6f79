"""Fast local moving: the first phase of the Leiden algorithm."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._compile.jit import kernel
from julei.graph._weighted import AHEAD, MAX_EDGES, Graph, Node, cluster_degrees, fetch_edges

# A move must gain this share of the terms that are compared. Rounding to float32 stays below it, so moves can't form a
# cycle, and at a low enough resolution even the lightest edge joins its ends.
_MIN_GAIN = 2.0**-20
# On a large graph the moves stop after this many passes' worth of visits. By then clusters only creep into each other
# node by node, which the next levels do much faster by whole subclusters.
_MAX_PASSES = 4


class _Moves(NamedTuple):
    labels: Array
    totals: Floats  # each cluster's degree
    sizes: Array
    unused: Array  # a stack of the labels of empty clusters
    queue: Array  # a ring of the nodes to visit, with one spare slot
    is_queued: Array
    links: Floats  # the weight from the visited node to each cluster; all 0 between visits
    linked: Array  # the clusters for which that is not 0


def move_nodes(graph: Graph, labels: Array, resolution: float, order: Array) -> Array:
    """Move nodes, first in this order, to the cluster that raises the modularity most. Return the new labels.

    A node is visited again only after a neighbour has moved to another cluster than the node's own.
    """
    n_nodes = graph.n_nodes
    sizes = np.bincount(labels, minlength=n_nodes).astype(Node)
    empty, unused = np.flatnonzero(sizes == 0), np.empty(n_nodes, Node)
    unused[: len(empty)] = empty
    moves = _Moves(
        labels=labels.copy(),
        totals=cluster_degrees(graph, labels, n_nodes),
        sizes=sizes,
        unused=unused,
        queue=np.append(order, Node(0)),
        is_queued=np.ones(n_nodes, np.uint8),
        links=np.zeros(n_nodes),
        linked=np.empty(n_nodes + 1, Node),
    )
    head, tail, n_unused = 0, n_nodes, len(empty)
    for _ in range(1 + _MAX_PASSES * (n_nodes + len(graph.targets)) // MAX_EDGES):
        head, tail, n_unused = _visit(graph, moves, resolution, head, tail, n_unused)
    return moves.labels


@kernel
def _visit(
    graph: Graph, moves: _Moves, resolution: float, head: int, tail: int, n_unused: int
) -> tuple[int, int, int]:
    labels, totals, sizes, unused, queue, is_queued, links, linked = moves
    work = 0
    while head != tail and work < MAX_EDGES:
        node = queue[head]
        fetch_edges(graph, queue[min(head + AHEAD, len(queue) - 1)])
        head = head + 1 if head + 1 < len(queue) else 0
        is_queued[node] = 0
        first, last = graph.starts[node], graph.starts[node + 1]
        work += 1 + int(last - first)

        n_linked = np.uint64(0)
        for edge in range(first, last):
            cluster = labels[graph.targets[edge]]
            linked[n_linked] = cluster
            n_linked += np.uint64(links[cluster] == 0)
            links[cluster] += graph.weights[edge]

        own, degree = labels[node], graph.degrees[node]
        totals[own] -= degree
        price = resolution * degree
        best, best_gain = own, links[own] - price * totals[own] + _MIN_GAIN * (links[own] + price)
        for slot in range(n_linked):
            cluster = linked[slot]
            gain = links[cluster] - price * totals[cluster]
            links[cluster] = 0
            if gain > best_gain:
                best, best_gain = cluster, gain
        if best_gain < 0 and sizes[own] > 1:  # the node is better off alone
            n_unused -= 1
            best = unused[n_unused]
        totals[best] += degree
        if best == own:
            continue

        labels[node] = best
        sizes[best] += 1
        sizes[own] -= 1
        if sizes[own] == 0:
            unused[n_unused], totals[own] = own, 0
            n_unused += 1
        for edge in range(first, last):
            neighbor = graph.targets[edge]
            is_new = (labels[neighbor] != best) & (is_queued[neighbor] == 0)
            queue[np.uint64(tail)] = neighbor  # the spare slot, unless the tail moves on
            is_queued[neighbor] |= is_new
            tail += is_new
            tail = tail if tail < len(queue) else 0
    return head, tail, n_unused
