"""Finding how large each attribute's values are in training, which a model records for pruning."""

from collections.abc import Callable
from functools import partial

import numpy as np

from crftool.base.arrays import Floats, cut
from crftool.features.dataset import Dataset
from crftool.kernels.lattices.scoring import has_values
from crftool.learning.data.task import AnyTask

BATCH_ENTRIES = 1 << 16  # So many entries are sorted at once, since they stay in cache.


def largest_values(task: AnyTask, inherited: Floats | None) -> Floats | None:
    """Return `Model.largest_values` for a model of the task, given those of any model that it continues."""
    if not task.features.template.has_values:
        return None
    merge: Callable[[Floats, Floats], Floats] = np.maximum
    values = task.data.fold(partial(_largest_in, len(task.features.nodes)), merge)
    if inherited is not None:
        values[: len(inherited)] = np.maximum(values[: len(inherited)], inherited)
    return values


def _largest_in(attributes: int, data: Dataset) -> Floats:
    """Return a bound on each attribute's values. An attribute that a token lists k times counts k times."""
    starts, ids, values = data.nodes
    is_present = np.zeros(attributes, bool)
    sizes = np.ones(attributes, np.float32)
    repeats = np.ones(attributes, np.float32)
    for first, last in cut(starts, BATCH_ENTRIES):
        entries = slice(starts[first], starts[last])
        is_present[ids[entries]] = True
        if has_values(data.nodes):
            is_large = np.abs(values[entries]) > 1
            np.maximum.at(sizes, ids[entries][is_large], np.abs(values[entries][is_large]))
        tokens = np.repeat(np.arange(last - first), np.diff(starts[first : last + 1]))
        pairs = np.sort(tokens * attributes + ids[entries])
        repeated, extra = np.unique(pairs[1:][pairs[1:] == pairs[:-1]], return_counts=True)
        np.maximum.at(repeats, repeated % attributes, extra + 1)
    return np.where(is_present, sizes * repeats, np.float32(0))
