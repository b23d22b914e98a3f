"""Rows in, labels out: the checks and choices that every way of tagging shares."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from crftool.arrays import Array, Ids, cut
from crftool.corpus.schemes import Chunking, are_chunk_labels
from crftool.corpus.sentences import Column, Sentences
from crftool.errors import OptionError
from crftool.features.dataset import Dataset
from crftool.kernels.lattices.gold import UNKNOWN
from crftool.models.model import Model
from crftool.safe_text import quoted
from crftool.tagging.decoder import SHARD_FLOATS, Decoder
from crftool.tagging.fit import check_features
from crftool.tagging.sentence import ScoredSentence

BLANK = "_"  # in the label column, under --constrain


class Labeller:
    def __init__(self, model: Model, label_column: int | None = None) -> None:
        self.model, self.decoder = model, Decoder(model)
        self._label_column = label_column
        self._columns_read = {view.column for view in model.features.template.views}

    @cached_property
    def chunking(self) -> Chunking | None:
        """Of the states, if the labels mark chunks."""
        labels = self.model.labels
        return (
            Chunking(labels.outputs)
            if are_chunk_labels(labels.names) and not self.model.rows.are_examples
            else None
        )

    def need_probabilities(self, asked_by: str) -> None:
        if not self.decoder.type.has_probabilities:
            raise OptionError(
                f"a {self.model.type} model has no probabilities, which {asked_by} needs; see --top"
            )

    def label_column(self, sentences: Sentences) -> int:
        """Where the rows have labels of their own."""
        columns = len(sentences.columns)
        column = (
            self.model.rows.label_column_in(sentences) if self._label_column is None else self._label_column
        )
        if column >= columns or column in self._columns_read:
            needed = column + 1 + (column in self._columns_read)
            raise sentences.error(
                f"expected at least {needed} columns with the labels, found {columns}; add the labels"
            )
        return column

    def gold(self, sentences: Sentences) -> Column:
        return sentences.columns[self.label_column(sentences)]

    def encode(self, sentences: Sentences) -> Dataset:
        check_features(self.model, sentences)
        return self.model.features.encode(sentences)

    def best_labels(self, sentences: Sentences) -> Ids:
        """[N] numbers of the user's labels."""
        return self.decoder.best_labels(self.encode(sentences))

    def scored(self, sentences: Sentences, constrain: bool = False) -> Iterator[ScoredSentence]:
        known = self._known(sentences) if constrain else None
        scored = self.decoder.sentences(self.encode(sentences), known)
        for start, sentence in zip(sentences.offsets.tolist(), scored, strict=False):
            if constrain and (token := sentence.dead_end) is not None:
                cause = f"no sequence that {self.model.labels.scheme} allows has the labels given up to here"
                raise sentences.error(f"{cause}; change one, or make it {BLANK}", start + token)
            yield sentence

    def _known(self, sentences: Sentences) -> Ids:
        column, alien = self.gold(sentences), -2
        known = column.numbered({**self.model.labels.numbers, BLANK: UNKNOWN, "": UNKNOWN}, alien)
        if len(tokens := np.flatnonzero(known == alien)):
            label = quoted(column.values[column.codes[tokens[0]]])
            raise sentences.error(
                f"the model has no label {label}; write {BLANK} where it is unknown", tokens[0]
            )
        return known

    def chunks(self, sentence: ScoredSentence, path: Ids, tokens: list[str]) -> list[dict[str, Any]]:
        """The chunks on a path; `end` is the token after the last."""
        if not (chunking := self.chunking):
            return []
        firsts, lasts = chunking.spans(path, np.array([0, len(path)]))
        return [
            {
                "type": chunking.kinds[path[first]],
                "start": first,
                "end": last + 1,
                "text": " ".join(tokens[first : last + 1]),
                "probability": sentence.chunk_probability(chunking, first, last, path[first]),
            }
            for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True)
        ]

    def top_labels(self, sentences: Sentences, count: int, constrain: bool = False) -> Ids:
        """[N, count or fewer] each token's labels, the best first: by marginal, or else by score."""
        if self.decoder.type.has_probabilities:
            return np.concatenate(
                [ranking(each.marginals, count) for each in self.scored(sentences, constrain)]
            )
        data, labels, tops = self.encode(sentences), self.model.labels, []
        for start, end in cut(np.arange(data.tokens + 1), SHARD_FLOATS // len(labels)):
            tops.append(ranking(self.decoder.node_scores(data, start, end)[:, : len(labels)], count))
        return np.concatenate(tops)


def ranking(scores: Array, count: int) -> Ids:
    """Each row's best columns; of equal ones, the first."""
    scores, rows = scores.copy(), np.arange(len(scores))
    ranked = np.empty((len(scores), min(count, scores.shape[1])), np.int32)
    for rank in range(ranked.shape[1]):
        ranked[:, rank] = scores.argmax(axis=1)
        scores[rows, ranked[:, rank]] = -np.inf
    return ranked
