"""Choosing the pruned lattice, and weights on the labels' parts, for a task that has many labels."""

from dataclasses import replace

from crftool.base.errors import OptionError
from crftool.base.settings import MANY_LABELS, PRUNED, Settings
from crftool.corpus.labels.label_set import LabelSet
from crftool.corpus.labels.parts import with_parts
from crftool.corpus.notes import Note
from crftool.features.template import EDGE
from crftool.learning.data.task import AnyTask
from crftool.learning.pairing import candidate_learners
from crftool.model.model import Model


def with_lattice_chosen(task: AnyTask, settings: Settings, initial: Model | None) -> tuple[AnyTask, Settings]:
    """Return the task with its labels' parts and a note on the choice, and settings that name the lattice."""
    is_automatic = settings.lattice is None and _should_prune(task, settings, initial)
    if is_automatic:
        settings = replace(settings, lattice=PRUNED)
    if settings.lattice == PRUNED and (obstacle := _obstacle(task)):
        raise OptionError(f"--lattice pruned {obstacle}; leave it out")
    labels = _labels_with_parts(task.labels, settings, initial)
    if not is_automatic:
        return replace(task, labels=labels), settings
    text = f"With {len(labels.names):,} labels, each token keeps its likeliest (--lattice scaled keeps all)"
    if labels.parts:
        text += f", and labels share weights through {len(labels.part_names):,} parts (see --no-parts)"
    return replace(task, labels=labels, notes=(*task.notes, Note(f"{text}."))), settings


def _labels_with_parts(labels: LabelSet, settings: Settings, initial: Model | None) -> LabelSet:
    if settings.parts and settings.lattice != PRUNED:
        raise OptionError("--parts needs the pruned lattice; add --lattice pruned")
    inherited = initial.labels.part_names if initial else []
    is_wanted = settings.parts
    if is_wanted is None and initial:
        is_wanted = bool(inherited)
    if settings.lattice == PRUNED and is_wanted is not False:
        labels = with_parts(labels, always=bool(is_wanted))
    if not set(inherited) <= set(labels.part_names):
        cause = "the --init model has weights on its labels' parts, which this run would lack"
        raise OptionError(f"{cause}; leave out --lattice, --learner, --cluster and --no-parts")
    return labels


def _should_prune(task: AnyTask, settings: Settings, initial: Model | None) -> bool:
    is_wanted = bool(initial.candidates) if initial else len(task.labels.names) >= MANY_LABELS
    return is_wanted and not _obstacle(task) and candidate_learners(settings)[0] == "dual"


def _obstacle(task: AnyTask) -> str | None:
    """Return what the pruned lattice needs and the task lacks, if there is anything."""
    features = task.features
    if features.template.takes_attributes:
        return "needs a template, and this corpus lists its attributes"
    if len(features.template.of_kind(EDGE)) != 1 or not features.shared_edges or not len(features.edges):
        return "needs a template with just one B line, which has no macro"
    if task.data.sizes.soft:
        return "cannot learn from distributions over labels"
    return None
