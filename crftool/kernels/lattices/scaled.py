"""The fast lattice: forward-backward on float32 probabilities, rescaled at each position.

Scores are exponentiated once, after subtracting their maximum, so a sentence costs T * L exponentials
rather than T * L * L. The recursions then only multiply and add. `forward_backward` returns NaN for a
sentence on which float32 cannot be trusted.
"""

import math

import numpy as np

from crftool.arrays import LANES, Floats
from crftool.kernels.lattices.chain import Chain, Workspace
from crftool.kernels.lattices.matrices import multiply, transpose, weigh_rows
from crftool.kernels.runtime.access import item, tail, variable
from crftool.kernels.runtime.jit import inlined, inner
from crftool.kernels.runtime.simd import EXP_FLOOR, exp, lane_max, lane_sum, load, maximum, splat, store

# A factor is too large by at most exp(EXP_FLOOR), and that error reaches the result multiplied by
# beta[t] * scale[t]. Below this gain, it stays under float32's rounding.
MAX_GAIN = math.exp(-EXP_FLOOR - 16)
# Tiles are stored less the background, so rounding is amplified by the background's part in beta.
MAX_CANCELLATION = 300.0


@inner
def _exponentiate_nodes(chain: Chain, length: int, scores: Floats, factors: Floats) -> float:
    """factors = exp(scores - each row's maximum), with zeros in the padding. Returns the maxima's sum."""
    taken = 0.0
    for row in range(0, length * chain.stride, chain.stride):
        best = splat(-np.inf)
        for j in range(0, chain.stride, LANES):
            best = maximum(best, load(scores, row + j) + (load(chain.live, j) - 1) * 3e38)
        top = lane_max(best)
        taken += top
        for j in range(0, chain.stride, LANES):
            live = load(chain.live, j)
            store(factors, row + j, exp((load(scores, row + j) - top) * live) * live)
    return taken


@inner
def _exponentiate_edges(chain: Chain, length: int, scores: Floats, work: Workspace) -> tuple[float, float]:
    """edge_factors = exp(scores - maximum) - background. Returns the maxima's sum and the widest spread."""
    taken, widest = 0.0, 0.0
    for t in range(1, length if chain.step else min(length, 2)):
        matrix = range(t * chain.step, t * chain.step + chain.width, LANES)
        above, below = splat(0), splat(0)
        for k in matrix:
            above, below = maximum(above, load(scores, k)), maximum(below, load(scores, k) * -1)
        top = lane_max(above)
        background = lane_max(exp(splat(-top))) if len(chain.tile_rows) else np.float32(0)
        for k in matrix:
            store(work.edge_factors, k, exp(load(scores, k) - top) - background)
        work.backgrounds[t if chain.step else 0] = background
        taken += np.float64(top) * (1 if chain.step else length - 1)
        widest = max(widest, np.float64(top + lane_max(below)))
    return taken, widest


@inner
def _forward_over_tiles(chain: Chain, alpha: Floats, tiles: Floats, background: float, out: Floats) -> None:
    rows = chain.tile_rows
    for group in range(chain.stride // LANES):
        even, odd = splat(background), splat(0)  # two sums, so that an addition need not wait for the last
        first, last = item(chain.tile_starts, group), item(chain.tile_starts, group + 1)
        for k in range(first, last - 1, 2):
            even += load(tiles, k * LANES) * item(alpha, item(rows, k))
            odd += load(tiles, (k + 1) * LANES) * item(alpha, item(rows, k + 1))
        if (last - first) & 1:
            even += load(tiles, (last - 1) * LANES) * item(alpha, item(rows, last - 1))
        store(out, group * LANES, even + odd)


@inner
def _backward_over_tiles(
    chain: Chain,
    alpha: Floats,
    ahead: Floats,
    tiles: Floats,
    background: float,
    pairs: Floats,
    work: Workspace,
) -> float:
    """Set work.row to beta[t - 1], add alpha[t - 1] * ahead[t] to `pairs`; return the background's part."""
    partial, total = work.turned, splat(0)
    for group in range(chain.stride // LANES):
        next_labels = load(ahead, group * LANES)
        total += next_labels
        for k in range(item(chain.tile_starts, group), item(chain.tile_starts, group + 1)):
            i, tile = item(chain.tile_rows, k), k * LANES
            store(partial, i * LANES, load(partial, i * LANES) + load(tiles, tile) * next_labels)
            store(pairs, tile, load(pairs, tile) + next_labels * item(alpha, i))
    unlisted = background * lane_sum(total)
    for i in range(chain.labels):
        work.row[i] = unlisted + lane_sum(load(partial, i * LANES))
        store(partial, i * LANES, splat(0))
    return unlisted


@inner
def _forward(chain: Chain, length: int, alpha: Floats, work: Workspace) -> tuple[float, float]:
    """Fill alpha and the scales. Returns the logarithms of the factors' Z and of the largest scale.

    alpha[t, j] = scale[t] * node[t, j] * sum_i alpha[t - 1, i] * edge[t, i, j], where each row sums to 1.
    """
    stride, reached = chain.stride, work.row
    log_z, product, smallest = 0.0, 1.0, 1.0
    for j in range(0, stride, LANES):
        store(reached, j, splat(1))
    for t in range(length):
        row = t * stride
        if t and chain.width:
            before, matrix = tail(alpha, row - stride), tail(work.edge_factors, t * chain.step)
            if len(chain.tile_rows):
                _forward_over_tiles(chain, before, matrix, work.backgrounds[t if chain.step else 0], reached)
            else:
                weigh_rows(before, variable(1), chain.labels, matrix, stride, reached)
        total = splat(0)
        for j in range(0, stride, LANES):
            total += load(reached, j) * load(work.node_factors, row + j)
        mass = lane_sum(total)
        work.scales[t] = scale = np.float32(1) / mass
        for j in range(0, stride, LANES):
            store(alpha, row + j, load(reached, j) * load(work.node_factors, row + j) * scale)
        smallest, product = min(smallest, np.float64(mass)), product * mass
        if not 1e-200 < product < 1e200:
            log_z, product = log_z + np.log(product), 1.0
    return log_z + np.log(product), -np.log(smallest)


@inner
def _backward(chain: Chain, length: int, singles: Floats, pairs: Floats, work: Workspace) -> bool:
    """Fill the marginals of single labels and of pairs. Returns whether they can be trusted.

    ahead[t, j] = scale[t] * node[t, j] * beta[t, j], kept in place of the node factors
    beta[t - 1, i] = sum_j edge[t, i, j] * ahead[t, j]
    pairs[t, i, j] = alpha[t - 1, i] * edge[t, i, j] * ahead[t, j]
    """
    labels, stride, one = chain.labels, chain.stride, variable(1)
    alpha, ahead, beta = work.alpha, work.node_factors, work.row
    for j in range(0, stride, LANES):
        store(beta, j, splat(1))
    for k in range(0, chain.width + (length - 1) * chain.step, LANES):
        store(pairs, k, splat(0))
    trusted = True
    for t in range(length - 1, -1, -1):
        row, gain = t * stride, splat(0)
        for j in range(0, stride, LANES):
            scaled_beta = load(beta, j) * item(work.scales, t)
            gain += scaled_beta
            store(ahead, row + j, load(ahead, row + j) * scaled_beta)
            store(singles, row + j, load(alpha, row + j) * load(beta, j))
        trusted &= lane_sum(gain) < MAX_GAIN
        if t == 0:
            break
        before, after = tail(alpha, row - stride), tail(ahead, row)
        matrix, own_pairs = tail(work.edge_factors, t * chain.step), tail(pairs, t * chain.step)
        background = item(work.backgrounds, t if chain.step else 0)
        if len(chain.tile_rows):
            unlisted = _backward_over_tiles(chain, before, after, matrix, background, own_pairs, work)
            trusted &= unlisted < MAX_CANCELLATION
        else:
            if chain.step or t == length - 1:
                transpose(matrix, labels, stride, work.turned)
            weigh_rows(after, one, labels, work.turned, stride, beta)
        if chain.step or t == 1:
            if not len(chain.tile_rows):  # a shared matrix sums over all positions at once
                multiply(
                    before, labels, one, one if chain.step else length - 1, stride, after, stride, own_pairs
                )
            for k in range(0, chain.width, LANES):
                store(own_pairs, k, load(own_pairs, k) * (load(matrix, k) + background))
    return trusted


@inlined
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
    log_z = _exponentiate_nodes(chain, length, nodes, work.node_factors)
    if not chain.width:  # tokens are independent, and alpha is each one's softmax
        return log_z + _forward(chain, length, node_marginals, work)[0]
    taken, spread = _exponentiate_edges(chain, length, edges, work)
    rest, log_scale = _forward(chain, length, work.alpha, work)
    # beta never exceeds exp(spread), which often vouches for the forward pass by itself.
    vouched = loss_only and not len(chain.tile_rows) and spread + log_scale < math.log(MAX_GAIN)
    if vouched or _backward(chain, length, node_marginals, edge_marginals, work):
        return log_z + taken + rest
    return np.nan
