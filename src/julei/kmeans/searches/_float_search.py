"""Searches of dense rows: a float32 filter on dot products, and the float64 definition for its near-ties."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, round_up
from julei._compile.jit import inline, kernel
from julei._simd.euclidean import dot_products, squared_distances
from julei._simd.host import COLUMNS, LANES, SUM_LANES
from julei._simd.memory import gather, load, load_lanes, store
from julei._simd.tiles import new_tile, pack, prefetch_rows
from julei._simd.vector import (
    Lanes,
    bits,
    broadcast,
    fma,
    like,
    lowest_bit,
    maximum,
    minimum,
    select,
    sqrt,
    total,
    widen,
)
from julei.kmeans.searches._bounds import UNDERFLOW, Bounds, above, below, record

_MAX_FILTERED_FEATURES = 2**18  # beyond this, the filter's error bound no longer holds
_EXACT_LANES = LANES // 2


class PackedCenters(NamedTuple):
    """Centres as the filter reads them: float32, about an origin amid the data.

    A centre c scores |c|² - 2 x·c against a row x, which is their squared distance less |x|².
    """

    ids: Array
    points: Array  # -2c, then zeros up to a whole register tile
    norms: Array  # |c|², then infinity
    float_ids: Array  # the ids as floats, which the filter loads faster than it could convert them
    origin: Array
    radius: float  # the greatest |c|
    only_movers: bool

    @classmethod
    def of(cls, centers: Floats, movers: Array | None, origin: Array) -> "PackedCenters":
        ids = np.arange(len(centers)) if movers is None else movers
        points = np.zeros((round_up(len(ids), COLUMNS), centers.shape[1]), np.float32)
        norms = np.empty(len(points), np.float32)
        float_ids = np.zeros(len(points), np.float32)
        float_ids[: len(ids)] = ids
        radius = _pack_centers(centers, ids, origin, points, norms)
        return cls(ids, points, norms, float_ids, origin, radius, movers is not None)


def filter_rows(X: Array, packed: PackedCenters, rows: Array, bounds: Bounds) -> int:
    """Implement `Search` with the float32 filter."""
    if X.shape[1] > _MAX_FILTERED_FEATURES:
        return len(rows)
    tile = new_tile(X.shape[1], np.float32)
    return _filter(X, rows, packed, bounds, tile, np.empty((3, LANES), np.float32))


def settle_rows(X: Array, centers: Floats, rows: Array, bounds: Bounds) -> None:
    _settle(X, rows, centers, bounds, new_tile(X.shape[1], np.float64), np.empty((3, _EXACT_LANES)))


@kernel
def _pack_centers(centers: Floats, ids: Array, origin: Array, points: Array, norms: Array) -> float:
    """Fill in the points and norms, and return the greatest |c|."""
    largest = 0.0
    for j in range(len(norms)):
        norms[j] = np.inf
        if j < len(ids):
            squares = broadcast(0.0, SUM_LANES)
            for feature in range(0, centers.shape[1], SUM_LANES):
                shift = widen(load_lanes(origin, feature, SUM_LANES))
                point = load_lanes(centers, (ids[j], feature), SUM_LANES) - shift
                store(points, (j, feature), point * -2.0)
                squares += point * point
            norm = total(squares)
            norms[j] = norm
            largest = maximum(largest, norm)
    return sqrt(largest)  # type: ignore[no-any-return]


@inline
def rank(score: Lanes, j: float, nearest: Lanes, best: Lanes, second: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Enter centre j into each lane's two lowest scores. On a tie the earlier centre stays nearest."""
    return select(score < best, j, nearest), minimum(score, best), minimum(maximum(score, best), second)


@kernel
def _filter(X: Array, rows: Array, packed: PackedCenters, bounds: Bounds, tile: Array, found: Array) -> int:
    """Search tile by tile. `found` carries a tile's results from its lanes to its rows."""
    n_features, n_undecided = X.shape[1], 0
    # Relative error of a sum over the features, with room for rounding x and c and for the steps below.
    rounding = (n_features + 12) * 2.0**-24 * 1.02
    burst = 1 + (LANES - 1) // (len(packed.norms) // COLUMNS)  # the next rows are fetched amid the arithmetic
    for first in range(0, len(rows), LANES):
        pack(tile, X, rows, first, packed.origin)
        ahead = first + LANES
        nearest = norm = broadcast(np.float32(0), LANES)
        for feature in range(n_features):
            x = load(tile, (feature, 0))
            norm = fma(x, x, norm)
        best = second = like(np.inf, norm)
        for j in range(0, len(packed.ids), COLUMNS):
            if ahead < first + 2 * LANES:
                prefetch_rows(X, rows, ahead, burst)
                ahead += burst
            products = dot_products(tile, packed.points, j)
            for column in range(COLUMNS):
                center = np.uint64(j + column)
                score = products[column] + packed.norms[center]
                nearest, best, second = rank(score, packed.float_ids[center], nearest, best, second)

        # A score errs by at most rounding × (2|x||c| + |c|²). A centre with |c| beyond twice (|x| + the second
        # distance) is too far to matter, so one outlying centre doesn't leave every row undecided.
        length = sqrt(norm)
        radius = minimum((length + sqrt(maximum(norm + second, 0.0))) * 2.0, packed.radius)
        score_error = (length * 2.0 + radius) * radius * rounding
        norm_error = norm * rounding
        # |x|² cancels between two scores, but the definition's own float64 rounding, 2⁻²⁹ of ours, doesn't.
        is_sure = second - best > (score_error + norm_error * 2.0**-24 + UNDERFLOW) * 2.0
        error = score_error + norm_error
        upper, lower = above(norm + best + error), below(norm + second - error)
        if packed.only_movers:  # as in `record_movers`, for all lanes at once
            listed = load(rows, first)
            is_own = like(gather(bounds.labels, listed), nearest) == nearest
            upper = minimum(gather(bounds.upper, listed), select(is_own, upper, np.inf))
            lower = select(is_own, lower, below(norm + best - error))
            is_sure = upper < lower
        store(found, (0, 0), nearest)
        store(found, (1, 0), upper)
        store(found, (2, 0), lower)

        n_lanes = LANES if first + LANES <= len(rows) else len(rows) - first
        for lane in range(n_lanes):
            row = rows[np.uint64(first + lane)]
            if packed.only_movers:
                bounds.upper[row], bounds.to_movers[row] = found[1, lane], found[2, lane]
            else:
                record(bounds, row, np.int32(found[0, lane]), found[1, lane], found[2, lane])
        undecided = ~bits(is_sure) & ((1 << n_lanes) - 1)
        while undecided:
            rows[n_undecided] = rows[first + lowest_bit(undecided)]
            n_undecided += 1
            undecided &= undecided - 1
    return n_undecided


@kernel
def _settle(X: Array, rows: Array, centers: Floats, bounds: Bounds, tile: Array, found: Floats) -> None:
    for first in range(0, len(rows), _EXACT_LANES):
        pack(tile, X, rows, first, None)
        nearest = best = second = broadcast(np.inf, _EXACT_LANES)
        for j in range(0, len(centers), COLUMNS):
            distances = squared_distances(tile, centers, j)
            for column in range(COLUMNS):
                if j + column < len(centers):
                    nearest, best, second = rank(distances[column], j + column, nearest, best, second)
        store(found, (0, 0), nearest)
        store(found, (1, 0), above(best))
        store(found, (2, 0), below(second))
        for lane in range(_EXACT_LANES if first + _EXACT_LANES <= len(rows) else len(rows) - first):
            record(bounds, rows[first + lane], np.int32(found[0, lane]), found[1, lane], found[2, lane])
