"""When a kernel is compiled, and when Python simply runs it.

Loading machine code takes some hundredths of a second, and compiling it some seconds, which a small job
cannot make up for. So a *light* kernel is interpreted until the process has lost patience. It is then
taken from the cache, or else compiled on another thread. Only a call that is long in itself waits for that.
"""

import atexit
import concurrent.futures.thread  # noqa: F401  its hooks must not be added, by the compiler, while a fork waits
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
Cost = Callable[..., float]  # from a kernel's arguments, by name, to the interpreter's microseconds

PATIENCE = 0.2e6  # microseconds of interpreting, after which a process turns to machine code
LONG_CALL = 1e6  # one that would take longer waits for the compiler
MOMENT = 1e-5  # seconds
LAYOUT_FLAGS = 0x503  # of an array: in C's order, in Fortran's, aligned, writable


class Mode(Enum):
    AUTO = auto()
    COMPILED = auto()
    INTERPRETED = auto()  # as far as kernels are light


class _Thread(threading.local):
    is_in_kernel = False  # that is being interpreted


class _Process:
    def __init__(self) -> None:
        self.modes = [Mode.AUTO]  # the first holds
        self.patience = PATIENCE  # what is left of it
        self.ordered: set[tuple[Kernel, Types]] = set()  # to be compiled in the background
        self.llvm = threading.RLock()  # held while compiling or linking
        self.is_exiting = False
        atexit.register(self._stop_compiling)
        if hasattr(os, "register_at_fork"):  # a child must not inherit the compiler's locks while held
            os.register_at_fork(
                before=self.llvm.acquire, after_in_parent=self.llvm.release, after_in_child=self._start_child
            )

    def _start_child(self) -> None:
        self.ordered.clear()
        self.llvm.release()

    def _stop_compiling(self) -> None:
        """LLVM would crash if the process were taken apart around it."""
        self.is_exiting = True
        self.llvm.acquire()


_thread = _Thread()
_process = _Process()
_marked: dict[Callable[..., Any], dict[str, Any]] = {}  # each decorated function's options for numba


@contextmanager
def running(mode: Mode) -> Iterator[None]:
    """For all threads."""
    _process.modes.insert(0, mode)
    try:
        yield
    finally:
        _process.modes.remove(mode)


def lose_patience() -> None:
    """Take light kernels from the cache at once, for a job that will link machine code in any case."""
    _process.patience = 0


class Kernel:
    """An entry point from Python. Call it with one set of argument types, so that it compiles once."""

    def __init__(self, function: Callable[..., Any], cost: Cost | None = None, **options: Any) -> None:
        functools.update_wrapper(self, function)
        self.function, self._cost = function, cost
        self._name = f"{function.__module__}.{function.__name__}"
        self._linked: dict[Types, Callable[[Arguments], Any] | None] = {}
        _marked[self] = options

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
        cost = self._cost_of(arguments)
        _process.patience -= cost
        if cost > LONG_CALL:
            self._compile(types, arguments)
        elif (self, types) in _process.ordered:
            time.sleep(MOMENT)  # a busy thread may otherwise keep the interpreter lock from the compiler
        elif _process.patience < 0:
            self._load_unless_busy(types)
            if not self._linked.get(types):
                _process.ordered.add((self, types))
                threading.Thread(target=self._compile_later, args=(types, arguments), daemon=True).start()
        return self._linked.get(types)

    def _cost_of(self, arguments: Arguments) -> float:
        if self._cost is None or _process.modes[0] is Mode.COMPILED:
            return float("inf")
        return self._cost(**dict(zip(self.function.__code__.co_varnames, arguments, strict=False)))

    def _load_unless_busy(self, types: Types) -> None:
        if _process.llvm.acquire(blocking=False):
            try:
                self._load(types)
            finally:
                _process.llvm.release()

    def _compile_later(self, types: Types, arguments: Arguments) -> None:
        with _process.llvm:
            if not _process.is_exiting:
                self._compile(types, arguments)

    def _load(self, types: Types) -> None:
        from crftool.kernels.runtime import cache, machine_code

        if not self._linked.get(types) and (code := cache.load(self._name, repr(types))):
            self._linked[types] = machine_code.link(code)

    def _compile(self, types: Types, arguments: Arguments) -> None:
        with _process.llvm:
            self._load(types)
            if self._linked.get(types):
                return
            from crftool.kernels.runtime import cache, machine_code
            from crftool.kernels.runtime.compiler.translation import translate

            _announce_compiling(cache.is_writable())
            code = translate(self, arguments, _marked)
            cache.save(self._name, repr(types), code)
            self._linked[types] = machine_code.link(code)
            assert self._linked[types], f"{self._name} needs one of {code.needs}"


def with_first(function: Callable[..., Any], *first: Any) -> Callable[..., Any]:
    """A kernel whose first arguments are fixed. Looking at their types takes longer than a short call."""
    entry = cast(Kernel, function)
    linked_for: dict[Types, Callable[[Arguments], Any] | None] = {}

    def call(*rest: Any) -> Any:
        types = _types_of(rest)
        if (linked := linked_for.get(types)) and _process.modes[0] is not Mode.INTERPRETED:
            return linked(first + rest)
        result = entry(*first, *rest)
        linked_for[types] = entry._linked.get(_types_of(first) + types)
        return result

    return call


def _types_of(values: Arguments) -> Types:
    """All that machine code assumes of them."""
    types = []
    for value in values:
        kind: Any = type(value)
        if kind is np.ndarray:
            kind = value.dtype, value.ndim, value.flags.num & LAYOUT_FLAGS
        elif kind is not int and isinstance(value, tuple):
            kind = kind, _types_of(value)
        types.append(kind)
    return tuple(types)


@functools.cache
def _announce_compiling(is_kept: bool) -> None:
    again = "later runs reuse it" if is_kept else "set NUMBA_CACHE_DIR to keep the result"
    logging.getLogger(__name__).info("Compiling for this CPU, which takes some seconds; %s.", again)


def kernel(function: Function) -> Function:
    """An entry point that is always compiled."""
    return cast(Function, Kernel(function))


def light_kernel(cost: Cost) -> Callable[[Function], Function]:
    """An entry point that small jobs interpret. Its cost need only be right within a factor of two or so."""

    def decorate(function: Function) -> Function:
        return cast(Function, Kernel(function, cost))

    return decorate


def streaming_kernel(function: Function) -> Function:
    """An entry point whose sums may be reordered, which lets plain loops vectorise."""
    return cast(Function, Kernel(function, fastmath={"reassoc", "contract", "nsz"}))


def inner(function: Function) -> Function:
    """A function that only kernels call."""
    _marked[function] = {"no_cpython_wrapper": True}
    return function


def inlined(function: Function) -> Function:
    """A function that kernels call in their innermost loops."""
    _marked[function] = {"no_cpython_wrapper": True, "forceinline": True}
    return function


def everywhere(function: Function) -> Function:
    """A small function that both Python and kernels call."""
    return inlined(function)
