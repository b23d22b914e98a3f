"""The input of the kernels that tagging runs on scored sentences.

Those kernels take the number of sentences as an argument. Their arrays may therefore be longer than needed,
and a caller with one short text can use the same buffers for every call.
"""

from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Ids, Offsets
from crftool.kernels.lattices.chain import Chain, Tables
from crftool.kernels.runtime.access import item
from crftool.kernels.runtime.jit import inlined


class Potentials(NamedTuple):
    """The scores of consecutive sentences, none of which is empty. Their tokens are numbered from 0."""

    chain: Chain  # the layout of a saved model, whose matrices are [L, L]
    offsets: Offsets  # [S + 1] where each sentence starts
    scores: Tables
    # [N, L] the state in each column of a pruned lattice, or empty if column j is state j
    candidates: Ids = np.zeros(0, np.int32)

    def size(self, sentences: int) -> int:
        """Return the number of node scores in the first sentences, for estimates of a kernel's cost."""
        tokens: int = self.offsets.item(sentences)
        return tokens * self.chain.stride


@inlined
def state_at(potentials: Potentials, t: int, column: int) -> int:
    """Return the state in a column of token t."""
    candidates = potentials.candidates
    return item(candidates, t * potentials.chain.labels + column) if len(candidates) else column
