"""Mean shift under a flat kernel: move each seed to the mean of the rows within the bandwidth, until it rests."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block, Threads
from julei._compile.jit import inline, kernel
from julei._messages.progress import Advance
from julei._simd.packed import WIDTH, pack_rows, tile_feature
from julei._simd.padded import get_lanes, set_lanes
from julei._simd.vector import Lanes, bits, broadcast, lowest_bit, maximum, minimum, select, total
from julei.density._tiled_tree import TiledTree, node_stack
from julei.density.modes._seeds import first_equals
from julei.distances._data import MetricData
from julei.distances.kernels._dispatch import reduced_distances
from julei.neighbors._index import boxed_index
from julei.neighbors._kd_tree import _reduce_upward

_TOLERANCE = 1e-3  # of the bandwidth: a seed that moves no farther is at rest
_MIN_MERGED = 64  # fewer seeds move sooner than the equal ones among them are found


class Modes(NamedTuple):
    centers: Floats
    counts: Floats  # of the rows that each is the mean of
    n_iter: int


class _Balls(NamedTuple):
    """A tree in which to find the rows within a radius of a point."""

    tree: TiledTree  # its lanes past the last row are at infinity
    order: Array
    sums: Floats  # packed by node: the sums of its rows, and then their number
    limit: float  # the radius, as a reduced distance

    @classmethod
    def of(cls, data: MetricData, radius: float, threads: Threads) -> "_Balls":
        index = boxed_index(data, threads)
        tree = TiledTree.of(index, threads)
        padding = tree.packed[-1, :, 1 + (len(data) - 1) % WIDTH :]
        sums = np.zeros((2 * tree.n_leaves, tree.packed.shape[1] + 1))
        leaves, padding[:] = sums[tree.n_leaves :][: len(tree.packed)], 0
        leaves[:, :-1], leaves[:, -1] = tree.packed.sum(axis=2), WIDTH
        leaves[-1, -1], padding[:] = WIDTH - padding.shape[1], np.inf
        _reduce_upward(sums, np.add)
        return cls(tree, index.order, pack_rows(sums, threads), data.band(radius).sure)


def climb(
    data: MetricData, seeds: Array, bandwidth: float, max_iter: int, threads: Threads, advance: Advance
) -> Modes:
    """Return where the seeds come to rest, but for those with no row near. Seeds that meet go on as one."""
    balls, unit = _Balls.of(data, bandwidth, threads), data.metric.distance_kernel.scale  # type: ignore[union-attr]
    points, radius = replace(data, rows=seeds).coordinates(threads), bandwidth / unit
    rested: list[Floats] = []  # in each iteration: the centres, and then their counts
    while len(points):
        if len(points) >= _MIN_MERGED:
            points = points[first_equals(points, threads) == np.arange(len(points))]
        sums = _sums_near(balls, points, len(data) * data.pair_work / 4, threads)
        points, sums = points[sums[:, -1] > 0], sums[sums[:, -1] > 0]
        # Rounding must not take a mean out of a bandwidth of 0.
        means = np.clip(sums[:, :-1] / sums[:, -1:], points - radius, points + radius)
        moves = (np.linalg.norm(means - points, axis=1) > _TOLERANCE * radius) & (len(rested) < max_iter)
        rested.append(np.column_stack([means * unit, sums[:, -1]])[~moves])
        points = means[moves]
        advance(1)
    found = np.concatenate(rested)
    return Modes(found[:, :-1], found[:, -1], len(rested) - 1)


def distinct_modes(data: MetricData, modes: Modes, bandwidth: float, threads: Threads) -> Floats:
    """Return the modes from the densest on, without those that are within the bandwidth of one before.

    Of equally dense modes, that with the greater coordinates comes first.
    """
    centers = replace(data, rows=modes.centers[np.lexsort((*modes.centers.T[::-1], modes.counts))[::-1]])
    balls, points = _Balls.of(centers, bandwidth, threads), centers.coordinates(threads)
    is_kept = np.ones(len(points), bool)
    for block in Threads(1).blocks(len(points), len(points) * data.pair_work):
        _drop_later(balls, points, node_stack(), is_kept, *block)
    return centers.rows[is_kept]


def _sums_near(balls: _Balls, points: Floats, point_work: float, threads: Threads) -> Floats:
    sums = np.empty((len(points), points.shape[1] + 1))

    def fill(block: Block) -> None:
        _add_up(balls, points, node_stack(), np.empty((sums.shape[1], WIDTH)), sums, *block)

    threads.map(fill, threads.blocks(len(points), point_work))
    return sums


@kernel
def _add_up(
    balls: _Balls, points: Floats, pending: Array, lanes: Floats, sums: Floats, start: int, stop: int
) -> None:
    """Sum and count the rows near each point. A node that lies wholly within the radius gives its own sums."""
    (distance_kernel, packed, boxes, n_leaves), n_features = balls.tree, points.shape[1]
    for point in range(start, stop):
        for feature in range(n_features + 1):
            set_lanes(lanes, (feature, 0), 0.0)
        pending[0], depth, counts = 0, 1, broadcast(0.0, WIDTH)
        while depth:
            depth -= 1
            node = pending[depth]
            if node >= n_leaves:
                distances = reduced_distances(distance_kernel, packed, node - n_leaves, points, point)
                counts += select(distances <= balls.limit, broadcast(1.0, WIDTH), 0.0)
                _add_within(packed, node - n_leaves, distances, balls.limit, lanes)
                continue
            near, far = _box_range(boxes, node, points, point)
            _add_within(balls.sums, node, far, balls.limit, lanes)
            depth = _push(pending, depth, node, bits(near <= balls.limit) & bits(far > balls.limit))
        for feature in range(n_features + 1):
            sums[point, feature] = total(get_lanes(lanes, (feature, 0)))
        sums[point, n_features] += total(counts)


@kernel
def _drop_later(balls: _Balls, points: Floats, pending: Array, is_kept: Array, start: int, stop: int) -> None:
    distance_kernel, packed, boxes, n_leaves = balls.tree
    for point in range(start, stop):
        pending[0], depth = 0, int(is_kept[point])
        while depth:
            depth -= 1
            node = pending[depth]
            if node < n_leaves:
                depth = _push(
                    pending, depth, node, bits(_box_range(boxes, node, points, point)[0] <= balls.limit)
                )
                continue
            hits = bits(
                reduced_distances(distance_kernel, packed, node - n_leaves, points, point) <= balls.limit
            )
            while hits:
                other, hits = balls.order[(node - n_leaves) * WIDTH + lowest_bit(hits)], hits & (hits - 1)
                is_kept[other] &= other <= point


@inline
def _box_range(boxes: Floats, node: int, points: Floats, point: int) -> tuple[Lanes, Lanes]:
    """Return the least and greatest squared distances to sixteen boxes. Rounding is monotone, so both are bounds."""
    near, far = broadcast(0.0, WIDTH), broadcast(0.0, WIDTH)
    for feature in range(points.shape[1]):
        below = tile_feature(boxes, node, 2 * feature) - points[point, feature]
        above = points[point, feature] - tile_feature(boxes, node, 2 * feature + 1)
        gaps, spans = maximum(maximum(below, above), 0.0), minimum(below, above)
        near, far = near + gaps * gaps, far + spans * spans
    return near, far


@inline
def _add_within(packed: Floats, tile: int, distances: Lanes, limit: float, lanes: Floats) -> None:
    is_within = distances <= limit
    if bits(is_within):
        for feature in range(packed.shape[1]):
            values = select(is_within, tile_feature(packed, tile, feature), 0.0)
            set_lanes(lanes, (feature, 0), get_lanes(lanes, (feature, 0)) + values)


@inline
def _push(pending: Array, depth: int, node: int, children: int) -> int:
    while children:
        pending[depth], children, depth = (
            node * WIDTH + lowest_bit(children),
            children & (children - 1),
            depth + 1,
        )
    return depth
