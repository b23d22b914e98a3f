"""The code that formats with a token on each row share: finding whole sentences, and checking widths."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from crftool.base import limits
from crftool.base.arrays import Flags
from crftool.corpus.cells import Cells, split_line
from crftool.corpus.guesses.diagnosis import width_advice
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile
from crftool.corpus.text.column import Column
from crftool.corpus.text.decoding import count_lines
from crftool.corpus.text.strings import to_text

# A divider takes a block of lines and the first one's number. It returns an offset before which all the
# sentences are complete, or None if it is certain of none.
Divider = Callable[[bytes, int], int | None]


def after_last_blank_line(separator: str) -> Divider:
    """Return a divider that cuts after a block's last line of nothing but blanks and separators."""
    through_last_blank = re.compile(rb"(?s)(?:.*\n)?[ \t%s]*\n" % re.escape(separator.encode()))
    return lambda block, _: match.end() if (match := through_last_blank.match(block)) else None


def after_any_line(block: bytes, _: int) -> int:
    """Divide a block at its end, for a file in which each line stands by itself."""
    return len(block)


def whole_sentences(file: OpenFile, divide: Divider) -> Iterator[tuple[int, bytes]]:
    """Yield (the first line's number, whole lines) as soon as a sentence's end has arrived."""
    waiting: list[bytes] = []
    first_line, size = 1, 0
    for line, block in file.text.blocks():
        end = divide(block, line)
        if end is not None:
            yield first_line, b"".join([*waiting, block[:end]])
            first_line = line + count_lines(block[:end])
            block = block[end:]
            waiting = []
            size = 0
        waiting.append(block)
        size += len(block)
        if size > limits.SENTENCE_BYTES or line - first_line > limits.SENTENCE_ROWS:
            most = f"{limits.SENTENCE_ROWS:,} rows or {limits.SENTENCE_BYTES >> 20} MiB"
            cause = f"this sentence has more than {most}; end sentences with blank lines, or see --classify"
            raise file.error(cause, first_line)
    if size:
        yield first_line, b"".join(waiting)


def check_widths(file: OpenFile, layout: Layout, cells: Cells, text: bytes, first_line: int) -> None:
    """Raise an error, with advice, at the first row whose number of cells does not suit the layout."""
    is_wrong = cells.widths < layout.width if layout.is_ragged else cells.widths != layout.width
    if is_wrong.any():
        row = int(is_wrong.argmax())
        line = int(cells.lines[row])
        shown = to_text(text.split(b"\n")[line - first_line])
        is_title = first_line == 1 and _are_title_lines(is_wrong, cells)
        advice = width_advice(shown, layout, is_title, may_be_ragged=_ends_like_other_rows(cells, is_wrong))
        expected = f"at least {layout.width}" if layout.is_ragged else layout.width
        raise file.error(f"expected {expected} columns, found {cells.widths[row]}; {advice}", line)


def _are_title_lines(is_wrong: Flags, cells: Cells) -> bool:
    """Whether the rows of the wrong width all stand above the others, and end in no label of theirs."""
    count = int(is_wrong.sum())
    last = cells.ragged_column(-1).codes
    is_on_top = count < len(is_wrong) and is_wrong[:count].all()
    return bool(is_on_top and not np.isin(last[:count], last[count:]).any())


def _ends_like_other_rows(cells: Cells, is_wrong: Flags) -> bool:
    """Whether most rows of the wrong width end in the others' labels, and so differ only in the middle."""
    last = cells.ragged_column(-1).codes
    return bool(np.isin(last[is_wrong], last[~is_wrong]).mean() > 0.5)


def whole_rows(cells: Cells, text: bytes, first_line: int, separator: str) -> tuple[Column, ...]:
    """Return columns that hold every cell, for writing back.

    Ragged rows become one column, joined by tabs.
    """
    if cells.is_even:
        return cells.columns(int(cells.widths.max(initial=1)))
    lines = to_text(text).split("\n")
    rows = (split_line(lines[line - first_line], separator) for line in cells.lines.tolist())
    return (Column.of(map("\t".join, rows)),)
