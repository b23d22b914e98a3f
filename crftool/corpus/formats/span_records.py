"""What the annotation tools' JSON formats share: each record is a text, with spans of its characters."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from crftool.base.safe_text import json_excerpt, json_lines, quoted
from crftool.corpus.formats.records import Batch, JsonOriginal
from crftool.corpus.guesses.fields import Fields, fields_of_spans, text_advice
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile
from crftool.corpus.original import Origin, Tagging
from crftool.corpus.places import Place
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.document import Document, Record, Span, Status, checksum_of, spans_of
from crftool.corpus.spans.offsets import CODE_POINTS, in_unit
from crftool.corpus.spans.parsing import objects_in, span_in
from crftool.corpus.spans.reader import DocumentReader
from crftool.corpus.text.tokeniser import Tokens

CHECKSUM = "checksum"  # the key, in a suggestion's `meta`, of the checksum of the suggested spans
# These fields hold a tool's own bookkeeping, and do not describe a record's text.
NOT_DATA = ("id", "data", "answer", "tokens", "relations", "Comments", "annotator", "annotation_id")
OTHER_ANNOTATORS = "records of other annotators"


class Tool(ABC):
    """The reader and writer of one file of an annotation tool. Each tool has a subclass."""

    format: ClassVar[str]
    usual_fields: ClassVar[Fields]
    usual_unit: ClassVar[str] = CODE_POINTS  # what the tool's offsets count

    def __init__(self, file: OpenFile, fields: Fields) -> None:
        self.file = file
        self.fields = fields

    @classmethod
    def settle(cls, file: OpenFile, first: Batch) -> Fields:
        """Return the fields that hold the texts and the spans, judging by the file's first batch."""
        return fields_of_spans(file, first.records, cls.format)

    @abstractmethod
    def document(self, record: Record, place: Place) -> Document:
        """Return a record's text and spans, with any reason to leave it out."""

    def documents(self, batches: Iterable[Batch]) -> Iterator[Document]:
        """Yield a whole file's documents, to learn from or to score."""
        for batch in batches:
            yield from map(self.document, batch.records, batch.places)

    @abstractmethod
    def with_suggestions(self, record: Record, spans: list[Span]) -> Record:
        """Return the record as the tool imports it, with a model's spans for a person to check."""

    def bare_record(self, text: str) -> Record:
        """Return a record that has only a text."""
        return {self.fields.word: text}

    def text_in(self, record: Record, place: Place) -> str:
        if not isinstance(text := record.get(self.fields.word), str):
            raise place.error(f"found no text in {quoted(self.fields.word)}; {text_advice([record])}")
        return text

    def items_in(self, record: Record, place: Place) -> list[Any]:
        """Return the record's spans, as they are written."""
        items = record.get(self.fields.label) or []
        if not isinstance(items, list):
            raise place.error(
                f"expected a list of spans in {quoted(self.fields.label)}, and found {json_excerpt(items)}"
            )
        return items

    def data_of(self, record: Record) -> Record:
        """Return the fields that describe the record's text, as opposed to the work on it."""
        left_out = (*NOT_DATA, *self.fields[:2])
        return {name: value for name, value in record.items() if name not in left_out and name[:1] != "_"}

    def status_of(self, record: Record, spans: Sequence[Span]) -> Status:
        """Tell whether the spans are still a model's, by the marks that `suggest` and `tag` leave."""
        meta = record.get("meta")
        if isinstance(meta, dict) and CHECKSUM in meta and "doubt" in meta:
            return Status.PREDICTED if meta[CHECKSUM] == checksum_of(spans) else Status.ANNOTATED
        items = objects_in(record.get(self.fields.label))
        is_predicted = items and all(item.get("probability") is not None for item in items)
        return Status.PREDICTED if is_predicted else Status.UNSTATED

    def is_wanted(self, annotator: Any) -> bool:
        """Whether --annotator lets this annotator's work be read."""
        return self.file.reading.annotator in (None, str(annotator))

    def items_by_span(self, record: Record) -> dict[tuple[int, int, str], Any]:
        """Return the record's spans as they are written, keyed by start, end and label.

        This lets a span that a model finds again keep its id and other fields.
        """
        place = Place(self.file.name, 1)  # No error will name it, since reading checked the spans.
        return {span_in(item, place)[:3]: item for item in self.items_in(record, place)}

    def missing_spans_reason(self, record: Record) -> str | None:
        """Return the reason to leave out a record that has no field of spans, or None if it has one."""
        return None if self.fields.label in record else f"records without {quoted(self.fields.label)}"

    @classmethod
    def read(cls, file: OpenFile, first: Batch, batches: Iterable[Batch]) -> Iterator[Sentences]:
        """Yield the sentences of a file of this tool's. `batches` has all its batches, including `first`."""
        tool = cls(file, cls.settle(file, first))
        reader = DocumentReader(file, Layout(cls.format, names=tool.fields[:2]), cls.usual_unit)
        if not file.is_written_back:
            yield from reader.read_whole(tool.documents(batches))
            return
        for batch in batches:
            documents = list(map(tool.document, batch.records, batch.places))
            aligned = reader.read_batch(documents)
            original = _Records(batch, tool, [each.text for each in documents], aligned.tokens, reader.unit)
            yield replace(aligned.sentences, original=original)


@dataclass(frozen=True, eq=False)
class _Records(JsonOriginal):
    """A batch of a tool's records, which are written back with a model's spans."""

    takes_chunks = True

    tool: Tool
    texts: list[str]
    tokens: Tokens
    unit: str  # what the file's offsets count

    def source(self) -> tuple[Sequence[str], Tokens]:
        return self.texts, self.tokens

    def origin(self, token: int) -> Origin:
        record = self.batch.records[bisect_right(self.tokens.text_offsets, token) - 1]
        return Origin(record.get("id"), self.tool.data_of(record))

    def with_texts(self, texts: Sequence[str]) -> bytes:
        records = list(map(self.tool.bare_record, texts))
        # Any other kind of batch would keep more of its file than the texts.
        return self.batch.written(records) if type(self.batch) is Batch else json_lines(records)

    def write(self, tagging: Tagging) -> bytes:
        assert tagging.chunks
        found = spans_of(tagging.chunks, self.tokens, self.texts)
        records = [
            self.tool.with_suggestions(record, in_unit(spans, text, self.unit))
            for record, text, spans in zip(self.batch.records, self.texts, found, strict=True)
        ]
        return self.batch.written(records)
