"""What an annotation tool's offsets count.

Tools that run in a browser count UTF-16 units, so that an emoji is two; and some take CRLF for one character.
"""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from crftool.arrays import Offsets, offsets_of
from crftool.corpus.spans import Span
from crftool.settings import OFFSETS
from crftool.text.tokeniser import UNSPACED_RUN

CODE_POINTS, UTF16 = OFFSETS[:2]
COUNTED_OTHERWISE = re.compile("[\U00010000-\U0010ffff]|\r\n")


def positions(text: str, unit: str) -> Offsets:
    """[len(text) + 1] each code point's offset in that unit."""
    widths = np.ones(len(text), np.int64)
    for match in COUNTED_OTHERWISE.finditer(text):
        if match[0] == "\r\n":
            widths[match.start()] = 0 if unit.endswith("-lf") else 1
        elif unit.startswith(UTF16):
            widths[match.start()] = 2
    return offsets_of(widths)


def in_code_points(spans: Sequence[Span], text: str, unit: str) -> list[Span]:
    """An offset that is past the end, or in the middle of a character, ends up past the end."""
    at = {offset: point for point, offset in reversed(list(enumerate(positions(text, unit).tolist())))}
    past = len(text) + 1
    return [span._replace(start=at.get(span.start, past), end=at.get(span.end, past)) for span in spans]


class OffsetUnits:
    """Tells each record's unit from its spans and, where they leave it open, from the records before."""

    def __init__(self, given: str | None, usual: str) -> None:
        self._given, self._usual = given, usual
        self._evidence = Counter[str]()

    def plausible(self, text: str, spans: Sequence[Span]) -> list[str]:
        """The units that suit the spans best, the likeliest first; several only if they disagree."""
        if self._given:
            return [self._given]
        if not COUNTED_OTHERWISE.search(text):
            return [CODE_POINTS]
        readings = {unit: in_code_points(spans, text, unit) for unit in OFFSETS}
        fits = {unit: sum(_fit(span, text) for span in reading) for unit, reading in readings.items()}
        best = [unit for unit in OFFSETS if fits[unit] == max(fits.values())]
        if all(readings[unit] == readings[best[0]] for unit in best):
            self._evidence.update(best)
        support = max(self._evidence[unit] for unit in best)
        best = sorted((unit for unit in best if self._evidence[unit] == support), key=self._usual.__ne__)
        return best[:1] + [unit for unit in best if readings[unit] != readings[best[0]]][:1]


def _fit(span: Span, text: str) -> int:
    """How much this looks like what a person would mark."""
    marked = text[span.start : span.end]
    if span.end > len(text) or not marked.strip():
        return -10
    if span.text is not None:
        return 10 if marked.split() == span.text.split() else 0

    def is_within_word(at: int) -> bool:
        pair = text[at - 1 : at + 1] if 0 < at < len(text) else ""
        return pair.isalnum() and not UNSPACED_RUN.search(pair)

    clean_edges = [at for at in (span.start, span.end) if not is_within_word(at)]
    plain_ends = [character for character in (marked[0], marked[-1]) if character.isalnum()]
    return 3 * len(clean_edges) + len(plain_ends)
