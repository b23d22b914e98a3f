"""Writing suggested sentences as a file for an annotation tool, or as columns."""

from collections.abc import Sequence

from crftool.api.suggestion import Selection, Suggestion
from crftool.base.errors import OptionError
from crftool.base.settings import COLUMNS, SUGGESTION_FORMATS
from crftool.corpus.formats import new_records
from crftool.corpus.formats.new_records import NewRecord, Project
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.reading import BLANK, Reading
from crftool.corpus.shape import RowShape
from crftool.corpus.text.strings import to_bytes

AS_SPACES = str.maketrans("\t\r\n", "   ")  # A token from JSON may hold these characters.


def has_chunk_types(labels: LabelSet) -> bool:
    """Whether every label that has a role also has a type, as B-LOC does and a bare B does not."""
    return all(parts.type for parts in labels.chunking.parts.values())


def check_format(form: str, has_types: bool) -> None:
    """Refuse an unknown format, and a format of spans if the model's chunks have no types."""
    if form not in SUGGESTION_FORMATS:
        raise OptionError(f"the format must be one of {', '.join(SUGGESTION_FORMATS)}")
    if form != COLUMNS and not has_types:
        raise OptionError(
            f"this model's chunks have no types, which {form}'s spans need; use --format columns"
        )


def exported(selection: Selection, form: str, reading: Reading, shape: RowShape) -> bytes:
    """Return the content of a file of suggestions, in UTF-8.

    The reading is the pool's, and the shape is the model's.
    """
    if form == COLUMNS:
        return as_columns(selection.suggestions)
    return as_records(selection.suggestions, Project.of(form, reading, selection.layout, shape))


def as_records(suggestions: Sequence[Suggestion], project: Project) -> bytes:
    """Return the content of a file for an annotation tool to import."""
    return new_records.written(map(_as_record, suggestions), project)


def as_columns(suggestions: Sequence[Suggestion]) -> bytes:
    """Return the content of a file with a row for each token, which ends in the guessed label."""
    lines = []
    for suggestion in suggestions:
        for row, label in zip(suggestion.rows, suggestion.labels, strict=True):
            cells = [cell.translate(AS_SPACES) or BLANK for cell in row]
            lines.append("\t".join([*cells, label]) + "\n")
        lines.append("\n")
    return to_bytes("".join(lines))


def _as_record(suggestion: Suggestion) -> NewRecord:
    """Make a record. The sentence's place goes in `meta`, since the tools give each record a new id."""
    place = {name: getattr(suggestion, name) for name in ("file", "line", "record", "id", "start")}
    meta = {name: value for name, value in place.items() if value is not None}
    meta["doubt"] = round(suggestion.doubt, 3)
    return NewRecord(suggestion.text, suggestion.spans, meta, dict(suggestion.data))
