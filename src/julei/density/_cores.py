"""DBSCAN's first pass: which rows have enough weight within `eps`."""

import math
from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, round_up
from julei._backends.threads import Block, Threads, split
from julei._compile.jit import kernel
from julei._simd.packed import WIDTH
from julei._simd.vector import Typed, intrinsic, lowest_bit
from julei.neighbors._index import Index
from julei.neighbors._radius import Radius, within
from julei.neighbors._traversal import RETIRED, Traversal, begin, next_tile

_NO_WEIGHTS = np.empty(0)  # every row counts once
_MAX_CHUNKS, _MIN_CHUNK = 32, 2048
_SKIPPED = 0  # the label of the rows that a search leaves out


class CoreSets(NamedTuple):
    """The result of the first pass. A set of a tile's rows is a uint16, with a bit for each row."""

    cores: Array  # a set for each tile
    adjacent: Array  # a set for each core position: its neighbours in its own tile
    fringe: Array  # the positions of the other rows that may have a neighbour


class _Tally(NamedTuple):
    weights: Floats
    enough: float
    sums: Floats  # by position: the weight found so far
    adjacent: Array


def summable(weights: Floats | None, min_samples: int) -> Floats | None:
    """Round weights up in their last bits, so that sums are exact in any order until they reach `min_samples`."""
    if weights is None:
        return None
    step = 2.0 ** (math.frexp(min_samples)[1] - 48)
    return np.asarray(np.ceil(np.minimum(weights, min_samples) / step) * step)


def find_cores(
    index: Index, radius: Radius, weights: Floats | None, min_samples: int, threads: Threads
) -> CoreSets:
    """Find the core rows. `weights` are `summable`, by position. A row of weight 0 is absent, so it is never core."""
    sums = np.zeros(len(index)) if weights is None else np.where(weights > 0, 0, np.inf)
    adjacent = np.empty(len(sums), np.uint16)
    tally = _Tally(_NO_WEIGHTS if weights is None else weights, float(min_samples), sums, adjacent)
    if index.has_prefilter:
        _count_in_chunks(index, radius, tally, threads)
    else:
        _count(index, None, radius, tally, threads)
    is_core = np.zeros(round_up(len(sums), WIDTH), bool)
    is_core[: len(sums)] = (sums >= min_samples) & (sums < np.inf)
    fringe = np.flatnonzero(~is_core[: len(sums)] & (sums > (1 if weights is None else weights)))
    return CoreSets(np.packbits(is_core, bitorder="little").view("<u2"), adjacent, fringe)


def _count_in_chunks(index: Index, radius: Radius, tally: _Tally, threads: Threads) -> None:
    """The prefilter costs as much for three lanes as for sixteen, so fill the lanes with rows that lack weight.

    Each chunk of the index is searched by its own rows, then by those of the chunks beside it, which settles most
    core rows, and then by all others. Meanwhile it stays in the cache.
    """
    size = round_up(max(_MIN_CHUNK, -(-len(index) // _MAX_CHUNKS)), WIDTH)

    def search(chunk: Block, positions: Array) -> None:
        if len(positions):
            labels = np.full(len(index), _SKIPPED, np.int32)
            labels[slice(*chunk)] = _SKIPPED + 1
            _count(index.labelled(labels), positions, radius, tally, threads)

    chunks = split(len(index), size)
    for chunk in chunks:
        search(chunk, np.arange(*chunk))  # whole tiles, so that each row meets its own first
    for inner, outer in [(0, size), (size, len(index))]:
        for chunk in chunks:
            first = max(0, chunk.start - outer)
            light = first + np.flatnonzero(tally.sums[first : chunk.stop + outer] < tally.enough)
            search(chunk, light[(light < chunk.start - inner) | (light >= chunk.stop + inner)])


def _count(index: Index, positions: Array | None, radius: Radius, tally: _Tally, threads: Threads) -> None:
    queries, wanted = index.own(positions), int(min(tally.enough, len(index)))
    index.map(lambda traversal, _: _add_weights(traversal, radius, tally), queries, threads, wanted)


@intrinsic
def _count_bits(_: Any, integer: Any) -> Typed:
    return integer(integer), lambda context, builder, _, values: builder.ctpop(values[0])


@kernel
def _add_weights(traversal: Traversal, radius: Radius, tally: _Tally) -> None:
    members, (weights, enough, sums, adjacent) = traversal.queries.members, tally
    for first in range(0, len(members), WIDTH):
        n_light = 0
        for lane in range(begin(traversal, first, radius.limit, False)):
            is_light = sums[np.uint64(members[np.uint64(first + lane)])] < enough
            traversal.labels[lane], traversal.limits[lane] = _SKIPPED, radius.limit if is_light else RETIRED
            n_light += is_light
        while n_light:
            tile, lanes = next_tile(traversal)
            if lanes == 0:
                break
            while lanes:
                lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
                position = np.uint64(members[np.uint64(first + lane)])
                hits, total = within(traversal, radius, first, lane, tile), sums[position]
                if tile == np.int64(position) // WIDTH:
                    adjacent[position] = hits
                if len(weights) == 0:
                    total += _count_bits(hits)
                while len(weights) and hits:
                    total += weights[np.uint64(tile * WIDTH + lowest_bit(hits))]
                    hits &= hits - 1
                sums[position], traversal.limits[lane] = total, RETIRED if total >= enough else radius.limit
                n_light -= total >= enough
