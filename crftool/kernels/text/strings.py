"""Byte strings in flat arrays, and a hash set over them.

String i is data[bounds[i]:bounds[i + 1]]. Strings move eight bytes at a time, so every byte array ends in
SLACK spare bytes. The set compares whole strings: a hash collision costs time, never a wrong answer.
Model files hold the set as it is, so a change to the hash or the slots changes their format.
"""

from typing import NamedTuple

from crftool.base.arrays import Bytes, Ids, Offsets
from crftool.kernels.runtime.access import item, load_word, prefetch, set_item, store_word, variable
from crftool.kernels.runtime.jit import inlined, light_kernel

SLACK = 8
ABSENT = -1
GROUP = 64  # the number of look-ups whose cache misses overlap
CACHED_SLOTS = 1 << 15  # A set with no more slots stays in cache, so its strings are not prefetched.
NUMBER_MASK = (1 << 32) - 1  # the mask of a slot's lower half
_MULTIPLIER = 0x2545F4914F6CDD1D


class Index(NamedTuple):
    """An open-addressing set of strings, numbered in order of arrival."""

    data: Bytes
    bounds: Offsets
    # There are more slots than `bounds` has room for strings, so that one is always free.
    slots: Offsets  # 0 if free, else (hash << 32) | (number + 1)
    size: Offsets  # [1] how many strings there are


@inlined
def copy_bytes(source: Bytes, start: int, end: int, target: Bytes, at: int) -> int:
    """Copy source[start:end] to target[at:], and return where it ends. Up to seven more bytes are written."""
    for offset in range(0, end - start, 8):
        store_word(target, at + offset, load_word(source, start + offset))
    return at + end - start


@inlined
def _word(data: Bytes, start: int, remaining: int) -> int:
    """Return the next eight bytes of a string as an integer, with zeros past the string's end."""
    return load_word(data, start) & (-1 if remaining >= 8 else ~(-1 << 8 * remaining))


@inlined
def _hash(text: Bytes, start: int, length: int) -> int:
    """Return a 31-bit hash of a string."""
    mixed = length
    for offset in range(0, length, 8):
        mixed = (mixed ^ _word(text, start + offset, length - offset)) * _MULTIPLIER
        mixed ^= (mixed >> 32) & NUMBER_MASK
    return (mixed * _MULTIPLIER >> 33) & (NUMBER_MASK >> 1)


@inlined
def _home(index: Index, hashed: int) -> int:
    """Return the first slot to try, which is as far through the slots as the hash is through its range."""
    return hashed * len(index.slots) >> 31


@inlined
def _probe(index: Index, text: Bytes, start: int, length: int, hashed: int) -> tuple[int, int]:
    """Return a string's number or ABSENT, and the slot where it is or would be."""
    slot = _home(index, hashed)
    while item(index.slots, slot):
        entry = item(index.slots, slot)
        if entry >> 32 == hashed:
            number = (entry & NUMBER_MASK) - 1
            stored = item(index.bounds, number)
            if item(index.bounds, number + 1) - stored == length:
                differs = 0
                for offset in range(0, length, 8):
                    left = length - offset
                    differs |= _word(text, start + offset, left) ^ _word(index.data, stored + offset, left)
                if not differs:
                    return number, slot
        slot = slot + 1 if slot + 1 < len(index.slots) else 0
    return ABSENT, slot


@inlined
def _likely_number(index: Index, hashed: int) -> int:
    """Return the number in a hash's first slot if its hash is the same, or else 0. It guides prefetching."""
    entry = item(index.slots, _home(index, hashed))
    return (entry & NUMBER_MASK) - 1 if entry >> 32 == hashed and entry else 0


# The lambda estimates the microseconds that interpreting a call would take.
@light_kernel(lambda text, numbers, **_: 15 * len(numbers) + len(text) / 8)
def find_spans(
    index: Index, text: Bytes, starts: Offsets, ends: Offsets, step: int, add: bool, first: int, numbers: Ids
) -> int:
    """Set numbers[i] to the number of the string text[starts[i * step]:ends[i * step]], for i >= `first`.

    A new string is added if `add` is true, and is otherwise ABSENT. The result is the i at which the set was
    full, or len(numbers). A look-up is three dependent cache misses (slot, bounds, bytes), so each is
    prefetched for a group of strings; meanwhile `numbers` holds their hashes.
    """
    for begin in range(first, len(numbers), GROUP):
        group = range(begin, min(begin + GROUP, len(numbers)))
        for i in group:
            start = item(starts, i * step)
            set_item(numbers, i, _hash(text, start, item(ends, i * step) - start))
            prefetch(index.slots, _home(index, variable(item(numbers, i))))
        if len(index.slots) > CACHED_SLOTS:
            for i in group:
                prefetch(index.bounds, _likely_number(index, variable(item(numbers, i))))
            for i in group:
                prefetch(index.data, item(index.bounds, _likely_number(index, variable(item(numbers, i)))))
        for i in group:
            start = item(starts, i * step)
            end = item(ends, i * step)
            hashed = variable(item(numbers, i))
            number, slot = _probe(index, text, start, end - start, hashed)
            if add and number == ABSENT:
                number = item(index.size, 0)
                used = item(index.bounds, number)
                if number + 1 == len(index.bounds) or used + end - start + SLACK > len(index.data):
                    return i
                set_item(index.bounds, number + 1, copy_bytes(text, start, end, index.data, used))
                set_item(index.slots, slot, hashed << 32 | number + 1)
                index.size[0] = number + 1
            set_item(numbers, i, number)
    return len(numbers)


@light_kernel(lambda picks, out, **_: 2 * len(picks) + len(out) / 8)
def concatenate(data: Bytes, bounds: Offsets, picks: Ids, endings: Bytes, out: Bytes) -> None:
    """Write the picked strings one after another, each followed by the next of `endings`, in rotation."""
    at = variable(0)
    turn = 0
    for pick in picks:
        at = copy_bytes(data, item(bounds, pick), item(bounds, pick + 1), out, at)
        if len(endings):
            set_item(out, at, item(endings, turn))
            at = at + 1
            turn = turn + 1 if turn + 1 < len(endings) else 0
