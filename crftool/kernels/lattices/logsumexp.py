"""The exact lattice: forward-backward on float64 logarithms.

alpha[t, j] is the log of the total mass of the paths up to label j at token t, and beta[t, j] is that of
their continuations (Sutton and McCallum, 2012, section 4.1):

    alpha[t, j] = node[t, j] + logsumexp_i(alpha[t - 1, i] + edge[t, i, j])
    beta[t - 1, i] = logsumexp_j(edge[t, i, j] + node[t, j] + beta[t, j])

The first row of alpha is the node scores, and the last row of beta is zeros. It follows that

    log Z = logsumexp_j(alpha[T - 1, j])
    log p(y[t] = j) = alpha[t, j] + beta[t, j] - log Z
    log p(y[t - 1] = i, y[t] = j) = alpha[t - 1, i] + edge[t, i, j] + node[t, j] + beta[t, j] - log Z

A score of -inf bans a label or a pair.
"""

import numpy as np

from crftool.base.arrays import Doubles, Floats
from crftool.kernels.lattices.chain import NOWHERE, Chain, Tables, Workspace, cell_of, edge_size
from crftool.kernels.runtime.access import item, tail, variable
from crftool.kernels.runtime.jit import inlined, inner

SAFE_SCORE = 150.0  # The exponential of such a score is far inside float64's range.
SAFE_SUM = 1e-200  # Beside such a sum, the terms that underflowed are negligible.


@inlined
def edge_score(chain: Chain, edges: Floats, t: int, previous: int, label: int) -> float:
    """Return the score of the step from `previous` to `label` at token t, or 0 if no matrix holds it."""
    cell = cell_of(chain, previous, label)
    return 0.0 if cell == NOWHERE else np.float64(item(edges, t * chain.step + cell))


@inlined
def _largest(terms: Doubles, count: int) -> float:
    top = -np.inf
    for k in range(count):
        top = max(top, item(terms, k))
    return top


@inner
def logsumexp(terms: Doubles, count: int) -> float:
    top = _largest(terms, count)
    if top == -np.inf:
        return top
    total = 0.0
    for k in range(count):
        total += np.exp(item(terms, k) - top)
    return top + np.log(total)


@inlined
def _cross_to(
    chain: Chain, edges: Floats, t: int, backwards: bool, logs: Doubles, j: int, terms: Doubles
) -> float:
    """Return logsumexp_i(logs[i] + edge[t, i, j]), or the same with edge[t, j, i] if going backwards."""
    for i in range(chain.labels):
        previous, label = (j, i) if backwards else (i, j)
        terms[i] = item(logs, i) + edge_score(chain, edges, t, previous, label)
    return logsumexp(terms, chain.labels)


@inner
def _multiply_exponentials(labels: int, logs: Doubles, top: float, factors: Doubles, out: Doubles) -> None:
    """Set out[j] = sum_i exp(logs[i] - top) * factors[i, j]."""
    for j in range(labels):
        out[j] = 0.0
    for i in range(labels):
        factor = np.exp(logs[i] - top)
        row = factors[i * labels : (i + 1) * labels]
        for j in range(labels):
            out[j] += factor * row[j]


@inner
def _cross(
    chain: Chain,
    edges: Floats,
    factors: Doubles | None,
    t: int,
    backwards: bool,
    logs: Doubles,
    out: Doubles,
    terms: Doubles,
) -> None:
    """Set each out[j] to `_cross_to` of j. With factors, that takes L exponentials rather than L * L."""
    labels = chain.labels
    if factors is None:
        for j in range(labels):
            equals_first = j > 0 and not chain.has_edges
            out[j] = out[0] if equals_first else _cross_to(chain, edges, t, backwards, logs, j, terms)
        return
    top = _largest(logs, labels)
    _multiply_exponentials(labels, logs, top, tail(factors, labels * labels if backwards else 0), out)
    for j in range(labels):
        is_safe = out[j] > SAFE_SUM
        out[j] = np.log(out[j]) + top if is_safe else _cross_to(chain, edges, t, backwards, logs, j, terms)


def exponentials(chain: Chain, edges: Floats) -> Doubles | None:
    """Return the exponentials [2, L, L] of a saved model's shared matrix and of its transpose.

    Return None if there is no shared matrix, or if its scores are too high for that to be safe.
    """
    if not chain.has_edges or chain.per_position:
        return None
    matrix = edges[: chain.labels**2].reshape(chain.labels, chain.labels)
    if matrix.max() >= SAFE_SCORE:
        return None
    factors = np.exp(matrix, dtype=np.float64)
    return np.concatenate([factors, factors.T]).ravel()


@inner
def log_tables(
    chain: Chain,
    length: int,
    scores: Tables,
    factors: Doubles | None,
    alpha: Doubles,
    beta: Doubles,
    terms: Doubles,
) -> float:
    """Fill alpha and beta [T, P] and return log Z. `factors` come from `exponentials`; `terms` is [2, P]."""
    labels, stride = chain.labels, chain.stride
    last_row = (length - 1) * stride
    for j in range(labels):
        alpha[j] = item(scores.nodes, j)
        beta[last_row + j] = 0.0

    # alpha[t, j] = node[t, j] + logsumexp_i(alpha[t - 1, i] + edge[t, i, j])
    for t in range(1, length):
        before, row = tail(alpha, (t - 1) * stride), tail(alpha, t * stride)
        _cross(chain, scores.edges, factors, t, variable(False), before, row, terms)
        for j in range(labels):
            row[j] += item(scores.nodes, t * stride + j)

    ahead = tail(terms, stride)
    # beta[t - 1, i] = logsumexp_j(edge[t, i, j] + ahead[j]), where ahead[j] = node[t, j] + beta[t, j]
    for t in range(length - 1, 0, -1):
        for j in range(labels):
            ahead[j] = item(scores.nodes, t * stride + j) + item(beta, t * stride + j)
        row = tail(beta, (t - 1) * stride)
        _cross(chain, scores.edges, factors, t, variable(True), ahead, row, terms)
    return logsumexp(tail(alpha, last_row), labels)


@inner
def forward_backward(chain: Chain, length: int, scores: Tables, marginals: Tables, work: Workspace) -> float:
    """Fill one sentence's marginals, and return its log Z."""
    labels, stride = chain.labels, chain.stride
    alpha, beta = work.log_alpha, work.log_beta
    log_z = log_tables(chain, length, scores, None, alpha, beta, work.terms)
    for row in range(0, length * stride, stride):
        for at in range(row, row + stride):
            is_label = at - row < labels
            marginals.nodes[at] = np.exp(item(alpha, at) + item(beta, at) - log_z) if is_label else 0.0
    if not chain.has_edges:
        return log_z

    for k in range(edge_size(chain, length)):
        marginals.edges[k] = 0
    for t in range(1, length):
        for j in range(labels):
            ahead = item(scores.nodes, t * stride + j) + item(beta, t * stride + j) - log_z
            for i in range(labels):
                cell = cell_of(chain, i, j)
                if cell != NOWHERE:
                    at = t * chain.step + cell
                    behind = item(alpha, (t - 1) * stride + i) + item(scores.edges, at)
                    marginals.edges[at] += np.exp(behind + ahead)
    return log_z
