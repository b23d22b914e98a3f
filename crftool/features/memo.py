"""A memo that applies text macros once to each distinct cell, across batches and calls."""

import struct
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import chain
from operator import methodcaller

import numpy as np

from crftool.corpus.text.column import Column
from crftool.corpus.text.memo import WORD_BYTES, Memo
from crftool.corpus.text.strings import with_slack
from crftool.features.macros import TextFunction
from crftool.features.template import View
from crftool.kernels.text.lexicon import unpack

_LENGTH = struct.Struct("<I")  # LENGTH_BYTES long, as `unpack` reads it
_to_bytes = methodcaller("encode", "utf-8", "surrogateescape")  # `to_bytes`, without a call in Python


def packed(texts: Iterable[str]) -> bytes:
    """Return the texts' bytes one after another, each preceded by its length."""
    encoded = list(map(_to_bytes, texts))
    return b"".join(chain.from_iterable(zip(map(_LENGTH.pack, map(len, encoded)), encoded, strict=True)))


def _results(functions: list[TextFunction], read: TextFunction, cell: str) -> bytes:
    """Return the packed results of all the functions for one cell."""
    text = read(cell)
    return packed([function(text) for function in functions])


class ColumnMemo(Memo[str, bytes]):
    """A memo from each cell of a column to the packed results of some views.

    Every view's function gets the cell after `read` has been applied to it.
    """

    def __init__(self, functions: Mapping[View, TextFunction], read: TextFunction) -> None:
        self.views = list(functions)
        super().__init__(partial(_results, list(functions.values()), read), WORD_BYTES)

    def apply(self, column: Column) -> dict[View, Column]:
        """Return the column as each view sees it."""
        text = with_slack(b"".join(map(self.__getitem__, column.values.as_texts())))
        starts, ends = np.empty((2, len(column.values) * len(self.views)), np.int64)
        unpack(text, starts, ends)
        return {
            view: Column.of_spans(text, starts[k:], ends[k:], step=len(self.views)).take(column.codes)
            for k, view in enumerate(self.views)
        }
