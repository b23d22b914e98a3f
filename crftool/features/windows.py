"""The source of dense inputs that gives each token the word vectors of the five words around it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from crftool.base.arrays import Ids, Offsets
from crftool.features.dense import DenseInputs
from crftool.features.template import Template
from crftool.features.vectors.table import POINT_SPREAD, WordVectors
from crftool.kernels.text.strings import ABSENT

REACH = 2  # words on each side of the token
WINDOW_WORDS = 2 * REACH + 1


@dataclass(frozen=True, eq=False)
class VectorWindows:
    """A `DenseSource` that sets the vectors of a token's word and of its neighbours side by side."""

    vectors: WordVectors
    column: int

    @classmethod
    def of(cls, template: Template) -> "VectorWindows | None":
        """Return the template's source, or None if it has no word vectors or keeps only their clusters."""
        vectors, column = template.vectors, template.vector_column
        return cls(vectors, column) if vectors and vectors.dimensions and column is not None else None

    @property
    def width(self) -> int:
        return WINDOW_WORDS * self.vectors.dimensions

    def inputs(self, words: Iterable[str], offsets: Offsets) -> DenseInputs:
        windows = windows_of(self.vectors.rows_of(words), offsets)
        return DenseInputs(self.vectors.points, windows, 1 / POINT_SPREAD)


def windows_of(rows: Ids, offsets: Offsets) -> Ids:
    """Return the rows [N, WINDOW_WORDS] of the tokens around each token, with ABSENT beyond its sentence."""
    sentences = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    # Gaps of REACH around each sentence keep a window from reaching into the next.
    places = np.arange(len(rows)) + REACH * (sentences + 1)
    spaced = np.full(len(rows) + REACH * len(offsets), ABSENT, np.int32)
    spaced[places] = rows
    windows: Ids = spaced[places[:, None] + np.arange(-REACH, REACH + 1)]
    return windows
