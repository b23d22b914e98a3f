"""Records whose entities are strings without offsets, as language models write them."""

from collections.abc import Iterable, Iterator
from typing import Any

from crftool.base import limits
from crftool.base.safe_text import json_excerpt, quoted
from crftool.base.settings import STRINGS
from crftool.corpus.formats.records import Batch
from crftool.corpus.formats.span_records import Tool
from crftool.corpus.guesses.fields import Fields, fields_of_mentions
from crftool.corpus.open_file import OpenFile
from crftool.corpus.places import Place
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.document import Document, Record, Span
from crftool.corpus.spans.mentions import keys_of_mention, located, mentions_in
from crftool.corpus.spans.offsets import CODE_POINTS
from crftool.corpus.spans.parsing import objects_in

NOT_FOUND = "entities that are not in their text, and were left out"


class Mentions(Tool):
    """The reader and writer of records whose entities are strings."""

    format = STRINGS
    usual_fields = Fields("text", "entities")
    _example: Any = None  # the file's first entities, whose shape is given to records that have none

    @classmethod
    def settle(cls, file: OpenFile, first: Batch) -> Fields:
        return fields_of_mentions(file, first.records)

    @classmethod
    def read(cls, file: OpenFile, first: Batch, batches: Iterable[Batch]) -> Iterator[Sentences]:
        return super().read(file.with_offsets(CODE_POINTS), first, batches)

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
        example = record.get(self.fields.label) or self._example or [{"text": "", "label": ""}]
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
