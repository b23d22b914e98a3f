"""A program's sentences in, plain values out, whether tokens are rows of text or dicts of features."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple, Protocol, TypeVar

from crftool.base.arrays import grouped, offsets_of
from crftool.base.errors import InputError, OptionError
from crftool.corpus.places import PROGRAM
from crftool.corpus.text.column import Column
from crftool.features.dataset import Dataset
from crftool.kernels.text.marshalled import Spelled
from crftool.tagging.decoder import Constraints, Decoder
from crftool.tagging.request import Request
from crftool.tagging.shapes import sentence_of, sentences_of, sequences_of
from crftool.tagging.shortcut import Shortcut

Sentence = Sequence[Any]
GivenLabels = Sequence[str | None]  # for each token of a sentence, the label that it must have, if any
Answer = TypeVar("Answer")


class ScoredPath(NamedTuple):
    labels: list[str]
    probability: float


class Encoder(Protocol):
    """From one kind of token to a model's attributes. It is given only sentences that have tokens."""

    def encode(self, sentences: Sequence[Sentence]) -> Dataset: ...

    def spell(self, sentence: Sentence) -> Spelled | None:
        """The node attributes, if they can be had quickly."""


class Predictor:
    """Most methods answer a list of sentences, any of which may be empty. Threads can share it."""

    def __init__(self, decoder: Decoder, encoder: Encoder) -> None:
        self.model = decoder.model
        self.decoder = decoder
        self._encoder = encoder
        self._shortcut = Shortcut(decoder) if Shortcut.suits(self.model) else None

    def tag(self, sentence: Sentence) -> list[str]:
        """The labels of one sentence, with the least delay."""
        sentence = sentence_of(sentence)
        is_short = self._shortcut and 0 < len(sentence) <= self._shortcut.most_tokens
        spelled = self._encoder.spell(sentence) if is_short else None
        return (spelled and self.by_shortcut(spelled)) or self.labels([sentence])[0]

    def by_shortcut(self, spelled: Spelled) -> list[str] | None:
        """None if the model or the sentence is not fit for that."""
        return self._shortcut.labels(spelled) if self._shortcut else None

    def labels(
        self,
        sentences: Iterable[Sentence],
        constrain: Iterable[GivenLabels] | None = None,
        posterior: bool = False,
    ) -> list[list[str]]:
        if posterior:
            self.decoder.need_probabilities("posterior")
        outputs = self.model.labels.outputs

        def answer(data: Dataset, given: Constraints | None) -> list[str]:
            return [outputs[state] for state in self.decoder.states(data, given, posterior).tolist()]

        return self._by_token(sentences, constrain, answer)

    def marginals(
        self, sentences: Iterable[Sentence], constrain: Iterable[GivenLabels] | None = None
    ) -> list[list[dict[str, float]]]:
        self.decoder.need_probabilities("marginals")

        def answer(data: Dataset, given: Constraints | None) -> list[dict[str, float]]:
            return [
                token for _, shard in self.decoder.shards(data, given) for token in shard.named_marginals()
            ]

        return self._by_token(sentences, constrain, answer)

    def top(self, sentences: Iterable[Sentence], count: int) -> list[list[list[str]]]:
        if count < 1:
            raise OptionError(f"ask for at least 1 label, not {count}")
        names = self.model.labels.names

        def answer(data: Dataset, given: Constraints | None) -> list[list[str]]:
            return [[names[k] for k in row] for row in self.decoder.top_labels(data, given, count).tolist()]

        return self._by_token(sentences, None, answer)

    def nbest(
        self, sentences: Iterable[Sentence], count: int, constrain: Iterable[GivenLabels] | None = None
    ) -> list[list[ScoredPath]]:
        self.decoder.need_probabilities("nbest")
        sentences = sentences_of(sentences)
        count = Request(paths=count).paths
        if self.model.shape.are_examples and any(len(sentence) > 1 for sentence in sentences):
            raise OptionError(
                "this model classifies each row by itself; ask for the best labels of one row at a time"
            )
        if not count or not any(map(len, sentences)):
            return [[] for _ in sentences]
        found: list[list[ScoredPath]] = []
        for _, shard in self.decoder.shards(*self.problem(sentences, constrain), count):
            paths = shard.ranked_paths(count)
            labels = grouped(shard.named(paths.states), paths.offsets.tolist())
            found += grouped(
                list(map(ScoredPath, labels, paths.probabilities.tolist())), offsets_of(paths.counts).tolist()
            )
        answers = iter(found)
        return [next(answers) if len(sentence) else [] for sentence in sentences]

    def problem(
        self, sentences: list[Sentence], constrain: Iterable[GivenLabels] | None
    ) -> tuple[Dataset, Constraints | None]:
        """What the decoder takes. Some sentence must have tokens."""
        data = self._encoder.encode(list(filter(len, sentences)))
        return data, None if constrain is None else self._constraints(sentences, constrain)

    def _constraints(self, sentences: list[Sentence], constrain: Iterable[GivenLabels]) -> Constraints:
        expected = "constrain must be a list with a label, or None, for each token"
        constrain = sequences_of(constrain, expected)
        labels = ["" if label is None else label for label in chain.from_iterable(constrain)]
        fits = list(map(len, constrain)) == list(map(len, sentences))
        if not fits or not all(isinstance(label, str) for label in labels):
            raise InputError(expected)

        def error(cause: str, token: int) -> InputError:
            return InputError(cause, PROGRAM, token + 1)

        return Constraints.of(Column.of(labels), self.model.labels, None, error)

    def _by_token(
        self,
        sentences: Iterable[Sentence],
        constrain: Iterable[GivenLabels] | None,
        answer: Callable[[Dataset, Constraints | None], list[Answer]],
    ) -> list[list[Answer]]:
        sentences = sentences_of(sentences)
        offsets = [0, *accumulate(map(len, sentences))]
        return grouped(answer(*self.problem(sentences, constrain)) if offsets[-1] else [], offsets)
