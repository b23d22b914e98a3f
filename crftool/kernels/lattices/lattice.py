"""Scores to marginals, losses and residuals, on whichever lattice suits the sentence.

A sentence's loss is log Z less the score of its gold path. The loss's derivative by a score is that score's
*residual*: its marginal, less 1 if it is on the gold path.
"""

import numpy as np

from crftool.arrays import Floats, Ids, Offsets
from crftool.kernels.lattices import logsumexp, scaled
from crftool.kernels.lattices.chain import NOWHERE, Chain, Tables, Workspace, cell_of, from_token
from crftool.kernels.lattices.matrices import add_scaled, fill
from crftool.kernels.runtime.access import add_to_item, item
from crftool.kernels.runtime.jit import inner, kernel


@inner
def forward_backward(
    chain: Chain, length: int, scores: Tables, marginals: Tables, work: Workspace, loss_only: bool
) -> float:
    """Return one sentence's log Z and, unless `loss_only`, fill its marginals.

    The marginals of a shared matrix are summed over positions.
    """
    if not chain.exact:
        log_z = scaled.forward_backward(chain, length, scores, marginals, work, loss_only)
        if abs(log_z) < np.inf:
            return log_z
    return logsumexp.forward_backward(chain, length, scores, marginals, work)


@inner
def path_score(chain: Chain, path: Ids, scores: Tables) -> float:
    score = 0.0
    for t in range(len(path)):
        score += item(scores.nodes, t * chain.stride + item(path, t))
        if t > 0:
            score += logsumexp.edge_score(chain, scores.edges, t, item(path, t - 1), item(path, t))
    return score


@inner
def add_path(chain: Chain, path: Ids, amount: float, tables: Tables) -> None:
    """Add `amount` to every node and edge on the path."""
    for t in range(len(path)):
        add_to_item(tables.nodes, t * chain.stride + item(path, t), amount)
        cell = cell_of(chain, item(path, t - 1), item(path, t)) if t > 0 else NOWHERE
        if cell != NOWHERE:
            add_to_item(tables.edges, t * chain.step + cell, amount)


@kernel
def residuals(
    chain: Chain,
    offsets: Offsets,
    gold: Ids,
    scores: Tables,
    out: Tables,
    matrix: Floats,
    work: Workspace,
    loss_only: bool,
) -> float:
    """Return the loss of consecutive sentences and, unless `loss_only`, put their residuals in `out`.

    The tables begin at token offsets[0]. `matrix` [W] is scratch.
    """
    if not chain.per_position:
        fill(out.edges, chain.width, 0.0)
    loss = 0.0
    for sentence in range(len(offsets) - 1):
        start, end = offsets[sentence], offsets[sentence + 1]
        own_scores = from_token(chain, scores, start - offsets[0])
        own = from_token(chain, out, start - offsets[0])
        if not chain.per_position:
            own = Tables(own.nodes, matrix)
        log_z = forward_backward(chain, end - start, own_scores, own, work, loss_only)
        loss += log_z - path_score(chain, gold[start:end], own_scores)
        if loss_only:
            continue
        add_path(chain, gold[start:end], -1.0, own)
        if not chain.per_position:
            add_scaled(out.edges, matrix, chain.width, 1.0)
    return loss
