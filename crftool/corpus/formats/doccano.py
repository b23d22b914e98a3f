"""doccano's exports: spans as triples in `label`, or as objects in `entities` beside their relations."""

import itertools
from typing import Any

from crftool.corpus.formats.span_records import Tool
from crftool.corpus.guesses.offsets import UTF16
from crftool.corpus.places import Place
from crftool.corpus.spans import Document, Record, Span, objects_in, span_in
from crftool.settings import DOCCANO


class Doccano(Tool):
    format = DOCCANO
    usual_unit = UTF16
    _example: Any = None  # the file's first span, whose shape others take

    def document(self, record: Record, place: Place) -> Document:
        text = self.text_in(record, place)
        items = self.items_in(record, place)
        if items and self._example is None:
            self._example = items[0]
        return Document(place, text, [span_in(item, place) for item in items], self.lacks_spans(record))

    def with_suggestions(self, record: Record, spans: list[Span]) -> Record:
        field = self.fields.label
        own = self.own_items(record)
        ids = [item.get("id") for item in own.values() if isinstance(item, dict)]
        new_ids = itertools.count(max((x for x in ids if isinstance(x, int)), default=0) + 1)
        items = [own.pop(span[:3], None) or self._item(span, field, next(new_ids)) for span in spans]
        relations = objects_in(record.get("relations"))
        related = [relation.get(end) for relation in relations for end in ("from_id", "to_id")]
        items += [item for item in own.values() if isinstance(item, dict) and item.get("id") in related]
        return {**record, field: items}

    def _item(self, span: Span, field: str, new_id: int) -> Any:
        example = self._example
        if isinstance(example, dict) and "start" in example:  # Label Studio's JSON-MIN, and other programs
            label = {"labels": [span.label]} if "labels" in example else {"label": span.label}
            return {"start": span.start, "end": span.end, "text": span.text, **label}
        if isinstance(example, dict) or (example is None and field == "entities"):
            return {"id": new_id, "label": span.label, "start_offset": span.start, "end_offset": span.end}
        return [span.start, span.end, span.label]
