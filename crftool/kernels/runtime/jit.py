"""The decorators of kernels, which decide when a kernel runs as machine code and when Python simply runs it.

Linking machine code takes some hundredths of a second, and compiling it some seconds, which a small job
cannot make up for. So a *light* kernel is interpreted at first. As the time spent on that grows, the process
turns to code that is already compiled, and then compiles the rest in the background. Only a call that is long
in itself waits for the compiler.
"""

import functools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum, auto
from typing import Any, TypeVar, cast

import numpy as np

from crftool.base.forking import importing
from crftool.kernels.runtime import sources  # noqa: F401  It must see the files before any kernel is read.

Function = TypeVar("Function", bound=Callable[..., Any])
Arguments = tuple[Any, ...]
Types = tuple[Any, ...]
Linked = Callable[[Arguments], Any]
# It takes a kernel's arguments by name, and estimates the microseconds that interpreting the call would take.
Cost = Callable[..., float]

LINK_AFTER = 0.2e6  # the microseconds of interpreting after which a process links code that is compiled
COMPILE_AFTER = 1e6  # the same for compiling. A single call that would take longer waits for the compiler.


class Mode(Enum):
    """The way in which light kernels run. AUTO chooses by the estimated cost of their calls."""

    AUTO = auto()
    LOADING = auto()  # This is AUTO for a corpus to train on, so any wait is for training's compiler.
    COMPILED = auto()
    INTERPRETED = auto()  # This is for tests. Kernels that are not light are still compiled.


# The first of these is in force. Each thread has its own, which the pools of base/threads.py pass on.
_modes: ContextVar[tuple[Mode, ...]] = ContextVar("modes", default=(Mode.AUTO,))
_is_in_kernel = ContextVar("is_in_kernel", default=False)  # whether a kernel is being interpreted


@contextmanager
def running(mode: Mode) -> Iterator[None]:
    """Run this thread's kernels in this mode until the `with` block ends. Blocks may end in any order."""
    _modes.set((mode, *_modes.get()))
    try:
        yield
    finally:
        modes = list(_modes.get())
        if mode in modes[:-1]:  # Another thread may be the one to close an abandoned generator.
            modes.remove(mode)
        _modes.set(tuple(modes))


def link_eagerly() -> None:
    """Link compiled light kernels at once, for a job that will need machine code in any case."""
    Kernel.is_eager = True


class Kernel:
    """A kernel that Python can call. Call it with one set of argument types, so that it compiles once."""

    microseconds_interpreted = 0.0  # by this whole process
    is_eager = False

    def __init__(self, function: Callable[..., Any], cost: Cost | None = None, **options: Any) -> None:
        functools.update_wrapper(self, function)
        self.function, self._cost, self.numba_options = function, cost, options
        self.name = f"{function.__module__}:{function.__name__}"
        self.linked: dict[Types, Linked | None] = {}  # None stands for code that was sought and not found.
        self._compiling: dict[Types, threading.Thread] = {}

    def __call__(self, *arguments: Any) -> Any:
        if _is_in_kernel.get():
            return self.function(*arguments)
        if _modes.get()[0] is Mode.INTERPRETED and self._cost:
            return self._interpret(arguments)
        types = _types_of(arguments)
        linked = self.linked.get(types) or self._link_if_worth_it(types, arguments)
        return linked(arguments) if linked else self._interpret(arguments)

    def _interpret(self, arguments: Arguments) -> Any:
        before, began = _is_in_kernel.set(True), time.perf_counter()
        try:
            with np.errstate(all="ignore"):
                return self.function(*arguments)
        finally:
            _is_in_kernel.reset(before)
            Kernel.microseconds_interpreted += 1e6 * (time.perf_counter() - began)

    def _link_if_worth_it(self, types: Types, arguments: Arguments) -> Linked | None:
        """Return the machine code for this call, or None if the call should be interpreted."""
        mode = _modes.get()[0]
        if self._cost is None or mode is Mode.COMPILED:
            return self._compile(types, arguments, "training")
        cost = self._cost(**dict(zip(self.function.__code__.co_varnames, arguments, strict=False)))
        if cost > COMPILE_AFTER:
            return self._compile(types, arguments, "training" if mode is Mode.LOADING else "tagging")
        if Kernel.microseconds_interpreted + cost < LINK_AFTER and not Kernel.is_eager:
            return None
        if types not in self.linked:
            with importing:
                from crftool.kernels.runtime import loader

            self.linked.setdefault(types, loader.load(self.name, types))
        thread = self._compiling.get(types)
        is_on_its_way = self.linked[types] or (thread and thread.is_alive())  # No thread outlives a fork.
        if Kernel.microseconds_interpreted > COMPILE_AFTER and not is_on_its_way:
            thread = threading.Thread(
                target=self._compile, args=(types, arguments, "background"), daemon=True
            )
            self._compiling[types] = thread
            thread.start()
        return self.linked[types]

    def _compile(self, types: Types, arguments: Arguments, purpose: str) -> Linked | None:
        with importing:
            from crftool.kernels.runtime import loader

        # With no compiler at all, even a heavy kernel is interpreted.
        self.linked[types] = loader.load_or_compile(self.name, types, arguments, purpose) or self._interpret
        return self.linked[types]


def with_first(function: Callable[..., Any], *first: Any) -> Callable[..., Any]:
    """Return the kernel with its first arguments fixed, like functools.partial.

    Their types are not inspected again once the kernel is linked, since that takes longer than a short call.
    """
    entry = cast(Kernel, function)
    linked_for: dict[Types, Linked | None] = {}
    modes, interpreted = _modes.get, Mode.INTERPRETED

    def call(*rest: Any) -> Any:
        types = _types_of(rest)
        if (linked := linked_for.get(types)) and modes()[0] is not interpreted:
            return linked(first + rest)
        result = entry(*first, *rest)
        linked_for[types] = entry.linked.get(_types_of(first) + types)
        return result

    return call


def _types_of(values: Arguments) -> Types:
    """Return all that machine code assumes of the values, which is their classes and their parts' types.

    An array has (dtype, dimensions, whether it is contiguous), and a tuple has (class, its items' types).
    """
    types: Types = ()
    for value in values:
        kind: Any = type(value)
        if kind is not int:
            if kind is np.ndarray:
                kind = value.dtype, value.ndim, value.flags.c_contiguous
            elif isinstance(value, tuple):
                kind = kind, _types_of(value)
        types += (kind,)
    return types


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
    """Mark a function as one that only kernels call. It is compiled once, however many of them do."""
    vars(function)["numba_options"] = {}
    return function


def inlined(function: Function) -> Function:
    """Mark a function to be inlined into the kernels that call it in their innermost loops."""
    vars(function)["numba_options"] = {"forceinline": True}
    return function


def everywhere(function: Function) -> Function:
    """Mark a small function as one that both Python and kernels call."""
    return inlined(function)
