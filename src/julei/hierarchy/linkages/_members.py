"""Clusters as lists of rows, for complete, average and weighted linkage while a matrix would be too large.

A search measures from the cluster's rows to those of the clusters whose centres are near enough, or that a graph
names. Where that saves little, or the metric has no such bound, the cluster takes a *line*: its links to every row.
A line passes on to the union, which only adds its new rows, so a cluster that grows row by row isn't measured again
each time. Searches by a graph read their linkage with such a cluster from its line, too.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty
from julei._backends.threads import Threads
from julei._compile.jit import inline
from julei._simd.memory import store
from julei._simd.packed import WIDTH
from julei._simd.padded import item
from julei._simd.vector import broadcast, maximum
from julei.hierarchy.linkages._centroid_search import begin, next_slot, work_done
from julei.hierarchy.linkages._centroids import Centroids, join_centers, reach_of
from julei.hierarchy.linkages._link_graph import LinkGraph, find_candidates, gather, link_gathered
from julei.hierarchy.linkages._merge_queue import (
    NOBODY,
    PAUSE,
    MergeQueue,
    admit,
    admit_nearest,
    forget_neighbors,
    shares,
)
from julei.hierarchy.linkages._sweep import ClusterRows, sweep, sweep_tile, take_in

_SHARED_WORK = 800_000  # cycles of a sweep that is left to the driver's threads
_MAX_WORK = 300_000_000  # of a search without a line, for Ctrl-C's sake
_SEARCH, _WAITING_LINE, _WAITING_ROWS = range(3)


class Bound(NamedTuple):
    """A linkage is at least `unit` times this, or its root: the centres' squared distance + slope * both spreads."""

    unit: float  # 0 where there is no bound
    is_squared: bool
    slope: float


class MemberLists(NamedTuple):
    firsts: Array  # by head
    lasts: Array  # by head
    nexts: Array  # by row; NOBODY after the last
    heads: Array  # by row
    listed: Array  # scratch for a cluster's rows


class Lines(NamedTuple):
    links: Floats  # (line, row)
    owners: Array  # by line, as is the next
    missing: Array  # the first of the owner's rows that the links don't take in yet
    held: Array  # by head, as is the next
    spent: Floats  # tiles measured for want of a line; infinite once the cluster or a part of it took one


class Members(NamedTuple):
    rows: ClusterRows
    centers: Centroids
    bound: Bound
    graph: LinkGraph
    lists: MemberLists
    lines: Lines
    scratch: Floats  # by row
    stamps: Array  # the last search that put each tile's links in the scratch
    state: Array

    @classmethod
    def of(cls, rows: ClusterRows, centers: Centroids, bound: Bound, n_lines: int) -> "Members":
        n, width = len(rows.weights), len(rows.packed) * WIDTH
        firsts, lasts, heads, listed = (np.arange(n, dtype=np.int32) for _ in range(4))
        nexts, held, owners, missing = (np.full(size, NOBODY, np.int32) for size in (n, n, n_lines, n_lines))
        spent = np.full(n, 0.0 if bound.unit else np.inf)
        lines = Lines(aligned_empty((n_lines, width), np.float64), owners, missing, held, spent)
        scratch, stamps = aligned_empty((width,), np.float64), np.zeros(len(rows.packed), np.int64)
        lists, state = MemberLists(firsts, lasts, nexts, heads, listed), np.zeros(3, np.int64)
        return cls(rows, centers, bound, LinkGraph.none(), lists, lines, scratch, stamps, state)

    def finish_sweep(self, threads: Threads) -> float:
        """Do the sweep that a search paused for, if one did, and return its work."""
        if count := self.state[_WAITING_ROWS]:
            rows, members = self.rows, self.lists.listed[:count]
            line = self.lines.links[self.state[_WAITING_LINE]]
            blocks = threads.blocks(len(rows.packed), WIDTH * count * rows.pair_work)
            threads.map(lambda block: sweep(rows, members, block.start, block.stop, line), blocks)
            self.state[_WAITING_ROWS] = 0
        return float(count * len(self.lists.listed) * self.rows.pair_work)


def search_members(clusters: Members, queue: MergeQueue, a: int) -> float:
    rows, lists, lines = clusters.rows, clusters.lists, clusters.lines
    if clusters.graph.ceiling >= 0:
        if queue.keys[0] >= clusters.graph.ceiling:
            return PAUSE  # for the driver to replace it
        work = _search_by_graph(clusters, queue, a)
        if work != PAUSE:
            if lines.held[a] != NOBODY:
                lines.owners[lines.held[a]], lines.held[a] = NOBODY, NOBODY
            return work
        forget_neighbors(queue, a)
    elif lines.spent[a] < np.inf:
        work = _search_by_bounds(clusters, queue, a)
        if work != PAUSE:
            return work
        forget_neighbors(queue, a)
    lines.spent[a] = np.inf
    if lines.held[a] == NOBODY:
        _take_line(lines, queue.sizes, a, lists.firsts[a])
    line = lines.held[a]
    members = lists.listed[: _list(lists, lines.missing[line])]
    lines.missing[line] = NOBODY
    sweep_work = len(members) * len(rows.weights) * rows.pair_work
    if sweep_work > _SHARED_WORK:
        clusters.state[_WAITING_LINE], clusters.state[_WAITING_ROWS] = line, len(members)
        return PAUSE
    if len(members):
        sweep(rows, members, 0, len(rows.packed), lines.links[line])
    _link_heads(rows, lists.heads, lines.links[line], clusters.scratch)
    admit_nearest(queue, a, clusters.scratch)
    return sweep_work + 8 * len(rows.weights)


@inline
def _list(lists: MemberLists, row: int) -> int:
    """List a cluster's rows, from one of them on, in place of the last list. Count them."""
    count = 0
    while row != NOBODY:
        lists.listed[np.uint64(count)], count, row = row, count + 1, item(lists.nexts, row)
    return count


@inline
def _search_by_bounds(clusters: Members, queue: MergeQueue, a: int) -> float:
    """Give up with PAUSE once a line would be the better buy."""
    rows, centers, bound, lists = clusters.rows, clusters.centers, clusters.bound, clusters.lists
    members, slot = lists.listed[: _list(lists, lists.firsts[a])], centers.tree.slots[a]
    price, tile_work = len(members) * len(rows.packed), WIDTH * rows.pair_work
    fraction = 1.0 if rows.is_complete else 0.25  # complete links stop early, and those of a line can't
    allowed = min(price * fraction, price - clusters.lines.spent[a], _MAX_WORK / tile_work)
    search = clusters.state[_SEARCH] = clusters.state[_SEARCH] + 1
    limit, spent, reach = np.inf, 0, reach_of(centers, slot, np.inf, 0.0)
    begin(centers.tree, centers.query, slot)
    while True:
        other = next_slot(centers.tree, centers.query, reach)
        if other == NOBODY:
            break
        b = centers.tree.heads[other]
        link, row = 0.0, lists.firsts[b]
        while row != NOBODY and link < limit:
            tile = row // WIDTH
            if clusters.stamps[tile] != search:
                if spent > allowed:
                    return PAUSE
                links, count = sweep_tile(rows, members, rows.packed, tile, broadcast(0.0, WIDTH), limit)
                store(clusters.scratch, tile * WIDTH, links)
                clusters.stamps[tile], spent = search, spent + count
            link, row = take_in(rows, link, clusters.scratch, row), item(lists.nexts, row)
        if link < limit:
            limit = admit(queue, a, b, link)
            radius = limit / bound.unit
            reach = reach_of(centers, slot, radius if bound.is_squared else radius * radius, bound.slope)
    clusters.lines.spent[a] += spent
    return spent * tile_work + 4 * work_done(centers.tree, centers.query)


@inline
def _search_by_graph(clusters: Members, queue: MergeQueue, a: int) -> float:
    """Find the nearest below the ceiling; or, until that is due, only a bound. Give up with PAUSE for a line."""
    rows, graph, lists = clusters.rows, clusters.graph, clusters.lists
    members = lists.listed[: _list(lists, lists.firsts[a])]
    if len(members) > len(graph.weights):
        return PAUSE
    count, n_met = find_candidates(graph, rows, lists.heads, queue, a, members)
    work, limit = 200.0 + 20 * n_met, graph.min_links[graph.candidates[0]] if count else graph.ceiling
    if limit <= queue.keys[0]:
        limit, n_tiles = graph.ceiling, gather(graph, rows, members)
        for b in graph.candidates[:count]:
            if graph.min_links[b] < limit:
                line, link, tile = clusters.lines.held[b], 0.0, 0
                if line != NOBODY and clusters.lines.missing[line] == NOBODY:
                    link, tile = _link_by_line(rows, lists, a, clusters.lines.links[line]), n_tiles
                others = lists.listed[: _list(lists, lists.firsts[b]) if tile < n_tiles else 0]
                while tile < n_tiles and link < limit:
                    link, tile = link_gathered(graph, rows, others, tile, link, limit), tile + 1
                    work += len(others) * WIDTH * rows.pair_work
                    if work > _MAX_WORK:
                        return PAUSE
                if link < limit:
                    limit, queue.neighbors[a, 0] = link, queue.nodes[b]
    queue.distances[a, 0] = limit
    return work


@inline
def _link_by_line(rows: ClusterRows, lists: MemberLists, a: int, line: Floats) -> float:
    """Return a cluster's linkage with the owner of a line."""
    link = 0.0
    for row in lists.listed[: _list(lists, lists.firsts[a])]:
        link = take_in(rows, link, line, row)
    return link


@inline
def _take_line(lines: Lines, sizes: Floats, a: int, first_row: int) -> None:
    """Take a free line, or else the smallest cluster's."""
    line, smallest = 0, np.inf
    for other in range(len(lines.owners)):
        size = 0.0 if lines.owners[other] == NOBODY else sizes[lines.owners[other]]
        if size < smallest:
            line, smallest = other, size
    if lines.owners[line] != NOBODY:
        lines.held[lines.owners[line]] = NOBODY
    lines.owners[line], lines.missing[line], lines.held[a] = a, first_row, line
    for row in range(lines.links.shape[1]):
        lines.links[line, row] = 0.0


@inline
def _link_heads(rows: ClusterRows, heads: Array, line: Floats, links: Floats) -> None:
    """Turn links to rows into linkages with their clusters."""
    for head in range(len(heads)):
        links[head] = 0.0
    for row in range(len(heads)):
        own = np.uint64(heads[row])
        links[own] = take_in(rows, links[own], line, row)


def join_members(clusters: Members, queue: MergeQueue, a: int, b: int) -> None:
    rows, lists, lines = clusters.rows, clusters.lists, clusters.lines
    p, q = (1.0, 1.0) if rows.is_complete else shares(queue, clusters.centers.method, a, b)
    if clusters.bound.unit:
        _join_centers(clusters.centers, queue, a, b)
    for head, share in ((a, p), (b, q)):
        for row in lists.listed[: _list(lists, lists.firsts[head])]:
            lists.heads[row] = a
            rows.weights[row] *= share
    lines.spent[a] += lines.spent[b]

    # The rows that a line has taken in come first.
    front, back, p, q = (a, b, p, q) if lines.held[a] != NOBODY else (b, a, q, p)
    line, other = lines.held[front], lines.held[back]
    if other != NOBODY:
        lines.owners[other] = NOBODY
        for row in range(lines.links.shape[1]):
            x, y = lines.links[line, row], lines.links[other, row]
            lines.links[line, row] = maximum(x, y) if rows.is_complete else p * x + q * y
    elif line != NOBODY:
        lines.missing[line] = lists.firsts[back]
        for row in range(lines.links.shape[1]):
            lines.links[line, row] *= p
    if line != NOBODY:
        lines.owners[line], lines.held[a] = a, line
    lists.nexts[lists.lasts[front]] = lists.firsts[back]
    lists.firsts[a], lists.lasts[a] = lists.firsts[front], lists.lasts[back]


_join_centers = inline(join_centers)
