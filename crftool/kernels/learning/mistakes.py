"""Steps that move weight from a sentence's wrong best path to its gold path."""

import math
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Doubles, Floats, Ids, Offsets
from crftool.kernels.lattices.chain import Tables, edge_size
from crftool.kernels.lattices.lattice import add_path, path_score
from crftool.kernels.lattices.matrices import fill
from crftool.kernels.lattices.scoring import Bags, Placement, entries, run_of
from crftool.kernels.lattices.viterbi import best_paths
from crftool.kernels.learning.online import Problem, edge_rows, score, update
from crftool.kernels.runtime.access import add_to_item, item, set_item, variable
from crftool.kernels.runtime.jit import inlined, inner, kernel

# For the length of a step. learning/learners/mistakes.py describes them.
PERCEPTRON, MIRA, PA_WHOLE, PA_BOUNDED, PA_SHORTENED, AROW = range(6)
# For the margin by which the gold path should lead.
ONE, ROOT_OF_ERRORS, ERRORS = range(3)


class Rule(NamedTuple):
    step: int
    margin: int
    is_averaged: bool
    aggressiveness: float  # C; or AROW's 1 / gamma


class Ledger(NamedTuple):
    """What is kept from one visit to the next."""

    lag: Floats  # if averaged, the sum of each step times the visits before it
    variances: Floats  # of each weight, under AROW
    allowances: Doubles  # [S] the longest step that may be taken on each sentence
    streaks: Offsets  # [S] the visits in a row on which each was right


class Direction(NamedTuple):
    """The gold path's counts less the guess's, where they differ."""

    places: Offsets
    amounts: Floats
    sums: Floats  # one for each weight; zeros between uses


class Scratch(NamedTuple):
    """For one sentence."""

    scores: Tables
    change: Tables
    best: Doubles  # [T, P]
    path: Ids  # [T]
    extent: Offsets  # 0 and T
    direction: Direction


@inlined
def _differences(gold: Ids, guess: Ids) -> int:
    count = 0
    for t in range(len(gold)):
        if item(gold, t) != item(guess, t):
            count += 1
    return count


@inlined
def _collect(bags: Bags, row: int, placement: Placement, base: int, direction: Direction, count: int) -> int:
    """Move the sums of a bag's attributes to the list. Those of a repeated one are then zero already."""
    for entry in entries(bags, row):
        first, last = run_of(placement, item(bags.ids, entry))
        for place in range(base + first, base + last):
            if item(direction.sums, place) != 0:
                set_item(direction.places, count, place)
                set_item(direction.amounts, count, item(direction.sums, place))
                set_item(direction.sums, place, np.float32(0))
                count += 1
    return count


@inner
def _find_direction(problem: Problem, start: int, end: int, scratch: Scratch) -> int:
    """Returns how many weights it has."""
    chain = problem.chain
    change = scratch.change
    direction = scratch.direction
    gold, guess = problem.targets.codes[start:end], scratch.path[: end - start]
    fill(change.nodes, len(gold) * chain.stride, 0.0)
    fill(change.edges, edge_size(chain, len(gold)), 0.0)
    add_path(chain, gold, 1.0, change)
    add_path(chain, guess, -1.0, change)
    update(problem, start, end, change, 1.0, direction.sums)
    count = variable(0)
    for t in range(len(gold)):
        if item(gold, t) != item(guess, t):
            count = _collect(problem.nodes, start + t, problem.node_placement, variable(0), direction, count)
    first, last = edge_rows(chain, start, end)
    for row in range(first, last):
        count = _collect(problem.edges, row, problem.edge_placement, problem.node_size, direction, count)
    return count


@inlined
def _margin(rule: Rule, errors: int) -> float:
    if rule.margin == ONE:
        return 1.0
    return math.sqrt(errors) if rule.margin == ROOT_OF_ERRORS else float(errors)


@inlined
def _step(
    rule: Rule, violation: float, ledger: Ledger, sentence: int, direction: Direction, count: int
) -> float:
    if rule.step == PERCEPTRON:
        return 1.0
    norm = 0.0
    for k in range(count):
        variance = item(ledger.variances, item(direction.places, k)) if rule.step == AROW else 1.0
        norm += variance * item(direction.amounts, k) ** 2
    if rule.step == AROW:
        return violation / (norm + 1 / rule.aggressiveness)
    if rule.step == PA_SHORTENED:
        return violation / (norm + 0.5 / rule.aggressiveness)
    whole = violation / norm if norm > 0 else math.inf  # then no weight will move
    if rule.step == PA_WHOLE:
        return whole
    return min(whole, ledger.allowances[sentence])


@inlined
def _move(
    rule: Rule, step: float, visits: int, direction: Direction, count: int, weights: Floats, ledger: Ledger
) -> None:
    for k in range(count):
        place, amount = item(direction.places, k), item(direction.amounts, k)
        variance = item(ledger.variances, place) if rule.step == AROW else 1.0
        add_to_item(weights, place, step * variance * amount)
        if rule.is_averaged:
            add_to_item(ledger.lag, place, step * amount * visits)
        if rule.step == AROW:
            set_item(
                ledger.variances, place, np.float32(1 / (1 / variance + amount**2 * rule.aggressiveness))
            )


@kernel
def correct(
    problem: Problem,
    order: Offsets,
    visits: int,
    weights: Floats,
    rule: Rule,
    ledger: Ledger,
    scratch: Scratch,
) -> tuple[int, float, int]:
    """Visit the sentences. Returns the wrong tokens, the summed loss, and the steps that were worthwhile.

    `visits` counts those before this call. A step is in vain if MIRA cannot afford all of it.
    """
    chain, scores = problem.chain, scratch.scores
    wrong, loss, worthwhile = 0, 0.0, 0
    for visit, sentence in enumerate(order):
        start, end = problem.offsets[sentence], problem.offsets[sentence + 1]
        gold, guess = problem.targets.codes[start:end], scratch.path[: end - start]
        score(problem, start, end, weights, scores)
        scratch.extent[1] = end - start
        best_paths(chain, scratch.extent, scores.nodes, scores.edges, scratch.best, guess)
        errors = _differences(gold, guess)
        if errors == 0:
            ledger.streaks[sentence] += 1
            continue
        ledger.streaks[sentence] = 0
        violation = _margin(rule, errors) + path_score(chain, guess, scores) - path_score(chain, gold, scores)
        wrong += errors
        loss += errors / len(gold) if rule.step == PERCEPTRON else violation

        count = _find_direction(problem, start, end, scratch)
        step = _step(rule, violation, ledger, sentence, scratch.direction, count)
        _move(rule, step, visits + visit, scratch.direction, count, weights, ledger)
        if rule.step == MIRA:
            ledger.allowances[sentence] -= step
        if ledger.allowances[sentence] > 0:
            worthwhile += 1
    return wrong, loss, worthwhile
