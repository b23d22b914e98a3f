"""The commands `review` and `suggest` as Python functions."""

from typing import Any

from crftool.api import suggestion, suggestion_files
from crftool.api.review import Dispute, draw_disputes, load_review
from crftool.api.shown import draw_texts, shown
from crftool.api.sources import Corpus, only_reading, sources_of
from crftool.api.suggestion import Selection, Suggestion, SuggestionPool
from crftool.api.tagger import Tagger, labeller_of
from crftool.api.training import program_inputs, reading_and_settings
from crftool.api.vectors import Vectors, vectors_loader
from crftool.base.files import PathLike, atomic_write_packed, check_output
from crftool.base.pickles import public
from crftool.base.settings import COLUMNS, DOCCANO, REVIEW_FOLDS, SHOWN, Settings, whole_number
from crftool.corpus.formats.new_records import TOOLS, Project
from crftool.corpus.guesses.fields import Fields
from crftool.corpus.layout import Layout
from crftool.corpus.reading import Reading
from crftool.corpus.shape import RowShape
from crftool.model.model import Model
from crftool.tagging.output import page


def review(
    corpus: Corpus,
    template: PathLike | None = None,
    *,
    top: int = SHOWN,
    folds: int = REVIEW_FOLDS,
    partial: Corpus | None = None,
    vectors: Vectors | PathLike | None = None,
    encoder: PathLike | None = None,
    **options: Any,
) -> list[Dispute]:
    """Return the corpus's labels that are most likely wrong, the likeliest first.

    There are at most `top`, found by cross-validation in `folds` folds. Other arguments are as for `train`.
    """
    top, folds = whole_number("top", top, least=1), whole_number("folds", folds, least=2)
    reading, settings = reading_and_settings(options, partial, encoder)
    inputs = program_inputs(
        corpus, template, reading, vectors_loader(vectors, settings.threads), encoder=encoder
    )
    under_review = load_review(inputs, settings, folds)
    for _ in under_review:  # Iterating runs the cross-validation.
        pass
    return shown(under_review.disputes(top), draw_disputes)


@public("crftool")
class Suggestions(list[Suggestion]):
    """The sentences that `suggest` chose, the best first. What `save` needs is kept as plain values."""

    def __init__(self, selection: Selection, model: Model, pool: SuggestionPool) -> None:
        super().__init__(selection.suggestions)
        self._has_types = suggestion_files.has_chunk_types(model.labels)
        self._projects = _projects(pool.reading, selection.layout, model.shape)
        self._files = [source for source in (*pool.sources, *pool.done) if isinstance(source, str)]

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_shape" in state:  # 0.2.0 pickled the model's LabelSet and RowShape.
            shape = vars(state.pop("_shape"))
            layout = Layout(shape["format"], names=shape["names"])
            state["_projects"] = _projects(Reading(), layout, RowShape())
            state["_has_types"] = suggestion_files.has_chunk_types(state.pop("_labels"))
        vars(self).update(state)

    def _repr_html_(self) -> str:
        return page.in_notebook(draw_texts([x.spans for x in self], [x.text for x in self]))

    def save(self, path: PathLike, format: str = DOCCANO) -> None:
        """Write the sentences in the format "doccano", "prodigy", "label-studio" or "columns"."""
        suggestion_files.check_format(format, self._has_types)
        check_output(path, self._files)
        if format == COLUMNS:
            content = suggestion_files.as_columns(self)
        else:
            word, label, unit = self._projects[format]
            content = suggestion_files.as_records(self, Project(format, Fields(word, label), unit))
        with atomic_write_packed(path) as file:
            file.write(content)


def _projects(reading: Reading, pool: Layout, shape: RowShape) -> dict[str, tuple[str, str, str]]:
    """Return, for each annotation tool, the field of the text, that of the spans, and the unit of offsets."""
    projects = (Project.of(form, reading, pool, shape) for form in TOOLS)
    return {form: (fields.word, fields.label, unit) for form, fields, unit in projects}


def suggest(
    model: Tagger | PathLike,
    pool: Corpus,
    n: int = SHOWN,
    *,
    skip: Corpus | None = None,
    threads: int | None = None,
    **options: Any,
) -> Suggestions:
    """Return the n sentences of the pool that are most worth labelling, except those in the corpus `skip`.

    Options say how to read the pool, such as text=True. Give a program's texts as {"text": ...}.
    """
    reading = only_reading("suggest", options)
    labeller = labeller_of(model, reading.encoding).retyped(reading)
    count = whole_number("n", n, least=1)
    done = [] if skip is None else list(filter(None, sources_of(skip)))
    candidates = SuggestionPool(sources_of(pool), reading, done)
    selection = suggestion.suggest(labeller, candidates, count, Settings(threads=threads).thread_count)
    return Suggestions(selection, labeller.model, candidates)
