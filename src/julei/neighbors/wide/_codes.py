"""Rows as small integers, one after another or in tiles, and their products."""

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
    count_byte_words,
    quantize_byte_row,
)
from julei._simd.host import CODES_PER_LANE, LANES
from julei._simd.quantized import BIAS_BITS, code_products, quantize_row
from julei._simd.vector import Lanes, broadcast, like

SCALE, OFFSET, SQUARE, RESIDUAL = range(4)  # the terms of a quantized row
LENGTH = OFFSET  # A tile has no use for its rows' offsets, and holds their lengths in that place.

_CACHED_VALUES = 2**16


class QuantizedRows(NamedTuple):
    codes: Array  # int32 (row, group of features)
    terms: Array  # float32 (row, term)
    n_groups: int  # fewer than the columns of `codes` if these are the bytes of `_simd/byte_products.py`

    def take(self, rows: Array) -> "QuantizedRows":
        return QuantizedRows(self.codes.take(rows, axis=0), self.terms.take(rows, axis=0), self.n_groups)


class QuantizedTiles(NamedTuple):
    rows: Array  # int32 (tile, lane), with -1 in the lanes past the last row
    codes: Array  # int32 (tile, group of features, lane), biased
    terms: Array  # float32 (tile, term, lane), with an infinite square in those lanes

    @classmethod
    def of(cls, rows: QuantizedRows, listed: Array, threads: Threads) -> "QuantizedTiles":
        members = np.full((-(-len(listed) // LANES), LANES), -1, np.int32)
        members.reshape(-1)[: len(listed)] = listed
        codes = aligned_empty((len(members), rows.n_groups, LANES), np.int32)
        bias = BYTE_BIAS_BITS if rows.n_groups < rows.codes.shape[1] else BIAS_BITS

        def fill(block: Block) -> None:
            taken = rows.codes.take(members[slice(*block)], axis=0)[:, :, : rows.n_groups]
            np.bitwise_xor(taken.transpose(0, 2, 1), bias, out=codes[slice(*block)])

        threads.map(fill, split(len(members), 1 + _CACHED_VALUES // codes[0].size))
        terms = np.ascontiguousarray(rows.terms.take(members, axis=0).transpose(0, 2, 1))
        terms[:, SQUARE][members < 0] = np.inf
        terms[:, LENGTH] = np.sqrt(terms[:, SQUARE])
        return cls(members, codes, terms)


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
        n_padded, width = round_up(n_features, LANES), count_words(n_features, as_bytes=self.as_bytes)
        codes, terms = aligned_empty((n_rows, width), np.int32), np.empty((n_rows, 4), np.float32)

        def fill(block: Block) -> None:
            some, points = slice(*block), np.zeros((block.stop - block.start, n_padded), np.float32)
            np.multiply(coordinates[some] - self.origin, self.scale, out=points[:, :n_features])
            terms[some, SQUARE] = np.einsum("ij,ij->i", points, points)
            (_fill_bytes if self.as_bytes else _fill_codes)(points, codes[some], terms[some])

        threads.map(fill, _blocks(coordinates))
        return QuantizedRows(codes, terms, n_padded // 4 if self.as_bytes else width)


def count_words(n_features: int, *, as_bytes: bool) -> int:
    """Return the 32-bit words in the codes of a row."""
    return count_byte_words(round_up(n_features, LANES)) if as_bytes else -(-n_features // CODES_PER_LANE)


@kernel
def _fill_bytes(points: Array, codes: Array, terms: Array) -> None:
    for row in range(len(points)):
        terms[row, SCALE], terms[row, OFFSET], terms[row, RESIDUAL] = quantize_byte_row(points, row, codes)


@kernel
def _fill_codes(points: Array, codes: Array, terms: Array) -> None:
    for row in range(len(points)):
        terms[row, SCALE], terms[row, OFFSET], terms[row, RESIDUAL] = quantize_row(points, row, codes)


def _blocks(coordinates: Floats) -> list[Block]:
    return split(len(coordinates), 1 + _CACHED_VALUES // coordinates.shape[1])


def _products_of_either(tile: Array, codes: Array, first: Any) -> Any:
    return (
        byte_products(tile, codes, first) if len(tile) < codes.shape[1] else code_products(tile, codes, first)
    )


tile_products = inline(_products_of_either) if HAS_BYTE_PRODUCTS else code_products


@inline
def unbiased(products: Lanes, offset: np.float32) -> Lanes:
    """Return the products of a row's codes with a tile's as floats. Only those of VNNI have an offset."""
    whole = like(products, broadcast(np.float32(0), LANES))
    return whole - offset if CODES_PER_LANE == 4 else whole
