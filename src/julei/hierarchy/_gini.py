"""The order in which Genie takes a spanning tree's edges (Gagolewski, Bartoszuk and Cena, 2016).

While the Gini index of the clusters' sizes is at most a threshold, it takes the lightest edge left; above that, the
lightest that touches a smallest cluster. Both the index and that edge cost O(n log n) in all:

- If `above[t]` of k clusters have more than t rows, the sum of all pairs' differences in size is
  Σ above[t] (k - above[t]) = k n - Σ above[t]². A merge changes twice as many counts as its smaller side has rows.
- The minimum size m never falls, and no merge makes a cluster of that size. So one pass over the edges serves each m,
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


class _Cursors(NamedTuple):
    squares: int  # Σ above²
    min_size: int  # the size that `forced` looks for
    lightest: int  # no edge waits before this index
    forced: int  # no edge before this index touches a cluster of that size
    end: int  # of the waiting edges


def genie_order(pairs: Array, gini_threshold: float, advance: Advance) -> Array:
    """Return the edges in the order of merging, given their rows in order of weight."""
    n_rows = len(pairs) + 1
    links, above = np.full(n_rows, -1, np.int32), np.zeros(n_rows + 1, np.int64)
    above[0] = n_rows
    components = _GiniComponents(pairs, np.arange(len(pairs)), links, above)
    cursors, order = _Cursors(n_rows**2, 1, 0, 0, len(pairs)), np.empty(len(pairs), np.int64)
    for start, stop in split(len(order), STEPS_PER_CALL):
        cursors = _merge(components, cursors, gini_threshold, start, stop, order)
        advance(stop - start)
    return order


@kernel
def _merge(
    components: _GiniComponents, cursors: _Cursors, threshold: float, start: int, stop: int, order: Array
) -> _Cursors:
    pairs, waiting, links, above = components
    squares, min_size, lightest, forced, end = cursors
    n = len(links)
    for step in range(start, stop):
        k = n - step
        if (k * n - squares) / ((k - 1) * n) <= threshold:
            while waiting[lightest] == _TAKEN:
                lightest += 1
            at = lightest
        else:
            if above[min_size] == k:
                while above[min_size] == k:
                    min_size += 1
                lightest, forced, end = 0, 0, _close_gaps(waiting, end)
            while waiting[forced] == _TAKEN or not _touches(components, waiting[forced], min_size):
                forced += 1
            at = forced
        edge = order[step] = waiting[at]
        waiting[at] = _TAKEN
        a, b = find(links, pairs[edge, 0]), find(links, pairs[edge, 1])
        squares += _recount(above, -max(links[a], links[b]), -min(links[a], links[b]))
        unite(links, a, b)
    return _Cursors(squares, min_size, lightest, forced, end)


@inline
def _touches(components: _GiniComponents, edge: int, size: int) -> bool:
    pairs, _, links, _ = components
    a, b = find(links, pairs[edge, 0]), find(links, pairs[edge, 1])
    return bool(max(links[a], links[b]) == -size)


@inline
def _close_gaps(waiting: Array, end: int) -> int:
    count = 0
    for at in range(end):
        edge = waiting[np.uint64(count)] = waiting[at]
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
