"""Texts with labelled ranges of characters, as annotation tools keep them."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from crftool.base.arrays import Offsets
from crftool.base.pickles import public
from crftool.corpus.labels.chunks import Chunks
from crftool.corpus.places import Place
from crftool.corpus.text.tokeniser import Tokens
from crftool.kernels.text.spans import NO_SPAN, locate_chunks

Record = dict[str, Any]


@public("crftool")
class Span(NamedTuple):
    """A labelled range of characters, text[start:end]. Offsets count code points once they are read."""

    start: int
    end: int
    label: str
    text: str | None = None  # the covered text, as the tool quotes it or as a model found it
    probability: float | None = None


class Status(Enum):
    """What a record's own fields say about who has worked on it."""

    UNSTATED = auto()
    UNTOUCHED = auto()  # Nobody has labelled it, or been offered labels for it.
    PREDICTED = auto()  # Its spans are as a model wrote them.
    ANNOTATED = auto()  # A person has submitted or changed it.


@dataclass(frozen=True)
class Document:
    """One text with its spans: a JSON record, or a pair of brat's files."""

    place: Place
    text: str
    spans: Sequence[Span] = ()
    left_out_as: str | None = None  # why it must not be learned from
    span_places: Sequence[Place] = ()  # each span's place, if it has a line of its own
    annotators: Sequence[str] = ()  # each span's annotator, if the tool names them
    status: Status = Status.UNSTATED
    is_partial: bool = False  # Its spans say nothing of the text between them.

    def place_of(self, span: int) -> Place:
        return self.span_places[span] if self.span_places else self.place

    def wholes(self) -> list[list[int]]:
        """Return the numbers of each span's parts. Those of a discontinuous one share a line of the file."""
        by_place: dict[Place | int, list[int]] = {}
        for number in range(len(self.spans)):
            by_place.setdefault(self.span_places[number] if self.span_places else number, []).append(number)
        return list(by_place.values())

    def with_spans(self, numbers: Sequence[int]) -> "Document":
        """Return the document with only those of its spans."""
        return replace(
            self,
            spans=[self.spans[k] for k in numbers],
            span_places=self.span_places and [self.span_places[k] for k in numbers],
            annotators=self.annotators and [self.annotators[k] for k in numbers],
        )


class Annotated(NamedTuple):
    """A batch's documents, with the tokens that their texts were cut into."""

    documents: Sequence[Document]
    tokens: Tokens


def checksum_of(spans: Sequence[Span]) -> str:
    """Return a short digest of some spans, by which to tell later whether anybody has changed them."""
    return f"{zlib.crc32(ascii(sorted(span[:3] for span in spans)).encode()):08x}"


def spans_of(chunks: Chunks, tokens: Tokens, texts: Sequence[str]) -> list[list[Span]]:
    """Return a model's chunks as spans, in one list for each text that the tokens came from."""
    offsets, starts, ends = (each.tolist() for each in ranges_of(chunks, tokens, texts))
    labels = iter(chunks.types)
    probabilities = repeat(None) if chunks.probabilities is None else iter(chunks.probabilities.tolist())
    return [
        spans_in(text, starts[first:end], ends[first:end], labels, probabilities)
        for text, (first, end) in zip(texts, pairwise(offsets), strict=True)
    ]


def ranges_of(chunks: Chunks, tokens: Tokens, texts: Sequence[str]) -> tuple[Offsets, Offsets, Offsets]:
    """Return each text's first chunk [texts + 1], and each chunk's start and end in its text [C].

    A chunk that holds only marks starts at NO_SPAN.
    """
    count = len(chunks.firsts)
    starts, ends = np.empty(count, np.int64), np.empty(count, np.int64)
    locate_chunks(tokens.in_texts(texts), chunks.firsts, chunks.lasts, starts, ends, count)
    return np.searchsorted(chunks.firsts, tokens.text_offsets), starts, ends


def spans_in(
    text: str,
    starts: Iterable[int],
    ends: Iterable[int],
    labels: Iterable[str],
    probabilities: Iterable[float | None],
) -> list[Span]:
    """Return a text's spans, taking one of each other field for each of the starts."""
    new = tuple.__new__  # This takes half as long as Span's own constructor.
    return [
        new(Span, (start, end, label, text[start:end], probability))
        for start, end, label, probability in zip(starts, ends, labels, probabilities)  # noqa: B905
        if start != NO_SPAN
    ]
