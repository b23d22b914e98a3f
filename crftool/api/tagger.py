"""The `Tagger`, through which programs use a trained model.

What only some methods need is imported by them, for a quick start.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain
from typing import TYPE_CHECKING, Any

import numpy as np

from crftool.api.shown import draw_chunks, draw_spans, draw_texts, shown
from crftool.api.sources import Corpus, Sentence, only_reading, sources_of
from crftool.base.arrays import grouped, offsets_of
from crftool.base.errors import InputError, OptionError
from crftool.base.files import PathLike
from crftool.base.forking import importing
from crftool.base.lazy import cached_property
from crftool.base.pickles import public
from crftool.base.settings import PRUNE_BELOW, Settings
from crftool.corpus.labels.chunks import ListedChunk
from crftool.corpus.notes import announce
from crftool.corpus.places import PROGRAM
from crftool.corpus.spans.document import Span
from crftool.corpus.text.column import Column
from crftool.corpus.text.decoding import canonical_encoding
from crftool.features.lexicon import Spans
from crftool.kernels.lattices.gold import UNKNOWN
from crftool.model.files.catalogue import load_model, model_bytes, model_of_bytes, save_model
from crftool.model.model import Model
from crftool.tagging.chunks import Chunk, by_sentence, joiner_of
from crftool.tagging.decoder import Constraints
from crftool.tagging.inputs import SEQUENCE_TYPES, DictEncoder, RowEncoder
from crftool.tagging.labeller import Labeller
from crftool.tagging.request import Request, checked_threshold
from crftool.tagging.scored import ScoredPath
from crftool.tagging.scorer import Input, Rows
from crftool.tagging.shortcut import MOST_PATHS, Shortcut, SpelledScorer
from crftool.tagging.validation import checked_texts, sentence_of, sentences_of, sequences_of

if TYPE_CHECKING:
    from crftool.api.inspection.explanation import Explanation
    from crftool.tagging.evaluation.scores import Scores
    from crftool.tagging.layered_shortcut import LayeredShortcut
    from crftool.tagging.texts import TextTagger, Token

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

    def chunks(
        self, sentence: Sentence, *, constrain: GivenLabels | None = None, threshold: float | None = None
    ) -> list[Chunk]:
        """Return the best path's chunks or, with a threshold, every chunk that is at least that likely.

        Each has the probability that exactly its tokens form a chunk of its type.
        """
        sentence = sentence_of(sentence)
        if threshold is not None or self._model.inner:
            found = self._layered_chunks(sentence, self._checked(threshold)) if constrain is None else None
        else:
            shortcut = self._decoded(sentence, constrain)
            found = shortcut.chunks() if shortcut else None
        chunks: list[Chunk] = []
        if found is None:
            chunks = self.chunks_batch([sentence], constrain=_batch_of(constrain), threshold=threshold)[0]
        elif found:
            words = self._words(sentence)
            join = joiner_of(self._model.shape, words).join
            chunks = [
                Chunk(first, last + 1, chunk_type, join(words[first : last + 1]), probability)
                for first, last, chunk_type, probability in found
            ]
        return shown(chunks, self._draw_chunks, sentence)

    def chunks_batch(
        self,
        sentences: Iterable[Sentence],
        *,
        constrain: Iterable[GivenLabels] | None = None,
        threshold: float | None = None,
    ) -> list[list[Chunk]]:
        threshold = self._checked(threshold)
        batch, offsets = _with_offsets(sentences)
        if not offsets[-1]:
            return [[] for _ in batch]
        data, given = self._encode(batch, constrain)
        _, chunks = self._decoder.chunks(data, given, posterior=False, threshold=threshold)
        words = data.columns.get(self._model.shape.word) if isinstance(data, Rows) else None
        if words is None or isinstance(words, Spans):
            words = self._encoder.sentences(batch).words.texts()
        found = by_sentence(chunks, np.array(offsets), words, self._model.shape)
        return [list(map(Chunk._make, sentence_chunks)) for sentence_chunks in found]

    def explain(self, sentence: Sentence, top: int = 5) -> list["Explanation"]:
        """Return, for each token, its label, the runner-up, and the attributes that set them apart most."""
        with importing:
            from crftool.api.inspection.explanation import explain

        sentence = sentence_of(sentence)
        explained = explain(self._labeller, self._encoder.sentences([sentence]), top) if len(sentence) else ()
        return [token for tokens in explained for token in tokens]

    def spans(self, text: str, *, threshold: float | None = None) -> list[Span]:
        """Return the spans of a raw text, with offsets in code points. A threshold acts as in `chunks`."""
        spans = self._texts.spans(text, None if threshold is None else self._checked(threshold))
        return shown(spans, draw_spans, text)

    def spans_batch(self, texts: Iterable[str], *, threshold: float | None = None) -> list[list[Span]]:
        texts = checked_texts(texts)
        return shown(self._texts.spans_batch(texts, self._checked(threshold)), draw_texts, texts)

    def tokens(self, text: str) -> list["Token"]:
        """Return the tokens of a raw text, each with its offsets, its label and every label's probability."""
        self._decoder.need_probabilities("tokens")
        return self._texts.tokens(text)

    def tokens_batch(self, texts: Iterable[str]) -> list[list["Token"]]:
        self._decoder.need_probabilities("tokens")
        return self._texts.tokens_batch(texts)

    def redact(self, text: str, *, threshold: float | None = None) -> str:
        """Return a raw text with [TYPE] in place of the tokens that are at least this likely to be in a span.

        The default threshold is low, since a missed name costs more than a masked word. No model finds all.
        """
        return self._texts.redact(text, self._checked(threshold))

    def redact_batch(self, texts: Iterable[str], *, threshold: float | None = None) -> list[str]:
        return self._texts.redact_batch(texts, self._checked(threshold))

    def segment(self, text: str) -> list[str]:
        """Return the words of a raw text. The model must have been trained to find words."""
        return self._texts.segment(text)

    def segment_batch(self, texts: Iterable[str]) -> list[list[str]]:
        return self._texts.segment_batch(texts)

    def evaluate(
        self,
        corpus: Corpus,
        by: str | None = None,
        *,
        threshold: float | None = None,
        threads: int | None = None,
        **options: Any,
    ) -> "Scores":
        """Score the model on a labelled corpus, given as for `train`. Options are those of `eval`."""
        from crftool.tagging.evaluation.files import LabelledCorpus, Measures, evaluate_model

        labelled = LabelledCorpus(sources_of(corpus), only_reading("evaluate", options), by)
        measures = Measures(threshold=self._checked(threshold))
        evaluation, notes = evaluate_model(
            self._labeller, labelled, Settings(threads=threads).thread_count, measures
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

    @cached_property
    def _layered(self) -> "LayeredShortcut | None":
        with importing:
            from crftool.tagging.layered_shortcut import LayeredShortcut

        return LayeredShortcut.of(self._decoder, self._shortcut)

    @cached_property
    def _texts(self) -> "TextTagger":
        with importing:
            from crftool.tagging.texts import TextTagger

        return TextTagger(self._labeller, self._shortcut, self._layered)

    def _draw_chunks(self, chunks: list[Chunk], sentence: Sentence) -> str:
        words = self._encoder.sentences([sentence]).words.texts() if len(sentence) else []
        return draw_chunks(chunks, words, joiner_of(self._model.shape, words) if words else "")

    def _checked(self, threshold: float | None) -> float | None:
        if threshold is None:
            return None
        self._decoder.need_probabilities("threshold")
        return checked_threshold(threshold)

    def _layered_chunks(self, sentence: Sentence, threshold: float | None) -> list[ListedChunk] | None:
        """Return the chunks of a sentence by their probabilities, or None if it must go as a batch."""
        layered, encoder = self._layered, self._encoder
        if not (layered and len(sentence) and isinstance(encoder, RowEncoder)):
            return None
        cells = encoder.plain_cells(sentence)
        return (
            layered.chunks(threshold)
            if cells and layered.decode(cells, np.array([0, len(sentence)]))
            else None
        )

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
        return data, Constraints.of(self._model, _given_labels(batch, constrain), None, _error_at)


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


def load(path: PathLike, encoding: str = "utf-8") -> Tagger:
    """Open a crftool, CRF++, Wapiti or CRFsuite model. The encoding is that of a foreign model's text."""
    return Tagger(load_model(path, canonical_encoding(encoding)))


def labeller_of(model: Tagger | PathLike, encoding: str) -> Labeller:
    """Return the labeller for an argument that is a tagger or the path of a model."""
    return (model if isinstance(model, Tagger) else load(model, encoding))._labeller
