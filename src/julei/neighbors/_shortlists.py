"""The distance to a near neighbour, and the rows that are nearer still.

The sixteen queries of a walk keep their least distances sorted in lanes, and insert into all of them at once
without a branch. The rows need no order, so they only go into a log, which is weeded at the end.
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
from julei.neighbors._traversal import Queries, Traversal, begin, measure, next_tile

MAX_SHORTLISTED = 128  # beyond this a heap is faster


class Shortlists(NamedTuple):
    """A line for each query, in reduced distances."""

    kth: Floats  # to the k-th neighbour
    reaches: Floats  # every row that is nearer than this is listed
    reduced: Floats  # in no order; the spare slots hold the reach
    positions: Array  # int32


class _ShortlistScratch(NamedTuple):
    least: Floats  # (rank, lane)
    offers: Floats  # (slot, lane): what one tile adds, and infinity
    distances: Floats  # from one lane to that tile
    reduced: Floats  # (lane, entry): the log
    positions: Array
    counts: Array  # of each lane's entries

    @classmethod
    def of(cls, n_ranks: int) -> "_ShortlistScratch":
        least, offers = (aligned_empty((length, WIDTH), np.float64) for length in (n_ranks, WIDTH))
        offers.fill(np.inf)
        log = WIDTH, 3 * (n_ranks + WIDTH)
        return cls(
            least, offers, np.empty(WIDTH), np.empty(log), np.empty(log, np.int32), np.empty(WIDTH, np.int64)
        )


def empty_lists(n_queries: int, length: int) -> tuple[Floats, Array]:
    """Return room for the reduced distances and the positions of each query's neighbours."""
    purpose = f"Listing {length:,} neighbours of {n_queries:,} rows"
    require_memory(12 * n_queries * length, purpose, "Ask for fewer.")
    return np.empty((n_queries, length)), np.empty((n_queries, length), np.int32)


def shortlists(index: Index, queries: Queries, k: int, length: int, threads: Threads) -> Shortlists:
    """List up to `length` rows for each query, fewer than the index has; the next one is at the reach."""
    n_queries = len(queries.members)
    lists = Shortlists(np.empty(n_queries), np.empty(n_queries), *empty_lists(n_queries, length))
    n_ranks = max(k, length + 1)

    def search(traversal: Traversal, block: Block) -> None:
        _search(
            traversal,
            k,
            _ShortlistScratch.of(n_ranks),
            Shortlists(*(column[slice(*block)] for column in lists)),
        )

    index.map(search, queries, threads, n_ranks)
    return lists


@kernel
def _search(traversal: Traversal, k: int, scratch: _ShortlistScratch, lists: Shortlists) -> None:
    least, offers, distances, reduced, positions, counts = scratch
    length = lists.reduced.shape[1]
    for first in range(0, len(lists.kth), WIDTH):
        count = begin(traversal, first, np.inf, False)
        set_lanes(traversal.ties, 0, 0.0)
        set_lanes(counts, 0, 0)
        for rank in range(len(least)):
            set_lanes(least, (rank, 0), np.inf)
        longest = 0
        while True:
            tile, lanes = next_tile(traversal)
            if lanes == 0 or longest > reduced.shape[1] - WIDTH:
                longest = _weed(scratch, length)
            if lanes == 0:
                break
            n_offers = 0
            while lanes:
                lane, lanes = np.uint64(lowest_bit(lanes)), lanes & (lanes - 1)
                measured = measure(traversal, np.int64(lane), tile)  # type: ignore[arg-type]
                hits = bits(measured < traversal.limits[lane])
                if hits:
                    set_lanes(distances, 0, measured)
                    slot, start = 0, counts[lane]
                    while hits:
                        hit, hits, entry = lowest_bit(hits), hits & (hits - 1), np.uint64(start + slot)
                        offers[np.uint64(slot), lane] = reduced[lane, entry] = distances[np.uint64(hit)]
                        positions[lane, entry] = tile * WIDTH + hit
                        slot += 1
                    counts[lane] = start + slot
                    n_offers, longest = max(n_offers, slot), max(longest, start + slot)
            if n_offers:
                _insert(least, offers, n_offers)
                set_lanes(
                    traversal.limits,
                    0,
                    minimum(get_lanes(least, (len(least) - 1, 0)), get_lanes(traversal.limits, 0)),
                )
        for query in range(np.uint64(count)):
            line, reach = np.uint64(first) + query, least[np.uint64(length), query]
            lists.kth[line], lists.reaches[line] = least[np.uint64(k - 1), query], reach
            for entry in range(np.uint64(length)):  # type: ignore[assignment]
                is_spare = np.int64(entry) >= counts[query]
                lists.reduced[line, entry] = reach if is_spare else reduced[query, entry]
                lists.positions[line, entry] = 0 if is_spare else positions[query, entry]


@inline
def _insert(least: Floats, offers: Floats, n_offers: int) -> None:
    """Each rank takes the median of its distance, the one before, and the offer."""
    for slot in range(n_offers):
        offer, before = get_lanes(offers, (slot, 0)), broadcast(0.0, WIDTH)
        set_lanes(offers, (slot, 0), np.inf)
        for rank in range(len(least)):
            held = get_lanes(least, (rank, 0))
            set_lanes(least, (rank, 0), maximum(before, minimum(held, offer)))
            before = held


@inline
def _weed(scratch: _ShortlistScratch, length: int) -> int:
    """Keep the entries that are within reach so far. Return the most that a lane can have left."""
    least, _, _, reduced, positions, counts = scratch
    for lane in range(np.uint64(WIDTH)):
        reach, kept = least[np.uint64(length), lane], np.uint64(0)
        for entry in range(np.uint64(counts[lane])):
            distance = reduced[lane, entry]
            reduced[lane, kept], positions[lane, kept] = distance, positions[lane, entry]
            kept += np.uint64(distance < reach)
        counts[lane] = kept
    return length
