"""Unnamed temporary files, which no other user can open, and which vanish however the process ends."""

import errno
import math
import os
import pickle
import shutil
import tempfile
import threading
import weakref
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from crftool.base.arrays import Array
from crftool.base.errors import OutageError
from crftool.base.machine import format_bytes

Item = TypeVar("Item")

ON_DISK = "/var/tmp"
SPARE_BYTES = 100e6  # of the disk, left free for other programs
LARGEST_IN_MEMORY = 512e6  # bytes of an array
ADVICE = "make room, or name another folder in TMPDIR"


def folder() -> str:
    """Return the folder for temporary files. It is not /tmp, which many systems keep in memory."""
    return os.environ.get("TMPDIR") or (ON_DISK if Path(ON_DISK).is_dir() else tempfile.gettempdir())


def free_space() -> int:
    """Return the number of bytes that temporary files may still take."""
    with _as_outage():
        return max(int(shutil.disk_usage(folder()).free - SPARE_BYTES), 0)


def check_space(size: int, purpose: str) -> None:
    """Raise an error that names the purpose if there is no room for `size` more bytes."""
    if size > (free := free_space()):
        needs = f"{purpose} needs {format_bytes(size)} more in temporary files"
        raise OutageError(f"{folder()}: {needs}, and {format_bytes(free)} is free; {ADVICE}")


def large_array(shape: tuple[int, int], dtype: DTypeLike, purpose: str) -> Array:
    """Return an array to be filled. If it is large, it lies in a temporary file, which the system pages."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= LARGEST_IN_MEMORY:
        return np.empty(shape, dtype)
    check_space(size, purpose)
    with _as_outage(), tempfile.TemporaryFile(dir=folder()) as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


class ScratchFile:
    """A temporary file that is read and written at given positions, by any number of threads."""

    def __init__(self, purpose: str) -> None:
        with _as_outage():
            self._file = tempfile.TemporaryFile(buffering=0, dir=folder())  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()  # It guards the file's position and size.
        self._purpose = purpose
        self._size = 0

    def extend(self, size: int) -> int:
        """Append that many zeros, and return where they start."""
        check_space(size, self._purpose)
        with self._lock, _as_outage():
            start = self._size
            self._size = self._file.truncate(start + size)
        return start

    def read(self, position: int, buffers: list[memoryview]) -> None:
        """Fill the buffers in turn with the bytes from that position on."""
        self._transfer(self._file.readinto, position, buffers)

    def write(self, position: int, buffers: list[memoryview]) -> None:
        self._transfer(self._file.write, position, buffers)

    def _transfer(self, call: Callable[[memoryview], int], position: int, buffers: list[memoryview]) -> None:
        with self._lock, _as_outage():
            self._file.seek(position)
            for buffer in buffers:
                rest = buffer
                while rest:
                    if not (done := call(rest)):
                        raise OSError(errno.EIO, "it was cut short")
                    rest = rest[done:]


@contextmanager
def _as_outage() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutageError(f"{folder()}: a temporary file failed ({error.strerror}); {ADVICE}") from None


class Spool(Generic[Item]):
    """Numbered lists of objects (shelves), pickled in a temporary file.

    Unpickling is safe, because nobody else can reach the file.
    """

    def __init__(self, purpose: str) -> None:
        self._file = ScratchFile(purpose)
        # For each shelf, this holds the position and the size of one item after another.
        self._places: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))

    def append(self, item: Item, shelf: int = 0) -> None:
        content = pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
        position = self._file.extend(len(content))
        self._file.write(position, [memoryview(content)])
        self._places[shelf].extend((position, len(content)))

    def items(self, shelf: int = 0) -> Iterator[Item]:
        places = self._places[shelf]
        for position, size in zip(places[::2], places[1::2], strict=True):
            content = bytearray(size)
            self._file.read(position, [memoryview(content)])
            yield pickle.loads(content)
