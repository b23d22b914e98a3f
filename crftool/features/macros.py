"""What each macro makes of a cell. To add one, write its function and a row of MACROS."""

import functools
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from crftool.corpus.text.memo import CHARACTER_BYTES, Memo, translation_table
from crftool.corpus.text.sorted_table import SortedTable
from crftool.features.patterns import Pattern
from crftool.features.vectors.table import CLUSTER_COUNTS, WordVectors
from crftool.kernels.text.strings import ABSENT

TextFunction = Callable[[str], str]

TRUE, FALSE = "true", "false"
NOT_LISTED = "_none"
SCRIPTS = {"CJK": "han", "IDEOGRAPHIC": "han", "KATAKANA-HIRAGANA": "katakana"}
REPEATS = re.compile(r"(?s)(.)\1+")


@dataclass(frozen=True)
class Arguments:
    """What a macro's function is built from."""

    text: str  # the argument after row and column, if the macro has one
    capital: bool  # the macro's name starts with a capital, which asks for lower case
    index: SortedTable | None  # of the list or table that the argument names
    vectors: WordVectors | None
    on_bytes: bool  # Wapiti's rules: each character stands for a byte, and only ASCII has classes or case

    def lower(self, text: str) -> str:
        return text.encode("latin-1").lower().decode("latin-1") if self.on_bytes else text.lower()

    def folding(self, function: TextFunction) -> TextFunction:
        return (lambda cell: self.lower(function(cell))) if self.capital else function


def _shape_of(character: str) -> str:
    category = unicodedata.category(character)
    if category[0] == "L":
        return "A" if category in ("Lu", "Lt") else "a" if category == "Ll" else "x"
    return {"N": "0", "M": ""}.get(category[0], character)


_SHAPES = translation_table(_shape_of)


def shape(cell: str) -> str:
    """A for capitals, a for small letters, x for caseless ones, 0 for digits; runs count once."""
    return REPEATS.sub(r"\1", cell.translate(_SHAPES))


def _class_of(character: str) -> str:
    category = unicodedata.category(character)[0]
    if category == "L":
        words = unicodedata.name(character, "CJK").split()
        script = words[1] if words[0] in ("FULLWIDTH", "HALFWIDTH") else words[0]
        return SCRIPTS.get(script, script.lower())
    return {"N": "digit", "P": "punctuation", "S": "symbol", "Z": "space", "M": ""}.get(category, "other")


_CLASSES = Memo(_class_of, CHARACTER_BYTES)


def character_classes(cell: str) -> str:
    """The scripts or kinds of a cell's characters in order of appearance, such as han+hiragana."""
    return "+".join(filter(None, dict.fromkeys(map(_CLASSES.__getitem__, cell))))


def _test(given: Arguments) -> TextFunction:
    pattern = Pattern(given.text, given.on_bytes)
    return lambda cell: FALSE if pattern.search(cell) is None else TRUE


def _match(given: Arguments) -> TextFunction:
    pattern = Pattern(given.text, given.on_bytes)
    return given.folding(lambda cell: pattern.search(cell) or "")


def _affix(given: Arguments, at_end: bool) -> TextFunction:
    part = slice(-int(given.text), None) if at_end else slice(int(given.text))
    return given.folding(lambda cell: cell[part])


def _finder(given: Arguments) -> Callable[[str], str | None]:
    """Return a function that gives a cell's first value in the table, or None."""
    index = given.index
    assert index is not None
    return lambda cell: next(iter(index.values(cell.lower() if given.capital else cell)), None)


def _membership(given: Arguments) -> TextFunction:
    find = _finder(given)
    return lambda cell: FALSE if find(cell) is None else TRUE


def _lookup(given: Arguments) -> TextFunction:
    find = _finder(given)
    return lambda cell: find(cell) or NOT_LISTED


def _cluster(given: Arguments) -> TextFunction:
    vectors = given.vectors
    assert vectors
    clusters = vectors.clusters[:, CLUSTER_COUNTS.index(int(given.text))]

    def name(cell: str) -> str:
        row = vectors.row_of(cell.lower() if given.capital else cell)
        return NOT_LISTED if row == ABSENT else str(clusters.item(row))

    return name


@dataclass(frozen=True)
class MacroKind:
    argument: Literal["length", "pattern", "file", "clusters"] | None
    build: Callable[[Arguments], TextFunction] | None  # None for %phrase, which reads more than one cell


MACROS = {
    "x": MacroKind(None, lambda given: given.folding(str)),
    "t": MacroKind("pattern", _test),
    "m": MacroKind("pattern", _match),
    "lower": MacroKind(None, lambda given: given.lower),
    "nfkc": MacroKind(None, lambda given: given.folding(functools.partial(unicodedata.normalize, "NFKC"))),
    "prefix": MacroKind("length", lambda given: _affix(given, at_end=False)),
    "suffix": MacroKind("length", lambda given: _affix(given, at_end=True)),
    "shape": MacroKind(None, lambda given: given.folding(shape)),
    "class": MacroKind(None, lambda given: character_classes),
    "in": MacroKind("file", _membership),
    "lookup": MacroKind("file", _lookup),
    "cluster": MacroKind("clusters", _cluster),
    "phrase": MacroKind("file", None),
}
