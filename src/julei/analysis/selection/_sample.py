"""The rows on which clusterings are tried and judged."""

from dataclasses import replace
from hashlib import blake2b

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads, split
from julei.analysis.fitting._points import TablePoints
from julei.analysis.selection._density import MAX_AXES, DensityEstimate, estimate_density, typical_steps
from julei.distances._classical_scaling import LANDMARKS, scale_classically
from julei.distances._open import open_data
from julei.tables import Encoding
from julei.tables.columns._medians import medians_of
from julei.tables.encode._column_encoder import ColumnEncoder

_VALUES, _MIN_ROWS, _MAX_ROWS = 150_000, 5_000, 10_000
_MAX_WIDTH = 2  # in standard deviations: the step between two common values. A rare value stays apart.
_MAX_LEVELS = 50  # of a column that are told apart under hamming
_BLOCK_VALUES = 2**17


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
    if points.spec.is_precomputed:
        encoding = replace(points.encoding, encoders=[points.encoding.encoders[each] for each in positions])
        return replace(
            points.take(positions), matrix=points.matrix[np.ix_(positions, positions)], encoding=encoding
        )
    return points.take(positions)


def count_distinct(points: TablePoints) -> int:
    return len({blake2b(row.tobytes(), digest_size=16).digest() for row in points.matrix})


def as_points(coordinates: Floats, weights: Floats | None = None) -> TablePoints:
    """Return Euclidean coordinates in the form that methods are fitted to."""
    n_rows, width = coordinates.shape
    encoders = [ColumnEncoder(f"axis {axis + 1}", axis, "number") for axis in range(width)]
    encoding = Encoding(encoders, "none", width, has_names=False)
    return TablePoints(
        [], np.arange(n_rows), np.ascontiguousarray(coordinates), "euclidean", [], encoding, weights=weights
    )


def with_coordinates(points: TablePoints) -> TablePoints:
    """Return the points, laid out by classical scaling if they have only distances."""
    if not points.spec.is_precomputed:
        return points
    landmarks = np.linspace(0, len(points.matrix) - 1, min(len(points.matrix), LANDMARKS)).astype(np.intp)
    return as_points(scale_classically(points.matrix[:, landmarks], landmarks, MAX_AXES), points.weights)


def density_of(points: TablePoints, seed: int) -> DensityEstimate:
    """Estimate the points' density, in Euclidean coordinates whose distances are roughly the metric's."""
    threads, points = Threads(None), with_coordinates(points)
    if points.spec.skips_missing or points.spec.counts_mismatches:
        return estimate_density(one_hot(points)[0], threads)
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
    is_number = np.array([each is not None for each in scalings])
    # The steps of a logarithm's column are even before it is taken.
    exponents = np.array([each.spread if each and each.offset is not None else 0 for each in scalings])
    steps = np.empty(X.shape[1])
    for start, stop in split(X.shape[1], 1 + _BLOCK_VALUES // len(X)):
        values = known = X[:, start:stop].T.copy()
        if points.is_estimated is not None:
            known = np.where(points.is_estimated[:, start:stop].T, np.nan, values)
        widths = np.repeat(typical_steps(known)[:, None], len(X), axis=1)
        logged, numbers = np.flatnonzero(exponents[start:stop]), is_number[start:stop]
        powers = exponents[start + logged, None]
        widths[logged] = (
            typical_steps(np.exp(known[logged] * powers))[:, None] / np.exp(values[logged] * powers) / powers
        )
        units = np.abs(values).max(axis=1, keepdims=True)
        units[units == 0] = 1
        limits = _MAX_WIDTH * units * (values / units).std(axis=1, keepdims=True)
        widths[numbers] = np.minimum(widths, limits)[numbers]
        values[numbers] += widths[numbers] * random.uniform(-0.5, 0.5, (numbers.sum(), len(X)))
        X[:, start:stop], steps[start:stop] = values.T, medians_of(widths)
    return X, steps


def one_hot(points: TablePoints) -> tuple[Array, Array]:
    """Return the matrix with categories one-hot encoded and missing cells filled in, and each column's encoder."""
    encoders = points.encoding.encoders
    if not (points.spec.counts_mismatches or points.spec.skips_missing):
        return points.matrix, np.repeat(np.arange(len(encoders)), [len(each.suffixes) for each in encoders])
    blocks = []
    for encoder, block in points.encoding.blocks(points.matrix):
        if encoder.kind == "code" or points.spec.counts_mismatches:
            levels, counts = np.unique(block, return_counts=True)
            commonest = levels[np.argsort(-counts, kind="stable")[:_MAX_LEVELS]]
            blocks.append((block == commonest) * np.sqrt(0.5))
        else:
            known = block[~np.isnan(block)]
            blocks.append(np.nan_to_num(block, nan=np.median(known) if len(known) else 0))
    return np.hstack(blocks), np.repeat(np.arange(len(encoders)), [block.shape[1] for block in blocks])


def _embed(points: TablePoints, positions: Array | None = None) -> Array:
    threads = Threads(None)
    return open_data(points.matrix, points.measure, None, threads).coordinates(threads, positions)
