"""A cache of a function's results whose size is bounded in bytes, so that a server's memory stays flat."""

from collections.abc import Callable
from sys import getsizeof
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

WORD_BYTES = 32 << 20  # room for about 70,000 words, with the results of the automatic template's macros
CHARACTER_BYTES = 4 << 20  # room for about 25,000 characters
SLOT_BYTES = 64  # what a dict spends on an entry, besides its key and value


class Memo(dict[Key, Value]):
    """A dict that computes missing values, and empties itself when it is full.

    A hit costs no more than in any dict. Threads need no lock, for a race only repeats some work.
    """

    def __init__(self, function: Callable[[Key], Value], most_bytes: int) -> None:
        self._function = function
        self._most_bytes = most_bytes
        self._bytes = 0

    def __missing__(self, key: Key) -> Value:
        value = self._function(key)
        size = getsizeof(key) + getsizeof(value) + SLOT_BYTES
        if size <= self._most_bytes:
            if self._bytes + size > self._most_bytes:
                self.clear()
                self._bytes = 0
            self._bytes += size
            self[key] = value
        return value


def translation_table(function: Callable[[str], str]) -> Memo[int, str]:
    """Return a table with which str.translate applies the function to each character."""
    return Memo(lambda code: function(chr(code)), CHARACTER_BYTES)
