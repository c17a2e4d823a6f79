"""Labels for new rows, by a vote among the fitted rows or nodes that they are linked to."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array
from julei._backends.threads import Threads, split
from julei._saved import expect
from julei._saved.rows import split_data
from julei.distances._data import MetricData
from julei.graph._adjacency import check_edges, fingerprints
from julei.neighbors._closest import closest_rows
from julei.neighbors._index import Index, build_index
from julei.neighbors._nearest import nearest_neighbors
from julei.tables import NOISE

_MAX_VOTES = 2**21  # that are held at a time


@dataclass
class RowVoters:
    """Fitted rows. The nearest ones vote with one over their distance, so an equal row decides alone."""

    data: MetricData
    labels: Array
    n_neighbors: int
    index: Index | None = None  # built for the first prediction

    def predict(self, X: Any, threads: Threads, estimator: Any) -> Array:
        new, k = self.data.meet(X, threads, estimator), self.n_neighbors
        if self.index is None:
            self.index = build_index(self.data, threads)
        blocks = split(len(new), 1 + _MAX_VOTES // k)
        return np.concatenate([self._vote(self.index, new.part(slice(*block)), threads) for block in blocks])

    def export(self) -> expect.Fields:
        return {"rows": split_data(self.data), "labels": self.labels, "n_neighbors": self.n_neighbors}

    def _vote(self, index: Index, new: MetricData, threads: Threads) -> Array:
        distances, rows = nearest_neighbors(index, self.n_neighbors, threads, new)
        nearest = distances[:, :1]
        weights = np.divide(nearest, distances, out=np.ones_like(distances), where=distances > nearest)
        starts = np.arange(len(new) + 1) * self.n_neighbors
        votes = sparse.csr_array((weights.ravel(), rows.ravel(), starts), (len(new), len(self.data)))
        labels = _winners(votes, self.labels)
        if len(tied := np.flatnonzero((distances[:, 1:2] == 0).any(axis=1))):
            labels[tied] = self.labels[closest_rows(index, new.part(tied), threads)[1]]
        return labels


@dataclass
class NodeVoters:
    """A fitted graph's nodes, which vote with their edges' weights. One with the very same edges decides alone."""

    fingerprints: Array
    labels: Array

    def predict(self, X: Any, threads: Threads, estimator: Any) -> Array:
        edges = check_edges(X, threads, estimator, reset=False)
        known, firsts = np.unique(self.fingerprints, return_index=True)
        slots = np.searchsorted(known, found := fingerprints(edges)).clip(max=len(known) - 1)
        is_known = (known[slots] == found) & (np.diff(edges.indptr) > 0)  # nodes without edges all look alike
        return np.where(is_known, self.labels[firsts[slots]], _winners(edges, self.labels))

    def export(self) -> expect.Fields:
        return {"fingerprints": self.fingerprints, "labels": self.labels}


def _winners(votes: Any, labels: Array) -> Array:
    """Return the label with the most weight in each row of votes, the lowest on a tie, or noise for an empty row."""
    sums = votes @ sparse.csr_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)))
    sums.sort_indices()
    return np.where(np.diff(sums.indptr) > 0, sums.argmax(axis=1), NOISE).astype(np.int32)
