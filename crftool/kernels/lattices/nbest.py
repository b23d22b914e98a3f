"""The search for a sentence's n best paths, in order and without repeats, and the probability of a path.

Any other path follows a better one back from the end, turns off at some token, and from there takes the
best way to the start. So each path found offers *detours*, left of its own turn. Of equals, the first wins.
"""

from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Doubles, Floats, Ids, Offsets
from crftool.kernels.lattices.chain import Chain
from crftool.kernels.lattices.logsumexp import edge_score
from crftool.kernels.lattices.potentials import Potentials, state_at
from crftool.kernels.lattices.viterbi import trace_back
from crftool.kernels.runtime.access import item, set_item, tail, variable
from crftool.kernels.runtime.jit import inlined, inner, light_kernel


class Detours(NamedTuple):
    """The best detours found so far, in order. Detour k makes path k.

    The arrays have at least an element for each path that is wanted.
    """

    losses: Doubles  # how far each path's score is below the best path's
    parents: Offsets  # the path that each detour leaves
    turns: Offsets  # where each detour turns off, as token * L + the label that it takes there


class Paths(NamedTuple):
    """Some paths through each of S sentences, the best first. There are K in all, with R tokens."""

    counts: Offsets  # [S] how many paths each sentence has
    offsets: Offsets  # [K + 1] where each path starts
    tokens: Offsets  # [R] the paths' tokens, end to end
    states: Ids  # [R] the state at each of those tokens
    probabilities: Doubles  # [K] each path's probability


def make_detours(count: int) -> Detours:
    return Detours(np.empty(count), np.empty(count, np.int64), np.empty(count, np.int64))


def make_paths(counts: Offsets, paths: int, tokens: int) -> Paths:
    """Return room for that many paths, with that many tokens in all."""
    offsets = np.zeros(paths + 1, np.int64)
    return Paths(counts, offsets, np.empty(tokens, np.int64), np.empty(tokens, np.int32), np.empty(paths))


@inlined
def _insert(detours: Detours, size: int, loss: float, parent: int, turn: int) -> int:
    """Insert a detour in order, and return the new size. If the arrays are full, the last one is dropped."""
    size = min(size + 1, len(detours.losses))
    k = size - 1
    while item(detours.losses, k - 1) > loss and k > parent + 1:
        set_item(detours.losses, k, item(detours.losses, k - 1))
        set_item(detours.parents, k, item(detours.parents, k - 1))
        set_item(detours.turns, k, item(detours.turns, k - 1))
        k -= 1
    set_item(detours.losses, k, loss)
    set_item(detours.parents, k, parent)
    set_item(detours.turns, k, turn)
    return size


@inlined
def _reach(chain: Chain, best: Doubles, edges: Floats, path: Ids, t: int, label: int) -> float:
    """Return the best score of a way through that label at token t, up to the path's next label."""
    onward = edge_score(chain, edges, t + 1, label, item(path, t + 1)) if t + 1 < len(path) else 0.0
    return item(best, t * chain.stride + label) + onward


@inner
def _offer_detours(
    chain: Chain, best: Doubles, edges: Floats, path: Ids, rank: int, detours: Detours, size: int
) -> int:
    """Insert the detours from the path of that rank that are good enough, and return the new size."""
    for t in range(item(detours.turns, rank) // chain.labels):
        taken = _reach(chain, best, edges, path, t, variable(item(path, t)))
        for label in range(chain.labels):
            loss = item(detours.losses, rank) + (taken - _reach(chain, best, edges, path, t, label))
            worst_kept = item(detours.losses, size - 1) if size == len(detours.losses) else np.inf
            if loss < worst_kept and label != item(path, t):
                size = _insert(detours, size, loss, rank, t * chain.labels + label)
    return size


@light_kernel(lambda potentials, wanted, sentences, **_: wanted * potentials.size(sentences))
def rank_paths(
    potentials: Potentials,
    best: Doubles,
    best_states: Ids,
    buffers: Detours,
    paths: Ids,
    counts: Offsets,
    wanted: int,
    sentences: int,
) -> int:
    """Write the columns of each sentence's paths end to end, and how many it has. Return their total length.

    `best` and `best_states` are as `best_paths` leaves them.
    """
    chain, offsets, (_, edges), _ = potentials
    detours = Detours(buffers.losses[:wanted], buffers.parents, buffers.turns)
    used = 0
    for sentence in range(sentences):
        start = item(offsets, sentence)
        length = item(offsets, sentence + 1) - start
        own_best, own_edges = tail(best, start * chain.stride), tail(edges, start * chain.step)
        detours.losses[0] = 0.0
        detours.turns[0] = length * chain.labels
        rank, size = variable(0), variable(1)
        while rank < size:
            path = paths[used + rank * length : used + (rank + 1) * length]
            parent = (
                tail(paths, used + item(detours.parents, rank) * length) if rank else tail(best_states, start)
            )
            for t in range(length):
                set_item(path, t, item(parent, t))
            if rank:
                turn, label = divmod(item(detours.turns, rank), chain.labels)
                set_item(path, turn, label)
                trace_back(chain, own_best, own_edges, turn, path)
            if rank + 1 < len(detours.losses):
                size = _offer_detours(chain, own_best, own_edges, path, rank, detours, size)
            rank += 1
        counts[sentence] = size
        used += size * length
    return used


@light_kernel(lambda potentials, out, sentences, **_: 3 * potentials.offsets[sentences] * out.counts[0])
def score_paths(potentials: Potentials, log_z: Doubles, columns: Ids, out: Paths, sentences: int) -> None:
    """Fill the rest of `out` from its `counts`, for the paths whose `columns` are given end to end."""
    chain, offsets, (nodes, edges), _ = potentials
    path = at = 0
    for sentence in range(sentences):
        start, end = item(offsets, sentence), item(offsets, sentence + 1)
        for _rank in range(item(out.counts, sentence)):
            score = 0.0
            for t in range(start, end):
                column = item(columns, at)
                edge = edge_score(chain, edges, t, item(columns, at - 1), column) if t > start else 0.0
                score += edge + item(nodes, t * chain.stride + column)
                set_item(out.tokens, at, t)
                set_item(out.states, at, state_at(potentials, t, column))
                at += 1
            set_item(out.probabilities, path, np.exp(min(score - item(log_z, sentence), 0.0)))
            path += 1
            set_item(out.offsets, path, at)
