"""Template expansion for a batch of sentences, with exactly the result of building every string.

Text macros run once for each distinct value of a column, and the kernels of kernels/text/expansion.py do the
rest. An attribute is joined from *fragments*: literals, macros' results and padding.
"""

import math
from collections.abc import Callable, Sequence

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
from crftool.features.quantities import changes
from crftool.features.template import EDGE, WAPITI, Line, Template, View
from crftool.kernels.text import expansion
from crftool.kernels.text.strings import ABSENT, SLACK

SPELLING_BYTES = 2 << 20  # Strings are built and looked up in groups of this size, which stay in cache.
NO_MEMO = 0  # the memo size that stands for no memo
MEMO_PER_TOKEN = 8  # A larger memo costs more to clear than it saves.
WAPITI_NAMED_DISTANCES = 4  # Wapiti writes # for any greater distance beyond a sentence's end.


class Extractor:
    """A template, prepared for expansion into attribute strings of a given encoding."""

    def __init__(self, template: Template, encoding: str) -> None:
        self.template, self.encoding = template, encoding
        self.read: TextFunction = normalised if template.normalises else str
        self.functions = {view: self._function(view) for view in template.views}
        self.contextual = {
            view: self._contextual(view) for view in template.views if MACROS[view.name].build is None
        }
        by_column: dict[int, dict[View, TextFunction]] = {}
        for view, function in self.functions.items():
            if view not in self.contextual:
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
        """Return the number of the line's first literal in `literals`."""
        return self._first_literals[id(line)]

    def columns(self, sentences: Sentences) -> dict[View, Column]:
        """Return the sentences' columns as each view sees them."""
        columns = {view: sentences.columns[view.column] for view in self.functions}
        for number, memo in self.memos.items():
            if any(map(self.functions.get, memo.views)):
                columns |= memo.apply(sentences.columns[number])
            elif self.template.normalises:
                columns |= dict.fromkeys(memo.views, normalised_column(sentences.columns[number]))
        for view, function in self.contextual.items():
            columns[view] = function(sentences.columns[view.column], sentences.offsets)
        return columns

    def _encoded(self, text: str) -> str:
        """Return the text whose bytes inside crftool are those of `text` in the attributes' encoding."""
        return text if self.encoding == "utf-8" else to_text(text.encode(self.encoding, "xmlcharrefreplace"))

    def _contextual(self, view: View) -> Callable[[Column, Offsets], Column]:
        """Return the function of a whole column for a view that reads more than one cell."""
        if view.name == "change":
            return changes
        return PhraseList(self.template.index_of(view), view.capital, self.read).places

    def _function(self, view: View) -> TextFunction | None:
        """Return the view's function of a cell, or None if it changes nothing or is contextual."""
        if view.is_plain:
            return None if self.encoding == "utf-8" else self._encoded
        if (build := MACROS[view.name].build) is None:
            return None
        on_bytes = self.template.dialect == WAPITI
        argument = to_bytes(self._encoded(view.argument)).decode("latin-1") if on_bytes else view.argument
        if view.has_pattern:
            argument = self.read(argument)
        index = self.template.index_of(view) if MACROS[view.name].argument == "file" else None
        macro = build(Arguments(argument, view.capital, index, self.template.vectors, on_bytes))
        if self.encoding == "utf-8" and not on_bytes:
            return macro

        def apply(cell: str) -> str:
            if on_bytes:
                return to_text(macro(to_bytes(self._encoded(cell)).decode("latin-1")).encode("latin-1"))
            return self._encoded(macro(cell))

        return apply

    def _padding(self, view: View, reach: int) -> list[str]:
        """Return what the view gives beyond a sentence's ends, at distances -1, +1, -2, +2 up to `reach`."""
        places = [(side, distance) for distance in range(1, reach + 1) for side in "-+"]
        if self.template.dialect != WAPITI:
            return [f"_B{side}{distance}" for side, distance in places]
        function = self.functions[view] or str
        return [
            function(f"_x{side}{distance if distance <= WAPITI_NAMED_DISTANCES else '#'}")
            for side, distance in places
        ]


class Expansion:
    """The fragments that one batch of sentences gives a template, from which lines are then expanded."""

    def __init__(self, extractor: Extractor, sentences: Sentences) -> None:
        self.extractor = extractor
        self.sentences = sentences
        tokens = sentences.tokens
        columns = extractor.columns(sentences)
        self.ranges: dict[View, tuple[int, int]] = {}  # each view's first fragment, and how many it has
        strings = [extractor.literals]
        used = len(extractor.literals)
        for view, column in columns.items():
            padding = extractor.paddings[view]
            strings += [column.values, padding]
            count = len(column.values) + len(padding)
            self.ranges[view] = used, count
            used += count
        self.fragments = Strings.chain(strings)
        self.has_end_marks = extractor.template.dialect == WAPITI and not self.fragments.content.all()
        self.longest_fragment = int(self.fragments.lengths.max())

        # Each distinct (view, row, absolute) that a macro reads has N codes, one for each token.
        self.first_code = {read: k * tokens for k, read in enumerate(extractor.reads)}
        self.codes = np.empty(len(extractor.reads) * tokens, np.int32)
        for (view, row, absolute), first in self.first_code.items():
            column = columns[view]
            expansion.shift(
                column.codes, sentences.offsets, row, absolute, len(column.values), self.codes[first:]
            )

    def expand(self, lines: Sequence[Line], attributes: StringSet, add: bool) -> tuple[Ids, list[int]]:
        """Return the attribute numbers [N * lines], and the size of `attributes` after each line.

        A number is negative where there is no attribute. With `add`, new attributes are added to the set.
        """
        tokens = self.sentences.tokens
        numbers = np.empty(tokens * len(lines), np.int32)
        keys, examples = np.empty((2, tokens), np.int32)
        skipped = np.zeros(tokens, np.uint8)
        sizes = []
        # A sentence's first token has no edge.
        skipped[self.sentences.offsets[:-1]] = any(line.kind == EDGE for line in lines)
        for k, line in enumerate(lines):
            macros, combinations = self._kernel_macros(line)
            memo = np.full(combinations, ABSENT, np.int32)
            distinct = expansion.find_distinct(macros, self.codes, skipped, memo, keys, examples)
            found = self._look_up(line, macros, examples[:distinct], attributes, add)
            expansion.renumber(keys, found, numbers[k:], len(lines))
            sizes.append(len(attributes))
        return numbers, sizes

    def _kernel_macros(self, line: Line) -> tuple[Offsets, int]:
        """Return the line's macros as the kernels take them, and the size of its memo."""
        combinations = math.prod(self.ranges[macro.view][1] for macro in line.macros)
        has_memo = combinations <= MEMO_PER_TOKEN * self.sentences.tokens
        fields = []
        radix = 1
        for macro in line.macros:
            first_fragment, count = self.ranges[macro.view]
            fields += [self.first_code[macro.view, macro.row, macro.absolute], first_fragment, radix]
            if has_memo:
                radix *= count
        return np.array(fields, np.int64), combinations if has_memo else NO_MEMO

    def _look_up(self, line: Line, macros: Offsets, tokens: Ids, attributes: StringSet, add: bool) -> Ids:
        """Spell the line's string for each of the tokens, and return their attribute numbers."""
        longest = self.longest_fragment * (2 * len(line.macros) + 1) + 1
        group_size = max(1, min(len(tokens), SPELLING_BYTES // longest))
        text = np.empty(group_size * longest + SLACK, np.uint8)
        bounds = np.zeros(group_size + 1, np.int64)
        fragments = self.fragments
        literal = self.extractor.first_literal(line)
        found = np.empty(len(tokens), np.int32)
        for first in range(0, len(tokens), group_size):
            group = tokens[first : first + group_size]
            ends = bounds[1 : len(group) + 1]
            expansion.spell(fragments.data, fragments.bounds, literal, macros, self.codes, group, text, ends)
            if self.has_end_marks:
                ends = ends_at_marks(text, bounds[: len(group)], ends)
            found[first : first + group_size] = attributes.find(text, bounds[: len(group)], ends, add)
        return found


def ends_at_marks(text: Bytes, starts: Offsets, ends: Offsets) -> Offsets:
    """Return the ends of consecutive strings, each cut at its first END_OF_STRING as in Wapiti."""
    marks = np.append(np.flatnonzero(text[: ends[-1]] == ord(END_OF_STRING)), ends[-1])
    return np.minimum(ends, marks[np.searchsorted(marks, starts)])
