"""A labelled corpus made ready for learning: its labels, attributes and data set."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Generic, TypeVar, cast

import numpy as np

from crftool.base.arrays import Offsets
from crftool.base.errors import TooLargeError
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.notes import Note
from crftool.corpus.shape import ATTRIBUTES_SHAPE, RowShape
from crftool.corpus.text.strings import StringSet
from crftool.features.dataset import Dataset, Numbered
from crftool.features.feature_map import FeatureMap, Origins

SUSPICIOUS_LABELS = 1_000  # More labels than this suggest that the wrong column was taken for them.


Data = TypeVar("Data", bound=Numbered, covariant=True)


@dataclass(frozen=True, eq=False)
class TaskOf(Generic[Data]):
    """A corpus as numbers, with the attributes and labels that they stand for."""

    features: FeatureMap
    labels: LabelSet
    data: Data
    origins: Origins  # the template line that first gave each attribute
    shape: RowShape
    fingerprint: int  # the corpus's hash, by which a later run knows that it has the same one
    notes: tuple[Note, ...] = ()  # what was guessed on the way
    first_fingerprint: int | None = None  # the older hash, computed only to compare with an initial model's
    # These are made from all of `data`, so they stay apart from it, and out of any cross-validation.
    copies: Dataset | None = None  # the sentences that augmentation adds
    inner: "TaskOf[Dataset] | None" = None  # the same for the innermost spans, if spans overlap


Task = TaskOf[Dataset]  # in memory
AnyTask = TaskOf[Numbered]


def task_of_given(attributes: StringSet, labels: LabelSet, data: Dataset) -> Task:
    """Return a task of a program's own attributes and labels, about which nothing is guessed."""
    features = FeatureMap.of_given(attributes)
    return TaskOf(features, labels, data, features.given_origins, ATTRIBUTES_SHAPE, fingerprint=0)


def with_copies(task: AnyTask) -> AnyTask:
    """Return the task with the sentences that augmentation adds among its data."""
    if task.inner:
        task = replace(task, inner=cast(Task, with_copies(task.inner)))
    if not task.copies:
        return task
    return replace(task, data=Dataset.chain([in_memory(task, "--augment").data, task.copies]), copies=None)


def split_by_fold(task: Task, fold_of: Offsets) -> Iterator[tuple[Task, Offsets]]:
    """Yield for each fold the task without it, and its sentences' numbers. Sentence k is in fold_of[k]."""
    for fold in range(fold_of.max() + 1):
        held, rest = np.flatnonzero(fold_of == fold), np.flatnonzero(fold_of != fold)
        yield replace(task, data=task.data.subset(rest)), held


def in_memory(task: AnyTask, needed_by: str) -> Task:
    """Return the task if its data is in memory. Otherwise raise an error that names `needed_by`."""
    if not isinstance(task.data, Dataset):
        raise TooLargeError(f"{needed_by} needs the whole corpus in this machine's memory; use a part of it")
    return cast(Task, task)
