"""spaCy's training pairs, ["text", {"entities": [[0, 4, "LOC"]]}], whether bare or listed under a key."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from crftool.base.safe_text import json_excerpt
from crftool.base.settings import PAIRS
from crftool.corpus.formats.records import Batch
from crftool.corpus.formats.span_records import Tool
from crftool.corpus.guesses.fields import Fields
from crftool.corpus.open_file import OpenFile
from crftool.corpus.places import Place
from crftool.corpus.spans.document import Document, Record, Span
from crftool.corpus.spans.parsing import is_span, span_in

EXAMPLE = '["Oslo is cold", {"entities": [[0, 4, "LOC"]]}]'


def is_pair(item: Any) -> bool:
    """Whether an item is a text with its annotations, which may also be just a list of spans."""
    if not (isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], str)):
        return False
    return isinstance(item[1], dict) or (isinstance(item[1], list) and all(map(is_span, item[1][:1])))


def key_of_pairs(record: Any) -> str | None:
    """Return the name of a record's field that lists pairs, if one does. It may also hold nulls."""
    if not isinstance(record, dict) or not record.keys().isdisjoint(("text", "tokens")):
        return None
    for name, items in record.items():
        first = next(filter(None, items), None) if isinstance(items, list) else None
        if first and is_pair(first) and isinstance(first[1], dict) and "entities" in first[1]:
            return str(name)
    return None


def holds_pairs(record: Any) -> bool:
    """Whether a file that starts with this record is one of pairs."""
    return not isinstance(record, dict) or key_of_pairs(record) is not None


@dataclass(frozen=True, kw_only=True)
class _Pairs(Batch):
    """The records that were made from the pairs of another batch, and that are written back as those."""

    given: Batch

    def written(self, records: Sequence[Record]) -> bytes:
        rest = iter(records)

        def rewritten(item: Any) -> Any:
            if key := key_of_pairs(item):
                return {**item, key: [pair and rewritten(pair) for pair in item[key]]}
            spans = next(rest)["entities"]
            return [item[0], {**item[1], "entities": spans} if isinstance(item[1], dict) else spans]

        return self.given.written(list(map(rewritten, self.given.records)))


def as_records(batch: Batch) -> Batch:
    """Return a record with the fields `text` and `entities` for each of a batch's pairs."""
    records, places = [], []
    for pair, place in _pairs_in(batch):
        if not is_pair(pair):
            raise place.error(f"expected a pair such as {EXAMPLE}, and found {json_excerpt(pair)}")
        text, annotations = pair
        records.append({**annotations} if isinstance(annotations, dict) else {"entities": annotations})
        records[-1]["text"] = text
        places.append(place)
    return _Pairs(records, places, batch.is_array, given=batch)


def _pairs_in(batch: Batch) -> Iterator[tuple[Any, Place]]:
    for item, place in batch.placed():
        if key := key_of_pairs(item):
            yield from ((x, place._replace(record=k)) for k, x in enumerate(item[key], 1) if x)
        else:
            yield item, place


class Pairs(Tool):
    """The reader and writer of the records that `as_records` makes."""

    format = PAIRS
    usual_fields = Fields("text", "entities")

    @classmethod
    def settle(cls, file: OpenFile, first: Batch) -> Fields:
        return cls.usual_fields

    def document(self, record: Record, place: Place) -> Document:
        spans = [span_in(item, place) for item in self.items_in(record, place)]
        return Document(place, self.text_in(record, place), spans, self.missing_spans_reason(record))

    def with_suggestions(self, record: Record, spans: list[Span]) -> Record:
        return {**record, "entities": [span[:3] for span in spans]}
