"""Candidates for neighbours: each row joins its few nearest k-means cells, and meets every other row of them.

Distances here are float32 estimates from integer products. A query's candidates are a row of *keys* in rising
order. A key has the estimate's bits above the candidate's row number, so that keys sort by both, and the order in
which candidates arrive changes nothing.
"""

import math
from itertools import combinations_with_replacement
from threading import Lock

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, Floats, aligned_empty, round_up
from julei._backends.threads import Block, Threads, split
from julei._compile.jit import inline, kernel
from julei._simd.host import COLUMNS, LANES
from julei._simd.padded import item, read, write
from julei._simd.vector import bits, fma, like, lowest_bit, maximum
from julei.neighbors.wide._codes import (
    OFFSET,
    SCALE,
    SQUARE,
    QuantizedRows,
    QuantizedTiles,
    Quantizer,
    tile_products,
    unbiased,
)

NO_KEY = 0x7F7F_FFFF_FFFF_FFFF  # the greatest float32, and the row -1

_CELL_ROWS = 192  # that have one cell as their nearest
_MAX_CENTERS = 2**15
_SAMPLED_PER_CELL = 40
_LLOYD_ITERATIONS = 3
_PART_ROWS = 2048  # A larger cell is searched two parts at a time, so that threads share it.
_MAX_QUERIES = 512  # whose codes stay in the cache while they meet all tiles


def find_centers(
    coordinates: Floats, rows: QuantizedRows, quantizer: Quantizer, threads: Threads
) -> QuantizedTiles:
    """Return the centres of a rough k-means of a sample."""
    n_rows = len(coordinates)
    count = min(1 + n_rows // _CELL_ROWS, 4 * math.isqrt(n_rows), _MAX_CENTERS)
    sample = np.random.default_rng(0).choice(n_rows, min(count * _SAMPLED_PER_CELL, n_rows), replace=False)
    means = (points := coordinates.take(sample, axis=0))[:count]
    for iteration in range(_LLOYD_ITERATIONS + 1):
        centers = QuantizedTiles.of(quantizer.quantize(means, threads), np.arange(len(means)), threads)
        if iteration < _LLOYD_ITERATIONS:
            nearest = nearest_keys(rows, sample, centers, 1, threads)[:, 0].astype(np.int32)
            _, labels, sizes = np.unique(nearest, return_inverse=True, return_counts=True)
            shares = (1 / sizes[labels]).astype(points.dtype)
            means = sparse.csr_array((shares, (labels, np.arange(len(sample))))) @ points
    return centers


def nearest_keys(
    rows: QuantizedRows, queries: Array, tiles: QuantizedTiles, k: int, threads: Threads
) -> Array:
    """Return the keys of the k rows of some tiles that seem nearest to each query."""
    keys = np.full((len(queries), k), NO_KEY)

    def search(block: Block) -> None:
        for start in range(block.start, block.stop, _MAX_QUERIES):
            some = slice(start, min(start + _MAX_QUERIES, block.stop))
            _meet_tiles(rows.take(queries[some]), tiles, 0, keys[some], is_mutual=False)

    threads.map(search, threads.blocks(len(queries), tiles.codes.size / LANES + 300 * k, COLUMNS))
    return keys


def cut_crowded(cells: Array, order: Array, max_size: int) -> tuple[Array, list[Array]]:
    """Return each row's cells, numbered afresh, and each cell's rows. These follow an order, and are cut along it."""
    entries = np.argsort(cells[order].astype(np.uint16).reshape(-1), kind="stable")
    members, sizes = order[entries // cells.shape[1]], np.bincount(cells.reshape(-1))
    whole = (cell for cell in np.split(members, sizes.cumsum()[:-1]) if len(cell))
    lists = [part for cell in whole for part in np.array_split(cell, -(-len(cell) // max_size))]
    numbers = np.empty(cells.shape, np.int32)
    numbers[members, entries % cells.shape[1]] = np.arange(len(lists)).repeat([len(part) for part in lists])
    return numbers, lists


def search_cells(rows: QuantizedRows, cells: list[Array], k: int, threads: Threads) -> Array:
    """Return the keys of each row's k nearest candidates. The row itself is one of them.

    All cells list their rows in one order, so a pair has the same estimate in each cell where it meets.
    """
    keys, lock = np.full((len(rows.codes), k), NO_KEY), Lock()
    keys[:, 0] = np.arange(len(keys))

    def search(parts: tuple[Array, Array]) -> None:
        earlier, later = parts
        members = later if earlier is later else np.concatenate(parts)
        with lock:
            found = keys.take(members, axis=0)
        tiles = QuantizedTiles.of(rows, members, Threads(1))
        _meet_tiles(rows.take(earlier), tiles, (len(members) - len(later)) // LANES, found, is_mutual=True)
        with lock:
            _merge(found, members, keys, np.empty(k, np.int64))

    cuts = ([cell[slice(*block)] for block in split(len(cell), _PART_ROWS)] for cell in cells)
    threads.map(search, [pair for parts in cuts for pair in combinations_with_replacement(parts, 2)])
    return keys


def _meet_tiles(
    queries: QuantizedRows, tiles: QuantizedTiles, start: int, keys: Array, *, is_mutual: bool
) -> None:
    limits = np.full(round_up(len(keys), LANES), -np.inf, np.float32)
    limits.view(np.int32)[: len(keys)] = keys[:, -1] >> 32
    _meet(queries, tiles, start, is_mutual, keys, limits, aligned_empty((COLUMNS, LANES), np.float32))


@kernel
def _meet(
    queries: QuantizedRows,
    tiles: QuantizedTiles,
    start: int,
    is_mutual: bool,
    keys: Array,
    limits: Array,
    estimates: Array,
) -> None:
    """Offer each query the rows of the tiles from one on. `limits` holds the estimate of each row's last key.

    If it `is_mutual`, the queries are the tiles' first rows. Each then meets only later ones, and is offered to them.
    """
    for tile in range(start, len(tiles.rows)):
        n_queries = min(len(queries.codes), (tile + 1) * LANES) if is_mutual else len(queries.codes)
        for first in range(0, n_queries, COLUMNS):
            products = tile_products(tiles.codes[np.uint64(tile)], queries.codes, first)
            scales, has_hits = read(tiles.terms, (tile, SCALE, 0), LANES), np.int64(0)
            own_limits = read(limits, tile * LANES, LANES) if is_mutual else like(-np.inf, scales)
            for column in range(COLUMNS):
                query = np.uint64(min(first + column, n_queries - 1))
                dots = unbiased(products[column], queries.terms[query, OFFSET]) * scales
                squares = read(tiles.terms, (tile, SQUARE, 0), LANES) + queries.terms[query, SQUARE]
                squares = fma(dots, np.float32(-2) * queries.terms[query, SCALE], squares)
                write(estimates, (column, 0), squares)
                has_hits |= np.int64(bits(squares <= maximum(own_limits, limits[query])) != 0) << column
            has_hits &= (1 << min(COLUMNS, n_queries - first)) - 1
            while has_hits:
                column, has_hits = lowest_bit(has_hits), has_hits & (has_hits - 1)
                number, squares = first + column, read(estimates, (column, 0), LANES)
                wanted = -1 << max(number + 1 - tile * LANES, 0) if is_mutual else -1
                hits = bits(squares <= item(limits, number)) & wanted
                while hits:
                    lane, hits = lowest_bit(hits), hits & (hits - 1)
                    estimate, row = item(estimates, (column, lane)), item(tiles.rows, (tile, lane))
                    limits[np.uint64(number)] = offer(keys, np.uint64(number), estimate, row)
                hits = bits(squares <= own_limits) & wanted
                while hits:
                    lane, hits = lowest_bit(hits), hits & (hits - 1)
                    estimate, other = item(estimates, (column, lane)), np.uint64(tile * LANES + lane)
                    row = item(tiles.rows, (np.uint64(number) // np.uint64(LANES), number & LANES - 1))
                    limits[other] = offer(keys, other, estimate, row)


@kernel
def _merge(found: Array, members: Array, keys: Array, merged: Array) -> None:
    """Give each member the lowest of its keys and of those that were found for it, each once."""
    for position in range(len(members)):
        row, old, new = item(members, position), 0, 0
        for slot in range(len(merged)):
            held, offered = item(keys, (row, old)), item(found, (position, new))
            merged[slot], old, new = min(held, offered), old + (held <= offered), new + (offered <= held)
        for slot in range(len(merged)):
            keys[np.uint64(row), slot] = merged[slot]


@inline
def last_estimate(keys: Array, query: np.uint64) -> np.float32:
    return np.int32(keys[query, np.uint64(keys.shape[1] - 1)] >> 32).view(np.float32)


@inline
def holds(lists: Array, row: np.uint64, k: int, other: int) -> bool:
    """Return whether the first k of a row's keys, or of its row numbers, have another row."""
    is_held = False
    for slot in range(np.uint64(k)):
        is_held |= lists[row, slot] & 0xFFFF_FFFF == other & 0xFFFF_FFFF
    return is_held


@inline
def offer(keys: Array, query: np.uint64, estimate: np.float32, row: int) -> np.float32:
    """Put a candidate in its place, unless a query has it or it comes after the last key. Return the last estimate."""
    key = np.int64(np.float32(estimate if estimate > 0 else 0).view(np.int32)) << 32 | np.int64(row)
    key, before = np.int64(NO_KEY) if holds(keys, query, keys.shape[1], row) else key, 0
    # Each slot takes the median of itself, the one before and the offer.
    for slot in range(np.uint64(keys.shape[1])):
        held = keys[query, slot]
        keys[query, slot], before = max(before, min(held, key)), held
    return last_estimate(keys, query)
