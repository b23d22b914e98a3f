"""From what a user names to a task and its held-out data."""

from collections.abc import Sequence

from crftool.corpus.reader import FileFormat, read_corpus
from crftool.corpus.sentences import Sentences
from crftool.features.template import Template
from crftool.models.model import Model
from crftool.settings import Settings
from crftool.training.held_out import HeldOut
from crftool.training.task import Task, prepare, rows_are_examples

Source = Sequence[str] | Sentences  # paths, or what has been read already


def load_task(
    corpus: Source,
    template: Template | None,
    settings: Settings,
    form: FileFormat,
    dev: Source | None = None,
    initial: Model | None = None,
) -> tuple[Task, HeldOut | None]:
    form = form.for_examples(rows_are_examples(settings, initial))

    def read(source: Source) -> Sentences:
        return source if isinstance(source, Sentences) else read_corpus(source, form)

    task = prepare(read(corpus), template, settings, initial)
    return task, None if dev is None else HeldOut.of(read(dev), task)
