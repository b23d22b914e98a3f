"""L-BFGS, and OWL-QN (Andrew and Gao, ICML 2007) when there is an L1 penalty.

The vectors are far larger than the cache, so the usual two loops would spend longer on them than the
gradient takes. The compact form (Byrd, Nocedal and Schnabel, 1994) reads the history only twice: once for
all inner products, and once to combine it.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from crftool.arrays import Doubles, Floats, zeros
from crftool.kernels.learning import vectors
from crftool.learners.objective import Objective
from crftool.learners.progress import Convergence, Pass, Passes, Start
from crftool.settings import Settings

SUFFICIENT_DECREASE = 1e-4
LINE_SEARCH_TRIALS = 12
NOISE_PER_TOKEN = 1e-7  # float32's, in the loss
SHORTEST_WINDOW = 10  # its gains come in bursts

AddGradient = Callable[[Floats, Floats], float]
Sweep = Callable[..., list[Any]]


def history_length(size: int) -> int:
    """A long history saves passes, and costs little while it is small."""
    return min(max((1 << 23) // max(size, 1), 5), 20)


def memory(objective: Objective) -> int:
    size = objective.network.size
    return 4 * size * (2 * history_length(size) + 5) + objective.scratch_bytes(for_gradient=True)


def learn(objective: Objective, settings: Settings, start: Start) -> Passes:
    l1, l2 = settings.penalties
    anchor, convergence = start.anchor, Convergence(objective, settings, SHORTEST_WINDOW)

    def weights_at(x: Floats) -> Floats:  # the search is among differences from the anchor
        return x + anchor if len(anchor) else x

    def add_gradient(x: Floats, gradient: Floats) -> float:
        return objective.add_gradient(weights_at(x), gradient)

    first = start.weights - anchor if len(anchor) else start.weights
    scale, noise = _scale(objective, settings), NOISE_PER_TOKEN * objective.data.tokens
    for x, value in minimise(add_gradient, objective.sweep, first, scale, l1, l2, noise):
        yield Pass("lbfgs", weights_at(x), value)
        if convergence.reached(value):
            return convergence.reason
    return "no step lowers the objective any further"


def _scale(objective: Objective, settings: Settings) -> Floats:
    """A diagonal from which to build the inverse Hessian, so that busy weights take smaller steps.

    The untrained model's gradient counts how often each weight's attribute meets its label, which is
    about its curvature. Correcting for all of it would overshoot, as attributes fire together.
    """
    scale = zeros(objective.network.size)
    objective.add_gradient(objective.network.initial_weights(np.random.default_rng(settings.seed)), scale)
    np.abs(scale, out=scale)
    scale += 10 * max(*settings.penalties, 0.01)
    scale /= 10
    return np.power(scale, -0.4, out=scale)


class _History:
    """The last steps s and changes of gradient y, with their inner products."""

    def __init__(self, scale: Floats, sweep: Sweep) -> None:
        self.scale, self.sweep, self.length = scale, sweep, history_length(len(scale))
        self.vectors = zeros(2 * self.length * len(scale))
        self.order: list[int] = []  # the slots in use, oldest first
        self.touched = 0
        self.sy, self.yy = np.zeros((2, self.length, self.length))
        self.products = np.zeros((self.length, 4))

    def pair(self, slot: int) -> tuple[Floats, Floats]:
        s, y = self.vectors.reshape(self.length, 2, -1)[slot]
        return s, y

    def propose(self, slope: Floats, gradient: Floats) -> int:
        """Put the search direction and the gradient in a slot, and return the slot."""
        factors = np.zeros(2 * self.touched + 1)
        factors[-1] = -1.0
        if order := self.order:
            upper, yy = np.triu(self.sy[np.ix_(order, order)]), self.yy[np.ix_(order, order)]
            gamma = upper[-1, -1] / yy[-1, -1]
            s_slope, y_slope = self.products[order, 0], self.products[order, 2]
            b = np.linalg.solve(upper, s_slope)
            a = np.linalg.solve(upper.T, gamma * y_slope - (np.diag(upper.diagonal()) + gamma * yy) @ b)
            factors[0:-1:2][order], factors[1::2][order], factors[-1] = a, gamma * b, -gamma
        free = [slot for slot in range(self.length) if slot not in order]
        slot = free[0] if free else order.pop(0)
        self.sweep(
            vectors.combine,
            self.vectors,
            factors.astype(np.float32),
            self.scale,
            slope,
            gradient,
            *self.pair(slot),
        )
        self.touched = max(self.touched, slot + 1)
        return slot

    def accept(self, slot: int, slope: Floats) -> None:
        """Take in the pair that now fills the slot."""

        def products_of_part(begin: int, end: int) -> Doubles:
            out = np.zeros(4 * self.length)
            vectors.inner_products(
                begin, end, self.vectors, self.touched, self.scale, slope, self.pair(slot)[1], out
            )
            return out

        self.products = np.sum(self.sweep(products_of_part), axis=0).reshape(-1, 4)
        self.sy[:, slot] = self.products[:, 1]
        self.yy[:, slot] = self.yy[slot, :] = self.products[:, 3]
        if self.sy[slot, slot] > 1e-10 * self.yy[slot, slot] > 0:
            self.order.append(slot)


def minimise(
    add_gradient: AddGradient,
    sweep: Sweep,
    x: Floats,
    scale: Floats,
    l1: float,
    l2: float,
    noise: float = 0.0,
) -> Iterator[tuple[Floats, float]]:
    """Yield each new point and its value with the penalty, until no step lowers it.

    `scale` is the diagonal from which the inverse Hessian is built up. Changes of value smaller than `noise`
    are lost in rounding, so they are measured by the slopes at both ends of the step instead.
    """
    trial, gradient, history = zeros(len(x)), zeros(len(x)), _History(scale, sweep)
    slope = zeros(len(x)) if l1 else gradient

    def evaluate(direction: Floats, step: float) -> float:
        penalty: float = sum(sweep(vectors.try_step, x, direction, step, l1, l2, trial, gradient))
        return penalty + add_gradient(trial, gradient)

    def find_slope(point: Floats) -> None:
        if l1:
            sweep(vectors.steepest_slope, point, gradient, l1, slope)

    value, moved = evaluate(x, 0.0), False
    find_slope(x)
    while True:
        is_steepest = not history.order
        slot = history.propose(slope, gradient)
        direction, old_gradient = history.pair(slot)
        rate = sum(sweep(vectors.confine, x, l1 > 0, slope, direction))
        step = min(1.0, 0.5 * max(abs(value), 1.0) / -rate) if is_steepest and rate < 0 else 1.0
        for _ in range(LINE_SEARCH_TRIALS if rate < 0 else 0):
            reached = evaluate(direction, step)
            if not l1 and abs(reached - value) < noise:
                reached = value + 0.5 * step * (
                    rate + sum(sweep(vectors.confine, x, False, gradient, direction))
                )
            if reached < value + SUFFICIENT_DECREASE * step * rate:
                break
            # Towards the lowest point of the parabola through what is known.
            excess = reached - value - step * rate
            step *= min(max(-0.5 * step * rate / excess, 0.1), 0.5) if 0 < excess < math.inf else 0.1
        else:
            if is_steepest:
                break
            gradient[:] = old_gradient
            history.order.clear()
            continue
        sweep(vectors.record_step, x, trial, gradient, l1 > 0, direction, old_gradient)
        find_slope(trial)
        history.accept(slot, slope)
        x, trial, value, moved = trial, x, reached, True
        yield x, value
    if not moved:
        yield x, value
