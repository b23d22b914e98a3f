"""The rows of a `Frame`, read as what they resemble: JSON records, sentences beside their tags, or CSV."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from typing import Any, Literal, Protocol

from crftool.base.settings import CSV
from crftool.corpus.formats import columns, json_formats, sentence_rows
from crftool.corpus.formats.records import Batch
from crftool.corpus.frame import MISSING_WORD, Cells, Frame
from crftool.corpus.guesses.fields import are_cells
from crftool.corpus.guesses.sentence_cells import ROWS_JUDGED, sentence_columns
from crftool.corpus.guesses.unknown import IGNORED
from crftool.corpus.open_file import OpenFile
from crftool.corpus.original import ADDED_COLUMN, Original, Tagging
from crftool.corpus.places import Place
from crftool.corpus.reading import NONE
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.document import Record
from crftool.corpus.spans.parsing import is_span, span_in
from crftool.corpus.text.decoding import TextFile

BREAKS = re.compile("[\r\n\0]")  # In a cell, these characters are read as spaces.
HEADER_LINES = 1  # As in a spreadsheet, messages count the names as the first line of a table of tokens.

Kind = Literal["text", "labels", "spans"]  # what each cell of a column holds


class Output(Protocol):
    """The file that a frame's rows are written back to, in order."""

    def written(
        self, name: str, cells: list[Any], kind: Kind, is_last: bool, emptied: Collection[str] = ()
    ) -> bytes:
        """Return the bytes of the next rows, with the cells in the column `name`, and nulls in `emptied`."""


@dataclass(frozen=True, kw_only=True)
class _Rows(Batch):
    """A record for each of some rows. They are written back as the one field that has changed."""

    is_binary = True

    output: Output | None
    are_cells: bool = False  # The labels go into a new column, with spaces between them.

    def written(self, records: Sequence[Record]) -> bytes:
        assert self.output
        given = self.records[0]
        name = next(name for name, value in records[0].items() if value is not given.get(name))
        cells = [record[name] for record in records]
        if self.are_cells:
            return self.output.written(ADDED_COLUMN, list(map(" ".join, cells)), "text", self.is_last)
        if any(own and are_cells(own) for own in cells):
            return self.output.written(name, cells, "labels", self.is_last)
        cells = [[self._in_full(x) for x in own] if isinstance(own, list) else own for own in cells]
        removed = {key for old, new in zip(self.records, records, strict=True) for key in old.keys() - new}
        return self.output.written(name, cells, "spans", self.is_last, removed)

    def _in_full(self, item: Any) -> Any:
        """Return a span as an object with every tool's names for its fields. A column keeps those it has."""
        if not is_span(item):
            return item
        start, end, label, _, _ = span_in(item, self.places[0])
        fields = {"start": start, "end": end, "start_offset": start, "end_offset": end, "label": label}
        return {**fields, "labels": [label], **(item if isinstance(item, dict) else {})}


@dataclass(frozen=True, eq=False)
class _TokenRows(Original):
    """Some rows with a token on each, or none on those that end a sentence. They get a new column."""

    output: Output
    rows: range
    token_rows: list[int]
    is_last: bool

    @property
    def is_binary(self) -> bool:
        return True

    def write(self, tagging: Tagging) -> bytes:
        labels = dict(zip(self.token_rows, tagging.labels.texts(), strict=True))
        return self.output.written(ADDED_COLUMN, list(map(labels.get, self.rows)), "text", self.is_last)


def read(file: OpenFile, frame: Frame, output: Output | None = None) -> Iterator[Sentences]:
    named = (_with_class_names(cells, frame, file) for cells in frame.batches() if any(cells.values()))
    if not (first := next(named, None)):
        if output:
            raise file.error("has no rows to tag")
        return iter(())
    batches = chain([first], named)
    if any(isinstance(cell, list | dict) for cells in first.values() for cell in cells[:ROWS_JUDGED]):
        return json_formats.of_batches(file, _batches(file, batches, _record_of, output))
    first_rows = [list(first), *islice(_rows_of(first), ROWS_JUDGED)]
    table = sentence_columns(first_rows, file, is_headed=True)
    if not table:
        return _read_tokens(file, batches, output)

    def split(row: Record, place: Place) -> Record:
        return sentence_rows.record_of(list(map(_text_of, row.values())), table, file, place)

    has_cells = not table.are_raw_texts(file)
    rows = (replace(batch, are_cells=has_cells) for batch in _batches(file, batches, split, output))
    return sentence_rows.read_records(file, table, rows)


def _with_class_names(cells: Cells, frame: Frame, file: OpenFile) -> Cells:
    """Return the rows with names in place of the numbers of classes. A negative one is an unknown label."""

    def named(cell: Any, names: dict[int, str]) -> Any:
        if isinstance(cell, list):
            return [named(member, names) for member in cell]
        if type(cell) is int and cell not in names:
            raise file.error(f"the class {cell} has no name; correct the ClassLabel")
        return names[cell] if type(cell) is int else cell

    unknown = {int(mark): file.reading.blank for mark in IGNORED}
    changed = {name: unknown | dict(enumerate(names)) for name, names in frame.class_names.items()}
    return {name: named(own, changed[name]) if name in changed else own for name, own in cells.items()}


def _record_of(row: Record, _: Place) -> Record:
    return {name: "" if x is None else x for name, x in row.items() if x is not None or name == "text"}


def _batches(
    file: OpenFile,
    batches: Iterable[Cells],
    record_of: Callable[[Record, Place], Record],
    output: Output | None,
) -> Iterator[_Rows]:
    done = 0
    for cells, following in pairwise(chain(batches, [{}])):
        rows = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
        places = [Place(file.name, number) for number in range(done + 1, done + len(rows) + 1)]
        yield _Rows(list(map(record_of, rows, places)), places, is_last=not following, output=output)
        done += len(rows)


def _text_of(cell: Any) -> str:
    """Return a cell as text. pandas turns a column of whole numbers into floats if any is missing."""
    return "" if cell is None else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _rows_of(cells: Cells) -> Iterator[tuple[str, ...]]:
    return zip(*(map(_text_of, own) for own in cells.values()), strict=True)


def _read_tokens(file: OpenFile, batches: Iterable[Cells], output: Output | None) -> Iterator[Sentences]:
    """Yield the sentences of a table with a token on each row, by way of its text as CSV."""
    row_count = 0

    def blocks() -> Iterator[bytes]:
        nonlocal row_count
        for cells in batches:
            text = io.StringIO()
            rows = [[BREAKS.sub(" ", cell) for cell in row] for row in _rows_of(cells)]
            csv.writer(text, lineterminator="\n").writerows(rows if row_count else [list(cells), *rows])
            row_count += len(rows)
            yield text.getvalue().encode(errors="replace")

    reading = replace(file.reading, input_format=CSV, separator=",", header=True, comments=NONE)
    parts = columns.read(replace(file, text=TextFile.of_blocks(file.name, blocks()), reading=reading))
    done = 0
    for part, following in pairwise(chain((part for part in parts if part.tokens), [None])):
        assert part
        if (is_missing := part.words.where(lambda word: not word)).any():
            raise part.error(MISSING_WORD, int(is_missing.argmax()))
        token_rows = (part.places.lines - 1 - HEADER_LINES).tolist()
        rows = range(done, token_rows[-1] + 1 if following else row_count)
        original = _TokenRows(output, rows, token_rows, is_last=not following) if output else None
        yield replace(part, original=original)
        done = rows.stop
