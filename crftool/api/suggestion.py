"""Choosing the sentences whose labels would teach a model most for what they cost.

A token's *doubt* is the chance that the model's likeliest label is wrong. A sentence is worth the sum of its
doubts over its length. Once a word has been chosen, its doubt counts for less everywhere else, as one answer
may settle it; so each choice is unlike those before.
"""

import heapq
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crftool.base.arrays import Doubles
from crftool.base.errors import OptionError
from crftool.base.pickles import public
from crftool.base.threads import pipeline
from crftool.corpus.excerpts import Excerpt, excerpt_of
from crftool.corpus.layout import Layout
from crftool.corpus.open_file import Purpose
from crftool.corpus.reader import read_batches
from crftool.corpus.reading import Reading, Source
from crftool.corpus.sentences import Sentences
from crftool.corpus.spans.document import Span, spans_of
from crftool.features.dataset import Dataset
from crftool.tagging.chunks import joiner_of
from crftool.tagging.fit import expectation_of
from crftool.tagging.labeller import Labeller

OVERHEAD = 5  # what a sentence costs besides its tokens, in tokens
CANDIDATES = 20  # how many are shortlisted for each sentence that is asked for
HALVING_DOUBT = 0.25  # So much of a word's doubt in chosen sentences halves what its other doubts count for.


@public("crftool")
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
    id: Any = None  # the id of its record in the pool
    start: int | None = None  # where it starts in the pool's text, in code points
    data: Mapping[str, Any] = {}  # that record's other fields


class SuggestionPool(NamedTuple):
    """The sentences to choose from."""

    sources: Sequence[Source]
    reading: Reading
    done: Sequence[Source] = ()  # labelled files, whose sentences are not chosen again


class Selection(NamedTuple):
    """The sentences that were chosen from a pool."""

    suggestions: list[Suggestion]  # the best first
    layout: Layout  # the layout of the file that the best one is from


class _Candidate(NamedTuple):
    """A sentence on the shortlist. Candidates compare by worth, and then by earliness."""

    worth: float  # its worth before any sentence is chosen
    earliness: int  # higher for a sentence that was shortlisted earlier
    excerpt: Excerpt
    data: Dataset
    doubts: Doubles  # [T] each token's doubt


def suggest(labeller: Labeller, pool: SuggestionPool, count: int, threads: int) -> Selection:
    """Choose up to `count` sentences. None repeats another, or a sentence that is done."""
    labeller.decoder.need_probabilities("suggest")
    if labeller.model.features.template.takes_attributes:
        raise OptionError("suggest shows people words, and this model knows only attributes; use a template")
    expected = expectation_of(labeller.model, Purpose.TAG)
    reading = pool.reading
    same_tokenising = Reading(
        reading.encoding,
        tokeniser=reading.tokeniser,
        sentences=reading.sentences,
        unlabelled=reading.unlabelled,
    )
    labelled = read_batches(pool.done, same_tokenising, replace(expected, skips_untouched=True))
    shortlist = _Shortlist(labeller, CANDIDATES * count, {key for batch in labelled for key in _keys(batch)})
    batches = filter(len, read_batches(pool.sources, reading, expected))
    pipeline(batches, shortlist.score, shortlist.add, threads, Sentences.is_small)
    chosen = _choose_varied(shortlist.best_first(), count)
    layout = chosen[0].excerpt.layout if chosen else Layout()
    return Selection([_with_guesses(labeller, candidate) for candidate in chosen], layout)


def _keys(sentences: Sentences) -> list[str]:
    """Return each sentence's text without spaces, which is the same however it was cut into tokens."""
    return sentences.unspaced(sentences.layout.word) if len(sentences) else []


class _ScoredBatch(NamedTuple):
    """A batch of the pool, with its attributes and doubts."""

    sentences: Sentences
    data: Dataset
    doubts: Doubles  # [N] each token's doubt


class _Shortlist:
    """The sentences that are worth most by themselves, of all that have streamed by."""

    def __init__(self, labeller: Labeller, size: int, excluded: set[str]) -> None:
        self._labeller = labeller
        self._size = size
        self._seen = excluded
        self._heap: list[_Candidate] = []  # The least worthy candidate is first.

    def score(self, sentences: Sentences) -> _ScoredBatch:
        """Find each token's doubt. Several threads may do so at once."""
        data = self._labeller.encode(sentences)
        batches = self._labeller.decoder.batches(data)
        doubts = np.concatenate([1 - batch.marginals.max(axis=1) for _, batch in batches]).clip(0)
        return _ScoredBatch(sentences, data, doubts)

    def add(self, scored: _ScoredBatch) -> None:
        """Keep those of a batch's sentences that are new and among the worthiest so far."""
        batch, data, doubts = scored
        heap, seen = self._heap, self._seen
        worths = np.add.reduceat(doubts, batch.offsets[:-1]) / (np.diff(batch.offsets) + OVERHEAD)
        keys = _keys(batch)
        joiner = joiner_of(self._labeller.model.shape, batch.words)
        for sentence in np.argsort(-worths, kind="stable").tolist():
            if len(heap) == self._size and worths[sentence] <= heap[0].worth:
                break
            if keys[sentence] in seen:
                continue
            seen.add(keys[sentence])
            own_doubts = doubts[batch.offsets[sentence] : batch.offsets[sentence + 1]].copy()
            excerpt = excerpt_of(batch, sentence, joiner)
            encoded = data.subset(np.array([sentence]))
            if len(heap) == self._size:
                heapq.heappop(heap)
            heapq.heappush(heap, _Candidate(worths[sentence], -len(seen), excerpt, encoded, own_doubts))

    def best_first(self) -> list[_Candidate]:
        return sorted(self._heap, reverse=True)


def _choose_varied(candidates: list[_Candidate], count: int) -> list[_Candidate]:
    """Choose up to `count` candidates greedily, discounting the words of those already chosen.

    Worths only fall, so a candidate that is still the highest once its worth is recomputed is the best.
    """
    chosen: list[_Candidate] = []
    chosen_doubt: dict[str, float] = defaultdict(float)  # each word's doubt in the chosen sentences
    heap = [(-candidate.worth, k) for k, candidate in enumerate(candidates)]
    while heap and len(chosen) < count:
        _, k = heapq.heappop(heap)
        doubts = candidates[k].doubts
        words = [word.lower() for word in candidates[k].excerpt.words]
        discounts = 0.5 ** (np.array([chosen_doubt[word] for word in words]) / HALVING_DOUBT)
        worth = float(doubts @ discounts) / (len(words) + OVERHEAD)
        if heap and worth < -heap[0][0]:
            heapq.heappush(heap, (-worth, k))
            continue
        chosen.append(candidates[k])
        for word, doubt in zip(words, doubts.tolist(), strict=True):
            chosen_doubt[word] += doubt
    return chosen


def _with_guesses(labeller: Labeller, candidate: _Candidate) -> Suggestion:
    """Return a candidate as a suggestion, with the model's best labels."""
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
        id=excerpt.origin.id if excerpt.origin else None,
        start=excerpt.start,
        data=excerpt.origin.data if excerpt.origin else {},
    )
