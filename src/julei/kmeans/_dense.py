"""Dense rows, as k-means searches and sums them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from julei._backends.arrays import Array, Floats, frozen, middle, round_up
from julei._backends.threads import Block, Threads
from julei._compile.jit import inline, kernel
from julei._simd.euclidean import fill_paired_distances, fill_squared_distances, squared_distance
from julei._simd.host import CODES_PER_LANE, LANES, SUM_LANES
from julei._simd.lists import append_lanes
from julei._simd.memory import load, load_lanes, prefetch
from julei._simd.tiles import new_tile, prefetch_row
from julei._simd.vector import minimum, widen
from julei.kmeans._copies import Copies, find_copies
from julei.kmeans._rows import Search, row_work
from julei.kmeans._sums import Sums, add_vector, add_weight
from julei.kmeans.searches._bounds import Bounds, above
from julei.kmeans.searches._box_search import MAX_BOXED_FEATURES, BoxedTiles
from julei.kmeans.searches._float_search import PackedCenters, filter_rows, settle_rows
from julei.kmeans.searches._prefilters import (
    PrefilteredRows,
    ProjectedRows,
    RowCodes,
    projecting_may_pay,
    quantizing_pays,
)

_ORIGIN_SAMPLE = 255
_FETCHED_AHEAD = 8
_MIN_PREFILTERED_ROWS = 500  # that repay preparing the centres
_MIN_BOXED_ROWS, _MIN_BOXED_CENTERS = 4000, 8


class DenseRows:
    """A float32 or float64 array, read in place. Implements `RowMatrix`."""

    def __init__(self, X: Array, origin: Array | None = None) -> None:
        self._X = X
        self.shape, self.precision, self.row_size = (len(X), X.shape[1]), X.dtype, float(X.shape[1])
        # Any origin gives the same labels; one amid the rows leaves the fewest undecided.
        if origin is None:
            origin = np.zeros(round_up(X.shape[1], LANES), X.dtype)
            origin[: X.shape[1]] = middle(X[:: -(-len(X) // _ORIGIN_SAMPLE)])
        self._origin = origin
        self._boxed: BoxedTiles | None = None
        self._projection: ProjectedRows | None = None
        self._codes: RowCodes | None = None
        self._may_project, self._n_pairs = True, 0  # the pairs with centres that were searched so far

    def take(self, indices: Array) -> Floats:
        return self._X.take(indices, axis=0).astype(np.float64, copy=False)

    def subset(self, indices: Array, threads: Threads) -> "DenseRows":
        subset = DenseRows(frozen(_take(self._X, indices, threads)), self._origin)
        subset._may_project = self._may_project
        if self._projection:
            principal, rows, squares = self._projection
            subset._projection = ProjectedRows(principal, _take(rows, indices, threads), squares[indices])
        return subset

    def copies(self, threads: Threads) -> Copies | None:
        return find_copies(self._X, threads)

    def prepare(self, k: int, threads: Threads) -> None:
        self._n_pairs += self.shape[0] * k
        if self._may_project and projecting_may_pay(self.shape[1], k, self._n_pairs):
            self._projection, self._may_project = ProjectedRows.of(self._X, k, threads), False

    def boxed(self, k: int, threads: Threads) -> BoxedTiles | None:
        if self.shape[1] > MAX_BOXED_FEATURES or self.shape[0] < _MIN_BOXED_ROWS or k < _MIN_BOXED_CENTERS:
            return None
        self._boxed = self._boxed or BoxedTiles.of(self._X, self._origin, threads)
        return self._boxed

    def wide(self, k: int) -> PrefilteredRows | None:
        if k == 1 or self.shape[0] < _MIN_PREFILTERED_ROWS:
            return None
        if self._projection:
            self._codes = None
            return PrefilteredRows(self._X, self._origin, self._projection)
        if not quantizing_pays(k, self.shape[1]):
            return None
        self._codes = self._codes or RowCodes.of(self._X, self._origin)
        return PrefilteredRows(self._X, self._origin, self._codes)

    def search(self, centers: Floats, movers: Array | None = None) -> Search:
        return partial(filter_rows, self._X, PackedCenters.of(centers, movers, self._origin))

    def shortcut(self, centers: Floats) -> Search | None:
        k, n_features = centers.shape
        # It pays where a search takes the cycles of five distances.
        pays = row_work(n_features, k) / CODES_PER_LANE >= 5 * (40 + n_features)
        return partial(tighten, self._X, centers) if pays else None

    def exact_search(self, centers: Floats) -> Callable[[Array, Bounds], None]:
        return partial(settle_rows, self._X, centers)

    def distances_to(self, points: Floats, dtype: np.dtype[Any]) -> Callable[[int, int, Array, int], None]:
        rounded = points.astype(dtype, copy=False)

        def fill(start: int, stop: int, out: Array, base: int) -> None:
            tile = new_tile(self.shape[1], dtype)
            fill_squared_distances(self._X[start:stop], rounded, tile, out, start - base)

        return fill

    def errors(self, centers: Floats, labels: Array, threads: Threads) -> Floats:
        errors = np.empty(self.shape[0])

        def fill(block: Block) -> None:
            rows = slice(*block)
            fill_paired_distances(self._X[rows], centers, labels[rows], errors[rows])

        threads.map(fill, threads.blocks(self.shape[0], 6 + self.row_size / 2))
        return errors

    def transfer(self, start: int, stop: int, weights: Floats, old: Array, new: Array, sums: Sums) -> None:
        _transfer(self._X, start, stop, weights, old, new, sums, np.empty(1024, np.uint32))


def _take(X: Array, indices: Array, threads: Threads) -> Array:
    taken = np.empty((len(indices), X.shape[1]), X.dtype)
    blocks = [slice(*block) for block in threads.blocks(len(indices), 50 + X.shape[1])]
    threads.map(lambda block: X.take(indices[block], 0, taken[block], "clip"), blocks)  # "raise" would buffer
    return taken


@kernel
def tighten(X: Array, centers: Floats, rows: Array, bounds: Bounds) -> int:
    """Measure each open row's distance to its own centre. In many dimensions it grows far less than its bound."""
    n_undecided = 0
    for position in range(len(rows)):
        row, coming = rows[position], rows[position + 4 if position + 4 < len(rows) else position]
        if bounds.upper[coming] >= bounds.to_rest[coming]:
            prefetch_row(X, coming)
        if bounds.upper[row] >= bounds.to_rest[row]:
            bounds.upper[row] = above(squared_distance(X, row, centers, bounds.labels[row]))
        rows[n_undecided] = row
        n_undecided += not bounds.upper[row] < minimum(bounds.to_movers[row], bounds.to_rest[row])
    return n_undecided


@kernel
def _transfer(
    X: Array, start: int, stop: int, weights: Floats, old: Array, new: Array, sums: Sums, moved: Array
) -> None:
    """Implement `RowMatrix.transfer`. `moved` lists a batch of rows, so that they can be fetched ahead."""
    while start < stop:
        n_moved = 0
        while start < stop and n_moved + LANES <= len(moved):
            n_moved = append_lanes(moved, n_moved, start, load(old, start) != load(new, start))
            start += LANES
        for position in range(n_moved):
            if position + _FETCHED_AHEAD < n_moved:
                prefetch_row(X, moved[position + _FETCHED_AHEAD])
                prefetch(weights, moved[position + _FETCHED_AHEAD])
            row = moved[np.uint64(position)]
            source, target, weight = old[row], new[row], weights[row]
            old[row] = target
            if weight > 0:
                _add_row(X, row, weight, sums, np.uint32(target))
                if source >= 0:
                    _add_row(X, row, -weight, sums, np.uint32(source))


@inline
def _add_row(X: Array, row: int, weight: float, sums: Sums, cluster: Any) -> None:
    add_weight(sums, cluster, weight)
    for feature in range(0, X.shape[1], SUM_LANES):
        add_vector(sums, cluster, feature, weight, widen(load_lanes(X, (row, feature), SUM_LANES)))
