"""The kernels as numba's dispatchers, by way of its public interface."""

import functools
import inspect
import pkgutil
from collections.abc import Callable
from typing import Any

import numba
from numba.extending import is_jitted, typeof_impl

from crftool.kernels.runtime.compiler import access, simd  # noqa: F401  They register the primitives.


@functools.cache
def _common_options() -> dict[str, Any]:
    """Return the options of all kernels, with a private one if numba accepts it.

    Without numba's runtime a kernel cannot allocate, and passing an array counts no references.
    """
    # A function would otherwise take `forceinline` and `fastmath` from whichever caller came first.
    options = {"nogil": True, "error_model": "numpy", "forceinline": False, "fastmath": False}
    try:
        numba.njit("void()", _nrt=False)(lambda: None)
    except Exception:
        return options
    return options | {"_nrt": False}


@functools.cache
def dispatcher_of(function: Any) -> Any:
    """Return the dispatcher of a function that has one of the decorators in runtime/jit.py."""
    return numba.njit(**_common_options() | function.numba_options)(inspect.unwrap(function))


_usual_type_of = typeof_impl.dispatch(object)


@typeof_impl.register(object)
def _type_of(value: Any, context: Any) -> Any:
    """Make numba take each decorated function for its dispatcher, so that kernels can call it."""
    if hasattr(value, "__dict__") and "numba_options" in vars(value) and not is_jitted(value):
        return numba.typeof(dispatcher_of(value))
    return _usual_type_of(value, context)


def compile_here(kernel: str, arguments: tuple[Any, ...]) -> Callable[[tuple[Any, ...]], Any] | None:
    """Have numba compile a kernel for such arguments here. Under NUMBA_DISABLE_JIT, return None."""
    dispatcher = dispatcher_of(pkgutil.resolve_name(kernel))
    if not is_jitted(dispatcher):
        return None
    compiled = dispatcher.compile(tuple(map(numba.typeof, arguments)))
    return lambda arguments: compiled(*arguments)
