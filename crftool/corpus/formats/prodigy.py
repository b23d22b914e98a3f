"""Prodigy's tasks: a text, its spans, and whether the annotator accepted them."""

from crftool.corpus.formats.records import Record
from crftool.corpus.formats.span_records import Tool, by_extent
from crftool.corpus.spans import Document, Place, Span
from crftool.settings import PRODIGY

LEFT_OUT = {"reject": "rejected records", "ignore": "ignored records"}


class Prodigy(Tool):
    format = PRODIGY

    @property
    def _field(self) -> str:
        return self.file.reading.label_column or "spans"

    def document(self, record: Record, place: Place) -> Document:
        text, spans = self.text_in(record, "text", place), self.spans_in(record, self._field, place)
        left_out_as = LEFT_OUT.get(str(record.get("answer")))
        if self._field not in record and "answer" not in record:
            left_out_as = "records that are not annotated"
        # An answer may also be given to each span. A rejected one says what is not there, and no more.
        items = [item for item in record.get(self._field) or [] if isinstance(item, dict)]
        if any(item.get("answer") in ("reject", "ignore") for item in items):
            left_out_as = left_out_as or "records with rejected spans"
        return Document(place, text, spans, left_out_as)

    def with_suggestions(self, record: Record, spans: list[Span]) -> Record:
        own = by_extent(record.get(self._field), Place(self.file.name, 1))
        tokens = record.get("tokens")
        placed = [token for token in tokens if isinstance(token, dict)] if isinstance(tokens, list) else []
        firsts, lasts = (
            {str(token.get(side)): k for k, token in enumerate(placed)} for side in ("start", "end")
        )
        items = []
        for span in spans:
            before = own.get(span[:3])
            item = {**(before if isinstance(before, dict) else {}), **span._asdict()}
            if str(span.start) in firsts and str(span.end) in lasts:
                item |= {"token_start": firsts[str(span.start)], "token_end": lasts[str(span.end)]}
            items.append(item)
        return {**record, self._field: items}
