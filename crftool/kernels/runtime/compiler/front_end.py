"""The compiler's front end, in which numba turns a kernel into LLVM's IR. It runs only in a child process.

Left alone, numba would optimise each function, and optimise it again within each of its callers, which takes
four fifths of its time. Here it only collects the IR. Each function that is not inlined is a *unit*, which
the back end optimises once, in another process, while numba goes on to the next.
"""

import atexit
import functools
import gc
import inspect
import pkgutil
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any

from numba.core import codegen, cpu

from crftool.base.child import Child, report
from crftool.kernels.runtime import cache
from crftool.kernels.runtime.compiler.dispatchers import dispatcher_of
from crftool.kernels.runtime.compiler.entry import entry_module, numba_type
from crftool.kernels.runtime.machine_code import ENTRY, MachineCode, Processor

BACK_END = "crftool.kernels.runtime.compiler.back_end:emit"
BACK_ENDS = 2
TYPING_SHARE = 0.8  # about this much of a kernel's time passes before numba has done its last function


class Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """numba's container for one function's code, reduced to holding its IR."""

    job: "Job | None" = None  # the job in progress

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.modules: list[str] = []
        self.symbol: str | None = None  # Only a unit has one.

    def add_ir_module(self, module: Any) -> None:
        self.modules.append(str(module))
        for function in module.functions:
            is_ours = function.name.startswith("_ZN7crftool") and not function.is_declaration
            if is_ours and "alwaysinline" not in function.attributes:
                self.symbol = function.name

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        """Take the function as finished. numba asks for its address then, but never uses it."""
        if self.job:
            self.job.advance(self)
        return 0

    def reach(self, into_units: bool) -> dict["Library", None]:
        """Return this library and those that it calls, directly or not, with or without other units."""
        found = {self: None}
        for callee in self._linking_libraries:
            if callee not in found and (into_units or not callee.symbol):
                found |= callee.reach(into_units)
        return found


codegen.JITCPUCodegen._library_class = Library
codegen.JITCPUCodegen.set_env = lambda *_: None
cpu.CPUContext.create_cpython_wrapper = cpu.CPUContext.create_cfunc_wrapper = lambda *_, **__: None
gc.disable()  # numba makes a great many objects, and keeps most of them.

_pool, _back_ends = ThreadPoolExecutor(BACK_ENDS), SimpleQueue[Child]()
for _child in (Child() for _ in range(BACK_ENDS)):
    _back_ends.put(_child)
    atexit.register(_child.stop)


@functools.cache
def _emitting(unit: Library, processor: Processor) -> Future[MachineCode]:
    """Send a unit to the back end, with the functions that are inlined into it."""
    modules = [module for library in unit.reach(into_units=False) for module in library.modules]

    def emit() -> Any:
        back_end = _back_ends.get()
        try:
            return back_end.call(BACK_END, modules, unit.symbol, processor)
        finally:
            _back_ends.put(back_end)

    return _pool.submit(emit)


class Job:
    """The compiling of one kernel for a processor."""

    def __init__(self, kernel: Any, processor: Processor) -> None:
        self._processor = processor
        self._dispatchers = list(map(dispatcher_of, {kernel, *_callees(kernel)}))

    def advance(self, library: Library) -> None:
        """Pass on a function that numba has finished, and report the share that is done."""
        if library.symbol:
            _emitting(library, self._processor)
        report(
            TYPING_SHARE * sum(bool(each.signatures) for each in self._dispatchers) / len(self._dispatchers)
        )


def _callees(function: Any) -> Iterator[Any]:
    """Yield the decorated functions that one names, directly or not, some of them more than once."""
    source = inspect.unwrap(function)
    names, scope = source.__code__.co_names, source.__globals__
    scopes = [scope, *(vars(scope[name]) for name in names if inspect.ismodule(scope.get(name)))]
    for callee in {
        each[name] for each in scopes for name in names if hasattr(each.get(name), "numba_options")
    }:
        if callee is not function:
            yield callee
            yield from _callees(callee)


def translate(name: str, types: tuple[Any, ...], processor: Processor, version: str) -> MachineCode:
    """Compile the kernel "module:function" for arguments of these types, if the source is of that version."""
    kernel, signature = pkgutil.resolve_name(name), tuple(map(numba_type, types))
    if cache.version.__wrapped__() != version:
        raise RuntimeError("crftool's files have changed since this process began")
    Library.job = Job(kernel, processor)
    dispatcher_of(kernel).compile(signature)
    compiled = dispatcher_of(kernel).overloads[signature]
    entry = Library(compiled.library.codegen, name)
    entry.add_ir_module(entry_module(compiled))
    entry.symbol = ENTRY
    units = [entry, *(library for library in compiled.library.reach(into_units=True) if library.symbol)]
    parts = []
    for emitting in [_emitting(unit, processor) for unit in units]:
        parts.append(emitting.result())
        report(TYPING_SHARE + (1 - TYPING_SHARE) * len(parts) / len(units))
    needs = {name for part in parts for name in part.needs} - {unit.symbol for unit in units}
    return MachineCode([content for part in parts for content in part.object_files], sorted(needs))
