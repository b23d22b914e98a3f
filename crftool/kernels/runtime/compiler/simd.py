"""The machine code of runtime/simd.py, in LLVM's portable vector type."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from crftool.base.arrays import LANES
from crftool.kernels.runtime import simd
from crftool.kernels.runtime.compiler.access import Lowering, call_llvm, implements, pointer_to
from crftool.kernels.runtime.simd import EXP_FLOOR, STRIP, WIDE_EXP_FLOOR

_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)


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


def _subvectors_of(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> list[Any]:
    """Return the LLVM vectors of a value. A scalar is repeated in every lane."""
    if isinstance(given, Vector):
        return list(cgutils.unpack_tuple(builder, value, given.subvectors))
    undefined = context.get_value_type(vector).element(ir.Undefined)
    first = builder.insert_element(undefined, context.cast(builder, value, given, vector.dtype), _INT(0))
    return [builder.shuffle_vector(first, undefined, _INTS(None))] * vector.subvectors


def _lanewise(operation: Callable[..., Any]) -> Lowering:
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


@implements(simd.load, lambda array, index: Vector(array.dtype)(array, types.int64))
@implements(
    simd.load_like, lambda array, index, like: Vector(array.dtype, like.subvectors)(array, types.int64, like)
)
def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointers = _subvector_pointers(context, builder, signature, args, signature.return_type)
    return cgutils.pack_array(builder, [builder.load(pointer, align=4) for pointer in pointers])


@implements(
    simd.store, lambda array, index, x: types.void(array, types.int64, Vector(array.dtype, x.subvectors))
)
def _store(context: Any, builder: Any, signature: Any, args: Any) -> None:
    for k, pointer in enumerate(_subvector_pointers(context, builder, signature, args, signature.args[2])):
        builder.store(builder.extract_value(args[2], k), pointer, align=4)


@implements(simd.masked, lambda cells, index, x: x(cells, types.int64, x))
def _masked(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    cells = Vector(types.int32, signature.return_type.subvectors)
    kept = []
    for k, pointer in enumerate(_subvector_pointers(context, builder, signature, args, cells)):
        unused = builder.icmp_signed("<", builder.load(pointer, align=4), _INTS(None))
        kept.append(builder.select(unused, _FLOATS(None), builder.extract_value(args[2], k)))
    return cgutils.pack_array(builder, kept)


def _larger(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, y), x, y)


def _smaller(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", x, y), x, y)


def _where_above(builder: Any, x: Any, bound: Any, chosen: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, bound), chosen, other)


def _reduction(combine: Callable[..., Any]) -> Lowering:
    """Return a lowering that combines a vector's eight lanes into one scalar, in three pairwise steps."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = builder.extract_value(args[0], 0)
        for distance in (4, 2, 1):
            partner = builder.shuffle_vector(vector, vector, _INTS([i ^ distance for i in range(LANES)]))
            vector = combine(builder, vector, partner)
        return builder.extract_element(vector, _INT(0))

    return lower


_same, _widened = _lanewise(lambda builder, x: x), _lanewise(lambda builder, x: builder.fpext(x, _DOUBLES))
implements(simd.splat, lambda scalar: Vector(types.float32)(types.float32))(_same)
implements(simd.splat_strip, lambda scalar: Vector(types.float32, STRIP // LANES)(types.float32))(_same)
implements(simd.widen, lambda x: Vector(types.float64, x.subvectors)(x))(_widened)
implements(simd.maximum, lambda x, y: x(x, y))(_lanewise(_larger))
implements(simd.minimum, lambda x, y: x(x, y))(_lanewise(_smaller))
implements(simd.where_above, lambda x, bound, a, b: x(x, bound, a, b))(_lanewise(_where_above))
implements(simd.lane_sum, lambda x: x.dtype(Vector(x.dtype)))(_reduction(ir.IRBuilder.fadd))
implements(simd.lane_max, lambda x: types.float32(Vector(types.float32)))(_reduction(_larger))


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


@implements(simd.exp, lambda x: x(x))
def _exp_of_lanes(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    form = _FORMATS[signature.return_type.dtype]
    return _lanewise(functools.partial(_exp, form))(context, builder, signature, args)
