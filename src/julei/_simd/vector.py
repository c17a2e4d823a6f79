"""An explicit vector type for kernels, and its arithmetic.

A `Vector` is an LLVM vector, which LLVM maps to the host's registers; no instruction set is named. The
operators `+ - * /` and the comparisons work lane by lane, and comparisons give masks, which take `&` and `|`.
A scalar beside a vector is cast to the vector's type and repeated. `memory` loads and stores vectors.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, cast

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from julei._simd.host import HAS_FMA

Lanes = Any  # the annotation of a vector in a kernel
Code = Any  # an LLVM value
Typed = tuple[Any, Callable[..., Code]]  # a signature, and the function that emits its code


class Vector(types.Type):  # type: ignore[misc]
    """The Numba type of `lanes` numbers, or of a mask if `dtype` is boolean."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"julei.Vector({dtype}, {lanes})")


@extending.register_model(Vector)
class _VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def intrinsic(definition: Callable[..., Typed]) -> Callable[..., Any]:
    """Make a function for kernels from one that maps its arguments' types to a signature and an emitter."""
    return cast(Callable[..., Any], extending.intrinsic(prefer_literal=True)(definition))


def constants(values: Sequence[int]) -> Code:
    return ir.Constant(ir.VectorType(cgutils.int32_t, len(values)), list(values))


def splat(builder: Any, scalar: Code, lanes: int) -> Code:
    """Emit a vector that repeats a scalar."""
    blank = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    first = builder.insert_element(blank, scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(cgutils.int32_t, lanes), None))


def call_llvm(builder: Any, name: str, result: Any, arguments: Sequence[Code]) -> Code:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def suffix(llvm_type: Any) -> str:
    """Return LLVM's name for a type within the name of an overloaded intrinsic, such as v8f32."""
    if isinstance(llvm_type, ir.VectorType):
        return f"v{llvm_type.count}{llvm_type.element.intrinsic_name}"
    return str(llvm_type.intrinsic_name)


def emit_fma(builder: Any, a: Code, b: Code, c: Code) -> Code:
    """Emit `fma`. Without the instruction, LLVM's own would call a library function for each lane."""
    if HAS_FMA:
        return call_llvm(builder, f"llvm.fma.{suffix(a.type)}", a.type, [a, b, c])
    return builder.fadd(builder.fmul(a, b), c)


def emit_cancelling_fma(builder: Any, a: Code, b: Code, c: Code) -> Code:
    """Emit `cancelling_fma`. Without the instruction, the product's error comes from exact halves (Dekker 1971)."""
    if HAS_FMA:
        return emit_fma(builder, a, b, c)
    product = builder.fmul(a, b)
    error, b_halves = builder.fneg(product), _halves(builder, b)
    for x in _halves(builder, a):
        for y in b_halves:
            error = builder.fadd(error, builder.fmul(x, y))
    return builder.fadd(builder.fadd(product, c), error)


def _halves(builder: Any, value: Code) -> tuple[Code, Code]:
    """Emit a float64 rounded to 26 bits, and the rest. Rounding its bits as an integer needs no room above it."""
    half, mask = (ir.Constant(ir.IntType(64), number) for number in (2**26, -(2**27)))
    if isinstance(value.type, ir.VectorType):
        half, mask = (splat(builder, number, value.type.count) for number in (half, mask))
    rounded = builder.and_(builder.add(builder.bitcast(value, mask.type), half), mask)
    high = builder.bitcast(rounded, value.type)
    return high, builder.fsub(value, high)


def coerce(context: Any, builder: Any, value: Code, source: Any, target: Any) -> Code:
    """Emit the cast of a scalar, or of a vector to one of floats."""
    if not isinstance(target, Vector):
        return context.cast(builder, value, source, target)
    if not isinstance(source, Vector):
        return splat(builder, context.cast(builder, value, source, target.dtype), target.lanes)
    if source == target:
        return value
    if isinstance(source.dtype, types.Integer):
        return builder.sitofp(value, context.get_value_type(target))
    resize = builder.fpext if source.dtype.bitwidth < target.dtype.bitwidth else builder.fptrunc
    return resize(value, context.get_value_type(target))


def _common(*operands: Any) -> Any:
    """Return the type of the vectors among some operands, or the first operand's if all are scalars."""
    vectors = {operand for operand in operands if isinstance(operand, Vector)}
    if len(vectors) > 1:
        raise TypeError(f"vectors of different types: {operands}")
    return vectors.pop() if vectors else types.unliteral(operands[0])


def _emitter(emit: Callable[..., Code]) -> Callable[..., Code]:
    """Wrap `emit(builder, *operands)` so that its operands arrive in their common type."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        target = _common(*signature.args)
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(coerce(context, builder, value, kind, target) for value, kind in pairs))

    return generate


def _define_operator(function: Any, emit: Callable[..., Code], *, gives_mask: bool = False) -> None:
    def result_type(a: Any, b: Any) -> Vector | None:
        if not (isinstance(a, Vector) or isinstance(b, Vector)):
            return None
        vector: Vector = _common(a, b)
        return Vector(types.boolean, vector.lanes) if gives_mask else vector

    extending.type_callable(function)(lambda context: result_type)
    for operands in [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]:
        extending.lower_builtin(function, *operands)(_emitter(emit))


def _comparison(symbol: str) -> Callable[..., Code]:
    def emit(builder: Any, a: Code, b: Code) -> Code:
        is_integer = isinstance(a.type.element, ir.IntType)
        return (builder.icmp_signed if is_integer else builder.fcmp_ordered)(symbol, a, b)

    return emit


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _define_operator(getattr(operator, _prefix + _name), getattr(ir.IRBuilder, _instruction))
for _name in ("and_", "or_"):
    _define_operator(getattr(operator, _name), getattr(ir.IRBuilder, _name))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define_operator(getattr(operator, _name), _comparison(_symbol), gives_mask=True)


def _llvm_function(name: str) -> Callable[..., Code]:
    return _emitter(lambda builder, *x: call_llvm(builder, f"llvm.{name}.{suffix(x[0].type)}", x[0].type, x))


def _extreme(symbol: str) -> Callable[..., Code]:
    return _emitter(lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b))


# The next six take scalars too.


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Typed:
    """a * b + c, rounded once if the processor can fuse them, and otherwise twice. Error bounds allow for both."""
    return _common(a, b, c)(a, b, c), _emitter(emit_fma)


@intrinsic
def cancelling_fma(_: Any, a: Any, b: Any, c: Any) -> Typed:
    """a * b + c in float64, rounded once on any processor, where c is within a factor of two of -a * b."""
    return _common(a, b, c)(a, b, c), _emitter(emit_cancelling_fma)


@intrinsic
def sqrt(_: Any, a: Any) -> Typed:
    return a(a), _llvm_function("sqrt")


@intrinsic
def absolute(_: Any, a: Any) -> Typed:
    return a(a), _llvm_function("fabs")


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Typed:
    """The lesser of two floats; `b` if either is NaN."""
    return _common(a, b)(a, b), _extreme("<")


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Typed:
    """The greater of two floats; `b` if either is NaN."""
    return _common(a, b)(a, b), _extreme(">")


@intrinsic
def select(_: Any, mask: Any, a: Any, b: Any) -> Typed:
    """`a` where the mask is set and `b` elsewhere. At least one of them is a vector."""
    vector = _common(a, b)

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        pairs = zip(values[1:], signature.args[1:], strict=True)
        return builder.select(values[0], *(coerce(context, builder, *pair, vector) for pair in pairs))

    return vector(mask, a, b), generate


def _cast_first(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
    return coerce(context, builder, values[0], signature.args[0], signature.return_type)


@intrinsic
def broadcast(_: Any, scalar: Any, lanes: Any) -> Typed:
    """A vector of the scalar's type that repeats it. `lanes` is a constant."""
    return Vector(types.unliteral(scalar), lanes.literal_value)(scalar, lanes), _cast_first


@intrinsic
def like(_: Any, value: Any, vector: Any) -> Typed:
    """A scalar, or a vector with as many lanes, in the type of a vector of floats."""
    return vector(value, vector), _cast_first


@intrinsic
def widen(_: Any, vector: Any) -> Typed:
    """A vector of floats as float64."""
    return Vector(types.float64, vector.lanes)(vector), _cast_first


def _across_lanes(combine: Callable[..., Code]) -> Callable[..., Code]:
    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        value = values[0]
        while (lanes := value.type.count) > 1:
            halves = range(lanes // 2), range(lanes // 2, lanes)
            value = combine(builder, *(builder.shuffle_vector(value, value, constants(h)) for h in halves))
        return builder.extract_element(value, cgutils.int32_t(0))

    return generate


@intrinsic
def total(_: Any, vector: Any) -> Typed:
    """The sum of the lanes, by halves."""
    return vector.dtype(vector), _across_lanes(ir.IRBuilder.fadd)


@intrinsic
def totals(_: Any, first: Any, second: Any) -> Typed:
    """The `total` of two vectors as the lanes of one, in little more than the time of either."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        both = builder.shuffle_vector(*values, constants(range(2 * first.lanes)))
        while (lanes := both.type.count) > 2:
            halves = ([i for i in range(lanes) if i // (lanes // 4) % 2 == half] for half in (0, 1))
            both = builder.fadd(*(builder.shuffle_vector(both, both, constants(half)) for half in halves))
        return both

    return Vector(first.dtype, 2)(first, second), generate


def _extreme_lane(symbol: str) -> Callable[..., Code]:
    return _across_lanes(lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b))


@intrinsic
def min_lane(_: Any, vector: Any) -> Typed:
    """The minimum of the lanes."""
    return vector.dtype(vector), _extreme_lane("<")


@intrinsic
def max_lane(_: Any, vector: Any) -> Typed:
    """The maximum of the lanes."""
    return vector.dtype(vector), _extreme_lane(">")


@intrinsic
def lane_of(_: Any, vector: Any, lane: Any) -> Typed:
    """The number in one lane."""
    return vector.dtype(vector, types.intp), lambda context, builder, _, x: builder.extract_element(*x)


@intrinsic
def with_lane(_: Any, vector: Any, lane: Any, value: Any) -> Typed:
    """The vector with another number in one lane."""
    signature = vector(vector, types.intp, vector.dtype)
    return signature, lambda context, builder, _, x: builder.insert_element(x[0], x[2], x[1])


@intrinsic
def bits(_: Any, mask: Any) -> Typed:
    """A mask of up to 32 lanes as an integer, with lane 0 in the lowest bit."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Code]) -> Code:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), generate


@intrinsic
def lowest_bit(_: Any, integer: Any) -> Typed:
    """The position of the lowest set bit. `integer &= integer - 1` clears it."""
    return integer(integer), lambda context, builder, _, values: builder.cttz(values[0], cgutils.true_bit)
