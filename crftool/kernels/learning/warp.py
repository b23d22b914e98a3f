"""Steps on the WARP loss of WSABIE (Weston, Bengio and Usunier, IJCAI 2011)."""

import numpy as np

from crftool.arrays import LANES, Doubles, Floats, Ids, Offsets
from crftool.kernels.lattices.scoring import Bags, Placement, entries, gather, value_of
from crftool.kernels.runtime.access import item, tail, variable
from crftool.kernels.runtime.jit import inlined, kernel
from crftool.kernels.runtime.simd import lane_sum, load, splat, store

MARGIN = 1.0


@inlined
def _dot(x: Floats, rows: Floats, row: int) -> np.float32:
    total = splat(0)
    for j in range(0, len(x), LANES):
        total += load(x, j) * load(rows, row * len(x) + j)
    return lane_sum(total)


@inlined
def _step(rows: Floats, row: int, direction: Floats, amount: float, radius: float) -> None:
    """Move one embedding, then pull it back into the ball of that radius."""
    own, squares = tail(rows, row * len(direction)), splat(0)
    for j in range(0, len(direction), LANES):
        moved = load(own, j) + load(direction, j) * amount
        store(own, j, moved)
        squares += moved * moved
    if lane_sum(squares) > radius * radius:
        shrink = radius / np.sqrt(lane_sum(squares))
        for j in range(0, len(direction), LANES):
            store(own, j, load(own, j) * shrink)


@kernel
def rank_steps(
    bags: Bags,
    placement: Placement,
    gold: Ids,
    order: Offsets,
    rank_weights: Doubles,
    rate: float,
    radius: float,
    seed: int,
    attributes: Floats,
    labels: Floats,
    token: Floats,
    apart: Floats,
) -> tuple[int, float]:
    """Visit tokens. Returns how many took a step, and their loss. `token` and `apart` [D] are scratch.

    rank_weights[r] is the sum of 1 / j for j up to r, for r < L.
    """
    rivals, steps, loss, random = len(rank_weights) - 1, 0, 0.0, seed | 1
    for t in order:
        gather(bags, t, t + 1, placement, attributes, token)
        right = variable(item(gold, t))
        bar = _dot(token, labels, right) - MARGIN
        for draws in range(1, rivals + 1):
            random *= 0x2545F4914F6CDD1D  # a multiplicative generator, whose high bits are the good ones
            wrong = ((random >> 33) & 0x7FFFFFFF) * rivals >> 31
            wrong += wrong >= right
            violation = _dot(token, labels, wrong) - bar
            if violation > 0:
                weight = rank_weights[rivals // draws]
                steps, loss = steps + 1, loss + weight * violation
                for j in range(0, len(token), LANES):
                    store(
                        apart, j, load(labels, right * len(token) + j) - load(labels, wrong * len(token) + j)
                    )
                _step(labels, right, token, rate * weight, radius)
                _step(labels, wrong, token, -rate * weight, radius)
                for entry in entries(bags, t):
                    amount = rate * weight * value_of(bags, entry)
                    _step(attributes, variable(item(bags.ids, entry)), apart, amount, radius)
                break
    return steps, loss
