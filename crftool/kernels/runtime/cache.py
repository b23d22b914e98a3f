"""The cache of compiled kernels on disk.

The folder's name is a hash of all kernels' source and the compiler's version. A file is named after a kernel,
its types and a CPU, and appears atomically, so processes and machines have nothing to race on. A file is a
checksum, a line of JSON and machine code. Since that code is run, a file that others can write is never read.
"""

import contextlib
import functools
import hashlib
import json
import os
import sys
import tempfile
from pathlib import Path

import llvmlite

from crftool.kernels.runtime.machine_code import MachineCode, numba_folder, processor

ROOT_USER = 0


@functools.cache
def folder() -> Path | None:
    """Return the cache's folder, which may be read-only, or None if there is none to trust."""
    kernels = Path(__file__).parents[1]
    sources = [
        numba_folder() / "_version.py",
        kernels.parent / "base" / "arrays.py",
        *sorted(kernels.rglob("*.py")),
    ]
    settings = sys.implementation.cache_tag, llvmlite.__version__, os.environ.get("NUMBA_BOUNDSCHECK")
    name = _digest(b"".join([repr(settings).encode(), *map(Path.read_bytes, sources)]))
    try:
        base = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        ours = Path(base, "crftool", name)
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


def load(kernel: str, types: str) -> MachineCode | None:
    """Return a kernel's code for these types, or None if its file is missing, damaged or not trusted."""
    if not (path := _path(kernel, types)):
        return None
    try:
        with path.open("rb") as file:
            if not _is_trusted(os.fstat(file.fileno())):
                return None
            checksum, _, content = file.read().partition(b"\n")
    except OSError:
        return None
    if checksum != _digest(content).encode():
        return None
    symbols, _, object_file = content.partition(b"\n")
    return MachineCode._make([*json.loads(symbols), object_file])


def save(kernel: str, types: str, code: MachineCode) -> None:
    if not (path := _path(kernel, types)):
        return
    symbols = [code.entry, code.environment, code.needs]
    content = json.dumps(symbols).encode() + b"\n" + code.object_file
    # A read-only or full disk costs the cache, not the run.
    with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        unfinished = Path(scratch, path.name)
        unfinished.write_bytes(_digest(content).encode() + b"\n" + content)
        unfinished.chmod(0o644)
        unfinished.replace(path)


def _path(kernel: str, types: str) -> Path | None:
    found = folder()
    variant = _digest(repr((types, processor())).encode())
    return found / f"{kernel}-{variant}.code" if found else None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _is_trusted(status: os.stat_result) -> bool:
    """Whether only this user or root can write the file or folder. Outside POSIX, all are trusted."""
    return os.name != "posix" or (status.st_uid in (os.geteuid(), ROOT_USER) and not status.st_mode & 0o022)
