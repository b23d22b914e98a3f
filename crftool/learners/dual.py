"""Dual coordinate ascent for the L2 penalty (Le Priol, Piché and Lacoste-Julien, UAI 2018).

Each sentence keeps marginals of its own, and weights = anchor + C * sum(gold features - kept features)
throughout. A step moves one sentence's kept marginals towards the model's, by a Newton step on the dual:
the entropy's curvature against the penalty's. The optimum is where the two agree everywhere, so sentences
are revisited by how much they disagree.

Both curvatures are estimates, so the true objective is watched. If it rises, steps are damped more; if it
stalls, L-BFGS carries on.
"""

from dataclasses import replace

import numpy as np

from crftool.arrays import Floats, Offsets, zeros
from crftool.kernels.lattices.scoring import Bags
from crftool.kernels.learning import dual
from crftool.kernels.learning.online import make_scratch
from crftool.learners import lbfgs
from crftool.learners.objective import Objective
from crftool.learners.progress import Convergence, Pass, Passes, Start, copy_and_penalise, slices
from crftool.settings import Settings

MORE_DAMPING = 1.2  # after each pass that raised the objective
MAX_SETBACKS = 10
MAX_IDLE = 3  # passes in a row without a new lowest objective
SHORTEST_WINDOW = 2
EVEN_SHARE = 0.1  # of the visits, spread evenly rather than by gap


def _edge_matrices(objective: Objective) -> int:
    return objective.data.tokens if objective.chain.step else len(objective.data)


def memory(objective: Objective) -> int:
    chain = objective.chain
    kept = objective.data.tokens * (chain.stride + 2) + _edge_matrices(objective) * chain.width
    return 4 * (2 * objective.network.size + kept) + objective.scratch_bytes(for_gradient=False)


def learn(objective: Objective, settings: Settings, start: Start) -> Passes:
    # Weights alone do not tell the marginals that they came from.
    can_start = not start.is_warm or (start.memory is not None and settings.penalties[1] <= start.memory[1])
    if not can_start and not start.may_hand_over:  # the optimum is the same from any start
        start, can_start = Start(zeros(len(start.weights)), may_hand_over=False), True
    if can_start and (reason := (yield from _ascend(objective, settings, start))):
        return reason
    return (yield from lbfgs.learn(objective, settings, replace(start, memory=None)))


def _ascend(objective: Objective, settings: Settings, start: Start) -> Passes:
    """Returns no reason if it stalls, and leaves its last weights in `start`."""
    chain, l2, weights = objective.chain, settings.penalties[1], start.weights
    state = _resumed(objective, start, l2) if start.is_warm else _fresh(objective)
    scratch = make_scratch(chain, objective.longest)
    random = np.random.default_rng(settings.seed)
    convergence = Convergence(objective, settings, SHORTEST_WINDOW)
    finished, order = zeros(len(weights)), random.permutation(len(objective.data))
    setbacks, values = 0, convergence.values
    while True:
        damping = MORE_DAMPING ** min(setbacks, MAX_SETBACKS)
        for some in slices(objective, order):
            dual.ascend(objective.problem, some, 1 / l2, damping, weights, state, *scratch)
        penalty = copy_and_penalise(objective, settings, weights, start.anchor, finished)
        value = objective.loss(weights) + penalty
        yield Pass("dual", finished, value, memory=(state, l2))
        if convergence.reached(value):
            return convergence.reason
        setbacks += len(values) > 1 and value > values[-2]
        idle = len(values) - 1 - int(np.argmin(values))
        if start.may_hand_over and (setbacks >= MAX_SETBACKS or idle >= MAX_IDLE):
            return ""
        if idle >= 10 * MAX_IDLE:
            return "the objective no longer falls, and L-BFGS would not fit in memory"
        order = _by_gap(state, random)


def _fresh(objective: Objective) -> dual.DualState:
    data, chain, structure = objective.data, objective.chain, objective.structure
    state = dual.DualState(
        nodes=zeros(data.tokens * chain.stride),
        edges=zeros(_edge_matrices(objective) * chain.width),
        node_overlaps=_overlaps(data.nodes, data.offsets, structure.nodes.count),
        edge_overlaps=_overlaps(
            data.edges, np.arange(2) if data.shared_edges else data.offsets, structure.edges.count
        ),
        gaps=np.ones(len(data)),
    )
    dual.add_gold(objective.problem, 1.0, state)
    return state


def _resumed(objective: Objective, start: Start, l2: float) -> dual.DualState:
    """Under a weaker penalty, the same weights come from marginals that are nearer to the gold paths."""
    state: dual.DualState = start.memory[0]
    ratio = l2 / start.memory[1]
    state.nodes[:] *= ratio
    state.edges[:] *= ratio
    dual.add_gold(objective.problem, 1 - ratio, state)
    return state


def _overlaps(bags: Bags, offsets: Offsets, attributes: int) -> Floats:
    overlaps = zeros(len(bags.starts) - 1)
    dual.measure_overlaps(bags, offsets, zeros(attributes), overlaps)
    return overlaps


def _by_gap(state: dual.DualState, random: np.random.Generator) -> Offsets:
    """As many visits as there are sentences, in random order, each sentence getting close to its share."""
    need = np.sqrt(state.gaps) + 1e-30
    visits = np.cumsum((1 - EVEN_SHARE) * need / need.mean() + EVEN_SHARE)
    counts = np.diff(np.floor(visits + random.random()), prepend=0).astype(np.int64)
    return random.permutation(np.repeat(np.arange(len(need)), counts))
