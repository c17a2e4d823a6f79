"""Borůvka's algorithm for the minimum spanning tree: each iteration joins every component to its nearest.

A row's *exit* is its lightest edge to another component. Each row carries its exit, or a lower bound on its
weight, from one iteration to the next. A list of the row's nearest neighbours supplies most exits, and the row
searches only when its bound could beat the best exit of its component.
"""

from collections.abc import Callable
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
from julei.neighbors._foreign import UNKNOWN, Exits
from julei.neighbors._index import Index
from julei.neighbors._shortlists import MAX_SHORTLISTED, Shortlists
from julei.neighbors._traversal import RETIRED
from julei.neighbors._union_find import join

_MAX_LISTED, _LISTED_BUDGET = 11, 2**23  # neighbours for each row, or else for all rows together


def list_length(index: Index, min_samples: int) -> int:
    """Return how many neighbours to list for each row, or 0 if useful lists would take too much memory.

    A list is useful only if it goes past the core distance. Where searches are costly, longer lists pay.
    """
    n_rows, is_costly = len(index), len(index.tree.boxes) == 0 or index.tree.packed.shape[1] > 8
    length = max(min_samples, _MAX_LISTED if is_costly else 6)
    return min(n_rows - 1, length) if length <= max_listed(n_rows) else 0


def max_listed(n_rows: int) -> int:
    return min(max(_MAX_LISTED, _LISTED_BUDGET // n_rows), MAX_SHORTLISTED)


def boruvka(
    order: Array,
    lists: Shortlists,
    cores: Floats,
    find_exits: Callable[[Exits, Array], None],
    threads: Threads,
) -> Edges:
    """Return the tree's edges in no order, given each position's row, and its core distance as a reduced distance."""
    n_rows = n_components = len(order)
    exits = Exits.unknown(np.arange(n_rows, dtype=np.int32), cores, n_rows)
    edges, sizes = Edges.empty(n_rows - 1), np.ones(n_rows, np.int32)
    while n_components > 1:
        exits = exits._replace(ceilings=np.full(n_components, np.inf))
        exits.ceilings[sizes[:n_components].argmax()] = RETIRED  # the others will find the largest
        threads.map(partial(_refresh, order, lists, exits), threads.blocks(n_rows, 30))
        find_exits(exits, _contenders(exits, threads, known=False))
        chosen, parents = np.full(n_components, UNKNOWN, np.int32), np.arange(n_components, dtype=np.int32)
        _choose(order, exits, _contenders(exits, threads, known=True), chosen)
        _join(order, exits, chosen, parents, edges)
        n_components = _renumber(parents, sizes, exits.labels)
    return edges


def _contenders(exits: Exits, threads: Threads, *, known: bool) -> Array:
    """Return the positions whose exits, known or else bounded, could be their component's lightest."""

    def find(block: Block) -> Array:
        positions = np.empty(round_up(block.stop - block.start, WIDTH), np.int32)
        return positions[: _list_contenders(exits, known, block.start, block.stop, positions)]

    return np.concatenate(threads.map(find, threads.blocks(len(exits.labels), 4, WIDTH)))


@kernel
def _refresh(order: Array, lists: Shortlists, exits: Exits, block: Block) -> None:
    """Replace each exit that no longer leaves its component, from the row's list, and lower the ceilings."""
    labels, cores = exits.labels, exits.cores
    for position in range(block.start, block.stop):
        at = np.uint64(position)
        label, partner, weight = labels[at], exits.partners[at], exits.weights[at]
        if partner == UNKNOWN or labels[np.uint32(partner)] == label:
            partner, radius = UNKNOWN, lists.radii[at]
            if weight < radius:
                weight = radius
                for slot in range(np.uint64(lists.reduced.shape[1])):
                    distance, other = lists.reduced[at, slot], lists.positions[at, slot]
                    if (distance <= weight) & (labels[np.uint32(other)] != label):
                        offer = maximum(distance, maximum(cores[at], cores[np.uint32(other)]))
                        if offer < weight or (offer == weight < radius and order[other] < order[partner]):
                            weight, partner = offer, other
            exits.weights[at], exits.partners[at] = weight, partner
        if partner != UNKNOWN and weight < exits.ceilings[np.uint32(label)]:
            exits.ceilings[np.uint32(label)] = weight


@kernel
def _list_contenders(exits: Exits, known: bool, start: int, stop: int, positions: Array) -> int:
    """Fill `positions`, which is padded to whole vectors. Only the last block may end within a vector."""
    count = 0
    for first in range(start, stop, WIDTH):
        partners = load_lanes(exits.partners, first, WIDTH)
        ceilings = gather(exits.ceilings, load_lanes(exits.labels, first, WIDTH))
        is_wanted = partners != UNKNOWN if known else partners == UNKNOWN
        could_win = load_lanes(exits.weights, first, WIDTH) <= ceilings
        count = append_lanes(positions, count, first, is_wanted & could_win)
    return count_below(positions, count, stop)


@inline
def _ends(order: Array, exits: Exits, position: int) -> tuple[int, int]:
    a, b = order[np.uint32(position)], order[np.uint32(exits.partners[np.uint32(position)])]
    return min(a, b), max(a, b)


@kernel
def _choose(order: Array, exits: Exits, positions: Array, chosen: Array) -> None:
    """Find the position of each component's lightest exit. A tie goes to the lowest pair of rows."""
    for position in positions:
        label, weight = np.uint32(exits.labels[np.uint32(position)]), exits.weights[np.uint32(position)]
        if weight <= exits.ceilings[label]:
            rival = chosen[label]
            is_tie = rival != UNKNOWN and weight == exits.ceilings[label]
            if not is_tie or _ends(order, exits, position) < _ends(order, exits, rival):
                chosen[label], exits.ceilings[label] = position, weight


@kernel
def _join(order: Array, exits: Exits, chosen: Array, parents: Array, edges: Edges) -> None:
    """Add the chosen edges, each once. A component's parent never has a higher number than it."""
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
def _renumber(parents: Array, sizes: Array, labels: Array) -> int:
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
