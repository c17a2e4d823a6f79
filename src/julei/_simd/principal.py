"""A lower bound on Euclidean distances from a few principal axes, for rows whose columns are correlated.

A row's *projection* P(x) is its coordinates on the first m axes, and then the length of what they leave of it. It is as
long as the row is far from the origin, and no two projections are farther apart than their rows. With rounding,

    |x - y| ≥ |P(x) - P(y)| - error × (|P(x)| + |P(y)|) - 2⁻⁵⁰⁰, and so
    |x - y|² ≥ |P(x) - P(y)|² - 4 × error × (|P(x)|² + |P(y)|²) - 2⁻¹⁰⁰⁰.

That holds for any orthonormal axes, so the sample that they come from decides only how fast a method is.
"""

import math
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty, frozen, middle, round_up
from julei._backends.blas import serial_blas
from julei._backends.threads import Block, Threads
from julei._compile.jit import inline, kernel
from julei._simd.euclidean import dot_products
from julei._simd.host import COLUMNS, VECTOR_BYTES
from julei._simd.memory import load
from julei._simd.padded import item, write
from julei._simd.tiles import prefetch_row
from julei._simd.vector import broadcast, fma, maximum, sqrt, total

_LANES = VECTOR_BYTES // 8
_WIDTHS = (4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)  # of a projection
_MAX_FEATURES = 1024  # the axes of more take too long to find
_SAMPLE, _QUERIES = 1024, 64
_MAX_COST = 0.6  # of comparing all features of all pairs
_MIN_SPREAD, _MAX_SPREAD = 2.0**-200, 2.0**200


class PrincipalAxes(NamedTuple):
    origin: Floats
    axes: Floats  # (m, feature), orthonormal

    @property
    def error(self) -> float:
        """Bounds a projection's rounding error, in float32 too, over its length. The last coordinate has most of it."""
        m, n_features = self.axes.shape
        return math.sqrt((2 * math.sqrt(m) + 8) * n_features * 2.0**-52) + 2.0**-23

    def project(self, rows: Array, threads: Threads, dtype: type = np.float64) -> Array:
        """Return the m + 1 coordinates of some rows of floats. A row's don't depend on the other rows."""
        (m, n_features), rows = self.axes.shape, frozen(rows)
        padded = np.zeros((round_up(m + 1, _LANES), n_features))
        padded[:m] = self.axes
        tiles = aligned_empty((len(padded) // _LANES, n_features, _LANES), np.float64)
        tiles[:] = padded.reshape(len(tiles), _LANES, -1).transpose(0, 2, 1)
        projections = aligned_empty((len(rows), m + 1), dtype)

        def fill(block: Block) -> None:
            shifted, results = (aligned_empty((COLUMNS, size), np.float64) for size in padded.shape[::-1])
            _project(self.origin, tiles, rows[slice(*block)], shifted, results, projections[slice(*block)])

        threads.map(fill, threads.blocks(len(rows), 30 + n_features * (1 + len(padded) / 8)))
        return projections


def find_axes(rows: Array, n_candidates: int, survivor_cost: float) -> PrincipalAxes | None:
    """Return the axes with which a search is cheapest, or None if it is about as cheap without any.

    The search looks for each row's nearest among `n_candidates` points that are spread like the rows. A pair that the
    bound leaves costs `survivor_cost` times as much as a pair does in a search without it. A sample of pairs decides.
    """
    n_rows, n_features = rows.shape
    widths = np.array([width for width in _WIDTHS if 2 * width <= n_features])
    if not len(widths) or n_features > _MAX_FEATURES or n_rows < 2 * _QUERIES:
        return None
    drawn = np.random.default_rng(0).choice(n_rows, min(_SAMPLE, n_rows), replace=False)
    origin = middle(rows[drawn]).astype(np.float64)
    sample = rows[drawn] - origin
    if not _MIN_SPREAD < np.abs(sample).max() < _MAX_SPREAD:
        return None
    queries, others = sample[:_QUERIES], sample[_QUERIES:]  # the axes fit their own sample too well
    centered = others - others.mean(axis=0)
    with serial_blas():
        axes = np.linalg.eigh(centered.T @ centered)[1].T[::-1][: widths[-1] - 1]
        shares = _surviving_shares(PrincipalAxes(origin, axes), widths, queries, others[:n_candidates])
    costs = widths / n_features + survivor_cost * shares
    if costs.min() > _MAX_COST:
        return None
    return PrincipalAxes(origin, np.ascontiguousarray(axes[: widths[costs.argmin()] - 1]))


def _surviving_shares(principal: PrincipalAxes, widths: Array, queries: Floats, others: Floats) -> Floats:
    """Return, for each width, the share of pairs whose bound is below the distance to the query's nearest."""
    squares = [np.einsum("ij,ij->i", points, points) for points in (queries, others)]
    nearest = (queries @ others.T - squares[1] / 2).max(axis=1, keepdims=True)
    nearest = nearest - 2 * principal.error * np.add.outer(*squares)
    coordinates, shares = [queries @ principal.axes.T, others @ principal.axes.T], []
    for width in widths:
        firsts = [points[:, : width - 1] for points in coordinates]
        rests = [
            np.sqrt(np.abs(s - np.einsum("ij,ij->i", x, x))) for s, x in zip(squares, firsts, strict=True)
        ]
        shares.append(np.mean(firsts[0] @ firsts[1].T + np.outer(*rests) - squares[1] / 2 >= nearest))
    return np.array(shares)


@kernel
def _project(
    origin: Floats, tiles: Floats, rows: Array, shifted: Floats, results: Floats, projections: Array
) -> None:
    """The axes take the lanes of the tiles, and zeros those that are left, of which there is at least one."""
    m, last = projections.shape[1] - 1, len(rows) - 1
    for first in range(0, len(rows), COLUMNS):
        for column in range(COLUMNS):
            prefetch_row(rows, min(first + COLUMNS + column, last))
            for feature in range(rows.shape[1]):
                shifted[column, feature] = item(rows, (min(first + column, last), feature)) - origin[feature]
        for tile in range(len(tiles)):
            products = dot_products(tiles[tile], shifted, 0)
            for column in range(COLUMNS):
                write(results, (column, tile * _LANES), products[column])
        for column in range(min(COLUMNS, len(rows) - first)):
            results[column, m] = sqrt(maximum(_square(shifted, column) - _square(results, column), 0.0))
            for axis in range(m + 1):
                projections[np.uint64(first + column), axis] = results[column, axis]


@inline
def _square(points: Floats, point: int) -> float:
    squares = broadcast(0.0, _LANES)
    for feature in range(0, points.shape[1], _LANES):
        x = load(points, (point, feature))
        squares = fma(x, x, squares)
    return total(squares)  # type: ignore[no-any-return]
