"""Borůvka's algorithm: each round joins every component to its nearest.

Each row keeps its lightest exit from round to round, or a bound below it. A list of its nearest neighbours
supplies most exits, and it searches only when its bound could beat its component's best.
"""

from functools import partial

import numpy as np

from julei._backends.arrays import Array, Floats, round_up
from julei._backends.threads import Block, Threads
from julei._compile.jit import inline, kernel
from julei._simd.lists import append_lanes, count_below
from julei._simd.memory import gather, load_lanes
from julei._simd.packed import WIDTH
from julei._simd.vector import maximum
from julei.neighbors._edges import Edges
from julei.neighbors._foreign import UNKNOWN, Exits, find_exits
from julei.neighbors._index import Index
from julei.neighbors._shortlists import MAX_SHORTLISTED, Shortlists
from julei.neighbors._traversal import RETIRED
from julei.neighbors._union_find import join

_MAX_LISTED, _LISTED_BUDGET = 11, 2**23  # neighbours for each row, or else for all rows together


def list_length(index: Index, min_samples: int) -> int:
    """Lists settle nothing unless they reach past the core distance. Dear searches repay longer ones."""
    n_rows, is_dear = len(index), len(index.tree.boxes) == 0 or index.tree.packed.shape[1] > 8
    length = max(min_samples, _MAX_LISTED if is_dear else 6)
    affordable = min(max(_MAX_LISTED, _LISTED_BUDGET // n_rows), MAX_SHORTLISTED)
    return min(n_rows - 1, length) if length <= affordable else 0


def boruvka(index: Index, lists: Shortlists, floors: Floats, threads: Threads) -> Edges:
    n_rows = n_components = len(index)
    exits = Exits.unknown(np.arange(n_rows, dtype=np.int32), floors, n_rows)
    edges, sizes = Edges.empty(n_rows - 1), np.ones(n_rows, np.int32)
    while n_components > 1:
        exits = exits._replace(ceilings=np.full(n_components, np.inf))
        exits.ceilings[sizes[:n_components].argmax()] = RETIRED  # the others will reach the largest
        threads.map(partial(_refresh, index.order, lists, exits), threads.blocks(n_rows, 30))
        find_exits(index, exits, _contenders(exits, threads, known=False).astype(np.int64), threads)
        chosen, names = np.full(n_components, UNKNOWN, np.int32), np.arange(n_components, dtype=np.int32)
        _choose(index.order, exits, _contenders(exits, threads, known=True), chosen)
        _join(index.order, exits, chosen, names, edges)
        n_components = _rename(names, sizes, exits.labels)
    return edges


def _contenders(exits: Exits, threads: Threads, *, known: bool) -> Array:
    """Return the positions whose exits, known or else bounded, could be their component's lightest."""

    def find(block: Block) -> Array:
        positions = np.empty(round_up(block.stop - block.start, WIDTH), np.int32)
        return positions[: _list_contenders(exits, known, block.start, block.stop, positions)]

    return np.concatenate(threads.map(find, threads.blocks(len(exits.labels), 4, WIDTH)))


@kernel
def _refresh(order: Array, lists: Shortlists, exits: Exits, block: Block) -> None:
    labels, floors = exits.labels, exits.floors
    for position in range(block.start, block.stop):
        line = np.uint64(position)
        label, partner, weight = labels[line], exits.partners[line], exits.weights[line]
        if partner == UNKNOWN or labels[np.uint32(partner)] == label:
            partner, reach = UNKNOWN, lists.reaches[line]
            if weight < reach:
                weight = reach
                for slot in range(np.uint64(lists.reduced.shape[1])):
                    distance, other = lists.reduced[line, slot], lists.positions[line, slot]
                    if (distance <= weight) & (labels[np.uint32(other)] != label):
                        offer = maximum(distance, maximum(floors[line], floors[np.uint32(other)]))
                        if offer < weight or (offer == weight < reach and order[other] < order[partner]):
                            weight, partner = offer, other
            exits.weights[line], exits.partners[line] = weight, partner
        if partner != UNKNOWN and weight < exits.ceilings[np.uint32(label)]:
            exits.ceilings[np.uint32(label)] = weight


@kernel
def _list_contenders(exits: Exits, known: bool, start: int, stop: int, positions: Array) -> int:
    """A block is whole vectors, or the last. `positions` has room for those."""
    count = 0
    for first in range(start, stop, WIDTH):
        partners = load_lanes(exits.partners, first, WIDTH)
        ceilings = gather(exits.ceilings, load_lanes(exits.labels, first, WIDTH))
        is_wanted = partners != UNKNOWN if known else partners == UNKNOWN
        count = append_lanes(
            positions, count, first, is_wanted & (load_lanes(exits.weights, first, WIDTH) <= ceilings)
        )
    return count_below(positions, count, stop)


@inline
def _ends(order: Array, exits: Exits, position: int) -> tuple[int, int]:
    a, b = order[np.uint32(position)], order[np.uint32(exits.partners[np.uint32(position)])]
    return min(a, b), max(a, b)


@kernel
def _choose(order: Array, exits: Exits, positions: Array, chosen: Array) -> None:
    """Find the position of each component's first exit, in the order of edges."""
    for place in range(len(positions)):
        position = positions[place]
        label, weight = np.uint32(exits.labels[np.uint32(position)]), exits.weights[np.uint32(position)]
        if weight <= exits.ceilings[label]:
            rival = chosen[label]
            is_tie = rival != UNKNOWN and weight == exits.ceilings[label]
            if not is_tie or _ends(order, exits, position) < _ends(order, exits, rival):
                chosen[label], exits.ceilings[label] = position, weight


@kernel
def _join(order: Array, exits: Exits, chosen: Array, parents: Array, edges: Edges) -> None:
    """Add the chosen edges, each once. A component's parent is never above it."""
    count = len(order) - len(chosen)
    for label in range(len(chosen)):
        position = chosen[label]
        if position != UNKNOWN:
            other = exits.labels[np.uint32(exits.partners[np.uint32(position)])]
            if join(parents, label, np.int64(other)):
                edges.i[count], edges.j[count] = _ends(order, exits, position)
                edges.weights[count] = exits.weights[np.uint32(position)]
                count += 1


@kernel
def _rename(parents: Array, sizes: Array, labels: Array) -> int:
    """Number the joined components from 0, and return how many they are."""
    count = 0
    for old in range(len(parents)):
        parent, size = parents[old], sizes[old]
        new = count if parent == old else parents[np.uint32(parent)]
        parents[old], sizes[old] = new, 0
        sizes[np.uint32(new)] += size
        count += parent == old
    for position in range(len(labels)):
        labels[position] = parents[np.uint32(labels[position])]
    return count
