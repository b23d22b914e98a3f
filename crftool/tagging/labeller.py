"""The way in to tagging, for the commands and for `crftool.Tagger`."""

from collections.abc import Iterator

import numpy as np

from crftool.base.arrays import Ids
from crftool.corpus.guesses.unknown import unknown_markers
from crftool.corpus.labels.chunks import Chunks
from crftool.corpus.original import Tagging
from crftool.corpus.sentences import Sentences
from crftool.corpus.text.column import Column
from crftool.features.dataset import Dataset
from crftool.model.model import Model
from crftool.tagging.decoder import Constraints, Decoder
from crftool.tagging.fit import check_attributes, fitted
from crftool.tagging.scored import ScoredSentence
from crftool.tagging.scorer import Input, rows_of


class Labeller:
    """A model that is ready to tag `Sentences`. It is thread-safe.

    It fits the sentences to the model's columns, numbers their attributes and decodes them.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.decoder = Decoder(model)

    def encode(self, sentences: Sentences) -> Dataset:
        """Return the numbers of the sentences' attributes, after checking that they suit the model."""
        data = self.model.features.encode(fitted(self.model, sentences))
        check_attributes(self.model, sentences, data)
        return data

    def _input_of(self, sentences: Sentences) -> Input:
        """Return the sentences in the form that is fastest to score."""
        if sentences.attributes:
            return self.encode(sentences)
        return rows_of(self.model, fitted(self.model, sentences))

    def problem(self, sentences: Sentences, constrain: bool) -> tuple[Input, Constraints | None]:
        """Return the decoder's input. With `constrain`, tokens must keep the labels that they have."""
        data = self._input_of(sentences)
        if not constrain:
            return data, None
        labels, blank = self.model.labels, sentences.reading.blank
        markers = unknown_markers(sentences, labels.names)
        given = sentences.labels.mapped(lambda label: blank if label in markers else label)
        return data, Constraints.of(given, labels, blank, sentences.error)

    def best_labels(self, sentences: Sentences) -> Ids:
        """Return [N] the best paths, as numbers of the user's labels."""
        return self.decoder.best_labels(self._input_of(sentences))

    def top_labels(self, sentences: Sentences, count: int, constrain: bool = False) -> Ids:
        """Return [N, count or fewer] the numbers of each token's best labels, the best first."""
        return self.decoder.top_labels(*self.problem(sentences, constrain), count)

    def scored(self, sentences: Sentences, constrain: bool = False) -> Iterator[ScoredSentence]:
        return self.decoder.sentences(*self.problem(sentences, constrain))

    def tagging(
        self,
        sentences: Sentences,
        with_chunks: bool = False,
        constrain: bool = False,
        posterior: bool = False,
    ) -> Tagging:
        """Return each token's label and, if they are asked for, the chunks."""
        labels = self.model.labels
        chunks = None
        if not sentences.tokens:
            states = np.zeros(0, np.int32)
            chunks = Chunks(np.zeros(0, np.int64), np.zeros(0, np.int64), [])
        elif with_chunks:
            states, chunks = self.decoder.chunks(*self.problem(sentences, constrain), posterior)
        else:
            states = self.decoder.states(*self.problem(sentences, constrain), posterior)
        return Tagging(Column.of_numbers(labels.names, labels.name_of_state[states]), chunks)
