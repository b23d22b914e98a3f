"""The signature of a run: what another run must share with it to carry on from its checkpoint.

It is taken from the numbered data that the learner reads. So it covers every way in which a file, an option
for reading it, a word list or word vectors can change that data.
"""

import hashlib
import json
import operator
from dataclasses import replace

import numpy as np

from crftool.base.arrays import Array, Offsets, cut
from crftool.base.settings import Settings
from crftool.features.dataset import Dataset
from crftool.kernels.lattices.gold import Targets
from crftool.kernels.lattices.scoring import Bags, has_values
from crftool.learning.data.held_out import HeldOut
from crftool.learning.data.task import AnyTask
from crftool.learning.plan import Plan

VERSION = 1  # Raise this when the learners' state or the layout of the weights changes.
FREE_TO_DIFFER = ("threads", "memory", "iterations", "patience", "tolerance")
BATCH_TOKENS = 1 << 13  # So many tokens are hashed at once, which bounds the memory taken.


def signature_of(
    task: AnyTask, settings: Settings, plan: Plan, held_out: HeldOut | None, is_anchored: bool
) -> str:
    facts = {
        "version": VERSION,
        "weights": plan.network.size,
        "options": {name: value for name, value in settings.given().items() if name not in FREE_TO_DIFFER},
        "anchored": is_anchored,
        "corpus": task.fingerprint,  # It covers the order of the sentences, which their hash does not.
        "sentences": task.data.fold(_hash_of_sentences, operator.add),
        "labels": task.labels,
        "template": task.features.template.texts,
    }
    if held_out:
        labelled = replace(held_out.data, targets=Targets(held_out.gold.codes))
        facts["held out"] = _hash_of_sentences(labelled), held_out.gold.values.as_texts()
    digest = hashlib.sha256(json.dumps(facts, default=repr).encode())
    for attributes in (task.features.nodes, task.features.edges):
        digest.update(attributes.strings.content.data)
    if plan.initial is not None:
        digest.update(plan.initial.data)
    return digest.hexdigest()


def _hash_of_sentences(data: Dataset) -> int:
    """Return the sum of the sentences' hashes, which is the same however a corpus is divided."""
    total = 0
    for first, last in cut(data.offsets, BATCH_TOKENS):
        batch = data.subset(np.arange(first, last))
        places = np.arange(batch.tokens) - np.repeat(batch.offsets[:-1], np.diff(batch.offsets))
        tokens = places.astype(np.uint64)
        states = batch.targets.known_states()
        edges = [] if batch.shared_edges else [batch.edges]
        for bags in (batch.nodes, states, *edges):
            tokens = _mixed(tokens) + _hashes_of_rows(bags)
        total += sum(_sums(_mixed(tokens), batch.offsets).tolist())
    return total


def _hashes_of_rows(bags: Bags) -> Array:
    values = bags.values if has_values(bags) else np.ones(1, np.float32)
    entries = (bags.ids.astype(np.uint64) << np.uint64(32)) | values.view(np.uint32)
    return _sums(_mixed(entries), bags.starts)


def _sums(numbers: Array, starts: Offsets) -> Array:
    """Return the sum of the numbers between each two consecutive starts, modulo 2 ** 64."""
    return np.diff(np.append(np.uint64(0), np.cumsum(numbers))[starts])


def _mixed(numbers: Array) -> Array:
    """Scramble 64-bit numbers by the finaliser of SplitMix64."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        numbers = (numbers ^ (numbers >> np.uint64(shift))) * np.uint64(factor)
    mixed: Array = numbers ^ (numbers >> np.uint64(31))
    return mixed
