"""Records whose entities are strings without offsets, as language models write them.

An entity is marked wherever its string stands in the text, unless that is within a word or a longer entity.
"""

import re
from collections import defaultdict
from typing import Any

from crftool.base import limits
from crftool.base.safe_text import json_excerpt, quoted
from crftool.base.settings import STRINGS
from crftool.corpus.formats.records import Batch
from crftool.corpus.formats.span_records import Tool
from crftool.corpus.guesses.fields import Fields, fields_of_mentions
from crftool.corpus.open_file import OpenFile
from crftool.corpus.places import Place
from crftool.corpus.spans.checks import is_within_word
from crftool.corpus.spans.document import Document, Record, Span, objects_in
from crftool.corpus.spans.mentions import Mention, keys_of_mention, mentions_in

NOT_FOUND = "entities that are not in their text, and were left out"


class Mentions(Tool):
    """The reader and writer of such records."""

    format = STRINGS
    usual_fields = Fields("text", "entities")
    _example: Any = None  # the file's first entities, whose shape others take

    @classmethod
    def settle(cls, file: OpenFile, first: Batch) -> Fields:
        return fields_of_mentions(file, first.records)

    def document(self, record: Record, place: Place) -> Document:
        text, given = self.text_in(record, place), record.get(self.fields.label) or []
        if (mentions := mentions_in(given)) is None:
            example = '[{"text": "Oslo", "label": "LOC"}]'
            raise place.error(f"expected entities such as {example}, and found {json_excerpt(given)}")
        if len(mentions) > limits.MENTIONS:
            raise place.error(f"the record lists more than {limits.MENTIONS:,} entities; split its text")
        self._example = self._example or given
        spans, absent = located(mentions, text)
        for string in () if self.file.purpose.writes_back else absent:
            self.file.remarks.add_problem(NOT_FOUND, f"{place.within(self.file.name)}, {quoted(string)}")
        return Document(place, text, spans, self.missing_spans_reason(record))

    def with_suggestions(self, record: Record, spans: list[Span]) -> Record:
        example = self._example or [{"text": "", "label": ""}]
        entities: Any
        if isinstance(example, dict):
            entities = {name: [] for name in record.get(self.fields.label) or ()}
            for span in spans:
                entities.setdefault(span.label, []).append(span.text)
        elif keys := keys_of_mention(example[0]):
            # An entity that is found again keeps its other fields.
            known = {tuple(map(str, map(x.get, keys))): x for x in objects_in(record.get(self.fields.label))}
            pairs = [(str(span.text), span.label) for span in spans]
            entities = [known.get(pair) or dict(zip(keys, pair, strict=True)) for pair in pairs]
        else:
            entities = [[span.text, span.label] for span in spans]
        return {**record, self.fields.label: entities}


def located(mentions: list[Mention], text: str) -> tuple[list[Span], list[str]]:
    """Return the spans of the mentions in a text, in order, and the strings that it lacks."""
    labels_of = defaultdict(list)
    for string, label in mentions:
        labels_of[" ".join(string.split())].append(label)
    spans, absent = [], []
    is_taken, lowered = bytearray(len(text)), text.lower()
    for string in sorted(filter(None, labels_of), key=len, reverse=True):
        is_possible = all(word in text or word.lower() in lowered for word in string.split())
        extents = (_extents(string, text, 0) or _extents(string, text, re.IGNORECASE)) if is_possible else []
        # A string that stands only within a longer entity is nested in that.
        extents = [(a, b) for a, b in extents if not any(is_taken[a:b])] or extents
        absent += [] if extents else [string]
        labels = labels_of[string]
        # A string that is listed as often as it occurs has its labels in turn.
        labels = labels if len(labels) == len(extents) else labels[:1] * len(extents)
        for (start, end), label in zip(extents, labels, strict=True):
            spans.append(Span(start, end, label))
            is_taken[start:end] = b"\1" * (end - start)
    return sorted(spans), absent


def _extents(string: str, text: str, flags: int) -> list[tuple[int, int]]:
    """Return where a string stands as whole words, with any white space between those."""
    matches = re.finditer(r"\s+".join(map(re.escape, string.split())), text, flags)
    return [x.span() for x in matches if not any(is_within_word(text, edge) for edge in x.span())]
