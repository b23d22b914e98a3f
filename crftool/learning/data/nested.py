"""The task of the inner model, for a corpus whose spans overlap."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from crftool.base.settings import MANY_LABELS, Settings
from crftool.corpus.guesses.unknown import known_labels
from crftool.corpus.labels.chunks import Chunking
from crftool.corpus.labels.schemes import PLACES
from crftool.corpus.sentences import Sentences
from crftool.learning.data.description import label_codes, state_coding
from crftool.learning.data.task import Task
from crftool.model.model import Model


def with_scheme_for_layers(corpus: Sentences, settings: Settings, initial: Model | None) -> Settings:
    """Return the settings with --scheme iobes, if spans overlap and that would not make for many labels.

    Nested spans often share a start, and differ only in their ends. It gained 1.3 F1 on held-out LitBank.
    """
    if not corpus.inner or settings.scheme or initial:
        return settings
    chunking = Chunking(known_labels(corpus).values.as_texts(), corpus.reading.outside)
    is_suitable = chunking.marks_chunks and len(PLACES) * len(set(chunking.types)) < MANY_LABELS
    return replace(settings, scheme="iobes") if is_suitable else settings


def inner_task(task: Task, corpus: Sentences, settings: Settings, initial: Model | None) -> Task:
    """Return the task with the labels of the corpus's innermost spans. It shares the attributes' arrays."""
    innermost = corpus.innermost()
    numbers, coding = state_coding(innermost, settings, initial and initial.heads[-1])
    return replace(
        task, labels=coding.labels, data=coding.applied(task.data, label_codes(numbers, innermost))
    )


def without_layers(parts: Iterable[Sentences]) -> Iterator[Sentences]:
    """Yield the parts of a corpus that is too large for the memory, and refuse it if its spans overlap."""
    for part in parts:
        if part.inner:
            cause = "spans overlap, and such a corpus must fit in memory"
            raise part.error(f"{cause}; use a part of it, or --overlaps longest or --overlaps shortest")
        yield part
