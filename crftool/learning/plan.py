"""Choosing a learner that fits in memory before any of it is taken."""

import logging
import sys
from dataclasses import dataclass, field

from crftool.base.arrays import Floats
from crftool.base.errors import OptionError, OutageError, TooLargeError
from crftool.base.machine import format_bytes, memory_within
from crftool.base.safe_text import quoted
from crftool.base.settings import Settings
from crftool.base.threads import Workers
from crftool.learning.backends import Backend, InMemory, backend_of
from crftool.learning.data.task import SUSPICIOUS_LABELS, AnyTask
from crftool.learning.learners.catalogue import LEARNERS
from crftool.learning.network import costs_by_line, make_network, renumbered
from crftool.learning.objective.loss import Loss
from crftool.learning.pairing import candidate_learners, check_labels
from crftool.model.model import Model
from crftool.model.types.linear import Linear

log = logging.getLogger(__name__)

HEADROOM = 150e6  # bytes, for the compiler and for threads
COMPILER_BYTES = 130_000_000  # of those
# Vectors as long as the weights that a run holds besides its learner's:
RUN_VECTORS = 2  # those that it starts from, and those of the model that it gives
INITIAL_VECTORS = 4  # the initial model's, and up to three sums with them
MAGNITUDE_VECTORS = 2  # the magnitudes and their roots
HELD_OUT_VECTORS = 1  # the best pass's
# The dual learner's state grows with the data times L * L. Past these bytes, in all and for each token,
# and twice what L-BFGS takes, it is no longer the faster one.
MODEST_STATE = 1e9
MODEST_TOKEN_STATE = 1_000
LISTING_BYTES = 64  # for each sparse weight, while they are listed for the model


@dataclass(frozen=True, eq=False)
class Plan:
    network: Linear
    backend: Backend
    workers: Workers
    magnitudes: Floats | None  # of each weight's attribute
    learner: str
    successor: str | None  # takes over if the learner is slow; None if there is none that fits
    initial: Floats | None  # the initial model's weights, in their new places
    peak_bytes: int  # that the run will take, besides its task

    @property
    def loss(self) -> Loss:
        return self.backend.loss


def make_plan(task: AnyTask, settings: Settings, initial: Model | None, has_held_out: bool = False) -> Plan:
    check_labels(settings, task.data.sizes)
    initial_entries = renumbered(initial, task) if initial else None
    network = make_network(task, settings, initial_entries)
    workers = Workers(settings.thread_count)
    if not network.weight_count:
        raise OptionError("no feature gets a weight; give the tokens some, or lower min_freq")
    home = backend_of(task.data, network, workers)
    vectors = RUN_VECTORS + network.spare_vectors
    if home.magnitudes is not None:
        vectors += MAGNITUDE_VECTORS
    if initial:
        vectors += INITIAL_VECTORS
    if has_held_out:
        vectors += HELD_OUT_VECTORS
    budget = _Budget(available_bytes(settings), 4 * network.size * vectors, _saving_bytes(task, network))

    candidates = _fastest_first(candidate_learners(settings), home, budget)
    backends = [home]
    if isinstance(home, InMemory) and not budget.allows(candidates[0], home):
        backends += home.on_disk_if_smaller(LEARNERS[candidates[0]], budget.left_by_vectors)
    if not (choice := _choose(candidates, backends, budget)):
        raise TooLargeError(_refusal(task, settings, network, backends, budget))

    learner, backend = choice
    peak_bytes = budget.need(learner, backend)
    successor = LEARNERS[learner].successor
    if successor and budget.allows(successor, backend):
        peak_bytes = max(peak_bytes, budget.need(successor, backend))
    else:
        successor = None
    weights = network.place(*initial_entries) if initial_entries else None
    magnitudes = None if backend.magnitudes is None else network.by_weight(backend.magnitudes)
    return Plan(network, backend, workers, magnitudes, learner, successor, weights, peak_bytes)


def available_bytes(settings: Settings) -> int:
    """The bytes that are free, with any of the headroom that has been taken already."""
    return memory_within(settings.memory) + (COMPILER_BYTES if "numba" in sys.modules else 0)


@dataclass(frozen=True)
class _Budget:
    """In bytes."""

    free: int
    vectors: int  # the run's own
    saving: int  # what it takes to write the model, once the learner has gone
    _needs: dict[tuple[str, Backend], int] = field(default_factory=dict)  # Each is estimated only once.

    @property
    def left_by_vectors(self) -> float:
        return self.free - HEADROOM - self.vectors

    def need(self, learner: str, backend: Backend) -> int:
        if (learner, backend) not in self._needs:
            self._needs[learner, backend] = backend.bytes_needed(LEARNERS[learner])
        return self.vectors + max(self._needs[learner, backend], self.saving)

    def allows(self, learner: str, backend: Backend) -> bool:
        return self.need(learner, backend) + HEADROOM <= self.free


def _saving_bytes(task: AnyTask, network: Linear) -> int:
    """The attributes and the weights are put in another order."""
    features, structure = task.features, network.structure
    strings = sum(len(each.strings.content) + 24 * len(each) for each in (features.nodes, features.edges))
    is_sparse = structure.nodes.is_sparse or structure.edges.is_sparse
    return 2 * strings + (LISTING_BYTES * network.weight_count if is_sparse else 4 * network.size)


def _fastest_first(candidates: list[str], backend: Backend, budget: _Budget) -> list[str]:
    if candidates[:2] == ["dual", "lbfgs"]:
        extent = backend.extent
        state = extent.bytes_of(LEARNERS["dual"].state_spec(extent.chain))
        is_bulky = state > MODEST_TOKEN_STATE * extent.tokens
        if is_bulky and state > max(MODEST_STATE, 2 * budget.need("lbfgs", backend)):
            return ["lbfgs", "dual"]
    return candidates


def _choose(candidates: list[str], backends: list[Backend], budget: _Budget) -> tuple[str, Backend] | None:
    """The fastest learner on disk is still far faster than the next in memory."""
    fitting = [(name, backend) for name in candidates for backend in backends if budget.allows(name, backend)]
    for name, backend in fitting:
        try:
            backend.check_space(LEARNERS[name])
            return name, backend
        except OutageError as shortage:
            if (name, backend) == fitting[-1]:
                raise
            log.warning("%s; meanwhile, a slower learner will do", shortage)
    return None


def _refusal(
    task: AnyTask, settings: Settings, network: Linear, backends: list[Backend], budget: _Budget
) -> str:
    needed = HEADROOM + min(
        budget.need(name, backend) for name in candidate_learners(settings) for backend in backends
    )
    free = format_bytes(budget.free) + (" of --memory" if settings.memory else "")
    parts = [f"{network.weight_count:,} weights need about {format_bytes(needed)}, and {free} is free"]
    costliest = sorted(costs_by_line(task, network), key=lambda cost: -cost[2])[:3]
    if costliest:
        lines = (f"{quoted(line.text)} (line {line.number}, {weights:,})" for line, _, weights in costliest)
        parts.append(f"the lines with the most are {', '.join(lines)}")

    remedies = []
    if "sparse" in network.options and not settings.sparse:
        remedies.append("--sparse")
    remedies.append(f"-f {settings.min_count + 2}")
    remedies += [f"--learner {name}" for name in network.learners if budget.allows(name, backends[-1])][:1]
    last = "U lines in place of B lines" if network.structure.chain.per_position else "fewer lines"
    parts.append(f"try {', '.join(remedies)} or {last}")
    if len(task.labels) > SUSPICIOUS_LABELS:
        parts.append(f"are the {len(task.labels):,} labels really labels?")
    return "; ".join(parts)
