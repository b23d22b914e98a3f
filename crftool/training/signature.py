"""What two runs must share for one to carry on from the other's checkpoint."""

import hashlib
import json

from crftool.arrays import Array
from crftool.settings import Settings
from crftool.training.held_out import HeldOut
from crftool.training.plan import Plan
from crftool.training.task import AnyTask

VERSION = 1  # of what learners keep, and of how weights are laid out
FREE_TO_DIFFER = ("threads", "memory", "iterations", "patience", "tolerance")


def signature_of(task: AnyTask, settings: Settings, plan: Plan, held_out: HeldOut | None) -> str:
    template = task.features.template
    options = {name: value for name, value in settings.given().items() if name not in FREE_TO_DIFFER}
    facts = (
        VERSION,
        plan.network.size,
        options,
        task.fingerprint,
        task.labels,
        template.texts,
        template.tables,
    )
    digest = hashlib.sha256(json.dumps([*facts, task.data.sizes.unknown], default=repr).encode())
    arrays: list[Array] = [task.features.nodes.strings.content, task.features.edges.strings.content]
    if plan.initial is not None:
        arrays.append(plan.initial)
    if template.vectors:
        arrays += [template.vectors.words.strings.content, template.vectors.clusters]
    if held_out:
        arrays += [held_out.data.nodes.ids, held_out.gold.codes]
    for array in arrays:
        digest.update(array.ravel().data)
    return digest.hexdigest()
