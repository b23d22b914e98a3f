"""Sentences as flat arrays of attribute numbers: what learners and decoders work on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np

from crftool.base.arrays import Array, Flags, Floats, Ids, Offsets, offsets_of, ranges
from crftool.base.parts import Parts, Result
from crftool.kernels.lattices.gold import UNKNOWN, choice_row
from crftool.kernels.lattices.scoring import Bags, Placement, has_values, is_sparse, put_rows_first
from crftool.kernels.learning.postings import Postings, transpose_bags
from crftool.kernels.text import expansion

UNIT_VALUES = np.zeros(0, np.float32)
NO_WINDOWS = np.zeros(0, np.int32)
ORDINARY_VALUE = 2.0


class Sizes(NamedTuple):
    sentences: int
    tokens: int
    unknown: int  # tokens that may have any state
    uncertain: int  # those, and the tokens that may have one of several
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
    """Labelled data, wherever it is: in memory, on disk or on a cluster."""

    @property
    def sizes(self) -> Sizes: ...


@dataclass(frozen=True, eq=False)
class Dataset:
    offsets: Offsets  # [S + 1] each sentence's first token
    nodes: Bags  # a row for each token
    edges: Bags  # a row for each token, empty for a sentence's first; or one row that all share
    shared_edges: bool
    gold: Ids = field(default_factory=lambda: np.zeros(0, np.int32))  # [N] a state, UNKNOWN, or a choice
    choices: Flags = field(default_factory=lambda: np.zeros((0, 0), bool))  # [K, L] see `labelled`
    windows: Ids = field(default_factory=lambda: NO_WINDOWS)  # [N, WORDS] see features/windows.py

    @classmethod
    def chain(cls, parts: Sequence["Dataset"]) -> "Dataset":
        """Of labelled parts under one template. Windows are left out."""
        first = parts[0]
        return cls(
            offsets=offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            nodes=_chained([part.nodes for part in parts]),
            edges=first.edges if first.shared_edges else _chained([part.edges for part in parts]),
            shared_edges=first.shared_edges,
            gold=np.concatenate([part.gold for part in parts]),
            choices=max((part.choices for part in parts), key=len),  # a part has them all, or none
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def tokens(self) -> int:
        return int(self.offsets[-1])

    @property
    def longest(self) -> int:
        return int(np.diff(self.offsets).max())

    @property
    def is_partly_labelled(self) -> bool:
        return bool(self.gold.min(initial=0) < 0)

    @property
    def sizes(self) -> Sizes:
        unknown, uncertain = int(np.sum(self.gold == UNKNOWN)), int(np.sum(self.gold < 0))
        return Sizes(len(self), self.tokens, unknown, uncertain, len(self.edges.ids) > 0)

    def fold(
        self, function: Callable[["Dataset"], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """It is its own one part."""
        return function(self)

    def labelled(self, codes: Ids, allowed: Flags) -> "Dataset":
        """With gold labels: token t may have the states marked in allowed[codes[t]]; any, for UNKNOWN.

        `allowed` is [any, L], and each row marks at least one state.
        """
        is_choice = allowed.sum(axis=1) > 1
        numbers = allowed.argmax(axis=1)
        numbers[is_choice] = choice_row(np.arange(is_choice.sum()))
        gold = np.where(codes == UNKNOWN, UNKNOWN, numbers[codes]).astype(np.int32)
        return replace(self, gold=gold, choices=allowed[is_choice])

    def known_states(self) -> Bags:
        """For each token, the states that its label allows; none if it is unknown."""
        is_state = self.gold >= 0
        is_choice = self.gold < UNKNOWN
        allowed = self.choices[choice_row(self.gold[is_choice])]
        counts = is_state.astype(np.int64)
        counts[is_choice] = allowed.sum(axis=1)
        states = np.repeat(self.gold, counts)
        states[states < 0] = np.nonzero(allowed)[1]
        return Bags(offsets_of(counts), states, UNIT_VALUES)

    def magnitudes(self, attributes: int) -> Floats | None:
        """[A] each node attribute's mean squared value, in ordinary ones, or 1 if less. None if all are 1.

        The loss curves that much more sharply along the attribute's weights, so their steps must be shorter.
        """
        nodes = self.nodes
        if np.abs(nodes.values).max(initial=0) <= ORDINARY_VALUE:
            return None
        squares = np.bincount(nodes.ids, np.square(nodes.values / ORDINARY_VALUE), attributes)
        means = squares / np.maximum(occurrences(nodes.ids, attributes), 1)
        return np.maximum(means, 1).astype(np.float32) if means.max() > 1 else None

    def edge_rows(self, start: int, end: int) -> tuple[int, int]:
        """The rows of `edges` that belong to the tokens [start, end)."""
        return (0, 1) if self.shared_edges else (start, end)

    def without_zeros(self) -> "Dataset":
        """Less the node attributes whose value is zero, such as a false boolean, which score nothing."""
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
        """With each token's attributes in the order that is fastest for weights which lie so."""
        return replace(self, nodes=_rows_first(self.nodes, nodes), edges=_rows_first(self.edges, edges))

    def subset(self, sentences: Array) -> "Dataset":
        lengths = np.diff(self.offsets)[sentences]
        tokens = ranges(self.offsets[sentences], lengths)
        edges = self.edges if self.shared_edges else rows_of(self.edges, tokens)
        gold = self.gold[tokens] if len(self.gold) else self.gold
        windows = self.windows[tokens] if len(self.windows) else self.windows
        nodes = rows_of(self.nodes, tokens)
        return replace(
            self, offsets=offsets_of(lengths), nodes=nodes, edges=edges, gold=gold, windows=windows
        )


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


def rows_of(bags: Bags, tokens: Offsets) -> Bags:
    lengths = np.diff(bags.starts)[tokens]
    entries = ranges(bags.starts[tokens], lengths)
    values = bags.values[entries] if has_values(bags) else bags.values
    return Bags(offsets_of(lengths), bags.ids[entries], values)


def _chained(parts: Sequence[Bags]) -> Bags:
    starts, ids, values = zip(*parts, strict=True)
    return Bags(
        offsets_of(np.concatenate(list(map(np.diff, starts)))), np.concatenate(ids), np.concatenate(values)
    )


def _rows_first(bags: Bags, placement: Placement) -> Bags:
    if not is_sparse(placement):
        return bags
    arranged = Bags(bags.starts, np.empty_like(bags.ids), np.empty_like(bags.values))
    put_rows_first(bags, placement, arranged)
    return arranged
