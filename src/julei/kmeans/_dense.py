"""Dense rows: a float32 filter on dot products, with its near-ties settled in float64."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats, round_up
from julei._engine.euclidean import (
    dot_products,
    fill_paired_distances,
    fill_squared_distances,
    squared_distances,
)
from julei._engine.host import COLUMNS, LANES, SUM_LANES
from julei._engine.jit import inline, kernel
from julei._engine.memory import load, load_lanes, prefetch, store
from julei._engine.threads import Block, Threads
from julei._engine.tiles import new_tile, pack
from julei._engine.vector import (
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
from julei.kmeans._bounds import UNDERFLOW, Bounds, above, below, record_movers
from julei.kmeans._rows import Search
from julei.kmeans._sums import Sums, add_vector, add_weight

_ORIGIN_SAMPLE = 255
_MOST_FILTERED_FEATURES = 2**18  # beyond this, the filter's error bound no longer holds
_EXACT_LANES = LANES // 2


class Panel(NamedTuple):
    """Centres as the filter reads them: float32, about an origin amid the data.

    A centre c scores |c|² - 2 x·c against a row x, which is their squared distance less |x|².
    """

    ids: Array
    points: Array  # -2c
    norms: Array  # |c|², then infinity up to a whole register tile
    origin: Array


class DenseRows:
    """A float32 or float64 array, read in place. Implements `Rows`."""

    def __init__(self, X: Array) -> None:
        self._X = X
        self.shape, self.precision, self.row_size = (len(X), X.shape[1]), X.dtype, float(X.shape[1])
        # Any origin gives the same labels; one amid the rows leaves the fewest in doubt.
        sample = np.sort(X[:: -(-len(X) // _ORIGIN_SAMPLE)], axis=0)
        self._origin = np.zeros(round_up(X.shape[1], SUM_LANES), X.dtype)
        self._origin[: X.shape[1]] = sample[len(sample) // 2]

    def take(self, indices: Array) -> Floats:
        return self._X[indices].astype(np.float64, copy=False)

    def search(self, centers: Floats, movers: Array | None = None) -> Search:
        n_features = self.shape[1]
        if n_features > _MOST_FILTERED_FEATURES:
            return lambda rows, bounds: len(rows)
        ids = np.arange(len(centers)) if movers is None else movers
        norms = np.empty(round_up(len(ids), COLUMNS), np.float32)
        panel = Panel(ids, np.empty((len(ids), n_features), np.float32), norms, self._origin)
        radius = _fill_panel(centers, panel)

        def run(rows: Array, bounds: Bounds) -> int:
            tile, found = new_tile(n_features, np.float32), np.empty((4, LANES), np.float32)
            return _filter(self._X, rows, panel, radius, movers is not None, bounds, tile, found)

        return run

    def exact_search(self, centers: Floats) -> Callable[[Array, Bounds], None]:
        def run(rows: Array, bounds: Bounds) -> None:
            tile, found = new_tile(self.shape[1], np.float64), np.empty((3, _EXACT_LANES))
            _settle(self._X, rows, centers, bounds, tile, found)

        return run

    def distances_to(self, points: Floats, dtype: np.dtype[Any]) -> Callable[[int, int, Array, int], None]:
        rounded = points.astype(dtype, copy=False)

        def fill(start: int, stop: int, out: Array, base: int) -> None:
            tile = new_tile(self.shape[1], dtype)
            fill_squared_distances(self._X[start:stop], rounded, tile, out, start - base)

        return fill

    def errors(self, centers: Floats, labels: Array, threads: Threads) -> Floats:
        errors = np.empty(self.shape[0])

        def fill(block: Block) -> None:
            part = slice(*block)
            fill_paired_distances(self._X[part], centers, labels[part], errors[part])

        threads.map(fill, threads.blocks(self.shape[0], 6 + self.row_size / 2))
        return errors

    def transfer(self, start: int, stop: int, weights: Floats, old: Array, new: Array, sums: Sums) -> None:
        _transfer(self._X, start, stop, weights, old, new, sums)


@kernel
def _fill_panel(centers: Floats, panel: Panel) -> float:
    """Fill in the points and norms, and return the greatest |c|."""
    largest = 0.0
    for j in range(len(panel.norms)):
        panel.norms[j] = np.inf
        if j < len(panel.ids):
            squares = broadcast(0.0, SUM_LANES)
            for feature in range(0, centers.shape[1], SUM_LANES):
                origin = widen(load_lanes(panel.origin, feature, SUM_LANES))
                point = load_lanes(centers, (panel.ids[j], feature), SUM_LANES) - origin
                store(panel.points, (j, feature), point * -2.0)
                squares += point * point
            norm = total(squares)
            panel.norms[j] = norm
            largest = maximum(largest, norm)
    return sqrt(largest)  # type: ignore[no-any-return]


@inline
def _rank(score: Lanes, j: float, nearest: Lanes, best: Lanes, second: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Enter centre j into each lane's two least scores. On a tie the earlier centre stays nearest."""
    return select(score < best, j, nearest), minimum(score, best), minimum(maximum(score, best), second)


@kernel
def _filter(
    X: Array,
    rows: Array,
    panel: Panel,
    radius: float,
    only_movers: bool,
    bounds: Bounds,
    tile: Array,
    found: Array,
) -> int:
    """The `Search` of dense rows. `found` carries a tile's results from lanes to rows."""
    n_features, n_doubtful = X.shape[1], 0
    # Relative error of a sum over the features, with room for rounding x and c and for the steps below.
    rounding = (n_features + 12) * 2.0**-24 * 1.02
    for first in range(0, len(rows), LANES):
        pack(tile, X, rows, first, panel.origin)
        nearest = norm = broadcast(np.float32(0), LANES)
        for feature in range(n_features):
            x = load(tile, (feature, 0))
            norm = fma(x, x, norm)
        best = second = like(np.inf, norm)
        for j in range(0, len(panel.ids), COLUMNS):
            products = dot_products(tile, panel.points, j)
            for column in range(COLUMNS):
                score = products[column] + panel.norms[j + column]
                nearest, best, second = _rank(score, j + column, nearest, best, second)

        # A score errs by at most rounding × (2|x||c| + |c|²). A centre with |c| beyond twice (|x| + the second
        # distance) is too far to matter, so one outlying centre doesn't put every row in doubt.
        length = sqrt(norm)
        reach = minimum((length + sqrt(maximum(norm + second, 0.0))) * 2.0, radius)
        score_error = (length * 2.0 + reach) * reach * rounding
        norm_error = norm * rounding
        # |x|² cancels between two scores, but the definition's own float64 rounding, 2⁻²⁹ of ours, doesn't.
        is_sure = second - best > (score_error + norm_error * 2.0**-24 + UNDERFLOW) * 2.0
        error = score_error + norm_error
        store(found, (0, 0), nearest)
        store(found, (1, 0), above(norm + best + error))
        store(found, (2, 0), below(norm + second - error))
        store(found, (3, 0), below(norm + best - error))

        sure = bits(is_sure)
        for lane in range(LANES if first + LANES <= len(rows) else len(rows) - first):
            row, center = rows[first + lane], panel.ids[np.uint32(found[0, lane])]
            upper, lower = found[1, lane], found[2, lane]
            if only_movers:
                is_done = record_movers(bounds, row, center, upper, found[3, lane], lower)
            else:
                bounds.labels[row], bounds.upper[row], bounds.lower[row] = center, upper, lower
                is_done = (sure >> lane) & 1 == 1
            rows[n_doubtful] = row
            n_doubtful += 0 if is_done else 1
    return n_doubtful


@kernel
def _settle(X: Array, rows: Array, centers: Floats, bounds: Bounds, tile: Array, found: Floats) -> None:
    for first in range(0, len(rows), _EXACT_LANES):
        pack(tile, X, rows, first, None)
        nearest = best = second = broadcast(np.inf, _EXACT_LANES)
        for j in range(0, len(centers), COLUMNS):
            distances = squared_distances(tile, centers, j)
            for column in range(COLUMNS):
                if j + column < len(centers):
                    nearest, best, second = _rank(distances[column], j + column, nearest, best, second)
        store(found, (0, 0), nearest)
        store(found, (1, 0), above(best))
        store(found, (2, 0), below(second))
        for lane in range(_EXACT_LANES if first + _EXACT_LANES <= len(rows) else len(rows) - first):
            row = rows[first + lane]
            bounds.labels[row], bounds.upper[row] = found[0, lane], found[1, lane]
            bounds.lower[row] = found[2, lane]


@kernel
def _transfer(X: Array, start: int, stop: int, weights: Floats, old: Array, new: Array, sums: Sums) -> None:
    for first in range(start, stop, LANES):
        changed = bits(load(old, first) != load(new, first))
        while changed:
            row = first + lowest_bit(changed)
            changed &= changed - 1
            source, target, weight = old[row], new[row], weights[row]
            old[row] = target
            if weight == 0:
                continue
            add_weight(sums, target, weight)
            if source >= 0:
                add_weight(sums, source, -weight)
            for feature in range(0, X.shape[1], SUM_LANES):
                x = widen(load_lanes(X, (row, feature), SUM_LANES))
                add_vector(sums, target, feature, weight, x)
                if source >= 0:
                    add_vector(sums, source, feature, -weight, x)
