"""Suggestions as files that annotation tools import, and that `learn` reads once they are corrected."""

from collections.abc import Sequence

from crftool.annotation.suggestion import Suggestion
from crftool.corpus.formats.doccano import Doccano
from crftool.corpus.formats.label_studio import LabelStudio
from crftool.corpus.formats.prodigy import Prodigy
from crftool.corpus.formats.records import Batch
from crftool.corpus.formats.span_records import Tool, in_unit
from crftool.corpus.open_file import Expectation, OpenFile, Purpose
from crftool.corpus.places import PROGRAM
from crftool.corpus.reading import BLANK, Reading
from crftool.corpus.shape import RowShape
from crftool.corpus.spans import Record
from crftool.errors import OptionError
from crftool.labels.label_set import LabelSet
from crftool.settings import COLUMNS, DOCCANO, LABEL_STUDIO, PRODIGY, SUGGESTION_FORMATS
from crftool.text.decoding import TextFile
from crftool.text.strings import to_bytes

TOOLS: dict[str, type[Tool]] = {DOCCANO: Doccano, PRODIGY: Prodigy, LABEL_STUDIO: LabelStudio}
AS_SPACES = str.maketrans("\t\r\n", "   ")  # which a token from JSON may hold


def check_form(form: str, labels: LabelSet) -> None:
    if form not in SUGGESTION_FORMATS:
        raise OptionError(f"the format must be one of {', '.join(SUGGESTION_FORMATS)}")
    if form != COLUMNS and not all(parts.kind for parts in labels.chunking.parts.values()):
        raise OptionError(
            f"this model's chunks have no types, which {form}'s spans need; use --format columns"
        )


def exported(suggestions: Sequence[Suggestion], form: str, shape: RowShape, unit: str | None = None) -> bytes:
    """In UTF-8. Fields are named as in the model's own corpus, if that came from the same tool."""
    if form == COLUMNS:
        return to_bytes("".join(map(_as_columns, suggestions)))
    file = OpenFile(TextFile(PROGRAM, "utf-8"), Reading(), Expectation(Purpose.TAG, shape=shape))
    word = shape.word_name if shape.format == form and shape.word_name else "text"
    tool = TOOLS[form](file, [{word: ""}])

    def record(each: Suggestion) -> Record:
        origin = {"file": each.file, "line": each.line, "doubt": round(each.doubt, 3)}
        if each.record is not None:
            origin["record"] = each.record
        spans = in_unit(each.spans, each.text, unit or tool.usual_unit)
        return tool.with_suggestions({word: each.text, "meta": origin}, spans)

    batch = Batch((), (), is_array=form == LABEL_STUDIO, is_first=True, is_last=True)
    return batch.written(list(map(record, suggestions)))


def _as_columns(suggestion: Suggestion) -> str:
    rows = zip(suggestion.rows, suggestion.labels, strict=True)
    return (
        "".join(
            "\t".join([*(cell.translate(AS_SPACES) or BLANK for cell in row), label]) + "\n"
            for row, label in rows
        )
        + "\n"
    )
