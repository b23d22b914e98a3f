"""Parsing spans from JSON, as any annotation tool writes them."""

from typing import Any

from crftool.base.safe_text import json_excerpt
from crftool.corpus.places import Place
from crftool.corpus.spans.document import Record, Span

SPAN_EXAMPLES = (
    'a span with whole numbers and one label, as in [0, 4, "LOC"] or {"start": 0, "end": 4, "label": "LOC"}'
)


def objects_in(value: Any) -> list[Record]:
    """Return the JSON objects in a field that should be a list of them, but may hold anything."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def is_span(item: Any) -> bool:
    """Whether a JSON value seems to be meant as a span, even if it is malformed."""
    if isinstance(item, dict):
        return bool(item.keys() & {"start", "start_offset"}) and bool(item.keys() & {"label", "labels"})
    return isinstance(item, list | tuple) and len(item) >= 3 and isinstance(item[0], int)


def span_in(item: Any, place: Place) -> Span:
    """Parse a span from [start, end, label], or from an object with those fields under any tool's names."""
    start = end = label = text = None
    if isinstance(item, list | tuple) and len(item) >= 3:
        start, end, label = item[:3]
    elif isinstance(item, dict):
        start = item.get("start", item.get("start_offset"))
        end = item.get("end", item.get("end_offset"))
        label, text = item.get("label", item.get("labels")), item.get("text")
    if isinstance(label, list) and len(label) == 1:
        label = label[0]
    label = str(label).strip() if type(label) in (str, int) else None
    if type(start) is not int or type(end) is not int or not label:
        raise place.error(f"expected {SPAN_EXAMPLES}, and found {json_excerpt(item)}")
    return Span(start, end, label, text if isinstance(text, str) else None)
