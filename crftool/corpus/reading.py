"""The options that say how to read a corpus. Every command imports this, so it must not import numpy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from crftool.base import settings
from crftool.base.errors import OptionError
from crftool.base.option import MAIN, READING, Option, options_of
from crftool.base.safe_text import quoted
from crftool.corpus.frame import Frame

Source = str | Sequence[Any] | Frame  # a path, or a program's sentences, records or table

BLANKS = " "  # as a separator: any run of spaces and tabs
BLANK = "_"  # as a label: there is none yet
RARE_BLANK = "<unknown>"  # takes the place of BLANK when the user says that _ is a real label
NONE = "none"  # as the value of an option: the file has no such thing
LITERAL = "literal"  # the format of the drop-in commands: CRF++'s columns, about which nothing is guessed

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": BLANKS}
SHORT_FORMS = (settings.CONLLU, settings.TEXT)  # formats that have a flag of their own


def _parse_encoding(name: str) -> str:
    from crftool.corpus.text.decoding import canonical_encoding

    return canonical_encoding(name)


def _parse_comments(prefix: str) -> str:
    if prefix == "":
        raise OptionError(f"--comments takes the text that comment lines start with, or {NONE}")
    return prefix


def _parse_separator(name: str) -> str:
    character = SEPARATOR_NAMES.get(name, name)
    if len(character) != 1 or character in '\0\r\n"' or not character.isascii():
        raise OptionError(f"--separator must be tab, space or one ASCII character, not {quoted(character)}")
    return character


def _parse_label_names(given: str | Sequence[str]) -> tuple[str, ...]:
    names = tuple(name.strip() for name in (given.split(",") if isinstance(given, str) else given))
    if len(names) < 2 or len(set(names)) < len(names) or not all(names):
        raise OptionError(
            "--label-names takes different names with commas between them, such as O,B-PER,I-PER"
        )
    return names


def _parse_types(given: str | Sequence[str]) -> tuple[str, ...]:
    names = tuple(str(name).strip() for name in (given.split(",") if isinstance(given, str) else given))
    if not names or not all(names):
        raise OptionError("--types takes names with commas between them, such as PER,LOC")
    return names


def _parse_rename(given: str | Sequence[str] | Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    if isinstance(given, Mapping):
        pairs = [[str(old), str(new)] for old, new in given.items()]
    else:
        lists = [given] if isinstance(given, str) else given
        pairs = [pair.split("=") for each in lists for pair in str(each).split(",")]
    renamed = {pair[0].strip(): pair[1].strip() for pair in pairs if len(pair) == 2}
    if len(renamed) < len(pairs) or not all(
        name and name.isprintable() for pair in renamed.items() for name in pair
    ):
        raise OptionError("--rename takes OLD=NEW, with each OLD only once, such as CITY=LOC,COUNTRY=LOC")
    if chained := [new for new in renamed.values() if renamed.get(new, new) != new]:
        raise OptionError(f"--rename has {chained[0]} as both a new and an old name; choose another")
    return tuple(renamed.items())


@dataclass(frozen=True)
class Reading:
    """The options for reading a corpus. None means not given: the value is then guessed from the file."""

    encoding: Annotated[
        str,
        Option(
            READING, "Of text files and of a foreign model.  [default: utf-8]", "NAME", parse=_parse_encoding
        ),
    ] = "utf-8"
    input_format: Annotated[
        str | None, Option(READING, ", ".join(settings.FORMATS), "NAME", choices=settings.FORMATS)
    ] = None
    separator: Annotated[
        str | None, Option(READING, "Between columns.", "tab|space|CHAR", parse=_parse_separator)
    ] = None
    header: Annotated[bool | None, Option(READING, "Whether the first row names the columns.")] = None
    comments: Annotated[
        str | None, Option(READING, "What comment lines start with.", "PREFIX|none", parse=_parse_comments)
    ] = None
    ragged: Annotated[bool, Option(READING, "Rows differ in the columns that are not read.")] = False
    word_column: Annotated[
        str | None, Option(READING, "The column, from 0, or the field of the words.", "N|NAME", parse=str)
    ] = None
    label_column: Annotated[
        str | None,
        Option(READING, "That of the labels, or a key of MISC or FEATS; A+B joins two.", "N|NAME", parse=str),
    ] = None
    sentence_column: Annotated[
        str | None, Option(READING, "The one that tells sentences apart.", "N|NAME|none", parse=str)
    ] = None
    label_names: Annotated[
        tuple[str, ...],
        Option(READING, "What the labels 0, 1, ... stand for.", "A,B,...", parse=_parse_label_names),
    ] = ()
    outside: Annotated[
        str | None, Option(READING, "The label of tokens in no chunk, such as O.", "LABEL")
    ] = None
    unknown: Annotated[
        str | None, Option(READING, "What stands for a label that nobody gave, such as _.", "LABEL|none")
    ] = None
    partial: Annotated[
        tuple[Source, ...],
        Option(
            MAIN,
            "A file of spans that is only partly annotated, to learn from as well; may repeat.",
            "FILE",
            parse=tuple,
        ),
    ] = ()
    tokeniser: Annotated[str | None, Option(READING, "How raw text is cut.", choices=settings.TOKENISERS)] = (
        None
    )
    sentences: Annotated[
        str | None,
        Option(READING, "Whether a raw text is cut into sentences.", choices=settings.SENTENCE_RULES),
    ] = None
    offsets: Annotated[
        str | None, Option(READING, ", ".join(settings.OFFSETS), "UNIT", choices=settings.OFFSETS)
    ] = None
    overlaps: Annotated[
        str | None, Option(READING, "Keep only one of overlapping spans.", choices=settings.OVERLAPS)
    ] = None
    types: Annotated[
        tuple[str, ...], Option(READING, "Keep only these types of span or chunk.", "A,B", parse=_parse_types)
    ] = ()
    rename: Annotated[
        tuple[tuple[str, str], ...],
        Option(READING, "Rename or merge types; may repeat.", "OLD=NEW", parse=_parse_rename),
    ] = ()
    unlabelled: Annotated[
        str | None,
        Option(
            READING,
            "Text without spans holds no entity; or records without spans are left out.",
            choices=settings.UNLABELLED,
        ),
    ] = None
    annotator: Annotated[str | None, Option(READING, "Read only this annotator's work.", "ID", parse=str)] = (
        None
    )
    skip_bad_spans: Annotated[bool, Option(READING, "Leave out spans that do not match their text.")] = False
    trust_predictions: Annotated[bool, Option(READING, "Take a model's uncorrected spans as gold.")] = False

    @property
    def blank(self) -> str:
        """The label that marks a token as unlabelled, in a file or between the spans of a partial one."""
        return RARE_BLANK if self.unknown == NONE else self.unknown or BLANK

    @classmethod
    def pop_from(cls, options: dict[str, Any]) -> "Reading":
        """Remove the options for reading from a user's options, and return them checked."""
        declared = options_of(Reading)
        given = {name: options.pop(name, None) for name in declared}
        for name in SHORT_FORMS:
            if options.pop(name, False):
                if given["input_format"] not in (None, name):
                    raise OptionError(f"--{name} is a format of its own; leave out the other")
                given["input_format"] = name
        checked = {
            name: declared[name].checked(settings.option_name(name), value)
            for name, value in given.items()
            if value is not None
        }
        return cls(**checked)

    def without_columns(self) -> "Reading":
        """Return the options for the files after a run's first, whose columns are fitted to that one's."""
        return replace(self, word_column=None, label_column=None)
