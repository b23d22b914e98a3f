"""Texts with a model's spans, as a new file for an annotation tool to import."""

from collections.abc import Iterable
from typing import NamedTuple

from crftool.base.settings import LABEL_STUDIO
from crftool.corpus.formats.doccano import Doccano
from crftool.corpus.formats.label_studio import LabelStudio
from crftool.corpus.formats.prodigy import Prodigy
from crftool.corpus.formats.records import Batch
from crftool.corpus.formats.span_records import CHECKSUM, Tool
from crftool.corpus.guesses.fields import Fields
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import Expectation, OpenFile, Purpose
from crftool.corpus.places import PROGRAM
from crftool.corpus.reading import Reading
from crftool.corpus.shape import RowShape
from crftool.corpus.spans.document import Record, Span, checksum_of
from crftool.corpus.spans.offsets import in_unit
from crftool.corpus.text.decoding import TextFile

TOOLS: dict[str, type[Tool]] = {tool.format: tool for tool in (Doccano, Prodigy, LabelStudio)}


class NewRecord(NamedTuple):
    """A text and a model's spans in it, to be written as one record."""

    text: str
    spans: list[Span]  # with offsets in code points
    meta: Record  # entries to add to the record's `meta`
    data: Record  # the other fields of the record that the text is from


class Project(NamedTuple):
    """The format, field names and unit of offsets that a tool's project expects in what it imports."""

    format: str
    fields: Fields
    unit: str

    @classmethod
    def of(cls, form: str, reading: Reading, pool: Layout, shape: RowShape) -> "Project":
        """Return the project for the format `form`. `pool` is the layout of the file that the texts are from.

        The field names are the user's, or else those of the pool or of the model's corpus if it is from this
        tool, or else the tool's usual ones.
        """
        tool = TOOLS[form]
        word, label, _ = tool.usual_fields
        if pool.format == form:
            word, label = pool.names
        elif shape.format == form:
            word, label = shape.word_name or word, shape.label_name or label
        if form == LABEL_STUDIO and pool.format in TOOLS and reading.word_column:
            word = reading.word_column
        if form == LABEL_STUDIO and ":" in (reading.label_column or ""):
            label = str(reading.label_column)
        learned_unit = shape.offsets if shape.format == form else None
        return cls(form, Fields(word, label), reading.offsets or learned_unit or tool.usual_unit)


def written(records: Iterable[NewRecord], project: Project) -> bytes:
    """Return the file, in UTF-8. Each record is as `tag` would write it, had it been given the bare text."""
    file = OpenFile(TextFile(PROGRAM, "utf-8"), Reading(), Expectation(Purpose.TAG))
    tool = TOOLS[project.format](file, project.fields)
    filled = []
    for text, found, meta, data in records:
        spans = in_unit(found, text, project.unit)
        own_meta = data["meta"] if isinstance(data.get("meta"), dict) else {}
        record = {project.fields.word: text, "meta": {**own_meta, **meta, CHECKSUM: checksum_of(spans)}}
        # Label Studio may show any field of the data. doccano's import fails on a field that a record lacks.
        if project.format == LABEL_STUDIO:
            record = {**data, **record}
        filled.append(tool.with_suggestions(record, spans))
    return Batch((), (), is_array=project.format == LABEL_STUDIO, is_first=True, is_last=True).written(filled)
