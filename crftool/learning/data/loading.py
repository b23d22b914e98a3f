"""Loading a task from the files that a user names, in three steps.

1. Read the corpus into memory, into temporary files if it is too large, or onto a cluster's workers.
2. Describe it: settle the template, the labels and the shape of a row.
3. Number its attributes and labels. The numbers are the same wherever the corpus is.
"""

import itertools
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

from crftool.base.errors import InputError, OptionError, TooLargeError
from crftool.base.machine import format_bytes, memory_within
from crftool.base.scratch import folder
from crftool.base.settings import Settings
from crftool.corpus.open_file import Expectation, Purpose
from crftool.corpus.reading import Reading, Source
from crftool.corpus.sentences import Sentences
from crftool.corpus.shape import RowShape
from crftool.corpus.text.decoding import can_be_read_again
from crftool.corpus.whole import joined, read_corpus, read_parts, take_until_past
from crftool.features.clusters import cluster_lines
from crftool.features.dataset import Dataset, Numbered
from crftool.features.encoder.pretrained import check_installed
from crftool.features.feature_map import FeatureMap
from crftool.features.template import Template
from crftool.features.vectors.table import WordVectors
from crftool.kernels.runtime.jit import Mode, link_eagerly, running
from crftool.learning.data.augmentation import TOKENS_OF_STUDENT, TOKENS_WITH_ENCODER, augmented
from crftool.learning.data.description import Description, describe, label_codes
from crftool.learning.data.fingerprint import Fingerprint, first_fingerprint
from crftool.learning.data.held_out import HeldOut
from crftool.learning.data.nested import inner_task, with_scheme_for_layers, without_layers
from crftool.learning.data.states import StateCoding
from crftool.learning.data.task import AnyTask, Task, TaskOf, in_memory
from crftool.learning.large import tally
from crftool.learning.large.cluster import Cluster
from crftool.learning.large.cluster_corpus import ClusterCorpus
from crftool.learning.large.spooled import SpooledCorpus
from crftool.learning.large.survey import PART_TOKENS, LargeCorpus
from crftool.model.model import Model
from crftool.tagging.fit import expectation_of

log = logging.getLogger(__name__)

TEXT_BYTES = 100  # A token takes this much while its file is read.
# For each token and line, there is an attribute's number, the codes that it is built from, and its string.
BYTES_PER_EXPANSION = 12
AUTOMATIC_LINES = 50  # A template that is built from the corpus has at most about this many lines.


class ReadCorpus(NamedTuple):
    """A corpus that has already been read, with the row shape that its model is to have."""

    parts: Sequence[Sentences]
    shape: RowShape

    def imposed_on(self, description: Description) -> Description:
        """Return the description with this shape in place of the one that was guessed from the parts."""
        guessed = description.shape
        shape = replace(
            self.shape, are_examples=guessed.are_examples, labels_in_features=guessed.labels_in_features
        )
        return replace(description, shape=shape, shape_notes=())


@dataclass(frozen=True, eq=False)
class Inputs:
    """The data that a user gives a training run, and how to read it."""

    corpus: Sequence[Source]
    reading: Reading = field(default_factory=Reading)
    template: Template | None = None
    held_out: Sequence[Source] | None = None
    initial: Model | None = None
    already_read: ReadCorpus | None = field(default=None, kw_only=True)  # It takes the place of `sources`.
    vectors: Callable[[], WordVectors] | None = None  # It is called last, so the corpus's errors come early.
    encoder: str | None = None  # a pretrained encoder's name or folder

    def __post_init__(self) -> None:
        if self.initial and self.vectors:
            raise OptionError("--init brings its own template and vectors; leave out --vectors")
        if self.encoder == "":
            raise OptionError("--encoder is empty; give a name or a folder")
        if self.encoder:
            check_installed()

    @property
    def sources(self) -> list[Source]:
        """The sources to learn from: the corpus, and then those that are only partly annotated."""
        return [*self.corpus, *(source for source in self.reading.partial if source not in self.corpus)]

    @property
    def augmented_tokens(self) -> int:
        """The size that augmentation may bring the corpus up to, unless the user says how much to add."""
        if self.encoder:
            return TOKENS_WITH_ENCODER
        return TOKENS_OF_STUDENT if self.already_read else 0

    def read_vectors(self) -> WordVectors | None:
        return self.vectors() if self.vectors else None


@running(Mode.LOADING)
def load_task(
    inputs: Inputs, settings: Settings, cluster: Cluster | None = None, *, may_use_disk: bool = True
) -> tuple[AnyTask, HeldOut | None]:
    """Return the task that the inputs name, and their held-out data, if any."""
    link_eagerly()
    corpus: Sentences | LargeCorpus
    if cluster and (inputs.encoder or settings.augment):
        raise OptionError("--encoder and --augment run on one machine; leave out --cluster")
    if cluster:
        corpus = _on_cluster(inputs, settings, cluster)
    elif may_use_disk and not inputs.encoder:
        corpus = _on_this_machine(inputs, settings)
    else:
        corpus = load_corpus(inputs, settings)
    if isinstance(corpus, Sentences):
        settings = with_scheme_for_layers(corpus, settings, inputs.initial)
    vectors = inputs.read_vectors()
    description = describe(corpus, inputs.template, settings, inputs.initial, vectors, encoder=inputs.encoder)
    if inputs.already_read:
        description = inputs.already_read.imposed_on(description)
    task = _number(corpus, description, settings, inputs.initial)
    is_nested = bool(description.digest.inner or (inputs.initial and inputs.initial.inner))
    if isinstance(corpus, Sentences) or settings.augment or is_nested:
        plain = in_memory(task, "a model of nested spans" if is_nested else "--augment")
        augment = partial(
            augmented, corpus=description.digest, settings=settings, most_tokens=inputs.augmented_tokens
        )
        inner = (
            augment(inner_task(plain, description.digest, settings, inputs.initial)) if is_nested else None
        )
        task = replace(augment(plain), inner=inner)
    return _with_held_out(task, inputs)


def prepare(
    corpus: Sentences,
    template: Template | None,
    settings: Settings,
    initial: Model | None = None,
    vectors: WordVectors | None = None,
    whole: Sentences | None = None,
    encoder: str | None = None,
) -> Task:
    """Describe and number a corpus that has been read into memory. The arguments are those of `describe`."""
    description = describe(corpus, template, settings, initial, vectors, whole, encoder)
    return cast(Task, _number(corpus, description, settings, initial))


def load_corpus(inputs: Inputs, settings: Settings) -> Sentences:
    """Read the whole corpus into memory."""
    return read_corpus(inputs.sources, inputs.reading, _expectation(inputs, settings))


def _on_this_machine(inputs: Inputs, settings: Settings) -> Sentences | LargeCorpus:
    """Read the corpus into memory if it fits, or else into temporary files."""
    most_tokens = _tokens_that_fit(inputs, settings)
    if inputs.already_read:
        batches = iter(inputs.already_read.parts)
    else:
        batches = read_parts(inputs.sources, inputs.reading, _expectation(inputs, settings), most_tokens)
    start = take_until_past(most_tokens, batches)
    if sum(batch.tokens for batch in start) <= most_tokens:
        return joined(start)
    log.info("The corpus is large for the memory, so it goes to temporary files in %s.", folder())
    return SpooledCorpus(without_layers(itertools.chain(_drained(start), batches)), settings)


def _on_cluster(inputs: Inputs, settings: Settings, cluster: Cluster) -> LargeCorpus:
    paths = list(map(_path_for_workers, inputs.sources))
    reading = replace(inputs.reading, partial=tuple(map(_path_for_workers, inputs.reading.partial)))
    expected = replace(_expectation(inputs, settings), takes_overlaps=False)
    return ClusterCorpus(cluster, partial(read_parts, paths, reading, expected, PART_TOKENS))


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
    """Return how many tokens fit in half the memory, which leaves the rest to the weights."""
    template = inputs.initial.features.template if inputs.initial else inputs.template
    lines = len(template.lines) if template else AUTOMATIC_LINES
    if inputs.vectors:
        lines += len(cluster_lines(0, in_context=True))
    return memory_within(settings.memory) // 2 // (TEXT_BYTES + lines * BYTES_PER_EXPANSION)


def _drained(batches: list[Sentences]) -> Iterator[Sentences]:
    """Yield the batches while emptying the list, so that none is held once it has been used."""
    while batches:
        yield batches.pop(0)


def _number(
    corpus: Sentences | LargeCorpus, description: Description, settings: Settings, initial: Model | None
) -> AnyTask:
    """Number the attributes that occur often enough, and turn the corpus into those numbers."""
    features, coding, numbers = description.features, description.coding, description.label_numbers
    data: Numbered
    if isinstance(corpus, Sentences):
        # One expansion of the template both counts the attributes and encodes the corpus.
        sentences = description.digest
        _check_size(sentences, features.template, settings)
        features, unlabelled, origins = features.extended(sentences, settings.min_count)
        _check_attributes(features)
        data = coding.applied(unlabelled, label_codes(numbers, sentences))
        fingerprint = Fingerprint().add(sentences).value
        first = first_fingerprint(sentences) if initial else None
    elif features.template.number_lines:
        raise TooLargeError("%number needs the whole corpus in this machine's memory; use %magnitude")
    else:
        # Each part is expanded twice, since no number is known until all the parts have been counted.
        features, origins = tally.extended(
            features, corpus.frequent(tally.blank_of(features), settings.min_count)
        )
        _check_attributes(features)
        data = corpus.numbered(partial(_encode, features, coding, numbers), len(features.template.lines))
        fingerprint, first = corpus.survey.fingerprint, None
    notes = description.notes(data.sizes)
    return TaskOf(features, coding.labels, data, origins, description.shape, fingerprint, notes, first)


def _encode(features: FeatureMap, coding: StateCoding, numbers: dict[str, int], part: Sentences) -> Dataset:
    return coding.applied(features.encode(part), label_codes(numbers, part))


def _check_size(corpus: Sentences, template: Template, settings: Settings) -> None:
    needed = corpus.tokens * len(template.lines) * BYTES_PER_EXPANSION
    free = memory_within(settings.memory)
    if needed > free:
        raise TooLargeError(
            f"expanding the template needs about {format_bytes(needed)},"
            f" and {format_bytes(free)} is free; use fewer template lines or less data"
        )


def _check_attributes(features: FeatureMap) -> None:
    if not features.attribute_count:
        raise InputError(
            "no attribute is left to learn from; lower -f, or add U lines", features.template.source
        )


def _with_held_out(task: AnyTask, inputs: Inputs) -> tuple[AnyTask, HeldOut | None]:
    if inputs.held_out is None:
        return task, None
    expected = Expectation(Purpose.SCORE, task.labels, task.shape, task.features.template.columns_read)
    sentences = read_corpus(inputs.held_out, inputs.reading.without_columns(), expected)
    sentences.check_filled()
    return replace(task, notes=task.notes + sentences.notes), HeldOut.of(sentences, task)
