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

from julei._backends.arrays import Array, Floats, aligned_empty, frozen, middle
from julei._backends.blas import serial_blas
from julei._backends.threads import Block, Threads
from julei._compile.jit import kernel
from julei._simd.host import COLUMNS, VECTOR_BYTES
from julei._simd.memory import load, store
from julei._simd.tiles import new_tile, pack, register_tile
from julei._simd.vector import Lanes, broadcast, fma, maximum, sqrt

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

    def project(self, rows: Array, threads: Threads) -> Floats:
        """Return the m + 1 coordinates of some rows of floats. A row's don't depend on the other rows."""
        rows, projections = frozen(rows), np.empty((len(rows), len(self.axes) + 1))

        def fill(block: Block) -> None:
            tile = new_tile(rows.shape[1], np.float64)
            results = aligned_empty((len(self.axes) + COLUMNS, _LANES), np.float64)
            _project(self, rows[slice(*block)], tile, results, projections[slice(*block)])

        threads.map(fill, threads.blocks(len(rows), rows.shape[1] * (1 + len(self.axes) / 8), _LANES))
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


def _add_product(sum_: Lanes, x: Lanes, y: Lanes) -> Lanes:
    return fma(x, y, sum_)


_products = register_tile(_add_product)


@kernel
def _project(
    principal: PrincipalAxes, rows: Array, tile: Floats, results: Floats, projections: Floats
) -> None:
    m = len(principal.axes)
    for first in range(0, len(rows), _LANES):
        pack(tile, rows, None, first, None)
        squares = broadcast(0.0, _LANES)
        for feature in range(rows.shape[1]):
            x = load(tile, (feature, 0)) - principal.origin[feature]
            store(tile, (feature, 0), x)
            squares = fma(x, x, squares)
        for axis in range(0, m, COLUMNS):
            products = _products(tile, principal.axes, axis)
            for column in range(COLUMNS):
                store(results, (axis + column, 0), products[column])
        for axis in range(m):
            x = load(results, (axis, 0))
            squares = squares - x * x
        store(results, (m, 0), sqrt(maximum(squares, 0.0)))
        for lane in range(min(_LANES, len(rows) - first)):
            for axis in range(m + 1):
                projections[np.uint64(first + lane), axis] = results[axis, lane]
