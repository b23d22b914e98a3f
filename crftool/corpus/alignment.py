"""From texts and spans of characters to sentences of labelled tokens."""

import itertools
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from crftool.corpus.guesses.offsets import CODE_POINTS, OffsetUnits, in_code_points
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.places import Place, Places
from crftool.corpus.reading import BLANK
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans import Document, Span
from crftool.labels.chunks import Chunks
from crftool.labels.label_set import LabelSet, labels_of_chunks
from crftool.safe_text import quoted
from crftool.settings import BRAT, BY_WORDS
from crftool.text.column import Column
from crftool.text.tokeniser import ALWAYS_CUT, HALF_CHARACTER, Tokeniser, Tokens

# For a model that records no tokeniser: the habits of most tokenised corpora.
USUAL_TOKENISER = Tokeniser(joiners="&-./", keeps_initials=True, keeps_units=True, whole_up_to=ALWAYS_CUT)
LINE_END = re.compile(r"\r\n?|\n")
WIDENED = "spans that start or end within a token, and were widened (see --tokeniser)"
DROPPED = "spans that have no token of their own, and were left out"
CUT_SHORT = "spans that cross the end of a sentence, and count as missed"


class _Chunk(NamedTuple):
    first: int
    last: int
    kind: str
    is_exact: bool


@dataclass(frozen=True, eq=False)
class Aligned:
    sentences: Sentences
    tokens: Tokens
    units: list[str]  # of each document's offsets


class Aligner:
    """Serves the batches of one file."""

    def __init__(self, file: OpenFile, layout: Layout, usual_unit: str = CODE_POINTS) -> None:
        self.file = file
        self.tokeniser = _tokeniser(file)
        if file.reading.sentences:
            self.tokeniser = self.tokeniser.with_sentences(file.reading.sentences)
        self.has_labels = file.purpose is not Purpose.TAG
        self.layout = replace(layout, tokeniser=self.tokeniser)
        if self.has_labels:
            self.layout = replace(self.layout, width=2, label=1)
        self._units = OffsetUnits(file.reading.offsets, usual_unit)

    def align(self, documents: Sequence[Document]) -> Aligned:
        """Documents that must not be learned from are dropped, unless they will be written back."""
        if not self.file.purpose.writes_back:
            self.file.remarks.counts.update(each.left_out_as for each in documents if each.left_out_as)
            documents = [each for each in documents if not each.left_out_as]
        if self.file.expected.skips_untouched:
            documents = [each for each in documents if not each.is_untouched]
        tokens = self.tokeniser.split([document.text for document in documents])
        if self.tokeniser.lacks_spaces(tokens.words):
            cause = (
                "the model was trained on words, and this text has no spaces between them; segment it first"
            )
            raise documents[0].place.error(cause)
        units = [self._unit_of(document) for document in documents]
        firsts = tokens.text_offsets.tolist()

        chunks: list[_Chunk] = []
        for document, unit, first, end in zip(documents, units, firsts, firsts[1:], strict=False):
            if self.has_labels and document.spans and not document.left_out_as:
                chunks += self._chunks(document, self._checked_spans(document, unit), tokens, first, end)
        columns = [tokens.words]
        if self.has_labels:
            columns.append(self._labels(chunks, firsts[-1]))
        sentences = Sentences(
            tuple(columns),
            tokens.sentence_offsets,
            self.layout,
            self._places(documents, tokens),
            inexact=np.array([chunk.first for chunk in chunks if not chunk.is_exact], np.int64),
        )
        return Aligned(sentences, tokens, units)

    def _places(self, documents: Sequence[Document], tokens: Tokens) -> Places:
        """Only brat has texts that go on over several lines of their file."""
        firsts = tokens.text_offsets
        places = Places.of_records(self.file.name, [each.place for each in documents], np.diff(firsts))
        if self.layout.format == BRAT:
            for document, (first, end) in zip(documents, itertools.pairwise(firsts), strict=True):
                line_ends = [match.start() for match in LINE_END.finditer(document.text)]
                places.lines[first:end] += np.searchsorted(line_ends, tokens.starts[first:end])
        return places

    def _labels(self, chunks: list[_Chunk], tokens: int) -> Column:
        file = self.file
        like = self.file.expected.labels or LabelSet.plain([])
        firsts = np.array([chunk.first for chunk in chunks], np.int64)
        lasts = np.array([chunk.last for chunk in chunks], np.int64)
        is_partial = file.purpose is Purpose.COMPLETE or file.is_partial
        between = (file.reading.unknown or BLANK) if is_partial else None
        return labels_of_chunks(
            Chunks(firsts, lasts, [chunk.kind for chunk in chunks]), tokens, like, between
        )

    def _unit_of(self, document: Document) -> str:
        unit, *others = self._units.plausible(document.text, document.spans)
        if others and self.has_labels:
            raise document.place.error(
                "the text has emoji or CRLF, which tools count differently, and its spans fit either way;"
                f" use --offsets {unit} or --offsets {others[0]}"
            )
        if unit != CODE_POINTS and document.spans:
            self.file.remarks.choose(f"offsets in {unit} (see --offsets)")
        return unit

    def _checked_spans(self, document: Document, unit: str) -> dict[int, Span]:
        """By their numbers in the document: in code points, in order, and without overlaps."""
        text = document.text
        spans = document.spans if unit == CODE_POINTS else in_code_points(document.spans, text, unit)
        distinct: dict[tuple[int, int, str], int] = {}
        for number, (span, given) in enumerate(zip(spans, document.spans, strict=True)):
            named = f"the span from {given.start} to {given.end}"
            if not 0 <= span.start <= span.end <= len(text):
                cause = f"{named} is not within the text, which has {len(text):,} characters; correct it"
                raise document.place_of(number).error(cause)
            if span.text is not None and _squeezed(span.text) != _squeezed(text[span.start : span.end]):
                found = f"{named} is {quoted(text[span.start : span.end])}, and should be {quoted(span.text)}"
                raise document.place_of(number).error(f"{found}; was the text changed after it was labelled?")
            if any(mark in span.label for mark in "\t\r\n\0") or HALF_CHARACTER.search(span.label):
                raise document.place_of(number).error(f"the label {quoted(span.label)} is not plain text")
            distinct.setdefault((span.start, span.end, span.label), number)
        return self._without_overlaps(document, {number: spans[number] for number in distinct.values()})

    def _without_overlaps(self, document: Document, spans: dict[int, Span]) -> dict[int, Span]:
        rule = self.file.reading.overlaps
        sign = 1 if rule == "shortest" else -1
        owners = np.full(len(document.text), -1)
        kept = {}
        for number, span in sorted(spans.items(), key=lambda each: sign * (each[1].end - each[1].start)):
            rival = int(owners[span.start : span.end].max(initial=-1))
            if rival < 0:
                owners[span.start : span.end], kept[number] = number, span
            elif rule:
                self.file.remarks.counts[f"overlapping spans (the {rule} stays)"] += 1
            else:
                pair = " and ".join(_shown(each, document.text) for each in (spans[rival], span))
                way_on = "a token takes one label, so use --overlaps longest or --overlaps shortest"
                raise document.place_of(number).error(f"the spans {pair} overlap; {way_on}")
        return dict(sorted(kept.items(), key=lambda each: each[1].start))

    def _chunks(
        self, document: Document, spans: dict[int, Span], tokens: Tokens, base: int, end: int
    ) -> list[_Chunk]:
        """The document's tokens are [base, end). In training, no sentence is left to end within a span."""
        starts, ends = tokens.starts[base:end].tolist(), tokens.ends[base:end].tolist()
        chunks: list[_Chunk] = []
        for number, span in spans.items():
            first = bisect_right(ends, span.start)
            last = bisect_left(starts, span.end) - 1
            first = max(first, chunks[-1].last + 1 - base) if chunks else first
            where = self._within_file(document.place_of(number))
            if first > last:
                self.file.remarks.trouble(DROPPED, f"{where}, {_shown(span, document.text)}")
                continue
            covered = document.text[starts[first] : ends[last]]
            is_exact = starts[first] >= span.start and ends[last] <= span.end
            is_exact &= not document.text[span.start : starts[first]].strip(" \t\r\n\u00a0\u200b\u3000\ufeff")
            if not is_exact:
                self.file.remarks.trouble(
                    WIDENED, f"{where}, {_shown(span, document.text)} to {quoted(covered)}"
                )
            first, last = base + first, base + last
            breaks = tokens.opens_sentence[first + 1 : last + 1]
            if self.file.purpose is not Purpose.SCORE:
                breaks[:] = False
            elif breaks.any():
                self.file.remarks.trouble(CUT_SHORT, f"{where}, {_shown(span, document.text)}")
                last = first + int(breaks.argmax())
                is_exact = False
            chunks.append(_Chunk(first, last, span.label, is_exact))
        return chunks

    def _within_file(self, place: Place) -> str:
        """For a message that names the file already."""
        if place.file != self.file.name:
            return str(place)
        return f"line {place.line}" if place.record is None else f"record {place.record}"


def _tokeniser(file: OpenFile) -> Tokeniser:
    recorded, unit = file.expected.shape.tokeniser, file.reading.tokeniser
    if recorded and unit in (None, recorded.unit):
        return recorded
    if file.purpose is Purpose.LEARN and not file.expected.labels:
        return Tokeniser(unit or BY_WORDS)
    if unit is None:
        file.remarks.choose("the model records no tokeniser (see --tokeniser)")
    return replace(USUAL_TOKENISER, unit=unit or BY_WORDS)


def _squeezed(text: str) -> str:
    return "".join(text.replace("\\n", "\n").split())  # Label Studio repeats a line break as \n


def _shown(span: Span, text: str) -> str:
    return f"{quoted(text[span.start : span.end])} ({span.label})"
