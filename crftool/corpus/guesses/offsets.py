"""Guessing the unit that a file's offsets count, by how well its spans fit their texts in each unit."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from crftool.base.errors import InputError
from crftool.corpus.places import Place
from crftool.corpus.spans.checks import fits, is_within_word
from crftool.corpus.spans.document import Document, Span
from crftool.corpus.spans.offsets import GRAPHEMES, in_code_points, is_counted_alike

# People's slips make the odd record look better in a wrong unit, so a win by more than this ratio is enough.
CLEAR_MAJORITY = 4


class _Misfit(NamedTuple):
    """How badly a record's spans fit in one unit. Less is better, and the first field outranks the second."""

    impossible: int  # spans that lie outside the text, or differ from their quoted text
    awkward: int  # edges that split a word, or take in a space


class OffsetEvidence:
    """The evidence that the records so far give about the unit. One unit holds for a whole file."""

    def __init__(self, candidates: Sequence[str]) -> None:
        """Start with no evidence. Where the records leave it open, the earlier candidate is preferred."""
        self._candidates = candidates
        # These two are the totals of `_Misfit` for each unit.
        self._impossible = Counter[str]()
        self._awkward = Counter[str]()
        # The keys of the rest are pairs of units.
        self._wins = Counter[tuple[str, str]]()  # how many records the first suits better than the second
        self._first_win: dict[tuple[str, str], Place] = {}  # the first such record
        self._rules_out: dict[tuple[str, str], Place] = {}  # a record that only the first can read
        self._differ: dict[tuple[str, str], Place] = {}  # a record that they read differently

    def add(self, documents: Iterable[Document]) -> None:
        for document in documents:
            if not document.spans or is_counted_alike(document.text):
                continue
            readings = {
                unit: in_code_points(document.spans, document.text, unit) for unit in self._candidates
            }
            if any(spans != readings[self._candidates[0]] for spans in readings.values()):
                self._weigh(document, readings)

    def _weigh(self, document: Document, readings: dict[str, Sequence[Span]]) -> None:
        """Record how well one document fits each unit, given its spans as each unit reads them."""
        misfits = {unit: _misfit(spans, document.text) for unit, spans in readings.items()}
        for unit, misfit in misfits.items():
            self._impossible[unit] += misfit.impossible
            self._awkward[unit] += misfit.awkward
        for pair in itertools.permutations(readings, 2):
            first, second = pair
            if readings[first] != readings[second]:
                self._differ.setdefault(pair, document.place)
            if misfits[first] < misfits[second]:
                self._wins[pair] += 1
                self._first_win.setdefault(pair, document.place)
            if misfits[second].impossible and not misfits[first].impossible:
                self._rules_out.setdefault(pair, document.place)

    @property
    def has_any(self) -> bool:
        """Whether the unit makes a difference to any record."""
        return bool(self._differ)

    @property
    def best(self) -> str:
        """The unit with the fewest impossible spans and, among those, the fewest awkward edges."""
        return min(self._candidates, key=lambda unit: (self._impossible[unit], self._awkward[unit]))

    def check_is_clear(self, known: str | None) -> None:
        """Refuse records that conflict, or that fit two units equally. A tie goes to a `known` unit."""
        best = self.best
        for rival in self._candidates:
            if (rival, best) in self._rules_out and (best, rival) in self._rules_out:
                raise _conflict(best, rival, self._rules_out)
        if self._impossible[best]:  # No unit fits, so the caller will name a span that is wrong.
            return
        for rival in self._candidates:
            if (best, rival) not in self._differ:
                continue
            wins, losses = self._wins[best, rival], self._wins[rival, best]
            if wins and wins <= CLEAR_MAJORITY * losses:
                raise _conflict(best, rival, self._first_win)
            # Grapheme mode is a rare setting, which would show in the spans of a file that has it.
            if not wins and best != known and rival != GRAPHEMES:
                raise self._differ[best, rival].error(
                    "the text has emoji or CRLF, which tools count differently, and its spans fit either way;"
                    f" use --offsets {best} or --offsets {rival}"
                )


def _conflict(best: str, rival: str, places: dict[tuple[str, str], Place]) -> InputError:
    """Return the error for a file whose records count in two different units."""
    return places[rival, best].error(
        f"these spans count {rival}, but those of {places[best, rival]} count {best}; put each kind in a file"
        " of its own, or correct the wrong ones and name the unit with --offsets"
    )


def _misfit(spans: Sequence[Span], text: str) -> _Misfit:
    possible = [span for span in spans if fits(span, text)]
    splits = sum(is_within_word(text, edge) for span in possible for edge in (span.start, span.end))
    marked = [text[span.start : span.end] for span in possible]
    spaces = sum(each[:1].isspace() + each[-1:].isspace() for each in marked)
    return _Misfit(len(spans) - len(possible), splits + spaces)
