"""Choosing the pruned lattice, and weights on the labels' parts, for a task that has many labels."""

from dataclasses import replace

from crftool.base.errors import OptionError
from crftool.base.settings import MANY_LABELS, PRUNED, Settings
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.labels.parts import with_parts
from crftool.corpus.notes import Note
from crftool.features.template import EDGE
from crftool.learning.data.task import AnyTask
from crftool.learning.pairing import option_against_pruning
from crftool.model.model import Model


def with_lattice_chosen(task: AnyTask, settings: Settings, initial: Model | None) -> tuple[AnyTask, Settings]:
    """Return the task with its labels' parts and a note on the choice, and settings that name the lattice."""
    obstacle = _obstacle(task, settings)
    needs_parts = settings.parts or (initial and initial.labels.parts)
    if obstacle and (needs_parts or settings.lattice == PRUNED):
        asker = "--parts" if settings.parts else "the --init model" if needs_parts else "--lattice"
        raise OptionError(f"{asker} calls for the pruned lattice, which does not suit {obstacle}")

    has_many = bool(initial.candidates) if initial else len(task.labels) >= MANY_LABELS
    if obstacle or not (has_many or needs_parts or settings.lattice == PRUNED):
        if has_many and obstacle == "--l1":
            text = f"--l1 rules out pruning, so {len(task.labels):,} labels are slow (see convert --prune)."
            return replace(task, notes=(*task.notes, Note(text))), settings
        return task, settings

    labels = _labels_with_parts(task.labels, settings, initial)
    notes = task.notes if settings.lattice else (*task.notes, _note_on_pruning(labels))
    return replace(task, labels=labels, notes=notes), replace(settings, lattice=PRUNED)


def _obstacle(task: AnyTask, settings: Settings) -> str | None:
    """Return what rules out the pruned lattice, if anything does."""
    features = task.features
    if settings.lattice not in (None, PRUNED):
        return f"--lattice {settings.lattice}"
    if features.template.takes_attributes:
        return "a corpus that lists its attributes"
    if features.template.number_lines:
        return "%number"
    if not len(features.edges):
        return "a model without transitions"
    if len(features.template.of_kind(EDGE)) > 1 or not features.shared_edges:
        return "B lines other than a single plain one"
    return option_against_pruning(settings)


def _labels_with_parts(labels: LabelSet, settings: Settings, initial: Model | None) -> LabelSet:
    inherited = initial.labels.part_names if initial else []
    is_wanted = bool(inherited) if initial and settings.parts is None else settings.parts
    if is_wanted is not False:
        labels = with_parts(labels, always=bool(is_wanted))
    if not set(inherited) <= set(labels.part_names):
        advice = "leave out --no-parts" if is_wanted is False else "train from the start"
        raise OptionError(f"the --init model has weights on parts that these labels would lack; {advice}")
    return labels


def _note_on_pruning(labels: LabelSet) -> Note:
    text = f"Of {len(labels):,} labels, each token keeps only its likeliest (--lattice scaled keeps all)"
    if labels.parts:
        text += f", and labels share weights through {len(labels.part_names):,} parts (see --no-parts)"
    return Note(f"{text}.")
