"""An index of a space: which structure it gets, and how queries are shared among threads."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from julei._backends.arrays import Array
from julei._backends.threads import Block, Threads
from julei._simd.packed import WIDTH
from julei.distances._data import MetricData
from julei.distances.kernels._euclidean import Euclidean
from julei.neighbors._groups import find_centers, nearest_centers, sort_by_group
from julei.neighbors._kd_tree import KdTree, fill_homes, kd_tree, plain_tree, with_labels
from julei.neighbors._prefilter import MAX_FEATURES, NO_PREFILTER, Prefilter, build_prefilter, remoteness
from julei.neighbors._traversal import Queries, Traversal

Result = TypeVar("Result")

MAX_ROWS = 2**31 - 2  # positions are int32
_MIN_SIFTED_FEATURES, _MIN_SIFTED_ROWS = 9, 1000
_SIFTED_BOX_TILES = 16  # a box costs about as much as sifting one tile


@dataclass(frozen=True)
class Index:
    """A space's rows, reordered for searching. It can be pickled."""

    data: MetricData
    tree: KdTree
    prefilter: Prefilter

    def __len__(self) -> int:
        return len(self.data)

    @property
    def order(self) -> Array:
        """The row at each position."""
        return self.tree.order[:-1]

    @property
    def is_sifted(self) -> bool:
        return len(self.prefilter.centers) > 0

    def remoteness(self) -> Array:
        """Return how far each position of a sifted index is from its group's centre, for its tile."""
        return remoteness(self.prefilter)

    def by_row(self, values: Array) -> Array:
        """Return values that are in order of position in order of row."""
        result = np.empty_like(values)
        result[self.order] = values
        return result

    def labelled(self, labels: Array) -> Self:
        """Return the index with an int32 label, not negative, for each position; see `Traversal`."""
        return replace(self, tree=with_labels(self.tree, labels))

    def own(self, positions: Array | None = None) -> Queries:
        """Return indexed rows as queries: all, or those at some ascending int64 positions."""
        members = np.arange(len(self)) if positions is None else positions
        return Queries(self.data.distance_kernel, self.tree.packed, members, members // WIDTH)

    def visiting(self, new: MetricData, threads: Threads) -> Queries:
        """Return the rows that `data.meet` gave as queries."""
        packed, homes = new.packed(threads), np.empty(len(new), np.int64)
        groups = np.zeros(len(new), np.uint8)
        if self.is_sifted:
            groups = nearest_centers(packed, self.prefilter.centers, threads)
        threads.map(
            lambda block: fill_homes(self.tree, packed, groups, block.start, block.stop, homes),
            threads.blocks(len(new), 200),
        )
        members = np.argsort(homes, kind="stable")
        return Queries(new.distance_kernel, packed, members, homes[members])

    def map(
        self, task: Callable[[Traversal, Block], Result], queries: Queries, threads: Threads, wanted: int = 1
    ) -> list[Result]:
        """Call a task on each block of queries, with a walk that has only those. Each wants about so many rows."""
        n_met = len(self)
        if len(self.tree.boxes):
            n_met = min(n_met, (4 * WIDTH + wanted) << min(self.tree.packed.shape[1], 32))
        work = 300 + 100 * wanted + n_met * self.data.pair_work / (4 if self.is_sifted else 1)
        threads = self.data.threads(threads)
        spare: list[Traversal] = []  # a walk's scratch takes as long to make as a short search

        def run(block: Block) -> Result:
            part = slice(*block)
            some = queries._replace(members=queries.members[part], homes=queries.homes[part])
            try:
                traversal = spare.pop()._replace(queries=some)
            except IndexError:
                traversal = Traversal.of(self.tree, self.prefilter, some)
            result = task(traversal, block)
            spare.append(traversal)
            return result

        return threads.map(run, threads.blocks(len(queries.members), work, WIDTH))


def build_index(data: MetricData, threads: Threads) -> Index:
    if len(data) > MAX_ROWS:
        raise ValueError(f"A search takes at most {MAX_ROWS:,} rows; got {len(data):,}. Use a sample.")
    if not data.fits_boxes:
        return scanned_index(data, threads)
    is_wide = _MIN_SIFTED_FEATURES <= data.n_coordinates <= MAX_FEATURES
    if isinstance(data.metric.distance_kernel, Euclidean) and is_wide and len(data) >= _MIN_SIFTED_ROWS:
        return sifted_index(data, threads)
    return boxed_index(data, threads)


def scanned_index(data: MetricData, threads: Threads) -> Index:
    """For any dissimilarity: it skips tiles only by label, and once no row could be nearer than 0."""
    n_rows = len(data)
    return Index(
        data, plain_tree(data.packed(threads), np.arange(n_rows), np.array([0, n_rows])), NO_PREFILTER
    )


def boxed_index(data: MetricData, threads: Threads) -> Index:
    """For a space that fits boxes."""
    n_rows = len(data)
    tree = kd_tree(data.packed(threads), np.arange(n_rows), np.array([0, n_rows]), 1, threads)
    return Index(data, tree, NO_PREFILTER)


def sifted_index(data: MetricData, threads: Threads) -> Index:
    """For a Euclidean norm."""
    centers = find_centers(data, threads)
    groups = nearest_centers(data.packed(threads), centers, threads)[: len(data)]
    order, edges = sort_by_group(groups)
    tree = kd_tree(data.packed(threads, order), order, edges, _SIFTED_BOX_TILES, threads, _SIFTED_BOX_TILES)
    return Index(data, tree, build_prefilter(tree, centers[groups[order[edges[:-1]]]], threads))
