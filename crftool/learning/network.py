"""Laying out a task's weights."""

import numpy as np

from crftool.base.arrays import Offsets
from crftool.base.errors import OptionError
from crftool.base.settings import PRUNED, Settings
from crftool.base.threads import Workers
from crftool.features.template import EDGE, NODE, Line
from crftool.learning.backends import InMemory
from crftool.learning.blueprint import Blueprint
from crftool.learning.data.task import AnyTask, Task, in_memory
from crftool.learning.learners.catalogue import LEARNERS
from crftool.learning.objective.likelihood import Likelihood
from crftool.learning.pairing import candidate_learners
from crftool.model.model import Model
from crftool.model.table import Entries
from crftool.model.types.catalogue import TYPES
from crftool.model.types.linear import Linear


def make_network(
    task: AnyTask, settings: Settings, initial_entries: tuple[Entries, Entries] | None = None
) -> Linear:
    """Lay out the task's weights for the type of model, with a place for each of the initial entries."""
    model_type = TYPES[settings.type]
    labels = len(task.labels)
    if settings.sparsity.min_total:
        in_memory(task, "a cut-off on the totals of values")
    blueprint = Blueprint(
        labels=labels,
        node_attributes=len(task.features.nodes),
        edge_attributes=len(task.features.edges),
        node_width=model_type.node_width(labels, settings),
        sparsity=settings.sparsity,
        totals_values=task.features.template.takes_attributes,
        per_position=not task.features.shared_edges,
        exact=settings.lattice == "logsumexp",
        may_tile=not any(LEARNERS[name].needs_best_paths for name in candidate_learners(settings)),
        pruned=task.labels if settings.lattice == PRUNED else None,
        initial_nodes=initial_entries[0] if initial_entries else None,
        initial_edges=initial_entries[1] if initial_entries else None,
    )
    return model_type(blueprint.build(task.data), task.features.template, task.origins)


def make_likelihood(task: Task, settings: Settings) -> Likelihood:
    """Return the loss of a task that is in memory, without planning a run."""
    backend = InMemory(make_network(task, settings), task.data, Workers(settings.thread_count))
    if not isinstance(backend.loss, Likelihood):
        raise OptionError("the pruned lattice has no gradient to check or to time; leave out --lattice")
    return backend.loss


def costs_by_line(task: AnyTask, network: Linear) -> list[tuple[Line, int, int]]:
    """Return each template line, the count of attributes that it was the first to give, and their weights."""
    costs = []
    for kind, block in ((NODE, network.structure.nodes), (EDGE, network.structure.edges)):
        lines = task.features.template.of_kind(kind)
        owners = task.origins[kind] + 1  # Inherited attributes have the origin -1, and are left out.
        attributes = np.bincount(owners, minlength=len(lines) + 1)[1:]
        weights = np.bincount(owners, block.weight_counts(), len(lines) + 1)[1:]
        costs += [(line, int(a), int(w)) for line, a, w in zip(lines, attributes, weights, strict=True)]
    return sorted(costs, key=lambda cost: cost[0].number)


def renumbered(initial: Model, task: AnyTask) -> tuple[Entries, Entries]:
    """Return the initial model's weights under the task's label numbers. Attributes keep their numbers."""
    old = initial.labels
    new: Offsets = np.array(task.labels.numbers_of(old.pairs))
    nodes, edges = initial.nodes.entries(), initial.edges.entries()
    pairs = new[edges.cells // len(old)] * len(task.labels) + new[edges.cells % len(old)]
    parts = len(task.labels) + np.searchsorted(task.labels.part_names, old.part_names)
    return nodes._replace(cells=np.append(new, parts)[nodes.cells]), edges._replace(cells=pairs)
