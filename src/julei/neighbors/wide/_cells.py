"""Quantized rows in k-means cells, and the search of some cells for each query: an inverted file.

Distances here are float32 estimates from integer products. A query's candidates are a row of *keys* in rising
order. A key has the estimate's bits above the candidate's row number, so that keys sort by both, and the order in
which candidates arrive changes nothing.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty, middle, round_up
from julei._backends.threads import Block, Threads, split
from julei._compile.jit import inline, kernel
from julei._simd.byte_products import (
    BYTE_BIAS_BITS,
    HAS_BYTE_PRODUCTS,
    byte_products,
    quantize_byte_row,
    quantize_bytes,
)
from julei._simd.host import COLUMNS, LANES
from julei._simd.memory import load, store
from julei._simd.quantized import BIAS_BITS, code_products, quantize_points
from julei._simd.vector import Lanes, bits, fma, like, lowest_bit

SCALE, OFFSET, SQUARE, RESIDUAL = range(4)  # the terms of a quantized row
NO_KEY = 0x7F7F_FFFF_FFFF_FFFF  # the greatest float32, and the row -1

_CELL_ROWS = 192
_MAX_CELLS = 2**15
_SAMPLED_PER_CELL = 40
_LLOYD_ITERATIONS = 3
_CACHED_VALUES = 2**16


class QuantizedRows(NamedTuple):
    codes: Array  # int32 (row, group of features)
    terms: Array  # float32 (row, term)
    n_groups: int  # fewer than the columns of `codes` if these are the bytes of `_simd/byte_products.py`

    def take(self, rows: Array) -> "QuantizedRows":
        return QuantizedRows(self.codes[rows], self.terms[rows], self.n_groups)


class InvertedFile(NamedTuple):
    """Cell c has the tiles from `starts[c]` to `starts[c + 1]`."""

    starts: Array
    rows: Array  # int32 (tile, lane), with -1 in the lanes past a cell's last row
    codes: Array  # int32 (tile, group of features, lane), biased
    terms: Array  # float32 (tile, term, lane), with an infinite square in those lanes


class Quantizer(NamedTuple):
    """An origin amid the rows, and a power of two that brings their squares into float32's range."""

    origin: Floats
    scale: float
    as_bytes: bool = False

    @classmethod
    def of(cls, coordinates: Floats, threads: Threads) -> "Quantizer":
        def peak(block: Block) -> float:
            values = coordinates[slice(*block)]
            return float(max(values.max(), -values.min()))

        greatest = max(threads.map(peak, _blocks(coordinates)))
        origin = middle(coordinates[:: 1 + len(coordinates) // 1000]).astype(np.float64)
        return cls(origin, 2.0 ** (40 - max(math.frexp(greatest)[1], -400)))

    def quantize(self, coordinates: Floats, threads: Threads) -> QuantizedRows:
        n_rows, n_features = coordinates.shape
        n_padded = round_up(n_features, LANES) if self.as_bytes else n_features
        quantize = quantize_bytes if self.as_bytes else quantize_points
        width = quantize(np.zeros((1, n_padded), np.float32)).codes.shape[1]
        codes, terms = aligned_empty((n_rows, width), np.int32), np.empty((n_rows, 4), np.float32)

        def fill(block: Block) -> None:
            some, points = slice(*block), np.zeros((block.stop - block.start, n_padded), np.float32)
            np.multiply(coordinates[some] - self.origin, self.scale, out=points[:, :n_features])
            terms[some, SQUARE] = np.einsum("ij,ij->i", points, points)
            if self.as_bytes:
                _fill_bytes(points, codes[some], terms[some])
            else:
                codes[some], terms[some, SCALE], terms[some, OFFSET], terms[some, RESIDUAL] = quantize_points(
                    points
                )

        threads.map(fill, _blocks(coordinates))
        return QuantizedRows(codes, terms, n_padded // 4 if self.as_bytes else width)


@kernel
def _fill_bytes(points: Array, codes: Array, terms: Array) -> None:
    for row in range(len(points)):
        terms[row, SCALE], terms[row, OFFSET], terms[row, RESIDUAL] = quantize_byte_row(points, row, codes)


def _blocks(coordinates: Floats) -> list[Block]:
    return split(len(coordinates), 1 + _CACHED_VALUES // coordinates.shape[1])


def lay_out(rows: QuantizedRows, labels: Array, threads: Threads) -> InvertedFile:
    """Return the rows as tiles, with a cell for each label."""
    sizes, order = np.bincount(labels), np.argsort(labels, kind="stable")
    starts = np.append(0, np.cumsum(-(-sizes // LANES)))
    members = np.full((starts[-1], LANES), -1, np.int32)
    members.flat[np.arange(len(order)) + (LANES * starts[:-1] - np.cumsum(sizes) + sizes)[labels[order]]] = (
        order
    )
    codes = aligned_empty((len(members), rows.n_groups, LANES), np.int32)
    bias = BYTE_BIAS_BITS if rows.n_groups < rows.codes.shape[1] else BIAS_BITS

    def fill(block: Block) -> None:
        some = slice(*block)
        np.bitwise_xor(rows.codes[members[some], : rows.n_groups].transpose(0, 2, 1), bias, out=codes[some])

    threads.map(fill, split(len(members), 1 + _CACHED_VALUES // codes[0].size))
    terms = np.ascontiguousarray(rows.terms[members].transpose(0, 2, 1))
    terms[:, SQUARE][members < 0] = np.inf
    return InvertedFile(starts, members, codes, terms)


def find_centers(
    coordinates: Floats, rows: QuantizedRows, quantizer: Quantizer, threads: Threads
) -> InvertedFile:
    """Return the centres of a rough k-means of a sample, all in one cell."""
    n_rows = len(coordinates)
    count = min(1 + n_rows // _CELL_ROWS, 4 * math.isqrt(n_rows), _MAX_CELLS)
    sample = np.random.default_rng(0).choice(n_rows, min(count * _SAMPLED_PER_CELL, n_rows), replace=False)
    means = coordinates[sample[:count]]
    for iteration in range(_LLOYD_ITERATIONS + 1):
        centers = lay_out(quantizer.quantize(means, threads), np.zeros(len(means), np.intp), threads)
        if iteration < _LLOYD_ITERATIONS:
            labels = nearest_in_all(rows, sample, centers, 1, threads)[:, 0]
            groups = np.split(sample[np.argsort(labels, kind="stable")], np.cumsum(np.bincount(labels))[:-1])
            means = np.array(
                [coordinates[group].mean(axis=0, dtype=np.float64) for group in groups if len(group)]
            )
    return centers


def nearest_in_all(
    rows: QuantizedRows, queries: Array, cells: InvertedFile, k: int, threads: Threads
) -> Array:
    """Return the k members of all cells that seem nearest to each of some rows."""
    nearest = np.empty((len(queries), k), np.int32)
    n_cells = len(cells.starts) - 1

    def search(block: Block) -> None:
        probes = np.broadcast_to(np.arange(n_cells), (block.stop - block.start, n_cells))
        nearest[slice(*block)] = search_cells(rows, queries[slice(*block)], probes, cells, k)

    threads.map(search, threads.blocks(len(queries), cells.codes.size / LANES + 300 * k, COLUMNS))
    return nearest


def search_cells(rows: QuantizedRows, queries: Array, probes: Array, cells: InvertedFile, k: int) -> Array:
    """Return the keys of the k nearest candidates of some rows, each of which searches its row of `probes`."""
    keys, probed = np.full((len(queries), k), NO_KEY), probes.astype(np.uint16).reshape(-1)
    visitors = np.argsort(probed, kind="stable") // probes.shape[1]
    edges = np.append(0, np.cumsum(np.bincount(probed)))
    scratch = (
        aligned_empty((COLUMNS, rows.codes.shape[1]), np.int32),
        aligned_empty((COLUMNS, LANES), np.float32),
    )
    _search_cells(rows.take(queries), visitors, edges, cells, keys, *scratch)
    return keys


@kernel
def _search_cells(
    queries: QuantizedRows,
    visitors: Array,
    edges: Array,
    cells: InvertedFile,
    keys: Array,
    codes: Array,
    estimates: Array,
) -> None:
    """The queries `visitors[edges[c] : edges[c + 1]]` search cell c, a register tile's worth at a time."""
    for cell in range(min(len(edges), len(cells.starts)) - 1):  # the last centres may have no rows
        for first in range(edges[cell], edges[cell + 1], COLUMNS):
            last = min(first + COLUMNS, edges[cell + 1]) - 1
            for column in range(COLUMNS):
                query = np.uint64(visitors[min(first + column, last)])
                for group in range(0, codes.shape[1], LANES):
                    store(codes, (column, group), load(queries.codes, (query, group)))
            for tile in range(cells.starts[cell], cells.starts[cell + 1]):
                products, has_hits = tile_products(cells.codes[tile], codes, 0), np.int64(0)
                for column in range(COLUMNS):
                    query = np.uint64(visitors[min(first + column, last)])
                    squares = tile_estimates(cells, tile, products[column], queries.terms, query)
                    store(estimates, (column, 0), squares)
                    has_hits |= np.int64(bits(squares <= last_estimate(keys, query)) != 0) << column
                has_hits &= (2 << (last - first)) - 1
                while has_hits:
                    column, has_hits = lowest_bit(has_hits), has_hits & (has_hits - 1)
                    query = np.uint64(visitors[first + column])
                    hits = bits(load(estimates, (column, 0)) <= last_estimate(keys, query))
                    while hits:
                        lane, hits = np.uint64(lowest_bit(hits)), hits & (hits - 1)
                        offer(
                            keys, query, estimates[np.uint64(column), lane], cells.rows[np.uint64(tile), lane]
                        )


def _products_of_either(tile: Array, codes: Array, first: int) -> Any:
    return (
        byte_products(tile, codes, first) if len(tile) < codes.shape[1] else code_products(tile, codes, first)
    )


tile_products = inline(_products_of_either) if HAS_BYTE_PRODUCTS else code_products


@inline
def tile_estimates(cells: InvertedFile, tile: int, products: Lanes, terms: Array, row: np.uint64) -> Lanes:
    """Return the squared distances from a row to a tile's rows, given the products of their codes."""
    scales = load(cells.terms, (tile, SCALE, 0))
    dots = (like(products, scales) - terms[row, OFFSET]) * scales
    return (
        fma(dots, np.float32(-2) * terms[row, SCALE], load(cells.terms, (tile, SQUARE, 0)))
        + terms[row, SQUARE]
    )


@inline
def last_estimate(keys: Array, query: np.uint64) -> np.float32:
    return np.int32(keys[query, np.uint64(keys.shape[1] - 1)] >> 32).view(np.float32)


@inline
def offer(keys: Array, query: np.uint64, estimate: np.float32, row: int) -> None:
    """Put a candidate in its place among a query's keys, unless it comes after the last."""
    key = np.int64(np.float32(estimate if estimate > 0 else 0).view(np.int32)) << 32 | np.int64(row)
    slot = keys.shape[1] - 1
    if key < keys[query, np.uint64(slot)]:
        while slot > 0 and key < keys[query, np.uint64(slot - 1)]:
            keys[query, np.uint64(slot)] = keys[query, np.uint64(slot - 1)]
            slot -= 1
        keys[query, np.uint64(slot)] = key
