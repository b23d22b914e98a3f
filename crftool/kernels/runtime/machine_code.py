"""Linking of compiled kernels without importing numba, which would cost 0.3 s and 20 MB in every process.

numba gives each kernel a C function that takes Python's arguments apart. It needs only Python itself, the C
library, and one small extension module of numba's. LLVM links it to those.
"""

import ctypes
import functools
import os
import sys
from collections.abc import Callable
from importlib import machinery, util
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite.binding as llvm

# PyObject *entry(PyObject *closure, PyObject *arguments, PyObject *keywords)
ENTRY = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
HELPERS = "numba._helperlib"


class MachineCode(NamedTuple):
    """A compiled kernel: an object file, and the names of the symbols that linking it involves."""

    entry: str  # the symbol of the C function that Python calls
    environment: str  # the symbol of a pointer that must be set, though only code that makes objects reads it
    needs: list[str]  # the symbols that it leaves undefined
    object_file: bytes


def link(code: MachineCode) -> Callable[[tuple[Any, ...]], Any] | None:
    """Return a function that runs the code on a tuple of arguments, or None if a symbol is missing.

    The function does not check the arguments' types.
    """
    _start_llvm()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    if not all(map(llvm.address_of_symbol, code.needs)):
        return None
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()
    ctypes.c_void_p.from_address(engine.get_global_value_address(code.environment)).value = id(None)
    entry = ENTRY(engine.get_function_address(code.entry))
    engine.detach()  # The code must stay for as long as any thread may be in it.
    return lambda arguments: entry(None, arguments, None)


def processor() -> tuple[str, ...]:
    """Return the target triple, CPU name and CPU features that numba compiles for."""
    if name := os.environ.get("NUMBA_CPU_NAME"):
        features = os.environ.get("NUMBA_CPU_FEATURES", "" if name == "generic" else _own_features())
        return llvm.get_process_triple(), name, features
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), _own_features()


def numba_folder() -> Path:
    package = util.find_spec("numba")
    assert package and package.origin
    return Path(package.origin).parent


def _own_features() -> str:
    try:
        return str(llvm.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot tell on every system.
        return ""


@functools.cache
def _start_llvm() -> None:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.add_symbol("_Py_NoneStruct", id(None))
    for name, address in _numba_helpers().items():
        llvm.add_symbol(f"numba_{name}", address)


def _numba_helpers() -> dict[str, int]:
    """Return the addresses of numba's C helpers by name, loading only their extension module."""
    if HELPERS in sys.modules:
        return sys.modules[HELPERS].c_helpers
    extension = machinery.PathFinder.find_spec(HELPERS, [str(numba_folder())])
    assert extension
    helpers = util.module_from_spec(extension).c_helpers
    sys.modules.pop(HELPERS, None)  # If numba is imported later, it imports this in the usual way.
    return helpers
