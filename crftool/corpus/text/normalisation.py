"""The normal form of text, in which all the ways of saving the same text are equal.

It is Unicode's NFC, with straight quotes for curly ones, and without the invisible marks that only guide
layout. The zero-width joiner and non-joiner stay, since they are spelling, as in Persian and in emoji.
"""

import re
import unicodedata
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Offsets
from crftool.corpus.text.column import Column
from crftool.corpus.text.memo import translation_table
from crftool.corpus.text.strings import Strings, to_text

# The soft hyphen, the word joiner, the byte-order mark, and the marks, embeddings and isolates of direction.
INVISIBLE = "\u00ad\u2060\ufeff\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
QUOTES = dict.fromkeys("\u2018\u2019\u201a\u201b", "'") | dict.fromkeys("\u201c\u201d\u201e\u201f", '"')
_REPLACEMENTS = QUOTES | dict.fromkeys(INVISIBLE, "")
_REPLACED = re.compile(f"[{''.join(_REPLACEMENTS)}]")
# Hangul's leading consonants, vowels and trailing consonants, which NFC joins into syllables.
_JAMO = {"l": range(0x1100, 0x1113), "v": range(0x1161, 0x1176), "t": range(0x11A8, 0x11C3)}
_OPEN_SYLLABLES = range(0xAC00, 0xD7A4, 28)  # those without a trailing consonant
_JOINING_VOWELS = "\U00016d67\U00016d68"  # Kirat Rai's, the only other letters that join the one before


def normalised(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _with_replacements(text))


def _with_replacements(text: str) -> str:
    return _REPLACED.sub(lambda match: _REPLACEMENTS[match[0]], text)


def is_normal(text: str) -> bool:
    return text.isascii() or (not _REPLACED.search(text) and unicodedata.is_normalized("NFC", text))


def normalised_column(column: Column) -> Column:
    return column if are_normal(column.values) else column.mapped(normalised)


def are_normal(strings: Strings) -> bool:
    """Test all the strings at once. Rarely, two that are normal fail because they compose when joined."""
    return is_normal(to_text(strings.content.tobytes()))


def _role(character: str) -> str:
    """Return a letter for what NFC may do with a character.

    A mark, m, may move or join; c changes by itself; o is an open syllable, s a space, and b any other base.
    """
    for role, codes in (*_JAMO.items(), ("o", _OPEN_SYLLABLES)):
        if ord(character) in codes:
            return role
    if unicodedata.category(character)[0] == "M" or character in _JOINING_VOWELS:
        return "m"
    if not unicodedata.is_normalized("NFC", character):
        return "c"
    return "s" if character.isspace() else "b"


_ROLES = translation_table(_role)
# In a text's roles, it matches the characters that NFC may change together.
_SEQUENCE = re.compile("(?:lvt?|ot|c)m*|[^s]?m+")


class NormalText(NamedTuple):
    """A text in normal form, whose character i comes from [starts[i], ends[i]) of the original.

    The characters that come from one changed sequence, such as a letter and its accents, share its range.
    """

    text: str
    starts: Offsets
    ends: Offsets

    @classmethod
    def of(cls, original: str) -> "NormalText":
        hidden = [match.start() for match in re.finditer(f"[{INVISIBLE}]", original)]
        places = np.delete(np.arange(len(original)), hidden)  # of the visible characters
        visible = _with_replacements(original)
        text = unicodedata.normalize("NFC", visible)
        if text == visible:
            return cls(text, places, places + 1)

        # The first character of a changed sequence stands for all that the sequence becomes.
        counts = np.ones(len(visible), np.int64)
        ends = places + 1
        for match in _SEQUENCE.finditer(visible.translate(_ROLES)):
            start, end = match.span()
            composed = unicodedata.normalize("NFC", visible[start:end])
            if composed != visible[start:end]:
                counts[start:end] = 0
                counts[start] = len(composed)
                ends[start] = ends[end - 1]
        return cls(text, np.repeat(places, counts), np.repeat(ends, counts))

    def decomposed(self) -> "NormalText":
        """Return the text with each character in NFD, its parts sharing its range."""
        parts = [unicodedata.normalize("NFD", character) for character in self.text]
        counts = np.fromiter(map(len, parts), np.int64)
        return NormalText("".join(parts), np.repeat(self.starts, counts), np.repeat(self.ends, counts))
