"""The second stage of training a pooled model: fitting its dense network, and adding that to the CRF."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crftool.base.arrays import Flags, Floats
from crftool.base.settings import Settings
from crftool.base.threads import Workers
from crftool.features.template import NODE
from crftool.learning.data.task import AnyTask, Task
from crftool.learning.learners import adam
from crftool.learning.learners.interface import DenseJob
from crftool.model.model import Model


class Recipe(NamedTuple):
    """The settings of a dense network that suit its inputs. They were chosen on held-out data."""

    share: float  # its share of the pooled scores
    units: int
    input_dropout: float
    passes: int  # the default for --iter


OVER_VECTORS = Recipe(share=0.65, units=192, input_dropout=0.4, passes=16)
OVER_ENCODER = Recipe(share=0.8, units=384, input_dropout=0.4, passes=8)
OVER_ENCODER_WITH_FEW_LABELS = OVER_ENCODER._replace(input_dropout=0.6)
FEW_TOKENS = 20_000
L2_WITH_FEW_LABELS = 0.1  # the CRF's default penalty beside an encoder; at 1 it adds too little


def crf_settings(task: AnyTask, settings: Settings) -> Settings:
    """Return the settings of the first stage, which trains a plain CRF. --hidden and --iter are not its."""
    has_penalty = settings.l1 is not None or settings.l2 is not None
    if _recipe_for(task) is OVER_ENCODER_WITH_FEW_LABELS and not has_penalty:
        settings = replace(settings, l2=L2_WITH_FEW_LABELS)
    return replace(settings, type="crf", hidden=None, iterations=None)


def pooled_passes(task: Task, linear: Model, settings: Settings) -> Iterator[tuple[float, Model]]:
    """Train the dense network beside a trained CRF. Yield each pass's loss and the pooled model after it."""
    recipe = _recipe_for(task)
    job = DenseJob(
        data=task.data,
        labels=len(task.labels),
        is_offered=_is_offered(task),
        transitions=_transitions(linear),
        passes=recipe.passes if settings.iterations is None else settings.iterations,
        units=recipe.units if settings.hidden is None else settings.hidden,
        input_dropout=recipe.input_dropout,
        settings=settings,
        workers=Workers(settings.thread_count),
    )
    scaled_crf = _scaled_to_share(linear, 1 - recipe.share)
    for loss, network in adam.learn(job):
        yield loss, replace(scaled_crf, type=settings.type, dense_network=network.scaled(recipe.share))


def _recipe_for(task: AnyTask) -> Recipe:
    if not task.features.template.encoder:
        return OVER_VECTORS
    return OVER_ENCODER_WITH_FEW_LABELS if task.data.sizes.tokens <= FEW_TOKENS else OVER_ENCODER


def _is_offered(task: Task) -> Flags:
    """Mark the attributes [A] that the network may read.

    Clusters repeat the vectors, and would make the two models alike. Beside an encoder, no attribute helps.
    The network takes no account of values, so it cannot read %number.
    """
    if task.features.template.encoder:
        return np.zeros(len(task.features.nodes), bool)
    lines = task.features.template.of_kind(NODE)
    has_cluster = [any(macro.view.name == "cluster" for macro in line.macros) for line in lines]
    is_offered = ~np.array(has_cluster, bool)[task.origins[NODE]]
    numbers = task.features.number_attributes
    is_offered[numbers[numbers >= 0]] = False
    return is_offered


def _transitions(linear: Model) -> Floats | None:
    """Return the transition scores [L * L] that every position has, if there are any."""
    constant = linear.features.constant_edges.ids
    return linear.edges.rows(constant).sum(axis=0) if len(constant) else None


def _scaled_to_share(linear: Model, share: float) -> Model:
    """Scale the CRF to its share. The network learned under the same transitions, so they stay whole."""
    nodes, edges = (table.scaled(share) for table in (linear.nodes, linear.edges))
    constant = linear.features.constant_edges.ids
    edges.rows()[constant] = linear.edges.rows(constant)
    return replace(linear, nodes=nodes, edges=edges)
