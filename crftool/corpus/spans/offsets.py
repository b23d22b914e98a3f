"""The units in which annotation tools count offsets, and conversion to and from code points.

Tools that run in a browser count UTF-16 units, so that an emoji is two. Some take CRLF for one character.
doccano's grapheme mode counts a letter together with its marks as one.
"""

import functools
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from crftool.base.settings import OFFSETS
from crftool.corpus.spans.document import Span

CODE_POINTS, UTF16, GRAPHEMES = OFFSETS[0], OFFSETS[1], OFFSETS[-1]
ASTRAL_OR_CRLF = re.compile("[\U00010000-\U0010ffff]|\r\n")

# Grapheme clusters, as in Unicode 10's UAX #29, which doccano follows. The pattern matches in the characters'
# classes: c is a control, m extends the character before, z is the zero-width joiner, e is a pictograph, r is
# half of a flag, and a is any other.
GRAPHEME = re.compile(r"\r\n|[c\r\n]|(?:rr|.)(?:m|ze?)*")
EXTENDS = re.compile(
    "[\u0e33\u0eb3\u1160-\u11ff\u200c\uff9e\uff9f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]"
)
BEYOND_LATIN = re.compile("[^\0-\u02ff]")  # The combining marks start after these.
# These are marks by their category, and yet each starts a cluster of its own.
STANDS_ALONE = re.compile("[\u102b\u102c\u1038\u1062-\u1064\u1067-\u106d\u1083\u1087-\u108c]")  # Burmese


@functools.lru_cache(1 << 16)
def _grapheme_class(character: str) -> str:
    """Return the letter that stands for this character in the pattern GRAPHEME."""
    category = unicodedata.category(character)
    if character in "\r\n":
        return character
    if character == "\u200d":
        return "z"
    if EXTENDS.match(character) or (category[0] == "M" and not STANDS_ALONE.match(character)):
        return "m"
    if "\U0001f1e6" <= character <= "\U0001f1ff":
        return "r"
    return {"Cc": "c", "Cf": "c", "Zl": "c", "Zp": "c", "So": "e"}.get(category, "a")


def extends_previous(character: str) -> bool:
    """Whether the character is part of the one before it, as an accent is."""
    return _grapheme_class(character) in "mz"


def is_counted_alike(text: str) -> bool:
    """Whether every unit gives the same offsets in this text, as in most texts it does."""
    if "\r\n" in text:
        return False
    unusual = set(BEYOND_LATIN.findall(text))
    return not any(character > "\uffff" or extends_previous(character) for character in unusual)


def positions(text: str, unit: str) -> Sequence[int]:
    """Return the offset in that unit of each code point, and of the text's end."""
    widths = _widths(text, unit)
    if not widths:
        return range(len(text) + 1)
    return list(accumulate((widths.get(at, 1) for at in range(len(text))), initial=0))


def _widths(text: str, unit: str) -> dict[int, int]:
    """Return how many units each code point counts for, by its position, wherever that is not 1.

    Where several code points make one unit, the last counts for 1 and the others for 0.
    """
    if unit == CODE_POINTS or is_counted_alike(text):
        return {}
    if unit == GRAPHEMES:
        clusters = GRAPHEME.finditer("".join(map(_grapheme_class, text)))
        return {at: 0 for cluster in clusters for at in range(cluster.start(), cluster.end() - 1)}
    widths = {}
    for match in ASTRAL_OR_CRLF.finditer(text):
        if match[0] == "\r\n" and unit.endswith("-lf"):
            widths[match.start()] = 0
        elif match[0] != "\r\n" and unit.startswith(UTF16):
            widths[match.start()] = 2
    return widths


def in_code_points(spans: Sequence[Span], text: str, unit: str) -> Sequence[Span]:
    """Convert spans from that unit. An offset on no character boundary ends up past the text's end."""
    offsets = positions(text, unit) if spans else range(0)
    if isinstance(offsets, range):  # The unit counts this text as code points do.
        return spans

    def code_point(offset: int) -> int:
        at = bisect_left(offsets, offset)
        return at if at < len(offsets) and offsets[at] == offset else len(offsets)

    return [span._replace(start=code_point(span.start), end=code_point(span.end)) for span in spans]


def in_unit(spans: list[Span], text: str, unit: str) -> list[Span]:
    """Convert spans from code points to that unit."""
    offsets = positions(text, unit) if spans else range(0)
    if isinstance(offsets, range):
        return spans
    return [span._replace(start=offsets[span.start], end=offsets[span.end]) for span in spans]
