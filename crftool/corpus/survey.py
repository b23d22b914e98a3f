"""A labelled corpus that is too large to hold: its parts, and what is learned of it as they go by."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from crftool.arrays import Offsets
from crftool.corpus.fingerprint import Fingerprint
from crftool.corpus.notes import Note
from crftool.corpus.sentences import Sentences
from crftool.errors import TooLargeError
from crftool.text.strings import StringSet

PART_TOKENS = 100_000
SAMPLE_PARTS = 3
DIGEST_VALUES = 1_000  # of a column other than the labels; more than any guess needs to count


def sample_tokens() -> int:
    """Return how many of a corpus's first tokens a guess may rest on, for a digest to give the same one."""
    return SAMPLE_PARTS * PART_TOKENS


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
                yield self._noted(Sentences.chain([*waiting, sentences_between(stretch, first, last)]))
                waiting = []
                first = last
            if first < len(stretch):
                waiting.append(sentences_between(stretch, first, len(stretch)))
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
        if self._sampled < SAMPLE_PARTS * self._part_tokens:
            self._sampled += part.tokens
            self._digest.append(part)
        elif len(rows):
            self._digest.append(_rows(part, rows, np.arange(len(rows) + 1)))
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


def sentences_between(corpus: Sentences, first: int, last: int) -> Sentences:
    """Return the sentences [first, last), with only the values that they use."""
    offsets = corpus.offsets[first : last + 1]
    return _rows(corpus, np.arange(offsets[0], offsets[-1]), offsets - offsets[0])


def _rows(corpus: Sentences, tokens: Offsets, offsets: Offsets) -> Sentences:
    """Those tokens, which must rise, as sentences of their own with no value to spare."""
    columns = tuple(column.take(tokens).compacted() for column in corpus.columns)
    return Sentences(columns, offsets, corpus.layout, corpus.places.take(tokens), reading=corpus.reading)
