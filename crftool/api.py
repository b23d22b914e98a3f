"""Training and tagging from Python."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar, cast

from crftool.corpus.formats import program, raw_text, segmented
from crftool.corpus.notes import announce
from crftool.corpus.open_file import Purpose
from crftool.corpus.reader import read_batches
from crftool.corpus.reading import Reading, Source
from crftool.corpus.sentences import PROGRAM, Row, Sentences
from crftool.corpus.spans import Span, spans_of
from crftool.corpus.text import canonical_encoding
from crftool.errors import InputError, OptionError
from crftool.evaluation import CHUNK, TOKEN, Evaluation, Scores
from crftool.features.template import Template
from crftool.features.template_files import HAS_MACRO, load_template, parse_template
from crftool.files import PathLike
from crftool.formats.catalogue import WRITERS, load_model, save_model
from crftool.models.model import Model
from crftool.settings import BY_CHARACTERS, Settings
from crftool.tagging.fit import expectation_of
from crftool.tagging.labeller import Labeller
from crftool.tagging.output import Request
from crftool.tagging.sentence import ScoredSentence
from crftool.training.loading import load_task
from crftool.training.pairing import check_request
from crftool.training.run import Training

Sentence = Sequence[Row]
Corpus = PathLike | Sequence[PathLike] | Sequence[Sentence] | Sequence[Mapping[str, Any]]
Answer = TypeVar("Answer")


class ScoredPath(NamedTuple):
    labels: list[str]
    probability: float


class Tagger:
    """A trained model. It never changes, so it can be pickled and shared between threads.

    A sentence is a list of rows. A row is a sequence of columns, or a string if there is only one.
    """

    def __init__(self, model: Model) -> None:
        self._model, self._labeller = model, Labeller(model)

    def __reduce__(self) -> tuple[type, tuple[Model]]:
        return Tagger, (self._model.in_hash_order(),)

    @property
    def labels(self) -> list[str]:
        return list(self._model.labels.names)

    @property
    def training(self) -> dict[str, Any]:
        """How the model was trained: its options, sizes, passes and objective."""
        return dict(self._model.training)

    def tag(self, sentence: Sentence) -> list[str]:
        """The best path."""
        return self.tag_batch([sentence])[0]

    def tag_batch(self, sentences: Sequence[Sentence]) -> list[list[str]]:
        names = self._model.labels.names
        return self._by_token(
            sentences, lambda rows: [names[k] for k in self._labeller.best_labels(rows).tolist()]
        )

    def marginals(self, sentence: Sentence) -> list[dict[str, float]]:
        """For each token, each label's probability."""
        return self.marginals_batch([sentence])[0]

    def marginals_batch(self, sentences: Sequence[Sentence]) -> list[list[dict[str, float]]]:
        self._labeller.need_probabilities("marginals")
        return self._by_token(
            sentences,
            lambda rows: [token for each in self._labeller.scored(rows) for token in each.named_marginals()],
        )

    def nbest(self, sentence: Sentence, n: int) -> list[ScoredPath]:
        """The n best paths, or as many as there are, the best first."""
        return self.nbest_batch([sentence], n)[0]

    def nbest_batch(self, sentences: Sequence[Sentence], n: int) -> list[list[ScoredPath]]:
        self._labeller.need_probabilities("nbest")
        sentences, count = list(sentences), Request(paths=n).paths
        if self._model.rows.are_examples and any(len(sentence) > 1 for sentence in sentences):
            raise OptionError(
                "this model classifies each row by itself; ask for the best labels of one row at a time"
            )
        scored = self._labeller.scored(self._rows(sentences)) if any(map(len, sentences)) else iter(())

        def paths(sentence: ScoredSentence) -> list[ScoredPath]:
            return [
                ScoredPath(sentence.named(path), sentence.probability(path))
                for path in sentence.best_paths(count)
            ]

        return [paths(next(scored)) if len(sentence) else [] for sentence in sentences]

    def spans(self, text: str) -> list[Span]:
        """The chunks of a raw text, with offsets in code points."""
        return self.spans_batch([text])[0]

    def spans_batch(self, texts: Iterable[str]) -> list[list[Span]]:
        texts = _checked_texts(texts)
        aligned = raw_text.of_texts(texts, expectation_of(self._model, Purpose.TAG))
        chunks = self._labeller.tagging(aligned.sentences, with_chunks=True).chunks
        assert chunks
        return spans_of(chunks, aligned.tokens, texts)

    def segment(self, text: str) -> list[str]:
        """The words of a raw text, by a model that was trained to find them."""
        return self.segment_batch([text])[0]

    def segment_batch(self, texts: Iterable[str]) -> list[list[str]]:
        texts, tokeniser = _checked_texts(texts), self._model.rows.tokeniser
        if not self._model.labels.chunking.marks_chunks or (tokeniser and tokeniser.unit != BY_CHARACTERS):
            raise OptionError("this model does not join characters into words; train one on segmented lines")
        sentences, tokens = segmented.of_raw_lines(texts, PROGRAM, 1)
        return segmented.words_of(texts, tokens, self._labeller.tagging(sentences))

    def evaluate(self, corpus: Corpus, by: str | None = None, **options: Any) -> Scores:
        """Score the model on a labelled corpus, given as for `train`. Options are those of `eval`."""
        reading = Reading.take(options)
        if options or by not in (None, CHUNK, TOKEN):
            raise OptionError(f"evaluate takes by={CHUNK!r} or {TOKEN!r}, and the options for reading files")
        evaluation = Evaluation.of(self._model, by, reading.outside)
        for batch in filter(
            len, read_batches(_sources(corpus), reading, expectation_of(self._model, Purpose.SCORE))
        ):
            evaluation.add_tagging(self._labeller, batch)
        if not evaluation.tokens:
            raise InputError("there are no labelled tokens to score")
        return evaluation.scores()

    def save(self, path: PathLike, format: str = "native", encoding: str | None = None) -> None:
        """The format is "native", "crfpp" or "crfpp-text"; the encoding is that of an export's text."""
        if format not in WRITERS:
            raise OptionError(f"the format must be one of {', '.join(WRITERS)}")
        save_model(self._model, path, format, encoding and canonical_encoding(encoding))

    def _by_token(
        self, sentences: Sequence[Sentence], answer: Callable[[Sentences], list[Answer]]
    ) -> list[list[Answer]]:
        sentences = list(sentences)
        if not any(map(len, sentences)):
            return [[] for _ in sentences]
        answers = iter(answer(self._rows(sentences)))
        return [[next(answers) for _ in sentence] for sentence in sentences]

    def _rows(self, sentences: Sequence[Sentence]) -> Sentences:
        rows = program.to_tag(sentences, expectation_of(self._model, Purpose.TAG))
        return rows.as_examples() if self._model.rows.are_examples else rows


def _checked_texts(texts: Iterable[str]) -> list[str]:
    checked = list(texts)
    if isinstance(texts, str) or not all(isinstance(text, str) for text in checked):
        raise InputError("a text must be one string, and a batch a list of them")
    return checked


def load(path: PathLike, encoding: str = "utf-8") -> Tagger:
    """Open a crftool, CRF++ or Wapiti model. The encoding is that of a foreign model's text."""
    return Tagger(load_model(path, canonical_encoding(encoding)))


def train(
    corpus: Corpus,
    template: PathLike | None = None,
    *,
    dev: Corpus | None = None,
    init: Tagger | PathLike | None = None,
    partial: Corpus | None = None,
    **options: Any,
) -> Tagger:
    """Train a model, as `crftool learn` does.

    The corpus is a path, a list of paths, a list of sentences whose rows end in their label, or a list of
    records as in a JSON file. The template is a path, a bundled name, or the text itself. Options are those
    of `learn`, such as l2=0.1, min_count=2, iterations=50, scheme="iobes" or label_column="XPOS".
    """
    reading, settings = Reading.take(options), Settings(**options)
    sources = _sources(corpus)
    if partial is not None:
        reading = replace(reading, partial=tuple(_sources(partial)))
        sources += [source for source in reading.partial if source not in sources]
    initial = (
        None if init is None else (init if isinstance(init, Tagger) else load(init, reading.encoding))._model
    )
    check_request(settings, initial, dev is not None)
    parsed = None if template is None else _template(template, reading.encoding)
    task, held_out = load_task(
        sources, parsed, settings, reading, None if dev is None else _sources(dev), initial
    )
    training = Training(task, settings, initial, held_out)
    announce(task.notes)
    return Tagger(training.finish().in_hash_order())


def _template(template: PathLike, encoding: str) -> Template:
    if isinstance(template, str) and ("\n" in template or HAS_MACRO.search(template)):
        return parse_template(template.replace("\r\n", "\n").split("\n"), "<template>")
    return load_template(os.fspath(template), encoding)


def _sources(corpus: Corpus) -> list[Source]:
    items = [corpus] if isinstance(corpus, str | os.PathLike) else list(corpus)
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        return [os.fspath(cast(PathLike, item)) for item in items]
    return [items]
