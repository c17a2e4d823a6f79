"""The k nearest indexed rows, the lowest row first on a tie. An indexed row is among its own neighbours."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block, Threads
from julei._compile.jit import inline, kernel
from julei._simd.packed import WIDTH
from julei._simd.vector import bits, lane_of, lowest_bit
from julei.distances._data import MetricData
from julei.distances.kernels._dispatch import correct
from julei.neighbors._index import Index
from julei.neighbors._shortlists import MAX_SHORTLISTED, empty_lists, shortlists
from julei.neighbors._traversal import Queries, Traversal, begin, measure, next_tile


class Neighbors(NamedTuple):
    """The neighbours of each row, nearest first, as arrays of shape (n_rows, k)."""

    distances: Floats
    rows: Array


class NeighborLists(NamedTuple):
    """The neighbours of each query, farthest first, as arrays of shape (n_queries, k)."""

    reduced: Floats
    positions: Array  # int32


def nearest_neighbors(index: Index, k: int, threads: Threads, new: MetricData | None = None) -> Neighbors:
    """Return the neighbours of the indexed rows, or of those that `data.meet` gave."""
    queries, rows = _queries_and_rows(index, new, threads)
    lists = nearest_lists(index, queries, k, threads)
    found = Neighbors(np.empty(lists.reduced.shape), np.empty(lists.reduced.shape, np.int64))
    found.distances[rows] = correct(queries.distance_kernel, lists.reduced[:, ::-1])
    found.rows[rows] = index.order[lists.positions[:, ::-1]]
    return found


def core_distances(index: Index, k: int, threads: Threads, new: MetricData | None = None) -> Floats:
    """Return the distance to the k-th neighbour of each indexed row, or of each that `data.meet` gave."""
    queries, rows = _queries_and_rows(index, new, threads)
    distances = np.empty(len(rows))
    distances[rows] = correct(queries.distance_kernel, kth_reduced(index, queries, k, threads))
    return distances


def nearest_lists(index: Index, queries: Queries, k: int, threads: Threads) -> NeighborLists:
    check_k(index, k)
    return _by_heaps(index, queries, k, k, threads)


def kth_reduced(index: Index, queries: Queries, k: int, threads: Threads) -> Floats:
    """Return each query's reduced distance to its k-th neighbour. A thread holds sixteen lists at a time."""
    check_k(index, k)
    if k <= MAX_SHORTLISTED:
        return shortlists(index, queries, k, 0, threads).kth
    return _by_heaps(index, queries, k, 1, threads).reduced[:, 0]


def check_k(rows: Index | MetricData, k: int) -> None:
    if not 1 <= k <= len(rows):
        raise ValueError(f"The number of neighbours must be from 1 to the {len(rows):,} rows; got {k}.")


def _queries_and_rows(index: Index, new: MetricData | None, threads: Threads) -> tuple[Queries, Array]:
    if new is None:
        return index.own(), index.order
    queries = index.visiting(new, threads)
    return queries, queries.members


class _Heaps(NamedTuple):
    """A max-heap for each lane, with the farthest of its neighbours on top."""

    reduced: Floats
    keys: Array  # row << 32 | position; 0 where ties don't matter


def _by_heaps(index: Index, queries: Queries, k: int, n_listed: int, threads: Threads) -> NeighborLists:
    """List the last `n_listed` of the k nearest. Unless that is all, only their distances mean anything."""
    lists = NeighborLists(*empty_lists(len(queries.members), n_listed))

    def search(traversal: Traversal, block: Block) -> None:
        heaps = _Heaps(np.empty((WIDTH, k)), np.empty((WIDTH, k), np.int64))
        _search(traversal, heaps, NeighborLists(lists.reduced[slice(*block)], lists.positions[slice(*block)]))

    index.map(search, queries, threads, k)
    return lists


@kernel
def _search(traversal: Traversal, heaps: _Heaps, lists: NeighborLists) -> None:
    order, k, n_listed = traversal.tree.order, heaps.keys.shape[1], lists.reduced.shape[1]
    for first in range(0, len(lists.reduced), WIDTH):
        count = begin(traversal, first, np.inf, False)
        for lane in range(count):
            for slot in range(k):
                heaps.reduced[lane, slot], heaps.keys[lane, slot] = np.inf, (len(order) - 1) << 32
        while True:
            tile, lanes = next_tile(traversal)
            if lanes == 0:
                break
            while lanes:
                lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
                distances = measure(traversal, lane, tile)
                hits = bits(distances <= traversal.limits[lane])
                while hits:
                    hit, hits = lowest_bit(hits), hits & (hits - 1)
                    distance, position = lane_of(distances, hit), tile * WIDTH + hit
                    key = order[position] << 32 | position if n_listed == k else 0
                    if _is_after(heaps, lane, 0, distance, key):
                        _replace_top(heaps, lane, k, distance, key)
                traversal.limits[lane] = heaps.reduced[lane, 0]
                traversal.ties[lane] = heaps.keys[lane, 0] >> 32
        for lane in range(count):
            for slot in range(n_listed):
                lists.reduced[first + lane, slot] = heaps.reduced[lane, 0]
                lists.positions[first + lane, slot] = heaps.keys[lane, 0] & (2**32 - 1)
                last = k - 1 - slot
                _replace_top(heaps, lane, last, heaps.reduced[lane, last], heaps.keys[lane, last])


@inline
def _is_after(heaps: _Heaps, lane: int, slot: int, distance: float, key: int) -> bool:
    at = np.uint64(lane), np.uint64(slot)
    return bool(heaps.keys[at] > key if heaps.reduced[at] == distance else heaps.reduced[at] > distance)


@inline
def _replace_top(heaps: _Heaps, lane: int, size: int, distance: float, key: int) -> None:
    hole, child = (np.uint64(lane), np.uint64(0)), 1
    while child < size:
        if child + 1 < size:
            left = np.uint64(lane), np.uint64(child)
            child += _is_after(heaps, lane, child + 1, heaps.reduced[left], heaps.keys[left])
        if not _is_after(heaps, lane, child, distance, key):
            break
        below = np.uint64(lane), np.uint64(child)
        heaps.reduced[hole], heaps.keys[hole] = heaps.reduced[below], heaps.keys[below]
        hole, child = below, 2 * child + 1
    heaps.reduced[hole], heaps.keys[hole] = distance, key
