"""Laying out the weights, and choosing a learner that fits in memory before any of it is taken."""

from dataclasses import dataclass

import numpy as np

from crftool.arrays import Floats, Offsets, zeros
from crftool.errors import OptionError, TooLargeError
from crftool.features.template import EDGE, NODE, Line
from crftool.learners.catalogue import LEARNERS
from crftool.learners.objective import Objective
from crftool.machine import format_bytes, free_memory, usable_cpus
from crftool.models.linear import Linear
from crftool.models.model import Model
from crftool.models.structure import Blueprint
from crftool.models.table import Entries
from crftool.models.types import TYPES
from crftool.safe_text import quoted
from crftool.settings import Settings
from crftool.threads import Workers
from crftool.training.pairing import candidate_learners
from crftool.training.task import SUSPICIOUS_LABELS, Task

HEADROOM = 150e6  # bytes, for the compiler and for threads
# The dual learner's state grows with the data times L * L. Past this size, and twice what L-BFGS takes,
# it is no longer the faster one.
MODEST_STATE = 1e9


@dataclass(frozen=True, eq=False)
class Plan:
    objective: Objective
    learner: str
    may_hand_over: bool
    initial: Floats | None  # the initial model's weights, in their new places


def make_objective(
    task: Task, settings: Settings, initial_entries: tuple[Entries, Entries] | None = None
) -> Objective:
    kind, labels = TYPES[settings.type], len(task.labels)
    blueprint = Blueprint(
        labels=labels,
        node_attributes=len(task.features.nodes),
        edge_attributes=len(task.features.edges),
        node_width=kind.node_width(labels, settings),
        sparsity=settings.sparsity,
        exact=settings.lattice == "logsumexp",
        may_tile=all(LEARNERS[name].uses_lattice for name in candidate_learners(settings)),
        initial=initial_entries,
    )
    network = kind(blueprint.build(task.data), task.features.template, task.origins)
    return Objective(network, task.data.without_zeros(), Workers(settings.threads or usable_cpus()))


def make_plan(task: Task, settings: Settings, initial: Model | None) -> Plan:
    initial_entries = _renumbered(initial, task) if initial else None
    objective = make_objective(task, settings, initial_entries)
    if not objective.network.weight_count:
        raise OptionError("no feature is frequent enough to get a weight; lower min_freq")
    network, names, free = objective.network, candidate_learners(settings), free_memory()
    extra = HEADROOM + 4 * network.size * (network.spare_vectors + 3 * bool(initial))
    needs = {name: learner.memory(objective) + extra for name, learner in LEARNERS.items()}
    fitting = [name for name in names if needs[name] <= free]
    if not fitting:
        raise TooLargeError(
            _refusal(task, settings, network, min(needs[name] for name in names), free, needs)
        )
    if fitting[:2] == ["dual", "lbfgs"] and needs["dual"] > max(MODEST_STATE, 2 * needs["lbfgs"]):
        del fitting[0]
    weights = None
    if initial_entries:
        structure, weights = network.structure, zeros(network.size)
        for block, entries, part in zip(
            (structure.nodes, structure.edges), initial_entries, structure.split(weights), strict=False
        ):
            part[block.positions(entries.attributes, entries.cells)] = entries.weights
    return Plan(objective, fitting[0], needs["lbfgs"] <= free, weights)


def costs_by_line(task: Task, network: Linear) -> list[tuple[Line, int, int]]:
    """Each template line, with the attributes that it was the first to give, and their weights."""
    costs = []
    for kind, block in ((NODE, network.structure.nodes), (EDGE, network.structure.edges)):
        lines, owners = task.features.template.of_kind(kind), task.origins[kind] + 1
        attributes = np.bincount(owners, minlength=len(lines) + 1)[1:]
        weights = np.bincount(owners, block.weight_counts(), len(lines) + 1)[1:]
        costs += [(line, int(a), int(w)) for line, a, w in zip(lines, attributes, weights, strict=True)]
    return sorted(costs, key=lambda cost: cost[0].number)


def _refusal(
    task: Task, settings: Settings, network: Linear, needed: float, free: int, needs: dict[str, float]
) -> str:
    costliest = sorted(costs_by_line(task, network), key=lambda cost: -cost[2])[:3]
    lines = ", ".join(
        f"{quoted(line.text)} (line {line.number}, {weights:,})" for line, _, weights in costliest
    )
    remedies = ["--sparse"] * ("sparse" in network.options and not settings.sparse)
    remedies.append(f"-f {settings.min_count + 2}")
    remedies += [f"--learner {name}" for name in network.learners if needs[name] <= free][:1]
    remedies.append("U lines in place of B lines" if network.structure.chain.step else "fewer lines")
    doubt = (
        f"; are the {len(task.labels):,} labels really labels?"
        if len(task.labels) > SUSPICIOUS_LABELS
        else ""
    )
    return (
        f"{network.weight_count:,} weights need about {format_bytes(needed)},"
        + f" and {format_bytes(free)} is free;"
        + (f" the lines with the most are {lines};" if lines else "")
        + f" try {', '.join(remedies[:-1])} or {remedies[-1]}{doubt}"
    )


def _renumbered(initial: Model, task: Task) -> tuple[Entries, Entries]:
    """The initial model's weights under the task's labels. Attributes keep their numbers."""
    numbers = {pair: k for k, pair in enumerate(zip(task.labels.states, task.labels.outputs, strict=True))}
    old = initial.labels
    new: Offsets = np.array([numbers[pair] for pair in zip(old.states, old.outputs, strict=True)])
    nodes, edges = initial.nodes.entries(), initial.edges.entries()
    pairs = new[edges.cells // len(old)] * len(task.labels) + new[edges.cells % len(old)]
    return nodes._replace(cells=new[nodes.cells]), edges._replace(cells=pairs)
