"""Tables with a sentence in one cell of each row, and its tags in another. Tagging adds a cell to each."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from crftool.base import limits
from crftool.base.safe_text import json_text
from crftool.base.settings import SENTENCE_ROWS
from crftool.corpus.formats import token_lists
from crftool.corpus.formats.prodigy import Prodigy
from crftool.corpus.formats.records import Batch
from crftool.corpus.guesses.fields import Fields
from crftool.corpus.guesses.sentence_cells import (
    Dialect,
    SentenceColumns,
    has_gaps,
    items_in,
    labels_in,
    sentence_table,
)
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.original import ADDED_COLUMN
from crftool.corpus.places import Place
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.document import Record
from crftool.corpus.text.strings import to_bytes, to_text

BATCH_ROWS = 2_000


@dataclass(frozen=True, kw_only=True)
class _Rows(Batch):
    """A record for each of some rows. They are written back as those rows, with the labels added."""

    rows: list[list[str]]
    header: list[str]  # if it is to be written before them
    dialect: Dialect
    field: str
    has_spans: bool  # The field holds spans, which are written as JSON, and not labels.

    @property
    def stands_alone(self) -> bool:
        return bool(self.header)

    def written(self, records: Sequence[Record]) -> bytes:
        rows = [[*self.header, ADDED_COLUMN]] if self.header else []
        as_cell = json_text if self.has_spans else " ".join
        rows += [[*row, as_cell(x[self.field])] for row, x in zip(self.rows, records, strict=True)]
        if not self.dialect.has_quoting:
            return to_bytes("".join(self.dialect.separator.join(row) + "\n" for row in rows))
        text = io.StringIO()
        csv.writer(text, delimiter=self.dialect.separator, lineterminator="\n").writerows(rows)
        return to_bytes(text.getvalue())


class _Texts(Prodigy):
    """The reader and writer of records that hold only a raw text. They get spans in Prodigy's form."""

    format = SENTENCE_ROWS

    @classmethod
    def settle(cls, file: OpenFile, first: Batch) -> Fields:
        (name,) = first.records[0]
        return Fields(name, ADDED_COLUMN)


def read(file: OpenFile) -> Iterator[Sentences]:
    if not (table := sentence_table(file)):
        raise file.error("found no two columns with equally many words and labels; check --separator")
    dialect, columns = table
    return read_records(file, columns, _batches(file, dialect, columns))


def read_records(file: OpenFile, columns: SentenceColumns, batches: Iterator[Batch]) -> Iterator[Sentences]:
    """Yield the sentences of batches of the records that `record_of` makes."""
    if not columns.are_raw_texts(file):
        return token_lists.read_named(file, *fields_of(columns), batches)
    first = next(batches, None)
    return _Texts.read(file, first, chain([first], batches)) if first else iter(())


def fields_of(columns: SentenceColumns) -> tuple[str, str]:
    """Return the names of a record's fields of words and of labels."""
    names = columns.names
    return names[columns.words], ADDED_COLUMN if columns.labels is None else names[columns.labels]


def record_of(row: Sequence[str], columns: SentenceColumns, file: OpenFile, place: Place) -> Record:
    if len(row) != len(columns.names):
        cause = f"expected {len(columns.names)} cells, found {len(row)}"
        raise place.error(f"{cause}; give every row the same columns")
    if has_gaps(row[columns.words]):
        raise place.error("this list was saved with nan, None or ... in place of some words; restore them")
    words_field, labels_field = fields_of(columns)
    if columns.are_raw_texts(file):
        return {words_field: row[columns.words]}
    words = items_in(row[columns.words])
    if columns.labels is None or file.purpose is Purpose.TAG:
        return {words_field: words}
    return {words_field: words, labels_field: labels_in(row[columns.labels], len(words))}


def _batches(file: OpenFile, dialect: Dialect, columns: SentenceColumns) -> Iterator[Batch]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))
    blocks = file.text.blocks(limits.RECORD_BYTES)
    reader = dialect.reader(line + "\n" for _, block in blocks for line in to_text(block).split("\n")[:-1])

    def is_kept(row: list[str]) -> bool:
        """Whether a row has any text, or is a row of empty cells that must be written back."""
        return bool("".join(row).strip()) or (file.is_written_back and len(row) == len(columns.names))

    numbered = ((row, Place(file.name, reader.line_num)) for row in filter(is_kept, reader))
    try:
        header = next(numbered)[0] if columns.has_header else []
        is_first = True
        while placed := list(islice(numbered, BATCH_ROWS)):
            yield _Rows(
                [record_of(row, columns, file, place) for row, place in placed],
                [place for _, place in placed],
                style=replace(file.text.style, is_at_start=is_first),
                rows=[row for row, _ in placed],
                header=header if is_first else [],
                dialect=dialect,
                field=fields_of(columns)[1],
                has_spans=columns.are_raw_texts(file),
            )
            is_first = False
    except csv.Error as error:
        raise file.error(f"not valid CSV ({error}); check its quotes", reader.line_num) from None
