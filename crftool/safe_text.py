"""Users' text in messages, reports and JSON, where it must stay text."""

import json
import re
from typing import Any

# JSON allows these raw, but terminals obey some, line readers split at others, and a lone surrogate has
# no encoding.
_RAW_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def quoted(text: str, longest: int = 40) -> str:
    """Short, in quotes, and with control characters escaped."""
    return repr(text if len(text) <= longest else text[:longest] + "...")


def printable(text: str) -> str:
    """Escape whatever a terminal would obey rather than show."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def json_text(value: Any, indent: int | None = None) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return _RAW_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
