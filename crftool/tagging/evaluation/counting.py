"""Scoring predictions: by token, and by chunk as conlleval does."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Array, Flags, Ids, Offsets, offsets_of
from crftool.base.errors import OptionError
from crftool.corpus.excerpts import in_context
from crftool.corpus.guesses.unknown import known_labels
from crftool.corpus.labels.chunks import NO_CHUNKS, Chunking, Chunks
from crftool.corpus.labels.joining import join_columns, split_label
from crftool.corpus.places import Place
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column
from crftool.corpus.text.strings import StringSet
from crftool.kernels.lattices.gold import UNKNOWN
from crftool.model.model import Model
from crftool.tagging.evaluation.matching import ScoredBatch, among_known, matched
from crftool.tagging.evaluation.scores import CHUNK, TOKEN, Counts, Scores
from crftool.tagging.fit import check_gold

EXAMPLES = 3  # how many examples are kept of each confusion
CONTEXT = 2  # tokens on either side of an example
STRAY_COUNT = 2  # A label without a role that occurs no more often is probably a slip.
FEW_TOKENS = 20  # In no more tokens than this, two columns may have no label in common by chance.


class Prediction(NamedTuple):
    """Labelled sentences, with the numbers of the labels that a model gives them."""

    sentences: Sentences
    best: Ids  # [N]
    ranked: Ids | None  # [N, K] each token's best labels, if they were asked for
    found: Chunks | None = None  # These two are as in `ScoredBatch`.
    candidates: Chunks | None = None


class Outcome(NamedTuple):
    """What was right and wrong among a batch's scored tokens.

    The chunks are what F1 counts, and their first and last tokens are indices into `tokens`.
    """

    tokens: Offsets  # the scored tokens' numbers among all tokens that were added
    is_token_right: Flags
    gold: Chunks
    found: Chunks
    is_found_right: Flags


class Example(NamedTuple):
    """One occurrence of a pair of gold and predicted labels."""

    token: int  # its number among all tokens that were added
    place: Place
    text: str  # the token in its context


class Confusion(NamedTuple):
    """A gold label and a wrong prediction for it, with the number of such tokens and a few examples."""

    gold: str
    predicted: str
    tokens: int
    examples: list[Example]


class Evaluation:
    """A running count of gold and predicted labels, from which scores are computed.

    It keeps about two bytes for each token, since what the labels mean is settled only once all are known.
    """

    def __init__(
        self, unit: str | None = None, outside: str | None = None, known: Iterable[str] = ()
    ) -> None:
        if unit not in (None, CHUNK, TOKEN):
            raise OptionError(f"by must be {CHUNK!r} or {TOKEN!r}")
        self._unit = unit
        self._outside = outside
        self._known = list(known)
        self._labels = StringSet()
        self._batches: list[ScoredBatch] = []
        self._pairs: Counter[tuple[str, str]] = Counter()  # the tokens with each gold and predicted label
        self._examples: dict[tuple[str, str], list[Example]] = {}
        self._sentences = self._unknown = 0
        self._joined_names: tuple[str, ...] = ()  # the columns that the labels join, if they do
        self.top: int | None = None  # how many labels were ranked for each token
        self.top_hits = 0  # the tokens whose gold label was among those

    @classmethod
    def of(cls, model: Model, unit: str | None = None, outside: str | None = None) -> "Evaluation":
        """Start an evaluation of a model, which supplies the labels and the defaults of the options."""
        if unit is None and (model.shape.are_examples or model.shape.joined):
            unit = TOKEN
        known = dict.fromkeys(label for head in model.heads for label in head.labels.names)
        return cls(unit, outside or model.labels.outside, known)

    def add(
        self,
        gold: Column,
        predicted: Column,
        offsets: Offsets,
        rows: Sentences | None = None,
        found: Chunks | None = None,
        candidates: Chunks | None = None,
    ) -> None:
        """Count a batch's gold and predicted labels.

        Tokens whose gold code is UNKNOWN are left out. Examples of confusions are taken from `rows`.
        The last two arguments are as in `ScoredBatch`.
        """
        is_known = gold.codes != UNKNOWN
        known = np.flatnonzero(is_known)
        known_before = offsets_of(is_known)  # [N + 1] how many known tokens precede each token
        first = self.tokens + self._unknown
        unknown = np.flatnonzero(~is_known)
        self._sentences += len(offsets) - 1
        self._unknown += len(unknown)
        if not len(known):
            return
        truth, guess = (self._labels.add(column.values)[column.codes[known]] for column in (gold, predicted))
        labels = self._labels.strings.as_texts()
        # Sorting by this key groups the tokens that have the same pair of labels.
        keys = truth.astype(np.int64) * len(labels) + guess
        order = np.argsort(keys, kind="stable")
        for tokens in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
            pair = labels[truth[tokens[0]]], labels[guess[tokens[0]]]
            self._pairs[pair] += len(tokens)
            if rows:
                shown = self._examples.setdefault(pair, [])
                for token in known[tokens[: EXAMPLES - len(shown)]].tolist():
                    text = in_context(rows, token, token + 1, CONTEXT)
                    shown.append(Example(first + token, rows.places[token], text))
        dtype = np.min_scalar_type(len(labels))
        # Each run of known tokens stands as a sentence, so that no chunk reaches across a gap.
        runs = np.unique(known_before[np.concatenate([offsets, unknown])])
        self._batches.append(
            ScoredBatch(
                truth.astype(dtype),
                guess.astype(dtype),
                runs,
                first,
                unknown,
                inexact=known_before[rows.inexact if rows else offsets[:0]],
                unmarked=among_known(rows.unmarked, known_before) if rows else NO_CHUNKS,
                found=found and among_known(found, known_before),
                candidates=candidates and among_known(candidates, known_before),
            )
        )

    def add_tagged(self, sentences: Sentences) -> None:
        """Count rows that end in the prediction, which has as many columns as the gold label."""
        if sentences.layout.label is None:
            cause = f"expected a gold and then a predicted column, found {len(sentences.columns)} columns"
            raise sentences.error(cause)
        gold = sentences.labels
        predicted = join_columns(sentences.columns[-len(sentences.layout.label_columns) :])
        self._joined_names = sentences.layout.joined_names
        has_common_label = {*gold.values.as_bytes()} & {*predicted.values.as_bytes()}
        is_guessed = sentences.reading.label_column is None
        if is_guessed and not self._pairs and sentences.tokens > FEW_TOKENS and not has_common_label:
            pair = f"columns {sentences.layout.label} and {len(sentences.columns) - 1}"
            raise sentences.error(
                f"{pair} have no label in common; is this file tagged yet? See --label-column"
            )
        self.add(
            known_labels(sentences, predicted.values.as_texts()), predicted, sentences.offsets, sentences
        )

    def add_prediction(self, model: Model, prediction: Prediction) -> None:
        """Count a model's prediction against the gold labels of its sentences."""
        sentences, best, ranked, found, candidates = prediction
        labels = model.labels
        if not self._pairs:
            check_gold(model, sentences)
        sentences.check_filled()
        self._joined_names = sentences.layout.joined_names or model.shape.joined_names
        gold = known_labels(sentences, labels.names)
        self.add(gold, Column.of_numbers(labels.names, best), sentences.offsets, sentences, found, candidates)
        if ranked is not None:
            self.top = ranked.shape[1]
            self.top_hits += int((ranked == sentences.labels.numbered(labels.numbers)[:, None]).sum())

    @property
    def tokens(self) -> int:
        return self._pairs.total()

    def _chunking(self) -> Chunking:
        """Return the chunking of the labels that occur, in order of their numbers, and then the model's."""
        return Chunking([*self._labels.strings.as_texts(), *self._known], self._outside)

    def _unit_for(self, chunking: Chunking) -> str:
        return self._unit or (CHUNK if chunking.marks_chunks and not self._joined_names else TOKEN)

    def scores(self) -> Scores:
        chunking = self._chunking()
        unit = self._unit_for(chunking)
        gold, found, correct = self._count_chunks(chunking) if unit == CHUNK else self._count_tokens()
        types = {name: Counts(gold[name], found[name], correct[name]) for name in sorted(gold | found)}
        counted = [counts for name, counts in types.items() if unit == CHUNK or name != chunking.outside]
        overall = Counts(
            gold=sum(each.gold for each in counted),
            found=sum(each.found for each in counted),
            correct=sum(each.correct for each in counted),
        )
        right = sum(count for (truth, guess), count in self._pairs.items() if truth == guess)
        has_f1 = unit == CHUNK or len(counted) < len(types)
        return Scores(
            sentences=self._sentences,
            tokens=self.tokens,
            unknown=self._unknown,
            accuracy=right / max(self.tokens, 1),
            unit=unit,
            overall=overall if has_f1 else None,
            types=types,
        )

    def column_accuracies(self) -> dict[str, float]:
        """Return the accuracy of each column that the labels join, by its name."""
        if not self._joined_names:
            return {}
        right = Counter[str]()
        for (truth, guess), count in self._pairs.items():
            cells = zip(self._joined_names, split_label(truth), split_label(guess), strict=False)
            right.update({name: count for name, gold, predicted in cells if gold == predicted})
        return {name: right[name] / max(self.tokens, 1) for name in self._joined_names}

    def _count_tokens(self) -> tuple[Counter[str], ...]:
        """Return how many tokens of each label are gold, found and correct."""
        gold, found, correct = Counter[str](), Counter[str](), Counter[str]()
        for (truth, guess), count in self._pairs.items():
            gold[truth] += count
            found[guess] += count
            if truth == guess:
                correct[truth] += count
        return gold, found, correct

    def _count_chunks(self, chunking: Chunking) -> tuple[Counter[str], ...]:
        """Return how many chunks of each type are gold, found and correct."""
        gold, found, correct = Counter[str](), Counter[str](), Counter[str]()
        for batch in self._batches:
            truths, guesses, is_right = matched(batch, chunking, batch.found)
            gold.update(truths.types)
            found.update(guesses.types)
            correct.update(compress(guesses.types, is_right.tolist()))
        return gold, found, correct

    def by_threshold(self, thresholds: Iterable[float]) -> dict[float, Counts]:
        """Return the overall counts of chunks that each threshold would give, from the candidates."""
        chunking, gold = self._chunking(), 0
        probabilities, are_right = [], []
        for batch in self._batches:
            truths, candidates, is_right = matched(batch, chunking, batch.candidates)
            assert candidates.probabilities is not None
            gold += len(truths.types)
            probabilities.append(candidates.probabilities)
            are_right.append(is_right)
        every = np.concatenate(probabilities)
        right = every[np.concatenate(are_right)]
        return {x: Counts(gold, int((every >= x).sum()), int((right >= x).sum())) for x in thresholds}

    def outcomes(self, first: int = 0) -> Iterator[Outcome]:
        """Yield, batch by batch, the outcomes that the scores add up, from the token `first` on."""
        chunking = self._chunking()
        labels = self._labels.strings.as_texts()
        for batch in self._batches[bisect_left(self._batches, first, key=lambda each: each.first) :]:
            if self._unit_for(chunking) == CHUNK:
                truths, guesses, is_right = matched(batch, chunking, batch.found)
            else:
                truths, guesses = (_as_chunks(path, labels, chunking) for path in (batch.truth, batch.guess))
                is_right = (batch.truth == batch.guess)[guesses.firsts]
            tokens = batch.first + np.delete(np.arange(len(batch.truth) + len(batch.unknown)), batch.unknown)
            yield Outcome(tokens, batch.truth == batch.guess, truths, guesses, is_right)

    def strays(self) -> dict[str, Place]:
        """Return the first place of each gold label that is probably a slip.

        Such a label has no role although others do, is unknown to the model, and is either rare or the name
        of a chunk's type.
        """
        chunking = self._chunking()
        counts = self._count_tokens()[0]
        chunk_types = {parts.type for parts in chunking.parts.values()}
        firsts = sorted((examples[0], gold) for (gold, _), examples in self._examples.items())
        expects_roles = chunking.marks_chunks and not self._joined_names
        places: dict[str, Place] = {}
        for example, label in firsts:
            lacks_role = expects_roles and label not in (*chunking.parts, chunking.outside)
            is_suspect = label in chunk_types or counts[label] <= STRAY_COUNT
            if lacks_role and is_suspect and label not in self._known:
                places.setdefault(label, example.place)
        return places

    def confusions(self) -> list[Confusion]:
        """Return every confusion of one label with another, the commonest first."""
        found = [
            Confusion(gold, predicted, tokens, self._examples.get((gold, predicted), []))
            for (gold, predicted), tokens in sorted(self._pairs.items())
            if gold != predicted
        ]
        return sorted(found, key=lambda confusion: -confusion.tokens)


def _as_chunks(path: Array, labels: list[str], chunking: Chunking) -> Chunks:
    """Return a chunk of one token for each token whose label is not the outside one."""
    tokens = np.flatnonzero(chunking.inside[path])
    return Chunks(tokens, tokens, [labels[label] for label in path[tokens].tolist()])
