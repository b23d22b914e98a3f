"""The sweeps of L-BFGS over the weights. Memory bounds them, so each does all it can in one visit."""

import numpy as np

from crftool.base.arrays import LANES, Doubles, Floats
from crftool.kernels.lattices.scoring import shrunk
from crftool.kernels.runtime.access import item
from crftool.kernels.runtime.jit import kernel, streaming_kernel
from crftool.kernels.runtime.simd import load, splat, store

# This many floats of each working vector stay in the nearest cache while the history goes by.
BLOCK = 1024
ZERO = np.float32(0)


@streaming_kernel
def try_step(
    x: Floats, direction: Floats, step: float, l1: float, l2: float, trial: Floats, gradient: Floats
) -> float:
    """Set trial = x + step * direction, and return the penalty there. Under L1, no weight crosses zero.

    It also sets `gradient` to that of the L2 penalty, for the loss to add to.
    """
    squares = absolutes = 0.0
    for i in range(len(x)):
        moved = x[i] + np.float32(step) * direction[i]
        moved = ZERO if l1 > 0 and moved * x[i] < 0 else moved
        trial[i] = moved
        gradient[i] = np.float32(l2) * moved
        squares += np.float64(moved * moved)
        absolutes += np.float64(abs(moved))
    return 0.5 * l2 * squares + l1 * absolutes


@streaming_kernel
def steepest_slope(x: Floats, gradient: Floats, l1: float, slope: Floats) -> None:
    """Set `slope` to the subgradient of least norm once L1 is added, which is OWL-QN's pseudo-gradient."""
    pull = np.float32(l1)
    for i in range(len(x)):
        off_zero = gradient[i] + pull if x[i] > 0 else gradient[i] - pull
        slope[i] = shrunk(gradient[i], pull) if x[i] == 0 else off_zero


@streaming_kernel
def confine(x: Floats, slope: Floats, direction: Floats) -> None:
    """Under L1, let a weight leave zero only downhill."""
    for i in range(len(x)):
        direction[i] = ZERO if x[i] == 0 and direction[i] * slope[i] >= 0 else direction[i]


@streaming_kernel
def dot(u: Floats, v: Floats) -> float:
    total = 0.0
    for i in range(len(u)):
        total += np.float64(u[i] * v[i])
    return total


@streaming_kernel
def record_step(old: Floats, new: Floats, gradient: Floats, under_l1: bool, s: Floats, y: Floats) -> None:
    """Set s = new - old, and turn y from the old gradient into the gradient's change.

    Weights that L1 holds at zero are left out, as their curvature would only mislead.
    """
    for i in range(len(s)):
        s[i] = new[i] - old[i]
        y[i] = ZERO if under_l1 and new[i] == 0 and old[i] == 0 else gradient[i] - y[i]


@streaming_kernel
def inner_products(
    begin: int, end: int, history: Floats, pairs: int, scale: Floats, u: Floats, v: Floats, out: Doubles
) -> None:
    """Add s_k.u, s_k.v, y_k.(scale u) and y_k.(scale v), taken over [begin, end), to row k of `out`.

    `history` is [pairs, 2, n], and `out` is [pairs, 4].
    """
    size = len(u)
    for start in range(begin, end, BLOCK):
        stop = min(start + BLOCK, end)
        own_u, own_v, own_scale = u[start:stop], v[start:stop], scale[start:stop]
        for k in range(pairs):
            s = history[2 * k * size + start :]
            y = history[(2 * k + 1) * size + start :]
            su = sv = yu = yv = ZERO
            for i in range(len(own_u)):
                scaled = y[i] * own_scale[i]
                su += s[i] * own_u[i]
                sv += s[i] * own_v[i]
                yu += scaled * own_u[i]
                yv += scaled * own_v[i]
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
    """Set direction = sum_k a_k s_k + scale * (c slope + sum_k b_k y_k), and old_gradient = gradient.

    `factors` is a_0, b_0, a_1, b_1, ..., c. The two outputs may be a pair of the history itself.
    """
    size = len(slope)
    last = len(factors) - 1
    for i in range(begin, end, LANES):
        steps = splat(0)
        changes = load(slope, i) * item(factors, last)
        for k in range(0, last, 2):
            steps += load(history, k * size + i) * item(factors, k)
            changes += load(history, (k + 1) * size + i) * item(factors, k + 1)
        store(direction, i, steps + changes * load(scale, i))
        store(old_gradient, i, load(gradient, i))
