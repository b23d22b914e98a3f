"""A table from strings to strings that is searched where it lies, so that a large one costs no time to open.

It is a sorted string table with a sparse index. Each entry is a newline, its key, a tab and its value. They
are in order of their keys' bytes, and are grouped in blocks; all those of one key are in one block. A look-up
bisects the blocks' first keys, and then searches the bytes of one block.
"""

import hashlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from crftool.base.lazy import cached_property
from crftool.corpus.text.strings import Strings, to_bytes, to_text

BLOCK_ENTRIES = 32  # A block has more entries than this if its last key repeats.


@dataclass(frozen=True, eq=False, repr=False)
class SortedTable:
    """An immutable table in which a string key has one or more string values."""

    blocks: Strings
    first_keys: Strings  # each block's first key

    @classmethod
    def of(cls, entries: Iterable[tuple[str, str]]) -> "SortedTable":
        """Build a table. The values of one key keep their order. No key may hold a tab or a newline."""
        lines = sorted((to_bytes(f"\n{key}\t{value}") for key, value in entries), key=_key_of)
        blocks = []
        start = 0
        while start < len(lines):
            last_key = _key_of(lines[min(start + BLOCK_ENTRIES, len(lines)) - 1])
            end = bisect_right(lines, last_key, start, key=_key_of)
            blocks.append(b"".join(lines[start:end]))
            start = end
        return cls(Strings.of_bytes(blocks), Strings.of_bytes(list(map(_key_of, blocks))))

    def __len__(self) -> int:
        return int(np.count_nonzero(self.blocks.content == ord("\n")))

    def __repr__(self) -> str:
        """Identify the contents, so that a checkpoint's signature can cover them."""
        return f"<SortedTable {hashlib.sha256(self.blocks.content.data).hexdigest()}>"

    def entries(self) -> Iterator[tuple[str, str]]:
        for number in range(len(self.blocks)):
            for line in self.blocks[number].split("\n")[1:]:
                key, _, value = line.partition("\t")
                yield key, value

    def values(self, key: str) -> list[str]:
        """Return the key's values, in the order in which they were given."""
        return self.search(key)[0]

    def search(self, key: str) -> tuple[list[str], bool]:
        """Return the key's values, and whether any longer key starts with it."""
        if "\t" in key or "\n" in key:
            return [], False
        first_keys, bounds = self._index
        wanted = to_bytes(key)
        following = bisect_right(first_keys, wanted)
        block = self.blocks.data[bounds[following] : bounds[following + 1]].tobytes()
        values = []
        # Of the keys that start with the wanted one, each leaves the rest of its entry.
        rests = block.split(b"\n" + wanted)[1:]
        for rest in rests:
            if rest.startswith(b"\t"):
                values.append(to_text(rest[1:].partition(b"\n")[0]))
        continues = following < len(first_keys) and first_keys[following].startswith(wanted)
        return values, continues or len(rests) > len(values)

    @cached_property
    def _index(self) -> tuple[list[bytes], list[int]]:
        """The blocks' first keys, and their bounds.

        An empty block comes first, for keys before all others.
        """
        return self.first_keys.as_bytes(), [0, *self.blocks.bounds.tolist()]


def _key_of(entry: bytes) -> bytes:
    return entry[1 : entry.index(b"\t")]
