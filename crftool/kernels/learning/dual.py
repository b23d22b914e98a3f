"""One step of dual coordinate ascent for each of some sentences. learners/dual.py explains the method."""

from typing import NamedTuple

import numpy as np

from crftool.arrays import LANES, Doubles, Floats, Offsets
from crftool.kernels.lattices.chain import Chain, Tables
from crftool.kernels.lattices.lattice import add_path, forward_backward
from crftool.kernels.lattices.matrices import add_scaled
from crftool.kernels.lattices.scoring import Bags, entries, value_of
from crftool.kernels.learning.online import Problem, Scratch, edge_rows, score, update
from crftool.kernels.runtime.access import add_to_item, item, prefetch, set_item, tail, variable
from crftool.kernels.runtime.jit import inlined, inner, kernel
from crftool.kernels.runtime.simd import lane_sum, load, maximum, splat, store


class DualState(NamedTuple):
    nodes: Floats  # [N, P] the kept marginals
    edges: Floats  # [S or N, W]
    node_overlaps: Floats  # [N] see measure_overlaps
    edge_overlaps: Floats  # [1 or N]
    gaps: Doubles  # [S] how far each sentence's kept marginals were from the model's at its last visit


@kernel
def measure_overlaps(bags: Bags, offsets: Offsets, totals: Floats, overlaps: Floats) -> None:
    """overlaps[t] = the sum of |x[t]| . |x[u]| over the tokens u of t's sentence. `totals` [A] is zeros.

    By Cauchy-Schwarz, moving the marginals by d moves the weights by at most sum_t overlaps[t] * |d[t]|^2.
    """
    for sentence in range(len(offsets) - 1):
        own = range(item(bags.starts, offsets[sentence]), item(bags.starts, offsets[sentence + 1]))
        for entry in own:
            add_to_item(totals, item(bags.ids, entry), abs(value_of(bags, entry)))
        for t in range(offsets[sentence], offsets[sentence + 1]):
            overlap = np.float32(0)
            for entry in entries(bags, t):
                overlap += item(totals, item(bags.ids, entry)) * abs(value_of(bags, entry))
            set_item(overlaps, t, overlap)
        for entry in own:
            set_item(totals, item(bags.ids, entry), 0)


@inlined
def _kept(chain: Chain, state: DualState, sentence: int, start: int) -> Tables:
    matrix = start if chain.per_position else sentence
    return Tables(tail(state.nodes, start * chain.stride), tail(state.edges, matrix * chain.width))


@kernel
def add_gold(problem: Problem, amount: float, state: DualState) -> None:
    """Add `amount` to the kept marginals along every gold path."""
    for sentence in range(len(problem.offsets) - 1):
        start, end = problem.offsets[sentence], problem.offsets[sentence + 1]
        kept = _kept(problem.chain, state, sentence, start)
        add_path(problem.chain, problem.gold[start:end], amount, kept)


@inner
def _subtract(wanted: Floats, kept: Floats, rows: int, width: int, overlaps: Floats) -> tuple[float, float]:
    """wanted -= kept. Returns the curvature of the entropy along that move, and of the weights' norm."""
    entropy, norm = splat(0), splat(0)
    for row in range(rows):
        squares = splat(0)
        for k in range(row * width, (row + 1) * width, LANES):
            new, old = load(wanted, k), load(kept, k)
            change = new - old
            store(wanted, k, change)
            squares += change * change
            entropy += change * change / (maximum(new + old, splat(0)) * 0.5 + 1e-12)
        norm += squares * item(overlaps, row)
    return np.float64(lane_sum(entropy)), np.float64(lane_sum(norm))


@kernel
def ascend(
    problem: Problem,
    order: Offsets,
    cost: float,
    damping: float,
    weights: Floats,
    state: DualState,
    scratch: Scratch,
) -> None:
    """Move each sentence's kept marginals towards the model's, and the weights with them."""
    chain = problem.chain
    scores, change, work = scratch
    for sentence in order:
        start, end = problem.offsets[sentence], problem.offsets[sentence + 1]
        first, last = edge_rows(chain, start, end)
        kept = _kept(chain, state, sentence, start)
        for k in range(0, (end - start) * chain.stride, 2 * LANES):
            prefetch(kept.nodes, k)
        score(problem, start, end, weights, scores)
        forward_backward(chain, end - start, scores, change, work, variable(False))
        entropy, node_norm = _subtract(
            change.nodes, kept.nodes, end - start, chain.stride, tail(state.node_overlaps, start)
        )
        _, edge_norm = _subtract(
            change.edges, kept.edges, last - first, chain.width, tail(state.edge_overlaps, first)
        )
        step = entropy / (entropy + damping * cost * (node_norm + edge_norm) + 1e-30)
        state.gaps[sentence] = entropy
        add_scaled(kept.nodes, change.nodes, (end - start) * chain.stride, step)
        add_scaled(kept.edges, change.edges, (last - first) * chain.width, step)
        update(problem, start, end, change, -cost * step, weights)
