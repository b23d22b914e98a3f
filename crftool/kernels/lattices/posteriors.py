"""Forward-backward for tagging, on rescaled float64 probabilities (Rabiner, 1989, section V.A).

Scores become *factors*, which are their exponentials less the highest score of the row or matrix. Let
c[t] be the sum of alpha[t]. Each token's factors are also divided by c[t - 1], which keeps alpha below 1:

    alpha[t, j] = factor[t, j] * sum_i alpha[t - 1, i] * matrix[t, i, j]
    beta[t - 1, i] = sum_j matrix[t, i, j] * factor[t, j] * beta[t, j]

The last row of beta is 1 / c[T - 1]. Then alpha * beta is the marginal, and log Z is the sum of all log c[t]
and of the scores that were subtracted.

A banned label or pair has the factor 0, and `exp` raises any other to at least e**-240. So as long as every
positive alpha is at least SMALLEST, no product has underflowed to 0, and what `exp` added is less than a
rounding error. A sentence with a smaller alpha is redone by the logsumexp lattice, and its tables then hold
logarithms.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from crftool.base.arrays import LANES, Doubles, Flags, Floats, Ids
from crftool.kernels.lattices.chain import Chain, Tables, from_token
from crftool.kernels.lattices.logsumexp import exponentials, log_tables
from crftool.kernels.lattices.potentials import Potentials, state_at
from crftool.kernels.runtime.access import item, set_item, tail, variable
from crftool.kernels.runtime.jit import inlined, inner, light_kernel
from crftool.kernels.runtime.simd import (
    WIDE_EXP_FLOOR,
    exp,
    lane_max,
    lane_sum,
    load,
    maximum,
    minimum,
    splat,
    store,
    where_above,
    widen,
)

SMALLEST = math.exp(WIDE_EXP_FLOOR + 40)  # float64 cannot tell 1 + e**-40 from 1.
LARGEST_PRODUCT = 1e200  # A product between this and its inverse can take another c[t].


class Posteriors(NamedTuple):
    """The results of forward-backward on consecutive sentences, and its scratch arrays."""

    alpha: Doubles  # [N, P] the forward table
    beta: Doubles  # [N, P] the backward table
    factors: Doubles  # [N, P] the node factors, which are 0 wherever alpha is
    log_z: Doubles  # [S] each sentence's log Z
    in_logs: Flags  # [S] whether a sentence's alpha and beta are logarithms; it then has no factors
    matrix: Doubles  # [L, P] the edge factors that all positions share, or else those of one position
    rows: Doubles  # [2, P] scratch


def make_posteriors(chain: Chain, tokens: int, sentences: int) -> Posteriors:
    """Return room for that many tokens and sentences, with every sentence marked as `in_logs`."""
    alpha, beta, factors = np.empty((3, tokens * chain.stride))
    matrix = np.empty(chain.labels * chain.stride if chain.has_edges else 0)
    return Posteriors(
        alpha,
        beta,
        factors,
        np.empty(sentences),
        np.ones(sentences, bool),
        matrix,
        np.empty(2 * chain.stride),
    )


@inlined
def _live_scores(live: Floats, row: Floats, j: int) -> Any:
    """Return the vector of a row's scores from column j on, with -inf in the lanes past its end."""
    return where_above(load(live, j), 0, load(row, j), -np.inf)


@inlined
def _exponentiate(labels: int, live: Floats, scores: Floats, rows: int, out: Doubles) -> float:
    """Set out [rows, P] to the factors of scores [rows, L], and return the score that was subtracted."""
    stride = len(live)
    highest = splat(-np.inf)
    for i in range(rows):
        for j in range(0, stride, LANES):
            highest = maximum(_live_scores(live, tail(scores, i * labels), j), highest)
    top = np.float64(lane_max(highest))
    for i in range(rows):
        for j in range(0, stride, LANES):
            shifted = widen(_live_scores(live, tail(scores, i * labels), j)) - top
            store(out, i * stride + j, where_above(shifted, -np.inf, exp(shifted), 0))
    return top


@inner
def edge_factors(labels: int, live: Floats, edges: Floats, matrix: Doubles) -> float:
    """Fill `matrix` from the first matrix of `edges`, and return the score that was subtracted.

    Where each position has its own, it is computed at every use, since storing all would take much memory.
    """
    return _exponentiate(labels, live, edges, labels, matrix)


@inlined
def _arriving(chain: Chain, before: Doubles, matrix: Doubles, j: int) -> Any:
    """Return sum_i before[i] * matrix[i, k] for the vector of columns k from j on."""
    total = load(matrix, j) * item(before, 0)
    for i in range(1, chain.labels):
        total += load(matrix, i * chain.stride + j) * item(before, i)
    return total


@inlined
def _forward(
    chain: Chain, start: int, end: int, scores: Tables, edge_top: float, out: Posteriors
) -> tuple[float, float]:
    """Fill a sentence's factors and alpha. Return log Z (not finite if they are unsafe) and c[T - 1].

    `edge_top` is the score that was subtracted from a shared matrix.
    """
    labels, stride, zeros = chain.labels, chain.stride, widen(splat(0))
    log_z, product = 0.0, 1.0  # Z so far is exp(log_z) * product, which spares most logarithms.
    for row in range(start * stride, end * stride, stride):
        log_z += _exponentiate(
            labels, chain.live, tail(scores.nodes, row), variable(1), tail(out.factors, row)
        )

    total, shortfall = np.float64(1), zeros
    for t in range(start, end):
        has_matrix = chain.has_edges and t > start
        if has_matrix:
            if chain.per_position:
                edge_top = edge_factors(labels, chain.live, tail(scores.edges, t * chain.step), out.matrix)
            log_z += edge_top
        scale, sums = 1 / total, zeros
        for j in range(0, stride, LANES):
            arriving = zeros + total
            if has_matrix:
                arriving = _arriving(chain, tail(out.alpha, (t - 1) * stride), out.matrix, j)
            factors = load(out.factors, t * stride + j) * scale
            alpha = arriving * factors
            store(out.alpha, t * stride + j, alpha)
            # Without this, the beta of a state that no path reaches could overflow.
            store(out.factors, t * stride + j, where_above(alpha, 0, factors, 0))
            shortfall = minimum(where_above(alpha, 0, alpha - SMALLEST, 0), shortfall)
            sums += alpha
        total = lane_sum(sums)
        product *= total
        if not 1 / LARGEST_PRODUCT < product < LARGEST_PRODUCT:
            log_z, product = log_z + np.log(product), 1.0
    return (log_z + np.log(product) if lane_sum(shortfall) == 0 else np.nan), total


@inlined
def _backward(chain: Chain, start: int, end: int, edges: Floats, last_total: float, out: Posteriors) -> None:
    """Fill a sentence's beta, after `_forward`."""
    labels, stride, zeros = chain.labels, chain.stride, widen(splat(0))
    ahead = out.rows
    for j in range(0, stride, LANES):
        store(out.beta, (end - 1) * stride + j, zeros + 1 / last_total)
    for t in range(end - 1, start, -1):
        sums = zeros
        for j in range(0, stride, LANES):
            products = load(out.factors, t * stride + j) * load(out.beta, t * stride + j)
            store(ahead, j, products)
            sums += products
        beta = tail(out.beta, (t - 1) * stride)
        store(beta, stride - LANES, zeros)  # The padding must be finite.
        if chain.per_position:
            edge_factors(labels, chain.live, tail(edges, t * chain.step), out.matrix)
        for i in range(labels):
            if chain.has_edges:
                sums = load(out.matrix, i * stride) * load(ahead, 0)
                for j in range(LANES, stride, LANES):
                    sums += load(out.matrix, i * stride + j) * load(ahead, j)
            set_item(beta, i, lane_sum(sums))


def _cost(potentials: Potentials, sentences: int, **_: Any) -> float:
    chain = potentials.chain
    return potentials.size(sentences) * (8 + 2 * chain.labels if chain.has_edges else 8)


@light_kernel(_cost)
def find_posteriors(potentials: Potentials, out: Posteriors, wanted: Flags, sentences: int) -> int:
    """Fill `out` for the sentences that are `wanted` [S]. Return how many are left for `redo_in_logs`."""
    chain, offsets, scores, _ = potentials
    edge_top = 0.0
    if chain.has_edges and not chain.per_position:
        edge_top = edge_factors(chain.labels, chain.live, scores.edges, out.matrix)
    left = 0
    for sentence in range(sentences):
        if wanted[sentence]:
            start, end = item(offsets, sentence), item(offsets, sentence + 1)
            log_z, last_total = _forward(chain, start, end, scores, edge_top, out)
            is_safe = abs(log_z) < np.inf
            out.log_z[sentence], out.in_logs[sentence] = log_z, not is_safe
            if is_safe:
                _backward(chain, start, end, scores.edges, last_total, out)
            else:
                left += 1
    return left


def redo_in_logs(potentials: Potentials, out: Posteriors, wanted: Flags, sentences: int) -> None:
    """Run the logsumexp lattice on the `wanted` sentences that `out.in_logs` marks.

    It is a kernel of its own, so that only a model with extreme scores pays for compiling it.
    """
    _fill_logs(potentials, exponentials(potentials.chain, potentials.scores.edges), out, wanted, sentences)


@light_kernel(_cost)
def _fill_logs(
    potentials: Potentials, factors: Doubles | None, out: Posteriors, wanted: Flags, sentences: int
) -> None:
    chain, offsets, scores, _ = potentials
    for sentence in range(sentences):
        if wanted[sentence] and out.in_logs[sentence]:
            start, end = item(offsets, sentence), item(offsets, sentence + 1)
            alpha, beta = tail(out.alpha, start * chain.stride), tail(out.beta, start * chain.stride)
            own = from_token(chain, scores, start)
            out.log_z[sentence] = log_tables(chain, end - start, own, factors, alpha, beta, out.rows)


@inlined
def _masses(labels: int, alpha: Doubles, beta: Doubles, in_logs: bool, out: Doubles) -> float:
    """Fill `out` with a multiple of one token's marginals, and return their sum."""
    top = -np.inf
    if in_logs:
        for j in range(labels):
            top = max(top, item(alpha, j) + item(beta, j))
    total = np.float64(0)
    for j in range(labels):
        mass = np.exp(item(alpha, j) + item(beta, j) - top) if in_logs else item(alpha, j) * item(beta, j)
        set_item(out, j, mass)
        total += mass
    return total


@light_kernel(lambda potentials, sentences, **_: 3 * potentials.size(sentences))
def find_marginals(
    potentials: Potentials, posteriors: Posteriors, groups: Ids, width: int, out: Doubles, sentences: int
) -> None:
    """Fill out [N, width] with the probability of each group of states. `groups` has each state's group.

    Each row is normalised by itself, so it sums to 1 even where log Z has lost its last digits.
    """
    chain, offsets, _, _ = potentials
    masses = posteriors.rows
    for sentence in range(sentences):
        for t in range(item(offsets, sentence), item(offsets, sentence + 1)):
            alpha, beta = tail(posteriors.alpha, t * chain.stride), tail(posteriors.beta, t * chain.stride)
            total = _masses(chain.labels, alpha, beta, posteriors.in_logs[sentence], masses)
            for group in range(width):
                set_item(out, t * width + group, 0.0)
            for j in range(chain.labels):
                at = t * width + item(groups, state_at(potentials, t, j))
                set_item(out, at, item(out, at) + item(masses, j) / total)


@light_kernel(lambda potentials, sentences, **_: potentials.size(sentences))
def find_gains(
    potentials: Potentials, marginals: Doubles, groups: Ids, width: int, out: Floats, sentences: int
) -> None:
    """Fill out [N, P] with the marginal of each column's group, or with -inf where its state is ruled out.

    These are the node scores of posterior decoding. The other arguments are as for `find_marginals`.
    """
    chain, offsets, scores, _ = potentials
    for t in range(item(offsets, sentences)):
        for j in range(chain.labels):
            gain = item(marginals, t * width + item(groups, state_at(potentials, t, j)))
            is_allowed = item(scores.nodes, t * chain.stride + j) > -np.inf
            set_item(out, t * chain.stride + j, gain if is_allowed else -np.inf)
