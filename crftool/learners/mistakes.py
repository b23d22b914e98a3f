"""Learners that step only where the best path is wrong, and give the mean of their weights over all visits.

The perceptron (Collins, EMNLP 2002) takes steps of 1.
MIRA (Crammer and Singer, JMLR 2003) takes the shortest step that puts the gold path ahead by the number of
wrong tokens, and spends at most C = 1 / l2 on one sentence in the whole run.
The passive-aggressive learner (PA-I; Crammer and others, JMLR 2006) asks for the root of that margin, and
spends at most C on each step.
"""

import numpy as np

from crftool.arrays import zeros
from crftool.kernels.lattices.chain import make_tables
from crftool.kernels.learning.mistakes import PERCEPTRON, Ledger, Scratch, correct
from crftool.kernels.learning.online import scratch_bytes
from crftool.learners.interface import Job, Pass, Passes, Stop
from crftool.learners.store import Store

QUIET_PASSES = 2  # in a row without a worthwhile step, after which it stops


def memory(size: int, store: Store) -> int:
    return 4 * 5 * size + scratch_bytes(store.problem.chain, store.longest)


def learn(rule: int, job: Job, store: Store) -> Passes:
    problem, weights = store.problem, job.weights
    shrinking = job.settings.shrinking  # as in CRF++: in file order, not averaged, skipping easy sentences
    is_averaged = shrinking is None
    ledger = Ledger(
        rule=rule,
        is_averaged=is_averaged,
        lag=zeros(len(weights) if is_averaged else 0),
        probe=zeros(0 if rule == PERCEPTRON else len(weights)),
        allowances=np.full(store.sentences, 1 / max(job.penalty.l2, 1e-12)),
        streaks=np.zeros(store.sentences, np.int64),
    )
    scratch = Scratch(
        scores=make_tables(problem.chain, store.longest),
        change=make_tables(problem.chain, store.longest),
        best=np.empty(store.longest * problem.chain.stride),
        path=np.empty(store.longest, np.int32),
        extent=np.zeros(2, np.int64),
    )
    random = np.random.default_rng(job.settings.seed)
    visits = quiet_passes = 0
    while quiet_passes < QUIET_PASSES:
        if shrinking is None:
            order = store.order(np.ones(store.sentences, int), random)
        else:
            order = np.flatnonzero(ledger.streaks < shrinking)
        totals = np.zeros(3)
        for some in store.in_calls(order, problem.offsets):
            totals += correct(problem, some, visits, weights, ledger, scratch)
            visits += len(some)
        wrong, loss, worthwhile = totals.tolist()

        result = weights - ledger.lag * np.float32(1 / visits) if is_averaged else weights.copy()
        yield Pass(result, loss, wrong / store.tokens)
        if worthwhile:
            quiet_passes = 0
        else:
            quiet_passes += 1
            ledger.streaks[:] = 0
    return Stop("no mistake is left that a step can mend")
