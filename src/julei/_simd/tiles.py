"""Tiles of rows, and the register tiles that compare them with points.

A tile holds one vector's worth of rows, transposed: `tile[feature, lane]`. Each row stays in its own lane and
meets the features in order, so its results are the scalar loop's, bit for bit, at any vector width.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import DTypeLike

from julei._backends.arrays import Array, aligned_empty, round_up
from julei._compile.jit import inline
from julei._simd.host import COLUMNS, COLUMNS_PER_PASS, VECTOR_BYTES
from julei._simd.memory import ArrayCode, prefetch, vector_of
from julei._simd.vector import Code, Typed, Vector, coerce, constants, intrinsic, splat

_SIDE = 8  # rows are transposed in squares of this many rows and features
_MAX_GATHERED = 3  # features that are faster to fetch one value at a time
_PREFETCHED_LINES = 8
_int = cgutils.intp_t


def tile_shape(n_features: int, dtype: DTypeLike) -> tuple[int, int]:
    return round_up(n_features, _SIDE), VECTOR_BYTES // np.dtype(dtype).itemsize


def new_tile(n_features: int, dtype: DTypeLike) -> Array:
    """Return room for one tile. Each thread needs its own."""
    return aligned_empty(tile_shape(n_features, dtype), dtype)


def _clamp(builder: Any, index: Code, length: Code) -> Code:
    return builder.select(builder.icmp_signed("<", index, length), index, builder.sub(length, _int(1)))


def column_indices(context: Any, builder: Any, kind: Any, chosen: Code, length: Code = None) -> list[Code]:
    """Emit the COLUMNS indices of a tuple, or those from an integer on, which stop rising at the end of a length."""
    if isinstance(kind, types.UniTuple):
        return [
            context.cast(builder, i, kind.dtype, types.intp) for i in cgutils.unpack_tuple(builder, chosen)
        ]
    first = context.cast(builder, chosen, kind, types.intp)
    indices = [builder.add(first, _int(j)) for j in range(COLUMNS)]
    return indices if length is None else [_clamp(builder, index, length) for index in indices]


def _transpose(builder: Any, square: list[Code]) -> list[Code]:
    """Emit the transpose of a square of vectors, by swapping its off-diagonal blocks at each size."""
    for size in (1, 2, 4):
        low = constants([_SIDE + lane - size if lane & size else lane for lane in range(_SIDE)])
        high = constants([_SIDE + lane if lane & size else lane + size for lane in range(_SIDE)])
        square = [
            builder.shuffle_vector(square[i & ~size], square[i | size], high if i & size else low)
            for i in range(_SIDE)
        ]
    return square


@intrinsic
def pack(_: Any, tile: Any, X: Any, rows: Any, first: Any, origin: Any) -> Typed:
    """Fill a tile with `X[rows[first:]] - origin`. Lanes past the last row repeat it.

    `rows` may be None for all rows, and `origin` None for zero. Otherwise `origin` has X's type and as many
    features as the tile; it is subtracted before rounding to the tile's type.
    """
    read, written = Vector(X.dtype, _SIDE), Vector(tile.dtype, _SIDE)

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        target, source, listed, _, shift = (
            ArrayCode(context, builder, kind, value) if isinstance(kind, types.Array) else None
            for kind, value in zip(signature.args, values, strict=True)
        )
        assert target is not None
        assert source is not None

        def row_at(position: Code) -> Code:
            position = _clamp(builder, position, (listed or source).shape[0])
            if listed is None:
                return position
            return context.cast(builder, builder.load(listed.pointer([position])), rows.dtype, types.intp)

        def move(square: list[Code], feature: Code, lane: Code) -> None:
            if shift is not None:
                square = [builder.fsub(row, shift.load_whole([feature], _SIDE)) for row in square]
            square = _transpose(builder, [coerce(context, builder, row, read, written) for row in square])
            for offset, column in enumerate(square):
                target.store_whole([builder.add(feature, _int(offset)), lane], column)

        def transpose(eight: list[Code], lane: Code) -> None:
            with cgutils.for_range_slice(builder, _int(0), source.shape[1], _int(_SIDE)) as (feature, _):
                source.by_room(
                    feature,
                    _SIDE,
                    lambda: move([source.load_whole([i, feature], _SIDE) for i in eight], feature, lane),
                    lambda mask: move([source.load_masked([i, feature], mask) for i in eight], feature, lane),
                )

        def gather(eight: list[Code], lane: Code) -> None:
            for feature in range(1, _SIDE):
                target.store_whole([_int(feature), lane], ir.Constant(context.get_value_type(written), None))
            with cgutils.for_range(builder, source.shape[1]) as loop:
                column = source.load_each([[i, loop.index] for i in eight])
                if shift is not None:
                    offset = builder.load(shift.pointer([loop.index]))
                    column = builder.fsub(column, splat(builder, offset, _SIDE))
                target.store_whole([loop.index, lane], coerce(context, builder, column, read, written))

        is_narrow = builder.icmp_signed("<=", source.shape[1], _int(_MAX_GATHERED))
        with cgutils.for_range_slice(builder, _int(0), target.shape[1], _int(_SIDE)) as (lane, _):
            start = builder.add(values[3], lane)
            eight = [row_at(builder.add(start, _int(offset))) for offset in range(_SIDE)]
            with builder.if_else(is_narrow) as (narrow, wide):
                with narrow:
                    gather(eight, lane)
                with wide:
                    transpose(eight, lane)
        return context.get_dummy_value()

    return types.none(tile, X, rows, types.intp, origin), generate


@intrinsic
def _cache_line(_: Any, array: Any) -> Typed:
    """The elements in a cache line, as a constant; `itemsize` would cost a division for each row."""
    return types.intp(array), lambda *_: _int(512 // array.dtype.bitwidth)


@inline
def prefetch_row(X: Array, row: int) -> None:
    """Start fetching a row. The processor follows a long one by itself once it has begun."""
    line = _cache_line(X)
    last = (X.shape[1] if X.shape[1] < _PREFETCHED_LINES * line else _PREFETCHED_LINES * line) - 1
    prefetch(X, (row, last))
    feature = 0
    while feature < last:
        prefetch(X, (row, feature))
        feature += line


@inline
def prefetch_rows(X: Array, rows: Array, first: int, count: int) -> None:
    """Start fetching `X[rows[first : first + count]]`."""
    for position in range(first, first + count if first + count < len(rows) else len(rows)):
        prefetch_row(X, rows[np.uint64(position)])


def register_tile(step: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function for kernels, `compare(tile, points, first)`, that keeps its sums in registers.

    It gives a tuple of COLUMNS vectors, one for each of `points[first : first + COLUMNS]`; past the last point
    it repeats that one. `first` may also be a tuple of the points' indices. Each vector starts at zero and becomes
    `step(sum, row_feature, point_feature)` for each feature in turn. The points have the tile's type.
    """

    def compare(_: Any, tile: Any, points: Any, first: Any) -> Typed:
        vector = vector_of(tile)
        result = types.UniTuple(vector, COLUMNS)

        def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
            rows = ArrayCode(context, builder, tile, values[0])
            others = ArrayCode(context, builder, points, values[1])
            n_points, n_features = others.shape
            chosen = column_indices(context, builder, first, values[2], n_points)
            zero = ir.Constant(context.get_value_type(vector), None)
            sums = [cgutils.alloca_once_value(builder, zero) for _ in chosen]
            for start in range(0, COLUMNS, COLUMNS_PER_PASS):
                with cgutils.for_range(builder, n_features) as loop:
                    x = rows.load_whole([loop.index, _int(0)], vector.lanes)
                    for j in range(start, start + COLUMNS_PER_PASS):
                        scalar = builder.load(others.pointer([chosen[j], loop.index]))
                        operands = [builder.load(sums[j]), x, splat(builder, scalar, vector.lanes)]
                        stepped = context.compile_internal(builder, step, vector(*[vector] * 3), operands)
                        builder.store(stepped, sums[j])
            return context.make_tuple(builder, result, [builder.load(slot) for slot in sums])

        return result(tile, points, first), generate

    return intrinsic(compare)
