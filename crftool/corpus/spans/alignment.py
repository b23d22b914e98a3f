"""Turning texts with spans of characters into sentences of labelled tokens."""

import itertools
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Flags
from crftool.base.safe_text import quoted
from crftool.base.settings import BRAT, BY_WORDS
from crftool.corpus.labels.chunks import Chunks, ListedChunk
from crftool.corpus.labels.label_set import LabelSet, labels_of_chunks
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.places import Place, Places
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.document import Annotated, Document
from crftool.corpus.spans.layers import Numbered, layers_of, shown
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


class _Found(NamedTuple):
    """The chunks of a batch. The last two fields are for those of the same names in `Sentences`."""

    outer: list[_Chunk]
    inner: list[_Chunk]
    unmarked: list[ListedChunk]


@dataclass(frozen=True, eq=False)
class _Text:
    """One document and its tokens, while its spans are being aligned."""

    document: Document
    base: int  # the number of its first token in the batch
    starts: list[int]
    ends: list[int]
    opens_sentence: Flags  # for the whole batch
    broken: set[int]  # the spans that no chunk can match
    reported: set[tuple[str, int]] = field(default_factory=set)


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
        self._label_set = file.expected.labels or LabelSet.plain([])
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

        found = _Found([], [], [])
        documents = list(map(self._retyped, documents)) if self.file.retyping else documents
        for document, first, end in zip(documents, firsts, firsts[1:], strict=False):
            if self.has_labels and document.spans:
                self._find_chunks(document, tokens, range(first, end), found)
        columns = [tokens.words]
        if self.has_labels:
            columns.append(self._labels(found.outer, documents, tokens))
        sentences = Sentences(
            tuple(columns),
            tokens.sentence_offsets,
            self.layout,
            self._places(documents, tokens),
            inexact=np.array([chunk.first for chunk in found.outer if not chunk.is_exact], np.int64),
            inner=self._inner_labels(found, documents, tokens),
            unmarked=Chunks.of(sorted(found.unmarked)),
            annotated=Annotated(documents, tokens) if self.file.purpose is Purpose.SCORE else None,
        )
        return Aligned(sentences, tokens)

    def _retyped(self, document: Document) -> Document:
        """Return the document with its spans' types renamed or left out. Spans of the outside label stay."""
        retyping, outside = self.file.retyping, self._label_set.chunking.outside
        assert retyping
        self.file.remarks.types.update(span.label for span in document.spans)
        spans = [
            span if span.label == outside else span._replace(label=retyping.new_type(span.label) or "")
            for span in document.spans
        ]
        return replace(document, spans=spans).with_spans([k for k, span in enumerate(spans) if span.label])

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
        file, label_set = self.file, self._label_set
        firsts = np.array([chunk.first for chunk in chunks], np.int64)
        lasts = np.array([chunk.last for chunk in chunks], np.int64)
        all_are_partial = file.purpose is Purpose.COMPLETE or file.is_partial
        between: list[str] = []
        for document, length in zip(documents, np.diff(tokens.text_offsets).tolist(), strict=True):
            is_partial = all_are_partial or document.is_partial
            between += [file.reading.blank if is_partial else label_set.chunking.outside] * length
        return labels_of_chunks(Chunks(firsts, lasts, [chunk.type for chunk in chunks]), between, label_set)

    def _inner_labels(self, found: _Found, documents: Sequence[Document], tokens: Tokens) -> Column | None:
        """Return the labels of the innermost spans, or None if no spans overlap."""
        if found.inner == found.outer:
            return None
        # A span that is given to be kept may still have others within it, so it binds only the outer layer.
        only_outer = set(found.outer) if self.file.purpose is Purpose.COMPLETE else set()
        return self._labels([chunk for chunk in found.inner if chunk not in only_outer], documents, tokens)

    def _find_chunks(self, document: Document, tokens: Tokens, own: range, found: _Found) -> None:
        """Add to `found` the chunks for the spans of a document, which has the tokens `own`."""
        for number, span in enumerate(document.spans):
            if NOT_PLAIN.search(span.label):
                raise document.place_of(number).error(f"the label {quoted(span.label)} is not plain text")
        is_scored = self.file.purpose is Purpose.SCORE
        spans = dict(enumerate(document.spans))
        # In scoring, the first part of a discontinuous span stands for it, and is never found.
        broken = set()
        if is_scored and document.span_places:
            spans = {parts[0]: spans[parts[0]] for parts in document.wholes()}
            broken = {parts[0] for parts in document.wholes() if len(parts) > 1}
        layers = layers_of(document, spans, self.file)
        starts, ends = (each[own.start : own.stop].tolist() for each in (tokens.starts, tokens.ends))
        text = _Text(document, own.start, starts, ends, tokens.opens_sentence, broken)

        outer = self._chunks(text, layers.outer)
        found.outer.extend(outer.values())
        found.inner.extend(
            (outer if layers.inner is layers.outer else self._chunks(text, layers.inner)).values()
        )
        if is_scored and own:
            marked = set(outer.values())
            for number in layers.scored.keys() - outer.keys():
                span = spans[number]
                chunk = self._chunks(text, {number: span}).get(number)
                if not (chunk and chunk.is_exact):
                    token = own[min(bisect_right(text.ends, span.start), len(own) - 1)]
                    found.unmarked.append((token, token - 1, span.label, None))
                elif chunk not in marked:  # Two spans may differ only in the white space at their ends.
                    marked.add(chunk)
                    found.unmarked.append((*chunk[:3], None))

    def _chunks(self, text: _Text, spans: Numbered) -> dict[int, _Chunk]:
        """Return the chunks for a layer of spans, by the spans' numbers.

        A sentence break within a span is removed, except in scoring, where it cuts the chunk short.
        """
        starts, ends, characters = text.starts, text.ends, text.document.text
        chunks = {}
        taken = 0  # Earlier spans have the tokens before this one.
        for number, span in spans.items():
            first = max(bisect_right(ends, span.start), taken)
            last = bisect_left(starts, span.end) - 1
            if first > last:
                self._report(DROPPED, text, number)
                continue
            is_exact = starts[first] >= span.start and ends[last] <= span.end
            is_exact &= not characters[span.start : starts[first]].strip(IGNORABLE)
            if not is_exact:
                self._report(WIDENED, text, number, f" to {quoted(characters[starts[first] : ends[last]])}")
            breaks = text.opens_sentence[text.base + first + 1 : text.base + last + 1]
            if self.file.purpose is not Purpose.SCORE:
                breaks[:] = False
            elif breaks.any():
                self._report(CUT_SHORT, text, number)
                last = first + int(breaks.argmax())
                is_exact = False
            is_exact &= number not in text.broken
            chunks[number] = _Chunk(text.base + first, text.base + last, span.label, is_exact)
            taken = last + 1
        return chunks

    def _report(self, problem: str, text: _Text, number: int, detail: str = "") -> None:
        """Note a span's problem, but only once, though the span may be in two layers."""
        if (problem, number) not in text.reported:
            text.reported.add((problem, number))
            document = text.document
            where = document.place_of(number).within(self.file.name)
            self.file.remarks.add_problem(
                problem, f"{where}, {shown(document.spans[number], document.text)}{detail}"
            )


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
