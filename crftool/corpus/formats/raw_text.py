"""Raw text: a file with a text on each line, which comes back as a line of JSON with its spans."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from crftool.base import limits
from crftool.base.arrays import Doubles
from crftool.base.safe_text import json_lines
from crftool.base.settings import TEXT
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import Expectation, OpenFile, Purpose
from crftool.corpus.original import Original, Tagging
from crftool.corpus.places import PROGRAM, Place, Places
from crftool.corpus.reading import Reading
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.alignment import Aligned, Aligner
from crftool.corpus.spans.document import ranges_of
from crftool.corpus.text.column import number_distinct
from crftool.corpus.text.decoding import TextFile
from crftool.corpus.text.strings import Strings, to_bytes, to_text, with_slack
from crftool.corpus.text.style import TextStyle
from crftool.corpus.text.tokeniser import LongSentenceError, Tokens
from crftool.kernels.text.json_spans import (
    CHARACTER_BYTES,
    LINE_BYTES,
    SPAN_BYTES,
    SpanArrays,
    Values,
    write_lines,
)
from crftool.kernels.text.spans import NO_SPAN
from crftool.kernels.text.strings import SLACK


@dataclass(frozen=True, eq=False)
class _Lines(Original):
    """Lines of raw text, which are written back as JSON Lines with a model's spans."""

    takes_chunks = True

    lines: Sequence[str]
    tokens: Tokens
    style: TextStyle

    @property
    def is_always_utf8(self) -> bool:
        return True

    def source(self) -> tuple[Sequence[str], Tokens]:
        return self.lines, self.tokens

    def saved_style(self) -> TextStyle:
        return self.style

    def with_texts(self, texts: Sequence[str]) -> bytes:
        return to_bytes("".join(text + "\n" for text in texts))

    def write(self, tagging: Tagging) -> bytes:
        """Return {"text": ..., "spans": [...]} for each line, with the fields of a `Span` for each chunk."""
        chunks = tagging.chunks
        assert chunks
        types, type_numbers = number_distinct(chunks.types)
        spans = SpanArrays(*ranges_of(chunks, self.tokens, self.lines), type_numbers)
        texts, labels = _json_strings(self.lines), _json_strings(types)
        probabilities = _json_numbers(chunks.probabilities, len(type_numbers))
        lengths = np.fromiter(map(len, self.lines), np.int64, len(self.lines))
        span_bytes = int((SPAN_BYTES + np.diff(labels.bounds))[type_numbers].sum()) + len(probabilities.data)
        span_bytes += CHARACTER_BYTES * int((spans.ends - spans.starts)[spans.starts != NO_SPAN].sum())
        out = np.empty(len(texts.data) + LINE_BYTES * len(lengths) + span_bytes + SLACK, np.uint8)
        return out[: write_lines(texts, lengths, spans, labels, probabilities, out)].tobytes()


def _json_strings(texts: Sequence[str]) -> Values:
    lines = Strings.of_lines(json_lines(texts))
    return Values(lines.data, lines.bounds)


def _json_numbers(numbers: Doubles | None, count: int) -> Values:
    """Return each number in JSON, or `count` nulls if there are none."""
    listed = json_lines([[None] * count if numbers is None else numbers.tolist()])
    data = with_slack(listed)
    after_commas = np.flatnonzero(data == ord(",")) + 1
    return Values(data, np.concatenate([[len("[")], after_commas, [len(listed) - len("\n")]]))


def read(file: OpenFile) -> Iterator[Sentences]:
    if file.purpose is not Purpose.TAG:
        raise file.error("raw text has no labels; it can only be tagged")
    aligner = Aligner(file, Layout(TEXT))
    for first_line, block in file.text.blocks(limits.RECORD_BYTES):
        lines = to_text(block).split("\n")[:-1]
        aligned = _aligned(aligner, lines, first_line)
        style = replace(file.text.style, is_at_start=first_line == 1)
        yield replace(aligned.sentences, original=_Lines(lines, aligned.tokens, style))


def aligner_for(expected: Expectation) -> Aligner:
    """Return the aligner for a program's texts, which has the tokeniser that suits the model."""
    return Aligner(OpenFile(TextFile(PROGRAM, "utf-8"), Reading(), expected), Layout(TEXT))


def of_texts(texts: Sequence[str], expected: Expectation) -> Aligned:
    """Cut a program's texts into tokens and sentences, as the model's corpus was cut."""
    return _aligned(aligner_for(expected), texts, 1)


def _aligned(aligner: Aligner, texts: Sequence[str], first_line: int) -> Aligned:
    """Cut texts into tokens and sentences. The error for a sentence that is too long names its line."""
    name = aligner.file.name
    try:
        tokens = aligner.split(texts, lambda: Place(name, first_line))
    except LongSentenceError as error:
        raise Place(name, first_line + error.text_number).error(str(error)) from None
    lines = np.repeat(np.arange(first_line, first_line + len(texts)), np.diff(tokens.text_offsets))
    places = Places.in_file(name, lines)
    return Aligned(Sentences((tokens.words,), tokens.sentence_offsets, aligner.layout, places), tokens)
