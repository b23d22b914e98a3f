"""The machine code of runtime/access.py."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_WORD = ir.IntType(64)


def call_llvm(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    """Emit a call of the LLVM intrinsic of that name, declaring it first if need be."""
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def pointer_to(context: Any, builder: Any, signature: Any, args: Any, to: Any, span: int) -> Any:
    """Emit the address of args[0][args[1]], as a pointer to the type `to`.

    Under NUMBA_BOUNDSCHECK, the code raises IndexError unless `span` elements exist there.
    """
    # Code that comes here is vectorised by hand. Unrolling its short loops would only double compile time.
    builder.function.attributes.add("optsize")
    array = context.make_array(signature.args[0])(context, builder, args[0])
    if span and context.enable_boundscheck:
        below = builder.icmp_signed("<", args[1], _WORD(0))
        above = builder.icmp_signed(">", builder.add(args[1], _WORD(span)), array.nitems)
        with builder.if_then(builder.or_(below, above), likely=False):
            context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
    return builder.bitcast(builder.gep(array.data, [args[1]]), to.as_pointer())


@intrinsic
def item(_: Any, array: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        scalar = context.get_value_type(array.dtype)
        return builder.load(pointer_to(context, builder, signature, args, scalar, 1))

    return array.dtype(array, types.int64), lower


@intrinsic
def set_item(_: Any, array: Any, index: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], pointer_to(context, builder, signature, args, args[2].type, 1))

    return types.void(array, types.int64, array.dtype), lower


@intrinsic
def tail(_: Any, array: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder, args[0])
        view.data = builder.gep(view.data, [args[1]])
        view.nitems = builder.sub(view.nitems, args[1])
        view.shape = cgutils.pack_array(builder, [view.nitems])
        return view._getvalue()

    return array(array, types.int64), lower


@intrinsic
def add_to_item(_: Any, array: Any, index: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = pointer_to(context, builder, signature, args, args[2].type, 1)
        builder.store(builder.fadd(builder.load(pointer), args[2]), pointer)

    return types.void(array, types.int64, types.float32), lower


@intrinsic
def load_word(_: Any, data: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(pointer_to(context, builder, signature, args, _WORD, 8), align=1)

    return types.int64(data, types.int64), lower


@intrinsic
def store_word(_: Any, data: Any, index: Any, word: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], pointer_to(context, builder, signature, args, _WORD, 8), align=1)

    return types.void(data, types.int64, types.int64), lower


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        byte = pointer_to(context, builder, signature, args, ir.IntType(8), 0)
        hints = [ir.IntType(32)(hint) for hint in (0, 3, 1)]  # These mean: read, all cache levels, data.
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), byte, *hints)

    return types.void(array, types.int64), lower


@intrinsic
def variable(_: Any, value: Any) -> Any:
    plain = types.boolean if isinstance(value, types.Boolean) else types.int64
    return plain(plain), lambda context, builder, signature, args: args[0]
