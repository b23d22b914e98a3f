"""Columns as CRF++ reads them, for the drop-in commands: every line is a row, and nothing is guessed."""

from collections.abc import Iterator
from dataclasses import replace

from crftool.base import limits
from crftool.corpus.cells import split_cells
from crftool.corpus.formats import tables
from crftool.corpus.formats.tables import check_widths, whole_rows
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile, Purpose
from crftool.corpus.original import Table
from crftool.corpus.places import Places
from crftool.corpus.reading import BLANKS, LITERAL
from crftool.corpus.sentences import Sentences, column_of_cells


def read(file: OpenFile) -> Iterator[Sentences]:
    """Yield a file's sentences in batches.

    Rows to learn from must all have the same width. Rows to tag need only the columns that the template
    reads.
    """
    are_examples = file.expected.shape.are_examples
    divide = tables.after_any_line if are_examples else tables.after_last_blank_line(BLANKS)
    required = None
    if file.purpose is Purpose.TAG:
        required = Layout(LITERAL, max(file.expected.columns_read or [0]) + 1, is_ragged=True)
    for first_line, text in tables.whole_sentences(file, divide):
        cells = split_cells(text, (file.name, first_line), BLANKS)
        if not len(cells.widths):
            continue
        if cells.usual_width > limits.COLUMNS:
            raise file.error(f"more than {limits.COLUMNS:,} columns; put one token on a line", first_line)
        required = required or Layout(LITERAL, cells.usual_width)
        check_widths(file, required, cells, text, first_line)

        rows = whole_rows(cells, text, first_line, BLANKS)
        width = int(cells.widths.min())
        columns = rows if cells.is_even else tuple(map(cells.ragged_column, range(width)))
        layout = Layout(
            LITERAL, width, label=width - 1 if file.purpose is Purpose.LEARN and width > 1 else None
        )
        original = Table(rows, cells.offsets[:0] if are_examples else cells.offsets[1:] - 1)
        yield Sentences(columns, cells.offsets, layout, Places.in_file(file.name, cells.lines), original)


def of_rows(rows: list[list[str]]) -> Sentences:
    """Return one sentence from a program's rows, which may be ragged and are written back whole."""
    width = min(map(len, rows))
    sentences = Sentences.of([[row[:width] for row in rows]])
    original = Table([column_of_cells(["\t".join(row) for row in rows])], sentences.offsets[1:] - 1)
    return replace(sentences, layout=Layout(LITERAL, width), original=original)
