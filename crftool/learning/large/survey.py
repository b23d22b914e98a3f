"""A labelled corpus that is too large to hold: its parts, and what is learned of it as they go by."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from crftool.base.arrays import Offsets
from crftool.base.errors import TooLargeError
from crftool.corpus.guesses import tokens as guesses
from crftool.corpus.notes import Note
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.strings import StringSet
from crftool.learning.data.fingerprint import Fingerprint

PART_TOKENS = 100_000
DIGEST_VALUES = 1_000  # of a column other than the labels; more than any guess needs to count


@dataclass(frozen=True, eq=False)
class Survey:
    # The first parts; then the first row with each other label, or other value of a column that has few.
    digest: Sentences
    tokens: int
    parts: int
    largest_part: int  # in tokens
    fingerprint: int


class Surveyor:
    """Once its `parts` have all gone by, it has the survey."""

    def __init__(self, stretches: Iterable[Sentences], part_tokens: int) -> None:
        self._stretches, self._part_tokens = stretches, part_tokens
        self._notes: list[Note] = []
        self._digest: list[Sentences] = []
        self._values: defaultdict[int, StringSet] = defaultdict(StringSet)  # in the digest, by column
        self._fingerprint = Fingerprint()
        self._tokens = self._sampled = self._parts = self._largest_part = 0

    def parts(self) -> Iterator[Sentences]:
        """Part k has the sentences that start in the k-th `part_tokens`, however they arrived."""
        waiting: list[Sentences] = []
        for stretch in self._stretches:
            if stretch.attributes:
                raise TooLargeError(
                    "CRFsuite's data must fit in this machine's memory; use a part, or a template"
                )
            self._notes += stretch.notes
            part_of = (self._tokens + stretch.offsets) // self._part_tokens
            self._tokens += stretch.tokens
            first = 0
            for last in (np.flatnonzero(np.diff(part_of)) + 1).tolist():
                yield self._noted(Sentences.chain([*waiting, stretch.between(first, last)]))
                waiting = []
                first = last
            if first < len(stretch):
                waiting.append(stretch.between(first, len(stretch)))
        if waiting:
            yield self._noted(Sentences.chain(waiting))

    def survey(self) -> Survey:
        digest = replace(Sentences.chain(self._digest), notes=tuple(self._notes))
        return Survey(digest, self._tokens, self._parts, self._largest_part, self._fingerprint.value)

    def _noted(self, part: Sentences) -> Sentences:
        self._fingerprint.add(part)
        self._parts += 1
        self._largest_part = max(self._largest_part, part.tokens)
        rows = self._rows_with_new_values(part)
        if self._sampled < guesses.SAMPLE_TOKENS:
            self._sampled += part.tokens
            self._digest.append(part)
        elif len(rows):
            self._digest.append(part.take(rows, np.arange(len(rows) + 1)))
        return part

    def _rows_with_new_values(self, part: Sentences) -> Offsets:
        is_chosen = np.zeros(part.tokens, bool)
        for number, column in enumerate(part.columns):
            values = self._values[number]
            known = len(values)
            if number == part.layout.label or known < DIGEST_VALUES:
                _, first_rows = np.unique(column.codes, return_index=True)
                is_chosen[first_rows[values.add(column.values) >= known]] = True
        return np.flatnonzero(is_chosen)
