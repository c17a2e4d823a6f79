"""Cheap lower bounds on the squared distances from a batch of rows to all centres, which take the lanes.

Each prefilter fills `scores[slot, centre]` and `bases[slot]`, whose sum is the bound.
"""

from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty, round_up
from julei._backends.threads import Block, Threads
from julei._compile.jit import by_type
from julei._simd.byte_products import (
    BYTE_BIAS_BITS,
    HAS_BYTE_PRODUCTS,
    byte_products,
    quantize_byte_row,
    quantize_bytes,
)
from julei._simd.euclidean import dot_products
from julei._simd.host import CODES_PER_LANE, COLUMNS, HAS_CODE_PRODUCTS, LANES
from julei._simd.memory import load, prefetch, store
from julei._simd.padded import item, read, write
from julei._simd.principal import PrincipalAxes, find_axes
from julei._simd.quantized import BIAS_BITS, MAX_FEATURES, code_products, quantize_points, quantize_row
from julei._simd.vector import Lanes, broadcast, fma, like, max_lane, min_lane, minimum, sqrt, total
from julei.kmeans.searches._bounds import SLACK, UNDERFLOW

_code_products = byte_products if HAS_BYTE_PRODUCTS else code_products
_quantize_row = quantize_byte_row if HAS_BYTE_PRODUCTS else quantize_row

# For `find_axes`. Measuring costs more, but it takes rows for the centres, and means leave a third as many contenders.
_SURVIVOR_COST = 2.5
SLOTS = 16  # rows in a batch, which are the lanes of one vector


class RowBatch(NamedTuple):
    """One thread's room for the rows that it searches together. Each has a *slot*."""

    shifted: Array  # [slot, feature]: in float32, about the origin, and padded with zeros
    norms: Array  # their squared lengths
    operands: Array  # [slot, :]: what the prefilter multiplies with the centres
    terms: Array  # [4, slot]: what else it needs of a row
    bases: Array
    scores: Array


class ProjectedRows(NamedTuple):
    """All rows on their principal axes, in float32."""

    principal: PrincipalAxes
    rows: Array

    @classmethod
    def of(cls, X: Array, k: int, threads: Threads) -> "ProjectedRows | None":
        """Return the projection, if it makes a search of k centres cheaper than any other prefilter does."""
        n_rows, n_features = X.shape
        principal = find_axes(X, k, _SURVIVOR_COST) if _is_correlated(X) else None
        speedup = CODES_PER_LANE if quantizing_pays(k, n_features) else 2
        if principal is None or (width := len(principal.axes) + 1) > min(n_features / speedup, k / 4):
            return None
        rows, alone = aligned_empty((n_rows, width), np.float32), Threads(1)

        def fill(block: Block) -> None:
            rows[slice(*block)] = principal.project(X[slice(*block)], alone)

        threads.map(fill, threads.blocks(n_rows, n_features * (8 + width)))
        return cls(principal, rows)


class ProjectedCenters(NamedTuple):
    """The prefilter for correlated columns: distances between projections. The centres ascend along the first axis."""

    ids: Array
    tiles: Array  # [tile, coordinate, lane]: -2 P(c)
    norms: Array
    shrink: float  # the share of |P(x)|² + |P(c)|² that rounding is sure to leave
    lows: Array  # each tile's lowest first coordinate, and then infinity
    highs: Array  # minus infinity, and then each tile's highest
    rows: Array
    n_operands: int  # of a row

    @classmethod
    def of(cls, centers: Floats, ids: Array, projection: ProjectedRows) -> "ProjectedCenters":
        points = projection.principal.project(centers[ids], Threads(1))
        points = points[order := points[:, 0].argsort()]
        shrink = 1 - 4 * projection.principal.error - (points.shape[1] + 8) * 2.0**-23
        norms = _padded(np.einsum("ij,ij->i", points, points) * shrink, np.inf)
        lows = np.array([*points[::LANES, 0], np.inf], np.float32)
        highs = np.array([-np.inf, *points[LANES - 1 : -1 : LANES, 0], points[-1, 0]], np.float32)
        tiles = _tiles(-2 * points, np.float32)
        return cls(ids[order], tiles, norms, shrink, lows, highs, projection.rows, points.shape[1])


class QuantizedCenters(NamedTuple):
    """The prefilter for other wide rows: dot products of small integers."""

    ids: Array
    tiles: Array  # the codes of c
    norms: Array
    shrink: float  # the share of |x|² + |c|² that float32 is sure to leave
    n_operands: int  # of a row
    scales: Array  # This and the rest are those of -2c.
    lengths: Array
    residuals: Array

    @classmethod
    def of(cls, points: Array, n_features: int, ids: Array) -> "QuantizedCenters":
        """Quantize the centres `ids`, given as float32 about the rows' origin and padded as that is."""
        if HAS_BYTE_PRODUCTS:
            codes, scales, _, residuals = quantize_bytes(points)
            tiles = _tiles(codes[:, : points.shape[1] // 4] ^ BYTE_BIAS_BITS, np.int32)
        else:
            codes, scales, _, residuals = quantize_points(points[:, :n_features])
            tiles = _tiles(codes ^ BIAS_BITS, np.int32)
        norms = np.einsum("ij,ij->i", points, points)
        shrink = 1 - (points.shape[1] + 24) * 2.0**-22
        terms = (_padded(values, 0) for values in (-2 * scales, 2 * np.sqrt(norms), 2 * residuals))
        return cls(ids, tiles, _padded(norms * shrink, np.inf), shrink, codes.shape[1], *terms)


Prefilter = ProjectedCenters | QuantizedCenters


def projecting_may_pay(n_features: int, k: int, n_pairs: int) -> bool:
    """Return whether searching so many pairs of a row and a centre takes longer than finding principal axes."""
    return k >= 64 and n_features >= 32 and n_pairs >= 40 * n_features * (n_features + 300)


def _is_correlated(X: Array) -> bool:
    """Return whether the rows spread over few directions. In d even ones, a typical squared cosine is 1 / d."""
    sample = X[:: -(-len(X) // 128)].astype(np.float64)
    steps = sample[1::2] - sample[:-1:2]  # which have no mean to estimate
    products = np.einsum("ik,jk->ij", steps, steps)
    return bool(np.square(np.tril(products, -1)).sum() * 2 * X.shape[1] >= 4 * products.trace() ** 2)


def quantizing_pays(n_centers: int, n_features: int) -> bool:
    """Return whether the cycles saved on a row exceed those of rounding it and measuring its contenders."""
    saved = n_centers * (n_features / 16 * (1 - 1 / CODES_PER_LANE) - 1)
    return HAS_CODE_PRODUCTS and n_features <= MAX_FEATURES and saved > n_features + 200


def _padded(values: Array, filler: float) -> Array:
    padded = np.full(round_up(len(values), LANES), filler, np.float32)
    padded[: len(values)] = values
    return padded


def _tiles(points: Array, dtype: type) -> Array:
    padded: Array = np.zeros((round_up(len(points), LANES), points.shape[1]), dtype)
    padded[: len(points)] = points
    tiles = aligned_empty((len(padded) // LANES, points.shape[1], LANES), dtype)
    tiles[:] = padded.reshape(len(tiles), LANES, -1).transpose(0, 2, 1)
    return tiles


def _enter_projected(centers: ProjectedCenters, batch: RowBatch, slot: int, row: int) -> None:
    squares = broadcast(np.float32(0), LANES)
    for coordinate in range(0, centers.rows.shape[1], LANES):
        x = load(centers.rows, (row, coordinate))
        store(batch.operands, (slot, coordinate), x)
        squares = fma(x, x, squares)
    norm = total(squares)
    batch.terms[0, slot], batch.terms[1, slot] = item(centers.rows, (row, 0)), norm
    batch.bases[slot] = norm * centers.shrink - UNDERFLOW


def _enter_quantized(centers: QuantizedCenters, batch: RowBatch, slot: int, row: int) -> None:
    scale, offset, residual = _quantize_row(batch.shifted, slot, batch.operands)
    terms, norm = batch.terms, batch.norms[slot]
    terms[0, slot], terms[1, slot] = scale, offset
    terms[2, slot], terms[3, slot] = -residual, -(sqrt(norm) + residual)
    batch.bases[slot] = norm * centers.shrink - UNDERFLOW


def _score_projected(centers: ProjectedCenters, batch: RowBatch, tile: int, first: int) -> None:
    products, at = dot_products(centers.tiles[tile], batch.operands, first), tile * LANES
    norms = read(centers.norms, at, LANES)
    for column in range(COLUMNS):
        write(batch.scores, (first + column, at), products[column] + norms)


def _score_quantized(centers: QuantizedCenters, batch: RowBatch, tile: int, first: int) -> None:
    products, at = _code_products(centers.tiles[tile], batch.operands, first), tile * LANES
    norms, scales = read(centers.norms, at, LANES), read(centers.scales, at, LANES)
    lengths, residuals = read(centers.lengths, at, LANES), read(centers.residuals, at, LANES)
    for column in range(COLUMNS):
        slot = first + column
        product = (like(products[column], norms) - item(batch.terms, (1, slot))) * scales
        score = fma(
            lengths, item(batch.terms, (2, slot)), fma(residuals, item(batch.terms, (3, slot)), norms)
        )
        write(batch.scores, (slot, at), fma(product, item(batch.terms, (0, slot)), score))


def _window_projected(centers: ProjectedCenters, batch: RowBatch, radii: Lanes) -> tuple[int, int, Lanes]:
    leading, lows, highs = read(batch.terms, (0, 0), SLOTS), centers.lows, centers.highs
    error = sqrt(read(batch.terms, (1, 0), SLOTS)) * (1 - centers.shrink) + SLACK
    reach = (radii + error) * 1.01
    low, high, start, stop = min_lane(leading - reach), max_lane(leading + reach), 0, 0
    for tile in range(len(centers.tiles)):
        start += item(highs, tile + 1) < low
        stop += item(lows, tile) <= high
    return (
        start,
        stop,
        minimum(leading - item(highs, start), item(lows, stop) - leading) * centers.shrink - error,
    )


def _window_quantized(centers: QuantizedCenters, batch: RowBatch, radii: Lanes) -> tuple[int, int, Lanes]:
    return 0, len(centers.tiles), like(np.inf, radii)


def _fetch_projected(centers: ProjectedCenters, row: int) -> None:
    prefetch(centers.rows, (row, 0))
    prefetch(centers.rows, (row, centers.rows.shape[1] - 1))


def _fetch_nothing(centers: QuantizedCenters, row: int) -> None:
    pass


def _either(projected: Any, quantized: Any) -> Any:
    return by_type({ProjectedCenters: projected, QuantizedCenters: quantized})


# Starts fetching what `enter_row` will read.
fetch_row = _either(_fetch_projected, _fetch_nothing)
# Puts a row, which is already shifted, in a slot.
enter_row = _either(_enter_projected, _enter_quantized)
# Returns the range of the tiles that may be within some radii of the rows, and the least distances to all others.
window = _either(_window_projected, _window_quantized)
# Scores a tile of centres against COLUMNS slots.
score_tile = _either(_score_projected, _score_quantized)
