"""Word vectors as a model keeps them: clustered, and cut down to a few bytes for each word."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from crftool.arrays import Array, Ids
from crftool.kernels.text.strings import ABSENT
from crftool.text.column import Column
from crftool.text.strings import StringSet

CLUSTER_COUNTS = (64, 128, 256, 512, 1024, 2048)  # a clustering of its own for each
POINT_SPREAD = 24  # the root mean square of the points' numbers, few of which then exceed a byte's range
REMEMBERED_WORDS = 1 << 16  # past which it starts afresh, so that a stream's memory stays flat


@dataclass(frozen=True, eq=False)
class WordVectors:
    """Words whose vectors are equal share a row."""

    words: StringSet
    rows: Ids  # each word's
    clusters: Array  # [R, len(CLUSTER_COUNTS)] uint16
    points: Array  # [R, D] int8, along the principal axes. A model that reads only clusters has D = 0.
    _remembered: dict[str, int] = field(default_factory=dict, init=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return WordVectors, (self.words, self.rows, self.clusters, self.points)

    @property
    def dimensions(self) -> int:
        return int(self.points.shape[1])

    def without_points(self) -> "WordVectors":
        return replace(self, points=np.zeros((len(self.points), 0), np.int8))

    def row_of(self, word: str) -> int:
        """As it is written, or else in lower case, or else with a capital; or ABSENT."""
        row = self._remembered.get(word)
        if row is None:
            if len(self._remembered) >= REMEMBERED_WORDS:
                self._remembered.clear()
            row = self._remembered[word] = self._find(word)
        return row

    def rows_of(self, words: Iterable[str]) -> Ids:
        return np.fromiter(map(self.row_of, words), np.int32)

    def rows_of_column(self, column: Column) -> Ids:
        return self.rows_of(column.values.as_texts())[column.codes]

    def _find(self, word: str) -> int:
        for spelling in dict.fromkeys((word, word.lower(), word.capitalize())):
            number = self.words.number(spelling)
            if number != ABSENT:
                return int(self.rows[number])
        return ABSENT
