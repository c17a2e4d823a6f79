"""Dot products of rows quantized to bytes, for AVX2 without VNNI: twice as fast as its 16-bit ones, and coarser.

Its instruction adds the products of two neighbouring bytes, into each 16-bit half of a lane. These sums wrap round. A
row is scaled so that the codes that one half meets in a *chunk* of features have a squared length below 2¹⁵, and then
by Cauchy-Schwarz their product fits. A tile's bytes are stored plus 128. To take that back out, a point's sums start
each chunk from a word that follows its codes. The error bound is that of `quantized`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from julei._backends.arrays import Array
from julei._compile.jit import inline
from julei._simd.host import CODES_PER_LANE, COLUMNS, HAS_AVX512, HAS_CODE_PRODUCTS, HAS_FMA, LANES
from julei._simd.memory import ArrayCode
from julei._simd.padded import read, write
from julei._simd.tiles import column_indices
from julei._simd.vector import (
    Code,
    Typed,
    Vector,
    absolute,
    broadcast,
    call_llvm,
    constants,
    fma,
    intrinsic,
    max_lane,
    maximum,
    splat,
    sqrt,
    total,
)

HAS_BYTE_PRODUCTS = HAS_CODE_PRODUCTS and HAS_FMA and not HAS_AVX512 and CODES_PER_LANE == 2
BYTE_BIAS_BITS = np.int32(-0x7F7F7F80)  # flipping these adds 128 to each byte of a lane

_CHUNK_GROUPS = 32  # of four features
_CHUNK = 4 * _CHUNK_GROUPS
_UNROLLED = 2  # groups
_MAX_CODE = 79  # so that two products with biased codes don't saturate 16 bits
_MAX_LENGTH = 177  # rounding a half's 64 codes adds at most 4, and 181² < 2¹⁵
_MIN_SCALE = 2.0**-66
_IS_FIRST_HALF = np.tile(np.array([1, 1, 0, 0], np.float32), 4)  # of each feature of a vector
_ROUNDER = 1.5 * 2.0**23  # a float32 this large has no fraction
_int = cgutils.intp_t


def count_byte_words(n_features: int) -> int:
    """Return the words of a row of whole vectors: its codes, and then the start of each chunk's sums."""
    return n_features // 4 + -(-n_features // _CHUNK)


@intrinsic
def _as_bytes(_: Any, whole: Any) -> Typed:
    """A vector of whole floats as bytes, four to each lane of a shorter vector."""
    words = Vector(types.int32, whole.lanes // 4)

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        wide, narrow = (ir.VectorType(ir.IntType(width), whole.lanes) for width in (32, 8))
        return builder.bitcast(
            builder.trunc(builder.fptosi(values[0], wide), narrow), context.get_value_type(words)
        )

    return words(whole), generate


@inline
def quantize_byte_row(points: Array, row: int, codes: Array) -> tuple[float, float, float]:
    """Round one float32 row of whole vectors to codes, and return its scale, offset and residual."""
    zeros = peaks = errors = broadcast(np.float32(0), LANES)
    n_features, is_first, longest = points.shape[1], read(_IS_FIRST_HALF, 0, LANES), np.float32(0)
    for start in range(0, n_features, _CHUNK):
        squares = zeros
        for feature in range(start, start + _CHUNK if start + _CHUNK < n_features else n_features, LANES):
            x = read(points, (row, feature), LANES)
            squares, peaks = fma(x, x, squares), maximum(absolute(x), peaks)
        firsts = squares * is_first
        longest = maximum(maximum(total(firsts), total(squares - firsts)), longest)
    scale = maximum(max_lane(peaks) / np.float32(_MAX_CODE), sqrt(longest) / np.float32(_MAX_LENGTH))
    scale = maximum(scale, _MIN_SCALE)
    inverse = np.float32(1) / scale
    for start in range(0, n_features, _CHUNK):
        sums = zeros
        for feature in range(start, start + _CHUNK if start + _CHUNK < n_features else n_features, LANES):
            x = read(points, (row, feature), LANES)
            code = fma(x, inverse, _ROUNDER) - _ROUNDER
            rest = fma(code, -scale, x)
            write(codes, (row, feature // 4), _as_bytes(code))
            sums, errors = sums + code, fma(rest, rest, errors)
        low, high = int(total(sums * is_first)) * -128, int(total(sums - sums * is_first)) * -128
        codes[row, n_features // 4 + start // _CHUNK] = high << 16 | low & 0xFFFF
    return scale, total(zeros), sqrt(total(errors))


def _by_register(builder: Any, name: str, widths: tuple[int, int], *vectors: Code) -> Code:
    """Emit an AVX2 instruction, from integers of one width to another, on both registers of vectors of int32."""
    taken, given = (ir.VectorType(ir.IntType(width), 256 // width) for width in widths)
    results = []
    for lanes in (range(8), range(8, 16)):
        operands = [builder.bitcast(builder.shuffle_vector(x, x, constants(lanes)), taken) for x in vectors]
        result = call_llvm(builder, f"llvm.x86.avx2.{name}", given, operands)
        results.append(builder.bitcast(result, ir.VectorType(ir.IntType(32), 8)))
    return builder.shuffle_vector(*results, constants(range(16)))


def _add_halves(builder: Any, sums: Code, halves: Code) -> Code:
    return builder.add(sums, _by_register(builder, "pmadd.wd", (16, 32), halves, constants([0x10001] * 16)))


@intrinsic
def multiply_add_signed(_: Any, sums: Any, x: Any, y: Any) -> Typed:
    """Add the products of each lane's four bytes to that lane. Neither side is biased."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        signed = [_by_register(builder, "psign.b", (8, 8), value, values[1]) for value in values[1:]]
        return _add_halves(builder, values[0], _by_register(builder, "pmadd.ub.sw", (8, 16), *signed))

    return sums(sums, x, y), generate


@intrinsic
def byte_products(_: Any, tile: Any, points: Any, first: Any) -> Typed:
    """A register tile, as `register_tile` makes them, of the products of a tile's biased codes with some points'."""
    result = types.UniTuple(Vector(types.int32, LANES), COLUMNS)

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        rows, others = (ArrayCode(context, builder, signature.args[i], values[i]) for i in (0, 1))
        n_groups, zero, shorts = (
            rows.shape[0],
            constants([0] * LANES),
            ir.VectorType(ir.IntType(16), 2 * LANES),
        )

        def at_most(value: Code, limit: Code) -> Code:
            return builder.select(builder.icmp_signed("<", value, limit), value, limit)

        def words(index: Code) -> list[Code]:
            return [splat(builder, builder.load(others.pointer([point, index])), LANES) for point in chosen]

        chosen = column_indices(context, builder, first, values[2], others.shape[0])
        totals = [cgutils.alloca_once_value(builder, zero) for _ in chosen]
        sums = [cgutils.alloca_once(builder, shorts) for _ in chosen]
        with cgutils.for_range_slice(builder, _int(0), n_groups, _int(_CHUNK_GROUPS)) as (start, chunk):
            for slot, word in zip(sums, words(builder.add(n_groups, chunk)), strict=True):
                builder.store(builder.bitcast(word, shorts), slot)
            stop = at_most(builder.add(start, _int(_CHUNK_GROUPS)), n_groups)
            with cgutils.for_range_slice(builder, start, stop, _int(_UNROLLED)) as (groups, _):
                for group in (builder.add(groups, _int(offset)) for offset in range(_UNROLLED)):
                    x = rows.load_whole([group, _int(0)], LANES)
                    for slot, word in zip(sums, words(group), strict=True):
                        products = builder.bitcast(
                            _by_register(builder, "pmadd.ub.sw", (8, 16), x, word), shorts
                        )
                        builder.store(builder.add(builder.load(slot), products), slot)
            for whole, slot in zip(totals, sums, strict=True):
                halves = builder.bitcast(builder.load(slot), zero.type)
                builder.store(_add_halves(builder, builder.load(whole), halves), whole)
        return context.make_tuple(builder, result, [builder.load(whole) for whole in totals])

    return result(tile, points, first), generate
