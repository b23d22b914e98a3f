"""Everything that follows from the potentials of a pruned lattice, in terms of the model's own states."""

import numpy as np

from crftool.base.arrays import Floats, Ids, Offsets
from crftool.corpus.labels.label_set import LabelSet
from crftool.kernels.lattices.chain import Chain
from crftool.kernels.lattices.pruned import PrunedLattice
from crftool.tagging.scored import ScoredSentences


class PrunedSentences(ScoredSentences):
    """A batch whose tables have a column for each of a token's candidates. No other state can occur."""

    def __init__(self, labels: LabelSet, chain: Chain, offsets: Offsets, lattice: PrunedLattice) -> None:
        super().__init__(labels, chain, offsets, lattice.scores)
        self.candidates = lattice.candidates
        self._states = lattice.candidates.reshape(self.tokens, chain.labels)

    def _states_at(self, columns: Ids) -> Ids:
        states: Ids = self._states[np.arange(self.tokens), columns]
        return states

    def _columns_of(self, states: Ids) -> Ids:
        columns: Ids = (self._states == states[:, None]).argmax(axis=1).astype(np.int32)
        return columns

    def _only_bans(self) -> tuple[Chain, Floats]:
        return self.chain, np.where(np.isneginf(self.scores.edges), self.scores.edges, np.float32(0))

    def ban_ends(self) -> None:
        """Rule out the candidates that the scheme does not allow to begin or end a sentence."""
        if (banned := self.labels.banned) is not None:
            for tokens, is_banned in ((self.offsets[:-1], banned[-1]), (self.offsets[1:] - 1, banned[:, -1])):
                self.nodes[tokens] = np.where(is_banned[self._states[tokens]], -np.inf, self.nodes[tokens])
