"""Sums and products of small float32 matrices whose rows are padded to whole vectors."""

from typing import Any

from crftool.base.arrays import LANES, Floats
from crftool.kernels.runtime.access import item, set_item, tail
from crftool.kernels.runtime.jit import inlined, inner, light_kernel
from crftool.kernels.runtime.simd import STRIP, load, load_like, splat, splat_strip, store


@inlined
def fill(target: Floats, size: int, value: float) -> None:
    for k in range(0, size, LANES):
        store(target, k, splat(value))


@inlined
def copy(target: Floats, source: Floats, size: int) -> None:
    for k in range(0, size, LANES):
        store(target, k, load(source, k))


@inlined
def add_scaled(target: Floats, source: Floats, size: int, factor: float) -> None:
    """Add factor * source[:size] to target[:size]."""
    for k in range(0, size, LANES):
        store(target, k, load(target, k) + load(source, k) * factor)


@inlined
def _weigh_columns(x: Floats, step: int, count: int, matrix: Floats, stride: int, j: int, zero: Any) -> Any:
    """Return the result of `weigh_rows` for as many columns, from j on, as `zero` has lanes."""
    even = odd = zero  # With two sums, an addition need not wait for the one before.
    for i in range(1, count, 2):
        even += load_like(matrix, (i - 1) * stride + j, zero) * item(x, (i - 1) * step)
        odd += load_like(matrix, i * stride + j, zero) * item(x, i * step)
    if count & 1:
        even += load_like(matrix, (count - 1) * stride + j, zero) * item(x, (count - 1) * step)
    return even + odd


@inlined
def weigh_rows(x: Floats, step: int, count: int, matrix: Floats, stride: int, out: Floats) -> None:
    """Set out[:stride] to the sum over i < count of x[i * step] * matrix[i]."""
    strips = stride - stride % STRIP
    for j in range(0, strips, STRIP):
        store(out, j, _weigh_columns(x, step, count, matrix, stride, j, splat_strip(0)))
    for j in range(strips, stride, LANES):
        store(out, j, _weigh_columns(x, step, count, matrix, stride, j, splat(0)))


@inner
def transpose(matrix: Floats, size: int, stride: int, out: Floats) -> None:
    for i in range(size):
        for j in range(size):
            set_item(out, j * stride + i, item(matrix, i * stride + j))


@light_kernel(lambda rows, count, stride, **_: rows * count * stride / 4)
def multiply(
    left: Floats, rows: int, row_step: int, count: int, step: int, right: Floats, stride: int, out: Floats
) -> None:
    """Set out[r] to the sum over i < count of left[r * row_step + i * step] * right[i], for r < rows.

    The two steps let `left` be read as it lies or transposed.
    """
    for r in range(rows):
        weigh_rows(tail(left, r * row_step), step, count, right, stride, tail(out, r * stride))
