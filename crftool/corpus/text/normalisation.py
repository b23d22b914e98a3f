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

NFC, NFD = "NFC", "NFD"
# These are the soft hyphen, the word joiner, the byte-order mark, and the controls of text direction.
INVISIBLE = "\u00ad\u2060\ufeff\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
QUOTES = dict.fromkeys("\u2018\u2019\u201a\u201b", "'") | dict.fromkeys("\u201c\u201d\u201e\u201f", '"')
_REPLACEMENTS = QUOTES | dict.fromkeys(INVISIBLE, "")
_REPLACED = re.compile(f"[{''.join(_REPLACEMENTS)}]")
# These are Hangul's leading consonants, vowels and trailing consonants, which NFC joins into syllables.
_JAMO = {"l": range(0x1100, 0x1113), "v": range(0x1161, 0x1176), "t": range(0x11A8, 0x11C3)}
_OPEN_SYLLABLES = range(0xAC00, 0xD7A4, 28)  # Hangul's syllables without a trailing consonant
# Besides the jamo, these vowels of Kirat Rai are the only letters that NFC joins to the one before.
_JOINING_VOWELS = "\U00016d67\U00016d68"


def normalised(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _with_replacements(text))


def _with_replacements(text: str) -> str:
    return _REPLACED.sub(lambda match: _REPLACEMENTS[match[0]], text)


def is_normal(text: str) -> bool:
    return text.isascii() or (not _REPLACED.search(text) and unicodedata.is_normalized("NFC", text))


def is_normal_but_for_quotes(text: str) -> bool:
    return not any(mark in text for mark in INVISIBLE) and unicodedata.is_normalized("NFC", text)


def is_stable(character: str, normal_form: str | None) -> bool:
    """Whether a normal form leaves a character as it is, among any others that are stable."""
    if normal_form is None:
        return True
    may_change = character in _REPLACEMENTS or _role(character) in "vtmc"
    return not may_change and (normal_form == NFC or unicodedata.is_normalized("NFD", character))


def normalised_column(column: Column) -> Column:
    return column if are_normal(column.values) else column.mapped(normalised)


def are_normal(strings: Strings) -> bool:
    """Whether all the strings are in normal form, by one test of them joined together.

    Rarely, two that are normal fail because they compose when joined.
    """
    return is_normal(to_text(strings.content.tobytes()))


def _role(character: str) -> str:
    """Return a letter for what NFC may do with a character.

    It is l, v or t for a jamo, o for an open syllable, m for a mark that may move or join, c for a character
    that changes by itself, s for a space, and b for any other base.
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
        places = np.delete(np.arange(len(original)), hidden)  # each visible character's offset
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
        """Return the text in NFD, where the characters that come from one share its range."""
        decompositions = [unicodedata.normalize("NFD", character) for character in self.text]
        counts = np.fromiter(map(len, decompositions), np.int64)
        return NormalText(
            "".join(decompositions), np.repeat(self.starts, counts), np.repeat(self.ends, counts)
        )
