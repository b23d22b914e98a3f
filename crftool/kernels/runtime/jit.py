"""When a kernel is compiled, and when Python simply runs it.

Importing numba takes half a second, and compiling some seconds more, which a small job cannot make up for.
So a *light* kernel is interpreted until the process has spent a while on that. It is then compiled on
another thread, and takes over once it is ready. Only a call that is long in itself waits for the compiler.
"""

import atexit
import functools
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
Cost = Callable[..., float]  # from a kernel's arguments, by name, to the interpreter's microseconds

PATIENCE = 0.25  # seconds of interpreting, after which a process starts the compiler
LONG_CALL = 0.5  # seconds; a call that would take longer waits for it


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
        self.ordered: set[Kernel] = set()  # to be compiled in the background
        self.compiler = threading.RLock()
        self.is_exiting = False
        atexit.register(self._stop_compiling)
        if hasattr(os, "register_at_fork"):  # a child must not inherit numba's locks while they are held
            os.register_at_fork(
                before=self.compiler.acquire,
                after_in_parent=self.compiler.release,
                after_in_child=self._start_child,
            )

    def _start_child(self) -> None:
        self.ordered.clear()
        self.compiler.release()

    def _stop_compiling(self) -> None:
        """LLVM would crash if the process were taken apart around it."""
        self.is_exiting = True
        self.compiler.acquire()


_thread, _process = _Thread(), _Process()
_helpers: dict[Callable[..., Any], dict[str, Any]] = {}  # what kernels call, with its options for numba


@contextmanager
def running(mode: Mode) -> Iterator[None]:
    """For all threads."""
    _process.modes.insert(0, mode)
    try:
        yield
    finally:
        _process.modes.remove(mode)


class Kernel:
    """An entry point from Python. Call it with one set of argument types, so that it compiles once."""

    def __init__(self, function: Callable[..., Any], cost: Cost | None = None, **options: Any) -> None:
        functools.update_wrapper(self, function)
        self.function, self._cost, self._options = function, cost, options
        self._dispatcher: Any = None
        self._is_compiled = False

    def __call__(self, *arguments: Any) -> Any:
        if _thread.is_in_kernel:
            return self.function(*arguments)
        if self._is_for_interpreter(arguments):
            return self._interpret(arguments)
        if not self._is_compiled:
            self._compile(arguments)
        return self._dispatcher(*arguments)

    @property
    def _numba_type_(self) -> Any:
        """By which numba knows what to do when another kernel calls this one."""
        return self._dispatching()._numba_type_

    def _is_for_interpreter(self, arguments: tuple[Any, ...]) -> bool:
        mode = _process.modes[0]
        if self._cost is None or mode is Mode.COMPILED:
            return False
        if mode is Mode.INTERPRETED:
            return True
        if self._is_compiled:
            return False
        named = dict(zip(self.function.__code__.co_varnames, arguments, strict=False))
        return self._cost(**named) / 1e6 < LONG_CALL

    def _interpret(self, arguments: tuple[Any, ...]) -> Any:
        began = time.thread_time()
        try:
            _thread.is_in_kernel = True
            with np.errstate(all="ignore"):
                result = self.function(*arguments)
        finally:
            _thread.is_in_kernel = False
        if _process.modes[0] is Mode.AUTO:
            _process.patience -= time.thread_time() - began
            if _process.patience <= 0 and self not in _process.ordered:
                _process.ordered.add(self)
                threading.Thread(target=self._compile_unless_exiting, args=[arguments], daemon=True).start()
        return result

    def _compile_unless_exiting(self, arguments: tuple[Any, ...]) -> None:
        with _process.compiler:
            if not _process.is_exiting:
                self._compile(arguments)

    def _compile(self, arguments: tuple[Any, ...]) -> None:
        with _process.compiler:
            dispatcher = self._dispatching()
            dispatcher.compile(tuple(map(dispatcher.typeof_pyval, arguments)))
            self._is_compiled, _process.patience = True, 0

    def _dispatching(self) -> Any:
        from crftool.kernels.runtime.compiler.dispatch import entry_point

        if self._dispatcher is None:
            self._dispatcher = entry_point(self.function, self._options, _helpers)
        return self._dispatcher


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
    _helpers[function] = {}
    return function


def inlined(function: Function) -> Function:
    """A function that kernels call in their innermost loops."""
    _helpers[function] = {"forceinline": True}
    return function


def everywhere(function: Function) -> Function:
    """A small function that both Python and kernels call."""
    return inlined(function)
