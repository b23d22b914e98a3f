"""Learners that step only where the best path is wrong. Most give the mean of their weights over all visits.

The perceptron (Collins, EMNLP 2002) takes steps of 1.
MIRA (Crammer and Singer, JMLR 2003) takes the shortest step that puts the gold path ahead by the number of
wrong tokens, and spends at most C = 1 / l2 on one sentence in the whole run.
The passive-aggressive learner (Crammer and others, JMLR 2006) asks for the root of that margin, or for 1.
Its type 0 takes the whole step, type 1 bounds it by C, and type 2 adds 1 / 2C to the step's divisor.
AROW (Crammer, Kulesza and Dredze, NIPS 2009) keeps a variance for each weight, which scales the weight's
steps and falls with each. It does not average. These two follow CRFsuite's choice of margins.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from crftool.base.arrays import Floats, zeros
from crftool.base.errors import OptionError
from crftool.base.settings import Settings
from crftool.kernels.lattices.chain import Chain, make_tables
from crftool.kernels.learning import mistakes
from crftool.kernels.learning.mistakes import Direction, Rule, Scratch, State, correct
from crftool.kernels.learning.online import Problem
from crftool.learning.learners.interface import Job, Pass, Passes, Stop
from crftool.learning.learners.store import ArraySpec, Extent, Per, StateSpec, Store, random_order
from crftool.learning.objective.allocation import allocated_bytes

QUIET_PASSES = 2  # It stops after this many passes in a row without a worthwhile step.
VECTORS = 5  # They are the sums, the lag or the variances, two passes' results, and one temporary.


def perceptron(_: Settings) -> Rule:
    return Rule(mistakes.PERCEPTRON, mistakes.ERRORS, is_averaged=True, aggressiveness=1.0)


def mira(settings: Settings) -> Rule:
    return Rule(mistakes.MIRA, mistakes.ERRORS, settings.shrinking is None, _inverse(settings.penalties[1]))


def passive_aggressive(settings: Settings) -> Rule:
    steps = mistakes.PA_WHOLE, mistakes.PA_BOUNDED, mistakes.PA_SHORTENED
    return Rule(
        step=steps[1 if settings.pa_type is None else settings.pa_type],
        margin=mistakes.ONE if settings.error_sensitive is False else mistakes.ROOT_OF_ERRORS,
        is_averaged=settings.averaging is not False,
        aggressiveness=_inverse(settings.penalties[1]),
    )


def arow(settings: Settings) -> Rule:
    if 0 in (settings.variance, settings.gamma):
        raise OptionError("--variance and --gamma must be above 0")
    gamma = 1.0 if settings.gamma is None else settings.gamma
    return Rule(mistakes.AROW, mistakes.ERRORS, is_averaged=False, aggressiveness=1 / gamma)


def _inverse(l2: float) -> float:
    """Return C = 1 / l2, which is kept finite."""
    return 1 / max(l2, 1e-12)


def state_spec(chain: Chain) -> StateSpec:
    """Declare the arrays of `State` that have a row for each sentence."""
    return {
        "allowances": ArraySpec(Per.SENTENCE, 1, np.float64),
        "streaks": ArraySpec(Per.SENTENCE, 1, np.int64),
    }


def bytes_needed(size: int, extent: Extent) -> int:
    per_token = math.ceil(extent.entries / max(extent.tokens, 1))
    changes = min(2 * per_token * extent.longest, size)
    scratch = allocated_bytes(partial(_make_scratch, extent.chain, zeros(0)), extent.longest, changes)
    return 4 * VECTORS * size + scratch


def learn(rule_of: Callable[[Settings], Rule], job: Job, store: Store) -> Passes:
    """Yield the weights, or their mean, after each pass, until mistakes end or the loss is low enough."""
    settings = job.settings
    # As in CRF++, it means file order, no averaging, and skipping easy sentences.
    shrinking = settings.shrinking
    rule = rule_of(settings)
    weights = job.state.keep("weights", job.weights)
    lag = job.state.keep("lag", zeros(len(weights) if rule.is_averaged else 0))
    first_variance = 1.0 if settings.variance is None else settings.variance
    variances = np.full(len(weights) if rule.step == mistakes.AROW else 0, first_variance, np.float32)
    job.state.keep("variances", variances)
    visits, quiet_passes = job.state.number("visits"), job.state.number("quiet_passes")
    sums = zeros(len(weights))
    # As in CRFsuite, a mean goes on moving after the last mistake, until the loss is under the tolerance.
    outlasts_mistakes = rule.is_averaged and settings.tolerance is not None
    while outlasts_mistakes or quiet_passes < QUIET_PASSES:
        totals = np.zeros(3)
        is_first = visits == 0
        for batch in store.batches(job.random):
            state = State(lag, variances, batch.state["allowances"], batch.state["streaks"])
            scratch = _scratch_for(batch.problem, sums)
            if is_first:
                state.allowances[:] = rule.aggressiveness
            if quiet_passes:
                state.streaks[:] = 0
            if shrinking is None:
                order = random_order(np.ones(batch.sentences, int), job.random)
            else:
                order = np.flatnonzero(state.streaks < shrinking)
            for sentences in batch.in_calls(order, batch.problem.offsets):
                totals += correct(batch.problem, sentences, int(visits), weights, rule, state, scratch)
                visits += len(sentences)
        wrong, loss, worthwhile = totals.tolist()
        quiet_passes.fill(0 if worthwhile else quiet_passes + 1)

        result = weights - lag * np.float32(1 / visits) if rule.is_averaged else weights.copy()
        yield Pass(result, loss, wrong / store.extent.tokens)
        if settings.tolerance is not None and loss < settings.tolerance * store.extent.sentences:
            return Stop(f"the mean loss fell below {settings.tolerance:g}")
    return Stop("no mistake is left that a step can mend")


def _scratch_for(problem: Problem, sums: Floats) -> Scratch:
    """Return scratch arrays that are large enough for any sentence of the problem."""
    chain = problem.chain
    offsets = problem.offsets
    longest = int(np.diff(problem.offsets).max())
    edges = (
        np.diff(problem.edges.starts[offsets]).max()
        if chain.per_position
        else len(problem.edges.ids) * longest
    )
    # Each time that an attribute occurs, it raises one weight and lowers one.
    most = min(2 * (np.diff(problem.nodes.starts[offsets]).max() + edges), len(sums))
    return _make_scratch(chain, sums, longest, most)


def _make_scratch(chain: Chain, sums: Floats, longest: int, changes: int) -> Scratch:
    """Return the arrays for a sentence of that length, whose step changes at most that many weights."""
    return Scratch(
        scores=make_tables(chain, longest),
        change=make_tables(chain, longest),
        best=np.empty(longest * chain.stride),
        path=np.empty(longest, np.int32),
        extent=np.zeros(2, np.int64),
        direction=Direction(np.empty(changes, np.int64), np.empty(changes, np.float32), sums),
    )
