"""Dot products of rows rounded to bytes, four times as fast as in float32 where `host.HAS_BYTE_PRODUCTS`.

A row x becomes `scale * code`, with whole codes from -127 to 127, and `residual` is |x - scale * code|. Products
of codes are exact, so by Cauchy-Schwarz x·y is within

    x.residual * |y| + (|x| + x.residual) * y.residual

of the rounded rows' product. Four codes share a 32-bit lane. The instruction wants one side unsigned, so a
tile's codes are stored plus 128, and each point's `offset` takes that back out.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from julei._engine.arrays import Array, round_up
from julei._engine.host import LANES
from julei._engine.jit import inline
from julei._engine.memory import load, store
from julei._engine.tiles import register_tile
from julei._engine.vector import (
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
    maximum,
    sqrt,
)

MOST_FEATURES = 2**16  # whose products can't overflow a lane
_LEAST_PEAK = 2.0**-60  # keeps the scale of a zero row invertible
_ROUNDER = 1.5 * 2.0**23  # a float32 this large has no fraction


class Quantized(NamedTuple):
    """Points as signed codes."""

    codes: Array  # int32, four features to each
    scales: Array
    offsets: Array
    residuals: Array


def quantize_points(points: Array) -> Quantized:
    """Round float32 points to codes."""
    scales = np.maximum(np.abs(points).max(axis=1), _LEAST_PEAK) / 127
    rounded = np.rint(points / scales[:, None])
    codes = np.zeros((len(points), round_up(points.shape[1], 4)), np.int8)
    codes[:, : points.shape[1]] = rounded
    lost = points - rounded * scales[:, None]
    residuals = np.sqrt(np.einsum("ij,ij->i", lost, lost))
    return Quantized(codes.view(np.int32), scales, 128 * rounded.sum(axis=1), residuals)


@intrinsic
def _shift_in(_: Any, word: Any, code: Any) -> Typed:
    """Move each lane down a byte, and put a whole float plus 128 in the top byte."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        unsigned = builder.add(builder.fptosi(values[1], values[0].type), constants([128] * word.lanes))
        rest = builder.lshr(values[0], constants([8] * word.lanes))
        return builder.or_(rest, builder.shl(unsigned, constants([24] * word.lanes)))

    return word(word, code), generate


@inline
def quantize_tile(tile: Array, codes: Array) -> tuple[Lanes, Lanes, Lanes]:
    """Round a float32 tile into `codes`, and return each row's scale, residual and squared length."""
    norm = lost = broadcast(np.float32(0), LANES)
    peak = norm + _LEAST_PEAK
    for feature in range(len(tile)):
        peak = maximum(absolute(load(tile, (feature, 0))), peak)
    scale, inverse = peak / 127.0, 127.0 / peak
    for quad in range(len(codes)):
        word = broadcast(np.int32(0), LANES)
        for byte in range(4):
            x = load(tile, (4 * quad + byte, 0))
            code = fma(x, inverse, _ROUNDER) - _ROUNDER
            rest = fma(code, scale * -1.0, x)
            word, norm, lost = _shift_in(word, code), fma(x, x, norm), fma(rest, rest, lost)
        store(codes, (quad, 0), word)
    return scale, sqrt(lost), norm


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


def _add_code_products(sum_: Lanes, x: Lanes, y: Lanes) -> Lanes:
    return _multiply_add_bytes(sum_, x, y)


code_products = register_tile(_add_code_products)
