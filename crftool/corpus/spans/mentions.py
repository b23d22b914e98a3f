"""Entities that JSON lists as strings, without offsets: the shapes of such lists, and finding the strings.

An entity is marked wherever its string stands in the text, unless that is within a word or a longer entity.
"""

import re
from collections import defaultdict
from typing import Any

from crftool.corpus.spans.checks import is_within_word
from crftool.corpus.spans.document import Span

Mention = tuple[str, str]  # a string and its label

STRING_KEYS = ("text", "mention", "name", "word", "value", "span", "entity")
LABEL_KEYS = ("label", "type", "entity_type", "category", "class", "tag", "entity")


def keys_of_mention(item: Any) -> tuple[str, str] | None:
    """Return the keys of an object's string and label, unless it lacks those or may have offsets."""
    if not isinstance(item, dict) or any(type(x) in (int, list) for key, x in item.items() if key != "id"):
        return None
    string = next((key for key in STRING_KEYS if isinstance(item.get(key), str)), None)
    label = next((key for key in LABEL_KEYS if key != string and isinstance(item.get(key), str)), None)
    return (string, label) if string and label else None


def mentions_in(value: Any) -> list[Mention] | None:
    """Return the mentions in a field, or None if it has another shape than these.

    [{"text": "Oslo", "label": "LOC"}]     [["Oslo", "LOC"]]     {"LOC": ["Oslo"]}
    """
    if isinstance(value, dict) and all(isinstance(strings, list | None) for strings in value.values()):
        pairs = [[string, label] for label, strings in value.items() for string in strings or ()]
    elif isinstance(value, list):
        pairs = [[x[key] for key in keys] if (keys := keys_of_mention(x)) else x for x in value]
    else:
        return None
    if not all(isinstance(pair, list | tuple) and list(map(type, pair)) == [str, str] for pair in pairs):
        return None
    mentions = [(string, label.strip()) for string, label in pairs]
    return mentions if all(label for _, label in mentions) else None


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
