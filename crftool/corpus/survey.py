"""A labelled corpus that is too large to hold: its parts, and what is learned of it as they go by."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from crftool.arrays import Array, Offsets
from crftool.corpus.fingerprint import Fingerprint
from crftool.corpus.notes import Note
from crftool.corpus.sentences import Sentences
from crftool.errors import TooLargeError
from crftool.text.column import Column
from crftool.text.strings import StringSet

PART_TOKENS = 100_000


@dataclass(frozen=True, eq=False)
class Survey:
    digest: Sentences  # the first part, and the first row with each other label; guesses are made from it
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
        self._labels = StringSet()
        self._fingerprint = Fingerprint()
        self._tokens = self._parts = self._largest_part = 0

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
                yield self._noted(Sentences.chain([*waiting, _sentences(stretch, first, last)]))
                waiting = []
                first = last
            if first < len(stretch):
                waiting.append(_sentences(stretch, first, len(stretch)))
        if waiting:
            yield self._noted(Sentences.chain(waiting))

    def survey(self) -> Survey:
        digest = replace(Sentences.chain(self._digest), notes=tuple(self._notes))
        return Survey(digest, self._tokens, self._parts, self._largest_part, self._fingerprint.value)

    def _noted(self, part: Sentences) -> Sentences:
        self._fingerprint.add(part)
        self._parts += 1
        self._largest_part = max(self._largest_part, part.tokens)
        known = len(self._labels)
        is_new = self._labels.add(part.labels.values) >= known
        if not self._digest:
            self._digest.append(part)
        elif is_new.any():
            _, first_rows = np.unique(part.labels.codes, return_index=True)
            self._digest.append(_rows(part, np.sort(first_rows[is_new]), np.arange(is_new.sum() + 1)))
        return part


def _sentences(corpus: Sentences, first: int, last: int) -> Sentences:
    offsets = corpus.offsets[first : last + 1]
    return _rows(corpus, np.arange(offsets[0], offsets[-1]), offsets - offsets[0])


def _rows(corpus: Sentences, tokens: Offsets, offsets: Offsets) -> Sentences:
    """Those tokens, which must rise, as sentences of their own with no value to spare."""
    columns = tuple(_compact(column, tokens) for column in corpus.columns)
    return Sentences(columns, offsets, corpus.layout, corpus.places.take(tokens), reading=corpus.reading)


def _compact(column: Column, tokens: Array) -> Column:
    codes = column.codes[tokens]
    is_used = np.zeros(len(column.values), bool)
    is_used[codes] = True
    return Column(
        column.values.take(np.flatnonzero(is_used)), (np.cumsum(is_used, dtype=np.int32) - 1)[codes]
    )
