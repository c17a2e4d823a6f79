"""DBSCAN's first pass: which rows have enough weight within `eps`."""

import math
from typing import Any, NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats
from julei._engine.jit import kernel
from julei._engine.stacks import WIDTH
from julei._engine.threads import Threads
from julei._engine.vector import Typed, intrinsic, lowest_bit
from julei._neighbors import RETIRED, Index, Radius, Walk, begin, next_tile, within

NO_WEIGHTS = np.empty(0)  # every row counts once


class Census(NamedTuple):
    """Sets of a tile's rows are uint16, with a bit for each."""

    cores: Array  # for each tile
    fringe: Array  # for each tile: the other rows that have a neighbour
    adjacent: Array  # for each position: its neighbours in its own tile


def summable(weights: Floats | None, min_samples: int) -> Floats | None:
    """Round weights up in their last bits, so that sums are exact in any order until they reach `min_samples`."""
    if weights is None:
        return None
    step = 2.0 ** (math.frexp(min_samples)[1] - 48)
    return np.asarray(np.ceil(np.minimum(weights, min_samples) / step) * step).clip(step * (weights > 0))


def take_census(index: Index, radius: Radius, weights: Floats, min_samples: int, threads: Threads) -> Census:
    """`weights` are `summable`, by position. A row of weight 0 is absent, and so no core row."""
    n_tiles = -(-len(index) // WIDTH)
    census = Census(*(np.zeros(size, np.uint16) for size in (n_tiles, n_tiles, len(index))))
    index.map(
        lambda walk, _: _count(walk, radius, weights, float(min_samples), np.empty(WIDTH), census),
        index.own(),
        threads,
        min(min_samples, len(index)),
    )
    return census


def by_position(sets: Array, n_rows: int) -> Array:
    """Return whether each position is in its tile's set."""
    return np.unpackbits(sets.astype("<u2").view(np.uint8), count=n_rows, bitorder="little").view(bool)


@intrinsic
def _count_bits(_: Any, integer: Any) -> Typed:
    return integer(integer), lambda context, builder, _, values: builder.ctpop(values[0])


@kernel
def _count(walk: Walk, radius: Radius, weights: Floats, enough: float, sums: Floats, census: Census) -> None:
    for first in range(0, len(walk.queries.members), WIDTH):
        count, home = begin(walk, first, radius.limit, False), walk.queries.homes[first]
        cores = accompanied = 0
        for lane in range(WIDTH):
            sums[lane] = 0
        for lane in range(count if len(weights) else 0):
            if weights[home * WIDTH + lane] == 0:
                walk.limits[lane] = RETIRED
                accompanied |= 1 << lane
        while cores != (1 << count) - 1:
            tile, lanes = next_tile(walk)
            if lanes == 0:
                break
            while lanes:
                lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
                hits, total = within(walk, radius, first, lane, tile), sums[lane]
                if tile == home:
                    census.adjacent[np.uint64(home * WIDTH + lane)] = hits
                accompanied |= np.int64(hits != np.int64(tile == home) << lane) << lane
                if len(weights) == 0:
                    total += _count_bits(hits)
                while len(weights) and hits:
                    total += weights[np.uint64(tile * WIDTH + lowest_bit(hits))]
                    hits &= hits - 1
                sums[lane] = total
                cores |= np.int64(total >= enough) << lane
                walk.limits[lane] = RETIRED if total >= enough else radius.limit
        census.cores[home], census.fringe[home] = cores, accompanied & ~cores
