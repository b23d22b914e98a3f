"""A parser for lines of a word and its numbers, as files of word vectors have them.

These kernels take only plain lines, and stop at any other. Python then reads or refuses that one.
"""

import numpy as np

from crftool.base.arrays import Bytes, Floats, Offsets
from crftool.kernels.runtime.access import item, set_item, tail, variable
from crftool.kernels.runtime.jit import inlined, light_kernel

NEWLINE, SPACE, TAB, RETURN = b"\n \t\r"
PLUS, MINUS, POINT, ZERO, SMALL_E, CAPITAL_E = b"+-.0eE"
FAILED = -1  # This is returned in place of a position.
MOST_DIGITS = 40
MOST_POWER = 99
POWERS_OF_TEN = 10.0 ** np.arange(-MOST_POWER, MOST_POWER + 1)
LARGEST = float(np.finfo(np.float32).max)


@inlined
def _is_blank(byte: int) -> bool:
    return (byte == SPACE) | (byte == TAB) | (byte == RETURN)


@inlined
def _after_blanks(text: Bytes, at: int) -> int:
    while _is_blank(item(text, at)):
        at += 1
    return at


@inlined
def _sign(text: Bytes, at: int) -> tuple[int, int]:
    """Return the sign, 1 or -1, and where the digits start.

    Signs are as good as random, so a branch would be slow.
    """
    is_minus, is_plus = int(item(text, at) == MINUS), int(item(text, at) == PLUS)
    return 1 - 2 * is_minus, at + is_minus + is_plus


@inlined
def _digits(text: Bytes, at: int, value: float) -> tuple[float, int]:
    """Return `value` with the digits at `at` appended to it, and where they end."""
    while ZERO <= item(text, at) <= ZERO + 9:
        value = value * 10 + (item(text, at) - ZERO)
        at += 1
    return value, at


@inlined
def _number(text: Bytes, at: int) -> tuple[float, int]:
    """Return the value of the number at `at`, and where it ends or FAILED."""
    sign, start = _sign(text, at)
    value, at = _digits(text, start, 0.0)
    digits = at - start
    power = 0.0
    if item(text, at) == POINT:
        start = at + 1
        value, at = _digits(text, start, value)
        digits += at - start
        power -= at - start
    if item(text, at) == SMALL_E or item(text, at) == CAPITAL_E:
        power_sign, start = _sign(text, at + 1)
        size, at = _digits(text, start, 0.0)
        if at == start:
            return 0.0, FAILED
        power += power_sign * size
    if not 0 < digits <= MOST_DIGITS or abs(power) > MOST_POWER:
        return 0.0, FAILED
    value *= POWERS_OF_TEN[int(power) + MOST_POWER]
    return sign * value, at if value <= LARGEST else FAILED


@inlined
def _numbers(text: Bytes, at: int, count: int, out: Floats) -> int:
    """Read `count` numbers into `out`, and return the next line's start or FAILED.

    Each number must come after a blank, and the line must end after the last.
    """
    for k in range(count):
        if not _is_blank(item(text, at)):
            return FAILED
        value, at = _number(text, _after_blanks(text, at + 1))
        if at == FAILED:
            return FAILED
        set_item(out, k, np.float32(value))
    at = _after_blanks(text, at)
    return at + 1 if item(text, at) == NEWLINE else FAILED


@light_kernel(lambda text, start, **_: len(text) - start)
def read_lines(text: Bytes, start: int, count: int, words: Offsets, numbers: Floats) -> tuple[int, int]:
    """Read plain lines from `start` on, and return how many were read and where reading stopped.

    It fills words [any, 2] with where each word starts and ends, and numbers [any, count]. The text must end
    in a newline.
    """
    lines = variable(0)
    while start < len(text) and 2 * lines < len(words):
        end = start
        while not _is_blank(item(text, end)) and item(text, end) != NEWLINE:
            end += 1
        following = _numbers(text, end, count, tail(numbers, lines * count))
        if following == FAILED:
            break
        set_item(words, 2 * lines, start)
        set_item(words, 2 * lines + 1, end)
        lines = lines + 1
        start = following
    return lines, start
