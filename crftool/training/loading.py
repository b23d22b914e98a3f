"""From what a user names to a task and its held-out data."""

import itertools
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from crftool.cluster.corpus import ClusterCorpus
from crftool.cluster.tasks import Cluster
from crftool.corpus.large import PART_TOKENS
from crftool.corpus.open_file import Expectation, Purpose
from crftool.corpus.reading import Reading, Source
from crftool.corpus.sentences import Sentences
from crftool.corpus.shape import RowShape
from crftool.corpus.text import STDIN
from crftool.corpus.whole import joined, read_corpus, read_stretches, until_past
from crftool.disk.scratch import folder
from crftool.errors import OptionError
from crftool.features.clusters import cluster_lines
from crftool.features.template import Template
from crftool.files import is_stream
from crftool.kernels.runtime.jit import lose_patience
from crftool.machine import memory_within
from crftool.models.model import Model
from crftool.settings import Settings
from crftool.tagging.fit import expectation_of
from crftool.training.held_out import HeldOut
from crftool.training.large import LargeCorpus, prepare_large
from crftool.training.spooled import SpooledCorpus
from crftool.training.task import BYTES_PER_EXPANSION, AnyTask, Data, Task, TaskOf, prepare
from crftool.vectors.table import WordVectors

log = logging.getLogger(__name__)

TEXT_BYTES = 100  # that a token takes while its file is read
AUTOMATIC_LINES = 50  # about the most that a template gets which is built from the corpus


def load_corpus(
    sources: Sequence[Source],
    reading: Reading,
    template: Template | None,
    settings: Settings,
    initial: Model | None = None,
) -> Sentences:
    return read_corpus(sources, reading, _expectation(template, settings, initial))


def load_held_out(sources: Sequence[Source], reading: Reading, task: AnyTask) -> Sentences:
    """With the columns that the task's template reads where training had them."""
    expected = Expectation(Purpose.SCORE, task.labels, task.rows, task.features.template.columns_read)
    sentences = read_corpus(sources, reading.without_columns(), expected)
    sentences.check_filled()
    return sentences


def load_task(
    corpus: Sequence[Source],
    template: Template | None,
    settings: Settings,
    reading: Reading,
    dev: Sequence[Source] | None = None,
    initial: Model | None = None,
    vectors: Callable[[], WordVectors] | None = None,
) -> tuple[Task, HeldOut | None]:
    """In memory. The vectors are asked for last, so that a fault in the corpus does not wait for them."""
    _begin(initial, vectors)
    sentences = load_corpus(corpus, reading, template, settings, initial)
    task = prepare(sentences, template, settings, initial, vectors() if vectors else None)
    return _with_held_out(task, dev, reading)


def load_any_task(
    corpus: Sequence[Source],
    template: Template | None,
    settings: Settings,
    reading: Reading,
    dev: Sequence[Source] | None = None,
    initial: Model | None = None,
    vectors: Callable[[], WordVectors] | None = None,
    cluster: Cluster | None = None,
) -> tuple[AnyTask, HeldOut | None]:
    """Likewise, but on the cluster if there is one, or else on disk if it is too large for memory."""
    _begin(initial, vectors)
    expected = _expectation(template, settings, initial)
    source: Sentences | LargeCorpus
    if cluster:
        source = _on_cluster(corpus, reading, expected, cluster)
    else:
        known = initial.features.template if initial else template
        most_tokens = _tokens_that_fit(known, settings, bool(vectors))
        source = _on_this_machine(corpus, reading, expected, settings, most_tokens)
    table = vectors() if vectors else None
    if isinstance(source, Sentences):
        return _with_held_out(prepare(source, template, settings, initial, table), dev, reading)
    return _with_held_out(prepare_large(source, template, settings, initial, table), dev, reading)


def _on_this_machine(
    corpus: Sequence[Source], reading: Reading, expected: Expectation, settings: Settings, most_tokens: int
) -> Sentences | LargeCorpus:
    stretches = read_stretches(corpus, reading, expected, most_tokens)
    start = until_past(most_tokens, stretches)
    if sum(stretch.tokens for stretch in start) <= most_tokens:
        return joined(start)
    log.info("The corpus is large for the memory, so it goes to temporary files in %s.", folder())
    return SpooledCorpus(itertools.chain(_drained(start), stretches), settings)


def _on_cluster(
    corpus: Sequence[Source], reading: Reading, expected: Expectation, cluster: Cluster
) -> LargeCorpus:
    paths = list(map(_path_for_workers, corpus))
    reading = replace(reading, partial=tuple(map(_path_for_workers, reading.partial)))
    return ClusterCorpus(cluster, partial(read_stretches, paths, reading, expected, PART_TOKENS))


def _path_for_workers(source: Source) -> str:
    if not isinstance(source, str) or source == STDIN or (is_stream(source) and not Path(source).is_dir()):
        raise OptionError("a cluster's workers read the corpus themselves; give files that they all can open")
    return str(Path(source).absolute())


def _begin(initial: Model | None, vectors: Callable[[], WordVectors] | None) -> None:
    if initial and vectors:
        raise OptionError("--init brings its own template and vectors; leave out --vectors")
    lose_patience()


def _expectation(template: Template | None, settings: Settings, initial: Model | None) -> Expectation:
    if initial:
        shape = replace(initial.rows, are_examples=initial.rows.are_examples or settings.classify)
        return replace(expectation_of(initial, Purpose.LEARN), shape=shape)
    read = template.columns_read if template and not template.is_portable else None
    return Expectation(shape=RowShape(are_examples=settings.classify), columns_read=read)


def _tokens_that_fit(template: Template | None, settings: Settings, has_vectors: bool) -> int:
    """In half the memory, which leaves the rest to the weights."""
    lines = len(template.lines) if template else AUTOMATIC_LINES
    if has_vectors:
        lines += len(cluster_lines(0, in_context=True))
    return memory_within(settings.memory) // 2 // (TEXT_BYTES + lines * BYTES_PER_EXPANSION)


def _drained(stretches: list[Sentences]) -> Iterator[Sentences]:
    """So that none is held once it has been used."""
    while stretches:
        yield stretches.pop(0)


def _with_held_out(
    task: TaskOf[Data], dev: Sequence[Source] | None, reading: Reading
) -> tuple[TaskOf[Data], HeldOut | None]:
    if dev is None:
        return task, None
    held_out = load_held_out(dev, reading, task)
    return replace(task, notes=task.notes + held_out.notes), HeldOut.of(held_out, task)
