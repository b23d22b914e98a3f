"""The names that people give to columns and fields."""

import re
from collections.abc import Iterable

from crftool.corpus.layout import Layout

WORD = re.compile(r"(?i)(word|token|form|char(acter)?)s?")
TEXT = re.compile(r"(?i)text")
LABEL = re.compile(r"(?i)((ner?|entity|iob2?|bio|gold|true)([ _-]?(tag|label))?|tag|label|class|target)s?")
PREDICTION = re.compile(r"(?i)pred(ict(ed|ion))?s?([ _-]?(tag|label)s?)?")
ANNOTATOR = re.compile(r"(?i)(annotator|annotated[ _-]?by|label+er)([ _-]?(id|name|e?mail))?")
NUMBER_SUFFIX = re.compile(r"(?i)[ _-]?(ids?|idx|index|num(ber)?|code)$")  # as in tag_id
SENTENCE = re.compile(r"(?i)sent(ence)?[ _-]?(#|id|idx|index|no|nr|num(ber)?)?")
ID = re.compile(r"(?i)#|unnamed: 0|((doc(ument)?|tok(en)?|word|row)[ _-]?)?(id|idx|index)|doc(ument)?")
FEATURE = re.compile(r"(?i)(lemma|[ux]?pos|chunk|feat(ure)?|col(umn)?)s?([ _-]?(tag|label|\d+)s?)?")


def is_heading(cell: str) -> bool:
    """Whether a cell is one of the usual names for a column."""
    return any(each.fullmatch(cell) for each in (WORD, TEXT, LABEL, PREDICTION, SENTENCE, ID, FEATURE))


def headed(layout: Layout, pattern: re.Pattern[str], among: Iterable[int]) -> list[int]:
    """Return those of the given columns whose names match the pattern."""
    return [k for k in among if pattern.fullmatch(layout.name_of(k) or "")]
