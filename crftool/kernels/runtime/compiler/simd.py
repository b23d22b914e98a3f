"""The machine code of runtime/simd.py, in LLVM's portable vector type."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from crftool.base.arrays import LANES
from crftool.kernels.runtime.compiler.access import call_llvm, pointer_to
from crftool.kernels.runtime.simd import EXP_FLOOR, STRIP, WIDE_EXP_FLOOR

_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)


class Vector(types.Type):  # type: ignore[misc]
    """The numba type of a vector or strip.

    To LLVM it is an array of eight-lane subvectors, since LLVM would take 24 lanes apart into scalars.
    """

    def __init__(self, dtype: Any, subvectors: int = 1) -> None:
        self.dtype, self.subvectors = dtype, subvectors
        super().__init__(f"{dtype}x{subvectors * LANES}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    """The data model that tells numba the LLVM type of a Vector."""

    def __init__(self, manager: Any, vector: Vector) -> None:
        subvector = ir.VectorType(manager.lookup(vector.dtype).get_value_type(), LANES)
        super().__init__(manager, vector, ir.ArrayType(subvector, vector.subvectors))


floats = Vector(types.float32)


def _subvectors_of(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> list[Any]:
    """Return the LLVM vectors of a value. A scalar is repeated in every lane."""
    if isinstance(given, Vector):
        return list(cgutils.unpack_tuple(builder, value, given.subvectors))
    undefined = context.get_value_type(vector).element(ir.Undefined)
    first = builder.insert_element(undefined, context.cast(builder, value, given, vector.dtype), _INT(0))
    return [builder.shuffle_vector(first, undefined, _INTS(None))] * vector.subvectors


def _lanewise(operation: Callable[..., Any]) -> Callable[..., Any]:
    """Return a lowering that applies operation(builder, *vectors) to each subvector of its arguments."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        typed = zip(args, signature.args, strict=True)
        operands = [
            _subvectors_of(context, builder, value, given, signature.return_type) for value, given in typed
        ]
        return cgutils.pack_array(
            builder, [operation(builder, *each) for each in zip(*operands, strict=True)]
        )

    return lower


def _define_operator(symbols: tuple[Any, Any], instruction: str) -> None:
    """Make an operator and its in-place form apply an LLVM instruction to each lane of a Vector."""

    def result_type(x: Any, y: Any) -> Any:
        return x if isinstance(x, Vector) and (x == y or isinstance(y, types.Number)) else None

    def operation(builder: Any, x: Any, y: Any) -> Any:
        return getattr(builder, instruction)(x, y, flags=("contract",))

    for symbol in symbols:
        type_callable(symbol)(lambda context: result_type)
        lower_builtin(symbol, Vector, types.Any)(_lanewise(operation))


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv, operator.itruediv), "fdiv")


def _subvector_pointers(context: Any, builder: Any, signature: Any, args: Any, vector: Vector) -> list[Any]:
    subvector = context.get_value_type(vector).element
    first = pointer_to(context, builder, signature, args, subvector, vector.subvectors * LANES)
    return [builder.gep(first, [_INT(k)]) for k in range(vector.subvectors)]


def _lower_load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointers = _subvector_pointers(context, builder, signature, args, signature.return_type)
    return cgutils.pack_array(builder, [builder.load(pointer, align=4) for pointer in pointers])


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    return Vector(array.dtype)(array, types.int64), _lower_load


@intrinsic
def load_like(_: Any, array: Any, index: Any, model: Any) -> Any:
    return Vector(array.dtype, model.subvectors)(array, types.int64, model), _lower_load


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for k, pointer in enumerate(_subvector_pointers(context, builder, signature, args, vector)):
            builder.store(builder.extract_value(args[2], k), pointer, align=4)

    return types.void(array, types.int64, Vector(array.dtype, vector.subvectors)), lower


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    return floats(types.float32), _lanewise(lambda builder, x: x)


@intrinsic
def splat_strip(_: Any, scalar: Any) -> Any:
    return Vector(types.float32, STRIP // LANES)(types.float32), _lanewise(lambda builder, x: x)


@intrinsic
def widen(_: Any, x: Any) -> Any:
    doubles = ir.VectorType(ir.DoubleType(), LANES)
    return Vector(types.float64, x.subvectors)(x), _lanewise(
        lambda builder, subvector: builder.fpext(subvector, doubles)
    )


def _larger(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, y), x, y)


def _smaller(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", x, y), x, y)


@intrinsic
def maximum(_: Any, x: Any, y: Any) -> Any:
    return x(x, y), _lanewise(_larger)


@intrinsic
def minimum(_: Any, x: Any, y: Any) -> Any:
    return x(x, y), _lanewise(_smaller)


@intrinsic
def where_above(_: Any, x: Any, bound: Any, chosen: Any, other: Any) -> Any:
    def choose(builder: Any, x: Any, bound: Any, chosen: Any, other: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", x, bound), chosen, other)

    return x(x, bound, chosen, other), _lanewise(choose)


@intrinsic
def masked(_: Any, cells: Any, index: Any, x: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointers = _subvector_pointers(context, builder, signature, args, Vector(types.int32, x.subvectors))
        kept = []
        for k, pointer in enumerate(pointers):
            unused = builder.icmp_signed("<", builder.load(pointer, align=4), _INTS(None))
            kept.append(builder.select(unused, _FLOATS(None), builder.extract_value(args[2], k)))
        return cgutils.pack_array(builder, kept)

    return x(cells, types.int64, x), lower


def _reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    """Return a lowering that combines a vector's eight lanes into one scalar, in three pairwise steps."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = builder.extract_value(args[0], 0)
        for distance in (4, 2, 1):
            partner = builder.shuffle_vector(vector, vector, _INTS([i ^ distance for i in range(LANES)]))
            vector = combine(builder, vector, partner)
        return builder.extract_element(vector, _INT(0))

    return lower


@intrinsic
def lane_sum(_: Any, x: Any) -> Any:
    return x.dtype(Vector(x.dtype)), _reduction(ir.IRBuilder.fadd)


@intrinsic
def lane_max(_: Any, x: Any) -> Any:
    return types.float32(floats), _reduction(_larger)


class _Format(NamedTuple):
    """What `exp` needs to know of a floating-point format."""

    bits: int
    fraction_bits: int
    bias: int  # the bias of the exponent
    floor: float  # the lowest power that is computed
    order: int  # the order at which the Taylor series is exact to the last bit or so


_FORMATS = {
    types.float32: _Format(32, 23, 127, EXP_FLOOR, 7),
    types.float64: _Format(64, 52, 1023, WIDE_EXP_FLOOR, 12),
}


def _exp(form: _Format, builder: Any, x: Any) -> Any:
    """Emit e**x as 2**n times the Taylor series of e**(x - n ln 2), where n is x / ln 2 rounded."""

    def constant(value: float) -> Any:
        return x.type([float(value)] * LANES)

    def muladd(a: Any, b: Any, c: Any) -> Any:
        return call_llvm(builder, f"llvm.fmuladd.v8f{form.bits}", x.type, a, b, c)

    power = _larger(builder, x, constant(form.floor))
    # Truncating x / ln 2 + bias + 0.5 rounds it, and gives the biased exponent of 2**n.
    exponent = builder.fptosi(muladd(power, constant(1 / math.log(2)), constant(form.bias + 0.5)), _INTS)
    n = builder.fsub(builder.sitofp(exponent, x.type), constant(form.bias))
    # rest = x - n ln 2, with ln 2 split into two terms, the first of which multiplies exactly.
    rest = muladd(n, constant(0.693359375 - math.log(2)), muladd(n, constant(-0.693359375), power))
    series = constant(1 / math.factorial(form.order))
    for order in reversed(range(form.order)):
        series = muladd(series, rest, constant(1 / math.factorial(order)))
    # Shifting the biased exponent past the fraction bits gives 2**n.
    words = ir.VectorType(ir.IntType(form.bits), LANES)
    shifted = builder.shl(builder.zext(exponent, words), words([form.fraction_bits] * LANES))
    return builder.fmul(series, builder.bitcast(shifted, x.type))


@intrinsic
def exp(_: Any, x: Any) -> Any:
    return x(x), _lanewise(functools.partial(_exp, _FORMATS[x.dtype]))
