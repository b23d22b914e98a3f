"""Kernels that number cells, and record what a template's macros make of each. See features/lexicon.py."""

from typing import NamedTuple

from crftool.base.arrays import Bytes, Ids, Offsets
from crftool.kernels.runtime.access import item, load_word, set_item, variable
from crftool.kernels.runtime.jit import inlined, inner, light_kernel
from crftool.kernels.text.strings import Index, find_spans

LENGTH_BYTES = 4  # A *packed* string follows its length, which takes this many bytes.
NOT_KNOWN, ASKED = -1, -2  # These stand in a cell's place in `views` until its fragments are known.
NO_ROOM = -1
SEPARATOR = 0  # the byte after each of some joined cells


class Tables(NamedTuple):
    """The cells that have been met, the fragments that V views make of them, and some tokens' cells."""

    cells: Index
    fragments: Index
    views: Ids  # [cells, V] the number of each view's fragment of each cell
    first_views: Offsets  # [C + 1] Column c has the views from first_views[c] up to first_views[c + 1].
    codes: Ids  # [C, N] the number of each token's cell in each column
    asked: Ids  # the places in `views` that must be filled next: one for each new cell of a column


@light_kernel(lambda starts, **_: len(starts))
def unpack(text: Bytes, starts: Offsets, ends: Offsets) -> None:
    """Fill `starts` and `ends` with the place of each packed string in the text."""
    end = variable(0)
    for k in range(len(starts)):
        start = end + LENGTH_BYTES
        end = start + (load_word(text, end) & (1 << 8 * LENGTH_BYTES) - 1)
        set_item(starts, k, start)
        set_item(ends, k, end)


@inlined
def view_count(tables: Tables) -> int:
    return item(tables.first_views, len(tables.first_views) - 1)


@inlined
def _add(index: Index, text: Bytes, starts: Offsets, ends: Offsets, numbers: Ids) -> bool:
    """Number the strings, adding the new ones to the set. Return whether it had room."""
    step, adds, first = variable(1), variable(True), variable(0)
    return find_spans(index, text, starts, ends, step, adds, first, numbers) == len(numbers)


@inner
def _number(tables: Tables, column: int, text: Bytes, starts: Offsets, ends: Offsets, asked: int) -> int:
    """Fill one column's codes, for `number_spans`, after `asked` cells have been listed as new."""
    codes = tables.codes[column * len(starts) : (column + 1) * len(starts)]
    if not _add(tables.cells, text, starts, ends, codes):
        return NO_ROOM
    for code in codes:
        place = code * view_count(tables) + item(tables.first_views, column)
        if item(tables.views, place) == NOT_KNOWN:
            set_item(tables.views, place, ASKED)
            set_item(tables.asked, asked, place)
            asked += 1
    return asked


@light_kernel(lambda starts, **_: 20 * len(starts))
def number_spans(tables: Tables, column: int, text: Bytes, starts: Offsets, ends: Offsets) -> int:
    """Fill one column's codes from the cells text[starts[t]:ends[t]].

    Return how many cells are new to the column, and so are listed in `asked`; or NO_ROOM.
    """
    return _number(tables, column, text, starts, ends, variable(0))


@light_kernel(lambda text, **_: 4 * len(text))
def number_joined(tables: Tables, starts: Offsets, ends: Offsets, text: Bytes, tokens: int) -> int:
    """Fill every column's codes from cells that each end in SEPARATOR, one column after another.

    The result is that of `number_spans`. `starts` and `ends` are scratch.
    """
    at = asked = variable(0)
    for column in range(len(tables.first_views) - 1):
        for t in range(tokens):
            set_item(starts, t, at)
            while item(text, at) != SEPARATOR:
                at += 1
            set_item(ends, t, at)
            at += 1
        asked = _number(tables, column, text, starts[:tokens], ends[:tokens], asked)
        if asked == NO_ROOM:
            break
    return asked


@light_kernel(lambda text, **_: 2 * len(text))
def answer(tables: Tables, starts: Offsets, ends: Offsets, text: Bytes, asked: int) -> bool:
    """Record the packed fragments of the cells that were asked about. Return whether there was room.

    `starts` and `ends` are scratch for one cell's fragments.
    """
    at = variable(0)
    for place in tables.asked[:asked]:
        column = 0
        while item(tables.first_views, column) < place % view_count(tables):
            column += 1
        count = item(tables.first_views, column + 1) - item(tables.first_views, column)
        unpack(text[at:], starts[:count], ends[:count])
        if not _add(tables.fragments, text[at:], starts, ends, tables.views[place : place + count]):
            return False
        at += item(ends, count - 1)
    return True
