"""Text macros applied once to each distinct value, however many batches or calls it turns up in."""

from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np

from crftool.corpus.text.column import Column
from crftool.corpus.text.memo import WORD_BYTES, Memo
from crftool.corpus.text.strings import to_bytes, with_slack
from crftool.features.macros import TextFunction
from crftool.features.template import View
from crftool.kernels.text.packed import LENGTH_BYTES, unpack


def packed(texts: Iterable[str]) -> bytes:
    """Each text after its length."""
    return b"".join([len(piece).to_bytes(LENGTH_BYTES, "little") + piece for piece in map(to_bytes, texts)])


def _results(functions: list[TextFunction], read: TextFunction, cell: str) -> bytes:
    text = read(cell)
    return packed([function(text) for function in functions])


class ColumnMemo(Memo[str, bytes]):
    """The packed results of some views of a column, for each cell. They all see the cell through `read`."""

    def __init__(self, functions: Mapping[View, TextFunction], read: TextFunction) -> None:
        self.views = list(functions)
        super().__init__(partial(_results, list(functions.values()), read), WORD_BYTES)

    def apply(self, column: Column) -> dict[View, Column]:
        text = with_slack(b"".join(map(self.__getitem__, column.values.as_texts())))
        starts, ends = np.empty((2, len(column.values) * len(self.views)), np.int64)
        unpack(text, starts, ends)
        return {
            view: Column.of_spans(text, starts[k:], ends[k:], step=len(self.views)).take(column.codes)
            for k, view in enumerate(self.views)
        }
