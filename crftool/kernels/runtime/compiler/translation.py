"""Compilation of a kernel's source to machine code, by numba.

Kernels call plain Python functions. numba takes any object for what its `_numba_type_` says, so each of those
functions is first marked as its compiled twin.
"""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numba
from numba.core.extending import _Intrinsic
from numba.core.registry import cpu_target

from crftool.kernels.runtime import access, simd
from crftool.kernels.runtime.compiler import access as llvm_access
from crftool.kernels.runtime.compiler import simd as llvm_simd
from crftool.kernels.runtime.machine_code import MachineCode

# Without numba's runtime a kernel cannot allocate, and passing an array counts no references.
OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

_dispatchers: dict[Callable[..., Any], Any] = {}


def translate(
    kernel: Callable[..., Any], arguments: tuple[Any, ...], marked: Mapping[Any, Mapping[str, Any]]
) -> MachineCode:
    """Compile a kernel for the types of these arguments.

    `marked` has every decorated function, with its own options for numba.
    """
    _mark_primitives()
    for function in marked.keys() - _dispatchers.keys():
        _dispatchers[function] = numba.njit(**OPTIONS, **marked[function])(inspect.unwrap(function))
        function._numba_type_ = numba.typeof(_dispatchers[function])
    signature = tuple(map(numba.typeof, arguments))
    _dispatchers[kernel].compile(signature)
    compiled = _dispatchers[kernel].overloads[signature]
    assert not compiled.library.has_dynamic_globals, "the code would hold addresses of this process"
    assert not compiled.environment.consts, "a kernel may return only numbers"
    module = compiled.library._final_module
    declared = [each.name for each in (*module.functions, *module.global_variables) if each.is_declaration]
    return MachineCode(
        entry=compiled.fndesc.llvm_cpython_wrapper_name,
        environment=compiled.fndesc.env_name,
        needs=[name for name in declared if not name.startswith("llvm.")],
        object_file=compiled.library._get_compiled_object(),
    )


@functools.cache
def _mark_primitives() -> None:
    """Mark each function of runtime/access.py and runtime/simd.py as the intrinsic of the same name."""
    cpu_target.typing_context.refresh()
    for plain, intrinsics in ((access, llvm_access), (simd, llvm_simd)):
        for name, twin in vars(intrinsics).items():
            if isinstance(twin, _Intrinsic):
                getattr(plain, name)._numba_type_ = cpu_target.typing_context.resolve_value_type(twin)
