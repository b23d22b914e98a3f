"""Steps that move weight from a sentence's wrong best path to its gold path."""

import math
from typing import NamedTuple

from crftool.arrays import Doubles, Floats, Ids, Offsets
from crftool.kernels.lattices.chain import Chain, Tables, edge_size
from crftool.kernels.lattices.lattice import add_path, path_score
from crftool.kernels.lattices.matrices import fill
from crftool.kernels.lattices.viterbi import best_paths
from crftool.kernels.learning.online import Problem, score, update
from crftool.kernels.runtime.access import item
from crftool.kernels.runtime.jit import inlined, inner, kernel

# The rules for the length of a step. learners/mistakes.py describes them.
PERCEPTRON, MIRA, PASSIVE_AGGRESSIVE = range(3)


class Ledger(NamedTuple):
    """What is kept from one visit to the next."""

    rule: int
    is_averaged: bool
    lag: Floats  # if so, the sum of each step times the visits before it
    probe: Floats  # zeros, as many as weights, unless the rule is the perceptron's
    allowances: Doubles  # [S] the longest step that may be taken on each sentence
    streaks: Offsets  # [S] the visits in a row on which each was right


class Scratch(NamedTuple):
    """For one sentence."""

    scores: Tables
    change: Tables
    best: Doubles  # [T, P]
    path: Ids  # [T]
    extent: Offsets  # 0 and T


@inlined
def _lead(chain: Chain, gold: Ids, guess: Ids, scores: Tables) -> float:
    return path_score(chain, gold, scores) - path_score(chain, guess, scores)


@inlined
def _differences(gold: Ids, guess: Ids) -> int:
    count = 0
    for t in range(len(gold)):
        if item(gold, t) != item(guess, t):
            count += 1
    return count


@inner
def _squared_norm(problem: Problem, start: int, end: int, probe: Floats, scratch: Scratch) -> float:
    """Of the change. Taken as weights, it scores the gold path above the guess by just that."""
    update(problem, start, end, scratch.change, 1.0, probe)
    score(problem, start, end, probe, scratch.scores)
    update(problem, start, end, scratch.change, -1.0, probe)
    return _lead(problem.chain, problem.gold[start:end], scratch.path[: end - start], scratch.scores)


@kernel
def correct(
    problem: Problem, order: Offsets, visits: int, weights: Floats, ledger: Ledger, scratch: Scratch
) -> tuple[int, float, int]:
    """Visit the sentences. Returns the wrong tokens, the summed loss, and the steps that were worthwhile.

    `visits` counts those before this call. A step is in vain if MIRA cannot afford all of it.
    """
    chain = problem.chain
    scores, change, best, path, extent = scratch
    wrong, loss, worthwhile = 0, 0.0, 0
    for visit, sentence in enumerate(order):
        start, end = problem.offsets[sentence], problem.offsets[sentence + 1]
        gold, guess = problem.gold[start:end], path[: end - start]
        score(problem, start, end, weights, scores)
        extent[1] = end - start
        best_paths(chain, extent, scores.nodes, scores.edges, best, guess)
        errors = _differences(gold, guess)
        if errors == 0:
            ledger.streaks[sentence] += 1
            continue
        ledger.streaks[sentence] = 0
        margin = math.sqrt(errors) if ledger.rule == PASSIVE_AGGRESSIVE else errors
        violation = margin - _lead(chain, gold, guess, scores)
        wrong += errors
        loss += violation

        fill(change.nodes, len(gold) * chain.stride, 0.0)
        fill(change.edges, edge_size(chain, len(gold)), 0.0)
        add_path(chain, gold, 1.0, change)
        add_path(chain, guess, -1.0, change)
        step = 1.0
        if ledger.rule != PERCEPTRON:
            norm = _squared_norm(problem, start, end, ledger.probe, scratch)
            step = min(violation / norm if norm > 0 else math.inf, ledger.allowances[sentence])
        if ledger.rule == MIRA:
            ledger.allowances[sentence] -= step
        if ledger.allowances[sentence] > 0:
            worthwhile += 1
        update(problem, start, end, change, step, weights)
        if ledger.is_averaged:
            update(problem, start, end, change, step * (visits + visit), ledger.lag)
    return wrong, loss, worthwhile
