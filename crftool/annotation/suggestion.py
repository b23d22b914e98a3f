"""Choosing the sentences whose labels would teach a model most for what they cost.

A token's *doubt* is the chance that the model's likeliest label is wrong. A sentence is worth the sum of its
doubts over its length. Once a word has been chosen, its doubt counts for less everywhere else, as one answer
may settle it; so each choice is unlike those before.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crftool.arrays import Doubles, grouped
from crftool.corpus.excerpts import Excerpt, excerpt_of
from crftool.corpus.open_file import Purpose
from crftool.corpus.reader import read_batches
from crftool.corpus.reading import Reading, Source
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans import Span, spans_of
from crftool.errors import OptionError
from crftool.features.dataset import Dataset
from crftool.tagging.chunks import joiner_of
from crftool.tagging.fit import expectation_of
from crftool.tagging.labeller import Labeller

OVERHEAD = 5  # what a sentence costs besides its tokens, in tokens
CANDIDATES = 20  # kept for each sentence that is asked for, as the pool streams by
HALVING = 0.25  # so much doubt among the chosen halves what a word's other doubts count for


class Suggestion(NamedTuple):
    """A sentence, with the model's guesses."""

    file: str
    line: int
    record: int | None  # its number in a JSON array
    text: str
    spans: list[Span]  # in code points of the text
    rows: list[tuple[str, ...]]  # each token's cells, less any label
    labels: list[str]
    doubt: float  # how many of the labels the model expects to be wrong


class _Candidate(NamedTuple):
    worth: float  # by itself
    earliness: int  # which settles ties
    excerpt: Excerpt
    data: Dataset
    doubts: Doubles  # [T]


def suggest(
    labeller: Labeller, pool: Sequence[Source], reading: Reading, count: int, done: Sequence[Source] = ()
) -> list[Suggestion]:
    """The best first. None repeats another, or a sentence that is done. `reading` describes the pool."""
    labeller.decoder.need_probabilities("suggest")
    if labeller.model.features.template.takes_attributes:
        raise OptionError("suggest shows people words, and this model knows only attributes; use a template")
    expected = expectation_of(labeller.model, Purpose.TAG)
    same_cuts = Reading(reading.encoding, tokeniser=reading.tokeniser, sentences=reading.sentences)
    labelled = read_batches(done, same_cuts, replace(expected, skips_untouched=True))
    excluded = {key for batch in labelled for key in _keys(batch)}
    candidates = _shortlist(labeller, read_batches(pool, reading, expected), CANDIDATES * count, excluded)
    return [_with_guesses(labeller, chosen) for chosen in _varied(candidates, count)]


def _keys(sentences: Sentences) -> list[str]:
    """Each one's text, however that was cut into tokens."""
    if not len(sentences):
        return []
    return [
        "".join("".join(words).split())
        for words in grouped(sentences.words.texts(), sentences.offsets.tolist())
    ]


def _shortlist(
    labeller: Labeller, pool: Iterable[Sentences], size: int, excluded: set[str]
) -> list[_Candidate]:
    heap: list[_Candidate] = []  # the least worthy first
    seen = set(excluded)
    for batch in filter(len, pool):
        data = labeller.encode(batch)
        shards = labeller.decoder.shards(data)
        doubts = np.concatenate([1 - shard.marginals.max(axis=1) for _, shard in shards]).clip(0)
        worths = np.add.reduceat(doubts, batch.offsets[:-1]) / (np.diff(batch.offsets) + OVERHEAD)
        keys = _keys(batch)
        joiner = joiner_of(labeller.model.shape, batch.words)
        for sentence in np.argsort(-worths, kind="stable").tolist():
            if len(heap) == size and worths[sentence] <= heap[0].worth:
                break
            if keys[sentence] not in seen:
                seen.add(keys[sentence])
                own = doubts[batch.offsets[sentence] : batch.offsets[sentence + 1]].copy()
                excerpt = excerpt_of(batch, sentence, joiner)
                encoded = data.subset(np.array([sentence]))
                if len(heap) == size:
                    heapq.heappop(heap)
                heapq.heappush(heap, _Candidate(worths[sentence], -len(seen), excerpt, encoded, own))
    return sorted(heap, reverse=True)


def _varied(candidates: list[_Candidate], count: int) -> list[_Candidate]:
    """Greedily. Worths only fall, so one that is still the highest when it is worked out anew is the best."""
    chosen: list[_Candidate] = []
    chosen_doubt: dict[str, float] = defaultdict(float)  # for each word
    heap = [(-candidate.worth, k) for k, candidate in enumerate(candidates)]
    while heap and len(chosen) < count:
        _, k = heapq.heappop(heap)
        doubts = candidates[k].doubts
        words = [word.lower() for word in candidates[k].excerpt.words]
        shares = 0.5 ** (np.array([chosen_doubt[word] for word in words]) / HALVING)
        worth = float(doubts @ shares) / (len(words) + OVERHEAD)
        if heap and worth < -heap[0][0]:
            heapq.heappush(heap, (-worth, k))
            continue
        chosen.append(candidates[k])
        for word, doubt in zip(words, doubts.tolist(), strict=True):
            chosen_doubt[word] += doubt
    return chosen


def _with_guesses(labeller: Labeller, candidate: _Candidate) -> Suggestion:
    model, excerpt = labeller.model, candidate.excerpt
    states, chunks = labeller.decoder.chunks(candidate.data, None, posterior=False)
    inputs = excerpt.layout.inputs[: len(model.shape.inputs)] if model.shape.inputs else excerpt.layout.inputs
    return Suggestion(
        *excerpt.place,
        text=excerpt.text,
        spans=spans_of(chunks, excerpt.tokens(), [excerpt.text])[0],
        rows=[tuple(row[k] for k in inputs) for row in excerpt.rows],
        labels=[model.labels.outputs[state] for state in states.tolist()],
        doubt=float(candidate.doubts.sum()),
    )
