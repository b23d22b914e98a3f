"""Escaping of users' text for messages, reports and JSON, so that it cannot control a terminal."""

import json
import re
from collections.abc import Iterable
from typing import Any

# JSON allows these raw, but terminals obey some, line readers split at others, and a lone surrogate has
# no encoding.
_RAW_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
# In UTF-8, those that can be encoded are these, by their first byte, which is quick to search for.
_RAW_IN_UTF8 = {0x7F: rb"\x7f", 0xC2: rb"\xc2[\x80-\x9f]", 0xE2: rb"\xe2\x80[\xa8\xa9]"}


def quoted(text: str, longest: int = 40) -> str:
    """Return text for a message: shortened, in quotes, and with control characters escaped."""
    return repr(text if len(text) <= longest else text[:longest] + "...")


def printable(text: str) -> str:
    """Escape whatever a terminal would obey rather than show."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def json_text(value: Any, indent: int | None = None) -> str:
    """Return a value as JSON, in which letters stay as they are and control characters are escaped."""
    return _escaped(json.dumps(value, ensure_ascii=False, indent=indent))


def json_excerpt(value: Any, longest: int = 80) -> str:
    """Return the start of a value as JSON, for a message."""
    text = _escaped(json.dumps(value, ensure_ascii=False, default=repr))
    return text if len(text) <= longest else text[:longest] + "..."


def json_lines(records: Iterable[Any]) -> bytes:
    """Return the records as compact JSON Lines in UTF-8. This is many times faster than `json_text`."""
    import msgspec  # Few commands need it, and it is slow to import.

    encode = msgspec.json.Encoder().encode

    def line(record: Any) -> bytes:
        try:
            return encode(record) + b"\n"
        except UnicodeEncodeError:  # The record holds a lone surrogate.
            return json_text(record).encode() + b"\n"

    lines = b"".join(map(line, records))
    has_raw = any(first in lines and re.search(pattern, lines) for first, pattern in _RAW_IN_UTF8.items())
    return _escaped(lines.decode()).encode() if has_raw else lines


def _escaped(text: str) -> str:
    return _RAW_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
