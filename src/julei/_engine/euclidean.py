"""Dot products and squared Euclidean distances on tiles."""

from julei._engine.arrays import Array, Floats
from julei._engine.host import COLUMNS, SUM_LANES
from julei._engine.jit import kernel
from julei._engine.memory import load_lanes, store
from julei._engine.tiles import pack, register_tile
from julei._engine.vector import Lanes, broadcast, fma, total, widen


def _add_product(sum_: Lanes, x: Lanes, y: Lanes) -> Lanes:
    return fma(x, y, sum_)


def _add_squared_difference(sum_: Lanes, x: Lanes, y: Lanes) -> Lanes:
    # Not fused: in float64 this is the definition, which settles ties.
    difference = x - y
    return sum_ + difference * difference


dot_products = register_tile(_add_product)
squared_distances = register_tile(_add_squared_difference)


@kernel
def fill_squared_distances(X: Array, points: Array, tile: Array, out: Array, offset: int) -> None:
    """Set `out[j, offset + i]` to the squared distance from `points[j]` to `X[i]`, in the tile's precision.

    X is a whole number of tiles, or reaches the end of `out`.
    """
    for first in range(0, len(X), tile.shape[1]):
        pack(tile, X, None, first, None)
        for j in range(0, len(points), COLUMNS):
            distances = squared_distances(tile, points, j)
            for column in range(COLUMNS):
                if j + column < len(points):
                    store(out, (j + column, offset + first), distances[column])


@kernel
def fill_paired_distances(X: Array, points: Floats, partners: Array, out: Floats) -> None:
    """Set `out[i]` to the float64 squared distance from `X[i]` to `points[partners[i]]`."""
    for i in range(len(X)):
        sums = broadcast(0.0, SUM_LANES)
        for feature in range(0, X.shape[1], SUM_LANES):
            x = widen(load_lanes(X, (i, feature), SUM_LANES))
            difference = x - load_lanes(points, (partners[i], feature), SUM_LANES)
            sums += difference * difference
        out[i] = total(sums)
