"""The fast lattice: forward-backward on float32 probabilities, rescaled at each position.

With node and edge as the *factors*, which are the exponentials of the scores (after Rabiner, 1989):

    alpha[t, j] = scale[t] * node[t, j] * sum_i alpha[t - 1, i] * edge[t, i, j]
    beta[t - 1, i] = scale[t] * sum_j edge[t, i, j] * node[t, j] * beta[t, j]

Here scale[t] makes row t of alpha sum to 1, and the last row of beta is ones. It follows that

    log Z = -sum_t log scale[t]
    p(y[t] = j) = alpha[t, j] * beta[t, j]
    p(y[t - 1] = i, y[t] = j) = alpha[t - 1, i] * edge[t, i, j] * scale[t] * node[t, j] * beta[t, j]

Scores are exponentiated once, after subtracting their maximum, so a sentence costs T * L exponentials
rather than T * L * L. The recursions then only multiply and add. `forward_backward` returns NaN for a
sentence on which float32 cannot be trusted.
"""

import math

import numpy as np

from crftool.base.arrays import LANES, Floats
from crftool.kernels.lattices.chain import Chain, Tables, Workspace, edge_size, matrix_number
from crftool.kernels.lattices.matrices import fill, multiply, transpose, weigh_rows
from crftool.kernels.runtime.access import item, tail, variable
from crftool.kernels.runtime.jit import inlined, inner
from crftool.kernels.runtime.simd import EXP_FLOOR, exp, lane_max, lane_sum, load, maximum, splat, store


@inner
def forward_over_tiles(chain: Chain, alpha: Floats, tiles: Floats, background: float, out: Floats) -> None:
    """Set out[j] = sum_i alpha[i] * edge[i, j] for a tiled matrix, where alpha sums to 1.

    `background` is the factor of a pair that is in no tile, and `tiles` holds the other factors less that.
    """
    rows = chain.tile_rows
    for group in range(chain.stride // LANES):
        # With two sums, an addition need not wait for the one before.
        even, odd = splat(background), splat(0)
        first, last = item(chain.tile_starts, group), item(chain.tile_starts, group + 1)
        for k in range(first, last - 1, 2):
            even += load(tiles, k * LANES) * item(alpha, item(rows, k))
            odd += load(tiles, (k + 1) * LANES) * item(alpha, item(rows, k + 1))
        if (last - first) & 1:
            even += load(tiles, (last - 1) * LANES) * item(alpha, item(rows, last - 1))
        store(out, group * LANES, even + odd)


@inner
def backward_over_tiles(
    chain: Chain,
    alpha: Floats,
    ahead: Floats,
    tiles: Floats,
    background: float,
    pairs: Floats,
    work: Workspace,
) -> float:
    """Take one backward step over a tiled matrix, and return the background's contribution to beta.

    It sets work.row to beta[t - 1], and adds alpha[t - 1, i] * ahead[t, j] to `pairs`. See `_backward`.
    """
    partial = work.transposed
    total = splat(0)
    for group in range(chain.stride // LANES):
        next_labels = load(ahead, group * LANES)
        total += next_labels
        for k in range(item(chain.tile_starts, group), item(chain.tile_starts, group + 1)):
            i = item(chain.tile_rows, k)
            tile = k * LANES
            store(partial, i * LANES, load(partial, i * LANES) + load(tiles, tile) * next_labels)
            store(pairs, tile, load(pairs, tile) + next_labels * item(alpha, i))
    unlisted = background * lane_sum(total)
    for i in range(chain.labels):
        work.row[i] = unlisted + lane_sum(load(partial, i * LANES))
        store(partial, i * LANES, splat(0))
    return unlisted


# A factor is too large by at most exp(EXP_FLOOR), and that error reaches the result multiplied by
# beta[t] * scale[t]. Below this gain, it stays under float32's rounding.
MAX_GAIN = math.exp(-EXP_FLOOR - 16)
# Tiles are stored less the background, so rounding is amplified by the background's contribution to beta.
MAX_CANCELLATION = 300.0
# A running product is kept between these bounds, which are far inside float64's range.
MIN_PRODUCT, MAX_PRODUCT = 1e-200, 1e200
PADDING_DROP = 3e38  # This is nearly the largest float32. Subtracting it keeps padding out of a maximum.


@inner
def _exponentiate_nodes(chain: Chain, length: int, scores: Floats, factors: Floats) -> float:
    """Set factors = exp(scores - each row's maximum), with zero padding, and return the maxima's sum."""
    maxima_sum = 0.0
    for row in range(0, length * chain.stride, chain.stride):
        best = splat(-np.inf)
        for j in range(0, chain.stride, LANES):
            sunk_padding = (load(chain.live, j) - 1) * PADDING_DROP
            best = maximum(best, load(scores, row + j) + sunk_padding)
        top = lane_max(best)
        maxima_sum += top
        for j in range(0, chain.stride, LANES):
            live = load(chain.live, j)
            store(factors, row + j, exp((load(scores, row + j) - top) * live) * live)
    return maxima_sum


@inlined
def _matrices_and_uses(chain: Chain, length: int) -> tuple[int, int]:
    """Return how many matrices score a sentence's steps, and how many steps each of them scores."""
    steps = length - 1
    return (steps, 1) if chain.per_position else (min(steps, 1), steps)


@inner
def _exponentiate_edges(chain: Chain, length: int, scores: Floats, work: Workspace) -> tuple[float, float]:
    """Set work.edge_factors = exp(scores - the matrix's maximum) - background.

    Return the sum of the maxima over all steps, and the widest range of scores in any matrix. Both the
    maximum and the range take in zero, which is the score of a pair that has no weight.
    """
    matrices, uses = _matrices_and_uses(chain, length)
    maxima_sum, widest = 0.0, 0.0
    for t in range(1, matrices + 1):
        matrix = range(t * chain.step, t * chain.step + chain.width, LANES)
        above, below = splat(0), splat(0)
        for k in matrix:
            above = maximum(above, load(scores, k))
            below = maximum(below, load(scores, k) * -1)
        top = lane_max(above)
        background = lane_max(exp(splat(-top))) if chain.is_tiled else np.float32(0)
        for k in matrix:
            store(work.edge_factors, k, exp(load(scores, k) - top) - background)
        work.backgrounds[matrix_number(chain, t)] = background
        maxima_sum += np.float64(top) * uses
        widest = max(widest, np.float64(top + lane_max(below)))
    return maxima_sum, widest


@inner
def _forward(chain: Chain, length: int, alpha: Floats, work: Workspace) -> tuple[float, float]:
    """Fill alpha and the scales, and return the logarithms of the factors' Z and of the largest scale."""
    stride, reached = chain.stride, work.row
    fill(reached, stride, 1.0)
    log_z, product = 0.0, 1.0  # Z so far is exp(log_z) * product, which spares most logarithms.
    smallest = 1.0
    # reached[j] = sum_i alpha[t - 1, i] * edge[t, i, j]
    # alpha[t, j] = scale[t] * node[t, j] * reached[j], where each row sums to 1
    for t in range(length):
        row = t * stride
        if t > 0 and chain.has_edges:
            before, matrix = tail(alpha, row - stride), tail(work.edge_factors, t * chain.step)
            if chain.is_tiled:
                background = item(work.backgrounds, matrix_number(chain, t))
                forward_over_tiles(chain, before, matrix, background, reached)
            else:
                weigh_rows(before, variable(1), chain.labels, matrix, stride, reached)

        total = splat(0)
        for j in range(0, stride, LANES):
            total += load(reached, j) * load(work.node_factors, row + j)
        mass = lane_sum(total)
        scale = np.float32(1) / mass
        for j in range(0, stride, LANES):
            store(alpha, row + j, load(reached, j) * load(work.node_factors, row + j) * scale)
        work.scales[t] = scale

        smallest = min(smallest, np.float64(mass))
        product *= mass
        if not MIN_PRODUCT < product < MAX_PRODUCT:
            log_z += np.log(product)
            product = 1.0
    return log_z + np.log(product), -np.log(smallest)


@inner
def _backward(chain: Chain, length: int, marginals: Tables, work: Workspace) -> bool:
    """Fill the nodes' marginals and `ahead`, and return whether they can be trusted.

    `ahead` overwrites the node factors.
    """
    labels, stride = chain.labels, chain.stride
    alpha, ahead, beta = work.alpha, work.node_factors, work.row
    fill(beta, stride, 1.0)
    fill(marginals.edges, edge_size(chain, length), 0.0)
    trusted = True
    # ahead[t, j] = scale[t] * node[t, j] * beta[t, j]
    # beta[t - 1, i] = sum_j edge[t, i, j] * ahead[t, j]
    for t in range(length - 1, -1, -1):
        row = t * stride
        gain = splat(0)
        for j in range(0, stride, LANES):
            scaled_beta = load(beta, j) * item(work.scales, t)
            gain += scaled_beta
            store(ahead, row + j, load(ahead, row + j) * scaled_beta)
            store(marginals.nodes, row + j, load(alpha, row + j) * load(beta, j))
        trusted &= lane_sum(gain) < MAX_GAIN
        if t == 0:
            break

        after, matrix = tail(ahead, row), tail(work.edge_factors, t * chain.step)
        if chain.is_tiled:
            before, pairs = tail(alpha, row - stride), tail(marginals.edges, t * chain.step)
            background = item(work.backgrounds, matrix_number(chain, t))
            unlisted = backward_over_tiles(chain, before, after, matrix, background, pairs, work)
            trusted &= unlisted < MAX_CANCELLATION
        else:
            if chain.per_position or t == length - 1:
                transpose(matrix, labels, stride, work.transposed)
            weigh_rows(after, variable(1), labels, work.transposed, stride, beta)
    return trusted


@inner
def _edge_marginals(chain: Chain, length: int, marginals: Floats, work: Workspace) -> None:
    """Set marginals[t, i, j] = edge[t, i, j] * alpha[t - 1, i] * ahead[t, j].

    Over tiles, the backward pass has already left the product of the last two there.
    """
    stride = chain.stride
    matrices, uses = _matrices_and_uses(chain, length)
    for t in range(1, matrices + 1):
        pairs, matrix = tail(marginals, t * chain.step), tail(work.edge_factors, t * chain.step)
        if not chain.is_tiled:
            before, after = tail(work.alpha, (t - 1) * stride), tail(work.node_factors, t * stride)
            multiply(before, chain.labels, variable(1), uses, stride, after, stride, pairs)
        background = item(work.backgrounds, matrix_number(chain, t))
        for k in range(0, chain.width, LANES):
            store(pairs, k, load(pairs, k) * (load(matrix, k) + background))


@inlined
def forward_backward(
    chain: Chain, length: int, scores: Tables, marginals: Tables, work: Workspace, loss_only: bool
) -> float:
    """Return one sentence's log Z, or NaN if it cannot be trusted. Unless `loss_only`, fill the marginals."""
    from_nodes = _exponentiate_nodes(chain, length, scores.nodes, work.node_factors)
    if not chain.has_edges:  # Tokens are independent, and alpha is each one's softmax.
        return from_nodes + _forward(chain, length, marginals.nodes, work)[0]
    from_edges, spread = _exponentiate_edges(chain, length, scores.edges, work)
    from_factors, log_scale = _forward(chain, length, work.alpha, work)
    log_z = from_nodes + from_edges + from_factors

    # beta never exceeds exp(spread), which often vouches for the forward pass by itself.
    if loss_only and not chain.is_tiled and spread + log_scale < math.log(MAX_GAIN):
        return log_z
    if not _backward(chain, length, marginals, work):
        return np.nan
    if not loss_only:
        _edge_marginals(chain, length, marginals.edges, work)
    return log_z
