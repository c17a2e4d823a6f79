"""A few nearest neighbours, for callers that don't mind which of several equally far rows they get.

The sixteen queries of a walk keep their lists in lanes, and insert into all of them at once without a branch.
"""

from typing import NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats, aligned_empty
from julei._engine.budget import require_memory
from julei._engine.jit import inline, kernel
from julei._engine.padded import get_lanes, set_lanes
from julei._engine.stacks import WIDTH, tile_feature
from julei._engine.threads import Block, Threads
from julei._engine.vector import bits, lane_of, lowest_bit, maximum, minimum, select
from julei._neighbors._index import Index
from julei._neighbors._walk import Queries, Walk, begin, measure, next_tile

MOST_SHORTLISTED = 128  # beyond this a heap is faster
_DISTANCES, _POSITIONS = 0, 1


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

    def part(self, block: Block) -> "Lists":
        return Lists(self.reduced[slice(*block)], self.positions[slice(*block)])


def shortlists(index: Index, queries: Queries, k: int, threads: Threads, *, only_kth: bool = False) -> Lists:
    lists = Lists.empty(len(queries.members), 1 if only_kth else k)

    def search(walk: Walk, block: Block) -> None:
        best, offers = (aligned_empty((2, length, WIDTH), np.float64) for length in (1 + k, WIDTH))
        best.fill(-np.inf)
        offers.fill(np.inf)
        _search(walk, best, offers, lists.part(block))

    index.map(search, queries, threads, k)
    return lists


@kernel
def _search(walk: Walk, best: Floats, offers: Floats, lists: Lists) -> None:
    """`best` and `offers` are (distance or position, slot, lane); `best` has a sentinel in slot 0."""
    k, (reduced, positions) = best.shape[1] - 1, lists
    for first in range(0, len(reduced), WIDTH):
        count = begin(walk, first, np.inf, False)
        set_lanes(walk.ties, 0, 0.0)
        for slot in range(1, 1 + k):
            set_lanes(best, (_DISTANCES, slot, 0), np.inf)
            set_lanes(best, (_POSITIONS, slot, 0), 0.0)
        while True:
            tile, lanes = next_tile(walk)
            if lanes == 0:
                break
            n_offers = 0
            while lanes:
                lane, lanes = np.uint64(lowest_bit(lanes)), lanes & (lanes - 1)
                distances, slot = measure(walk, np.int64(lane), tile), 0  # type: ignore[arg-type]
                hits = bits(distances < walk.limits[lane])
                while hits:
                    hit, hits = lowest_bit(hits), hits & (hits - 1)
                    offers[_DISTANCES, np.uint64(slot), lane] = lane_of(distances, hit)
                    offers[_POSITIONS, np.uint64(slot), lane] = tile * WIDTH + hit
                    slot += 1
                n_offers = max(n_offers, slot)
            for offer in range(n_offers):
                _insert(best, offers, offer)
            farthest = tile_feature(best, _DISTANCES, k)
            set_lanes(walk.limits, 0, minimum(farthest, get_lanes(walk.limits, 0)))
        for lane in range(count):  # type: ignore[assignment]
            line = np.uint64(first + lane)
            for slot in range(np.uint64(reduced.shape[1])):
                kept = np.uint64(k) - slot
                reduced[line, slot] = best[_DISTANCES, kept, lane]
                positions[line, slot] = best[_POSITIONS, kept, lane]


@inline
def _insert(best: Floats, offers: Floats, offer: int) -> None:
    """Take one offer from each lane. A slot keeps its row, takes the offer, or takes the row before it."""
    distances, positions = tile_feature(offers, _DISTANCES, offer), tile_feature(offers, _POSITIONS, offer)
    set_lanes(offers, (_DISTANCES, offer, 0), np.inf)
    for slot in range(best.shape[1] - 1, 0, -1):
        held, before = tile_feature(best, _DISTANCES, slot), tile_feature(best, _DISTANCES, slot - 1)
        kept = select(distances < held, positions, tile_feature(best, _POSITIONS, slot))
        kept = select(distances < before, tile_feature(best, _POSITIONS, slot - 1), kept)
        set_lanes(best, (_POSITIONS, slot, 0), kept)
        set_lanes(best, (_DISTANCES, slot, 0), maximum(before, minimum(held, distances)))
