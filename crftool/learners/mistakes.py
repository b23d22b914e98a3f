"""Learners that step only where the best path is wrong, and give the mean of their weights over all visits.

The perceptron (Collins, EMNLP 2002) takes steps of 1.
MIRA (Crammer and Singer, JMLR 2003) takes the shortest step that puts the gold path ahead by the number of
wrong tokens, and spends at most C = 1 / l2 on one sentence in the whole run.
The passive-aggressive learner (PA-I; Crammer and others, JMLR 2006) asks for the root of that margin, and
spends at most C on each step.
"""

import numpy as np

from crftool.arrays import zeros
from crftool.kernels.lattices.chain import Chain, make_tables
from crftool.kernels.learning.mistakes import PERCEPTRON, Ledger, Scratch, correct
from crftool.kernels.learning.online import scratch_bytes
from crftool.learners.interface import Job, Pass, Passes, Stop
from crftool.learners.store import Extent, Keeps, Kept, Per, Store, random_order

QUIET_PASSES = 2  # in a row without a worthwhile step, after which it stops


def keeps(chain: Chain) -> Keeps:
    """See Ledger."""
    return {"allowances": Kept(Per.SENTENCE, 1, np.float64), "streaks": Kept(Per.SENTENCE, 1, np.int64)}


def memory(size: int, extent: Extent) -> int:
    return 4 * 5 * size + scratch_bytes(extent.chain, extent.longest)


def learn(rule: int, job: Job, store: Store) -> Passes:
    chain, longest, journal = store.extent.chain, store.extent.longest, job.journal
    shrinking = job.settings.shrinking  # as in CRF++: in file order, not averaged, skipping easy sentences
    is_averaged = shrinking is None
    weights = journal.keep("weights", job.weights)
    lag = journal.keep("lag", zeros(len(weights) if is_averaged else 0))
    visits, quiet_passes = journal.number("visits"), journal.number("quiet_passes")
    probe = zeros(0 if rule == PERCEPTRON else len(weights))
    scratch = Scratch(
        scores=make_tables(chain, longest),
        change=make_tables(chain, longest),
        best=np.empty(longest * chain.stride),
        path=np.empty(longest, np.int32),
        extent=np.zeros(2, np.int64),
    )
    while quiet_passes < QUIET_PASSES:
        totals, is_first = np.zeros(3), visits == 0
        for block in store.blocks(job.random):
            ledger = Ledger(rule, is_averaged, lag, probe, block.kept["allowances"], block.kept["streaks"])
            if is_first:
                ledger.allowances[:] = 1 / max(job.penalty.l2, 1e-12)
            if quiet_passes:
                ledger.streaks[:] = 0
            if shrinking is None:
                order = random_order(np.ones(block.sentences, int), job.random)
            else:
                order = np.flatnonzero(ledger.streaks < shrinking)
            for some in block.in_calls(order, block.problem.offsets):
                totals += correct(block.problem, some, int(visits), weights, ledger, scratch)
                visits += len(some)
        wrong, loss, worthwhile = totals.tolist()
        quiet_passes.fill(0 if worthwhile else quiet_passes + 1)

        result = weights - lag * np.float32(1 / visits) if is_averaged else weights.copy()
        yield Pass(result, loss, wrong / store.extent.tokens)
    return Stop("no mistake is left that a step can mend")
