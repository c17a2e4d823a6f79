"""Register tiles on packed rows: one tile against ROWS rows at once, from `first` on, which is a multiple of ROWS.

Each gives a tuple of squared distances. They may differ from the definition's in the last bits: add them up,
but don't compare them.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from julei._simd.host import COLUMNS
from julei._simd.memory import ArrayCode
from julei._simd.packed import WIDTH
from julei._simd.vector import Code, Typed, Vector, emit_fma, intrinsic, splat

ROWS = COLUMNS // 2  # whose sums fill eight registers, with AVX2 or AVX-512
_RESULT = types.UniTuple(Vector(types.float64, WIDTH), ROWS)
_int = cgutils.intp_t


def _sums_over_features(
    context: Any, builder: Any, signature: Any, values: Sequence[Code], step: Callable[..., Code]
) -> list[Code]:
    """Emit each row's sum, for the arguments `tiles, tile, packed, first`."""
    tiles, packed = (ArrayCode(context, builder, signature.args[i], values[i]) for i in (0, 2))
    theirs, lane = builder.udiv(values[3], _int(WIDTH)), builder.urem(values[3], _int(WIDTH))
    zero = ir.Constant(context.get_value_type(_RESULT.dtype), None)
    slots = [cgutils.alloca_once_value(builder, zero) for _ in range(ROWS)]
    with cgutils.for_range(builder, packed.shape[1]) as loop:
        x = tiles.load_whole([values[1], loop.index, _int(0)], WIDTH)
        for offset, slot in enumerate(slots):
            index = [theirs, loop.index, builder.add(lane, _int(offset))]
            if len(packed.shape) == 2:
                index = [builder.add(values[3], _int(offset)), loop.index]
            y = splat(builder, builder.load(packed.pointer(index)), WIDTH)
            builder.store(step(builder, x, y, builder.load(slot)), slot)
    return [builder.load(slot) for slot in slots]


@intrinsic
def by_differences(_: Any, tiles: Any, tile: Any, packed: Any, first: Any) -> Typed:
    """Σ (x − y)², fused. The ROWS rows may also be those of a plain array."""

    def step(builder: Any, x: Code, y: Code, sums: Code) -> Code:
        gap = builder.fsub(x, y)
        return emit_fma(builder, gap, gap, sums)

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        sums = _sums_over_features(context, builder, signature, values, step)
        return context.make_tuple(builder, _RESULT, sums)

    return _RESULT(tiles, types.intp, packed, types.intp), generate


@intrinsic
def by_products(
    _: Any, tiles: Any, tile: Any, packed: Any, first: Any, tile_squares: Any, squares: Any
) -> Typed:
    """|x|² + |y|² − 2 Σ xy, given the squared lengths. It takes half the work, and cancels where x is near y."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        lengths, distances = ArrayCode(context, builder, squares, values[5]), []
        factor = splat(builder, context.get_constant(types.float64, -2.0), WIDTH)
        for offset, products in enumerate(_sums_over_features(context, builder, signature, values, emit_fma)):
            row = builder.add(values[3], _int(offset))
            both = builder.fadd(values[4], splat(builder, builder.load(lengths.pointer([row])), WIDTH))
            distances.append(emit_fma(builder, products, factor, both))
        return context.make_tuple(builder, _RESULT, distances)

    return _RESULT(tiles, types.intp, packed, types.intp, tile_squares, squares), generate
