"""Laying out the weights, and choosing a learner that fits in memory before any of it is taken."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import partial

import numpy as np

from crftool.arrays import Floats, Offsets
from crftool.errors import OptionError, TooLargeError
from crftool.features.template import EDGE, NODE, Line
from crftool.learners.catalogue import LEARNERS
from crftool.learners.likelihood import Likelihood
from crftool.learners.store import Extent, Keeps, MemoryStore, Store
from crftool.machine import format_bytes, free_memory, usable_cpus
from crftool.models.blueprint import Blueprint
from crftool.models.linear import Linear
from crftool.models.model import Model
from crftool.models.table import Entries
from crftool.models.types import TYPES
from crftool.safe_text import quoted
from crftool.settings import Settings
from crftool.threads import Workers
from crftool.training.pairing import candidate_learners, check_labels
from crftool.training.task import SUSPICIOUS_LABELS, Task

HEADROOM = 150e6  # bytes, for the compiler and for threads
# Vectors as long as the weights that a run holds besides its learner's:
RUN_VECTORS = 2  # those that it starts from, and those of the model that it gives
INITIAL_VECTORS = 4  # the initial model's, and up to three sums with them
MAGNITUDE_VECTORS = 2  # the magnitudes and their roots
HELD_OUT_VECTORS = 1  # the best pass's
# The dual learner's state grows with the data times L * L. Past this size, and twice what L-BFGS takes,
# it is no longer the faster one.
MODEST_STATE = 1e9


@dataclass(frozen=True, eq=False)
class Plan:
    network: Linear
    loss: Likelihood
    store: Callable[[Keeps], Store]  # makes one for a learner
    magnitudes: Floats | None  # of each weight's attribute
    learner: str
    successor: str | None  # takes over if the learner is slow; None if there is none that fits
    initial: Floats | None  # the initial model's weights, in their new places
    memory: int  # the most bytes that the run will take, besides its task


def make_likelihood(
    task: Task, settings: Settings, initial_entries: tuple[Entries, Entries] | None = None
) -> Likelihood:
    kind, labels = TYPES[settings.type], len(task.labels)
    blueprint = Blueprint(
        labels=labels,
        node_attributes=len(task.features.nodes),
        edge_attributes=len(task.features.edges),
        node_width=kind.node_width(labels, settings),
        sparsity=settings.sparsity,
        exact=settings.lattice == "logsumexp",
        may_tile=not any(LEARNERS[name].needs_best_paths for name in candidate_learners(settings)),
        initial_nodes=initial_entries[0] if initial_entries else None,
        initial_edges=initial_entries[1] if initial_entries else None,
    )
    structure = blueprint.build(task.data)
    network = kind(structure, task.features.template, task.origins)
    threads = usable_cpus() if settings.threads is None else settings.threads
    data = task.data.without_zeros().arranged_for(structure.nodes.placement, structure.edges.placement)
    return Likelihood(network, data, Workers(threads))


def make_plan(task: Task, settings: Settings, initial: Model | None, has_held_out: bool = False) -> Plan:
    check_labels(settings, task.data)
    initial_entries = _renumbered(initial, task) if initial else None
    loss = make_likelihood(task, settings, initial_entries)
    network = loss.network
    if not network.weight_count:
        raise OptionError("no feature is frequent enough to get a weight; lower min_freq")
    magnitudes = loss.data.magnitudes(network.structure.nodes.count)
    store = partial(MemoryStore, network, loss.data, magnitudes)

    needs = _needs(loss, magnitudes is not None, initial is not None, has_held_out)
    free = free_memory()
    fitting = {name: size for name, size in needs.items() if size + HEADROOM <= free}
    candidates = candidate_learners(settings)
    learner = _fastest([name for name in candidates if name in fitting], needs)
    if learner is None:
        needed = HEADROOM + min(needs[name] for name in candidates)
        raise TooLargeError(_refusal(task, settings, network, needed, free, fitting))

    successor = LEARNERS[learner].successor
    if successor not in fitting:
        successor = None
    weights = network.place(*initial_entries) if initial_entries else None
    memory = needs[learner] if successor is None else max(needs[learner], needs[successor])
    if magnitudes is not None:
        magnitudes = network.by_weight(magnitudes)
    return Plan(network, loss, store, magnitudes, learner, successor, weights, memory)


def _needs(loss: Likelihood, has_magnitudes: bool, has_initial: bool, has_held_out: bool) -> dict[str, int]:
    """The bytes that a run would take with each learner."""
    size, extent = loss.network.size, Extent.of(loss.network.structure.chain, loss.data)
    vectors = RUN_VECTORS + loss.network.spare_vectors
    if has_magnitudes:
        vectors += MAGNITUDE_VECTORS
    if has_initial:
        vectors += INITIAL_VECTORS
    if has_held_out:
        vectors += HELD_OUT_VECTORS
    return {
        name: 4 * size * vectors
        + learner.memory(size, extent)
        + extent.bytes_of(learner.keeps(extent.chain))
        + loss.memory(learner.needs_gradient)
        for name, learner in LEARNERS.items()
    }


def _fastest(candidates: list[str], needs: dict[str, int]) -> str | None:
    if candidates[:2] == ["dual", "lbfgs"] and needs["dual"] > max(MODEST_STATE, 2 * needs["lbfgs"]):
        return "lbfgs"
    return candidates[0] if candidates else None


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
    task: Task, settings: Settings, network: Linear, needed: float, free: int, fitting: Container[str]
) -> str:
    parts = [
        f"{network.weight_count:,} weights need about {format_bytes(needed)},"
        f" and {format_bytes(free)} is free"
    ]
    costliest = sorted(costs_by_line(task, network), key=lambda cost: -cost[2])[:3]
    if costliest:
        lines = (f"{quoted(line.text)} (line {line.number}, {weights:,})" for line, _, weights in costliest)
        parts.append(f"the lines with the most are {', '.join(lines)}")

    remedies = []
    if "sparse" in network.options and not settings.sparse:
        remedies.append("--sparse")
    remedies.append(f"-f {settings.min_count + 2}")
    remedies += [f"--learner {name}" for name in network.learners if name in fitting][:1]
    last = "U lines in place of B lines" if network.structure.chain.per_position else "fewer lines"
    parts.append(f"try {', '.join(remedies)} or {last}")
    if len(task.labels) > SUSPICIOUS_LABELS:
        parts.append(f"are the {len(task.labels):,} labels really labels?")
    return "; ".join(parts)


def _renumbered(initial: Model, task: Task) -> tuple[Entries, Entries]:
    """The initial model's weights under the task's labels. Attributes keep their numbers."""
    numbers = {pair: k for k, pair in enumerate(zip(task.labels.states, task.labels.outputs, strict=True))}
    old = initial.labels
    new: Offsets = np.array([numbers[pair] for pair in zip(old.states, old.outputs, strict=True)])
    nodes, edges = initial.nodes.entries(), initial.edges.entries()
    pairs = new[edges.cells // len(old)] * len(task.labels) + new[edges.cells % len(old)]
    return nodes._replace(cells=new[nodes.cells]), edges._replace(cells=pairs)
