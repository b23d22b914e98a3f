"""Chunk labels such as B-NP: what they mean, and which sequences each scheme forbids.

Matrices here are [L + 1, L + 1], previous label major. The last index stands for a sentence's ends.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crftool import limits
from crftool.arrays import Flags, Ids, Offsets

# BILOU and BMES are IOBES in other letters.
ROLES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}
NOISE = 0.005  # a corpus follows a scheme if at most this share of its chunks break it


def split_label(label: str) -> tuple[str, str]:
    """A label's role, one of B I E S O, and its chunk type."""
    letter, _, kind = label.partition("-")
    return (ROLES[letter], kind) if letter in ROLES else ("O", "")


def are_chunk_labels(labels: Sequence[str]) -> bool:
    """Whether labels mark chunks, as opposed to classing tokens."""
    inside = [label for label in labels if split_label(label)[0] != "O"]
    others = [label for label in labels if split_label(label)[0] == "O" and label != "O"]
    letters = {label[0] for label in inside}
    if not inside or len(labels) > limits.CHAIN_LABELS:
        return False
    if all("-" in label for label in inside):
        # GROBID marks only a field's first token, as in I-<title> <title>; that is no chunk of one token.
        return len(others) <= len(inside) and not {label[2:] for label in inside} & {*others}
    # Bare letters could be anything, such as the sizes S, M and L.
    return not others and (letters <= {"B", "I"} or ("E" in letters and "L" not in letters) or "I" in letters)


class Chunking:
    """What a list of labels says about chunks, by conlleval's rules."""

    def __init__(self, labels: Sequence[str]) -> None:
        roles, kinds = zip(*map(split_label, labels), ("O", ""), strict=True)
        self.roles, self.kinds = np.array(roles), kinds
        self.inside: Flags = self.roles != "O"
        numbers = {kind: number for number, kind in enumerate(kinds)}
        self.kind_numbers = np.array([numbers[kind] for kind in kinds])
        self.same_kind: Flags = (self.kind_numbers[:, None] == self.kind_numbers) & np.outer(
            self.inside, self.inside
        )
        self.joins: Flags = self.same_kind & np.outer(self.has_role("BI"), self.has_role("IE"))

    def has_role(self, roles: str) -> Flags:
        return np.isin(self.roles, list(roles))

    def boundaries(self, path: Ids, offsets: Offsets) -> tuple[Flags, Flags]:
        """Which tokens open a chunk, and which close one."""
        joined = np.zeros(len(path) + 1, bool)
        joined[1:-1] = self.joins[path[:-1], path[1:]]
        joined[offsets] = False
        return self.inside[path] & ~joined[:-1], self.inside[path] & ~joined[1:]

    def spans(self, path: Ids, offsets: Offsets) -> tuple[Offsets, Offsets]:
        """Each chunk's first token and last token."""
        opens, closes = self.boundaries(path, offsets)
        return np.flatnonzero(opens), np.flatnonzero(closes)


# Each scheme's roles, and the pairs that it forbids.
SCHEMES: dict[str, tuple[str, Callable[[Chunking], Flags]]] = {
    "iob2": ("BIO", lambda c: c.has_role("I") & ~c.joins),
    "iob1": ("BIO", lambda c: c.has_role("B") & ~c.same_kind),
    "ioe2": ("IEO", lambda c: c.has_role("I")[:, None] & ~c.joins),
    "ioe1": ("IEO", lambda c: c.has_role("E")[:, None] & ~c.same_kind),
    "iobes": ("BIESO", lambda c: (c.has_role("BI")[:, None] | c.has_role("IE")) & ~c.joins),
}


PLACES = "IEBS"  # in a chunk, by 2 * opens + closes
PLACES_OF_ROLE = {
    "iob2": {"B": "BS", "I": "IE"},
    "iob1": {"B": "BS", "I": PLACES},
    "ioe2": {"E": "ES", "I": "BI"},
    "ioe1": {"E": "ES", "I": PLACES},
}


def detect_scheme(
    labels: Sequence[str], gold: Ids, offsets: Offsets, among: Iterable[str] = SCHEMES
) -> str | None:
    """The first of the schemes that a corpus follows, if its labels mark chunks."""
    if not are_chunk_labels(labels):
        return None
    chunking = Chunking(labels)
    chunks = len(chunking.spans(gold, offsets)[0])
    framed = np.insert(gold, offsets, len(labels))
    for name in among:
        roles, forbids = SCHEMES[name]
        breaches = forbids(chunking)[framed[:-1], framed[1:]].sum()
        if chunking.has_role(roles).all() and breaches <= NOISE * chunks:
            return name
    return None


@dataclass(frozen=True)
class LabelSet:
    """The states that a model tells apart, and the user's label for each.

    They are the same unless the model was trained on richer labels than the user's.
    """

    states: tuple[str, ...]
    outputs: tuple[str, ...]
    scheme: str | None = None  # of the outputs; None bans nothing

    @classmethod
    def plain(cls, labels: Sequence[str]) -> "LabelSet":
        return cls(tuple(labels), tuple(labels))

    def __len__(self) -> int:
        return len(self.states)

    @cached_property
    def names(self) -> list[str]:
        """The user's labels, each once."""
        return list(dict.fromkeys(self.outputs))

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def name_of_state(self) -> Ids:
        return np.array([self.numbers[output] for output in self.outputs], np.int32)

    @property
    def is_enriched(self) -> bool:
        return self.states != self.outputs

    @cached_property
    def banned(self) -> Flags | None:
        """The pairs of states that tagging never outputs."""
        if self.scheme is None:
            return None
        users = Chunking(self.outputs)
        candidates = [SCHEMES[self.scheme][1](users)]
        if self.is_enriched:
            own = Chunking(self.states)
            candidates.insert(0, candidates[0] | SCHEMES["iobes"][1](own) | (own.joins != users.joins))
        for banned in candidates:
            # Some label must be able to fill a sentence of any length, or a sentence could have no path.
            if banned.any() and (~banned[-1] & ~banned.diagonal() & ~banned[:, -1])[:-1].any():
                return banned
        return None


def iobes_states(
    labels: Sequence[str], gold: Ids, offsets: Offsets, scheme: str
) -> tuple[list[tuple[str, str]], Ids]:
    """Mark each token's place in its chunk. Returns the (state, user's label) pairs, and each token's.

    Places that the corpus happens to lack get a state too, so that no legal sequence is lost.
    """
    chunking = Chunking(labels)
    opens, closes = chunking.boundaries(gold, offsets)
    seen = gold * len(PLACES) + opens * 2 + closes
    possible = [
        number * len(PLACES) + PLACES.index(place)
        for number in np.unique(gold).tolist()
        for place in PLACES_OF_ROLE[scheme].get(chunking.roles[number], "")
    ]
    combinations, pairs = np.union1d(seen, possible), []
    for number, place in (divmod(combination, len(PLACES)) for combination in combinations.tolist()):
        label = labels[number]
        pairs.append((PLACES[place] + label[1:] if chunking.inside[number] else label, label))
    return pairs, np.searchsorted(combinations, seen).astype(np.int32)
