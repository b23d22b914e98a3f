"""Kernels for steps of dual coordinate ascent, one piece at a time. See learning/learners/dual.py."""

from typing import NamedTuple

import numpy as np

from crftool.base.arrays import CACHE_LINE, LANES, Array, Doubles, Floats, Offsets
from crftool.kernels.lattices.chain import Chain, Tables, edge_size, from_token
from crftool.kernels.lattices.gold import between
from crftool.kernels.lattices.lattice import forward_backward, subtract_gold
from crftool.kernels.lattices.matrices import add_scaled, copy
from crftool.kernels.lattices.scoring import (
    Bags,
    Threshold,
    entries,
    gather_token,
    prefetch_rows,
    value_of,
)
from crftool.kernels.learning.online import Problem, Scratch, edge_rows, score, update
from crftool.kernels.learning.pieces import Pieces, receive, send
from crftool.kernels.runtime.access import add_to_item, item, prefetch, set_item, tail, variable
from crftool.kernels.runtime.jit import inlined, inner, kernel
from crftool.kernels.runtime.simd import lane_sum, load, maximum, splat, store

# Two tokens that share an attribute are taken to have this much of their change in common.
CORRELATION = 0.15


class State(NamedTuple):
    """The dual variables of a batch, and the arrays that a step on them needs."""

    sums: Floats  # for each weight, -sum(features * kept residuals) / stiffness, and the proximal term
    stiffness: float  # the L2 coefficient, with the proximal term's added
    threshold: Threshold  # l1 / stiffness
    kept: Tables  # the kept residuals: [N, P], and a matrix for each position or each piece
    node_overlaps: Floats  # [N] the penalty's curvature for each token's nodes; see `measure_overlaps`
    edge_overlaps: Floats  # [N or 1] the penalty's curvature for each matrix of edges
    gaps: Doubles  # [K] how far each piece's kept residuals were from the model's at its last visit
    marginals: Floats  # [T, P] scratch for the node marginals of the current piece


@kernel
def measure_overlaps(
    bags: Bags, preconditioned: Bags, offsets: Offsets, totals: Floats, overlaps: Floats
) -> None:
    """Fill `overlaps`, from which the penalty's curvature along a change in the residuals is estimated.

    Along a change d, that curvature is about sum_t overlaps[t] * |d[t]|^2 / stiffness. Here overlaps[t] =
    |x[t]| . |preconditioned x[t]|, plus CORRELATION times the same product with each other token of t's
    piece. With a correlation of 1 this would be a bound, by Cauchy-Schwarz. `totals` [A] must be zeros,
    and is left so.
    """
    for piece in range(len(offsets) - 1):
        own = range(item(bags.starts, offsets[piece]), item(bags.starts, offsets[piece + 1]))
        for entry in own:
            add_to_item(totals, item(bags.ids, entry), abs(value_of(preconditioned, entry)))
        for t in range(offsets[piece], offsets[piece + 1]):
            with_itself = with_all = np.float32(0)
            for entry in entries(bags, t):
                value = abs(value_of(bags, entry))
                with_itself += value * abs(value_of(preconditioned, entry))
                with_all += value * item(totals, item(bags.ids, entry))
            set_item(overlaps, t, with_itself + CORRELATION * (with_all - with_itself))
        for entry in own:
            set_item(totals, item(bags.ids, entry), 0)


@inlined
def _score(problem: Problem, start: int, end: int, coming: range, state: State, scores: Tables) -> None:
    """Score the tokens [start, end) with the weights that the sums stand for, less the anchor.

    Meanwhile, it prefetches the sums of the `coming` tokens.
    """
    chain, nodes, placement = problem.chain, problem.nodes, problem.node_placement
    sums, threshold = state.sums, state.threshold
    for t in range(max(end - start, len(coming))):
        if t < len(coming):
            prefetch_rows(nodes, coming.start + t, placement, sums)
        if t < end - start:
            gather_token(nodes, start + t, placement, sums, threshold, tail(scores.nodes, t * chain.stride))

    first, last = edge_rows(chain, start, end)
    edge_sums = tail(sums, problem.node_size)
    for row in range(first, last):
        matrix = tail(scores.edges, (row - first) * chain.width)
        gather_token(problem.edges, row, problem.edge_placement, edge_sums, threshold, matrix)


@inlined
def _subtract(change: Floats, kept: Floats, rows: int, width: int, overlaps: Floats) -> float:
    """Subtract `kept` from `change`, and return the penalty's curvature along that, times the stiffness."""
    curvature = splat(0)
    for row in range(rows):
        squares = splat(0)
        for k in range(row * width, (row + 1) * width, LANES):
            difference = load(change, k) - load(kept, k)
            store(change, k, difference)
            squares += difference * difference
        curvature += squares * item(overlaps, row)
    return np.float64(lane_sum(curvature))


@inlined
def _entropy_curvature(chain: Chain, length: int, marginals: Floats, change: Floats) -> tuple[float, float]:
    """Return the entropy's curvature along the change that leads to these marginals, in two forms.

    The first is the chain's curvature, and the second is the sum of its tokens' curvatures.

    A token's is sum(change^2 / marginal), taken halfway. Neighbours mostly change together, as one choice
    between two readings, so for the chain only each rise over the token before is counted.
    """
    rises = total = before = np.float32(0)
    for t in range(length):
        terms = splat(0)
        for k in range(t * chain.stride, (t + 1) * chain.stride, LANES):
            difference = load(change, k)
            half = difference * 0.5
            # Neither end is negative, though it may seem so where the gold marginals have moved too.
            halfway = maximum(load(marginals, k) - half, maximum(half, half * -1))
            terms += difference * difference / (halfway + 1e-12)
        own = lane_sum(terms)
        rises += max(own - before, np.float32(0))
        total += own
        before = own
    return np.float64(rises if chain.has_edges else total), np.float64(total)


@inlined
def _prefetch_block(array: Array, start: int, end: int) -> None:
    for at in range(start, end, CACHE_LINE // array.itemsize):
        prefetch(array, at)
    prefetch(array, end)


@inlined
def _tokens_of(pieces: Pieces, order: Offsets, visit: int) -> range:
    """Return the tokens of the piece at that visit, or those of the last visit if there are fewer visits."""
    k = item(order, min(visit, len(order) - 1))
    return range(item(pieces.offsets, k), item(pieces.offsets, k + 1))


@inlined
def _prefetch_coming(problem: Problem, pieces: Pieces, order: Offsets, visit: int, state: State) -> None:
    """Prefetch what the coming visits will read.

    A piece's bounds lead to its bags, and those to its attributes, so each is fetched a visit apart.
    """
    prefetch(pieces.offsets, item(order, min(visit + 4, len(order) - 1)))
    tokens = _tokens_of(pieces, order, visit + 3)
    _prefetch_block(problem.nodes.starts, tokens.start, tokens.stop)
    _prefetch_block(problem.targets.codes, tokens.start, tokens.stop)
    _prefetch_block(state.node_overlaps, tokens.start, tokens.stop)
    tokens = _tokens_of(pieces, order, visit + 2)
    starts = problem.nodes.starts
    _prefetch_block(problem.nodes.ids, item(starts, tokens.start), item(starts, tokens.stop))


@inner
def _find_residuals(
    problem: Problem,
    preconditioned: Problem,
    pieces: Pieces,
    k: int,
    coming: range,
    anchor: Floats | None,
    state: State,
    scratch: Scratch,
) -> Tables:
    """Return the model's residuals for piece k's own tokens, and leave their marginals in the state."""
    chain, stride = problem.chain, problem.chain.stride
    scores, residuals, work = scratch
    joints = 1 if pieces.continues[k] else 0
    first = pieces.offsets[k] - joints
    end = pieces.offsets[k + 1]
    length = end - first

    _score(preconditioned, first, end, coming, state, scores)
    if anchor is not None:
        score(problem, first, end, anchor, residuals)
        add_scaled(scores.nodes, residuals.nodes, length * stride, 1.0)
        add_scaled(scores.edges, residuals.edges, edge_size(chain, length), 1.0)
    receive(chain, pieces, k, length, scores.nodes)
    forward_backward(chain, length, scores, residuals, work, variable(False))
    send(chain, pieces, k, length, residuals.nodes)

    copy(state.marginals, tail(residuals.nodes, joints * stride), (length - joints) * stride)
    subtract_gold(chain, between(problem.targets, first, end), scores, residuals, work, variable(False))
    return from_token(chain, residuals, joints)


@kernel
def ascend(
    problem: Problem,
    preconditioned: Problem,
    pieces: Pieces,
    order: Offsets,
    damping: float,
    anchor: Floats | None,
    state: State,
    scratch: Scratch,
) -> None:
    """Move each piece's kept residuals towards the model's by Newton's step, and the sums with them."""
    chain = problem.chain
    stride = problem.chain.stride
    width = problem.chain.width
    for visit, k in enumerate(order):
        start, end = pieces.offsets[k], pieces.offsets[k + 1]
        length = end - start
        kept_nodes = tail(state.kept.nodes, start * stride)
        kept_edges = tail(state.kept.edges, (start if chain.per_position else k) * width)
        _prefetch_coming(problem, pieces, order, visit, state)
        _prefetch_block(kept_nodes, 0, length * stride)
        _prefetch_block(kept_edges, 0, width)

        coming = _tokens_of(pieces, order, visit + 1)
        change = _find_residuals(problem, preconditioned, pieces, k, coming, anchor, state, scratch)
        first, last = edge_rows(chain, start, end)
        penalty = _subtract(change.nodes, kept_nodes, length, stride, tail(state.node_overlaps, start))
        penalty += _subtract(change.edges, kept_edges, last - first, width, tail(state.edge_overlaps, first))
        entropy, state.gaps[k] = _entropy_curvature(chain, length, state.marginals, change.nodes)
        step = entropy / (entropy + damping * penalty / state.stiffness + 1e-30)

        add_scaled(kept_nodes, change.nodes, length * stride, step)
        add_scaled(kept_edges, change.edges, edge_size(chain, length), step)
        update(problem, start, end, change, -step / state.stiffness, state.sums)
