"""Expanding a template over sentences, with the very result of building every string.

Text macros run once for each distinct value of a column, and a kernel does the rest.
"""

import math
from collections.abc import Sequence

import numpy as np

from crftool.base.arrays import Bytes, Ids, Offsets, offsets_of
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column
from crftool.corpus.text.normalisation import normalised, normalised_column
from crftool.corpus.text.strings import Strings, StringSet, to_bytes, to_text
from crftool.features.macros import MACROS, Arguments, TextFunction
from crftool.features.memo import ColumnMemo
from crftool.features.patterns import END_OF_STRING
from crftool.features.phrases import PhraseList
from crftool.features.template import EDGE, WAPITI, Line, Template, View
from crftool.kernels.text import expansion
from crftool.kernels.text.strings import ABSENT, SLACK

SPELLING_BYTES = 2 << 20  # strings are built and looked up in lots that stay in cache
NO_MEMO = 0  # as its size
MEMO_PER_TOKEN = 8  # a larger memo costs more to clear than it saves


class Extractor:
    """A template, prepared for expansion into attribute strings of some encoding."""

    def __init__(self, template: Template, encoding: str) -> None:
        self.template, self.encoding = template, encoding
        self.read: TextFunction = normalised if template.normalises else str
        self.functions = {view: self._function(view) for view in template.views}
        self.phrases = {
            view: PhraseList(template.index_of(view), view.capital, self.read)
            for view in template.views
            if MACROS[view.name].build is None
        }
        by_column: dict[int, dict[View, TextFunction]] = {}
        for view, function in self.functions.items():
            if view not in self.phrases:
                by_column.setdefault(view.column, {})[view] = function or str
        self.memos = {column: ColumnMemo(functions, self.read) for column, functions in by_column.items()}
        macros = [macro for line in template.lines for macro in line.macros]
        self.reads = list(dict.fromkeys((macro.view, macro.row, macro.absolute) for macro in macros))
        reach = dict.fromkeys(self.functions, 0)
        for macro in macros:
            farthest = abs(macro.row) + 1 if macro.absolute else abs(macro.row)
            reach[macro.view] = max(reach[macro.view], farthest)
        self.paddings = {view: Strings.of(self._padding(view, reach[view])) for view in reach}
        self.literals = Strings.of(self._encoded(text) for line in template.lines for text in line.literals)
        firsts = offsets_of([len(line.literals) for line in template.lines]).tolist()
        self._first_literals: dict[int, int] = {
            id(line): first for line, first in zip(template.lines, firsts, strict=False)
        }

    def first_literal(self, line: Line) -> int:
        return self._first_literals[id(line)]

    def columns(self, sentences: Sentences) -> dict[View, Column]:
        """The sentences' columns as each view sees them."""
        columns = {view: sentences.columns[view.column] for view in self.functions}
        for number, memo in self.memos.items():
            if any(map(self.functions.get, memo.views)):
                columns |= memo.apply(sentences.columns[number])
            elif self.template.normalises:
                columns |= dict.fromkeys(memo.views, normalised_column(sentences.columns[number]))
        for view, phrases in self.phrases.items():
            columns[view] = phrases.places(sentences.columns[view.column], sentences.offsets)
        return columns

    def _encoded(self, text: str) -> str:
        """Text whose bytes inside crftool are those that the attributes' encoding gives it."""
        return text if self.encoding == "utf-8" else to_text(text.encode(self.encoding, "xmlcharrefreplace"))

    def _function(self, view: View) -> TextFunction | None:
        if view.is_plain:
            return None if self.encoding == "utf-8" else self._encoded
        if (build := MACROS[view.name].build) is None:
            return None
        on_bytes = self.template.dialect == WAPITI
        argument = to_bytes(self._encoded(view.argument)).decode("latin-1") if on_bytes else view.argument
        if MACROS[view.name].argument == "pattern":
            argument = self.read(argument)
        index = self.template.index_of(view) if MACROS[view.name].argument == "file" else None
        macro = build(Arguments(argument, view.capital, index, self.template.vectors, on_bytes))

        def apply(cell: str) -> str:
            if on_bytes:
                return to_text(macro(to_bytes(self._encoded(cell)).decode("latin-1")).encode("latin-1"))
            return self._encoded(macro(cell))

        return apply

    def _padding(self, view: View, reach: int) -> list[str]:
        places = [(side, distance) for distance in range(1, reach + 1) for side in "-+"]
        if self.template.dialect != WAPITI:
            return [f"_B{side}{distance}" for side, distance in places]
        function = self.functions[view] or str
        return [function(f"_x{side}{distance if distance < 5 else '#'}") for side, distance in places]


class Expansion:
    """The pieces that one batch of sentences gives a template, from which lines are then expanded."""

    def __init__(self, extractor: Extractor, sentences: Sentences) -> None:
        self.extractor = extractor
        self.sentences = sentences
        tokens = sentences.tokens
        columns = extractor.columns(sentences)
        self.ranges: dict[View, tuple[int, int]] = {}  # each view's first piece, and how many it has
        parts = [extractor.literals]
        used = len(extractor.literals)
        for view, column in columns.items():
            parts += [column.values, extractor.paddings[view]]
            self.ranges[view] = used, len(parts[-2]) + len(parts[-1])
            used += self.ranges[view][1]
        self.pieces = Strings.chain(parts)
        self.has_end_marks = extractor.template.dialect == WAPITI and not self.pieces.content.all()
        self.longest_piece = int(self.pieces.lengths.max())

        self.first_code = {read: k * tokens for k, read in enumerate(extractor.reads)}
        self.codes = np.empty(len(extractor.reads) * tokens, np.int32)
        for (view, row, absolute), first in self.first_code.items():
            column = columns[view]
            expansion.shift(
                column.codes, sentences.offsets, row, absolute, len(column.values), self.codes[first:]
            )

    def expand(self, lines: Sequence[Line], attributes: StringSet, add: bool) -> tuple[Ids, list[int]]:
        """Attribute numbers [N * lines], negative where there is none; and the set's size after each line."""
        tokens = self.sentences.tokens
        numbers = np.empty(tokens * len(lines), np.int32)
        keys, examples = np.empty((2, tokens), np.int32)
        skipped = np.zeros(tokens, np.uint8)
        sizes = []
        skipped[self.sentences.offsets[:-1]] = any(line.kind == EDGE for line in lines)
        for k, line in enumerate(lines):
            macros, combinations = self._recipe(line)
            memo = np.full(combinations, ABSENT, np.int32)
            distinct = expansion.find_distinct(macros, self.codes, skipped, memo, keys, examples)
            found = self._look_up(line, macros, examples[:distinct], attributes, add)
            expansion.renumber(keys, found, numbers[k:], len(lines))
            sizes.append(len(attributes))
        return numbers, sizes

    def _recipe(self, line: Line) -> tuple[Offsets, int]:
        """The line's macros as the kernels take them, and the size of its memo."""
        combinations = math.prod(self.ranges[macro.view][1] for macro in line.macros)
        has_memo = combinations <= MEMO_PER_TOKEN * self.sentences.tokens
        recipe = []
        radix = 1
        for macro in line.macros:
            first_piece, pieces = self.ranges[macro.view]
            recipe += [self.first_code[macro.view, macro.row, macro.absolute], first_piece, radix]
            if has_memo:
                radix *= pieces
        return np.array(recipe, np.int64), combinations if has_memo else NO_MEMO

    def _look_up(self, line: Line, macros: Offsets, tokens: Ids, attributes: StringSet, add: bool) -> Ids:
        longest = self.longest_piece * (2 * len(line.macros) + 1) + 1
        at_once = max(1, min(len(tokens), SPELLING_BYTES // longest))
        text = np.empty(at_once * longest + SLACK, np.uint8)
        bounds = np.zeros(at_once + 1, np.int64)
        pieces = self.pieces
        literal = self.extractor.first_literal(line)
        found = np.empty(len(tokens), np.int32)
        for first in range(0, len(tokens), at_once):
            some = tokens[first : first + at_once]
            ends = bounds[1 : len(some) + 1]
            expansion.spell(pieces.data, pieces.bounds, literal, macros, self.codes, some, text, ends)
            if self.has_end_marks:
                ends = ends_at_marks(text, bounds[: len(some)], ends)
            found[first : first + at_once] = attributes.find(text, bounds[: len(some)], ends, add)
        return found


def ends_at_marks(text: Bytes, starts: Offsets, ends: Offsets) -> Offsets:
    """Where consecutive strings end for Wapiti."""
    marks = np.append(np.flatnonzero(text[: ends[-1]] == ord(END_OF_STRING)), ends[-1])
    return np.minimum(ends, marks[np.searchsorted(marks, starts)])
