"""Sweeps that measure the penalty, or pull the weights towards its anchor. An anchor of None is zero."""

import numpy as np

from crftool.arrays import Floats
from crftool.kernels.runtime.jit import inlined, streaming_kernel

ZERO = np.float32(0)


@inlined
def soft_threshold(x: np.float32, threshold: np.float32) -> np.float32:
    """x, moved towards zero by the threshold, and no further than zero."""
    return x - max(-threshold, min(threshold, x))


@inlined
def _origin(anchor: Floats | None, i: int) -> np.float32:
    if anchor is None:
        return ZERO
    return anchor[i]


@streaming_kernel
def measure(weights: Floats, anchor: Floats | None, l1: float, l2: float) -> float:
    squares = absolutes = 0.0
    for i in range(len(weights)):
        x = np.float64(weights[i] - _origin(anchor, i))
        squares += x * x
        absolutes += abs(x)
    return l1 * absolutes + 0.5 * l2 * squares


@streaming_kernel
def decay(weights: Floats, anchor: Floats | None, factor: float, share: float, mean: Floats) -> None:
    """Shrink the weights towards the anchor, and give them a share in their mean."""
    for i in range(len(weights)):
        origin = _origin(anchor, i)
        weights[i] = origin + (weights[i] - origin) * np.float32(factor)
        mean[i] += (weights[i] - mean[i]) * np.float32(share)


@streaming_kernel
def pay_l1(weights: Floats, anchor: Floats | None, owed: float, paid: Floats) -> None:
    """The cumulative penalty of Tsuruoka, Tsujii and Ananiadou (ACL 2009).

    Each weight moves towards the anchor by what it still owes, and no further than the anchor.
    """
    total = np.float32(owed)
    for i in range(len(weights)):
        origin = _origin(anchor, i)
        x = weights[i] - origin
        shrunk = ZERO
        if x > 0:
            shrunk = max(ZERO, x - total - paid[i])
        elif x < 0:
            shrunk = min(ZERO, x + total - paid[i])
        paid[i] += shrunk - x
        weights[i] = origin + shrunk
