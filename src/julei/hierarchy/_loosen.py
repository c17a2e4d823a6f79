"""Merge neighbouring clusters for as long as their union meets a definition by mean distances.

Finding the fewest clusters is NP-hard, so this is greedy. Each iteration pairs clusters off, those with the
nearest medoids first, and measures each pair's rows against each other. Each row's sum of distances within its
cluster is carried along.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.labels import group_rows
from julei._backends.threads import Threads
from julei._compile.jit import kernel
from julei._messages.progress import Advance
from julei.distances._data import MetricData
from julei.hierarchy._cut import numbered
from julei.neighbors._index import build_index
from julei.neighbors._nearest import nearest_neighbors
from julei.summary import Summary
from julei.summary._clusters import SortedClusters
from julei.summary._reductions import SUM, sums_to
from julei.summary._within import reduce_within

_NEIGHBORS = 6
_MAX_ITERATIONS = 200  # a cluster takes one partner in each, so thousands around one would take as many
_ROUNDING = 1e-9  # far above the relative error of a mean distance


class MergeRule(NamedTuple):
    definition: str
    threshold: float
    max_diameter: float


def loosen(data: MetricData, labels: Array, rule: MergeRule, threads: Threads, advance: Advance) -> Array:
    """Merge clusters whose diameters meet the rule into fewer. Labels are in order of first rows, in and out."""
    if labels.max() == 0:
        return labels
    partition = _Unions(data, labels, rule, data.threads(threads))
    waiting = refused = np.empty(0, np.int64)
    for _ in range(_MAX_ITERATIONS):
        if len(waiting) == 0 and len(waiting := _untried(partition.neighbors(), refused)) == 0:
            break
        is_chosen = np.zeros(len(waiting), np.bool_)
        _pair_off(_ends(waiting), np.zeros(partition.n_names, np.bool_), is_chosen)
        tried = waiting[is_chosen]
        names, is_merged = partition.merge(_ends(tried))
        refused = np.concatenate([refused, tried[~is_merged]])
        waiting = _untried(_keys(names[_ends(waiting)]), tried)
        advance(int(is_merged.sum()))
    return partition.confirmed(labels)


class _Unions:
    """The clusters so far. A union gets a new name, so a pair of names that is refused once is never tried again."""

    def __init__(self, data: MetricData, labels: Array, rule: MergeRule, threads: Threads) -> None:
        self.data, self.rule, self.threads = data, rule, threads
        self.labels, self.n_names = labels.astype(np.int64), int(labels.max()) + 1
        clusters = self._clusters(labels)
        self.sums = np.empty(len(labels))  # of each row's distances within its cluster
        self.sums[clusters.order] = reduce_within(clusters, SUM)

    def neighbors(self) -> Array:
        """Return the keys of pairs of clusters, those with the nearest medoids first."""
        clusters = self._clusters(self.labels)
        sums = self.sums[clusters.order]
        is_lowest = sums == clusters.reduce(np.minimum, sums)[clusters.labels]
        medoids = clusters.order[clusters.first_where(is_lowest)]
        index = build_index(self.data.part(medoids), self.threads)
        distances, others = nearest_neighbors(index, min(1 + _NEIGHBORS, len(medoids)), self.threads)
        order = distances.argsort(axis=None, kind="stable")
        return _keys(clusters.ids[np.column_stack([order // others.shape[1], others.reshape(-1)[order]])])

    def merge(self, pairs: Array) -> tuple[Array, Array]:
        """Merge the disjoint pairs that meet the rule. Return each name's successor, and which pairs they were."""
        slots = np.full(self.n_names, -1)
        slots[pairs.reshape(-1)] = np.arange(pairs.size)
        rows = np.flatnonzero(slots[self.labels] >= 0)
        halves = self._clusters(slots[self.labels[rows]])
        halves = replace(halves, order=rows[halves.order])
        unions = replace(halves, ids=np.arange(len(pairs)), sizes=halves.sizes.reshape(-1, 2).sum(axis=1))
        sums = self.sums[halves.order] + sums_to(halves, np.arange(len(rows)), halves.labels ^ 1)

        is_merged = self._means(unions, sums) <= self.rule.threshold
        if self.rule.max_diameter < np.inf and is_merged.any():
            diameters = Summary(unions.only(np.flatnonzero(is_merged[unions.labels])), None).diameters
            is_merged[is_merged.copy()] = diameters <= self.rule.max_diameter
        self.sums[unions.order[is_merged[unions.labels]]] = sums[is_merged[unions.labels]]
        names, count = np.arange(self.n_names), int(is_merged.sum())
        names[pairs[is_merged]] = self.n_names + np.arange(count)[:, None]
        self.labels, self.n_names = names[self.labels], self.n_names + count
        return names, is_merged

    def confirmed(self, first_labels: Array) -> Array:
        """Return the labels, undoing any union whose mean is at the threshold here but above it in `describe`."""
        labels = numbered(self.labels, self.n_names)[0]
        clusters, threshold = self._clusters(labels), self.rule.threshold
        if self._means(clusters, self.sums[clusters.order]).max() < threshold * (1 - _ROUNDING):
            return labels
        while (fails := Summary(clusters, None).thresholds(self.rule.definition) > threshold).any():
            labels = numbered(np.where(fails[labels], len(fails) + first_labels, labels), 2 * len(labels))[0]
            clusters = self._clusters(labels)
        return labels

    def _clusters(self, labels: Array) -> SortedClusters:
        return SortedClusters(self.data, self.threads, *group_rows(labels, "labels"))

    def _means(self, clusters: SortedClusters, sums: Floats) -> Floats:
        n_others = np.maximum(clusters.sizes - 1, 1)
        if self.rule.definition == "sample_mean":
            return np.asarray(clusters.reduce(np.maximum, sums) / n_others)
        return np.asarray(clusters.reduce(np.add, sums) / (n_others * clusters.sizes))


def _keys(pairs: Array) -> Array:
    """Return one integer for each pair of different names, whichever comes first."""
    low, high = np.minimum(*pairs.T), np.maximum(*pairs.T)
    return np.asarray((low << 32 | high)[low != high])


def _ends(keys: Array) -> Array:
    return np.column_stack([keys >> 32, keys & (2**32 - 1)])


def _untried(keys: Array, tried: Array) -> Array:
    if len(tried) == 0:
        return keys
    tried = np.sort(tried)
    return np.asarray(keys[tried.take(tried.searchsorted(keys), mode="clip") != keys])


@kernel
def _pair_off(pairs: Array, is_taken: Array, is_chosen: Array) -> None:
    for i in range(len(pairs)):
        a, b = pairs[i, 0], pairs[i, 1]
        if not (is_taken[a] or is_taken[b]):
            is_taken[a] = is_taken[b] = is_chosen[i] = True
