"""Dual coordinate ascent for the L2 penalty (Le Priol, Piché and Lacoste-Julien, UAI 2018).

Each sentence keeps marginals of its own, and weights = anchor + C * sum(gold features - kept features)
throughout. A step moves one sentence's kept marginals towards the model's, by a Newton step on the dual:
the entropy's curvature against the penalty's. The optimum is where the two agree everywhere, so sentences
are revisited by how much they disagree.

Both curvatures are estimates, so the true objective is watched. If it rises, steps are damped more; if it
stalls, L-BFGS carries on.
"""

import numpy as np

from crftool.arrays import Floats, Offsets, copy_of, zeros
from crftool.kernels.lattices.scoring import Bags
from crftool.kernels.learning import dual
from crftool.kernels.learning.online import make_scratch, scratch_bytes
from crftool.learners.interface import Job, Pass, Passes, Stop
from crftool.learners.progress import Convergence
from crftool.learners.store import Store

MORE_DAMPING = 1.2  # after each pass that raised the objective
MAX_SETBACKS = 10
MAX_IDLE = 3  # passes in a row without a new lowest objective
SHORTEST_WINDOW = 2
EVEN_SHARE = 0.1  # of the visits, spread evenly rather than by gap


def _edge_matrices(store: Store) -> int:
    return store.tokens if store.problem.chain.per_position else store.sentences


def memory(size: int, store: Store) -> int:
    chain = store.problem.chain
    kept = store.tokens * (chain.stride + 2) + _edge_matrices(store) * chain.width
    return 4 * (2 * size + kept) + scratch_bytes(chain, store.longest)


def learn(job: Job, store: Store) -> Passes:
    problem, weights = store.problem, job.weights
    state = _fresh(job, store)
    scratch = make_scratch(problem.chain, store.longest)
    random = np.random.default_rng(job.settings.seed)
    convergence = Convergence(job.tolerance, SHORTEST_WINDOW)
    order = store.shuffled(np.arange(store.sentences), random)
    setbacks, values = 0, convergence.values
    while True:
        damping = MORE_DAMPING ** min(setbacks, MAX_SETBACKS)
        for some in store.in_calls(order, problem.offsets):
            dual.ascend(problem, some, 1 / job.penalty.l2, damping, weights, state, scratch)
        value = job.objective(weights)
        yield Pass(copy_of(weights), value)
        if convergence.reached(value):
            return convergence.stop
        setbacks += len(values) > 1 and value > values[-2]
        idle = len(values) - 1 - int(np.argmin(values))
        if job.has_successor and (setbacks >= MAX_SETBACKS or idle >= MAX_IDLE):
            return Stop("the objective no longer falls", hands_over=True)
        if idle >= 10 * MAX_IDLE:
            return Stop("the objective no longer falls, and L-BFGS would not fit in memory")
        order = store.shuffled(_by_gap(state, random), random)


def _fresh(job: Job, store: Store) -> dual.DualState:
    problem, structure = store.problem, job.network.structure
    chain = problem.chain
    edge_offsets = problem.offsets if chain.per_position else np.arange(2)
    state = dual.DualState(
        nodes=store.allocate(store.tokens * chain.stride),
        edges=store.allocate(_edge_matrices(store) * chain.width),
        node_overlaps=_overlaps(problem.nodes, problem.offsets, structure.nodes.count),
        edge_overlaps=_overlaps(problem.edges, edge_offsets, structure.edges.count),
        gaps=np.ones(store.sentences),
    )
    dual.add_gold(problem, 1.0, state)
    return state


def _overlaps(bags: Bags, offsets: Offsets, attributes: int) -> Floats:
    overlaps = zeros(len(bags.starts) - 1)
    dual.measure_overlaps(bags, offsets, zeros(attributes), overlaps)
    return overlaps


def _by_gap(state: dual.DualState, random: np.random.Generator) -> Offsets:
    """As many visits as there are sentences, each sentence getting close to its share."""
    need = np.sqrt(state.gaps) + 1e-30
    visits = np.cumsum((1 - EVEN_SHARE) * need / need.mean() + EVEN_SHARE)
    counts = np.diff(np.floor(visits + random.random()), prepend=0).astype(np.int64)
    return np.repeat(np.arange(len(need)), counts)
