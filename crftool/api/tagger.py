"""The `Tagger`, through which programs use a trained model.

What only some methods need is imported by them, for a quick start.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain
from typing import TYPE_CHECKING, Any

import numpy as np

from crftool.api.sources import Corpus, Sentence, only_reading, sources_of
from crftool.base.arrays import grouped, offsets_of
from crftool.base.errors import InputError, OptionError
from crftool.base.files import PathLike
from crftool.base.lazy import cached_property
from crftool.base.pickles import public
from crftool.base.settings import BY_CHARACTERS, PRUNE_BELOW, Settings
from crftool.corpus.notes import announce
from crftool.corpus.open_file import Purpose
from crftool.corpus.places import PROGRAM
from crftool.corpus.spans.document import Span, spans_of
from crftool.corpus.text.column import Column
from crftool.corpus.text.decoding import canonical_encoding
from crftool.features.lexicon import Spans
from crftool.kernels.lattices.gold import UNKNOWN
from crftool.model.files.catalogue import load_model, model_bytes, model_of_bytes, save_model
from crftool.model.model import Model
from crftool.tagging.chunks import Chunk, by_sentence, joiner_of
from crftool.tagging.decoder import Constraints
from crftool.tagging.encoders import SEQUENCE_TYPES, DictEncoder, RowEncoder
from crftool.tagging.fit import expectation_of
from crftool.tagging.labeller import Labeller
from crftool.tagging.request import Request
from crftool.tagging.scored import ScoredPath
from crftool.tagging.scorer import Input, Rows
from crftool.tagging.shapes import ShapeError, sentence_of, sentences_of, sequences_of
from crftool.tagging.shortcut import MOST_PATHS, Shortcut, SpelledScorer

if TYPE_CHECKING:
    from crftool.api.inspection.explanation import Explanation
    from crftool.tagging.evaluation.scores import Scores
    from crftool.tagging.text_shortcut import TextShortcut

GivenLabels = Sequence[str | None]  # for each token of a sentence, the label that it must have, if any


@public("crftool")
class Tagger:
    """A trained model. It never changes, so it can be pickled and shared between threads.

    A sentence is a list of rows. A row is a sequence of columns, or a string if there is only one. A model
    without a template, such as CRFsuite's, takes a dict or list of features in place of each row.
    `constrain` has, for each row, the label that it must get, or None. A method whose name ends in `_batch`
    takes a list of sentences or texts, and returns a list with its namesake's result for each.
    """

    def __init__(self, model: Model | bytes) -> None:
        """Wrap a model, or open the content of a model file."""
        self._model = model = model_of_bytes(model) if isinstance(model, bytes) else model
        self._labeller = Labeller(model)
        self._decoder = self._labeller.decoder
        self._encoder = DictEncoder(model) if model.features.template.takes_attributes else RowEncoder(model)
        self._shortcut = Shortcut.of(self._decoder)
        self._scorer = SpelledScorer.of(self._decoder, self._shortcut)  # only for a model of dicts
        self._given_numbers: dict[str | None, int] = dict(model.labels.numbers.items())
        self._given_numbers |= {"": UNKNOWN, None: UNKNOWN}

    def __reduce__(self) -> tuple[Any, tuple[bytes]]:
        """Pickle the tagger as a model file, which every later release opens."""
        return Tagger, (model_bytes(self._model),)

    @property
    def labels(self) -> list[str]:
        return list(self._model.labels.names)

    @property
    def training(self) -> dict[str, Any]:
        """A record of how the model was trained: its options, sizes, passes and objective."""
        return dict(self._model.training)

    def tag(
        self, sentence: Sentence, *, constrain: GivenLabels | None = None, posterior: bool = False
    ) -> list[str]:
        """Return the labels of the best path or, if `posterior`, each token's most probable label."""
        sentence = sentence_of(sentence)
        if posterior:
            self._decoder.need_probabilities("posterior")
        if shortcut := self._decoded(sentence, constrain):
            return shortcut.labels(posterior)
        return self.tag_batch([sentence], constrain=_batch_of(constrain), posterior=posterior)[0]

    def tag_batch(
        self,
        sentences: Iterable[Sentence],
        *,
        constrain: Iterable[GivenLabels] | None = None,
        posterior: bool = False,
    ) -> list[list[str]]:
        if posterior:
            self._decoder.need_probabilities("posterior")
        batch, offsets = _with_offsets(sentences)
        if not offsets[-1]:
            return [[] for _ in batch]
        states = self._decoder.states(*self._encode(batch, constrain), posterior)
        outputs = self._model.labels.outputs
        return grouped([outputs[state] for state in states.tolist()], offsets)

    def marginals(
        self, sentence: Sentence, *, constrain: GivenLabels | None = None
    ) -> list[dict[str, float]]:
        """Return, for each token, each label's probability."""
        sentence = sentence_of(sentence)
        self._decoder.need_probabilities("marginals")
        if shortcut := self._decoded(sentence, constrain):
            return shortcut.named_marginals()
        return self.marginals_batch([sentence], constrain=_batch_of(constrain))[0]

    def marginals_batch(
        self, sentences: Iterable[Sentence], *, constrain: Iterable[GivenLabels] | None = None
    ) -> list[list[dict[str, float]]]:
        self._decoder.need_probabilities("marginals")
        batch, offsets = _with_offsets(sentences)
        if not offsets[-1]:
            return [[] for _ in batch]
        scored_batches = self._decoder.batches(*self._encode(batch, constrain))
        return grouped([token for _, scored in scored_batches for token in scored.named_marginals()], offsets)

    def nbest(self, sentence: Sentence, n: int, *, constrain: GivenLabels | None = None) -> list[ScoredPath]:
        """Return the n best paths, or as many as there are, the best first."""
        sentence = sentence_of(sentence)
        self._decoder.need_probabilities("nbest")
        if type(n) is int and 0 < n <= MOST_PATHS and (shortcut := self._decoded(sentence, constrain)):
            return shortcut.ranked_paths(n)[0]
        return self.nbest_batch([sentence], n, constrain=_batch_of(constrain))[0]

    def nbest_batch(
        self, sentences: Iterable[Sentence], n: int, *, constrain: Iterable[GivenLabels] | None = None
    ) -> list[list[ScoredPath]]:
        self._decoder.need_probabilities("nbest")
        batch = sentences_of(sentences)
        n = Request(paths=n).paths  # This checks its range.
        if self._model.shape.are_examples and any(len(sentence) > 1 for sentence in batch):
            raise OptionError(
                "this model classifies each row by itself; ask for the best labels of one row at a time"
            )
        if not n or not any(batch):
            return [[] for _ in batch]
        found: list[list[ScoredPath]] = []
        for _, scored in self._decoder.batches(*self._encode(batch, constrain), n):
            paths = scored.ranked_paths(n)
            labels = grouped(scored.named(paths.states), paths.offsets.tolist())
            scored_paths = list(map(ScoredPath, labels, paths.probabilities.tolist()))
            found += grouped(scored_paths, offsets_of(paths.counts).tolist())
        answers = iter(found)
        return [next(answers) if sentence else [] for sentence in batch]

    def top(self, sentence: Sentence, k: int) -> list[list[str]]:
        """Return each token's k best labels, the best first."""
        sentence = sentence_of(sentence)
        if k >= 1 and self._decoder.type.has_probabilities and (shortcut := self._decoded(sentence, None)):
            return shortcut.top_labels(k)
        return self.top_batch([sentence], k)[0]

    def top_batch(self, sentences: Iterable[Sentence], k: int) -> list[list[list[str]]]:
        if k < 1:
            raise OptionError(f"ask for at least 1 label, not {k}")
        batch, offsets = _with_offsets(sentences)
        if not offsets[-1]:
            return [[] for _ in batch]
        ranked = self._decoder.top_labels(*self._encode(batch, None), k)
        names = self._model.labels.names
        return grouped([[names[label] for label in token] for token in ranked.tolist()], offsets)

    def chunks(self, sentence: Sentence, *, constrain: GivenLabels | None = None) -> list[Chunk]:
        """Return the best path's chunks.

        Each has the probability that exactly its tokens form a chunk of its type.
        """
        sentence = sentence_of(sentence)
        if not (shortcut := self._decoded(sentence, constrain)):
            return self.chunks_batch([sentence], constrain=_batch_of(constrain))[0]
        if not (found := shortcut.chunks()):
            return []
        words = self._words(sentence)
        join = joiner_of(self._model.shape, words).join
        types = self._model.labels.chunking.types
        return [
            Chunk(first, last + 1, types[number], join(words[first : last + 1]), probability)
            for first, last, number, probability in found
        ]

    def chunks_batch(
        self, sentences: Iterable[Sentence], *, constrain: Iterable[GivenLabels] | None = None
    ) -> list[list[Chunk]]:
        batch, offsets = _with_offsets(sentences)
        if not offsets[-1]:
            return [[] for _ in batch]
        data, given = self._encode(batch, constrain)
        _, chunks = self._decoder.chunks(data, given, posterior=False)
        words = data.columns.get(self._model.shape.word) if isinstance(data, Rows) else None
        if words is None or isinstance(words, Spans):
            words = self._encoder.sentences(batch).words.texts()
        found = by_sentence(chunks, np.array(offsets), words, joiner_of(self._model.shape, words))
        return [list(map(Chunk._make, sentence_chunks)) for sentence_chunks in found]

    def explain(self, sentence: Sentence, top: int = 5) -> list["Explanation"]:
        """Return, for each token, its label, the runner-up, and the attributes that set them apart most."""
        from crftool.api.inspection.explanation import explain

        sentence = sentence_of(sentence)
        explained = explain(self._labeller, self._encoder.sentences([sentence]), top) if len(sentence) else ()
        return [token for tokens in explained for token in tokens]

    def spans(self, text: str) -> list[Span]:
        """Return the chunks of a raw text as spans, with offsets in code points."""
        shortcut = self._span_shortcut
        spans = shortcut.spans(text) if shortcut and type(text) is str else None
        return self.spans_batch([text])[0] if spans is None else spans

    def spans_batch(self, texts: Iterable[str]) -> list[list[Span]]:
        from crftool.corpus.formats import raw_text

        texts = _checked_texts(texts)
        aligned = raw_text.of_texts(texts, expectation_of(self._model, Purpose.TAG))
        chunks = self._labeller.tagging(aligned.sentences, with_chunks=True).chunks
        assert chunks
        return spans_of(chunks, aligned.tokens, texts)

    def segment(self, text: str) -> list[str]:
        """Return the words of a raw text. The model must have been trained to find words."""
        shortcut = self._word_shortcut
        words = shortcut.words(text) if shortcut and type(text) is str else None
        return self.segment_batch([text])[0] if words is None else words

    def segment_batch(self, texts: Iterable[str]) -> list[list[str]]:
        from crftool.corpus.formats import segmented

        texts = _checked_texts(texts)
        tokeniser = self._model.shape.tokeniser
        if not self._is_segmenter:
            raise OptionError("this model does not join characters into words; train one on segmented lines")
        sentences, tokens = segmented.of_raw_lines(texts, PROGRAM, 1 + np.arange(len(texts)), tokeniser)
        return segmented.words_of(texts, tokens, self._labeller.tagging(sentences))

    def evaluate(
        self, corpus: Corpus, by: str | None = None, *, threads: int | None = None, **options: Any
    ) -> "Scores":
        """Score the model on a labelled corpus, given as for `train`. Options are those of `eval`."""
        from crftool.tagging.evaluation.files import LabelledCorpus, evaluate_model

        reading = only_reading("evaluate", options)
        threads = Settings(threads=threads).thread_count
        evaluation, notes = evaluate_model(
            self._labeller, LabelledCorpus(sources_of(corpus), reading, by), threads
        )
        announce(notes)
        return evaluation.scores()

    def pruned(self, threshold: float = PRUNE_BELOW, *, largest_value: float | None = None) -> "Tagger":
        """Return a smaller model, without the weights that change no score by as much as the threshold.

        `largest_value` bounds the features' values, for a model that does not record them.
        """
        from crftool.model.pruning import pruned

        return Tagger(pruned(self._model, threshold, largest_value))

    def save(self, path: PathLike, format: str | None = None, encoding: str | None = None) -> None:
        """Save the model as `crftool convert` does: as "native", "crfpp", "crfpp-text" or "crfsuite"."""
        save_model(self._model, path, format, encoding and canonical_encoding(encoding))

    @property
    def _is_segmenter(self) -> bool:
        tokeniser = self._model.shape.tokeniser
        return self._model.labels.chunking.marks_chunks and (not tokeniser or tokeniser.unit == BY_CHARACTERS)

    @cached_property
    def _span_shortcut(self) -> "TextShortcut | None":
        from crftool.corpus.formats import raw_text
        from crftool.tagging.text_shortcut import TextShortcut

        tokeniser = raw_text.aligner_for(expectation_of(self._model, Purpose.TAG)).tokeniser
        return TextShortcut.of(self._decoder, self._shortcut, tokeniser)

    @cached_property
    def _word_shortcut(self) -> "TextShortcut | None":
        from crftool.corpus.formats import segmented
        from crftool.tagging.text_shortcut import TextShortcut

        tokeniser = segmented.segmenter_for(self._model.shape.tokeniser)
        return TextShortcut.of(self._decoder, self._shortcut, tokeniser) if self._is_segmenter else None

    def _decoded(self, sentence: Sentence, constrain: GivenLabels | None) -> Shortcut | None:
        """Return the shortcut, after decoding the sentence in it. Return None if it must go as a batch.

        That is also the way of doubtful input, so that each error is raised in one place.
        """
        shortcut = self._shortcut
        if not (shortcut and 0 < len(sentence) <= shortcut.most_tokens):
            return None
        given = None
        if constrain is not None:
            if type(constrain) not in SEQUENCE_TYPES or len(constrain) != len(sentence):
                return None
            try:
                known = np.fromiter(map(self._given_numbers.__getitem__, constrain), np.int32, len(sentence))
            except (KeyError, TypeError):
                return None
            given = Constraints(known, None, _error_at)
        if isinstance(self._encoder, RowEncoder):
            cells = self._encoder.plain_cells(sentence)
            if not (cells and shortcut.fill(cells, (0, len(sentence)))):
                return None
        elif not (self._scorer and self._scorer.fill(self._encoder.spell(sentence))):
            return None
        shortcut.decode(1, given)
        return shortcut

    def _words(self, sentence: Sequence[Any]) -> Sequence[str]:
        """Return the words of a sentence that `_decoded` took, whose rows therefore begin with them."""
        if isinstance(self._encoder, DictEncoder):
            return self._encoder.sentences([sentence]).words.texts()
        return sentence if type(sentence[0]) is str else [row[0] for row in sentence]

    def _encode(
        self, batch: list[Sentence], constrain: Iterable[GivenLabels] | None
    ) -> tuple[Input, Constraints | None]:
        """Return the decoder's input for a batch that has tokens. Empty sentences are left out."""
        data = self._encoder.encode(list(filter(len, batch)))
        if constrain is None:
            return data, None
        return data, Constraints.of(_given_labels(batch, constrain), self._model.labels, None, _error_at)


_unpickled = Tagger  # 0.2.0's pickles pass their model file to this name.


def _with_offsets(sentences: Iterable[Sentence]) -> tuple[list[Sentence], list[int]]:
    """Return the checked sentences, and the offsets of their tokens, of which the last is the total."""
    batch = sentences_of(sentences)
    return batch, [0, *accumulate(map(len, batch))]


def _given_labels(batch: list[Sentence], constrain: Iterable[GivenLabels]) -> Column:
    """Return the label that each token must have, which is empty for a token that is free."""
    expected = "constrain must be a list with a label, or None, for each token"
    constrain = sequences_of(constrain, expected)
    labels = ["" if label is None else label for label in chain.from_iterable(constrain)]
    fits = list(map(len, constrain)) == list(map(len, batch))
    if not fits or not all(isinstance(label, str) for label in labels):
        raise InputError(expected)
    return Column.of(labels)


def _error_at(cause: str, token: int) -> InputError:
    return InputError(cause, PROGRAM, token + 1)


def _batch_of(constrain: GivenLabels | None) -> list[GivenLabels] | None:
    """Return one sentence's constraints as those of a batch."""
    return None if constrain is None else [constrain]


def _checked_texts(texts: Iterable[str]) -> list[str]:
    checked = list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else None
    if checked is None or not all(isinstance(text, str) for text in checked):
        raise ShapeError("a text must be one string, and a batch a list of them")
    return checked


def load(path: PathLike, encoding: str = "utf-8") -> Tagger:
    """Open a crftool, CRF++, Wapiti or CRFsuite model. The encoding is that of a foreign model's text."""
    return Tagger(load_model(path, canonical_encoding(encoding)))


def labeller_of(model: Tagger | PathLike, encoding: str) -> Labeller:
    """Return the labeller for an argument that is a tagger or the path of a model."""
    return (model if isinstance(model, Tagger) else load(model, encoding))._labeller
