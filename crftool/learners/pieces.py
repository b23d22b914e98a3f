"""Cutting long sentences into pieces. kernels/learning/pieces.py says how those are joined."""

import numpy as np

from crftool.arrays import Offsets, ranges
from crftool.kernels.learning.online import Problem
from crftool.kernels.learning.pieces import Pieces
from crftool.learners.store import Store

# The longer a piece, the shorter its steps. But in a chain each piece costs a matrix and two messages.
LONGEST_LINKED, LONGEST_UNLINKED = 32, 8


def piece_offsets(problem: Problem) -> Offsets:
    """[K + 1] the sentences' offsets, and cuts that share out a long sentence about evenly."""
    starts, lengths = problem.offsets[:-1], np.diff(problem.offsets)
    parts = -(-lengths // (LONGEST_LINKED if problem.chain.has_edges else LONGEST_UNLINKED))
    sentence = np.repeat(np.arange(len(parts)), parts - 1)
    cuts = starts[sentence] + ranges(np.ones_like(parts), parts - 1) * lengths[sentence] // parts[sentence]
    if problem.chain.has_edges and problem.gold.min() < 0:
        # Gold paths send no messages, so they must all agree at a joint: it moves to the next known state.
        after_known = np.append(np.flatnonzero(problem.gold >= 0) + 1, problem.offsets[-1])
        cuts = np.minimum(after_known[np.searchsorted(after_known, cuts)], problem.offsets[sentence + 1])
    offsets = np.sort(np.concatenate([problem.offsets, cuts]))
    return offsets[np.diff(offsets, prepend=-1) > 0]


def make_pieces(store: Store) -> Pieces:
    problem = store.problem
    offsets = piece_offsets(problem)
    continues = np.full(len(offsets), problem.chain.has_edges)
    continues[np.searchsorted(offsets, problem.offsets)] = False
    messages = len(offsets) * problem.chain.stride
    return Pieces(offsets, continues, store.allocate(messages), store.allocate(messages))
