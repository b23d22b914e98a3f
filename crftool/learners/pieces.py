"""Cutting long sentences into pieces. kernels/learning/pieces.py says how those are joined."""

import numpy as np

from crftool.arrays import Flags, Offsets, ranges
from crftool.features.dataset import Dataset
from crftool.kernels.lattices.chain import Chain

# The longer a piece, the shorter its steps. But in a chain each piece costs a matrix and two messages.
LONGEST_LINKED, LONGEST_UNLINKED = 32, 8


def piece_offsets(chain: Chain, data: Dataset) -> Offsets:
    """[K + 1] the sentences' offsets, and cuts that share out a long sentence about evenly."""
    starts = data.offsets[:-1]
    lengths = np.diff(data.offsets)
    parts = -(-lengths // (LONGEST_LINKED if chain.has_edges else LONGEST_UNLINKED))
    sentence = np.repeat(np.arange(len(parts)), parts - 1)
    cuts = starts[sentence] + ranges(np.ones_like(parts), parts - 1) * lengths[sentence] // parts[sentence]
    if chain.has_edges and data.gold.min() < 0:
        # Gold paths send no messages, so they must all agree at a joint: it moves to the next known state.
        after_known = np.append(np.flatnonzero(data.gold >= 0) + 1, data.offsets[-1])
        cuts = np.minimum(after_known[np.searchsorted(after_known, cuts)], data.offsets[sentence + 1])
    offsets = np.sort(np.concatenate([data.offsets, cuts]))
    return offsets[np.diff(offsets, prepend=-1) > 0]


def continuing(chain: Chain, sentences: Offsets, pieces: Offsets) -> Flags:
    """[K + 1] whether each piece is joined to the one before."""
    continues = np.full(len(pieces), chain.has_edges)
    continues[np.searchsorted(pieces, sentences)] = False
    return continues
