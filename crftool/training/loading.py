"""From what a user names to a task and its held-out data."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from crftool.corpus.open_file import Expectation, Purpose
from crftool.corpus.reading import Reading, Source
from crftool.corpus.sentences import Sentences
from crftool.corpus.shape import RowShape
from crftool.corpus.whole import read_corpus
from crftool.errors import OptionError
from crftool.features.template import Template
from crftool.kernels.runtime.jit import lose_patience
from crftool.models.model import Model
from crftool.settings import Settings
from crftool.tagging.fit import expectation_of
from crftool.training.held_out import HeldOut
from crftool.training.task import Task, prepare
from crftool.vectors.table import WordVectors


def load_corpus(
    sources: Sequence[Source],
    reading: Reading,
    template: Template | None,
    settings: Settings,
    initial: Model | None = None,
) -> Sentences:
    if initial:
        expected = expectation_of(initial, Purpose.LEARN)
        shape = replace(initial.rows, are_examples=initial.rows.are_examples or settings.classify)
        return read_corpus(sources, reading, replace(expected, shape=shape))
    read = template.columns_read if template and not template.is_portable else None
    return read_corpus(
        sources, reading, Expectation(shape=RowShape(are_examples=settings.classify), columns_read=read)
    )


def load_held_out(sources: Sequence[Source], reading: Reading, task: Task) -> Sentences:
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
    """The vectors are asked for last, so that a fault in the corpus does not wait for them."""
    if initial and vectors:
        raise OptionError("--init brings its own template and vectors; leave out --vectors")
    lose_patience()
    sentences = load_corpus(corpus, reading, template, settings, initial)
    task = prepare(sentences, template, settings, initial, vectors() if vectors else None)
    if dev is None:
        return task, None
    held_out = load_held_out(dev, reading, task)
    return replace(task, notes=task.notes + held_out.notes), HeldOut.of(held_out, task)
