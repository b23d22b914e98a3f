"""Tables with a token on each row: CoNLL's columns, and what spreadsheets save."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from crftool.base.arrays import Offsets
from crftool.base.lazy import cached_property
from crftool.base.settings import CSV
from crftool.corpus.cells import Cells, split_cells, split_line, unquoted
from crftool.corpus.formats import tables
from crftool.corpus.formats.tables import check_widths, whole_rows
from crftool.corpus.guesses import diagnosis
from crftool.corpus.guesses.asides import DOCUMENT_START, cannot_be_row, find_asides, repeated_headers
from crftool.corpus.guesses.contents import chunking_of
from crftool.corpus.guesses.numbering import sentence_starts
from crftool.corpus.guesses.roles import with_roles
from crftool.corpus.guesses.table import header_of, table_of, with_spaced_labels
from crftool.corpus.labels.chunks import OUTSIDE
from crftool.corpus.labels.joining import split_label, values_by_column
from crftool.corpus.layout import END_OF_SENTENCE, Layout
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.original import ADDED_COLUMN, ADDED_PREFIX, Aside, Original, Table, Tagging
from crftool.corpus.places import Places
from crftool.corpus.reading import BLANKS
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.strings import to_bytes, to_text
from crftool.corpus.text.style import TextStyle

# This many of a ragged row's last cells are read. For any other purpose it is one, the label.
LAST_CELLS = {Purpose.TAG: 0, Purpose.COMPARE: 2}


def read(file: OpenFile) -> Iterator[Sentences]:
    """Yield a table's sentences in batches, as they arrive."""
    parser = _parser_for(file)
    if file.expected.shape.are_examples:
        divide: tables.Divider = tables.after_any_line
    elif parser.layout.ends_at_blank_lines:
        divide = tables.after_last_blank_line(parser.layout.separator)
    else:
        divide = parser.last_sentence_start
    for first_line, text in tables.whole_sentences(file, divide):
        yield parser.parse(text, first_line)


def _parser_for(file: OpenFile) -> "_Parser":
    """Return a parser for the file, with a layout that is guessed from its sample and checked."""
    diagnosis.check_is_table(file)
    layout, cells = table_of(file)
    known = file.expected.labels.names if file.expected.labels else []
    cells_of_labels = values_by_column(known) if file.expected.shape.joined else []
    parser = _Parser(file, layout, frozenset(known).union(*cells_of_labels))
    if not len(cells.widths):
        return parser
    check_widths(file, layout, cells, file.sample, 1)
    sample = parser.sentences(cells)
    diagnosis.check_sample(sample, file.reading)
    sample = replace(sample, layout=with_roles(sample, file.reading, file.expected))
    diagnosis.check_words(sample, file)
    if sample.layout.label is None:
        return replace(parser, layout=sample.layout)
    chunking = None if sample.layout.joined else chunking_of(sample.labels)
    layout = replace(sample.layout, spelling=chunking.spelling if chunking else None)
    return _Parser(file, layout, parser.labels | {*sample.labels.values.as_texts(), OUTSIDE})


@dataclass(frozen=True, eq=False)
class _Parser:
    """A parser of one file's lines, for a known layout.

    An *aside* is a line that is not a row: a header, a comment or a document mark.
    """

    file: OpenFile
    layout: Layout
    labels: frozenset[str]  # known labels, which tell a row that starts with # from a comment

    def parse(self, text: bytes, first_line: int) -> Sentences:
        """Return the sentences in some whole lines, and count their asides for the file's remarks."""
        cells, asides = self._cells(text, first_line)
        for line in asides.keys() - self.layout.lines_above:
            self.file.remarks.counts[self._category_of(asides[line])] += 1
        sentences = self.sentences(cells, self._header_lines(asides))
        if self.file.purpose.writes_back:
            original = self._original(sentences, cells, asides, text, first_line)
            sentences = replace(sentences, original=original)
        return sentences.with_joined_labels()

    @cached_property
    def _added(self) -> list[str]:
        """The headings of the columns that tagging adds."""
        names = self.layout.joined_names or self.file.expected.shape.joined_names
        return [ADDED_PREFIX + name for name in names] or [ADDED_COLUMN]

    @cached_property
    def _header(self) -> str | None:
        return header_of(self.file, self.layout) if self.layout.header_line else None

    def _is_header(self, line: str) -> bool:
        return line.removeprefix("\ufeff") == self._header

    def _header_lines(self, asides: dict[int, str]) -> list[int]:
        return [number for number, line in asides.items() if self._is_header(line)]

    def _category_of(self, aside: str) -> str:
        """Return the name under which the file's remarks count an aside."""
        if self._is_header(aside):
            return "repeated headers"
        return "document marks" if aside.startswith(DOCUMENT_START) else "comments"

    def last_sentence_start(self, block: bytes, first_line: int) -> int | None:
        """Return the offset of a block's last sentence, in a file whose numbering ends the sentences.

        The block may start within a sentence. The result is None if it has fewer than three.
        """
        sentences = self.sentences(self._cells(block, first_line)[0])
        if len(sentences) < 3:
            return None
        lines_before = int(sentences.places.lines[sentences.offsets[-2]]) - first_line
        return len(block) - len(block.split(b"\n", lines_before)[-1])

    def sentences(self, cells: Cells, header_lines: Sequence[int] = ()) -> Sentences:
        """Divide the rows into sentences. A header starts a new one, as it started a new file."""
        layout, offsets = self.layout, cells.offsets
        if layout.is_ragged:
            from_end = LAST_CELLS.get(self.file.purpose, 1)
            columns = tuple(map(cells.ragged_column, [*range(layout.width - from_end), *range(-from_end, 0)]))
        else:
            columns = cells.columns(layout.width)
        if layout.may_quote:
            columns = tuple(map(unquoted, columns))
        if not layout.ends_at_blank_lines:
            offsets = np.union1d(offsets[[0, -1]], np.flatnonzero(sentence_starts(columns, layout)))
        if layout.end_marks is not None:
            is_last = columns[layout.end_marks].where(lambda cell: END_OF_SENTENCE in cell)
            offsets = np.union1d(offsets, np.flatnonzero(is_last) + 1)
        if header_lines:
            offsets = np.union1d(offsets, np.searchsorted(cells.lines, header_lines))
        return Sentences(columns, offsets, layout, Places.in_file(self.file.name, cells.lines))

    def _cells(self, text: bytes, first_line: int) -> tuple[Cells, dict[int, str]]:
        """Return the cells of the rows, and the asides by their line numbers."""
        layout = self.layout
        reading = self.file.reading
        place = (self.file.name, first_line)
        asides = find_asides(
            text, first_line, reading.comments, lambda line: cannot_be_row(line, layout, self.labels)
        )
        for line in layout.lines_above:
            if 0 <= line - first_line < text.count(b"\n"):
                asides[line] = to_text(text.split(b"\n", line)[line - first_line])
        if self._header:
            asides |= repeated_headers(text, first_line, self._header)
        cells = split_cells(text, place, layout.separator, layout.width, asides)
        if layout.separator == BLANKS and not layout.is_ragged:
            cells = with_spaced_labels(cells, layout.width)

        # The sample could not tell tabs from blanks if none of its tokens had a space.
        may_be_tabbed = layout.separator == BLANKS and layout.width > 1 and not layout.is_ragged
        if may_be_tabbed and not reading.separator and (misfits := np.sum(cells.widths != layout.width)):
            tabbed = split_cells(text, place, "\t", layout.width, asides)
            cells = tabbed if np.sum(tabbed.widths != layout.width) < misfits else cells
        check_widths(self.file, layout, cells, text, first_line)
        return cells, dict(sorted(asides.items()))

    def _original(
        self, sentences: Sentences, cells: Cells, asides: dict[int, str], text: bytes, first_line: int
    ) -> Original:
        """Return what is needed to write these lines back with a model's labels."""
        layout = self.layout
        style = self.file.text.style
        if first_line > 1:
            style = replace(style, is_at_start=False)
        if layout.format == CSV:
            header_lines = self._header_lines(asides)
            return Spreadsheet(text, first_line, cells.lines, header_lines, layout, style, self._added)
        kept = []
        lines = text.split(b"\n")[:-1] if asides else []
        for line, aside in asides.items():
            row = int(np.searchsorted(cells.lines, line))
            following = lines[line - first_line + 1 : line - first_line + 2]
            has_blank_after = bool(following) and not following[0].strip() and row in cells.offsets
            kept.append(Aside(row, self._written_aside(aside) + ("\n" if has_blank_after else "")))

        before_blank_lines = cells.offsets[1:] - 1
        if self.file.expected.shape.are_examples:
            before_blank_lines = before_blank_lines[:0]
        elif not layout.ends_at_blank_lines and not text.endswith(b"\n\n"):
            before_blank_lines = before_blank_lines[:-1]
        rows = sentences.columns
        if layout.is_ragged or (layout.may_quote and b'"' in text):  # Then the columns lack something.
            rows = whole_rows(cells, text, first_line, layout.separator)
        is_from_spreadsheet = "\t" in (self._header or "")
        return Table(rows, before_blank_lines, kept, style if is_from_spreadsheet else None, len(self._added))

    def _written_aside(self, aside: str) -> str:
        """Return an aside as the output has it, where a header or a document mark gains cells."""
        cells = split_line(aside, self.layout.separator)
        if self._is_header(aside):
            return "\t".join([*self.layout.names, *self._added])
        if aside.startswith(DOCUMENT_START) and len(cells) == self.layout.width:
            # conlleval needs it to be as wide as the rows.
            return "\t".join([*cells, *[OUTSIDE] * len(self._added)])
        return aside


@dataclass(frozen=True, eq=False)
class Spreadsheet(Original):
    """The lines of a CSV file, each of which is written back as it is, quotes and all, with its label."""

    text: bytes
    first_line: int
    rows: Offsets  # [N] each token's line
    header_lines: Sequence[int]
    layout: Layout
    style: TextStyle
    added: Sequence[str]  # the headings of the columns that a label is split into

    @property
    def stands_alone(self) -> bool:
        return self.layout.header_line is not None or bool(self.style.byte_order_mark)

    def saved_style(self) -> TextStyle:
        return self.style

    def write(self, tagging: Tagging) -> bytes:
        lines = dict(enumerate(to_text(self.text).split("\n"), self.first_line))
        separator = self.layout.separator
        labels = tagging.labels.mapped(lambda x: self._quoted(split_label(x) if len(self.added) > 1 else [x]))
        added = dict(zip(self.rows.tolist(), labels.texts(), strict=True))
        added |= dict.fromkeys(self.header_lines, self._quoted(self.added))
        for number, cell in added.items():
            line = lines[number]
            empty_columns = len(split_line(line, separator)) - self.layout.width
            for _ in range(empty_columns):
                line = line.rpartition(separator)[0]
            lines[number] = line + separator + cell
        return to_bytes("\n".join(lines.values()))

    def _quoted(self, cells: Sequence[str]) -> str:
        line = io.StringIO()
        csv.writer(line, delimiter=self.layout.separator, lineterminator="").writerow(cells)
        return line.getvalue()
