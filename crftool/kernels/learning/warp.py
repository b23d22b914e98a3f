"""Steps on the WARP loss of WSABIE (Weston, Bengio and Usunier, IJCAI 2011).

For each token, wrong labels are drawn until one comes within the margin of the gold one. After N draws, the
gold label's rank is taken to be (L - 1) // N, and the step is weighted by the sum of 1 / j up to that rank.
"""

from typing import NamedTuple

import numpy as np

from crftool.base.arrays import LANES, Doubles, Floats, Offsets
from crftool.kernels.lattices.scoring import Bags, entries, gather, value_of
from crftool.kernels.learning.online import Problem
from crftool.kernels.runtime.access import item, tail, variable
from crftool.kernels.runtime.jit import inlined, kernel
from crftool.kernels.runtime.simd import lane_sum, load, splat, store

MARGIN = 1.0  # The gold label should outscore every other by this much.


class Space(NamedTuple):
    """The embeddings, of D dimensions, and what a step on them needs."""

    attributes: Floats  # [A, D] each attribute's embedding
    labels: Floats  # [L, D] each label's embedding
    radius: float  # the bound on their norms
    rank_weights: Doubles  # [L] for rank r, the sum of 1 / j for j up to r
    token: Floats  # [D] scratch: the sum of a token's attributes
    difference: Floats  # [D] scratch: the gold label less its rival


@inlined
def _dot(x: Floats, rows: Floats, row: int) -> np.float32:
    """Return the dot product of x and one of the rows."""
    total = splat(0)
    for j in range(0, len(x), LANES):
        total += load(x, j) * load(rows, row * len(x) + j)
    return lane_sum(total)


@inlined
def _step(rows: Floats, row: int, direction: Floats, amount: float, radius: float) -> None:
    """Move one embedding, then pull it back into the ball of that radius."""
    own = tail(rows, row * len(direction))
    squares = splat(0)
    for j in range(0, len(direction), LANES):
        moved = load(own, j) + load(direction, j) * amount
        store(own, j, moved)
        squares += moved * moved
    if lane_sum(squares) > radius * radius:
        shrink = radius / np.sqrt(lane_sum(squares))
        for j in range(0, len(direction), LANES):
            store(own, j, load(own, j) * shrink)


@inlined
def _separate(bags: Bags, t: int, gold: int, rival: int, amount: float, space: Space) -> None:
    """Raise token t's score for its gold label, and lower it for the rival."""
    size = len(space.token)
    for j in range(0, size, LANES):
        store(space.difference, j, load(space.labels, gold * size + j) - load(space.labels, rival * size + j))
    _step(space.labels, gold, space.token, amount, space.radius)
    _step(space.labels, rival, space.token, -amount, space.radius)
    for entry in entries(bags, t):
        attribute = variable(item(bags.ids, entry))
        _step(
            space.attributes, attribute, space.difference, float(amount * value_of(bags, entry)), space.radius
        )


@kernel
def rank_steps(problem: Problem, order: Offsets, rate: float, seed: int, space: Space) -> float:
    """Step on each token in `order`, and return the summed loss.

    Rival labels are drawn until one violates the margin. The sooner that happens, the worse the gold
    label's rank is taken to be, and the longer the step.
    """
    rivals = problem.chain.labels - 1
    random = seed | 1
    loss = 0.0
    for t in order:
        gather(problem.nodes, t, t + 1, problem.node_placement, space.attributes, space.token)
        gold = variable(item(problem.targets.codes, t))
        threshold = _dot(space.token, space.labels, gold) - MARGIN
        for draws in range(1, rivals + 1):
            # This is a multiplicative generator, whose high bits are the good ones.
            random *= 0x2545F4914F6CDD1D
            rival = ((random >> 33) & 0x7FFFFFFF) * rivals >> 31
            if rival >= gold:
                rival += 1
            violation = _dot(space.token, space.labels, rival) - threshold
            if violation > 0:
                weight = space.rank_weights[rivals // draws]
                loss += weight * violation
                _separate(problem.nodes, t, gold, rival, rate * weight, space)
                break
    return loss
