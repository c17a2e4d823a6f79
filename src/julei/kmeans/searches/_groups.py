"""Bounds for wide rows: one on the distance to each group of centres (Ding and others, 2015).

A bound loosens only by the greatest drift in its own group, and a row is compared only with the groups whose bounds
cross its upper one. A group is whole tiles of the prefilter, and holds centres that are alike. Where there are
principal axes, a bound may instead loosen by the drift of the centres *near* the row's own, as long as the others are
too far from that centre to matter. In real data, tight clusters have slow neighbours.

When groups are formed afresh, each starts from the row's lowest bound. If only a few centres still move, they are put
together in that way, as the movers of `_bounds` are.

Like those of `_bounds`, these bounds leave the row's own centre out, and are rounded outwards.
"""

import math
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty, frozen, round_up
from julei._backends.threads import Block, Threads
from julei._compile.jit import kernel
from julei._simd.euclidean import fill_squared_distances
from julei._simd.host import LANES
from julei._simd.padded import item, read, write
from julei._simd.tiles import new_tile
from julei._simd.vector import bits, broadcast, maximum, min_lane, minimum
from julei.kmeans.searches._bounds import DOWN, SLACK, UP, Bounds, measure_drift
from julei.kmeans.searches._float_search import PackedCenters, filter_rows
from julei.kmeans.searches._prefilters import PrefilteredRows, quantizing_pays
from julei.kmeans.searches._wide_search import CenterSearch

_N_NEAR = 8
_SAMPLE = 128  # rows
_HUGE = np.finfo(np.float32).max
_MAX_SHARE = 0.95  # of the bounds; where more will cross, forming the groups afresh loses next to nothing
_MIN_SAVING = 0.2  # of the bounds that will cross, for groups by drift alone to replace the present ones
_MAX_GROWTH = 1.5  # of the groups' ranges on the first principal axis, over what they were when formed


class _GroupMotion(NamedTuple):
    drift: Array  # of each centre
    group_drift: Array  # the greatest in each group
    floors: Array  # 0 for each group, and infinity past the last
    near_drift: Array  # of each centre: the greatest among those near it
    near_radius: Array  # a lower bound on its distance to all that aren't near


def group_shape(k: int, n_features: int) -> tuple[int, int]:
    """Return the number of groups, and their size. There is about one group for every four features at most."""
    size = LANES * -(-k // (LANES * round_up(n_features // 4 + 1, LANES)))
    return -(-k // size), size


def row_bytes(k: int, n_features: int) -> int:
    """Return the memory of a row's bounds in a search without principal axes, or 0 if that doesn't pay."""
    return 4 * round_up(group_shape(k, n_features)[0], LANES) if quantizing_pays(k, n_features) else 0


class GroupSearch:
    """Keeps the labels of wide rows up to date. It starts from whatever `bounds` hold, if they hold anything."""

    def __init__(self, bounds: Bounds) -> None:
        self._bounds, self._first_ranges = bounds, 0.0
        self.members = np.empty((0, LANES), np.intp)  # [group, :]: its centres, or -1 for none
        self.lower = np.empty((len(bounds.labels), 0), np.float32)  # [row, group], and infinity past the last

    def reopen(self, rows: Array) -> None:
        """Take note that others have changed the labels of some rows."""
        self.lower[rows] = 0

    def renumber(self, numbers: Array) -> None:
        """Give the centres new numbers, or -1 to drop them."""
        self.members = np.append(numbers, -1)[self.members]

    def run(
        self, wide: PrefilteredRows, previous: Floats, centers: Floats, undecided: Array, threads: Threads
    ) -> list[Array]:
        """Label the rows, and return those that are too near a tie, as stretches of `undecided`."""
        bounds, drift, old = self._bounds, measure_drift(previous, centers), self.lower
        if not len(previous):
            bounds.labels[:], bounds.upper[:] = 0, np.inf
        members, share = self._choose_groups(wide, len(previous), keys := wide.keys(centers), drift)
        if is_regrouped := members is not self.members:
            self.members = members
            self._first_ranges = _ranges(keys, members) if wide.projection else 0
            if (width := round_up(len(members), LANES)) != old.shape[1]:
                self.lower = aligned_empty((len(old), width), np.float32)
        lower, (drifts, floors) = self.lower, np.zeros((2, self.lower.shape[1]), np.float32)
        drifts[: len(members)], floors[len(members) :] = _greatest(drift, members), np.inf
        motion = _GroupMotion(drift, drifts, floors, *_measure_near(wide, centers, drift))
        search = CenterSearch.of(wide.X, centers, members, wide.prefilter(centers, members))

        def search_block(block: Block) -> Array:
            if is_regrouped:
                if old.size:
                    _join_bounds(bounds, old, *block)
                lower[slice(*block)] = 0
            rows = undecided[slice(*block)]
            rows = rows[: _loosen(bounds, lower, *block, motion, rows)]
            self.reopen(rows := rows[: search.run(rows, bounds, lower)])
            if len(rows) > LANES:
                return rows[: filter_rows(wide.X, PackedCenters.of(centers, None, wide.origin), rows, bounds)]
            return rows

        work = 10 + wide.X.shape[1] + search.row_work * max(share, 1 / 8)
        return threads.map(search_block, threads.even_blocks(len(lower), work))

    def _choose_groups(
        self, wide: PrefilteredRows, n_old: int, keys: Floats, drift: Array
    ) -> tuple[Array, float]:
        """Return the present groups or better ones, and about the share of their bounds that will cross."""
        n_features = wide.X.shape[1]
        if not (n_old and self.lower.size):
            return _in_bands(keys, drift, n_features), 1
        sample = slice(0, None, 1 + len(self.lower) // _SAMPLE)
        gaps = self.lower[sample, : len(self.members)] - self._bounds.upper[sample, None].clip(0, _HUGE)
        free = np.flatnonzero(self.members < 0)[: len(keys) - n_old]
        self.members.flat[free] = np.arange(n_old, n_old + len(free))
        has_all = n_old + len(free) == len(keys)
        share = float((gaps <= _greatest(drift, self.members)).mean()) if has_all else 1
        if wide.projection:
            if has_all and _ranges(keys, self.members) > _MAX_GROWTH * self._first_ranges:
                share = 1
        else:
            by_drift = _in_order(np.argsort(drift), n_features)
            new_share = float((gaps.min(axis=1, keepdims=True) <= _greatest(drift, by_drift)).mean())
            if new_share < (1 - _MIN_SAVING) * share:
                return by_drift, new_share
        return (self.members, share) if share <= _MAX_SHARE else (_in_bands(keys, drift, n_features), 1)


def _in_order(order: Array, n_features: int) -> Array:
    members = np.full(group_shape(len(order), n_features), -1)
    members.flat[: len(order)] = order
    return members


def _in_bands(keys: Floats, drift: Array, n_features: int) -> Array:
    """Cut the centres into bands by their keys, and each band into groups by their drift."""
    (n_groups, size), order = group_shape(len(keys), n_features), keys.argsort()
    bands = np.arange(len(order)) // (size * math.isqrt(n_groups))
    return _in_order(order[np.lexsort((drift[order], bands))], n_features)


def _greatest(drift: Array, members: Array) -> Array:
    return np.asarray(drift[members].max(axis=1, initial=0, where=members >= 0))


def _ranges(keys: Floats, members: Array) -> float:
    """Return the sum of the groups' ranges of keys."""
    filled = np.where(members < 0, members.max(axis=1, keepdims=True), members)
    return float(np.ptp(keys[filled], axis=1).sum())


def _measure_near(wide: PrefilteredRows, centers: Floats, drift: Array) -> tuple[Array, Array]:
    """Return `near_drift` and `near_radius`, by the centres' projections. Without those, they bound nothing."""
    k = len(centers)
    if wide.projection is None or not _N_NEAR + 1 < k <= len(wide.X) / k:
        return np.full(k, np.inf, np.float32), np.zeros(k, np.float32)
    points, squares = wide.projection.principal.project(centers, Threads(1)), np.empty((k, k))
    fill_squared_distances(frozen(points), points, new_tile(points.shape[1], np.float64), squares, 0)
    np.fill_diagonal(squares, np.inf)
    limits = np.partition(squares, _N_NEAR, axis=1)[:, _N_NEAR]
    # A far centre's projection is no longer than this one's plus their distance.
    radii, lengths = np.sqrt(limits), np.sqrt(np.einsum("ij,ij->i", points, points))
    radii -= 2 * wide.projection.principal.error * (lengths + radii) + SLACK
    return np.where(squares < limits[:, None], drift, 0).max(axis=1), radii.astype(np.float32)


@kernel
def _join_bounds(bounds: Bounds, lower: Array, start: int, stop: int) -> None:
    """Leave the lowest of each row's bounds in `bounds`, where it outlasts the groups."""
    for row in range(np.uint64(start), np.uint64(stop)):
        lowest = broadcast(np.float32(np.inf), LANES)
        for group in range(0, lower.shape[1], LANES):
            lowest = minimum(read(lower, (row, group), LANES), lowest)
        to_all = maximum(minimum(bounds.to_movers[row], bounds.to_rest[row]), min_lane(lowest))
        bounds.to_movers[row] = bounds.to_rest[row] = to_all


@kernel
def _loosen(
    bounds: Bounds, lower: Array, start: int, stop: int, motion: _GroupMotion, open_rows: Array
) -> int:
    """Loosen a block's bounds, list the rows whose bounds cross, and return their number.

    A lower bound that another search has left in `bounds` moves into those of the groups.
    """
    n_open = 0
    for row in range(np.uint64(start), np.uint64(stop)):
        own, to_all = item(bounds.labels, row), minimum(bounds.to_movers[row], bounds.to_rest[row])
        upper, crossed = (bounds.upper[row] + item(motion.drift, own)) * np.float32(UP), 0
        bounds.upper[row], bounds.to_movers[row], bounds.to_rest[row] = upper, 0, 0
        for group in range(0, lower.shape[1], LANES):
            before = maximum(to_all, read(lower, (row, group), LANES))
            nearby = minimum(item(motion.near_radius, own) - upper, before - item(motion.near_drift, own))
            # An infinite drift can make either NaN, and then what follows it holds.
            loosened = maximum(nearby, before - read(motion.group_drift, group, LANES))
            loosened = maximum(loosened * DOWN, read(motion.floors, group, LANES))
            write(lower, (row, group), loosened)
            crossed |= bits(loosened <= upper)
        open_rows[np.uint64(n_open)] = row
        n_open += crossed != 0
    return n_open
