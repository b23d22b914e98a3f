"""A model's labels, and the finer states that it may score them by."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from crftool.base.arrays import Flags, Ids
from crftool.base.lazy import cached_property
from crftool.corpus.labels.chunks import ROLES, Chunking, Chunks
from crftool.corpus.labels.schemes import SCHEMES, Pair
from crftool.corpus.text.column import Column


@dataclass(frozen=True)
class LabelSet:
    """The states that a model tells apart, and the user's label for each.

    They are the same unless the model was trained on richer labels than the user's.
    """

    states: tuple[str, ...]
    outputs: tuple[str, ...]
    scheme: str | None = None  # the scheme that the outputs follow; None bans nothing
    allowed: tuple[Pair, ...] = ()  # pairs of labels that are allowed although the scheme forbids them
    outside: str | None = None  # the label of tokens in no chunk, if the user named it
    parts: tuple[tuple[str, ...], ...] = ()  # each state's parts, if states share weights through any

    @classmethod
    def plain(cls, labels: Sequence[str]) -> "LabelSet":
        """Return a set whose states are the labels themselves, with no scheme."""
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

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Each state with the user's label for it, by which it is known from one model to the next."""
        return list(zip(self.states, self.outputs, strict=True))

    def numbers_of(self, pairs: Iterable[tuple[str, str]]) -> list[int]:
        """Return the numbers of states that are given as in `pairs`, each with its label."""
        numbers = {pair: number for number, pair in enumerate(self.pairs)}
        return [numbers[pair] for pair in pairs]

    @cached_property
    def name_of_state(self) -> Ids:
        """The number in `names` of each state's label."""
        return np.array([self.numbers[output] for output in self.outputs], np.int32)

    @cached_property
    def part_names(self) -> list[str]:
        """The states' parts, each once. In a row of weights, their cells follow those of the states."""
        return sorted({part for parts in self.parts for part in parts})

    @cached_property
    def part_cells(self) -> list[list[int]]:
        """The cells of each state's parts."""
        cells = {part: cell for cell, part in enumerate(self.part_names, len(self))}
        return [[cells[part] for part in parts] for parts in self.parts or [()] * len(self)]

    @property
    def cell_count(self) -> int:
        """The length of a row that has a weight for each state and each part."""
        return len(self) + len(self.part_names)

    @property
    def is_enriched(self) -> bool:
        """Whether the states differ from the user's labels."""
        return self.states != self.outputs

    @cached_property
    def chunking(self) -> Chunking:
        """The chunks that the states mark, judged by the user's label for each."""
        return Chunking(self.outputs, self.outside)

    @cached_property
    def banned(self) -> Flags | None:
        """The matrix of the pairs of states that tagging never outputs, or None if nothing is banned.

        It is [L + 1, L + 1], previous state major. The last index stands for a sentence's edge.
        """
        if self.scheme is None:
            return None
        candidates = [SCHEMES[self.scheme].forbidden(self.chunking) & ~self._allowed_states()]
        if self.is_enriched:
            state_chunking = Chunking(self.states, self.chunking.outside)
            mismatched = SCHEMES["iobes"].forbidden(state_chunking) | (
                state_chunking.joins != self.chunking.joins
            )
            candidates.insert(0, candidates[0] | mismatched)
        for banned in candidates:
            # Some label must be able to fill a sentence of any length, or a sentence could have no path.
            if banned.any() and fillers(banned).any():
                return banned
        return None

    def _allowed_states(self) -> Flags:
        """Return `allowed` as a matrix over the states, in the shape of `banned`."""
        numbers: dict[str | None, int] = {name: k for k, name in enumerate([*self.names, None])}
        allowed = np.zeros((len(numbers), len(numbers)), bool)
        for before, after in self.allowed:
            allowed[numbers[before], numbers[after]] = True
        name_of_state = np.append(self.name_of_state, numbers[None])
        of_states: Flags = allowed[np.ix_(name_of_state, name_of_state)]
        return of_states


def fillers(banned: Flags) -> Flags:
    """Return [L] whether each state may start a sentence, follow itself and end the sentence."""
    is_free: Flags = ~banned[-1] & ~banned.diagonal() & ~banned[:, -1]
    return is_free[:-1]


def labels_of_chunks(chunks: Chunks, between: Sequence[str], like: LabelSet) -> Column:
    """Return labels that mark these chunks, in the scheme, letters and spelling of a model's own.

    `between` has, for each token, the label that it gets if it is in no chunk.
    """
    chunking = like.chunking
    letters = {ROLES[parts.letter]: parts.letter for parts in sorted(chunking.parts.values())}
    scheme = like.scheme or ("iobes" if {"B", "E"} <= letters.keys() else "iob2")
    labels = list(between)
    extents = list(zip(chunks.firsts.tolist(), chunks.lasts.tolist(), chunks.types, strict=True))
    starts = {(first, chunk_type) for first, _, chunk_type in extents}
    ends = {(last, chunk_type) for _, last, chunk_type in extents}
    for first, last, chunk_type in extents:
        roles = ["I"] * (last + 1 - first)
        if scheme in ("iob2", "iobes") or (scheme == "iob1" and (first - 1, chunk_type) in ends):
            roles[0] = "B"
        if scheme in ("ioe2", "iobes") or (scheme == "ioe1" and (last + 1, chunk_type) in starts):
            roles[-1] = "S" if scheme == "iobes" and first == last else "E"
        has_no_roles = chunk_type == chunking.outside or (
            chunk_type in like.numbers and chunk_type not in chunking.parts
        )
        if has_no_roles:
            labels[first : last + 1] = [chunk_type] * len(roles)
        else:
            labels[first : last + 1] = [chunking.spelling.join(letters.get(x, x), chunk_type) for x in roles]
    return Column.of(labels)
