"""Lists and sets of byte strings, held in flat arrays so that kernels can use them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from crftool.base.arrays import Array, Bytes, Ids, Offsets, offsets_of
from crftool.kernels.text.strings import NUMBER_MASK, SLACK, Index, concatenate, find_spans

HASH_SHIFT = 32  # An occupied slot of an Index holds hash << HASH_SHIFT | number + 1.
FIRST_CAPACITY = 1024  # the number of strings that a new, empty set has room for
LARGE_SET = 1 << 20  # A full set grows fourfold until it has this many strings, and twofold afterwards.
BYTES_PER_STRING = 16  # the room that is set aside for each string still to come


def to_bytes(text: str) -> bytes:
    """Encode text as UTF-8, which crftool uses throughout.

    Bytes that were not valid UTF-8, which the drop-in commands allow, survive to_text and come back the same.
    """
    return text.encode("utf-8", "surrogateescape")


def to_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def with_slack(data: bytes) -> Bytes:
    """Return the bytes as an array, followed by the SLACK spare bytes that the kernels need."""
    return np.frombuffer(bytearray(data + bytes(SLACK)), np.uint8)


@dataclass(frozen=True, eq=False)
class Strings:
    """A list of strings in one array of bytes: string i is data[bounds[i]:bounds[i + 1]]."""

    data: Bytes
    bounds: Offsets

    @classmethod
    def of_bytes(cls, items: Sequence[bytes]) -> "Strings":
        return cls(with_slack(b"".join(items)), offsets_of(list(map(len, items))))

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Strings":
        return cls.of_bytes([text.encode("utf-8", "surrogateescape") for text in texts])

    @classmethod
    def of_lines(cls, text: bytes) -> "Strings":
        """Return the lines of a text that ends in a newline. Each keeps its newline."""
        data = with_slack(text)
        return cls(data, np.append(0, np.flatnonzero(data[: len(text)] == ord("\n")) + 1))

    @classmethod
    def chain(cls, lists: Sequence["Strings"]) -> "Strings":
        """Return the lists' strings end to end, as one list."""
        data = np.concatenate([*(strings.content for strings in lists), np.zeros(SLACK, np.uint8)])
        return cls(data, offsets_of(np.concatenate([strings.lengths for strings in lists])))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, number: int) -> str:
        return to_text(self.data[self.bounds[number] : self.bounds[number + 1]].tobytes())

    @property
    def content(self) -> Bytes:
        """The strings' bytes, without the spare ones after them."""
        return self.data[: self.bounds[-1]]

    @property
    def lengths(self) -> Offsets:
        return self.bounds[1:] - self.bounds[:-1]

    def as_bytes(self) -> list[bytes]:
        content = self.content.tobytes()
        return [content[start:end] for start, end in pairwise(self.bounds.tolist())]

    def as_texts(self) -> list[str]:
        return [item.decode("utf-8", "surrogateescape") for item in self.as_bytes()]

    def take(self, picks: Array, endings: bytes = b"") -> "Strings":
        """Return the strings with these numbers, each followed by the next byte of `endings`, in rotation."""
        ending_length = 1 if endings else 0
        if len(picks) < len(self):
            bounds = offsets_of(self.bounds[1:][picks] - self.bounds[picks] + ending_length)
        else:
            bounds = offsets_of((self.lengths + ending_length)[picks])
        data = np.empty(bounds[-1] + SLACK, np.uint8)
        cycle = np.frombuffer(bytearray(endings), np.uint8)
        concatenate(self.data, self.bounds, np.ascontiguousarray(picks, np.int32), cycle, data)
        return Strings(data, bounds)


class StringSet:
    """A hash set of strings, numbered in order of arrival. Any number of threads may read one at once."""

    index: Index
    is_hashed = True  # The hash table exists already, so `index` costs nothing to use.

    def __init__(self, strings: Strings | None = None, spare: int = 0) -> None:
        """Start empty, or with the given strings and room for `spare` more. It grows when it must."""
        if strings is None:
            self._rebuild(Strings.of([]), spare=FIRST_CAPACITY)
        else:
            self._rebuild(strings, spare)

    @classmethod
    def indexed(cls, strings: Strings, slots: Offsets) -> "StringSet":
        """Return a set from the strings and the hash slots of an earlier one.

        Nothing is copied or checked.
        """
        known = cls.__new__(cls)
        known.index = Index(strings.data, strings.bounds, slots, np.array([len(strings)], np.int64))
        return known

    def __len__(self) -> int:
        return int(self.index.size[0])

    def __reduce__(self) -> tuple[Callable[..., "StringSet"], tuple[Strings, Offsets]]:
        return StringSet.indexed, (Strings.chain([self.strings]), self.index.slots)

    @property
    def strings(self) -> Strings:
        return Strings(self.index.data, self.index.bounds[: len(self) + 1])

    def add(self, strings: Strings) -> Ids:
        """Add the strings that are new, and return the number of each of the given strings."""
        return self.find(strings.data, strings.bounds[:-1], strings.bounds[1:], add=True)

    def numbers(self, strings: Strings) -> Ids:
        """Return each string's number, or -1 for one that is not in the set."""
        return self.find(strings.data, strings.bounds[:-1], strings.bounds[1:], add=False)

    def number(self, text: str) -> int:
        data = to_bytes(text)
        bounds = np.array([0, len(data)], np.int64)
        return self.find(with_slack(data), bounds[:1], bounds[1:], add=False).item()

    def find(self, text: Bytes, starts: Offsets, ends: Offsets, add: bool, step: int = 1) -> Ids:
        """Return the number of text[starts[i]:ends[i]] for every step-th i.

        A string that is not in the set is added if `add` is true, and otherwise gets -1.
        """
        numbers = np.empty(-(-len(starts) // step), np.int32)
        done = 0
        while (done := find_spans(self.index, text, starts, ends, step, add, done, numbers)) < len(numbers):
            self._grow()
        return numbers

    def hashes(self) -> Offsets:
        """Return each string's hash, which has 31 bits."""
        entries = self.index.slots[self.index.slots != 0]
        hashes = np.empty(len(self), np.int64)
        hashes[(entries & NUMBER_MASK) - 1] = entries >> HASH_SHIFT
        return hashes

    def hash_order(self) -> Offsets:
        """Return the strings' numbers, sorted by hash and then by bytes.

        The order of arrival leaves no trace.
        """
        entries = np.sort(self.index.slots[self.index.slots != 0])
        hashes = entries >> HASH_SHIFT
        strings = self.strings
        order: Offsets = (entries & NUMBER_MASK) - 1
        for shared in set(hashes[1:][hashes[1:] == hashes[:-1]].tolist()):
            run = slice(*np.searchsorted(hashes, [shared, shared + 1]))
            order[run] = sorted(order[run], key=lambda number: to_bytes(strings[number]))
        return order

    def _grow(self) -> None:
        """Make room for more strings if the set is full, and otherwise for more bytes."""
        if len(self) + 1 == len(self.index.bounds):
            self._rebuild(self.strings, spare=3 * len(self) + 1 if len(self) < LARGE_SET else len(self))
        else:
            self.index = self.index._replace(data=np.pad(self.index.data, (0, len(self.index.data))))

    def _rebuild(self, strings: Strings, spare: int) -> None:
        """Make a new index of the strings, with room for `spare` more.

        At most two thirds of its slots fill.
        """
        capacity = len(strings) + spare
        data = np.empty(len(strings.content) + BYTES_PER_STRING * spare + SLACK, np.uint8)
        bounds = np.zeros(capacity + 1, np.int64)
        slots = np.zeros(capacity * 3 // 2 + 1, np.int64)
        self.index = Index(data, bounds, slots, np.zeros(1, np.int64))
        if len(strings):
            self.add(strings)
