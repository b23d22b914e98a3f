"""Files without a name, which no other user can open, and which go with the process however it ends."""

import errno
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from crftool.errors import OutageError
from crftool.system.machine import format_bytes

SPARE_BYTES = 100e6  # that are left for others
WAY_OUT = "make room, or name another folder in TMPDIR"


def folder() -> str:
    """Not /tmp, which many systems keep in memory."""
    return os.environ.get("TMPDIR") or "/var/tmp"


def free_space() -> int:
    with _as_outage():
        return max(int(shutil.disk_usage(folder()).free - SPARE_BYTES), 0)


def check_space(size: int, purpose: str) -> None:
    if size > (free := free_space()):
        needs = f"{purpose} needs {format_bytes(size)} more in temporary files"
        raise OutageError(f"{folder()}: {needs}, and {format_bytes(free)} is free; {WAY_OUT}")


class ScratchFile:
    """Any threads may use it at once. It closes only when none can, lest one write to a reused descriptor."""

    def __init__(self, purpose: str) -> None:
        with _as_outage():
            file = tempfile.TemporaryFile(buffering=0, dir=folder())  # noqa: SIM115
        weakref.finalize(self, file.close)
        self._descriptor = file.fileno()
        self._purpose = purpose
        self._size = 0

    def extend(self, size: int) -> int:
        """By that many zeros. Returns where they start."""
        check_space(size, self._purpose)
        start = self._size
        self._size = self._size + size
        with _as_outage():
            os.ftruncate(self._descriptor, self._size)
        return start

    def read(self, position: int, buffers: list[memoryview]) -> None:
        """Fill one buffer of bytes after another."""
        self._transfer(os.preadv, position, buffers)

    def write(self, position: int, buffers: list[memoryview]) -> None:
        self._transfer(os.pwritev, position, buffers)

    def _transfer(self, call: Callable[..., int], position: int, buffers: list[memoryview]) -> None:
        left = sum(map(len, buffers))
        with _as_outage():
            while (done := call(self._descriptor, buffers, position)) < left:
                if not done:
                    raise OSError(errno.EIO, "it was cut short")
                position = position + done
                left = left - done
                buffers = _after(buffers, done)


def _after(buffers: list[memoryview], size: int) -> list[memoryview]:
    rest = []
    for buffer in buffers:
        rest.append(buffer[size:])
        size = max(size - len(buffer), 0)
    return rest


@contextmanager
def _as_outage() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutageError(f"{folder()}: a temporary file failed ({error.strerror}); {WAY_OUT}") from None
