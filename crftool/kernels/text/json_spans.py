"""A kernel that assembles JSON Lines of texts and their spans, from values that are in JSON already."""

from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Bytes, Ids, Offsets
from crftool.kernels.runtime.access import item, set_item, variable
from crftool.kernels.runtime.jit import inlined, light_kernel
from crftool.kernels.text.spans import NO_SPAN
from crftool.kernels.text.strings import SLACK, copy_bytes

BACKSLASH, SMALL_U, COMMA, ZERO = b"\\u,0"
CHARACTER_BYTES = 6  # at most, in a JSON string
LINE_BYTES = 24  # A line needs at most so many bytes besides its text and its spans.
SPAN_BYTES = 96  # A span needs at most so many bytes besides its label, text and probability.


def _literal(text: bytes) -> Bytes:
    return np.frombuffer(text + bytes(SLACK), np.uint8)


OPEN_LINE, OPEN_SPANS, CLOSE_LINE = map(_literal, (b'{"text":', b',"spans":[', b"]}\n"))
START, END, LABEL, TEXT = map(_literal, (b'{"start":', b',"end":', b',"label":', b',"text":"'))
PROBABILITY, CLOSE_SPAN = map(_literal, (b'","probability":', b"},"))


class Values(NamedTuple):
    """JSON values in UTF-8. Value i starts at bounds[i], and ends one byte before bounds[i + 1]."""

    data: Bytes
    bounds: Offsets


class SpanArrays(NamedTuple):
    """The C spans of some texts, in order of their starts."""

    text_offsets: Offsets  # [texts + 1] each text's first span
    starts: Offsets  # [C] in code points, or NO_SPAN for one to leave out
    ends: Offsets  # [C]
    labels: Ids  # [C]


@inlined
def _write(literal: Bytes, out: Bytes, size: int) -> int:
    return copy_bytes(literal, variable(0), len(literal) - SLACK, out, size)


@inlined
def _write_value(values: Values, number: int, out: Bytes, size: int) -> int:
    return copy_bytes(
        values.data, item(values.bounds, number), item(values.bounds, number + 1) - 1, out, size
    )


@inlined
def _write_integer(number: int, out: Bytes, size: int) -> int:
    if number < 1000:  # Most are, and a branch on their length would mispredict.
        set_item(out, size, ZERO + number // 100)
        size += number >= 100
        set_item(out, size, ZERO + number // 10 % 10)
        size += number >= 10
        set_item(out, size, ZERO + number % 10)
        return size + 1
    end, rest = size, number
    while rest:
        end, rest = end + 1, rest // 10
    for at in range(end - 1, size - 1, -1):
        set_item(out, at, ZERO + number % 10)
        number //= 10
    return end


@inlined
def _skip(data: Bytes, at: int, characters: int, is_plain: bool) -> int:
    """Return the place so many characters after `at` in a JSON string. A plain one has a byte for each."""
    if is_plain:
        return at + characters
    for _ in range(characters):
        byte = item(data, at)
        if byte == BACKSLASH:
            at += 6 if item(data, at + 1) == SMALL_U else 2
        elif byte < 0x80:
            at += 1
        else:
            at += 2 + (byte >= 0xE0) + (byte >= 0xF0)
    return at


@light_kernel(lambda out, **_: len(out) / 8)
def write_lines(
    texts: Values, lengths: Offsets, spans: SpanArrays, labels: Values, probabilities: Values, out: Bytes
) -> int:
    """Write a line of JSON for each text, and return their size. `lengths` has the texts' in code points."""
    size = variable(0)
    for k in range(len(lengths)):
        size = _write_value(texts, k, out, _write(OPEN_LINE, out, size))
        size = _write(OPEN_SPANS, out, size)
        at, offset = item(texts.bounds, k) + 1, variable(0)  # The character at `offset` starts at byte `at`.
        is_plain = item(texts.bounds, k + 1) - at == item(lengths, k) + 2  # A quote and a newline follow.
        for span in range(item(spans.text_offsets, k), item(spans.text_offsets, k + 1)):
            start, end = item(spans.starts, span), item(spans.ends, span)
            if start == NO_SPAN:
                continue
            at, offset = _skip(texts.data, at, start - offset, is_plain), start
            last_byte = _skip(texts.data, at, end - start, is_plain)
            size = _write_integer(start, out, _write(START, out, size))
            size = _write_integer(end, out, _write(END, out, size))
            size = _write_value(labels, variable(item(spans.labels, span)), out, _write(LABEL, out, size))
            size = copy_bytes(texts.data, at, last_byte, out, _write(TEXT, out, size))
            size = _write_value(probabilities, span, out, _write(PROBABILITY, out, size))
            size = _write(CLOSE_SPAN, out, size)
        size = _write(CLOSE_LINE, out, size - (item(out, size - 1) == COMMA))
    return size
