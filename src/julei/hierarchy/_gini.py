"""The order in which Genie takes a spanning tree's edges (Gagolewski, Bartoszuk and Cena, 2016).

While the Gini index of the clusters' sizes is at most a threshold, it takes the lightest edge left; above that, the
lightest that touches a smallest cluster. Both the index and that edge cost O(n log n) in all:

- If `above[t]` of k clusters have more than t rows, the sum of all pairs' differences in size is
  Σ above[t] (k - above[t]) = k n - Σ above[t]². A merge changes twice as many counts as its smaller side has rows.
- The least size m never falls, and no merge makes a cluster of that size. So one pass over the edges serves each m,
  and fewer than n / m are left by then.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array
from julei._backends.threads import split
from julei._compile.jit import inline, kernel
from julei._messages.progress import Advance
from julei.hierarchy._dendrogram import STEPS_PER_CALL, find, unite

_TAKEN = -1


class _GiniComponents(NamedTuple):
    pairs: Array  # the edges' rows, lightest first
    waiting: Array  # edges, ascending, among some that are _TAKEN
    links: Array  # see `find`
    above: Array


class _Marks(NamedTuple):
    squares: int  # Σ above²
    least: int  # the size that `forced` looks for
    lightest: int  # no edge waits before this place
    forced: int  # no edge before this place touches a cluster of the least size
    end: int  # of the waiting edges


def genie_order(pairs: Array, gini_threshold: float, advance: Advance) -> Array:
    """Return the edges in the order of merging, given their rows in order of weight."""
    n_rows = len(pairs) + 1
    components = _GiniComponents(
        pairs, np.arange(len(pairs)), np.full(n_rows, -1, np.int32), np.zeros(n_rows + 1, np.int64)
    )
    components.above[0] = n_rows
    marks, order = _Marks(n_rows**2, 1, 0, 0, len(pairs)), np.empty(len(pairs), np.int64)
    for start, stop in split(len(order), STEPS_PER_CALL):
        marks = _merge(components, marks, gini_threshold, start, stop, order)
        advance(stop - start)
    return order


@kernel
def _merge(
    components: _GiniComponents, marks: _Marks, threshold: float, start: int, stop: int, order: Array
) -> _Marks:
    pairs, waiting, links, above = components
    squares, least, lightest, forced, end = marks
    n = len(links)
    for step in range(start, stop):
        k = n - step
        if (k * n - squares) / ((k - 1) * n) <= threshold:
            while waiting[lightest] == _TAKEN:
                lightest += 1
            place = lightest
        else:
            if above[least] == k:
                while above[least] == k:
                    least += 1
                lightest, forced, end = 0, 0, _close_gaps(waiting, end)
            while waiting[forced] == _TAKEN or not _touches(components, waiting[forced], least):
                forced += 1
            place = forced
        edge = order[step] = waiting[place]
        waiting[place] = _TAKEN
        a, b = find(links, pairs[edge, 0]), find(links, pairs[edge, 1])
        squares += _recount(above, -max(links[a], links[b]), -min(links[a], links[b]))
        unite(links, a, b)
    return _Marks(squares, least, lightest, forced, end)


@inline
def _touches(components: _GiniComponents, edge: int, size: int) -> bool:
    a, b = (
        find(components.links, components.pairs[edge, 0]),
        find(components.links, components.pairs[edge, 1]),
    )
    return bool(max(components.links[a], components.links[b]) == -size)


@inline
def _close_gaps(waiting: Array, end: int) -> int:
    count = 0
    for place in range(end):
        edge = waiting[np.uint64(count)] = waiting[place]
        count += edge != _TAKEN
    return count


@inline
def _recount(above: Array, smaller: int, larger: int) -> int:
    """Count two clusters of these sizes as one, and return the change in Σ above²."""
    change = 0
    for t in range(smaller):
        change += 2 * (above[larger + t] - above[t] + 1)
        above[t] -= 1
        above[larger + t] += 1
    return change
