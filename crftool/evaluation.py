"""Scoring predictions: by token, and by chunk as conlleval does."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from crftool import limits
from crftool.arrays import Ids, Offsets
from crftool.corpus.schemes import Chunking, are_chunk_labels
from crftool.corpus.sentences import Column, Sentences
from crftool.tagging.fit import check_gold
from crftool.tagging.labeller import Labeller

EXAMPLES = 3  # of each confusion
CONTEXT = 2  # tokens on either side of an example


@dataclass(frozen=True)
class Tally:
    gold: int
    found: int
    correct: int

    @property
    def precision(self) -> float:
        return self.correct / max(self.found, 1)

    @property
    def recall(self) -> float:
        return self.correct / max(self.gold, 1)

    @property
    def f1(self) -> float:
        return 2 * self.correct / max(self.gold + self.found, 1)

    def as_dict(self) -> dict[str, Any]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, **vars(self)}


class Evaluation:
    """Counts that grow batch by batch. Whether labels mark chunks is settled at the end, from all of them."""

    def __init__(self, by_token: bool = False) -> None:
        self.by_token = by_token
        self.pairs: Counter[tuple[str, str]] = Counter()  # (gold, predicted)
        self.examples: dict[tuple[str, str], list[dict[str, Any]]] = {}
        self.chunks: dict[str, Counter[str]] = {name: Counter() for name in ("gold", "found", "correct")}
        self.top = self.top_hits = 0

    def add(self, gold: Column, predicted: Column, offsets: Offsets, rows: Sentences | None = None) -> None:
        """Examples of confusions are taken from `rows`."""
        both = Column.chain([gold, predicted])
        labels, (truth, guess) = both.values.as_texts(), both.codes.reshape(2, -1)
        keys = truth.astype(np.int64) * len(labels) + guess
        order = np.argsort(keys, kind="stable")
        for tokens in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
            pair = labels[truth[tokens[0]]], labels[guess[tokens[0]]]
            self.pairs[pair] += len(tokens)
            if rows and pair[0] != pair[1]:
                shown = self.examples.setdefault(pair, [])
                shown += [_example(rows, token) for token in tokens[: EXAMPLES - len(shown)].tolist()]
        if not self.by_token and len(labels) <= limits.CHAIN_LABELS:
            self._add_chunks(Chunking(labels), truth, guess, offsets)

    def _add_chunks(self, chunking: Chunking, truth: Ids, guess: Ids, offsets: Offsets) -> None:
        (gold_firsts, gold_lasts), (firsts, lasts) = (
            chunking.spans(truth, offsets),
            chunking.spans(guess, offsets),
        )
        gold_last_at = np.full(len(truth), -1)
        gold_last_at[gold_firsts] = gold_lasts
        is_right = (gold_last_at[firsts] == lasts) & chunking.same_kind[truth[firsts], guess[firsts]]
        opening = {"gold": truth[gold_firsts], "found": guess[firsts], "correct": guess[firsts[is_right]]}
        for name, labels in opening.items():
            for label, count in zip(*np.unique(labels, return_counts=True), strict=True):
                self.chunks[name][chunking.kinds[label]] += int(count)

    def add_tagged(self, sentences: Sentences, gold_column: int | None) -> None:
        """Count rows whose last column is the prediction; the gold label is usually the one before."""
        last = len(sentences.columns) - 1
        column = last - 1 if gold_column is None else gold_column
        if sentences.is_conllu:
            raise sentences.error(
                "CoNLL-U has no column for predictions; score it with a model, without --tagged"
            )
        if not 0 <= column < last:
            raise sentences.error(f"expected a gold and then a predicted column, found {last + 1} columns")
        gold, predicted = sentences.columns[column], sentences.columns[last]
        if (
            not self.pairs
            and sentences.tokens > 20
            and not {*gold.values.as_bytes()} & {*predicted.values.as_bytes()}
        ):
            raise sentences.error(
                f"columns {column} and {last} have no label in common; is this file tagged yet?"
            )
        self.add(gold, predicted, sentences.offsets, sentences)

    def add_tagging(self, labeller: Labeller, sentences: Sentences, top: int = 0) -> None:
        """Tag labelled sentences, and count the result."""
        gold, labels = labeller.gold(sentences), labeller.model.labels
        predicted = labeller.best_labels(sentences)
        if not self.pairs:
            check_gold(labeller.model, sentences, labeller.label_column(sentences))
        sentences.check_filled(labeller.label_column(sentences))
        self.add(gold, Column.of_numbers(labels.names, predicted), sentences.offsets, sentences)
        if top:
            ranked = labeller.top_labels(sentences, top)
            self.top = ranked.shape[1]
            self.top_hits += int((ranked == gold.numbered(labels.numbers)[:, None]).sum())

    @property
    def tokens(self) -> int:
        return self.pairs.total()

    @property
    def accuracy(self) -> float:
        return sum(count for (gold, guess), count in self.pairs.items() if gold == guess) / max(
            self.tokens, 1
        )

    @property
    def is_chunked(self) -> bool:
        return not self.by_token and are_chunk_labels(
            sorted({label for pair in self.pairs for label in pair})
        )

    def by_type(self) -> dict[str, Tally]:
        """For each chunk type or, if labels do not mark chunks, each label."""
        gold, found, correct = self.chunks.values() if self.is_chunked else (Counter[str]() for _ in range(3))
        for (truth, guess), count in () if self.is_chunked else self.pairs.items():
            gold[truth] += count
            found[guess] += count
            correct[truth] += count * (truth == guess)
        return {name: Tally(gold[name], found[name], correct[name]) for name in sorted(gold | found)}

    def overall(self) -> Tally:
        tallies = self.by_type().values()
        return Tally(
            *(sum(getattr(tally, name) for tally in tallies) for name in ("gold", "found", "correct"))
        )

    def report(self, confusions: int = 10) -> dict[str, Any]:
        commonest = sorted((-count, pair) for pair, count in self.pairs.items() if pair[0] != pair[1])
        report = {
            "tokens": self.tokens,
            "accuracy": self.accuracy,
            "unit": "chunk" if self.is_chunked else "token",
            **self.overall().as_dict(),
            "types": {name: tally.as_dict() for name, tally in self.by_type().items()},
            "confusions": [
                {
                    "gold": pair[0],
                    "predicted": pair[1],
                    "count": -count,
                    "examples": self.examples.get(pair, []),
                }
                for count, pair in commonest[:confusions]
            ],
        }
        if self.top:
            recall = self.top_hits / max(self.tokens, 1)
            report["top"] = {"k": self.top, "precision": recall / self.top, "recall": recall}
        return report


def _example(rows: Sentences, token: int) -> dict[str, Any]:
    words = rows.columns[0]
    sentence = int(np.searchsorted(rows.offsets, token, side="right"))
    around = range(
        max(rows.offsets[sentence - 1], token - CONTEXT), min(rows.offsets[sentence], token + CONTEXT + 1)
    )
    text = " ".join(("[{}]" if t == token else "{}").format(words.values[words.codes[t]]) for t in around)
    return {"line": int(rows.lines[token]), "text": text}
