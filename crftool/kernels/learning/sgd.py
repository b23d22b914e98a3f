"""Gradient steps on one sentence at a time, for the plain and the gated CRF."""

from crftool.base.arrays import LANES, Floats, Offsets
from crftool.kernels.lattices.chain import Chain
from crftool.kernels.lattices.gold import Targets, between, has_one_state
from crftool.kernels.lattices.lattice import forward_backward, subtract_gold
from crftool.kernels.layers import Gates
from crftool.kernels.learning.gates import apply_gates, step_gates
from crftool.kernels.learning.online import Problem, Scratch, score, update
from crftool.kernels.runtime.access import item, tail, variable
from crftool.kernels.runtime.jit import inlined, inner, kernel
from crftool.kernels.runtime.simd import lane_max, load, maximum, splat


@inlined
def _most_probable(chain: Chain, marginals: Floats) -> int:
    best = splat(0)
    for j in range(0, chain.stride, LANES):
        best = maximum(best, load(marginals, j))
    label = 0
    while label < chain.labels - 1 and item(marginals, label) < lane_max(best):
        label += 1
    return label


@inner
def _wrong_tokens(chain: Chain, targets: Targets, marginals: Floats) -> int:
    """Count the tokens of known state whose most probable state is another."""
    wrong = 0
    for t in range(len(targets.codes)):
        own = tail(marginals, t * chain.stride)
        if has_one_state(targets, t) and _most_probable(chain, own) != item(targets.codes, t):
            wrong += 1
    return wrong


@kernel
def descend(
    problem: Problem,
    preconditioned: Problem,
    order: Offsets,
    rate: float,
    weights: Floats,
    gates: Gates | None,
    scratch: Scratch,
) -> int:
    """Step against each sentence's gradient, and return how many known tokens were wrong before their step.

    `preconditioned` is the problem with each value divided by its attribute's magnitude.
    """
    chain = problem.chain
    scores, residuals, work = scratch
    wrong = 0
    for sentence in order:
        start, end = problem.offsets[sentence], problem.offsets[sentence + 1]
        if gates is not None:
            apply_gates(problem, start, end, weights, gates)
        score(problem, start, end, weights, scores)
        forward_backward(chain, end - start, scores, residuals, work, variable(False))
        targets = between(problem.targets, start, end)
        wrong += _wrong_tokens(chain, targets, residuals.nodes)
        subtract_gold(chain, targets, scores, residuals, work, variable(False))
        if gates is not None:
            step_gates(problem, start, end, residuals, rate, weights, gates)
        update(preconditioned, start, end, residuals, -rate, weights)
    return wrong
