"""Comparing models on one labelled file, with intervals.

Each model reads the file as it would alone, so two may cut a raw text differently. Positions are therefore
counted in characters other than spaces, and what is resampled is the *passage*: the text between two
sentence ends on which all models agree. As a rule that is one sentence.
"""

import functools
import itertools
import logging
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Array, Doubles, Offsets, offsets_of
from crftool.base.errors import OptionError
from crftool.base.pickles import public
from crftool.corpus.excerpts import words_of
from crftool.corpus.labels.chunks import Chunks
from crftool.corpus.layout import Layout
from crftool.corpus.notes import announce
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.decoding import can_be_read_again
from crftool.tagging.chunks import joiner_of
from crftool.tagging.evaluation.files import LabelledCorpus, evaluate_model
from crftool.tagging.evaluation.scores import CHUNK
from crftool.tagging.labeller import Labeller

log = logging.getLogger(__name__)

FEW_PASSAGES = 30  # With fewer, the bootstrap's intervals may be too narrow.
# These are the counts that are kept for each passage and model.
COUNT_COLUMNS = 5
TOKENS, RIGHT_TOKENS, GOLD, FOUND, CORRECT = range(COUNT_COLUMNS)
RESAMPLES = 2_000
TAILS = (2.5, 97.5)  # the percentiles that bound a 95% interval


@public("crftool")
class Estimate(NamedTuple):
    """A fraction, and its 95% interval."""

    value: float
    low: float
    high: float


@public("crftool")
class Marked(NamedTuple):
    """A chunk or, where tokens are scored, a token."""

    text: str
    label: str


@public("crftool")
class Disagreement(NamedTuple):
    """A sentence on which the models differ.

    It lists only the chunks or tokens that are not common to the gold labels and all models.
    """

    file: str
    line: int
    record: int | None  # its number in a JSON array
    text: str
    gold: list[Marked]
    predicted: list[list[Marked]]  # for each model
    errors: list[int]  # for each model, how many it missed plus how many it found wrongly


@public("crftool")
@dataclass(frozen=True)
class Comparison:
    """The scores of several models on one corpus, with their differences and intervals."""

    unit: str  # CHUNK or TOKEN
    sentences: int
    differing: int  # the sentences on which the models' predictions differ
    scores: list[dict[str, Estimate]]  # each model's accuracy, and any precision, recall and f1
    differences: list[dict[str, Estimate]]  # for each model after the first: its scores less the first's
    disagreements: list[Disagreement]  # Those where the models' errors differ most come first.


def compare(labellers: Sequence[Labeller], corpus: LabelledCorpus, shown: int, threads: int) -> Comparison:
    """Score the models with paired bootstrap intervals, and list up to `shown` of their disagreements."""
    for source in corpus.sources:
        if isinstance(source, str) and not can_be_read_again(source):
            raise OptionError("each model reads the labelled text anew, so it must be in a file; name one")
    results = [_Result(labeller, corpus, threads) for labeller in labellers]
    _check_same_types(results)
    bounds = _passages(results)
    announce(dict.fromkeys(note for result in results for note in result.notes))
    if len(bounds) - 1 < FEW_PASSAGES:
        log.warning("there are only %d sentences, so the intervals may be too narrow", len(bounds) - 1)

    # The counts are [passages, models, COUNT_COLUMNS].
    counts = np.stack([result.counts(bounds) for result in results], axis=1)
    has_f1 = all(result.scores.overall for result in results)
    samples = _scores(resampled_sums(counts), has_f1)
    models = range(len(results))
    differing = _differing_passages(results, bounds)
    errors = _errors(counts, results[0].scores.unit)
    most_different = sorted(differing, key=lambda passage: -np.ptp(errors[passage]))[:shown]
    return Comparison(
        unit=results[0].scores.unit,
        sentences=len(bounds) - 1,
        differing=len(differing),
        scores=[{name: estimate(x[:, k]) for name, x in samples.items()} for k in models],
        differences=[{name: estimate(x[:, k] - x[:, 0]) for name, x in samples.items()} for k in models[1:]],
        disagreements=[_disagreement(results, bounds[k], bounds[k + 1], errors[k]) for k in most_different],
    )


def resampled_sums(counts: Doubles) -> Doubles:
    """Return the sum of the items as they are, and then that of each bootstrap resample.

    The counts are [items, ...], and the result is [1 + RESAMPLES, ...].
    """
    random = np.random.default_rng(0)
    items = len(counts)
    flat = counts.reshape(items, -1)
    sums = [np.bincount(random.integers(items, size=items), minlength=items) @ flat for _ in range(RESAMPLES)]
    return np.reshape([flat.sum(axis=0), *sums], (-1, *counts.shape[1:]))


def estimate(samples: Doubles) -> Estimate:
    """Return a score with its interval, given its value for each row of `resampled_sums`."""
    return Estimate(float(samples[0]), *np.percentile(samples[1:], TAILS).tolist())


class _Mark(NamedTuple):
    """A chunk or a scored token, which covers the positions [start, end)."""

    start: int
    end: int
    label: str


def _check_same_types(results: Sequence["_Result"]) -> None:
    """Refuse models whose own --types or --rename give them different gold labels."""
    golds = {frozenset(Counter(mark.label for mark in result.gold).items()) for result in results}
    if len(golds) > 1 and len({result.retyping for result in results}) > 1:
        cause = "the models remember different --types or --rename, so their scores cannot be compared"
        raise OptionError(f"{cause}; give eval the options that one of them learned with")


class _Result:
    """One model's reading of the file, and how it fared."""

    def __init__(self, labeller: Labeller, corpus: LabelledCorpus, threads: int) -> None:
        reading = labeller.model.shape.completed(corpus.reading)
        self.retyping = reading.types, reading.rename
        self.label_columns: set[str | int] = set()
        batches: list[Sentences] = []

        def keep_words(_: object, batch: Sentences) -> None:
            self.label_columns.update(batch.layout.name_of(k) or k for k in batch.layout.label_columns)
            batches.append(replace(batch, columns=(batch.words,), layout=Layout(), original=None))

        evaluation, self.notes = evaluate_model(labeller, corpus, threads, on_batch=keep_words)
        self.scores = evaluation.scores()
        self._outcomes = list(evaluation.outcomes())
        self.text = Sentences.chain(batches)
        self._joiner = joiner_of(labeller.model.shape, self.text.words)
        lengths = np.array([len("".join(word.split())) for word in self.text.words.values.as_texts()])
        self.positions = offsets_of(lengths[self.text.words.codes])  # [N + 1] where each token starts
        self.gold = [mark for each in self._outcomes for mark in self._marks(each.tokens, each.gold)]
        self.found = [mark for each in self._outcomes for mark in self._marks(each.tokens, each.found)]

    def _marks(self, tokens: Offsets, chunks: Chunks) -> Iterator[_Mark]:
        starts = self.positions[tokens[chunks.firsts]]
        ends = self.positions[tokens[np.maximum(chunks.firsts, chunks.lasts)] + 1]
        return map(_Mark, starts.tolist(), ends.tolist(), chunks.types)

    def counts(self, bounds: Offsets) -> Doubles:
        """Return [passages, COUNT_COLUMNS] each passage's counts of tokens and chunks."""
        passage_of = _passage_at(bounds, self.positions[:-1])
        counts = np.zeros((len(bounds) - 1, COUNT_COLUMNS))
        for tokens, is_token_right, gold, found, is_found_right in self._outcomes:
            counted = {
                TOKENS: tokens,
                RIGHT_TOKENS: tokens[is_token_right],
                GOLD: tokens[gold.firsts],
                FOUND: tokens[found.firsts],
                CORRECT: tokens[found.firsts[is_found_right]],
            }
            for column, counted_tokens in counted.items():
                counts[:, column] += np.bincount(passage_of[counted_tokens], minlength=len(counts))
        return counts

    def token_at(self, position: int) -> int:
        return int(np.searchsorted(self.positions, position))

    def text_between(self, start: int, end: int) -> str:
        return self._joiner.join(words_of(self.text, self.token_at(start), self.token_at(end)))


def _passages(results: list[_Result]) -> Offsets:
    """Return the position where each passage starts, and then that where the last one ends."""
    first = results[0]
    for other in results[1:]:
        if other.label_columns != first.label_columns or other.positions[-1] != first.positions[-1]:
            cause = "the models read different columns of this file"
            raise first.text.error(f"{cause}; name one for all with --label-column or --word-column")
        if other.scores.unit != first.scores.unit:
            raise OptionError("one model would be scored by chunk and another by token; choose with --by")
    bounds: Offsets = functools.reduce(
        np.intersect1d, (each.positions[each.text.offsets] for each in results)
    )
    if len(bounds) - 1 < 2:  # There is one more bound than there are passages.
        raise first.text.error("an interval needs many sentences, and there is one; add blank lines")
    return bounds


def _passage_at(bounds: Offsets, positions: Array) -> Offsets:
    """Return the number of the passage that holds each position."""
    return np.searchsorted(bounds[:-1], positions, side="right") - 1


def _scores(sums: Doubles, has_f1: bool) -> dict[str, Doubles]:
    """Return each score by name, from sums whose last axis has the counts TOKENS to CORRECT."""
    tokens, right, gold, found, correct = np.moveaxis(sums, -1, 0)
    fractions = {"precision": (correct, found), "recall": (correct, gold), "f1": (2 * correct, gold + found)}
    fractions = (fractions if has_f1 else {}) | {"accuracy": (right, tokens)}
    return {name: hits / np.maximum(total, 1) for name, (hits, total) in fractions.items()}


def _errors(counts: Doubles, unit: str) -> Offsets:
    """Return [passages, models] how many chunks are missed or wrongly found, or how many tokens are wrong."""
    tokens, right, gold, found, correct = np.moveaxis(counts.astype(np.int64), -1, 0)
    errors: Offsets = gold + found - 2 * correct if unit == CHUNK else tokens - right
    return errors


def _differing_passages(results: list[_Result], bounds: Offsets) -> list[int]:
    """Return the numbers of the passages where the models' predictions differ."""
    found = [set(result.found) for result in results]
    starts = [mark.start for mark in set.union(*found) - set.intersection(*found)]
    return sorted(set(_passage_at(bounds, np.array(starts, np.int64)).tolist()))


def _disagreement(results: list[_Result], start: int, end: int, errors: Offsets) -> Disagreement:
    """Describe the passage that covers the positions [start, end)."""

    def within(marks: list[_Mark]) -> list[_Mark]:
        # Marks sort by their start, and (start,) sorts before every mark that starts there.
        return marks[bisect_left(marks, (start,)) : bisect_left(marks, (end,))]

    first = results[0]
    versions = [(first, within(first.gold)), *((result, within(result.found)) for result in results)]
    common = set.intersection(*(set(marks) for _, marks in versions))

    def uncommon(result: _Result, marks: list[_Mark]) -> list[Marked]:
        return [Marked(result.text_between(x.start, x.end), x.label) for x in marks if x not in common]

    gold, *predicted = itertools.starmap(uncommon, versions)
    place = first.text.places[first.token_at(start)]
    return Disagreement(*place, first.text_between(start, end), gold, predicted, errors.tolist())
