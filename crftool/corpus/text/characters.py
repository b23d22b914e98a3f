"""The classes of characters by which text is cut, and the tables from which kernels read them."""

import functools
import re
import sys
import unicodedata
from collections.abc import Iterable

import numpy as np

from crftool.base.arrays import Ids, Offsets, offsets_of
from crftool.corpus.text.column import Column
from crftool.corpus.text.memo import translation_table
from crftool.corpus.text.normalisation import QUOTES, is_stable
from crftool.kernels.text import characters as traits
from crftool.kernels.text.characters import Lexicon, Text, traits_in

# These scripts are written without spaces: Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u2fdf\u3005-\u3007\u3040-\u30ff\u3400-\u4dbf"
    r"\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # what is left of an emoji that a program cut in two
ZERO_WIDTH_SPACES = "\u200b\ufeff"
STOPS, WIDE_STOPS = ".!?\u2026\u0964\u061f\u06d4", "\u3002\uff01\uff1f"
CLOSERS = "\"')]\u00bb\u2019\u201d\u300d\u300f\uff09"
FIRST_SKIN_TONE, LAST_SKIN_TONE = "\U0001f3fb", "\U0001f3ff"  # the modifiers that follow an emoji
COMMON_HAN = slice(0x4E00, 0x9FA6)  # These code points all have the same traits.


def _outline_of(character: str) -> str:
    """Return a for a letter, 0 for a digit, m for what attaches to the one before, or else the character."""
    category = unicodedata.category(character)
    if category[0] == "M" or category == "Cf" or FIRST_SKIN_TONE <= character <= LAST_SKIN_TONE:
        return "m"
    return {"L": "a", "N": "0"}.get(category[0], "'" if character == "\u2019" else character)


_OUTLINES = translation_table(_outline_of)


def outline(text: str) -> str:
    """Return the text with a for each letter, 0 for each digit, and m for each mark that attaches."""
    return text.translate(_OUTLINES)


def table_entry(character: str, normal_form: str | None) -> int:
    """Return a character's entry in the table of traits for text that is cut in this normal form."""
    if normal_form and character in QUOTES:
        straight = QUOTES[character]
        return table_entry(straight, normal_form) | ord(straight) << traits.REPLACEMENT_SHIFT
    shape = _outline_of(character)
    tests = {
        traits.UNKNOWN: True,  # The table stores this bit inverted.
        traits.UNSTABLE: HALF_CHARACTER.match(character) or not is_stable(character, normal_form),
        traits.BLANK: character.isspace() or character < " " or character in ZERO_WIDTH_SPACES,
        traits.WHITE_SPACE: character.isspace(),
        traits.UNSPACED: UNSPACED_RUN.match(character),
        traits.LETTER: shape == "a",
        traits.NUMBER: shape == "0",
        traits.MARK: shape == "m",
        traits.UPPER: character.isupper(),
        traits.LOWER: not f"A{character}".isupper(),
        traits.INITIAL: character.isalnum() and not character.isdecimal(),
        traits.STOP: character in STOPS + WIDE_STOPS,
        traits.WIDE_STOP: character in WIDE_STOPS,
        traits.CLOSER: character in CLOSERS,
        traits.CONTINUES: character.islower() or character.isdigit() or character in ",;:)",
    }
    return sum(trait for trait, passes in tests.items() if passes)


@functools.cache
def table_of(normal_form: str | None) -> Ids:
    """Return the table of traits for a normal form, which `survey` fills in as it meets characters.

    Threads need no lock, for a race only writes the same entry twice.
    """
    table = np.zeros(sys.maxunicode + 1, np.int32)
    table[COMMON_HAN] = table_entry(chr(COMMON_HAN.start), normal_form)
    return table


def survey(codes: Ids, normal_form: str | None) -> int:
    """Enter these code points in the table of traits, and return the union of their traits."""
    table = table_of(normal_form)
    while (found := traits_in(Text(codes, table), 0, len(codes))) & traits.UNKNOWN:
        for code in set(codes[table[codes] == 0].tolist()):
            table[code] = table_entry(chr(code), normal_form)
    return found


def code_points(text: str) -> Ids:
    return np.frombuffer(bytearray(text, "utf-32-le", "surrogatepass"), np.int32)


def readable(text: str, normal_form: str | None = None) -> Text:
    """Return a text as kernels read it, with all its characters in the table."""
    codes = code_points(text)
    survey(codes, normal_form)
    return Text(codes, table_of(normal_form))


def readable_words(words: Column) -> tuple[Text, Offsets, Offsets]:
    """Return a text of the distinct words, and each token's start and end in it. An empty word is a space."""
    values = [value or " " for value in words.values.as_texts()]
    bounds = offsets_of(list(map(len, values)))
    return readable("".join(values)), bounds[:-1][words.codes], bounds[1:][words.codes]


def lexicon_of(words: Iterable[str]) -> Lexicon:
    ordered = sorted(words)
    return Lexicon(code_points("".join(ordered)), offsets_of(list(map(len, ordered))))
