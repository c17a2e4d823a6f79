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
    lowers: Array  # [centre, lane]: lower bounds on squared distances
    nearest: Array  # This and the rest have one entry for each lane.
    limit: Array  # `best`, rounded up to float32; then the lowest bound above that
    best: Floats
    second: Floats


def quantizing_pays(n_centers: int, n_features: int) -> bool:
    """Return whether the cycles saved on a row exceed those of rounding it and measuring its contenders."""
    saved = n_centers * (n_features / 16 * (1 - 1 / CODES_PER_LANE) - 1)
    return HAS_CODE_PRODUCTS and n_features <= MAX_FEATURES and saved > 2 * n_features + 200


def quantized_search(X: Array, centers: Floats, packed: PackedCenters) -> Callable[[Array, Bounds], int]:
    """Return a `Search`. It leaves the remaining rows undecided once too many centres are proving contenders."""
    points, lengths = quantize_points(packed.points), 2 * np.sqrt(packed.norms)
    lengths[len(packed.ids) :] = 0

    def search(rows: Array, bounds: Bounds) -> int:
        tile = new_tile(X.shape[1], np.float32)
        tile[X.shape[1] :] = 0
        codes = aligned_empty((points.codes.shape[1], LANES), np.int32)
        lowers = aligned_empty((len(packed.norms), LANES), np.float32)
        lanes = (*np.empty((2, LANES), np.float32), *np.empty((2, LANES)))
        scratch = _SearchScratch(tile, codes, lowers, *lanes)
        return _search(X, rows, centers, packed, points, lengths, bounds, scratch)

    return search


@inline
def _fill_lowers(packed: PackedCenters, points: Quantized, lengths: Array, scratch: _SearchScratch) -> None:
    """Bound each lane's squared distance to each centre from below, and note the centre with the lowest bound."""
    scale, residual, norm = quantize_tile(scratch.tile, scratch.codes)
    length = sqrt(norm) + residual
    # Float32 rounding, in the rows, the residuals and the sums, takes less than this share of |x|² + |c|².
    shrink = np.float32(1 - (len(scratch.tile) + 16) * 2.0**-22)
    base = norm * shrink - UNDERFLOW
    nearest = lowest = like(np.inf, norm)
    for first in range(0, len(packed.ids), COLUMNS):
        products = code_products(scratch.codes, points.codes, first)
        for column in range(COLUMNS):
            j = first + column
            product = (like(products[column], norm) - points.offsets[j]) * points.scales[j]
            bound = fma(product, scale, base + packed.norms[j] * shrink)
            bound = fma(residual, -lengths[j], fma(length, -points.residuals[j], bound))
            store(scratch.lowers, (j, 0), bound)
            nearest, lowest = select(bound < lowest, j, nearest), minimum(bound, lowest)
    store(scratch.nearest, 0, nearest)


@kernel
def _search(
    X: Array,
    rows: Array,
    centers: Floats,
    packed: PackedCenters,
    points: Quantized,
    lengths: Array,
    bounds: Bounds,
    scratch: _SearchScratch,
) -> int:
    best, second, lowers = scratch.best, scratch.second, scratch.lowers
    n_undecided = n_measured = first = 0
    while first < len(rows) and n_measured * _MEASURING_COST <= (first + 4 * LANES) * len(lowers):
        n_lanes = LANES if first + LANES <= len(rows) else len(rows) - first
        pack(scratch.tile, X, rows, first, packed.origin)
        prefetch_rows(X, rows, first + LANES, LANES)
        _fill_lowers(packed, points, lengths, scratch)

        for lane in range(n_lanes):
            favorite = np.uint32(scratch.nearest[lane])
            best[lane] = squared_distance(X, rows[first + lane], centers, packed.ids[favorite])
            scratch.limit[lane] = best[lane] * (1 + 2.0**-22)
            second[lane] = lowers[favorite, lane] = np.inf
        limit = load(scratch.limit, 0)
        rest = like(np.inf, limit)
        for j in range(len(packed.ids)):
            bound = load(lowers, (j, 0))
            rest = select(bound <= limit, rest, minimum(bound, rest))
            contenders = bits(bound <= limit) & ((1 << n_lanes) - 1)
            while contenders:
                lane = lowest_bit(contenders)
                contenders &= contenders - 1
                squared = squared_distance(X, rows[first + lane], centers, packed.ids[j])
                scratch.nearest[lane] = np.float32(j) if squared < best[lane] else scratch.nearest[lane]
                second[lane] = minimum(maximum(squared, best[lane]), second[lane])
                best[lane] = minimum(squared, best[lane])
                n_measured += 1
        store(scratch.limit, 0, rest)

        for lane in range(n_lanes):
            row, center = rows[first + lane], packed.ids[np.uint32(scratch.nearest[lane])]
            upper, lower = above(best[lane]), below(minimum(second[lane], scratch.limit[lane]))
            if packed.only_movers:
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
