"""Marginals, losses and residuals from scores, on whichever lattice suits the sentence.

A path y scores sum_t(node[t, y[t]] + edge[t, y[t - 1], y[t]]), and has the probability exp(score) / Z,
where Z sums exp(score) over all paths (Lafferty, McCallum and Pereira, ICML 2001).

A sentence's loss is log Z less the score of its gold path. The loss's derivative by a score is that score's
*residual*: its marginal, less 1 if it is on the gold path.

Where labels are unknown, the gold paths are all that agree with the known ones (Tsuboi and others, COLING
2008). Their own log Z then takes the place of the score, and their marginals that of the 1.
"""

import numpy as np

from crftool.base.arrays import Floats, Ids, Offsets
from crftool.kernels.lattices import logsumexp, scaled
from crftool.kernels.lattices.chain import NOWHERE, Chain, Tables, Workspace, cell_of, edge_size, from_token
from crftool.kernels.lattices.gold import Targets, ban_all_but_gold, between, is_one_path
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
    """Return the sum of the node and edge scores along the path."""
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


@inner
def subtract_gold(
    chain: Chain, targets: Targets, scores: Tables, marginals: Tables, work: Workspace, loss_only: bool
) -> float:
    """Return the score of one sentence's targets and, unless `loss_only`, turn its marginals into residuals.

    It may overwrite the node scores.
    """
    if is_one_path(targets):
        if not loss_only:
            add_path(chain, targets.codes, -1.0, marginals)
        return path_score(chain, targets.codes, scores)
    length = len(targets.codes)
    ban_all_but_gold(chain, targets, scores.nodes)
    log_z = forward_backward(chain, length, scores, work.gold_marginals, work, loss_only)
    if not loss_only:
        add_scaled(marginals.nodes, work.gold_marginals.nodes, length * chain.stride, -1.0)
        add_scaled(marginals.edges, work.gold_marginals.edges, edge_size(chain, length), -1.0)
    return log_z


@kernel
def residuals(
    chain: Chain,
    offsets: Offsets,
    targets: Targets,
    scores: Tables,
    out: Tables,
    matrix: Floats,
    work: Workspace,
    loss_only: bool,
) -> float:
    """Return the loss of consecutive sentences and, unless `loss_only`, put their residuals in `out`.

    The tables begin at token offsets[0]. The node scores may be overwritten, and `matrix` [W] is scratch.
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
        loss += log_z - subtract_gold(chain, between(targets, start, end), own_scores, own, work, loss_only)
        if not loss_only and not chain.per_position:
            add_scaled(out.edges, matrix, chain.width, 1.0)
    return max(loss, 0.0)  # Rounding can take a loss of nearly nothing below zero.
