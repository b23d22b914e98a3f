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
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Doubles, Floats, Offsets, zeros
from crftool.kernels.lattices.chain import Chain, Tables
from crftool.kernels.learning.dual import State, ascend, measure_overlaps
from crftool.kernels.learning.online import Scratch, make_scratch
from crftool.kernels.learning.penalties import proximal_step
from crftool.kernels.learning.pieces import Pieces
from crftool.learning.learners.convergence import Convergence
from crftool.learning.learners.interface import Job, Pass, Passes, Stop
from crftool.learning.learners.store import (
    ArraySpec,
    Batch,
    Extent,
    Per,
    StateSpec,
    Store,
    continuing,
    random_order,
)
from crftool.learning.objective.allocation import allocated_bytes
from crftool.learning.objective.loss import Penalty

FIRST_DAMPING = 0.55  # It multiplies the penalty's curvature, and is under 1 as the entropy's is taken low.
MORE_DAMPING = 1.2  # The damping grows by this factor after each pass that raised the objective.
HEAVY_DAMPING, MAX_DAMPING = 3.0, 5.0
MAX_IDLE = 8  # It hands over after this many idle passes, in which L-BFGS would about halve its error.
MAX_IDLE_ALONE = 30  # Without a successor, it stops after this many idle passes.
SHORTEST_WINDOW = 2  # Convergence is judged over a window of at least this many passes.
PROXIMAL_WINDOW = 8  # A proximal term makes the weights creep on, so it adds up to this many passes.
GAP_LEFT = 0.25  # Without a proximal term, what remains to be gained is under this share of the gap.
EVEN_SHARE = 0.1  # This share of the visits is spread evenly rather than by gap.
ELASTIC_STIFFNESS = 3  # Under both penalties, this multiple of the smaller is added to the stiffness.
LEAST_NEED = 1e-30  # It keeps the visits even, and defined, while every gap is zero.
ORDER_BYTES = 80  # Drawing the order of visits takes this much for each piece.


class Pace:
    """A monitor of progress, which damps steps that overshoot and says when L-BFGS would do better."""

    def __init__(self, noise: float) -> None:
        self.damping = FIRST_DAMPING
        self._noise = noise
        self._objectives: list[float] = []
        self._gaps: list[float] = []

    def record(self, objective: float, gap: float) -> None:
        """Record a pass, and raise the damping if the objective rose."""
        if self._objectives and objective > self._objectives[-1] + self._noise:
            self.damping = min(self.damping * MORE_DAMPING, MAX_DAMPING)
        self._objectives.append(objective)
        self._gaps.append(gap)

    @property
    def idle_passes(self) -> int:
        """The number of passes since the lowest objective."""
        return len(self._objectives) - 1 - int(np.argmin(self._objectives))

    @property
    def is_heavily_damped(self) -> bool:
        """Whether its steps are so short that an objective at rest says little of the optimum."""
        return self.damping > HEAVY_DAMPING

    @property
    def is_slow(self) -> bool:
        """Whether it is idle, or the later half of the run has failed to halve the gap."""
        gaps = self._gaps
        window = max(MAX_IDLE, len(gaps) // 2)
        return self.idle_passes >= MAX_IDLE or (len(gaps) > window and gaps[-1] > gaps[-1 - window] / 2)


def state_spec(chain: Chain) -> StateSpec:
    """Declare the arrays of `State` and `Pieces` that last from pass to pass."""
    return {
        "nodes": ArraySpec(Per.TOKEN, chain.stride),
        "edges": ArraySpec(Per.TOKEN if chain.per_position else Per.PIECE, chain.width),
        "node_overlaps": ArraySpec(Per.TOKEN),
        "edge_overlaps": ArraySpec(Per.TOKEN, 1 if chain.per_position else 0),
        "forward": ArraySpec(Per.PIECE, chain.stride),
        "backward": ArraySpec(Per.PIECE, chain.stride),
        "gaps": ArraySpec(Per.PIECE, 1, np.float64),
    }


class _Buffers(NamedTuple):
    """The arrays that the learner allocates once for the whole run."""

    sums: Floats  # See State.
    spare: Floats  # The next pass's weights go here.
    marginals: Floats  # [T, P] for one piece
    scratch: Scratch


def _allocate(chain: Chain, size: int, longest_piece: int) -> _Buffers:
    tokens = longest_piece + 1  # A piece is scored with its joint.
    return _Buffers(zeros(size), zeros(size), zeros(tokens * chain.stride), make_scratch(chain, tokens))


def bytes_needed(size: int, extent: Extent) -> int:
    buffers = allocated_bytes(partial(_allocate, extent.chain), size, extent.longest_piece)
    return buffers + ORDER_BYTES * extent.pieces


def learn(job: Job, store: Store) -> Passes:
    return converge(job, _WholeAscent(job, store), SHORTEST_WINDOW)


def converge(job: Job, ascent: "Ascent", shortest_window: int) -> Passes:
    """Yield the weights after each pass, until the objective converges or progress is too slow."""
    proximal_share = _proximal_share(job)
    convergence = Convergence(job.tolerance, shortest_window + round(PROXIMAL_WINDOW * proximal_share**2))
    pace = Pace(job.loss.noise)
    if not ascent.passes:
        for _ in ascent.one_pass(pace.damping):
            pass
    while True:
        weights, gap = ascent.settle()
        with job.workers.in_background(ascent.one_pass(pace.damping)) as finish_pass:
            objective = job.objective(weights)
            yield Pass(weights, objective, pause=finish_pass)
            # While the gap is wide, the objective jumps about, and two passes may agree by chance.
            least_window = SHORTEST_WINDOW if gap > objective else 1
            if convergence.reached(objective, math.inf if proximal_share else GAP_LEFT * gap, least_window):
                return replace(convergence.stop, hands_over=pace.is_heavily_damped)
            pace.record(objective, gap)
            if job.has_successor and pace.is_slow:
                return Stop("progress is slow", hands_over=True)
            if pace.idle_passes >= MAX_IDLE_ALONE:
                return Stop("the objective no longer falls, and L-BFGS cannot take over")
            finish_pass()


def _stiffness(penalty: Penalty) -> float:
    """Return the L2 coefficient that the steps work with, which includes the proximal term's.

    More of it steadies the steps, but slows the weights' approach, unless L2 pulls them along.
    """
    return penalty.l1 + penalty.l2 + ELASTIC_STIFFNESS * min(penalty.l1, penalty.l2)


def _proximal_share(job: Job) -> float:
    """Return the proximal term's share of the stiffness, for the weight where that is largest."""
    return 1.0 if job.magnitudes is not None else 1 - job.penalty.l2 / _stiffness(job.penalty)


class Ascent(ABC):
    """The state of dual coordinate ascent, which makes passes and turns their sums into weights."""

    def __init__(self, job: Job, store: Store, sums: Floats, spare: Floats) -> None:
        self._job = job
        self._store = store
        self._stiffness = _stiffness(job.penalty)
        self._settled = job.weights
        self._sums, self._spare = sums, spare
        job.state.keep("sums", self._sums)
        self._gap = job.state.number("gap", np.float64)
        self.passes = job.state.number("passes")

    def one_pass(self, damping: float) -> Generator[int, None, None]:
        """Make one pass over the store, yielding the number of visits in each call to the kernel."""
        random = self._job.random
        self._gap.fill(0)
        for batch in self._store.batches(random):
            gaps, offsets = batch.state["gaps"], batch.piece_offsets
            if not self.passes:
                totals = zeros(self._job.network.structure.nodes.count)
                nodes = batch.problem.nodes, batch.preconditioned.nodes
                measure_overlaps(*nodes, offsets, totals, batch.state["node_overlaps"])
            step = self._stepper(batch, damping)
            for visits in batch.in_calls(random_order(_visits(gaps, random), random), offsets):
                step(visits)
                yield len(visits)
            self._gap += gaps.sum()
        self.passes += 1

    @abstractmethod
    def _stepper(self, batch: Batch, damping: float) -> Callable[[Offsets], None]:
        """Return a function that takes a step on each of the batch's pieces that it is given, in turn."""

    def settle(self) -> tuple[Floats, float]:
        """Return the weights that the sums now stand for, and the summed gap.

        The weights minimise a linear function, the penalty and a proximal term. That term pulls towards the
        last weights, and brings each weight's L2 coefficient up to stiffness * magnitude. The sums hold the
        downhill slope of the function and the term at the anchor, over the stiffness. Afterwards they hold
        that for a term which pulls towards the new weights, which stay intact until the call after next.
        """
        job, before, weights = self._job, self._settled, self._spare
        anchor, magnitudes = job.penalty.anchor, job.magnitudes
        threshold, l2_share = job.penalty.l1 / self._stiffness, job.penalty.l2 / self._stiffness
        job.sweep(proximal_step, self._sums, anchor, magnitudes, threshold, l2_share, before, weights)
        self._settled, self._spare = weights, before
        return weights, float(self._gap)


class _WholeAscent(Ascent):
    """Ascent on the whole lattice, which keeps a residual for every label and pair of labels."""

    def __init__(self, job: Job, store: Store) -> None:
        buffers = _allocate(store.extent.chain, len(job.weights), store.extent.longest_piece)
        super().__init__(job, store, buffers.sums, buffers.spare)
        self._marginals, self._scratch = buffers.marginals, buffers.scratch

    def _stepper(self, batch: Batch, damping: float) -> Callable[[Offsets], None]:
        problems, pieces, state = (
            (batch.problem, batch.preconditioned),
            _pieces_of(batch),
            self._state_of(batch),
        )
        anchor = self._job.penalty.anchor
        return lambda visits: ascend(*problems, pieces, visits, damping, anchor, state, self._scratch)

    def _state_of(self, batch: Batch) -> State:
        """Return the kernel's state for a batch. On the first pass, this measures the edges' overlaps."""
        problem, preconditioned, kept = batch.problem, batch.preconditioned, batch.state
        structure, offsets = self._job.network.structure, batch.piece_offsets
        node_overlaps, edge_overlaps = kept["node_overlaps"], kept["edge_overlaps"]
        if not problem.chain.per_position:  # All positions share one row.
            offsets = np.arange(2)
            edge_overlaps = zeros(1)
        if not (self.passes and problem.chain.per_position):
            measure_overlaps(
                problem.edges, preconditioned.edges, offsets, zeros(structure.edges.count), edge_overlaps
            )
        l1 = self._job.penalty.l1
        return State(
            sums=self._sums,
            stiffness=self._stiffness,
            threshold=np.float32(l1 / self._stiffness) if l1 else None,
            kept=Tables(kept["nodes"], kept["edges"]),
            node_overlaps=node_overlaps,
            edge_overlaps=edge_overlaps,
            gaps=kept["gaps"],
            marginals=self._marginals,
        )


def _pieces_of(batch: Batch) -> Pieces:
    problem, offsets = batch.problem, batch.piece_offsets
    continues = continuing(problem.chain, problem.offsets, offsets)
    return Pieces(offsets, continues, batch.state["forward"], batch.state["backward"])


def _visits(gaps: Doubles, random: np.random.Generator) -> Offsets:
    """Return how often to visit each piece: about once on average, and more if its gap is large."""
    need = np.sqrt(gaps) + LEAST_NEED
    shares = (1 - EVEN_SHARE) * need / need.mean() + EVEN_SHARE
    cumulative: Offsets = (np.cumsum(shares) + random.random()).astype(np.int64)
    return np.diff(cumulative, prepend=0)
