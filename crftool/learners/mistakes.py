"""The averaged perceptron (Collins, EMNLP 2002) and MIRA (Crammer and Singer, JMLR 2003).

Both learn from the best path alone. MIRA takes the smallest step that puts the gold path ahead by the
number of wrong tokens, and spends at most C = 1 / l2 on one sentence.
"""

import numpy as np

from crftool.arrays import zeros
from crftool.kernels.learning import mistakes
from crftool.kernels.learning.online import make_tables
from crftool.learners.objective import Objective
from crftool.learners.progress import Pass, Passes, Start, slices
from crftool.settings import Settings


def memory(objective: Objective) -> int:
    return 4 * 5 * objective.network.size + objective.scratch_bytes(for_gradient=False)


def learn(objective: Objective, settings: Settings, start: Start) -> Passes:
    data, chain, longest, weights = objective.data, objective.chain, objective.longest, start.weights
    as_crfpp, is_mira = settings.shrinking is not None, settings.learner == "mira"
    ledger = mistakes.Ledger(
        lag=zeros(0 if as_crfpp else len(weights)),
        probe=zeros(len(weights) if is_mira else 0),
        allowances=np.full(len(data), 1 / max(settings.penalties[1], 1e-12)),
        streaks=np.zeros(len(data), np.int64),
    )
    tables = make_tables(chain, longest), make_tables(chain, longest)
    scratch = *tables, np.empty(longest * chain.stride), np.empty(longest, np.int32)
    random, visits, quiet_passes = np.random.default_rng(settings.seed), 0, 0
    while quiet_passes < 2:
        order = random.permutation(len(data))
        if settings.shrinking is not None:
            order = np.flatnonzero(ledger.streaks < settings.shrinking)
        wrong, loss, mended = 0, 0.0, 0.0
        for some in slices(objective, order):
            result = mistakes.correct(objective.problem, some, visits, weights, ledger, *scratch)
            wrong, loss, mended = wrong + result[0], loss + result[1], max(mended, result[2])
            visits += len(some)
        mean = weights.copy() if as_crfpp else weights - ledger.lag * np.float32(1 / visits)
        yield Pass(settings.learner, mean, loss, wrong / data.tokens)
        is_quiet = not (mended if is_mira else wrong)
        quiet_passes = quiet_passes + 1 if is_quiet else 0
        if is_quiet:
            ledger.streaks[:] = 0
    return "no mistake is left that a step can mend"
