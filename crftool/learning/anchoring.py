"""Whether a run that continues a model is pulled towards that model, or towards zero."""

import operator
from functools import partial

from crftool.base.arrays import Offsets
from crftool.base.settings import Settings
from crftool.features.dataset import Dataset, occurrences
from crftool.learning.data.task import AnyTask
from crftool.model.model import Model


def anchors(task: AnyTask, settings: Settings, initial: Model) -> bool:
    """Pulled towards zero, the weights would forget whatever this corpus does not teach them again."""
    if settings.anchor is not None:
        return settings.anchor
    record = initial.training
    if record.get("corpus", -1) not in (task.fingerprint, task.first_fingerprint):
        return True
    if "anchor" in record:  # it was itself continued on this corpus
        return bool(record["anchor"])
    # A record may not say so. Attributes that the corpus lacks then show that the model had another teacher.
    counts = task.data.fold(partial(_node_counts, len(task.features.nodes)), operator.add)
    return not counts[: len(initial.features.nodes)].all()


def _node_counts(attributes: int, data: Dataset) -> Offsets:
    return occurrences(data.nodes.ids, attributes)
