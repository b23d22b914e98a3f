"""Chunks as programs get them: sentence by sentence, with their words."""

from collections.abc import Sequence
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
    """The tokens [start, end) of a sentence."""

    start: int
    end: int
    type: str
    text: str
    probability: float | None  # if the model has any


def joiner_of(shape: RowShape, words: Column) -> str:
    """What stands between the tokens in a chunk's text."""
    tokeniser = shape.tokeniser
    by_characters = tokeniser.unit == BY_CHARACTERS if tokeniser else holds_characters(words)
    return "" if by_characters else " "


def by_sentence(
    chunks: Chunks, offsets: Offsets, words: Sequence[str], joiner: str
) -> list[list[tuple[int, int, str, str, float | None]]]:
    """The fields of each Chunk."""
    bounds = np.searchsorted(chunks.firsts, offsets)
    ends = chunks.lasts + 1
    bases = np.repeat(offsets[:-1], np.diff(bounds))
    texts = [
        joiner.join(words[first:end])
        for first, end in zip(chunks.firsts.tolist(), ends.tolist(), strict=True)
    ]
    probabilities = [None] * len(texts) if chunks.probabilities is None else chunks.probabilities.tolist()
    extents = (chunks.firsts - bases).tolist(), (ends - bases).tolist()
    every = list(zip(*extents, chunks.kinds, texts, probabilities, strict=True))
    return grouped(every, bounds.tolist())
