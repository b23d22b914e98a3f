"""The chunks that labels such as B-NP mark.

A label gives a token's *role* in its chunk, such as B, and the chunk's *type*, such as NP. One label by
itself does not tell whether it has a role (E-mail has none), so the whole set is always judged together.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Doubles, Flags, Ids, Offsets
from crftool.base.lazy import cached_property

# BILOU, BMES and BMEWO are IOBES in other letters.
ROLES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S", "W": "S"}
OUTSIDE = "O"
DASHES = "-\u2010\u2011\u2013\u2212"  # the hyphen, and what word processors and PDFs put in its place
OTHER_NAMES_FOR_OUTSIDE = ("o", "other", "out", "outside", "none", "0")


class LabelParts(NamedTuple):
    """A label taken apart into the letter of its role, in upper case, and its chunk's type."""

    letter: str
    type: str  # empty in a bare B or I


class Spelling(NamedTuple):
    """A way to put a role and a type together: B-LOC, B_LOC, LOC-B, LOC_B or b-LOC."""

    mark: str = "-"
    role_first: bool = True
    is_lower_case: bool = False  # The role's letter is in lower case.

    def split(self, label: str) -> LabelParts | None:
        """Return a label's letter and type, or None if it has no role in this spelling."""
        if self.role_first:
            letter, _, chunk_type = label.partition(self.mark)
        else:
            chunk_type, _, letter = label.rpartition(self.mark)
        has_role = letter.upper() in ROLES and letter.isascii() and letter.islower() == self.is_lower_case
        return LabelParts(letter.upper(), chunk_type) if has_role else None

    def join(self, letter: str, chunk_type: str) -> str:
        letter = letter.lower() if self.is_lower_case else letter
        if not chunk_type:
            return letter
        return letter + self.mark + chunk_type if self.role_first else chunk_type + self.mark + letter

    def respell(self, label: str, target: "Spelling") -> str:
        parts = self.split(label)
        return target.join(*parts) if parts else label


# Where two fit a set of labels equally well, the earlier is taken.
SPELLINGS = (
    *(Spelling(mark, role_first) for role_first in (True, False) for mark in "-_"),
    *(Spelling(mark, is_lower_case=True) for mark in "-_"),
    *(Spelling(dash) for dash in DASHES[1:]),
)


ListedChunk = tuple[int, int, str, float | None]  # a first token, a last token, a type and a probability


class Chunks(NamedTuple):
    """The chunks of some sentences, in order of their first tokens. Those of one path never overlap."""

    firsts: Offsets  # [C] each chunk's first token
    lasts: Offsets  # [C] each chunk's last token
    types: list[str]  # [C] each chunk's type
    probabilities: Doubles | None = None

    @classmethod
    def of(cls, listed: Sequence[ListedChunk]) -> "Chunks":
        firsts, lasts, types, probabilities = zip(*listed, strict=True) if listed else ((), (), (), ())
        known = None if None in probabilities else np.array(probabilities, float)
        return cls(np.array(firsts, np.int64), np.array(lasts, np.int64), list(types), known)

    @classmethod
    def chain(cls, parts: Sequence[tuple[int, "Chunks"]]) -> "Chunks":
        """Concatenate the chunks of consecutive batches, each paired with the number of its first token."""
        probabilities = [part.probabilities for _, part in parts if part.probabilities is not None]
        return cls(
            firsts=np.concatenate([start + part.firsts for start, part in parts]),
            lasts=np.concatenate([start + part.lasts for start, part in parts]),
            types=[chunk_type for _, part in parts for chunk_type in part.types],
            probabilities=np.concatenate(probabilities) if len(probabilities) == len(parts) else None,
        )

    def between(self, start: int, end: int) -> "Chunks":
        """Return the chunks that start among the tokens [start, end), with those numbered from 0."""
        own = slice(*np.searchsorted(self.firsts, [start, end]))
        probabilities = None if self.probabilities is None else self.probabilities[own]
        return Chunks(self.firsts[own] - start, self.lasts[own] - start, self.types[own], probabilities)

    def listed(self) -> list[ListedChunk]:
        probabilities = (
            [None] * len(self.types) if self.probabilities is None else self.probabilities.tolist()
        )
        return list(zip(self.firsts.tolist(), self.lasts.tolist(), self.types, probabilities, strict=True))


NO_CHUNKS = Chunks.of([])


class Chunking:
    """The chunks that a list of labels marks, by conlleval's rules.

    Every label but the outside one is in a chunk. A run of a label that has no role, such as DATE, is one
    chunk; but where no label has a role or is outside, as with parts of speech, each token is a chunk.

    Arrays are [L + 1] and matrices [L + 1, L + 1], indexed [previous, next]. Index L stands for a sentence's
    start or end.
    """

    def __init__(self, labels: Sequence[str], outside: str | None = None) -> None:
        distinct = set(labels)
        self.outside = _outside_label(distinct) if outside is None else outside
        inside = distinct - {self.outside}
        self.spelling = max(SPELLINGS, key=lambda each: sum(map(bool, map(each.split, inside))))
        self.parts = _labels_with_roles(inside, self.spelling, has_outside=self.outside in distinct)
        self.marks_chunks = bool(self.parts)
        self.has_spans = self.marks_chunks or self.outside in distinct  # Otherwise each token is a chunk.
        plain_role = "I" if self.has_spans else "S"

        def role_and_type(label: str) -> tuple[str, str]:
            if label in self.parts:
                return ROLES[self.parts[label].letter], self.parts[label].type
            return ("O", "") if label == self.outside else (plain_role, label)

        roles, types = zip(*map(role_and_type, labels), ("O", ""), strict=True)
        numbers = {chunk_type: number for number, chunk_type in enumerate(types)}
        self.roles = np.array(roles)
        self.types = types
        self.type_numbers = np.array([numbers[chunk_type] for chunk_type in types], np.int32)
        self.inside: Flags = self.roles != "O"
        # A label is marked if it spells out its role.
        self.is_marked: Flags = np.array([label in self.parts for label in labels] + [False])
        self._may_go_on = np.isin(self.roles, ["B", "I"])
        self._may_follow = np.isin(self.roles, ["I", "E"])

    def has_role(self, roles: str) -> Flags:
        """Return [L + 1] whether each label spells out one of these roles."""
        return np.isin(self.roles, list(roles)) & self.is_marked

    @cached_property
    def same_type(self) -> Flags:
        """The matrix of whether two labels are both in chunks, and of the same type."""
        equal: Flags = self.type_numbers[:, None] == self.type_numbers
        return equal & np.outer(self.inside, self.inside)

    @cached_property
    def joins(self) -> Flags:
        """The matrix of whether two neighbouring labels are in one chunk."""
        return self.same_type & np.outer(self._may_go_on, self._may_follow)

    def boundaries(self, path: Ids, offsets: Offsets) -> tuple[Flags, Flags]:
        """Return [N] whether each token opens a chunk, and [N] whether it closes one.

        `path` has the number of each token's label, and `offsets` the bounds of the sentences.
        """
        types = self.type_numbers[path]
        joined = np.zeros(len(path) + 1, bool)
        joined[1:-1] = (types[:-1] == types[1:]) & self._may_go_on[path[:-1]] & self._may_follow[path[1:]]
        joined[offsets] = False
        return self.inside[path] & ~joined[:-1], self.inside[path] & ~joined[1:]

    def chunks(self, path: Ids, offsets: Offsets) -> Chunks:
        opens, closes = self.boundaries(path, offsets)
        firsts = np.flatnonzero(opens)
        return Chunks(firsts, np.flatnonzero(closes), [self.types[label] for label in path[firsts].tolist()])


def in_every_spelling(labels: Sequence[str]) -> set[str]:
    """Return the labels, together with every other spelling of those that have roles."""
    own = Chunking(labels)
    return {*labels, *(own.spelling.respell(label, other) for label in own.parts for other in SPELLINGS)}


def _outside_label(labels: Collection[str]) -> str:
    """Return the label of tokens in no chunk: O, unless the labels lack it and have another name for it."""
    by_lower_case = {label.lower(): label for label in sorted(labels)}
    others = (by_lower_case[name] for name in OTHER_NAMES_FOR_OUTSIDE if name in by_lower_case)
    if OUTSIDE in labels or all(map(str.isdecimal, labels)):  # A 0 among other numbers is just one of them.
        return OUTSIDE
    return next(others, OUTSIDE)


def _labels_with_roles(labels: set[str], spelling: Spelling, has_outside: bool) -> dict[str, LabelParts]:
    """Return the letter and type of each label that has a role.

    The result is empty if the labels classify tokens and do not mark chunks.
    """
    candidates = {label: parts for label in labels if (parts := spelling.split(label))}
    letters_of_type = defaultdict(set)
    for letter, chunk_type in candidates.values():
        letters_of_type[chunk_type].add(letter)
    if not any(letters_of_type):  # No label has a type.
        return candidates if _are_bare_roles(letters_of_type[""], len(labels)) else {}

    # B and I always count as roles. Another letter counts if some type occurs with both it and B or I.
    families = [letters for letters in letters_of_type.values() if len(letters) > 1 and letters & {"B", "I"}]
    usual = {"B", "I"}.union(*families)
    if usual & {"E", "L"} or len(candidates) == len(labels):
        usual |= {"S", "U", "W"}
    begins_with_b = any("B" in letters for letters in families)

    def has_role(parts: LabelParts) -> bool:
        is_never_opened = begins_with_b and parts.letter in "MEL" and len(letters_of_type[parts.type]) == 1
        return parts.letter in usual and not is_never_opened

    marked = {label: parts for label, parts in candidates.items() if has_role(parts)}
    plain = labels - marked.keys()
    if len(plain) > len(marked) and not (families and has_outside):
        return {}
    marks_only_starts = {parts.letter for parts in marked.values()} == {"I"} and not has_outside
    if marks_only_starts and 2 * len(plain & letters_of_type.keys()) >= len(marked):
        # GROBID opens a field with I-<title>, and goes on with <title>.
        return {label: LabelParts("B", parts.type) for label, parts in marked.items()}
    return marked


def _are_bare_roles(letters: set[str], label_count: int) -> bool:
    """Whether labels that are single letters are roles.

    They could be anything, such as the sizes S, M and L.
    """
    strays = label_count - len(letters)
    if strays:
        return strays == 1 and ({"B", "I"} <= letters or {"B", "E"} <= letters)
    return letters == {"B"} or "I" in letters or ("E" in letters and "L" not in letters)
