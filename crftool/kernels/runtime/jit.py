"""How kernels are compiled and cached.

numba's own cache notices edits only in the caller's file and ignores compile flags, so the cache folder
is named after a hash of every kernel and of those flags.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Without numba's runtime a kernel cannot allocate, and passing an array counts no references.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Function, **options: Any) -> Function:
    """An entry point from Python. Call it with one set of argument types, so that it compiles once."""
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    folder = cache_folder()
    dispatcher._cache = _DiskCache(function, folder) if folder else _NoCache()
    return cast(Function, dispatcher)


def streaming_kernel(function: Function) -> Function:
    """An entry point whose sums may be reordered, which lets plain loops vectorise."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz"})


def inner(function: Function) -> Function:
    """A function that only kernels call."""
    return cast(Function, numba.njit(**_OPTIONS, no_cpython_wrapper=True)(function))


def inlined(function: Function) -> Function:
    """A function that kernels call in their innermost loops."""
    return cast(Function, numba.njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function))


def everywhere(function: Function) -> Function:
    """A small function that both Python and kernels call."""
    return cast(Function, register_jitable(**_OPTIONS, forceinline=True)(function))


@functools.cache
def cache_folder() -> Path | None:
    """A folder that only this user can write, since the cache holds pickles; None if there is none."""
    package = Path(__file__).parents[1]
    digest = hashlib.sha256(repr((numba.__version__, numba.config.BOUNDSCHECK)).encode())
    for source in (package.parent / "arrays.py", *sorted(package.rglob("*.py"))):
        digest.update(source.read_bytes())
    try:
        base = numba.config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        ours = Path(base, "crftool")
        folder = ours / digest.hexdigest()[:16]
        for level in (ours, folder):
            level.mkdir(mode=0o700, parents=True, exist_ok=True)
            status = level.stat()
            if os.name == "posix" and (status.st_uid != os.geteuid() or status.st_mode & 0o022):
                return None
    except (OSError, RuntimeError):
        return None
    return folder if os.access(folder, os.W_OK) else None


@functools.cache
def _announce_compiling() -> None:
    again = "later runs start at once" if cache_folder() else "set NUMBA_CACHE_DIR to keep the result"
    logging.getLogger(__name__).info("Compiling for this CPU, which takes some seconds; %s.", again)


class _NoCache(NullCache):  # type: ignore[misc]
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _announce_compiling()


class _DiskCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        users_own, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = users_own

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The base class first loads the whole compiler, which doubles the start-up time of a command.
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            if compiled := self._load_overload(sig, target_context):
                return compiled
        _announce_compiling()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the cache, not the run
            try:
                super().save_overload(sig, data)
            except (EOFError, pickle.UnpicklingError):  # an index cut short by a power failure
                self.flush()
                super().save_overload(sig, data)
