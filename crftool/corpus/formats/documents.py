"""What the formats of texts and spans share if they are not JSON: reading batches, and writing them back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from crftool.base.safe_text import json_lines
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile
from crftool.corpus.original import Original, Tagging
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.document import Document, Span, spans_of
from crftool.corpus.spans.offsets import CODE_POINTS
from crftool.corpus.spans.reader import DocumentReader
from crftool.corpus.text.tokeniser import Tokens


class DocumentBatch(NamedTuple):
    """Consecutive documents of a file, with the way to write them again."""

    documents: Sequence[Document]
    written: Callable[[list[list[Span]]], bytes]  # It takes each document's new spans, in code points.


@dataclass(frozen=True, eq=False)
class Documents(Original):
    """A batch of documents, which are written back with a model's spans. A format may subclass it."""

    takes_chunks = redacts_to_json = True

    batch: DocumentBatch
    tokens: Tokens

    def source(self) -> tuple[Sequence[str], Tokens]:
        return [document.text for document in self.batch.documents], self.tokens

    def with_texts(self, texts: Sequence[str]) -> bytes:
        return json_lines({"text": text} for text in texts)

    def write(self, tagging: Tagging) -> bytes:
        assert tagging.chunks
        return self.batch.written(spans_of(tagging.chunks, self.tokens, self.source()[0]))


def sentences_of(
    file: OpenFile,
    layout: Layout,
    batches: Iterable[DocumentBatch],
    original: type[Documents] = Documents,
    unit: str = CODE_POINTS,
) -> Iterator[Sentences]:
    """Yield the sentences of all a file's batches, whose documents' offsets count that unit."""
    reader = DocumentReader(file.with_offsets(unit), layout)
    if not file.is_written_back:
        yield from reader.read_whole(document for batch in batches for document in batch.documents)
        return
    for batch in batches:
        aligned = reader.read_batch(batch.documents)
        yield replace(aligned.sentences, original=original(batch, aligned.tokens))
