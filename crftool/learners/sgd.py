"""Averaged stochastic gradient descent, which picks its own learning rate (after Bottou, 2012).

A step touches only its sentence's weights. The penalty and the average touch all of them, so they are
applied several times a pass rather than at every step.
"""

import numpy as np

from crftool.arrays import Floats, Offsets, copy_of, zeros
from crftool.kernels.learning import penalties
from crftool.kernels.learning.online import make_scratch, scratch_bytes
from crftool.kernels.learning.sgd import descend
from crftool.learners.interface import Job, Pass, Passes
from crftool.learners.store import Store
from crftool.models.gated import Gated

ROUNDS = 8  # of steps in a pass, each followed by the penalty
TRIAL_TOKENS = 15_000
TRIALS = 12
# The mean gives its n-th sample the share (FORGETTING + 1) / (n + FORGETTING), so early ones fade.
FORGETTING = 3
# The rate falls as 1 / (1 + slowing * passes). L2 sets that pace; without averaging it must be brisker.
LEAST_SLOWING, LEAST_SLOWING_UNDER_L1 = 0.05, 0.5


def memory(size: int, store: Store) -> int:
    problem = store.problem
    gate_values = len(problem.nodes.ids) + len(problem.edges.ids)
    return 4 * (4 * size + gate_values) + scratch_bytes(problem.chain, store.longest)


class _Stepper:
    def __init__(self, job: Job, store: Store) -> None:
        self._store, self._problem, self._tempered = store, store.problem, store.tempered
        self._scratch = make_scratch(store.problem.chain, store.longest)
        self._gates = None
        if isinstance(job.network, Gated):  # its gates are written into the attributes' values
            self._gates = job.network.gates
            nodes, edges = store.problem.nodes, store.problem.edges
            self._problem = self._tempered = store.problem._replace(
                nodes=nodes._replace(values=store.allocate(len(nodes.ids))),
                edges=edges._replace(values=store.allocate(len(edges.ids))),
            )

    def step(self, order: Offsets, rate: float, weights: Floats) -> int:
        """Step on each of those sentences. Returns the tokens that were wrong before their step."""
        return sum(
            descend(self._problem, self._tempered, some, rate, weights, self._gates, self._scratch)
            for some in self._store.in_calls(order, self._problem.offsets)
        )


def learn(job: Job, store: Store) -> Passes:
    weights, penalty, sweep = job.weights, job.penalty, job.sweep
    random = np.random.default_rng(job.settings.seed)
    stepper = _Stepper(job, store)
    first_rate = _pick_rate(job, store, stepper, random)
    slowing = max(first_rate * penalty.l2, LEAST_SLOWING_UNDER_L1 if penalty.l1 else LEAST_SLOWING)
    rounds = min(ROUNDS, store.sentences)
    mean = zeros(len(weights))
    owed, paid = 0.0, zeros(len(weights))  # of the L1 penalty
    turn = 0
    while True:
        wrong = 0
        for order in np.array_split(store.order(np.ones(store.sentences, int), random), rounds):
            rate = first_rate / (1 + slowing * turn / rounds)
            turn += 1
            wrong += stepper.step(order, rate, weights)
            share = (FORGETTING + 1) / (turn + FORGETTING)
            if penalty.l1:
                owed += rate * penalty.l1 / rounds
                sweep(penalties.pay_l1, weights, penalty.anchor, job.magnitudes, owed, paid)
                share = 1.0  # averaging would fill in the zeros that L1 is for
            sweep(
                penalties.decay,
                weights,
                penalty.anchor,
                job.magnitudes,
                rate * penalty.l2 / rounds,
                share,
                mean,
            )
        yield Pass(copy_of(mean), job.objective(mean), wrong / max(store.labelled, 1))


def _pick_rate(job: Job, store: Store, stepper: _Stepper, random: np.random.Generator) -> float:
    """Halve or double the rate for as long as that helps steps on one sample to predict another."""
    sample_size = max(2, TRIAL_TOKENS * store.sentences // store.tokens)
    sample = random.permutation(store.sentences)[:sample_size]
    held = sample[: max(len(sample) // 4, 1)]
    stepped = sample[len(held) :] if len(sample) > 1 else sample
    judge = store.loss_on(held, job.workers)
    trial = zeros(len(job.weights))

    def loss_after(rate: float) -> float:
        trial[:] = job.weights
        stepper.step(stepped, rate, trial)
        return float(np.nan_to_num(judge.value(trial), nan=np.inf))

    rate = guess = _guess_rate(store)
    best = loss_after(rate)
    for factor in (0.5, 2.0):
        for _ in range(TRIALS):
            loss = loss_after(rate * factor)
            if not loss < best:
                break
            best, rate = loss, rate * factor
        if rate != guess:
            break
    return min(rate, 1 / max(job.penalty.l2, 1e-9))


def _guess_rate(store: Store) -> float:
    """A step moves a score by about the rate times the squared norm of a token's attributes."""
    nodes, edges = store.problem.nodes, store.problem.edges
    return 2 / max(len(nodes.ids) / store.tokens + len(edges.ids) / store.tokens, 1)
