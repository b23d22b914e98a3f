"""The decorators of kernels, which decide when a kernel is compiled and when Python simply runs it.

Loading machine code takes some hundredths of a second, and compiling it some seconds, which a small job
cannot make up for. So a *light* kernel is interpreted until the process has spent PATIENCE on interpreting.
It is then taken from the cache, or else compiled on another thread. Only a call that is long in itself waits
for that.
"""

import atexit
import concurrent.futures.thread  # noqa: F401  The compiler must not add its hooks while a fork waits.
import functools
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
Arguments = tuple[Any, ...]
Types = tuple[Any, ...]
# It takes a kernel's arguments by name, and estimates the microseconds that interpreting the call would take.
Cost = Callable[..., float]

PATIENCE = 0.2e6  # microseconds of interpreting, after which a process turns to machine code
LONG_CALL = 1e6  # A call that would take more microseconds to interpret waits for the compiler.
YIELD_SECONDS = 1e-5  # the sleep that lets the compiler's thread run
LINKING_SECONDS = 0.1  # Linking takes less than this, even the first time.
LAYOUT_FLAGS = 0x503  # numpy's flags for C order, Fortran order, aligned and writable


class Mode(Enum):
    """The way in which light kernels run. AUTO chooses by the estimated cost of their calls."""

    AUTO = auto()
    COMPILED = auto()
    INTERPRETED = auto()  # Kernels that are not light are still compiled.


class _ThreadState(threading.local):
    """The state that each thread keeps about kernels."""

    is_in_kernel = False  # whether this thread is interpreting a kernel


class _ProcessState:
    """The state that all threads share about compiling, with its hooks for exit and fork."""

    def __init__(self) -> None:
        self.modes = [Mode.AUTO]  # The first of these is in force.
        self.patience = PATIENCE  # the microseconds of interpreting that are left
        self.queued: set[tuple[Kernel, Types]] = set()  # kernels sent to compile in the background
        self.llvm = threading.RLock()  # This lock is held while compiling or linking.
        self.is_exiting = False
        atexit.register(self._stop_compiling)
        if hasattr(os, "register_at_fork"):  # A child must not inherit the compiler's locks while held.
            os.register_at_fork(
                before=self.llvm.acquire, after_in_parent=self.llvm.release, after_in_child=self._start_child
            )

    def _start_child(self) -> None:
        self.queued.clear()
        self.llvm.release()

    def _stop_compiling(self) -> None:
        """Wait for the compiler and let it start no more, since LLVM would crash during shutdown."""
        self.is_exiting = True
        self.llvm.acquire()


_thread = _ThreadState()
_process = _ProcessState()
_numba_options: dict[Callable[..., Any], dict[str, Any]] = {}  # each decorated function's options for numba


@contextmanager
def running(mode: Mode) -> Iterator[None]:
    """Run kernels in this mode, on all threads, until the `with` block ends."""
    _process.modes.insert(0, mode)
    try:
        yield
    finally:
        _process.modes.remove(mode)


def stop_interpreting() -> None:
    """Take light kernels from the cache at once, for a job that will link machine code in any case."""
    _process.patience = 0


class Kernel:
    """A kernel that Python can call. Call it with one set of argument types, so that it compiles once."""

    def __init__(self, function: Callable[..., Any], cost: Cost | None = None, **options: Any) -> None:
        functools.update_wrapper(self, function)
        self.function, self._cost = function, cost
        self._name = f"{function.__module__}.{function.__name__}"
        self._linked: dict[Types, Callable[[Arguments], Any] | None] = {}
        _numba_options[self] = options

    def __call__(self, *arguments: Any) -> Any:
        if _thread.is_in_kernel:
            return self.function(*arguments)
        if _process.modes[0] is Mode.INTERPRETED and self._cost:
            return self._interpret(arguments)
        types = _types_of(arguments)
        linked = self._linked.get(types) or self._link_if_worth_it(types, arguments)
        return linked(arguments) if linked else self._interpret(arguments)

    def _interpret(self, arguments: Arguments) -> Any:
        try:
            _thread.is_in_kernel = True
            with np.errstate(all="ignore"):
                return self.function(*arguments)
        finally:
            _thread.is_in_kernel = False

    def _link_if_worth_it(self, types: Types, arguments: Arguments) -> Callable[[Arguments], Any] | None:
        """Return the machine code for this call, or None if the call should be interpreted."""
        cost = self._cost_of(arguments)
        _process.patience -= cost
        if cost > LONG_CALL:
            self._compile(types, arguments)
        elif (self, types) in _process.queued:
            # A busy thread may otherwise keep the interpreter lock from the compiler.
            time.sleep(YIELD_SECONDS)
        elif _process.patience < 0:
            self._load_unless_busy(types)
            if not self._linked.get(types):
                _process.queued.add((self, types))
                threading.Thread(target=self._compile_later, args=(types, arguments), daemon=True).start()
        return self._linked.get(types)

    def _cost_of(self, arguments: Arguments) -> float:
        """Return the estimated microseconds of interpreting a call, or infinity if it must be compiled."""
        if self._cost is None or _process.modes[0] is Mode.COMPILED:
            return float("inf")
        return self._cost(**dict(zip(self.function.__code__.co_varnames, arguments, strict=False)))

    def _load_unless_busy(self, types: Types) -> None:
        """Link any cached code. It waits for another thread that is linking, but not for the compiler."""
        if _process.llvm.acquire(timeout=LINKING_SECONDS):
            try:
                self._load(types)
            finally:
                _process.llvm.release()

    def _compile_later(self, types: Types, arguments: Arguments) -> None:
        with _process.llvm:
            if not _process.is_exiting:
                self._compile(types, arguments)

    def _load(self, types: Types) -> None:
        """Link the cached machine code for these types, if there is any."""
        from crftool.kernels.runtime import cache, machine_code

        if not self._linked.get(types) and (code := cache.load(self._name, repr(types))):
            self._linked[types] = machine_code.link(code)

    def _compile(self, types: Types, arguments: Arguments) -> None:
        """Link the machine code for these types, compiling and caching it first if need be."""
        with _process.llvm:
            self._load(types)
            if self._linked.get(types):
                return
            from crftool.kernels.runtime import cache, machine_code
            from crftool.kernels.runtime.compiler.translation import translate

            _announce_compiling(cache.is_writable())
            code = translate(self, arguments, _numba_options)
            cache.save(self._name, repr(types), code)
            self._linked[types] = machine_code.link(code)
            assert self._linked[types], f"{self._name} needs one of {code.needs}"


def with_first(function: Callable[..., Any], *first: Any) -> Callable[..., Any]:
    """Return the kernel with its first arguments fixed, like functools.partial.

    Their types are not inspected again once the kernel is linked, since that takes longer than a short call.
    """
    entry = cast(Kernel, function)
    linked_for: dict[Types, Callable[[Arguments], Any] | None] = {}
    modes, interpreted = _process.modes, Mode.INTERPRETED

    def call(*rest: Any) -> Any:
        types = _types_of(rest)
        if (linked := linked_for.get(types)) and modes[0] is not interpreted:
            return linked(first + rest)
        result = entry(*first, *rest)
        linked_for[types] = entry._linked.get(_types_of(first) + types)
        return result

    return call


def _types_of(values: Arguments) -> Types:
    """Return all that machine code assumes of the values: their types, and arrays' dtype, rank and layout."""
    types: Types = ()
    for value in values:
        kind: Any = type(value)
        if kind is not int:
            if kind is np.ndarray:
                kind = value.dtype, value.ndim, value.flags.num & LAYOUT_FLAGS
            elif isinstance(value, tuple):
                kind = kind, _types_of(value)
        types += (kind,)
    return types


@functools.cache
def _announce_compiling(is_kept: bool) -> None:
    again = "later runs reuse it" if is_kept else "set NUMBA_CACHE_DIR to keep the result"
    logging.getLogger(__name__).info("Compiling for this CPU, which takes some seconds; %s.", again)


def kernel(function: Function) -> Function:
    """Mark a function as an entry point from Python that is always compiled."""
    return cast(Function, Kernel(function))


def light_kernel(cost: Cost) -> Callable[[Function], Function]:
    """Return a decorator for an entry point from Python that small jobs interpret.

    Its cost need only be right within a factor of two or so.
    """

    def decorate(function: Function) -> Function:
        return cast(Function, Kernel(function, cost))

    return decorate


def streaming_kernel(function: Function) -> Function:
    """Mark a function as a compiled entry point that may reorder sums, so that plain loops vectorise."""
    return cast(Function, Kernel(function, fastmath={"reassoc", "contract", "nsz"}))


def inner(function: Function) -> Function:
    """Mark a function as one that only kernels call."""
    _numba_options[function] = {"no_cpython_wrapper": True}
    return function


def inlined(function: Function) -> Function:
    """Mark a function to be inlined into the kernels that call it in their innermost loops."""
    _numba_options[function] = {"no_cpython_wrapper": True, "forceinline": True}
    return function


def everywhere(function: Function) -> Function:
    """Mark a small function as one that both Python and kernels call."""
    return inlined(function)
