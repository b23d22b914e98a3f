"""Putting a model's spans into spaCy's documents. Importing this does not import spaCy."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spacy.tokens import Doc
    from spacy.tokens import Span as DocSpan

    from crftool.corpus.spans.document import Span

SPANS_KEY = "sc"  # spaCy's own span categoriser and its visualiser use this group by default.


def set_group(doc: "Doc", spans: Sequence["Span"], key: str) -> None:
    """Make a group of the spans, widened to whole tokens, with their probabilities as its `scores`."""
    widened: dict[tuple[int, int, str], tuple[DocSpan, float | None]] = {}
    for start, end, label, _, probability in spans:
        if span := doc.char_span(start, end, label, alignment_mode="expand"):
            widened.setdefault((span.start, span.end, label), (span, probability))
    doc.spans[key] = [span for span, _ in widened.values()]
    doc.spans[key].attrs["scores"] = [probability for _, probability in widened.values()]


def add_entities(doc: "Doc", key: str) -> None:
    """Make entities of those spans from `set_group` that overlap no entity and no longer span."""
    scored = zip(doc.spans[key], doc.spans[key].attrs["scores"], strict=True)
    entities = list(doc.ents)
    taken = {token for entity in entities for token in range(entity.start, entity.end)}
    for span, _ in sorted(scored, key=lambda each: (-len(each[0]), -(each[1] or 0))):
        if span.label and taken.isdisjoint(tokens := range(span.start, span.end)):
            taken.update(tokens)
            entities.append(span)
    doc.set_ents(entities)
