"""doccano's exports: spans as triples in `label`, or as objects in `entities` beside their relations.

Label Studio's JSON-MIN has the same shape, and is read here too.
"""

import itertools
from dataclasses import replace
from typing import Any

from crftool.base.settings import DOCCANO
from crftool.corpus.formats.span_records import OTHER_ANNOTATORS, Tool
from crftool.corpus.guesses.fields import Fields
from crftool.corpus.places import Place
from crftool.corpus.spans.document import Document, Record, Span, Status
from crftool.corpus.spans.offsets import UTF16
from crftool.corpus.spans.parsing import objects_in, span_in


class Doccano(Tool):
    """The reader and writer of doccano's records, and of Label Studio's JSON-MIN."""

    format = DOCCANO
    usual_fields = Fields("text", "label")
    usual_unit = UTF16
    _example: Any = None  # the file's first span, whose shape others take

    def document(self, record: Record, place: Place) -> Document:
        text = self.text_in(record, place)
        items = self.items_in(record, place)
        if items and self._example is None:
            self._example = items[0]
        spans = [span_in(item, place) for item in items]
        if record.get("annotation_id") is not None:  # This is JSON-MIN, which omits a field without spans.
            left_out_as = None if self.is_wanted(record.get("annotator")) else OTHER_ANNOTATORS
            return Document(place, text, spans, left_out_as, status=Status.ANNOTATED)
        document = Document(
            place, text, spans, self.missing_spans_reason(record), status=self.status_of(record, spans)
        )
        annotators = [str(item["user"]) for item in objects_in(items) if "user" in item]
        return self._with_wanted_spans(replace(document, annotators=annotators)) if annotators else document

    def _with_wanted_spans(self, document: Document) -> Document:
        """Return the document with the spans of the annotator that the user chose, if any."""
        if len(document.annotators) < len(document.spans):
            return replace(document, annotators=())
        wanted = [k for k, annotator in enumerate(document.annotators) if self.is_wanted(annotator)]
        return document.with_spans(wanted) if wanted else replace(document, left_out_as=OTHER_ANNOTATORS)

    def with_suggestions(self, record: Record, spans: list[Span]) -> Record:
        """Replace the spans, except for those that a relation refers to.

        doccano's import drops one of two spans that overlap, and then fails on its relations. So a model's
        span gives way to a related one.
        """
        field = self.fields.label
        existing = self.items_by_span(record)
        relations = objects_in(record.get("relations"))
        related_ids = [relation.get(end) for relation in relations for end in ("from_id", "to_id")]
        related = {
            key: item
            for key, item in existing.items()
            if isinstance(item, dict) and item.get("id") in related_ids
        }
        ids = [item.get("id") for item in objects_in(list(existing.values()))]
        new_ids = itertools.count(max((x for x in ids if isinstance(x, int)), default=0) + 1)

        items = dict(related)
        for span in spans:
            if not any(span.start < end and start < span.end for start, end, _ in related):
                items[span[:3]] = existing.get(span[:3]) or self._item(span, field, next(new_ids))
        written = {**record, field: [items[key] for key in sorted(items)]}
        if field == "entities" and not _is_json_min(self._example):
            written.setdefault("relations", [])  # The import needs both fields.
        return written

    def _item(self, span: Span, field: str, new_id: int) -> Any:
        """Return a span as JSON, shaped like the file's first span or else as is usual for the field."""
        example = self._example
        if _is_json_min(example):
            label = {"labels": [span.label]} if "labels" in example else {"label": span.label}
            return {"start": span.start, "end": span.end, "text": span.text, **label}
        if isinstance(example, dict) or (example is None and field == "entities"):
            return {"id": new_id, "label": span.label, "start_offset": span.start, "end_offset": span.end}
        return [span.start, span.end, span.label]


def _is_json_min(item: Any) -> bool:
    """Whether a span is written as in Label Studio's JSON-MIN, and not in either of doccano's ways."""
    return isinstance(item, dict) and "start" in item
