"""Compiled code sees a metric as a distance kernel, which measures from one row to the sixteen rows of a tile.

It gives *reduced* distances, which order pairs as the metric does and may be cheaper; `corrected` turns them
into the metric's own. A function that takes a distance kernel is compiled once for each of the four kinds.

Each lane meets the features in order and nothing is fused, so a pair has one distance, bit for bit, whichever of
its rows is in the tile.
"""

from typing import Any

import numpy as np

from julei._backends.arrays import Floats
from julei._compile.jit import by_type, inline, kernel
from julei._simd.memory import load_lanes, store
from julei._simd.packed import WIDTH
from julei._simd.vector import Lanes
from julei.distances.kernels._columnwise import Columnwise, columnwise_distances
from julei.distances.kernels._euclidean import Euclidean, euclidean_correction, squared_tile_distances
from julei.distances.kernels._lookup import Lookup, looked_up_distances
from julei.distances.kernels._ratio import Ratio, ratio_distances

DistanceKernel = Euclidean | Columnwise | Lookup | Ratio


def _unchanged(distance_kernel: Any, reduced: Lanes) -> Lanes:
    return reduced


# reduced_distances(distance_kernel, packed, tile, rows, row): `rows` is packed or a plain float64 array.
_REDUCED: dict[type, Any] = {
    Euclidean: squared_tile_distances,
    Columnwise: columnwise_distances,
    Lookup: looked_up_distances,
    Ratio: ratio_distances,
}
reduced_distances: Any = by_type(_REDUCED)
# corrected(distance_kernel, reduced), for a vector.
corrected: Any = by_type(
    {Euclidean: euclidean_correction, Columnwise: _unchanged, Lookup: _unchanged, Ratio: _unchanged}
)


@inline
def tile_distances(
    distance_kernel: DistanceKernel, packed: Floats, tile: int, rows: Floats, row: int
) -> Lanes:
    """The metric's distances from one row to a tile's rows."""
    return corrected(distance_kernel, reduced_distances(distance_kernel, packed, tile, rows, row))


@kernel
def fill_distances(
    distance_kernel: DistanceKernel, packed: Floats, rows: Floats, start: int, stop: int, out: Floats
) -> None:
    """Set `out[i, j]`, for i from `start` to `stop`, to the distance from row i to the packed row j."""
    cached = 1 + 2048 // packed.shape[1] // 4  # tiles
    for first in range(0, len(packed), cached):
        for row in range(start, stop):
            for tile in range(first, first + cached if first + cached < len(packed) else len(packed)):
                store(out, (row, tile * WIDTH), tile_distances(distance_kernel, packed, tile, rows, row))


def correct(distance_kernel: DistanceKernel, reduced: Any) -> Floats:
    """Return the metric's distances, from reduced ones."""
    distances = np.array(reduced, np.float64, order="C")
    if isinstance(distance_kernel, Euclidean):
        _correct(distance_kernel, distances.reshape(-1))
    return distances


@kernel
def _correct(distance_kernel: Euclidean, values: Floats) -> None:
    for first in range(0, len(values), WIDTH):
        store(values, first, corrected(distance_kernel, load_lanes(values, first, WIDTH)))


def reduced_limits(distance_kernel: DistanceKernel, distances: Floats) -> Floats:
    """Return the greatest reduced distance that is within each of some distances, which are not negative.

    Floats are in the order of their bits, so these are found from the top: seven at a time for a lone distance.
    """
    within, step = np.zeros(len(distances), np.int64), 7 if len(distances) == 1 else 1
    digits = np.arange(1, 2**step)[:, None]
    for shift in range(63 - step, -1, -step):
        tried = (within | digits << shift).view(np.float64)
        within |= (np.isfinite(tried) & (correct(distance_kernel, tried) <= distances)).sum(axis=0) << shift
    return within.view(np.float64)
