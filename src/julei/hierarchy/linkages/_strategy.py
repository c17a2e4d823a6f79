"""Decide whether searches get their lower bounds from the centroids or from a link graph."""

from dataclasses import dataclass

from julei._backends.threads import Threads
from julei.hierarchy.linkages._graph_builder import build_graph
from julei.hierarchy.linkages._link_graph import LinkGraph
from julei.hierarchy.linkages._members import Members
from julei.hierarchy.linkages._queue import MergeQueue

_SERIAL = 3  # the weight of work on searches by centres, which miss the cache and which threads don't share


@dataclass
class LinkStrategy:
    """Builds a graph when searches by centroids merge too slowly, and drops one that expires after few merges.

    It counts work and not time, so that every run takes the same steps.
    """

    threads: Threads
    n_clusters: int  # when `spent` was last 0
    n_at_build: int = 0  # the clusters when the graph was built
    spent: float = 0.0
    patience: float = 0.5  # searches are judged after this much work, in units of one graph's price

    def update(self, members: Members, queue: MergeQueue, work: float, swept: float) -> LinkGraph:
        """Take the work of some searches and of their long sweep, and return the graph for the next.

        The sweep doesn't count against a graph: a large cluster needs its link vector with or without one.
        """
        graph, (_, n_features, _) = members.graph, members.rows.packed.shape
        price = len(queue.nodes) ** 2 * (8 + n_features) / 32
        has_graph, has_expired = graph.ceiling >= 0, 0 <= graph.ceiling <= queue.keys[0]
        self.spent += work if has_graph else _SERIAL * (work + swept)
        if self.spent <= self.patience * price and not has_expired:
            return graph
        merged = 1 - queue.n_clusters / (self.n_at_build if has_expired else self.n_clusters)
        self.n_clusters, self.spent = queue.n_clusters, 0.0
        if has_graph and merged < 0.02:  # as among ties, or where float32 can't tell the rows apart
            self.patience *= 4
            return LinkGraph.none()
        if not (has_expired if has_graph else merged < self.patience / 2):
            return graph
        self.n_at_build = queue.n_clusters
        return build_graph(members, queue, self.threads)
