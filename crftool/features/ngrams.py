"""Grouping a template's lines by the n-gram that they read, so that their weights can be summed once for it.

U05:%x[-1,0]/%x[0,0] and U06:%x[0,0]/%x[1,0] both read a pair of words, but at different *shifts* from the
token. They have one *pattern*. The lines of one pattern and one shift make a *term*. All lines that read a
single cell of a column have one pattern too, whatever their macros.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from crftool.base.arrays import offsets_of
from crftool.features.lexicon import Numbering
from crftool.features.template import Line
from crftool.kernels.sums import LITERAL, MOST_SPREAD, WHOLE_CELL, Patterns

Read = tuple[int, int, int, bool]  # See kernels/sums.py.


def patterns_of(lines: Sequence[Line], numbering: Numbering, keeps_lines_apart: bool) -> Patterns:
    """Lay out some of a template's lines for the kernel. If they are kept apart, each is a term."""
    # For each key, and each range of shifts that are near enough, this has the lines' reads by shift.
    grouped: dict[tuple[tuple[Read, ...], int], dict[int, list[list[Read]]]] = {}
    for line in lines:
        shift = _shift_of(line)
        elements = list(_elements_of(line, shift, numbering))
        near = (shift + MOST_SPREAD // 2) // MOST_SPREAD
        grouped.setdefault((_key_of(elements), near), defaultdict(list))[shift].append(elements)

    keys = [key for key, _ in grouped]
    patterns = [sorted(by_shift.items()) for by_shift in grouped.values()]
    if keeps_lines_apart:
        patterns = [[(shift, [line]) for shift, own in terms for line in own] for terms in patterns]
    terms = list(chain.from_iterable(patterns))
    spellings = [elements for _, term_lines in terms for elements in term_lines]
    key_offsets = offsets_of(list(map(len, keys)))
    return Patterns(
        reads=np.array([read for reads in (*keys, *spellings) for read in reads], np.int64).ravel(),
        keys=key_offsets,
        terms=offsets_of(list(map(len, patterns))),
        shifts=np.array([shift for shift, _ in terms], np.int64),
        lines=offsets_of([len(term_lines) for _, term_lines in terms]),
        elements=key_offsets[-1] + offsets_of(list(map(len, spellings))),
        ends_at_zero=numbering.has_end_marks,
    )


def _shift_of(line: Line) -> int:
    """Return the first row that a line reads, of those that count from the token."""
    return min((macro.row for macro in line.macros if not macro.absolute), default=0)


def _elements_of(line: Line, shift: int, numbering: Numbering) -> Iterator[Read]:
    """Yield the reads that spell a line, with rows that count from the place of its n-gram."""
    literals = numbering.literals_of(line)
    yield LITERAL, literals[0], 0, False
    for k, macro in enumerate(line.macros, 1):
        row = macro.row if macro.absolute else macro.row - shift
        yield *numbering.places[macro.view], row, macro.absolute
        if line.literals[k]:
            yield LITERAL, literals[k], 0, False


def _key_of(elements: list[Read]) -> tuple[Read, ...]:
    """Return the reads that tell a line's n-grams apart."""
    reads = {read for read in elements if read[0] != LITERAL}
    cells = {(column, WHOLE_CELL, row, is_absolute) for column, _, row, is_absolute in reads}
    return tuple(cells) if len(cells) == 1 else tuple(sorted(reads))
