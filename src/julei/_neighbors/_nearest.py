"""The k nearest indexed rows, the lowest row first on a tie. An indexed row is among its own neighbours."""

from typing import NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats
from julei._engine.budget import require_memory
from julei._engine.jit import inline, kernel
from julei._engine.stacks import WIDTH
from julei._engine.threads import Block, Threads
from julei._engine.vector import bits, lane_of, lowest_bit
from julei._neighbors._index import Index
from julei._neighbors._walk import Queries, Walk, begin, measure, next_tile
from julei.distances._norms import correct
from julei.distances._space import Space

_MOST_SORTED = 48  # a longer list is a heap until its search ends


class Neighbors(NamedTuple):
    """A line for each row, nearest first."""

    distances: Floats
    rows: Array


class Lists(NamedTuple):
    """A line for each query, farthest first."""

    reduced: Floats
    positions: Array  # int32

    @classmethod
    def empty(cls, n_queries: int, k: int) -> "Lists":
        require_memory(
            12 * n_queries * k, f"Listing {k:,} neighbours of {n_queries:,} rows", "Ask for fewer."
        )
        return cls(np.empty((n_queries, k)), np.empty((n_queries, k), np.int32))


def nearest_neighbors(index: Index, k: int, threads: Threads, new: Space | None = None) -> Neighbors:
    """Return the neighbours of the indexed rows, or of those that `space.meet` gave."""
    queries, rows = _queries_and_rows(index, new, threads)
    lists = nearest_lists(index, queries, k, threads)
    found = Neighbors(np.empty(lists.reduced.shape), np.empty(lists.reduced.shape, np.int64))
    found.distances[rows] = correct(queries.norm, lists.reduced[:, ::-1])
    found.rows[rows] = index.order[lists.positions[:, ::-1]]
    return found


def core_distances(index: Index, k: int, threads: Threads, new: Space | None = None) -> Floats:
    """Return the distance to the k-th neighbour of each indexed row, or of each that `space.meet` gave."""
    queries, rows = _queries_and_rows(index, new, threads)
    distances = np.empty(len(rows))
    distances[rows] = correct(queries.norm, kth_reduced(index, queries, k, threads))
    return distances


def nearest_lists(index: Index, queries: Queries, k: int, threads: Threads) -> Lists:
    _check_k(index, k)
    lists = Lists.empty(len(queries.members), k)
    index.map(lambda walk, block: _search(walk, lists, block.start, np.empty(0)), queries, threads, k)
    return lists


def kth_reduced(index: Index, queries: Queries, k: int, threads: Threads) -> Floats:
    """Return each query's reduced distance to its k-th neighbour. Only sixteen lists exist at a time."""
    _check_k(index, k)
    result = np.empty(len(queries.members))

    def search(walk: Walk, block: Block) -> None:
        _search(walk, Lists.empty(WIDTH, k), 0, result[block.start : block.stop])

    index.map(search, queries, threads, k)
    return result


def _queries_and_rows(index: Index, new: Space | None, threads: Threads) -> tuple[Queries, Array]:
    if new is None:
        return index.own(), index.order
    queries = index.visiting(new, threads)
    return queries, queries.members


def _check_k(index: Index, k: int) -> None:
    if not 1 <= k <= len(index):
        raise ValueError(f"The number of neighbours must be from 1 to the {len(index):,} rows; got {k}.")


@kernel
def _search(walk: Walk, lists: Lists, offset: int, kth: Floats) -> None:
    """Fill the lists from an offset on; or, if `kth` is not empty, fill that and use the lists as scratch."""
    order, limits, ties = walk.tree.order, walk.limits, walk.ties
    k, only_kth = lists.reduced.shape[1], len(kth) > 0
    for first in range(0, len(walk.queries.members), WIDTH):
        count, base = begin(walk, first, np.inf, False), 0 if only_kth else offset + first
        for line in range(base, base + count):
            for slot in range(k):
                lists.reduced[line, slot], lists.positions[line, slot] = np.inf, len(order) - 1
        while True:
            tile, lanes = next_tile(walk)
            if lanes == 0:
                break
            while lanes:
                lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
                distances, line = measure(walk, lane, tile), np.uint64(base + lane)
                hits = bits(distances <= limits[lane])
                while hits:
                    hit, hits = lowest_bit(hits), hits & (hits - 1)
                    distance, position = lane_of(distances, hit), tile * WIDTH + hit
                    if _is_farther(lists, order, line, 0, distance, position):
                        _replace_farthest(lists, order, line, k, distance, position)
                limits[lane], ties[lane] = lists.reduced[line, 0], order[np.uint32(lists.positions[line, 0])]
        for lane in range(count):
            if only_kth:
                kth[first + lane] = limits[lane]
            elif k > _MOST_SORTED:
                _sort_heap(lists, order, np.uint64(base + lane))


@inline
def _is_farther(lists: Lists, order: Array, line: int, slot: int, distance: float, position: int) -> bool:
    listed = lists.reduced[line, np.uint64(slot)]
    if listed == distance:
        return bool(order[lists.positions[line, slot]] > order[position])
    return bool(listed > distance)


@inline
def _replace_farthest(
    lists: Lists, order: Array, line: int, size: int, distance: float, position: int
) -> None:
    """Sift down from slot 0. A sorted list is a heap in which each slot has one child."""
    reduced, positions = lists
    is_heap, slot, child = reduced.shape[1] > _MOST_SORTED, 0, 1
    while child < size:
        if is_heap and child + 1 < size:
            left = np.uint64(child)
            child += _is_farther(lists, order, line, child + 1, reduced[line, left], positions[line, left])
        if not _is_farther(lists, order, line, child, distance, position):
            break
        reduced[line, np.uint64(slot)] = reduced[line, np.uint64(child)]
        positions[line, np.uint64(slot)] = positions[line, np.uint64(child)]
        slot, child = child, 2 * child + 1 if is_heap else child + 1
    reduced[line, np.uint64(slot)], positions[line, np.uint64(slot)] = distance, position


@inline
def _sort_heap(lists: Lists, order: Array, line: int) -> None:
    reduced, positions = lists
    k = reduced.shape[1]
    for last in range(k - 1, 0, -1):
        distance, position = reduced[line, last], np.int64(positions[line, last])
        reduced[line, last], positions[line, last] = reduced[line, 0], positions[line, 0]
        _replace_farthest(lists, order, line, last, distance, position)
    for low in range(k // 2):
        high = k - 1 - low
        reduced[line, low], reduced[line, high] = reduced[line, high], reduced[line, low]
        positions[line, low], positions[line, high] = positions[line, high], positions[line, low]
