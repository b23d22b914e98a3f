"""Suggestions as files that annotation tools import, and that `learn` reads once they are corrected."""

from collections.abc import Sequence

from crftool.annotation.suggestion import Suggestion
from crftool.corpus.formats import new_records
from crftool.corpus.formats.new_records import NewRecord
from crftool.corpus.reading import BLANK
from crftool.corpus.shape import RowShape
from crftool.errors import OptionError
from crftool.labels.label_set import LabelSet
from crftool.settings import COLUMNS, SUGGESTION_FORMATS
from crftool.text.strings import to_bytes

AS_SPACES = str.maketrans("\t\r\n", "   ")  # which a token from JSON may hold


def check_form(form: str, labels: LabelSet) -> None:
    if form not in SUGGESTION_FORMATS:
        raise OptionError(f"the format must be one of {', '.join(SUGGESTION_FORMATS)}")
    if form != COLUMNS and not all(parts.kind for parts in labels.chunking.parts.values()):
        raise OptionError(
            f"this model's chunks have no types, which {form}'s spans need; use --format columns"
        )


def exported(suggestions: Sequence[Suggestion], form: str, shape: RowShape, unit: str | None = None) -> bytes:
    """In UTF-8."""
    if form == COLUMNS:
        return to_bytes("".join(map(_as_columns, suggestions)))
    return new_records.written(map(_as_record, suggestions), form, shape, unit)


def _as_record(suggestion: Suggestion) -> NewRecord:
    meta = {"file": suggestion.file, "line": suggestion.line, "doubt": round(suggestion.doubt, 3)}
    if suggestion.record is not None:
        meta["record"] = suggestion.record
    return NewRecord(suggestion.text, suggestion.spans, meta)


def _as_columns(suggestion: Suggestion) -> str:
    lines = []
    for row, label in zip(suggestion.rows, suggestion.labels, strict=True):
        cells = [cell.translate(AS_SPACES) or BLANK for cell in row]
        lines.append("\t".join([*cells, label]) + "\n")
    return "".join(lines) + "\n"
