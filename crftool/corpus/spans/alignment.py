"""Turning texts with spans of characters into sentences of labelled tokens."""

import itertools
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from crftool.base.errors import InputError
from crftool.base.safe_text import quoted
from crftool.base.settings import BRAT, BY_WORDS
from crftool.corpus.labels.chunks import Chunks
from crftool.corpus.labels.label_set import LabelSet, labels_of_chunks
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.places import Place, Places
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.document import Document, Span
from crftool.corpus.text.column import Column
from crftool.corpus.text.normalisation import INVISIBLE, NFC
from crftool.corpus.text.tokeniser import ALWAYS_CUT, Tokeniser, Tokens

# A model that records no tokeniser gets this one, which has the habits of most tokenised corpora.
USUAL_TOKENISER = Tokeniser(joiners="&-./", keeps_initials=True, keeps_units=True, whole_up_to=ALWAYS_CUT)
NOT_PLAIN = re.compile("[\t\r\n\0\ud800-\udfff]")  # characters that a label must not hold
LINE_END = re.compile(r"\r\n?|\n")
IGNORABLE = " \t\r\n\u00a0\u200b\u3000" + INVISIBLE  # A span may start with these, and still be exact.
WIDENED = "spans that start or end within a token, and were widened (see --tokeniser)"
DROPPED = "spans that have no token of their own, and were left out"
CUT_SHORT = "spans that cross the end of a sentence, and count as missed"


class _Chunk(NamedTuple):
    """The tokens from `first` to `last`, inclusive, that a span covers."""

    first: int
    last: int
    type: str
    is_exact: bool  # The tokens cover just what the span does.


@dataclass(frozen=True, eq=False)
class Aligned:
    """A batch of sentences, with the positions of their tokens in the texts."""

    sentences: Sentences
    tokens: Tokens


class Aligner:
    """A converter that cuts the texts of one file into tokens, and turns their spans into labels."""

    def __init__(self, file: OpenFile, layout: Layout) -> None:
        self.file = file
        self.tokeniser = _tokeniser(file)
        if file.reading.sentences:
            self.tokeniser = self.tokeniser.with_sentences(file.reading.sentences)
        self.has_labels = file.purpose is not Purpose.TAG
        self.layout = replace(layout, tokeniser=self.tokeniser)
        if self.has_labels:
            self.layout = replace(self.layout, width=2, label=1)

    def split(self, texts: Sequence[str], place: Callable[[], Place]) -> Tokens:
        """Cut texts into tokens, or refuse them at the given place if they lack needed spaces."""
        tokens = self.tokeniser.split(texts)
        if self.tokeniser.lacks_spaces(tokens.words):
            cause = (
                "the model was trained on words, and this text has no spaces between them; segment it first"
            )
            raise place().error(cause)
        return tokens

    def align(self, documents: Sequence[Document]) -> Aligned:
        """Align a batch of documents, whose spans must fit their texts and count code points."""
        tokens = self.split([document.text for document in documents], lambda: documents[0].place)
        firsts = tokens.text_offsets.tolist()

        chunks: list[_Chunk] = []
        for document, first, end in zip(documents, firsts, firsts[1:], strict=False):
            if self.has_labels and document.spans:
                chunks += self._chunks(document, self._flat_spans(document), tokens, first, end)
        columns = [tokens.words]
        if self.has_labels:
            columns.append(self._labels(chunks, documents, tokens))
        sentences = Sentences(
            tuple(columns),
            tokens.sentence_offsets,
            self.layout,
            self._places(documents, tokens),
            inexact=np.array([chunk.first for chunk in chunks if not chunk.is_exact], np.int64),
        )
        return Aligned(sentences, tokens)

    def _places(self, documents: Sequence[Document], tokens: Tokens) -> Places:
        """Return each token's place. Only in brat's format does a text cover several lines of its file."""
        firsts = tokens.text_offsets
        places = Places.of_records(self.file.name, [each.place for each in documents], np.diff(firsts))
        if self.layout.format == BRAT:
            for document, (first, end) in zip(documents, itertools.pairwise(firsts), strict=True):
                line_ends = [match.start() for match in LINE_END.finditer(document.text)]
                places.lines[first:end] += np.searchsorted(line_ends, tokens.starts[first:end])
        return places

    def _labels(self, chunks: list[_Chunk], documents: Sequence[Document], tokens: Tokens) -> Column:
        """Return each token's label. Between the spans of a partly annotated text, that is the blank."""
        file = self.file
        label_set = file.expected.labels or LabelSet.plain([])
        firsts = np.array([chunk.first for chunk in chunks], np.int64)
        lasts = np.array([chunk.last for chunk in chunks], np.int64)
        all_are_partial = file.purpose is Purpose.COMPLETE or file.is_partial
        between: list[str] = []
        for document, length in zip(documents, np.diff(tokens.text_offsets).tolist(), strict=True):
            is_partial = all_are_partial or document.is_partial
            between += [file.reading.blank if is_partial else label_set.chunking.outside] * length
        return labels_of_chunks(Chunks(firsts, lasts, [chunk.type for chunk in chunks]), between, label_set)

    def _flat_spans(self, document: Document) -> dict[int, Span]:
        """Return the spans by their numbers in the document: in order, each once, and without overlaps."""
        spans = document.spans
        for number, span in enumerate(spans):
            if NOT_PLAIN.search(span.label):
                raise document.place_of(number).error(f"the label {quoted(span.label)} is not plain text")
        if all(one.start < one.end <= other.start for one, other in itertools.pairwise(spans)):
            return dict(enumerate(spans))
        distinct: dict[tuple[int, int, str], int] = {}
        for number, span in enumerate(spans):
            distinct.setdefault((span.start, span.end, span.label), number)
        return self._without_overlaps(document, {number: spans[number] for number in distinct.values()})

    def _without_overlaps(self, document: Document, spans: dict[int, Span]) -> dict[int, Span]:
        """Keep the longest or the shortest of overlapping spans, as --overlaps says, or else refuse them."""
        rule = self.file.reading.overlaps
        sign = 1 if rule == "shortest" else -1
        owners = np.full(len(document.text), -1)  # the number of the kept span that covers each character
        kept = {}
        for number, span in sorted(spans.items(), key=lambda each: sign * (each[1].end - each[1].start)):
            rival = int(owners[span.start : span.end].max(initial=-1))
            if rival < 0:
                owners[span.start : span.end] = number
                kept[number] = span
            elif rule:
                self.file.remarks.counts[f"overlapping spans (the {rule} stays)"] += 1
            else:
                raise _overlap(document, rival, number)
        return dict(sorted(kept.items(), key=lambda each: each[1].start))

    def _chunks(
        self, document: Document, spans: dict[int, Span], tokens: Tokens, base: int, end: int
    ) -> list[_Chunk]:
        """Return the chunks for the spans of a document whose tokens are [base, end).

        A sentence break within a span is removed from `tokens`, except in scoring, where it cuts the chunk
        short.
        """
        starts, ends = tokens.starts[base:end].tolist(), tokens.ends[base:end].tolist()
        chunks: list[_Chunk] = []
        for number, span in spans.items():
            first = bisect_right(ends, span.start)
            last = bisect_left(starts, span.end) - 1
            first = max(first, chunks[-1].last + 1 - base) if chunks else first
            where = self._within_file(document.place_of(number))
            if first > last:
                self.file.remarks.add_problem(DROPPED, f"{where}, {_shown(span, document.text)}")
                continue
            covered = document.text[starts[first] : ends[last]]
            is_exact = starts[first] >= span.start and ends[last] <= span.end
            is_exact &= not document.text[span.start : starts[first]].strip(IGNORABLE)
            if not is_exact:
                self.file.remarks.add_problem(
                    WIDENED, f"{where}, {_shown(span, document.text)} to {quoted(covered)}"
                )
            first, last = base + first, base + last
            breaks = tokens.opens_sentence[first + 1 : last + 1]
            if self.file.purpose is not Purpose.SCORE:
                breaks[:] = False
            elif breaks.any():
                self.file.remarks.add_problem(CUT_SHORT, f"{where}, {_shown(span, document.text)}")
                last = first + int(breaks.argmax())
                is_exact = False
            chunks.append(_Chunk(first, last, span.label, is_exact))
        return chunks

    def _within_file(self, place: Place) -> str:
        """Describe a place for a message that already names the file."""
        if place.file != self.file.name:
            return str(place)
        return f"line {place.line}" if place.record is None else f"record {place.record}"


def _tokeniser(file: OpenFile) -> Tokeniser:
    """Return the model's tokeniser if the user's options allow, or else one that suits the purpose."""
    recorded, unit = file.expected.shape.tokeniser, file.reading.tokeniser
    if recorded and unit in (None, recorded.unit):
        return recorded
    if file.purpose is Purpose.LEARN and not file.expected.labels:
        return Tokeniser(unit or BY_WORDS, normal_form=NFC)
    if unit is None:
        file.remarks.choose("the model records no tokeniser (see --tokeniser)")
    normal_form = NFC if recorded and recorded.normal_form else None
    return replace(USUAL_TOKENISER, unit=unit or BY_WORDS, normal_form=normal_form)


def _overlap(document: Document, first: int, second: int) -> InputError:
    """Return the error for two spans that overlap, given their numbers in the document."""
    pair = " and ".join(_shown(document.spans[k], document.text) for k in (first, second))
    one, other = (document.annotators[k] if document.annotators else None for k in (first, second))
    if one != other:
        cause = f"are by two annotators; choose with --annotator {one} or --annotator {other}"
    else:
        cause = "overlap; a token takes one label, so use --overlaps longest or --overlaps shortest"
    return document.place_of(second).error(f"the spans {pair} {cause}")


def _shown(span: Span, text: str) -> str:
    return f"{quoted(text[span.start : span.end])} ({span.label})"
