"""The commands `learn` and `tune` as Python functions."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

from crftool.api.sources import Corpus, sources_of
from crftool.api.tagger import Tagger, labeller_of
from crftool.api.vectors import Vectors, VectorsLoader, vectors_loader
from crftool.base.files import PathLike
from crftool.base.pickles import public
from crftool.base.settings import TUNING_FOLDS, Settings, type_with_encoder, whole_number
from crftool.corpus.reading import Reading
from crftool.features.template import Template
from crftool.features.template_files import HAS_MACRO, load_template, parse_template
from crftool.learning.checkpoint import Checkpoint
from crftool.learning.data.loading import Inputs
from crftool.learning.pairing import check_request
from crftool.learning.run import Training
from crftool.learning.starting import training_on
from crftool.learning.tuning import Search, Trial, grid


@public("crftool")
class Tuning(NamedTuple):
    """The result of `tune`: the final model, the best trial, and all trials."""

    tagger: Tagger  # the model trained on the whole corpus with the best penalties
    best: Trial
    trials: list[Trial]


def train(
    corpus: Corpus,
    template: PathLike | None = None,
    *,
    dev: Corpus | None = None,
    init: Tagger | PathLike | None = None,
    partial: Corpus | None = None,
    vectors: Vectors | PathLike | None = None,
    encoder: PathLike | None = None,
    checkpoint: PathLike | None = None,
    cluster: Any = None,
    **options: Any,
) -> Tagger:
    """Train a model, as `crftool learn` does.

    The corpus is a path, a list of paths, a list of sentences whose rows end in their label, or a list of
    records as in a JSON file. The template is a path, a bundled name, or the text itself. Options are those
    of `learn`, such as l2=0.1, min_count=2, iterations=50, scheme="iobes" or label_column="XPOS".
    `encoder` is the name or folder of a pretrained Hugging Face encoder.
    A long run saves itself in the file `checkpoint`, from which the same call carries on after a crash.
    `cluster` is a distributed.Client, a Dask scheduler's address, or "local".
    """
    reading, settings = reading_and_settings(options, partial, encoder)
    check_request(settings, has_initial=init is not None, has_held_out=dev is not None)
    inputs = program_inputs(
        corpus, template, reading, vectors_loader(vectors, settings.threads), dev, init, encoder
    )
    progress = None if checkpoint is None else Checkpoint(checkpoint)
    with training_on(inputs, settings, cluster) as training:
        if progress:
            training.use_checkpoint(progress)
        tagger = _trained(training)
    if progress:
        progress.discard()
    return tagger


def tune(
    corpus: Corpus,
    template: PathLike | None = None,
    *,
    l1: float | Sequence[float] = (),
    l2: float | Sequence[float] = (),
    dev: Corpus | None = None,
    folds: int = TUNING_FOLDS,
    partial: Corpus | None = None,
    vectors: Vectors | PathLike | None = None,
    encoder: PathLike | None = None,
    cluster: Any = None,
    **options: Any,
) -> Tuning:
    """Try each pair of penalties, as `crftool tune` does. Other arguments are as for `train`."""
    folds = whole_number("folds", folds, least=2)
    reading, settings = reading_and_settings(options, partial, encoder)
    candidates = grid(settings, _listed(l1), _listed(l2))
    inputs = program_inputs(
        corpus, template, reading, vectors_loader(vectors, settings.threads), dev, encoder=encoder
    )
    search = Search(inputs, candidates, folds, cluster)
    for _ in search:  # Iterating runs the trials.
        pass
    return Tuning(_trained(search.best_training()), search.best(), search.summary())


def reading_and_settings(
    options: Mapping[str, Any], partial: Corpus | None, encoder: PathLike | None = None
) -> tuple[Reading, Settings]:
    """Split a call's options into those for reading the corpus and those for training."""
    rest = dict(options)
    reading = Reading.pop_from(rest)
    if partial is not None:
        reading = replace(reading, partial=tuple(sources_of(partial)))
    settings = Settings(**rest)
    return reading, replace(settings, type=type_with_encoder(settings.type)) if encoder else settings


def program_inputs(
    corpus: Corpus,
    template: PathLike | None,
    reading: Reading,
    vectors: VectorsLoader | None,
    dev: Corpus | None = None,
    init: Tagger | PathLike | None = None,
    encoder: PathLike | None = None,
) -> Inputs:
    """Turn the arguments of `train` and its like into the inputs of a run."""
    initial = None if init is None else labeller_of(init, reading.encoding).model
    return Inputs(
        corpus=sources_of(corpus),
        reading=reading,
        template=None if template is None else _template_of(template, reading.encoding),
        held_out=None if dev is None else sources_of(dev),
        initial=initial,
        vectors=vectors,
        encoder=None if encoder is None else os.fspath(encoder),
    )


def _template_of(template: PathLike, encoding: str) -> Template:
    """Return the template for an argument that is its text, a path or a bundled name."""
    if isinstance(template, str) and ("\n" in template or HAS_MACRO.search(template)):
        return parse_template(template.replace("\r\n", "\n").split("\n"), "<template>")
    return load_template(os.fspath(template), encoding)


def _trained(training: Training) -> Tagger:
    return Tagger(training.finish().in_hash_order())


def _listed(values: Any) -> list[float]:
    return [float(values)] if isinstance(values, Real) else list(values)
