"""The rows on which clusterings are tried and judged."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei.analysis.fitting._points import TablePoints
from julei.analysis.selection._density import typical_step
from julei.distances._open import open_data
from julei.tables import Encoding
from julei.tables.encode._column_encoder import ColumnEncoder

_VALUES, _MIN_ROWS, _MAX_ROWS = 150_000, 5_000, 10_000
_MAX_WIDTH = 2  # in standard deviations: the step between two common values. A rare value stays apart.
_MAX_LEVELS = 50  # of a column that are told apart under hamming


def sample_rows(points: TablePoints, seed: int, min_rows: int = 0) -> Array:
    """Return the rising positions of all points, or of a sample, which is smaller where rows are wide."""
    n_rows, width = points.matrix.shape
    size = min(max(min(max(_VALUES // width, _MIN_ROWS), _MAX_ROWS), min_rows), n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, size, replace=False))


def take(points: TablePoints, positions: Array) -> TablePoints:
    """Return some of the points, to fit. As new rows do, they have no plans."""
    if len(positions) == len(points.matrix):
        return points
    if points.spec.whitens:  # which all rows define; these alone may have a constant column
        embedded = _embed(points, positions)
        return replace(points.take(positions), matrix=embedded, metric="euclidean", is_estimated=None)
    return points.take(positions)


def count_distinct(points: TablePoints) -> int:
    return len({row.tobytes() for row in points.matrix})


def as_points(coordinates: Floats) -> TablePoints:
    """Return Euclidean coordinates in the form that methods are fitted to."""
    n_rows, width = coordinates.shape
    encoders = [ColumnEncoder(f"axis {axis + 1}", axis, "number") for axis in range(width)]
    encoding = Encoding(encoders, "none", width, has_names=False)
    return TablePoints([], np.arange(n_rows), np.ascontiguousarray(coordinates), "euclidean", [], encoding)


def coordinates_of(points: TablePoints, seed: int) -> Array:
    """Return Euclidean coordinates whose distances are roughly those of the points' metric."""
    if points.spec.skips_missing or points.spec.counts_mismatches:
        return np.hstack([block for _, block in blocks(points)])
    return _embed(replace(points, matrix=dithered(points, seed)))


def dithered(points: TablePoints, seed: int) -> Floats:
    """Return the matrix with each number moved at random within the step between its column's values.

    Counts, ratings and rounded numbers lie on a lattice, and its holes would pass for gaps between clusters.
    """
    X, random = points.matrix.astype(np.float64), np.random.default_rng(seed)
    column, is_estimated = 0, points.is_estimated
    for encoder, block in points.encoding.blocks(X):
        if encoder.kind in ("number", "rank") and (scaling := encoder.scaling) is not None:
            is_logged = scaling.offset is not None
            values = np.exp(block[:, 0] * scaling.spread) if is_logged else block[:, 0]
            step = typical_step(values if is_estimated is None else values[~is_estimated[:, column]])
            widths = step / values / scaling.spread if is_logged else step
            widths = np.minimum(widths, _MAX_WIDTH * block.std())
            block[:, 0] += widths * random.uniform(-0.5, 0.5, len(X))
        column += block.shape[1]
    return X


def blocks(points: TablePoints) -> Iterator[tuple[str, Array]]:
    """Yield each encoder's name and columns, with categories one-hot encoded and missing cells filled in."""
    for encoder, block in points.encoding.blocks(points.matrix):
        if encoder.kind == "code" or points.spec.counts_mismatches:
            levels, counts = np.unique(block, return_counts=True)
            commonest = levels[np.argsort(-counts, kind="stable")[:_MAX_LEVELS]]
            yield encoder.name, (block == commonest) * np.sqrt(0.5)
        else:
            known = block[~np.isnan(block)]
            yield encoder.name, np.nan_to_num(block, nan=np.median(known) if len(known) else 0)


def _embed(points: TablePoints, positions: Array | None = None) -> Array:
    threads = Threads(None)
    return open_data(points.matrix, points.measure, None, threads).coordinates(threads, positions)
