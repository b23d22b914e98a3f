"""The text function behind each template macro. To add a macro, write its function and a row of MACROS."""

import functools
import operator
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from crftool.corpus.text.memo import CHARACTER_BYTES, Memo, translation_table
from crftool.corpus.text.numbers import number_in
from crftool.corpus.text.sorted_table import SortedTable
from crftool.features.patterns import Pattern
from crftool.features.quantities import magnitude, presence
from crftool.features.regex import Regex
from crftool.features.vectors.table import CLUSTER_COUNTS, WordVectors
from crftool.kernels.text.strings import ABSENT

TextFunction = Callable[[str], str]

TRUE, FALSE = "true", "false"
NOT_LISTED = "_none"
SCRIPTS = {"CJK": "han", "IDEOGRAPHIC": "han", "KATAKANA-HIRAGANA": "katakana"}  # by Unicode name
REPEATED = re.compile(r"(?s)(.)(?=\1)")  # a character that comes again at once


@dataclass(frozen=True)
class Arguments:
    """The values from which a macro's text function is built."""

    text: str  # the argument after row and column, if the macro has one
    capital: bool  # the macro's name starts with a capital, which asks for lower case
    index: SortedTable | None  # the index of the list or table that the argument names
    vectors: WordVectors | None
    on_bytes: bool  # Wapiti's rules: each character stands for a byte, and only ASCII has classes or case

    def lower(self, text: str) -> str:
        return text.encode("latin-1").lower().decode("latin-1") if self.on_bytes else text.lower()

    def lowering_if_capital(self, function: TextFunction) -> TextFunction:
        """Return the function, with its result in lower case if the macro's name starts with a capital."""
        lower = self.lower if self.on_bytes else str.lower
        return (lambda cell: lower(function(cell))) if self.capital else function


def _shape_of(character: str) -> str:
    category = unicodedata.category(character)
    if category[0] == "L":
        return {"Lu": "A", "Lt": "A", "Ll": "a"}.get(category, "x")
    return {"N": "0", "M": ""}.get(category[0], character)


_SHAPES = translation_table(_shape_of)


def shape(cell: str) -> str:
    """Return a cell's word shape, such as Aa0 for Win95.

    A stands for capitals, a for small letters, x for caseless ones and 0 for digits. A run of equal
    characters in the shape counts once.
    """
    return REPEATED.sub("", cell.translate(_SHAPES))


def _class_of(character: str) -> str:
    """Return the script of a letter, or the general category of any other character. A mark has none."""
    category = unicodedata.category(character)[0]
    if category == "L":
        words = unicodedata.name(character, "CJK").split()
        script = words[1] if words[0] in ("FULLWIDTH", "HALFWIDTH") else words[0]
        return SCRIPTS.get(script, script.lower())
    return {"N": "digit", "P": "punctuation", "S": "symbol", "Z": "space", "M": ""}.get(category, "other")


_CLASSES = Memo(_class_of, CHARACTER_BYTES)


def character_classes(cell: str) -> str:
    """Return the classes of a cell's characters in order of appearance, such as han+hiragana."""
    return "+".join(filter(None, dict.fromkeys(map(_CLASSES.__getitem__, cell))))


def _searcher(arguments: Arguments, is_regex: bool) -> Callable[[str], str | None]:
    """Return a function that gives a cell's first match of the pattern, or None."""
    if not is_regex:
        return Pattern(arguments.text, arguments.on_bytes).search
    return Regex(arguments.text).search


def _test(arguments: Arguments, is_regex: bool) -> TextFunction:
    search = _searcher(arguments, is_regex)
    fold = str.lower if is_regex and arguments.capital else str
    return lambda cell: FALSE if search(fold(cell)) is None else TRUE


def _match(arguments: Arguments, is_regex: bool) -> TextFunction:
    search = _searcher(arguments, is_regex)
    return arguments.lowering_if_capital(lambda cell: search(cell) or "")


def _affix(arguments: Arguments, at_end: bool) -> TextFunction:
    affix = slice(-int(arguments.text), None) if at_end else slice(int(arguments.text))
    return arguments.lowering_if_capital(operator.itemgetter(affix))


def _trigram(arguments: Arguments) -> TextFunction:
    """Return a function that gives the three characters before a cell's last few, or none if it is short."""
    skipped = int(arguments.text)
    return arguments.lowering_if_capital(
        lambda cell: cell[-skipped - 3 : -skipped] if len(cell) >= skipped + 3 else ""
    )


def _table_reader(arguments: Arguments) -> Callable[[str], str | None]:
    """Return a function that gives a cell's first value in the table, or None."""
    index = arguments.index
    assert index is not None
    return lambda cell: next(iter(index.values(cell.lower() if arguments.capital else cell)), None)


def _membership(arguments: Arguments) -> TextFunction:
    find = _table_reader(arguments)
    return lambda cell: FALSE if find(cell) is None else TRUE


def _lookup(arguments: Arguments) -> TextFunction:
    find = _table_reader(arguments)
    return lambda cell: find(cell) or NOT_LISTED


def _cluster(arguments: Arguments) -> TextFunction:
    """Return a function that gives the number of a cell's word cluster as text, or NOT_LISTED."""
    vectors = arguments.vectors
    assert vectors
    clusters = vectors.clusters[:, CLUSTER_COUNTS.index(int(arguments.text))]

    def name(cell: str) -> str:
        row = vectors.row_of(cell.lower() if arguments.capital else cell)
        return NOT_LISTED if row == ABSENT else str(clusters.item(row))

    return name


@dataclass(frozen=True)
class MacroKind:
    """A macro's definition: the argument that it takes, and how its text function is built."""

    argument: Literal["length", "pattern", "regex", "file", "clusters"] | None
    build: Callable[[Arguments], TextFunction] | None  # None if it reads more than one cell


MACROS = {
    "x": MacroKind(None, lambda arguments: arguments.lowering_if_capital(str)),
    "t": MacroKind("pattern", functools.partial(_test, is_regex=False)),
    "m": MacroKind("pattern", functools.partial(_match, is_regex=False)),
    "re": MacroKind("regex", functools.partial(_test, is_regex=True)),
    "find": MacroKind("regex", functools.partial(_match, is_regex=True)),
    "lower": MacroKind(None, lambda arguments: arguments.lower),
    "nfkc": MacroKind(
        None,
        lambda arguments: arguments.lowering_if_capital(functools.partial(unicodedata.normalize, "NFKC")),
    ),
    "prefix": MacroKind("length", lambda arguments: _affix(arguments, at_end=False)),
    "suffix": MacroKind("length", lambda arguments: _affix(arguments, at_end=True)),
    "trigram": MacroKind("length", _trigram),
    "shape": MacroKind(None, lambda arguments: arguments.lowering_if_capital(shape)),
    "class": MacroKind(None, lambda arguments: character_classes),
    "in": MacroKind("file", _membership),
    "lookup": MacroKind("file", _lookup),
    "cluster": MacroKind("clusters", _cluster),
    "phrase": MacroKind("file", None),
    "number": MacroKind(None, lambda arguments: presence),
    "magnitude": MacroKind(None, lambda arguments: lambda cell: magnitude(number_in(cell))),
    "change": MacroKind(None, None),
}
