"""Array types, and the padding and alignment that vector code relies on.

Sizes have fixed letters throughout: S sentences, N tokens, T tokens of one sentence, L labels,
P labels padded to whole vectors, A attributes, W floats in one matrix of edge scores.
"""

from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Bytes = NDArray[np.uint8]
Ids = NDArray[np.int32]
Offsets = NDArray[np.int64]
Flags = NDArray[np.bool_]
Array = NDArray[Any]
Item = TypeVar("Item")

LANES = 8  # floats in one SIMD vector
CACHE_LINE = 64  # bytes


def padded(size: int) -> int:
    """Round a number of floats up to a multiple of LANES."""
    return -(-size // LANES) * LANES


def zeros(size: int) -> Floats:
    """Return float32 zeros that start on a cache line, so that no vector straddles two lines."""
    block = np.zeros(size + CACHE_LINE // 4, np.float32)
    skip = -block.ctypes.data % CACHE_LINE // 4
    return block[skip : skip + size]


def copy_of(floats: Floats) -> Floats:
    """Return a copy that starts on a cache line."""
    copy = zeros(len(floats))
    copy[:] = floats
    return copy


def offsets_of(lengths: Array | list[int]) -> Offsets:
    """Return where each of consecutive slices of these lengths starts, and where the last ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.asarray(lengths).cumsum(out=offsets[1:])
    return offsets


def ranges(starts: Array, lengths: Array) -> Offsets:
    """Return the concatenation of range(start, start + length) for each start and length."""
    offsets = offsets_of(lengths)
    indices: Offsets = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
    return indices


def grouped(items: list[Item], offsets: list[int]) -> list[list[Item]]:
    """Split the items into the lists that lie between consecutive offsets."""
    return [items[start:end] for start, end in pairwise(offsets)]


def cut(offsets: Offsets, size: int) -> list[tuple[int, int]]:
    """Group the slices between consecutive offsets into ranges of about `size` items, splitting none.

    Each range is (first, last) in slice numbers, and excludes `last`.
    """
    marks = np.arange(offsets[0], offsets[-1], max(size, 1))
    bounds = sorted({0, *np.searchsorted(offsets, marks).tolist(), len(offsets) - 1})
    return [(bounds[i], bounds[i + 1]) for i in range(len(bounds) - 1)]
