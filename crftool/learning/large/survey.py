"""A corpus that is too large to hold: its parts, and the survey that is made of it as they are read."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from crftool.base.arrays import Offsets
from crftool.base.errors import TooLargeError
from crftool.base.parts import Parts
from crftool.corpus.guesses import tokens as guesses
from crftool.corpus.notes import Note
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.strings import StringSet
from crftool.features.dataset import Dataset, Numbered
from crftool.features.feature_map import FeatureMap
from crftool.learning.data.fingerprint import Fingerprint
from crftool.learning.large.tally import Tally

PART_TOKENS = 100_000
# The digest seeks so many values of each column but the labels, which is more than any guess needs to count.
DIGEST_VALUES = 1_000


@dataclass(frozen=True, eq=False)
class Survey:
    """The sizes and the fingerprint of a large corpus, and a digest on which guesses about it are made.

    The digest has the first parts whole. After them, it has the first row with each new label, or with each
    new value of a column that has few.
    """

    digest: Sentences
    tokens: int
    parts: int
    largest_part: int  # in tokens
    fingerprint: int


class LargeCorpus(Parts[Sentences], Protocol):
    """A corpus that has been read into parts, on disk or on a cluster."""

    survey: Survey

    def frequent(self, blank: FeatureMap, min_count: int) -> list[Tally]:
        """Count the attributes of all parts, and return the merged buckets without the rare ones."""

    def numbered(self, encode: Callable[[Sentences], Dataset], lines: int) -> Numbered:
        """Return the data set that results from encoding every part, under a template of that many lines."""


class Surveyor:
    """A reader that regroups batches into parts. Its survey is ready once all the parts have been taken."""

    def __init__(self, batches: Iterable[Sentences], part_tokens: int) -> None:
        self._batches, self._part_tokens = batches, part_tokens
        self._notes: list[Note] = []
        self._digest: list[Sentences] = []
        self._values: defaultdict[int, StringSet] = defaultdict(StringSet)  # in the digest, by column
        self._fingerprint = Fingerprint()
        self._tokens = self._sampled = self._parts = self._largest_part = 0

    def parts(self) -> Iterator[Sentences]:
        """Yield the parts, which do not depend on how the sentences were batched.

        Part k has the sentences that start in the k-th range of `part_tokens` tokens.
        """
        waiting: list[Sentences] = []
        for batch in self._batches:
            if batch.attributes:
                raise TooLargeError(
                    "CRFsuite's data must fit in this machine's memory; use a part, or a template"
                )
            self._notes += batch.notes
            part_of = (self._tokens + batch.offsets) // self._part_tokens
            self._tokens += batch.tokens
            first = 0
            for last in (np.flatnonzero(np.diff(part_of)) + 1).tolist():
                yield self._recorded(Sentences.chain([*waiting, batch.between(first, last)]))
                waiting = []
                first = last
            if first < len(batch):
                waiting.append(batch.between(first, len(batch)))
        if waiting:
            yield self._recorded(Sentences.chain(waiting))

    def survey(self) -> Survey:
        digest = replace(Sentences.chain(self._digest), notes=tuple(self._notes))
        return Survey(digest, self._tokens, self._parts, self._largest_part, self._fingerprint.value)

    def _recorded(self, part: Sentences) -> Sentences:
        """Add a part to the survey, and return it."""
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
