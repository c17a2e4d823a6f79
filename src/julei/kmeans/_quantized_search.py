"""The search of many centres in many dimensions: integers rule most out, and float64 measures the rest."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty
from julei._compile.jit import inline, kernel
from julei._simd.euclidean import squared_distance
from julei._simd.host import CODES_PER_LANE, COLUMNS, HAS_CODE_PRODUCTS, LANES
from julei._simd.memory import load, store
from julei._simd.quantized import MAX_FEATURES, Quantized, code_products, quantize_points, quantize_tile
from julei._simd.tiles import new_tile, pack, prefetch_rows
from julei._simd.vector import bits, fma, like, lowest_bit, maximum, minimum, select, sqrt
from julei.kmeans._bounds import UNDERFLOW, Bounds, above, below, record, record_movers
from julei.kmeans._float_search import PackedCenters

_MEASURING_COST = 8  # of one float64 distance, counted in the float32 filter's comparisons
_FLOAT64_ERROR = 2.0**-34  # relative, between two orders of summing up to MAX_FEATURES squares


class _SearchScratch(NamedTuple):
    tile: Array
    codes: Array
    floors: Array  # [centre, lane]: lower bounds on squared distances
    nearest: Array  # the rest are one entry a lane
    limit: Array  # `best`, rounded up to float32; then the least floor above that
    best: Floats
    second: Floats


def codes_pay(n_centers: int, n_features: int) -> bool:
    """Return whether the cycles saved on a row exceed those of rounding it and measuring its contenders."""
    saved = n_centers * (n_features / 16 * (1 - 1 / CODES_PER_LANE) - 1)
    return HAS_CODE_PRODUCTS and n_features <= MAX_FEATURES and saved > 2 * n_features + 200


def code_search(X: Array, centers: Floats, panel: PackedCenters) -> Callable[[Array, Bounds], int]:
    """Return a `Search`. It leaves the remaining rows in doubt once too many centres are proving contenders."""
    points, lengths = quantize_points(panel.points), 2 * np.sqrt(panel.norms)
    lengths[len(panel.ids) :] = 0

    def search(rows: Array, bounds: Bounds) -> int:
        tile = new_tile(X.shape[1], np.float32)
        tile[X.shape[1] :] = 0
        codes = aligned_empty((points.codes.shape[1], LANES), np.int32)
        floors = aligned_empty((len(panel.norms), LANES), np.float32)
        scratch = _SearchScratch(
            tile, codes, floors, *np.empty((2, LANES), np.float32), *np.empty((2, LANES))
        )
        return _search(X, rows, centers, panel, points, lengths, bounds, scratch)

    return search


@inline
def _fill_floors(panel: PackedCenters, points: Quantized, lengths: Array, scratch: _SearchScratch) -> None:
    """Bound each lane's squared distance to each centre from below, and note the centre with the least bound."""
    scale, residual, norm = quantize_tile(scratch.tile, scratch.codes)
    length = sqrt(norm) + residual
    # Float32 rounding, in the rows, the residuals and the sums, takes less than this share of |x|² + |c|².
    kept = np.float32(1 - (len(scratch.tile) + 16) * 2.0**-22)
    base = norm * kept - UNDERFLOW
    nearest = least = like(np.inf, norm)
    for first in range(0, len(panel.ids), COLUMNS):
        products = code_products(scratch.codes, points.codes, first)
        for column in range(COLUMNS):
            j = first + column
            product = (like(products[column], norm) - points.offsets[j]) * points.scales[j]
            floor = fma(product, scale, base + panel.norms[j] * kept)
            floor = fma(residual, -lengths[j], fma(length, -points.residuals[j], floor))
            store(scratch.floors, (j, 0), floor)
            nearest, least = select(floor < least, j, nearest), minimum(floor, least)
    store(scratch.nearest, 0, nearest)


@kernel
def _search(
    X: Array,
    rows: Array,
    centers: Floats,
    panel: PackedCenters,
    points: Quantized,
    lengths: Array,
    bounds: Bounds,
    scratch: _SearchScratch,
) -> int:
    best, second, floors = scratch.best, scratch.second, scratch.floors
    n_undecided = n_measured = first = 0
    while first < len(rows) and n_measured * _MEASURING_COST <= (first + 4 * LANES) * len(floors):
        n_lanes = LANES if first + LANES <= len(rows) else len(rows) - first
        pack(scratch.tile, X, rows, first, panel.origin)
        prefetch_rows(X, rows, first + LANES, LANES)
        _fill_floors(panel, points, lengths, scratch)

        for lane in range(n_lanes):
            favorite = np.uint32(scratch.nearest[lane])
            best[lane] = squared_distance(X, rows[first + lane], centers, panel.ids[favorite])
            scratch.limit[lane] = best[lane] * (1 + 2.0**-22)
            second[lane] = floors[favorite, lane] = np.inf
        limit = load(scratch.limit, 0)
        rest = like(np.inf, limit)
        for j in range(len(panel.ids)):
            floor = load(floors, (j, 0))
            rest = select(floor <= limit, rest, minimum(floor, rest))
            contenders = bits(floor <= limit) & ((1 << n_lanes) - 1)
            while contenders:
                lane = lowest_bit(contenders)
                contenders &= contenders - 1
                squared = squared_distance(X, rows[first + lane], centers, panel.ids[j])
                scratch.nearest[lane] = np.float32(j) if squared < best[lane] else scratch.nearest[lane]
                second[lane] = minimum(maximum(squared, best[lane]), second[lane])
                best[lane] = minimum(squared, best[lane])
                n_measured += 1
        store(scratch.limit, 0, rest)

        for lane in range(n_lanes):
            row, center = rows[first + lane], panel.ids[np.uint32(scratch.nearest[lane])]
            upper, lower = above(best[lane]), below(minimum(second[lane], scratch.limit[lane]))
            if panel.only_movers:
                is_done = record_movers(bounds, row, center, upper, below(best[lane]), lower)
            else:
                record(bounds, row, center, upper, lower)
                is_done = best[lane] * (1 + _FLOAT64_ERROR) + UNDERFLOW < second[lane]
            rows[n_undecided] = row
            n_undecided += 0 if is_done else 1
        first += n_lanes
    for position in range(first, len(rows)):
        rows[n_undecided] = rows[position]
        n_undecided += 1
    return n_undecided
