"""Averaged stochastic gradient descent, which picks its own learning rate (after Bottou, 2012).

A step touches only its sentence's weights. The penalty and the average touch all of them, so they are
applied several times a pass rather than at every step.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from crftool.base.arrays import Floats, Offsets, copy_of, zeros
from crftool.kernels.lattices.chain import Chain
from crftool.kernels.learning import penalties
from crftool.kernels.learning.online import Scratch, make_scratch
from crftool.kernels.learning.sgd import descend
from crftool.learning.learners.interface import Job, Pass, Passes
from crftool.learning.learners.store import Batch, Extent, Store, random_order
from crftool.learning.objective.allocation import allocated_bytes
from crftool.model.types.gated import Gated

ROUNDS = 8  # A pass has this many rounds of steps, each followed by the penalty.
TRIAL_TOKENS = 15_000  # The first rate is chosen on a sample of about this many tokens.
TRIALS = 12  # The rate is halved or doubled at most this many times.
# The mean gives its n-th sample the share (FORGETTING + 1) / (n + FORGETTING), so early ones fade.
FORGETTING = 3
# The rate falls as 1 / (1 + slowing * passes). L2 sets that pace; without averaging it must be brisker.
LEAST_SLOWING, LEAST_SLOWING_UNDER_L1 = 0.05, 0.5
RESULT_VECTORS = 2  # The last pass's weights are still held while this pass's are copied.


def _allocate(chain: Chain, size: int, longest: int) -> tuple[Floats, Floats, Scratch]:
    """Return arrays for the mean weights, the L1 penalty that each weight has paid, and one sentence."""
    return zeros(size), zeros(size), make_scratch(chain, longest)


def bytes_needed(size: int, extent: Extent) -> int:
    gate_values = extent.entries
    buffers = allocated_bytes(partial(_allocate, extent.chain), size, extent.longest)
    return buffers + 4 * (RESULT_VECTORS * size + gate_values)


class _Stepper:
    """The taker of gradient steps on one batch's sentences."""

    def __init__(self, job: Job, batch: Batch, scratch: Scratch) -> None:
        self._batch, self._scratch = batch, scratch
        self._problem, self._preconditioned = batch.problem, batch.preconditioned
        self._gates = None
        if isinstance(job.network, Gated):  # Its gates are written into the attributes' values.
            self._gates = job.network.gates
            nodes, edges = batch.problem.nodes, batch.problem.edges
            self._problem = self._preconditioned = batch.problem._replace(
                nodes=nodes._replace(values=zeros(len(nodes.ids))),
                edges=edges._replace(values=zeros(len(edges.ids))),
            )

    def step(self, order: Offsets, rate: float, weights: Floats) -> int:
        """Step on each of those sentences, and return how many tokens were wrong before their step."""
        return sum(
            descend(self._problem, self._preconditioned, sentences, rate, weights, self._gates, self._scratch)
            for sentences in self._batch.in_calls(order, self._problem.offsets)
        )


def learn(job: Job, store: Store) -> Passes:
    """Yield the averaged weights after each pass, for as long as the caller asks."""
    penalty, sweep = job.penalty, job.sweep
    mean, paid, scratch = _allocate(store.extent.chain, len(job.weights), store.extent.longest)
    weights = job.state.keep("weights", job.weights)
    job.state.keep("mean", mean)
    owed = job.state.number("owed", np.float64)  # the L1 penalty that each weight should have paid so far
    job.state.keep("paid", paid)
    turns, passes = job.state.number("turns"), job.state.number("passes", np.float64)
    first_rate = job.state.number("rate", np.float64)
    if not turns:
        first_rate.fill(_pick_rate(job, store.sample(job.random), scratch))
    slowing = max(first_rate * penalty.l2, LEAST_SLOWING_UNDER_L1 if penalty.l1 else LEAST_SLOWING)
    while True:
        wrong = 0
        for stepper, order, portion in _rounds(job, store, scratch):
            rate = float(first_rate / (1 + slowing * passes))
            turns += 1
            passes += portion
            wrong += stepper.step(order, rate, weights)
            share = (FORGETTING + 1) / (int(turns) + FORGETTING)
            if penalty.l1:
                owed += rate * penalty.l1 * portion
                sweep(penalties.pay_l1, weights, penalty.anchor, job.magnitudes, float(owed), paid)
                share = 1.0  # Averaging would fill in the zeros that L1 is for.
            pull = rate * penalty.l2 * portion
            sweep(penalties.decay, weights, penalty.anchor, job.magnitudes, pull, share, mean)
        yield Pass(copy_of(mean), job.objective(mean), wrong / max(store.extent.labelled, 1))


def _rounds(job: Job, store: Store, scratch: Scratch) -> Iterator[tuple[_Stepper, Offsets, float]]:
    """Yield the rounds of one pass, each as a stepper, its sentences and its share of the pass."""
    for batch in store.batches(job.random):
        stepper = _Stepper(job, batch, scratch)
        portion = batch.sentences / store.extent.sentences
        rounds = min(math.ceil(ROUNDS * portion), batch.sentences)
        for order in np.array_split(random_order(np.ones(batch.sentences, int), job.random), rounds):
            yield stepper, order, portion / rounds


def _pick_rate(job: Job, batch: Batch, scratch: Scratch) -> float:
    """Return the first rate, halved or doubled while that helps steps on one sample to predict another."""
    sample_size = max(2, TRIAL_TOKENS * batch.sentences // batch.tokens)
    sample = job.random.permutation(batch.sentences)[:sample_size]
    held = sample[: max(len(sample) // 4, 1)]
    stepped = sample[len(held) :] if len(sample) > 1 else sample
    stepper = _Stepper(job, batch, scratch)
    held_out_loss = batch.loss_on(held, job.workers)
    trial = zeros(len(job.weights))

    def loss_after(rate: float) -> float:
        trial[:] = job.weights
        stepper.step(stepped, rate, trial)
        return float(np.nan_to_num(held_out_loss.value(trial), nan=np.inf))

    rate = guess = _guess_rate(batch)
    best = loss_after(rate)
    for factor in (0.5, 2.0):
        for _ in range(TRIALS):
            loss = loss_after(rate * factor)
            if not loss < best:
                break
            best = loss
            rate = rate * factor
        if rate != guess:
            break
    return min(rate, 1 / max(job.penalty.l2, 1e-9))


def _guess_rate(batch: Batch) -> float:
    """Return a first guess at the rate.

    A step moves a score by about the rate times the squared norm of a token's attributes.
    """
    nodes, edges = batch.problem.nodes, batch.problem.edges
    return 2 / max(len(nodes.ids) / batch.tokens + len(edges.ids) / batch.tokens, 1)
