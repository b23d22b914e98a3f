"""Dual coordinate ascent on the pruned lattice, where a token's state does not grow with the labels.

Steps on the parts that many labels share are noisy, so a pass gives the mean of the weights that it went
through. That reaches the final accuracy in about half as many passes.
"""

from collections.abc import Callable, Generator

import numpy as np

from crftool.base.arrays import Floats, Offsets, zeros
from crftool.kernels.lattices.chain import Chain
from crftool.kernels.learning.penalties import decay
from crftool.kernels.learning.pruned_dual import LIST_LENGTH, Lists, State, ascend, make_scratch
from crftool.learning.learners import dual
from crftool.learning.learners.interface import Job, Passes
from crftool.learning.learners.store import ArraySpec, Batch, Extent, Per, StateSpec, Store, continuing

SAMPLES = 8  # The mean takes in the weights about this many times in a pass.
NO_DECAY = 0.0  # With this, `decay` only moves the mean.


def state_spec(chain: Chain) -> StateSpec:
    """Declare the arrays of `State` that last from pass to pass."""
    keys, values = ArraySpec(Per.TOKEN, LIST_LENGTH, np.int32), ArraySpec(Per.TOKEN, LIST_LENGTH)
    return {
        "labels": keys,
        "nodes": values,
        "pairs": keys,
        "edges": values,
        "node_overlaps": ArraySpec(Per.TOKEN),
        "gaps": ArraySpec(Per.PIECE, 1, np.float64),
    }


def bytes_needed(size: int, extent: Extent) -> int:
    """Return the bytes of the three vectors of weights and the order of visits. The scratch is small."""
    return 3 * 4 * size + dual.ORDER_BYTES * extent.pieces


def learn(job: Job, store: Store) -> Passes:
    return dual.converge(job, _PrunedAscent(job, store), shortest_window=1)


class _PrunedAscent(dual.Ascent):
    """Ascent that keeps short lists of residuals."""

    def __init__(self, job: Job, store: Store) -> None:
        size = len(job.weights)
        super().__init__(job, store, zeros(size), zeros(size))
        self._mean = job.state.keep("mean", zeros(size))  # the mean of the sums during the last pass

    def one_pass(self, damping: float) -> Generator[int, None, None]:
        samples = visited = 0
        for visits in super().one_pass(damping):
            visited += visits
            if samples * self._store.extent.pieces < SAMPLES * visited:
                samples += 1
                # Sample n counts in proportion to n, since the later ones are nearer the optimum.
                decay(self._sums, None, None, NO_DECAY, 2 / (samples + 1), self._mean)
            yield visits

    def settle(self) -> tuple[Floats, float]:
        weights, gap = super().settle()
        weights += self._mean - self._sums
        return weights, gap

    def _stepper(self, batch: Batch, damping: float) -> Callable[[Offsets], None]:
        structure, kept, problem = self._job.network.structure, batch.state, batch.problem
        pruning = structure.pruning
        assert pruning
        state = State(
            sums=structure.tables(self._sums),
            l2=self._job.penalty.l2,
            nodes=Lists(kept["labels"], kept["nodes"]),
            edges=Lists(kept["pairs"], kept["edges"]),
            overlaps=kept["node_overlaps"],
            gaps=kept["gaps"],
        )
        anchor = None if self._job.penalty.anchor is None else structure.tables(self._job.penalty.anchor)
        pieces = batch.piece_offsets, continuing(problem.chain, problem.offsets, batch.piece_offsets)
        data = problem.nodes, problem.targets, *pieces
        scratch = make_scratch(pruning, self._store.extent.longest_piece + 1)  # A piece may follow a token.
        return lambda visits: ascend(pruning, *data, visits, damping, anchor, state, scratch)
