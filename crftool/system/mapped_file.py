"""A file's bytes, which stay as they were read whatever happens to the file."""

import io
import os
from typing import BinaryIO

import numpy as np

from crftool.arrays import Bytes
from crftool.system.snapshots import map_snapshot

SMALL_BYTES = 4 << 20  # A private copy of so few costs a process little.


def bytes_of(file: BinaryIO, checksum: int) -> Bytes:
    """Return all the file's bytes. Those of a large file are shared with other processes that read it.

    The checksum is any number that changes with the content.
    """
    if isinstance(file, io.BytesIO):
        return np.frombuffer(file.getbuffer(), np.uint8)
    if os.fstat(file.fileno()).st_size >= SMALL_BYTES and (snapshot := map_snapshot(file, checksum)):
        return np.frombuffer(snapshot, np.uint8)
    file.seek(0)
    return np.fromfile(file, np.uint8)
