"""Reduce the distances within each cluster, measuring each pair once.

Positions are cut into blocks, and pass r measures every block against the r-th after it. A pair's distance goes
to its first row in one array and to its second in another, so no two blocks of a pass write to one element, and a
sum's order doesn't depend on the threads.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, round_up
from julei._compile.jit import inline, kernel
from julei._simd.memory import load_lanes, store
from julei._simd.packed import WIDTH
from julei._simd.vector import max_lane, min_lane, select, total
from julei.distances.kernels._dispatch import correct, corrected, reduced_distances
from julei.summary._clusters import SortedClusters
from julei.summary._reductions import MIN, NEUTRALS, SUM, UFUNCS, extreme
from julei.summary._runs import GroupedRows, inner_run, sum_run

_MAX_SIDE = 512
_SQUARE_WORK = 2e7  # cycles for two blocks, at most


class _PairCursor(NamedTuple):
    op: int
    side: int  # positions in a block
    positions: Floats  # 0, 1, 2, ...
    stops: Floats  # position i is paired with those after it and before `stops[i]`
    forward: Floats
    backward: Floats


def reduce_within(clusters: SortedClusters, op: int, stops: Array | None = None) -> Floats:
    """Return each position's reduction over the other rows of its cluster, or over the pairs that `stops` allows."""
    n_rows, pair_work = clusters.n_rows, 2 + clusters.data.pair_work
    stops = clusters.starts[1:][clusters.labels] if stops is None else stops
    side = min(_MAX_SIDE, round_up(1 + int(math.sqrt(_SQUARE_WORK / pair_work)), WIDTH))
    forward, backward = np.full((2, n_rows), NEUTRALS[op])
    cursor = _PairCursor(op, side, np.arange(float(n_rows)), stops.astype(float), forward, backward)
    rows, threads = clusters.rows, clusters.threads

    max_stops = np.maximum.reduceat(stops, np.arange(0, n_rows, side))
    blocks, offset = np.arange(len(max_stops)), 0
    while len(blocks := blocks[(blocks + offset) * side < max_stops[blocks]]):
        parts = [blocks[start:stop] for start, stop in threads.blocks(len(blocks), side * side * pair_work)]
        threads.map(partial(_reduce_blocks, rows, cursor, offset), parts)
        offset += 1
    results: Floats = UFUNCS[op](forward, backward)
    return results if op == SUM else correct(rows.distance_kernel, results)


@kernel
def _reduce_blocks(rows: GroupedRows, cursor: _PairCursor, offset: int, blocks: Array) -> None:
    for block in blocks:
        window = (block + offset) * cursor.side
        for first in range(block * cursor.side, min((block + 1) * cursor.side, len(cursor.stops)), WIDTH):
            start = max(window, first + 1)
            stop = min(window + cursor.side, int(max_lane(load_lanes(cursor.stops, first, WIDTH))))
            _reduce_pairs(rows, cursor, first, start, stop)


@inline
def _reduce_pairs(rows: GroupedRows, cursor: _PairCursor, first: int, start: int, stop: int) -> None:
    distance_kernel, op, tile = rows.distance_kernel, cursor.op, first // WIDTH
    results, stops = load_lanes(cursor.forward, first, WIDTH), load_lanes(cursor.stops, first, WIDTH)
    low = high = stop  # the rows between these are paired with every lane, and are summed several at a time
    if op == SUM:
        low, high = inner_run(
            distance_kernel, rows, max(start, first + WIDTH), min(stop, int(min_lane(stops)))
        )
        results += sum_run(distance_kernel, rows, rows.packed, tile, low, high, cursor.backward)
    for step in range(start, stop - (high - low)):
        row = step if step < low else step + high - low
        reduced = reduced_distances(distance_kernel, rows.packed, tile, rows.packed, row)
        is_paired = (load_lanes(cursor.positions, first, WIDTH) < row) & (stops > row)
        if op == SUM:
            distances = select(is_paired, corrected(distance_kernel, reduced), 0.0)
            results += distances
            cursor.backward[row] += total(distances)
        else:
            reduced = select(is_paired, reduced, NEUTRALS[op])
            results = extreme(op, results, reduced)
            found = min_lane(reduced) if op == MIN else max_lane(reduced)
            cursor.backward[row] = extreme(op, cursor.backward[row], found)
    store(cursor.forward, first, results)
