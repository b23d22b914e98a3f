"""Kernels that spell attributes token by token, from *packed* fragments: strings that follow their lengths.

A template line is a sequence of *elements*, each a literal or a macro, and each described by FIELDS numbers.
Among N tokens, an element that reads token s gives the fragment numbered FIRST + N * PER_TOKEN + s * STEP. If
s is beyond the sentence, it gives one of those from PADDING on.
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
    """Fill `starts` and `ends` with the place of each packed fragment in the text."""
    end = variable(0)
    for fragment in range(len(starts)):
        start = end + LENGTH_BYTES
        end = start + (load_word(text, end) & (1 << 8 * LENGTH_BYTES) - 1)
        set_item(starts, fragment, start)
        set_item(ends, fragment, end)


@inlined
def _fragment_of(element: Offsets, tokens: int, start: int, end: int, t: int) -> int:
    """Return the number of the fragment that an element gives token t of the sentence [start, end).

    Rows and padding are as for `expansion.shift`.
    """
    row = item(element, ROW)
    source = t + row
    if item(element, IS_ABSOLUTE):
        source = end + row if row < 0 else start + row - 1
    if source < start:
        return item(element, PADDING) + 2 * (start - source - 1)
    if source >= end:
        return item(element, PADDING) + 2 * (source - end) + 1
    return item(element, FIRST) + tokens * item(element, PER_TOKEN) + source * item(element, STEP)


@light_kernel(lambda elements, offsets, text, **_: offsets[-1] * len(elements) / 2 + len(text))
def spell_lines(
    elements: Offsets, offsets: Offsets, text: Bytes, scratch: Offsets, out: Bytes, bounds: Offsets
) -> int:
    """Write each token's string for each line to `out`, and return the size that `out` needs.

    If `out` is smaller than that, call again with a larger one. `scratch` has two numbers for each fragment.
    """
    starts = scratch[: len(scratch) // 2]
    ends = tail(scratch, len(scratch) // 2)
    unpack(text, starts, ends)
    tokens = item(offsets, len(offsets) - 1)
    size = variable(0)
    written = 0
    set_item(bounds, 0, 0)
    for sentence in range(len(offsets) - 1):
        start, end = item(offsets, sentence), item(offsets, sentence + 1)
        for t in range(start, end):
            for at in range(0, len(elements), FIELDS):
                fragment = _fragment_of(tail(elements, at), tokens, start, end, t)
                length = item(ends, fragment) - item(starts, fragment)
                if size + length + SLACK <= len(out):
                    copy_bytes(text, item(starts, fragment), item(ends, fragment), out, size)
                size += length
                set_item(bounds, written + 1, size)
                written += item(elements, at + ENDS_LINE)
    return size + SLACK
