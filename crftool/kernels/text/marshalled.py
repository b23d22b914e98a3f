"""A kernel that spells the attributes of dicts and lists, from the bytes that `marshal` makes of them.

Python visits such objects several times more slowly than marshal does. In version 2 of its format, an object
is a letter and then: for a string, its length and its bytes; for a list or tuple, its length and its members;
for a dict, keys and values in turn until END; for a number, its bytes. Lengths have four bytes.
"""

from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Bytes, Floats, Offsets
from crftool.kernels.runtime.access import item, load_word, set_item, variable
from crftool.kernels.runtime.jit import inlined, light_kernel
from crftool.kernels.text.strings import SLACK, copy_bytes

VERSION = 2
DICT, END, LIST, TUPLE, TEXT, BYTES, TRUE, FALSE, INTEGER, FLOAT = b"{0[(usTFig"
HEAD = 5  # the bytes of a letter and a length, and so the fewest that give an attribute
FLOAT_BYTES = 9  # the bytes of a letter and a float64
COLON = ord(":")
UNUSUAL = -1  # This result leaves the tokens for Python to read or refuse.
LARGEST_VALUE = 1e15  # A value's square must fit in float32.


class Spelled(NamedTuple):
    """The M attributes of N tokens, one after another."""

    text: Bytes
    bounds: Offsets  # [M + 1] the bounds of the attributes' names in the text
    values: Floats  # [M] the attributes' values, or empty if all are 1
    starts: Offsets  # [N + 1] each token's first attribute


@inlined
def _integer(source: Bytes, at: int) -> int:
    """Return the signed 32-bit integer after the letter at `at`."""
    return ((load_word(source, at + 1) & 0xFFFFFFFF) ^ 0x80000000) - 0x80000000


@inlined
def _float(source: Bytes, at: int) -> float:
    """Return the float64 after the letter at `at`, decoded from its bits. A denormal gives zero."""
    bits = load_word(source, at + 1)
    exponent, fraction = (bits >> 52) & 0x7FF, bits & (1 << 52) - 1
    size = (1 + fraction / (1 << 52)) * 2.0 ** min(exponent - 1023, 1023) if exponent else 0.0
    return -size if bits < 0 else size


@inlined
def _after_string(source: Bytes, at: int) -> int:
    return at + HEAD + _integer(source, at)


@inlined
def _add(source: Bytes, keys: Offsets, depth: int, value: float, out: Spelled, count: int) -> int:
    """Write attribute number `count`, and return the new count.

    Its name is the strings at keys[:depth], joined by colons. If out.text lacks room, it is only measured.
    """
    size = item(out.bounds, count)
    for level in range(depth):
        at = item(keys, level)
        if size + _integer(source, at) + SLACK < len(out.text):
            end = copy_bytes(source, at + HEAD, _after_string(source, at), out.text, size)
            set_item(out.text, end, np.uint8(COLON))
        size += _integer(source, at) + 1
    set_item(out.bounds, count + 1, size - 1)
    set_item(out.values, count, np.float32(value))
    return count + 1


@inlined
def _has_nul(text: Bytes, size: int) -> bool:
    lowest = 1
    for k in range(size):
        lowest = min(lowest, item(text, k))
    return lowest == 0


@light_kernel(lambda source, **_: len(source) / 2)
def spell_tokens(source: Bytes, keys: Offsets, out: Spelled) -> int:
    """Write the attributes of a marshalled list of tokens to `out`, and return the size out.text needs.

    If out.text is smaller than that, call again with a larger one. The result is UNUSUAL for an object that
    only Python can handle. keys[:depth] are the places of the keys that lead to the object at `at`.
    """
    at, count = variable(HEAD), variable(0)
    set_item(out.bounds, 0, 0)
    set_item(out.starts, 0, 0)
    for token in range(len(out.starts) - 1):
        depth = variable(0)
        while True:
            kind = item(source, at)
            if kind == DICT and depth + 1 < len(keys):
                at, depth = at + 1, depth + 1
            elif kind in (LIST, TUPLE):
                members = _integer(source, at)
                at = at + HEAD
                for _ in range(members):
                    if item(source, at) != TEXT:
                        return UNUSUAL
                    set_item(keys, depth, at)
                    at = _after_string(source, at)
                    count = _add(source, keys, depth + 1, 1.0, out, count)
            elif depth == 0:
                return UNUSUAL
            elif kind == TEXT:
                set_item(keys, depth, at)
                at = _after_string(source, at)
                count = _add(source, keys, depth + 1, 1.0, out, count)
            elif kind in (TRUE, FALSE):
                at = at + 1
                count = _add(source, keys, depth, 1.0 if kind == TRUE else 0.0, out, count)
            elif kind == INTEGER:
                count = _add(source, keys, depth, float(_integer(source, at)), out, count)
                at += HEAD
            elif kind == FLOAT and abs(_float(source, at)) < LARGEST_VALUE:
                count = _add(source, keys, depth, _float(source, at), out, count)
                at += FLOAT_BYTES
            else:
                return UNUSUAL

            while depth and item(source, at) == END:
                at, depth = at + 1, depth - 1
            if depth == 0:
                break
            if item(source, at) not in (TEXT, BYTES):
                return UNUSUAL
            set_item(keys, depth - 1, at)
            at = _after_string(source, at)
        set_item(out.starts, token + 1, count)

    size = item(out.bounds, count)
    if size + SLACK < len(out.text) and _has_nul(out.text, size):
        return UNUSUAL
    return size + SLACK + 1
