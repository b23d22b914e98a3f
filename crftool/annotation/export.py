"""Suggestions as files that annotation tools import, and that `learn` reads once they are corrected."""

from crftool.annotation.suggestion import Selection, Suggestion
from crftool.corpus.formats import new_records
from crftool.corpus.formats.new_records import NewRecord, Project
from crftool.corpus.reading import BLANK, Reading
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


def exported(selection: Selection, form: str, reading: Reading, shape: RowShape) -> bytes:
    """Return the file, in UTF-8. The reading is the pool's, and the shape is the model's."""
    if form == COLUMNS:
        return to_bytes("".join(map(_as_columns, selection.suggestions)))
    project = Project.of(form, reading, selection.layout, shape)
    return new_records.written(map(_as_record, selection.suggestions), project)


def _as_record(suggestion: Suggestion) -> NewRecord:
    """Make a record. The sentence's place goes in `meta`, since the tools give each record a new id."""
    place = {name: getattr(suggestion, name) for name in ("file", "line", "record", "id", "start")}
    meta = {name: value for name, value in place.items() if value is not None}
    meta["doubt"] = round(suggestion.doubt, 3)
    return NewRecord(suggestion.text, suggestion.spans, meta, dict(suggestion.data))


def _as_columns(suggestion: Suggestion) -> str:
    lines = []
    for row, label in zip(suggestion.rows, suggestion.labels, strict=True):
        cells = [cell.translate(AS_SPACES) or BLANK for cell in row]
        lines.append("\t".join([*cells, label]) + "\n")
    return "".join(lines) + "\n"
