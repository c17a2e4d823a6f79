"""Merge clusters along the edges of a graph, the shortest edge first.

Each cluster has a linked list of its edges. A merge joins two lists, keeps one edge to each neighbour, and gives it
a new length. Ward, centroid and median linkage measure that between the centres, as a square. The others combine
the two parts' edges to the neighbour, and keep the length of one that stands alone, as scikit-learn does.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._compile.jit import inline, kernel
from julei._messages.progress import Advance
from julei.hierarchy.linkages._queue import COMPLETE, MEDIAN, WARD, WEIGHTED

_END = -1
_MAX_WORK = 20_000_000  # coordinates and levels of the tournament, in one call, so that Ctrl-C is prompt


class EdgeLists(NamedTuple):
    """Edge e has the halves 2e and 2e + 1, each in the list of one of its clusters. A cluster goes by one row."""

    method: int
    owners: Array  # each half's cluster
    following: Array  # the next half of the same list
    firsts: Array  # each cluster's first half
    kept: Array  # during a merge, the union's edge to each neighbour that it has met
    sizes: Floats
    centers: Floats
    lengths: Floats  # infinite once an edge is gone
    ages: Array  # the merge that last measured each edge. The oldest wins a tie, so equal rows merge evenly.
    winners: Array  # a tournament of the edges: the shortest below node i, whose children are 2i and 2i + 1


def merge_along_edges(
    method: int, ends: Array, lengths: Floats, centers: Floats, advance: Advance
) -> tuple[Array, Floats]:
    """Return a row of each side of each merge, and its height. The graph is connected, and its arrays are used up."""
    n_rows, n_edges = len(centers), len(ends)
    lists = EdgeLists(
        method=method,
        owners=ends.reshape(-1),
        following=np.empty(2 * n_edges, np.int64),
        firsts=np.full(n_rows, _END),
        kept=np.full(n_rows, _END),
        sizes=np.ones(n_rows),
        centers=centers,
        lengths=lengths,
        ages=np.zeros(n_edges, np.int64),
        winners=np.tile(np.arange(n_edges), 2),
    )
    _begin(lists)
    pairs, heights, step = np.empty((n_rows - 1, 2), np.int64), np.empty(n_rows - 1), 0
    while (before := step) < len(heights):
        step = _merge_some(lists, step, pairs, heights)
        advance(step - before)
    return pairs, heights


@kernel
def _begin(lists: EdgeLists) -> None:
    for half in range(len(lists.owners)):
        lists.following[half], lists.firsts[lists.owners[half]] = lists.firsts[lists.owners[half]], half
    if lists.method >= WARD:
        for edge in range(len(lists.lengths)):
            lists.lengths[edge] = _between_centers(lists, lists.owners[2 * edge], lists.owners[2 * edge + 1])
    for node in range(len(lists.lengths) - 1, 0, -1):
        lists.winners[node] = _winner(lists, node)


@kernel
def _merge_some(lists: EdgeLists, step: int, pairs: Array, heights: Floats) -> int:
    """Merge for a short while, and return the number of merges made so far."""
    work = 0
    while step < len(heights) and work < _MAX_WORK:
        edge = lists.winners[1]
        a, b = lists.owners[2 * edge], lists.owners[2 * edge + 1]
        pairs[step, 0], pairs[step, 1], heights[step] = a, b, lists.lengths[edge]
        step += 1
        _set_length(lists, edge, np.inf, step)
        work += _join(lists, a, b, step) * (32 + lists.centers.shape[1])
    return step


@inline
def _join(lists: EdgeLists, a: int, b: int, step: int) -> int:
    """Make cluster a the union of a and b, and return its number of edges."""
    is_even = lists.method in (WEIGHTED, MEDIAN)
    share = 0.5 if is_even else lists.sizes[b] / (lists.sizes[a] + lists.sizes[b])
    lists.sizes[a] += lists.sizes[b]
    for feature in range(lists.centers.shape[1]):
        lists.centers[a, feature] += share * (lists.centers[b, feature] - lists.centers[a, feature])
    first, count = _END, 0
    for side in range(2):
        following = lists.firsts[b if side else a]
        while following != _END:
            half, following = following, lists.following[following]
            edge, neighbor = half >> 1, lists.owners[half ^ 1]
            length, twin = lists.lengths[edge], lists.kept[neighbor]
            if length == np.inf:
                continue
            if twin == _END:
                lists.kept[neighbor], lists.owners[half], lists.following[half] = edge, a, first
                first, count = half, count + 1
                _set_length(
                    lists,
                    edge,
                    _between_centers(lists, a, neighbor) if lists.method >= WARD else length,
                    step,
                )
                continue
            _set_length(lists, edge, np.inf, step)
            if lists.method < WARD:
                to_a = lists.lengths[twin]
                _set_length(
                    lists,
                    twin,
                    max(to_a, length) if lists.method == COMPLETE else to_a + share * (length - to_a),
                    step,
                )
    lists.firsts[a] = first
    while first != _END:
        lists.kept[lists.owners[first ^ 1]], first = _END, lists.following[first]
    return count


@inline
def _between_centers(lists: EdgeLists, a: int, b: int) -> float:
    square = 0.0
    for feature in range(lists.centers.shape[1]):
        gap = lists.centers[a, feature] - lists.centers[b, feature]
        square += gap * gap
    size_a, size_b = lists.sizes[a], lists.sizes[b]
    return square * (2 * size_a * size_b / (size_a + size_b)) if lists.method == WARD else square


@inline
def _set_length(lists: EdgeLists, edge: int, length: float, step: int) -> None:
    lists.lengths[edge], lists.ages[edge] = length, step
    node = (len(lists.lengths) + edge) >> 1
    while node:
        winner = _winner(lists, node)
        if winner == lists.winners[node] and winner != edge:
            break
        lists.winners[node], node = winner, node >> 1


@inline
def _winner(lists: EdgeLists, node: int) -> int:
    left, right = lists.winners[2 * node], lists.winners[2 * node + 1]
    if lists.lengths[left] == lists.lengths[right]:
        return left if lists.ages[left] <= lists.ages[right] else right  # type: ignore[no-any-return]
    return left if lists.lengths[left] < lists.lengths[right] else right  # type: ignore[no-any-return]
