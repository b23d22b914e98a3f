"""The probability of a chunk: the total of all paths in which just those tokens form a chunk of that kind.

With K the states of the kind, such a path enters K at the first token by a pair that does not join, stays
in K by pairs that do, and leaves after the last by one that does not:

    inside[first, j] = node[first, j] + logsumexp over i that do not join j of (alpha[first - 1, i] + edge)
    inside[t, j] = node[t, j] + logsumexp over i in K that join j of (inside[t - 1, i] + edge)
"""

from typing import NamedTuple

import numpy as np

from crftool.arrays import Doubles, Flags, Floats, Ids, Offsets
from crftool.kernels.lattices.chain import Chain, Tables, from_token
from crftool.kernels.lattices.logsumexp import edge_score, log_tables
from crftool.kernels.runtime.access import tail, variable
from crftool.kernels.runtime.jit import inlined, inner, light_kernel


@inlined
def _add_logs(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high if low == -np.inf else high + np.log1p(np.exp(low - high))


class Kinds(NamedTuple):
    """What the states say about chunks."""

    of_state: Ids  # [L] -1 for a state that is in no chunk
    joins: Flags  # [L * L] the pairs that are in one chunk


@inner
def _reach(chain: Chain, edges: Floats, t: int, before: Doubles, j: int, joins: Flags, joined: bool) -> float:
    """The mass that arrives at state j of token t, by pairs that join or by those that do not."""
    total = -np.inf
    for i in range(chain.labels):
        if joins[i * chain.labels + j] == joined:
            total = _add_logs(total, before[i] + edge_score(chain, edges, t, i, j))
    return total


@inner
def _fill_inside(
    chain: Chain,
    scores: Tables,
    kinds: Kinds,
    kind: int,
    first: int,
    last: int,
    alpha: Doubles,
    rows: Doubles,
) -> None:
    """Leave inside[last] in the first of two `rows` of P."""
    inside, previous = rows, tail(rows, chain.stride)
    for t in range(first, last + 1):
        for j in range(chain.labels):
            previous[j] = inside[j]
        before = previous if t > first else tail(alpha, max(t - 1, 0) * chain.stride)
        for j in range(chain.labels):
            inside[j] = -np.inf
            if kinds.of_state[j] == kind:
                arriving = _reach(chain, scores.edges, t, before, j, kinds.joins, t > first) if t else 0.0
                inside[j] = arriving + scores.nodes[t * chain.stride + j]


@light_kernel(lambda chain, scores, **_: 5 * len(scores.nodes) * chain.labels)
def chunk_probabilities(
    chain: Chain,
    offsets: Offsets,
    scores: Tables,
    kinds: Kinds,
    firsts: Offsets,
    lasts: Offsets,
    states: Ids,
    scratch: Doubles,
    out: Doubles,
) -> None:
    """Of the chunks [C], in order, of consecutive sentences whose scores begin at token offsets[0].

    `states` has each chunk's first. `scratch` has room for 2 * (T + 1) rows of P.
    """
    stride, chunk = chain.stride, 0
    for sentence in range(len(offsets) - 1):
        start, length = offsets[sentence], offsets[sentence + 1] - offsets[sentence]
        if chunk == len(firsts) or firsts[chunk] >= start + length:
            continue
        own = from_token(chain, scores, start - offsets[0])
        inside, alpha, beta = scratch, tail(scratch, 2 * stride), tail(scratch, (2 + length) * stride)
        log_z = log_tables(chain, length, own, None, alpha, beta, scratch)
        while chunk < len(firsts) and firsts[chunk] < start + length:
            first, after = firsts[chunk] - start, lasts[chunk] - start + 1
            _fill_inside(chain, own, kinds, kinds.of_state[states[chunk]], first, after - 1, alpha, inside)
            mass = -np.inf
            for j in range(chain.labels):
                if after == length:
                    mass = _add_logs(mass, inside[j])
                else:
                    leaving = _reach(chain, own.edges, after, inside, j, kinds.joins, variable(False))
                    mass = _add_logs(mass, leaving + own.nodes[after * stride + j] + beta[after * stride + j])
            out[chunk] = np.exp(min(mass - log_z, 0.0))
            chunk += 1
