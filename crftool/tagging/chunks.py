"""The chunks that programs receive, sentence by sentence and with their text."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Offsets, grouped
from crftool.base.pickles import public
from crftool.base.settings import BY_CHARACTERS
from crftool.corpus.guesses.tokens import holds_characters
from crftool.corpus.labels.chunks import Chunks
from crftool.corpus.shape import RowShape
from crftool.corpus.text.column import Column


@public("crftool")
class Chunk(NamedTuple):
    """A chunk, which covers the tokens [start, end) of a sentence."""

    start: int
    end: int
    type: str
    text: str
    probability: float | None  # None if the model has no probabilities


def joiner_of(shape: RowShape, words: Column | Sequence[str]) -> str:
    """Return the string between the tokens of a chunk's text: a space, or nothing if they are characters."""
    if shape.tokeniser:
        return "" if shape.tokeniser.unit == BY_CHARACTERS else " "
    return "" if holds_characters(words if isinstance(words, Column) else Column.of(words)) else " "


def by_sentence(
    chunks: Chunks, offsets: Offsets, words: Sequence[str], shape: RowShape
) -> list[list[tuple[int, int, str, str, float | None]]]:
    """Return each sentence's chunks, as tuples of the fields of `Chunk`."""
    bounds = np.searchsorted(chunks.firsts, offsets)
    ends = chunks.lasts + 1
    sentence_starts = np.repeat(offsets[:-1], np.diff(bounds))
    if shape.tokeniser:
        joiners = [joiner_of(shape, ())] * len(ends)
    else:  # Each sentence is judged by itself, so that its batch makes no difference.
        of_sentence = [
            joiner_of(shape, words[start:end]) if end > start else ""
            for start, end in pairwise(offsets.tolist())
        ]
        joiners = np.repeat(of_sentence, np.diff(bounds)).tolist()
    extents = zip(chunks.firsts.tolist(), ends.tolist(), joiners, strict=True)
    texts = [joiner.join(words[first:end]) for first, end, joiner in extents]
    probabilities = [None] * len(texts) if chunks.probabilities is None else chunks.probabilities.tolist()
    local_starts, local_ends = (chunks.firsts - sentence_starts).tolist(), (ends - sentence_starts).tolist()
    fields = list(zip(local_starts, local_ends, chunks.types, texts, probabilities, strict=True))
    return grouped(fields, bounds.tolist())
