"""What the formats with a token on each row share."""

from crftool.corpus.cells import Cells, split_line
from crftool.corpus.guesses.diagnosis import width_advice
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import OpenFile
from crftool.text.column import Column
from crftool.text.strings import to_text


def check_widths(file: OpenFile, layout: Layout, cells: Cells, text: bytes, first_line: int) -> None:
    is_wrong = cells.widths < layout.width if layout.is_ragged else cells.widths != layout.width
    if is_wrong.any():
        row = int(is_wrong.argmax())
        line = int(cells.lines[row])
        shown = to_text(text.split(b"\n")[line - first_line])
        advice = width_advice(shown, layout, at_top=row == 0 and first_line == 1)
        expected = f"at least {layout.width}" if layout.is_ragged else layout.width
        raise file.error(f"expected {expected} columns, found {cells.widths[row]}; {advice}", line)


def whole_rows(cells: Cells, text: bytes, first_line: int, separator: str) -> tuple[Column, ...]:
    """Every cell of rows that may be ragged, for writing back."""
    if cells.is_even:
        return cells.columns(int(cells.widths.max(initial=1)))
    lines = to_text(text).split("\n")
    rows = (split_line(lines[line - first_line], separator) for line in cells.lines.tolist())
    return (Column.of(map("\t".join, rows)),)
