"""A file's bytes, shared with every other process that has it open."""

import io
import mmap
import os
import weakref
import zlib
from typing import BinaryIO

import numpy as np

from crftool.arrays import Bytes
from crftool.errors import ModelError

SMALL_BYTES = 4 << 20  # a copy of so few costs a process little, and nothing can disturb it


class MappedFile:
    """Renaming another file over it, or deleting it, leaves these bytes as they are.

    Writing into it does not, and a kernel must never see that, so ask `check_unchanged` before each use.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._checksums: list[tuple[Bytes, int]] = []
        self._descriptor: int | None = None
        if isinstance(file, io.BytesIO):
            self.bytes: Bytes = np.frombuffer(file.getbuffer(), np.uint8)
        elif os.fstat(file.fileno()).st_size < SMALL_BYTES or os.name != "posix":  # Windows would lock it
            self.bytes = np.fromfile(file, np.uint8)
        else:
            self._descriptor = os.dup(file.fileno())
            self._name = file.name
            weakref.finalize(self, os.close, self._descriptor)
            self._modified = os.fstat(self._descriptor).st_mtime_ns
            # Nothing writes to these pages, but kernels would be compiled anew for read-only arrays.
            self.bytes = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)

    def part(self, start: int, size: int, crc: int) -> Bytes | None:
        """Those bytes, if they have that CRC-32."""
        part = self.bytes[start : start + size]
        if len(part) < size or zlib.crc32(part.data) != crc:
            return None
        self._checksums.append((part, crc))
        return part

    def check_unchanged(self) -> None:
        if self._descriptor is None:
            return
        status = os.fstat(self._descriptor)
        is_whole = status.st_size == len(self.bytes)
        if is_whole and status.st_mtime_ns == self._modified:
            return
        if not is_whole or any(zlib.crc32(part.data) != crc for part, crc in self._checksums):
            way_out = "load it again, and replace a model with mv rather than cp"
            raise ModelError(f"{self._name}: was overwritten while in use; {way_out}")
        self._modified = status.st_mtime_ns
