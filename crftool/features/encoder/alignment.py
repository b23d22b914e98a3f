"""Aligning words with an encoder's sub-words, and cutting long sentences into windows that it can take."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Ids, Offsets, offsets_of

# A splitter returns the numbers of each word's sub-words, of which there is at least one.
Splitter = Callable[[list[str]], Sequence[list[int]]]

END_SUB_WORDS = 8  # A longer word, such as a URL, keeps only this many sub-words from each of its ends.
CONTEXT_SHARE = 1 / 8  # Where a sentence is cut, this share of a window serves only as context.


class Window(NamedTuple):
    """A range of sub-words that the encoder reads at once, and the part of it whose states are used."""

    read: slice
    used: slice

    @property
    def used_within(self) -> slice:
        """The used part, counted from the window's own start."""
        return slice(self.used.start - self.read.start, self.used.stop - self.read.start)


@dataclass(frozen=True, eq=False)
class SubWords:
    """The P sub-words of N words in S sentences."""

    ids: Ids  # [P] their numbers in the encoder's vocabulary
    word_offsets: Offsets  # [N + 1] each word's first sub-word
    sentence_offsets: Offsets  # [S + 1] each sentence's first sub-word

    @classmethod
    def of(cls, words: Iterable[str], offsets: Offsets, split: Splitter) -> "SubWords":
        """Split the words, where sentence s has words[offsets[s]:offsets[s + 1]]."""
        words = list(words)
        distinct = list(dict.fromkeys(words))
        ids_of_word = dict(zip(distinct, map(_shortened, split(distinct)), strict=True))
        ids = [ids_of_word[word] for word in words]
        word_offsets = offsets_of(np.fromiter(map(len, ids), np.int64))
        return cls(
            np.fromiter(itertools.chain.from_iterable(ids), np.int32), word_offsets, word_offsets[offsets]
        )

    @property
    def word_ends(self) -> Ids:
        """[N, 2] the places of each word's first and last sub-word."""
        return np.column_stack([self.word_offsets[:-1], self.word_offsets[1:] - 1]).astype(np.int32)

    def windows(self, capacity: int) -> Iterator[Window]:
        """Yield windows of at most `capacity` sub-words, whose used parts hold each sub-word once.

        No window crosses the end of a sentence. Those of a long sentence overlap, so that every sub-word is
        read with context on both sides.
        """
        context = int(capacity * CONTEXT_SHARE)
        for first, last in itertools.pairwise(self.sentence_offsets.tolist()):
            done = first
            while done < last:
                start = max(first, min(done - context, last - capacity))
                end = min(start + capacity, last)
                used_end = last if end == last else end - context
                yield Window(slice(start, end), slice(done, used_end))
                done = used_end


def _shortened(ids: list[int]) -> list[int]:
    return ids if len(ids) <= 2 * END_SUB_WORDS else ids[:END_SUB_WORDS] + ids[-END_SUB_WORDS:]
