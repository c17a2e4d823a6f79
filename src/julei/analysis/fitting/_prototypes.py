"""Summarise any clustering by prototypes that are each the mean of several rows, and label rows by the nearest."""

from dataclasses import dataclass

import numpy as np

from julei._backends.arrays import Array, Floats
from julei.analysis.fitting._points import TablePoints
from julei.analysis.fitting._projection import Projection

MIN_ROWS = 3  # of a prototype, so that none gives a single row away

_MARGIN = 1.5  # the ratio of a row's distances from another cluster and from its own
_MAX_MOVED = 0.005  # of the rows
_BLOCK_VALUES = 2**23  # that are projected at a time


@dataclass(frozen=True, eq=False)
class NearestPrototype:
    """A row's cluster is that of its nearest prototype. Saved models hold these fields for good.

    With a projection, the prototypes are in its coordinates, and the distance is Euclidean. Without one they are
    encoded rows, under the table's metric.
    """

    centers: Floats
    clusters: Array
    projection: Projection | None = None

    @property
    def n_clusters_(self) -> int:
        return int(self.clusters.max()) + 1

    def label(self, points: TablePoints) -> Array:
        """Return the clusters of one encoded row or more."""
        step, nearest = 1 + _BLOCK_VALUES // points.matrix.shape[1], []
        for start in range(0, len(points.matrix), step):
            X, measure = _measured(points, slice(start, start + step), self.projection)
            nearest.append(_nearest(self.centers, X, measure))
        return self.clusters.take(np.concatenate(nearest))


def summarize_clusters(
    points: TablePoints, labels: Array, projection: Projection | None, *, are_separate: bool
) -> NearestPrototype:
    """Return prototypes that give the points their labels, as far as means of `MIN_ROWS` rows can.

    Each cluster begins as one cell. A cell is halved while one of its rows is nearer to another cluster, or while it
    is that other one for some row. So the prototypes gather at the borders. Separate clusters must win by a margin,
    so that rows beyond the points stay in theirs. Where clusters touch, a few rows may change sides.
    """
    X, measure = _measured(points, slice(None), projection)
    cells = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    while True:
        cells.sort(key=len, reverse=True)  # so the majority decides among equal rows
        centers = np.array([X[cell].mean(axis=0, dtype=np.float64) for cell in cells])
        if projection is None:
            _correct_means(centers, points, cells)
        clusters = labels[[cell[0] for cell in cells]]
        own, other, rivals = _sides(centers, clusters, X, labels, measure)
        is_wrong = (_MARGIN if are_separate else 1) * own >= other
        if is_wrong.mean() <= (0 if are_separate else _MAX_MOVED):
            return NearestPrototype(centers, clusters, projection)
        is_rival = np.bincount(rivals[is_wrong], minlength=len(cells)) > 0
        parts = [
            _halve(X, cell) if is_rival[index] or is_wrong[cell].any() else [cell]
            for index, cell in enumerate(cells)
        ]
        if sum(map(len, parts)) == len(cells):
            return NearestPrototype(centers, clusters, projection)
        cells = [cell for each in parts for cell in each]


def _measured(points: TablePoints, rows: slice, projection: Projection | None) -> tuple[Array, object]:
    """Return some rows in the prototypes' coordinates, and the metric there."""
    X = points.matrix[rows]
    return (X, points.measure) if projection is None else (projection.apply(X), "euclidean")


def _sides(
    centers: Floats, clusters: Array, X: Array, labels: Array, measure: object
) -> tuple[Floats, Floats, Array]:
    """Return each row's distance from its own cluster's prototypes and from the others', and the nearest other."""
    from julei._backends.threads import Threads, split
    from julei.distances._open import open_data
    from julei.distances._pairwise import distance_matrix

    threads, found = Threads(None), []
    data = open_data(centers, measure, None, threads)
    for start, stop in split(len(X), 1 + _BLOCK_VALUES // 8 // len(centers)):
        distances = distance_matrix(data.meet(X[start:stop], threads, None), data, threads)
        is_own = labels[start:stop, None] == clusters
        own = distances.min(axis=1, where=is_own, initial=np.inf)
        distances[is_own] = np.inf
        found.append((own, distances.min(axis=1), distances.argmin(axis=1)))
    own, other, rivals = map(np.concatenate, zip(*found, strict=True))
    return own, other, rivals


def _nearest(centers: Floats, X: Array, measure: object) -> Array:
    from julei._backends.threads import Threads
    from julei.distances._open import open_data
    from julei.neighbors._closest import closest_rows
    from julei.neighbors._index import build_index

    threads = Threads(None)
    data = open_data(centers, measure, None, threads)
    return closest_rows(build_index(data, threads), data.meet(X, threads, None), threads)[1]


def _halve(X: Array, cell: Array) -> list[Array]:
    """Cut a cell across the line between two of its far rows, at its mean or as near to that as the sizes allow."""
    if len(cell) < 2 * MIN_ROWS:
        return [cell]
    rows = np.nan_to_num(np.subtract(X[cell], X[cell[0]], dtype=np.float64))
    if not rows.any():
        return [cell]
    rows /= np.abs(rows).max()
    rows -= rows.mean(axis=0)
    positions = rows @ rows[np.square(rows).sum(axis=1).argmax()]
    for _ in range(3):  # which turn the line toward the principal axis
        positions = rows @ (positions @ rows)
    count = np.clip(np.count_nonzero(positions < 0), MIN_ROWS, len(cell) - MIN_ROWS)
    return np.split(cell[np.argsort(positions, kind="stable")], [count])


def _correct_means(centers: Floats, points: TablePoints, cells: list[Array]) -> None:
    """Replace the means that a metric can't use. Under Gower a mean leaves the missing cells out."""
    kinds = [encoder.kind for encoder in points.encoding.encoders for _ in encoder.suffixes]
    for column, kind in enumerate(kinds):
        values = points.matrix[:, column]
        if kind == "longitude":
            centers[:, column] = [np.angle(np.exp(1j * values[cell]).sum()) for cell in cells]
        elif kind in ("code", "presence") or points.spec.counts_mismatches:
            centers[:, column] = [_commonest(values[cell]) for cell in cells]
        elif points.spec.skips_missing:
            known = (values[cell][~np.isnan(values[cell])] for cell in cells)
            centers[:, column] = [each.mean() if len(each) else np.nanmean(values) for each in known]


def _commonest(values: Array) -> float:
    levels, counts = np.unique(values, return_counts=True)
    return float(levels[np.where(np.isnan(levels), 0, counts).argmax()])
