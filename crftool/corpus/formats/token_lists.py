"""JSON records with a list of tokens and a list of labels, as Hugging Face's datasets are saved."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from crftool.arrays import offsets_of
from crftool.corpus.column import Column
from crftool.corpus.formats.records import Batch, Record
from crftool.corpus.guesses.file_format import TOKEN_FIELDS
from crftool.corpus.guesses.table import LABEL_HEADING
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.original import Original, Tagging
from crftool.corpus.sentences import Sentences, column_of_cells
from crftool.corpus.spans import Place
from crftool.safe_text import quoted
from crftool.settings import TOKENS

USUAL_LABEL_FIELD = "labels"


@dataclass(frozen=True, eq=False)
class _Records(Original):
    is_always_utf8 = True

    batch: Batch
    lengths: list[int]
    label_field: str
    are_numbers: bool

    def write(self, tagging: Tagging) -> bytes:
        texts = tagging.labels.texts()
        labels = (int(x) if self.are_numbers and x.isdecimal() else x for x in texts)
        return self.batch.written([
            {**record, self.label_field: list(itertools.islice(labels, length))}
            for record, length in zip(self.batch.records, self.lengths, strict=True)
        ])  # fmt: skip


def read(file: OpenFile, batches: Iterable[Batch]) -> Iterator[Sentences]:
    layout = None
    for batch in batches:
        if layout is None:
            layout, label_field, are_numbers = _settle(file, batch)
        placed = list(zip(batch.records, batch.places, strict=True))
        lengths = [len(_list(record, layout.names[0], place)) for record, place in placed]
        columns = tuple(_column(placed, lengths, name) for name in layout.names)
        lines = np.repeat(np.array([place.line for place in batch.places], np.int64), lengths)
        offsets = offsets_of([length for length in lengths if length])
        original = _Records(batch, lengths, label_field, are_numbers)
        yield Sentences(columns, offsets, layout, ((0, file.name),), lines, original)


def _settle(file: OpenFile, batch: Batch) -> tuple[Layout, str, bool]:
    """The layout, the labels' field, and whether they are numbers. Other lists are further columns."""
    reading, shape = file.reading, file.expected.shape
    word_fields = [reading.word_column] if reading.word_column else TOKEN_FIELDS
    placed = zip(batch.records, batch.places, strict=True)
    record, place = next(
        ((record, place) for record, place in placed if any(map(record.get, word_fields))),
        (batch.records[0], batch.places[0]) if batch.records else ({}, Place(file.name, 1)),
    )
    word = next((name for name in word_fields if name in record), word_fields[0])
    length = len(_list(record, word, place)) if record else 0
    others = [
        name
        for name, value in record.items()
        if name != word and isinstance(value, list) and len(value) == length and _are_cells(value)
    ]
    label = reading.label_column or (shape.label_name if shape.label_name in others else None)
    if label is None:
        candidates = [name for name in others if LABEL_HEADING.fullmatch(name)] or others
        if file.purpose is Purpose.TAG:  # other lists may be features, which must not be written over
            candidates = [name for name in candidates if LABEL_HEADING.fullmatch(name)][-1:]
        elif len(candidates) != 1:
            options = " or ".join(f"--label-column {name}" for name in candidates)
            raise place.error(
                f"several lists may be the labels; use {options}" if options else _no_labels(word)
            )
        label = candidates[0] if candidates else None
    has_labels = label is not None and file.purpose is not Purpose.TAG
    are_numbers = any(isinstance(value, int) for value in record.get(label or "") or ())
    if are_numbers and has_labels and not (reading.label_names or shape.label_names):
        raise place.error(
            f"the labels in {quoted(label or '')} are numbers, and the file lacks their names;"
            " give those in order, as in --label-names O,B-PER,I-PER,B-ORG,I-ORG,B-LOC,I-LOC"
        )
    features = [name for name in others if name != label]
    if label and file.purpose is Purpose.LEARN and (rivals := [x for x in features if x.endswith("tags")]):
        file.remarks.choose(f"for other labels, --label-column {' or '.join(rivals)}")
    learned_field = None if shape.is_conllu else shape.label_name
    names = (word, *features, *([label] if label and has_labels else []))
    layout = Layout(
        TOKENS,
        len(names),
        names=names,
        label=len(names) - 1 if has_labels else None,
        unused=tuple(range(1, len(features) + 1)),
        label_names=(reading.label_names or shape.label_names) if are_numbers else (),
    )
    return layout, label or learned_field or USUAL_LABEL_FIELD, are_numbers


def _no_labels(word: str) -> str:
    return f"no list of labels is as long as {quoted(word)}; add one"


def _are_cells(values: Iterable[Any]) -> bool:
    return set(map(type, values)) <= {str, int}


def _list(record: Record, name: str, place: Place) -> list[Any]:
    values = record.get(name)
    if not isinstance(values, list) or not _are_cells(values):
        raise place.error(
            f"expected a list of strings in {quoted(name)}; see --word-column and --label-column"
        )
    return values


def _column(placed: list[tuple[Record, Place]], lengths: list[int], name: str) -> Column:
    cells: list[str] = []
    for (record, place), length in zip(placed, lengths, strict=True):
        values = _list(record, name, place)
        if len(values) != length:
            raise place.error(f"{quoted(name)} has {len(values)} items for {length} tokens; make them equal")
        cells += map(str, values)
    return column_of_cells(cells)
