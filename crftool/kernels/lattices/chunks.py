"""Kernels that find chunks, and the probability of each: the total of all paths that have just that chunk.

With K the states of the chunk's type, such a path enters K at the first token by a pair that does not join,
stays in K by pairs that do, and leaves after the last by one that does not:

    inside[first, j] = factor[first, j] * sum over i that do not join j of alpha[first - 1, i] * matrix[i, j]
    inside[t, j] = factor[t, j] * sum over i in K that join j of inside[t - 1, i] * matrix[i, j]
    mass = sum over i and j that do not join of inside[last, i] * matrix[i, j] * (factor * beta)[last + 1, j]

The sum of inside[t] * beta[t] is the probability that the chunk reaches t, so no longer one can be likelier.

The terms are those of posteriors.py. For a sentence whose tables hold logarithms, the same code runs in the
log semiring, where a product is a sum and a sum is a logsumexp.
"""

from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Doubles, Flags, Ids, Offsets
from crftool.kernels.lattices.logsumexp import edge_score
from crftool.kernels.lattices.posteriors import Posteriors, edge_factors
from crftool.kernels.lattices.potentials import Potentials, state_at
from crftool.kernels.runtime.access import item, set_item, tail, variable
from crftool.kernels.runtime.jit import inlined, inner, light_kernel

ROUNDING = (
    1e-9  # A certain chunk must reach a threshold of 1, though its probability may fall this far short.
)


class ChunkTypes(NamedTuple):
    """The chunk type of each state, and the pairs of states that continue a chunk.

    As in `Chunking`, index L stands for a sentence's ends.
    """

    of_state: Ids  # [L + 1] each state's chunk type, or -1 for a state that is in no chunk
    joins: Flags  # [L + 1, L + 1] the pairs that are in one chunk


class FoundChunks(NamedTuple):
    """The chunks of consecutive sentences, in order. There is room for at least one at every token."""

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
def _extend(
    potentials: Potentials,
    posteriors: Posteriors,
    types: ChunkTypes,
    chunk_type: int,
    tokens: range,
    sentence: range,
    in_logs: bool,
) -> None:
    """Compute inside[t] for a chunk's last token, after the others. It is row t % 2 of the scratch."""
    labels, stride = potentials.chain.labels, potentials.chain.stride
    first, t = tokens.start, tokens.stop - 1
    inside = tail(posteriors.rows, t % 2 * stride)
    before = tail(posteriors.rows, (t + 1) % 2 * stride)
    if t == first:
        before = tail(posteriors.alpha, max(t - 1, 0) * stride)
    _prepare_edges(potentials, posteriors, t)
    for j in range(labels):
        mass, state = -np.inf if in_logs else 0.0, state_at(potentials, t, j)
        if item(types.of_state, state) == chunk_type:
            if t == sentence.start:
                mass = item(posteriors.alpha, t * stride + j)
            else:
                for i in range(labels):
                    if _joins(types, state_at(potentials, t - 1, i), state) == (t > first):
                        edge = _edge(potentials, posteriors, t, i, j, in_logs)
                        mass = _plus(mass, _times(item(before, i), edge, in_logs), in_logs)
                mass = _times(mass, _node(potentials, posteriors, t, j, in_logs), in_logs)
        set_item(inside, j, mass)


@inlined
def _close(
    potentials: Potentials,
    posteriors: Posteriors,
    types: ChunkTypes,
    last: int,
    sentence: range,
    in_logs: bool,
) -> float:
    """Return the mass of the chunk that ends at the token `last`, to which `_extend` has come."""
    labels, stride = potentials.chain.labels, potentials.chain.stride
    t, nothing = last + 1, -np.inf if in_logs else 0.0
    if t < sentence.stop:
        _prepare_edges(potentials, posteriors, t)
    inside, total = tail(posteriors.rows, last % 2 * stride), nothing
    for i in range(labels):
        if item(inside, i) > nothing:
            onward, state = nothing, state_at(potentials, last, i)
            if t == sentence.stop:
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


@inlined
def _probability(mass: float, log_z: float, in_logs: bool) -> float:
    return min(np.exp(mass - log_z) if in_logs else mass, 1.0)


@light_kernel(lambda potentials, count, **_: 25 * count * potentials.chain.labels)
def chunk_probabilities(
    potentials: Potentials, posteriors: Posteriors, types: ChunkTypes, chunks: FoundChunks, count: int
) -> None:
    """Fill in the probabilities of the first `count` chunks. Only their sentences need posteriors."""
    number = 0
    for chunk in range(count):
        first, last = item(chunks.firsts, chunk), item(chunks.lasts, chunk)
        while item(potentials.offsets, number + 1) <= first:
            number += 1
        sentence = range(item(potentials.offsets, number), item(potentials.offsets, number + 1))
        in_logs, chunk_type = posteriors.in_logs[number], item(chunks.types, chunk)
        for t in range(first, last + 1):
            _extend(potentials, posteriors, types, chunk_type, range(first, t + 1), sentence, in_logs)
        mass = _close(potentials, posteriors, types, last, sentence, in_logs)
        set_item(chunks.probabilities, chunk, _probability(mass, item(posteriors.log_z, number), in_logs))


@inlined
def _share(posteriors: Posteriors, forward: Doubles, at: int, j: int, number: int) -> float:
    """Return the probability that is forward[j] times beta[at + j], in the sentence with that number."""
    in_logs = posteriors.in_logs[number]
    mass = _times(item(forward, j), item(posteriors.beta, at + j), in_logs)
    return _probability(mass, item(posteriors.log_z, number), in_logs)


@inner
def _add_likely_from(
    potentials: Potentials,
    posteriors: Posteriors,
    types: ChunkTypes,
    out: FoundChunks,
    threshold: float,
    start: tuple[int, int, int],
    count: int,
) -> int:
    """Add the likely chunks that have one `start`: a sentence, a token and a type. Return the new count."""
    number, first, chunk_type = start
    chain, offsets, _, _ = potentials
    sentence, in_logs = range(item(offsets, number), item(offsets, number + 1)), posteriors.in_logs[number]
    for last in range(first, sentence.stop):
        _extend(potentials, posteriors, types, chunk_type, range(first, last + 1), sentence, in_logs)
        inside, reaching = tail(posteriors.rows, last % 2 * chain.stride), 0.0
        for j in range(chain.labels):
            reaching += _share(posteriors, inside, last * chain.stride, j, number)
        if reaching < threshold:
            break
        mass = _close(potentials, posteriors, types, last, sentence, in_logs)
        probability = _probability(mass, item(posteriors.log_z, number), in_logs)
        if probability >= threshold:
            if count < len(out.firsts):
                out.firsts[count], out.lasts[count] = first, last
                out.types[count], out.probabilities[count] = chunk_type, probability
            count += 1
    return count


@light_kernel(lambda potentials, sentences, **_: 10 * potentials.size(sentences))
def find_likely_chunks(
    potentials: Potentials,
    posteriors: Posteriors,
    types: ChunkTypes,
    out: FoundChunks,
    of_type: Doubles,
    threshold: float,
    sentences: int,
) -> int:
    """Fill `out` with every chunk whose probability is at least the threshold, and return their count.

    If that is more than `out` holds, the rest are left out. `of_type` [L + 1] must be zeros, and is left so.
    """
    chain, offsets, _, _ = potentials
    count = variable(0)
    threshold *= 1 - ROUNDING
    for number in range(sentences):
        for t in range(item(offsets, number), item(offsets, number + 1)):
            alpha = tail(posteriors.alpha, t * chain.stride)
            for j in range(chain.labels):
                chunk_type = item(types.of_state, state_at(potentials, t, j))
                if chunk_type >= 0:
                    share = _share(posteriors, alpha, t * chain.stride, j, number)
                    set_item(of_type, chunk_type, item(of_type, chunk_type) + share)
            # A chunk is no likelier than its first token is to have its type.
            for j in range(chain.labels):
                chunk_type = item(types.of_state, state_at(potentials, t, j))
                if chunk_type >= 0:
                    if item(of_type, chunk_type) >= threshold:
                        start = number, t, variable(chunk_type)
                        count = _add_likely_from(potentials, posteriors, types, out, threshold, start, count)
                    set_item(of_type, chunk_type, 0.0)
    return count
