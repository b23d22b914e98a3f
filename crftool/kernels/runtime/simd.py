"""SIMD vectors, since numba does not vectorise exp, and vectorises short loops of run-time length poorly.

A vector has eight lanes; a strip is three vectors that move together. Both support + - * / with their own
kind or with a scalar on the right. Indices count array elements and never wrap around.

These plain Python functions define the meaning. compiler/simd.py has their machine code, which may fuse a
multiplication and an addition, so the last bit can differ.
"""

from typing import Any

import numpy as np

from crftool.base.arrays import LANES, Array, Ids

STRIP = 3 * LANES
EXP_FLOOR = -60.0
WIDE_EXP_FLOOR = -240.0


class Vector(np.ndarray[Any, Any]):
    """A vector or strip in the interpreter. It behaves as a value: x += y makes a new one."""

    __iadd__: Any = np.ndarray.__add__
    __isub__: Any = np.ndarray.__sub__
    __imul__: Any = np.ndarray.__mul__
    __itruediv__: Any = np.ndarray.__truediv__


def load(array: Array, index: int) -> Any:
    return array[index : index + LANES].copy().view(Vector)


def load_like(array: Array, index: int, model: Vector) -> Any:
    """Load as many lanes as `model` has, so that one function serves vectors and strips."""
    return array[index : index + len(model)].copy().view(Vector)


def store(array: Array, index: int, vector: Vector) -> None:
    array[index : index + len(vector)] = vector


def splat(scalar: Any) -> Any:
    """Return a vector with the scalar in every lane."""
    return np.full(LANES, scalar, np.float32).view(Vector)


def splat_strip(scalar: Any) -> Any:
    return np.full(STRIP, scalar, np.float32).view(Vector)


def widen(x: Vector) -> Any:
    """Return the same lanes in float64."""
    return x.astype(np.float64)


def maximum(x: Vector, y: Any) -> Any:
    """Return the larger of x and y in each lane. y may be a scalar."""
    return np.maximum(x, y)


def minimum(x: Vector, y: Any) -> Any:
    return np.minimum(x, y)


def where_above(x: Vector, bound: Any, chosen: Any, other: Any) -> Any:
    """Return `chosen` in each lane where x > bound, and `other` in the rest. All but x may be scalars."""
    return np.where(x > bound, chosen, other).astype(x.dtype).view(Vector)


def masked(cells: Ids, index: int, x: Vector) -> Any:
    """Return x with zero in each lane where cells[index:] is negative."""
    return np.where(cells[index : index + len(x)] < 0, np.float32(0), x).view(Vector)


def lane_sum(x: Vector) -> Any:
    return x.dtype.type(x.sum())


def lane_max(x: Vector) -> Any:
    return np.float32(x.max())


def exp(x: Vector) -> Any:
    """Return e**x in each lane, for x <= 88.

    x is first raised to at least EXP_FLOOR, or WIDE_EXP_FLOOR in float64, which keeps denormals out.
    """
    return np.exp(np.maximum(x, EXP_FLOOR if x.dtype == np.float32 else WIDE_EXP_FLOOR))
