"""The lexicon: the cells that tagging has met, with what a template's macros make of each, in flat arrays."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Bytes, Offsets, offsets_of
from crftool.corpus.sentences import column_of_cells
from crftool.corpus.text.column import Column
from crftool.corpus.text.strings import Strings, StringSet, to_bytes, to_text, with_slack
from crftool.features.extraction import Extractor
from crftool.features.memo import ColumnMemo
from crftool.features.template import WAPITI, Line
from crftool.kernels.runtime.jit import with_first
from crftool.kernels.text.lexicon import NO_ROOM, NOT_KNOWN, Tables, answer, number_joined, number_spans

FRAGMENTS_PER_CELL = 4  # There is room for this many, as most of a new word's affixes and shapes are old.


class Spans(NamedTuple):
    """The cells of one column as UTF-8: token t has text[starts[t]:ends[t]]."""

    text: Bytes
    starts: Offsets
    ends: Offsets


Cells = Sequence[str] | Spans  # one column's cell for each token


def spans_of_column(column: Column) -> Spans:
    values = column.values
    return Spans(values.data, values.bounds[column.codes], values.bounds[1:][column.codes])


def column_of(cells: Cells) -> Column:
    return Column.of_spans(*cells) if isinstance(cells, Spans) else column_of_cells(cells)


class Numbering:
    """The numbers that every lexicon of a template gives its columns, views and constant fragments.

    The lexicon's columns are those that the template reads, and then one for each contextual view, such
    as %phrase, whose cells are its results.
    """

    def __init__(self, extractor: Extractor) -> None:
        self.extractor = extractor
        self.has_end_marks = extractor.template.dialect == WAPITI
        self.memos = [*extractor.memos.values(), *(ColumnMemo({x: str}, str) for x in extractor.contextual)]
        self.first_views = offsets_of([len(memo.views) for memo in self.memos])
        views = [(column, view) for column, memo in enumerate(self.memos) for view in memo.views]
        self.places = {view: (column, number) for number, (column, view) in enumerate(views)}
        self.constants = StringSet(extractor.literals)
        self._literals = self.constants.numbers(extractor.literals).tolist()
        # The first cells stand for the places beyond a sentence's ends. Each has a row of fragments here.
        paddings = [self.constants.add(extractor.paddings[view]) for _, view in views]
        self.paddings = np.zeros((max(map(len, paddings), default=0), len(views)), np.int32)
        for number, fragments in enumerate(paddings):
            self.paddings[: len(fragments), number] = fragments

    def literals_of(self, line: Line) -> list[int]:
        first = self.extractor.first_literal(line)
        numbers: list[int] = self._literals[first : first + len(line.literals)]
        return numbers

    def cells_of(self, columns: Mapping[int, Cells], offsets: Offsets) -> list[Cells]:
        """Return the cells of each of the lexicon's columns, given those that the template reads."""
        cells = [columns[number] for number in self.extractor.memos]
        for view, function in self.extractor.contextual.items():
            cells.append(function(column_of(columns[view.column]), offsets).texts())
        return cells


class Lexicon:
    """A lexicon with room for so many cells, and so many tokens in a call. It is not thread-safe."""

    def __init__(self, numbering: Numbering, capacity: int, tokens: int) -> None:
        self.capacity, self.tokens = capacity, tokens
        self._memo_of = dict(zip(numbering.first_views.tolist(), numbering.memos, strict=False))
        padding_count, self._view_count = numbering.paddings.shape
        # No text has these bytes, so no real cell is taken for padding.
        paddings = Strings.of_bytes([b"\0\xff%d" % k for k in range(padding_count)])
        cells = StringSet(paddings, spare=capacity).index
        views = np.full((padding_count + capacity, self._view_count), NOT_KNOWN, np.int32)
        views[:padding_count] = numbering.paddings
        codes, asked = np.empty((2, len(numbering.memos) * tokens), np.int32)
        fragments = StringSet(numbering.constants.strings, spare=FRAGMENTS_PER_CELL * capacity).index
        self.tables = Tables(cells, fragments, views.ravel(), numbering.first_views, codes, asked)
        starts, ends = np.empty((2, max(tokens, self._view_count)), np.int64)
        self._number_spans = with_first(number_spans, self.tables)
        self._number_joined = with_first(number_joined, self.tables, starts, ends)
        self._answer = with_first(answer, self.tables, starts, ends)

    def number(self, cells: Sequence[Cells], tokens: int) -> bool:
        """Put the tokens' codes in `tables`, and return whether there was room. If not, it is spoiled."""
        if Spans not in map(type, cells):
            text = _joined(chain(*cells))  # type: ignore[arg-type]
            if text.count(0) == tokens * len(cells):
                return self._add_new(self._number_joined(with_slack(text), tokens))
        for column, own in enumerate(cells):
            spans = own if isinstance(own, Spans) else spans_of_column(column_of(own))
            if not self._add_new(self._number_spans(column, *spans)):
                return False
        return True

    def _add_new(self, count: int) -> bool:
        """Apply the macros to the cells that a kernel asked about, and return whether there was room."""
        if count <= 0:
            return count != NO_ROOM
        data, bounds = self.tables.cells.data.data, self.tables.cells.bounds.data
        results = []
        for place in self.tables.asked[:count].tolist():
            cell, view = divmod(place, self._view_count)
            results.append(self._memo_of[view][to_text(data[bounds[cell] : bounds[cell + 1]].tobytes())])
        has_room: bool = self._answer(with_slack(b"".join(results)), count)
        return has_room


def _joined(cells: Iterable[str]) -> bytes:
    """Return the cells in UTF-8 with a zero after each, or nothing if they cannot be encoded as they are."""
    try:
        return to_bytes("\0".join(cells) + "\0")
    except UnicodeEncodeError:
        return b""
