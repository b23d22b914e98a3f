"""Stopping sooner where only a model's scores matter, since those settle long before its objective does."""

from dataclasses import replace

from crftool.base.settings import Settings
from crftool.learning.data.task import AnyTask
from crftool.learning.learners.convergence import default_tolerance
from crftool.learning.many_labels import with_lattice_chosen
from crftool.learning.pairing import candidate_learners

LOOSER = 20  # With 40, held-out LitBank lost half a point of F1.


def loosened(task: AnyTask, settings: Settings) -> Settings:
    """Return the settings with a looser tolerance, for the dual learner, unless the user gave one."""
    if settings.tolerance is not None:
        return settings
    _, chosen = with_lattice_chosen(task, settings, None)
    if candidate_learners(chosen)[0] != "dual":
        return settings
    return replace(settings, tolerance=min(LOOSER * default_tolerance(task.data, chosen), 1))
