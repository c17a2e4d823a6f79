"""Lower bounds on the linkages of clusters, from a graph of the lowest links between chunks of them.

In many columns, centroids bound a linkage poorly, and a search by them meets nearly every row. So the clusters
are cut into *chunks* of a few rows, and a graph lists each pair of chunks whose link may be below a *ceiling*.
The graph stays valid through merges, since a linkage is the maximum or a mean of the links between chunks, and it
serves until the merges' heights rise to the ceiling.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty
from julei._compile.jit import inline
from julei._simd.packed import WIDTH, row_feature
from julei._simd.padded import get_lanes, item, set_lanes
from julei._simd.vector import broadcast, max_lane, maximum, total
from julei.hierarchy.linkages._centroid_index import SLACK, TINY
from julei.hierarchy.linkages._queue import MergeQueue
from julei.hierarchy.linkages._sweep import ClusterRows, sweep_tile


class LinkGraph(NamedTuple):
    """The graph in compressed sparse row form.

    One row represents each chunk and has its links. That row's weight times its mass is the chunk's weight.
    """

    ceiling: float  # negative where there is no graph
    starts: Array  # of each row's links
    others: Array  # by link, as is the next
    bounds: Floats
    masses: Floats  # by row

    # Scratch for one search.
    candidates: Array
    min_links: Floats  # by head, as is the next
    covered: Floats  # the weight of the pairs of chunks that have a link; 0 between searches
    packed: Floats  # the cluster's own rows
    weights: Floats

    @classmethod
    def of(
        cls, ceiling: float, ends: Array, bounds: Floats, masses: Floats, n_features: int, max_size: int
    ) -> "LinkGraph":
        """Take each link once, with its two rows in a column of `ends`. A cluster above `max_size` can't search."""
        n, order = len(masses), ends.reshape(-1).astype(np.int64)
        starts = np.append(0, np.bincount(order, minlength=n).cumsum())
        order <<= 32  # to sort each end with its index, which is many times as fast as a stable argsort
        order |= np.arange(ends.size, dtype=np.uint32)
        order.sort()
        order &= 2**32 - 1
        others, both = ends[::-1].reshape(-1)[order], bounds.take(order, mode="wrap")
        n_tiles = 1 + max_size // WIDTH
        packed = aligned_empty((n_tiles, n_features, WIDTH), np.float64)
        scratch = np.empty(n, np.int32), np.empty(n), np.zeros(n), packed, np.empty(n_tiles * WIDTH)
        return cls(ceiling, starts, others, both, masses, *scratch)

    @classmethod
    def none(cls) -> "LinkGraph":
        return cls.of(-1.0, np.empty((2, 0), np.int32), np.empty(0), np.empty(0), 1, 0)


@inline
def find_candidates(
    graph: LinkGraph, rows: ClusterRows, heads: Array, queue: MergeQueue, a: int, members: Array
) -> tuple[int, int]:
    """List the lower nodes that may be below the ceiling, the best first. Return their count and the links read."""
    count = n_met = 0
    for row in members:
        own, start, stop = graph.masses[row] * rows.weights[row], graph.starts[row], graph.starts[row + 1]
        n_met += stop - start
        for link in range(np.uint64(start), np.uint64(stop)):
            other = np.uint64(graph.others[link])
            b = np.uint64(heads[other])
            if queue.nodes[b] < queue.nodes[a]:
                if graph.covered[b] == 0:
                    graph.candidates[np.uint64(count)], graph.min_links[b], count = b, 0.0, count + 1
                share, bound = own * graph.masses[other] * rows.weights[other] + TINY, graph.bounds[link]
                so_far = graph.min_links[b]
                graph.min_links[b] = maximum(so_far, bound) if rows.is_complete else so_far + share * bound
                graph.covered[b] += share

    # A pair of chunks without a link is at the ceiling or above.
    n_left = 0
    for at in range(count):
        b = np.uint64(graph.candidates[at])
        if not rows.is_complete:
            graph.min_links[b] += (1 - SLACK - graph.covered[b]) * graph.ceiling
        elif graph.covered[b] < queue.sizes[a] * queue.sizes[b] * (1 - SLACK):
            graph.min_links[b] = graph.ceiling
        graph.covered[b] = 0
        if graph.min_links[b] < graph.ceiling:
            graph.candidates[n_left], n_left = b, n_left + 1
            if graph.min_links[b] < graph.min_links[graph.candidates[0]]:
                graph.candidates[n_left - 1], graph.candidates[0] = graph.candidates[0], b
    return n_left, n_met


@inline
def gather(graph: LinkGraph, rows: ClusterRows, members: Array) -> int:
    """Copy a cluster's rows into tiles, and return how many. Spare lanes repeat the first row, with weight 0."""
    n_tiles = -(-len(members) // WIDTH)
    set_lanes(graph.weights, (n_tiles - 1) * WIDTH, 0.0)
    for feature in range(rows.packed.shape[1]):
        set_lanes(graph.packed, (n_tiles - 1, feature, 0), row_feature(rows.packed, members[0], feature))
    for at in range(len(members)):
        row, tile, lane = members[at], np.uint64(at // WIDTH), np.uint64(at % WIDTH)
        graph.weights[at] = item(rows.weights, row)
        for feature in range(rows.packed.shape[1]):
            graph.packed[tile, feature, lane] = row_feature(rows.packed, row, feature)
    return n_tiles


@inline
def link_gathered(
    graph: LinkGraph, rows: ClusterRows, members: Array, tile: int, link: float, enough: float
) -> float:
    """Add one tile of the gathered cluster to the linkage with another's members."""
    links = sweep_tile(rows, members, graph.packed, tile, broadcast(0.0, WIDTH), enough)[0]
    if rows.is_complete:
        return maximum(link, max_lane(links))  # type: ignore[no-any-return]
    return link + total(links * get_lanes(graph.weights, tile * WIDTH))  # type: ignore[no-any-return]
