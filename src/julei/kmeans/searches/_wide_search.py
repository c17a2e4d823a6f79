"""The search of many centres in many dimensions: a prefilter rules most out, and float32 measures the rest.

A batch of rows goes through each step together, so that no step waits for the result of the one before.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty, round_up
from julei._compile.jit import inline, kernel
from julei._simd.host import COLUMNS, LANES
from julei._simd.lists import append_lanes, count_below
from julei._simd.memory import load_lanes, prefetch
from julei._simd.padded import item, items, read, write
from julei._simd.vector import (
    Lanes,
    bits,
    broadcast,
    fma,
    like,
    lowest_bit,
    maximum,
    min_lane,
    minimum,
    select,
    sqrt,
    totals,
)
from julei.kmeans.searches._bounds import SLACK, Bounds, below
from julei.kmeans.searches._prefilters import (
    Prefilter,
    RowBatch,
    bound_groups,
    enter_row,
    fetch_row,
    score_tile,
)

_MAX_SCORES = 2**20  # of a batch, unless it has only one vector of rows
_MEASURING_COST = 6  # of one distance, counted in the float32 filter's comparisons
_MAX_NEAR_GROUPS = 2  # for each row; where more have contenders, the rows' own centres are poor guesses


class _Centers(NamedTuple):
    points: Array  # in the rows' own precision
    errors: Array  # A measured distance errs by less than this, plus the share `rounding` of itself.
    rounding: np.float32
    ids: Array  # at each position in the prefilter, or -1
    positions: Array  # of each centre
    groups: Array
    group_size: int


class _Findings(NamedTuple):
    """What is known so far of each slot's row."""

    nearest: Array
    best: Array  # the measured distance to it
    upper: Array  # a bound on that distance
    limits: Array  # the greatest score of a contender
    lower: Array  # [slot, group]: a bound on the distances to those centres that no score stands for
    needs: Array  # [vector of groups, slot]: a mask of those that are to be scored
    slots: Array  # a list of those that need one group
    near: Array  # a list of a slot and a group that has contenders, in 16 bits each
    contenders: Array  # a list of a slot and a position, in 8 and 24 bits
    rows: Array  # The rows, centres and distances are those of the contenders.
    ids: Array
    distances: Array


class CenterSearch(NamedTuple):
    X: Array
    centers: _Centers
    prefilter: Prefilter

    @classmethod
    def of(cls, X: Array, centers: Floats, members: Array, prefilter: Prefilter) -> "CenterSearch":
        ids, size, positions = members.reshape(-1), members.shape[1], np.empty(len(centers), np.uint32)
        positions[ids[ids >= 0]] = np.flatnonzero(ids >= 0)
        points = aligned_empty(centers.shape, X.dtype)
        points[:] = centers
        lengths = np.sqrt(np.einsum("ij,ij->i", points, points))
        # These are the errors of rounding the centres.
        errors = (lengths * (0.51 * np.finfo(X.dtype).eps) + SLACK).astype(np.float32)
        rounding = np.float32((X.shape[1] / LANES + 24) * 2.0**-24)
        return cls(X, _Centers(points, errors, rounding, ids, positions, positions // size, size), prefilter)

    @property
    def row_work(self) -> float:
        """Roughly the cycles that scoring all centres against a row takes."""
        return self.prefilter.tiles.size / LANES + len(self.centers.ids) / 2

    def run(self, rows: Array, bounds: Bounds, lower: Array) -> int:
        """Bring the labels and bounds of some rows up to date, given their lower bounds for each group.

        It moves the undecided rows to the front, and returns their number. It leaves all remaining rows undecided once
        too many centres are proving contenders.
        """
        n_groups, max_slots = lower.shape[1], round_up(1 + _MAX_SCORES // len(self.centers.ids), LANES)
        n_slots = min(self.prefilter.n_slots, max_slots)
        bases, best, upper, limits = np.zeros((4, n_slots), np.float32)
        batch = RowBatch(
            np.zeros(n_slots, np.uint32),
            bases,
            aligned_empty((n_slots, len(self.centers.ids)), np.float32),
            aligned_empty((n_slots, n_groups), np.float32),
            aligned_empty((1, round_up(self.X.shape[1], LANES)), np.float32),
        )
        found = _Findings(
            np.zeros(n_slots, np.int32),
            best,
            upper,
            limits,
            aligned_empty((n_slots, n_groups), np.float32),
            np.zeros((n_groups // LANES, n_slots), np.int32),
            np.empty(n_slots + COLUMNS, np.uint32),
            np.empty(n_slots * n_groups, np.uint32),
            np.empty(batch.scores.size, np.uint32),
            np.empty(batch.scores.size, np.uint32),
            np.empty(batch.scores.size, np.int32),
            np.empty(batch.scores.size, np.float32),
        )
        return _search(self.X, rows, self.centers, self.prefilter, bounds, lower, batch, found)


@inline
def _add_squares(X: Array, row: int, points: Array, center: int, feature: int, squares: Lanes) -> Lanes:
    difference = read(points, (center, feature), LANES) - read(X, (row, feature), LANES)
    return fma(difference, difference, squares)


@inline
def _last_squares(X: Array, row: int, points: Array, center: int, feature: int) -> Lanes:
    difference = load_lanes(points, (center, feature), LANES) - load_lanes(X, (row, feature), LANES)
    return difference * difference


@inline
def _measure(X: Array, points: Array, rows: Array, centers: Array, count: int, distances: Array) -> None:
    """Measure some pairs of a row and a centre. Two go together, so that neither waits for the last addition."""
    last = X.shape[1] - 1 & -LANES
    for pair in range(0, count, 2):
        row, center = item(rows, pair), item(centers, pair)
        next_row, next_center = item(rows, min(pair + 1, count - 1)), item(centers, min(pair + 1, count - 1))
        first = _last_squares(X, row, points, center, last)
        second = _last_squares(X, next_row, points, next_center, last)
        for feature in range(0, last, LANES):
            first = _add_squares(X, row, points, center, feature, first)
            second = _add_squares(X, next_row, points, next_center, feature, second)
        write(distances, pair, totals(first, second))
    for pair in range(0, count, LANES):
        write(distances, pair, sqrt(read(distances, pair, LANES)))


@inline
def _measure_contenders(X: Array, centers: _Centers, batch: RowBatch, found: _Findings, count: int) -> None:
    """Measure each contender against its slot's nearest centre. The farther of the two lowers its group's bound."""
    for position in range(np.uint64(count)):
        entry = found.contenders[position]
        found.rows[position], found.ids[position] = (
            item(batch.rows, entry >> 24),
            item(centers.ids, entry & 0xFFFFFF),
        )
    _measure(X, centers.points, found.rows, found.ids, count, found.distances)
    shrink = np.float32(1) - centers.rounding
    for position in range(count):
        entry, distance = item(found.contenders, position), item(found.distances, position)
        slot, center = np.uint64(entry >> 24), item(found.ids, position)
        best, nearest = found.best[slot], found.nearest[slot]
        change = (center - nearest) * (distance < best)
        found.nearest[slot], found.best[slot] = nearest + change, minimum(distance, best)
        at = slot, item(centers.groups, center - change)
        farther = maximum(distance, best) * shrink - item(centers.errors, center - change)
        found.lower[at] = minimum(farther, found.lower[at])


@inline
def _set_limits(centers: _Centers, batch: RowBatch, found: _Findings, n_slots: int) -> None:
    for slot in range(n_slots):
        best, error = item(found.best, slot), item(centers.errors, item(found.nearest, slot))
        found.upper[np.uint64(slot)] = upper = fma(best, centers.rounding, best + error)
        found.limits[np.uint64(slot)] = upper * upper * np.float32(1 + 2.0**-16) - item(batch.bases, slot)


@inline
def _fetch(X: Array, rows: Array, position: int, line: int) -> None:
    """Start fetching a row, if the list has that many. `line` is the numbers in a cache line."""
    feature = 0
    while position < len(rows) and feature < X.shape[1]:
        prefetch(X, (item(rows, position), feature))
        feature += line


@inline
def _mark_groups(prefilter: Prefilter, lower: Array, batch: RowBatch, found: _Findings, slot: int) -> bool:
    """Mark the groups whose bounds cross a slot's upper one, clear those bounds, and return whether there are any."""
    row, has_needs = item(batch.rows, slot), 0
    for group in range(0, lower.shape[1], LANES):
        bounds = bound_groups(prefilter, batch, slot, group, read(lower, (row, group), LANES))
        is_needed = bounds <= item(found.upper, slot)
        write(found.lower, (slot, group), select(is_needed, np.inf, bounds))
        write(batch.minima, (slot, group), like(np.inf, bounds))
        found.needs[np.uint64(group) // np.uint64(LANES), np.uint64(slot)] = needs = bits(is_needed)
        has_needs |= needs
    return has_needs != 0


@inline
def _list_slots(found: _Findings, group: int, n_slots: int) -> int:
    """List the slots that need a group, and repeat the last up to a whole register tile."""
    count, vector, bit = 0, np.uint64(group) // np.uint64(LANES), 1 << (group & LANES - 1)
    for first in range(0, n_slots, LANES):
        is_needed = (read(found.needs, (vector, first), LANES) & bit) != 0
        count = append_lanes(found.slots, count, first, is_needed)
    count = count_below(found.slots, count, n_slots)
    write(found.slots, count, broadcast(item(found.slots, max(count - 1, 0)), COLUMNS))
    return count


@inline
def _list_near_groups(batch: RowBatch, found: _Findings, n_slots: int) -> int:
    count = 0
    for slot in range(n_slots):
        for group in range(0, batch.minima.shape[1], LANES):
            is_near = read(batch.minima, (slot, group), LANES) <= item(found.limits, slot)
            count = append_lanes(found.near, count, slot << 16 | group, is_near)
    return count


@inline
def _lowest(values: Array, slot: int, start: int, stop: int) -> int:
    """Return the position of the lowest of some whole vectors of a slot's values."""
    lowest, position = read(values, (slot, start), LANES), start
    for first in range(start + LANES, stop, LANES):
        lowest = minimum(read(values, (slot, first), LANES), lowest)
    least = min_lane(lowest)
    for first in range(start, stop, LANES):
        lanes = bits(read(values, (slot, first), LANES) == least)
        position = first + lowest_bit(lanes | 1 << LANES) if lanes else position
    return position


@inline
def _list_favorites(batch: RowBatch, found: _Findings, n_slots: int, size: int) -> int:
    """List the centre of each slot's lowest score, if that is a contender, and take it out of the scores."""
    count = 0
    for slot in range(n_slots):
        group = _lowest(batch.minima, slot, 0, batch.minima.shape[1])
        if item(batch.minima, (slot, group)) <= item(found.limits, slot):
            position = _lowest(batch.scores, slot, group * size, (group + 1) * size)
            if item(batch.scores, (slot, position)) <= item(found.limits, slot):
                batch.scores[np.uint64(slot), np.uint64(position)] = np.inf
                found.contenders[np.uint64(count)], count = slot << 24 | position, count + 1
    return count


@inline
def _list_contenders(batch: RowBatch, found: _Findings, n_near: int, size: int) -> int:
    """List the centres of the near groups that score within the limit, and leave the others' minima."""
    count = 0
    for entry in range(n_near):
        slot, group = np.int64(item(found.near, entry) >> 16), np.int64(item(found.near, entry) & 0xFFFF)
        limit, rest = item(found.limits, slot), broadcast(np.float32(np.inf), LANES)
        first = group * size
        while first < (group + 1) * size:
            score = read(batch.scores, (slot, first), LANES)
            count = append_lanes(found.contenders, count, slot << 24 | first, score <= limit)
            rest, first = minimum(select(score <= limit, np.inf, score), rest), first + LANES
        batch.minima[np.uint64(slot), np.uint64(group)] = min_lane(rest)
    return count


@inline
def _record(bounds: Bounds, lower: Array, batch: RowBatch, found: _Findings, slot: int) -> bool:
    """Record a slot's nearest centre and its bounds, and return whether they settle the row."""
    row, upper, crossed = item(batch.rows, slot), item(found.upper, slot), 0
    for group in range(0, lower.shape[1], LANES):
        scored = below(read(batch.minima, (slot, group), LANES) + item(batch.bases, slot))
        both = minimum(scored, read(found.lower, (slot, group), LANES))
        write(lower, (row, group), both)
        crossed |= bits(both <= upper)
    bounds.labels[row], bounds.upper[row] = item(found.nearest, slot), upper
    return crossed == 0


@kernel
def _search(
    X: Array,
    rows: Array,
    centers: _Centers,
    prefilter: Prefilter,
    bounds: Bounds,
    lower: Array,
    batch: RowBatch,
    found: _Findings,
) -> int:
    """Measure each row's own centre, and then the *contenders*, whose scores allow them to be nearer.

    The rows of the next batch are fetched meanwhile.
    """
    ids, size, line = centers.ids, centers.group_size, 64 // X.itemsize
    n_groups = len(ids) // size
    n_undecided = n_measured = first = 0
    while first < len(rows) and n_measured * _MEASURING_COST <= (first + 256) * (len(ids) + 16):
        n_slots = min(len(batch.rows), len(rows) - first)
        ahead = following = first + n_slots
        for slot in range(n_slots):
            batch.rows[np.uint64(slot)] = row = item(rows, first + slot)
            found.nearest[np.uint64(slot)] = item(bounds.labels, row)
        _measure(X, centers.points, batch.rows, found.nearest, n_slots, found.best)
        _set_limits(centers, batch, found, n_slots)
        for slot in range(n_slots):
            if _mark_groups(prefilter, lower, batch, found, slot):
                enter_row(prefilter, X, batch, slot)

        for group in range(n_groups):
            count = _list_slots(found, group, n_slots)
            for tile in range(group * (size // LANES), (group + 1) * (size // LANES)):
                for start in range(0, count, COLUMNS):
                    if ahead < following + n_slots:
                        _fetch(X, rows, ahead, line)
                        ahead += 1
                    score_tile(prefilter, batch, group, tile, items(found.slots, start))
        for slot in range(n_slots):
            batch.scores[np.uint64(slot), item(centers.positions, item(found.nearest, slot))] = np.inf

        _set_limits(centers, batch, found, n_slots)
        n_near = _list_near_groups(batch, found, n_slots)
        if n_near > min(_MAX_NEAR_GROUPS, n_groups / 2) * n_slots:
            _measure_contenders(X, centers, batch, found, _list_favorites(batch, found, n_slots, size))
            _set_limits(centers, batch, found, n_slots)
            n_near = _list_near_groups(batch, found, n_slots)
        count = _list_contenders(batch, found, n_near, size)
        _measure_contenders(X, centers, batch, found, count)
        n_measured += count

        _set_limits(centers, batch, found, n_slots)
        for slot in range(n_slots):
            if following + slot < len(rows):
                fetch_row(prefilter, item(rows, following + slot))
                prefetch(lower, (item(rows, following + slot), 0))
            rows[np.uint64(n_undecided)] = item(batch.rows, slot)
            n_undecided += not _record(bounds, lower, batch, found, slot)
        first = following
    for position in range(first, len(rows)):
        rows[n_undecided] = rows[position]
        n_undecided += 1
    return n_undecided
