"""The attributes of a CRF++ model, looked up in its trie where that lies.

Spelling and hashing all keys takes longer than a small job does, so that waits until something needs it.
"""

import numpy as np

from crftool.base.arrays import Bytes, Ids, Offsets
from crftool.base.errors import ModelError
from crftool.base.lazy import cached_property
from crftool.corpus.text.strings import Strings, StringSet
from crftool.kernels.text import trie
from crftool.kernels.text.strings import ABSENT, SLACK, Index
from crftool.model.files.checks import DamageError, attribute_set, require

KEY_BYTES_PER_CELL = 256  # A trie that spells more bytes of keys than this for each cell is taken as broken.
SCAN_CELLS = 1 << 14  # This many are checked at a time, so that the intermediate arrays stay in cache.
FEW_LOOK_UPS = 5_000  # A call with more strings than this builds the hash table and searches that.


class Trie:
    """A double-array trie, as in kernels/text/trie.py, whose keys are numbered in order of their values."""

    def __init__(self, cells: Ids) -> None:
        self.cells = cells
        self.is_ascii = True
        entries = np.concatenate([self._scan(first) for first in range(0, len(cells) // 2, SCAN_CELLS)])
        entries.sort()
        self.ends: Offsets = entries & 0xFFFFFFFF  # the cell at which each key ends
        self.values: Offsets = entries >> 32

    def _scan(self, first: int) -> Offsets:
        """Check some cells, and return value << 32 | cell for those that end a key."""
        bases, checks = self.cells[2 * first : 2 * (first + SCAN_CELLS)].reshape(-1, 2).T.copy()
        codes = (np.arange(first, first + len(bases), dtype=np.int32) - checks) * (checks != 0)
        require(codes.min() >= 0 and codes.max() < trie.ALPHABET, "its trie is broken")
        self.is_ascii &= bool(codes.max() <= 0x80)
        ends = np.flatnonzero(bases < 0)
        require(np.array_equal(checks[ends], first + ends), "a key in its trie ends nowhere")
        return (-1 - bases[ends].astype(np.int64)) << 32 | first + ends

    def keys(self, picks: Offsets) -> Strings:
        """Return the strings of the keys with these numbers."""
        count = len(self.cells) // 2
        ends = self.ends[picks]
        bytes_per_key = 4
        bounds = np.zeros(len(ends) + 1, np.int64)
        while True:
            text: Bytes = np.empty(bytes_per_key * count + SLACK, np.uint8)
            outcome = trie.read_keys(self.cells, ends, np.full(count, -1, np.int32), text[:-SLACK], bounds)
            if outcome != trie.NO_ROOM or bytes_per_key >= KEY_BYTES_PER_CELL:
                require(outcome == 0, "its trie is broken")
                return Strings(text, bounds)
            bytes_per_key *= 4


class TrieSet(StringSet):
    """A read-only set of some of a trie's keys, whose numbers `picks` must be in increasing order."""

    is_hashed = False

    def __init__(self, whole: Trie, picks: Offsets) -> None:
        self._trie, self._picks = whole, picks
        self._values = np.append(whole.values[picks], np.iinfo(np.int64).max)

    def __len__(self) -> int:
        return len(self._picks)

    @cached_property
    def index(self) -> Index:
        try:
            return attribute_set(self._trie.keys(self._picks)).index
        except DamageError as error:
            raise ModelError(f"this CRF++ model is damaged ({error}); copy or train it again") from None

    def find(self, text: Bytes, starts: Offsets, ends: Offsets, add: bool, step: int = 1) -> Ids:
        assert not add
        if len(starts) > FEW_LOOK_UPS or "index" in vars(self):
            return super().find(text, starts, ends, add, step)
        values = np.empty(-(-len(starts) // step), np.int64)
        trie.find_values(self._trie.cells, text, starts, ends, step, values)
        places = self._values.searchsorted(values)
        return np.where(self._values[places] == values, places, ABSENT).astype(np.int32)
