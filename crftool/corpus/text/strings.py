"""Lists and sets of byte strings, held in flat arrays so that kernels can use them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from crftool.base.arrays import Array, Bytes, Ids, Offsets, offsets_of
from crftool.kernels.text.strings import NUMBER_BITS, SLACK, Index, concatenate, find_spans


def to_bytes(text: str) -> bytes:
    """Text is UTF-8 inside crftool. Bytes that are not, which the drop-in commands allow, survive too."""
    return text.encode("utf-8", "surrogateescape")


def to_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def with_slack(data: bytes) -> Bytes:
    return np.frombuffer(bytearray(data + bytes(SLACK)), np.uint8)


@dataclass(frozen=True, eq=False)
class Strings:
    """String i is data[bounds[i]:bounds[i + 1]]."""

    data: Bytes
    bounds: Offsets

    @classmethod
    def of_bytes(cls, items: Sequence[bytes]) -> "Strings":
        return cls(with_slack(b"".join(items)), offsets_of(list(map(len, items))))

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Strings":
        return cls.of_bytes([text.encode("utf-8", "surrogateescape") for text in texts])

    @classmethod
    def chain(cls, parts: Sequence["Strings"]) -> "Strings":
        data = np.concatenate([*(part.content for part in parts), np.zeros(SLACK, np.uint8)])
        return cls(data, offsets_of(np.concatenate([part.lengths for part in parts])))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, number: int) -> str:
        return to_text(self.data[self.bounds[number] : self.bounds[number + 1]].tobytes())

    @property
    def content(self) -> Bytes:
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
        """The picked strings, each followed by the next byte of `endings`, in rotation."""
        ending = 1 if endings else 0
        if len(picks) < len(self):
            bounds = offsets_of(self.bounds[1:][picks] - self.bounds[picks] + ending)
        else:
            bounds = offsets_of((self.lengths + ending)[picks])
        data = np.empty(bounds[-1] + SLACK, np.uint8)
        cycle = np.frombuffer(bytearray(endings), np.uint8)
        concatenate(self.data, self.bounds, np.ascontiguousarray(picks, np.int32), cycle, data)
        return Strings(data, bounds)


class StringSet:
    """Distinct strings, numbered in order of arrival. Any number of threads may read one at once."""

    index: Index
    is_hashed = True  # so that `index` costs nothing

    def __init__(self, strings: Strings | None = None) -> None:
        """Given strings, it has no room to spare until more are added."""
        self._rebuild(Strings.of([]) if strings is None else strings, spare=1024 if strings is None else 0)

    @classmethod
    def indexed(cls, strings: Strings, slots: Offsets) -> "StringSet":
        """With the slots of a set that had these strings. Nothing is copied or checked."""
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
        return self.find(strings.data, strings.bounds[:-1], strings.bounds[1:], add=True)

    def numbers(self, strings: Strings) -> Ids:
        return self.find(strings.data, strings.bounds[:-1], strings.bounds[1:], add=False)

    def number(self, text: str) -> int:
        data = to_bytes(text)
        bounds = np.array([0, len(data)], np.int64)
        return self.find(with_slack(data), bounds[:1], bounds[1:], add=False).item()

    def find(self, text: Bytes, starts: Offsets, ends: Offsets, add: bool, step: int = 1) -> Ids:
        """The number of text[starts[i]:ends[i]] for every step-th i. A new string is added, or else -1."""
        numbers = np.empty(-(-len(starts) // step), np.int32)
        done = 0
        while (done := find_spans(self.index, text, starts, ends, step, add, done, numbers)) < len(numbers):
            self._grow()
        return numbers

    def hashes(self) -> Offsets:
        """Each string's, of 31 bits."""
        entries = self.index.slots[self.index.slots != 0]
        hashes = np.empty(len(self), np.int64)
        hashes[(entries & NUMBER_BITS) - 1] = entries >> 32
        return hashes

    def hash_order(self) -> Offsets:
        """The strings' numbers, sorted by hash and then by bytes, which shows nothing of how they arrived."""
        entries = np.sort(self.index.slots[self.index.slots != 0])
        hashes = entries >> 32
        strings = self.strings
        order: Offsets = (entries & NUMBER_BITS) - 1
        for shared in set(hashes[1:][hashes[1:] == hashes[:-1]].tolist()):
            run = slice(*np.searchsorted(hashes, [shared, shared + 1]))
            order[run] = sorted(order[run], key=lambda number: to_bytes(strings[number]))
        return order

    def _grow(self) -> None:
        if len(self) + 1 == len(self.index.bounds):
            self._rebuild(self.strings, spare=3 * len(self) + 1 if len(self) < 1 << 20 else len(self))
        else:
            self.index = self.index._replace(data=np.pad(self.index.data, (0, len(self.index.data))))

    def _rebuild(self, strings: Strings, spare: int) -> None:
        capacity = len(strings) + spare
        data = np.empty(len(strings.content) + 16 * spare + SLACK, np.uint8)
        bounds = np.zeros(capacity + 1, np.int64)
        slots = np.zeros(capacity * 3 // 2 + 1, np.int64)
        self.index = Index(data, bounds, slots, np.zeros(1, np.int64))
        if len(strings):
            self.add(strings)
