"""Training and tagging from Python."""

import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar, cast

from crftool.corpus.conllu import column_number
from crftool.corpus.reader import FileFormat
from crftool.corpus.sentences import Row, Sentences
from crftool.corpus.text import canonical_encoding
from crftool.errors import OptionError
from crftool.features.template import Template
from crftool.features.template_files import HAS_MACRO, load_template, parse_template
from crftool.files import PathLike
from crftool.formats.catalogue import WRITERS, load_model, save_model
from crftool.models.model import Model
from crftool.settings import Settings
from crftool.tagging.labeller import Labeller
from crftool.tagging.output import Request
from crftool.tagging.sentence import ScoredSentence
from crftool.training.loading import Source, load_task
from crftool.training.pairing import check_request
from crftool.training.run import Training

Sentence = Sequence[Row]
Corpus = PathLike | Sequence[PathLike] | Sequence[Sentence]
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
        return Tagger, (self._model,)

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
        scored = self._labeller.scored(Sentences.of(sentences)) if any(map(len, sentences)) else iter(())

        def paths(sentence: ScoredSentence) -> list[ScoredPath]:
            return [
                ScoredPath(sentence.named(path), sentence.probability(path))
                for path in sentence.best_paths(count)
            ]

        return [paths(next(scored)) if len(sentence) else [] for sentence in sentences]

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
        rows = Sentences.of(sentences)
        answers = iter(answer(rows.as_examples() if self._model.rows.are_examples else rows))
        return [[next(answers) for _ in sentence] for sentence in sentences]


def load(path: PathLike, encoding: str = "utf-8") -> Tagger:
    """Open a crftool, CRF++ or Wapiti model. The encoding is that of a foreign model's text."""
    return Tagger(load_model(path, canonical_encoding(encoding)))


def train(
    corpus: Corpus,
    template: PathLike | None = None,
    *,
    dev: Corpus | None = None,
    init: Tagger | PathLike | None = None,
    encoding: str = "utf-8",
    separator: str | None = None,
    conllu: bool = False,
    label_column: int | str | None = None,
    **options: Any,
) -> Tagger:
    """Train a model, as `crftool learn` does.

    The corpus is a path, a list of paths, or a list of sentences whose rows end in their label. The template
    is a path, a bundled name, or the text itself. Options are those of `learn`, such as l2=0.1, min_count=2,
    iterations=50 or scheme="iobes".
    """
    column = column_number(label_column) if isinstance(label_column, str) else label_column
    settings, form = Settings(label_column=column, **options), FileFormat.named(encoding, separator, conllu)
    initial = None if init is None else (init if isinstance(init, Tagger) else load(init, encoding))._model
    check_request(settings, initial, dev is not None)
    parsed = None if template is None else _template(template, form.encoding)
    task, held_out = load_task(
        _source(corpus), parsed, settings, form, None if dev is None else _source(dev), initial
    )
    return Tagger(Training(task, settings, initial, held_out).finish())


def _template(template: PathLike, encoding: str) -> Template:
    if isinstance(template, str) and ("\n" in template or HAS_MACRO.search(template)):
        return parse_template(template.replace("\r\n", "\n").split("\n"), "<template>")
    return load_template(os.fspath(template), encoding)


def _source(corpus: Corpus) -> Source:
    items = [corpus] if isinstance(corpus, str | os.PathLike) else list(corpus)
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        return [os.fspath(cast(PathLike, item)) for item in items]
    return Sentences.of(cast(Sequence[Sentence], items))
