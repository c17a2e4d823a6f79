"""Bounds for wide rows: one on the distance to each group of centres (Ding and others, 2015).

A bound loosens only by the greatest drift in its own group, and a row is compared only with the groups whose bounds
cross its upper one. A group is whole tiles of the prefilter, and holds centres that are alike. Where there are
principal axes, a bound may instead loosen by the drift of the centres *near* the row's own, as long as the others are
too far from that centre to matter. In real data, tight clusters have slow neighbours.

Like those of `_bounds`, these bounds leave the row's own centre out, and are rounded outwards.
"""

import math
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty, frozen, round_up
from julei._backends.threads import Block, Threads
from julei._compile.jit import kernel
from julei._simd.byte_products import HAS_BYTE_PRODUCTS
from julei._simd.euclidean import fill_squared_distances
from julei._simd.host import LANES
from julei._simd.padded import item, read, write
from julei._simd.tiles import new_tile
from julei._simd.vector import bits, maximum, minimum
from julei.kmeans.searches._bounds import DOWN, SLACK, UP, Bounds, measure_drift
from julei.kmeans.searches._float_search import PackedCenters, filter_rows
from julei.kmeans.searches._prefilters import (
    N_TERMS,
    Prefilter,
    ProjectedCenters,
    QuantizedCenters,
    RowCodes,
    WideRows,
    quantizing_pays,
)
from julei.kmeans.searches._wide_search import WideSearch
from julei.neighbors.wide._codes import count_words

_N_NEAR = 8
_SAMPLE = 128  # rows
_MAX_SHARE = 0.95  # of the bounds; where more will cross, forming the groups afresh loses next to nothing
_MAX_GROWTH = 1.5  # of the groups' ranges on the first principal axis, over what they were when formed


class _GroupMotion(NamedTuple):
    drift: Array  # of each centre
    group_drift: Array  # the greatest in each group
    floors: Array  # 0 for each group, and infinity past the last
    near_drift: Array  # of each centre: the greatest among those near it
    near_radius: Array  # a lower bound on its distance to all that aren't near


def group_shape(k: int, n_features: int) -> tuple[int, int]:
    """Return the number of groups, and their size. A row's bounds take about half of its own memory at most."""
    size = LANES * -(-k // (LANES * round_up(n_features // 2 + 1, LANES)))
    return -(-k // size), size


def row_bytes(k: int, n_features: int) -> int:
    """Return the memory that a search without principal axes holds for each row, or 0 if it doesn't pay."""
    n_bounds, n_codes = group_shape(k, n_features)[0], count_words(n_features, as_bytes=HAS_BYTE_PRODUCTS)
    return 4 * (round_up(n_bounds, LANES) + n_codes + N_TERMS) if quantizing_pays(k, n_features) else 0


class GroupSearch:
    """Keeps the labels of wide rows up to date. It starts from whatever `bounds` hold, if they hold anything."""

    def __init__(self, bounds: Bounds) -> None:
        self._bounds, self._first_ranges = bounds, 0.0
        self._codes: RowCodes | None = None
        self.members = np.empty((0, LANES), np.intp)  # [group, :]: its centres, or -1 for none
        self.lower = np.empty((len(bounds.labels), 0), np.float32)  # [row, group], and infinity past the last

    def reopen(self, rows: Array) -> None:
        """Take note that others have changed the labels of some rows."""
        self.lower[rows] = 0

    def renumber(self, numbers: Array) -> None:
        """Give the centres new numbers, or -1 to drop them."""
        self.members = np.append(numbers, -1)[self.members]

    def run(
        self, wide: WideRows, previous: Floats, centers: Floats, undecided: Array, threads: Threads
    ) -> list[Array]:
        """Label the rows, and return those that are too near a tie, as stretches of `undecided`."""
        bounds, drift = self._bounds, measure_drift(previous, centers)
        if not len(previous):
            bounds.labels[:], bounds.upper[:] = 0, np.inf
        share = self._crossed_share(wide, centers, drift) if self._admit(len(previous), len(centers)) else 1
        if is_regrouped := share > _MAX_SHARE:
            self._regroup(wide, centers, drift)
        lower, drifts = self.lower, self._group_drifts(drift)
        floors = np.where(np.arange(len(drifts)) < len(self.members), 0, np.inf).astype(np.float32)
        motion = _GroupMotion(drift, drifts, floors, *_measure_near(wide, centers, drift))
        search = WideSearch.of(wide.X, centers, self.members, self._prefilter(wide, centers))

        def search_block(block: Block) -> Array:
            if is_regrouped:
                lower[slice(*block)] = 0
            rows = undecided[slice(*block)]
            rows = rows[: _loosen(bounds, lower, *block, motion, rows)]
            self.reopen(rows := rows[: search.run(rows, bounds, lower)])
            if len(rows) > LANES:
                return rows[: filter_rows(wide.X, PackedCenters.of(centers, None, wide.origin), rows, bounds)]
            return rows

        work = 10 + wide.X.shape[1] + search.row_work * max(share, 1 / 8)
        return threads.map(search_block, threads.even_blocks(len(lower), work))

    def _prefilter(self, wide: WideRows, centers: Floats) -> Prefilter:
        if wide.projection:
            self._codes = None
            return ProjectedCenters.of(centers, self.members, wide.projection)
        self._codes = self._codes or RowCodes.of(wide.X, wide.origin)
        return QuantizedCenters.of(centers, self.members, self._codes)

    def _admit(self, n_old: int, k: int) -> bool:
        """Put new centres in the places left over, and return whether every centre has one."""
        free = np.flatnonzero(self.members < 0)[: k - n_old]
        self.members.flat[free] = np.arange(n_old, n_old + len(free))
        return bool(n_old and np.count_nonzero(self.members >= 0) == k)

    def _group_drifts(self, drift: Array) -> Array:
        drifts = np.zeros(self.lower.shape[1], np.float32)
        drifts[: len(self.members)] = drift[self.members].max(axis=1, initial=0, where=self.members >= 0)
        return drifts

    def _crossed_share(self, wide: WideRows, centers: Floats, drift: Array) -> float:
        """Estimate the share of the bounds that will cross, or return 1 if a projection's groups have mingled."""
        if wide.projection and self._ranges(wide.keys(centers)) > _MAX_GROWTH * self._first_ranges:
            return 1
        sample = slice(0, None, 1 + len(self.lower) // _SAMPLE)
        crossed = self.lower[sample] <= self._bounds.upper[sample, None] + self._group_drifts(drift)
        return float(crossed[:, : len(self.members)].mean())

    def _ranges(self, keys: Floats) -> float:
        """Return the sum of the groups' ranges of keys."""
        filled = np.where(self.members < 0, self.members.max(axis=1, keepdims=True), self.members)
        return float(np.ptp(keys[filled], axis=1).sum())

    def _regroup(self, wide: WideRows, centers: Floats, drift: Array) -> None:
        """Cut the centres into bands by their keys, and each band into groups by their drift."""
        (n_groups, size), keys = group_shape(*centers.shape), wide.keys(centers)
        band, order = size * math.isqrt(n_groups), np.argsort(keys)
        self.members = np.full((n_groups, size), -1)
        self.members.flat[: len(order)] = order[np.lexsort((drift[order], np.arange(len(order)) // band))]
        self._first_ranges = self._ranges(keys)
        if (width := round_up(len(self.members), LANES)) != self.lower.shape[1]:
            self.lower = aligned_empty((len(self.lower), width), np.float32)


def _measure_near(wide: WideRows, centers: Floats, drift: Array) -> tuple[Array, Array]:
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
