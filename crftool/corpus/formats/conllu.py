"""CoNLL-U: ten tab-separated columns, among lines that are not tokens and pass through untouched."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from crftool.base.arrays import Offsets, grouped
from crftool.base.safe_text import quoted
from crftool.base.settings import CONLLU
from crftool.corpus.cells import split_cells
from crftool.corpus.formats import tables
from crftool.corpus.formats.tables import check_widths
from crftool.corpus.guesses.contents import chunking_of, holds_labels, is_blank
from crftool.corpus.guesses.roles import column_number
from crftool.corpus.labels.chunks import OUTSIDE, Chunking
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile
from crftool.corpus.original import Original, Tagging
from crftool.corpus.places import Places
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column
from crftool.corpus.text.strings import to_bytes, to_text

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

    def filled(self, cell: str, label: str) -> str:
        """Return a cell of this field's column with the label in it. The cell's other pairs stay."""
        if not self.key:
            return label
        pairs = [] if cell == EMPTY else cell.split("|")
        at = next((k for k, pair in enumerate(pairs) if pair.partition("=")[0] == self.key), None)
        is_implied = label == EMPTY or (at is None and label == self.absent)
        new = [] if is_implied else [f"{self.key}={label.translate(ESCAPE_TABLE)}"]
        pairs = pairs + new if at is None else pairs[:at] + new + pairs[at + 1 :]
        return "|".join(sorted(pairs, key=str.lower) if self.column == FEATS else pairs) or EMPTY


NEW_FIELD = _Field(MISC, "Label")  # the place for a model's labels when no field has such labels


@dataclass(frozen=True, eq=False)
class _Treebank(Original):
    """Lines of CoNLL-U, which are written back with a model's labels in one field."""

    is_columns = True

    text: bytes
    rows: Offsets  # [N] each token's line in the text, from 0
    field: _Field

    def write(self, tagging: Tagging) -> bytes:
        lines = to_text(self.text).split("\n")
        column = self.field.column
        for row, label in zip(self.rows.tolist(), tagging.labels.texts(), strict=True):
            cells = lines[row].split("\t")
            cells[column] = self.field.filled(cells[column], label)
            lines[row] = "\t".join(cells)
        text = "\n".join(lines)
        return to_bytes(text if text.endswith("\n\n") or not len(self.rows) else text + "\n")


def read(file: OpenFile) -> Iterator[Sentences]:
    """Yield a treebank's sentences in batches, with the word in column 0 in place of ID."""
    sample = _parse(file, file.sample, 1)
    field = _choose_label_field(file, sample)
    names = tuple(str(field) if k == field.column else name for k, name in enumerate(NAMES))
    word = column_number(sample, "word_column", file.reading.word_column) or FORM
    for first_line, text in tables.whole_sentences(file, tables.after_last_blank_line("\t")):
        sentences = _parse(file, text, first_line)
        columns = list(sentences.columns)
        columns[0] = columns[word]  # Templates and models expect the word first, and nothing learns from ID.
        columns[field.column] = field.labels(sentences)
        layout = replace(UNLABELLED_LAYOUT, label=field.column, names=(NAMES[word], *names[1:]))
        original = _Treebank(text, sentences.places.lines - first_line, field)
        yield replace(sentences, columns=tuple(columns), layout=layout, original=original)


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
    skipped = [number for number, line in enumerate(text.split(b"\n"), first_line) if NOT_A_TOKEN.match(line)]
    cells = split_cells(text, (file.name, first_line), "\t", len(NAMES), skipped)
    check_widths(file, UNLABELLED_LAYOUT, cells, text, first_line)
    return Sentences(
        cells.columns(len(NAMES)), cells.offsets, UNLABELLED_LAYOUT, Places.in_file(file.name, cells.lines)
    )


def _pairs(cell: str) -> dict[str, str]:
    """Return the key=value pairs of a cell of FEATS or MISC, with the values unescaped."""
    pairs = (pair.partition("=") for pair in cell.split("|"))
    return {key: ESCAPE.sub(_unescaped, value) for key, _, value in pairs if value}


def _unescaped(escape: re.Match[str]) -> str:
    return "|" if escape[1] == "p" else "\\"


def _choose_label_field(file: OpenFile, sample: Sentences) -> _Field:
    """Return the field that the user names, or that the model learned, or that has its labels.

    Failing those it is UPOS, or NEW_FIELD if tagging would overwrite other labels in UPOS.
    """
    shape = file.expected.shape
    known = file.expected.labels
    keyed = _keyed_fields(sample)
    if file.reading.label_column:
        return _named_field(file.reading.label_column, sample, keyed)
    if shape.format == CONLLU:
        return _named_field(shape.label_name or str(shape.label), sample, keyed)
    if known is None:
        for field in keyed:
            if chunking_of(field.labels(sample)):
                file.remarks.choose(f"{field} holds chunk labels too (for those, --label-column {field.key})")
        return _Field(UPOS)
    for field in (_Field(UPOS), _Field(XPOS), *keyed):
        if sample.tokens and holds_labels(field.labels(sample), known.numbers):
            return field
    has_other_labels = not is_blank(sample.columns[UPOS])
    if file.purpose.writes_back and has_other_labels:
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
