"""Prodigy's tasks: a text, its spans, and whether the annotator accepted them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from crftool.base.settings import PRODIGY
from crftool.corpus.formats.records import Batch
from crftool.corpus.formats.span_records import OTHER_ANNOTATORS, Tool
from crftool.corpus.guesses.fields import Fields
from crftool.corpus.places import Place
from crftool.corpus.spans.document import Document, Record, Span, Status
from crftool.corpus.spans.parsing import objects_in, span_in

# A record with one of these answers is left out, and is counted under the name given here.
LEFT_OUT = {"reject": "rejected records", "ignore": "ignored records"}
MERGED = "answers about single spans, merged by text and read as partly annotated (see --unlabelled)"


class Prodigy(Tool):
    """The reader and writer of Prodigy's tasks."""

    format = PRODIGY
    usual_fields = Fields("text", "spans")

    def document(self, record: Record, place: Place) -> Document:
        text = self.text_in(record, place)
        items = self.items_in(record, place)
        spans = [span_in(item, place) for item in items]
        if "answer" not in record:
            return Document(
                place, text, spans, self.missing_spans_reason(record), status=self.status_of(record, spans)
            )

        left_out_as = LEFT_OUT.get(str(record["answer"]))
        # An answer may also be given to each span. A rejected one says what is not there, and no more.
        if any(str(item.get("answer")) in LEFT_OUT for item in objects_in(items)):
            left_out_as = left_out_as or "records with rejected spans"
        if not self.is_wanted(record.get("_annotator_id", record.get("_session_id"))):
            left_out_as = OTHER_ANNOTATORS
        is_partial = self._asks_about_spans_alone(record)
        return Document(place, text, spans, left_out_as, status=Status.ANNOTATED, is_partial=is_partial)

    def _asks_about_spans_alone(self, record: Record) -> bool:
        """Whether the annotator said yes or no to a model's spans, as in ner.teach, and added none."""
        items = objects_in(record.get(self.fields.label))
        if "_view_id" in record:
            return record["_view_id"] == "ner" and bool(items)
        return bool(items) and all("score" in item for item in items) and "tokens" not in record

    def documents(self, batches: Iterable[Batch]) -> Iterator[Document]:
        """Yield the complete annotations, and then a document for each text that has accepted spans."""
        merged: dict[str, Document] = {}  # The text stands for its `_input_hash`, which older files lack.
        for document in super().documents(batches):
            if document.left_out_as or not document.is_partial:
                yield document
                continue
            self.file.remarks.choose(MERGED)
            earlier = merged.get(document.text)
            merged[document.text] = (
                replace(earlier, spans=[*earlier.spans, *document.spans]) if earlier else document
            )
        yield from merged.values()

    def with_suggestions(self, record: Record, spans: list[Span]) -> Record:
        """Replace the spans. Nobody has accepted the new ones, so the answers go."""
        existing = self.items_by_span(record)
        items = []
        for span, token_range in _on_tokens(
            spans, objects_in(record.get("tokens")), record[self.fields.word]
        ):
            before = existing.get(span[:3])
            kept = _without_answer(before) if isinstance(before, dict) else {}
            items.append({**kept, **span._asdict(), **token_range})
        return {**_without_answer(record), self.fields.label: items}


def _without_answer(fields: Record) -> Record:
    return {name: value for name, value in fields.items() if name != "answer"}


def _on_tokens(spans: list[Span], tokens: list[Record], text: str) -> Iterator[tuple[Span, Record]]:
    """Widen each span to the record's own tokens, as Prodigy requires, and give their numbers with it.

    Where two spans share a token but no character, the first gets it.
    """
    starts: list[Any] = [token.get("start") for token in tokens]
    ends: list[Any] = [token.get("end") for token in tokens]
    if set(map(type, starts + ends)) != {int}:
        yield from ((span, {}) for span in spans)
        return
    previous_end, previous_last = 0, -1  # how far the earlier spans reach, in characters and in tokens
    widened = set()
    for span in spans:
        first, last = bisect_right(ends, span.start), bisect_left(starts, span.end) - 1
        if previous_end <= span.start:
            first = max(first, previous_last + 1)
        if first > last or (first, last, span.label) in widened:
            continue
        widened.add((first, last, span.label))
        previous_end, previous_last = max(previous_end, span.end), max(previous_last, last)
        start, end = tokens[first]["start"], tokens[last]["end"]
        if (start, end) != span[:2]:
            span = span._replace(start=start, end=end, text=text[start:end])
        yield span, {"token_start": first, "token_end": last}
