"""Estimating memory from the function that allocates it, so that no array's size is written twice."""

from collections.abc import Callable

import numpy as np


def allocated_bytes(allocate: Callable[..., object], *counts: int) -> int:
    """Return the bytes of the arrays that allocate(*counts) would return, without taking that much.

    The total must be a constant plus a multiple of each count. It is then extrapolated from counts of 0
    and 1. The function returns an array or a tuple, and tuples may be nested.
    """
    constant = _bytes_in(allocate(*[0] * len(counts)))
    units = np.eye(len(counts), dtype=int).tolist()
    slopes = [_bytes_in(allocate(*unit)) - constant for unit in units]
    return constant + sum(slope * count for slope, count in zip(slopes, counts, strict=True))


def _bytes_in(arrays: object) -> int:
    if isinstance(arrays, tuple):
        return sum(map(_bytes_in, arrays))
    assert isinstance(arrays, np.ndarray)
    return arrays.nbytes
