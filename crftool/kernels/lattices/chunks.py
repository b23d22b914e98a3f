"""The chunks on a path, and the probability of each: the total of all paths that have just that chunk.

With K the states of the chunk's type, such a path enters K at the first token by a pair that does not join,
stays in K by pairs that do, and leaves after the last by one that does not:

    inside[first, j] = factor[first, j] * sum over i that do not join j of alpha[first - 1, i] * matrix[i, j]
    inside[t, j] = factor[t, j] * sum over i in K that join j of inside[t - 1, i] * matrix[i, j]
    mass = sum over i and j that do not join of inside[last, i] * matrix[i, j] * (factor * beta)[last + 1, j]

The terms are those of posteriors.py. For a sentence whose tables hold logarithms, the same code runs in the
log semiring, where a product is a sum and a sum is a logsumexp.
"""

from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Doubles, Flags, Ids, Offsets
from crftool.kernels.lattices.logsumexp import edge_score
from crftool.kernels.lattices.posteriors import Posteriors, edge_factors
from crftool.kernels.lattices.potentials import Potentials, state_at
from crftool.kernels.runtime.access import item, set_item, tail
from crftool.kernels.runtime.jit import inlined, inner, light_kernel


class ChunkTypes(NamedTuple):
    """The chunk type of each state, and the pairs of states that continue a chunk.

    As in `Chunking`, index L stands for a sentence's ends.
    """

    of_state: Ids  # [L + 1] each state's chunk type, or -1 for a state that is in no chunk
    joins: Flags  # [L + 1, L + 1] the pairs that are in one chunk


class FoundChunks(NamedTuple):
    """The chunks of consecutive sentences, in order. There is room for a chunk at every token."""

    firsts: Offsets  # [N] each chunk's first token
    lasts: Offsets  # [N] each chunk's last token
    types: Ids  # [N] each chunk's type
    probabilities: Doubles  # [N] each chunk's probability
    has_chunks: Flags  # [S] whether each sentence has any


def make_chunks(tokens: int, sentences: int) -> FoundChunks:
    firsts, lasts = np.empty((2, tokens), np.int64)
    return FoundChunks(firsts, lasts, np.empty(tokens, np.int32), np.empty(tokens), np.empty(sentences, bool))


@inlined
def _joins(types: ChunkTypes, previous: int, state: int) -> bool:
    return bool(types.joins[previous * len(types.of_state) + state])


@light_kernel(lambda offsets, sentences, **_: offsets[sentences])
def find_chunks(types: ChunkTypes, offsets: Offsets, states: Ids, out: FoundChunks, sentences: int) -> int:
    """Fill `out`, but for its probabilities, with the chunks that `states` [N] mark. Return their count."""
    count = 0
    for sentence in range(sentences):
        start, count_before = item(offsets, sentence), count
        for t in range(start, item(offsets, sentence + 1)):
            chunk_type = item(types.of_state, item(states, t))
            if chunk_type >= 0:
                if t == start or not _joins(types, item(states, t - 1), item(states, t)):
                    set_item(out.firsts, count, t)
                    set_item(out.types, count, chunk_type)
                    count += 1
                set_item(out.lasts, count - 1, t)
        out.has_chunks[sentence] = count > count_before
    return count


@inner
def _log_sum(x: float, y: float) -> float:
    return np.logaddexp(x, y)


@inlined
def _plus(x: float, y: float, in_logs: bool) -> float:
    return _log_sum(x, y) if in_logs else x + y


@inlined
def _times(x: float, y: float, in_logs: bool) -> float:
    return x + y if in_logs else x * y


@inlined
def _node(potentials: Potentials, posteriors: Posteriors, t: int, j: int, in_logs: bool) -> float:
    """Return the score or the factor of column j of token t."""
    at = t * potentials.chain.stride + j
    return np.float64(item(potentials.scores.nodes, at)) if in_logs else item(posteriors.factors, at)


@inlined
def _edge(potentials: Potentials, posteriors: Posteriors, t: int, i: int, j: int, in_logs: bool) -> float:
    """Return the score or the factor of the step from column i into column j of token t."""
    chain = potentials.chain
    if in_logs:
        return edge_score(chain, potentials.scores.edges, t, i, j)
    return item(posteriors.matrix, i * chain.stride + j) if chain.has_edges else 1.0


@inlined
def _prepare_edges(potentials: Potentials, posteriors: Posteriors, t: int) -> None:
    """Make `posteriors.matrix` that of the step into token t."""
    chain, _, scores, _ = potentials
    if chain.per_position:
        edge_factors(chain.labels, chain.live, tail(scores.edges, t * chain.step), posteriors.matrix)


@inlined
def _chunk_mass(
    potentials: Potentials,
    posteriors: Posteriors,
    types: ChunkTypes,
    chunks: FoundChunks,
    chunk: int,
    sentence: int,
    in_logs: bool,
) -> float:
    """Return the chunk's probability or, `in_logs`, the logarithm of that times Z."""
    chain, offsets, _, _ = potentials
    labels, stride = chain.labels, chain.stride
    first, last = item(chunks.firsts, chunk), item(chunks.lasts, chunk)
    nothing = -np.inf if in_logs else 0.0
    inside, previous = posteriors.rows, tail(posteriors.rows, stride)

    for t in range(first, last + 1):
        inside, previous = previous, inside
        before = previous if t > first else tail(posteriors.alpha, max(t - 1, 0) * stride)
        _prepare_edges(potentials, posteriors, t)
        for j in range(labels):
            mass, state = nothing, state_at(potentials, t, j)
            if item(types.of_state, state) == item(chunks.types, chunk):
                if t == item(offsets, sentence):
                    mass = item(posteriors.alpha, t * stride + j)
                else:
                    for i in range(labels):
                        if _joins(types, state_at(potentials, t - 1, i), state) == (t > first):
                            edge = _edge(potentials, posteriors, t, i, j, in_logs)
                            mass = _plus(mass, _times(item(before, i), edge, in_logs), in_logs)
                    mass = _times(mass, _node(potentials, posteriors, t, j, in_logs), in_logs)
            set_item(inside, j, mass)

    t, total = last + 1, nothing
    ends_sentence = t == item(offsets, sentence + 1)
    if not ends_sentence:
        _prepare_edges(potentials, posteriors, t)
    for i in range(labels):
        if item(inside, i) > nothing:
            onward, state = nothing, state_at(potentials, last, i)
            if ends_sentence:
                onward = item(posteriors.beta, last * stride + i)
            else:
                for j in range(labels):
                    if not _joins(types, state, state_at(potentials, t, j)):
                        node = _node(potentials, posteriors, t, j, in_logs)
                        ahead = _times(node, item(posteriors.beta, t * stride + j), in_logs)
                        edge = _edge(potentials, posteriors, t, i, j, in_logs)
                        onward = _plus(onward, _times(edge, ahead, in_logs), in_logs)
            total = _plus(total, _times(item(inside, i), onward, in_logs), in_logs)
    return total


@light_kernel(lambda potentials, count, **_: 25 * count * potentials.chain.labels)
def chunk_probabilities(
    potentials: Potentials, posteriors: Posteriors, types: ChunkTypes, chunks: FoundChunks, count: int
) -> None:
    """Fill in the probabilities of the first `count` chunks. Only their sentences need posteriors."""
    sentence = 0
    for chunk in range(count):
        while item(potentials.offsets, sentence + 1) <= item(chunks.firsts, chunk):
            sentence += 1
        in_logs = posteriors.in_logs[sentence]
        mass = _chunk_mass(potentials, posteriors, types, chunks, chunk, sentence, in_logs)
        probability = np.exp(mass - item(posteriors.log_z, sentence)) if in_logs else mass
        set_item(chunks.probabilities, chunk, min(probability, 1.0))
