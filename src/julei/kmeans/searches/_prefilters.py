"""Cheap lower bounds on the squared distances from a batch of rows to all centres, which take the lanes.

Each prefilter fills `scores[slot, position]` and `bases[slot]`, whose sum is the bound.
"""

from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty, round_up
from julei._backends.threads import Threads
from julei._compile.jit import by_type, inline
from julei._simd.byte_products import HAS_BYTE_PRODUCTS, byte_products, quantize_byte_row
from julei._simd.euclidean import dot_products
from julei._simd.host import CODES_PER_LANE, COLUMNS, HAS_CODE_PRODUCTS, LANES
from julei._simd.memory import load_lanes, prefetch
from julei._simd.padded import item, items, read, write
from julei._simd.principal import PrincipalAxes, find_axes
from julei._simd.quantized import MAX_FEATURES, code_products, quantize_row
from julei._simd.tiles import prefetch_row
from julei._simd.vector import Lanes, broadcast, fma, like, maximum, min_lane, minimum, sqrt, total
from julei.kmeans.searches._bounds import SLACK, UNDERFLOW
from julei.neighbors.wide._codes import QuantizedTiles, Quantizer, count_words, unbiased

_code_products = byte_products if HAS_BYTE_PRODUCTS else code_products
_quantize_row = quantize_byte_row if HAS_BYTE_PRODUCTS else quantize_row

# The terms of a quantized row. The two errors are those for each unit of a centre's length and of its residual.
_TERMS = _SCALE, _OFFSET, _LENGTH_ERROR, _RESIDUAL_ERROR, _BASE = range(5)
_SURVIVOR_COST = 5  # for `find_axes`


class RowBatch(NamedTuple):
    """One thread's room for the rows that it searches together. Each has a *slot*."""

    rows: Array
    bases: Array
    scores: Array
    minima: Array  # [slot, group]: the lowest score, or infinity
    shifted: Array  # [1, feature]: the row that is being quantized


class ProjectedRows(NamedTuple):
    """All rows on their principal axes, in float32."""

    principal: PrincipalAxes
    rows: Array
    squares: Array  # their squared lengths

    @classmethod
    def of(cls, X: Array, k: int, threads: Threads) -> "ProjectedRows | None":
        """Return the projection, if it makes a search of k centres cheaper than any other prefilter does."""
        n_features = X.shape[1]
        principal = find_axes(X, k, _SURVIVOR_COST) if _is_correlated(X) else None
        speedup = CODES_PER_LANE if quantizing_pays(k, n_features) else 2
        if principal is None or len(principal.axes) + 1 > min(n_features / speedup, k / 4):
            return None
        return cls.on(principal, X, threads)

    @classmethod
    def on(cls, principal: PrincipalAxes, X: Array, threads: Threads) -> "ProjectedRows":
        rows = principal.project(X, threads, np.float32)
        return cls(principal, rows, np.einsum("ij,ij->i", rows, rows))


class RowCodes(NamedTuple):
    """All rows as integers about an origin. A row is quantized when it is first scored."""

    origin: Array
    codes: Array
    terms: Array  # [row, term], with a scale of 0 until then

    @classmethod
    def of(cls, X: Array, origin: Array) -> "RowCodes":
        codes = aligned_empty((len(X), count_words(X.shape[1], as_bytes=HAS_BYTE_PRODUCTS)), np.int32)
        return cls(origin, codes, np.zeros((len(X), len(_TERMS)), np.float32))


class PrefilteredRows(NamedTuple):
    """Rows for which a prefilter pays, and the form in which it reads them."""

    X: Array
    origin: Array  # amid the rows, and padded with zeros to whole vectors
    form: ProjectedRows | RowCodes

    @property
    def projection(self) -> ProjectedRows | None:
        return self.form if isinstance(self.form, ProjectedRows) else None

    def keys(self, centers: Floats) -> Floats:
        """Return a number for each centre, by which those that are alike come together.

        Without principal axes it is the squared length. Short centres are near to many rows, and move slowly.
        """
        if self.projection:
            return np.asarray(np.einsum("ij,j->i", centers, self.projection.principal.axes[0]))
        shifted = centers - self.origin[: centers.shape[1]]
        return np.asarray(np.einsum("ij,ij->i", shifted, shifted))

    def prefilter(self, centers: Floats, members: Array) -> "Prefilter":
        """Lay out the centres in the order of `members`, in which -1 stands for none."""
        if isinstance(self.form, ProjectedRows):
            return ProjectedCenters.of(centers, members, self.form)
        return QuantizedCenters.of(centers, members, self.form)


class ProjectedCenters(NamedTuple):
    """The prefilter for correlated columns: distances between projections."""

    tiles: Array  # [tile, coordinate, lane]: -2 P(c)
    norms: Array
    shrink: np.float32  # the share of |P(x)|² + |P(c)|² that rounding is sure to leave
    lows: Array  # each group's lowest first coordinate, less its error
    highs: Array
    rows: Array
    squares: Array
    n_slots: int = 32  # so that a batch's rows stay in the first cache

    @classmethod
    def of(cls, centers: Floats, members: Array, projection: ProjectedRows) -> "ProjectedCenters":
        points = projection.principal.project(centers, Threads(1))[members.reshape(-1)]
        shrink = np.float32(1 - 4 * projection.principal.error - (points.shape[1] + 9) * 2.0**-23)
        squares = np.einsum("ij,ij->i", points, points).reshape(members.shape)
        leading, errors = points[:, 0].reshape(members.shape), np.sqrt(squares) * (1 - shrink) + SLACK
        lows, highs = np.zeros((2, round_up(len(members), LANES)), np.float32)
        lows[: len(members)] = (leading - errors).min(axis=1, initial=np.inf, where=members >= 0)
        highs[: len(members)] = (leading + errors).max(axis=1, initial=-np.inf, where=members >= 0)
        norms = _center_scores(squares * shrink, members)
        tiles = aligned_empty((len(points) // LANES, points.shape[1], LANES), np.float32)
        tiles[:] = -2 * points.reshape(len(tiles), LANES, -1).transpose(0, 2, 1)
        return cls(tiles, norms, shrink, lows, highs, projection.rows, projection.squares)


class QuantizedCenters(NamedTuple):
    """The prefilter for other wide rows: dot products of small integers."""

    tiles: Array  # the codes of c
    norms: Array
    shrink: np.float32  # the share of |x|² + |c|² that float32 is sure to leave
    rows: RowCodes
    scales: Array  # The scales, lengths and residuals are those of -2c.
    lengths: Array
    residuals: Array
    n_slots: int = 128  # so that few register tiles are partly empty

    @classmethod
    def of(cls, centers: Floats, members: Array, rows: RowCodes) -> "QuantizedCenters":
        ids, alone = members.reshape(-1), Threads(1)
        quantized = Quantizer(rows.origin[: centers.shape[1]], 1, HAS_BYTE_PRODUCTS).quantize(centers, alone)
        scales, _, squares, residuals = quantized.terms[ids].T
        shrink = np.float32(1 - (len(rows.origin) + 24) * 2.0**-22)
        tiles = QuantizedTiles.of(quantized, ids, alone).codes
        norms = _center_scores(squares * shrink, members)
        return cls(tiles, norms, shrink, rows, -2 * scales, 2 * np.sqrt(squares), 2 * residuals)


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


def _center_scores(values: Array, members: Array) -> Array:
    """Return the centres' part of the scores, which is infinite at the positions that hold none."""
    return np.where(members.reshape(-1) < 0, np.inf, values.reshape(-1)).astype(np.float32)


def _enter_projected(centers: ProjectedCenters, X: Array, batch: RowBatch, slot: int) -> None:
    square = item(centers.squares, item(batch.rows, slot))
    batch.bases[np.uint64(slot)] = square * centers.shrink - np.float32(UNDERFLOW)


def _enter_quantized(centers: QuantizedCenters, X: Array, batch: RowBatch, slot: int) -> None:
    (origin, codes, terms), row = centers.rows, item(batch.rows, slot)
    if terms[row, _SCALE] == 0:
        squares = broadcast(np.float32(0), LANES)
        for feature in range(0, X.shape[1], LANES):
            x = like(load_lanes(X, (row, feature), LANES) - read(origin, feature, LANES), squares)
            write(batch.shifted, (0, feature), x)
            squares = fma(x, x, squares)
        terms[row, _SCALE], terms[row, _OFFSET], residual = _quantize_row(batch.shifted, 0, codes[row:])
        square = total(squares)
        terms[row, _LENGTH_ERROR], terms[row, _RESIDUAL_ERROR] = -residual, -(sqrt(square) + residual)
        terms[row, _BASE] = square * centers.shrink - UNDERFLOW
    batch.bases[np.uint64(slot)] = terms[row, _BASE]


@inline
def _keep_scores(batch: RowBatch, slot: np.uint32, group: int, tile: int, scores: Lanes) -> None:
    write(batch.scores, (slot, tile * LANES), scores)
    at = slot, np.uint64(group)
    batch.minima[at] = minimum(min_lane(scores), batch.minima[at])


def _score_projected(centers: ProjectedCenters, batch: RowBatch, group: int, tile: int, slots: Any) -> None:
    products = dot_products(centers.tiles[np.uint64(tile)], centers.rows, items(batch.rows, slots))
    norms = read(centers.norms, tile * LANES, LANES)
    for column in range(COLUMNS):
        _keep_scores(batch, slots[column], group, tile, products[column] + norms)


def _score_quantized(centers: QuantizedCenters, batch: RowBatch, group: int, tile: int, slots: Any) -> None:
    (_, codes, terms), rows, at = centers.rows, items(batch.rows, slots), tile * LANES
    products = _code_products(centers.tiles[np.uint64(tile)], codes, rows)
    norms, scales = read(centers.norms, at, LANES), read(centers.scales, at, LANES)
    lengths, residuals = read(centers.lengths, at, LANES), read(centers.residuals, at, LANES)
    for column in range(COLUMNS):
        row = rows[column]
        product = unbiased(products[column], terms[row, _OFFSET]) * scales
        scores = fma(lengths, terms[row, _LENGTH_ERROR], fma(residuals, terms[row, _RESIDUAL_ERROR], norms))
        _keep_scores(batch, slots[column], group, tile, fma(product, terms[row, _SCALE], scores))


def _bound_by_axis(centers: ProjectedCenters, batch: RowBatch, slot: int, group: int, bounds: Lanes) -> Lanes:
    leading = item(centers.rows, (item(batch.rows, slot), 0))
    gaps = maximum(read(centers.lows, group, LANES) - leading, leading - read(centers.highs, group, LANES))
    return maximum(gaps * centers.shrink, bounds)


def _keep_bounds(centers: QuantizedCenters, batch: RowBatch, slot: int, group: int, bounds: Lanes) -> Lanes:
    return bounds


def _fetch_projected(centers: ProjectedCenters, row: int) -> None:
    prefetch_row(centers.rows, row)


def _fetch_quantized(centers: QuantizedCenters, row: int) -> None:
    prefetch_row(centers.rows.codes, row)
    prefetch(centers.rows.terms, (row, 0))


def _either(projected: Any, quantized: Any) -> Any:
    return by_type({ProjectedCenters: projected, QuantizedCenters: quantized})


# Starts fetching what the prefilter will read of a row.
fetch_row = _either(_fetch_projected, _fetch_quantized)
# Raises a slot's lower bounds on its distances to a vector of groups, where that takes no scoring.
bound_groups = _either(_bound_by_axis, _keep_bounds)
# Prepares a slot's row for scoring, and fills in its base.
enter_row = _either(_enter_projected, _enter_quantized)
# Scores a tile of a group's centres against a tuple of COLUMNS slots.
score_tile = _either(_score_projected, _score_quantized)
