"""Guessing which tool wrote some JSON records, and which of their fields hold the words and the labels.

A field is the one that the user names; or else the one that the model learned from; or else the usual one.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from crftool.base import settings
from crftool.base.safe_text import json_excerpt, quoted
from crftool.corpus.guesses import headings
from crftool.corpus.labels.chunks import in_every_spelling
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.places import Place
from crftool.corpus.spans.document import Record
from crftool.corpus.spans.mentions import mentions_in
from crftool.corpus.spans.parsing import is_span, objects_in

TEXT_FIELDS = ("text", "data", "sentence")
TOKEN_FIELDS = ("tokens", "words", "text", "sentence")
MENTION_FIELDS = ("entities", "mentions", "spans", "ner", "label", "labels")
SPAN_FIELDS = {settings.PRODIGY: ("spans",), settings.DOCCANO: ("label", "labels", "entities")}
MARKS_OF_WORK = ("answer", "annotation_id")  # Records with these may omit an empty list of spans.
NAMES_SHOWN = 12  # the most field names in an error
RECORD_CHARACTERS_SHOWN = 150  # the most of a record in an error
NEW_LABEL_FIELDS = ("labels", "predictions")  # names for a field of labels that has to be added


class Fields(NamedTuple):
    """The names of the fields of a JSON record that are read."""

    word: str
    label: str
    others: tuple[str, ...] = ()  # the other fields that have an item for each token


def format_of_records(file: OpenFile, records: Sequence[Record]) -> str | None:
    """Return the name of the records' format, or None if they have neither text nor tokens."""
    if _fields_where(records, ["data"], lambda value: isinstance(value, dict)):
        return settings.LABEL_STUDIO
    has_text = _word_field(file, records, TEXT_FIELDS, _is_text) is not None
    with_spans = _fields_where(records, _names_in(records), _are_spans) if has_text else []
    if has_text and not with_spans and _fields_with_mentions(file, records):
        return settings.STRINGS
    if "spans" in with_spans or (has_text and _fields_where(records, ["answer"], _is_text)):
        return settings.PRODIGY
    if not with_spans and _word_field(file, records, TOKEN_FIELDS, lambda x: bool(x) and are_cells(x)):
        return settings.TOKENS
    is_json_min = has_text and "annotation_id" in _names_in(records)
    if with_spans or is_json_min or _fields_where(records, SPAN_FIELDS[settings.DOCCANO], _is_list):
        return settings.DOCCANO
    return settings.PRODIGY if has_text or not records else None


def shows_its_labels(file: OpenFile, records: Sequence[Record]) -> bool:
    """Whether these records show where the file keeps its labels. Its first ones may all be bare."""
    tasks = (each.get("annotations", each.get("completions")) for each in records)
    has_results = any(work.get("result") for annotations in tasks for work in objects_in(annotations))
    has_spans = any(_are_spans(value) for record in records for value in record.values())
    return has_results or has_spans or format_of_records(file, records) in (settings.TOKENS, settings.STRINGS)


def text_advice(records: Sequence[Record]) -> str:
    """Say which fields some records have instead of a text, and name the option if one of them may be it."""
    names = _names_in(records)
    found = f"the fields are {', '.join(names[:NAMES_SHOWN]) or 'none'}"
    texts = _fields_where(records, names, lambda value: isinstance(value, str) and " " in value)
    lists = _fields_where(records, names, lambda value: bool(value) and are_cells(value))
    has_other_structure = _fields_where(records, names, lambda x: bool(objects_in(x)) and not _are_spans(x))
    candidates = lists if len(lists) > 1 else texts or lists
    if not candidates or has_other_structure:
        return found
    return f"{found}; name the one with the words, as in --word-column {candidates[0]}"


def fields_of_spans(file: OpenFile, records: Sequence[Record], tool: str) -> Fields:
    """Choose the fields that hold the text and the spans in one annotation tool's records."""
    word = _word_field(file, records, TEXT_FIELDS, _is_text) or file.reading.word_column or TEXT_FIELDS[0]
    shape = file.expected.shape
    usual = SPAN_FIELDS[tool]
    learned = [shape.label_name] if shape.label_name and shape.format == tool else []
    filled = _fields_where(records, [*learned, *usual, *_names_in(records)], _are_spans)
    present = _fields_where(records, [*learned, *usual], _is_list)
    has_no_labels = not (filled or present or _fields_where(records, MARKS_OF_WORK, lambda x: x is not None))
    if records and has_no_labels and not (file.purpose.writes_back or file.reading.label_column):
        found = json_excerpt(records[0], RECORD_CHARACTERS_SHOWN)
        raise file.error(f"expected a list of spans in each record, and found {found}")
    candidates = filled or present or learned or usual
    return Fields(word, file.reading.label_column or candidates[0])


def fields_of_mentions(file: OpenFile, records: Sequence[Record]) -> Fields:
    """Choose the fields that hold the text, and the entities as strings."""
    word = _word_field(file, records, TEXT_FIELDS, _is_text) or file.reading.word_column or TEXT_FIELDS[0]
    return Fields(word, file.reading.label_column or [*_fields_with_mentions(file, records), "entities"][0])


def _fields_with_mentions(file: OpenFile, records: Sequence[Record]) -> list[str]:
    names = [file.reading.label_column] if file.reading.label_column else MENTION_FIELDS
    return _fields_where(records, names, lambda value: bool(mentions_in(value)))


def fields_of_token_lists(file: OpenFile, records: Sequence[Record], place: Place) -> Fields:
    """Choose the fields that hold the tokens, the labels and any other columns."""
    word = _word_field(file, records, TOKEN_FIELDS, are_cells) or file.reading.word_column or TOKEN_FIELDS[0]
    filled = [record for record in records if are_cells(record.get(word)) and record[word]]

    def is_parallel(name: str) -> bool:
        fits = [are_cells(each.get(name)) and len(each[name]) == len(each[word]) for each in filled]
        may_be_labels = name == file.expected.shape.label_name or headings.LABEL.fullmatch(name)
        # Labels count even if only some fit, so that a list of the wrong length is refused, not ignored.
        return any(fits) if may_be_labels else all(fits)

    lists = [name for name in _names_in(filled) if name != word and is_parallel(name)]
    label = file.reading.label_column or _label_list(file, filled, lists, place)
    return Fields(word, label, tuple(name for name in lists if name != label))


def _members_of(field: str, records: Sequence[Record]) -> set[str]:
    """Return the distinct items of a list field in all the records, as strings."""
    return {str(x) for each in records if isinstance(each.get(field), list) for x in each[field]}


def _label_list(file: OpenFile, records: Sequence[Record], lists: list[str], place: Place) -> str:
    """Choose the field of labels among the lists that are as long as the tokens, or name a new one."""
    shape, known = file.expected.shape, file.expected.labels
    learned = shape.label_name if shape.format == settings.TOKENS else None
    if learned and learned in lists:
        return learned
    if known:
        labels = in_every_spelling(known.names)
        labels |= set(map(str, range(len(file.reading.label_names or shape.label_names))))
        holding = [name for name in lists if _members_of(name, records) & labels]
        if file.purpose is Purpose.TAG:  # No other list may be written over.
            holding = [name for name in holding if len(holding) == 1 or headings.LABEL.fullmatch(name)]
            free = [name for name in NEW_LABEL_FIELDS if name not in _names_in(records)]
            usable = holding or free or [NEW_LABEL_FIELDS[-1]]
            return learned or usable[0]
        lists = holding or lists
    candidates = [name for name in lists if headings.LABEL.fullmatch(name)] or lists
    if not candidates:
        raise place.error("no list of labels is as long as the list of tokens; add one")
    if len(candidates) > 1:
        raise place.error(
            f"several lists may be the labels; use --label-column {' or --label-column '.join(candidates)}"
        )
    if rivals := [name for name in lists if name != candidates[0] and not known]:
        file.remarks.choose(f"for other labels, --label-column {' or '.join(map(quoted, rivals))}")
    return candidates[0]


def _word_field(
    file: OpenFile, records: Sequence[Record], usual: Sequence[str], fits: Callable[[Any], bool]
) -> str | None:
    """Return the field of words, if one fits: the user's choice, or else the model's or a usual one."""
    given, learned = file.reading.word_column, file.expected.shape.word_name
    names = [given] if given else [name for name in (learned, *usual) if name]
    return next(iter(_fields_where(records, names, fits)), None)


def _fields_where(records: Sequence[Record], names: Iterable[str], fits: Callable[[Any], bool]) -> list[str]:
    """Return those of the names whose value fits in at least one record."""
    return [name for name in names if any(fits(record.get(name)) for record in records)]


def _names_in(records: Sequence[Record]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record))


def are_cells(value: Any) -> bool:
    """Whether a JSON value is a list of strings and whole numbers."""
    return isinstance(value, list) and set(map(type, value)) <= {str, int}


def _are_spans(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and is_span(value[0])


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_list(value: Any) -> bool:
    return isinstance(value, list)
