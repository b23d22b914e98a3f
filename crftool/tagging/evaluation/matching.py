"""Matching a batch's predicted chunks with its gold ones."""

from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Array, Flags, Ids, Offsets
from crftool.corpus.labels.chunks import Chunking, Chunks


class ScoredBatch(NamedTuple):
    """The labels of a batch's scored tokens, which are kept until the chunks can be counted."""

    truth: Array  # [N] the gold labels' numbers, in the smallest type that holds them
    guess: Array  # [N] the predicted labels' numbers, in the same type
    offsets: Offsets  # the bounds of the runs of scored tokens within sentences
    first: int  # the number of the batch's first token among all that were added
    unknown: Offsets  # the batch's tokens that the arrays leave out
    inexact: Offsets  # the first tokens of gold chunks whose spans do not fall on the tokens' bounds
    unmarked: Chunks  # the gold chunks that `truth` does not mark
    found: Chunks | None  # the predicted chunks, unless they are those that `guess` marks
    candidates: Chunks | None  # all the chunks that some threshold would give, if they were asked for


def matched(batch: ScoredBatch, chunking: Chunking, found: Chunks | None) -> tuple[Chunks, Chunks, Flags]:
    """Return the gold chunks, the predicted chunks, and whether each predicted chunk is right.

    Without `found`, the predicted chunks are those of the predicted labels.
    """
    truths = chunking.chunks(batch.truth, batch.offsets)
    guesses = found or chunking.chunks(batch.guess, batch.offsets)
    gold_last_at = np.full(len(batch.truth), -1)
    gold_last_at[truths.firsts] = truths.lasts
    gold_last_at[batch.inexact] = -1  # No tokens make up the span that the file has there.

    types: Ids = chunking.type_numbers
    if found:
        numbers = dict(zip(chunking.types, types.tolist(), strict=True))
        guessed_types = np.array([numbers.get(name, -1) for name in found.types], np.int32)
    else:
        guessed_types = types[batch.guess[guesses.firsts]]
    is_right: Flags = gold_last_at[guesses.firsts] == guesses.lasts
    is_right &= types[batch.truth[guesses.firsts]] == guessed_types
    if batch.unmarked.types:
        unmarked = {chunk[:3] for chunk in batch.unmarked.listed()}
        is_right |= np.array([chunk[:3] in unmarked for chunk in guesses.listed()], bool)
        truths = Chunks.of(sorted(truths.listed() + batch.unmarked.listed(), key=lambda chunk: chunk[:3]))
    return truths, guesses, is_right


def among_known(chunks: Chunks, known_before: Offsets) -> Chunks:
    """Return the chunks whose tokens all have gold labels, with only such tokens numbered.

    `known_before` [N + 1] says how many of them precede each token.
    """
    if known_before[-1] == len(known_before) - 1:
        return chunks
    firsts, ends = known_before[chunks.firsts], known_before[chunks.lasts + 1]
    is_known = (ends - firsts == chunks.lasts + 1 - chunks.firsts) & (
        known_before[chunks.firsts + 1] > firsts
    )
    renumbered = chunks._replace(firsts=firsts, lasts=ends - 1).listed()
    return Chunks.of([chunk for chunk, is_kept in zip(renumbered, is_known, strict=True) if is_kept])
