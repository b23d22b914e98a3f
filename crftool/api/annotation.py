"""`review` and `suggest` from Python."""

from typing import Any

from crftool.api import suggestion
from crftool.api import suggestion as export
from crftool.api.review import Dispute, load_review
from crftool.api.sources import Corpus, only_reading, sources_of
from crftool.api.suggestion import Pool, Selection, Suggestion
from crftool.api.tagger import Tagger, tagger_of
from crftool.api.training import program_inputs, reading_and_settings
from crftool.api.vectors import Vectors
from crftool.base.files import PathLike, check_output, writing
from crftool.base.settings import DOCCANO, REVIEW_FOLDS, SHOWN, Settings, whole_number


def review(
    corpus: Corpus,
    template: PathLike | None = None,
    *,
    top: int = SHOWN,
    folds: int = REVIEW_FOLDS,
    partial: Corpus | None = None,
    vectors: Vectors | PathLike | None = None,
    **options: Any,
) -> list[Dispute]:
    """The labels that are most likely wrong, the likeliest first. Other arguments are as for `train`."""
    top, folds = whole_number("top", top, least=1), whole_number("folds", folds, least=2)
    reading, settings = reading_and_settings(options)
    inputs = program_inputs(corpus, template, reading, settings, partial=partial, vectors=vectors)
    under_review = load_review(inputs, settings, folds)
    for _ in under_review:
        pass
    return under_review.disputes(top)


class Suggestions(list[Suggestion]):
    """The sentences that `suggest` chose, the best first."""

    def __init__(self, selection: Selection, tagger: Tagger, pool: Pool) -> None:
        super().__init__(selection.suggestions)
        self._labels = tagger._model.labels
        self._shape = tagger._model.shape
        self._layout = selection.layout
        self._reading = pool.reading
        self._files = [source for source in (*pool.sources, *pool.done) if isinstance(source, str)]

    def save(self, path: PathLike, format: str = DOCCANO) -> None:
        """The format is "doccano", "prodigy", "label-studio" or "columns"."""
        export.check_form(format, self._labels)
        check_output(path, self._files)
        with writing(path) as file:
            file.write(export.exported(Selection(self, self._layout), format, self._reading, self._shape))


def suggest(
    model: Tagger | PathLike,
    pool: Corpus,
    n: int = SHOWN,
    *,
    skip: Corpus | None = None,
    threads: int | None = None,
    **options: Any,
) -> Suggestions:
    """The n sentences of the pool that are most worth labelling, less those of the corpus `skip`.

    Options say how to read the pool, such as text=True. Give a program's texts as {"text": ...}.
    """
    reading = only_reading("suggest", options)
    tagger = tagger_of(model, reading.encoding)
    count = whole_number("n", n, least=1)
    described = Pool(sources_of(pool), reading, sources_of(skip) if skip else [])
    selection = suggestion.suggest(tagger._labeller, described, count, Settings(threads=threads).thread_count)
    return Suggestions(selection, tagger, described)
