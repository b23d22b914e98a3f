"""Texts with a model's spans, as a new file for an annotation tool to import."""

from collections.abc import Iterable
from typing import NamedTuple

from crftool.corpus.formats.doccano import Doccano
from crftool.corpus.formats.label_studio import LabelStudio
from crftool.corpus.formats.prodigy import Prodigy
from crftool.corpus.formats.records import Batch
from crftool.corpus.formats.span_records import Tool, in_unit
from crftool.corpus.open_file import Expectation, OpenFile, Purpose
from crftool.corpus.places import PROGRAM
from crftool.corpus.reading import Reading
from crftool.corpus.shape import RowShape
from crftool.corpus.spans import Record, Span
from crftool.settings import LABEL_STUDIO
from crftool.text.decoding import TextFile

TOOLS: dict[str, type[Tool]] = {tool.format: tool for tool in (Doccano, Prodigy, LabelStudio)}


class NewRecord(NamedTuple):
    text: str
    spans: list[Span]  # in code points
    meta: Record


def written(records: Iterable[NewRecord], form: str, shape: RowShape, unit: str | None) -> bytes:
    """In UTF-8. Fields are named as in the model's own corpus, if that came from the same tool.

    So they are written as the tool's records would be, had the model been given their bare texts to tag.
    """
    word = shape.word_name if shape.format == form and shape.word_name else "text"
    file = OpenFile(TextFile(PROGRAM, "utf-8"), Reading(), Expectation(Purpose.TAG, shape=shape))
    tool = TOOLS[form](file, [{word: ""}])
    filled = [
        tool.with_suggestions({word: text, "meta": meta}, in_unit(spans, text, unit or tool.usual_unit))
        for text, spans, meta in records
    ]
    return Batch((), (), is_array=form == LABEL_STUDIO, is_first=True, is_last=True).written(filled)
