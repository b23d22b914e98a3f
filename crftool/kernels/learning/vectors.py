"""Sweeps over whole weight vectors. Memory bounds them, so each does all it can in one visit.

Every function takes a range [begin, end), and sums in float64.
"""

import numpy as np

from crftool.arrays import LANES, Doubles, Floats
from crftool.kernels.runtime.access import item
from crftool.kernels.runtime.jit import kernel, streaming_kernel
from crftool.kernels.runtime.simd import load, splat, store

# Floats of the vectors in hand that stay in the nearest cache while the history goes by.
BLOCK = 1024


@streaming_kernel
def copy_and_measure(
    begin: int, end: int, source: Floats, anchor: Floats, target: Floats
) -> tuple[float, float]:
    """target = source. Returns the squared and the absolute norm of source - anchor; it may be empty."""
    source, target, anchor = source[begin:end], target[begin:end], anchor[begin:end]
    squares = absolutes = 0.0
    for i in range(len(source)):
        x = np.float64(source[i] - anchor[i] if len(anchor) else source[i])
        squares, absolutes = squares + x * x, absolutes + abs(x)
        target[i] = source[i]
    return squares, absolutes


@streaming_kernel
def try_step(
    begin: int,
    end: int,
    x: Floats,
    direction: Floats,
    step: float,
    l1: float,
    l2: float,
    trial: Floats,
    slope: Floats,
) -> float:
    """trial = x + step * direction, where under L1 no weight crosses zero.

    Starts the gradient in `slope` with the L2 penalty's, and returns the penalty.
    """
    x, direction, trial, slope = x[begin:end], direction[begin:end], trial[begin:end], slope[begin:end]
    squares = absolutes = 0.0
    for i in range(len(x)):
        moved = x[i] + np.float32(step) * direction[i]
        moved = np.float32(0) if l1 > 0 and moved * x[i] < 0 else moved
        trial[i], slope[i] = moved, np.float32(l2) * moved
        squares, absolutes = squares + np.float64(moved * moved), absolutes + np.float64(abs(moved))
    return 0.5 * l2 * squares + l1 * absolutes


@streaming_kernel
def steepest_slope(begin: int, end: int, x: Floats, gradient: Floats, l1: float, out: Floats) -> None:
    """The subgradient of least norm, once the L1 penalty is added."""
    x, gradient, out, penalty = x[begin:end], gradient[begin:end], out[begin:end], np.float32(l1)
    for i in range(len(x)):
        at_zero = gradient[i] - max(-penalty, min(penalty, gradient[i]))
        out[i] = gradient[i] + penalty if x[i] > 0 else gradient[i] - penalty if x[i] < 0 else at_zero


@streaming_kernel
def record_step(
    begin: int, end: int, old: Floats, new: Floats, gradient: Floats, sparse: bool, s: Floats, y: Floats
) -> None:
    """s = new - old; y, which holds the old gradient, becomes the gradient's change.

    If `sparse`, weights that stay at zero are left out, as their curvature would only mislead.
    """
    old, new, gradient, s, y = old[begin:end], new[begin:end], gradient[begin:end], s[begin:end], y[begin:end]
    for i in range(len(s)):
        s[i] = new[i] - old[i]
        y[i] = np.float32(0) if sparse and new[i] == 0 and old[i] == 0 else gradient[i] - y[i]


@streaming_kernel
def inner_products(
    begin: int, end: int, history: Floats, pairs: int, scale: Floats, u: Floats, v: Floats, out: Doubles
) -> None:
    """out[k] += s_k.u, s_k.v, y_k.(scale u), y_k.(scale v) for each pair k of history [pairs, 2, n]."""
    for start in range(begin, end, BLOCK):
        stop = min(start + BLOCK, end)
        own_u, own_v, own_scale = u[start:stop], v[start:stop], scale[start:stop]
        for k in range(pairs):
            s, y = history[2 * k * len(u) + start :], history[(2 * k + 1) * len(u) + start :]
            su = sv = yu = yv = np.float32(0)
            for i in range(len(own_u)):
                scaled = y[i] * own_scale[i]
                su, sv = su + s[i] * own_u[i], sv + s[i] * own_v[i]
                yu, yv = yu + scaled * own_u[i], yv + scaled * own_v[i]
            out[4 * k] += su
            out[4 * k + 1] += sv
            out[4 * k + 2] += yu
            out[4 * k + 3] += yv


@kernel
def combine(
    begin: int,
    end: int,
    history: Floats,
    factors: Floats,
    scale: Floats,
    slope: Floats,
    gradient: Floats,
    direction: Floats,
    old_gradient: Floats,
) -> None:
    """direction = sum_k a_k s_k + scale * (c slope + sum_k b_k y_k), and old_gradient = gradient.

    `factors` is a_0, b_0, a_1, b_1, ..., c. The two outputs may be a pair of the history itself.
    """
    size, last = len(slope), len(factors) - 1
    for i in range(begin, end, LANES):
        steps, changes = splat(0), load(slope, i) * item(factors, last)
        for k in range(0, last, 2):
            steps += load(history, k * size + i) * item(factors, k)
            changes += load(history, (k + 1) * size + i) * item(factors, k + 1)
        store(direction, i, steps + changes * load(scale, i))
        store(old_gradient, i, load(gradient, i))


@streaming_kernel
def confine(begin: int, end: int, x: Floats, sparse: bool, slope: Floats, direction: Floats) -> float:
    """Return direction . slope. If `sparse`, first let a weight leave zero only downhill."""
    x, slope, direction = x[begin:end], slope[begin:end], direction[begin:end]
    total = 0.0
    for i in range(len(x)):
        if sparse:
            direction[i] = np.float32(0) if x[i] == 0 and direction[i] * slope[i] >= 0 else direction[i]
        total += np.float64(direction[i] * slope[i])
    return total


@streaming_kernel
def decay(
    begin: int, end: int, weights: Floats, anchor: Floats, factor: float, share: float, mean: Floats
) -> None:
    """Shrink the weights towards the anchor, which may be empty, and give them a share in their mean."""
    weights, anchor, mean = weights[begin:end], anchor[begin:end], mean[begin:end]
    for i in range(len(weights)):
        origin = anchor[i] if len(anchor) else np.float32(0)
        weights[i] = origin + (weights[i] - origin) * np.float32(factor)
        mean[i] += (weights[i] - mean[i]) * np.float32(share)


@streaming_kernel
def pay_l1(begin: int, end: int, weights: Floats, anchor: Floats, owed: float, paid: Floats) -> None:
    """The cumulative penalty of Tsuruoka, Tsujii and Ananiadou (ACL 2009).

    Each weight moves towards the anchor by what it still owes, and no further than the anchor.
    """
    weights, anchor, paid = weights[begin:end], anchor[begin:end], paid[begin:end]
    zero, total = np.float32(0), np.float32(owed)
    for i in range(len(weights)):
        origin = anchor[i] if len(anchor) else zero
        x = weights[i] - origin
        shrunk = (
            max(zero, x - total - paid[i]) if x > 0 else min(zero, x + total - paid[i]) if x < 0 else zero
        )
        paid[i] += shrunk - x
        weights[i] = origin + shrunk
