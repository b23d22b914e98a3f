"""Averaged stochastic gradient descent, which picks its own learning rate (after Bottou, 2012).

A step touches only its sentence's weights. The penalty and the average touch all of them, so they are
applied several times a pass rather than at every step.
"""

import numpy as np

from crftool.arrays import Floats, Offsets, copy_of, zeros
from crftool.kernels.learning import sgd, vectors
from crftool.kernels.learning.online import make_scratch
from crftool.learners.objective import Objective
from crftool.learners.progress import Pass, Passes, Start, copy_and_penalise, slices
from crftool.models.gated import Gated
from crftool.settings import Settings

ROUNDS = 8  # of steps in a pass, each followed by the penalty
TRIAL_TOKENS = 15_000
TRIALS = 12
# The mean gives its n-th sample the share (FORGETTING + 1) / (n + FORGETTING), so early ones fade.
FORGETTING = 3
# The rate falls as 1 / (1 + slowing * passes). L2 sets that pace; without averaging it must be brisker.
LEAST_SLOWING, LEAST_SLOWING_UNDER_L1 = 0.05, 0.5


def memory(objective: Objective) -> int:
    gate_values = len(objective.data.nodes.ids) + len(objective.data.edges.ids)
    return 4 * (4 * objective.network.size + gate_values) + objective.scratch_bytes(for_gradient=False)


class _Stepper:
    def __init__(self, objective: Objective) -> None:
        self.objective, self.problem = objective, objective.problem
        network = objective.network
        self.scratch = make_scratch(objective.chain, objective.longest)
        self.gates = sgd.Gates(
            np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.int32), zeros(0), zeros(0)
        )
        if isinstance(network, Gated):
            nodes, edges = (
                x._replace(values=zeros(len(x.ids))) for x in (self.problem.nodes, self.problem.edges)
            )
            self.gates, self.problem = network.gates, self.problem._replace(nodes=nodes, edges=edges)

    def step(self, order: Offsets, rate: float, weights: Floats) -> int:
        theta = self.objective.structure.split(weights)[2]
        return sum(
            sgd.descend(self.problem, some, rate, weights, self.gates, theta, *self.scratch)
            for some in slices(self.objective, order)
        )


def learn(objective: Objective, settings: Settings, start: Start) -> Passes:
    data, (l1, l2), weights = objective.data, settings.penalties, start.weights
    random, stepper = np.random.default_rng(settings.seed), _Stepper(objective)
    first_rate = _pick_rate(stepper, settings, start, random)
    mean, finished, paid = (zeros(len(weights)) for _ in range(3))
    slowing = max(first_rate * l2, LEAST_SLOWING_UNDER_L1 if l1 else LEAST_SLOWING)
    rounds, owed, turn = min(ROUNDS, len(data)), 0.0, 0
    while True:
        wrong = 0
        for order in np.array_split(random.permutation(len(data)), rounds):
            rate = first_rate / (1 + slowing * turn / rounds)
            turn += 1
            wrong += stepper.step(order, rate, weights)
            if l1:
                owed += rate * l1 / rounds
                objective.sweep(vectors.pay_l1, weights, start.anchor, owed, paid)
            # Averaging would fill in the zeros that L1 is for.
            share = 1.0 if l1 else (FORGETTING + 1) / (turn + FORGETTING)
            objective.sweep(vectors.decay, weights, start.anchor, 1 / (1 + rate * l2 / rounds), share, mean)
        value = objective.loss(mean) + copy_and_penalise(objective, settings, mean, start.anchor, finished)
        yield Pass("sgd", finished, value, wrong / data.tokens)


def _pick_rate(stepper: _Stepper, settings: Settings, start: Start, random: np.random.Generator) -> float:
    """Halve or double the rate for as long as that helps steps on one sample to predict another."""
    objective, data = stepper.objective, stepper.objective.data
    sample = random.permutation(len(data))[: max(2, TRIAL_TOKENS * len(data) // data.tokens)]
    held = sample[: max(len(sample) // 4, 1)]
    stepped = sample[len(held) :] if len(sample) > 1 else sample
    judge, trial = Objective(objective.network, data.subset(held), objective.workers), copy_of(start.weights)

    def loss_after(rate: float) -> float:
        trial[:] = start.weights
        stepper.step(stepped, rate, trial)
        return float(np.nan_to_num(judge.loss(trial), nan=np.inf))

    # A first guess: a step moves a score by about the rate times the squared norm of a token's attributes.
    rate = 2 / max(len(data.nodes.ids) / data.tokens + len(data.edges.ids) / data.tokens, 1)
    rate /= max(float(np.mean(np.square(data.nodes.values))), 1.0) if len(data.nodes.values) else 1.0
    best = loss_after(rate)
    for factor in (0.5, 2.0):
        first = rate
        for _ in range(TRIALS):
            if not (loss := loss_after(rate * factor)) < best:
                break
            best, rate = loss, rate * factor
        if rate != first:
            break
    return min(rate, 1 / max(settings.penalties[1], 1e-9))
