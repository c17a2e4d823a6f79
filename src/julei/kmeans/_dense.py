"""Dense rows, as k-means searches and sums them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from julei._backends.arrays import Array, Floats, frozen, middle, round_up
from julei._backends.threads import Block, Threads
from julei._compile.jit import inline, kernel
from julei._simd.euclidean import fill_paired_distances, fill_squared_distances
from julei._simd.host import LANES, SUM_LANES
from julei._simd.lists import append_lanes
from julei._simd.memory import load, load_lanes, prefetch
from julei._simd.tiles import new_tile, prefetch_row
from julei._simd.vector import widen
from julei.kmeans._bounds import Bounds
from julei.kmeans._float_search import PackedCenters, filter_rows, settle_rows
from julei.kmeans._quantized_search import quantized_search, quantizing_pays
from julei.kmeans._rows import Search
from julei.kmeans._shortcuts import shortcut
from julei.kmeans._sums import Sums, add_vector, add_weight

_ORIGIN_SAMPLE = 255
_FETCHED_AHEAD = 8
_MIN_QUANTIZED_ROWS = 1000  # that repay rounding the centres


class DenseRows:
    """A float32 or float64 array, read in place. Implements `RowMatrix`."""

    def __init__(self, X: Array, origin: Array | None = None) -> None:
        self._X = X
        self.shape, self.precision, self.row_size = (len(X), X.shape[1]), X.dtype, float(X.shape[1])
        # Any origin gives the same labels; one amid the rows leaves the fewest undecided.
        if origin is None:
            origin = np.zeros(round_up(X.shape[1], SUM_LANES), X.dtype)
            origin[: X.shape[1]] = middle(X[:: -(-len(X) // _ORIGIN_SAMPLE)])
        self._origin = origin

    def take(self, indices: Array) -> Floats:
        return self._X.take(indices, axis=0).astype(np.float64, copy=False)

    def subset(self, indices: Array) -> "DenseRows":
        return DenseRows(frozen(self._X.take(indices, axis=0)), self._origin)

    def search(self, centers: Floats, movers: Array | None = None, *, portable: bool = False) -> Search:
        packed = PackedCenters.of(centers, movers, self._origin)
        in_floats = partial(filter_rows, self._X, packed)
        if (
            portable
            or self.shape[0] < _MIN_QUANTIZED_ROWS
            or not quantizing_pays(len(packed.ids), self.shape[1])
        ):
            return in_floats
        in_integers = quantized_search(self._X, centers, packed)
        if movers is not None:
            return in_integers
        return lambda rows, bounds: in_floats(rows[: in_integers(rows, bounds)], bounds)

    def shortcut(self, centers: Floats, n_searched: int) -> Search | None:
        return shortcut(self._X, centers, n_searched)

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
