"""Prodigy's tasks: a text, its spans, and whether the annotator accepted them."""

from crftool.corpus.formats.span_records import Tool
from crftool.corpus.places import Place
from crftool.corpus.spans import Document, Record, Span, objects_in, span_in
from crftool.settings import PRODIGY

LEFT_OUT = {"reject": "rejected records", "ignore": "ignored records"}


class Prodigy(Tool):
    format = PRODIGY

    def document(self, record: Record, place: Place) -> Document:
        text = self.text_in(record, place)
        items = self.items_in(record, place)
        left_out_as = LEFT_OUT.get(str(record["answer"])) if "answer" in record else self.lacks_spans(record)
        # An answer may also be given to each span. A rejected one says what is not there, and no more.
        if any(isinstance(item, dict) and str(item.get("answer")) in LEFT_OUT for item in items):
            left_out_as = left_out_as or "records with rejected spans"
        return Document(place, text, [span_in(item, place) for item in items], left_out_as)

    def with_suggestions(self, record: Record, spans: list[Span]) -> Record:
        own = self.own_items(record)
        tokens = objects_in(record.get("tokens"))
        firsts = {str(token.get("start")): k for k, token in enumerate(tokens)}
        lasts = {str(token.get("end")): k for k, token in enumerate(tokens)}
        items = []
        for span in spans:
            before = own.get(span[:3])
            item = {**(before if isinstance(before, dict) else {}), **span._asdict()}
            if str(span.start) in firsts and str(span.end) in lasts:
                item |= {"token_start": firsts[str(span.start)], "token_end": lasts[str(span.end)]}
            items.append(item)
        return {**record, self.fields.label: items}
