"""The search for a sentence's n best paths, in order and without repeats.

Any other path follows a better one back from the end, turns off at some token, and from there takes the
best way to the start. So each path found offers *detours*, left of its own turn. Of equals, the first wins.
"""

from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Doubles, Floats, Ids, Offsets
from crftool.kernels.lattices.chain import Chain
from crftool.kernels.lattices.logsumexp import edge_score
from crftool.kernels.lattices.viterbi import trace_back
from crftool.kernels.runtime.access import item, set_item, tail, variable
from crftool.kernels.runtime.jit import inlined, inner, light_kernel


class Detours(NamedTuple):
    """The best detours found so far, in order. Detour k makes path k.

    The arrays have an element for each path that is wanted.
    """

    losses: Doubles  # how far each path's score is below the best path's
    parents: Offsets  # the path that each detour leaves
    turns: Offsets  # where each detour turns off, as token * L + the label that it takes there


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


@light_kernel(lambda chain, paths, **_: chain.labels * len(paths))
def rank_paths(
    chain: Chain,
    offsets: Offsets,
    best: Doubles,
    edges: Floats,
    best_states: Ids,
    detours: Detours,
    paths: Ids,
    counts: Offsets,
) -> None:
    """Write each sentence's paths end to end, and how many it has. `best` is as `best_paths` leaves it."""
    used = 0
    for sentence in range(len(offsets) - 1):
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
