"""Rows in, labels out: the checks and choices that every way of tagging shares."""

from collections.abc import Iterator

import numpy as np

from crftool.arrays import Array, Ids, cut
from crftool.corpus.chunks import Chunks
from crftool.corpus.column import Column
from crftool.corpus.original import Tagging
from crftool.corpus.reading import BLANK
from crftool.corpus.sentences import Sentences
from crftool.errors import OptionError
from crftool.features.dataset import Dataset
from crftool.kernels.lattices.gold import UNKNOWN
from crftool.models.model import Model
from crftool.safe_text import quoted
from crftool.tagging.decoder import SHARD_FLOATS, Decoder
from crftool.tagging.fit import fitted
from crftool.tagging.sentence import ScoredSentence


class Labeller:
    def __init__(self, model: Model) -> None:
        self.model, self.decoder = model, Decoder(model)

    def need_probabilities(self, asked_by: str) -> None:
        if not self.decoder.type.has_probabilities:
            raise OptionError(
                f"a {self.model.type} model has no probabilities, which {asked_by} needs; see --top"
            )

    def encode(self, sentences: Sentences) -> Dataset:
        self.model.check_file()
        return self.model.features.encode(fitted(self.model, sentences))

    def best_labels(self, sentences: Sentences) -> Ids:
        """[N] numbers of the user's labels."""
        return self.decoder.best_labels(self.encode(sentences))

    def scored(self, sentences: Sentences, constrain: bool = False) -> Iterator[ScoredSentence]:
        return self._scored(sentences, self.encode(sentences), self._known(sentences) if constrain else None)

    def _scored(self, sentences: Sentences, data: Dataset, known: Ids | None) -> Iterator[ScoredSentence]:
        for start, sentence in zip(
            sentences.offsets.tolist(), self.decoder.sentences(data, known), strict=False
        ):
            if known is not None and (token := sentence.dead_end) is not None:
                cause = f"no sequence that {self.model.labels.scheme} allows has the labels given up to here"
                raise sentences.error(f"{cause}; change one, or make it {BLANK}", start + token)
            yield sentence

    def tagging(
        self,
        sentences: Sentences,
        with_chunks: bool = False,
        constrain: bool = False,
        posterior: bool = False,
    ) -> Tagging:
        """Each token's label and, if asked, the chunks, with their probabilities where the model has any."""
        labels = self.model.labels
        if not sentences.tokens:
            nothing = np.zeros(0, np.int64)
            return Tagging(
                Column.of_numbers(labels.names, np.zeros(0, np.int32)), Chunks(nothing, nothing, [])
            )
        data, known = self.encode(sentences), self._known(sentences) if constrain else None
        if constrain or posterior:
            scored = self._scored(sentences, data, known)
            states = np.concatenate(
                [each.posterior_path() if posterior else each.best_path for each in scored]
            )
        else:
            states = self.decoder.best_states(data)
        chunks = labels.chunking.chunks(states, sentences.offsets) if with_chunks else None
        if chunks and self.decoder.type.has_probabilities:
            probabilities = self.decoder.chunk_probabilities(data, chunks, states, known)
            chunks = chunks._replace(probabilities=probabilities)
        return Tagging(Column.of_numbers(labels.names, labels.name_of_state[states]), chunks)

    def _known(self, sentences: Sentences) -> Ids:
        column, alien = sentences.labels, -2
        blank = sentences.reading.unknown or BLANK
        known = column.numbered({**self.model.labels.numbers, blank: UNKNOWN, "": UNKNOWN}, alien)
        if len(tokens := np.flatnonzero(known == alien)):
            label = quoted(column[tokens[0]])
            raise sentences.error(
                f"the model has no label {label}; write {BLANK} where it is unknown", tokens[0]
            )
        return known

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
