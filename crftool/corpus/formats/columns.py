"""Tables with a token on each row: CoNLL's columns, and what spreadsheets save."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crftool.corpus.cells import Cells, split_cells, split_line
from crftool.corpus.chunks import OUTSIDE
from crftool.corpus.column import Column
from crftool.corpus.formats import batches
from crftool.corpus.formats.spreadsheet import Spreadsheet
from crftool.corpus.guesses import diagnosis
from crftool.corpus.guesses.asides import DOCUMENT_START, cannot_be_row, find_asides
from crftool.corpus.guesses.numbering import sentence_starts
from crftool.corpus.guesses.roles import chunking_of, with_roles
from crftool.corpus.guesses.table import table_of
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.original import ADDED_COLUMN, Aside, Original, Table
from crftool.corpus.reading import BLANKS
from crftool.corpus.sentences import Sentences
from crftool.corpus.strings import to_text
from crftool.settings import CSV

# How many of a ragged row's last cells are read; otherwise one, the label.
LAST_CELLS = {Purpose.TAG: 0, Purpose.COMPARE: 2}


def read(file: OpenFile) -> Iterator[Sentences]:
    diagnosis.check_is_table(file)
    parser = _Parser(file)
    if file.expected.shape.are_examples:
        divide: batches.Divider = batches.after_any_line
    elif parser.layout.sentence is None:
        divide = batches.after_last_blank_line(parser.layout.separator)
    else:
        divide = parser.last_sentence_start
    for first_line, text in batches.whole_sentences(file, divide):
        yield parser.parse(text, first_line)


def check_widths(file: OpenFile, layout: Layout, cells: Cells, text: bytes, first_line: int) -> None:
    is_wrong = cells.widths < layout.width if layout.is_ragged else cells.widths != layout.width
    if is_wrong.any():
        row = int(is_wrong.argmax())
        line = int(cells.lines[row])
        shown = to_text(text.split(b"\n")[line - first_line])
        advice = diagnosis.width_advice(shown, layout, at_top=row == 0 and first_line == 1)
        expected = f"expected {'at least ' * layout.is_ragged}{layout.width} columns"
        raise file.error(f"{expected}, found {cells.widths[row]}; {advice}", line)


def whole_rows(cells: Cells, text: bytes, first_line: int, separator: str) -> tuple[Column, ...]:
    """Every cell of rows that may be ragged, for writing back."""
    if cells.is_even:
        return cells.columns(int(cells.widths.max(initial=1)))
    lines = to_text(text).split("\n")
    rows = (split_line(lines[line - first_line], separator) for line in cells.lines.tolist())
    return (Column.of(map("\t".join, rows)),)


class _Parser:
    """Settles a file's layout from its sample, and then parses its batches."""

    def __init__(self, file: OpenFile) -> None:
        self.file = file
        self.layout, cells, self.heading_lines = table_of(file)
        self.labels = set(file.expected.labels.names if file.expected.labels else ())
        if not len(cells.widths):
            return
        check_widths(file, self.layout, cells, file.sample, 1)
        sample = self._sentences(cells)
        diagnosis.check_sample(sample, file.reading)
        self.layout = with_roles(sample, file.reading, file.expected)
        if self.layout.label is not None:
            labels = sample.columns[self.layout.label]
            chunking = chunking_of(labels)
            self.layout = replace(self.layout, spelling=chunking.spelling if chunking else None)
            self.labels.update(labels.values.as_texts(), [chunking.outside] if chunking else [])

    def parse(self, text: bytes, first_line: int) -> Sentences:
        cells, asides = self._cells(text, first_line)
        for line, aside in asides.items():
            if line not in self.heading_lines:
                self.file.remarks.counts[
                    "document marks" if aside.startswith(DOCUMENT_START) else "comments"
                ] += 1
        sentences = self._sentences(cells)
        if not self.file.purpose.writes_back:
            return sentences
        return replace(sentences, original=self._original(sentences, cells, asides, text, first_line))

    def last_sentence_start(self, block: bytes, first_line: int) -> int | None:
        """Where sentences are told apart by a column. The block may start within one."""
        sentences = self._sentences(self._cells(block, first_line)[0])
        if len(sentences) < 3:
            return None
        lines_before = int(sentences.lines[sentences.offsets[-2]]) - first_line
        return len(block) - len(block.split(b"\n", lines_before)[-1])

    def _cells(self, text: bytes, first_line: int) -> tuple[Cells, dict[int, str]]:
        layout, place = self.layout, (self.file.name, first_line)
        asides = find_asides(
            text,
            first_line,
            self.file.reading.comments,
            lambda line: cannot_be_row(line, layout, self.labels),
        )
        for line in self.heading_lines:
            if 0 <= line - first_line < text.count(b"\n"):
                asides[line] = to_text(text.split(b"\n", line)[line - first_line])
        cells = split_cells(text, place, layout.separator, layout.width, asides)
        is_unsettled = layout.separator == BLANKS and not self.file.reading.separator and not layout.is_ragged
        if is_unsettled and (cells.widths != layout.width).any() and layout.width > 1:
            tabbed = split_cells(text, place, "\t", layout.width, asides)  # some token may hold a space
            if np.sum(tabbed.widths != layout.width) < np.sum(cells.widths != layout.width):
                cells = tabbed
        check_widths(self.file, layout, cells, text, first_line)
        return cells, dict(sorted(asides.items()))

    def _sentences(self, cells: Cells) -> Sentences:
        layout, offsets = self.layout, cells.offsets
        if layout.is_ragged:
            from_end = LAST_CELLS.get(self.file.purpose, 1)
            columns = tuple(map(cells.ragged_column, [*range(layout.width - from_end), *range(-from_end, 0)]))
        else:
            columns = cells.columns(layout.width)
        if layout.sentence is not None and len(cells.lines):
            offsets = np.union1d(offsets[[0, -1]], np.flatnonzero(sentence_starts(columns[layout.sentence])))
        return Sentences(columns, offsets, layout, ((0, self.file.name),), cells.lines)

    def _original(
        self, sentences: Sentences, cells: Cells, asides: dict[int, str], text: bytes, first_line: int
    ) -> Original:
        layout = self.layout
        header_line = max(self.heading_lines) if layout.has_header else None
        if layout.format == CSV:
            return Spreadsheet(text, first_line, cells.lines, header_line, layout)
        lines, kept = text.split(b"\n") if asides else [], []
        for (line, aside), row in zip(
            asides.items(), np.searchsorted(cells.lines, list(asides)), strict=True
        ):
            row_like = split_line(aside, layout.separator)
            if line == header_line:
                aside = "\t".join([*layout.names, ADDED_COLUMN])
            elif (
                aside.startswith(DOCUMENT_START) and len(row_like) == layout.width
            ):  # conlleval needs even rows
                aside = "\t".join([*row_like, OUTSIDE])
            is_spaced = line - first_line + 2 < len(lines) and not lines[line - first_line + 1].strip()
            kept.append(Aside(int(row), aside + "\n" * (is_spaced and row in cells.offsets)))
        rows = (
            whole_rows(cells, text, first_line, layout.separator) if layout.is_ragged else sentences.columns
        )
        before_blank_lines = cells.offsets[1:] - 1
        if self.file.expected.shape.are_examples:
            before_blank_lines = before_blank_lines[:0]
        elif layout.sentence is not None and not text.endswith(b"\n\n"):
            before_blank_lines = before_blank_lines[:-1]
        return Table(rows, before_blank_lines, kept)
