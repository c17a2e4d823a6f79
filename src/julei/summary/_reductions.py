"""Reduce the distances from a row to a cluster's rows to their sum, minimum or maximum.

The rows that are measured from are the *queries*, sixteen to a tile. A cluster's rows are read in order, so a result
doesn't depend on which queries share a tile, and a cluster of any size fills the lanes.
"""

import math
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty, round_up
from julei._backends.threads import split
from julei._compile.jit import inline, kernel
from julei._simd.memory import load_lanes, store
from julei._simd.packed import WIDTH, row_feature
from julei._simd.vector import Lanes, broadcast, maximum, minimum, select
from julei.distances.kernels._dispatch import corrected, reduced_distances, tile_distances
from julei.summary._clusters import SortedClusters
from julei.summary._runs import GroupedRows, inner_run, sum_run

SUM, MIN, MAX = range(3)
UFUNCS = (np.add, np.minimum, np.maximum)
NEUTRALS = (0.0, math.inf, 0.0)

_TABLE_CELLS = 2**20


@inline
def sum_distances(rows: GroupedRows, tile: Floats, cluster: int) -> Lanes:
    start, stop = rows.starts[cluster], rows.starts[cluster + 1]
    low, high = inner_run(rows.distance_kernel, rows, start, stop)
    sums = sum_run(rows.distance_kernel, rows, tile, 0, low, high, rows.squares[:0])
    for step in range(start, stop - (high - low)):
        row = step if step < low else step + high - low
        sums += tile_distances(rows.distance_kernel, tile, 0, rows.packed, row)
    return sums


@inline
def extreme(op: int, a: Lanes, b: Lanes) -> Lanes:
    return minimum(a, b) if op == MIN else maximum(a, b)


@inline
def gather_tile(packed: Floats, queries: Array, first: int, tile: Floats) -> None:
    """Fill one packed tile with the rows `queries[first:]`. Lanes past the last repeat it."""
    for lane in range(WIDTH):
        row = queries[first + lane if first + lane < len(queries) else len(queries) - 1]
        for feature in range(packed.shape[1]):
            tile[0, feature, lane] = row_feature(packed, row, feature)


def map_tiles(
    clusters: SortedClusters, n_queries: int, n_partners: float, task: Callable[[slice, Floats], None]
) -> None:
    """Call `task(part, tile)` on slices of the queries, with a scratch tile. A query costs `n_partners` pairs."""
    shape = (1, *clusters.packed.shape[1:])
    blocks = clusters.threads.blocks(n_queries, n_partners * (2 + clusters.data.pair_work), WIDTH)
    clusters.threads.map(lambda block: task(slice(*block), aligned_empty(shape, np.float64)), blocks)


def sums_to(clusters: SortedClusters, queries: Array, targets: Array) -> Floats:
    """Return the sum of the distances from each position of `queries` to the cluster beside it in `targets`."""
    order = np.argsort(targets.astype(np.uint16) if len(clusters) <= 2**16 else targets, kind="stable")
    queries, targets, rows = queries[order], targets[order], clusters.rows

    def fill(part: slice, tile: Floats) -> None:
        found = np.empty(part.stop - part.start)
        _fill_sums(rows, queries[part], targets[part], tile, found)
        sums[order[part]] = found

    sums = np.empty(len(order))
    map_tiles(clusters, len(order), clusters.sizes.max(), fill)
    return sums


def reduction_tables(
    clusters: SortedClusters, op: int, queries: Array, among: Literal["all", "own", "later"]
) -> Iterator[tuple[Array, Floats]]:
    """Yield fixed blocks of the queries, each with its results: a row per cluster and a column per query.

    The queries must ascend. `among` says which entries are defined: those of all clusters, of the query's own, or of
    the clusters after its own.
    """
    for block in split(len(queries), round_up(1 + _TABLE_CELLS // len(clusters), WIDTH)):
        yield (asked := queries[slice(*block)]), _reduction_table(clusters, op, asked, among)


def _reduction_table(clusters: SortedClusters, op: int, queries: Array, among: str) -> Floats:
    table = np.full((len(clusters), len(queries)), NEUTRALS[op])
    own, spans = clusters.labels[queries], np.empty((len(queries), 2), np.int64)
    spans[:, 0] = 0 if among == "all" else own + (among == "later")
    spans[:, 1] = own + 1 if among == "own" else len(clusters)
    rows = clusters.rows

    def fill(part: slice, tile: Floats) -> None:
        _fill_table(op, rows, queries[part], spans[part], tile, table, part.start)

    map_tiles(clusters, len(queries), clusters.n_rows, fill)
    return table


@inline
def _reduce_cluster(op: int, rows: GroupedRows, tile: Floats, cluster: int) -> Lanes:
    if op == SUM:
        return sum_distances(rows, tile, cluster)
    found = broadcast(NEUTRALS[op], WIDTH)
    for row in range(rows.starts[cluster], rows.starts[cluster + 1]):
        found = extreme(op, found, reduced_distances(rows.distance_kernel, tile, 0, rows.packed, row))
    return corrected(rows.distance_kernel, found)


@kernel
def _fill_sums(rows: GroupedRows, queries: Array, targets: Array, tile: Floats, out: Floats) -> None:
    """Equal targets must be next to each other."""
    for first in range(0, len(queries), WIDTH):
        gather_tile(rows.packed, queries, first, tile)
        sums = broadcast(0.0, WIDTH)
        for query in range(first, min(first + WIDTH, len(queries))):
            if query == first or targets[query] != targets[query - 1]:
                found = sum_distances(rows, tile, targets[query])
                sums = select(load_lanes(targets, first, WIDTH) == targets[query], found, sums)
        store(out, first, sums)


@kernel
def _fill_table(
    op: int, rows: GroupedRows, queries: Array, spans: Array, tile: Floats, out: Floats, column: int
) -> None:
    """A query's span is its first cluster and the one past its last. Neither decreases from query to query."""
    for first in range(0, len(queries), WIDTH):
        gather_tile(rows.packed, queries, first, tile)
        for cluster in range(spans[first, 0], spans[min(first + WIDTH, len(queries)) - 1, 1]):
            store(out, (cluster, column + first), _reduce_cluster(op, rows, tile, cluster))
