"""Compiled kernels on disk.

numba's own cache notices edits only in the caller's file, ignores compile flags, and lists all CPUs' code
in one index, on which machines race. Here the folder is named after every kernel's source, and each file
after all else that its code depends on. Files are pickles, so those that others can write are never read.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import tempfile
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import serialize
from numba.core.compiler import CompileResult

ROOT_USER = 0


@functools.cache
def folder() -> Path | None:
    """None if there is none to trust. It may be read-only."""
    kernels = Path(__file__).parents[2]
    versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
    digest = hashlib.sha256(repr((versions, numba.config.BOUNDSCHECK)).encode())
    for source in (kernels.parent / "arrays.py", *sorted(kernels.rglob("*.py"))):
        digest.update(source.read_bytes())
    try:
        base = numba.config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        ours = Path(base, "crftool", digest.hexdigest()[:16])
        for level in (ours.parent, ours):
            level.mkdir(mode=0o755, parents=True, exist_ok=True)
            if not _is_trusted(level.stat()):
                return None
    except (OSError, RuntimeError):
        return None
    return ours


def is_writable() -> bool:
    found = folder()
    return found is not None and os.access(found, os.W_OK)


def load(kernel: str, signature: Any, context: Any) -> Any:
    """None if the kernel is not there, or its file was cut short."""
    if not (path := _path(kernel, signature, context)):
        return None
    try:
        with path.open("rb") as file:
            if not _is_trusted(os.fstat(file.fileno())):
                return None
            parts = pickle.load(file)
    except (OSError, EOFError, pickle.UnpicklingError):
        return None
    return CompileResult._rebuild(context, *parts)


def save(kernel: str, signature: Any, compiled: Any) -> None:
    path = _path(kernel, signature, compiled.target_context)
    if not path or compiled.library.has_dynamic_globals:
        return
    # A read-only or full disk costs the cache, not the run.
    with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        unfinished = Path(scratch, path.name)
        unfinished.write_bytes(serialize.dumps(compiled._reduce()))
        unfinished.chmod(0o644)
        unfinished.replace(path)


def _path(kernel: str, signature: Any, context: Any) -> Path | None:
    found, processor = folder(), context.codegen().magic_tuple()
    variant = hashlib.sha256(repr((list(map(str, signature)), processor)).encode()).hexdigest()[:16]
    return found / f"{kernel}-{variant}.pickle" if found else None


def _is_trusted(status: os.stat_result) -> bool:
    return os.name != "posix" or (status.st_uid in (os.geteuid(), ROOT_USER) and not status.st_mode & 0o022)
