"""Sentences as flat arrays of attribute numbers: what learners and decoders work on."""

from dataclasses import dataclass, field

import numpy as np

from crftool.arrays import Array, Ids, Offsets, offsets_of, ranges
from crftool.kernels import expansion
from crftool.kernels.scoring import Features

UNIT_VALUES = np.zeros(0, np.float32)


@dataclass(frozen=True, eq=False)
class Dataset:
    offsets: Offsets  # [S + 1] each sentence's first token
    nodes: Features  # a row for each token
    edges: Features  # a row for each token, empty for a sentence's first; or one row that all share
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

    def subset(self, sentences: Array) -> "Dataset":
        lengths = np.diff(self.offsets)[sentences]
        tokens = ranges(self.offsets[sentences], lengths)
        edges = self.edges if self.shared_edges else _rows(self.edges, tokens)
        gold = self.gold[tokens] if len(self.gold) else self.gold
        return Dataset(offsets_of(lengths), _rows(self.nodes, tokens), edges, self.shared_edges, gold)


def shared_row(ids: Array) -> Features:
    """Edge features that every position has."""
    return Features(np.array([0, len(ids)], np.int64), np.array(ids, np.int32), UNIT_VALUES)


def occurrences(ids: Ids, attributes: int) -> Offsets:
    counts = np.zeros(attributes, np.int64)
    expansion.count(ids, counts)
    return counts


def _rows(features: Features, tokens: Offsets) -> Features:
    lengths = np.diff(features.starts)[tokens]
    entries = ranges(features.starts[tokens], lengths)
    values = features.values[entries] if len(features.values) else features.values
    return Features(offsets_of(lengths), features.ids[entries], values)
