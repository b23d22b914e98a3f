"""Spelling attributes token by token, from *packed* pieces: strings that each follow their length.

A line is a run of *parts*, each a literal or a macro. At token t of N, a part that reads token s gives the
piece numbered FIRST + N * PER_TOKEN + s * STEP; or, beyond the sentence, one of those from PADDING on.
"""

from crftool.base.arrays import Bytes, Offsets
from crftool.kernels.runtime.access import item, load_word, set_item, tail, variable
from crftool.kernels.runtime.jit import inlined, light_kernel
from crftool.kernels.text.strings import SLACK, copy_bytes

LENGTH_BYTES = 4
FIELDS = 7
FIRST, PER_TOKEN, STEP, ROW, IS_ABSOLUTE, PADDING, ENDS_LINE = range(FIELDS)


@light_kernel(lambda starts, **_: len(starts))
def unpack(text: Bytes, starts: Offsets, ends: Offsets) -> None:
    """Find the pieces."""
    end = variable(0)
    for piece in range(len(starts)):
        start = end + LENGTH_BYTES
        end = start + (load_word(text, end) & (1 << 8 * LENGTH_BYTES) - 1)
        set_item(starts, piece, start)
        set_item(ends, piece, end)


@inlined
def _piece_of(part: Offsets, tokens: int, start: int, end: int, t: int) -> int:
    """In the sentence [start, end). Rows and padding are as for `expansion.shift`."""
    row = item(part, ROW)
    source = t + row
    if item(part, IS_ABSOLUTE):
        source = end + row if row < 0 else start + row - 1
    if source < start:
        return item(part, PADDING) + 2 * (start - source - 1)
    if source >= end:
        return item(part, PADDING) + 2 * (source - end) + 1
    return item(part, FIRST) + tokens * item(part, PER_TOKEN) + source * item(part, STEP)


@light_kernel(lambda parts, offsets, text, **_: offsets[-1] * len(parts) / 2 + len(text))
def spell_lines(
    parts: Offsets, offsets: Offsets, text: Bytes, places: Offsets, out: Bytes, bounds: Offsets
) -> int:
    """Write each token's string for each line. Returns the room that `out` needs, and is done if it has that.

    `places` is scratch, with two numbers for each piece.
    """
    starts = places[: len(places) // 2]
    ends = tail(places, len(places) // 2)
    unpack(text, starts, ends)
    tokens = item(offsets, len(offsets) - 1)
    size = variable(0)
    written = 0
    set_item(bounds, 0, 0)
    for sentence in range(len(offsets) - 1):
        start, end = item(offsets, sentence), item(offsets, sentence + 1)
        for t in range(start, end):
            for at in range(0, len(parts), FIELDS):
                piece = _piece_of(tail(parts, at), tokens, start, end, t)
                length = item(ends, piece) - item(starts, piece)
                if size + length + SLACK <= len(out):
                    copy_bytes(text, item(starts, piece), item(ends, piece), out, size)
                size += length
                set_item(bounds, written + 1, size)
                written += item(parts, at + ENDS_LINE)
    return size + SLACK
