"""DBSCAN's second pass: the connected components of the core rows.

Each tile's rows search onward for neighbours of another component, and skip the subtrees that are all of their
own. The tree's labels date from the start of a round, so a search that keeps meeting rows that it has since been
joined to gives up until the next. Its patience doubles each time, so there are at most log n rounds.
"""

from typing import NamedTuple

import numpy as np

from julei._engine.arrays import Array
from julei._engine.jit import inline, kernel
from julei._engine.memory import load_lanes
from julei._engine.stacks import WIDTH
from julei._engine.threads import Threads
from julei._engine.vector import bits, lowest_bit
from julei._neighbors import RETIRED, Index, Radius, Walk, begin, next_tile, within
from julei.density._cores import Census
from julei.density._forest import find, join

_FIRST_PATIENCE = 16  # tiles
_FIRST_SIFTED_PATIENCE = 4  # a sieve may scan far between two tiles that it lets through


class Components(NamedTuple):
    cores: Array  # as in a census
    parents: Array  # int32 by position
    labels: Array  # int32 by position: each core row's root when the round began; others copy a core row's
    is_done: Array  # for each tile


def connect(index: Index, radius: Radius, census: Census, threads: Threads) -> Array:
    """Return each core position's root: the least position of its component. Other entries mean nothing."""
    n_rows, n_tiles = len(index), len(census.cores)
    state = Components(
        census.cores, np.empty(n_rows, np.int32), np.empty(n_rows, np.int32), census.cores == 0
    )
    blocks = threads.blocks(n_tiles, 100)
    threads.map(lambda block: _join_within_tiles(state, census.adjacent, *block), blocks)
    patience = _FIRST_SIFTED_PATIENCE if len(index.sieve.centers) else _FIRST_PATIENCE
    while True:
        threads.map(lambda block: _relabel(state, *block), blocks)
        if state.is_done.all():
            return state.labels
        positions = np.flatnonzero(np.repeat(~state.is_done, WIDTH)[:n_rows])
        index.labelled(state.labels).map(
            lambda walk, _: _join_onward(walk, radius, state, patience),  # noqa: B023
            index.own(positions),
            threads,
        )
        patience *= 2


@kernel
def _join_within_tiles(state: Components, adjacent: Array, start: int, stop: int) -> None:
    for tile in range(start, stop):
        unseen, offset = np.int64(state.cores[tile]), tile * WIDTH
        while unseen:
            root, reached = offset + lowest_bit(unseen), unseen & -unseen
            while reached:
                lane = lowest_bit(reached)
                state.parents[np.uint64(offset + lane)] = root
                unseen ^= 1 << lane
                reached = (reached | np.int64(adjacent[np.uint64(offset + lane)])) & unseen


@kernel
def _relabel(state: Components, start: int, stop: int) -> None:
    label = 0
    for tile in range(start, stop):
        cores, offset = np.int64(state.cores[tile]), tile * WIDTH
        if cores:
            label = find(state.parents, offset + lowest_bit(cores))
        for position in range(offset, min(offset + WIDTH, len(state.labels))):
            if cores >> (position - offset) & 1:
                label = find(state.parents, position)
            state.labels[np.uint64(position)] = label


@kernel
def _join_onward(walk: Walk, radius: Radius, state: Components, patience: int) -> None:
    for first in range(0, len(walk.queries.members), WIDTH):
        count, home = begin(walk, first, radius.limit, True), walk.queries.homes[first]
        for lane in range(count):
            walk.labels[lane] = state.labels[np.uint64(home * WIDTH + lane)]
            walk.limits[lane] = radius.limit if np.int64(state.cores[home]) >> lane & 1 else RETIRED
        wasted = 0
        while wasted < patience:
            tile, lanes = next_tile(walk)
            if lanes == 0:
                state.is_done[home] = True
                break
            if tile != home:
                wasted += _join_tile(walk, radius, state, first, tile, lanes)


@inline
def _join_tile(walk: Walk, radius: Radius, state: Components, first: int, tile: int, lanes: int) -> bool:
    """Join some lanes to their neighbours in a tile. Return whether newer labels would have saved any work."""
    ours, theirs = load_lanes(walk.labels, 0, WIDTH), load_lanes(state.labels, tile * WIDTH, WIDTH)
    is_stale = False
    while lanes:
        label = np.int64(walk.labels[lowest_bit(lanes)])
        alike = lanes & bits(ours == label)
        lanes ^= alike
        apart = np.int64(state.cores[tile]) & bits(theirs != label)
        if apart:
            other = np.int64(state.labels[np.uint64(tile * WIDTH + lowest_bit(apart))])
            if find(state.parents, other) == find(state.parents, label):
                apart, is_stale = apart & bits(theirs != other), True
        while alike and apart:
            lane, alike = lowest_bit(alike), alike & (alike - 1)
            hits = within(walk, radius, first, lane, tile) & apart
            while hits:
                other = np.int64(state.labels[np.uint64(tile * WIDTH + lowest_bit(hits))])
                is_stale |= not join(state.parents, label, other)
                apart &= bits(theirs != other)
                hits &= apart
    return is_stale
