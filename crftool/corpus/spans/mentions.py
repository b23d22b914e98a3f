"""The shapes in which JSON lists entities as strings, without offsets."""

from typing import Any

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
