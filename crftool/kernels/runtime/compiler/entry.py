"""How arguments reach a compiled function: from Python, and from another such function.

numba's own entry point needs numba at run time, and is slow to compile. Ours reads arrays straight from
numpy's objects, whose types runtime/jit.py has checked.
"""

from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model
from numba.np.numpy_support import as_dtype

from crftool.kernels.runtime.machine_code import ENTRY

# These are the offsets of fields in numpy's PyArrayObject, in words after Python's header.
DATA, SHAPE, STRIDES = 0, 2, 3


class _FlatArrayModel(models.ArrayModel):  # type: ignore[misc]
    """The data model that passes a flat array as its address and length, where numba passes seven words."""

    def get_argument_type(self) -> Any:
        return self.get_value_type().elements[4], cgutils.intp_t

    def as_argument(self, builder: Any, array: Any) -> Any:
        return self.get(builder, array, "data"), self.get(builder, array, "nitems")

    def from_argument(self, builder: Any, argument: Any) -> Any:
        (data, length), size = argument, as_dtype(self.fe_type.dtype).itemsize
        # The fields are meminfo, parent, nitems, itemsize, data, shape and strides.
        array = self.get_value_type()([None, None, 0, size, None, [0], [size]])
        for value, place in ((length, 2), (data, 4), (length, [5, 0])):
            array = builder.insert_value(array, value, place)
        return array


@register_model(types.Array)
def _array_model(manager: Any, array: Any) -> Any:
    is_flat = array.ndim == 1 and array.layout == "C"
    return (_FlatArrayModel if is_flat else models.ArrayModel)(manager, array)


def numba_type(kind: Any) -> Any:
    """Return numba's type for one of those that runtime/jit.py gives."""
    match kind:
        case (dtype, dimensions, is_contiguous):
            return types.Array(numba.from_dtype(dtype), dimensions, "C" if is_contiguous else "A")
        case (tuple_class, items):
            return types.BaseTuple.from_types(list(map(numba_type, items)), tuple_class)
    return numba.typeof(kind())


def entry_module(compiled: Any) -> Any:
    """Return an IR module whose function takes a tuple apart, and calls the kernel without Python's lock."""
    context, signature = compiled.target_context, compiled.signature
    module = context.create_module(ENTRY)
    entry = ir.Function(module, ir.FunctionType(cgutils.voidptr_t, [cgutils.voidptr_t]), ENTRY)
    builder = ir.IRBuilder(entry.append_basic_block())
    python = context.get_python_api(builder)
    arguments = _unbox_items(python, signature.args, entry.args[0])
    with builder.if_then(python.c_api_error(), likely=False):
        builder.ret(python.get_null_object())

    thread_state = python.save_thread()
    kernel = context.declare_function(module, compiled.fndesc)
    status, result = context.call_conv.call_function(
        builder, kernel, signature.return_type, signature.args, arguments
    )
    python.restore_thread(thread_state)
    with builder.if_then(status.is_error, likely=False):
        python.err_set_string(_builtin(python, "IndexError"), "a kernel's index is out of bounds")
        builder.ret(python.get_null_object())
    builder.ret(python.from_native_value(signature.return_type, result))
    return module


def _builtin(python: Any, name: str) -> Any:
    """Emit a lookup in Python's builtins.

    A symbol such as PyExc_IndexError would not do: it is a pointer to the class until numba is loaded, which
    makes it the class itself.
    """
    signature = ir.FunctionType(python.pyobj, [])
    get_builtins = cgutils.get_or_insert_function(python.module, signature, "PyEval_GetBuiltins")
    return python.dict_getitem_string(python.builder.call(get_builtins, []), name)


def _unbox_items(python: Any, kinds: Any, box: Any) -> list[Any]:
    return [_unbox(python, kind, python.tuple_getitem(box, k)) for k, kind in enumerate(kinds)]


def _unbox(python: Any, kind: Any, box: Any) -> Any:
    """Emit the code that turns a Python object into numba's value of that type."""
    context, builder = python.context, python.builder
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(builder, kind, _unbox_items(python, kind, box))
    if not isinstance(kind, types.Array):
        return python.to_native_value(kind, box).value

    def field(word: int, pointed_to: Any) -> Any:
        address = cgutils.pointer_add(builder, box, object.__basicsize__ + word * cgutils.intp_t.width // 8)
        return builder.load(builder.bitcast(address, pointed_to.as_pointer().as_pointer()))

    element, sizes = context.get_data_type(kind.dtype), ir.ArrayType(cgutils.intp_t, kind.ndim)
    shape, strides = (builder.load(field(word, sizes)) for word in (SHAPE, STRIDES))
    array = context.make_array(kind)(context, builder)
    itemsize = cgutils.intp_t(context.get_abi_sizeof(element))
    data = field(DATA, element)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=itemsize, meminfo=None)
    return array._getvalue()
