"""Splitting lines of text into cells, and gathering cells into columns."""

import csv
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from crftool.base.arrays import Bytes, Offsets, offsets_of, ranges
from crftool.base.errors import InputError
from crftool.corpus.reading import BLANKS
from crftool.corpus.text.column import Column
from crftool.corpus.text.strings import Strings, to_bytes, to_text, with_slack
from crftool.kernels.text.rows import split_at_blanks, split_at_separator

CELL = re.compile(r"[^ \t\r\n]+")
QUOTED_CELL = re.compile(r'"[^",]*(?:""|,)(?:[^"]|"")*"')


@dataclass(frozen=True, eq=False)
class Cells:
    """The rows of some lines. Cell c is data[starts[c]:ends[c]], and cells are numbered row by row."""

    data: Bytes
    starts: Offsets
    ends: Offsets
    widths: Offsets  # [N] how many cells each row has
    lines: Offsets  # [N] each row's line number in the file
    offsets: Offsets  # [S + 1] the first row of each run of rows between blank lines

    @property
    def usual_width(self) -> int:
        """The commonest number of cells in a row, so that an odd first row, such as a title, is reported."""
        counts = np.bincount(self.widths)
        return int(self.widths[0] if counts[self.widths[0]] == counts.max() else counts.argmax())

    @property
    def is_even(self) -> bool:
        """Whether all rows have the same number of cells."""
        return bool((self.widths == self.widths[:1]).all())

    def columns(self, width: int) -> tuple[Column, ...]:
        """Return the columns of rows that all have this width."""
        cells = len(self.widths) * width
        return tuple(
            Column.of_spans(self.data, self.starts[k:cells], self.ends[k:cells], width) for k in range(width)
        )

    def ragged_column(self, k: int) -> Column:
        """Return column k of rows that may differ in width. A negative k counts from each row's end."""
        bounds = offsets_of(self.widths)
        cells = (bounds[1:] if k < 0 else bounds[:-1]) + k
        return Column.of_spans(self.data, self.starts[cells], self.ends[cells])

    def with_last_joined(self, width: int) -> "Cells":
        """Return the rows with all their cells from the `width`-th on as one, blanks and all."""
        bounds = offsets_of(self.widths)
        widths = np.minimum(self.widths, width)
        kept = ranges(bounds[:-1], widths)
        ends = self.ends[kept]
        ends[offsets_of(widths)[1:] - 1] = self.ends[bounds[1:] - 1]
        return replace(self, starts=self.starts[kept], ends=ends, widths=widths)


def unquoted(column: Column) -> Column:
    """Return the column with the quotes removed that Excel puts around a cell with a quote or a comma."""
    if not (column.values.content == ord('"')).any():
        return column
    return column.mapped(lambda cell: cell[1:-1].replace('""', '"') if QUOTED_CELL.fullmatch(cell) else cell)


def split_cells(
    text: bytes,
    place: tuple[str, int],
    separator: str,
    width: int | None = None,
    skipped: Collection[int] = (),
) -> Cells:
    """Split whole lines into cells, leaving out the lines whose numbers are `skipped`.

    `place` is the file's name and the first line's number. Unless the separator is BLANKS, blank cells past
    `width` are dropped. The default width reaches to the last cell that any row fills.
    """
    name, first_line = place
    numbers = None
    if len(skipped):
        lines = Strings.of_lines(text)
        kept = np.delete(np.arange(len(lines)), np.fromiter(skipped, np.int64) - first_line)
        text = lines.take(kept).content.tobytes()
        numbers = first_line + kept
    if separator not in (BLANKS, "\t") and b'"' in text:
        unquoted_lines = []
        for k, line in enumerate(to_text(text).split("\n")[:-1]):
            number = first_line + k if numbers is None else int(numbers[k])
            unquoted_lines.append("\0".join(split_line(line, separator, (name, number))) + "\n")
        text = to_bytes("".join(unquoted_lines))
        separator = "\0"  # No cell can hold a NUL.

    data = with_slack(text)
    starts, ends, counts = np.empty((3, len(text) + 2), np.int64)
    if separator == BLANKS:
        line_count = split_at_blanks(data, len(text), starts, ends, counts)
    else:
        if width is None:
            line_count = split_at_separator(data, len(text), ord(separator), starts, ends, counts, 0)
            width = int(counts[:line_count].max(initial=0))
        line_count = split_at_separator(data, len(text), ord(separator), starts, ends, counts, width)
    filled = np.flatnonzero(counts[:line_count] > 0)
    offsets = np.append(np.flatnonzero(np.diff(filled, prepend=-2) > 1), len(filled))
    lines_of_rows = first_line + filled if numbers is None else numbers[filled]
    return Cells(data, starts, ends, counts[filled], lines_of_rows, offsets)


def find_cells(data: Bytes, rows: Offsets, columns: Sequence[int]) -> tuple[Offsets, Offsets]:
    """Return the starts and ends, each [rows, columns], of some cells of tab-separated lines.

    Rows are lines' numbers, from 0. Unlike those of `split_cells`, the cells include any spaces around them.
    """
    ends = np.flatnonzero((data == ord("\t")) | (data == ord("\n")))
    first_cells = np.append(0, np.flatnonzero(data[ends] == ord("\n")) + 1)  # each line's first cell
    cells = first_cells[rows, None] + np.array(columns)
    return np.where(cells > 0, ends[cells - 1] + 1, 0), ends[cells]


def replace_cells(text: Strings, starts: Offsets, ends: Offsets, columns: Sequence[Column]) -> bytes:
    """Return the text with the columns' values in place of the cells that `find_cells` found.

    The columns must be in order from left to right.
    """
    # The old cells are the odd-numbered fragments, and the text between them the even-numbered ones.
    cuts = np.stack([starts, ends], axis=2).ravel()
    old = Strings(text.data, np.concatenate([[0], cuts, text.bounds[-1:]]))
    groups = [old, *(column.values for column in columns)]
    firsts = offsets_of(list(map(len, groups)))  # the number of each group's first fragment
    picks = np.arange(len(old))
    picks[1::2] = (np.column_stack([column.codes for column in columns]) + firsts[1:-1]).ravel()
    return Strings.chain(groups).take(picks).content.tobytes()


def split_line(line: str, separator: str, place: tuple[str, int] | None = None) -> list[str]:
    """Split one line into cells. Unpaired quotes are an error at `place` or, without one, plain text."""
    if separator == BLANKS:
        return CELL.findall(line)
    if separator != "\t" and '"' in line:
        try:
            return next(csv.reader([line], delimiter=separator, strict=True))
        except csv.Error:
            if place:
                cause = 'quotes do not pair up on this line; no cell may span lines, and a quote is """"'
                raise InputError(cause, *place) from None
    return line.split(separator)
