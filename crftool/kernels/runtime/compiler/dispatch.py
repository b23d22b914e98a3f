"""Handing kernels to numba.

Kernels call plain Python functions. numba takes any object for what its `_numba_type_` says, so before it
compiles, each of those is marked as its compiled twin.
"""

import functools
import logging
from collections.abc import Callable, Mapping
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.registry import cpu_target

from crftool.kernels.runtime import access, simd
from crftool.kernels.runtime.compiler import cache

Helpers = Mapping[Callable[..., Any], Mapping[str, Any]]  # each with its own options

# Without numba's runtime a kernel cannot allocate, and passing an array counts no references.
OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

_twins: dict[Callable[..., Any], Any] = {}  # a type holds its dispatcher only weakly


def entry_point(function: Callable[..., Any], options: Mapping[str, Any], helpers: Helpers) -> Any:
    dispatcher = numba.njit(**OPTIONS, **options)(function)
    dispatcher._cache = _Cache(f"{function.__module__}.{function.__name__}", helpers)
    return dispatcher


class _Cache(NullCache):  # type: ignore[misc]
    """Unlike numba's own, it loads the compiler only when there is something to compile."""

    def __init__(self, name: str, helpers: Helpers) -> None:
        self._name, self._helpers = name, helpers

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if compiled := cache.load(self._name, sig, target_context):
            return compiled
        _start_compiler()
        _mark_helpers(self._helpers)
        return None

    def save_overload(self, sig: Any, compiled: Any) -> None:
        cache.save(self._name, sig, compiled)


@functools.cache
def _start_compiler() -> None:
    from crftool.kernels.runtime.compiler import access as llvm_access
    from crftool.kernels.runtime.compiler import simd as llvm_simd

    again = "later runs reuse it" if cache.is_writable() else "set NUMBA_CACHE_DIR to keep the result"
    logging.getLogger(__name__).info("Compiling for this CPU, which takes some seconds; %s.", again)
    cpu_target.typing_context.refresh()
    for plain, intrinsics in ((access, llvm_access), (simd, llvm_simd)):
        for name, function in vars(plain).items():
            if isinstance(twin := getattr(intrinsics, name, None), numba.core.extending._Intrinsic):
                function._numba_type_ = cpu_target.typing_context.resolve_value_type(twin)


def _mark_helpers(helpers: Helpers) -> None:
    for function in helpers.keys() - _twins.keys():
        _twins[function] = numba.njit(**OPTIONS, **helpers[function], no_cpython_wrapper=True)(function)
        vars(function)["_numba_type_"] = numba.typeof(_twins[function])
