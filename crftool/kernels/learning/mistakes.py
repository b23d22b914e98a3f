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

# These are the rules for the size of a step. learning/learners/mistakes.py describes them.
PERCEPTRON, MIRA, PA_WHOLE, PA_BOUNDED, PA_SHORTENED, AROW = range(6)
# These are the rules for the margin by which the gold path should lead.
ONE, ROOT_OF_ERRORS, ERRORS = range(3)


class Rule(NamedTuple):
    """The choices that tell one mistake-driven learner from another."""

    step: int  # the rule for the size of a step, from PERCEPTRON to AROW
    margin: int  # ONE, ROOT_OF_ERRORS or ERRORS
    is_averaged: bool
    aggressiveness: float  # C; or AROW's 1 / gamma


class State(NamedTuple):
    """The arrays that a learner keeps from one visit to the next."""

    lag: Floats  # if averaged, the sum of each step times the visits before it
    variances: Floats  # each weight's variance, under AROW
    allowances: Doubles  # [S] the longest step that may be taken on each sentence
    streaks: Offsets  # [S] the visits in a row on which each sentence was right


class Direction(NamedTuple):
    """A sparse vector of the gold path's feature counts less the best path's."""

    places: Offsets  # the weights at which the counts differ
    amounts: Floats  # the difference at each of those
    sums: Floats  # the dense vector in which it is summed, which is zeros between uses


class Scratch(NamedTuple):
    """The arrays for a step on one sentence."""

    scores: Tables
    change: Tables  # 1 on the gold path, less 1 on the best path
    best: Doubles  # [T, P] Viterbi's table
    path: Ids  # [T] the best path
    extent: Offsets  # [2] the sentence's offsets, which are 0 and T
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
    """Move the nonzero sums of a bag's attributes into the sparse vector, and return its new length.

    Moving a sum clears it, so a repeated attribute is listed only once.
    """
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
    """Fill `scratch.direction` for the tokens [start, end), and return how many weights it has."""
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
def _step_size(
    rule: Rule, violation: float, state: State, sentence: int, direction: Direction, count: int
) -> float:
    """Return the multiple of the direction that the rule adds to the weights."""
    if rule.step == PERCEPTRON:
        return 1.0
    norm = 0.0
    for k in range(count):
        variance = item(state.variances, item(direction.places, k)) if rule.step == AROW else 1.0
        norm += variance * item(direction.amounts, k) ** 2
    if rule.step == AROW:
        return violation / (norm + 1 / rule.aggressiveness)
    if rule.step == PA_SHORTENED:
        return violation / (norm + 0.5 / rule.aggressiveness)
    whole = violation / norm if norm > 0 else math.inf  # With a norm of 0, no weight will move.
    if rule.step == PA_WHOLE:
        return whole
    return min(whole, state.allowances[sentence])


@inlined
def _move(
    rule: Rule, step: float, visits: int, direction: Direction, count: int, weights: Floats, state: State
) -> None:
    """Add step * direction to the weights, times the variances under AROW, and update the state."""
    for k in range(count):
        place, amount = item(direction.places, k), item(direction.amounts, k)
        variance = item(state.variances, place) if rule.step == AROW else 1.0
        add_to_item(weights, place, step * variance * amount)
        if rule.is_averaged:
            add_to_item(state.lag, place, step * amount * visits)
        if rule.step == AROW:
            set_item(state.variances, place, np.float32(1 / (1 / variance + amount**2 * rule.aggressiveness)))


@kernel
def correct(
    problem: Problem,
    order: Offsets,
    visits: int,
    weights: Floats,
    rule: Rule,
    state: State,
    scratch: Scratch,
) -> tuple[int, float, int]:
    """Step on each sentence in `order` whose best path is wrong.

    Return the number of wrong tokens, the summed loss, and the number of worthwhile steps. A step is not
    worthwhile if MIRA cannot afford all of it. `visits` counts the visits before this call.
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
            state.streaks[sentence] += 1
            continue
        state.streaks[sentence] = 0
        violation = _margin(rule, errors) + path_score(chain, guess, scores) - path_score(chain, gold, scores)
        wrong += errors
        loss += errors / len(gold) if rule.step == PERCEPTRON else violation

        count = _find_direction(problem, start, end, scratch)
        step = _step_size(rule, violation, state, sentence, scratch.direction, count)
        _move(rule, step, visits + visit, scratch.direction, count, weights, state)
        if rule.step == MIRA:
            state.allowances[sentence] -= step
        if state.allowances[sentence] > 0:
            worthwhile += 1
    return wrong, loss, worthwhile
