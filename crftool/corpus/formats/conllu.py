"""CoNLL-U: ten tab-separated columns, among lines that are not tokens and pass through untouched."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from crftool.base.arrays import Offsets, grouped
from crftool.base.safe_text import quoted
from crftool.base.settings import CONLLU
from crftool.corpus.cells import find_cells, replace_cells, split_cells
from crftool.corpus.formats import tables
from crftool.corpus.formats.tables import check_widths
from crftool.corpus.guesses import joined_columns
from crftool.corpus.guesses.contents import chunking_of, holds_labels, is_blank
from crftool.corpus.guesses.roles import column_number
from crftool.corpus.labels.chunks import OUTSIDE, Chunking
from crftool.corpus.labels.joining import JOINER, join_columns, split_column
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile
from crftool.corpus.original import Original, Tagging
from crftool.corpus.places import Places
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column
from crftool.corpus.text.strings import Strings, to_text

NAMES = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
FORM, UPOS, XPOS, FEATS, MISC = map(NAMES.index, ("FORM", "UPOS", "XPOS", "FEATS", "MISC"))
EMPTY = "_"
MOST_KEYS = 200  # how many keys of one column are considered as places for labels
KEYS_SHOWN = 20  # how many keys an error message lists
UNLABELLED_LAYOUT = Layout(CONLLU, len(NAMES), "\t", NAMES, unused=tuple(range(1, len(NAMES))))

# This matches a comment, a multi-word range such as 3-4, or an empty node such as 8.1.
NOT_A_TOKEN = re.compile(rb" *(?:#|\d+[-.]\d+\t)")
MULTI_WORD = re.compile(r" *(?P<first>\d{1,9})-(?P<last>\d{1,9})\t(?P<form>[^\t]*)")
# A vertical bar ends a value, so it is escaped as Universal Dependencies does it in SpacesAfter.
ESCAPE_TABLE = str.maketrans({"\\": "\\\\", "|": "\\p"})
ESCAPE = re.compile(r"\\([p\\])")


@dataclass(frozen=True)
class _Field:
    """A place for labels: a whole column, or one key of its key=value pairs."""

    column: int
    key: str | None = None
    absent: str = EMPTY  # the label of a token that lacks the key

    def __str__(self) -> str:
        return f"{NAMES[self.column]}:{self.key}" if self.key else NAMES[self.column]

    def labels(self, sentences: Sentences) -> Column:
        column = sentences.columns[self.column]
        key = self.key
        return column.mapped(lambda cell: _pairs(cell).get(key, self.absent)) if key else column

    def overlaps(self, other: "_Field") -> bool:
        return self.column == other.column and (self.key == other.key or not (self.key and other.key))

    def filled(self, cell: str, label: str) -> str:
        """Return a cell with the label as the value of this field's key. The cell's other pairs stay."""
        pairs = [] if cell == EMPTY else cell.split("|")
        at = next((k for k, pair in enumerate(pairs) if pair.partition("=")[0] == self.key), None)
        is_implied = label == EMPTY or (at is None and label == self.absent)
        new = [] if is_implied else [f"{self.key}={label.translate(ESCAPE_TABLE)}"]
        pairs = pairs + new if at is None else pairs[:at] + new + pairs[at + 1 :]
        return "|".join(sorted(pairs, key=str.lower) if self.column == FEATS else pairs) or EMPTY


NEW_FIELD = _Field(MISC, "Label")  # the place for a model's labels when no field has such labels


@dataclass(frozen=True, eq=False)
class _Treebank(Original):
    """Lines of CoNLL-U, which are written back with a model's labels in their fields."""

    is_columns = True

    text: bytes
    rows: Offsets  # [N] each token's line in the text, from 0
    fields: list[_Field]

    def write(self, tagging: Tagging) -> bytes:
        if not len(self.rows):
            return self.text
        text = Strings.of_bytes([self.text if self.text.endswith(b"\n\n") else self.text + b"\n"])
        columns = sorted({field.column for field in self.fields})
        starts, ends = find_cells(text.content, self.rows, columns)
        cells: dict[int, Column] = {}
        for field, labels in zip(self.fields, split_column(tagging.labels, len(self.fields)), strict=True):
            k = columns.index(field.column)
            if field.key:
                old = cells.get(k) or Column.of_spans(text.data, starts[:, k].copy(), ends[:, k].copy())
                cells[k] = Column.combined([old, labels], field.filled)
            else:
                cells[k] = labels
        return replace_cells(text, starts, ends, [cells[k] for k in sorted(cells)])


def read(file: OpenFile) -> Iterator[Sentences]:
    """Yield a treebank's sentences in batches, with the word in column 0 in place of ID."""
    sample = _parse(file, file.sample, 1)
    fields = _choose_label_fields(file, sample)
    word = column_number(sample, "word_column", file.reading.word_column) or FORM
    layout = _layout_of(word, fields)
    if layout.joined:
        _check_joined(file, sample, word, fields)
    for first_line, text in tables.whole_sentences(file, tables.after_last_blank_line("\t")):
        sentences = _parse(file, text, first_line)
        columns = list(sentences.columns)
        columns[0] = columns[word]  # Templates and models expect the word first, and nothing learns from ID.
        columns[fields[0].column] = join_columns([field.labels(sentences) for field in fields])
        original = _Treebank(text, sentences.places.lines - first_line, fields)
        yield replace(sentences, columns=tuple(columns), layout=layout, original=original)


def _layout_of(word: int, fields: list[_Field]) -> Layout:
    label, field_names = fields[0].column, tuple(map(str, fields))
    names = [*NAMES]
    names[label] = JOINER.join(field_names)
    layout = replace(UNLABELLED_LAYOUT, label=label, names=(NAMES[word], *names[1:]))
    if len(fields) == 1:
        return layout
    return replace(layout, joined=tuple(field.column for field in fields), joined_names=field_names)


def _check_joined(file: OpenFile, sample: Sentences, word: int, fields: list[_Field]) -> None:
    """Refuse fields that cannot be joined into a label, or that do not suit the model."""
    for field in fields:
        if field.column in (0, FORM, word):
            raise sample.error(f"--label-column names {field}, which identifies the word; leave it out")
    for one, other in itertools.combinations(fields, 2):
        if one.overlaps(other):
            raise sample.error(f"--label-column has {one if one.key else other} twice; name it once")
    joined_columns.check_model_splits(sample, len(fields), file.expected)


def surface_words(file: OpenFile) -> Iterator[tuple[Offsets, list[list[str]]]]:
    """Yield, for each batch, the number of each sentence's first line and each sentence's words.

    A multi-word token stands in place of the first of its words, and the others are empty.
    """
    for first_line, text in tables.whole_sentences(file, tables.after_last_blank_line("\t")):
        rows = _parse(file, text, first_line)
        forms, lines = rows.columns[FORM].texts(), rows.places.lines
        for number, line in enumerate(to_text(text).split("\n"), first_line):
            if match := MULTI_WORD.match(line):
                first = int(np.searchsorted(lines, number))
                word_count = int(match["last"]) - int(match["first"]) + 1
                for row in range(first, min(first + word_count, len(forms))):
                    forms[row] = match["form"] if row == first else ""
        if len(rows):
            yield lines[rows.offsets[:-1]], grouped(forms, rows.offsets.tolist())


def _parse(file: OpenFile, text: bytes, first_line: int) -> Sentences:
    skipped = first_line + _other_lines(text)
    cells = split_cells(text, (file.name, first_line), "\t", len(NAMES), skipped)
    check_widths(file, UNLABELLED_LAYOUT, cells, text, first_line)
    return Sentences(
        cells.columns(len(NAMES)), cells.offsets, UNLABELLED_LAYOUT, Places.in_file(file.name, cells.lines)
    )


def _other_lines(text: bytes) -> Offsets:
    """Return the numbers, from 0, of the lines that NOT_A_TOKEN matches."""
    lines = Strings.of_lines(text)
    starts = lines.bounds[:-1]
    # Three bytes settle nearly every line: it is a comment, or blank, or has an ID too short to be a range.
    first, second, third = (lines.data[starts + k] for k in range(3))
    is_other = first == ord("#")
    has_short_id = (first != ord(" ")) & ((second == ord("\t")) | (third == ord("\t")))
    unsettled = np.flatnonzero(~(is_other | has_short_id | (first == ord("\n"))))
    is_other[unsettled] = [bool(NOT_A_TOKEN.match(text, start)) for start in starts[unsettled].tolist()]
    return np.flatnonzero(is_other)


def _pairs(cell: str) -> dict[str, str]:
    """Return the key=value pairs of a cell of FEATS or MISC, with the values unescaped."""
    pairs = (pair.partition("=") for pair in cell.split("|"))
    return {key: ESCAPE.sub(_unescaped, value) for key, _, value in pairs if value}


def _unescaped(escape: re.Match[str]) -> str:
    return "|" if escape[1] == "p" else "\\"


def _choose_label_fields(file: OpenFile, sample: Sentences) -> list[_Field]:
    """Return the fields that the user names, or that the model learned, or else those that are guessed."""
    shape, given = file.expected.shape, file.reading.label_column
    keyed = _keyed_fields(sample)
    if given:
        is_one_key = any(given in (field.key, str(field)) for field in keyed)
        return [
            _named_field(name, sample, keyed) for name in ([given] if is_one_key else given.split(JOINER))
        ]
    if shape.format == CONLLU or (shape.joined and {*map(str.upper, shape.joined_names)} <= {*NAMES}):
        names = shape.joined_names or [shape.label_name or str(shape.label)]
        return [_named_field(name, sample, keyed) for name in names]
    if shape.joined and sample.tokens:
        fields = [_Field(UPOS), _Field(XPOS), _Field(FEATS), *keyed]
        columns = [field.labels(sample) for field in fields]
        if found := joined_columns.holding(columns, joined_columns.known_values(file.expected)):
            return [fields[k] for k in found]
    return [_guessed_field(file, sample, keyed)]


def _guessed_field(file: OpenFile, sample: Sentences, keyed: list[_Field]) -> _Field:
    """Return the field that has the model's labels.

    Failing that it is UPOS, or NEW_FIELD if tagging would overwrite other labels or write joined ones there.
    """
    known = file.expected.labels
    if known is None:
        for field in keyed:
            if chunking_of(field.labels(sample)):
                file.remarks.choose(f"{field} holds chunk labels too (for those, --label-column {field.key})")
        return _Field(UPOS)
    for field in (_Field(UPOS), _Field(XPOS), *keyed):
        if sample.tokens and holds_labels(field.labels(sample), known.numbers):
            return field
    has_other_labels = not is_blank(sample.columns[UPOS])
    if file.purpose.writes_back and (has_other_labels or file.expected.shape.joined):
        file.remarks.choose(f"the model's labels go in {NEW_FIELD} (see --label-column)")
        return NEW_FIELD
    return _Field(UPOS)


def _named_field(name: str, sample: Sentences, keyed: list[_Field]) -> _Field:
    """Return the field that a column's number or name, a key, or COLUMN:KEY stands for."""
    if name.isdecimal() or name.upper() in NAMES:
        return _Field(column_number(sample, "label_column", name) or 0)
    if matching := [field for field in keyed if name in (field.key, str(field))]:
        return matching[0]
    column, _, key = name.partition(":")
    if key and column.upper() in ("FEATS", "MISC"):
        return _Field(NAMES.index(column.upper()), key)
    choices = ", ".join([*NAMES[FORM + 1 :], *map(str, keyed[:KEYS_SHOWN])])
    raise sample.error(
        f"--label-column {quoted(name)} is no column or key here: there are {choices}, and MISC:KEY"
    )


def _keyed_fields(sample: Sentences) -> list[_Field]:
    """Return a field for each key in the sample's MISC and FEATS columns, up to MOST_KEYS for each."""
    fields = []
    for column in (MISC, FEATS):
        values: dict[str, set[str]] = {}
        for cell in sample.columns[column].values.as_texts():
            for key, value in _pairs(cell).items():
                values.setdefault(key, set()).add(value)
        for key, labels in itertools.islice(values.items(), MOST_KEYS):
            omits_outside = Chunking(sorted(labels)).marks_chunks and OUTSIDE not in labels
            fields.append(_Field(column, key, OUTSIDE if omits_outside else EMPTY))
    return fields
