"""An index of a space: which structure it gets, and how queries are shared among threads."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from julei._engine.arrays import Array
from julei._engine.stacks import WIDTH
from julei._engine.threads import Block, Threads
from julei._neighbors._groups import find_centers, nearest_centers, sort_by_group
from julei._neighbors._sieve import MOST_FEATURES, NO_SIEVE, Sieve, build_sieve, remoteness
from julei._neighbors._tree import Tree, fill_homes, kd_tree, plain_tree, with_labels
from julei._neighbors._walk import Queries, Walk
from julei.distances._euclidean import Euclidean
from julei.distances._space import Space

Result = TypeVar("Result")

MOST_ROWS = 2**31 - 2  # positions are int32
_LEAST_SIFTED_FEATURES, _LEAST_SIFTED_ROWS = 9, 1000
_SIFTED_BOX_TILES = 16  # a box costs about as much as sifting one tile


@dataclass(frozen=True)
class Index:
    """A space's rows, reordered for searching. It can be pickled."""

    space: Space
    tree: Tree
    sieve: Sieve

    def __len__(self) -> int:
        return len(self.space)

    @property
    def order(self) -> Array:
        """The row at each position."""
        return self.tree.order[:-1]

    @property
    def is_sifted(self) -> bool:
        return len(self.sieve.centers) > 0

    def remoteness(self) -> Array:
        """Return how far each position of a sifted index is from its group's centre, for its tile."""
        return remoteness(self.sieve)

    def by_row(self, values: Array) -> Array:
        """Return values that are in order of position in order of row."""
        result = np.empty_like(values)
        result[self.order] = values
        return result

    def labelled(self, labels: Array) -> Self:
        """Return the index with an int32 label, not negative, for each position; see `Walk`."""
        return replace(self, tree=with_labels(self.tree, labels))

    def own(self, positions: Array | None = None) -> Queries:
        """Return indexed rows as queries: all, or those at some ascending int64 positions."""
        members = np.arange(len(self)) if positions is None else positions
        return Queries(self.space.norm, self.tree.stack, members, members // WIDTH)

    def visiting(self, new: Space, threads: Threads) -> Queries:
        """Return the rows that `space.meet` gave as queries."""
        stack, homes = new.stack(threads), np.empty(len(new), np.int64)
        groups = np.zeros(len(new), np.uint8)
        if self.is_sifted:
            groups = nearest_centers(stack, self.sieve.centers, threads)
        threads.map(
            lambda block: fill_homes(self.tree, stack, groups, block.start, block.stop, homes),
            threads.blocks(len(new), 200),
        )
        members = np.argsort(homes, kind="stable")
        return Queries(new.norm, stack, members, homes[members])

    def map(
        self, task: Callable[[Walk, Block], Result], queries: Queries, threads: Threads, wanted: int = 1
    ) -> list[Result]:
        """Call a task on each block of queries, with a walk that has only those. Each wants about so many rows."""
        n_met = len(self)
        if len(self.tree.boxes):
            n_met = min(n_met, (4 * WIDTH + wanted) << min(self.tree.stack.shape[1], 32))
        work = 300 + 100 * wanted + n_met * self.space.pair_work / (4 if self.is_sifted else 1)
        threads = self.space.threads(threads)
        spare: list[Walk] = []  # a walk's scratch takes as long to make as a short search

        def run(block: Block) -> Result:
            part = slice(*block)
            some = queries._replace(members=queries.members[part], homes=queries.homes[part])
            try:
                walk = spare.pop()._replace(queries=some)
            except IndexError:
                walk = Walk.of(self.tree, self.sieve, some)
            result = task(walk, block)
            spare.append(walk)
            return result

        return threads.map(run, threads.blocks(len(queries.members), work, WIDTH))


def build_index(space: Space, threads: Threads) -> Index:
    if len(space) > MOST_ROWS:
        raise ValueError(f"A search takes at most {MOST_ROWS:,} rows; got {len(space):,}. Use a sample.")
    if not space.fits_boxes:
        return scanned_index(space, threads)
    is_wide = _LEAST_SIFTED_FEATURES <= space.n_coordinates <= MOST_FEATURES
    if isinstance(space.metric.norm, Euclidean) and is_wide and len(space) >= _LEAST_SIFTED_ROWS:
        return sifted_index(space, threads)
    return boxed_index(space, threads)


def scanned_index(space: Space, threads: Threads) -> Index:
    """For any dissimilarity: it skips tiles only by label, and once no row could be nearer than 0."""
    n_rows = len(space)
    return Index(space, plain_tree(space.stack(threads), np.arange(n_rows), np.array([0, n_rows])), NO_SIEVE)


def boxed_index(space: Space, threads: Threads) -> Index:
    """For a space that fits boxes."""
    n_rows = len(space)
    tree = kd_tree(space.stack(threads), np.arange(n_rows), np.array([0, n_rows]), 1, threads)
    return Index(space, tree, NO_SIEVE)


def sifted_index(space: Space, threads: Threads) -> Index:
    """For a Euclidean norm."""
    centers = find_centers(space, threads)
    groups = nearest_centers(space.stack(threads), centers, threads)[: len(space)]
    order, edges = sort_by_group(groups)
    tree = kd_tree(space.stack(threads, order), order, edges, _SIFTED_BOX_TILES, threads, _SIFTED_BOX_TILES)
    return Index(space, tree, build_sieve(tree, centers[groups[order[edges[:-1]]]], threads))
