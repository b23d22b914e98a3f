"""Where the sentences are kept, for the learners that visit them one at a time."""

from collections.abc import Iterator

import numpy as np

from crftool.arrays import Array, Floats, Offsets, cut, offsets_of, ranges, zeros
from crftool.features.dataset import Dataset
from crftool.kernels.learning.online import Problem
from crftool.learners.interface import Loss
from crftool.learners.likelihood import Likelihood
from crftool.learners.shards import floats_per_token
from crftool.models.linear import Linear
from crftool.threads import Workers

CALL_FLOATS = 1 << 20  # the work of one call to a kernel, which Ctrl-C must wait for


class Store:
    """Keeps everything in memory.

    A learner leaves it the two choices that depend on that: the order of visits, and where to put what
    the learner itself keeps for each token.
    """

    def __init__(self, network: Linear, data: Dataset, magnitudes: Floats | None) -> None:
        structure = network.structure
        self.problem = Problem(
            chain=structure.chain,
            offsets=data.offsets,
            gold=data.gold,
            choices=data.choices.ravel(),
            nodes=data.nodes,
            edges=data.edges,
            node_placement=structure.nodes.placement,
            edge_placement=structure.edges.placement,
            node_size=structure.nodes.size,
        )
        self.sentences, self.tokens, self.longest = len(data), data.tokens, data.longest
        self.labelled = int(np.count_nonzero(data.gold >= 0))  # tokens whose state is known
        self.tempered = self.problem  # with each value divided by its attribute's magnitude
        if magnitudes is not None:
            nodes = data.nodes._replace(values=data.nodes.values / magnitudes[data.nodes.ids])
            self.tempered = self.problem._replace(nodes=nodes)
        self._network, self._data = network, data

    def allocate(self, size: int) -> Floats:
        """Zeros, for state that grows with the corpus."""
        return zeros(size)

    def order(self, counts: Array, random: np.random.Generator) -> Offsets:
        """A random order of counts[k] visits to each k, where k rises with the place in the corpus.

        The visits to one k are evenly spaced, for a second one teaches little just after the first.
        """
        visits = np.repeat(np.arange(len(counts)), counts)
        turns = ranges(np.zeros(len(counts), np.int64), counts) + random.random(len(counts))[visits]
        return visits[np.argsort(turns / counts[visits], kind="stable")]

    def in_calls(self, visits: Offsets, offsets: Offsets) -> Iterator[Offsets]:
        """Group the visits into short calls. Visit k is to the tokens [offsets[k], offsets[k + 1])."""
        tokens = offsets_of(offsets[visits + 1] - offsets[visits])
        for first, last in cut(tokens, CALL_FLOATS // floats_per_token(self._network.structure)):
            yield visits[first:last]

    def loss_on(self, sentences: Array, workers: Workers) -> Loss:
        """The loss of a small sample."""
        return Likelihood(self._network, self._data.subset(sentences), workers)
