"""Sorting a text's spans into layers, within each of which no two overlap.

A token has one label in each layer. Two layers, of the outermost spans and of the innermost, hold nearly all
the spans of real corpora. A span that overlaps no other is in both.
"""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from crftool.base.errors import InputError
from crftool.base.safe_text import quoted
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.spans.document import Document, Span

Numbered = dict[int, Span]  # some of a document's spans by their numbers, in order of their starts

NESTED = "overlapping spans are learned in two layers, the outermost and the innermost (see --overlaps)"
IN_BETWEEN = "spans that are neither outermost nor innermost"


class Layers(NamedTuple):
    """A document's spans. Where none overlap, all three fields are the same."""

    outer: Numbered
    inner: Numbered
    scored: Numbered  # all that a score counts


def layers_of(document: Document, spans: Numbered, file: OpenFile) -> Layers:
    """Return the layers of some of a document's spans, each once. Under --overlaps, there is only one."""
    if all(one.start < one.end <= other.start for one, other in itertools.pairwise(spans.values())):
        return Layers(spans, spans, spans)
    numbers = {span[:3]: number for number, span in reversed(spans.items())}
    spans = {number: spans[number] for number in sorted(numbers.values())}

    if rule := file.reading.overlaps or file.expected.shape.overlaps:
        sign = 1 if rule == "shortest" else -1
        kept, rivals = _first_come(document, sorted(spans, key=lambda k: sign * _length(spans[k])))
        # A model that learned from one layer is still scored on all the spans, unless the user says not.
        if file.purpose is Purpose.SCORE and not file.reading.overlaps:
            return Layers(kept, kept, spans)
        if rivals:
            file.remarks.counts[f"overlapping spans (the {rule} stays)"] += len(rivals)
        return Layers(kept, kept, kept)

    longest_first = sorted(spans, key=lambda k: (-_length(spans[k]), spans[k].start, spans[k].label))
    outer, rivals = _first_come(document, longest_first)
    if not rivals:
        return Layers(outer, outer, outer)
    inner, _ = _first_come(document, reversed(longest_first))
    in_between = spans.keys() - outer.keys() - inner.keys()
    for number, rival in rivals.items():
        _check_overlap(document, rival, number, file, is_lost=number in in_between)
    if file.purpose is Purpose.LEARN:
        file.remarks.choose(NESTED)
        file.remarks.counts.update([IN_BETWEEN] * len(in_between))
    return Layers(outer, inner, spans)


def _length(span: Span) -> int:
    return span.end - span.start


def _first_come(document: Document, numbers: Iterable[int]) -> tuple[Numbered, dict[int, int]]:
    """Keep each span in turn unless it overlaps a kept one. Return those, and each other span's rival."""
    owners = np.full(len(document.text), -1)  # the number of the kept span that covers each character
    kept, rivals = {}, {}
    for number in numbers:
        span = document.spans[number]
        rival = int(owners[span.start : span.end].max(initial=-1))
        if rival < 0:
            owners[span.start : span.end] = number
            kept[number] = span
        else:
            rivals[number] = rival
    return dict(sorted(kept.items(), key=lambda each: each[1].start)), rivals


def _check_overlap(document: Document, first: int, second: int, file: OpenFile, is_lost: bool) -> None:
    """Refuse two spans that overlap if they are two annotators' versions, or if this run cannot keep both."""

    def refusal(cause: str) -> InputError:
        pair = " and ".join(shown(document.spans[k], document.text) for k in (first, second))
        return document.place_of(second).error(f"the spans {pair} {cause}")

    one, other = (document.annotators[k] if document.annotators else None for k in (first, second))
    if one != other:
        raise refusal(f"are by two annotators; choose with --annotator {one} or --annotator {other}")
    if not file.expected.takes_overlaps or (is_lost and file.purpose is Purpose.COMPLETE):
        raise refusal(
            "overlap, and this run can keep only one; use --overlaps longest or --overlaps shortest"
        )


def shown(span: Span, text: str) -> str:
    return f"{quoted(text[span.start : span.end])} ({span.label})"
