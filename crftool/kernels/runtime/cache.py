"""Compiled kernels on disk: those that came in the wheel, and the user's cache.

A file's name has a hash of everything that its code depends on, and the file appears atomically, so
processes and machines have nothing to race on. It holds a checksum, and then the code in `marshal`'s format.
Since that code is run, a cached file that others can write is never read.
"""

import contextlib
import functools
import hashlib
import marshal
import os
import platform
import sys
import tempfile
from pathlib import Path

import numpy as np

from crftool.kernels.runtime.machine_code import MachineCode, Processor
from crftool.kernels.runtime.sources import source_text

PREBUILT = Path(__file__).with_name("prebuilt")  # Only a release wheel has this folder.
MARSHAL_VERSION = 4
ROOT_USER = 0


def checks_bounds() -> bool:
    return os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0")


@functools.cache
def version() -> str:
    """Return a hash of the kernels' source, and of the layout of the objects that their code reads."""
    layout = sys.platform, platform.machine(), object.__basicsize__, np.__version__.partition(".")[0]
    return _digest(repr(layout).encode() + source_text())


@functools.cache
def folder() -> Path | None:
    """Return the user's cache, which may be read-only, or None if there is none to trust."""
    try:
        base = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        ours = Path(base, "crftool", version()).absolute()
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


def load(kernel: str, types: object, processor: Processor) -> MachineCode | None:
    """Return a kernel's code, or None if its file is missing, damaged or not trusted."""
    name = _file_name(kernel, types, processor)
    if code := _read(PREBUILT / name, is_trusted=True):  # It is as trusted as the source beside it.
        return code
    found = folder()
    return _read(found / name, is_trusted=False) if found else None


def save(kernel: str, types: object, processor: Processor, code: MachineCode, into: Path | None) -> None:
    if not into:
        return
    content = marshal.dumps(tuple(code), MARSHAL_VERSION)
    # A read-only or full disk costs the cache, not the run.
    with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=into) as scratch:
        unfinished = Path(scratch, _file_name(kernel, types, processor))
        unfinished.write_bytes(_digest(content).encode() + b"\n" + content)
        unfinished.chmod(0o644)
        unfinished.replace(into / unfinished.name)


def _read(path: Path, is_trusted: bool) -> MachineCode | None:
    try:
        with path.open("rb") as file:
            if not (is_trusted or _is_trusted(os.fstat(file.fileno()))):
                return None
            checksum, _, content = file.read().partition(b"\n")
    except OSError:
        return None
    return MachineCode(*marshal.loads(content)) if checksum == _digest(content).encode() else None


def _file_name(kernel: str, types: object, processor: Processor) -> str:
    variant = _digest(repr((version(), kernel, types, processor, checks_bounds())).encode())
    return f"{kernel.partition(':')[2]}-{variant}.code"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _is_trusted(status: os.stat_result) -> bool:
    """Whether only this user or root can write the file or folder. Outside POSIX, all are trusted."""
    return os.name != "posix" or (status.st_uid in (os.geteuid(), ROOT_USER) and not status.st_mode & 0o022)
