"""Square roots by multiply-adds. A processor has one slow unit for roots, and these can be taken beside it."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir

from julei._compile.jit import inline
from julei._simd.vector import Code, Lanes, Typed, cancelling_fma, fma, intrinsic

# A float's bits are nearly its logarithm. Half of them, taken from this, are 1 / √x to within 3.5%.
_INVERSE_ROOT = 0x5FE6EB50C7B537A9
_MINUS_HALF_INVERSE_ROOT = _INVERSE_ROOT - 2**52 - 2**63  # the exponent less one, and the sign


@intrinsic
def _estimates(_: Any, vector: Any, bias: Any) -> Typed:
    """Return the floats whose bits are `bias` minus half of the vector's bits."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        whole = ir.VectorType(ir.IntType(64), vector.lanes)
        one, start = (ir.Constant(whole, [value] * vector.lanes) for value in (1, bias.literal_value))
        halves = builder.lshr(builder.bitcast(values[0], whole), one)
        return builder.bitcast(builder.sub(start, halves), values[0].type)

    return vector(vector, bias), generate


@inline
def multiplied_roots(x: Lanes) -> Lanes:
    """Return the square roots of 0 or normal numbers.

    The error before the last rounding is below 2⁻⁶⁰, so roots that are whole numbers are exact.
    """
    root, minus_half = x * _estimates(x, _INVERSE_ROOT), _estimates(x, _MINUS_HALF_INVERSE_ROOT)
    # Two of Goldschmidt's steps give 20 bits. Each would fall short, so a little over 1/2 halves its error.
    rest = fma(root, minus_half, 0.50089)
    root, minus_half = fma(root, rest, root), fma(minus_half, rest, minus_half)
    rest = fma(root, minus_half, 0.5000006)
    root, minus_half = fma(root, rest, root), fma(minus_half, rest, minus_half)
    # Each of Heron's steps adds 20 more.
    root = fma(cancelling_fma(root, root, x * -1.0), minus_half, root)
    return fma(cancelling_fma(root, root, x * -1.0), minus_half, root)
