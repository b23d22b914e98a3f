"""Making a Dataset of sentences whose attributes are given, and not made by a template."""

from collections.abc import Iterable

import numpy as np

from crftool.base.arrays import Floats, Ids, Offsets, offsets_of
from crftool.corpus.text.strings import StringSet
from crftool.features.dataset import UNIT_VALUES, Dataset, shared_row
from crftool.kernels.lattices.scoring import Bags
from crftool.kernels.text.marshalled import Spelled
from crftool.kernels.text.strings import ABSENT

TRANSITIONS = shared_row(np.zeros(1))  # the one edge attribute, which every position has


class DictCollector:
    """A builder of a Dataset, which numbers attributes as sentences arrive.

    An unknown attribute is added to the set if `add` is true, and is otherwise left out.
    """

    def __init__(self, attributes: StringSet, add: bool) -> None:
        self.attributes, self._add = attributes, add
        self._ids: list[Ids] = []
        self._values: list[Floats] = []
        self._counts: list[Offsets] = []

    def append(self, sentence: Spelled) -> None:
        """Add a sentence, which must have at least one token."""
        text, bounds, values, starts = sentence
        self._ids.append(self.attributes.find(text, bounds[:-1], bounds[1:], self._add))
        self._values.append(values.copy())  # A copy does not keep the buffer's spare capacity.
        self._counts.append(starts[1:] - starts[:-1])

    def dataset(self) -> Dataset:
        """Return the sentences so far. Every position has the same single edge attribute."""
        starts = offsets_of(np.concatenate(self._counts))
        nodes = known_bags(starts, np.concatenate(self._ids), np.concatenate(self._values))
        return Dataset(offsets_of(list(map(len, self._counts))), nodes, TRANSITIONS, shared_edges=True)


def dataset_of(sentences: Iterable[Spelled], attributes: StringSet) -> Dataset:
    """Number the attributes of non-empty sentences, leaving out those that are not in the set."""
    collector = DictCollector(attributes, add=False)
    for sentence in sentences:
        collector.append(sentence)
    return collector.dataset()


def known_bags(starts: Offsets, ids: Ids, values: Floats) -> Bags:
    """Return each token's bag of attributes, without those whose id is ABSENT."""
    absent = np.flatnonzero(ids == ABSENT)
    if len(absent):
        starts = starts - absent.searchsorted(starts)
        ids = np.delete(ids, absent)
        values = np.delete(values, absent)
    return Bags(starts, ids, UNIT_VALUES if (values == 1).all() else values)
