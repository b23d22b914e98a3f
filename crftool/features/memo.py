"""Text macros applied once to each distinct value, however many batches or calls it turns up in."""

from collections.abc import Iterable, Mapping

import numpy as np

from crftool.features.macros import TextFunction
from crftool.features.template import View
from crftool.kernels.text.packed import LENGTH_BYTES, unpack
from crftool.text.column import Column
from crftool.text.strings import to_bytes, with_slack

REMEMBERED_VALUES = 1 << 16  # past which it starts afresh, so that a stream's memory stays flat


def packed(texts: Iterable[str]) -> bytes:
    """Each text after its length."""
    return b"".join([len(piece).to_bytes(LENGTH_BYTES, "little") + piece for piece in map(to_bytes, texts)])


class ColumnMemo(dict[str, bytes]):
    """For a cell, what some views make of it, packed. It needs no lock: a race only repeats some work."""

    def __init__(self, functions: Mapping[View, TextFunction]) -> None:
        self.views, self._functions = list(functions), list(functions.values())

    def __missing__(self, cell: str) -> bytes:
        if len(self) >= REMEMBERED_VALUES:
            self.clear()
        results = self[cell] = packed([function(cell) for function in self._functions])
        return results

    def apply(self, column: Column) -> dict[View, Column]:
        text = with_slack(b"".join(map(self.__getitem__, column.values.as_texts())))
        starts, ends = np.empty((2, len(column.values) * len(self.views)), np.int64)
        unpack(text, starts, ends)
        return {
            view: Column.of_spans(text, starts[k:], ends[k:], step=len(self.views)).take(column.codes)
            for k, view in enumerate(self.views)
        }
