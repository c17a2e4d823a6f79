"""Dot products of rows quantized to small integers, `host.CODES_PER_LANE` times as fast as in float32.

A row x becomes `scale * code`, where the quantized vector `code` has integers of 8 or 16 bits, and `residual` is
|x - scale * code|. Products of integers are exact, so by Cauchy-Schwarz x·y is within

    x.residual * |y| + (|x| + x.residual) * y.residual

of the quantized rows' product. Several integers share a 32-bit lane. The byte instruction wants one side unsigned,
so a tile's bytes are stored plus 128, and each point's `offset` takes that back out.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from julei._backends.arrays import Array
from julei._compile.jit import inline
from julei._simd.host import CODES_PER_LANE, LANES
from julei._simd.memory import load, store
from julei._simd.tiles import register_tile
from julei._simd.vector import (
    Code,
    Lanes,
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
    sqrt,
    total,
)

MAX_FEATURES = 2**16  # whose products can't overflow a lane
_MIN_PEAK = 2.0**-60  # keeps the scale of a zero row invertible
_ROUNDER = 1.5 * 2.0**23  # a float32 this large has no fraction
_BITS = 32 // CODES_PER_LANE
_BIAS = 128 if _BITS == 8 else 0
BIAS_BITS = np.int32(-0x7F7F7F80 if _BITS == 8 else 0)  # flipping these adds the bias to each code of a lane


@inline
def _max_code(n_lanes: int) -> int:
    """Return the largest code whose products, over a row of that many lanes, add up within 32 bits."""
    return 127 if _BITS == 8 else int(30_000 / (n_lanes + 16) ** 0.5)


@intrinsic
def _as_codes(_: Any, whole: Any) -> Typed:
    """A vector of whole floats as codes, CODES_PER_LANE to each lane of a shorter vector."""
    words = Vector(types.int32, whole.lanes // CODES_PER_LANE)

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        wide, narrow = (ir.VectorType(ir.IntType(width), whole.lanes) for width in (32, _BITS))
        codes = builder.trunc(builder.fptosi(values[0], wide), narrow)
        return builder.bitcast(codes, context.get_value_type(words))

    return words(whole), generate


@inline
def quantize_row(points: Array, row: int, codes: Array) -> tuple[float, float, float]:
    """Round one float32 row to codes, CODES_PER_LANE to each word, and return its scale, offset and residual."""
    sums = errors = broadcast(np.float32(0), LANES)
    peaks = sums + _MIN_PEAK
    for feature in range(0, points.shape[1], LANES):
        peaks = maximum(absolute(load(points, (row, feature))), peaks)
    peak, top = max_lane(peaks), np.float32(_max_code(codes.shape[1]))
    scale, inverse = peak / top, top / peak
    for feature in range(0, points.shape[1], LANES):
        x = load(points, (row, feature))
        code = fma(x, inverse, _ROUNDER) - _ROUNDER
        rest = fma(code, -scale, x)
        store(codes, (row, feature // CODES_PER_LANE), _as_codes(code))
        sums, errors = sums + code, fma(rest, rest, errors)
    return scale, _BIAS * total(sums), sqrt(total(errors))


@intrinsic
def _multiply_add_bytes(_: Any, sums: Any, unsigned: Any, signed: Any) -> Typed:
    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        register = ir.VectorType(ir.IntType(32), 16)
        halves = []
        for lanes in (range(16), range(16, 32)):
            operands = [builder.shuffle_vector(value, value, constants(lanes)) for value in values]
            halves.append(call_llvm(builder, "llvm.x86.avx512.vpdpbusd.512", register, operands))
        return builder.shuffle_vector(*halves, constants(range(32)))

    return Vector(types.int32, 32)(sums, unsigned, signed), generate


@intrinsic
def multiply_add_halves(_: Any, sums: Any, x: Any, y: Any) -> Typed:
    """LLVM knows this pattern as one instruction, at any width."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        halves, whole = (ir.VectorType(ir.IntType(width), 2 * sums.lanes) for width in (16, 32))
        products = builder.mul(*(builder.sext(builder.bitcast(value, halves), whole) for value in values[1:]))
        evens_and_odds = (constants(range(i, 2 * sums.lanes, 2)) for i in (0, 1))
        pairs = (builder.shuffle_vector(products, products, lanes) for lanes in evens_and_odds)
        return builder.add(values[0], builder.add(*pairs))

    return sums(sums, x, y), generate


# multiply_add_codes(sums, biased, signed) adds the products of each lane's codes to that lane.
multiply_add_codes = _multiply_add_bytes if _BITS == 8 else multiply_add_halves


def _add_code_products(sum_: Lanes, x: Lanes, y: Lanes) -> Lanes:
    return multiply_add_codes(sum_, x, y)


code_products = register_tile(_add_code_products)
