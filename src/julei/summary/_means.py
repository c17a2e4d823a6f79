"""Cluster means and the distances to them. Means have twice float64's precision, so a large offset loses none."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty
from julei._backends.threads import Block, Threads, split
from julei._compile.jit import kernel
from julei._simd.host import SUM_LANES
from julei._simd.memory import load_lanes, store
from julei._simd.packed import WIDTH, pack_rows, tile_feature
from julei._simd.vector import broadcast, cancelling_fma, fma
from julei.distances._embeddings import OnSphere
from julei.distances._metric import Metric
from julei.distances.kernels._dispatch import DistanceKernel, fill_distances, tile_distances
from julei.distances.kernels._euclidean import Euclidean
from julei.summary._clusters import SortedClusters

_EPSILON = np.finfo(float).eps
_TABLE_CELLS = 2**15
_SCATTER_ROWS = 64  # added to a matrix in one pass over it


class NoMeanError(ValueError):
    """The metric has no mean, or these rows have none under it."""


class ExactPoints(NamedTuple):
    """Each point is `rounded + remainders`, where the remainder is below the last digit of `rounded`."""

    rounded: Floats
    remainders: Floats

    @classmethod
    def exactly(cls, rows: Floats) -> "ExactPoints":
        return cls(rows, np.zeros_like(rows))

    def part(self, which: Array | slice) -> "ExactPoints":
        return ExactPoints(self.rounded[which], self.remainders[which])


def centroids_of(clusters: SortedClusters) -> ExactPoints:
    """Return the plain mean of each cluster's coordinates."""
    sums = sums_of(clusters)
    divide(sums, clusters.sizes)
    return sums


def sums_of(clusters: SortedClusters) -> ExactPoints:
    sums = ExactPoints(*np.zeros((2, len(clusters), clusters.data.n_coordinates)))
    for block in clusters.blocks:
        _add_rows(clusters.coordinates(slice(*block)), clusters.labels[slice(*block)], sums)
    return sums


def add_sums(parts: ExactPoints, labels: Array, sums: ExactPoints) -> None:
    """Add each partial sum to the sum of its cluster. The labels are distinct."""
    _add_rows(parts.rounded, labels, sums)
    sums.remainders[labels] += parts.remainders


def pooled(centroids: ExactPoints, sizes: Array) -> ExactPoints:
    """Return the centroid of all rows."""
    shifts = (centroids.rounded - centroids.rounded[0]) + (centroids.remainders - centroids.remainders[0])
    shift = np.einsum("i,ij->j", sizes / sizes.sum(), shifts)
    sums = ExactPoints(centroids.rounded[:1].copy(), centroids.remainders[:1].copy())
    _add_rows(shift[None], np.zeros(1, np.int64), sums)
    divide(sums, np.ones(1, np.int64))
    return sums


def as_means(metric: Metric, centroids: ExactPoints, name: Callable[[int], str]) -> ExactPoints:
    """Return the metric's means: on a sphere, the centroids' directions. `name(i)` names the i-th in an error."""
    if not isinstance(metric.embedding, OnSphere):
        return centroids
    norms = np.linalg.norm(centroids.rounded, axis=1, keepdims=True)
    if norms.min() <= 4 * _EPSILON:
        raise NoMeanError(
            f"The directions of {name(int(norms.argmin()))} cancel out, so they have no mean under "
            f"metric={metric.name!r}. Use what needs no mean, such as the silhouette."
        )
    norms[np.abs(norms - 1) <= 4 * _EPSILON] = 1  # so that equal rows are their own mean
    return ExactPoints.exactly(centroids.rounded / norms)


def uncorrected(distance_kernel: DistanceKernel) -> DistanceKernel:
    """Return the distance kernel without its correction. On a sphere, that measures chords."""
    return Euclidean() if isinstance(distance_kernel, Euclidean) else distance_kernel


def lengths(distance_kernel: DistanceKernel, vectors: Floats) -> Floats:
    out, origin = np.empty((1, len(vectors))), np.zeros((1, vectors.shape[1], WIDTH))
    fill_distances(distance_kernel, pack_rows(vectors, Threads(1)), origin, 0, 1, out)
    return np.asarray(out[0])


def _deviations(clusters: SortedClusters, centers: ExactPoints, block: Block) -> Floats:
    rows, labels = clusters.coordinates(slice(*block)), clusters.labels[slice(*block)]
    rows -= centers.rounded.take(labels, axis=0)
    rows -= centers.remainders.take(labels, axis=0)
    return rows


def radii_about(clusters: SortedClusters, centers: ExactPoints, distance_kernel: DistanceKernel) -> Floats:
    """Return each position's distance to its cluster's centre."""

    def measure(block: Block) -> Floats:
        return lengths(distance_kernel, _deviations(clusters, centers, block))

    return np.concatenate(clusters.threads.map(measure, clusters.blocks))


def scatter_about(clusters: SortedClusters, centers: ExactPoints) -> Floats:
    """Return the lower triangle of each cluster's scatter matrix. The upper triangle is undefined."""
    n_features = centers.rounded.shape[1]
    matrices = np.zeros((len(clusters), n_features, n_features))
    for block in clusters.blocks:
        _add_products(_deviations(clusters, centers, block), clusters.labels[slice(*block)], matrices)
    return matrices


def map_tables(
    clusters: SortedClusters,
    centers: ExactPoints,
    n_points: int,
    fetch: Callable[[slice], ExactPoints],
    use: Callable[[slice, Floats], None],
) -> None:
    """Call `use(part, distances)` on slices of the points, with a row per point and a column per centre."""
    distance_kernel, threads = clusters.data.distance_kernel, clusters.threads
    n_centers, n_features = centers.rounded.shape
    packed = ExactPoints(*(pack_rows(part, threads) for part in centers))
    origin = np.zeros((1, n_features))

    def run(block: Block) -> None:
        table = np.empty((block.stop - block.start, n_centers))
        tile = aligned_empty((1, n_features, WIDTH), float)
        _fill_table(distance_kernel, fetch(slice(*block)), packed, tile, origin, table)
        use(slice(*block), table)

    threads.map(run, split(n_points, 1 + _TABLE_CELLS // max(n_centers, n_features)))


@kernel
def _add_rows(rows: Floats, labels: Array, sums: ExactPoints) -> None:
    """Knuth's two-sum gives each addition's rounding error exactly."""
    for row in range(len(rows)):
        for feature in range(0, rows.shape[1], SUM_LANES):
            cell = (labels[row], feature)
            x, old = load_lanes(rows, (row, feature), SUM_LANES), load_lanes(sums.rounded, cell, SUM_LANES)
            new = old + x
            added = new - old
            error = (old - (new - added)) + (x - added)
            store(sums.rounded, cell, new)
            store(sums.remainders, cell, load_lanes(sums.remainders, cell, SUM_LANES) + error)


@kernel
def divide(sums: ExactPoints, sizes: Array) -> None:
    for i in range(len(sizes)):
        size = float(sizes[i])
        for feature in range(sums.rounded.shape[1]):
            high, low = sums.rounded[i, feature], sums.remainders[i, feature]
            rough = (high + low) / size
            remainder = (cancelling_fma(-rough, size, high) + low) / size
            sums.rounded[i, feature] = rough + remainder
            sums.remainders[i, feature] = remainder - (sums.rounded[i, feature] - rough)


@kernel
def _add_products(rows: Floats, labels: Array, matrices: Floats) -> None:
    start = 0
    while start < len(rows):
        stop = start + 1
        while stop < len(rows) and stop < start + _SCATTER_ROWS and labels[stop] == labels[start]:
            stop += 1
        for j in range(0, rows.shape[1], WIDTH):
            for i in range(j, rows.shape[1]):
                sums = broadcast(0.0, WIDTH)
                for row in range(np.uint64(start), np.uint64(stop)):
                    sums = fma(load_lanes(rows, (row, j), WIDTH), rows[row, i], sums)
                cell = (labels[start], i, j)
                store(matrices, cell, load_lanes(matrices, cell, WIDTH) + sums)
        start = stop


@kernel
def _fill_table(
    distance_kernel: DistanceKernel,
    points: ExactPoints,
    packed: ExactPoints,
    tile: Floats,
    origin: Floats,
    out: Floats,
) -> None:
    for first in range(len(packed.rounded)):
        for point in range(len(out)):
            for feature in range(origin.shape[1]):
                gaps = tile_feature(packed.rounded, first, feature) - points.rounded[point, feature]
                gaps += tile_feature(packed.remainders, first, feature) - points.remainders[point, feature]
                store(tile, (0, feature, 0), gaps)
            store(out, (point, first * WIDTH), tile_distances(distance_kernel, tile, 0, origin, 0))
