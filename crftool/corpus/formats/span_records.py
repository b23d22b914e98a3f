"""What the annotation tools' JSON formats share: each record is a text, with spans of its characters."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from crftool.corpus.alignment import Aligned, Aligner
from crftool.corpus.formats.records import Batch, Record
from crftool.corpus.guesses.offsets import CODE_POINTS, positions
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.original import Original, Tagging
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans import Document, Place, Span, span_in, spans_of
from crftool.safe_text import quoted


class Tool(ABC):
    """The records of one file of one annotation tool."""

    format: ClassVar[str]
    usual_unit: ClassVar[str] = CODE_POINTS

    def __init__(self, file: OpenFile) -> None:
        self.file = file

    @abstractmethod
    def document(self, record: Record, place: Place) -> Document: ...

    @abstractmethod
    def with_suggestions(self, record: Record, spans: list[Span]) -> Record:
        """The record as the tool imports it, with a model's spans for a person to check."""

    def text_in(self, fields: Record, name: str, place: Place) -> str:
        name = self.file.reading.word_column or name
        if not isinstance(text := fields.get(name), str):
            raise place.error(f"found no text in {quoted(name)}; name its field with --word-column")
        return text

    def spans_in(self, record: Record, name: str, place: Place) -> list[Span]:
        items = record.get(name) or []
        if not isinstance(items, list):
            raise place.error(
                f"expected a list of spans in {quoted(name)}; name their field with --label-column"
            )
        return [span_in(item, place) for item in items]

    @classmethod
    def read(cls, file: OpenFile, batches: Iterable[Batch]) -> Iterator[Sentences]:
        if file.purpose is Purpose.COMPARE:
            raise file.error("spans have no place for predictions; score them with a model, without --tagged")
        tool, aligner = cls(file), Aligner(file, Layout(cls.format), cls.usual_unit)
        for batch in batches:
            documents = list(map(tool.document, batch.records, batch.places))
            aligned = aligner.align(documents)
            yield replace(aligned.sentences, original=_Records(tool, batch, documents, aligned))


@dataclass(frozen=True, eq=False)
class _Records(Original):
    takes_chunks = is_always_utf8 = True

    tool: Tool
    batch: Batch
    documents: list[Document]
    aligned: Aligned

    def write(self, tagging: Tagging) -> bytes:
        assert tagging.chunks
        texts = [document.text for document in self.documents]
        found = map(_in_unit, spans_of(tagging.chunks, self.aligned.tokens, texts), texts, self.aligned.units)
        return self.batch.written(list(map(self.tool.with_suggestions, self.batch.records, found)))


def _in_unit(spans: list[Span], text: str, unit: str) -> list[Span]:
    if unit == CODE_POINTS:
        return spans
    at = positions(text, unit).tolist()
    return [span._replace(start=at[span.start], end=at[span.end]) for span in spans]


def by_extent(items: Any, place: Place) -> dict[tuple[int, int, str], Any]:
    """A record's own spans, so that one which a model finds again keeps its id and other fields."""
    return {span_in(item, place)[:3]: item for item in items or []}
