"""The rows on which clusterings are tried and judged."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from julei._backends.arrays import Array
from julei._backends.threads import Threads
from julei.analysis.fitting._points import TablePoints
from julei.analysis.selection._density import DensityEstimate, estimate_density
from julei.distances._open import open_data

_VALUES, _MIN_ROWS, _MAX_ROWS = 150_000, 3_000, 10_000
_MAX_LEVELS = 50  # of a column that are told apart under hamming


def sample_rows(points: TablePoints, seed: int) -> Array:
    """Return the rising positions of all points, or of a sample, which is smaller where rows are wide."""
    n_rows, width = points.matrix.shape
    size = min(max(_VALUES // width, _MIN_ROWS), _MAX_ROWS, n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, size, replace=False))


def take(points: TablePoints, positions: Array) -> TablePoints:
    """Return some of the points, to fit. As new rows do, they have no plans."""
    if len(positions) == len(points.matrix):
        return points
    some = points.take(positions)
    if points.spec.whitens:  # which all rows define; these alone may have a constant column
        return replace(some, matrix=_embed(points, positions), metric="euclidean", is_estimated=None)
    return some


def _embed(points: TablePoints, positions: Array | None = None) -> Array:
    threads = Threads(None)
    return open_data(points.matrix, points.measure, None, threads).coordinates(threads, positions)


def density_of(points: TablePoints) -> DensityEstimate:
    """Estimate the points' density, in Euclidean coordinates whose distances are roughly the metric's."""
    has_indices = points.spec.skips_missing or points.spec.counts_mismatches
    coordinates = np.hstack([block for _, block in blocks(points)]) if has_indices else _embed(points)
    return estimate_density(coordinates, Threads(None))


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
