"""Kernels that split lines of text into cells."""

from crftool.base.arrays import Bytes, Offsets
from crftool.kernels.runtime.access import item, set_item
from crftool.kernels.runtime.jit import light_kernel

NEWLINE, TAB, SPACE = b"\n\t "


@light_kernel(lambda size, **_: size)
def split_at_blanks(text: Bytes, size: int, starts: Offsets, ends: Offsets, counts: Offsets) -> int:
    """Find the cells between spaces and tabs in text[:size], and return the number of lines.

    The text must end in a newline. It fills `starts` and `ends` for each cell, and `counts` with each line's
    number of cells. Every store is unconditional and only the counters move, because a branch per cell would
    mispredict.
    """
    cell = line = line_start = 0
    was_inside = False
    for at in range(size):
        byte = item(text, at)
        inside = (byte != SPACE) & (byte != TAB) & (byte != NEWLINE)
        set_item(starts, cell + was_inside, at)
        set_item(ends, cell, at)
        cell += was_inside > inside
        set_item(counts, line, cell - line_start)
        line_start = cell if byte == NEWLINE else line_start
        line += byte == NEWLINE
        was_inside = inside
    return line


@light_kernel(lambda size, **_: size)
def split_at_separator(
    text: Bytes, size: int, separator: int, starts: Offsets, ends: Offsets, counts: Offsets, width: int
) -> int:
    """Find the cells between separators in text[:size], and return the number of lines.

    It fills the same arrays as `split_at_blanks`. It drops spaces and tabs around a cell's text, and a line's
    trailing blank cells past `width`. A line of blank cells has none.
    """
    cell = line = line_start = kept = cell_start = 0
    for at in range(size):
        if text[at] != separator and text[at] != NEWLINE:
            continue
        start, end = cell_start, at
        while start < end and (text[start] == SPACE or text[start] == TAB):
            start += 1
        while start < end and (text[end - 1] == SPACE or text[end - 1] == TAB):
            end -= 1
        starts[cell], ends[cell] = (start, end) if start < end else (cell_start, at)
        cell, cell_start = cell + 1, at + 1
        if start < end:
            kept = cell
        if text[at] == NEWLINE:
            if kept > line_start:
                kept = max(kept, min(cell, line_start + width))
            counts[line] = kept - line_start
            cell = line_start = kept
            line += 1
    return line
