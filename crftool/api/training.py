"""`learn` and `tune` from Python."""

import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

from crftool.api.sources import Corpus, sources_of
from crftool.api.tagger import Tagger, load
from crftool.api.vectors import Vectors, vectors_from
from crftool.cluster.connection import connected
from crftool.corpus.notes import announce
from crftool.corpus.reading import Reading, Source
from crftool.features.template import Template
from crftool.features.template_files import HAS_MACRO, load_template, parse_template
from crftool.files import PathLike
from crftool.models.model import Model
from crftool.settings import Settings, whole_number
from crftool.training import tuning
from crftool.training.checkpoint import Checkpoint
from crftool.training.held_out import HeldOut
from crftool.training.loading import load_any_task, load_task
from crftool.training.pairing import check_request, for_cluster
from crftool.training.pooling import training_for
from crftool.training.run import Training
from crftool.training.task import Data, TaskOf


class Trial(NamedTuple):
    """A pair of penalties, and its scores on held-out data or its means over the folds."""

    l1: float
    l2: float
    f1: float | None
    accuracy: float
    deviation: float  # over folds: of F1, or else of the accuracy


class Tuning(NamedTuple):
    tagger: Tagger  # trained on the whole corpus with the best penalties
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
    checkpoint: PathLike | None = None,
    cluster: Any = None,
    **options: Any,
) -> Tagger:
    """Train a model, as `crftool learn` does.

    The corpus is a path, a list of paths, a list of sentences whose rows end in their label, or a list of
    records as in a JSON file. The template is a path, a bundled name, or the text itself. Options are those
    of `learn`, such as l2=0.1, min_count=2, iterations=50, scheme="iobes" or label_column="XPOS".
    A long run saves itself in the file `checkpoint`, from which the same call carries on after a crash.
    `cluster` is a distributed.Client, a Dask scheduler's address, or "local".
    """
    reading, settings, initial = Reading.take(options), Settings(**options), None
    if init is not None:
        initial = (init if isinstance(init, Tagger) else load(init, reading.encoding))._model
        initial.check_file()
    if cluster is not None:
        settings = for_cluster(settings)
    check_request(settings, initial, dev is not None)
    progress = None if checkpoint is None else Checkpoint(checkpoint)
    with connected(cluster, settings.thread_count) as workers:
        loader = functools.partial(load_any_task, cluster=workers)
        task, held_out = _task(loader, corpus, template, dev, partial, vectors, reading, settings, initial)
        training = training_for(task, settings, initial, held_out)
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
    folds: int = 5,
    partial: Corpus | None = None,
    vectors: Vectors | PathLike | None = None,
    cluster: Any = None,
    **options: Any,
) -> Tuning:
    """Try each pair of penalties, as `crftool tune` does. Other arguments are as for `train`."""
    folds = whole_number("folds", folds, least=2)
    reading = Reading.take(options)
    candidates = tuning.grid(Settings(**options), _listed(l1), _listed(l2))
    for settings in candidates:
        check_request(settings)
    task, held_out = _task(load_task, corpus, template, dev, partial, vectors, reading, candidates[0])
    with connected(cluster, candidates[0].thread_count) as workers:
        summary = tuning.summarise(list(tuning.try_all(task, held_out, candidates, folds, workers)))
    best = tuning.best_of(summary)
    trials = [Trial(*each.settings.penalties, each.f1, each.accuracy, each.deviation) for each in summary]
    return Tuning(_trained(training_for(task, best.settings)), trials[summary.index(best)], trials)


def _task(
    loader: Callable[..., tuple[TaskOf[Data], HeldOut | None]],
    corpus: Corpus,
    template: PathLike | None,
    dev: Corpus | None,
    partial: Corpus | None,
    vectors: Vectors | PathLike | None,
    reading: Reading,
    settings: Settings,
    initial: Model | None = None,
) -> tuple[TaskOf[Data], HeldOut | None]:
    sources, reading = with_partial(corpus, partial, reading)
    development, parsed = None if dev is None else sources_of(dev), template_of(template, reading.encoding)
    get_vectors = vectors_from(vectors, settings.threads)
    task, held_out = loader(sources, parsed, settings, reading, development, initial, get_vectors)
    announce(task.notes)
    return task, held_out


def _trained(training: Training) -> Tagger:
    return Tagger(training.finish().in_hash_order())


def with_partial(corpus: Corpus, partial: Corpus | None, reading: Reading) -> tuple[list[Source], Reading]:
    sources = sources_of(corpus)
    if partial is not None:
        reading = replace(reading, partial=tuple(sources_of(partial)))
        sources += [source for source in reading.partial if source not in sources]
    return sources, reading


def template_of(template: PathLike | None, encoding: str) -> Template | None:
    if template is None:
        return None
    if isinstance(template, str) and ("\n" in template or HAS_MACRO.search(template)):
        return parse_template(template.replace("\r\n", "\n").split("\n"), "<template>")
    return load_template(os.fspath(template), encoding)


def _listed(values: Any) -> list[float]:
    return [float(values)] if isinstance(values, Real) else list(values)
