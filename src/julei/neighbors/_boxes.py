"""Lower bounds on the reduced distances from queries to the rows in a k-d tree's boxes."""

from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._compile.jit import by_type, inline
from julei._simd.packed import WIDTH, tile_feature
from julei._simd.padded import set_lanes
from julei._simd.vector import Lanes, broadcast, fma, maximum, minimum
from julei.distances.kernels._columnwise import MINKOWSKI, Columnwise
from julei.distances.kernels._dispatch import reduced_distances
from julei.distances.kernels._euclidean import Euclidean
from julei.distances.kernels._lookup import Lookup
from julei.distances.kernels._ratio import Ratio
from julei.neighbors._kd_tree import RoundedTree


class OneBox(NamedTuple):
    """One node's box, against a query in each lane."""

    boxes: Floats
    node: Any


class LeafBoxes(NamedTuple):
    """The boxes of sixteen tiles, one in each lane, against one query."""

    boxes: Floats
    tile: int
    query: int


class RowBoxes(NamedTuple):
    """The rows of a tile, each a box of its own, against one query."""

    tiles: Array
    tile: int
    query: int


def _gaps_to_one(box: Any, rows: Floats, feature: int) -> Lanes:
    x, side = tile_feature(rows, 0, feature), np.uint64(feature)
    return x - minimum(maximum(x, box.boxes[box.node, side, 0]), box.boxes[box.node, side, 1])


def _gaps_to_leaves(box: Any, rows: Floats, feature: int) -> Lanes:
    x = rows[0, np.uint64(feature), np.uint64(box.query)]
    low = tile_feature(box.boxes, box.tile, 2 * feature)
    high = tile_feature(box.boxes, box.tile, 2 * feature + 1)
    return x - minimum(maximum(x, low), high)


def _gaps_to_rows(box: Any, rows: Floats, feature: int) -> Lanes:
    return tile_feature(box.tiles, box.tile, feature) - rows[0, np.uint64(feature), np.uint64(box.query)]


_gaps: Any = by_type({OneBox: _gaps_to_one, LeafBoxes: _gaps_to_leaves, RowBoxes: _gaps_to_rows})


@inline
def rounded_bounds(rounded: RoundedTree, box: Any, rows: Array) -> Lanes:
    """Return float32 bounds from a rounded tree's boxes. They leave room for rounding a limit to float32."""
    sums = broadcast(np.float32(0), WIDTH)
    for feature in range(rows.shape[1]):
        gaps = _gaps(box, rows, feature)
        sums = fma(gaps, gaps, sums)
    return maximum((sums - rounded.blur) * rounded.shrink, 0.0)


# Rounding is monotone, so the distance from the gaps to a box is at most that to any row in it, as computed.


def _euclidean_box(distance_kernel: Any, box: Any, rows: Floats) -> Lanes:
    sums = broadcast(0.0, WIDTH)
    for feature in range(rows.shape[1]):
        gaps = _gaps(box, rows, feature)
        sums += gaps * gaps
    return sums


def _columnwise_box(distance_kernel: Any, box: Any, rows: Floats) -> Lanes:
    for feature in range(rows.shape[1]):
        set_lanes(rows, (1, feature, 0), _gaps(box, rows, feature))
    bounds = reduced_distances(distance_kernel, rows, 1, rows, 2 * WIDTH)
    # Minkowski's powers are not quite monotone.
    return bounds * (1 - 2.0**-30) if distance_kernel.kind == MINKOWSKI else bounds


def _no_box(distance_kernel: Any, box: Any, rows: Floats) -> Lanes:
    return broadcast(0.0, WIDTH)


box_bounds: Any = by_type(
    {Euclidean: _euclidean_box, Columnwise: _columnwise_box, Lookup: _no_box, Ratio: _no_box}
)
