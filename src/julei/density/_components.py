"""DBSCAN's second pass: the connected components of the core rows.

Core rows search for neighbours of another component, and skip the subtrees that are all of their own. Every pair
has been met once all rows have searched *onward*, or once all but those of one component have searched *around*
(in both directions). The second is the cheaper when one component has most of the rows.

The tree's labels date from the start of an iteration, so a search that keeps meeting rows that it has since been joined
to gives up until the next. Its patience doubles each time, so there are at most about log n iterations.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array
from julei._backends.threads import Threads
from julei._compile.jit import inline, kernel
from julei._simd.memory import load_lanes
from julei._simd.packed import WIDTH
from julei._simd.vector import bits, lowest_bit
from julei.density._cores import CoreSets
from julei.neighbors._index import Index
from julei.neighbors._radius import Radius, within
from julei.neighbors._traversal import RETIRED, Traversal, begin, next_tile
from julei.neighbors._union_find import find, join

_FIRST_PATIENCE = 16  # tiles that a search may meet in vain
_FIRST_SHARE = 64  # one row in so many searches in the first iteration, if there is a prefilter
_SAMPLED = 256  # rows that vote for the largest component
_ONWARD, _AROUND = 1, 2
_NO_COMPONENT = -1


class Components(NamedTuple):
    cores: Array  # uint16 for each tile, with a bit for each core row
    parents: Array  # int32 by position
    labels: Array  # int32 by position: each core row's root as of this iteration; others copy one, or have 0
    searched: Array  # uint8 by position: 0, _ONWARD or _AROUND; other rows need no search, and have the last


class _SearchPlan(NamedTuple):
    direction: int
    patience: int
    largest: int  # a row that has been joined to this component stops searching


def connect(index: Index, radius: Radius, sets: CoreSets, threads: Threads) -> Array:
    """Return each core position's root: the lowest position of its component. Other entries mean nothing."""
    n_rows = len(index)
    is_not_core = np.unpackbits(~sets.cores.view(np.uint8), count=n_rows, bitorder="little")
    searched = is_not_core * np.uint8(_AROUND)
    state = Components(sets.cores, np.zeros(n_rows, np.int32), np.empty(n_rows, np.int32), searched)
    blocks = threads.blocks(len(sets.cores), 100)
    threads.map(lambda block: _join_within_tiles(state, sets.adjacent, *block), blocks)
    patience, quota = _FIRST_PATIENCE, 1 + n_rows // _FIRST_SHARE if index.has_prefilter else n_rows
    while True:
        threads.map(lambda block: _relabel(state, *block), blocks)
        positions, plan = _plan(state, patience)
        if len(positions) == 0:
            return state.labels
        if len(positions) > quota:  # in many dimensions, central rows have by far the most neighbours
            positions = np.sort(positions[index.remoteness()[positions].argpartition(quota)[:quota]])
        labelled, queries = index.labelled(state.labels), index.own(positions)
        labelled.map(lambda t, _: _join_neighbors(t, radius, state, plan), queries, threads)  # noqa: B023
        patience, quota = 2 * patience, 2 * quota


def _plan(state: Components, patience: int) -> tuple[Array, _SearchPlan]:
    """Return the rows that have yet to search, in whichever direction leaves less work."""
    labels, votes = np.unique(state.labels[:: 1 + len(state.labels) // _SAMPLED], return_counts=True)
    largest = int(labels[votes.argmax()])
    onward, around = state.searched < _ONWARD, (state.searched < _AROUND) & (state.labels != largest)
    if 2 * np.count_nonzero(around) <= np.count_nonzero(onward):
        return np.flatnonzero(around), _SearchPlan(_AROUND, patience, largest)
    return np.flatnonzero(onward), _SearchPlan(_ONWARD, patience, _NO_COMPONENT)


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
def _join_neighbors(traversal: Traversal, radius: Radius, state: Components, plan: _SearchPlan) -> None:
    members, (direction, patience, largest) = traversal.queries.members, plan
    for first in range(0, len(members), WIDTH):
        count, wasted = begin(traversal, first, radius.limit, direction == _ONWARD), 0
        for lane in range(count):
            traversal.labels[lane] = state.labels[np.uint64(members[np.uint64(first + lane)])]
        homes = load_lanes(traversal.queries.homes, first, WIDTH)
        while wasted < patience:
            for lane in range(0 if largest == _NO_COMPONENT else count):
                if find(state.parents, np.int64(traversal.labels[lane])) == find(state.parents, largest):
                    traversal.limits[lane] = RETIRED
            tile, lanes = next_tile(traversal)
            if lanes == 0:
                for lane in range(count):
                    if traversal.limits[lane] != RETIRED:
                        state.searched[np.uint64(members[np.uint64(first + lane)])] = direction
                break
            wasted += _join_tile(traversal, radius, state, first, tile, lanes & bits(homes != tile))


@inline
def _join_tile(
    traversal: Traversal, radius: Radius, state: Components, first: int, tile: int, lanes: int
) -> bool:
    """Join some lanes to their neighbours in a tile. Return whether only stale labels made that seem useful."""
    ours, theirs = load_lanes(traversal.labels, 0, WIDTH), load_lanes(state.labels, tile * WIDTH, WIDTH)
    is_stale = has_joined = False
    while lanes:
        label = np.int64(traversal.labels[lowest_bit(lanes)])
        alike = lanes & bits(ours == label)
        lanes ^= alike
        apart = np.int64(state.cores[tile]) & bits(theirs != label)
        if apart:
            other = np.int64(state.labels[np.uint64(tile * WIDTH + lowest_bit(apart))])
            if find(state.parents, other) == find(state.parents, label):
                apart, is_stale = apart & bits(theirs != other), True
        while alike and apart:
            lane, alike = lowest_bit(alike), alike & (alike - 1)
            hits = within(traversal, radius, first, lane, tile) & apart
            while hits:
                other = np.int64(state.labels[np.uint64(tile * WIDTH + lowest_bit(hits))])
                is_stale, has_joined = True, has_joined | join(state.parents, label, other)
                apart &= bits(theirs != other)
                hits &= apart
    return is_stale and not has_joined
