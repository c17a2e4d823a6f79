"""The search of narrow rows: rows that lie close together meet only the centres that can reach the box around them.

This is the filtering of Pelleg and Moore (1999) and Kanungo and others (2002), with the boxes along a space-filling
curve in place of a tree. It is cheap enough to visit every row in every iteration, and so keeps no bounds.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty, round_up
from julei._backends.threads import Block, Threads
from julei._compile.jit import inline, kernel
from julei._simd.host import LANES
from julei._simd.lists import append_lanes
from julei._simd.padded import item, read, write
from julei._simd.tiles import new_tile, pack, prefetch_rows
from julei._simd.vector import (
    Lanes,
    absolute,
    bits,
    broadcast,
    fma,
    lane_of,
    like,
    lowest_bit,
    max_lane,
    maximum,
    min_lane,
    minimum,
    select,
)
from julei.kmeans.searches._bounds import UNDERFLOW, UP
from julei.kmeans.searches._float_search import rank

MAX_BOXED_FEATURES = 8  # in more, a box is about as wide as a cluster

_BOX_ROWS = 128
_BOX_TILES = _BOX_ROWS // LANES
_MAX_GRID_BITS = 12  # for each feature
_GRID_SAMPLE = 1000
_MIN_SORTED_ROWS = 2**15  # that repay a thread
# A centre c scores |c - m|² - 2 (x - m)·(c - m) against a row x of a box with the middle m. In float32 that errs by
# less than twice the first share of |c - m|² and of the box's squared diagonal, plus half of the second share of the
# box's squared distance from the origin.
_DISTANCE_ERROR, _ORIGIN_ERROR = 2.0**-18, 2.0**-25


class BoxedTiles(NamedTuple):
    """A box around every few tiles of rows. Its middle is about an origin, and its rows are about that middle."""

    order: Array  # the row in each lane
    tiles: Array  # [tile, feature, lane]: -2 (x - m)
    middles: Array  # [box, feature]
    widths: Array
    errors: Array  # of a difference between two scores, besides the share of the candidates' distances
    origin: Array

    @classmethod
    def of(cls, X: Array, origin: Array, threads: Threads) -> "BoxedTiles":
        n_boxes, n_features = -(-len(X) // _BOX_ROWS), X.shape[1]
        tiles = aligned_empty((n_boxes * _BOX_TILES, n_features, LANES), np.float32)
        middles, widths = np.empty((2, n_boxes, n_features), np.float32)
        boxed = cls(_along_curve(X, threads), tiles, middles, widths, np.empty(n_boxes, np.float32), origin)
        blocks = threads.blocks(n_boxes, 30 * _BOX_ROWS)
        threads.map(lambda block: _fill_boxes(X, boxed, *block, new_tile(n_features, np.float32)), blocks)
        return boxed


class BoxSearch:
    """Keeps the labels of boxed rows up to date. It writes only those that change, since they lie far apart."""

    def __init__(self, boxed: BoxedTiles, labels: Array) -> None:
        self._boxed, self._labels = boxed, labels
        self._written = aligned_empty((len(boxed.tiles), LANES), np.float32)  # each lane's label, or -1
        self.forget()
        self._n_candidates = float(boxed.tiles.shape[1])  # of a box in the last search; at first a guess
        self.pays = True  # whether the last search was faster than one with bounds would be

    def forget(self) -> None:
        """Take note that others have changed the labels."""
        self._written.fill(-1)

    def run(self, centers: Floats, undecided: Array, threads: Threads) -> list[Array]:
        """Label the rows, and return those that are too near a tie, as stretches of `undecided`."""
        boxed, (k, n_features) = self._boxed, centers.shape
        points = np.zeros((n_features + 1, round_up(k, LANES)), np.float32)
        points[:-1, :k], points[-1, k:] = (centers - boxed.origin[:n_features]).T, np.inf

        def search(block: Block) -> tuple[Array, int]:
            rows = undecided[block.start * _BOX_ROWS :]
            room = aligned_empty(points.shape, np.float32), np.empty(points.shape[1], np.uint32)
            n_undecided, n_candidates = _search(
                boxed, *block, points, self._written, self._labels, rows, *room
            )
            return rows[:n_undecided], n_candidates

        work = 500 + (n_features + 2) * (60 + k / 5 + 12 * self._n_candidates)
        results = threads.map(search, threads.even_blocks(len(boxed.middles), work))
        self._n_candidates = sum(count for _, count in results) / len(boxed.middles)
        self.pays = self._n_candidates <= 20 + k / 8
        return [rows for rows, _ in results]


def _along_curve(X: Array, threads: Threads) -> Array:
    """Return the rows in order along a Gray-code curve, through a grid of cubes that holds nearly all of them.

    It steps in one feature at a time (Faloutsos, 1986), so its boxes are smaller than those of the Z-order curve.
    """
    n_rows, n_features = X.shape
    grid_bits = min(32 // n_features, _MAX_GRID_BITS)
    sample = np.sort(X[:: -(-n_rows // _GRID_SAMPLE)], axis=0).astype(np.float64)
    low, high = sample[len(sample) // 250], sample[-1 - len(sample) // 250]
    spread = np.zeros(2**grid_bits, np.uint32)  # each number's bits, n_features apart
    for bit in range(grid_bits):
        spread[2**bit : 2 ** (bit + 1)] = spread[: 2**bit] + 2 ** (bit * n_features)
    keys, side = np.empty(n_rows, np.uint64), (high - low).max() / len(spread)
    blocks = threads.blocks(n_rows, 5 * n_features)
    threads.map(lambda block: _fill_keys(X, *block, low, side, spread, keys), blocks)
    return _sorted_rows(keys, threads)


def _sorted_rows(keys: Array, threads: Threads) -> Array:
    """Sort the keys, and return their lower halves. They are first split at medians, to give each thread a part."""
    rows = np.empty(len(keys), np.uint32)
    parts = [(keys, rows)]
    while len(parts) < threads.count and len(keys) >= 2 * len(parts) * _MIN_SORTED_ROWS:
        threads.map(lambda part: part[0].partition(len(part[0]) // 2), parts)
        parts = [
            pair for part in parts for pair in zip(*(np.split(x, [len(x) // 2]) for x in part), strict=True)
        ]

    def sort(part: tuple[Array, Array]) -> None:
        part[0].sort()
        part[1][:] = part[0]

    threads.map(sort, parts)
    return rows


@kernel
def _fill_keys(X: Array, start: int, stop: int, low: Floats, side: float, spread: Array, keys: Array) -> None:
    """Interleave the bits of each row's cube, decode that as a Gray code, and put the row's number in 32 bits below."""
    scale, last = 1 / side, len(spread) - 1.0
    for row in range(start, stop):
        key = 0
        for feature in range(X.shape[1]):
            position = (item(X, (row, feature)) - item(low, feature)) * scale  # NaN becomes 0
            key |= item(spread, int(minimum(maximum(position, 0.0), last))) << feature
        for level in range(5):
            key ^= key >> (1 << level)
        keys[np.uint64(row)] = key << 32 | row


@kernel
def _fill_boxes(X: Array, boxed: BoxedTiles, start: int, stop: int, scratch: Array) -> None:
    for box in range(start, stop):
        for tile in range(box * _BOX_TILES, (box + 1) * _BOX_TILES):
            prefetch_rows(X, boxed.order, (tile + 1) * LANES, LANES)
            pack(scratch, X, boxed.order, tile * LANES, boxed.origin)
            for feature in range(X.shape[1]):
                write(boxed.tiles, (tile, feature, 0), read(scratch, (feature, 0), LANES))
        from_origin = diagonal = 0.0
        for feature in range(X.shape[1]):
            lows = highs = read(scratch, (feature, 0), LANES)
            for tile in range(box * _BOX_TILES, (box + 1) * _BOX_TILES):
                x = read(boxed.tiles, (tile, feature, 0), LANES)
                lows, highs = minimum(x, lows), maximum(x, highs)
            low, high = min_lane(lows), max_lane(highs)
            middle = np.float32((low + high) / 2)
            width = maximum(high - middle, middle - low) * (2 * UP)
            boxed.middles[box, feature], boxed.widths[box, feature] = middle, width
            for tile in range(box * _BOX_TILES, (box + 1) * _BOX_TILES):
                write(
                    boxed.tiles,
                    (tile, feature, 0),
                    (middle - read(boxed.tiles, (tile, feature, 0), LANES)) * 2.0,
                )
            from_origin += maximum(low * low, high * high)
            diagonal += width * width
        boxed.errors[box] = from_origin * _ORIGIN_ERROR + diagonal * (4 * _DISTANCE_ERROR) + UNDERFLOW


@inline
def _list_candidates(boxed: BoxedTiles, box: int, points: Array, shifted: Array, candidates: Array) -> int:
    """List the centres that some corner of a box may prefer to the one nearest its middle, and return their number.

    `shifted` gets the centres about that middle, and in its last line their squared distances from it.
    """
    n_features = len(points) - 1
    firsts = broadcast(np.float32(0), LANES)
    lowest = like(np.inf, firsts)
    for first in range(0, points.shape[1], LANES):
        squares = read(points, (n_features, first), LANES)
        for feature in range(n_features):
            difference = read(points, (feature, first), LANES) - item(boxed.middles, (box, feature))
            write(shifted, (feature, first), difference)
            squares = fma(difference, difference, squares)
        write(shifted, (n_features, first), squares)
        firsts, lowest = select(squares < lowest, first, firsts), minimum(squares, lowest)
    least = min_lane(lowest)
    lane = lowest_bit(bits(lowest == least))
    nearest, limit, count = int(lane_of(firsts, lane)) + lane, least + item(boxed.errors, box), 0
    for first in range(0, points.shape[1], LANES):
        reach = like(limit, lowest)
        for feature in range(n_features):
            difference = read(points, (feature, first), LANES) - item(points, (feature, nearest))
            reach = fma(absolute(difference), item(boxed.widths, (box, feature)), reach)
        is_candidate = read(shifted, (n_features, first), LANES) * (1 - 16 * _DISTANCE_ERROR) <= reach
        count = append_lanes(candidates, count, first, is_candidate)
    return count


@inline
def _nearest(
    tiles: Array, tile: int, shifted: Array, candidates: Array, count: int, error: np.float32
) -> tuple[Lanes, Lanes]:
    """Return each lane's nearest candidate, or -1 where it is too near a tie, for a tile and for the next."""
    n_features = len(shifted) - 1
    nearest = best = second = broadcast(np.float32(np.inf), LANES)
    next_nearest = next_best = next_second = nearest
    # Two candidates share each load. Past the last, the scores are infinite.
    for position in range(0, count, 2):
        i, j = item(candidates, position), item(candidates, min(position + 1, count - 1))
        to_i = next_to_i = like(item(shifted, (n_features, i)), best)
        to_j = next_to_j = like(item(shifted, (n_features, j)) if i != j else np.float32(np.inf), best)
        for feature in range(n_features):
            x, next_x = read(tiles, (tile, feature, 0), LANES), read(tiles, (tile + 1, feature, 0), LANES)
            center, other = item(shifted, (feature, i)), item(shifted, (feature, j))
            to_i, next_to_i = fma(x, center, to_i), fma(next_x, center, next_to_i)
            to_j, next_to_j = fma(x, other, to_j), fma(next_x, other, next_to_j)
        nearest, best, second = rank(to_i, i, nearest, best, second)
        nearest, best, second = rank(to_j, j, nearest, best, second)
        next_nearest, next_best, next_second = rank(next_to_i, i, next_nearest, next_best, next_second)
        next_nearest, next_best, next_second = rank(next_to_j, j, next_nearest, next_best, next_second)
    return (
        select(second > best + error, nearest, -1.0),
        select(next_second > next_best + error, next_nearest, -1.0),
    )


@kernel
def _search(
    boxed: BoxedTiles,
    start: int,
    stop: int,
    points: Array,
    written: Array,
    labels: Array,
    undecided: Array,
    shifted: Array,
    candidates: Array,
) -> tuple[int, int]:
    """Search some boxes, and return the numbers of undecided rows and of candidates.

    `points` has a line for each feature, and one that is infinite past the last centre.
    """
    n_undecided = n_candidates = 0
    for box in range(start, stop):
        count = _list_candidates(boxed, box, points, shifted, candidates)
        n_candidates += count
        following, farthest = broadcast(np.float32(item(candidates, 0)), LANES), np.float32(0)
        for position in range(count):
            farthest = maximum(item(shifted, (len(shifted) - 1, item(candidates, position))), farthest)
        error = fma(farthest, np.float32(4 * _DISTANCE_ERROR), item(boxed.errors, box))
        for tile in range(box * _BOX_TILES, (box + 1) * _BOX_TILES):
            nearest = following
            if count > 1 and tile % 2 == 0:
                nearest, following = _nearest(boxed.tiles, tile, shifted, candidates, count, error)
            changed = bits((nearest != read(written, (tile, 0), LANES)) | (nearest < 0))
            write(written, (tile, 0), nearest)
            while changed:
                lane = lowest_bit(changed)
                changed &= changed - 1
                if tile * LANES + lane < len(labels):
                    row, label = item(boxed.order, tile * LANES + lane), int(item(written, (tile, lane)))
                    labels[row], undecided[np.uint64(n_undecided)] = label, row
                    n_undecided += label < 0
    return n_undecided, n_candidates
