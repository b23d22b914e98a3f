"""Word vectors as a model keeps them: clustered, and cut down to a few bytes for each word."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from crftool.base.arrays import Array, Ids
from crftool.base.lazy import cached_property
from crftool.corpus.text.column import Column
from crftool.corpus.text.memo import WORD_BYTES, Memo
from crftool.corpus.text.normalisation import are_normal, normalised
from crftool.corpus.text.strings import StringSet
from crftool.kernels.text.strings import ABSENT

CLUSTER_COUNTS = (64, 128, 256, 512, 1024, 2048)  # There is a separate clustering for each of these counts.
POINT_SPREAD = 24  # the root mean square of the points' numbers, few of which then exceed a byte's range


@dataclass(frozen=True, eq=False)
class WordVectors:
    """A vocabulary with each word's clusters and its reduced vector, which is called a point.

    Words whose points are equal share one of the R rows.
    """

    words: StringSet
    rows: Ids  # each word's row in `clusters` and `points`
    clusters: Array  # [R, len(CLUSTER_COUNTS)] uint16, each row's cluster in each clustering
    points: Array  # [R, D] int8, along the principal axes. A model that reads only clusters has D = 0.

    def __reduce__(self) -> tuple[Any, ...]:
        return WordVectors, (self.words, self.rows, self.clusters, self.points)

    @property
    def dimensions(self) -> int:
        return int(self.points.shape[1])

    def without_points(self) -> "WordVectors":
        return replace(self, points=np.zeros((len(self.points), 0), np.int8))

    def normalised(self) -> "WordVectors":
        """Return the vectors with their words in normal form. Of two that become equal, the first counts."""
        if are_normal(self.words.strings):
            return self
        words = Column.of(map(normalised, self.words.strings.as_texts()))
        _, firsts = np.unique(words.codes, return_index=True)
        return replace(self, words=StringSet(words.values), rows=self.rows[firsts])

    def row_of(self, word: str) -> int:
        """Return the row of the word as it is written, or in lower case, or with a capital; or ABSENT."""
        return self._known_rows[word]

    def rows_of(self, words: Iterable[str]) -> Ids:
        return np.fromiter(map(self._known_rows.__getitem__, words), np.int32)

    def rows_of_column(self, column: Column) -> Ids:
        """Return each token's row [N], or ABSENT."""
        return self.rows_of(column.values.as_texts())[column.codes]

    @cached_property
    def _known_rows(self) -> Memo[str, int]:
        return Memo(partial(_find_row, self.words, self.rows), WORD_BYTES)


def _find_row(words: StringSet, rows: Ids, word: str) -> int:
    for spelling in dict.fromkeys((word, word.lower(), word.capitalize())):
        number = words.number(spelling)
        if number != ABSENT:
            return int(rows[number])
    return ABSENT
