"""From what a user names to a task and its held-out data."""

import itertools
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from crftool.base.errors import OptionError
from crftool.base.machine import memory_within
from crftool.base.scratch import folder
from crftool.base.settings import Settings
from crftool.corpus.open_file import Expectation, Purpose
from crftool.corpus.reading import Reading, Source
from crftool.corpus.sentences import Sentences
from crftool.corpus.shape import RowShape
from crftool.corpus.text.decoding import can_be_read_again
from crftool.corpus.whole import joined, read_corpus, read_stretches, until_past
from crftool.features.clusters import cluster_lines
from crftool.features.template import Template
from crftool.features.vectors.table import WordVectors
from crftool.kernels.runtime.jit import lose_patience
from crftool.learning.data.held_out import HeldOut
from crftool.learning.data.task import BYTES_PER_EXPANSION, AnyTask, Data, Task, TaskOf, prepare
from crftool.learning.large.cluster import Cluster
from crftool.learning.large.cluster_corpus import ClusterCorpus
from crftool.learning.large.preparation import LargeCorpus, prepare_large
from crftool.learning.large.spooled import SpooledCorpus
from crftool.learning.large.survey import PART_TOKENS
from crftool.model.model import Model
from crftool.tagging.fit import expectation_of


@dataclass(frozen=True, eq=False)
class Inputs:
    corpus: Sequence[Source]
    reading: Reading = field(default_factory=Reading)
    template: Template | None = None
    held_out: Sequence[Source] | None = None
    initial: Model | None = None
    vectors: Callable[[], WordVectors] | None = None  # read last, so that a fault in the corpus need not wait

    def __post_init__(self) -> None:
        if self.initial and self.vectors:
            raise OptionError("--init brings its own template and vectors; leave out --vectors")

    @property
    def sources(self) -> list[Source]:
        """All that is learned from: the corpus, and then what is only partly annotated."""
        return [*self.corpus, *(source for source in self.reading.partial if source not in self.corpus)]

    def read_vectors(self) -> WordVectors | None:
        return self.vectors() if self.vectors else None


log = logging.getLogger(__name__)

TEXT_BYTES = 100  # that a token takes while its file is read
AUTOMATIC_LINES = 50  # about the most that a template gets which is built from the corpus


def load_corpus(inputs: Inputs, settings: Settings) -> Sentences:
    return read_corpus(inputs.sources, inputs.reading, _expectation(inputs, settings))


def load_task(inputs: Inputs, settings: Settings) -> tuple[Task, HeldOut | None]:
    """In memory."""
    lose_patience()
    corpus = load_corpus(inputs, settings)
    task = prepare(corpus, inputs.template, settings, inputs.initial, inputs.read_vectors())
    return _with_held_out(task, inputs)


def load_any_task(
    inputs: Inputs, settings: Settings, cluster: Cluster | None = None
) -> tuple[AnyTask, HeldOut | None]:
    """Likewise, but on the cluster if there is one, or else on disk if it is too large for memory."""
    lose_patience()
    corpus = _on_cluster(inputs, settings, cluster) if cluster else _on_this_machine(inputs, settings)
    vectors = inputs.read_vectors()
    task: AnyTask
    if isinstance(corpus, Sentences):
        task = prepare(corpus, inputs.template, settings, inputs.initial, vectors)
    else:
        task = prepare_large(corpus, inputs.template, settings, inputs.initial, vectors)
    return _with_held_out(task, inputs)


def _on_this_machine(inputs: Inputs, settings: Settings) -> Sentences | LargeCorpus:
    most_tokens = _tokens_that_fit(inputs, settings)
    stretches = read_stretches(inputs.sources, inputs.reading, _expectation(inputs, settings), most_tokens)
    start = until_past(most_tokens, stretches)
    if sum(stretch.tokens for stretch in start) <= most_tokens:
        return joined(start)
    log.info("The corpus is large for the memory, so it goes to temporary files in %s.", folder())
    return SpooledCorpus(itertools.chain(_drained(start), stretches), settings)


def _on_cluster(inputs: Inputs, settings: Settings, cluster: Cluster) -> LargeCorpus:
    paths = list(map(_path_for_workers, inputs.sources))
    reading = replace(inputs.reading, partial=tuple(map(_path_for_workers, inputs.reading.partial)))
    expected = _expectation(inputs, settings)
    return ClusterCorpus(cluster, partial(read_stretches, paths, reading, expected, PART_TOKENS))


def _path_for_workers(source: Source) -> str:
    if not isinstance(source, str) or not can_be_read_again(source):
        raise OptionError("a cluster's workers read the corpus themselves; give files that they all can open")
    return str(Path(source).absolute())


def _expectation(inputs: Inputs, settings: Settings) -> Expectation:
    template, initial = inputs.template, inputs.initial
    if initial:
        shape = replace(initial.shape, are_examples=initial.shape.are_examples or settings.classify)
        return replace(expectation_of(initial, Purpose.LEARN), shape=shape)
    read = template.columns_read if template and not template.is_portable else None
    return Expectation(shape=RowShape(are_examples=settings.classify), columns_read=read)


def _tokens_that_fit(inputs: Inputs, settings: Settings) -> int:
    """In half the memory, which leaves the rest to the weights."""
    template = inputs.initial.features.template if inputs.initial else inputs.template
    lines = len(template.lines) if template else AUTOMATIC_LINES
    if inputs.vectors:
        lines += len(cluster_lines(0, in_context=True))
    return memory_within(settings.memory) // 2 // (TEXT_BYTES + lines * BYTES_PER_EXPANSION)


def _drained(stretches: list[Sentences]) -> Iterator[Sentences]:
    """So that none is held once it has been used."""
    while stretches:
        yield stretches.pop(0)


def _with_held_out(task: TaskOf[Data], inputs: Inputs) -> tuple[TaskOf[Data], HeldOut | None]:
    if inputs.held_out is None:
        return task, None
    expected = Expectation(Purpose.SCORE, task.labels, task.shape, task.features.template.columns_read)
    sentences = read_corpus(inputs.held_out, inputs.reading.without_columns(), expected)
    sentences.check_filled()
    return replace(task, notes=task.notes + sentences.notes), HeldOut.of(sentences, task)
