"""L-BFGS, and OWL-QN (Andrew and Gao, ICML 2007) when there is an L1 penalty.

The vectors are far larger than the cache, so the usual two loops would spend longer on them than the
gradient takes. The compact form (Byrd, Nocedal and Schnabel, 1994) reads the history only twice: once for
all inner products, and once to combine it.
"""

import math
from collections.abc import Iterator

import numpy as np

from crftool.base.arrays import Doubles, Floats, zeros
from crftool.kernels.learning import lbfgs as kernels
from crftool.kernels.learning.lbfgs import combine, inner_products
from crftool.learning.learners.convergence import Convergence
from crftool.learning.learners.interface import Job, Pass, Passes, Stop
from crftool.learning.objective.loss import Loss, Penalty
from crftool.learning.objective.sweeps import Sweeper

SHORTEST_WINDOW = 10  # Convergence is judged over at least this many passes, as gains come in bursts.
# In this file the *slope* is OWL-QN's pseudo-gradient under L1, and otherwise the gradient.
WORKING_VECTORS = 4  # They are the scale, the trial point, the gradient and the slope.

# The history has as many pairs as keep its steps within HISTORY_FLOATS, between these bounds.
HISTORY_FLOATS = 1 << 23
SHORTEST_HISTORY, LONGEST_HISTORY = 5, 20
LEAST_CURVATURE = 1e-10  # A pair is kept only if s.y is over this multiple of y.y.

# A weight's scale is (count / COUNT_PER_CURVATURE + penalty) ** SCALE_EXPONENT. Newton's exponent is -1.
COUNT_PER_CURVATURE = 10
LEAST_PENALTY = 0.01
SCALE_EXPONENT = -0.4

SUFFICIENT_DECREASE = 1e-4  # This is Armijo's constant.
LINE_SEARCH_TRIALS = 12
LEAST_BACKTRACK, MOST_BACKTRACK = 0.1, 0.5  # A step that fails is multiplied by a factor between these.


def history_length(size: int) -> int:
    """Return how many pairs to keep for that many weights. More pairs save passes, but take memory."""
    return min(max(HISTORY_FLOATS // max(size, 1), SHORTEST_HISTORY), LONGEST_HISTORY)


class History:
    """The last steps s and changes of gradient y, each pair in a slot, with their inner products.

    `scale` is the diagonal from which the inverse Hessian is built up. Products of y are weighted by it.
    """

    def __init__(self, scale: Floats, sweep: Sweeper) -> None:
        self._scale, self._sweep = scale, sweep
        self._length = length = history_length(len(scale))
        self._vectors = zeros(2 * length * len(scale))
        self._order: list[int] = []  # the slots in use, oldest first
        self._touched = 0  # the number of slots that have ever been used
        self._sy, self._yy = np.zeros((2, length, length))
        self._s_slope, self._y_slope = np.zeros((2, length))

    @property
    def is_empty(self) -> bool:
        return not self._order

    def forget(self) -> None:
        self._order.clear()

    def pair(self, slot: int) -> tuple[Floats, Floats]:
        """Return views of the step s and the change of gradient y in the slot."""
        s, y = self._vectors.reshape(self._length, 2, -1)[slot]
        return s, y

    def propose(self, slope: Floats, gradient: Floats) -> int:
        """Put the search direction and the gradient in a slot, and return the slot."""
        factors = self._factors().astype(np.float32)
        free = [slot for slot in range(self._length) if slot not in self._order]
        slot = free[0] if free else self._order.pop(0)
        self._sweep.by_bounds(combine, self._vectors, factors, self._scale, slope, gradient, *self.pair(slot))
        self._touched = max(self._touched, slot + 1)
        return slot

    def accept(self, slot: int, slope: Floats) -> None:
        """Take in the pair that now fills the slot. `slope` is the one at the end of its step."""
        _, y = self.pair(slot)

        def products_of_block(begin: int, end: int) -> Doubles:
            out = np.zeros(4 * self._length)
            inner_products(begin, end, self._vectors, self._touched, self._scale, slope, y, out)
            return out

        products = np.sum(self._sweep.by_bounds(products_of_block), axis=0)
        self._s_slope, sy, self._y_slope, yy = products.reshape(-1, 4).T
        self._sy[:, slot] = sy
        self._yy[:, slot] = self._yy[slot, :] = yy
        if sy[slot] > LEAST_CURVATURE * yy[slot] > 0:  # The function curved upwards along the step.
            self._order.append(slot)

    def _factors(self) -> Doubles:
        """Return the direction's coefficients of each s, each y and the slope, as `combine` takes them."""
        order = self._order
        of_pairs = np.zeros((self._touched, 2))
        if self.is_empty:
            return np.append(of_pairs, -1.0)
        # In the paper's compact form, `upper` is R and `middle` is D + gamma * Y'Y.
        upper = np.triu(self._sy[np.ix_(order, order)])
        yy = self._yy[np.ix_(order, order)]
        gamma = upper[-1, -1] / yy[-1, -1]
        middle = np.diag(upper.diagonal()) + gamma * yy
        b = np.linalg.solve(upper, self._s_slope[order])
        of_pairs[order, 0] = np.linalg.solve(upper.T, gamma * self._y_slope[order] - middle @ b)
        of_pairs[order, 1] = gamma * b
        return np.append(of_pairs, -gamma)


def bytes_needed(size: int) -> int:
    return 4 * size * (2 * history_length(size) + WORKING_VECTORS)


def learn(job: Job) -> Passes:
    """Yield the weights after each step, until the objective converges or cannot be lowered."""
    convergence = Convergence(job.tolerance, SHORTEST_WINDOW)
    for weights, objective in minimise(job.loss, job.penalty, job.weights, _scale(job), job.sweep):
        yield Pass(weights, objective)
        if convergence.reached(objective):
            return convergence.stop
    return Stop("no step lowers the objective any further")


def _scale(job: Job) -> Floats:
    """Return a diagonal from which to build the inverse Hessian, so that frequent weights take smaller steps.

    The untrained model's gradient counts how often each weight's attribute meets its label, which is
    about its curvature. Correcting for all of it would overshoot, as attributes fire together.
    """
    scale = zeros(len(job.weights))
    job.loss.add_gradient(job.network.initial_weights(np.random.default_rng(job.settings.seed)), scale)
    np.abs(scale, out=scale)
    if job.magnitudes is not None:
        scale /= np.sqrt(job.magnitudes)
    scale += COUNT_PER_CURVATURE * max(job.penalty.l1, job.penalty.l2, LEAST_PENALTY)
    scale /= COUNT_PER_CURVATURE
    np.power(scale, SCALE_EXPONENT, out=scale)
    if job.magnitudes is not None:
        scale /= job.magnitudes
    return scale


def minimise(
    loss: Loss, penalty: Penalty, weights: Floats, scale: Floats, sweep: Sweeper
) -> Iterator[tuple[Floats, float]]:
    """Yield ever better weights with their loss + penalty, at least once, until no step lowers it.

    `weights` is overwritten. `scale` is a guess at the diagonal of the inverse Hessian.
    """
    search = _Search(loss, penalty, weights, History(scale, sweep), sweep)
    search.step()
    yield penalty.weights_at(search.x), search.value
    while search.step():
        yield penalty.weights_at(search.x), search.value


class _Search:
    """The current point of L-BFGS, and the line search that moves it.

    `x` is the weights' offset from the anchor. The gradient leaves L1 out, and the slope includes it.
    """

    def __init__(
        self, loss: Loss, penalty: Penalty, weights: Floats, history: History, sweep: Sweeper
    ) -> None:
        self._loss = loss
        self._penalty = penalty
        self._history = history
        self._sweep = sweep
        self._under_l1 = penalty.l1 > 0
        self.x = penalty.offset_of(weights)
        self._trial, self._gradient = zeros(len(weights)), zeros(len(weights))
        self._slope = zeros(len(weights)) if self._under_l1 else self._gradient
        self.value = sum(self._try(self.x, 0.0))
        self._find_slope()

    def step(self) -> bool:
        """Move downhill, along the slope itself if the history misleads. Return whether that worked."""
        history = self._history
        is_steepest = history.is_empty
        slot = history.propose(self._slope, self._gradient)
        direction, old_gradient = history.pair(slot)
        if self._under_l1:
            self._sweep(kernels.confine, self.x, self._slope, direction)
        reached = self._search_line(direction, is_steepest)
        if reached is None:
            self._gradient[:] = old_gradient
            history.forget()
            return not is_steepest and self.step()

        s, y = direction, old_gradient
        self._sweep(kernels.record_step, self.x, self._trial, self._gradient, self._under_l1, s, y)
        self.x, self._trial = self._trial, self.x
        self.value = reached
        self._find_slope()
        history.accept(slot, self._slope)
        return True

    def _search_line(self, direction: Floats, is_steepest: bool) -> float | None:
        """Leave a point that is enough lower in `_trial`, and return its value; None if there is none."""
        rate = sum(self._sweep(kernels.dot, direction, self._slope))
        if not rate < 0:
            return None
        step = 1.0
        if is_steepest:  # The direction's length means nothing, so aim to halve the value.
            step = min(step, 0.5 * max(self.value, 1.0) / -rate)
        for _ in range(LINE_SEARCH_TRIALS):
            penalty, loss = self._try(direction, step)
            reached = penalty + loss
            if abs(reached - self.value) < self._loss.noise and not self._under_l1:
                # Rounding hides the change, so estimate it from the derivatives at the step's two ends.
                end_rate = sum(self._sweep(kernels.dot, direction, self._gradient))
                reached = max(self.value + 0.5 * step * (rate + end_rate), penalty)
            if reached < self.value + SUFFICIENT_DECREASE * step * rate:
                return reached
            step *= _backtrack_factor(promised=-step * rate, gained=self.value - reached)
        return None

    def _try(self, direction: Floats, step: float) -> tuple[float, float]:
        """Put x + step * direction in `_trial`, find the gradient there, and return the penalty and loss."""
        penalty, trial, gradient = self._penalty, self._trial, self._gradient
        penalty_value = sum(
            self._sweep(kernels.try_step, self.x, direction, step, penalty.l1, penalty.l2, trial, gradient)
        )
        return penalty_value, self._loss.add_gradient(penalty.weights_at(trial), gradient)

    def _find_slope(self) -> None:
        if self._under_l1:
            self._sweep(kernels.steepest_slope, self.x, self._gradient, self._penalty.l1, self._slope)


def _backtrack_factor(promised: float, gained: float) -> float:
    """Return the factor by which to shorten a step that failed.

    It aims at the lowest point of the parabola that fits the gain that the slope promised and the real
    one.
    """
    shortfall = promised - gained
    if not 0 < shortfall < math.inf:
        return LEAST_BACKTRACK
    return min(max(0.5 * promised / shortfall, LEAST_BACKTRACK), MOST_BACKTRACK)
