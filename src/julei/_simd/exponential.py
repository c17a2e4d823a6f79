"""The exponential and the logarithm of float64 vectors, to within three units in the last place."""

import math
from collections.abc import Sequence
from typing import Any

from llvmlite import ir

from julei._simd.vector import Code, Typed, emit_cancelling_fma, emit_fma, intrinsic

MIN_EXPONENT = -690.0  # leaves room for a few more factors above the subnormal numbers, which are slow

_FRACTION_BITS = 52
_ROUNDER = 1.5 * 2.0**_FRACTION_BITS  # a sum with this is rounded to an integer, which its low bits hold
_LOG_2_REST = 2.3190468138462996e-17  # log 2 less its float64


class _Emitter:
    """Arithmetic on one type of vector, where a Python number stands for a vector that repeats it."""

    def __init__(self, builder: Any, floats: Any) -> None:
        self._builder, self.floats = builder, floats
        self.integers = ir.VectorType(ir.IntType(64), floats.count)

    def constant(self, value: Any) -> Code:
        if not isinstance(value, int | float):
            return value
        vector = self.integers if isinstance(value, int) else self.floats
        return ir.Constant(vector, [value] * vector.count)

    def fma(self, *operands: Any) -> Code:
        return emit_fma(self._builder, *map(self.constant, operands))

    def polynomial(self, x: Code, coefficients: Sequence[float]) -> Code:
        """The coefficients start with the constant."""
        value = coefficients[-1]
        for coefficient in coefficients[-2::-1]:
            value = self.fma(value, x, coefficient)
        return value

    def bits(self, value: Any) -> Code:
        return self._builder.bitcast(self.constant(value), self.integers)


@intrinsic
def exp(_: Any, vector: Any) -> Typed:
    """e to the power of numbers up to 709. It is 0 below MIN_EXPONENT, and for NaN."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        # With x = n log 2 + r and |r| ≤ (log 2) / 2, it is Taylor's series in r with n added to its exponent.
        x, emit = values[0], _Emitter(builder, values[0].type)
        rounded = emit.fma(x, 1 / math.log(2), _ROUNDER)
        n = builder.fsub(rounded, emit.constant(_ROUNDER))
        r = emit.fma(n, -_LOG_2_REST, emit_cancelling_fma(builder, n, emit.constant(-math.log(2)), x))
        series = emit.polynomial(r, [1 / math.factorial(power) for power in range(13)])
        exponent = builder.shl(emit.bits(rounded), emit.constant(_FRACTION_BITS))
        result = builder.add(emit.bits(series), exponent)
        is_in_range = builder.fcmp_ordered(">=", x, emit.constant(MIN_EXPONENT))
        return builder.select(is_in_range, builder.bitcast(result, emit.floats), emit.constant(0.0))

    return vector(vector), generate


@intrinsic
def log(_: Any, vector: Any) -> Typed:
    """The natural logarithm of positive numbers that are finite and not subnormal."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        # With x = 2ⁿ m and √½ ≤ m < √2, it is n log 2 + 2 artanh s, where s = (m − 1) / (m + 1).
        emit = _Emitter(builder, values[0].type)
        x, shift = emit.bits(values[0]), emit.constant(_FRACTION_BITS)
        power = builder.ashr(builder.sub(x, emit.bits(math.sqrt(0.5))), shift)
        m = builder.bitcast(builder.sub(x, builder.shl(power, shift)), emit.floats)
        rounded = builder.bitcast(builder.add(power, emit.bits(_ROUNDER)), emit.floats)
        n = builder.fsub(rounded, emit.constant(_ROUNDER))
        s = builder.fdiv(builder.fsub(m, emit.constant(1.0)), builder.fadd(m, emit.constant(1.0)))
        series = emit.polynomial(builder.fmul(s, s), [2 / odd for odd in range(1, 21, 2)])
        return emit.fma(n, math.log(2), builder.fmul(s, series))

    return vector(vector), generate
