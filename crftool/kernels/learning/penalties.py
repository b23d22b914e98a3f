"""Sweeps that measure the penalty, or pull the weights towards its anchor.

An anchor of None is zero. Magnitudes, by which a weight's steps are divided, are 1 if None.
"""

import numpy as np

from crftool.base.arrays import Floats
from crftool.kernels.lattices.scoring import shrunk
from crftool.kernels.runtime.jit import inlined, kernel, streaming_kernel

ZERO, ONE = np.float32(0), np.float32(1)


@inlined
def _item_or(default: np.float32, vector: Floats | None, i: int) -> np.float32:
    if vector is None:
        return default
    return vector[i]


@streaming_kernel
def measure(weights: Floats, anchor: Floats | None, l1: float, l2: float) -> float:
    """Return the penalty l1 * |x|_1 + l2 / 2 * |x|_2^2, where x = weights - anchor."""
    squares = absolutes = 0.0
    for i in range(len(weights)):
        x = np.float64(weights[i] - _item_or(ZERO, anchor, i))
        squares += x * x
        absolutes += abs(x)
    return l1 * absolutes + 0.5 * l2 * squares


@kernel
def proximal_step(
    sums: Floats,
    anchor: Floats | None,
    magnitudes: Floats | None,
    threshold: float,
    l2_share: float,
    before: Floats,
    weights: Floats,
) -> None:
    """Set the weights that the sums stand for, and move the proximal term's centre there from `before`.

    `threshold` and `l2_share` are l1 and l2 over the stiffness. `_Ascent.settle`, in
    learning/learners/dual.py, explains the step.
    """
    has_proximal_term = magnitudes is not None or l2_share < 1
    for i in range(len(sums)):
        magnitude = _item_or(ONE, magnitudes, i)
        weights[i] = _item_or(ZERO, anchor, i) + shrunk(sums[i], np.float32(threshold)) / magnitude
        if has_proximal_term:
            sums[i] += (magnitude - np.float32(l2_share)) * (weights[i] - before[i])


@streaming_kernel
def decay(
    weights: Floats, anchor: Floats | None, magnitudes: Floats | None, pull: float, share: float, mean: Floats
) -> None:
    """Shrink the weights towards the anchor, and move `mean` towards them by that share of the way."""
    for i in range(len(weights)):
        origin = _item_or(ZERO, anchor, i)
        weights[i] = origin + (weights[i] - origin) / (ONE + np.float32(pull) / _item_or(ONE, magnitudes, i))
        mean[i] += (weights[i] - mean[i]) * np.float32(share)


@streaming_kernel
def pay_l1(
    weights: Floats, anchor: Floats | None, magnitudes: Floats | None, owed: float, paid: Floats
) -> None:
    """Apply the cumulative L1 penalty of Tsuruoka, Tsujii and Ananiadou (ACL 2009).

    Each weight moves towards the anchor by what it still owes, and no further than the anchor.
    """
    for i in range(len(weights)):
        total = np.float32(owed) / _item_or(ONE, magnitudes, i)
        origin = _item_or(ZERO, anchor, i)
        x = weights[i] - origin
        moved = ZERO
        if x > 0:
            moved = max(ZERO, x - total - paid[i])
        elif x < 0:
            moved = min(ZERO, x + total - paid[i])
        paid[i] += moved - x
        weights[i] = origin + moved
