"""What a user says about how to read files."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from crftool.base import settings
from crftool.base.errors import OptionError
from crftool.base.safe_text import quoted
from crftool.corpus.text.decoding import RAW, canonical_encoding

Source = str | Sequence[Any]  # a path, or a program's sentences or records

BLANKS = " "  # as a separator: any run of spaces and tabs
BLANK = "_"  # as a label: there is none yet
RARE_BLANK = "<unknown>"  # the same, where the user says that _ is a label
NONE = "none"  # as the value of an option: the file has no such thing
LITERAL = "literal"  # the format of the drop-in commands: CRF++'s columns, about which nothing is guessed

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": BLANKS}
SHORT_FORMS = (settings.CONLLU, settings.TEXT)  # formats that have an option of their own
CHOICES = {
    "input_format": settings.FORMATS,
    "tokeniser": settings.TOKENISERS,
    "sentences": settings.SENTENCE_RULES,
    "offsets": settings.OFFSETS,
    "overlaps": settings.OVERLAPS,
    "unlabelled": settings.UNLABELLED,
}


@dataclass(frozen=True)
class Reading:
    """Each field is the option of that name. None leaves the matter to be guessed."""

    encoding: str = "utf-8"
    input_format: str | None = None
    separator: str | None = None
    header: bool | None = None
    comments: str | None = None  # what they start with
    ragged: bool = False
    word_column: str | None = None  # a number or a name, like the next two
    label_column: str | None = None
    sentence_column: str | None = None
    label_names: tuple[str, ...] = ()  # for which the labels 0, 1, ... stand
    outside: str | None = None
    unknown: str | None = None  # what stands in place of a label that nobody gave
    partial: tuple[Source, ...] = ()  # of spans that say nothing of the text between their spans
    tokeniser: str | None = None
    sentences: str | None = None
    offsets: str | None = None
    overlaps: str | None = None
    unlabelled: str | None = None  # what text without spans means
    annotator: str | None = None
    skip_bad_spans: bool = False
    trust_predictions: bool = False

    @property
    def blank(self) -> str:
        """The label that marks a token as unlabelled, in a file or between the spans of a partial one."""
        return RARE_BLANK if self.unknown == NONE else self.unknown or BLANK

    @classmethod
    def take(cls, options: dict[str, Any]) -> "Reading":
        """From a user's words, which are checked, and removed from among the other options."""
        given = {each.name: options.pop(each.name, None) for each in fields(cls)}
        for name in SHORT_FORMS:
            if options.pop(name, False):
                if given["input_format"] not in (None, name):
                    raise OptionError(f"--{name} is a format of its own; leave out the other")
                given["input_format"] = name
        given = {name: value for name, value in given.items() if value is not None}
        for name, choices in CHOICES.items():
            if name in given and given[name] not in choices:
                raise OptionError(f"{settings.option_name(name)} must be one of {', '.join(choices)}")
        for name in given.keys() & {"word_column", "label_column", "sentence_column", "annotator"}:
            given[name] = str(given[name])
        given["encoding"] = canonical_encoding(given.get("encoding", "utf-8"))
        if "separator" in given:
            given["separator"] = _separator(given["separator"])
        if "label_names" in given:
            given["label_names"] = _label_names(given["label_names"])
        given["partial"] = tuple(given.get("partial", ()))
        if given.get("comments") == "":
            raise OptionError(f"--comments takes the text that comment lines start with, or {NONE}")
        return cls(**given)

    def without_columns(self) -> "Reading":
        """For the files after a run's first, which may be laid out otherwise. They are fitted to that one."""
        return replace(self, word_column=None, label_column=None)


AS_CRFPP = Reading(RAW, LITERAL)


def _separator(name: str) -> str:
    character = SEPARATOR_NAMES.get(name, name)
    if len(character) != 1 or character in '\0\r\n"' or not character.isascii():
        raise OptionError(f"--separator must be tab, space or one ASCII character, not {quoted(character)}")
    return character


def _label_names(given: str | Sequence[str]) -> tuple[str, ...]:
    names = tuple(name.strip() for name in (given.split(",") if isinstance(given, str) else given))
    if len(set(names)) < max(len(names), 2) or not all(names):
        raise OptionError(
            "--label-names takes different names with commas between them, such as O,B-PER,I-PER"
        )
    return names
