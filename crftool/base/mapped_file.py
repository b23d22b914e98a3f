"""Snapshots: mapped copies of a file, which processes share and which stay the same if the file changes.

A map of the file itself would change, or fault, when `cp` writes into that file. So the first process to
open a file copies it to a temporary folder of the user's own, and all map the copy. Each holds a shared
`flock` on it. A copy that nobody has locked is deleted by the next process that opens or closes any.
"""

import errno
import io
import mmap
import os
import shutil
import stat
import sys
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from crftool.base.arrays import Bytes

if sys.platform != "win32":
    import fcntl

SMALL_BYTES = 4 << 20  # A smaller file is simply read, since a private copy of it costs little.
SHARED_MEMORY = "/dev/shm"  # A container whose file system is read-only can still write here.

_held: set[ExitStack] = set()  # Closing one of these releases a snapshot.


def bytes_of(file: BinaryIO, checksum: int) -> "Bytes":
    """Return all the file's bytes. Those of a large file are shared with other processes that read it.

    The checksum is any number that changes with the content.
    """
    import numpy as np  # Every command imports this module, and --help must not wait for numpy.

    if isinstance(file, io.BytesIO):
        return np.frombuffer(file.getbuffer(), np.uint8)
    if os.fstat(file.fileno()).st_size >= SMALL_BYTES and (snapshot := _map_snapshot(file, checksum)):
        return np.frombuffer(snapshot, np.uint8)
    file.seek(0)
    return np.fromfile(file, np.uint8)


def _map_snapshot(file: BinaryIO, checksum: int) -> mmap.mmap | None:
    """Map a snapshot of the file. Return None if there is no place for one, or the system has no `flock`.

    The checksum of the content tells apart versions of the file that its timestamp does not.
    """
    from crftool.base import scratch  # It brings in pickle and tempfile, which --help does not need.

    if sys.platform == "win32":
        return None
    status = os.fstat(file.fileno())
    name = f"{status.st_dev}-{status.st_ino}-{status.st_size}-{status.st_ctime_ns}-{checksum}"
    for parent in (scratch.folder(), SHARED_MEMORY):
        with suppress(OSError):
            return _map_copy(file, status.st_size, _own_folder(parent) / name)
    return None


def release_all() -> None:
    """Release this process's snapshots, before an exit that runs no finalisers. The maps stay valid."""
    for hold in list(_held):
        _release(hold)


def _map_copy(file: BinaryIO, size: int, path: Path) -> mmap.mmap:
    with _locked(path.parent), ExitStack() as cleanup:
        _delete_unused(path.parent)
        cleanup.callback(_delete_unused, path.parent)
        # The lock has a descriptor of its own, since a map would keep it locked after it was closed.
        fcntl.flock(cleanup.enter_context(path.open("a+b")), fcntl.LOCK_SH)
        with path.open("a+b") as copy:
            if copy.tell() != size:  # It is new or unfinished, so nobody has mapped it.
                copy.truncate(0)
                file.seek(0)
                shutil.copyfileobj(file, copy)
                copy.flush()
            if os.fstat(copy.fileno()).st_size != size:
                raise OSError(errno.EIO, "the file changed while it was copied")
            # Nothing writes to these pages, but kernels would be compiled anew for read-only arrays.
            mapped = mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_COPY)
        hold = cleanup.pop_all()
    _held.add(hold)
    weakref.finalize(mapped, _release, hold)
    return mapped


def _release(hold: ExitStack) -> None:
    _held.discard(hold)
    hold.close()


def _own_folder(parent: str) -> Path:
    """Return a folder within `parent` that no other user can read or write."""
    folder = Path(parent, f"crftool-{os.geteuid()}").absolute()
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise PermissionError(errno.EACCES, "the folder is not private")
    return folder


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Lock the folder, so that workers which start together make one copy between them."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        # Closing alone would not unlock it if another thread had forked meanwhile.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def _delete_unused(folder: Path) -> None:
    for path in folder.glob("*"):
        with suppress(OSError), path.open("r+b") as copy:
            fcntl.flock(copy, fcntl.LOCK_EX | fcntl.LOCK_NB)
            path.unlink()
