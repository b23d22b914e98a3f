"""Sentences as flat arrays of attribute numbers: what learners and decoders work on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np

from crftool.base.arrays import Array, Floats, Ids, Offsets, offsets_of, ranges
from crftool.base.parts import Parts, Result
from crftool.features.dense import DenseInputs
from crftool.kernels.lattices.gold import Targets
from crftool.kernels.lattices.scoring import Bags, Placement, has_values, is_sparse, put_rows_first
from crftool.kernels.text import expansion

UNIT_VALUES = np.zeros(0, np.float32)  # As the values of `Bags`, an empty array means that all are 1.
ORDINARY_VALUE = 2.0  # Attribute values up to this size need no shorter steps in training.


class Sizes(NamedTuple):
    """The counts that describe a labelled data set, which can be added up over its parts."""

    sentences: int
    tokens: int
    unknown: int  # tokens that may have any state
    uncertain: int  # tokens whose target is anything but one state
    has_edges: bool

    def plus(self, other: "Sizes") -> "Sizes":
        return Sizes(
            self.sentences + other.sentences,
            self.tokens + other.tokens,
            self.unknown + other.unknown,
            self.uncertain + other.uncertain,
            self.has_edges or other.has_edges,
        )


class Numbered(Parts["Dataset"], Protocol):
    """A labelled corpus as attribute numbers, wherever it is: in memory, on disk or on a cluster."""

    @property
    def sizes(self) -> Sizes: ...


@dataclass(frozen=True, eq=False)
class Dataset:
    """S sentences of N tokens in all, with each token's attributes as the numbers of a `FeatureMap`."""

    offsets: Offsets  # [S + 1] each sentence's first token
    nodes: Bags  # each token's node attributes
    edges: Bags  # the edge attributes of the step into each token, with none for a sentence's first
    shared_edges: bool  # whether `edges` is instead a single row, which holds for every step
    targets: Targets = field(default_factory=Targets)  # empty for unlabelled sentences
    dense_inputs: DenseInputs | None = None  # what the dense network reads, if the features have any

    @classmethod
    def chain(cls, parts: Sequence["Dataset"]) -> "Dataset":
        """Concatenate data sets of one template."""
        first = parts[0]
        dense = [part.dense_inputs for part in parts if part.dense_inputs]
        return cls(
            offsets=offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            nodes=_concatenated([part.nodes for part in parts]),
            edges=first.edges if first.shared_edges else _concatenated([part.edges for part in parts]),
            shared_edges=first.shared_edges,
            targets=Targets.joined([part.targets for part in parts]),
            dense_inputs=DenseInputs.chain(dense) if dense else None,
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def tokens(self) -> int:
        return int(self.offsets[-1])

    @property
    def longest(self) -> int:
        """The number of tokens in the longest sentence."""
        return int(np.diff(self.offsets).max())

    @property
    def sizes(self) -> Sizes:
        targets = self.targets
        return Sizes(
            sentences=len(self),
            tokens=self.tokens,
            unknown=int(targets.is_unknown.sum()),
            uncertain=int((~targets.is_single).sum()),
            has_edges=len(self.edges.ids) > 0,
        )

    def fold(
        self, function: Callable[["Dataset"], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Return `function(self)`, since a data set in memory is a corpus of one part."""
        return function(self)

    def magnitudes(self, attributes: int) -> Floats | None:
        """Return each node attribute's mean of (value / ORDINARY_VALUE)², raised to at least 1.

        The result is [A], or None if all would be 1. The loss curves that much more sharply along the
        attribute's weights, so their steps must be shorter.
        """
        nodes = self.nodes
        if np.abs(nodes.values).max(initial=0) <= ORDINARY_VALUE:
            return None
        squares = np.bincount(nodes.ids, np.square(nodes.values / ORDINARY_VALUE), attributes)
        means = squares / np.maximum(occurrences(nodes.ids, attributes), 1)
        return np.maximum(means, 1).astype(np.float32) if means.max() > 1 else None

    def edge_rows(self, start: int, end: int) -> tuple[int, int]:
        """Return the range of rows of `edges` that belong to the tokens [start, end)."""
        return (0, 1) if self.shared_edges else (start, end)

    def without_zeros(self) -> "Dataset":
        """Return the data set without node attributes whose value is zero, such as a false boolean.

        They add nothing to any score.
        """
        starts, ids, values = self.nodes
        kept = values != 0
        if kept.all():
            return self
        dropped_before = np.searchsorted(np.flatnonzero(~kept), starts)
        values = values[kept]
        are_units = (values == 1).all()
        return replace(
            self, nodes=Bags(starts - dropped_before, ids[kept], UNIT_VALUES if are_units else values)
        )

    def arranged_for(self, nodes: Placement, edges: Placement) -> "Dataset":
        """Return the data set with each token's attributes in the fastest order for these placements."""
        return replace(
            self, nodes=_dense_rows_first(self.nodes, nodes), edges=_dense_rows_first(self.edges, edges)
        )

    def subset(self, sentences: Array) -> "Dataset":
        """Return a data set of the sentences with these numbers, in that order."""
        lengths = np.diff(self.offsets)[sentences]
        tokens = ranges(self.offsets[sentences], lengths)
        return Dataset(
            offsets=offsets_of(lengths),
            nodes=rows_of(self.nodes, tokens),
            edges=self.edges if self.shared_edges else rows_of(self.edges, tokens),
            shared_edges=self.shared_edges,
            targets=self.targets.take(tokens),
            dense_inputs=self.dense_inputs.take(tokens) if self.dense_inputs else None,
        )


def shared_row(ids: Array) -> Bags:
    """Return bags of a single row, for the edge attributes that every position has."""
    return Bags(np.array([0, len(ids)], np.int64), np.array(ids, np.int32), UNIT_VALUES)


def occurrences(ids: Ids, attributes: int) -> Offsets:
    """Return how often each attribute occurs in `ids`, as an array [A]."""
    counts = np.zeros(attributes, np.int64)
    expansion.count(ids, counts)
    return counts


def rows_of(bags: Bags, tokens: Offsets) -> Bags:
    """Return the bags of these tokens, in that order."""
    lengths = np.diff(bags.starts)[tokens]
    entries = ranges(bags.starts[tokens], lengths)
    values = bags.values[entries] if has_values(bags) else bags.values
    return Bags(offsets_of(lengths), bags.ids[entries], values)


def _concatenated(parts: Sequence[Bags]) -> Bags:
    starts, ids, values = zip(*parts, strict=True)
    return Bags(
        offsets_of(np.concatenate(list(map(np.diff, starts)))), np.concatenate(ids), np.concatenate(values)
    )


def _dense_rows_first(bags: Bags, placement: Placement) -> Bags:
    """Return the bags with the attributes that have a dense row of weights first in each."""
    if not is_sparse(placement):
        return bags
    arranged = Bags(bags.starts, np.empty_like(bags.ids), np.empty_like(bags.values))
    put_rows_first(bags, placement, arranged)
    return arranged
