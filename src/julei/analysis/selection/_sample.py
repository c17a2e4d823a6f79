"""The rows on which clusterings are tried and judged."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei.analysis.fitting._points import TablePoints
from julei.analysis.selection._density import DensityEstimate, estimate_density, typical_step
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


def density_of(points: TablePoints, seed: int) -> DensityEstimate:
    """Estimate the points' density, in Euclidean coordinates whose distances are roughly the metric's."""
    threads = Threads(None)
    if points.spec.skips_missing or points.spec.counts_mismatches:
        return estimate_density(np.hstack([block for _, block in blocks(points)]), threads)
    X, steps = dithered(points, seed)
    if points.spec.mixes_columns:
        return estimate_density(_embed(replace(points, matrix=X)), threads)
    return estimate_density(X, threads, sparse.diags_array(steps))


def dithered(points: TablePoints, seed: int) -> tuple[Floats, Floats]:
    """Return the matrix with each number moved at random within a step of its column, and a typical row's steps.

    Counts, ratings and rounded numbers lie on a lattice, and its holes would pass for gaps between clusters.
    """
    X, random = points.matrix.astype(np.float64), np.random.default_rng(seed)
    scalings = [each.scaling for each in points.encoding.encoders for _ in each.suffixes]
    steps = np.empty(X.shape[1])
    for column, (values, scaling) in enumerate(zip(X.T, scalings, strict=True)):
        known = values if points.is_estimated is None else values[~points.is_estimated[:, column]]
        widths: Any = typical_step(known)
        if scaling is not None:
            if scaling.offset is not None:  # The steps are even before the logarithm.
                widths = (
                    typical_step(np.exp(known * scaling.spread))
                    / np.exp(values * scaling.spread)
                    / scaling.spread
                )
            unit = np.abs(values).max() or 1
            widths = np.minimum(widths, _MAX_WIDTH * unit * (values / unit).std())
            values += widths * random.uniform(-0.5, 0.5, len(X))
        steps[column] = np.median(widths)
    return X, steps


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
