"""Clusters as lists of rows, for complete, average and weighted linkage while a matrix would be too large.

A search measures from the cluster's rows to those of a few candidates, which the centroids or the link graph
select. Where that saves little, or the metric has no such bound, the cluster gets a *link vector*: its link to
every row. A few vectors are cached. A union inherits a vector and only adds its new rows, so a cluster that grows
row by row isn't measured again each time. In many columns those rows wait until there are enough for one pass over
memory; meanwhile the vector is a lower bound. Searches by the graph also read their linkage with such a cluster from
its vector.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty
from julei._backends.threads import Threads
from julei._compile.jit import inline
from julei._simd.memory import load_lanes, store
from julei._simd.packed import WIDTH
from julei._simd.padded import item
from julei._simd.vector import bits, broadcast, lane_of, maximum
from julei.hierarchy.linkages import _queue
from julei.hierarchy.linkages._centroid_search import begin, next_slot, work_done
from julei.hierarchy.linkages._centroids import Centroids, is_within, join_centers, radius_for
from julei.hierarchy.linkages._link_graph import LinkGraph, find_candidates, gather, link_gathered
from julei.hierarchy.linkages._queue import NOBODY, PAUSE, MergeQueue, shares
from julei.hierarchy.linkages._sweep import ClusterRows, SweepScratch, add_link, add_row, sweep, sweep_tile

_SHARED_WORK = 800_000  # cycles of a sweep that is left to the driver's threads
_MAX_WORK = 300_000_000  # cycles of a search without a link vector, for Ctrl-C's sake
_MAX_WAITING, _PAIR_WORK_PER_WAITING = 16, 3  # rows that a vector may lack
_SEARCH, _WAITING_VECTOR, _WAITING_ROWS, _WAITING_TILES = range(4)


class Bound(NamedTuple):
    """A lower bound on the linkage of two clusters.

    With s = the squared distance of their centroids + slope * (both penalties), the linkage is at least `unit *
    s` if `is_squared`, and otherwise `unit * √s`.
    """

    unit: float  # 0 where there is no bound
    is_squared: bool
    slope: float


class MemberLists(NamedTuple):
    """Each cluster's rows, as a linked list."""

    firsts: Array  # by head
    lasts: Array  # by head
    nexts: Array  # by row; NOBODY after the last
    heads: Array  # by row
    listed: Array  # scratch for a cluster's rows


class LinkCache(NamedTuple):
    """The link vectors of a few clusters."""

    links: Floats  # (vector, row)
    owners: Array  # the head that holds each vector, or NOBODY
    missing: Array  # by vector: the first of the owner's rows that it doesn't cover yet
    held: Array  # each head's vector, or NOBODY
    spent: Floats  # by head: tiles measured without a vector; infinite once it or a descendant has had one


class Members(NamedTuple):
    rows: ClusterRows
    centers: Centroids
    bound: Bound
    graph: LinkGraph
    lists: MemberLists
    cache: LinkCache
    scratch: Floats  # by row
    stamps: Array  # the last search that put each tile's links in the scratch
    tiles: Array  # those that a sweep has to measure
    sweeping: SweepScratch
    state: Array

    @classmethod
    def of(cls, rows: ClusterRows, centers: Centroids, bound: Bound, n_vectors: int) -> "Members":
        n, width = len(rows.weights), len(rows.packed) * WIDTH
        firsts, lasts, heads, listed = (np.arange(n, dtype=np.int32) for _ in range(4))
        nexts, held = np.full((2, n), NOBODY, np.int32)
        owners, missing = np.full((2, n_vectors), NOBODY, np.int32)
        spent = np.full(n, 0.0 if bound.unit else np.inf)
        cache = LinkCache(aligned_empty((n_vectors, width), np.float64), owners, missing, held, spent)
        scratch, stamps = aligned_empty((width,), np.float64), np.zeros(len(rows.packed), np.int64)
        lists, state = MemberLists(firsts, lasts, nexts, heads, listed), np.zeros(4, np.int64)
        sweeping = np.empty(len(rows.packed), np.int32), SweepScratch.of(rows)
        return cls(rows, centers, bound, LinkGraph.none(), lists, cache, scratch, stamps, *sweeping, state)

    def finish_sweep(self, threads: Threads) -> float:
        """Do the sweep that a search paused for, if one did, and return its work."""
        if count := self.state[_WAITING_ROWS]:
            rows, members = self.rows, self.lists.listed[:count]
            vector = self.cache.links[self.state[_WAITING_VECTOR]]
            tiles = self.tiles[: self.state[_WAITING_TILES]]
            blocks = threads.blocks(len(tiles), WIDTH * count * rows.pair_work)
            threads.map(
                lambda block: sweep(rows, members, tiles[slice(*block)], SweepScratch.of(rows), vector),
                blocks,
            )
            self.state[_WAITING_ROWS] = 0
        return float(count * len(self.lists.listed) * self.rows.pair_work)

    def complete_vectors(self, threads: Threads) -> None:
        """Add the rows that the link vectors lack."""
        cache, lists = self.cache, self.lists
        self.tiles[:] = np.arange(len(self.tiles))
        for vector in np.flatnonzero(cache.owners != NOBODY):
            count, row = 0, cache.missing[vector]
            while row != NOBODY:
                lists.listed[count], count, row = row, count + 1, lists.nexts[row]
            self.state[_WAITING_VECTOR:], cache.missing[vector] = (vector, count, len(self.tiles)), NOBODY
            self.finish_sweep(threads)


def search_members(clusters: Members, queue: MergeQueue, a: int) -> float:
    """List the nearest lower nodes of cluster a in the queue. Return roughly the cycles taken, or PAUSE."""
    rows, lists, cache = clusters.rows, clusters.lists, clusters.cache
    if clusters.graph.ceiling >= 0:
        if queue.keys[0] >= clusters.graph.ceiling:
            return PAUSE  # so that the driver replaces the graph
        work = _search_by_graph(clusters, queue, a)
        if work != PAUSE:
            if cache.held[a] != NOBODY:
                cache.owners[cache.held[a]], cache.held[a] = NOBODY, NOBODY
            return work
        _queue.clear_neighbors(queue, a)
    elif cache.spent[a] < np.inf:
        work = _search_by_bounds(clusters, queue, a)
        if work != PAUSE:
            return work
        _queue.clear_neighbors(queue, a)
    # Otherwise bring the cluster's link vector up to date, and read all its linkages from that.
    cache.spent[a] = np.inf
    if cache.held[a] == NOBODY:
        _take_vector(cache, queue.sizes, a, lists.firsts[a])
    vector = cache.held[a]
    members = lists.listed[: _list_rows(lists, cache.missing[vector])]
    max_waiting = min(rows.pair_work / _PAIR_WORK_PER_WAITING, _MAX_WAITING)
    may_wait, work = len(members) < max_waiting and cache.missing[vector] != lists.firsts[a], 0.0
    while True:
        if not may_wait and len(members):
            n_tiles, cache.missing[vector] = _list_foreign_tiles(lists.heads, a, clusters.tiles), NOBODY
            work = len(members) * len(rows.weights) * rows.pair_work
            if work > _SHARED_WORK:
                clusters.state[_WAITING_VECTOR], clusters.state[_WAITING_TILES] = vector, n_tiles
                clusters.state[_WAITING_ROWS] = len(members)
                return PAUSE
            sweep(rows, members, clusters.tiles[:n_tiles], clusters.sweeping, cache.links[vector])
            members = members[:0]
        n_measured = _search_by_vector(rows, lists, queue, a, cache.links[vector], members, clusters.scratch)
        if n_measured != PAUSE:
            return work + n_measured * WIDTH * rows.pair_work + 8 * len(rows.weights)
        _queue.clear_neighbors(queue, a)
        may_wait = False


@inline
def _list_foreign_tiles(heads: Array, a: int, tiles: Array) -> int:
    """List the tiles that may hold a row of another cluster than a, and return how many they are."""
    count = 0
    for tile in range(len(tiles)):
        tiles[count] = tile
        count += bits(load_lanes(heads, tile * WIDTH, WIDTH) != a) != 0
    return count


@inline
def _search_by_vector(
    rows: ClusterRows,
    lists: MemberLists,
    queue: MergeQueue,
    a: int,
    vector: Floats,
    waiting: Array,
    bounds: Floats,
) -> float:
    """Find cluster a's neighbours by its link vector; only the nearest, if the vector lacks some waiting rows.

    Return how often one of those was measured against a tile, or PAUSE once a sweep would cost less.
    """
    _link_heads(rows, lists.heads, vector, bounds)
    n_listed, limit, nearest, n_measured = queue.neighbors.shape[1], np.inf, NOBODY, 0
    while True:
        _queue.clear_neighbors(queue, a)
        _queue.add_nearest(queue, a, bounds)
        if len(waiting) == 0:
            return 0.0
        for rank in range(n_listed):
            if not queue.distances[a, rank] < limit:
                _queue.clear_neighbors(queue, a)
                queue.neighbors[a, 0], queue.distances[a, 0] = nearest, limit
                return n_measured
            b, link = queue.heads[queue.neighbors[a, rank]], 0.0
            row, bounds[b] = lists.firsts[b], np.inf
            while row != NOBODY:
                if 2 * (n_measured := n_measured + len(waiting)) > len(rows.packed):
                    return PAUSE
                start = load_lanes(vector, row // WIDTH * WIDTH, WIDTH)
                links = sweep_tile(rows, waiting, rows.packed, row // WIDTH, start, np.inf)[0]
                link, row = add_link(rows, link, lane_of(links, row % WIDTH), row), item(lists.nexts, row)
            if link < limit:
                limit, nearest = link, queue.nodes[b]


@inline
def _list_rows(lists: MemberLists, row: int) -> int:
    """Copy a cluster's rows, from one of them on, into `lists.listed`, and return how many they are."""
    count = 0
    while row != NOBODY:
        lists.listed[np.uint64(count)], count, row = row, count + 1, item(lists.nexts, row)
    return count


@inline
def _search_by_bounds(clusters: Members, queue: MergeQueue, a: int) -> float:
    """Measure the clusters whose centroids are near enough. Return PAUSE once a link vector would cost less."""
    rows, centers, bound, lists = clusters.rows, clusters.centers, clusters.bound, clusters.lists
    members, slot = lists.listed[: _list_rows(lists, lists.firsts[a])], centers.tree.slots[a]
    price, tile_work = len(members) * len(rows.packed), WIDTH * rows.pair_work
    fraction = 1.0 if rows.is_complete else 0.25  # complete links stop early, and a vector's can't
    allowed = min(price * fraction, price - clusters.cache.spent[a], _MAX_WORK / tile_work)
    search = clusters.state[_SEARCH] = clusters.state[_SEARCH] + 1
    limit, spent, radius = np.inf, 0, radius_for(centers, slot, np.inf, 0.0)
    begin(centers.tree, centers.query, slot)
    while True:
        other = next_slot(centers.tree, centers.query, radius)
        if other == NOBODY:
            break
        if not is_within(centers, a, other, radius):
            continue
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
            link, row = add_row(rows, link, clusters.scratch, row), item(lists.nexts, row)
        if link < limit:
            limit = _queue.add_neighbor(queue, a, b, link)
            scaled = limit / bound.unit
            radius = radius_for(centers, slot, scaled if bound.is_squared else scaled * scaled, bound.slope)
    clusters.cache.spent[a] += spent
    return spent * tile_work + 4 * work_done(centers.tree, centers.query)


@inline
def _search_by_graph(clusters: Members, queue: MergeQueue, a: int) -> float:
    """Find the nearest lower node below the graph's ceiling, or return PAUSE if the cluster needs a link vector.

    While the graph's lower bound is above the heap's first key, only that bound is stored and nothing is
    measured.
    """
    rows, graph, lists = clusters.rows, clusters.graph, clusters.lists
    members = lists.listed[: _list_rows(lists, lists.firsts[a])]
    if len(members) > len(graph.weights):
        return PAUSE
    count, n_met = find_candidates(graph, rows, lists.heads, queue, a, members)
    work, limit = 200.0 + 20 * n_met, graph.min_links[graph.candidates[0]] if count else graph.ceiling
    if limit <= queue.keys[0]:
        limit, n_tiles = graph.ceiling, gather(graph, rows, members)
        for b in graph.candidates[:count]:
            if graph.min_links[b] < limit:
                vector, link, tile = clusters.cache.held[b], 0.0, 0
                start = lists.firsts[b]
                if vector != NOBODY:
                    link = _link_by_vector(rows, lists, a, clusters.cache.links[vector])
                    start = clusters.cache.missing[vector]
                others = lists.listed[: _list_rows(lists, start)]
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
def _link_by_vector(rows: ClusterRows, lists: MemberLists, a: int, vector: Floats) -> float:
    """Return a cluster's linkage with the owner of a link vector."""
    link = 0.0
    for row in lists.listed[: _list_rows(lists, lists.firsts[a])]:
        link = add_row(rows, link, vector, row)
    return link


@inline
def _take_vector(cache: LinkCache, sizes: Floats, a: int, first_row: int) -> None:
    """Give cluster a an empty link vector: a free one, or else that of the smallest cluster."""
    vector, smallest = 0, np.inf
    for other in range(len(cache.owners)):
        size = 0.0 if cache.owners[other] == NOBODY else sizes[cache.owners[other]]
        if size < smallest:
            vector, smallest = other, size
    if cache.owners[vector] != NOBODY:
        cache.held[cache.owners[vector]] = NOBODY
    cache.owners[vector], cache.missing[vector], cache.held[a] = a, first_row, vector
    for row in range(cache.links.shape[1]):
        cache.links[vector, row] = 0.0


@inline
def _link_heads(rows: ClusterRows, heads: Array, vector: Floats, links: Floats) -> None:
    """Turn links to rows into linkages with their clusters."""
    for head in range(len(heads)):
        links[head] = 0.0
    for row in range(len(heads)):
        own = np.uint64(heads[row])
        links[own] = add_row(rows, links[own], vector, row)


def join_members(clusters: Members, queue: MergeQueue, a: int, b: int) -> None:
    """Join the rows, weights and link vectors of clusters a and b under head a."""
    rows, lists, cache = clusters.rows, clusters.lists, clusters.cache
    p, q = (1.0, 1.0) if rows.is_complete else shares(queue, clusters.centers.method, a, b)
    if clusters.bound.unit:
        _join_centers(clusters.centers, queue, a, b)
    for head, share in ((a, p), (b, q)):
        for row in lists.listed[: _list_rows(lists, lists.firsts[head])]:
            lists.heads[row] = a
            rows.weights[row] *= share
    cache.spent[a] += cache.spent[b]

    # In the union's list, the rows that its vector already covers come first.
    front, back, p, q = (a, b, p, q) if cache.held[a] != NOBODY else (b, a, q, p)
    vector, other = cache.held[front], cache.held[back]
    first, lacking = lists.firsts[front], lists.firsts[back]
    if other != NOBODY:
        cache.owners[other], lacking = NOBODY, cache.missing[other]
        for row in range(cache.links.shape[1]):
            x, y = cache.links[vector, row], cache.links[other, row]
            cache.links[vector, row] = maximum(x, y) if rows.is_complete else p * x + q * y
        row = lists.firsts[back]
        while lists.nexts[row] != lacking:
            row = lists.nexts[row]
        lists.nexts[row], first = first, lists.firsts[back]
    elif vector != NOBODY:
        for row in range(cache.links.shape[1]):
            cache.links[vector, row] *= p
    if vector != NOBODY:
        cache.owners[vector], cache.held[a] = a, vector
        cache.missing[vector] = lacking if cache.missing[vector] == NOBODY else cache.missing[vector]
    lists.nexts[lists.lasts[front]] = lacking
    lists.firsts[a], lists.lasts[a] = first, lists.lasts[front if lacking == NOBODY else back]


_join_centers = inline(join_centers)
