"""What the annotation tools' JSON formats share: each record is a text, with spans of its characters."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from crftool.corpus.alignment import Aligned, Aligner
from crftool.corpus.formats.records import Batch, JsonOriginal
from crftool.corpus.guesses.fields import Fields, fields_of_spans
from crftool.corpus.guesses.offsets import CODE_POINTS, positions
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile
from crftool.corpus.original import Tagging
from crftool.corpus.places import Place
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans import Document, Record, Span, span_in, spans_of
from crftool.safe_text import quoted
from crftool.text.tokeniser import Tokens


class Tool(ABC):
    """The records of one file of one annotation tool."""

    format: ClassVar[str]
    usual_unit: ClassVar[str] = CODE_POINTS

    def __init__(self, file: OpenFile, first_records: Sequence[Record]) -> None:
        self.file = file
        self.fields = self.settle(first_records)

    def settle(self, records: Sequence[Record]) -> Fields:
        return fields_of_spans(self.file, records, self.format)

    @abstractmethod
    def document(self, record: Record, place: Place) -> Document: ...

    @abstractmethod
    def with_suggestions(self, record: Record, spans: list[Span]) -> Record:
        """The record as the tool imports it, with a model's spans for a person to check."""

    def text_in(self, record: Record, place: Place) -> str:
        if not isinstance(text := record.get(self.fields.word), str):
            raise place.error(
                f"found no text in {quoted(self.fields.word)}; name its field with --word-column"
            )
        return text

    def items_in(self, record: Record, place: Place) -> list[Any]:
        """Its spans, as they are written."""
        items = record.get(self.fields.label) or []
        if not isinstance(items, list):
            cause = f"expected a list of spans in {quoted(self.fields.label)}"
            raise place.error(f"{cause}; name their field with --label-column")
        return items

    def own_items(self, record: Record) -> dict[tuple[int, int, str], Any]:
        """By extent and label, so that one which a model finds again keeps its id and other fields."""
        place = Place(self.file.name, 1)  # they were checked as they were read
        return {span_in(item, place)[:3]: item for item in self.items_in(record, place)}

    def lacks_spans(self, record: Record) -> str | None:
        return None if self.fields.label in record else f"records without {quoted(self.fields.label)}"

    @classmethod
    def read(cls, file: OpenFile, first: Batch, batches: Iterable[Batch]) -> Iterator[Sentences]:
        tool = cls(file, first.records)
        aligner = Aligner(file, Layout(cls.format, names=tool.fields[:2]), cls.usual_unit)
        for batch in batches:
            documents = [tool.document(record, place) for record, place in batch.placed()]
            aligned = aligner.align(documents)
            yield replace(
                aligned.sentences, original=_Records(batch, tool, [each.text for each in documents], aligned)
            )


@dataclass(frozen=True, eq=False)
class _Records(JsonOriginal):
    takes_chunks = True

    tool: Tool
    texts: list[str]
    aligned: Aligned

    def source(self) -> tuple[Sequence[str], Tokens]:
        return self.texts, self.aligned.tokens

    def write(self, tagging: Tagging) -> bytes:
        assert tagging.chunks
        found = map(
            in_unit, spans_of(tagging.chunks, self.aligned.tokens, self.texts), self.texts, self.aligned.units
        )
        return self.batch.written(list(map(self.tool.with_suggestions, self.batch.records, found)))


def in_unit(spans: list[Span], text: str, unit: str) -> list[Span]:
    if unit == CODE_POINTS:
        return spans
    at = positions(text, unit).tolist()
    return [span._replace(start=at[span.start], end=at[span.end]) for span in spans]
