"""The search of many centres in many dimensions: a prefilter rules most out, and float32 measures the rest.

A batch of rows goes through each step together, so that no step waits for the result of the one before.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty
from julei._compile.jit import inline, kernel
from julei._simd.host import COLUMNS, LANES
from julei._simd.memory import load_lanes, prefetch
from julei._simd.padded import item, read, write
from julei._simd.vector import (
    bits,
    broadcast,
    fma,
    lane_of,
    like,
    lowest_bit,
    maximum,
    min_lane,
    minimum,
    select,
    sqrt,
    total,
)
from julei.kmeans._rows import Search
from julei.kmeans.searches._bounds import DOWN, SLACK, UP, Bounds, below, record
from julei.kmeans.searches._prefilters import (
    SLOTS,
    Prefilter,
    ProjectedCenters,
    ProjectedRows,
    QuantizedCenters,
    RowBatch,
    enter_row,
    fetch_row,
    score_tile,
    window,
)

_SORTED_ROWS = 256  # So few rows are sorted at a time that they can be fetched in the order of memory.
_BINS = 32
_MEASURING_COST = 6  # of one distance, counted in the float32 filter's comparisons


class _Centers(NamedTuple):
    """All centres in float32, about an origin amid the data."""

    points: Array  # padded with zeros, as the origin is
    origin: Array
    positions: Array  # in the prefilter; -1 for those that aren't searched


class _Findings(NamedTuple):
    """What is known so far of each slot's row."""

    favorites: Array  # the centre that is measured first
    nearest: Array
    best: Array  # squared distances: the two lowest that were measured, and the lowest bound on the others
    second: Array
    rest: Array
    contenders: Array  # a list of a slot, a tile's first centre and a mask of lanes, in 8, 24 and 32 bits


def wide_search(
    X: Array,
    origin: Array,
    projection: ProjectedRows | None,
    centers: Floats,
    movers: Array | None,
    has_labels: bool,
) -> Search:
    """Return a `Search`. It leaves the remaining rows undecided once too many centres are proving contenders."""
    (k, n_features), ids = centers.shape, np.arange(len(centers)) if movers is None else movers
    shifted = _Centers(aligned_empty((k, len(origin)), np.float32), origin, np.full(k, -1))
    np.subtract(centers, origin[:n_features], out=shifted.points[:, :n_features])
    shifted.points[:, n_features:] = 0
    prefilter = (
        ProjectedCenters.of(centers, ids, projection)
        if projection
        else QuantizedCenters.of(shifted.points[ids], n_features, ids)
    )
    shifted.positions[prefilter.ids] = np.arange(len(ids))
    # A row's present centre is a worse favourite than that of the lowest bound, but lets a projection skip tiles.
    starts_at_own = movers is not None or (has_labels and projection is not None)

    def search(rows: Array, bounds: Bounds) -> int:
        coming = rows[SLOTS:]
        if projection and starts_at_own:
            coming = rows[_SORTED_ROWS:].copy()
            binned, counts = np.empty((_BINS, _SORTED_ROWS), np.uint32), np.zeros(_BINS, np.uint32)
            _sort(rows, bounds.labels, (shifted.positions * _BINS // len(ids)).clip(0), binned, counts)
        norms, bases, best, second, rest = np.zeros((5, SLOTS), np.float32)
        batch = RowBatch(
            aligned_empty((SLOTS, len(origin)), np.float32),
            norms,
            np.zeros((SLOTS, prefilter.n_operands), prefilter.tiles.dtype),
            np.zeros((4, SLOTS), np.float32),
            bases,
            aligned_empty((SLOTS, len(prefilter.norms)), np.float32),
        )
        favorites, nearest = np.empty((2, SLOTS), np.int64)
        found = _Findings(
            favorites, nearest, best, second, rest, np.empty(SLOTS * len(prefilter.tiles), np.int64)
        )
        return _search(X, rows, coming, shifted, prefilter, starts_at_own, bounds, batch, found)

    return search


@kernel
def _sort(rows: Array, labels: Array, bins: Array, binned: Array, counts: Array) -> None:
    """Sort each stretch of rows by the bins of their labels, so that the rows of a batch need the same tiles."""
    for first in range(0, len(rows), _SORTED_ROWS):
        for position in range(first, min(first + _SORTED_ROWS, len(rows))):
            row = item(rows, position)
            at = np.uint64(item(bins, item(labels, row)))
            binned[at, counts[at]] = row
            counts[at] += 1
        position = first
        for number in range(len(counts)):
            for member in range(counts[number]):
                rows[np.uint64(position)] = item(binned, (number, member))
                position += 1
            counts[number] = 0


@inline
def _shift(X: Array, row: int, origin: Array, batch: RowBatch, slot: int) -> None:
    squares = broadcast(np.float32(0), LANES)
    for feature in range(0, X.shape[1], LANES):
        x = like(load_lanes(X, (row, feature), LANES) - read(origin, feature, LANES), squares)
        write(batch.shifted, (slot, feature), x)
        squares = fma(x, x, squares)
    batch.norms[np.uint64(slot)] = total(squares)


@inline
def _measure(batch: RowBatch, slot: int | np.uint64, points: Array, center: int) -> np.float32:
    """Return the squared distance from a slot's row to a centre."""
    squares = others = broadcast(
        np.float32(0), LANES
    )  # two sums, so that neither waits for the last addition
    for feature in range(0, points.shape[1] - LANES, 2 * LANES):
        first = read(points, (center, feature), LANES) - read(batch.shifted, (slot, feature), LANES)
        second = read(points, (center, feature + LANES), LANES) - read(
            batch.shifted, (slot, feature + LANES), LANES
        )
        squares, others = fma(first, first, squares), fma(second, second, others)
    if points.shape[1] // LANES % 2:
        feature = points.shape[1] - LANES
        last = read(points, (center, feature), LANES) - read(batch.shifted, (slot, feature), LANES)
        squares = fma(last, last, squares)
    return total(squares + others)  # type: ignore[no-any-return]


@inline
def _lowest(scores: Array, slot: int) -> int:
    """Return the position of a slot's lowest score."""
    firsts = first = broadcast(np.float32(0), LANES)
    lowest = like(np.inf, firsts)
    for position in range(0, scores.shape[1], LANES):
        score = read(scores, (slot, position), LANES)
        firsts, lowest, first = select(score < lowest, first, firsts), minimum(score, lowest), first + LANES
    lane = lowest_bit(bits(lowest == min_lane(lowest)))
    return int(lane_of(firsts, lane)) + lane  # type: ignore[no-any-return]


@inline
def _fetch(X: Array, rows: Array, position: int, half: int, line: int) -> None:
    """Start fetching half of a row, if the list has that many. `line` is the numbers in a cache line."""
    if position < len(rows):
        middle = (X.shape[1] + line) // 2
        feature, stop = half * middle, X.shape[1] if half else middle
        while feature < stop and feature < X.shape[1]:
            prefetch(X, (item(rows, position), feature))
            feature += line


@inline
def _list_contenders(scores: Array, slot: int, start: int, stop: int, found: _Findings, count: int) -> int:
    """List the centres of some tiles that score at most `found.rest`, put the others' lowest there, and count on."""
    limit, rest = item(found.rest, slot), broadcast(np.float32(np.inf), LANES)
    for first in range(start * LANES, stop * LANES, LANES):
        score = read(scores, (slot, first), LANES)
        lanes, rest = bits(score <= limit), minimum(select(score <= limit, np.inf, score), rest)
        found.contenders[np.uint64(count)] = slot << 56 | first << 32 | lanes
        count += lanes != 0
    found.rest[np.uint64(slot)] = min_lane(rest)
    return count


@inline
def _measure_contenders(points: Array, ids: Array, batch: RowBatch, found: _Findings, count: int) -> int:
    """Measure the listed centres, and return how many they were."""
    position = n_measured = 0
    while position < count:
        entry = item(found.contenders, position)
        slot, center = np.uint64(entry >> 56), item(ids, (entry >> 32 & 0xFFFFFF) + lowest_bit(entry))
        found.contenders[np.uint64(position)] = entry = entry & (entry - 1)
        position += entry & 0xFFFFFFFF == 0
        squared, best = _measure(batch, slot, points, center), found.best[slot]
        found.nearest[slot] += (center - found.nearest[slot]) * (squared < best)
        found.second[slot] = minimum(maximum(squared, best), found.second[slot])
        found.best[slot] = minimum(squared, best)
        n_measured += 1
    return n_measured


@inline
def _record(bounds: Bounds, row: int, found: _Findings, slot: int, only_movers: bool) -> bool:
    """Record a slot's nearest centre and its two bounds, and return whether they settle the row."""
    nearest, upper, lower = item(found.nearest, slot), item(found.best, slot), item(found.second, slot)
    if not only_movers:
        record(bounds, row, nearest, upper, lower)
    elif nearest == item(found.favorites, slot):
        bounds.upper[row], bounds.to_movers[row] = minimum(upper, bounds.upper[row]), lower
    else:
        return False
    return upper < lower  # type: ignore[no-any-return]


@kernel
def _search(
    X: Array,
    rows: Array,
    coming: Array,
    centers: _Centers,
    prefilter: Prefilter,
    starts_at_own: bool,
    bounds: Bounds,
    batch: RowBatch,
    found: _Findings,
) -> int:
    """Measure each row's favourite centre, and then the *contenders*, whose bounds are below that distance.

    The rows of `coming` are fetched meanwhile, as many in each batch as it has.
    """
    ids, points, line = prefilter.ids, centers.points, 64 // X.itemsize
    # A measured distance errs by less than this share of itself, plus 2⁻²² of the row's length.
    rounding = (X.shape[1] / LANES + 24) * 2.0**-24
    n_undecided = n_measured = first = 0
    while first < len(rows) and n_measured * _MEASURING_COST <= (first + 16 * SLOTS) * (len(ids) + 16):
        n_slots = min(SLOTS, len(rows) - first)
        for slot in range(n_slots):
            _shift(X, item(rows, first + slot), centers.origin, batch, slot)
        for slot in range(n_slots):
            row = item(rows, first + slot)
            enter_row(prefilter, batch, slot, row)
            found.favorites[slot] = item(bounds.labels, row)
            found.best[slot] = (
                _measure(batch, slot, points, found.favorites[slot]) if starts_at_own else np.inf
            )
            _fetch(X, coming, first + slot, 0, line)
        error, bases = sqrt(read(batch.norms, 0, SLOTS)) * 2.0**-22 + SLACK, read(batch.bases, 0, SLOTS)
        start, stop, beyond = window(prefilter, batch, sqrt(read(found.best, 0, SLOTS)) + error)
        ahead = first
        for tile in range(start, stop):
            for slot in range(0, n_slots, COLUMNS):
                if ahead < first + SLOTS:
                    _fetch(X, coming, ahead, 1, line)
                    ahead += 1
                score_tile(prefilter, batch, tile, slot)
        if not starts_at_own:
            for slot in range(n_slots):
                found.favorites[slot] = item(ids, _lowest(batch.scores, slot))
            for slot in range(n_slots):
                found.best[slot] = _measure(batch, slot, points, found.favorites[slot])
        for slot in range(n_slots):
            found.nearest[slot], found.second[slot] = found.favorites[slot], np.inf
            position = centers.positions[found.favorites[slot]]
            if position >= 0:
                batch.scores[slot, np.uint64(position)] = np.inf

        upper, count = fma(sqrt(read(found.best, 0, SLOTS)), 1 + rounding, error), 0
        write(found.rest, 0, upper * upper * (1 + 2.0**-16) - bases)
        for slot in range(n_slots):
            count = _list_contenders(batch.scores, slot, start, stop, found, count)
            if first + slot < len(coming):
                fetch_row(prefilter, item(coming, first + slot))
                if first + slot >= ahead:
                    _fetch(X, coming, first + slot, 1, line)
        n_measured += _measure_contenders(points, ids, batch, found, count)

        lower = minimum(sqrt(read(found.second, 0, SLOTS)) * (1 - rounding) - error, beyond) * DOWN
        write(found.best, 0, fma(sqrt(read(found.best, 0, SLOTS)), 1 + rounding, error) * UP)
        write(found.second, 0, minimum(lower, below(read(found.rest, 0, SLOTS) + bases)))
        for slot in range(n_slots):
            rows[np.uint64(n_undecided)] = row = item(rows, first + slot)
            n_undecided += not _record(bounds, row, found, slot, len(ids) < len(points))
        first += n_slots
    for position in range(first, len(rows)):
        rows[n_undecided] = rows[position]
        n_undecided += 1
    return n_undecided
