"""Potentials to marginals, losses and residuals, on whichever lattice suits the sentence."""

import numpy as np

from crftool.arrays import LANES, Floats, Ids, Offsets
from crftool.kernels.lattices import logsumexp, scaled
from crftool.kernels.lattices.chain import Chain, Workspace
from crftool.kernels.runtime.access import add_to_item, item
from crftool.kernels.runtime.jit import inner, kernel
from crftool.kernels.runtime.simd import load, splat, store


@inner
def forward_backward(
    chain: Chain,
    length: int,
    nodes: Floats,
    edges: Floats,
    node_marginals: Floats,
    edge_marginals: Floats,
    work: Workspace,
    loss_only: bool,
) -> float:
    """Return one sentence's log Z and, unless `loss_only`, fill its marginals.

    Marginals have the shape of the scores: those of a shared matrix are summed over positions.
    """
    if not chain.exact:
        log_z = scaled.forward_backward(
            chain, length, nodes, edges, node_marginals, edge_marginals, work, loss_only
        )
        if abs(log_z) < np.inf:
            return log_z
    return logsumexp.forward_backward(chain, length, nodes, edges, node_marginals, edge_marginals, work)


@inner
def path_score(chain: Chain, path: Ids, nodes: Floats, edges: Floats) -> float:
    score = 0.0
    for t in range(len(path)):
        score += item(nodes, t * chain.stride + item(path, t))
        if t:
            score += logsumexp.edge_score(chain, edges, t, item(path, t - 1), item(path, t))
    return score


@inner
def add_path(chain: Chain, path: Ids, amount: float, nodes: Floats, edges: Floats) -> None:
    """Add `amount` to every node and edge on the path."""
    for t in range(len(path)):
        add_to_item(nodes, t * chain.stride + item(path, t), amount)
        if t and chain.width:
            cell = item(chain.cells, item(path, t - 1) * chain.labels + item(path, t))
            if cell >= 0:
                add_to_item(edges, t * chain.step + cell, amount)


@kernel
def residuals(
    chain: Chain,
    offsets: Offsets,
    gold: Ids,
    nodes: Floats,
    edges: Floats,
    node_residuals: Floats,
    edge_residuals: Floats,
    shared: Floats,
    work: Workspace,
    loss_only: bool,
) -> float:
    """The negative log-likelihood of consecutive sentences, and its derivative by each score.

    Scores and residuals begin at token offsets[0]. `shared` [W] is scratch.
    """
    if not chain.step:
        for k in range(0, chain.width, LANES):
            store(edge_residuals, k, splat(0))
    loss = 0.0
    for sentence in range(len(offsets) - 1):
        start, end = offsets[sentence], offsets[sentence + 1]
        node, edge = (start - offsets[0]) * chain.stride, (start - offsets[0]) * chain.step
        own_nodes = node_residuals[node:]
        own_edges = edge_residuals[edge:] if chain.step else shared
        log_z = forward_backward(
            chain, end - start, nodes[node:], edges[edge:], own_nodes, own_edges, work, loss_only
        )
        loss += log_z - path_score(chain, gold[start:end], nodes[node:], edges[edge:])
        if not loss_only:
            add_path(chain, gold[start:end], -1.0, own_nodes, own_edges)
            if not chain.step:
                for k in range(0, chain.width, LANES):
                    store(edge_residuals, k, load(edge_residuals, k) + load(shared, k))
    return loss
