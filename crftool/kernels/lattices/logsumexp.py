"""The exact lattice: forward-backward on float64 logarithms. A score of -inf bans a label or a pair."""

import numpy as np

from crftool.arrays import Doubles, Floats
from crftool.kernels.lattices.chain import Chain, Workspace
from crftool.kernels.runtime.access import item, variable
from crftool.kernels.runtime.jit import inlined, inner, kernel


@inlined
def edge_score(chain: Chain, edges: Floats, t: int, previous: int, label: int) -> float:
    cell = item(chain.cells, previous * chain.labels + label) if chain.width else -1
    return np.float64(item(edges, t * chain.step + cell)) if cell >= 0 else 0.0


@inner
def _logsumexp(terms: Doubles, start: int, count: int) -> float:
    top = -np.inf
    for k in range(start, start + count):
        top = max(top, item(terms, k))
    if top == -np.inf:
        return top
    total = 0.0
    for k in range(start, start + count):
        total += np.exp(item(terms, k) - top)
    return top + np.log(total)


@kernel
def log_tables(
    chain: Chain, length: int, nodes: Floats, edges: Floats, alpha: Doubles, beta: Doubles, terms: Doubles
) -> float:
    """Fill alpha and beta [T, P] and return log Z. `terms` [L] is scratch.

    alpha[t, j] = node[t, j] + logsumexp_i(alpha[t - 1, i] + edge[t, i, j])
    beta[t - 1, i] = logsumexp_j(edge[t, i, j] + node[t, j] + beta[t, j])
    """
    labels, stride = chain.labels, chain.stride
    reach = 0.0
    for t in range(length):
        for j in range(labels):
            if t and (chain.width or j == 0):  # without edge scores, one sum serves every label
                for i in range(labels):
                    terms[i] = item(alpha, (t - 1) * stride + i) + edge_score(chain, edges, t, i, j)
                reach = _logsumexp(terms, variable(0), labels)
            alpha[t * stride + j] = item(nodes, t * stride + j) + reach
    reach = 0.0
    for t in range(length, 0, -1):
        for i in range(labels):
            if t < length and (chain.width or i == 0):
                for j in range(labels):
                    ahead = item(nodes, t * stride + j) + item(beta, t * stride + j)
                    terms[j] = edge_score(chain, edges, t, i, j) + ahead
                reach = _logsumexp(terms, variable(0), labels)
            beta[(t - 1) * stride + i] = reach
    return _logsumexp(alpha, (length - 1) * stride, labels)


@inner
def forward_backward(
    chain: Chain,
    length: int,
    nodes: Floats,
    edges: Floats,
    node_marginals: Floats,
    edge_marginals: Floats,
    work: Workspace,
) -> float:
    labels, stride, alpha, beta = chain.labels, chain.stride, work.log_alpha, work.log_beta
    log_z = log_tables(chain, length, nodes, edges, alpha, beta, work.terms)
    for k in range(chain.width + (length - 1) * chain.step):
        edge_marginals[k] = 0
    for t in range(length):
        for j in range(stride):
            at = t * stride + j
            node_marginals[at] = np.exp(item(alpha, at) + item(beta, at) - log_z) if j < labels else 0.0
            if t and chain.width and j < labels:
                ahead = item(nodes, at) + item(beta, at) - log_z
                for i in range(labels):
                    cell = item(chain.cells, i * labels + j)
                    if cell >= 0:
                        behind = item(alpha, (t - 1) * stride + i) + item(edges, t * chain.step + cell)
                        edge_marginals[t * chain.step + cell] += np.exp(behind + ahead)
    return log_z
