"""Register tiles on stacks: one tile against ROWS rows at once, from `first` on; past the end, the last again.

Each gives a tuple of squared distances. They may differ from the definition's in the last places: add them up,
but don't compare them.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from julei._engine.host import COLUMNS
from julei._engine.memory import ArrayCode
from julei._engine.stacks import WIDTH
from julei._engine.vector import Code, Typed, Vector, call_llvm, intrinsic, splat, suffix

ROWS = COLUMNS // 2  # whose sums fill eight registers, with AVX2 or AVX-512
_RESULT = types.UniTuple(Vector(types.float64, WIDTH), ROWS)
_int = cgutils.intp_t


def _fma(builder: Any, a: Code, b: Code, c: Code) -> Code:
    return call_llvm(builder, f"llvm.fma.{suffix(a.type)}", a.type, [a, b, c])


def _sums_over_features(
    context: Any, builder: Any, signature: Any, values: Sequence[Code], step: Callable[..., Code]
) -> list[tuple[Code, Code]]:
    """Emit each row's number and its sum, for the arguments `tiles, tile, stack, first`."""
    tiles, stack = (ArrayCode(context, builder, signature.args[i], values[i]) for i in (0, 2))
    last = builder.sub(builder.mul(stack.shape[0], _int(WIDTH)), _int(1))
    wanted = [builder.add(values[3], _int(offset)) for offset in range(ROWS)]
    rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in wanted]
    zero = ir.Constant(context.get_value_type(_RESULT.dtype), None)
    slots = {row: cgutils.alloca_once_value(builder, zero) for row in rows}
    with cgutils.for_range(builder, stack.shape[1]) as loop:
        x = tiles.load_whole([values[1], loop.index, _int(0)], WIDTH)
        for row, slot in slots.items():
            index = [builder.udiv(row, _int(WIDTH)), loop.index, builder.urem(row, _int(WIDTH))]
            y = splat(builder, builder.load(stack.pointer(index)), WIDTH)
            builder.store(step(builder, x, y, builder.load(slot)), slot)
    return [(row, builder.load(slot)) for row, slot in slots.items()]


@intrinsic
def by_differences(_: Any, tiles: Any, tile: Any, stack: Any, first: Any) -> Typed:
    """Σ (x − y)², fused."""

    def step(builder: Any, x: Code, y: Code, sums: Code) -> Code:
        gap = builder.fsub(x, y)
        return _fma(builder, gap, gap, sums)

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        sums = _sums_over_features(context, builder, signature, values, step)
        return context.make_tuple(builder, _RESULT, [total for _, total in sums])

    return _RESULT(tiles, types.intp, stack, types.intp), generate


@intrinsic
def by_products(
    _: Any, tiles: Any, tile: Any, stack: Any, first: Any, tile_squares: Any, squares: Any
) -> Typed:
    """|x|² + |y|² − 2 Σ xy, given the squared lengths. It takes half the work, and cancels where x is near y."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        lengths, distances = ArrayCode(context, builder, squares, values[5]), []
        factor = splat(builder, context.get_constant(types.float64, -2.0), WIDTH)
        for row, products in _sums_over_features(context, builder, signature, values, _fma):
            both = builder.fadd(values[4], splat(builder, builder.load(lengths.pointer([row])), WIDTH))
            distances.append(_fma(builder, products, factor, both))
        return context.make_tuple(builder, _RESULT, distances)

    return _RESULT(tiles, types.intp, stack, types.intp, tile_squares, squares), generate
