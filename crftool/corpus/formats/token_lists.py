"""JSON records with a list of tokens and a list of labels, as Hugging Face's datasets are saved."""

import itertools
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crftool.base.arrays import Offsets, offsets_of
from crftool.base.safe_text import json_excerpt, quoted
from crftool.base.settings import TOKENS
from crftool.corpus.formats.records import Batch, JsonOriginal
from crftool.corpus.guesses.fields import Fields, are_cells, fields_of_token_lists
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.original import Origin, Tagging
from crftool.corpus.places import Place, Places
from crftool.corpus.sentences import Sentences, column_of_cells
from crftool.corpus.spans.document import Record
from crftool.corpus.text.column import Column


@dataclass(frozen=True, eq=False)
class _Records(JsonOriginal):
    """A batch of records, which are written back with a model's labels as their lists of labels."""

    fields: Fields
    are_numbers: bool  # The file's labels are numbers, so the model's are written as numbers if they can be.
    firsts: Offsets  # each record's first token

    def origin(self, token: int) -> Origin:
        return Origin(self.batch.records[bisect_right(self.firsts, token) - 1].get("id"), {})

    def write(self, tagging: Tagging) -> bytes:
        labels = (int(x) if self.are_numbers and x.isdecimal() else x for x in tagging.labels.texts())
        records = [
            {**record, self.fields.label: list(itertools.islice(labels, len(record[self.fields.word])))}
            for record in self.batch.records
        ]
        return self.batch.written(records)


def read(file: OpenFile, first: Batch, batches: Iterable[Batch]) -> Iterator[Sentences]:
    """Yield the sentences of `batches`, which has all the file's batches, including `first`.

    The tokens are column 0 and the labels, unless the file is to be tagged, are the last. Other lists are the
    columns between.
    """
    place = first.places[0] if first.places else Place(file.name, 1)
    fields = fields_of_token_lists(file, first.records, place)
    label_lists = [each[fields.label] for each in first.records if are_cells(each.get(fields.label))]
    are_numbers = any(isinstance(label, int) for labels in label_lists for label in labels)
    return _sentences(file, fields, _layout(file, fields, are_numbers, place), are_numbers, batches)


def read_named(file: OpenFile, words: str, labels: str, batches: Iterable[Batch]) -> Iterator[Sentences]:
    """Yield the sentences of records that another format has made, with lists of strings in two fields."""
    fields, rest = Fields(words, labels), iter(batches)
    if (first := next(rest, None)) and first.records:
        present = {label for record in first.records for label in record.get(labels, ())}
        are_numbers = bool(present) and all(label.removeprefix("-").isdecimal() for label in present)
        layout = _layout(file, fields, are_numbers, first.places[0])
        yield from _sentences(file, fields, layout, False, itertools.chain([first], rest))


def _sentences(
    file: OpenFile, fields: Fields, layout: Layout, are_numbers: bool, batches: Iterable[Batch]
) -> Iterator[Sentences]:
    for batch in batches:
        lengths = [len(_cells_in(record, fields.word, place)) for record, place in batch.placed()]
        columns = tuple(_column(batch, lengths, name) for name in layout.names)
        places = Places.of_records(file.name, batch.places, np.array(lengths, np.int64))
        offsets = offsets_of([length for length in lengths if length])
        yield Sentences(
            columns, offsets, layout, places, _Records(batch, fields, are_numbers, offsets_of(lengths))
        )


def _layout(file: OpenFile, fields: Fields, are_numbers: bool, place: Place) -> Layout:
    inputs = (fields.word, *fields.others)
    label_names = (file.reading.label_names or file.expected.shape.label_names) if are_numbers else ()
    layout = Layout(
        TOKENS, len(inputs), names=inputs, unused=tuple(range(1, len(inputs))), label_names=label_names
    )
    if file.purpose is Purpose.TAG:
        return layout
    if are_numbers and not label_names:
        raise place.error(
            f"the labels in {quoted(fields.label)} are numbers, and the file lacks their names;"
            " give those in order, as in --label-names O,B-PER,I-PER,B-ORG,I-ORG,B-LOC,I-LOC"
        )
    return replace(layout, width=len(inputs) + 1, names=(*inputs, fields.label), label=len(inputs))


def _cells_in(record: Record, name: str, place: Place) -> list[Any]:
    if not are_cells(record.get(name)):
        raise place.error(
            f"expected a list of strings in {quoted(name)}, and found {json_excerpt(record.get(name))}"
        )
    return list(record[name])


def _column(batch: Batch, lengths: list[int], name: str) -> Column:
    """Return the records' lists of one name as a column. `lengths` has each record's number of tokens."""
    cells: list[str] = []
    for (record, place), length in zip(batch.placed(), lengths, strict=True):
        values = _cells_in(record, name, place)
        if len(values) != length:
            raise place.error(f"{quoted(name)} has {len(values)} items for {length} tokens; make them equal")
        cells += map(str, values)
    return column_of_cells(cells)
