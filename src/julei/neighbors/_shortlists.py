"""Find each query's k-th distance, and list its nearest rows in no order, for small k.

The sixteen queries of a traversal keep their smallest distances sorted in lanes, and insert into all of them at
once without a branch. The rows need no order, so they only go into a log, which is compacted when it is full and
at the end.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty
from julei._backends.budget import require_memory
from julei._backends.threads import Block, Threads
from julei._compile.jit import inline, kernel
from julei._simd.packed import WIDTH
from julei._simd.padded import get_lanes, set_lanes
from julei._simd.vector import bits, broadcast, lowest_bit, maximum, minimum
from julei.neighbors._index import Index
from julei.neighbors._traversal import (
    RETIRED,
    Queries,
    Traversal,
    begin,
    is_rounded,
    measure,
    next_tile,
    rows_in_reach,
)

MAX_SHORTLISTED = 128  # beyond this a heap is faster
_SAMPLED_TILES = 6


class Shortlists(NamedTuple):
    """The nearest rows of each query, in reduced distances."""

    kth: Floats  # to the k-th neighbour
    radii: Floats  # every row that is nearer than this is listed
    reduced: Floats  # in no order; the spare slots hold the radius
    positions: Array  # int32


class _NeighborLog(NamedTuple):
    nearest: Floats  # (rank, lane)
    offers: Floats  # (slot, lane): what one tile adds, and infinity
    distances: Floats  # (lane, row of that tile)
    reduced: Floats  # (lane, entry): the log
    positions: Array
    counts: Array  # of each lane's entries

    @classmethod
    def of(cls, n_ranks: int) -> "_NeighborLog":
        nearest, offers = (aligned_empty((length, WIDTH), np.float64) for length in (n_ranks, WIDTH))
        offers.fill(np.inf)
        shape = WIDTH, 3 * (n_ranks + WIDTH)
        log = np.empty(shape), np.empty(shape, np.int32), np.empty(WIDTH, np.int64)
        return cls(nearest, offers, aligned_empty((WIDTH, WIDTH), np.float64), *log)


def empty_lists(n_queries: int, length: int) -> tuple[Floats, Array]:
    """Return room for the reduced distances and the positions of each query's neighbours."""
    purpose = f"Listing {length:,} neighbours of {n_queries:,} rows"
    require_memory(12 * n_queries * length, purpose, "Ask for fewer.")
    return np.empty((n_queries, length)), np.empty((n_queries, length), np.int32)


def shortlists(index: Index, queries: Queries, k: int, length: int, threads: Threads) -> Shortlists:
    """List up to `length` rows for each query, fewer than the index has; the next one is at the radius."""
    n_queries = len(queries.members)
    lists = Shortlists(np.empty(n_queries), np.empty(n_queries), *empty_lists(n_queries, length))
    n_ranks = max(k, length + 1)

    def search(traversal: Traversal, block: Block) -> None:
        own = Shortlists(*(column[slice(*block)] for column in lists))
        _search(traversal, k, _NeighborLog.of(n_ranks), own)

    index.map(search, queries, threads, n_ranks)
    return lists


def unpruned_share(index: Index, k: int) -> float:
    """Estimate the share of all pairs that a prefilter multiplies in the search for each row's k nearest."""
    tiles = np.linspace(0, len(index) // WIDTH - 1, 2 * _SAMPLED_TILES + 1).astype(np.int64)[1::2]
    queries = index.own((WIDTH * tiles[:, None] + np.arange(WIDTH)).reshape(-1))
    traversal, count = Traversal.of(index.tree, index.prefilter, queries), len(queries.members)
    lists = Shortlists(np.empty(count), np.empty(count), *empty_lists(count, 0))
    _search(traversal, k, _NeighborLog.of(k), lists)
    return float(traversal.state.n_products[0] * WIDTH / (count * len(index)))


@kernel
def _search(traversal: Traversal, k: int, scratch: _NeighborLog, lists: Shortlists) -> None:
    nearest, offers, distances, reduced, positions, counts = scratch
    length = lists.reduced.shape[1]
    for first in range(0, len(lists.kth), WIDTH):
        count = begin(traversal, first, np.inf, False)
        set_lanes(traversal.ties, 0, 0.0)
        set_lanes(counts, 0, 0)
        for rank in range(len(nearest)):
            set_lanes(nearest, (rank, 0), get_lanes(traversal.limits, 0))  # so spare lanes stay retired
        longest = 0
        while True:
            tile, lanes = next_tile(traversal)
            if lanes == 0 or longest > reduced.shape[1] - WIDTH:
                longest = _compact_log(scratch, length)
            if lanes == 0:
                break
            n_offers = has_hits = 0
            waiting = lanes if is_rounded(traversal) else 0
            while waiting:
                asking, waiting = lowest_bit(waiting), waiting & (waiting - 1)
                lanes ^= (rows_in_reach(traversal, asking, tile) == 0) << asking
            while lanes:  # with no branch on a distance, so that several are under way at once
                lane, lanes = np.uint64(lowest_bit(lanes)), lanes & (lanes - 1)
                measured = measure(traversal, np.int64(lane), tile)  # type: ignore[arg-type]
                set_lanes(distances, (lane, 0), measured)
                has_hits |= (bits(measured < traversal.limits[lane]) != 0) << np.int64(lane)
            while has_hits:
                lane, has_hits = np.uint64(lowest_bit(has_hits)), has_hits & (has_hits - 1)
                hits = bits(get_lanes(distances, (lane, 0)) < traversal.limits[lane])
                slot, start = 0, counts[lane]
                while hits:
                    hit, hits, entry = lowest_bit(hits), hits & (hits - 1), np.uint64(start + slot)
                    offers[np.uint64(slot), lane] = reduced[lane, entry] = distances[lane, np.uint64(hit)]
                    positions[lane, entry] = tile * WIDTH + hit
                    slot += 1
                counts[lane] = start + slot
                n_offers, longest = max(n_offers, slot), max(longest, start + slot)
            if n_offers:
                _insert(nearest, offers, n_offers)
                set_lanes(traversal.limits, 0, get_lanes(nearest, (len(nearest) - 1, 0)))
        for query in range(np.uint64(count)):
            at, radius = np.uint64(first) + query, nearest[np.uint64(length), query]
            lists.kth[at], lists.radii[at] = nearest[np.uint64(k - 1), query], radius
            for entry in range(np.uint64(length)):  # type: ignore[assignment]
                is_spare = np.int64(entry) >= counts[query]
                lists.reduced[at, entry] = radius if is_spare else reduced[query, entry]
                lists.positions[at, entry] = 0 if is_spare else positions[query, entry]


@inline
def _insert(nearest: Floats, offers: Floats, n_offers: int) -> None:
    """Insert the offers into the sorted lanes: each rank takes the median of itself, the rank before and the offer."""
    for slot in range(n_offers):
        offer, before = get_lanes(offers, (slot, 0)), broadcast(RETIRED, WIDTH)
        set_lanes(offers, (slot, 0), np.inf)
        for rank in range(len(nearest)):
            held = get_lanes(nearest, (rank, 0))
            set_lanes(nearest, (rank, 0), maximum(before, minimum(held, offer)))
            before = held


@inline
def _compact_log(scratch: _NeighborLog, length: int) -> int:
    """Drop the entries that are no longer within the radius. Return an upper bound on the entries left in a lane."""
    nearest, _, _, reduced, positions, counts = scratch
    for lane in range(np.uint64(WIDTH)):
        radius, count = nearest[np.uint64(length), lane], np.uint64(0)
        for entry in range(np.uint64(counts[lane])):
            distance = reduced[lane, entry]
            reduced[lane, count], positions[lane, count] = distance, positions[lane, entry]
            count += np.uint64(distance < radius)
        counts[lane] = count
    return length
