"""Text as an array of code points, with a table that gives the traits of each character.

An entry of the table has the traits below in its low bits. Its high bits hold the character that the rules
see in place of this one, such as a straight quote for a curly one, or else zero.
"""

from typing import NamedTuple

from crftool.base.arrays import Ids, Offsets
from crftool.kernels.runtime.access import item, variable
from crftool.kernels.runtime.jit import inlined, light_kernel

UNKNOWN = 1 << 0  # The table stores this bit inverted, so that an entry not yet filled in is zero.
UNSTABLE = 1 << 1  # A text that has it may need rewriting before it is cut.
BLANK = 1 << 2  # It lies between tokens.
WHITE_SPACE = 1 << 3  # str.strip removes it.
UNSPACED = 1 << 4  # Its script is written without spaces.
LETTER = 1 << 5
NUMBER = 1 << 6
MARK = 1 << 7  # It attaches to the character before it.
UPPER = 1 << 8
LOWER = 1 << 9  # It is in lower case or title case.
INITIAL = 1 << 10  # It can be an initial, as in "J.".
STOP = 1 << 11  # It can end a sentence.
WIDE_STOP = 1 << 12  # It is a full-width stop, which needs no space after it.
CLOSER = 1 << 13  # It is a quote or bracket that may follow a sentence's stop.
CONTINUES = 1 << 14  # No sentence starts with it.
REPLACEMENT_SHIFT = 15

APOSTROPHE, CURLY_APOSTROPHE = map(ord, "'\u2019")


class Text(NamedTuple):
    """A text that kernels can read."""

    codes: Ids  # the code points
    table: Ids  # an entry for every code point of Unicode


class Lexicon(NamedTuple):
    """A sorted list of words, in which word i is codes[bounds[i]:bounds[i + 1]]."""

    codes: Ids
    bounds: Offsets


@inlined
def traits_at(text: Text, at: int) -> int:
    return variable(item(text.table, item(text.codes, at)))


@inlined
def has(text: Text, at: int, traits: int) -> bool:
    """Whether the character at `at` has any of these traits."""
    return traits_at(text, at) & traits != 0


@inlined
def code_at(text: Text, at: int) -> int:
    """Return the code point that the rules see at `at`."""
    replacement = traits_at(text, at) >> REPLACEMENT_SHIFT
    return replacement if replacement else variable(item(text.codes, at))


@inlined
def straight_code_at(text: Text, at: int) -> int:
    """Return the code point at a place, with a straight apostrophe for a curly one even in literal text."""
    code = code_at(text, at)
    return APOSTROPHE if code == CURLY_APOSTROPHE else code


@light_kernel(lambda start, end, **_: (end - start) / 3)
def traits_in(text: Text, start: int, end: int) -> int:
    """Return the union of the traits of the characters in [start, end)."""
    found = variable(0)
    for at in range(start, end):
        found |= item(text.table, item(text.codes, at)) ^ UNKNOWN
    return found


@inlined
def is_upper(text: Text, start: int, end: int) -> bool:
    """Whether the characters in [start, end) are in upper case, as str.isupper judges it."""
    return traits_in(text, start, end) & (UPPER | LOWER) == UPPER


@inlined
def _compare(words: Lexicon, number: int, text: Text, start: int, end: int, straighten: bool) -> int:
    """Return a negative number, zero or a positive one as a word sorts before, with or after the text."""
    first = item(words.bounds, number)
    length = item(words.bounds, number + 1) - first
    for k in range(min(length, end - start)):
        code = straight_code_at(text, start + k) if straighten else code_at(text, start + k)
        if item(words.codes, first + k) != code:
            return item(words.codes, first + k) - code
    return length - (end - start)


@inlined
def is_listed(words: Lexicon, text: Text, start: int, end: int, straighten: bool) -> bool:
    """Whether the characters in [start, end) are one of the words, by binary search."""
    low, high = variable(0), len(words.bounds) - 1
    while low < high:
        middle = (low + high) >> 1
        order = _compare(words, middle, text, start, end, variable(straighten))
        if order == 0:
            return True
        low, high = (middle + 1, high) if order < 0 else (low, middle)
    return False
