"""Array access for innermost loops, where numba's test for a negative index costs as much as the work.

These plain Python functions define the meaning. compiler/access.py has their machine code, which checks
nothing.
"""

import struct
from typing import Any

import numpy as np

from crftool.base.arrays import Array, Bytes, Floats

_WORD = struct.Struct("<q")


def item(array: Array, index: int) -> Any:
    return array.item(index)


def set_item(array: Array, index: int, value: Any) -> None:
    array[index] = value


def tail(array: Array, index: int) -> Array:
    return array[index:]


def add_to_item(array: Floats, index: int, value: Any) -> None:
    array[index] += np.float32(value)


def load_word(data: Bytes, index: int) -> int:
    """Return the eight bytes from `index` on as a signed little-endian integer."""
    return _WORD.unpack_from(data.data, index)[0]


def store_word(data: Bytes, index: int, word: int) -> None:
    _WORD.pack_into(data.data, index, word)


def prefetch(array: Array, index: int) -> None:
    """Start array[index] on its way to the CPU's cache. It need not exist."""


def variable(value: Any) -> Any:
    """Return a constant or narrow integer as a plain bool or int64.

    Without this, numba would compile a callee anew for each constant and each width.
    """
    return value
