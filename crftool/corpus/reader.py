"""The entry point for reading: it turns a file in any format into `Sentences`."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from crftool.base import limits, settings
from crftool.base.machine import free_memory
from crftool.base.safe_text import quoted
from crftool.corpus.backlog import Backlog
from crftool.corpus.description import describe, is_obvious
from crftool.corpus.formats import (
    brat,
    columns,
    conllu,
    crfsuite,
    literal,
    program,
    raw_text,
    segmented,
    token_lists,
    word_tag,
)
from crftool.corpus.formats.new_records import TOOLS
from crftool.corpus.formats.records import Batch, read_records
from crftool.corpus.guesses.fields import format_of_records, shows_its_labels, text_advice
from crftool.corpus.guesses.file_format import JSON, format_of, is_brat
from crftool.corpus.guesses.foreign import check_json_is_ours
from crftool.corpus.guesses.joined_columns import check_labels_are_whole
from crftool.corpus.labels.retyping import Retyping
from crftool.corpus.layout import Layout
from crftool.corpus.notes import Note, announce
from crftool.corpus.open_file import Expectation, OpenFile, Purpose
from crftool.corpus.places import PROGRAM, Place
from crftool.corpus.reading import LITERAL, Reading, Source
from crftool.corpus.sentences import Sentences
from crftool.corpus.spelling import with_new_types, with_spelling
from crftool.corpus.text.decoding import STDIN, TextFile
from crftool.corpus.text.twins import Echo

MEMORY_PER_BYTE = 12  # the fewest bytes that any training run needs for each byte of its corpus

LINE_FORMATS: dict[str, Callable[[OpenFile], Iterator[Sentences]]] = {
    settings.COLUMNS: columns.read,
    settings.CSV: columns.read,
    LITERAL: literal.read,
    settings.CONLLU: conllu.read,
    settings.CRFSUITE: crfsuite.read,
    settings.WORD_TAG: word_tag.read,
    settings.SEGMENTED: segmented.read,
    settings.TEXT: raw_text.read,
    settings.BRAT: brat.read,
}
# These readers get one batch from which to choose the fields, and then all the batches.
RECORD_FORMATS: dict[str, Callable[[OpenFile, Batch, Iterable[Batch]], Iterator[Sentences]]] = {
    settings.TOKENS: token_lists.read,
    **{name: tool.read for name, tool in TOOLS.items()},
}


class Reader:
    """An iterable over the batches of one file, or of a program's data.

    Each batch is yielded as soon as it has arrived. Some batches may hold no sentence.
    """

    def __init__(
        self,
        source: Source,
        reading: Reading,
        expected: Expectation,
        in_memory: bool = False,
        echo: Echo | None = None,
    ) -> None:
        most_bytes = min(limits.CORPUS_BYTES, free_memory() // MEMORY_PER_BYTE) if in_memory else None
        text = TextFile(source if isinstance(source, str) else PROGRAM, reading.encoding, most_bytes, echo)
        self.source = source
        self.file = OpenFile(
            text, expected.shape.completed(reading), expected, is_partial=source in reading.partial
        )
        self.layout: Layout | None = None
        self._named_types = Retyping(reading.types, reading.rename).names

    def __iter__(self) -> Iterator[Sentences]:
        for batch in self._of_file() if isinstance(self.source, str) else self._of_program(self.source):
            batch = with_spelling(replace(batch, reading=self.file.reading), self.file, self.layout)
            batch = with_new_types(batch, self.file)
            if batch.tokens:
                check_labels_are_whole(batch, self.file.expected)
                self.layout = batch.layout
            yield batch.as_examples() if self.file.expected.shape.are_examples else batch

    def _of_file(self) -> Iterator[Sentences]:
        name = self.file.reading.input_format or format_of(self.file)
        if self.file.purpose is Purpose.COMPARE and name not in (settings.COLUMNS, settings.CSV):
            raise self.file.error(
                "this format has no column for predictions; score it with a model, without --tagged"
            )
        if name in LINE_FORMATS:
            return LINE_FORMATS[name](self.file)
        return self._of_records(name, read_records(self.file))

    def _of_program(self, items: Sequence[Any]) -> Iterator[Sentences]:
        """Yield one source that a program gave: records, tokens with attributes, words or rows."""
        file, tokeniser = self.file, self.file.expected.shape.tokeniser
        if items and all(isinstance(item, dict) for item in items):
            places = [Place(PROGRAM, number) for number in range(1, len(items) + 1)]
            yield from self._of_records(file.reading.input_format or JSON, iter([Batch(items, places)]))
            return
        if program.has_attributes(items):
            yield program.of_labelled_tokens(file, items)
            return
        is_for_segmenter = tokeniser is not None and tokeniser.is_segmenter
        are_words = is_for_segmenter and all(isinstance(word, str) for words in items for word in words)
        if file.reading.input_format == settings.SEGMENTED or are_words:
            yield program.of_words(file, items)
        else:
            yield program.of_rows(items, file.reading, file.expected)

    def _of_records(self, name: str, batches: Iterator[Batch]) -> Iterator[Sentences]:
        """Yield the sentences of JSON records, reading ahead until a batch shows where the labels are."""
        file = self.file
        seen = Backlog[Batch]()
        sample = None  # the batch from which the format and the fields are settled
        for batch in batches:
            if sample is None and batch.records and name not in RECORD_FORMATS:
                check_json_is_ours(file, batch.records[0], batch.places[0])
            seen.append(batch)
            if file.is_written_back or shows_its_labels(file, batch.records):
                sample = batch
                break
            sample = sample or batch
        if sample is None:
            return
        found = name if name in RECORD_FORMATS else format_of_records(file, sample.records)
        if found is None:
            wanted = quoted(file.reading.word_column) if file.reading.word_column else "text or tokens"
            raise sample.places[0].error(f"this JSON has no field {wanted}; {text_advice(sample.records)}")
        yield from RECORD_FORMATS[found](file, sample, itertools.chain(seen, batches))

    def notes(self) -> tuple[Note, ...]:
        """Return the messages that say how the file was read, and what did not fit."""
        file, layout = self.file, self.layout
        warnings = (*file.remarks.warnings(file.name), *self._warnings_of_absent_types())
        if layout is None or (file.purpose is not Purpose.LEARN and is_obvious(layout, file.remarks)):
            return warnings
        return Note(describe(file.name, layout, file.remarks)), *warnings

    def _warnings_of_absent_types(self) -> Iterator[Note]:
        """Yield a warning if the user names a type that a file to learn from lacks, which may be a slip."""
        file = self.file
        absent = [name for name in self._named_types if name not in file.remarks.types]
        if absent and file.purpose is Purpose.LEARN:
            present = ", ".join(sorted(file.remarks.types - {""}))
            yield Note(f"{file.name}: has no type {', '.join(absent)}; it has {present}", is_warning=True)


def files_of(paths: Iterable[str]) -> Iterator[str]:
    """Yield every file that reading these paths would open."""
    for path in paths:
        yield "/dev/stdin" if path == STDIN else path
        if is_brat(path) and not Path(path).is_dir():
            yield from map(str, brat.pair_of(path))


def read_batches(
    sources: Sequence[Source], reading: Reading, expected: Expectation, echo: Echo | None = None
) -> Iterator[Sentences]:
    """Yield the batches of several files, and log at the end of each file how it was read."""
    for source in sources:
        reader = Reader(source, reading, expected, echo=echo)
        yield from reader
        announce(reader.notes())
