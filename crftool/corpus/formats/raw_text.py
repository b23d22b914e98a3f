"""Raw text: a file with a text on each line, which comes back as a line of JSON with its spans."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from crftool.base import limits
from crftool.base.safe_text import json_lines
from crftool.base.settings import TEXT
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import Expectation, OpenFile, Purpose
from crftool.corpus.original import Original, Tagging
from crftool.corpus.places import PROGRAM, Place
from crftool.corpus.reading import Reading
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.alignment import Aligned, Aligner
from crftool.corpus.spans.document import Document, spans_of
from crftool.corpus.text.decoding import TextFile
from crftool.corpus.text.strings import to_text
from crftool.corpus.text.tokeniser import LongSentenceError, Tokens


@dataclass(frozen=True, eq=False)
class _Lines(Original):
    """Lines of raw text, which are written back as JSON Lines with a model's spans."""

    takes_chunks = is_always_utf8 = True

    lines: Sequence[str]
    tokens: Tokens

    def source(self) -> tuple[Sequence[str], Tokens]:
        return self.lines, self.tokens

    def write(self, tagging: Tagging) -> bytes:
        assert tagging.chunks
        found = spans_of(tagging.chunks, self.tokens, self.lines)
        records = (
            {"text": line, "spans": [span._asdict() for span in spans]}
            for line, spans in zip(self.lines, found, strict=True)
        )
        return json_lines(records)


def read(file: OpenFile) -> Iterator[Sentences]:
    if file.purpose is not Purpose.TAG:
        raise file.error("raw text has no labels; it can only be tagged")
    aligner = Aligner(file, Layout(TEXT))
    for first_line, block in file.text.blocks(limits.RECORD_BYTES):
        lines = to_text(block).split("\n")[:-1]
        aligned = _aligned(aligner, lines, first_line)
        yield replace(aligned.sentences, original=_Lines(lines, aligned.tokens))


def of_texts(texts: Sequence[str], expected: Expectation) -> Aligned:
    """Cut a program's texts into tokens and sentences, as the model's corpus was cut."""
    aligner = Aligner(OpenFile(TextFile(PROGRAM, "utf-8"), Reading(), expected), Layout(TEXT))
    return _aligned(aligner, texts, 1)


def _aligned(aligner: Aligner, texts: Sequence[str], first_line: int) -> Aligned:
    """Cut texts into tokens and sentences. The error for a sentence that is too long names its line."""
    documents = [Document(Place(aligner.file.name, k), text) for k, text in enumerate(texts, first_line)]
    try:
        return aligner.align(documents)
    except LongSentenceError as error:
        raise documents[error.text_number].place.error(str(error)) from None
