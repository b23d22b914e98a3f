"""The machine code of runtime/access.py."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from crftool.kernels.runtime import access

# It takes numba's context, an IR builder, the call's signature and its arguments, and emits the call's code.
Lowering = Callable[[Any, Any, Any, Any], Any]

_WORD = ir.IntType(64)


def implements(primitive: Callable[..., Any], signature_of: Callable[..., Any]) -> Callable[[Lowering], Any]:
    """Return a decorator for a primitive's lowering. `signature_of` takes the types of a call's arguments."""
    type_callable(primitive)(lambda context: signature_of)
    return lower_builtin(primitive, types.VarArg(types.Any))


def call_llvm(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    """Emit a call of the LLVM intrinsic of that name, declaring it first if need be."""
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def pointer_to(context: Any, builder: Any, signature: Any, args: Any, to: Any, span: int) -> Any:
    """Emit the address of args[0][args[1]], as a pointer to the type `to`.

    Under NUMBA_BOUNDSCHECK, the code raises IndexError unless `span` elements exist there.
    """
    array = context.make_array(signature.args[0])(context, builder, args[0])
    if span and context.enable_boundscheck:
        below = builder.icmp_signed("<", args[1], _WORD(0))
        above = builder.icmp_signed(">", builder.add(args[1], _WORD(span)), array.nitems)
        with builder.if_then(builder.or_(below, above), likely=False):
            context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
    return builder.bitcast(builder.gep(array.data, [args[1]]), to.as_pointer())


@implements(access.item, lambda array, index: array.dtype(array, types.int64))
def _item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    scalar = context.get_value_type(signature.return_type)
    return builder.load(pointer_to(context, builder, signature, args, scalar, 1))


@implements(access.set_item, lambda array, index, value: types.void(array, types.int64, array.dtype))
def _set_item(context: Any, builder: Any, signature: Any, args: Any) -> None:
    builder.store(args[2], pointer_to(context, builder, signature, args, args[2].type, 1))


@implements(access.tail, lambda array, index: array(array, types.int64))
def _tail(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    if context.enable_nrt:
        context.nrt.incref(builder, signature.return_type, args[0])
    view = context.make_array(signature.return_type)(context, builder, args[0])
    view.data = builder.gep(view.data, [args[1]])
    view.nitems = builder.sub(view.nitems, args[1])
    view.shape = cgutils.pack_array(builder, [view.nitems])
    return view._getvalue()


@implements(access.add_to_item, lambda array, index, value: types.void(array, types.int64, types.float32))
def _add_to_item(context: Any, builder: Any, signature: Any, args: Any) -> None:
    pointer = pointer_to(context, builder, signature, args, args[2].type, 1)
    builder.store(builder.fadd(builder.load(pointer), args[2]), pointer)


@implements(access.load_word, lambda data, index: types.int64(data, types.int64))
def _load_word(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(pointer_to(context, builder, signature, args, _WORD, 8), align=1)


@implements(access.store_word, lambda data, index, word: types.void(data, types.int64, types.int64))
def _store_word(context: Any, builder: Any, signature: Any, args: Any) -> None:
    builder.store(args[2], pointer_to(context, builder, signature, args, _WORD, 8), align=1)


@implements(access.prefetch, lambda array, index: types.void(array, types.int64))
def _prefetch(context: Any, builder: Any, signature: Any, args: Any) -> None:
    byte = pointer_to(context, builder, signature, args, ir.IntType(8), 0)
    hints = [ir.IntType(32)(hint) for hint in (0, 3, 1)]  # These mean: read, all cache levels, data.
    call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), byte, *hints)


def _as_plain(value: Any) -> Any:
    plain = types.boolean if isinstance(value, types.Boolean) else types.int64
    return plain(plain)


implements(access.variable, _as_plain)(lambda context, builder, signature, args: args[0])
