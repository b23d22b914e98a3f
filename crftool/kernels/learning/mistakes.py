"""Updates that move weight from a sentence's wrong best path to its gold path: perceptron and MIRA."""

from typing import NamedTuple

import numpy as np

from crftool.arrays import LANES, Doubles, Floats, Ids, Offsets
from crftool.kernels.lattices.chain import Chain
from crftool.kernels.lattices.lattice import add_path, path_score
from crftool.kernels.lattices.viterbi import best_paths
from crftool.kernels.learning.online import Problem, Tables, score, update
from crftool.kernels.runtime.access import item
from crftool.kernels.runtime.jit import inlined, kernel
from crftool.kernels.runtime.simd import splat, store


class Ledger(NamedTuple):
    """What is kept from one visit to the next."""

    lag: Floats  # the sum of each change times the visits before it; empty if weights are not averaged
    probe: Floats  # zeros, as many as weights; empty for the perceptron
    allowances: Doubles  # [S] the step that MIRA may still take on each sentence
    streaks: Offsets  # [S] the visits in a row on which each was right


@inlined
def _lead(chain: Chain, gold: Ids, guess: Ids, scores: Tables) -> float:
    return path_score(chain, gold, scores.nodes, scores.edges) - path_score(
        chain, guess, scores.nodes, scores.edges
    )


@kernel
def correct(
    problem: Problem,
    order: Offsets,
    visits: int,
    weights: Floats,
    ledger: Ledger,
    scores: Tables,
    change: Tables,
    best: Doubles,
    path: Ids,
) -> tuple[int, float, float]:
    """Visit the sentences. Returns the wrong tokens, the summed loss, and the largest loss mended."""
    chain, wrong, loss, mended = problem.chain, 0, 0.0, 0.0
    for visit in range(len(order)):
        sentence = order[visit]
        start, end = problem.offsets[sentence], problem.offsets[sentence + 1]
        gold, guess = problem.gold[start:end], path[: end - start]
        score(problem, start, end, weights, scores)
        best_paths(chain, problem.offsets[sentence : sentence + 2], scores.nodes, scores.edges, best, guess)
        errors = 0
        for t in range(len(gold)):
            errors += item(gold, t) != item(guess, t)
        ledger.streaks[sentence] = 0 if errors else ledger.streaks[sentence] + 1
        if not errors:
            continue
        violation = errors - _lead(chain, gold, guess, scores)
        wrong, loss = wrong + errors, loss + violation

        for k in range(0, len(gold) * chain.stride, LANES):
            store(change.nodes, k, splat(0))
        for k in range(0, chain.width + (len(gold) - 1) * chain.step, LANES):
            store(change.edges, k, splat(0))
        add_path(chain, gold, 1.0, change.nodes, change.edges)
        add_path(chain, guess, -1.0, change.nodes, change.edges)
        step = 1.0
        if len(ledger.probe):
            # The change, taken as weights, scores the gold path above the guess by its own squared norm.
            update(problem, start, end, change, 1.0, ledger.probe)
            score(problem, start, end, ledger.probe, scores)
            update(problem, start, end, change, -1.0, ledger.probe)
            norm = _lead(chain, gold, guess, scores)
            step = min(violation / norm if norm > 0 else np.inf, ledger.allowances[sentence])
            if step < ledger.allowances[sentence]:
                mended = max(mended, violation)
            ledger.allowances[sentence] -= step
        update(problem, start, end, change, step, weights)
        if len(ledger.lag):
            update(problem, start, end, change, step * (visits + visit), ledger.lag)
    return wrong, loss, mended
