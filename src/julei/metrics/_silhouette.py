"""Silhouettes (Rousseeuw 1987). Only the clusters whose lower bound beats the best so far are summed."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._compile.jit import kernel
from julei._simd.memory import load_lanes, store
from julei._simd.packed import WIDTH
from julei._simd.vector import bits, broadcast, minimum, select
from julei.distances._numbered import MatrixData, SparseData
from julei.distances.kernels._euclidean import Euclidean
from julei.metrics._bounds import ClusterMoments, lower_bounds, moments_of
from julei.metrics._matrix_rows import mean_distances_by_rows
from julei.metrics._sparse_rows import mean_distances_by_products
from julei.summary._clusters import SortedClusters
from julei.summary._means import ExactPoints, map_tables
from julei.summary._reductions import gather_tile, map_tiles, sum_distances, sums_to
from julei.summary._runs import GroupedRows
from julei.summary._statistics import ClusterStatistics

_RANKS = 3  # candidate clusters listed for each query


class _Ranking(NamedTuple):
    """The other clusters with the smallest lower bounds: a row for each rank, a column for each query."""

    candidates: Array
    bounds: Floats  # infinite where there are too few clusters


def sample_positions(clusters: SortedClusters, size: int | None, random: np.random.RandomState) -> Array:
    """Draw `size` positions, or take all, in ascending order. The draw doesn't depend on the labels' names."""
    if size is None or size >= clusters.n_rows:
        return np.arange(clusters.n_rows)
    is_drawn = np.zeros(len(clusters.data), bool)
    is_drawn[random.choice(np.sort(clusters.order), size, replace=False)] = True
    return np.flatnonzero(is_drawn[clusters.order])


def silhouettes(statistics: ClusterStatistics, queries: Array, own: Floats | None = None) -> Floats:
    """Return the silhouettes of some positions. `own` is their mean distances to their own clusters, if known."""
    clusters, data = statistics.clusters, statistics.clusters.data
    if isinstance(data, MatrixData):
        assert data.source is not None
        own, nearest = mean_distances_by_rows(clusters, data.source, queries)
    elif isinstance(data, SparseData) and isinstance(dense := data.dense_metric.distance_kernel, Euclidean):
        own, nearest = mean_distances_by_products(clusters, data, dense, queries)
    else:
        own = statistics.own_distances_of(queries) if own is None else own
        nearest = (_nearest_by_variances if statistics.is_squared else _nearest_by_sums)(statistics, queries)
    larger = np.maximum(own, nearest)
    is_defined = (larger > 0) & (clusters.sizes[clusters.labels[queries]] > 1)
    return np.asarray(np.divide(nearest - own, larger, out=np.zeros(len(queries)), where=is_defined))


def _nearest_by_variances(statistics: ClusterStatistics, queries: Array) -> Floats:
    clusters, variances, nearest = statistics.clusters, statistics.variances, np.empty(len(queries))
    own = clusters.labels[queries]

    def fetch(part: slice) -> ExactPoints:
        return ExactPoints.exactly(clusters.coordinates(queries[part]))

    def take_min(part: slice, table: Floats) -> None:
        table += variances
        table[np.arange(len(table)), own[part]] = np.inf
        nearest[part] = table.min(axis=1)

    map_tables(clusters, statistics.centroids, len(queries), fetch, take_min)
    return nearest


def _nearest_by_sums(statistics: ClusterStatistics, queries: Array) -> Floats:
    """Return each query's smallest mean distance to another cluster."""
    clusters, moments = statistics.clusters, moments_of(statistics, len(queries))
    nearest, settled = np.full(len(queries), np.inf), clusters.labels[queries][None]
    if len(moments.centroid_errors) == 0:
        return _scan(clusters, moments, queries, settled, nearest)

    # Most queries are done after one or two candidates, which are summed in full tiles. The rest scan all clusters.
    candidates, bounds = _rank(clusters, moments, queries)
    for rank in range(_RANKS - 1):
        undecided = np.flatnonzero(bounds[rank] * moments.scale < nearest)
        targets = candidates[rank, undecided]
        means = sums_to(clusters, queries[undecided], targets) / clusters.sizes[targets]
        nearest[undecided] = np.minimum(nearest[undecided], means)
    undecided = np.flatnonzero(bounds[-1] * moments.scale < nearest)
    # In this order, a tile's queries want the same clusters.
    undecided = undecided[np.lexsort(candidates[:, undecided])]
    settled = np.concatenate([settled[:, undecided], candidates[:-1, undecided]])
    if len(undecided):
        nearest[undecided] = _scan(clusters, moments, queries[undecided], settled, nearest[undecided])
    return nearest


def _rank(clusters: SortedClusters, moments: ClusterMoments, queries: Array) -> _Ranking:
    ranking = _Ranking(np.zeros((_RANKS, len(queries)), np.int64), np.full((_RANKS, len(queries)), np.inf))
    rows, own = clusters.rows, clusters.labels[queries]

    def fill(part: slice, tile: Floats) -> None:
        _fill_ranking(rows, moments, queries[part], own[part], tile, ranking, part.start)

    map_tiles(clusters, len(queries), len(clusters), fill)
    return ranking


def _scan(
    clusters: SortedClusters, moments: ClusterMoments, queries: Array, settled: Array, nearest: Floats
) -> Floats:
    """Lower `nearest` by every cluster but those in the query's column of `settled`."""
    rows = clusters.rows

    def lower(part: slice, tile: Floats) -> None:
        _lower_nearest(rows, moments, queries[part], settled[:, part].copy(), tile, nearest[part])

    map_tiles(clusters, len(queries), clusters.n_rows, lower)
    return nearest


@kernel
def _fill_ranking(
    rows: GroupedRows,
    moments: ClusterMoments,
    queries: Array,
    own: Array,
    tile: Floats,
    out: _Ranking,
    at: int,
) -> None:
    """Rank the clusters for some queries, and write the result to `out` from the column `at` on."""
    k = len(moments.centroids)
    for first in range(0, len(queries), WIDTH):
        gather_tile(rows.packed, queries, first, tile)
        limits = load_lanes(out.bounds, (_RANKS - 1, at + first), WIDTH)
        for step in range(k):
            # Nearby clusters often have nearby labels, so starting at the query's own keeps the limits low.
            cluster = own[first] + step - (k if own[first] + step >= k else 0)
            bounds = lower_bounds(rows.distance_kernel, moments, tile, cluster, limits)
            if bits(bounds < limits) == 0:
                continue
            bounds = select(load_lanes(own, first, WIDTH) == cluster, np.inf, bounds)
            candidates = broadcast(cluster, WIDTH)
            for rank in range(_RANKS):  # an insertion sort in each lane
                cell = (rank, at + first)
                held, held_by = load_lanes(out.bounds, cell, WIDTH), load_lanes(out.candidates, cell, WIDTH)
                is_less = bounds < held
                limits = select(is_less, bounds, held)
                store(out.bounds, cell, limits)
                store(out.candidates, cell, select(is_less, candidates, held_by))
                bounds, candidates = select(is_less, held, bounds), select(is_less, held_by, candidates)


@kernel
def _lower_nearest(
    rows: GroupedRows, moments: ClusterMoments, queries: Array, settled: Array, tile: Floats, out: Floats
) -> None:
    for first in range(0, len(queries), WIDTH):
        gather_tile(rows.packed, queries, first, tile)
        nearest = load_lanes(out, first, WIDTH)  # 0 past the last query, so those lanes want nothing
        limits = nearest / moments.scale
        for cluster in range(len(rows.starts) - 1):
            is_wanted = lower_bounds(rows.distance_kernel, moments, tile, cluster, limits) < limits
            if bits(is_wanted) == 0:
                continue
            for rank in range(len(settled)):
                is_wanted = is_wanted & (load_lanes(settled, (rank, first), WIDTH) != cluster)
            if bits(is_wanted):
                means = sum_distances(rows, tile, cluster) / (rows.starts[cluster + 1] - rows.starts[cluster])
                nearest = select(is_wanted, minimum(means, nearest), nearest)
                limits = nearest / moments.scale
        store(out, first, nearest)
