"""Sentences as flat arrays of attribute numbers: what learners and decoders work on."""

from dataclasses import dataclass, field, replace

import numpy as np

from crftool.arrays import Array, Ids, Offsets, offsets_of, ranges
from crftool.kernels.lattices.scoring import Bags
from crftool.kernels.learning.postings import Postings, transpose_bags
from crftool.kernels.text import expansion

UNIT_VALUES = np.zeros(0, np.float32)


@dataclass(frozen=True, eq=False)
class Dataset:
    offsets: Offsets  # [S + 1] each sentence's first token
    nodes: Bags  # a row for each token
    edges: Bags  # a row for each token, empty for a sentence's first; or one row that all share
    shared_edges: bool
    gold: Ids = field(default_factory=lambda: np.zeros(0, np.int32))  # [N], if the labels are known

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def tokens(self) -> int:
        return int(self.offsets[-1])

    @property
    def longest(self) -> int:
        return int(np.diff(self.offsets).max())

    def edge_rows(self, start: int, end: int) -> tuple[int, int]:
        """The rows of `edges` that belong to the tokens [start, end)."""
        return (0, 1) if self.shared_edges else (start, end)

    def linked_tokens(self) -> Offsets:
        """The tokens that have one before them in their sentence."""
        return np.delete(np.arange(self.tokens), self.offsets[:-1])

    def without_zeros(self) -> "Dataset":
        """Less the node attributes whose value is zero, such as a false boolean, which score nothing."""
        kept = self.nodes.values != 0
        if kept.all():
            return self
        values = self.nodes.values[kept]
        nodes = Bags(
            offsets_of(kept)[self.nodes.starts],
            self.nodes.ids[kept],
            UNIT_VALUES if (values == 1).all() else values,
        )
        return replace(self, nodes=nodes)

    def subset(self, sentences: Array) -> "Dataset":
        lengths = np.diff(self.offsets)[sentences]
        tokens = ranges(self.offsets[sentences], lengths)
        edges = self.edges if self.shared_edges else _rows(self.edges, tokens)
        gold = self.gold[tokens] if len(self.gold) else self.gold
        return Dataset(offsets_of(lengths), _rows(self.nodes, tokens), edges, self.shared_edges, gold)


def shared_row(ids: Array) -> Bags:
    """Edge features that every position has."""
    return Bags(np.array([0, len(ids)], np.int64), np.array(ids, np.int32), UNIT_VALUES)


def occurrences(ids: Ids, attributes: int) -> Offsets:
    counts = np.zeros(attributes, np.int64)
    expansion.count(ids, counts)
    return counts


def postings_of(bags: Bags, first: int, last: int, attributes: int) -> Postings:
    """Of the rows [first, last)."""
    own = slice(bags.starts[first], bags.starts[last])
    counts = occurrences(bags.ids[own], attributes)
    present = np.flatnonzero(counts).astype(np.int32)
    tokens = Bags(offsets_of(counts[present]), np.empty_like(bags.ids[own]), np.empty_like(bags.values[own]))
    transpose_bags(bags, first, last, offsets_of(counts), tokens)
    return Postings(present, tokens)


def _rows(bags: Bags, tokens: Offsets) -> Bags:
    lengths = np.diff(bags.starts)[tokens]
    entries = ranges(bags.starts[tokens], lengths)
    values = bags.values[entries] if len(bags.values) else bags.values
    return Bags(offsets_of(lengths), bags.ids[entries], values)
