"""The entry point for reading: it turns a file in any format into `Sentences`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from crftool.base import limits, settings
from crftool.base.machine import free_memory
from crftool.corpus.description import describe, is_obvious
from crftool.corpus.folders import expanded, files_in
from crftool.corpus.frame import Frame
from crftool.corpus.guesses.file_format import SEQ_NAMES, format_of, is_brat
from crftool.corpus.guesses.joined_columns import check_columns_match, check_labels_are_whole
from crftool.corpus.labels.retyping import Retyping
from crftool.corpus.layout import Layout
from crftool.corpus.notes import Note, announce
from crftool.corpus.open_file import Expectation, OpenFile, Purpose
from crftool.corpus.places import PROGRAM
from crftool.corpus.reading import LITERAL, Reading, Source
from crftool.corpus.sentences import Sentences
from crftool.corpus.spelling import with_new_types, with_spelling
from crftool.corpus.text.decoding import STDIN, TextFile
from crftool.corpus.text.twins import Echo

MEMORY_PER_BYTE = 12  # the fewest bytes that any training run needs for each byte of its corpus

# Each format has a module in formats/, which is imported when it is needed. The rest are formats of records.
MODULES = {
    settings.COLUMNS: "columns",
    settings.CSV: "columns",
    LITERAL: "literal",
    settings.CONLLU: "conllu",
    settings.CRFSUITE: "crfsuite",
    settings.WORD_TAG: "word_tag",
    settings.SENTENCE_ROWS: "sentence_rows",
    settings.SEQ: "seq",
    settings.SEGMENTED: "segmented",
    settings.TEXT: "raw_text",
    settings.PARQUET: "parquet",
    settings.BRAT: "brat",
    settings.SPACY: "docbin",
    settings.XML: "inline_xml",
    settings.ENAMEX: "enamex",
    settings.PUBTATOR: "pubtator",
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
                check_columns_match(batch, self.file.expected)
                check_labels_are_whole(batch, self.file.expected)
                self.layout = batch.layout
            yield batch.as_examples() if self.file.expected.shape.are_examples else batch

    def _of_file(self) -> Iterator[Sentences]:
        name = self.file.reading.input_format or format_of(self.file)
        if self.file.purpose is Purpose.COMPARE and name not in (settings.COLUMNS, settings.CSV):
            raise self.file.error(
                "this format has no column for predictions; score it with a model, without --tagged"
            )
        module = import_module(f"crftool.corpus.formats.{MODULES.get(name, 'json_formats')}")
        batches: Iterator[Sentences] = module.read(self.file)
        return batches

    def _of_program(self, items: Sequence[Any] | Frame) -> Iterator[Sentences]:
        """Yield one source that a program gave: a table, records, tokens with attributes, words or rows."""
        from crftool.corpus.formats import frames, json_formats, pairs, program

        file, tokeniser = self.file, self.file.expected.shape.tokeniser
        if isinstance(items, Frame):
            yield from frames.read(file, items)
            return
        if items and (all(isinstance(item, dict) for item in items) or pairs.is_pair(items[0])):
            yield from json_formats.of_program(file, items)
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

    def notes(self) -> tuple[Note, ...]:
        """Return the messages that say how the file was read, and what did not fit."""
        file, layout = self.file, self.layout
        warnings = (*file.remarks.warnings(file.name), *self._warnings_of_absent_types())
        if layout is None or (file.purpose is not Purpose.LEARN and is_obvious(layout, file.remarks)):
            return warnings
        text = describe(file.name, layout, file.remarks)
        return Note(text, gist=text.replace(file.name, "", 1)), *warnings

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
        if Path(path).is_dir():
            yield from map(str, files_in(path))
        elif is_brat(path):
            yield from (str(Path(path).with_suffix(suffix)) for suffix in (".txt", ".ann"))
        elif Path(path).name in SEQ_NAMES:
            yield from (str(Path(path).with_name(name)) for name in SEQ_NAMES)


def read_batches(
    sources: Sequence[Source],
    reading: Reading,
    expected: Expectation,
    echo: Echo | None = None,
    take_notes: Callable[[list[Note]], None] = announce,
) -> Iterator[Sentences]:
    """Yield the batches of several sources, and at the end of each say how it was read."""
    for source in sources:
        notes: list[Note] = []
        for reader in readers_of([source], reading, expected, echo):
            yield from reader
            notes += reader.notes()
        take_notes(notes)


def readers_of(
    sources: Sequence[Source], reading: Reading, expected: Expectation, echo: Echo | None = None
) -> Iterator[Reader]:
    """Yield a reader for each source, or for each of its files if it is a folder."""
    return (Reader(each, reading, expected, echo=echo) for each in expanded(sources, reading, expected))
