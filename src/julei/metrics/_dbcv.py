"""Density-based clustering validation (Moulavi, Jaskowiak, Campello, Zimek and Sander, 2014).

Most edges of a cluster weigh a core distance, so they tie, and the paper leaves open which spanning tree to take.
Here ties go to the denser rows, and among equally dense ones to the first in the order of their coordinates.
"""

import sys
from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.checks import check_count
from julei._backends.labels import Labels
from julei._backends.threads import Block, Threads
from julei._compile.jit import inline, kernel
from julei._simd.memory import store
from julei._simd.packed import WIDTH
from julei._simd.vector import Lanes, bits, broadcast, minimum, select
from julei.distances._data import MetricData
from julei.distances._numbered import FunctionData, MatrixData, SparseData
from julei.distances.kernels._dispatch import DistanceKernel, tile_distances
from julei.metrics._internal import scorable
from julei.neighbors._spanning import spanning_tree
from julei.summary._clusters import SortedClusters, open_clusters

_ROUNDING = 1 + 2.0**-40  # core distances this close are equal, so that the rounding of sums breaks no tie
_FARTHEST = sys.float_info.max


class _Interior(NamedTuple):
    """A cluster's rows that are not leaves of its tree, and the heaviest edge among them."""

    rows: Array
    cores: Floats
    sparseness: float


def dbcv_score(
    X: Any,
    labels: Labels,
    *,
    metric: Any = "euclidean",
    dimension: int | None = None,
    noise_label: Hashable = None,
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """Return the DBCV index: how much sparser the gaps between clusters are than their insides. Higher is better.

    The index suits clusters of any shape. A cluster scores (separation − sparseness) / the greater of the two, and
    weighs its share of all rows. Noise and clusters of one row score 0, so they draw the index towards 0.

    Parameters
    ----------
    X, labels, metric, noise_label, n_jobs, **kwds
        As for `silhouette_score`. The authors' own program uses `metric="sqeuclidean"`.
    dimension : int, optional
        The power in the all-points core distance. It defaults to the number of columns, and a precomputed matrix
        needs it.

    Returns
    -------
    float
        From -1 to 1.

    See Also
    --------
    silhouette_score : An index for round clusters.
    julei.HDBSCAN : Finds the kind of clusters that this index rewards.

    References
    ----------
    Moulavi, D., Jaskowiak, P. A., Campello, R. J. G. B., Zimek, A. and Sander, J. (2014). Density-based clustering
    validation. Proceedings of the SIAM International Conference on Data Mining, 839–847.

    Examples
    --------
    >>> from julei import metrics
    >>> metrics.dbcv_score([[0], [1], [5], [6], [90]], [0, 0, 1, 1, -1], noise_label=-1)
    0.6
    """
    clusters = scorable(open_clusters(X, labels, metric, kwds, noise_label, n_jobs)).clusters
    power = _n_columns(clusters.data) if dimension is None else check_count("dimension", dimension)
    if np.count_nonzero(clusters.sizes > 1) < 2:
        raise ValueError("Only one cluster has more than one row; this index needs at least 2 such clusters.")
    return _dbcv(clusters.only(np.flatnonzero(clusters.sizes[clusters.labels] > 1)), min(power, 2**62))


def _dbcv(clusters: SortedClusters, power: int) -> float:
    """Return the index, for at least two clusters of at least two rows each."""
    data, threads = clusters.data, clusters.threads
    members = np.split(clusters.order, clusters.starts[1:-1])
    interiors = [_interior(data, rows, power, threads) for rows in members]
    sparseness = np.array([interior.sparseness for interior in interiors])
    separation = _separations(data, interiors, threads)
    greater = np.maximum(separation, sparseness)
    validity = (separation - sparseness) / np.where(greater > 0, greater, 1)
    return float((validity * clusters.sizes).sum() / len(data))


def _n_columns(data: MetricData) -> int:
    if isinstance(data, MatrixData):
        raise ValueError("With metric='precomputed', pass dimension=, the number of columns of the data.")
    return int((data.source if isinstance(data, FunctionData | SparseData) else data.rows).shape[1])


def _interior(data: MetricData, rows: Array, power: int, threads: Threads) -> _Interior:
    """Return a cluster's inner rows and its sparseness.

    As in the authors' program, a tree without an inner edge counts all its edges, and both rows of a pair are inner.
    """
    rows = rows[np.lexsort(data.rows[rows].T[::-1])]
    cores = _without_rounding(_core_distances(data.part(rows), power, threads))
    densest_first = np.argsort(cores, kind="stable")
    rows, cores = rows[densest_first], cores[densest_first]
    tree = spanning_tree(data.part(rows), threads, core_distances=cores)
    is_inner = (np.bincount(np.concatenate([tree.i, tree.j])) > 1) | (len(rows) == 2)
    inner_weights = tree.weights[is_inner[tree.i] & is_inner[tree.j]]
    sparseness = (inner_weights if len(inner_weights) else tree.weights)[-1]
    return _Interior(rows[is_inner], cores[is_inner], sparseness)


def _separations(data: MetricData, interiors: list[_Interior], threads: Threads) -> Floats:
    """Return the lightest edge from each interior to another. A spanning tree of them all has one of that weight."""
    rows, cores, _ = zip(*interiors, strict=True)
    tree = spanning_tree(data.part(np.concatenate(rows)), threads, core_distances=np.concatenate(cores))
    ends = np.repeat(np.arange(len(rows)), list(map(len, rows)))[np.stack([tree.i, tree.j])]
    crosses, separations = ends[0] != ends[1], np.full(len(rows), np.inf)
    for end in ends:
        np.minimum.at(separations, end[crosses], tree.weights[crosses])
    return separations


def _without_rounding(cores: Floats) -> Floats:
    ordered = np.sort(cores)
    distinct = ordered[np.append(True, ordered[1:] > ordered[:-1] * _ROUNDING)]
    return np.asarray(distinct[np.searchsorted(distinct, cores, side="right") - 1])


def _core_distances(cluster: MetricData, power: int, threads: Threads) -> Floats:
    """Return (the mean over the other rows of distance^-power)^(-1 / power), to which equal rows add nothing."""
    n_rows, distance_kernel, packed = len(cluster), cluster.distance_kernel, cluster.packed(threads)
    nearest, sums = np.empty((2, n_rows))
    add = partial(_add_powers, distance_kernel, packed, power, nearest, sums)
    threads.map(add, threads.blocks(len(packed), WIDTH * n_rows * (3 + cluster.pair_work)))
    return np.where(sums > 0, nearest, 0) * ((n_rows - 1) / np.maximum(sums, 1)) ** (1 / power)


@kernel
def _add_powers(
    distance_kernel: DistanceKernel, packed: Floats, power: int, nearest: Floats, sums: Floats, tiles: Block
) -> None:
    """Add up (smallest positive distance / distance)^power: at least 1 and at most n, whatever the power."""
    for tile in range(tiles.start, tiles.stop):
        closest, total = broadcast(_FARTHEST, WIDTH), broadcast(0.0, WIDTH)
        for row in range(len(sums)):
            distances = tile_distances(distance_kernel, packed, tile, packed, row)
            distances = select(distances > 0.0, distances, np.inf)
            if bits(distances < closest):
                lower = minimum(distances, closest)
                closest, total = lower, total * _raised(lower / closest, power)
            total += _raised(closest / distances, power)
        store(nearest, tile * WIDTH, closest)
        store(sums, tile * WIDTH, total)


@inline
def _raised(base: Lanes, power: int) -> Lanes:
    result = base if power & 1 else broadcast(1.0, WIDTH)
    while power > 1:
        base, power = base * base, power // 2
        if power & 1:
            result *= base
    return result
