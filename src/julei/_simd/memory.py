"""Moving vectors between C-ordered arrays and registers.

An index is an integer, or a tuple with one for each axis; lanes run along the last axis. Lanes past its end
read as zero and are not written, so kernels need neither padding nor a scalar loop for the remainder.
Negative indices don't wrap. Under NUMBA_BOUNDSCHECK every access is checked.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from julei._simd.host import VECTOR_BYTES
from julei._simd.vector import Code, Typed, Vector, call_llvm, coerce, constants, intrinsic, splat, suffix

# LLVM 22 moved the alignment of masked accesses from an argument to an attribute.
_ALIGNMENT = [cgutils.int32_t(1)] if binding.llvm_version_info < (22,) else []


class ArrayCode:
    """Emits the accesses to one array, for intrinsics."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Code) -> None:
        if kind.layout != "C":
            raise TypeError(f"vectors need a C-ordered array, not {kind}")
        self._context, self._builder, self._kind = context, builder, kind
        self._array = context.make_array(kind)(context, builder, value)
        self.shape = cgutils.unpack_tuple(builder, self._array.shape)

    def pointer(self, index: Sequence[Code]) -> Code:
        checked = self._context.enable_boundscheck
        arguments = (self._context, self._builder, self._kind, self._array, list(index))
        return cgutils.get_item_pointer(*arguments, boundscheck=checked)

    def _vector_pointer(self, index: Sequence[Code], lanes: int) -> tuple[Code, Any]:
        vector = self._context.get_value_type(Vector(self._kind.dtype, lanes))
        return self._builder.bitcast(self.pointer(index), vector.as_pointer()), vector

    def _check_last_lane(self, index: Sequence[Code], lanes: int) -> None:
        self.pointer([*index[:-1], self._builder.add(index[-1], cgutils.intp_t(lanes - 1))])

    def load_whole(self, index: Sequence[Code], lanes: int) -> Code:
        """Emit a load whose lanes are all known to be inside the array."""
        self._check_last_lane(index, lanes)
        return self._builder.load(self._vector_pointer(index, lanes)[0], align=1)

    def load_each(self, indices: Sequence[Sequence[Code]]) -> Code:
        """Emit a vector whose lanes are loaded one at a time."""
        vector = self._context.get_value_type(Vector(self._kind.dtype, len(indices)))
        result = ir.Constant(vector, ir.Undefined)
        for lane, index in enumerate(indices):
            value = self._builder.load(self.pointer(index))
            result = self._builder.insert_element(result, value, cgutils.int32_t(lane))
        return result

    def store_whole(self, index: Sequence[Code], value: Code) -> None:
        self._check_last_lane(index, value.type.count)
        self._builder.store(value, self._vector_pointer(index, value.type.count)[0], align=1)

    def load_masked(self, index: Sequence[Code], mask: Code) -> Code:
        pointer, vector = self._vector_pointer(index, mask.type.count)
        arguments = [pointer, *_ALIGNMENT, mask, ir.Constant(vector, None)]
        return call_llvm(self._builder, f"llvm.masked.load.{suffix(vector)}.p0", vector, arguments)

    def store_masked(self, index: Sequence[Code], value: Code, mask: Code) -> None:
        pointer, vector = self._vector_pointer(index, mask.type.count)
        arguments = [value, pointer, *_ALIGNMENT, mask]
        call_llvm(self._builder, f"llvm.masked.store.{suffix(vector)}.p0", ir.VoidType(), arguments)

    def by_room(
        self, start: Code, lanes: int, whole: Callable[[], None], masked: Callable[[Code], None]
    ) -> None:
        """Emit `whole()` for when the last axis has `lanes` left from `start`, else `masked(mask)`."""
        builder = self._builder
        room = builder.sub(self.shape[-1], start)
        with builder.if_else(builder.icmp_signed(">=", room, cgutils.intp_t(lanes))) as (enough, short):
            with enough:
                whole()
            with short:
                limit = splat(builder, builder.trunc(room, cgutils.int32_t), lanes)
                masked(builder.icmp_signed("<", constants(range(lanes)), limit))


def vector_of(array: Any) -> Vector:
    """Return the type of a full vector of an array's elements."""
    return Vector(array.dtype, VECTOR_BYTES * 8 // array.dtype.bitwidth)


def _locate(
    context: Any, builder: Any, signature: Any, values: Sequence[Code]
) -> tuple[ArrayCode, list[Code]]:
    """Return the array and the index that are an intrinsic's first two arguments."""
    array, index = signature.args[:2]
    if isinstance(index, types.BaseTuple):
        items = list(zip(cgutils.unpack_tuple(builder, values[1]), index, strict=True))
    else:
        items = [(values[1], index)]
    if len(items) != array.ndim:
        raise TypeError(f"{index} is no index of {array}")
    positions = [context.cast(builder, *item, types.intp) for item in items]
    return ArrayCode(context, builder, array, values[0]), positions


def _emit_load(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
    array, index = _locate(context, builder, signature, values)
    lanes = signature.return_type.lanes
    result = cgutils.alloca_once(builder, context.get_value_type(signature.return_type))
    array.by_room(
        index[-1],
        lanes,
        lambda: builder.store(array.load_whole(index, lanes), result),
        lambda mask: builder.store(array.load_masked(index, mask), result),
    )
    return builder.load(result)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Typed:
    """The full vector that starts at an index."""
    return vector_of(array)(array, index), _emit_load


@intrinsic
def load_lanes(_: Any, array: Any, index: Any, lanes: Any) -> Typed:
    """The vector of a constant number of lanes that starts at an index."""
    return Vector(array.dtype, lanes.literal_value)(array, index, lanes), _emit_load


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Typed:
    """Write a vector from an index on, rounding floats to the array's type."""
    if not array.mutable:
        raise TypeError("store into a read-only array")

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        target, position = _locate(context, builder, signature, values)
        value = coerce(context, builder, values[2], vector, Vector(array.dtype, vector.lanes))
        target.by_room(
            position[-1],
            vector.lanes,
            lambda: target.store_whole(position, value),
            lambda mask: target.store_masked(position, value, mask),
        )
        return context.get_dummy_value()

    return types.none(array, index, vector), generate


@intrinsic
def gather(_: Any, table: Any, indices: Any) -> Typed:
    """`table[indices]`, for a one-dimensional table and a vector of integers."""
    vector = Vector(table.dtype, indices.lanes)

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        source = ArrayCode(context, builder, table, values[0])
        lanes = (builder.extract_element(values[1], cgutils.int32_t(lane)) for lane in range(indices.lanes))
        return source.load_each([[context.cast(builder, lane, indices.dtype, types.intp)] for lane in lanes])

    return vector(table, indices), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Typed:
    """Start fetching the cache line of an element that will be read soon."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        source, position = _locate(context, builder, signature, values)
        pointer = builder.bitcast(source.pointer(position), cgutils.voidptr_t)
        read, keep_in_l2, data = map(cgutils.int32_t, (0, 2, 1))
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), [pointer, read, keep_in_l2, data])
        return context.get_dummy_value()

    return types.none(array, index), generate
