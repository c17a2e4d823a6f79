"""Add up the change in cost that each candidate of a tile would bring to a span of rows.

A row at `near` from its medoid, `far` from the next and d from the candidate has the term
weight × (min(d, far) - near). A negative term is a gain whichever medoid is removed. A positive term is a loss
only if the row's own medoid is removed. Each candidate has a lane, so its sums take the rows in order.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty, middle
from julei._backends.threads import Block
from julei._compile.jit import by_type, kernel
from julei._simd.euclidean import squared_distances
from julei._simd.host import COLUMNS, LANES
from julei._simd.memory import load_lanes, store
from julei._simd.packed import WIDTH, row_feature
from julei._simd.vector import broadcast, fma, maximum, minimum, sqrt, widen
from julei.distances.kernels._dispatch import DistanceKernel, tile_distances
from julei.distances.kernels._euclidean import ARC, ROOT, Euclidean
from julei.kmedoids._medoids import Medoids
from julei.kmedoids._rows import MedoidRows

SPAN = 64  # the maximum number of rows in one float32 sum
_MAX_SLACK = 2.0**-10  # of a row's cost; with more, float32 would misrank candidates or leave many undecided


class Float64Rows(NamedTuple):
    """Rows whose distances are computed in float64, by any distance kernel."""

    points: Array  # float32 if that loses nothing
    weights: Floats
    near: Floats
    far: Floats
    distance_kernel: DistanceKernel


class Float32Frame(NamedTuple):
    """How Euclidean rows become float32 points, as (coordinates - origin) × factor, and the error of that."""

    origin: Floats
    factor: float
    takes_root: bool
    unit: float  # of the points' distances
    error: float  # a row's distance is off by at most this share of itself,
    slacks: Floats  # plus this much


class Float32Rows(NamedTuple):
    """Rows in float32. `near` is raised by the error, so no gain is too low and no loss too high."""

    points: Array
    weights: Array
    near: Array
    far: Array
    frame: Float32Frame


Members = Float64Rows | Float32Rows


def float32_frame(rows: MedoidRows) -> Float32Frame | None:
    """Return a frame that puts every point within the unit ball, if float32 can serve these rows."""
    euclidean = rows.distance_kernel
    if not isinstance(euclidean, Euclidean) or euclidean.correction == ARC or rows.weights.min() < 2.0**-40:
        return None
    origin = middle(rows.take(np.arange(0, len(rows), 1 + len(rows) // 64)))
    lengths = np.zeros((len(rows.packed), WIDTH))
    for feature, value in enumerate(origin):
        lengths += np.square(rows.packed[:, feature] - value)
    if lengths.max() < 2.0**-800:
        return None
    factor, takes_root = 2.0 ** -math.frexp(math.sqrt(lengths.max()))[1], euclidean.correction == ROOT
    unit = euclidean.scale / factor ** (1 if takes_root else 2)
    lengths = np.sqrt(lengths) * factor if takes_root else lengths * factor**2
    # With u = 2⁻²⁴, rounding a row x and a candidate moves their distance d by at most u (2|x| + d). Each feature
    # and each row of a span add u more of d, and underflow adds less than 2⁻⁶⁰.
    error, slacks = (len(origin) + SPAN + 16) * 2.0**-24, unit * (2.0**-22 * lengths.reshape(-1) + 2.0**-60)
    return Float32Frame(origin, factor, takes_root, unit, error, slacks)


class Terms:
    """The rows that `order` lists, ready for `add_terms`. They are float32 if the frame is precise enough."""

    def __init__(self, medoids: Medoids, order: Array, frame: Float32Frame | None) -> None:
        rows = self._rows = medoids.rows
        weights, near, far = rows.weights[order], medoids.nearest.near[order], medoids.nearest.far[order]
        slack = 0.0 if frame is None else frame.error * near + frame.slacks[order]
        # The error is compared with the median cost, since the rounding of a far row would drown the others' gains.
        costs = (weights * near)[:: 1 + len(near) // 256]
        self._frame = frame if (weights * slack).mean() <= _MAX_SLACK * np.median(costs) else None
        self.lanes = WIDTH if self._frame is None else LANES
        self.members: Members
        if frame is None or self._frame is None:
            points = self._points(order, rows.dtype)
            self.members = Float64Rows(points, weights, near, far, rows.distance_kernel)
        else:
            near, far = (near + slack) / frame.unit, far / frame.unit
            weights, near, far = np.array([weights, near, far], np.float32)
            self.members = Float32Rows(self._points(order, np.float32), weights, near, far, frame)

    def tiles(self, candidates: Array) -> Array:
        """Return a whole number of tiles of candidates."""
        points = self._points(candidates, np.float64 if self._frame is None else np.float32)
        tiles = aligned_empty((len(points) // self.lanes, points.shape[1], self.lanes), points.dtype)
        tiles[:] = points.reshape(len(tiles), self.lanes, -1).transpose(0, 2, 1)
        return tiles

    def _points(self, listed: Array, dtype: Any) -> Array:
        packed, threads, frame = self._rows.packed, self._rows.threads, self._frame
        origin, factor = (np.zeros(packed.shape[1]), 1.0) if frame is None else (frame.origin, frame.factor)
        points = np.empty((len(listed), len(origin)), dtype)

        def fill(block: Block) -> None:
            _gather(packed, listed[slice(*block)], origin, factor, points[slice(*block)])

        threads.map(fill, threads.blocks(len(listed), 4 * len(origin)))
        return points


@kernel
def _gather(packed: Floats, listed: Array, origin: Floats, factor: float, out: Array) -> None:
    for i in range(len(listed)):
        for feature in range(len(origin)):
            out[i, feature] = (row_feature(packed, listed[i], feature) - origin[feature]) * factor


def _add_float64(
    members: Any, tiles: Array, tile: int, start: int, stop: int, gains: Floats, losses: Floats
) -> None:
    gain, loss = load_lanes(gains, 0, WIDTH), load_lanes(losses, 0, WIDTH)
    for i in range(start, stop):
        distances = tile_distances(members.distance_kernel, tiles, tile, members.points, i)
        terms = (minimum(distances, members.far[i]) - members.near[i]) * members.weights[i]
        gain -= minimum(terms, 0.0)
        loss += maximum(terms, 0.0)
    store(gains, 0, gain)
    store(losses, 0, loss)


def _add_float32(
    members: Any, tiles: Array, tile: int, start: int, stop: int, gains: Floats, losses: Floats
) -> None:
    gain = loss = broadcast(np.float32(0), LANES)
    candidates, frame = tiles[tile], members.frame
    for first in range(start, stop, COLUMNS):
        squares = squared_distances(candidates, members.points, first)
        for column in range(COLUMNS):
            if first + column < stop:
                i = np.uint64(first + column)
                distances = sqrt(squares[column]) if frame.takes_root else squares[column]
                changes = minimum(distances, members.far[i]) - members.near[i]
                gain = fma(minimum(changes, 0.0), members.weights[i], gain)
                loss = fma(maximum(changes, 0.0), members.weights[i], loss)
    store(gains, 0, load_lanes(gains, 0, LANES) - widen(gain) * (frame.unit * (1 + frame.error)))
    store(losses, 0, load_lanes(losses, 0, LANES) + widen(loss) * (frame.unit * (1 - frame.error)))


# add_terms(members, tiles, tile, start, stop, gains, losses), for at most SPAN rows.
add_terms: Any = by_type({Float64Rows: _add_float64, Float32Rows: _add_float32})
