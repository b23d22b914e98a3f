"""Compiled kernels, the processors that they are for, and linking them without importing numba.

The code needs only the C library and Python's stable interface, so it suits any version of Python or numba.
"""

import atexit
import ctypes
import functools
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from crftool.base.forking import fork_lock

ENTRY = "entry"  # the C function that Python calls: PyObject *entry(PyObject *arguments)

# These are x86-64's levels, each with the features that it adds to the one before, as LLVM names them.
LEVELS = {
    "x86-64-v2": "cx16 popcnt sahf sse3 sse4.1 sse4.2 ssse3",
    "x86-64-v3": "avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave",
    "x86-64-v4": "avx512bw avx512cd avx512dq avx512f avx512vl",
}


def llvm_lock() -> AbstractContextManager[bool]:
    """Return a lock that forking and exiting both wait for, since LLVM must not be at work during either."""
    lock = fork_lock()
    atexit.register(lock.acquire)
    return lock


_linking = llvm_lock()


class Processor(NamedTuple):
    """A CPU of this machine's architecture, as LLVM describes it."""

    name: str
    features: str = ""  # beyond those that the name implies


class MachineCode(NamedTuple):
    """A compiled kernel."""

    object_files: list[bytes]
    needs: list[str]  # the symbols that none of them defines


@functools.cache
def own_processor() -> Processor:
    """Return the CPU that NUMBA_CPU_NAME names, or else this one's level of x86-64, or else this one."""
    if (name := os.environ.get("NUMBA_CPU_NAME", "")) not in ("", "host", "native"):
        return Processor(name, os.environ.get("NUMBA_CPU_FEATURES", ""))
    with _linking:
        features = llvm.get_host_cpu_features()
        best = Processor(llvm.get_host_cpu_name(), features.flatten())
    for level, added in LEVELS.items():
        if not all(map(features.get, added.split())):
            break
        best = Processor(level)
    return best


def target_machine(processor: Processor) -> Any:
    """Return LLVM's generator of code for a processor, in the form that `link` takes."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(*processor, opt=2, jit=True)


def link(code: MachineCode) -> Callable[[tuple[Any, ...]], Any]:
    """Return a function that runs the code on a tuple of arguments, whose types it does not check."""
    with _linking:
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine(own_processor()))
        if missing := [name for name in code.needs if not llvm.address_of_symbol(name)]:
            raise LookupError(f"this process lacks the symbol {missing[0]}")  # LLVM would abort.
        for content in code.object_files:
            engine.add_object_file(llvm.ObjectFileRef.from_data(content))
        engine.finalize_object()
        address = engine.get_function_address(ENTRY)
        engine.detach()  # The code must stay for as long as any thread may be in it.
    return ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)(address)
