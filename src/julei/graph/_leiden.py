"""The Leiden algorithm (Traag, Waltman and van Eck, 2019), for modularity."""

from dataclasses import dataclass

import numpy as np

from julei._backends.arrays import Array
from julei._backends.fitting import COST_TOLERANCE, best_run
from julei._backends.threads import Threads
from julei.graph._aggregation import aggregate
from julei.graph._moving import move_nodes
from julei.graph._refinement import refine
from julei.graph._weighted import Graph, Node, modularity, renumbered, singletons

_MAX_ITERATIONS, _MAX_STARTS = 32, 8
# A small graph gets several starts, and iterates while there is any gain, as far as its edges fit in these budgets.
_START_BUDGET, _ITERATION_BUDGET = 2**16, 2**21
# Beyond the budget, the last iteration is one that adds less than this share to the modularity.
_TOLERANCE = 0.005


@dataclass(frozen=True)
class Optimizer:
    """Raises the modularity of partitions. Its labels have no gaps, and are in order of their first nodes."""

    random: np.random.Generator
    threads: Threads

    def optimize(self, graph: Graph, labels: Array, resolution: float) -> Array:
        """Return the best of some runs from a partition."""
        n_starts = min(max(_START_BUDGET // (len(graph.targets) + 1), 1), _MAX_STARTS)
        runs = (self._run(graph, labels, resolution) for _ in range(n_starts))
        return best_run(runs, lambda run: -run[0], unit=1)[1]

    def _run(self, graph: Graph, labels: Array, resolution: float) -> tuple[float, Array]:
        """Iterate until the modularity stops rising, and return it with the labels."""
        quality = -np.inf
        for iteration in range(1, _MAX_ITERATIONS + 1):
            labels = self.iterate(graph, labels, resolution)
            previous, quality = quality, modularity(graph, labels, resolution, self.threads)
            tolerance = _TOLERANCE if iteration * len(graph.targets) > _ITERATION_BUDGET else COST_TOLERANCE
            if quality - previous <= tolerance * abs(quality):
                break
        return quality, labels

    def iterate(self, graph: Graph, labels: Array, resolution: float) -> Array:
        """Improve a partition by one iteration. The clusters are the last graph's nodes, so each is connected."""
        # The node of the present graph that holds each of the first graph's.
        nodes = singletons(graph.n_nodes)
        while True:
            order = self.random.permutation(graph.n_nodes).astype(Node)
            labels, n_clusters = renumbered(move_nodes(graph, labels, resolution, order))
            if n_clusters == graph.n_nodes:
                return nodes
            subclusters, count = renumbered(
                refine(graph, labels, resolution, order, self.random, self.threads)
            )
            if count == graph.n_nodes:
                return nodes
            graph, nodes = aggregate(graph, subclusters, count, self.threads), subclusters[nodes]
            labels, previous = np.empty(count, Node), labels
            labels[subclusters] = previous
