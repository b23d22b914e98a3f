"""The probability of a chunk: the total of all paths in which just those tokens form a chunk of that type.

With K the states of the type, such a path enters K at the first token by a pair that does not join, stays
in K by pairs that do, and leaves after the last by one that does not:

    inside[first, j] = node[first, j] + logsumexp over i that do not join j of (alpha[first - 1, i] + edge)
    inside[t, j] = node[t, j] + logsumexp over i in K that join j of (inside[t - 1, i] + edge)
    mass = logsumexp over i and j that do not join of (inside[last, i] + edge + node + beta[last + 1, j])
"""

from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Doubles, Flags, Floats, Ids, Offsets
from crftool.kernels.lattices.chain import Chain, Tables
from crftool.kernels.lattices.logsumexp import Posteriors, edge_score, logsumexp
from crftool.kernels.runtime.access import item, set_item, tail
from crftool.kernels.runtime.jit import inlined, inner, light_kernel


class ChunkTypes(NamedTuple):
    """The chunk type of each state, and the pairs of states that continue a chunk."""

    of_state: Ids  # [L] each state's chunk type, or -1 for a state that is in no chunk
    joins: Flags  # [L * L] the pairs that are in one chunk
    candidates: Ids  # [N, K] the state in each column of a pruned lattice, or empty if column j is state j


@inlined
def _state_at(chain: Chain, types: ChunkTypes, t: int, j: int) -> int:
    return item(types.candidates, t * chain.labels + j) if len(types.candidates) else j


@inlined
def _joins(chain: Chain, types: ChunkTypes, t: int, i: int, j: int) -> bool:
    """Whether column i of token t - 1 and column j of token t are in one chunk."""
    pair = _state_at(chain, types, t - 1, i) * len(types.of_state) + _state_at(chain, types, t, j)
    return bool(types.joins[pair])


@inner
def _arriving(
    chain: Chain,
    edges: Floats,
    types: ChunkTypes,
    t: int,
    before: Doubles,
    j: int,
    joined: bool,
    terms: Doubles,
) -> float:
    """Return the log mass that reaches state j of token t by pairs that join, or by those that do not."""
    count = 0
    for i in range(chain.labels):
        if _joins(chain, types, t, i, j) == joined:
            set_item(terms, count, item(before, i) + edge_score(chain, edges, t, i, j))
            count += 1
    return logsumexp(terms, count)


@inner
def _leaving(
    chain: Chain, scores: Tables, types: ChunkTypes, t: int, i: int, beta: Doubles, terms: Doubles
) -> float:
    """Return the log mass of all that follows state i of token t - 1 by a pair that does not join."""
    count = 0
    for j in range(chain.labels):
        if not _joins(chain, types, t, i, j):
            ahead = item(scores.nodes, t * chain.stride + j) + item(beta, t * chain.stride + j)
            set_item(terms, count, edge_score(chain, scores.edges, t, i, j) + ahead)
            count += 1
    return logsumexp(terms, count)


@light_kernel(lambda chain, scores, **_: 8 * len(scores.nodes))
def chunk_probabilities(
    chain: Chain,
    offsets: Offsets,
    scores: Tables,
    posteriors: Posteriors,
    types: ChunkTypes,
    firsts: Offsets,
    lasts: Offsets,
    states: Ids,
    scratch: Doubles,
    out: Doubles,
) -> None:
    """Fill out [C] with the probabilities of the chunks, which must be in order, on the paths `states` [N].

    Chunk c covers the tokens from firsts[c] to lasts[c] inclusive. `scratch` is [3, P].
    """
    labels = chain.labels
    stride = chain.stride
    sentence = 0
    inside = scratch
    previous = tail(scratch, stride)
    terms = tail(scratch, 2 * stride)
    for chunk in range(len(firsts)):
        first = item(firsts, chunk)
        after = item(lasts, chunk) + 1
        chunk_type = item(types.of_state, item(states, first))
        while item(offsets, sentence + 1) <= first:
            sentence += 1
        # inside[t, j] = node[t, j] + the log mass that arrives at j, for each state j of the chunk's type
        for t in range(first, after):
            inside, previous = previous, inside
            before = previous if t > first else tail(posteriors.alpha, max(t - 1, 0) * stride)
            for j in range(labels):
                mass = -np.inf
                if item(types.of_state, _state_at(chain, types, t, j)) == chunk_type:
                    mass = np.float64(item(scores.nodes, t * stride + j))
                    if t > item(offsets, sentence):
                        mass += _arriving(chain, scores.edges, types, t, before, j, t > first, terms)
                set_item(inside, j, mass)
        for i in range(labels):
            if after < item(offsets, sentence + 1) and item(inside, i) > -np.inf:
                inside[i] += _leaving(chain, scores, types, after, i, posteriors.beta, terms)
        out[chunk] = np.exp(min(logsumexp(inside, labels) - item(posteriors.log_z, sentence), 0.0))
