"""Template expansion for a few tokens, with the same result as features/extraction.py.

That module numbers distinct values and goes line by line, which pays only on thousands of tokens. Here all
that depends on the template is laid out once, and one call of a kernel spells every string.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from crftool.base.arrays import Bytes, Ids, Offsets
from crftool.corpus.text.column import Column
from crftool.corpus.text.strings import StringSet, with_slack
from crftool.features.extraction import Extractor, ends_at_marks
from crftool.features.memo import packed
from crftool.features.template import EDGE, WAPITI, Line, View
from crftool.kernels.text.packed import ENDS_LINE, FIELDS, spell_lines
from crftool.kernels.text.strings import ABSENT

Cells = Mapping[int, Sequence[str]]  # each token's cell, for each column that the template reads

USUAL_BYTES = 32  # The kernel runs twice if attributes are longer than this on average.


class DirectExpansion:
    """A template's node lines or its edge lines, laid out for the kernel in kernels/text/packed.py.

    The fragments of attributes are numbered in this order: the template's literals and paddings, then each
    memo's results token by token, then each phrase list's.
    """

    def __init__(self, extractor: Extractor, kind: str) -> None:
        self._extractor = extractor
        self._kind = kind
        self._lines = extractor.template.of_kind(kind)
        constants = extractor.literals.as_texts()
        self._paddings: dict[View, int] = {}
        for view, padding in extractor.paddings.items():
            self._paddings[view] = len(constants)
            constants += padding.as_texts()
        self._constants = packed(constants)
        self._constant_count = len(constants)

        self._places: dict[View, tuple[int, int, int]] = {}  # each view's FIRST, PER_TOKEN and STEP
        groups = [memo.views for memo in extractor.memos.values()] + [[view] for view in extractor.phrases]
        for group in groups:
            before = len(self._places)
            self._places |= {view: (len(constants) + k, before, len(group)) for k, view in enumerate(group)}

        elements = [np.array(list(self._elements_of(line)), np.int64) for line in self._lines]
        for of_line in elements:
            of_line[-1, ENDS_LINE] = True
        self._elements = np.concatenate([np.zeros((0, FIELDS), np.int64), *elements]).ravel()

    def _elements_of(self, line: Line) -> Iterator[tuple[int, ...]]:
        """Yield the kernel's FIELDS numbers for each literal and macro of a line. ENDS_LINE is left unset."""
        first = self._extractor.first_literal(line)
        yield _literal_element(first)
        for k, macro in enumerate(line.macros, 1):
            yield *self._places[macro.view], macro.row, macro.absolute, self._paddings[macro.view], False
            if line.literals[k]:
                yield _literal_element(first + k)

    def spell(self, cells: Cells, offsets: Offsets) -> tuple[Bytes, Offsets]:
        """Return the bytes of each token's string for each line, and their bounds [N * lines + 1]."""
        tokens = offsets.item(-1)
        text = with_slack(self._fragments(cells, offsets))
        scratch = np.empty(2 * (self._constant_count + tokens * len(self._places)), np.int64)
        bounds = np.empty(tokens * len(self._lines) + 1, np.int64)
        out = np.empty(USUAL_BYTES * len(bounds), np.uint8)
        while (needed := spell_lines(self._elements, offsets, text, scratch, out, bounds)) > len(out):
            out = np.empty(needed, np.uint8)
        return out, bounds

    def expand(self, cells: Cells, offsets: Offsets, attributes: StringSet) -> Ids:
        """Return the attribute numbers [N * lines], which are negative where there is no attribute."""
        out, bounds = self.spell(cells, offsets)
        starts, ends = bounds[:-1], bounds[1:]
        if self._extractor.template.dialect == WAPITI and len(ends):
            ends = ends_at_marks(out, starts, ends)
        numbers = attributes.find(out, starts, ends, add=False)
        if self._kind == EDGE:
            numbers.reshape(offsets.item(-1), -1)[offsets[:-1]] = ABSENT
        return numbers

    def _fragments(self, cells: Cells, offsets: Offsets) -> bytes:
        """Return all the fragments for these tokens, packed."""
        fragments = [self._constants]
        for column, memo in self._extractor.memos.items():
            fragments += map(memo.__getitem__, cells[column])
        for view, phrases in self._extractor.phrases.items():
            fragments.append(packed(phrases.places(Column.of(cells[view.column]), offsets).texts()))
        return b"".join(fragments)


def _literal_element(fragment: int) -> tuple[int, ...]:
    """Return the fields of an element that gives every token the same fragment."""
    return fragment, 0, 0, 0, False, 0, False
