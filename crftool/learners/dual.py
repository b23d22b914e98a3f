"""Proximal dual coordinate ascent.

After Shalev-Shwartz and Zhang (Mathematical Programming, 2016), and for CRFs Le Priol, Piché and
Lacoste-Julien (UAI 2018). Each sentence, or each piece of a long one, keeps residuals of its own. Under L2,

    weights = anchor - sum(features * kept residuals) / l2

throughout. A step moves one piece's kept residuals towards the model's, by a Newton step on the dual: the
entropy's curvature against the penalty's. The optimum is where the two agree everywhere, so pieces are
revisited by how much they disagree.

L1 puts a soft threshold on that sum. Steps are short where the penalty is slack: under L1, or for an
attribute with large values. There a *proximal term* adds stiffness, by pulling towards the weights of the
pass before. It vanishes as they come to rest, so the optimum is the same.

Both curvatures are estimates, so the true objective is watched, on other threads during the next pass.
"""

import math
from collections.abc import Iterator

import numpy as np

from crftool.arrays import Doubles, Floats, Offsets, zeros
from crftool.kernels.lattices.chain import Tables
from crftool.kernels.lattices.scoring import Bags
from crftool.kernels.learning.dual import State, ascend, measure_overlaps
from crftool.kernels.learning.online import make_scratch, scratch_bytes
from crftool.learners.interface import Job, Pass, Passes, Stop
from crftool.learners.pace import Pace
from crftool.learners.penalty import Penalty
from crftool.learners.pieces import make_pieces, piece_offsets
from crftool.learners.progress import Convergence
from crftool.learners.store import Store

SHORTEST_WINDOW = 2
PROXIMAL_WINDOW = 8  # more passes in it under a proximal term, with which the weights creep on
GAP_LEFT = 0.25  # without one, what remains to be gained is under this share of the gap
MAX_IDLE_ALONE = 30  # passes without progress, if there is no successor
EVEN_SHARE = 0.1  # of the visits, spread evenly rather than by gap


def memory(size: int, store: Store) -> int:
    chain = store.problem.chain
    pieces, matrices, longest = _sizes(store, piece_offsets(store.problem))
    floats = 2 * size + store.tokens * (chain.stride + 2) + matrices * chain.width
    floats += pieces * (2 * chain.stride + 20)  # its messages, and its place in the order
    return 4 * (floats + longest * chain.stride) + scratch_bytes(chain, longest)


def _sizes(store: Store, offsets: Offsets) -> tuple[int, int, int]:
    """The pieces, the matrices that they keep, and the tokens of the longest with its joint."""
    pieces = len(offsets) - 1
    matrices = store.tokens if store.problem.chain.per_position else pieces
    return pieces, matrices, int(np.diff(offsets).max()) + 1


def learn(job: Job, store: Store) -> Passes:
    ascent = _Ascent(job, store)
    proximal_share = _proximal_share(job)
    convergence = Convergence(job.tolerance, SHORTEST_WINDOW + round(PROXIMAL_WINDOW * proximal_share**2))
    pace = Pace(job.loss.noise)
    for _ in ascent.one_pass(pace.damping):
        pass
    while True:
        weights, gap = ascent.settle()
        with job.workers.meanwhile(ascent.one_pass(pace.damping)) as finish_pass:
            objective = job.objective(weights)
            yield Pass(weights, objective)
            if convergence.reached(objective, math.inf if proximal_share else GAP_LEFT * gap):
                return convergence.stop
            pace.record(objective, gap)
            if job.has_successor and pace.is_slow:
                return Stop("progress is slow", hands_over=True)
            if pace.idle_passes >= MAX_IDLE_ALONE:
                return Stop("the objective no longer falls, and L-BFGS would not fit in memory")
            finish_pass()


def _stiffness(penalty: Penalty) -> float:
    """More of it steadies the steps, but slows the weights' approach, unless L2 pulls them along."""
    return penalty.l1 + penalty.l2 + 3 * min(penalty.l1, penalty.l2)


def _proximal_share(job: Job) -> float:
    """Of the stiffness, for the weight that has most."""
    return 1.0 if job.magnitudes is not None else 1 - job.penalty.l2 / _stiffness(job.penalty)


class _Ascent:
    def __init__(self, job: Job, store: Store) -> None:
        self._job, self._store = job, store
        self._random = np.random.default_rng(job.settings.seed)
        self._pieces = make_pieces(store)
        self._settled, self._spare = job.weights, zeros(len(job.weights))

        problem, tempered, chain = store.problem, store.tempered, store.problem.chain
        offsets, structure = self._pieces.offsets, job.network.structure
        pieces, matrices, longest = _sizes(store, offsets)
        edge_offsets = offsets if chain.per_position else np.arange(2)
        stiffness = _stiffness(job.penalty)
        self._scratch = make_scratch(chain, longest)
        self._state = State(
            sums=zeros(len(job.weights)),
            stiffness=stiffness,
            threshold=np.float32(job.penalty.l1 / stiffness),
            kept=Tables(store.allocate(store.tokens * chain.stride), store.allocate(matrices * chain.width)),
            node_overlaps=self._overlaps(problem.nodes, tempered.nodes, offsets, structure.nodes.count),
            edge_overlaps=self._overlaps(problem.edges, tempered.edges, edge_offsets, structure.edges.count),
            gaps=np.ones(pieces),
            marginals=zeros(longest * chain.stride),
        )

    def one_pass(self, damping: float) -> Iterator[None]:
        """Yields between its calls to the kernel."""
        store, pieces, anchor = self._store, self._pieces, self._job.penalty.anchor
        order = store.order(_visits(self._state.gaps, self._random), self._random)
        for some in store.in_calls(order, pieces.offsets):
            ascend(store.problem, store.tempered, pieces, some, damping, anchor, self._state, self._scratch)
            yield

    def settle(self) -> tuple[Floats, float]:
        """The weights that the sums now stand for, intact until the call after next; and the summed gap."""
        job, state = self._job, self._state
        before, weights = self._settled, self._spare
        job.penalty.proximal_step(state.sums, state.stiffness, job.magnitudes, before, weights, job.sweep)
        self._settled, self._spare = weights, before
        return weights, float(state.gaps.sum())

    def _overlaps(self, bags: Bags, tempered: Bags, offsets: Offsets, attributes: int) -> Floats:
        overlaps = self._store.allocate(len(bags.starts) - 1)
        measure_overlaps(bags, tempered, offsets, zeros(attributes), overlaps)
        return overlaps


def _visits(gaps: Doubles, random: np.random.Generator) -> Offsets:
    """How often to visit each piece: close to its share of as many visits as there are pieces."""
    need = np.sqrt(gaps) + 1e-30
    shares = (1 - EVEN_SHARE) * need / need.mean() + EVEN_SHARE
    so_far: Offsets = (np.cumsum(shares) + random.random()).astype(np.int64)
    return np.diff(so_far, prepend=0)
