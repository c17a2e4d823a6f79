"""DBSCAN (Ester, Kriegel, Sander and Xu, 1996) in three searches of an index, none of which keeps a neighbourhood."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block, Threads
from julei._compile.jit import kernel
from julei._messages.progress import Advance
from julei._simd.packed import WIDTH
from julei._simd.vector import lowest_bit
from julei.density._borders import NO_CLUSTER, NOISE, CoreClusters, attach
from julei.density._components import connect
from julei.density._cores import find_cores
from julei.density._ties import rank_clusters, row_keys
from julei.distances._data import MetricData
from julei.neighbors._index import Index, build_index
from julei.neighbors._radius import Radius


class DensityRule(NamedTuple):
    eps: float
    min_samples: int
    to_nearest: bool  # whether a border row joins its nearest core row, or else the lowest cluster


class DbscanResult(NamedTuple):
    labels: Array  # clusters are numbered in the order of their first core rows
    core_rows: Array
    ranks: Array | None  # under the nearest rule, the cluster of the lowest rank wins a tie


def dbscan(
    index: Index, weights: Floats | None, rule: DensityRule, threads: Threads, advance: Advance
) -> DbscanResult:
    """Find the core rows, join them into clusters, and attach the border rows."""
    radius = Radius.of(index, rule.eps)
    by_position = None if weights is None else weights[index.order]
    sets = find_cores(index, radius, by_position, rule.min_samples, threads)
    advance(1)

    roots = connect(index, radius, sets, threads)
    clusters, labels = _number(index, CoreClusters(sets.cores, roots), threads)
    core_rows = np.flatnonzero(labels != NOISE)
    ranks = rank_clusters(row_keys(index.data), core_rows, labels[core_rows]) if rule.to_nearest else None
    advance(1)

    fringe = sets.fringe
    labels[index.order[fringe]] = attach(index, clusters, index.own(fringe), radius, ranks, threads)
    advance(1)
    return DbscanResult(labels, core_rows, ranks)


def _number(index: Index, components: CoreClusters, threads: Threads) -> tuple[CoreClusters, Array]:
    """Replace roots by cluster numbers, in place. Also return these by row, with NOISE for all but core rows."""
    numbers, roots = np.empty((2, len(index)), np.int32)
    roots = roots[: _find_first_rows(components, index.order, numbers, roots)]
    numbers[roots[np.argsort(numbers[roots])]] = np.arange(len(roots))
    by_row = np.empty(len(index), np.int32)
    blocks = threads.blocks(len(components.cores), 100)
    threads.map(lambda block: _renumber(components, numbers, index.order, by_row, block), blocks)
    return components, by_row


@kernel
def _find_first_rows(components: CoreClusters, order: Array, firsts: Array, roots: Array) -> int:
    """List the roots, and set `firsts` at each to its component's lowest row. Return how many there are."""
    count = 0
    for tile in range(len(components.cores)):
        cores = np.int64(components.cores[tile])
        while cores:
            position, cores = tile * WIDTH + lowest_bit(cores), cores & (cores - 1)
            root, row = np.uint32(components.labels[np.uint64(position)]), order[np.uint64(position)]
            if root == position:
                roots[count], firsts[root] = root, row
                count += 1
            elif row < firsts[root]:
                firsts[root] = row
    return count


@kernel
def _renumber(components: CoreClusters, numbers: Array, order: Array, by_row: Array, tiles: Block) -> None:
    labels = components.labels
    for tile in range(tiles.start, tiles.stop):
        cores, offset = np.int64(components.cores[tile]), tile * WIDTH
        filler = numbers[labels[offset + lowest_bit(cores)]] if cores else NO_CLUSTER
        for lane in range(min(WIDTH, len(order) - offset)):
            position, is_core = np.uint64(offset + lane), cores >> lane & 1
            labels[position] = label = numbers[np.uint32(labels[position])] if is_core else filler
            by_row[np.uint64(order[position])] = label if is_core else NOISE


@dataclass
class CoreRows:
    """The core rows, which `predict` searches. Their index is built when first needed, and is not pickled."""

    data: MetricData
    labels: Array
    eps: float
    ranks: Array | None
    _index: Index | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_index": None}

    def predict(self, X: Any, threads: Threads, estimator: Any) -> Array:
        new = self.data.meet(X, threads, estimator)
        labels = np.full(len(new), NOISE, np.intp)
        if len(self.data):
            index = self._index = self._index or build_index(self.data, threads)
            cores = np.full(-(-len(index) // WIDTH), 2**WIDTH - 1, np.uint16)
            clusters, queries = CoreClusters(cores, self.labels[index.order]), index.visiting(new, threads)
            radius = Radius.of(index, self.eps, new)
            labels[queries.members] = attach(index, clusters, queries, radius, self.ranks, threads)
        return labels
