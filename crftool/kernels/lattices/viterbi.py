"""The Viterbi algorithm, which finds a sentence's best path.

Let best[t, j] be the highest score of any path that ends with label j at token t (Viterbi, 1967):

    best[0, j] = node[0, j]
    best[t, j] = node[t, j] + max_i(best[t - 1, i] + edge[t, i, j])

The path ends at the best label of the last row, and is traced back from there. Sums are in float64, as in
CRF++. Of equal paths, the one with the earliest labels wins.
"""

from typing import Any

import numpy as np

from crftool.base.arrays import LANES, Doubles, Floats, Ids, Offsets
from crftool.kernels.lattices.chain import Chain
from crftool.kernels.lattices.gold import UNKNOWN
from crftool.kernels.lattices.scoring import stride_of
from crftool.kernels.runtime.access import add_to_item, item, set_item, tail
from crftool.kernels.runtime.jit import inlined, inner, light_kernel
from crftool.kernels.runtime.simd import STRIP, load, load_like, maximum, splat, splat_strip, store, widen

NO_DEAD_END = -1


@inlined
def row_step(chain: Chain) -> int:
    """Return the distance between the rows of an untiled matrix: P in training, or L in a saved model."""
    return item(chain.cells, chain.labels) if chain.labels > 1 else 0


@inlined
def _best_columns(before: Doubles, labels: int, matrix: Floats, step: int, j: int, like: Any) -> Any:
    """Return max_i(before[i] + matrix[i, k]) for as many columns k, from j on, as `like` has lanes."""
    best = widen(load_like(matrix, j, like)) + item(before, 0)
    for i in range(1, labels):
        best = maximum(widen(load_like(matrix, i * step + j, like)) + item(before, i), best)
    return best


@inlined
def _first_best(scores: Doubles, labels: int) -> int:
    """Return the first label that has the highest score."""
    best, winner = item(scores, 0), 0
    for i in range(1, labels):
        winner = i if item(scores, i) > best else winner
        best = max(best, item(scores, i))
    return winner


@inlined
def _best_into(before: Doubles, labels: int, column: Floats, step: int) -> tuple[float, int]:
    """Return the highest before[i] + column[i * step], and the first i that has it."""
    best = -np.inf
    winner = 0
    for i in range(labels):
        score = item(before, i) + item(column, i * step)
        winner = i if score > best else winner
        best = max(best, score)
    return best, winner


@inner
def trace_back(chain: Chain, best: Doubles, edges: Floats, last: int, path: Ids) -> None:
    """Complete path[:last] from path[last]. Finding each predecessor anew is cheaper than storing all."""
    for t in range(last, 0, -1):
        before = tail(best, (t - 1) * chain.stride)
        if chain.has_edges:
            column = tail(edges, t * chain.step + item(path, t))
            set_item(path, t - 1, _best_into(before, chain.labels, column, row_step(chain))[1])
        else:
            set_item(path, t - 1, _first_best(before, chain.labels))


@inlined
def _extend(chain: Chain, before: Doubles, matrix: Floats, nodes: Floats, out: Doubles) -> None:
    """Set out[j] = nodes[j] + max_i(before[i] + matrix[i, j])."""
    step = row_step(chain)
    # Chunk schemes have 2n + 1 or 4n + 1 labels, so the last is often alone in its vector.
    in_vectors = chain.labels - 1 if chain.labels % LANES == 1 else chain.stride
    strips = in_vectors - in_vectors % STRIP
    for j in range(0, strips, STRIP):
        strip = _best_columns(before, chain.labels, matrix, step, j, splat_strip(0))
        store(out, j, strip + widen(load_like(nodes, j, strip)))
    for j in range(strips, in_vectors, LANES):
        vector = _best_columns(before, chain.labels, matrix, step, j, splat(0))
        store(out, j, vector + widen(load(nodes, j)))
    if in_vectors < chain.labels:
        arriving, _ = _best_into(before, chain.labels, tail(matrix, in_vectors), step)
        set_item(out, in_vectors, arriving + item(nodes, in_vectors))


@inlined
def _carry(chain: Chain, carried: float, nodes: Floats, out: Doubles) -> None:
    """Set out[j] = nodes[j] + carried, which is the recurrence where there are no edge scores."""
    for j in range(0, chain.stride, LANES):
        store(out, j, widen(load(nodes, j)) + carried)


@light_kernel(lambda chain, nodes, **_: len(nodes) * (1 + chain.labels / 4 if chain.has_edges else 1))
def best_paths(
    chain: Chain, offsets: Offsets, nodes: Floats, edges: Floats, best: Doubles, paths: Ids
) -> None:
    """Fill `best` [N, P] and the best `paths` [N] of consecutive sentences, whose tokens count from 0."""
    labels, stride = chain.labels, chain.stride
    for sentence in range(len(offsets) - 1):
        first = item(offsets, sentence)
        length = item(offsets, sentence + 1) - first
        own_nodes, own_edges = tail(nodes, first * stride), tail(edges, first * chain.step)
        own_best = tail(best, first * stride)
        _carry(chain, 0.0, own_nodes, own_best)
        # best[t, j] = node[t, j] + max_i(best[t - 1, i] + edge[t, i, j])
        for t in range(1, length):
            before, row = tail(own_best, (t - 1) * stride), tail(own_best, t * stride)
            if chain.has_edges:
                _extend(chain, before, tail(own_edges, t * chain.step), tail(own_nodes, t * stride), row)
            else:
                _carry(chain, item(before, _first_best(before, labels)), tail(own_nodes, t * stride), row)
        path = tail(paths, first)
        set_item(path, length - 1, _first_best(tail(own_best, (length - 1) * stride), labels))
        trace_back(chain, own_best, own_edges, length - 1, path)


@light_kernel(lambda labels, offsets, **_: 2 * labels * len(offsets))
def ban_ends(labels: int, offsets: Offsets, bans: Floats, nodes: Floats) -> None:
    """Add to each sentence's first and last scores the last row and column of bans [L + 1, L + 1]."""
    stride = stride_of(labels)
    for sentence in range(len(offsets) - 1):
        first = item(offsets, sentence)
        last = item(offsets, sentence + 1) - 1
        for j in range(labels):
            add_to_item(nodes, first * stride + j, item(bans, labels * (labels + 1) + j))
            add_to_item(nodes, last * stride + j, item(bans, j * (labels + 1) + labels))


@light_kernel(lambda chain, known, **_: len(known) * chain.labels / 4)
def constrain(chain: Chain, label_of_state: Ids, known: Ids, nodes: Floats) -> None:
    """Rule out each state whose label is not the one that is `known` [N] for its token, if any is."""
    for t in range(len(known)):
        if item(known, t) != UNKNOWN:
            for j in range(chain.labels):
                if item(label_of_state, j) != item(known, t):
                    set_item(nodes, t * chain.stride + j, -np.inf)


@light_kernel(lambda tokens, **_: tokens)
def dead_end(chain: Chain, best: Doubles, tokens: int) -> int:
    """Return the first token that no allowed path reaches, or NO_DEAD_END. `best` is from `best_paths`."""
    for t in range(tokens):
        j = 0
        while item(best, t * chain.stride + j) == -np.inf:
            j += 1
            if j == chain.labels:
                return t
    return NO_DEAD_END
